//! The network on a thread of its own. Questions that arrive together are answered in one pass.

use anyhow::Result;

use super::{Asked, Batch, Guess, Network, Reasoner, Scene};
use crate::models::Runtime;
use crate::question::TextEncoder;
use crate::worker::{Batcher, Priority, Pulse};

const MOST_TOGETHER: usize = 16;

pub struct Open {
    pub words: Vec<String>,
    /// See [`Asked`].
    pub everyday: bool,
    pub scene: Scene,
}

pub struct Oracle(Batcher<(TextEncoder, Reasoner), Open, Guess>);

impl Oracle {
    pub fn spawn(runtime: &Runtime, network: Network) -> Result<Self> {
        let models = (TextEncoder::load(runtime)?, Reasoner::new(runtime, network)?);
        Batcher::spawn("reason", Priority::Questions, models, MOST_TOGETHER, answer_all).map(Self)
    }

    pub fn ask(&self, question: Open) -> Result<Guess> {
        self.0.run(question)
    }

    pub fn pulse(&self) -> Pulse {
        self.0.pulse()
    }
}

fn answer_all((encoder, reasoner): &mut (TextEncoder, Reasoner), questions: Vec<Open>) -> Result<Vec<Guess>> {
    let tokens = encoder.encode(&Vec::from_iter(questions.iter().map(|question| question.words.join(" "))))?;
    let ask = |(question, tokens): (&Open, _)| {
        Asked::encoded(&question.words, question.everyday, tokens, encoder, reasoner.vocabulary())
    };
    let asked: Vec<Asked> = questions.iter().zip(tokens).map(ask).collect::<Result<_>>()?;
    let items = Vec::from_iter(asked.iter().zip(questions.iter().map(|question| &question.scene)));
    reasoner.spell(&tch::no_grad(|| reasoner.network.forward(&Batch::new(&items, &reasoner.network), false)))
}
