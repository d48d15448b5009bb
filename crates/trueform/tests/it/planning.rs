//! What the plan says of outputs, defaults and replacement.

use serde_json::json;
use trueform::{Context, Created, Found, Lifecycle, Object, Plan, Planned, Resource, Result};

use crate::driver::{Driver, assert_fails, decode};
use crate::mock::{Attributes, Shared, echo, put};

#[derive(Resource)]
struct Disk {
    #[tf(output, id)]
    id: String,
    #[tf(replace, ignore_case)]
    zone: String,
    #[tf(replace_if = |old, new| new < old)]
    size: u32,
    label: Option<String>,
    #[tf(server_default, sentinel = -1)]
    iops: i64,
    #[tf(output)]
    etag: String,
    #[tf(output, stable)]
    serial: String,
    #[tf(output, follows(label))]
    path: String,
    #[tf(output, predict = price(size))]
    price: u32,
}

fn price(size: u32) -> u32 {
    size * 2
}

/// It charges by a rule that the prediction does not know above 100.
fn disk_api(object: &mut Attributes) {
    let size: u32 = object["size"].to_string().parse().unwrap();
    let path = format!("/dev/{}", object["label"].as_str().unwrap_or("none"));
    put(object, json!({ "etag": "e", "serial": "s", "path": path, "price": size.min(100) * 2 }));
    if object["iops"].is_null() {
        put(object, json!({ "iops": 1000 }));
    }
}

#[tokio::test(start_paused = true)]
async fn outputs_are_unknown_only_when_they_can_change() {
    let (mut driver, _) = echo::<Disk>(disk_api).await;
    driver.converge(json!({ "zone": "a", "size": 10 })).await;
    let outputs = |plan: serde_json::Value| {
        json!([plan["id"], plan["etag"], plan["serial"], plan["path"], plan["price"]])
    };
    let grown = driver.plan(json!({ "zone": "a", "size": 20 })).await;
    assert_eq!(outputs(grown.0), json!(["x", "?", "s", "/dev/none", 40]));
    let labelled = driver.plan(json!({ "zone": "a", "size": "?", "label": "data" })).await;
    assert_eq!(outputs(labelled.0), json!(["x", "?", "s", "?", "?"]));
}

#[tokio::test(start_paused = true)]
async fn unknown_outputs_say_that_they_are_not_null() {
    let (mut driver, _) = echo::<Disk>(disk_api).await;
    let config = decode(&driver.block, &json!({ "zone": "a", "size": 1, "label": "?" }));
    let planned = driver.plan_raw(&config).await.unwrap().object.value;
    let not_null = ["id", "iops", "label"]
        .map(|name| planned.get(name).unwrap().refinements().unwrap().not_null);
    assert_eq!(not_null, [true, true, false]);
}

#[tokio::test(start_paused = true)]
async fn replacement_follows_meaning_and_conditions() {
    let (mut driver, _) = echo::<Disk>(disk_api).await;
    driver.converge(json!({ "zone": "a", "size": 10 })).await;
    let cases = [
        ("A", json!(11), None),
        ("b", json!(10), Some("zone")),
        ("a", json!(9), Some("size")),
        ("a", json!("?"), Some("size")),
    ];
    for (zone, size, cause) in cases {
        assert_eq!(driver.plan(json!({ "zone": zone, "size": size })).await.1, cause.as_slice());
    }
}

#[tokio::test(start_paused = true)]
async fn a_wrong_prediction_names_both_values() {
    let (mut driver, _) = echo::<Disk>(disk_api).await;
    let result = driver.apply(json!({ "zone": "a", "size": 101 })).await;
    assert_fails(result, &["price: the plan said 202, but the API returned 200", "`predict`"]);
    assert_eq!(driver.state()["price"], 200);
}

#[tokio::test(start_paused = true)]
async fn an_undeclared_server_default_is_returned_to() {
    let (mut driver, api) = echo::<Disk>(disk_api).await;
    let steps = [
        (json!(-1), -1, 1000),
        (json!(5), 5, 5),
        (json!(null), 1000, 1000),
        (json!(7), 7, 7),
        (json!(-1), -1, 1000),
    ];
    for (iops, in_state, in_api) in steps {
        driver.converge(json!({ "zone": "a", "size": 1, "iops": iops })).await;
        assert_eq!(driver.state()["iops"], in_state);
        assert_eq!(api.get().object.as_ref().unwrap()["iops"], in_api.into());
    }
    driver.import("x").await.unwrap();
    for iops in [json!(-1), json!(null), json!(1000)] {
        assert_eq!(
            driver.plan(json!({ "zone": "a", "size": 1, "iops": iops })).await.0,
            driver.state()
        );
    }
}

#[derive(Resource)]
struct Network {
    #[tf(output, id)]
    id: String,
    #[tf(key = name)]
    subnets: Vec<Subnet>,
}

