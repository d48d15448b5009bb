//! One object that provider calls are about, whether or not it still has a block.

use std::fmt::Display;
use std::sync::Arc;

use trueform_contract::{Capabilities, Object, Provider, Reply, Schema, normalize_legacy};
use trueform_state::{ObjectAddress, ProviderAddress};
use trueform_value::{Code, Diagnostic, Diagnostics, Text, Value};

use super::redact::redact;
use super::{Outcome, Walk};
use crate::event::{Operation, Verb};
use crate::log;
use crate::program::{ResourceNode, Template};
use crate::record::visible_id;
use crate::secrets::SecretPaths;

/// How a provider would not do what it was asked. A later round may fare better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Refusal {
    Failed,
    /// It asked to do the work later, and failed when it could not.
    Deferred,
}

#[derive(PartialEq, Eq)]
enum Deferral {
    /// If the walk allows it at all.
    Offered,
    Refused,
}

/// Every call about an object goes through this, to the provider and back.
pub(crate) struct RemoteObject<'w> {
    pub(super) walk: &'w Walk<'w>,
    pub(crate) address: ObjectAddress,
    pub(crate) provider_address: &'w ProviderAddress,
    pub(crate) schema: Arc<Schema>,
    /// The body of its block, for placing diagnostics.
    template: Option<&'w Template>,
}

impl<'w> RemoteObject<'w> {
    /// The object of an instance of `resource`.
    pub(super) fn declared(
        walk: &'w Walk<'w>,
        address: ObjectAddress,
        resource: &'w ResourceNode<'w>,
    ) -> Self {
        Self {
            walk,
            address,
            provider_address: &resource.provider,
            schema: resource.schema.clone(),
            template: Some(&resource.template),
        }
    }

    /// An object that need have no instance in the configuration.
    pub(crate) fn new(
        walk: &'w Walk<'w>,
        address: &ObjectAddress,
        provider_address: &'w ProviderAddress,
    ) -> Outcome<Self> {
        let resource = &address.instance.resource;
        let schema = walk.context.pool.resource_schema(&provider_address.source, resource);
        let schema = schema.map_err(|error| error.about(address))?;
        Ok(Self { walk, address: address.clone(), provider_address, schema, template: None })
    }

    pub(crate) fn type_name(&self) -> &Text {
        &self.address.instance.resource.type_name
    }

    /// The provider that manages this object. Pass its replies to [`Self::accept`].
    pub(crate) fn provider(&self) -> Outcome<Arc<dyn Provider>> {
        self.provider_with(Deferral::Refused)
    }

    fn provider_with(&self, deferral: Deferral) -> Outcome<Arc<dyn Provider>> {
        let module = &self.address.instance.module;
        let may_defer = deferral == Deferral::Offered && self.walk.may_wait();
        let provider = self.walk.providers.get(self.provider_address, module, may_defer)?;
        Ok(log::calls(provider, &self.address))
    }

    /// Makes a call that a provider can defer, and accepts its reply. A provider that defers is
    /// asked again with no such choice, since it often manages, and Terraform then has a plan.
    pub(crate) async fn ask<T>(
        &self,
        sent: &Value,
        call: impl AsyncFn(&dyn Provider) -> Reply<T>,
    ) -> Outcome<T> {
        let mut refusal = Refusal::Failed;
        let mut reply = call(&*self.provider_with(Deferral::Offered)?).await;
        if reply.deferred {
            refusal = Refusal::Deferred;
            reply = call(&*self.provider()?).await;
        }
        self.accept(reply, sent).inspect_err(|_| {
            let mut refusals = self.walk.refusals.borrow_mut();
            let noted = refusals.entry(self.address.instance.block()).or_insert(refusal);
            *noted = refusal.max(*noted);
        })
    }

    pub(crate) fn capabilities(&self) -> Outcome<Capabilities> {
        Ok(self.walk.context.pool.require(&self.provider_address.source)?.schema.capabilities)
    }

