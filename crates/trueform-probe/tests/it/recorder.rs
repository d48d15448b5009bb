//! A provider that does whatever it is asked, and records it.

use std::sync::{Arc, Mutex};

use regex::Regex;
use trueform_contract::{
    Applied, ApplyRequest, Block, FunctionError, ImportKey, Imported, Lease, ListRequest, Listed,
    Mode, MoveRequest, Object, Observer, PlanRequest, Planned, Provider, ProviderSchema, Reply,
    Schema, Stored, StoredAttributes, async_trait,
};
use trueform_engine::{Event, Host, Interrupt};
use trueform_probe::{Options, Probe, Report};
use trueform_project::memory::Loaded;
use trueform_state::{ProviderSource, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Text, Type, Value, json};

#[derive(Clone, Default)]
pub(crate) struct Recorder {
    schema: Arc<ProviderSchema>,
    /// The error with which validation refuses any value but those of the example and those that
    /// the error itself names.
    pub(crate) refusal: Option<&'static str>,
    /// The run is interrupted once an object of this type has been written.
    pub(crate) stop_at: Option<Text>,
    /// It stores every string in lower case, and plans no change for that, as the older Go SDK may.
    pub(crate) hides_lower_case: bool,
    pub(crate) importer: Option<Importer>,
    /// It keeps one object for each `name`, and refuses to write this `colour`.
    pub(crate) refused_colour: Option<&'static str>,
    live_names: Arc<Mutex<Vec<Value>>>,
    /// The object of the latest write, which is the only one that can be imported.
    latest: Arc<Mutex<Option<Value>>>,
    imported: Arc<Mutex<Vec<Value>>>,
    first_config: Arc<Mutex<Option<Value>>>,
    written: Arc<Mutex<Vec<(Text, Value)>>>,
    interrupt: Interrupt,
}

#[derive(Clone, Copy)]
pub(crate) struct Importer {
    /// The id, with each attribute in braces.
    pub(crate) form: &'static str,
    /// The error for any other id.
    pub(crate) error: &'static str,
}

impl Recorder {
    /// A provider whose `settings` are empty has no account.
    pub(crate) fn new(settings: Block, types: &[(&str, Block)]) -> Self {
        let provider = Schema { block: settings, ..Schema::default() }.into();
        let mut schema = ProviderSchema { provider, ..ProviderSchema::default() };
        for (name, block) in types {
            schema.resources.insert(*name, Schema { block: block.clone(), ..Schema::default() });
        }
        Self { schema: schema.into(), ..Self::default() }
    }

    /// The options of a run that writes no file.
    pub(crate) fn options(&self) -> Options {
        Options::new(Arc::new(self.clone()), ".".into())
    }

    pub(crate) fn probe(&self, hcl: &str, options: Options) -> Report {
        let loaded = Loaded::new([("main.tf", hcl)], None).unwrap();
        let (configuration, variables) = loaded.parts();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(async {
            let probe = Probe::prepare(options, configuration, variables).await;
            let probe = probe.unwrap_or_else(|errors| panic!("{hcl}\n{errors}"));
            probe.run(&self.interrupt, &|_| {}).await
        })
    }

    /// Each id that an import was tried with.
    pub(crate) fn imported(&self) -> Vec<Value> {
        self.imported.lock().unwrap().clone()
    }

    /// The configuration of each create and update of this type, in order.
    pub(crate) fn written(&self, type_name: &str) -> Vec<Value> {
        let written = self.written.lock().unwrap();
        let of_type = written.iter().filter(|(written_type, _)| &**written_type == type_name);
        of_type.map(|(_, config)| config.clone()).collect()
    }
}

/// `value` as HCL, with `*` for each word that the run has made up.
pub(crate) fn show(value: &Value) -> String {
    let word = Regex::new("(?i)tfp[0-9a-z]{8}").unwrap();
    word.replace_all(&value.to_string(), "*").into()
}

#[async_trait]
impl Host for Recorder {
    async fn start_provider(&self, _: &ProviderSource) -> Result<Arc<dyn Provider>, Diagnostics> {
        Ok(Arc::new(self.clone()))
    }

    async fn read_state(&self, _: &str, _: &Value, _: &str) -> Result<State, Diagnostics> {
        panic!("no example reads another state")
    }

    fn event(&self, _: Event<'_>) {}
}

#[async_trait]
impl Provider for Recorder {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        Reply::ok(self.schema.clone())
    }

    async fn validate_provider(&self, config: Value) -> Reply<Value> {
        Reply::ok(config)
    }

