//! KcGA's encoder (eq. 1), after ClipBERT (Lei et al. 2021): one pretrained BERT over the question's tokens and a few
//! visual ones. It is tuned through adapters, so a checkpoint need not hold BERT itself.

use tch::{Tensor, nn};

use super::Encoded;
use super::layers::{Sequences, VisualInput, linear, normalise};
use crate::question::{Bert, TOKEN_WIDTH};

const WIDTH: i64 = TOKEN_WIDTH as i64;
/// More than a scene has.
const MOST_NODES: i64 = 16;

pub struct ClipBert {
    bert: Bert,
    visual: VisualInput,
    /// Each node's place in the scene, which also marks it as visual: [MOST_NODES, 384]
    places: Tensor,
    output: nn::Linear,
}

impl ClipBert {
    pub fn new(path: nn::Path, mut bert: Bert, d: i64) -> Self {
        bert.add_adapters(&(&path / "adapters"));
        Self {
            bert,
            visual: VisualInput::new(&path / "visual", WIDTH),
            places: path.randn("places", &[MOST_NODES, WIDTH], 0.0, 0.02),
            output: linear(&path / "output", WIDTH, d),
        }
    }

    /// Token ids [b, words] and nodes [b, n, NODE_WIDTH] → F^V [b, words + n, d]
    pub fn forward(&self, ids: &Sequences, nodes: &Sequences) -> Encoded {
        let words = ids.with(self.bert.embed(&ids.items));
        let seen = normalise(&(self.visual.forward(&nodes.items) + self.places.narrow(0, 0, nodes.items.size()[1])));
        let both = words.joined(&nodes.with(seen));
        let features = both.with(normalise(&self.bert.encode(&both.items, Some(&both.mask)).apply(&self.output)));
        let first = features.items.select(1, 0);
        Encoded { question: first.shallow_clone(), summary: first, features }
    }
}
