//! What a label is related to: ConceptNet's edges, WordNet's kinds, and the words that CLIP finds in a picture.

mod conceptnet;
mod concepts;
mod kinds;
mod starter;
mod vocabulary;
mod wordnet;

pub use conceptnet::{ConceptNet, Imported};
pub use concepts::{Concept, ConceptFilter};
pub use kinds::{Kind, Kinds};
pub use starter::{places, words as everyday_words};
pub use vocabulary::Vocabulary;
pub use wordnet::WordNet;
