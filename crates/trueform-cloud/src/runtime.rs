//! Where the vendors' libraries run, since they are async and their callers are not.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// Made on first use, so that a run with no cloud does not pay for it. Its one worker keeps the
/// libraries' background renewals going between calls.
static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build());

/// Waits for `work`. It fails only if the system has no thread or descriptor to spare.
pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T, &'static io::Error> {
    Ok(RUNTIME.as_ref()?.block_on(work))
}
