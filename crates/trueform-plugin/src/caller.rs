//! Which engine a call comes from. A provider that passes the call on to another tells it the same.

/// The Terraform release whose behaviour providers may expect of our own engine.
const OWN_VERSION: &str = "1.15.5";

tokio::task_local! {
    static VERSION: String;
}

/// Does `work` for an engine that has this version.
pub(crate) async fn on_behalf_of<T>(version: String, work: impl Future<Output = T>) -> T {
    VERSION.scope(version, work).await
}

/// The version to give a provider that is being configured.
pub(crate) fn version() -> String {
    VERSION.try_with(String::clone).unwrap_or_else(|_| OWN_VERSION.into())
}
