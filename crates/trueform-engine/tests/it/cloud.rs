//! A provider of three like types, `cloud_thing`, `cloud_thing_v1` and `cloud_user`, whose arguments
//! say how it should misbehave. The data source `cloud_setting` reads what a test has set.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use trueform_contract::Presence::{Computed, Optional};
use trueform_contract::*;
use trueform_value::{Code, Diagnostic, Diagnostics, Path, Type, Value, json};

#[derive(Default)]
pub(crate) struct World {
    /// By [`canonical`] id.
    pub(crate) things: BTreeMap<String, Value>,
    /// Each operation that reached the API, as `VERB NAME`.
    pub(crate) log: Vec<String>,
    pub(crate) starts: usize,
    pub(crate) most_at_once: usize,
    /// The schema says that a thing cannot be deleted while it is a parent.
    pub(crate) declares_in_use: bool,
    /// Things whose create is to stop at its checkpoint, not ready.
    pub(crate) is_slow: bool,
    pub(crate) refuses_deletes: bool,
    /// The arguments that the API stores in upper case. Only a later read shows that.
    pub(crate) upper_cases: Vec<&'static str>,
    /// The arguments that a create leaves out, which a later read shows too.
    pub(crate) drops_on_create: Vec<&'static str>,
    pub(crate) fails_reads: bool,
    /// The next read after each update still gives the thing as it was.
    pub(crate) lags: bool,
    stale: Option<Value>,
    /// Time is simulated, so that no wait takes any.
    pub(crate) is_instant: bool,
    /// An operation that takes effect, and then fails with no word of that.
    pub(crate) losing_reply: Option<String>,
    /// An operation that fails and returns what was planned, as in the older Go SDK.
    pub(crate) pretending: Option<String>,
    /// An operation, and another without which it does not end. If that never comes, it panics.
    pub(crate) awaiting: Option<[&'static str; 2]>,
    /// An operation that takes far longer than the others.
    pub(crate) slow: Option<String>,
    /// An operation that fails, as the log would show it.
    pub(crate) failing: Option<String>,
    /// What each `cloud_setting` reads, by name.
    pub(crate) settings: BTreeMap<&'static str, &'static str>,
    /// The name of each thing that has been read.
    pub(crate) reads: Vec<String>,
    at_once: usize,
    next_id: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Cloud {
    world: Arc<Mutex<World>>,
    may_defer: bool,
}

impl Cloud {
    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    fn block() -> Block {
        let text = |presence| Attribute::new(Type::String, presence);
        Block::of([
            ("id", text(Computed)),
            ("name", text(Optional)),
            ("parent", text(Optional)),
            // Changing either replaces the thing.
            ("zone", text(Optional)),
            ("tier", text(Optional)),
            // If set, it is the id, so that two things can turn out to be one.
            ("path", text(Optional)),
            ("quirk", text(Optional)),
            // The API does not keep it, so a read gives it back as it was.
            ("echo", text(Optional)),
            // As in the older Go SDK, it may be written as blocks.
            ("rule", Attribute::new(Type::list(Type::object([("to", Type::String)])), Optional)),
            ("password", Attribute { sensitive: true, ..text(Optional) }),
            ("token", Attribute { write_only: true, ..text(Optional) }),
            (
                "keys",
                Attribute { sensitive: true, ..Attribute::new(Type::map(Type::String), Optional) },
            ),
        ])
    }

    fn setting() -> Block {
        let text = |presence| Attribute::new(Type::String, presence);
        Block::of([("name", text(Optional)), ("value", text(Computed))])
    }

    fn has_thing(&self, name: &str) -> bool {
        self.world().things.values().any(|thing| text(thing, "name") == name)
    }

    async fn take_time(&self, operation: &str) {
        let awaiting = self.world().awaiting;
        let is_slow = self.world().slow.as_deref() == Some(operation);
        tokio::time::sleep(Duration::from_millis(if is_slow { 200 } else { 20 })).await;
        let Some([_, other]) = awaiting.filter(|[waiter, _]| *waiter == operation) else { return };
        let wait = async {
            while !self.world().log.iter().any(|it| it == other) {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
    }

    fn change(&self, prior: &Value, planned: &Value) -> Result<Value, (Value, &'static str)> {
        let mut world = self.world();
        let (verb, subject) = operation(prior, planned);
        world.log.push(format!("{verb} {}", text(subject, "name")));
        let quirk = text(subject, "quirk");
        let null = Self::block().null();
        if world.pretending.as_ref() == world.log.last() {
            return Err((planned.clone(), "the API said no"));
        }
        if quirk == format!("fail {verb}")
            || world.failing.as_ref() == world.log.last()
            || (planned.is_null() && world.refuses_deletes)
        {
            return Err((null, "the API said no"));
        }
        if planned.is_null() {
            let id = canonical(text(prior, "id"));
            if world.things.values().any(|other| canonical(text(other, "parent")) == id) {
                return Err((null, "it is in use"));
            }
            world.things.remove(&id);
            return Ok(null);
        }
        world.next_id += 1;
        let ids = [text(prior, "id"), text(planned, "path"), &format!("thing-{}", world.next_id)];
        let id = ids.into_iter().find(|id| !id.is_empty()).unwrap().to_owned();
        let mut thing = with(planned, "id", Value::string(id.as_str()));
        if quirk.ends_with("shout") {
            thing = with(&thing, "name", Value::string(text(planned, "name").to_uppercase()));
        }
        let stored = world.as_stored(&thing, verb);
        let earlier = world.things.insert(canonical(&id), stored);
        world.stale = earlier.filter(|_| world.lags);
        if world.losing_reply.as_ref() == world.log.last() {
            return Err((null, "the connection broke"));
        }
        if quirk == "half create" { Err((thing, "it never became ready")) } else { Ok(thing) }
    }
}

impl World {
    /// Changes one argument of every thing, as a person would by hand.
    pub(crate) fn tamper(&mut self, name: &str, value: &str) {
        for thing in self.things.values_mut() {
            *thing = with(thing, name, Value::string(value));
        }
    }

    fn as_stored(&self, thing: &Value, verb: &str) -> Value {
        thing.map_children(|step, value| {
            let name = step.name().unwrap();
            match value.as_str() {
                _ if verb == "create" && self.drops_on_create.contains(&name) => {
                    Value::null(Type::String)
                }
                Some(text) if self.upper_cases.contains(&name) => {
                    Value::string(text.to_uppercase())
                }
                _ => value.clone(),
            }
        })
    }
}

/// The verb of a change, and the thing that it is about.
fn operation<'v>(prior: &'v Value, planned: &'v Value) -> (&'static str, &'v Value) {
    match (prior.is_null(), planned.is_null()) {
        (true, _) => ("create", planned),
        (_, true) => ("delete", prior),
        _ => ("update", planned),
    }
}

/// The API ignores case in an id, and takes `_` for `-`.
fn canonical(id: &str) -> String {
    id.to_lowercase().replace('_', "-")
}

pub(crate) fn text<'v>(object: &'v Value, name: &str) -> &'v str {
    object.get(name).and_then(Value::as_str).unwrap_or_default()
}

pub(crate) fn with(object: &Value, name: &str, value: Value) -> Value {
    object.map_children(|step, old| if step.name() == Some(name) { &value } else { old }.clone())
}

#[async_trait]
impl Provider for Cloud {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        let settings = Block::of([("endpoint", Attribute::new(Type::String, Optional))]);
        let provider = Arc::new(Schema { block: settings, ..Schema::default() });
        let mut all = ProviderSchema { provider, ..ProviderSchema::default() };
        let kept_while_referenced = self.world().declares_in_use;
        let schema = Schema { block: Self::block(), kept_while_referenced, ..Schema::default() };
        all.resources.insert("cloud_user", schema.clone());
        all.resources.insert("cloud_thing_v1", schema.clone());
        all.resources.insert("cloud_thing", schema);
        all.data_sources
            .insert("cloud_setting", Schema { block: Self::setting(), ..Schema::default() });
        Reply::ok(Arc::new(all))
    }

