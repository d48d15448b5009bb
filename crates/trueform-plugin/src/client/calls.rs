//! Each method of the `Provider` trait as a gRPC call.

use std::sync::Arc;

use trueform_contract::{
    Applied, ApplyRequest, FunctionError, ImportKey, Imported, Lease, ListRequest, Listed, Mode,
    MoveRequest, Object, Observer, PlanRequest, Planned, Provider, ProviderSchema, Reply, Stored,
    Terms, async_trait,
};
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use super::connection::Connection;
use crate::caller;
use crate::handshake::Protocol;
use crate::wire::messages as pb;
use crate::wire::method::Method;
use crate::wire::values::{
    decode, decode_diagnostics, decode_identity, decode_lease, decode_object, decode_path, encode,
    encode_identity, encode_object, encode_scrutiny, encode_stored, lookup, malformed,
};

/// Lets a call use `?` for the failures that come before the provider's own answer.
async fn attempt<T>(call: impl Future<Output = Result<Reply<T>, Diagnostics>>) -> Reply<T> {
    call.await.unwrap_or_else(Reply::from)
}

/// The provider's diagnostics, with its value if that could be decoded.
fn answer<T>(
    diagnostics: Vec<pb::Diagnostic>,
    value: Result<T, Diagnostic>,
) -> Result<Reply<T>, Diagnostics> {
    let mut diagnostics = decode_diagnostics(diagnostics);
    Ok(Reply::new(diagnostics.take(value), diagnostics))
}

