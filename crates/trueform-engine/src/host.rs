//! What the engine needs from the program that it runs in.

use std::sync::Arc;

use tokio::sync::watch;
use trueform_contract::{Provider, async_trait};
use trueform_state::{ProviderSource, State};
use trueform_value::{Diagnostics, Value};

use crate::event::Event;

/// The engine's only way to the outside.
#[async_trait]
pub trait Host: Send + Sync {
    /// A new, unconfigured instance of a provider. The engine closes it. The built-in provider
    /// is never asked for.
    async fn start_provider(
        &self,
        source: &ProviderSource,
    ) -> Result<Arc<dyn Provider>, Diagnostics>;

    /// Another configuration's state, for `terraform_remote_state`. `settings` is an object, a
    /// map or null. It is an error if there is no such state.
    async fn read_state(
        &self,
        backend: &str,
        settings: &Value,
        workspace: &str,
    ) -> Result<State, Diagnostics>;

    /// Told of each step as it happens. It must not block for long.
    fn event(&self, event: Event<'_>);
}

/// Asks a run to start nothing new, stop its providers, and save. Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<watch::Sender<Urgency>>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    #[default]
    None,
    Triggered,
    Abandoned,
}

impl Interrupt {
    /// Sets the flag, from any thread.
    pub fn trigger(&self) {
        self.raise(Urgency::Triggered);
    }

    /// Sets the flag, and has an apply save without waiting for the operations in progress.
    pub fn abandon(&self) {
        self.raise(Urgency::Abandoned);
    }

    /// Whether the flag is set.
    pub fn is_triggered(&self) -> bool {
        *self.0.borrow() >= Urgency::Triggered
    }

    /// Ready once the flag is set.
    pub async fn triggered(&self) {
        self.reached(Urgency::Triggered).await;
    }

    pub(crate) async fn abandoned(&self) {
        self.reached(Urgency::Abandoned).await;
    }

    fn raise(&self, urgency: Urgency) {
        self.0.send_modify(|current| *current = urgency.max(*current));
    }

    async fn reached(&self, urgency: Urgency) {
        // This holds the sender, so the channel cannot close.
        let _ = self.0.subscribe().wait_for(|current| *current >= urgency).await;
    }
}
