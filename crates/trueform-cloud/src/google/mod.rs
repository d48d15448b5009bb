//! Authorising requests to Google Cloud.

mod fault;
mod session;
mod source;

pub use fault::account_of;
pub use session::Session;
pub use source::Options;
