//! One object that provider calls are about, whether or not it still has a block.

use std::fmt::Display;
use std::sync::Arc;

use trueform_contract::{Object, Provider, Reply, Schema, Terms, normalize_legacy};
use trueform_state::{ObjectAddress, ProviderAddress};
use trueform_value::{Code, Diagnostic, Diagnostics, Text, Value};

use super::redact::redact;
use super::{Outcome, Run};
use crate::Verb;
use crate::object::visible_id;
use crate::program::Template;
use crate::secrets::SecretPaths;

pub(crate) struct Subject<'s> {
    pub(crate) run: &'s Run<'s>,
    pub(crate) address: ObjectAddress,
    pub(crate) provider_address: &'s ProviderAddress,
    pub(crate) schema: Arc<Schema>,
    pub(super) template: Option<&'s Template>,
}

impl<'s> Subject<'s> {
    /// An object that has no instance in the configuration.
    pub(crate) fn new(
        run: &'s Run<'s>,
        address: &ObjectAddress,
        provider_address: &'s ProviderAddress,
    ) -> Outcome<Self> {
        let resource = &address.instance.resource;
        let schema = run.engine.pool.resource_schema(&provider_address.source, resource);
        let schema = schema.map_err(|error| error.about(address))?;
        Ok(Self { run, address: address.clone(), provider_address, schema, template: None })
    }

    pub(crate) fn type_name(&self) -> &Text {
        &self.address.instance.resource.type_name
    }

    pub(crate) fn provider(&self) -> Outcome<Arc<dyn Provider>> {
        let provider = self.run.provider(self.provider_address)?;
        let metas = self.run.program.metas.get(&self.provider_address.source);
        let meta = metas.and_then(|metas| metas.get(&self.address.instance.module.path()));
        let terms = meta.map(|meta| Terms { meta: Some(meta.clone()), may_defer: false });
        Ok(terms.and_then(|terms| provider.under(terms)).unwrap_or(provider))
    }

    /// Gives a diagnostic this object's address, and a place in its block if it has none.
    pub(crate) fn locate(&self, diagnostic: &mut Diagnostic) {
        if let (None, Some(template)) = (&diagnostic.span, self.template) {
            let path = diagnostic.path.clone().unwrap_or_default();
            diagnostic.span = Some(template.span_of(path.steps()).clone());
        }
        diagnostic.address.get_or_insert_with(|| self.address.to_string());
    }

    pub(crate) fn locate_all(&self, mut all: Diagnostics) -> Diagnostics {
        all.iter_mut().for_each(|diagnostic| self.locate(diagnostic));
        all
    }

    /// The value of a reply to a call that carried `sent`, whose secrets a provider might quote.
    pub(crate) fn accept<T>(&self, mut reply: Reply<T>, sent: &Value) -> Outcome<T> {
        if !reply.diagnostics.is_empty() {
            redact(&mut reply.diagnostics, &self.schema.block.mark_sensitive(sent));
        }
        self.run.accept(reply, |diagnostic| self.locate(diagnostic))
    }

    /// A value from the provider in the form that plans and states hold: with no write-only
    /// values, and marked as `like` is and as the schema says.
    pub(crate) fn marked_like(&self, value: &Value, like: &Value) -> Value {
        let block = &self.schema.block;
        let paths = SecretPaths::of(&block.without_write_only(like));
        paths.mark(self.provider_address, &self.schema, &block.without_write_only(value))
    }

    /// The object as it is now. Its value is null if it is gone.
    pub(crate) async fn refresh(&self, known: &Object) -> Outcome<Object> {
        let (id, read) = (visible_id(&known.value), self.read(known));
        self.run
            .announce(Verb::Refresh, &self.address, id, read, |now| visible_id(&now.value))
            .await
    }

    /// [`Self::refresh`], without telling the user.
    pub(crate) async fn read(&self, known: &Object) -> Outcome<Object> {
        let reply = self.provider()?.read(self.type_name(), unmarked(known)).await;
        let found = self.accept(reply, &known.value)?;
        if !found.value.is_wholly_known() {
            return Err(self
                .fault(Code::InvalidReply, "read an object with unknown values", [""; 0])
                .into());
        }
        let value = normalize_legacy(&self.schema.block, &found.value);
        Ok(Object { value: self.marked_like(&value, &known.value), ..found })
    }

    /// The error for a provider that broke the contract: it `did` something, in these ways.
    pub(crate) fn fault(
        &self,
        code: Code,
        did: &str,
        ways: impl IntoIterator<Item = impl Display>,
    ) -> Diagnostic {
        let ways: String = ways.into_iter().map(|way| format!("\n  {way}")).collect();
        let detail = format!(
            "{} {did}{}{ways}\nThis is a fault in the provider, and worth reporting to its authors.",
            self.provider_address.source,
            if ways.is_empty() { "." } else { ":" }
        );
        let mut error = Diagnostic::error(code, "Provider broke the contract", detail);
        self.locate(&mut error);
        error
    }
}

/// `object` as a provider is given it.
pub(crate) fn unmarked(object: &Object) -> Object {
    Object { value: object.value.unmarked(), ..object.clone() }
}
