//! Deferral and declarations: both through the plugin client.

use serde_json::json;
use trueform::{Context, DataSource, Ephemeral, Object, Provider, Resource, Result};
use trueform::{Created, Found, Lifecycle};
use trueform_contract::declared::{Measure, Replaces, Test};
use trueform_contract::{self as contract, ImportKey, PlanRequest, Terms};
use trueform_plugin::{DebugServer, Reattach};

use crate::driver::decode;
use crate::mock::SOURCE;

#[derive(Object)]
struct Config {
    host: String,
}

#[derive(Resource)]
struct Thing {
    #[tf(id, pattern = "[a-z]+", length = ..9)]
    name: String,
}

impl Lifecycle for Thing {
    type Client = Config;

    async fn create(_: &Context<Config>, want: ThingInput) -> Result<Created<Self>> {
        Ok(Created::Accepted(want.name))
    }

    async fn read(_: &Context<Config>, name: &ThingId) -> Result<Found<Self>> {
        Ok(Found::Ready(Self { name: name.clone() }))
    }

    async fn delete(_: &Context<Config>, _: &ThingId) -> Result<()> {
        Ok(())
    }
}

impl DataSource for Thing {
    type Client = Config;

    async fn read(cx: &Context<Config>, _: ThingInput) -> Result<Self> {
        Ok(Self { name: cx.host.clone() })
    }
}

impl Ephemeral for Thing {
    type Client = Config;

    async fn open(_: &Context<Config>, want: ThingInput) -> Result<Self> {
        Ok(Self { name: want.name })
    }
}

async fn served() -> (DebugServer, std::sync::Arc<dyn contract::Provider>) {
    let provider = Provider::new(SOURCE, async |config: Config| Ok(config));
    let provider = provider.resource::<Thing>().data_source::<Thing>().ephemeral::<Thing>();
    let server =
        DebugServer::start(provider.in_process(None), &tokio::runtime::Handle::current()).unwrap();
    let client = Reattach::parse(&server.reattach_value(SOURCE)).unwrap()[SOURCE].connect().await;
    (server, client.unwrap())
}

/// For a read, a plan, an import, a data source and an ephemeral resource: whether each was
/// deferred, and whether it gave a value.
async fn outcomes(host: &str, may_defer: bool) -> [(bool, bool); 5] {
    let (_server, client) = served().await;
    let client = client.under(Terms { may_defer, meta: None }).unwrap();
    let schema = client.schema().await.value.unwrap();
    let configured = client.configure(decode(&schema.provider.block, &json!({ "host": host })));
    assert!(configured.await.diagnostics.is_empty());
    let name = "test_thing";
    let value =
        decode(&schema.resources.get(name).unwrap().unwrap().block, &json!({ "name": "a" }));
    let prior = contract::Object::new(value.clone());
    let config = value.clone();
    let proposed = value.clone();
    let request = PlanRequest { type_name: name.into(), prior: prior.clone(), config, proposed };
    fn outcome<T>(reply: contract::Reply<T>) -> (bool, bool) {
        (reply.deferred, reply.value.is_some() && !reply.diagnostics.has_errors())
    }
    [
        outcome(client.read(name, prior).await),
        outcome(client.plan(request).await),
        outcome(client.import(name, ImportKey::Id("a".into())).await),
        outcome(client.read_data(name, value.clone()).await),
        outcome(client.open_ephemeral(name, value).await),
    ]
}

#[tokio::test]
async fn work_is_deferred_only_if_that_is_allowed_and_the_configuration_is_unknown() {
    let deferred = (true, false);
    let done = (false, true);
    let failed = (false, false);
    assert_eq!(outcomes("?", true).await, [deferred; 5]);
    assert_eq!(outcomes("db", true).await, [done; 5]);
    assert_eq!(outcomes("?", false).await, [done, done, failed, failed, failed]);
}

#[tokio::test]
async fn declarations_reach_the_client() {
    let (_server, client) = served().await;
    let schema = client.schema().await.value.unwrap().resources.get("test_thing").unwrap().unwrap();
    assert_eq!(schema.declared.import.as_deref(), Some("{name}"));
    let name = &schema.declared.members["name"];
    assert_eq!(name.replaces, Replaces::Always);
    let length = Test::Between(Measure::Length, f64::NEG_INFINITY..=9_f64.next_down());
    let tests = name.rules.iter().map(|rule| rule.test.clone());
    assert_eq!(tests.collect::<Vec<_>>(), [Test::Pattern("[a-z]+".into()), length]);
}
