//! A provider served on a socket behaves as it does in the process.

use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use tokio::runtime::{Handle, Runtime};
use tokio::sync::Notify;
use trueform_contract::*;
use trueform_plugin::{DebugServer, Reattach};
use trueform_value::{Code, Diagnostic, Fields, Path, Type, Value};

/// Echoes its requests. Its apply checkpoints if it is observed, and otherwise waits for a stop.
#[derive(Default)]
struct Echo {
    started: Notify,
    stopped: Notify,
    /// Wakes a thread that blocks until a stop.
    unblocked: Condvar,
    log: Mutex<Vec<&'static str>>,
}

fn thing_schema() -> Schema {
    let secret = Attribute {
        sensitive: true,
        write_only: true,
        ..Attribute::new(Type::String, Presence::Optional)
    };
    let inner = Block::of([("secret", secret)]);
    let nested = Attribute {
        kind: AttributeType::Nested(Nesting::Map, inner.clone()),
        ..Attribute::new(Type::Dynamic, Presence::OptionalComputed)
    };
    let name = ("name", Attribute::new(Type::String, Presence::Required));
    let rule =
        NestedBlock { nesting: Nesting::Set, block: inner, min_items: 0, max_items: Some(3) };
    let docs =
        Docs { description: "A *thing*.".into(), markdown: true, deprecation: Some("Old.".into()) };
    Schema {
        version: 2,
        identity: Some(IdentitySchema { version: 1, block: Block::of([name.clone()]) }),
        block: Block::new(
            Fields::from_iter([name, ("nested", nested)]),
            Fields::from_iter([("rule", rule)]),
            docs,
        ),
        kept_while_referenced: true,
        declared: Default::default(),
    }
}

fn thing(name: Value) -> Object {
    let value = thing_schema().block.empty_value().map_children(|step, member| {
        if step.name() == Some("name") { name.clone() } else { member.clone() }
    });
    Object { value, private: b"note".into(), identity: Some(Value::object([("name", name)])) }
}

#[async_trait]
impl Provider for Echo {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        let mut schema = ProviderSchema::default();
        schema.resources.insert("thing", thing_schema());
        schema.actions.insert("act", thing_schema());
        schema.lists.insert("thing", thing_schema());
        Reply::ok(Arc::new(schema))
    }

    async fn validate_provider(&self, config: Value) -> Reply<Value> {
        Reply::ok(config)
    }

    async fn validate(&self, _: Mode, _: &str, config: Value) -> Reply<()> {
        if config == thing(Value::string("slow")).value {
            thread::sleep(Duration::from_millis(50));
        } else if config == thing(Value::string("blocking")).value {
            let log = self.log.lock().unwrap();
            self.started.notify_one();
            let (mut log, wait) =
                self.unblocked.wait_timeout(log, Duration::from_secs(60)).unwrap();
            log.push(if wait.timed_out() { "never stopped" } else { "unblocked" });
        }
        let path = Path::root().attr("nested").index(Value::string("a")).attr("secret");
        Reply::with(
            (),
            Diagnostic::warning(Code::Provider, "Weak", "Make it longer.").at_path(path).into(),
        )
    }

    async fn configure(&self, _: Value) -> Reply<()> {
        panic!("a bug in the provider")
    }

    async fn upgrade(&self, _: &str, _: Stored) -> Reply<Value> {
        Diagnostic::error(Code::InvalidPlan, "Too old", "").into()
    }

    async fn read(&self, _: &str, object: Object) -> Reply<Object> {
        Reply::ok(object)
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        let object = Object { value: request.proposed, ..request.prior };
        let requires_replace = vec![Path::root().attr("name")];
        Reply::ok(Planned { object, requires_replace, legacy_type_system: false })
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        let mut reply = Reply::ok(Applied {
            object: request.planned.clone(),
            legacy_type_system: false,
            setback: Some(Setback::Pending),
        });
        if let Some(observer) = request.observer {
            observer.progress("booting");
            reply.diagnostics.take(observer.checkpoint(request.planned).await);
        } else {
            self.started.notify_one();
            self.stopped.notified().await;
            tokio::task::yield_now().await;
            self.log.lock().unwrap().push("applied");
        }
        reply
    }

    async fn validate_action(&self, _: &str, _: Value) -> Reply<()> {
        Reply::with((), Diagnostic::warning(Code::Provider, "Action checked", "").into())
    }

    async fn plan_action(&self, _: &str, _: Value) -> Reply<()> {
        Reply::with((), Diagnostic::warning(Code::Provider, "Action planned", "").into())
    }

    async fn invoke(&self, _: &str, config: Value, observer: Arc<dyn Observer>) -> Reply<()> {
        observer.progress(config.get("name").unwrap().as_str().unwrap());
        Diagnostic::error(Code::Provider, "Action failed", "").into()
    }

    async fn validate_list(&self, _: &str, _: Value) -> Reply<()> {
        Reply::with((), Diagnostic::warning(Code::Provider, "Query checked", "").into())
    }

    async fn list(&self, request: ListRequest) -> Reply<Vec<Listed>> {
        let listed = |name: &str| Listed { name: name.into(), object: thing(Value::string(name)) };
        let found = ["a", "b", "c"].into_iter().take(request.limit).map(listed).collect();
        Reply::with(found, Diagnostic::warning(Code::Provider, "There are more", "").into())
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

    async fn import(&self, _: &str, _: ImportKey) -> Reply<Vec<Imported>> {
        Reply::unsupported("import")
    }

    async fn stop(&self) {
        let _log = self.log.lock().unwrap();
        self.unblocked.notify_all();
        self.stopped.notify_one();
    }

    async fn close(&self) {
        self.log.lock().unwrap().push("closed");
    }
}

