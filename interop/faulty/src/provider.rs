//! The provider. Each fault stands beside what would be right.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::Notify;
use trueform_contract::{
    Applied, ApplyRequest, FunctionError, ImportKey, Imported, Lease, ListRequest, Listed, Mode,
    MoveRequest, Object, Observer, PlanRequest, Planned, Provider, ProviderSchema, Reply, Stored,
    StoredAttributes, async_trait,
};
use trueform_value::{Code, Diagnostic, Path, Type, Value, json};

use crate::Fault::{self, *};
use crate::api::{Api, Result, UNREADABLE, edit, normal, set, text};
use crate::ticket::{self, Tickets};
use crate::{is_old_release, schema};

#[derive(Default)]
pub(crate) struct Faulty {
    dir: OnceLock<PathBuf>,
    url: OnceLock<Option<String>>,
    stop: Notify,
}

#[async_trait]
impl Provider for Faulty {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        Reply::ok(schema::provider().into())
    }

    async fn validate_provider(&self, config: Value) -> Reply<Value> {
        Reply::ok(config)
    }

    async fn validate(&self, _: Mode, _: &str, config: Value) -> Reply<()> {
        let refused = has_no_shards(&config) && !Crash.is_on();
        reply(if refused { Err("shards must not be zero".into()) } else { Ok(()) })
    }

    async fn configure(&self, config: Value) -> Reply<()> {
        self.dir.get_or_init(|| text(&config, "dir").unwrap_or_default().into());
        self.url.get_or_init(|| text(&config, "url").map(Into::into));
        Reply::ok(())
    }

    async fn upgrade(&self, type_name: &str, stored: Stored) -> Reply<Value> {
        let upgrade = || {
            let StoredAttributes::Json(stored) = stored.attributes else {
                return Err("too old".into());
            };
            let value =
                json::decode(&serde_json::from_str(&stored)?, schema::block(type_name).ty())?;
            let is_kept = is_old_release() || UpgradeBreaksState.is_on();
            let id = text(&value, "id").unwrap_or_default().trim_start_matches(OLD_PREFIX);
            Ok(if is_kept { value.clone() } else { set(&value, "id", Value::string(id)) })
        };
        reply(upgrade())
    }

    async fn read(&self, type_name: &str, object: Object) -> Reply<Object> {
        let known = &object.value;
        if type_name == ticket::TYPE {
            return reply(self.tickets().read(known).map(Object::new));
        }
        reply(self.api(type_name).get(id_of(known)).and_then(|found| match found {
            Some(found) if SecretNotReturned.is_on() && found.get("password").is_some() => Ok(
                Object::new(set(&reconcile(&found, known), "password", Value::null(Type::String))),
            ),
            Some(found) => Ok(Object::new(reconcile(&found, known))),
            None if OutsideChangeMissed.is_on() && type_name == "faulty_volume" => {
                Err("the API answered with status Not Found".into())
            }
            None => Ok(Object::new(Value::null(known.ty().clone()))),
        }))
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        let prior = &request.prior.value;
        let config = &request.config;
        if UnknownMishandled.is_on() && config.get("replicas").is_some_and(Value::is_unknown) {
            return reply(Err("cannot convert replicas to an integer".into()));
        }
        let mut planned =
            edit(&request.proposed, |name, value| plan_member(name, value, prior, config));
        if NeedlessUnknown.is_on() && planned.get("node").is_some() && planned != *prior {
            planned = set(&planned, "id", Value::unknown(Type::String));
        }
        let was_imported = prior.get("format").is_some_and(Value::is_null);
        let fixed = [
            ("engine", !ImmutableFieldUpdated.is_on()),
            ("format", ImportDiffers.is_on() || !was_imported),
        ];
        let replaces = |&(name, is_fixed): &(&str, bool)| {
            is_fixed && !prior.is_null() && prior.get(name) != planned.get(name)
        };
        let requires_replace =
            fixed.into_iter().filter(replaces).map(|it| Path::root().attr(it.0)).collect();
        Reply::ok(Planned {
            object: Object::new(planned),
            requires_replace,
            legacy_type_system: false,
        })
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        let api = self.api(&request.type_name);
        let prior = &request.prior;
        let planned = &request.planned.value;
        if has_no_shards(planned) {
            eprintln!("panic: runtime error: integer divide by zero");
            std::process::exit(2);
        }
        let (value, outcome) = match (prior.is_null(), planned.is_null()) {
            _ if &*request.type_name == ticket::TYPE => self.tickets().apply(prior, planned),
            (_, true) => match api.delete(id_of(prior)) {
                Ok(()) => (planned.clone(), Ok(())),
                failed => (prior.clone(), failed),
            },
            (true, _) => self.create(&api, planned).await,
            _ => update(&api, prior, planned),
        };
        let applied =
            Applied { object: Object::new(value), legacy_type_system: false, setback: None };
        Reply::with(applied, reply(outcome).diagnostics)
    }

    async fn import(&self, type_name: &str, key: ImportKey) -> Reply<Vec<Imported>> {
        let ImportKey::Id(id) = key else { return reply(Err("give an id".into())) };
        let found = self.api(type_name).get(&id).and_then(|it| it.ok_or("no such object".into()));
        reply(
            found.map(|it| vec![Imported { type_name: type_name.into(), object: Object::new(it) }]),
        )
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

    async fn call(&self, name: &str, _: Vec<Value>) -> std::result::Result<Value, FunctionError> {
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

    async fn stop(&self) {
        self.stop.notify_waiters();
    }
}

/// The older release kept this before the id of a volume.
const OLD_PREFIX: &str = "volumes:";

impl Faulty {
    fn api<'a>(&self, type_name: &'a str) -> Api<'a> {
        Api { dir: self.dir.get().cloned().unwrap_or_default().join(type_name), type_name }
    }

    fn tickets(&self) -> Tickets {
        Tickets::new(
            &self.dir.get().cloned().unwrap_or_default(),
            self.url.get().cloned().flatten(),
        )
    }

    async fn create(&self, api: &Api<'_>, planned: &Value) -> (Value, Result<()>) {
        let id = format!("{:016x}", fastrand::u64(..));
        let nothing = Value::null(planned.ty().clone());
        let mut made = match api.put(&id, &planned.unknown_as_null()) {
            Ok(stored) => reconcile(&stored, planned),
            Err(refusal) => return (nothing, Err(refusal)),
        };
        if is_old_release() && made.get("capacity").is_some() {
            made = set(&made, "id", Value::string(format!("{OLD_PREFIX}{id}")));
        }
        let number = |name| planned.get(name).and_then(Value::as_number);
        let warmup =
            Duration::from_millis(number("warmup_ms").and_then(|it| it.to_u64()).unwrap_or(0));
        let attached = tokio::select! {
            () = self.stop.notified() => Err("stopped while warming up".into()),
            () = tokio::time::sleep(warmup) => match number("capacity").is_some_and(|it| it.is_zero()) {
                true => Err("an empty volume cannot be attached".into()),
                false => Ok(()),
            },
        };
        (if attached.is_err() && IdLost.is_on() { nothing } else { made }, attached)
    }
}