    async fn validate_provider(&self, config: Value) -> Reply<Value> {
        Reply::ok(config)
    }

    async fn validate(&self, _: Mode, _: &str, config: Value) -> Reply<()> {
        if text(&config, "quirk") == "quote password" {
            return Diagnostic::error(
                Code::Provider,
                "Weak",
                format!("{} is weak", text(&config, "password")),
            )
            .into();
        }
        Reply::ok(())
    }

    async fn configure(&self, settings: Value) -> Reply<()> {
        if let Some(name) = text(&settings, "endpoint").strip_prefix("at ")
            && !self.has_thing(name)
        {
            return Diagnostic::error(Code::Provider, "No such endpoint", name).into();
        }
        Reply::ok(())
    }

    async fn upgrade(&self, _: &str, stored: Stored) -> Reply<Value> {
        let StoredAttributes::Json(text) = stored.attributes else { unreachable!() };
        Reply::ok(json::decode(&serde_json::from_str(&text).unwrap(), Self::block().ty()).unwrap())
    }

    async fn read(&self, _: &str, object: Object) -> Reply<Object> {
        self.world().reads.push(text(&object.value, "name").into());
        if self.world().fails_reads {
            return Diagnostic::error(Code::Provider, "API error", "it cannot be read").into();
        }
        let found = self.world().things.get(&canonical(text(&object.value, "id"))).cloned();
        let found = self.world().stale.take().or(found);
        let kept = |thing, name| with(&thing, name, object.value.get(name).unwrap().clone());
        let found = found.map(|thing| ["id", "echo"].into_iter().fold(thing, kept));
        Reply::ok(Object { value: found.unwrap_or(Self::block().null()), ..object })
    }

