//! What surrounds a resource: the provider's configuration, data sources, and stored state.

use serde_json::{Value as Json, json};
use trueform::untyped::{Field, Schema, Shape};
use trueform::{Context, DataSource, Error, Object, Provider, Resource, Result, Secret};
use trueform_contract::{Presence, Stored, StoredAttributes};

use crate::driver::{assert_fails, decode, to_json};
use crate::mock::{SOURCE, echo, echoing};

/// The first variable is always set, and the second never.
#[derive(Object)]
struct Config {
    #[tf(env = "PATH", default = "nobody")]
    user: String,
    #[tf(env = "TRUEFORM_TEST_UNSET_TOKEN")]
    token: Secret<String>,
    #[tf(default = 3)]
    retries: u8,
}

/// Who is calling.
#[derive(Object)]
struct Caller {
    #[tf(default = "Hello")]
    greeting: String,
    /// In words.
    #[tf(output)]
    text: String,
}

impl DataSource for Caller {
    type Client = Config;

    async fn read(cx: &Context<Config>, query: CallerInput) -> Result<Self> {
        if query.greeting == "leak" {
            return Err(Error::new(format!("401 for Bearer {:?}", cx.token.expose())));
        }
        Ok(Self {
            text: format!("{}, {} {}", query.greeting, cx.user, cx.retries),
            greeting: query.greeting,
        })
    }
}

async fn ask(config: Json, query: Json) -> Result<Json, String> {
    let provider = Provider::new(SOURCE, async |config: Config| Ok(config));
    let provider = provider.data_source::<Caller>().in_process(None);
    let schema = provider.schema().await.value.unwrap();
    let config = decode(&schema.provider.block, &config);
    assert!(provider.validate_provider(config.clone()).await.diagnostics.is_empty());
    assert!(provider.configure(config).await.diagnostics.is_empty());
    let block = &schema.data_sources.get("test_caller").unwrap().unwrap().block;
    let text = block.attributes().get("text").unwrap();
    assert_eq!((text.presence, text.docs.description.as_str()), (Presence::Computed, "In words."));
    let reply = provider.read_data("test_caller", decode(block, &query)).await;
    reply.value.as_ref().map(to_json).ok_or_else(|| reply.diagnostics.to_string())
}

#[tokio::test]
async fn arguments_come_from_the_configuration_then_the_environment_then_defaults() {
    let text = async |config| ask(config, json!({})).await.unwrap()["text"].clone();
    assert_eq!(
        text(json!({ "token": "t" })).await,
        format!("Hello, {} 3", std::env::var("PATH").unwrap())
    );
    assert_eq!(text(json!({ "token": "t", "user": "ann", "retries": 0 })).await, "Hello, ann 0");
}

#[tokio::test]
async fn a_missing_or_unknown_argument_matters_only_once_a_client_is_needed() {
    let outcome = async |config| ask(config, json!({})).await.map(drop);
    assert_fails(
        outcome(json!({})).await,
        &["token: must be set, here or in TRUEFORM_TEST_UNSET_TOKEN"],
    );
    assert_fails(outcome(json!({ "token": "?" })).await, &["`token` is not known until apply"]);
}

#[tokio::test]
async fn the_providers_secrets_are_masked_in_errors() {
    let result = ask(json!({ "token": "top\"secret" }), json!({ "greeting": "leak" })).await;
    assert_fails(result.map(drop), &["401 for Bearer \"(sensitive value)\""]);
}

#[derive(Resource)]
struct Box {
    #[tf(output, id)]
    id: String,
    added: Option<String>,
    #[tf(block, ordered)]
    item: Vec<Caller>,
}

#[tokio::test]
async fn a_state_opens_after_attributes_come_and_go_but_not_from_a_newer_release() {
    let (mut driver, _) = echo::<Box>(|_| {}).await;
    let stored = |version| Stored {
        version,
        attributes: StoredAttributes::Json(r#"{"id":"x","dropped":1}"#.into()),
    };
    let upgraded = driver.provider.upgrade("test_box", stored(0)).await.value.unwrap();
    assert_eq!(to_json(&upgraded), json!({ "id": "x", "added": null, "item": [] }));
    assert!(driver.provider.upgrade("test_box", stored(1)).await.diagnostics.has_errors());

    driver.object.value = upgraded;
    driver.object.private = br#"{"schema_version":"1"}"#.to_vec();
    assert_eq!(driver.plan(json!({})).await.0, driver.state());
    driver.object.private = br#"{"trueform":{"version":3,"memo":[]}}"#.to_vec();
    assert_fails(driver.apply(json!({})).await, &["a newer release"]);
}

#[tokio::test]
async fn a_faulty_schema_is_refused_when_the_provider_starts() {
    let small = Shape::number().parsed_as::<u8>();
    let secretive = Schema::new("row").field(Field::input("key", Shape::string().write_only()));
    let cases = [
        (Field::input("count", Shape::number()), "test_bad.count: the language reserves this name"),
        (Field::input("Size", Shape::number()), "lower-case letters"),
        (
            Field::input("size", small).default(300.into()),
            "the default breaks the field's own rule",
        ),
        (Field::input("any", Shape::list(Shape::dynamic())), "cannot be inside a collection"),
        (
            Field::input("rows", Shape::set(Shape::object(secretive))),
            "the objects of a set cannot be write-only or hold such inputs",
        ),
        (Field::input("rest", Shape::list(Shape::string())).variadic(), "a function's last"),
        (Field::output("sum", Shape::number()).follows(&["id"]), "`id` is not an input"),
        (
            Field::input("rows", Shape::list(Shape::object(Caller::schema())).keyed(&["text"])),
            "the key `text`",
        ),
    ];
    for (field, message) in cases {
        let schema =
            Schema::new("bad").field(Field::output("id", Shape::string()).id()).field(field);
        let faults = echoing(schema).in_process(None).schema().await.diagnostics.to_string();
        assert!(faults.contains(message), "{faults}");
    }
}
