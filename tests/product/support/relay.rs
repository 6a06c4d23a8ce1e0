//! A TCP relay on loopback, which can hold data back while its sockets stay open.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub struct Relay {
    pub port: u16,
    is_paused: Arc<AtomicBool>,
}

impl Relay {
    pub fn to(port: u16) -> Self {
        Self::guarding(port, |_| None)
    }

    /// `turn_away` sees a connection's first bytes, and may give the last that it will be sent.
    pub fn guarding(port: u16, turn_away: fn(&[u8]) -> Option<&'static [u8]>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), is_paused: Arc::default() };
        let is_paused = relay.is_paused.clone();
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let mut first = [0; 1024];
                let length = client.read(&mut first).unwrap_or(0);
                if let Some(refusal) = turn_away(&first[..length]) {
                    let _ = client.write_all(refusal);
                } else if let Ok(mut server) = TcpStream::connect(("127.0.0.1", port)) {
                    let _ = server.write_all(&first[..length]);
                    for (from, to) in [(&client, &server), (&server, &client)] {
                        let (from, to, is_paused) =
                            (from.try_clone().unwrap(), to.try_clone().unwrap(), is_paused.clone());
                        std::thread::spawn(move || carry(from, to, &is_paused));
                    }
                }
            }
        });
        relay
    }

    pub fn pause(&self, is_paused: bool) {
        self.is_paused.store(is_paused, Ordering::Relaxed);
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, is_paused: &AtomicBool) {
    let mut bytes = [0; 16_384];
    while let Ok(length @ 1..) = from.read(&mut bytes) {
        while is_paused.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(20));
        }
        if to.write_all(&bytes[..length]).is_err() {
            break;
        }
    }
    let _ = to.shutdown(Shutdown::Both);
}
