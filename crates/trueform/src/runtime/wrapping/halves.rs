//! The two halves once both have started, and the configuration that they share.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use trueform_contract::{Provider, ProviderSchema, Reply, Terms};
use trueform_value::{Code, Diagnostic, Diagnostics, Value as Raw};

use super::arguments::{self, Reading};
use super::offer;
use crate::Value;
use crate::planning::validate::list;
use crate::runtime::{Definition, Service};
use crate::sync::lock;
use crate::wire::value::inferred;

pub(super) struct Half {
    pub(super) provider: Arc<dyn Provider>,
    pub(super) schema: Arc<ProviderSchema>,
}

pub(super) struct Halves {
    pub(super) own: Half,
    pub(super) wrapped: Half,
    pub(super) definition: Arc<Definition>,
    /// What engines are shown.
    pub(super) schema: Arc<ProviderSchema>,
    /// The provider's arguments that the user has set, and that our half would pass over.
    unread: Mutex<Vec<String>>,
}

impl Halves {
    pub(super) fn join(
        mut definition: Definition,
        data_dir: Option<PathBuf>,
        wrapped: Half,
    ) -> Result<Self, Diagnostics> {
        let own_schema = Arc::new(definition.describe()?);
        offer::check(&definition, &own_schema, &wrapped.schema)?;
        let config = Arc::make_mut(&mut definition.config);
        arguments::inherit_secrets(config, &wrapped.schema.provider.block);
        if let (Some(own), Some(wrapped)) = (&mut definition.meta, &wrapped.schema.meta) {
            arguments::inherit_secrets(Arc::make_mut(own), &wrapped.block);
        }
        let service = Service::new(definition, data_dir);
        Ok(Self {
            schema: Arc::new(offer::merge(&own_schema, &wrapped.schema)),
            definition: service.definition.clone(),
            own: Half { provider: Arc::new(service), schema: own_schema },
            wrapped,
            unread: Mutex::default(),
        })
    }

    pub(super) fn own_under(&self, terms: &Terms) -> Arc<dyn Provider> {
        let meta = match (&self.definition.meta, &terms.meta) {
            (Some(own), Some(meta)) => {
                Some(inferred(&Reading::of(own, &Value::from_raw(meta)).value))
            }
            _ => None,
        };
        self.own.under(terms, meta)
    }

    pub(super) fn wrapped_under(&self, terms: &Terms) -> Arc<dyn Provider> {
        let meta = offer::meta_of(&self.wrapped.schema).and(terms.meta.clone());
        self.wrapped.under(terms, meta)
    }

    /// The wrapped half gets `config` as it was written, which is what Terraform would send it.
    /// Ours also gets the defaults that the wrapped one reveals, so that both reach one server.
    pub(super) async fn configure(&self, terms: &Terms, config: Raw) -> Reply<()> {
        let wrapped = self.wrapped_under(terms);
        let prepared = wrapped.validate_provider(config.clone()).await;
        // Its warnings were shown when the engine validated.
        let (Some(prepared), false) = (&prepared.value, prepared.diagnostics.has_errors()) else {
            return prepared.diagnostics.into();
        };
        let Definition { config: schema, ignored_arguments, .. } = &*self.definition;
        let mut reading = Reading::of(schema, &Value::from_raw(&config));
        reading.fill_from(schema, &Value::from_raw(prepared));
        reading.unread.retain(|path| !arguments::is_among(path, ignored_arguments));
        *lock(&self.unread) = reading.unread;

        let mut reply = wrapped.configure(config).await;
        let own = self.own_under(terms).configure(inferred(&reading.value)).await;
        reply.diagnostics.extend(own.diagnostics);
        reply
    }

    /// Fails if our half lacks part of the configuration, since it might then work on another
    /// server or account than the wrapped half does.
    pub(super) fn check_all_is_read(&self, type_name: &str) -> Result<(), Diagnostic> {
        let unread = lock(&self.unread);
        if unread.is_empty() {
            return Ok(());
        }
        let detail = format!(
            "The provider block sets {}, which {type_name} does not support. Remove that, or give \
             {type_name} a provider configuration without it.",
            list(&unread)
        );
        Err(Diagnostic::error(Code::Unsupported, "Unsupported provider argument", detail))
    }
}

impl Half {
    fn under(&self, terms: &Terms, meta: Option<Raw>) -> Arc<dyn Provider> {
        let mut terms = terms.clone();
        terms.meta = meta;
        self.provider.under(terms).unwrap_or_else(|| self.provider.clone())
    }
}