#[async_trait]
impl Provider for Connection {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        match self.offer().await {
            Ok(offer) => Reply::with(Arc::clone(&offer.schema), offer.warnings.clone()),
            Err(errors) => errors.into(),
        }
    }

    async fn validate_provider(&self, config: Value) -> Reply<Value> {
        attempt(async {
            let block = &self.offer().await?.schema.provider.block;
            self.learn_secrets(block, &config);
            let ty = block.ty();
            let request = pb::ValidateProviderRequest { config: encode(&config, ty)? };
            let reply: pb::ValidateProviderReply =
                self.request(Method::ValidateProviderConfig, request).await?;
            if self.link().await?.protocol != Protocol::V5 {
                return answer(reply.diagnostics, Ok(config));
            }
            let prepared = match decode(reply.prepared, ty) {
                Ok(prepared) if prepared.is_null() => Ok(config),
                outcome => outcome,
            };
            if let Ok(prepared) = &prepared {
                self.learn_secrets(block, prepared);
            }
            answer(reply.diagnostics, prepared)
        })
        .await
    }

    async fn validate(&self, mode: Mode, type_name: &str, config: Value) -> Reply<()> {
        attempt(async {
            let schema = self.schema_of(mode, type_name).await?;
            let (method, capabilities) = match mode {
                Mode::Managed => (Method::ValidateResourceConfig, self.capabilities()),
                Mode::Data => (Method::ValidateDataResourceConfig, None),
                Mode::Ephemeral => (Method::ValidateEphemeralResourceConfig, None),
            };
            let config = encode(&config, schema.block.ty())?;
            let request = pb::ConfigRequest { type_name: type_name.into(), config, capabilities };
            let reply: pb::DiagnosticsReply = self.request(method, request).await?;
            answer(reply.diagnostics, Ok(()))
        })
        .await
    }

    async fn configure(&self, config: Value) -> Reply<()> {
        attempt(async {
            let block = &self.offer().await?.schema.provider.block;
            self.learn_secrets(block, &config);
            let request = pb::ConfigureRequest {
                terraform_version: caller::version(),
                config: encode(&config, block.ty())?,
                capabilities: self.capabilities(),
            };
            let reply: pb::DiagnosticsReply =
                self.request(Method::ConfigureProvider, request).await?;
            answer(reply.diagnostics, Ok(()))
        })
        .await
    }

    async fn upgrade(&self, type_name: &str, stored: Stored) -> Reply<Value> {
        attempt(async {
            let schema = self.schema_of(Mode::Managed, type_name).await?;
            let (version, raw) = encode_stored(stored);
            let request = pb::UpgradeRequest { type_name: type_name.into(), version, raw };
            let reply: pb::UpgradeStateReply =
                self.request(Method::UpgradeResourceState, request).await?;
            answer(reply.diagnostics, decode(reply.state, schema.block.ty()))
        })
        .await
    }

    async fn upgrade_identity(&self, type_name: &str, stored: Stored) -> Reply<Value> {
        attempt(async {
            let schema = self.schema_of(Mode::Managed, type_name).await?;
            let identity = schema.identity.as_ref();
            let ty = identity.ok_or_else(|| malformed("the type has no identity"))?.block.ty();
            let (version, raw) = encode_stored(stored);
            let request = pb::UpgradeRequest { type_name: type_name.into(), version, raw };
            let reply: pb::UpgradeIdentityReply =
                self.request(Method::UpgradeResourceIdentity, request).await?;
            answer(reply.diagnostics, decode(reply.identity.unwrap_or_default().data, ty))
        })
        .await
    }

    async fn read(&self, type_name: &str, object: Object) -> Reply<Object> {
        attempt(async {
            let schema = self.schema_of(Mode::Managed, type_name).await?;
            let (state, private, identity) = encode_object(object, &schema)?;
            let type_name = type_name.into();
            let capabilities = self.capabilities();
            let meta = self.meta().await?;
            let request =
                pb::ReadRequest { type_name, state, private, meta, capabilities, identity };
            let reply: pb::ReadReply = self.request(Method::ReadResource, request).await?;
            if reply.deferred.is_some() {
                return self.deferral();
            }
            let parts = (reply.state, reply.private, reply.identity);
            answer(reply.diagnostics, decode_object(parts, &schema))
        })
        .await
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        attempt(async {
            let schema = self.schema_of(Mode::Managed, &request.type_name).await?;
            let (prior, private, identity) = encode_object(request.prior, &schema)?;
            let request = pb::PlanRequest {
                type_name: request.type_name.to_string(),
                prior,
                proposed: encode(&request.proposed, schema.block.ty())?,
                config: encode(&request.config, schema.block.ty())?,
                private,
                meta: self.meta().await?,
                capabilities: self.capabilities(),
                identity,
            };
            let reply: pb::PlanReply = self.request(Method::PlanResourceChange, request).await?;
            if reply.deferred.is_some() {
                return self.deferral();
            }
            let object = decode_object((reply.planned, reply.private, reply.identity), &schema);
            let requires_replace = reply.requires_replace.into_iter().map(decode_path).collect();
            let legacy_type_system = reply.legacy_type_system;
            let planned = |object| Planned { object, requires_replace, legacy_type_system };
            answer(reply.diagnostics, object.map(planned))
        })
        .await
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        attempt(async {
            let schema = self.schema_of(Mode::Managed, &request.type_name).await?;
            let (planned, private, identity) = encode_object(request.planned, &schema)?;
            let wire = pb::ApplyRequest {
                type_name: request.type_name.to_string(),
                prior: encode(&request.prior, schema.block.ty())?,
                planned,
                config: encode(&request.config, schema.block.ty())?,
                private,
                meta: self.meta().await?,
                identity,
                scrutiny: request.scrutiny.map(encode_scrutiny),
            };
            let (reply, setback): (pb::ApplyReply, _) = match request.observer {
                Some(observer) if self.offer().await?.has_extensions => {
                    self.apply_observed(wire, &schema, &*observer).await?
                }
                _ => (self.request(Method::ApplyResourceChange, wire).await?, None),
            };
            let mut diagnostics = decode_diagnostics(reply.diagnostics);
            if reply.state.is_none() && diagnostics.has_errors() {
                return Err(diagnostics);
            }
            // A bad identity must not cost the object that it came with.
            let identity = diagnostics.take(decode_identity(reply.identity, &schema)).flatten();
            let value = diagnostics.take(decode(reply.state, schema.block.ty()));
            let applied = value.map(|value| Applied {
                object: Object { value, private: reply.private.into(), identity },
                legacy_type_system: reply.legacy_type_system,
                setback,
            });
            Ok(Reply::new(applied, diagnostics))
        })
        .await
    }

    async fn import(&self, type_name: &str, key: ImportKey) -> Reply<Vec<Imported>> {
        attempt(async {
            let resources = &self.offer().await?.schema.resources;
            let (id, identity) = match key {
                ImportKey::Id(id) => (id, None),
                ImportKey::Identity(value) => {
                    (String::new(), encode_identity(Some(&value), &*lookup(resources, type_name)?)?)
                }
            };
            let type_name = type_name.into();
            let capabilities = self.capabilities();
            let request = pb::ImportRequest { type_name, id, capabilities, identity };
            let reply: pb::ImportReply = self.request(Method::ImportResourceState, request).await?;
            if reply.deferred.is_some() {
                return self.deferral();
            }
            let objects = reply.objects.into_iter().map(|found| {
                let schema = lookup(resources, &found.type_name)?;
                let object = decode_object((found.state, found.private, found.identity), &schema)?;
                Ok(Imported { type_name: found.type_name.into(), object })
            });
            answer(reply.diagnostics, objects.collect())
        })
        .await
    }

    async fn move_state(&self, request: MoveRequest) -> Reply<Object> {
        attempt(async {
            let schema = self.schema_of(Mode::Managed, &request.target_type).await?;
            let (source_version, source_state) = encode_stored(request.source);
            let (source_identity_version, source_identity) =
                request.source_identity.map(encode_stored).unwrap_or_default();
            let request = pb::MoveRequest {
                source_provider: request.source_provider,
                source_type: request.source_type.to_string(),
                source_version,
                source_state,
                target_type: request.target_type.to_string(),
                source_private: request.source_private.into(),
                source_identity,
                source_identity_version,
            };
            let reply: pb::MoveReply = self.request(Method::MoveResourceState, request).await?;
            let parts = (reply.state, reply.private, reply.identity);
            answer(reply.diagnostics, decode_object(parts, &schema))
        })
        .await
    }

    async fn read_data(&self, type_name: &str, config: Value) -> Reply<Value> {
        attempt(async {
            let schema = self.schema_of(Mode::Data, type_name).await?;
            let config = encode(&config, schema.block.ty())?;
            let type_name = type_name.into();
            let capabilities = self.capabilities();
            let request =
                pb::ReadDataRequest { type_name, config, meta: self.meta().await?, capabilities };
            let reply: pb::ReadDataReply = self.request(Method::ReadDataSource, request).await?;
            if reply.deferred.is_some() {
                return self.deferral();
            }
            answer(reply.diagnostics, decode(reply.state, schema.block.ty()))
        })
        .await
    }

    async fn open_ephemeral(&self, type_name: &str, config: Value) -> Reply<(Value, Lease)> {
        attempt(async {
            let schema = self.schema_of(Mode::Ephemeral, type_name).await?;
            let config = encode(&config, schema.block.ty())?;
            let type_name = type_name.into();
            let capabilities = self.capabilities();
            let request = pb::ConfigRequest { type_name, config, capabilities };
            let reply: pb::OpenReply = self.request(Method::OpenEphemeralResource, request).await?;
            if reply.deferred.is_some() {
                return self.deferral();
            }
            let lease = decode_lease(reply.private, reply.renew_at);
            let result = decode(reply.result, schema.block.ty());
            answer(reply.diagnostics, result.map(|result| (result, lease)))
        })
        .await
    }

    async fn renew_ephemeral(&self, type_name: &str, lease: Lease) -> Reply<Lease> {
        attempt(async {
            let request =
                pb::LeaseRequest { type_name: type_name.into(), private: lease.private.into() };
            let reply: pb::RenewReply =
                self.request(Method::RenewEphemeralResource, request).await?;
            answer(reply.diagnostics, Ok(decode_lease(reply.private, reply.renew_at)))
        })
        .await
    }

    async fn close_ephemeral(&self, type_name: &str, lease: Lease) -> Reply<()> {
        attempt(async {
            let request =
                pb::LeaseRequest { type_name: type_name.into(), private: lease.private.into() };
            let reply: pb::DiagnosticsReply =
                self.request(Method::CloseEphemeralResource, request).await?;
            answer(reply.diagnostics, Ok(()))
        })
        .await
    }

    async fn call(&self, function: &str, arguments: Vec<Value>) -> Result<Value, FunctionError> {
        self.call_function(function, arguments).await.unwrap_or_else(|errors| {
            let code = errors.first().map_or(Code::ProviderCallFailed, |first| first.code);
            Err(FunctionError { code, ..FunctionError::new(errors.to_string().trim_end()) })
        })
    }

    async fn validate_action(&self, action: &str, config: Value) -> Reply<()> {
        attempt(async {
            // This request has no field for capabilities.
            let request = self.action_request(action, &config).await?;
            let request = pb::ConfigRequest { capabilities: None, ..request };
            let reply: pb::DiagnosticsReply =
                self.request(Method::ValidateActionConfig, request).await?;
            answer(reply.diagnostics, Ok(()))
        })
        .await
    }

    async fn plan_action(&self, action: &str, config: Value) -> Reply<()> {
        attempt(async {
            let request = self.action_request(action, &config).await?;
            let reply: pb::PlanActionReply = self.request(Method::PlanAction, request).await?;
            if reply.deferred.is_some() {
                return self.deferral();
            }
            answer(reply.diagnostics, Ok(()))
        })
        .await
    }

    async fn invoke(&self, action: &str, config: Value, observer: Arc<dyn Observer>) -> Reply<()> {
        attempt(async {
            let request = self.action_request(action, &config).await?;
            answer(self.invoke_observed(request, &*observer).await?.diagnostics, Ok(()))
        })
        .await
    }

    async fn validate_list(&self, type_name: &str, config: Value) -> Reply<()> {
        attempt(async {
            let config = self.encode_query(type_name, &config).await?;
            let request = pb::ValidateListRequest { type_name: type_name.into(), config };
            let reply: pb::DiagnosticsReply =
                self.request(Method::ValidateListResourceConfig, request).await?;
            answer(reply.diagnostics, Ok(()))
        })
        .await
    }

    async fn list(&self, request: ListRequest) -> Reply<Vec<Listed>> {
        attempt(async {
            let schema = self.schema_of(Mode::Managed, &request.type_name).await?;
            let wire = pb::ListRequest {
                type_name: request.type_name.to_string(),
                config: self.encode_query(&request.type_name, &request.config).await?,
                with_objects: true,
                limit: request.limit.try_into().unwrap_or(i64::MAX),
            };
            Ok(self.collect_listed(wire, &schema, &request).await?)
        })
        .await
    }

    fn under(&self, terms: Terms) -> Option<Arc<dyn Provider>> {
        let mut connection = self.clone();
        connection.terms = terms;
        Some(Arc::new(connection))
    }

    async fn stop(&self) {
        if self.would_forget_objects() {
            self.kill().await;
        } else if self.is_started() {
            // If the provider is gone, the calls in flight will say so.
            let _ = self.request::<pb::StopReply>(Method::StopProvider, pb::Empty {}).await;
        }
    }

    async fn close(&self) {
        self.shut_down().await;
    }
}

