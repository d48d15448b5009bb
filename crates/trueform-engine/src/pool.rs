//! The providers that one command has started.
//!
//! Each provider is started once for its schema, validation and functions. Its first
//! configuration takes over that instance; only a further one, one whose settings differ at
//! apply, or a later round, starts another.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use futures_util::future::join_all;
use trueform_contract::{Provider, ProviderSchema, Schema};
use trueform_state::{Mode, ProviderAddress, ProviderSource, ResourceName};
use trueform_value::{Code, Diagnostic, Diagnostics, Value, did_you_mean};

use crate::builtin::Builtin;
use crate::host::Host;
use crate::log::{self, LoggedStep};

/// A running instance of a provider.
#[derive(Clone)]
pub(crate) struct Started {
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) schema: Arc<ProviderSchema>,
}

pub(crate) struct Pool {
    host: Arc<dyn Host>,
    /// The first instance of each provider.
    first: RefCell<HashMap<ProviderSource, Started>>,
    /// The providers whose first instance has been given a configuration.
    first_is_taken: RefCell<HashSet<ProviderSource>>,
    /// The instance for each configuration, with the settings that it was given.
    configured: RefCell<HashMap<ProviderAddress, (Value, Started)>>,
    all: RefCell<Vec<Arc<dyn Provider>>>,
}

impl Pool {
    pub(crate) fn new(host: Arc<dyn Host>) -> Self {
        Self {
            host,
            first: RefCell::default(),
            first_is_taken: RefCell::default(),
            configured: RefCell::default(),
            all: RefCell::default(),
        }
    }

    /// Starts those of `sources` that are not running yet, in parallel.
    pub(crate) async fn start(
        &self,
        sources: impl IntoIterator<Item = ProviderSource>,
        diagnostics: &mut Diagnostics,
    ) -> Option<()> {
        let mut wanted: BTreeSet<_> = sources.into_iter().collect();
        wanted.retain(|source| self.get(source).is_none());
        if wanted.is_empty() {
            return Some(());
        }
        let _step = LoggedStep::begin("load schemas");
        let launches = wanted.iter().map(async |source| {
            let mut diagnostics = Diagnostics::new();
            if let Some(started) = self.launch(source, &mut diagnostics).await {
                self.first.borrow_mut().insert(source.clone(), started);
            }
            diagnostics
        });
        diagnostics.extend(join_all(launches).await.into_iter().flatten());
        if wanted.iter().any(|source| self.get(source).is_none()) {
            return None;
        }
        Some(())
    }

    async fn launch(
        &self,
        source: &ProviderSource,
        diagnostics: &mut Diagnostics,
    ) -> Option<Started> {
        let provider: Arc<dyn Provider> = if *source == ProviderSource::builtin() {
            Arc::new(Builtin::new(self.host.clone()))
        } else {
            diagnostics.take(self.host.start_provider(source).await)?
        };
        self.all.borrow_mut().push(provider.clone());
        let schema = log::calls(provider.clone(), source).schema().await.report(diagnostics)?;
        Some(Started { schema, provider })
    }

    pub(crate) fn get(&self, source: &ProviderSource) -> Option<Started> {
        self.first.borrow().get(source).cloned()
    }

    pub(crate) fn require(&self, source: &ProviderSource) -> Result<Started, Diagnostic> {
        self.get(source).ok_or_else(|| {
            let detail = format!("{source} was not started.");
            Diagnostic::error(Code::ProviderUnavailable, "Provider is not available", detail)
        })
    }

    pub(crate) fn resource_schema(
        &self,
        source: &ProviderSource,
        resource: &ResourceName,
    ) -> Result<Arc<Schema>, Diagnostic> {
        let schema = self.require(source)?.schema;
        let name = &resource.type_name;
        let mode = contract_mode(resource.mode);
        if let Some(decoded) = schema.types(mode).get(name) {
            return decoded;
        }
        let modes = [Mode::Managed, Mode::Data, Mode::Ephemeral].map(contract_mode);
        let hint = match modes.iter().find(|other| schema.types(**other).get(name).is_some()) {
            Some(other) => format!(" It does have this {other}: change the block's keyword."),
            None => did_you_mean(name, schema.types(mode).names()),
        };
        let detail = format!("The provider {source} has no {mode} named {name:?}.{hint}");
        Err(Diagnostic::error(Code::InvalidConfiguration, format!("Unknown {mode} type"), detail))
    }

    /// An instance of the provider that has been given `config`, which carries no marks.
    pub(crate) async fn configure(
        &self,
        address: &ProviderAddress,
        config: Value,
        diagnostics: &mut Diagnostics,
    ) -> Option<Arc<dyn Provider>> {
        if let Some((known, started)) = self.configured.borrow().get(address)
            && *known == config
        {
            return Some(started.provider.clone());
        }
        let is_free = self.first_is_taken.borrow_mut().insert(address.source.clone());
        let started = match self.get(&address.source) {
            Some(first) if is_free => first,
            _ => self.launch(&address.source, diagnostics).await?,
        };
        let provider = started.provider.clone();
        let logged = log::calls(provider.clone(), address);
        // Protocol 5 lets a provider add defaults here, but Terraform sends the original on.
        logged.validate_provider(config.clone()).await.report(diagnostics)?;
        logged.configure(config.clone()).await.report(diagnostics)?;
        self.configured.borrow_mut().insert(address.clone(), (config, started));
        Some(provider)
    }

    /// Lets go of the instance that has the configuration at `address`, so that the next use of
    /// that starts another.
    pub(crate) async fn retire(&self, address: &ProviderAddress) {
        let Some((_, retired)) = self.configured.borrow_mut().remove(address) else { return };
        let is_retired = |other: &Arc<dyn Provider>| Arc::ptr_eq(other, &retired.provider);
        // The first instance still validates, and serves functions.
        if !self.get(&address.source).is_some_and(|first| is_retired(&first.provider)) {
            self.all.borrow_mut().retain(|other| !is_retired(other));
            retired.provider.close().await;
        }
    }

    /// Asks every provider to cut its calls short.
    pub(crate) async fn stop(&self) {
        let all = self.all.borrow().clone();
        join_all(all.iter().map(|provider| provider.stop())).await;
    }

    pub(crate) async fn close(&self) {
        self.first.take();
        self.first_is_taken.take();
        self.configured.take();
        join_all(self.all.take().iter().map(|provider| provider.close())).await;
    }
}

pub(crate) fn contract_mode(mode: Mode) -> trueform_contract::Mode {
    match mode {
        Mode::Managed => trueform_contract::Mode::Managed,
        Mode::Data => trueform_contract::Mode::Data,
        Mode::Ephemeral => trueform_contract::Mode::Ephemeral,
    }
}

/// False for the utilities whose objects are only values in the state.
pub(crate) fn has_remote_objects(source: &ProviderSource) -> bool {
    let is_utility = matches!(&*source.namespace, "hashicorp" | "opentofu")
        && matches!(&*source.name, "null" | "random" | "time" | "tls");
    !is_utility && *source != ProviderSource::builtin()
}
