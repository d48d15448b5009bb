//! Each call of protocol 6 as a method of the `Provider` trait.

use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use tonic::Status;
use trueform_contract::{
    ApplyRequest, ImportKey, Mode, MoveRequest, Observer, PlanRequest, Reply, Schema, Setback,
};
use trueform_value::{Code, Diagnostic, Diagnostics, Path, Value};

use super::service::{Service, parse};
use crate::caller;
use crate::grpc::Replies;
use crate::wire::method::Method;
use crate::wire::values::{
    decode, decode_identity, decode_lease, decode_object, decode_scrutiny, decode_stored, encode,
    encode_diagnostics, encode_identity, encode_lease, encode_object, encode_path, lookup,
    malformed,
};
use crate::wire::{messages as pb, schema_out};

pub(super) type Outcome<T> = Result<T, Diagnostics>;

/// Its reason is that the provider's configuration is unknown.
pub(super) const DEFERRED: Option<pb::Deferred> = Some(pb::Deferred { reason: 2 });

/// A reply message that can carry diagnostics.
pub(super) trait Answer: Message + Default {
    fn with(self, diagnostics: Diagnostics) -> Self;

    fn failed(errors: Diagnostics) -> Self {
        Self::default().with(errors)
    }
}

macro_rules! answers {
    ($($message:ident)*) => {$(
        impl Answer for pb::$message {
            fn with(mut self, diagnostics: Diagnostics) -> Self {
                self.diagnostics = encode_diagnostics(diagnostics);
                self
            }
        }
    )*};
}

answers! {
    SchemaReply IdentitySchemasReply FunctionsReply ValidateProviderReply DiagnosticsReply
    UpgradeStateReply UpgradeIdentityReply ReadReply PlanReply ApplyReply ImportReply MoveReply
    ReadDataReply OpenReply RenewReply PlanActionReply
}

impl Answer for pb::CallReply {
    fn with(self, errors: Diagnostics) -> Self {
        let text = errors.to_string().trim_end().into();
        Self { result: None, error: Some(pb::FunctionError { text, argument: None }) }
    }
}

fn finish<M: Answer>(outcome: Outcome<M>) -> Bytes {
    outcome.unwrap_or_else(M::failed).encode_to_vec().into()
}

/// The provider's diagnostics, with its value as `convert` encodes it.
pub(super) fn respond<T, M: Answer>(
    reply: Reply<T>,
    convert: impl FnOnce(T) -> Result<M, Diagnostic>,
) -> Outcome<M> {
    let mut diagnostics = reply.diagnostics;
    let message = reply.value.and_then(|value| diagnostics.take(convert(value)));
    Ok(message.unwrap_or_default().with(diagnostics))
}

impl Service {
    /// The last reply, unless the call has sent them all to `replies`.
    pub(super) async fn dispatch(
        &self,
        method: Method,
        request: Bytes,
        replies: &Replies,
    ) -> Result<Option<Bytes>, Status> {
        Ok(Some(match method {
            Method::GetProviderSchema => finish(respond(self.provider.schema().await, |schema| {
                schema_out::provider(&schema)
            })),
            Method::GetResourceIdentitySchemas => finish(self.schema().await.and_then(|schema| {
                Ok(pb::IdentitySchemasReply {
                    schemas: schema_out::identities(schema)?,
                    diagnostics: vec![],
                })
            })),
            Method::GetFunctions => finish(self.schema().await.and_then(|schema| {
                Ok(pb::FunctionsReply {
                    functions: schema_out::functions(schema)?,
                    diagnostics: vec![],
                })
            })),
            Method::ValidateProviderConfig => finish(self.validate_provider(parse(request)?).await),
            Method::ValidateResourceConfig => {
                finish(self.validate(Mode::Managed, parse(request)?).await)
            }
            Method::ValidateDataResourceConfig => {
                finish(self.validate(Mode::Data, parse(request)?).await)
            }
            Method::ValidateEphemeralResourceConfig => {
                finish(self.validate(Mode::Ephemeral, parse(request)?).await)
            }
            Method::ConfigureProvider => finish(self.configure(parse(request)?).await),
            Method::UpgradeResourceState => finish(self.upgrade(parse(request)?).await),
            Method::UpgradeResourceIdentity => finish(self.upgrade_identity(parse(request)?).await),
            Method::ReadResource => finish(self.read(parse(request)?).await),
            Method::PlanResourceChange => finish(self.plan(parse(request)?).await),
            Method::ApplyResourceChange => {
                finish(self.apply(parse(request)?, None).await.map(|(reply, _)| reply))
            }
            Method::ImportResourceState => finish(self.import(parse(request)?).await),
            Method::MoveResourceState => finish(self.move_state(parse(request)?).await),
            Method::ReadDataSource => finish(self.read_data(parse(request)?).await),
            Method::OpenEphemeralResource => finish(self.open(parse(request)?).await),
            Method::RenewEphemeralResource => finish(self.renew(parse(request)?).await),
            Method::CloseEphemeralResource => finish(self.close(parse(request)?).await),
            Method::CallFunction => finish(self.call(parse(request)?).await),
            Method::StopProvider => {
                self.provider.stop().await;
                Bytes::new()
            }
            Method::ValidateActionConfig => finish(self.validate_action(parse(request)?).await),
            Method::PlanAction => finish(self.plan_action(parse(request)?).await),
            Method::InvokeAction => self.invoke(parse(request)?, replies).await,
            Method::ValidateListResourceConfig => finish(self.validate_list(parse(request)?).await),
            Method::ListResource => {
                self.list(parse(request)?, replies).await;
                return Ok(None);
            }
        }))
    }

