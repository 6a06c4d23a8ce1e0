//! A source becomes timed frames. No other module knows GStreamer.

mod container;
mod file;
mod frame;
mod live;
mod pipeline;
mod plugins;
mod quirks;
mod timeline;
mod writer;

pub use file::{VideoFile, first_picture};
pub use frame::Frame;
pub use live::{LiveFeed, try_source};
pub use plugins::{Capability, capabilities, prefer_nvidia_decoders};
pub use writer::write_clip;