fn update(api: &Api<'_>, prior: &Value, planned: &Value) -> (Value, Result<()>) {
    let is_dropped = |value: &Value| ZeroValueNotSent.is_on() && *value == Value::number(0);
    let sent = edit(&planned.unknown_as_null(), |name, value| match prior.get(name) {
        Some(old) if name == "batch" && is_dropped(value) => old.clone(),
        _ => value.clone(),
    });
    match api.put(id_of(prior), &sent) {
        Ok(stored) => (reconcile(&stored, planned), Ok(())),
        Err(refusal) if FailedWriteRecorded.is_on() => (planned.unknown_as_null(), Err(refusal)),
        Err(refusal) => (prior.clone(), Err(refusal)),
    }
}

fn plan_member(name: &str, proposed: &Value, prior: &Value, config: &Value) -> Value {
    let old = prior.get(name);
    let unknown = Value::unknown(proposed.ty().clone());
    let is_unset = config.get(name).is_some_and(Value::is_null);
    let default = || normal(name, &Value::null(Type::Number));
    match name {
        "id" | "revision" if old.is_none() => unknown,
        "revision" if prior.get("motd") != config.get("motd") && !ComputedPlannedStale.is_on() => {
            unknown
        }
        "weight" if is_unset && !ServerDefault.is_on() => default(),
        "priority" if is_unset && (old.is_none() || !StickyAfterUnsetting.is_on()) => default(),
        "node" if old.is_none() || !ComputedPlannedNull.is_on() => {
            proposed.map_children(|_, node| {
                let is_new = node.get("badge").is_some_and(Value::is_null);
                if is_new { set(node, "badge", Value::unknown(Type::String)) } else { node.clone() }
            })
        }
        _ => {
            let old = old.filter(|old| !old.is_null() && !proposed.is_null());
            old.filter(|old| means_the_same(name, old, proposed)).unwrap_or(proposed).clone()
        }
    }
}

/// What the API has, spelled as `known` has it wherever the provider knows that to be the same.
fn reconcile(found: &Value, known: &Value) -> Value {
    edit(found, |name, theirs| {
        let ours = known.get(name).filter(|ours| ours.is_wholly_known());
        let is_echoed = UNREADABLE.contains(&name)
            || name == "id"
            || (name == "engine" && ImmutableFieldUpdated.is_on());
        ours.filter(|ours| is_echoed || means_the_same(name, ours, theirs))
            .unwrap_or(theirs)
            .clone()
    })
}

fn means_the_same(name: &str, one: &Value, other: &Value) -> bool {
    let blindness: Fault = match name {
        "slogan" => SpellingNormalised,
        "colours" => ListReordered,
        "document" => DocumentReformatted,
        "opens_at" => TimeRewritten,
        "notes" => NullVersusEmpty,
        _ => return false,
    };
    !blindness.is_on() && other.is_wholly_known() && normal(name, one) == normal(name, other)
}

fn id_of(object: &Value) -> &str {
    let id = text(object, "id").unwrap_or_default();
    if is_old_release() { id.trim_start_matches(OLD_PREFIX) } else { id }
}

fn has_no_shards(object: &Value) -> bool {
    object.get("shards") == Some(&Value::number(0))
}

fn reply<T>(outcome: Result<T>) -> Reply<T> {
    outcome
        .map_err(|error| Diagnostic::error(Code::Provider, "Request failed", error.to_string()))
        .into()
}
