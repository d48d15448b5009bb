//! The built-in provider: `terraform_data`, `terraform_remote_state` and three functions.

use std::collections::BTreeMap;
use std::sync::Arc;

use trueform_contract::Presence::{Computed, Optional, Required};
use trueform_contract::{
    Applied, ApplyRequest, Attribute, Block, Capabilities, Docs, Function, FunctionError,
    ImportKey, Imported, Lease, ListRequest, Listed, Mode, MoveRequest, Object, Observer,
    Parameter, PlanRequest, Planned, Provider, ProviderSchema, Reply, Schema, Stored,
    StoredAttributes, async_trait,
};
use trueform_value::{Code, Diagnostic, Diagnostics, Marks, Path, PathError, Refinements};
use trueform_value::{Type, Value, json};

use crate::host::Host;

pub(crate) struct Builtin {
    host: Arc<dyn Host>,
    data: Block,
}

impl Builtin {
    pub(crate) fn new(host: Arc<dyn Host>) -> Self {
        let data = Block::of([
            ("id", Attribute::new(Type::String, Computed)),
            ("input", Attribute::new(Type::Dynamic, Optional)),
            ("output", Attribute::new(Type::Dynamic, Computed)),
            ("triggers_replace", Attribute::new(Type::Dynamic, Optional)),
        ]);
        Self { host, data }
    }

    async fn remote_state(&self, config: &Value) -> Result<Value, Diagnostics> {
        let text = |name| config.get(name).and_then(Value::as_str);
        let backend = text("backend").unwrap_or_default();
        let workspace = text("workspace").unwrap_or("default");
        let settings = member(config, "config");
        let state = self.host.read_state(backend, &settings, workspace).await?;
        let defaults = member(config, "defaults");
        let defaults = defaults.as_entries().cloned().unwrap_or_default();
        // Terraform drops the outputs' sensitivity here, and configurations rely on that.
        let outputs = state.outputs.into_iter().map(|(name, output)| {
            let marks = if output.is_secret() { Marks::CONCEALED } else { Marks::NONE };
            (name, output.value.with_marks(marks))
        });
        Ok(with(config, [("outputs", Value::object(defaults.into_iter().chain(outputs)))]))
    }
}

fn member(object: &Value, name: &str) -> Value {
    object.get(name).cloned().unwrap_or(Value::null(Type::Dynamic))
}

/// `object` with these attributes set.
fn with<const N: usize>(object: &Value, changes: [(&str, Value); N]) -> Value {
    object.map_children(|step, old| {
        let changed = changes.iter().find(|(name, _)| step.name() == Some(name));
        changed.map_or(old, |(_, new)| new).clone()
    })
}

/// Stored attributes under `ty`. Those that it no longer has are dropped.
fn decode(stored: &Stored, ty: &Type) -> Result<Value, Diagnostic> {
    let parsed = match &stored.attributes {
        StoredAttributes::Json(text) => serde_json::from_str::<BTreeMap<String, _>>(text).ok(),
        StoredAttributes::Flat(_) => None,
    };
    let decoded = parsed.ok_or(PathError::new("an object is required")).and_then(|mut all| {
        all.retain(|name, _| ty.attributes().is_some_and(|known| known.contains(name)));
        json::decode(&json::Document::Object(all), ty)
    });
    decoded.map_err(|error| {
        let summary = "Cannot decode a stored object";
        Diagnostic::error(Code::StateUnreadable, summary, format!("{error}."))
    })
}

fn function(summary: &str, argument: Type, returns: Type) -> Function {
    let parameter = Parameter {
        name: "value".into(),
        allow_null: argument == Type::Dynamic,
        ty: argument,
        allow_unknown: false,
        docs: Docs::default(),
    };
    Function {
        parameters: vec![parameter],
        variadic: None,
        returns,
        summary: summary.into(),
        docs: Docs::default(),
    }
}

