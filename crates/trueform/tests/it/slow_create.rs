//! The corners of an unfinished create that the sandbox, in the interop suite, does not reach.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};
use trueform::untyped::{Changes, Field, Handler, Schema, Shape};
use trueform::{Context, Created, Found, Result, Value};
use trueform_contract::{Object, Observer, Setback, async_trait};
use trueform_value::Diagnostic;

use crate::driver::{Driver, assert_fails, decode, to_json};
use crate::mock::Shared;

#[derive(Default)]
struct Machines {
    creates: usize,
    exists: bool,
    ready: bool,
    password: Value,
}

type Api = Shared<Machines>;

struct Slow;

impl Handler for Slow {
    type Client = Api;

    async fn create(&self, cx: &Context<Api>, want: Value) -> Result<Created<Value, Value>> {
        let mut api = cx.get();
        (api.creates, api.exists, api.password) =
            (api.creates + 1, true, want.get("password").clone());
        Ok(Created::Accepted("x".into()))
    }

    async fn read(&self, cx: &Context<Api>, id: &Value) -> Result<Found<Value>> {
        Ok(match *cx.get() {
            Machines { exists: false, .. } => Found::Gone,
            Machines { ready: false, .. } => Found::Pending,
            _ => Found::Ready(Value::map([("id", id.clone())])),
        })
    }

    async fn update(&self, cx: &Context<Api>, _: &Value, changes: Changes) -> Result<()> {
        cx.get().password = changes.field::<Value, Value>("password")?.into_wanted();
        Ok(())
    }

    async fn delete(&self, cx: &Context<Api>, _: &Value) -> Result<()> {
        cx.get().exists = false;
        Ok(())
    }
}

fn only_id() -> Schema {
    Schema::new("machine").field(Field::output("id", Shape::string()).id())
}

async fn driver(schema: Schema) -> (Driver, Api) {
    let api = Api::new();
    (Driver::new(api.provider().untyped_resource(schema, Slow)).await, api)
}

async fn interrupt(driver: &mut Driver, config: Json) -> Result<(), String> {
    let provider = driver.provider.clone();
    let stop = async {
        tokio::time::sleep(Duration::from_secs(60)).await;
        provider.stop().await;
    };
    let (result, ()) = tokio::join!(driver.apply(config), stop);
    let _ = provider.configure(trueform_value::Value::empty_object()).await;
    result
}