async fn connect(echo: Arc<Echo>) -> (DebugServer, Arc<dyn Provider>) {
    attach(DebugServer::start(echo, &Handle::current()).unwrap()).await
}

async fn attach(server: DebugServer) -> (DebugServer, Arc<dyn Provider>) {
    let attached = Reattach::parse(&server.reattach_value("example")).unwrap();
    (server, attached["example"].connect().await.unwrap())
}

fn create(observer: Option<Arc<dyn Observer>>) -> ApplyRequest {
    let planned = thing(Value::string("a"));
    let prior = thing_schema().block.null();
    let config = planned.value.clone();
    ApplyRequest { type_name: "thing".into(), prior, planned, config, observer, scrutiny: None }
}

#[tokio::test]
async fn schemas_arrive_whole() {
    let (_server, client) = connect(Arc::default()).await;
    let schema = client.schema().await.value.unwrap().resources.get("thing").unwrap().unwrap();
    assert_eq!(format!("{schema:?}"), format!("{:?}", thing_schema()));
}

#[tokio::test]
async fn unknowns_paths_and_large_values_arrive_whole() {
    let (_server, client) = connect(Arc::default()).await;
    let large = thing(Value::string("x".repeat(5 << 20)));
    assert!(client.read("thing", large.clone()).await.value.unwrap() == large);

    let config = thing(Value::unknown(Type::String)).value;
    let prior = thing(Value::string("old"));
    let request = PlanRequest {
        type_name: "thing".into(),
        prior,
        proposed: config.clone(),
        config: config.clone(),
    };
    let planned = client.plan(request).await.value.unwrap();
    assert_eq!(planned.object.value, config);
    assert_eq!(planned.requires_replace, [Path::root().attr("name")]);

    let warnings = client.validate(Mode::Managed, "thing", config).await.diagnostics;
    assert_eq!(warnings.to_string(), "nested[\"a\"].secret: Weak: Make it longer.\n");
    assert!(!warnings.has_errors());
}

#[tokio::test]
async fn a_panic_fails_one_call_only() {
    let (_server, client) = connect(Arc::default()).await;
    let errors = client.configure(Value::empty_object()).await.diagnostics;
    assert!(errors.to_string().contains("the provider panicked"), "{errors}");
    assert!(client.validate_provider(Value::empty_object()).await.diagnostics.is_empty());
}

#[derive(Default)]
struct FullDisk(Mutex<Vec<String>>);

#[async_trait]
impl Observer for FullDisk {
    fn progress(&self, message: &str) {
        self.0.lock().unwrap().push(message.into());
    }

