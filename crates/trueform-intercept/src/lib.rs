//! Internal to trueform: a proxy that makes one HTTP API misbehave.
//!
//! An [`Interceptor`] stands for the API. Each of its [`Proxy`]s listens on a loopback port of its
//! own and holds at most one [`Fault`], so that a fault reaches only the client that it is meant
//! for. Requests go to the API's [`Origin`] and nowhere else. Nothing is logged, and no exchange is
//! written to a file.

mod api;
mod authority;
mod error;
mod exchange;
mod fault;
mod interceptor;
mod lag;
mod origin;
mod pattern;
mod proxy;
mod server;
mod tally;

pub use error::Error;
pub use exchange::Exchange;
pub use fault::{Fault, FaultKind};
pub use interceptor::{Hooks, Interceptor};
pub use origin::Origin;
pub use pattern::Pattern;
pub use proxy::{Proxy, Route};
pub use tally::Tally;
pub use trueform_tls::Tls;

use std::sync::{Mutex, MutexGuard, PoisonError};

type Request = hyper::Request<bytes::Bytes>;
type Response = hyper::Response<bytes::Bytes>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
