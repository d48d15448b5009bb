//! A provider for the pretend API that runs in this process, and the probe on it.
//!
//! `restapi_object` makes the calls that the released restapi provider makes. Any other type is
//! stored under its `name`, takes any `owner` for its id, and has one fault: an update fails, and
//! its error quotes everything.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value as Json;
use trueform_contract::Presence::{Computed, Optional};
use trueform_contract::{
    Applied, ApplyRequest, Attribute, Block, FunctionError, ImportKey, Imported, Lease,
    ListRequest, Listed, Mode, MoveRequest, NestedBlock, Nesting, Object, Observer, PlanRequest,
    Planned, Provider, ProviderSchema, Reply, Schema, Stored, StoredAttributes, async_trait,
};
use trueform_engine::{Event, Host, Interrupt};
use trueform_probe::{Options, Output, Probe, Report};
use trueform_project::memory::Loaded;
use trueform_state::{ProviderSource, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Fields, Type, Value, json};

use super::pretend_api::Api;

const OBJECT: &str = "restapi_object";
/// What the provider has from its environment.
const TOKEN: &str = "hush-from-the-environment";

#[derive(Clone)]
pub(super) struct FakeProvider {
    pub(super) api: Api,
    /// Each object that an apply has been asked for, as JSON.
    pub(super) asked: Arc<Mutex<Vec<Json>>>,
    /// What `-hold` would name.
    held: Vec<String>,
    settings: OnceLock<Value>,
}

impl FakeProvider {
    pub(super) fn new() -> Self {
        Self { api: Api::new(), asked: Arc::default(), held: Vec::new(), settings: OnceLock::new() }
    }

    /// One whose probe leaves these attributes of a site alone, and so ends sooner.
    pub(super) fn holding(attributes: &[&str]) -> Self {
        let held = attributes.iter().map(|name| format!("restapi_site.{name}")).collect();
        Self { held, ..Self::new() }
    }

