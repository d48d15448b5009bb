//! The layers of a connection that ureq lacks.

mod forwarding;
mod secure;

pub(crate) use forwarding::{ForwardingConnector, for_proxy};
pub(crate) use secure::SecureConnector;