    async fn checkpoint(&self, object: Object) -> Result<(), Diagnostic> {
        self.0.lock().unwrap().push(String::from_utf8(object.private).unwrap());
        Err(Diagnostic::error(Code::Provider, "Disk full", ""))
    }
}

#[tokio::test]
async fn progress_checkpoints_and_setbacks_cross_the_connection() {
    let (_server, client) = connect(Arc::default()).await;
    let observer = Arc::new(FullDisk::default());
    let reply = client.apply(create(Some(observer.clone()))).await;
    assert_eq!(*observer.0.lock().unwrap(), ["booting", "note"]);
    assert_eq!(reply.diagnostics.to_string(), "Disk full\n");
    assert_eq!(reply.value.unwrap().setback, Some(Setback::Pending));
}

#[tokio::test]
async fn a_diagnostic_keeps_its_code() {
    let (_server, client) = connect(Arc::default()).await;
    let stored = Stored { version: 0, attributes: StoredAttributes::Json("{}".into()) };
    assert!(client.upgrade("thing", stored).await.diagnostics.has_code(Code::InvalidPlan));
    let config = thing(Value::string("a")).value;
    let warnings = client.validate(Mode::Managed, "thing", config).await.diagnostics;
    assert!(warnings.has_code(Code::Provider));
}

#[tokio::test]
async fn an_action_is_validated_planned_and_run_with_progress() {
    let (_server, client) = connect(Arc::default()).await;
    let config = || thing(Value::string("rebooting")).value;
    let validated = client.validate_action("act", config()).await;
    assert_eq!(validated.diagnostics.to_string(), "Action checked\n");
    let planned = client.plan_action("act", config()).await;
    assert_eq!(planned.diagnostics.to_string(), "Action planned\n");

    let observer = Arc::new(FullDisk::default());
    let invoked = client.invoke("act", config(), observer.clone()).await;
    assert_eq!(invoked.diagnostics.to_string(), "Action failed\n");
    assert_eq!(*observer.0.lock().unwrap(), ["rebooting"]);
}

#[tokio::test]
async fn a_query_brings_objects_with_their_identities_up_to_its_limit() {
    let (_server, client) = connect(Arc::default()).await;
    let config = thing(Value::string("any")).value;
    let validated = client.validate_list("thing", config.clone()).await;
    assert_eq!(validated.diagnostics.to_string(), "Query checked\n");

    let request = ListRequest { type_name: "thing".into(), config, limit: 2, sink: None };
    let reply = client.list(request).await;
    assert_eq!(reply.diagnostics.to_string(), "There are more\n");
    let found = reply.value.unwrap();
    assert_eq!(found.iter().map(|listed| &listed.name).collect::<Vec<_>>(), ["a", "b"]);
    let expected = thing(Value::string("b"));
    assert_eq!(found[1].object.value, expected.value);
    assert_eq!(found[1].object.identity, expected.identity);
}

#[tokio::test]
async fn an_abandoned_call_runs_to_its_end_before_the_provider_closes() {
    let echo = Arc::new(Echo::default());
    let (server, client) = connect(echo.clone()).await;
    tokio::select! {
        _ = client.apply(create(None)) => panic!("the apply did not wait for a stop"),
        () = echo.started.notified() => {}
    }
    drop(client);
    server.end().await;
    assert_eq!(*echo.log.lock().unwrap(), ["applied", "closed"]);
}

#[tokio::test]
async fn after_one_slow_call_a_blocking_one_does_not_hold_up_a_stop() {
    let echo = Arc::new(Echo::default());
    let transport = Handle::current();
    let workers = Runtime::new().unwrap();
    let server = {
        let _on_workers = workers.enter();
        DebugServer::start(echo.clone(), &transport).unwrap()
    };
    let (_server, client) = attach(server).await;
    let validate = |name| client.validate(Mode::Managed, "thing", thing(Value::string(name)).value);
    assert!(validate("slow").await.value.is_some());
    let _ = tokio::join!(validate("blocking"), async {
        echo.started.notified().await;
        client.stop().await;
    });
    workers.shutdown_background();
    assert_eq!(*echo.log.lock().unwrap(), ["unblocked"]);
}