#[async_trait]
impl Provider for Builtin {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        let remote_state = Block::of([
            ("backend", Attribute::new(Type::String, Required)),
            ("config", Attribute::new(Type::Dynamic, Optional)),
            ("defaults", Attribute::new(Type::Dynamic, Optional)),
            ("outputs", Attribute::new(Type::Dynamic, Computed)),
            ("workspace", Attribute::new(Type::String, Optional)),
        ]);
        let capabilities = Capabilities { move_state: true, ..Capabilities::default() };
        let mut schema = ProviderSchema { capabilities, ..ProviderSchema::default() };
        let schema_of = |block| Schema { block, ..Schema::default() };
        schema.resources.insert("terraform_data", schema_of(self.data.clone()));
        schema.data_sources.insert("terraform_remote_state", schema_of(remote_state));
        for (name, summary, argument, returns) in [
            ("decode_tfvars", "Reads a variable file's text", Type::String, Type::Dynamic),
            ("encode_expr", "Writes a value as an expression", Type::Dynamic, Type::String),
            ("encode_tfvars", "Writes an object as a variable file", Type::Dynamic, Type::String),
        ] {
            schema.functions.insert(name, function(summary, argument, returns));
        }
        Reply::ok(Arc::new(schema))
    }

    async fn validate_provider(&self, config: Value) -> Reply<Value> {
        Reply::ok(config)
    }

    async fn validate(&self, _: Mode, _: &str, config: Value) -> Reply<()> {
        let wrong = ["config", "defaults"].into_iter().filter(|name| {
            !matches!(member(&config, name).ty(), Type::Dynamic | Type::Object(_) | Type::Map(_))
        });
        let errors = wrong.map(|name| {
            let summary = format!("Invalid value for {name}");
            let error = Diagnostic::error(Code::InvalidValue, summary, "An object is required.");
            error.at_path(Path::root().attr(name))
        });
        Reply::with((), errors.collect())
    }

    async fn configure(&self, _: Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn upgrade(&self, _: &str, stored: Stored) -> Reply<Value> {
        decode(&stored, self.data.ty()).into()
    }

    async fn read(&self, _: &str, object: Object) -> Reply<Object> {
        Reply::ok(object)
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        let prior = &request.prior.value;
        let proposed = &request.proposed;
        let changed = |name| prior.get(name) != proposed.get(name);
        let input = member(proposed, "input");
        let output = Value::unknown(input.ty().clone());
        let mut requires_replace = Vec::new();
        let planned = if prior.is_null() || changed("triggers_replace") {
            if !prior.is_null() {
                requires_replace.push(Path::root().attr("triggers_replace"));
            }
            let id = Value::refined(Type::String, Refinements::not_null());
            with(proposed, [("id", id), ("output", if input.is_null() { input } else { output })])
        } else if changed("input") {
            with(proposed, [("output", output)])
        } else {
            proposed.clone()
        };
        Reply::ok(Planned {
            object: Object::new(planned),
            requires_replace,
            legacy_type_system: false,
        })
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        let planned = request.planned.value;
        let value = planned.map_children(|step, value| match step.name() {
            Some("id") if value.is_unknown() => Value::string(uuid::Uuid::new_v4().to_string()),
            Some("output") if value.is_unknown() => member(&planned, "input"),
            _ => value.clone(),
        });
        Reply::ok(Applied { object: Object::new(value), legacy_type_system: false, setback: None })
    }

    async fn import(&self, type_name: &str, key: ImportKey) -> Reply<Vec<Imported>> {
        let ImportKey::Id(id) = key else {
            let detail = "terraform_data imports by id.";
            return Diagnostic::error(Code::Import, "Cannot import", detail).into();
        };
        let object = Object::new(with(&self.data.empty_value(), [("id", Value::string(id))]));
        Reply::ok(vec![Imported { type_name: type_name.into(), object }])
    }

    async fn move_state(&self, request: MoveRequest) -> Reply<Object> {
        if &*request.source_type != "null_resource"
            || !request.source_provider.ends_with("/hashicorp/null")
        {
            let detail = "Only a null_resource can be moved to terraform_data.";
            return Diagnostic::error(Code::Move, "Unsupported move", detail).into();
        }
        let ty = Type::object([("id", Type::String), ("triggers", Type::map(Type::String))]);
        let moved = decode(&request.source, &ty).map(|old| {
            let triggers = old.get("triggers").and_then(Value::as_entries);
            let triggers = triggers.cloned().map(Value::object);
            let triggers = triggers.unwrap_or(Value::null(Type::Dynamic));
            let changes = [("id", member(&old, "id")), ("triggers_replace", triggers)];
            Object::new(with(&self.data.empty_value(), changes))
        });
        moved.into()
    }

    async fn read_data(&self, _: &str, config: Value) -> Reply<Value> {
        self.remote_state(&config).await.into()
    }

    async fn call(&self, function: &str, arguments: Vec<Value>) -> Result<Value, FunctionError> {
        trueform_lang::call_terraform_function(function, &arguments).map_err(|cause| {
            FunctionError { code: cause.code(), ..FunctionError::new(cause.to_string()) }
        })
    }

    async fn upgrade_identity(&self, _: &str, _: Stored) -> Reply<Value> {
        Reply::unsupported("identities")
    }

    async fn open_ephemeral(&self, _: &str, _: Value) -> Reply<(Value, Lease)> {
        Reply::unsupported("ephemeral resources")
    }

    async fn renew_ephemeral(&self, _: &str, _: Lease) -> Reply<Lease> {
        Reply::unsupported("ephemeral resources")
    }

    async fn close_ephemeral(&self, _: &str, _: Lease) -> Reply<()> {
        Reply::unsupported("ephemeral resources")
    }

    async fn validate_action(&self, _: &str, _: Value) -> Reply<()> {
        Reply::unsupported("actions")
    }

    async fn plan_action(&self, _: &str, _: Value) -> Reply<()> {
        Reply::unsupported("actions")
    }

    async fn invoke(&self, _: &str, _: Value, _: Arc<dyn Observer>) -> Reply<()> {
        Reply::unsupported("actions")
    }

    async fn validate_list(&self, _: &str, _: Value) -> Reply<()> {
        Reply::unsupported("queries")
    }

    async fn list(&self, _: ListRequest) -> Reply<Vec<Listed>> {
        Reply::unsupported("queries")
    }
}
