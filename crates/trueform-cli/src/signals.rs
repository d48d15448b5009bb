//! Ctrl-C and requests to terminate, once a command has a lock to release or work to wind down.

use std::io;
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout_at};
use trueform_os::signal::Signals;
use trueform_project::Control;

use crate::progress::Progress;

const FIRST: &str =
    "Interrupted. Waiting for the operations in progress; interrupt again to abandon them.";
const SECOND: &str = "Abandoning the operations in progress. Finished ones are kept.";
const LAST: &str = "Gave up waiting. Finished operations are in the journal, and the state may \
                    still be locked.";

/// Providers have this long after the first signal to hand over the ids of what they have made.
const GRACE: Duration = Duration::from_secs(1);
/// How long the state then has to be saved and unlocked.
const TIME_TO_SAVE: Duration = Duration::from_secs(5);

/// From now on, one signal interrupts the work and a second cuts it short. It needs a Tokio runtime.
pub(crate) fn catch(control: Control, progress: Progress) -> io::Result<()> {
    tokio::spawn(listen(Signals::catch()?, control, progress));
    Ok(())
}

/// The command usually ends by itself before this gets to its end.
async fn listen(mut signals: Signals, control: Control, progress: Progress) {
    signals.next().await;
    let first_signal = Instant::now();
    control.interrupt().trigger();
    progress.notice(FIRST);

    signals.next().await;
    progress.notice(SECOND);
    sleep_until(first_signal + GRACE).await;
    control.interrupt().abandon();
    let deadline = Instant::now() + TIME_TO_SAVE;
    let _ = timeout_at(deadline, control.close_providers()).await;
    if control.has_state() {
        sleep_until(deadline).await;
        progress.notice(LAST);
    }
    progress.clear();
    std::process::exit(1)
}
