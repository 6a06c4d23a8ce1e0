//! What each task is trained to lessen.

use anyhow::Result;
use tch::{Kind, Reduction, Tensor};

use super::dataset::Answer;
use super::items::Item;
use crate::reasoner::{Reasoner, Task, Thought};

/// The head's loss, as a mean over the items.
pub fn of_head(task: Task, logits: &Tensor, items: &[&Item]) -> Tensor {
    let numbers = |number: fn(&Item) -> f32| {
        Tensor::from_slice(&Vec::from_iter(items.iter().map(|item| number(item)))).to_device(logits.device())
    };
    let truth = numbers(|item| match item.example.answer {
        Answer::Text(_) => item.word.map_or(-1.0, |word| word as f32),
        Answer::Choice(_, right) => right as f32,
        Answer::Count(count) => count,
    });
    match task {
        Task::Open => {
            logits.cross_entropy_loss::<Tensor>(&truth.to_kind(Kind::Int64), None, Reduction::Sum, -1, 0.0)
                / items.len() as f64
        }
        Task::Choice => hinge(&logits.view([items.len() as i64, -1]), &truth.to_kind(Kind::Int64)),
        Task::Count => logits.squeeze_dim(1).mse_loss(&truth, Reduction::Mean),
    }
}

/// HGA's eq. 16, from scores [b, options]: each wrong option must trail the right one by 1.
fn hinge(scores: &Tensor, right: &Tensor) -> Tensor {
    let shortfalls = (scores - scores.gather(1, &right.unsqueeze(1), false) + 1.0).relu();
    // The right option trails itself by nothing, which is a shortfall of 1.
    shortfalls.sum_dim_intlist(1, false, None).mean(None) - 1.0
}

/// The loss of spelling each answer. `None` for a classifier.
pub fn of_decoder(
    Reasoner { network, decoder }: &Reasoner,
    thought: &Thought,
    items: &[&Item],
) -> Result<Option<Tensor>> {
    let answers = Vec::from_iter(items.iter().filter_map(|item| item.example.text()));
    decoder
        .as_ref()
        .zip(network.prefix(&thought.fused))
        .map(|(decoder, prefix)| decoder.loss(&prefix, &answers))
        .transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hinge_sums_over_the_wrong_options_that_come_too_close() {
        let scores = Tensor::from_slice2(&[[2.0f32, 1.5, -3.0], [0.0, 0.25, 2.0]]);
        // 0.5 + 0 for the first row, and 0.75 + 2.75 for the second.
        assert_eq!(hinge(&scores, &Tensor::from_slice(&[0i64, 1])).double_value(&[]), 2.0);
    }
}
