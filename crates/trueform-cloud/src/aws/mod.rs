//! Signing requests to AWS, or to a service that speaks its protocols.

mod endpoints;
mod fault;
mod fetch;
mod options;
mod profiles;
mod session;
mod source;
mod transport;

pub use endpoints::{Endpoint, Service};
pub use fault::Fault;
pub use options::{Keys, Metadata, Options, Role, WebIdentity, WebToken};
pub use session::Session;