    async fn validate_provider(
        &self,
        request: pb::ValidateProviderRequest,
    ) -> Outcome<pb::ValidateProviderReply> {
        let config = decode(request.config, self.schema().await?.provider.block.ty())?;
        respond(self.provider.validate_provider(config).await, |_| Ok(Default::default()))
    }

    async fn validate(
        &self,
        mode: Mode,
        request: pb::ConfigRequest,
    ) -> Outcome<pb::DiagnosticsReply> {
        let schema = self.schema_of(mode, &request.type_name).await?;
        let config = decode(request.config, schema.block.ty())?;
        let knows_write_only = request.capabilities.is_some_and(|can| can.write_only_attributes);
        if mode == Mode::Managed && !knows_write_only {
            refuse_write_only(&schema, &config)?;
        }
        let reply = self.provider.validate(mode, &request.type_name, config).await;
        respond(reply, |()| Ok(Default::default()))
    }

    async fn configure(&self, request: pb::ConfigureRequest) -> Outcome<pb::DiagnosticsReply> {
        let config = decode(request.config, self.schema().await?.provider.block.ty())?;
        let provider = self.under(None, request.capabilities).await?;
        let configuring = provider.configure(config);
        let reply = caller::on_behalf_of(request.terraform_version, configuring).await;
        respond(reply, |()| Ok(Default::default()))
    }

    async fn upgrade(&self, request: pb::UpgradeRequest) -> Outcome<pb::UpgradeStateReply> {
        let schema = self.schema_of(Mode::Managed, &request.type_name).await?;
        let stored = decode_stored(request.version, request.raw)?;
        respond(self.provider.upgrade(&request.type_name, stored).await, |value| {
            Ok(pb::UpgradeStateReply {
                state: encode(&value, schema.block.ty())?,
                diagnostics: vec![],
            })
        })
    }

    async fn upgrade_identity(
        &self,
        request: pb::UpgradeRequest,
    ) -> Outcome<pb::UpgradeIdentityReply> {
        let schema = self.schema_of(Mode::Managed, &request.type_name).await?;
        let stored = decode_stored(request.version, request.raw)?;
        respond(self.provider.upgrade_identity(&request.type_name, stored).await, |value| {
            let identity = encode_identity(Some(&value), &schema)?;
            Ok(pb::UpgradeIdentityReply { identity, diagnostics: vec![] })
        })
    }

    async fn read(&self, request: pb::ReadRequest) -> Outcome<pb::ReadReply> {
        let schema = self.schema_of(Mode::Managed, &request.type_name).await?;
        let pb::ReadRequest { type_name, state, private, meta, capabilities, identity } = request;
        let object = decode_object((state.clone(), private.clone(), identity.clone()), &schema)?;
        let reply = self.under(meta, capabilities).await?.read(&type_name, object).await;
        if reply.deferred {
            let deferred = DEFERRED;
            return Ok(pb::ReadReply { state, private, identity, deferred, diagnostics: vec![] });
        }
        respond(reply, |object| {
            let (state, private, identity) = encode_object(object, &schema)?;
            Ok(pb::ReadReply { state, private, identity, ..Default::default() })
        })
    }

