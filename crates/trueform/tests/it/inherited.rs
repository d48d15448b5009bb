//! States that a Go provider wrote.

use std::time::Duration;

use serde_json::{Value as Json, json};
use trueform::{Local, Object, Resource, Unreadable};
use trueform_contract::{PlanRequest, Planned, Stored, StoredAttributes};

use crate::driver::{Driver, decode, to_json};
use crate::mock::echo;

#[derive(Resource)]
struct Server {
    #[tf(output, id)]
    id: String,
    name: String,
    #[tf(replace)]
    seed: Unreadable<Option<u32>>,
    note: Option<String>,
    public: Option<bool>,
    ttl: Option<Duration>,
    #[tf(set)]
    tags: Option<Vec<String>>,
    #[tf(block)]
    boot: Option<Disk>,
    #[tf(block, set)]
    disk: Vec<Disk>,
    #[tf(default)]
    force: Local<bool>,
}

#[derive(Object)]
struct Disk {
    kind: String,
    iops: Option<u32>,
}

async fn from_sdk_v2() -> Driver {
    let (mut driver, _) = echo::<Server>(|_| {}).await;
    let state = json!({
        "id": "x", "name": "a", "seed": 0, "note": "", "public": false, "ttl": "", "tags": [],
        "boot": [{ "kind": "ssd", "iops": 0 }], "timeouts": null,
        "disk": [{ "kind": "ssd", "iops": 0 }, { "kind": "hdd", "iops": 0 }],
    });
    let stored =
        Stored { version: 0, attributes: StoredAttributes::Json(state.to_string().into()) };
    driver.object.value = driver.provider.upgrade("test_server", stored).await.value.unwrap();
    driver.object.private = br#"{"schema_version":"0"}"#.to_vec();
    driver
}

async fn plan(driver: &Driver, edits: Json) -> Planned {
    let mut config = json!({
        "name": "a", "boot": { "kind": "ssd" }, "disk": [{ "kind": "hdd", "iops": 0 }, { "kind": "ssd" }],
    });
    config.as_object_mut().unwrap().extend(edits.as_object().unwrap().clone());
    let config = decode(&driver.block, &config);
    let prior = driver.object.clone();
    let request =
        PlanRequest { type_name: "test_server".into(), prior, proposed: config.clone(), config };
    driver.provider.plan(request).await.value.unwrap()
}

#[tokio::test]
async fn zeros_for_unset_arguments_plan_no_change() {
    let driver = from_sdk_v2().await;
    for edits in [json!({}), json!({ "note": "", "public": false, "tags": [] })] {
        let planned = plan(&driver, edits).await;
        assert_eq!(to_json(&planned.object.value), driver.state());
        assert!(planned.legacy_type_system && planned.requires_replace.is_empty());
    }
}

#[tokio::test]
async fn real_changes_show_and_a_zero_replaces_nothing() {
    let driver = from_sdk_v2().await;
    for (name, value) in [("name", json!("b")), ("public", json!(true)), ("force", json!(true))] {
        let planned = plan(&driver, json!({ name: value })).await;
        assert_eq!(to_json(&planned.object.value)[name], value);
        assert!(!planned.legacy_type_system && planned.requires_replace.is_empty());
    }
    assert_eq!(plan(&driver, json!({ "seed": 1 })).await.requires_replace.len(), 1);
}

#[tokio::test]
async fn in_our_own_states_a_zero_is_a_value() {
    let (mut driver, store) = echo::<Server>(|_| {}).await;
    driver.converge(json!({ "name": "a", "public": false })).await;
    driver.converge(json!({ "name": "a" })).await;
    assert_eq!((store.get().writes, &driver.state()["public"]), (2, &Json::Null));
}
