//! Plan hooks that call the API.

use serde_json::{Value as Json, json};
use trueform::untyped::{Field, Handler, Shape};
use trueform::{Context, Created, Error, ErrorKind, Found, Lifecycle, Local, Object, Plan};
use trueform::{Planned, Provider, Resource, Result, Value};

use crate::driver::{Driver, assert_fails, decode};
use crate::mock::{SOURCE, Shared};

#[derive(Default)]
struct Api {
    size: Option<u32>,
    rate: u32,
    quotes: usize,
    is_busy: bool,
}

#[derive(Resource)]
struct Disk {
    #[tf(output, id)]
    id: String,
    size: u32,
    note: Option<String>,
    force: Local<Option<bool>>,
    #[tf(output)]
    price: u32,
}

impl Lifecycle for Disk {
    type Client = Shared<Api>;

    async fn review_plan(cx: &Context<Shared<Api>>, plan: Plan<'_, Self>) -> Result<()> {
        tokio::task::yield_now().await;
        let mut api = cx.get();
        api.quotes += 1;
        let size = plan.at(Self::SIZE);
        size.warn("it is billed");
        if std::mem::take(&mut api.is_busy) {
            size.replace();
            return Err(Error::new("busy").with_kind(ErrorKind::Retryable));
        }
        let Planned::Known(wanted) = size.wanted() else { return Ok(()) };
        if wanted > 100 {
            return Err(size.error("exceeds the quota"));
        }
        if wanted > 50 {
            size.replace();
        }
        plan.at(Self::PRICE).set(wanted * api.rate)
    }

    async fn create(cx: &Context<Shared<Api>>, want: DiskInput) -> Result<Created<Self>> {
        cx.get().size = Some(want.size);
        Ok(Created::Accepted("x".into()))
    }

    async fn read(cx: &Context<Shared<Api>>, id: &DiskId) -> Result<Found<Self>> {
        let Api { size, rate, .. } = *cx.get();
        let disk = |size| Self {
            id: id.clone(),
            size,
            note: None,
            force: Local::new(),
            price: size * rate,
        };
        Ok(size.map(disk).into())
    }

    async fn update(cx: &Context<Shared<Api>>, _: &DiskId, change: DiskChange) -> Result<()> {
        cx.get().size = Some(*change.size.wanted());
        Ok(())
    }

    async fn delete(cx: &Context<Shared<Api>>, _: &DiskId) -> Result<()> {
        cx.get().size = None;
        Ok(())
    }
}

async fn disks() -> (Driver, Shared<Api>) {
    let api = Shared::<Api>::new();
    api.get().rate = 2;
    (Driver::new(api.provider().resource::<Disk>()).await, api)
}

async fn plan_error(driver: &mut Driver, config: Json) -> Result<(), String> {
    driver.plan_raw(&decode(&driver.block, &config)).await.map(drop)
}

#[tokio::test(start_paused = true)]
async fn a_review_can_set_an_output_warn_replace_and_refuse() {
    let (mut driver, _) = disks().await;
    let (planned, replace) = driver.plan(json!({ "size": 60 })).await;
    assert_eq!((&planned["price"], replace), (&json!(120), vec![]));
    assert!(driver.warnings.contains("size: it is billed"), "{}", driver.warnings);
    driver.converge(json!({ "size": 10 })).await;
    let (planned, replace) = driver.plan(json!({ "size": 20 })).await;
    assert_eq!((&planned["price"], replace), (&json!(40), vec![]));
    assert_eq!(driver.plan(json!({ "size": 60 })).await.1, ["size"]);
    assert_fails(
        plan_error(&mut driver, json!({ "size": 101 })).await,
        &["size: exceeds the quota"],
    );
}

#[tokio::test(start_paused = true)]
async fn only_an_engines_plan_that_writes_is_reviewed() {
    let (mut driver, api) = disks().await;
    driver.converge(json!({ "size": 10 })).await;
    assert_eq!(api.get().quotes, 1);
    driver.converge(json!({ "size": 20 })).await;
    assert_eq!(api.get().quotes, 2);
    driver.converge(json!({ "size": 20, "force": true })).await;
    driver.destroy().await.unwrap();
    assert_eq!(api.get().quotes, 2);
}