    async fn validate(&self, _: Mode, _: &str, config: Value) -> Reply<()> {
        let mut first = self.first_config.lock().unwrap();
        let first = first.get_or_insert_with(|| config.clone());
        match self.refusal {
            Some(refusal) if config != *first && !names_all(refusal, first, &config) => {
                Diagnostic::error(Code::Provider, "Invalid value", refusal).into()
            }
            _ => Reply::ok(()),
        }
    }

    async fn configure(&self, _: Value) -> Reply<()> {
        Reply::ok(())
    }

    async fn upgrade(&self, type_name: &str, stored: Stored) -> Reply<Value> {
        let StoredAttributes::Json(text) = stored.attributes else { panic!("a flat state") };
        let schema = self.schema.resources.get(type_name).unwrap().unwrap();
        Reply::ok(json::decode(&serde_json::from_str(&text).unwrap(), schema.block.ty()).unwrap())
    }

    async fn read(&self, _: &str, object: Object) -> Reply<Object> {
        let is_live = |name| self.live_names.lock().unwrap().contains(name);
        if self.refused_colour.is_some() && !object.value.get("name").is_some_and(is_live) {
            return Reply::ok(Object::new(Value::null(object.value.ty().clone())));
        }
        Reply::ok(object)
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        let mut planned = request.proposed;
        if request.prior.value.is_null() {
            planned =
                with_ids(&planned, Value::unknown(Type::String), Value::unknown(Type::Number));
        }
        let legacy_type_system = self.hides_lower_case;
        if legacy_type_system && in_lower_case(&planned) == request.prior.value {
            planned = request.prior.value;
        }
        let object = Object::new(planned);
        Reply::ok(Planned { object, requires_replace: Vec::new(), legacy_type_system })
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        let mut object = request.planned.value;
        if let Some(refused) = self.refused_colour {
            if object.get("colour").and_then(Value::as_str) == Some(refused) {
                return Diagnostic::error(Code::Provider, "Refused", "No such colour.").into();
            }
            let mut live = self.live_names.lock().unwrap();
            live.retain(|name| Some(name) != request.prior.get("name"));
            live.extend(object.get("name").cloned());
        }
        if !object.is_null() {
            let mut written = self.written.lock().unwrap();
            if request.prior.is_null() {
                let id = Value::string(format!("made{}", written.len()));
                object = with_ids(&object, id, Value::number(7000 + written.len() as i64));
            }
            *self.latest.lock().unwrap() = Some(object.clone());
            if self.stop_at.as_ref() == Some(&request.type_name) {
                self.interrupt.trigger();
            }
            written.push((request.type_name, request.config));
        }
        let legacy_type_system = self.hides_lower_case;
        if legacy_type_system && !object.is_null() {
            object = in_lower_case(&object);
        }
        Reply::ok(Applied { object: Object::new(object), legacy_type_system, setback: None })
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

    async fn import(&self, type_name: &str, key: ImportKey) -> Reply<Vec<Imported>> {
        let (Some(Importer { form, error }), ImportKey::Id(id)) = (self.importer, key) else {
            return Reply::unsupported("import");
        };
        self.imported.lock().unwrap().push(Value::string(&*id));
        let object = self.latest.lock().unwrap().clone().unwrap();
        let part = |found: &regex::Captures<'_>| {
            object.get(&found[1]).unwrap().to_string().replace(['"', '[', ']', ' '], "")
        };
        if Regex::new(r"\{(\w+)\}").unwrap().replace_all(form, part) != *id {
            return Diagnostic::error(Code::Provider, "Cannot import", error).into();
        }
        Reply::ok(vec![Imported { type_name: type_name.into(), object: Object::new(object) }])
    }
}

/// Whether `refusal` names each value in which `config` differs from `first`, and so allows it. Its
/// last word needs no quotes.
fn names_all(refusal: &str, first: &Value, config: &Value) -> bool {
    let words: Vec<_> = refusal.split([' ', ',']).collect();
    let mut pairs = first.children().zip(config.children());
    let is_named = |new: &Value| {
        words.contains(&&*new.to_string()) || new.as_str().is_some_and(|it| words.ends_with(&[it]))
    };
    pairs.all(|((_, old), (_, new))| old == new || is_named(new))
}

/// `object` with its `id`, and with its `number` if it leaves that to the provider.
fn with_ids(object: &Value, id: Value, number: Value) -> Value {
    object.map_children(|step, old| match step.name() {
        Some("id") => id.clone(),
        Some("number") if old.as_number().is_none() => number.clone(),
        _ => old.clone(),
    })
}

fn in_lower_case(object: &Value) -> Value {
    object.map_children(|_, old| {
        old.as_str().map_or(old.clone(), |it| Value::string(it.to_lowercase()))
    })
}
