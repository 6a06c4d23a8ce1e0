//! Lets people ask their cameras questions. docs/architecture.md shows how the modules fit together.

pub mod answer;
pub mod bench;
pub mod cli;
pub mod clock;
pub mod config;
pub mod embedding;
pub mod heap;
pub mod ingest;
pub mod json;
pub mod knowledge;
pub mod memory;
pub mod metrics;
pub mod models;
pub mod picture;
pub mod progress;
pub mod question;
pub mod reasoner;
pub mod scores;
pub mod serve;
pub mod state;
pub mod training;
pub mod vision;
pub mod worker;

#[cfg(test)]
mod testing;
