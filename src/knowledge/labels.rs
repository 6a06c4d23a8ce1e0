//! What a track can be called.

use std::sync::LazyLock;

use parking_lot::RwLock;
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

/// What other detectors call some of them.
#[rustfmt::skip]
const SPELLINGS: [(&str, &str); 10] = [
    ("aeroplane", "airplane"), ("motorbike", "motorcycle"), ("sofa", "couch"), ("pottedplant", "potted plant"),
    ("diningtable", "dining table"), ("tvmonitor", "tv"), ("package", "parcel"), ("pedestrian", "person"),
    ("people", "person"), ("waste bin", "wheelie bin"),
];

/// The labels of a user's detector that are none of the above. They come after [`Label::THING`].
static ADOPTED: RwLock<Vec<&str>> = RwLock::new(Vec::new());

/// A question over a week asks this of every track.
static IS_TRAFFIC: LazyLock<Vec<bool>> = LazyLock::new(|| {
    let is_alive = |name| {
        matches!(name, "person" | "bird" | "cat" | "dog" | "horse" | "sheep" | "cow" | "bear")
            || WILDLIFE.contains(&name)
    };
    Label::all().map(|label| label.is_vehicle() || is_alive(label.name())).collect()
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Label(u16);

impl Label {
    pub const COUNT: usize = CATEGORIES.len() + WILDLIFE.len() + GOODS.len();
    pub const PERSON: Label = Label(0);
    /// A changed region that has no name. It is not among [`Self::all`].
    pub const THING: Label = Label(Self::COUNT as u16);

    pub fn all() -> impl Iterator<Item = Label> {
        (0..Self::COUNT).map(Self::at)
    }

    pub fn named(name: &str) -> Option<Label> {
        Self::all().find(|label| label.name() == name)
    }

    /// The label that a user's detector means by this name, which is a new one if need be.
    pub fn adopt(name: &str) -> Label {
        let name = SPELLINGS.iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| ours);
        let is_nameless = name == "object";
        Self::named(name).or(is_nameless.then_some(Self::THING)).or_else(|| Self::adopted(name)).unwrap_or_else(|| {
            let mut adopted = ADOPTED.write();
            adopted.push(String::from(name).leak());
            Self::at(Self::COUNT + adopted.len())
        })
    }

    pub fn adopted(name: &str) -> Option<Label> {
        ADOPTED.read().iter().position(|known| *known == name).map(|place| Self::at(Self::COUNT + 1 + place))
    }

    pub fn name(self) -> &'static str {
        let mut names = CATEGORIES.iter().map(|(_, name)| name).chain(&WILDLIFE).chain(&GOODS);
        let adopted = || ADOPTED.read().get(self.index().checked_sub(Self::COUNT + 1)?).copied();
        names.nth(self.index()).copied().or_else(adopted).unwrap_or("object")
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Whether this is one of the things that come and go before a fixed camera.
    pub fn is_traffic(self) -> bool {
        IS_TRAFFIC.get(self.index()) == Some(&true)
    }

    pub fn is_alive(self) -> bool {
        self.is_traffic() && !self.is_vehicle()
    }

    pub fn is_vehicle(self) -> bool {
        matches!(self.name(), "bicycle" | "car" | "motorcycle" | "bus" | "truck")
    }

    /// Whether the detector knows it, and not only CLIP.
    pub fn is_detectable(self) -> bool {
        self.index() < CATEGORIES.len()
    }

    pub(crate) fn at(index: usize) -> Label {
        Self(index as u16)
    }

    pub(crate) fn logit(self) -> Option<usize> {
        CATEGORIES.get(self.index()).map(|(logit, _)| *logit)
    }
}
