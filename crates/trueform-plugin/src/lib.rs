//! Internal to trueform: the `Provider` trait to and from gRPC.
//!
//! [`Binary`] launches a provider and speaks protocol 5 or 6 to it; [`serve`] offers one over
//! protocol 6. Between two trueform programs the trait's extensions travel on a second service.
//! Nothing here plans.

mod caller;
mod client;
mod engine;
mod grpc;
mod handshake;
mod log;
mod server;
mod tls;
mod wire;

pub use client::{Binary, Reattach};
pub use engine::Engine;
pub use log::{Log, LogError};
pub use server::{DebugServer, serve, serve_debug};
