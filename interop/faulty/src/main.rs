//! A provider with one fault of each kind, for the probe to find.
//!
//! It is written on the untyped `Provider` trait, because the SDK above that rules most of these
//! faults out. `FAULTY_OFF` lists the faults to switch off by name, or is `all`. `FAULTY_RELEASE=old`
//! makes it the release before this one.
//!
//! `faulty_ticket` has the faults that show only when an HTTP API misbehaves. With the argument
//! `api`, the program is that API.

mod api;
mod provider;
mod schema;
mod ticket;
mod ticket_api;

use std::sync::Arc;

#[derive(Clone, Copy, Debug)]
enum Fault {
    SpellingNormalised,
    ListReordered,
    DocumentReformatted,
    TimeRewritten,
    NullVersusEmpty,
    ServerDefault,
    SecretNotReturned,
    ComputedPlannedNull,
    ComputedPlannedStale,
    NeedlessUnknown,
    UnknownMishandled,
    StickyAfterUnsetting,
    ZeroValueNotSent,
    ImmutableFieldUpdated,
    OutsideChangeMissed,
    ImportDiffers,
    UpgradeBreaksState,
    IdLost,
    FailedWriteRecorded,
    Crash,
    LiveObjectForgotten,
    FailedDeleteIgnored,
    ReplyPrecedesEffect,
    RetryDuplicates,
    Throttling,
}

impl Fault {
    fn is_on(self) -> bool {
        let off = std::env::var("FAULTY_OFF").unwrap_or_default();
        !off.split(',').any(|name| name == "all" || name == format!("{self:?}"))
    }
}

fn is_old_release() -> bool {
    std::env::var_os("FAULTY_RELEASE").is_some_and(|release| release == "old")
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    if std::env::args().nth(1).is_some_and(|word| word == "api") {
        return ticket_api::serve();
    }
    trueform_plugin::serve(
        Arc::new(provider::Faulty::default()),
        &tokio::runtime::Handle::current(),
    )
    .await
}
