//! What a label is related to: ConceptNet's edges, WordNet's kinds, and the words that CLIP finds in a picture.

mod colour;
mod conceptnet;
mod concepts;
mod contrasts;
mod kinds;
mod labels;
mod starter;
mod vocabulary;
mod wordnet;

pub use colour::Colour;
pub use conceptnet::{ConceptNet, Imported};
pub use concepts::{Concept, ConceptFilter};
pub use contrasts::Contrast;
pub use kinds::{Kind, Kinds, Naming};
pub use labels::Label;
pub use starter::{Setting, setting_of, words as everyday_words};
pub use vocabulary::Vocabulary;
pub use wordnet::WordNet;
