//! Mosquitto holds a small packet back until its last one has been acknowledged, and Linux waits 40 ms before it
//! acknowledges one that gets no answer, as a PUBACK does not. A request that closely follows a reply would wait so long.

use std::net::SocketAddr;
use std::os::fd::{BorrowedFd, RawFd};

/// The connection to the broker, which rumqttc does not hand out.
pub struct Socket(RawFd);

impl Socket {
    pub fn connected_to(port: u16) -> Option<Self> {
        let open = std::fs::read_dir("/proc/self/fd").ok()?.flatten();
        let mut sockets = open.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Self));
        sockets.find(|socket| socket.peer().is_some_and(|peer| peer.port() == port))
    }

    pub fn acknowledge_now(&self) {
        let _ = rustix::net::sockopt::set_tcp_quickack(self.fd(), true);
    }

    fn peer(&self) -> Option<SocketAddr> {
        rustix::net::getpeername(self.fd()).ok()??.try_into().ok()
    }

    fn fd(&self) -> BorrowedFd<'_> {
        // SAFETY: if it has been closed meanwhile, the two calls above fail, or do no harm to what has its number.
        unsafe { BorrowedFd::borrow_raw(self.0) }
    }
}