    async fn import(&self, type_name: &str, key: ImportKey) -> Reply<Vec<Imported>> {
        let ImportKey::Id(id) = key else { unreachable!() };
        let value = with(&Self::block().empty_value(), "id", Value::string(id));
        Reply::ok(vec![Imported { type_name: type_name.into(), object: Object::new(value) }])
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        let quirk = text(&request.proposed, "quirk");
        let missing = quirk.strip_prefix("needs ").filter(|name| !self.has_thing(name));
        if self.may_defer && (missing.is_some() || quirk == "defers if it may") {
            return Reply::deferred();
        }
        if let Some(name) = missing {
            return Diagnostic::error(Code::Provider, "No such kind", name).into();
        }
        let mut value = Self::block().without_write_only(&request.proposed);
        if request.prior.value.is_null() || request.prior.private == b"pending" {
            value = with(&value, "id", Value::unknown(Type::String));
        }
        if text(&value, "quirk") == "misplan" {
            value = with(&value, "name", Value::string("other"));
        }
        Reply::ok(Planned {
            legacy_type_system: text(&value, "quirk").starts_with("legacy"),
            object: Object::new(value),
            requires_replace: vec![Path::root().attr("zone"), Path::root().attr("tier")],
        })
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        {
            let mut world = self.world();
            world.at_once += 1;
            world.most_at_once = world.most_at_once.max(world.at_once);
        }
        let (verb, subject) = operation(&request.prior, &request.planned.value);
        self.take_time(&format!("{verb} {}", text(subject, "name"))).await;
        self.world().at_once -= 1;
        let (value, diagnostics) = match self.change(&request.prior, &request.planned.value) {
            Ok(value) => (value, Diagnostics::new()),
            Err((value, why)) => {
                (value, Diagnostic::error(Code::Provider, "API error", why).into())
            }
        };
        let legacy_type_system = text(&value, "quirk").starts_with("legacy");
        let mut applied = Applied { object: Object::new(value), legacy_type_system, setback: None };
        if self.world().is_slow && request.prior.is_null() {
            applied.object.private = b"pending".into();
            request.observer.unwrap().checkpoint(applied.object.clone()).await.unwrap();
            applied.setback = Some(Setback::Pending);
        }
        Reply::with(applied, diagnostics)
    }

    async fn upgrade_identity(&self, _: &str, _: Stored) -> Reply<Value> {
        Reply::unsupported("identities")
    }

    async fn move_state(&self, _: MoveRequest) -> Reply<Object> {
        Reply::unsupported("moves between types")
    }

    async fn read_data(&self, _: &str, config: Value) -> Reply<Value> {
        let value = self.world().settings[text(&config, "name")];
        Reply::ok(with(&config, "value", Value::string(value)))
    }

    fn under(&self, terms: Terms) -> Option<Arc<dyn Provider>> {
        Some(Arc::new(Self { may_defer: terms.may_defer, ..self.clone() }))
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
