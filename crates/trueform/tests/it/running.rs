//! Retries, waits and panics. The clock is paused, so elapsed time is exact and costs nothing.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;
use trueform::{Context, Created, Error, ErrorKind, Found, Lifecycle, Resource, Result};
use trueform_contract::Setback;

use crate::driver::{Driver, assert_fails};
use crate::mock::Shared;

#[derive(Debug)]
struct Status(u16);

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "HTTP {}", self.0)
    }
}

impl std::error::Error for Status {}

/// What the next calls answer, before the API goes back to telling the truth.
#[derive(Default)]
struct Script {
    name: Option<String>,
    writes: VecDeque<u16>,
    reads: VecDeque<Result<Found<&'static str>>>,
    keys: Vec<String>,
}

impl Script {
    fn write(&mut self, name: Option<String>) -> Result<()> {
        match self.writes.pop_front() {
            Some(0) => panic!("index out of bounds"),
            Some(status) => return Err(Status(status).into()),
            None => self.name = name,
        }
        Ok(())
    }
}

type Api = Shared<Script>;

#[derive(Resource)]
#[tf(timeouts(delete = Duration::from_secs(60)))]
struct Thing {
    #[tf(output, id)]
    id: String,
    name: String,
}

impl Lifecycle for Thing {
    type Client = Api;

    async fn create(cx: &Context<Api>, want: ThingInput) -> Result<Created<Self>> {
        let key = cx.idempotency_key().await?;
        cx.get().keys.push(key);
        cx.get().write(Some(want.name)).map(|()| Created::Accepted("x".into()))
    }

    async fn read(cx: &Context<Api>, id: &ThingId) -> Result<Found<Self>> {
        let mut api = cx.get();
        let found = match api.reads.pop_front() {
            Some(scripted) => scripted?.map(str::to_owned),
            None => api.name.clone().into(),
        };
        Ok(found.map(|name| Self { id: id.clone(), name }))
    }

    async fn update(cx: &Context<Api>, _: &ThingId, change: ThingChange) -> Result<()> {
        cx.get().write(Some(change.name.into_wanted()))
    }

    async fn delete(cx: &Context<Api>, _: &ThingId) -> Result<()> {
        cx.get().write(None)
    }
}

async fn driver() -> (Driver, Api) {
    let api = Api::new();
    let provider = api.provider().resource::<Thing>().classify(|status: &Status| match status.0 {
        404 => ErrorKind::NotFound,
        409 => ErrorKind::InUse,
        429 => ErrorKind::RetryAfter(Duration::from_secs(90)),
        503 => ErrorKind::Retryable,
        _ => ErrorKind::Other,
    });
    (Driver::new(provider).await, api)
}

async fn created() -> (Driver, Api) {
    let (mut driver, api) = driver().await;
    driver.converge(json!({ "name": "a" })).await;
    (driver, api)
}

#[tokio::test(start_paused = true)]
async fn retries_honour_retry_after_and_share_one_key() {
    let (mut driver, api) = driver().await;
    let start = Instant::now();
    api.get().writes = [503, 429, 503].into();
    driver.converge(json!({ "name": "a" })).await;
    assert_eq!(start.elapsed().as_secs(), 90);
    let keys = &api.get().keys;
    assert!(keys.len() == 4 && keys.iter().all(|key| *key == keys[0]));
}

#[tokio::test(start_paused = true)]
async fn the_key_of_a_failed_create_is_used_again_and_that_of_a_finished_one_is_not() {
    let (mut driver, api) = driver().await;
    api.get().writes = [502].into();
    assert_fails(
        driver.apply(json!({ "name": "a" })).await,
        &["Cannot create test_thing", "HTTP 502"],
    );
    assert!(driver.state().is_null());
    driver.converge(json!({ "name": "a" })).await;
    driver.destroy().await.unwrap();
    driver.converge(json!({ "name": "a" })).await;
    let keys = &api.get().keys;
    assert!(keys[0] == keys[1] && keys[1] != keys[2]);
}

#[tokio::test(start_paused = true)]
async fn a_new_object_may_be_missing_for_a_while() {
    let (mut driver, api) = driver().await;
    api.get().reads = [Ok(Found::Gone), Err(Status(404).into()), Err(Status(503).into())].into();
    driver.converge(json!({ "name": "a" })).await;
}

#[tokio::test(start_paused = true)]
async fn an_update_is_waited_for_through_stale_reads() {
    let (mut driver, api) = created().await;
    api.get().reads = [Ok(Found::Ready("a")), Ok(Found::Pending), Ok(Found::Ready("a"))].into();
    driver.converge(json!({ "name": "b" })).await;
}

#[tokio::test(start_paused = true)]
async fn a_change_of_timeouts_calls_nothing() {
    let (mut driver, api) = created().await;
    api.get().writes = [500].into();
    driver.converge(json!({ "name": "a", "timeouts": { "update": "1h" } })).await;
}

#[tokio::test(start_paused = true)]
async fn a_delete_is_waited_for_until_its_timeout() {
    let (mut driver, api) = created().await;
    let start = Instant::now();
    api.get().reads.extend((0..100).map(|_| Ok(Found::Pending)));
    assert_fails(driver.destroy().await, &["the delete timeout of \"1m\" passed"]);
    assert_eq!((start.elapsed().as_secs(), &driver.state()["id"]), (60, &json!("x")));
    api.get().reads.truncate(3);
    api.get().writes = [404].into();
    driver.destroy().await.unwrap();
    assert!(driver.state().is_null() && api.get().reads.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_refused_delete_keeps_the_object_and_says_why() {
    let (mut driver, api) = created().await;
    api.get().writes = [409, 429].into();
    assert_fails(driver.destroy().await, &["HTTP 409", "Put it back"]);
    assert_eq!((driver.setback, &driver.state()["name"]), (Some(Setback::InUse), &json!("a")));
    assert_fails(driver.destroy().await, &["a wait beyond the timeout"]);
}

#[tokio::test(start_paused = true)]
async fn only_gone_forgets_an_object() {
    let (mut driver, api) = created().await;
    api.get().reads =
        [Err(Status(404).into()), Err(Error::new("denied")), Ok(Found::Failed("disk".into()))]
            .into();
    assert_fails(driver.refresh().await, &["return `Found::Gone`"]);
    assert_fails(driver.refresh().await, &["denied"]);
    driver.refresh().await.unwrap();
    assert!(driver.warnings.contains("has failed: disk"));
    assert_eq!(driver.plan(json!({ "name": "a" })).await, (driver.state(), vec![]));
    api.get().name = None;
    driver.refresh().await.unwrap();
    assert!(driver.state().is_null());
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_an_error_on_that_one_operation() {
    let (mut driver, api) = created().await;
    api.get().writes = [0].into();
    assert_fails(driver.apply(json!({ "name": "b" })).await, &["panicked", "index out of bounds"]);
    assert_eq!(driver.state()["name"], "a");
    driver.converge(json!({ "name": "b" })).await;
}