    /// The value of a reply to a call that carried `sent`, whose secrets a provider might quote.
    pub(crate) fn accept<T>(&self, mut reply: Reply<T>, sent: &Value) -> Outcome<T> {
        if !reply.diagnostics.is_empty() {
            redact(&mut reply.diagnostics, &self.schema.block.mark_sensitive(sent));
        }
        self.walk.providers.accept(reply, |diagnostic| self.locate(diagnostic))
    }

    /// Like [`Self::accept`], for an apply, whose object counts even after an error. The result is
    /// empty unless there was one.
    pub(crate) fn errors_in(&self, diagnostics: Diagnostics, sent: &Value) -> Diagnostics {
        self.accept(Reply::with((), diagnostics), sent).err().unwrap_or_default()
    }

    /// Sends the events for the start and the end of `work`, which is an operation on this object.
    pub(crate) async fn announce<T>(
        &self,
        verb: Verb,
        id: Option<&str>,
        work: impl Future<Output = Outcome<T>>,
        id_after: impl Fn(&T) -> Option<&str>,
    ) -> Outcome<T> {
        let operation = Operation { verb, address: &self.address, id };
        self.walk.reporter.announce(operation, work, id_after).await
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
        let id = visible_id(&known.value);
        self.announce(Verb::Refresh, id, self.read(known), |now| visible_id(&now.value)).await
    }

    /// [`Self::refresh`], without telling the user.
    pub(crate) async fn read(&self, known: &Object) -> Outcome<Object> {
        let read = async |it: &dyn Provider| it.read(self.type_name(), unmarked(known)).await;
        let found = self.ask(&known.value, read).await?;
        self.as_read(found, known)
    }

    /// [`Self::read`], for a read that nothing depends on. What the provider says is dropped.
    pub(crate) async fn read_quietly(&self, known: &Object) -> Option<Object> {
        let reply = self.provider().ok()?.read(self.type_name(), unmarked(known)).await;
        let found = reply.value.filter(|_| !reply.diagnostics.has_errors())?;
        self.as_read(found, known).ok()
    }

    fn as_read(&self, found: Object, known: &Object) -> Outcome<Object> {
        if !found.value.is_wholly_known() {
            let fault = "read an object with unknown values";
            return Err(self.breach(Code::InvalidReply, fault).into());
        }
        let value = normalize_legacy(&self.schema.block, &found.value);
        Ok(Object { value: self.marked_like(&value, &known.value), ..found })
    }

    /// The error for a provider that broke the contract by doing `fault`.
    pub(crate) fn breach(&self, code: Code, fault: &str) -> Diagnostic {
        self.broken_contract(code, &format!("{fault}."))
    }

    /// Like [`Self::breach`], with a line for each of `details`.
    pub(crate) fn breach_with(
        &self,
        code: Code,
        fault: &str,
        details: &[impl Display],
    ) -> Diagnostic {
        let lines: String = details.iter().map(|detail| format!("\n  {detail}")).collect();
        self.broken_contract(code, &format!("{fault}:{lines}"))
    }

    fn broken_contract(&self, code: Code, account: &str) -> Diagnostic {
        let detail = format!(
            "{} {account}\nThis is a fault in the provider, and worth reporting to its authors.",
            self.provider_address.source,
        );
        let mut error = Diagnostic::error(code, "Provider broke the contract", detail);
        self.locate(&mut error);
        error
    }

    /// Gives each diagnostic this object's address, and a place in its block if it has none.
    pub(crate) fn locate_all(&self, mut diagnostics: Diagnostics) -> Diagnostics {
        for diagnostic in diagnostics.iter_mut() {
            self.locate(diagnostic);
        }
        diagnostics
    }

    fn locate(&self, diagnostic: &mut Diagnostic) {
        if let (None, Some(template)) = (&diagnostic.span, self.template) {
            let path = diagnostic.path.clone().unwrap_or_default();
            diagnostic.span = Some(template.span_of(path.steps()).clone());
        }
        diagnostic.address.get_or_insert_with(|| self.address.to_string());
    }
}

/// `object` as a provider is given it.
pub(crate) fn unmarked(object: &Object) -> Object {
    Object { value: object.value.unmarked(), ..object.clone() }
}