#[derive(Object)]
struct Subnet {
    #[tf(name = "label")]
    name: String,
    #[tf(replace)]
    fabric: Option<String>,
    size: u32,
    #[tf(output)]
    capacity: u32,
}

impl Network {
    fn from(want: NetworkInput) -> Self {
        let subnet =
            |SubnetInput { name, fabric, size }| Subnet { name, fabric, size, capacity: size - 2 };
        Self { id: "x".into(), subnets: want.subnets.into_iter().map(subnet).collect() }
    }
}

impl Lifecycle for Network {
    type Client = Shared<Option<NetworkInput>>;

    async fn create(cx: &Context<Self::Client>, want: NetworkInput) -> Result<Created<Self>> {
        *cx.get() = Some(want.clone());
        Ok(Created::Done(Self::from(want)))
    }

    async fn read(cx: &Context<Self::Client>, _: &NetworkId) -> Result<Found<Self>> {
        Ok(cx.get().clone().map(Self::from).into())
    }

    async fn update(
        cx: &Context<Self::Client>,
        _: &NetworkId,
        change: NetworkChange,
    ) -> Result<()> {
        *cx.get() = Some(change.into_wanted());
        Ok(())
    }

    async fn delete(cx: &Context<Self::Client>, _: &NetworkId) -> Result<()> {
        *cx.get() = None;
        Ok(())
    }

    fn plan(plan: Plan<'_, Self>) -> Result<()> {
        for subnet in plan.at(Self::SUBNETS).elements() {
            let size = subnet.at(Subnet::SIZE);
            match size.wanted() {
                Planned::Known(..2) => return Err(size.error("leaves no room")),
                Planned::Known(13) => size.set(14)?,
                Planned::Known(wanted) => {
                    subnet.at(Subnet::CAPACITY).set(wanted - 2)?;
                    if size.prior().is_some_and(|prior| wanted < prior) {
                        size.warn("cannot shrink in place");
                        size.replace();
                    }
                }
                Planned::Unknown => size.replace(),
            }
        }
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_reaches_nested_elements_and_their_matched_priors() {
    let mut driver = Driver::new(Shared::new().provider().resource::<Network>()).await;
    let config = |subnets: &[(&str, u32)]| json!({ "subnets": subnets.iter().map(|(label, size)| json!({ "label": label, "size": size })).collect::<Vec<_>>() });
    driver.converge(config(&[("a", 8), ("b", 32)])).await;
    let (planned, replace) = driver.plan(config(&[("new", 4), ("a", 16), ("b", 32)])).await;
    assert_eq!((&planned["subnets"][0]["capacity"], replace), (&json!(2), vec![]));
    assert_eq!(driver.plan(config(&[("b", 16)])).await.1, ["subnets"]);
    assert!(driver.warnings.contains("subnets[0].size: cannot shrink"));
    assert_fails(driver.apply(config(&[("a", 1)])).await, &["subnets[0].size: leaves no room"]);
    assert_fails(driver.apply(config(&[("a", 13)])).await, &["can set only an output"]);
}

#[tokio::test(start_paused = true)]
async fn a_nested_replace_field_replaces_when_it_comes_or_goes() {
    let mut driver = Driver::new(Shared::new().provider().resource::<Network>()).await;
    let plain = json!({ "label": "a", "size": 8 });
    let fabric = json!({ "label": "b", "size": 8, "fabric": "f" });
    driver.converge(json!({ "subnets": [fabric] })).await;
    assert!(driver.plan(json!({ "subnets": [plain, fabric] })).await.1.is_empty());
    for subnets in [json!([plain]), json!("?"), json!([fabric, fabric])] {
        assert_eq!(driver.plan(json!({ "subnets": subnets })).await.1, ["subnets"]);
    }
}

#[derive(Resource)]
struct Archive {
    #[tf(output, id)]
    id: String,
    #[tf(server_default, sticky, replace)]
    region: String,
    #[tf(default = "cold", sticky)]
    tier: String,
}

#[tokio::test(start_paused = true)]
async fn removing_a_sticky_argument_changes_nothing() {
    let api = |object: &mut Attributes| {
        if object["region"].is_null() {
            put(object, json!({ "region": "eu" }));
        }
    };
    let (mut driver, _) = echo::<Archive>(api).await;
    assert_eq!(driver.plan(json!({})).await.0, json!({ "id": "?", "region": "?", "tier": "cold" }));
    driver.converge(json!({ "region": "us", "tier": "warm" })).await;
    assert_eq!(driver.plan(json!({})).await, (driver.state(), vec![]));
    driver.converge(json!({ "tier": "hot" })).await;
    assert_eq!(driver.state()["region"], "us");
    assert_eq!(driver.plan(json!({ "region": "eu" })).await.1, ["region"]);
}
