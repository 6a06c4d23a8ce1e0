//! Faults that daemons like this meet in the field. docs/faults.md lists each with its test. Those that are ignored
//! are slow, and `make soak` runs them.

mod broker;
mod cameras;
mod disk;
mod service;
mod soak;