    /// Probes the examples of `hcl`, with the probe's files where the CLI has them under `dir`.
    pub(super) fn probe(&self, dir: &Path, hcl: &str) -> Report {
        let mut options = Options::new(Arc::new(self.clone()), dir.into());
        options.journal = Some(dir.join(".terraform/probe-journal"));
        options.held.clone_from(&self.held);
        options.environment = vec![("API_TOKEN".into(), TOKEN.into())];
        options.out = Some(Output {
            findings: dir.join("findings"),
            secrets: dir.join(".terraform/probe-secrets"),
        });
        let loaded =
            Loaded::new([("main.tf", hcl)], None).unwrap_or_else(|errors| panic!("{errors}"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(async {
            let (configuration, variables) = loaded.parts();
            let probe = Probe::prepare(options, configuration, variables).await;
            probe
                .unwrap_or_else(|errors| panic!("{errors}"))
                .run(&Interrupt::default(), &|_| {})
                .await
        })
    }

    fn setting<'a>(&'a self, object: &'a Value, name: &str) -> Option<&'a str> {
        text(object, name).or_else(|| text(self.settings.get()?, name))
    }

    /// Sends the request for `verb`, such as `update`.
    fn request(&self, object: &Value, verb: &str, method: &str, body: Json) -> Option<Json> {
        let collection = text(object, "path").unwrap_or("/named");
        let default =
            if verb == "create" { collection.into() } else { format!("{collection}/{{id}}") };
        let route = text(object, &format!("{verb}_path")).unwrap_or(&default);
        let method = self.setting(object, &format!("{verb}_method")).unwrap_or(method);
        self.api.call(method, &route.replace("{id}", text(object, "id").unwrap_or("")), body)
    }

    fn create(&self, planned: &Value) -> Option<Value> {
        let body = body_of(planned, "data")?;
        let pointer = format!("/{}", self.setting(planned, "id_attribute").unwrap_or("id"));
        let id = text(planned, "object_id").or(text(planned, "owner"));
        let id = id.or(body.pointer(&pointer).and_then(Json::as_str));
        let by_sku = || Some(body.get("sku")?.to_string().trim_matches('"').to_lowercase());
        let id = id.map(str::to_owned).or_else(by_sku)?;
        let made = with_id(planned, Value::string(id));
        self.request(&made, "create", "POST", body)?;
        Some(made)
    }

    /// Quotes the provider's settings and the object, in the spellings that errors tend to have.
    fn error_text(&self, object: &Value) -> String {
        let all = [self.settings.get().unwrap(), object];
        let strings = all.into_iter().flat_map(strings).filter(|text| text.contains("hush"));
        let strings = strings.chain([TOKEN.to_owned()]);
        let spell = |secret: String| {
            let bytes = |prefix: &str| secret.bytes().map(|b| format!("{prefix}{b:02x}")).collect();
            let quoted = Json::from(Json::from(&*secret).to_string()).to_string();
            [quoted, secret.to_uppercase(), bytes("%"), bytes("")].join(" ")
        };
        format!("syntax error near {}", strings.map(spell).collect::<Vec<_>>().join(" "))
    }
}

#[async_trait]
impl Host for FakeProvider {
    async fn start_provider(&self, _: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostics> {
        Ok(Arc::new(Self { settings: OnceLock::new(), ..self.clone() }))
    }

    async fn read_state(&self, _: &str, _: &Value, _: &str) -> Result<State, Diagnostics> {
        Err(Diagnostic::error(Code::Unsupported, "No other state", "").into())
    }

    fn event(&self, _: Event<'_>) {}
}

#[async_trait]
impl Provider for FakeProvider {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        let of = |block| Schema { block, ..Schema::default() };
        let mut settings = optional(Type::String, "uri id_attribute create_method");
        settings.extend(optional(Type::Bool, "write_returns_object"));
        settings.extend(optional(Type::map(Type::String), "headers"));
        let provider = of(Block::of(settings)).into();
        let mut schema = ProviderSchema { provider, ..ProviderSchema::default() };
        for name in [OBJECT, "restapi_site", "restapi_settings"] {
            schema.resources.insert(name, of(block(name)));
        }
        Reply::ok(schema.into())
    }

    async fn validate_provider(&self, config: Value) -> Reply<Value> {
        Reply::ok(config)
    }

    async fn validate(&self, _: Mode, _: &str, _: Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn configure(&self, config: Value) -> Reply<()> {
        self.settings.get_or_init(|| config);
        Reply::ok(())
    }

    async fn upgrade(&self, type_name: &str, stored: Stored) -> Reply<Value> {
        let StoredAttributes::Json(stored) = stored.attributes else { panic!("a flat state") };
        let stored = serde_json::from_str(&stored).unwrap();
        Reply::ok(json::decode(&stored, block(type_name).ty()).unwrap())
    }

    async fn read(&self, _: &str, object: Object) -> Reply<Object> {
        let found = self.request(&object.value, "read", "GET", Json::Null);
        let gone = Object::new(Value::null(object.value.ty().clone()));
        Reply::ok(if found.is_some() { object } else { gone })
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        let planned = if request.prior.value.is_null() {
            with_id(&request.proposed, Value::unknown(Type::String))
        } else {
            request.proposed
        };
        let object = Object::new(planned);
        Reply::ok(Planned { object, requires_replace: Vec::new(), legacy_type_system: false })
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        let prior = &request.prior;
        let planned = &request.planned.value;
        let asked = json::encode(&planned.unknown_as_null(), planned.ty()).unwrap();
        self.asked.lock().unwrap().push(asked.get().parse().unwrap());
        let failure = |detail: String| Diagnostic::error(Code::Provider, "Failed", detail);
        let made = if planned.is_null() {
            self.request(prior, "destroy", "DELETE", Json::Null);
            Ok(planned.clone())
        } else if prior.is_null() {
            self.create(planned).ok_or_else(|| failure("the API refuses it".into()))
        } else if &*request.type_name == OBJECT {
            let body = body_of(planned, "update_data").or(body_of(planned, "data"));
            self.request(planned, "update", "PUT", body.unwrap_or_default());
            Ok(planned.clone())
        } else {
            Err(failure(self.error_text(planned)))
        };
        let applied = |value| Applied {
            object: Object::new(value),
            legacy_type_system: false,
            setback: None,
        };
        made.map(applied).into()
    }

    async fn import(&self, _: &str, _: ImportKey) -> Reply<Vec<Imported>> {
        Err(Diagnostic::error(Code::Unsupported, "This type does not support import", "")).into()
    }

    async fn upgrade_identity(&self, _: &str, _: Stored) -> Reply<Value> {
        Reply::unsupported("identities")
    }

    async fn move_state(&self, _: MoveRequest) -> Reply<Object> {
        Reply::unsupported("moves between types")
    }

    async fn read_data(&self, _: &str, _: Value) -> Reply<Value> {
        Reply::unsupported("data sources")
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

    async fn call(&self, name: &str, _: Vec<Value>) -> Result<Value, FunctionError> {
        Err(FunctionError::new(format!("there is no function {name:?}")))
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

fn block(type_name: &str) -> Block {
    let mut attributes = vec![("id", Attribute::new(Type::String, Computed))];
    if type_name == OBJECT {
        attributes.extend(optional(Type::String, "path data update_data object_id id_attribute"));
        attributes.extend(optional(Type::String, "create_method query_string"));
        attributes.extend(optional(Type::String, "read_path update_path destroy_path"));
        attributes.extend(optional(Type::map(Type::String), "read_search"));
        return Block::of(attributes);
    }
    attributes.extend(optional(Type::String, "name slug motto owner source_file"));
    attributes.extend(optional(Type::Number, "replicas"));
    attributes.extend(optional(Type::map(Type::String), "options"));
    attributes.push((
        "password",
        Attribute { sensitive: true, ..Attribute::new(Type::String, Optional) },
    ));
    let mut inner = optional(Type::String, "alias");
    inner.extend(optional(Type::map(Type::String), "options"));
    let block = Block::of(inner);
    let mount = NestedBlock { nesting: Nesting::List, block, min_items: 0, max_items: None };
    Block::new(
        Fields::from_iter(attributes),
        Fields::from_iter([("mount", mount)]),
        Default::default(),
    )
}

fn optional(ty: Type, names: &'static str) -> Vec<(&'static str, Attribute)> {
    names.split(' ').map(|name| (name, Attribute::new(ty.clone(), Optional))).collect()
}

fn body_of(object: &Value, name: &str) -> Option<Json> {
    match text(object, "name") {
        Some(id) => Some(serde_json::json!({ "id": id })),
        None => text(object, name)?.parse().ok(),
    }
}

fn with_id(object: &Value, id: Value) -> Value {
    object.map_children(|step, old| if step.name() == Some("id") { &id } else { old }.clone())
}

fn text<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object.get(name)?.as_str()
}

fn strings(value: &Value) -> Vec<String> {
    let inner = value.children().flat_map(|(_, child)| strings(child));
    value.as_str().map(String::from).into_iter().chain(inner).collect()
}