impl Connection {
    fn capabilities(&self) -> Option<pb::ClientCapabilities> {
        Some(pb::ClientCapabilities { deferral: self.terms.may_defer, write_only_attributes: true })
    }

    /// A provider that declares the block is sent it even when it is null.
    async fn meta(&self) -> Result<Option<pb::DynamicValue>, Diagnostics> {
        let Some(schema) = &self.offer().await?.schema.meta else { return Ok(None) };
        let meta = self.terms.meta.clone().unwrap_or_else(|| schema.block.null());
        Ok(encode(&meta, schema.block.ty())?)
    }

    fn deferral<T>(&self) -> Result<Reply<T>, Diagnostics> {
        if self.terms.may_defer {
            return Ok(Reply::deferred());
        }
        let detail =
            "The provider put this work off to a later run, which it was not allowed to do.";
        Err(Diagnostic::error(Code::Unsupported, "Provider deferred a change", detail).into())
    }

    async fn action_request(
        &self,
        action: &str,
        config: &Value,
    ) -> Result<pb::ConfigRequest, Diagnostics> {
        let schema = lookup(&self.offer().await?.schema.actions, action)?;
        Ok(pb::ConfigRequest {
            type_name: action.into(),
            config: encode(config, schema.block.ty())?,
            capabilities: self.capabilities(),
        })
    }

    async fn encode_query(
        &self,
        type_name: &str,
        config: &Value,
    ) -> Result<Option<pb::DynamicValue>, Diagnostics> {
        let schema = lookup(&self.offer().await?.schema.lists, type_name)?;
        Ok(encode(config, schema.block.ty())?)
    }

    async fn call_function(
        &self,
        name: &str,
        arguments: Vec<Value>,
    ) -> Result<Result<Value, FunctionError>, Diagnostics> {
        let function = lookup(&self.offer().await?.schema.functions, name)?;
        let parameters = function.parameters.iter().chain(function.variadic.iter().cycle());
        let mut request = pb::CallRequest { name: name.into(), arguments: Vec::new() };
        for (argument, parameter) in arguments.iter().zip(parameters) {
            request.arguments.extend(encode(argument, &parameter.ty)?);
        }
        let reply: pb::CallReply = self.request(Method::CallFunction, request).await?;
        Ok(match reply.error {
            None => Ok(decode(reply.result, &function.returns)?),
            Some(error) => {
                let argument = error.argument.and_then(|index| index.try_into().ok());
                Err(FunctionError { argument, ..FunctionError::new(error.text) })
            }
        })
    }
}
