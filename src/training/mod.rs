//! Data sets, the feature cache, training and scoring.

mod corpus;
mod dataset;
mod descent;
mod evaluation;
mod everyday;
mod features;
mod imagined;
mod items;
mod losses;
mod reader;
mod recipe;
mod run;
mod topics;
mod wups;

pub use dataset::{Split, boxed_photos};
pub use evaluation::{Report, evaluate, evaluate_predictions};
pub use reader::train_reader;
pub use recipe::Recipe;
pub use run::train;