    async fn plan(&self, request: pb::PlanRequest) -> Outcome<pb::PlanReply> {
        let schema = self.schema_of(Mode::Managed, &request.type_name).await?;
        let provider = self.under(request.meta, request.capabilities).await?;
        let proposal = request.proposed;
        let ty = schema.block.ty();
        let proposed = || decode(proposal.clone(), ty);
        let request = PlanRequest {
            type_name: request.type_name.into(),
            prior: decode_object((request.prior, request.private, request.identity), &schema)?,
            config: decode(request.config, schema.block.ty())?,
            proposed: if provider.reads_proposals() { proposed()? } else { schema.block.null() },
        };
        let private = request.prior.private.clone().into();
        let reply = provider.plan(request).await;
        if reply.deferred {
            let planned = encode(&schema.block.without_write_only(&proposed()?), ty)?;
            return Ok(pb::PlanReply {
                planned,
                private,
                deferred: DEFERRED,
                ..Default::default()
            });
        }
        respond(reply, |plan| {
            let (planned, private, identity) = encode_object(plan.object, &schema)?;
            Ok(pb::PlanReply {
                planned,
                requires_replace: plan.requires_replace.iter().map(encode_path).collect(),
                private,
                legacy_type_system: plan.legacy_type_system,
                identity,
                ..Default::default()
            })
        })
    }

    pub(super) async fn apply(
        &self,
        request: pb::ApplyRequest,
        observer: Option<Arc<dyn Observer>>,
    ) -> Outcome<(pb::ApplyReply, Option<Setback>)> {
        let schema = self.schema_of(Mode::Managed, &request.type_name).await?;
        let provider = self.under(request.meta, None).await?;
        let request = ApplyRequest {
            type_name: request.type_name.into(),
            prior: decode(request.prior, schema.block.ty())?,
            planned: decode_object((request.planned, request.private, request.identity), &schema)?,
            config: decode(request.config, schema.block.ty())?,
            observer,
            scrutiny: request.scrutiny.map(decode_scrutiny),
        };
        let reply = provider.apply(request).await;
        let setback = reply.value.as_ref().and_then(|applied| applied.setback);
        let reply = respond(reply, |applied| {
            let (state, private, identity) = encode_object(applied.object, &schema)?;
            let legacy_type_system = applied.legacy_type_system;
            Ok(pb::ApplyReply { state, private, identity, legacy_type_system, diagnostics: vec![] })
        })?;
        Ok((reply, setback))
    }

    async fn import(&self, request: pb::ImportRequest) -> Outcome<pb::ImportReply> {
        let resources = &self.schema().await?.resources;
        let identity = decode_identity(request.identity, &*lookup(resources, &request.type_name)?)?;
        let key = identity.map_or(ImportKey::Id(request.id), ImportKey::Identity);
        let provider = self.under(None, request.capabilities).await?;
        let reply = provider.import(&request.type_name, key).await;
        if reply.deferred {
            return Ok(pb::ImportReply { deferred: DEFERRED, ..Default::default() });
        }
        respond(reply, |found| {
            let mut reply = pb::ImportReply::default();
            for imported in found {
                let type_name = imported.type_name.to_string();
                let (state, private, identity) =
                    encode_object(imported.object, &*lookup(resources, &type_name)?)?;
                reply.objects.push(pb::Imported { type_name, state, private, identity });
            }
            Ok(reply)
        })
    }

    async fn move_state(&self, request: pb::MoveRequest) -> Outcome<pb::MoveReply> {
        let schema = self.schema_of(Mode::Managed, &request.target_type).await?;
        let identity = request.source_identity.filter(|raw| !raw.json.is_empty());
        let request = MoveRequest {
            source_provider: request.source_provider,
            source_type: request.source_type.into(),
            source: decode_stored(request.source_version, request.source_state)?,
            source_private: request.source_private.into(),
            source_identity: identity
                .map(|raw| decode_stored(request.source_identity_version, Some(raw)))
                .transpose()?,
            target_type: request.target_type.into(),
        };
        respond(self.provider.move_state(request).await, |object| {
            let (state, private, identity) = encode_object(object, &schema)?;
            Ok(pb::MoveReply { state, private, identity, diagnostics: vec![] })
        })
    }

