//! A source becomes timed frames. No other module knows GStreamer.

mod file;
mod frame;
mod live;
mod pipeline;

pub use file::VideoFile;
pub use frame::Frame;
pub use live::LiveFeed;
