//! The product as its users meet it, with the real weights, a real Mosquitto and a real RTSP server.
//! `make test` installs what these need.

mod answers;
mod config;
mod daemon;
mod faults;
mod home_assistant;
mod monitoring;
mod network;
mod nodes;
mod package;
mod page;
mod parity;
mod reading;
mod speed;
mod support;
mod training;
mod video;
mod watches;
