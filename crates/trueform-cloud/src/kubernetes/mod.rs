//! Finding a Kubernetes cluster, and signing in to it.

mod cluster;
mod kubeconfig;
mod options;
mod plugin;
mod user;

pub use cluster::{Cluster, Session};
pub use options::{Exec, Options};
