//! Declared types under serde.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, from_value, json, to_value};
use trueform::{Context, Created, Data, Enum, Exposed, Found, Lifecycle, Number, Object, Provider};
use trueform::{Resource, Result, Secret, Unreadable, Value, WriteOnly};

use crate::driver::Driver;

#[derive(Debug, Resource)]
#[tf(serde, api_case = "camelCase")]
struct Server {
    #[tf(output, id, api = r"@meta\.v1.id")]
    id: String,
    #[tf(in_url, replace)]
    project: String,
    #[tf(always_send, send_as = "newName", read_as = "spec.name")]
    name: String,
    #[tf(api = "spec.size", cleared = 0)]
    size: Option<u32>,
    #[tf(cleared = empty)]
    display_name: Option<String>,
    #[tf(server_default = 30)]
    backup_days: u32,
    state: Option<State>,
    admin_password: Unreadable<Option<Secret<String>>>,
    #[tf(key = path)]
    mounts: Vec<Mount>,
}

#[derive(Debug, Object)]
#[tf(cleared = omitted)]
struct Mount {
    path: String,
    options: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Enum)]
#[tf(serde, api_case = "SCREAMING_SNAKE_CASE")]
enum State {
    PoweredOn,
    #[tf(send_as = "STOP", read_as = "STOPPED")]
    Off,
}

type Bodies = Arc<Mutex<Vec<Json>>>;

/// Keeps the body of each write, and reads back whatever was planned.
macro_rules! recorded {
    ($($resource:ident)*) => {$(
        impl Lifecycle for $resource {
            type Client = Bodies;

            async fn create(cx: &Context<Bodies>, want: Self::Input) -> Result<Created<Self>> {
                (**cx).lock().unwrap().push(to_value(Exposed(&want))?);
                Ok(Created::Accepted("1".to_owned()))
            }

            async fn read(cx: &Context<Bodies>, id: &String) -> Result<Found<Self>> {
                Self::as_planned(cx, id).map(Found::Ready)
            }

            async fn update(cx: &Context<Bodies>, _: &String, change: Self::Change) -> Result<()> {
                (**cx).lock().unwrap().push(to_value(Exposed(&change))?);
                Ok(())
            }

            async fn delete(_: &Context<Bodies>, _: &String) -> Result<()> {
                Ok(())
            }
        }
    )*};
}

recorded!(Server Account);

impl Server {
    fn as_planned(cx: &Context<Bodies>, id: &str) -> Result<Self> {
        Ok(Self {
            id: id.to_owned(),
            project: cx.expected(Self::PROJECT).unwrap(),
            name: cx.expected(Self::NAME).unwrap(),
            size: cx.expected(Self::SIZE).unwrap(),
            display_name: cx.expected(Self::DISPLAY_NAME).unwrap(),
            backup_days: cx.expected(Self::BACKUP_DAYS).flatten().unwrap(),
            state: cx.expected(Self::STATE).unwrap(),
            admin_password: Unreadable::new(),
            mounts: Data::from_value(&cx.expected(Self::MOUNTS).unwrap().to_value())?,
        })
    }
}

/// The bodies that applying each of `configs` sends.
async fn bodies<R: Lifecycle<Client = Bodies>>(configs: &[Json]) -> Vec<Json> {
    let bodies = Bodies::default();
    let client = bodies.clone();
    let connect = move |(): ()| std::future::ready(Ok(client.clone()));
    let mut driver = Driver::new(Provider::new("a/b/acme", connect).resource::<R>()).await;
    for config in configs {
        driver.apply(config.clone()).await.unwrap();
    }
    bodies.lock().unwrap().clone()
}

#[tokio::test]
async fn a_create_has_what_is_set_and_an_update_what_has_changed() {
    let full = json!({
        "project": "p", "name": "a", "size": 2, "display_name": "A", "backup_days": 7,
        "state": "off", "admin_password": "hunter2", "mounts": [{ "path": "/", "options": "ro" }],
    });
    let mut resized = full.clone();
    resized["size"] = 3.into();
    let bare = json!({ "project": "p", "name": "a", "mounts": [{ "path": "/" }] });
    let expected = [
        json!({
            "newName": "a", "spec": { "size": 2 }, "displayName": "A", "backupDays": 7,
            "state": "STOP", "adminPassword": "hunter2", "mounts": [{ "path": "/", "options": "ro" }],
        }),
        json!({ "newName": "a", "spec": { "size": 3 } }),
        json!({
            "newName": "a", "spec": { "size": 0 }, "displayName": "", "backupDays": 30,
            "state": null, "adminPassword": null, "mounts": [{ "path": "/" }],
        }),
    ];
    assert_eq!(bodies::<Server>(&[full, resized, bare]).await, expected);
}

#[derive(Resource)]
#[tf(serde, send_all)]
struct Account {
    #[tf(output, id)]
    id: String,
    name: String,
    note: Option<String>,
    #[tf(in_url)]
    version: Unreadable<u32>,
    #[tf(follows(version))]
    password: WriteOnly<String>,
}

