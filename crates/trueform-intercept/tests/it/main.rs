//! The proxy, between clients and servers on loopback.

#![allow(clippy::unwrap_used)]

mod faults;
mod reach;
mod server;
