//! What a track can be called.

use serde::{Deserialize, Serialize};

/// COCO's 80 categories, each with its place among the detector's logits.
#[rustfmt::skip]
const CATEGORIES: [(usize, &str); 80] = [
    (1, "person"), (2, "bicycle"), (3, "car"), (4, "motorcycle"), (5, "airplane"), (6, "bus"), (7, "train"),
    (8, "truck"), (9, "boat"), (10, "traffic light"), (11, "fire hydrant"), (13, "stop sign"), (14, "parking meter"),
    (15, "bench"), (16, "bird"), (17, "cat"), (18, "dog"), (19, "horse"), (20, "sheep"), (21, "cow"), (22, "elephant"),
    (23, "bear"), (24, "zebra"), (25, "giraffe"), (27, "backpack"), (28, "umbrella"), (31, "handbag"), (32, "tie"),
    (33, "suitcase"), (34, "frisbee"), (35, "skis"), (36, "snowboard"), (37, "sports ball"), (38, "kite"),
    (39, "baseball bat"), (40, "baseball glove"), (41, "skateboard"), (42, "surfboard"), (43, "tennis racket"),
    (44, "bottle"), (46, "wine glass"), (47, "cup"), (48, "fork"), (49, "knife"), (50, "spoon"), (51, "bowl"),
    (52, "banana"), (53, "apple"), (54, "sandwich"), (55, "orange"), (56, "broccoli"), (57, "carrot"), (58, "hot dog"),
    (59, "pizza"), (60, "donut"), (61, "cake"), (62, "chair"), (63, "couch"), (64, "potted plant"), (65, "bed"),
    (67, "dining table"), (70, "toilet"), (72, "tv"), (73, "laptop"), (74, "mouse"), (75, "remote"), (76, "keyboard"),
    (77, "cell phone"), (78, "microwave"), (79, "oven"), (80, "toaster"), (81, "sink"), (82, "refrigerator"),
    (84, "book"), (85, "clock"), (86, "vase"), (87, "scissors"), (88, "teddy bear"), (89, "hair drier"),
    (90, "toothbrush"),
];

/// What CLIP can add to them: what visits gardens, and what is left about homes and workshops.
const WILDLIFE: [&str; 8] = ["fox", "deer", "squirrel", "rabbit", "raccoon", "badger", "hedgehog", "rat"];
const GOODS: [&str; 8] =
    ["parcel", "ladder", "wheelie bin", "pram", "shopping trolley", "wheelbarrow", "pallet", "forklift"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Label(u8);

impl Label {
    pub const COUNT: usize = CATEGORIES.len() + WILDLIFE.len() + GOODS.len();
    pub const PERSON: Label = Label(0);
    /// A changed region that has no name. It is not among [`Self::all`].
    pub const THING: Label = Label(Self::COUNT as u8);

    pub fn all() -> impl Iterator<Item = Label> {
        (0..Self::COUNT).map(Self::at)
    }

    pub fn named(name: &str) -> Option<Label> {
        Self::all().find(|label| label.name() == name)
    }

    pub fn name(self) -> &'static str {
        let mut names = CATEGORIES.iter().map(|(_, name)| name).chain(&WILDLIFE).chain(&GOODS);
        names.nth(self.index()).copied().unwrap_or("object")
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Whether this is one of the things that come and go before a fixed camera.
    pub fn is_traffic(self) -> bool {
        self.is_vehicle()
            || matches!(self.name(), "person" | "bird" | "cat" | "dog" | "horse" | "sheep" | "cow" | "bear")
            || WILDLIFE.contains(&self.name())
    }

    pub fn is_vehicle(self) -> bool {
        matches!(self.name(), "bicycle" | "car" | "motorcycle" | "bus" | "truck")
    }

    /// Whether the detector knows it, and not only CLIP.
    pub fn is_detectable(self) -> bool {
        self.index() < CATEGORIES.len()
    }

    pub(super) fn at(index: usize) -> Label {
        Self(index as u8)
    }

    pub(super) fn logit(self) -> usize {
        CATEGORIES[self.index()].0
    }
}
