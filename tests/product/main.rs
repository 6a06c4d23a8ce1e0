//! The product as its users meet it, with the real weights, a real Mosquitto and a real RTSP server.
//! `make test` installs what these need.

mod answers;
mod config;
mod daemon;
mod faults;
mod network;
mod parity;
mod reading;
mod speed;
mod support;
mod training;
mod video;