/// Drops the call part-way, as the death of both processes would.
async fn kill(driver: &mut Driver, config: Json) {
    tokio::time::timeout(Duration::from_secs(60), driver.apply(config)).await.unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn a_pending_object_whose_only_output_is_its_id_is_not_success() {
    let (mut driver, api) = driver(only_id()).await;
    interrupt(&mut driver, json!({})).await.unwrap();
    driver.refresh().await.unwrap();
    assert_eq!(
        (driver.state(), driver.plan(json!({})).await.0),
        (json!({ "id": "x" }), json!({ "id": "?" }))
    );
    assert_fails(driver.apply(json!({})).await, &["create timeout"]);
    api.get().ready = true;
    driver.converge(json!({})).await;
    assert_eq!(api.get().creates, 1);
}

#[tokio::test(start_paused = true)]
async fn a_pending_object_with_no_outputs_is_waited_for_by_the_refresh() {
    let (mut driver, api) =
        driver(Schema::new("machine").field(Field::input("id", Shape::string()).id())).await;
    let config = json!({ "id": "x" });
    interrupt(&mut driver, config.clone()).await.unwrap();
    assert_fails(driver.apply(config.clone()).await, &["still being created"]);
    assert_fails(driver.refresh().await, &["create timeout"]);
    api.get().ready = true;
    driver.refresh().await.unwrap();
    driver.converge(config).await;
}

#[tokio::test(start_paused = true)]
async fn an_object_with_a_lost_secret_is_not_adopted() {
    let secret = Field::output("key", Shape::string().sensitive().nullable()).once();
    let (mut driver, api) = driver(only_id().field(secret)).await;
    kill(&mut driver, json!({})).await;
    api.get().ready = true;
    assert_fails(driver.apply(json!({})).await, &["created \"x\"", "only at creation"]);
    assert!(driver.state().is_null());
    api.get().exists = false;
    assert_fails(driver.apply(json!({})).await, &["is gone", "create did not return it"]);
    assert_eq!(api.get().creates, 2);
}

#[tokio::test(start_paused = true)]
async fn an_adopted_object_is_sent_the_secrets_that_could_not_be_compared() {
    let password = Field::input("password", Shape::string().sensitive().unreadable());
    let (mut driver, api) = driver(only_id().field(password)).await;
    kill(&mut driver, json!({ "password": "first" })).await;
    api.get().ready = true;
    driver.converge(json!({ "password": "second" })).await;
    assert!(driver.warnings.contains("Adopted"));
    let api = api.get();
    assert_eq!((api.creates, api.password.as_str()), (1, Some("second")));
}

fn with_address() -> Schema {
    only_id().field(Field::output("address", Shape::string()))
}

#[tokio::test(start_paused = true)]
async fn a_pending_object_has_no_stand_in_for_an_output() {
    let (mut driver, _) = driver(with_address()).await;
    interrupt(&mut driver, json!({})).await.unwrap();
    assert_eq!(driver.state(), json!({ "id": "x", "address": null }));
    driver.refresh().await.unwrap();
    assert_eq!(driver.state(), json!({ "id": "x", "address": null }));
}

#[tokio::test(start_paused = true)]
async fn a_refresh_clears_a_stand_in_that_an_earlier_release_stored() {
    let (mut driver, api) = driver(with_address()).await;
    api.get().exists = true;
    driver.object.value = decode(&driver.block, &json!({ "id": "x", "address": "" }));
    driver.object.private = br#"{"trueform":{"version":1,"memo":{"pending":"waiting"}}}"#.to_vec();
    driver.refresh().await.unwrap();
    assert_eq!(driver.state(), json!({ "id": "x", "address": null }));
}

/// A frozen sample of private state, which a real run wrote.
fn private_state(name: &str) -> Vec<u8> {
    let formats = concat!(env!("CARGO_MANIFEST_DIR"), "/../trueform-cli/tests/formats");
    std::fs::read(format!("{formats}/private-2/{name}.json")).unwrap()
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_create_that_lost_its_secret_is_replaced() {
    let secret = Field::output("key", Shape::string().sensitive().nullable()).once();
    let (mut driver, api) = driver(only_id().field(secret)).await;
    interrupt(&mut driver, json!({})).await.unwrap();
    api.get().ready = true;
    for private in [driver.object.private.clone(), private_state("lacks-once")] {
        driver.object.private = private;
        driver.refresh().await.unwrap();
        assert_eq!(driver.plan(json!({})).await.1, ["id"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stored_doubt_has_the_input_sent_again() {
    let password = Field::input("password", Shape::string().sensitive().unreadable());
    let (mut driver, api) = driver(only_id().field(password)).await;
    api.get().ready = true;
    driver.converge(json!({ "password": "first" })).await;
    api.get().password = "second".into();
    driver.object.private = private_state("doubt");
    driver.refresh().await.unwrap();
    driver.converge(json!({ "password": "first" })).await;
    assert_eq!(api.get().password.as_str(), Some("first"));
}

#[tokio::test(start_paused = true)]
async fn an_object_that_a_killed_run_made_from_other_inputs_is_named() {
    let size = Field::input("size", Shape::number().unreadable());
    let (mut driver, api) = driver(only_id().field(size)).await;
    kill(&mut driver, json!({ "size": 1 })).await;
    driver.pretend_another_run_wrote_the_checkpoints();
    api.get().ready = true;
    driver.converge(json!({ "size": 2 })).await;
    assert!(driver.warnings.contains("created \"x\", with other arguments"), "{}", driver.warnings);
}

struct Journal(Shared<Vec<Object>>);

#[async_trait]
impl Observer for Journal {
    fn progress(&self, _: &str) {}

    async fn checkpoint(&self, object: Object) -> Result<(), Diagnostic> {
        self.0.get().push(object);
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn an_engine_with_a_journal_is_given_a_checkpoint_that_resumes() {
    let (mut driver, api) = driver(only_id()).await;
    let journal = Arc::new(Journal(Shared::new()));
    driver.observer = Some(journal.clone());
    assert_fails(driver.apply(json!({})).await, &["create timeout", "next apply carries on"]);
    assert_eq!(driver.setback, Some(Setback::Pending));
    driver.object = journal.0.get().remove(0);
    assert_eq!(to_json(&driver.object.value), json!({ "id": "x" }));
    api.get().ready = true;
    driver.converge(json!({})).await;
    assert_eq!(api.get().creates, 1);
}