impl Account {
    fn as_planned(cx: &Context<Bodies>, id: &str) -> Result<Self> {
        let reply = json!({ "id": id, "name": cx.expected(Self::NAME) });
        Ok(from_value(reply)?)
    }
}

#[tokio::test]
async fn everything_is_sent_but_a_secret_that_has_not_changed() {
    let config = |name, version| json!({ "name": name, "version": version, "password": "new" });
    let expected = [
        json!({ "name": "a", "password": "new" }),
        json!({ "name": "b", "note": null }),
        json!({ "name": "b", "note": null, "password": "new" }),
    ];
    assert_eq!(
        bodies::<Account>(&[config("a", 1), config("b", 1), config("b", 2)]).await,
        expected
    );
}

#[test]
fn a_secret_is_serialised_only_when_it_is_exposed() {
    let want =
        AccountInput { name: "a".into(), note: None, version: 1, password: "hunter2".into() };
    let error = to_value(&want).unwrap_err().to_string();
    assert!(error.contains("password: a secret is serialised only") && !error.contains("hunter2"));
    assert!(!format!("{:?}", Exposed(&want)).contains("hunter2"));
    assert_eq!(to_value(Exposed(&want)).unwrap()["password"], "hunter2");
    assert!(to_value(Secret::new(1)).is_err());
    let error = from_value::<Secret<u32>>("hunter2".into()).unwrap_err().to_string();
    assert!(!error.contains("hunter2"), "{error}");
}

#[test]
fn a_reply_is_read_by_the_declaration() {
    let reply = json!({
        "@meta.v1": { "id": 17 }, "project": { "other": true }, "spec": { "name": "a", "size": 0 },
        "displayName": "", "backupDays": "30", "state": "STOPPED", "adminPassword": "***", "extra": 1,
    });
    let server: Server = from_value(reply.clone()).unwrap();
    let expected = r#"{"admin_password": null, "backup_days": 30, "display_name": null, "id": "17", "mounts": [], "name": "a", "project": "", "size": null, "state": "off"}"#;
    assert_eq!(server.to_value().to_string(), expected);
    let again: Server = from_value(to_value(&server).unwrap()).unwrap();
    assert_eq!(again.to_value(), server.to_value());

    let faults = [
        ("spec", json!({}), "name: the API's reply has no `spec.name`"),
        ("mounts", json!([{ "path": ["hunter2"] }]), "mounts[0].path: the API's reply has a list"),
        ("state", json!("MELTED"), "state: must be one of"),
    ];
    for (key, value, why) in faults {
        let mut reply = reply.clone();
        reply[key] = value;
        let error = from_value::<Server>(reply).unwrap_err().to_string();
        assert!(error.contains(why) && !error.contains("hunter2"), "{error}");
    }
    assert_eq!(to_value([State::PoweredOn, State::Off]).unwrap(), json!(["POWERED_ON", "STOP"]));
}

#[derive(Debug, PartialEq, Object)]
#[tf(serde)]
enum External {
    Size(u32),
    Labels(BTreeMap<String, String>),
}

#[derive(Debug, PartialEq, Object)]
#[tf(serde, tag = "meta.kind", content = "value", api_case = "PascalCase")]
enum Adjacent {
    Nothing,
    #[tf(api = "sz")]
    Size(u32),
    Range {
        lowest: u32,
    },
}

#[test]
fn variants_are_named_by_a_key_or_by_a_tag() {
    let labels = External::Labels(BTreeMap::new());
    for (variant, reply) in
        [(External::Size(0), json!({ "size": 0 })), (labels, json!({ "labels": {} }))]
    {
        assert_eq!(to_value(&variant).unwrap(), reply);
        assert_eq!(from_value::<External>(reply).unwrap(), variant);
    }
    let cases = [
        (Adjacent::Nothing, json!({ "meta": { "kind": "Nothing" }, "value": {} })),
        (Adjacent::Size(2), json!({ "meta": { "kind": "sz" }, "value": 2 })),
        (
            Adjacent::Range { lowest: 1 },
            json!({ "meta": { "kind": "Range" }, "value": { "Lowest": 1 } }),
        ),
    ];
    for (variant, reply) in cases {
        assert_eq!(to_value(&variant).unwrap(), reply);
        assert_eq!(from_value::<Adjacent>(reply).unwrap(), variant);
    }
    let error = from_value::<Adjacent>(json!({ "meta": { "kind": "New" } })).unwrap_err();
    assert!(error.to_string().contains("must be one of `nothing`, `size`, `range`"), "{error}");
}

#[test]
fn a_value_is_sent_exactly_or_not_at_all() {
    let text = r#"{"a":[null,true,0.1,-7,18446744073709551615,"é"]}"#;
    let value: Value = serde_json::from_str(text).unwrap();
    assert_eq!(value, Value::from_json(text).unwrap());
    assert_eq!(serde_json::to_string(&value).unwrap(), text);
    assert!(to_value(Value::Unknown).is_err());
    assert!(to_value("0.12345678901234567890123".parse::<Number>().unwrap()).is_err());
}
