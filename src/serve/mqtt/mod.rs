//! The MQTT door.

mod door;
mod link;
mod nagle;
mod outbox;
mod publisher;
mod session;
mod tls;
mod topics;
mod visit;

pub use door::Door;
pub use link::Dialler;
pub use outbox::{Kind, Message, Outbox};
pub use publisher::{Address, Publisher};
pub use session::stay_connected;
pub use topics::Topics;
pub use visit::{ask_the_site, try_the_broker};
