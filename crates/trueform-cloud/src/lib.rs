//! Internal to trueform: signing in to AWS, Google Cloud, Azure and Kubernetes.
//!
//! Credentials come from each vendor's own library, in the order that Terraform tries them. A
//! source that is configured and fails is an error, and never gives way to another identity.
//! Every call blocks, and must not be made from an async task.

pub mod aws;
pub mod azure;
pub mod google;
pub mod kubernetes;
mod page;
mod runtime;
mod sign_in;

pub use page::{MalformedPage, Page};
pub use runtime::block_on;
pub use sign_in::{SignInError, user_path};