    async fn read_data(&self, request: pb::ReadDataRequest) -> Outcome<pb::ReadDataReply> {
        let schema = self.schema_of(Mode::Data, &request.type_name).await?;
        let config = decode(request.config, schema.block.ty())?;
        let provider = self.under(request.meta, request.capabilities).await?;
        let reply = provider.read_data(&request.type_name, config).await;
        if reply.deferred {
            let state = encode(&Value::unknown(schema.block.ty().clone()), schema.block.ty())?;
            return Ok(pb::ReadDataReply { state, deferred: DEFERRED, diagnostics: vec![] });
        }
        respond(reply, |value| {
            Ok(pb::ReadDataReply {
                state: encode(&value, schema.block.ty())?,
                ..Default::default()
            })
        })
    }

    async fn open(&self, request: pb::ConfigRequest) -> Outcome<pb::OpenReply> {
        let schema = self.schema_of(Mode::Ephemeral, &request.type_name).await?;
        let config = decode(request.config, schema.block.ty())?;
        let provider = self.under(None, request.capabilities).await?;
        let reply = provider.open_ephemeral(&request.type_name, config).await;
        if reply.deferred {
            let result = encode(&Value::unknown(schema.block.ty().clone()), schema.block.ty())?;
            return Ok(pb::OpenReply { result, deferred: DEFERRED, ..Default::default() });
        }
        respond(reply, |(value, lease)| {
            let result = encode(&value, schema.block.ty())?;
            let (private, renew_at) = encode_lease(lease);
            Ok(pb::OpenReply { result, private, renew_at, ..Default::default() })
        })
    }

    async fn renew(&self, request: pb::LeaseRequest) -> Outcome<pb::RenewReply> {
        let lease = decode_lease(request.private, None);
        respond(self.provider.renew_ephemeral(&request.type_name, lease).await, |lease| {
            let (private, renew_at) = encode_lease(lease);
            Ok(pb::RenewReply { private, renew_at, diagnostics: vec![] })
        })
    }

    async fn close(&self, request: pb::LeaseRequest) -> Outcome<pb::DiagnosticsReply> {
        let lease = decode_lease(request.private, None);
        let reply = self.provider.close_ephemeral(&request.type_name, lease).await;
        respond(reply, |()| Ok(Default::default()))
    }

    async fn call(&self, request: pb::CallRequest) -> Outcome<pb::CallReply> {
        let function = lookup(&self.schema().await?.functions, &request.name)?;
        let mut parameters = function.parameters.iter().chain(function.variadic.iter().cycle());
        let arguments = request.arguments.into_iter().map(|argument| {
            let parameter = parameters.next().ok_or_else(|| malformed("too many arguments"))?;
            decode(Some(argument), &parameter.ty)
        });
        let arguments = arguments.collect::<Result<_, _>>()?;
        Ok(match self.provider.call(&request.name, arguments).await {
            Ok(value) => pb::CallReply { result: encode(&value, &function.returns)?, error: None },
            Err(error) => {
                let argument = error.argument.and_then(|index| index.try_into().ok());
                let error = Some(pb::FunctionError { text: error.message, argument });
                pb::CallReply { result: None, error }
            }
        })
    }
}

/// Clients before Terraform 1.11 would store a write-only value like any other.
fn refuse_write_only(schema: &Schema, config: &Value) -> Result<(), Diagnostic> {
    let paths = schema.block.paths_where(config, &|attribute| attribute.write_only);
    let is_set = |path: &Path| config.at(path.steps()).is_some_and(|value| !value.is_null());
    let Some(path) = paths.into_iter().find(is_set) else { return Ok(()) };
    let detail = "Write-only arguments need version 1.11 of Terraform or OpenTofu.";
    Err(Diagnostic::error(Code::InvalidConfiguration, "Unsupported argument", detail).at_path(path))
}