#[tokio::test(start_paused = true)]
async fn an_attempt_that_is_retried_leaves_nothing_in_the_plan() {
    let (mut driver, api) = disks().await;
    driver.converge(json!({ "size": 10 })).await;
    driver.warnings.clear();
    api.get().is_busy = true;
    assert!(driver.plan(json!({ "size": 20 })).await.1.is_empty());
    assert_eq!(driver.warnings.matches("it is billed").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_update_that_may_come_to_nothing_promises_no_new_output() {
    let (mut driver, api) = disks().await;
    driver.converge(json!({ "size": 10 })).await;
    api.get().rate = 3;
    assert_eq!(driver.plan(json!({ "size": 10, "note": "?" })).await.0["price"], "?");
    assert_eq!(driver.plan(json!({ "size": 10 })).await.0["price"], 20);
}

#[derive(Object)]
struct Config {
    host: Option<String>,
}

#[tokio::test(start_paused = true)]
async fn an_unknown_provider_configuration_puts_the_review_off() {
    let connect = async |_: Config| Ok(Shared::<Api>::new());
    let mut driver = Driver::new(Provider::new(SOURCE, connect).resource::<Disk>()).await;
    let mut fresh = driver.clone();
    driver.converge(json!({ "size": 10 })).await;
    let block = driver.provider.schema().await.value.unwrap().provider.block.clone();
    let configured = driver.provider.configure(decode(&block, &json!({ "host": "?" }))).await;
    assert!(configured.diagnostics.is_empty());
    assert_eq!(fresh.plan(json!({ "size": 101 })).await.0["price"], "?");
    assert_eq!(fresh.warnings, "");
    assert_eq!(driver.plan(json!({ "size": 101 })).await.0["price"], "?");
    assert!(driver.warnings.contains("has not been checked with the API"), "{}", driver.warnings);
}

/// Its review sets the field with this name.
struct Sets(&'static str);

struct Unreviewed;

macro_rules! handler {
    ($name:ident { $($method:item)? }) => {
        impl Handler for $name {
            type Client = ();

            async fn create(&self, _: &Context<()>, want: Value) -> Result<Created<Value, Value>> {
                Ok(Created::Done(want))
            }

            async fn read(&self, _: &Context<()>, _: &Value) -> Result<Found<Value>> {
                Ok(Found::Gone)
            }

            async fn delete(&self, _: &Context<()>, _: &Value) -> Result<()> {
                Ok(())
            }

            $($method)?
        }
    };
}

handler!(Unreviewed {});
handler!(Sets {
    async fn review_plan(&self, _: &Context<()>, plan: Plan<'_, Value>) -> Result<()> {
        plan.field(self.0).set("set".into())
    }
});

#[derive(Object)]
struct Zoned {
    #[tf(server_default)]
    zone: String,
}

async fn untyped(handler: impl Handler<Client = ()>, has_credentials: bool) -> Driver {
    let connect = move |(): ()| async move {
        if has_credentials { Ok(()) } else { Err(Error::new("no token")) }
    };
    let schema = Zoned::schema().field(Field::output("id", Shape::string()).id());
    Driver::new(Provider::new(SOURCE, connect).untyped_resource(schema, handler)).await
}

#[tokio::test]
async fn an_untyped_review_can_set_an_output_but_no_input() {
    assert_eq!(untyped(Sets("id"), true).await.plan(json!({})).await.0["id"], "set");
    let mut driver = untyped(Sets("zone"), true).await;
    assert_fails(plan_error(&mut driver, json!({})).await, &["zone: `review_plan` can set only"]);
}

#[tokio::test]
async fn only_a_type_with_a_review_needs_credentials_to_plan_a_create() {
    plan_error(&mut untyped(Unreviewed, false).await, json!({})).await.unwrap();
    assert_fails(plan_error(&mut untyped(Sets("id"), false).await, json!({})).await, &["no token"]);
}
