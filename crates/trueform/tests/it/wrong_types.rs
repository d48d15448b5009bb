//! A checkpoint or a kept reply of the wrong type loses nothing that could have been kept.

use serde_json::{Value as Json, json};
use trueform::untyped::Handler;
use trueform::{
    Context, Created, Error, ErrorKind, Found, Object, Resource, Result, Secret, Value,
};

use crate::driver::{Driver, assert_fails};
use crate::mock::Shared;

#[derive(Resource)]
struct Numbered {
    #[tf(output, id)]
    id: String,
    name: String,
}

#[derive(Resource)]
struct Named {
    #[tf(id)]
    name: String,
}

#[derive(Resource)]
struct Scoped {
    #[tf(id)]
    name: String,
    #[tf(output, id)]
    number: u32,
}

#[derive(Resource)]
struct Token {
    #[tf(output, id)]
    id: String,
    name: String,
    #[tf(output, once)]
    key: Option<Secret<String>>,
}

#[derive(Default)]
struct Script {
    checkpoint: Option<Json>,
    kept: Option<Json>,
    /// The create then fails with an error that would be retried.
    fails: bool,
    creates: usize,
}

fn value(json: &Json) -> Value {
    Value::from_json(&json.to_string()).unwrap()
}

struct Scripted;

impl Handler for Scripted {
    type Client = Shared<Script>;

    async fn create(&self, cx: &Context<Self::Client>, _: Value) -> Result<Created<Value, Value>> {
        cx.get().creates += 1;
        let checkpoint = cx.get().checkpoint.clone();
        if let Some(id) = checkpoint {
            cx.checkpoint(&value(&id)).await?;
        }
        let kept = cx.get().kept.clone();
        if let Some(reply) = kept {
            Context::keep_once(cx, &value(&reply)).await?;
        }
        if cx.get().fails {
            return Err(Error::new("the second step failed").with_kind(ErrorKind::Retryable));
        }
        Ok(Created::Accepted("7".into()))
    }

    async fn read(&self, _: &Context<Self::Client>, _: &Value) -> Result<Found<Value>> {
        Ok(Found::Ready(value(&json!({ "id": "7", "name": "a" }))))
    }

    async fn delete(&self, _: &Context<Self::Client>, _: &Value) -> Result<()> {
        Ok(())
    }
}

/// Runs a create, which must be made only once.
async fn create<T: Object>(script: Script) -> (Driver, Result<(), String>) {
    let shared = Shared::<Script>::new();
    *shared.get() = script;
    let mut driver = Driver::new(shared.provider().untyped_resource(T::schema(), Scripted)).await;
    let result = driver.apply(json!({ "name": "a" })).await;
    assert_eq!(shared.get().creates, 1);
    assert!(driver.warnings.contains("of the wrong type"), "{}", driver.warnings);
    (driver, result)
}

async fn state_after_failure<T: Object>(checkpoint: Json) -> Json {
    let script = Script { checkpoint: Some(checkpoint), fails: true, ..Script::default() };
    let (driver, result) = create::<T>(script).await;
    assert_fails(result, &["the second step failed", "is in the state"]);
    driver.state()
}

#[tokio::test(start_paused = true)]
async fn the_id_is_taken_from_the_value_or_the_plan() {
    let numbered = json!({ "id": "7", "name": "a" });
    assert_eq!(state_after_failure::<Numbered>(json!(7)).await, numbered);
    assert_eq!(state_after_failure::<Numbered>(numbered.clone()).await, numbered);
    assert_eq!(state_after_failure::<Named>(json!(7)).await, json!({ "name": "a" }));
    for number in [json!(7), json!("7"), json!({ "number": 7 })] {
        assert_eq!(
            state_after_failure::<Scoped>(number).await,
            json!({ "name": "a", "number": 7 })
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_value_with_no_id_lets_the_create_go_on_but_never_be_repeated() {
    let script = |fails| Script { checkpoint: Some(json!(true)), fails, ..Script::default() };
    let (driver, result) = create::<Numbered>(script(false)).await;
    assert_eq!((result, &driver.state()["id"]), (Ok(()), &json!("7")));
    let (_, result) = create::<Numbered>(script(true)).await;
    assert_fails(result, &["the second step failed", "Import it or delete it"]);
}

#[tokio::test(start_paused = true)]
async fn a_once_output_is_taken_from_any_value_that_has_it() {
    for reply in [json!("s3cret"), json!({ "key": "s3cret" })] {
        let (driver, result) =
            create::<Token>(Script { kept: Some(reply), ..Script::default() }).await;
        assert_eq!((result, &driver.state()["key"]), (Ok(()), &json!("s3cret")));
    }
    let script = Script { kept: Some(json!({ "token": "s3cret" })), ..Script::default() };
    let (driver, result) = create::<Token>(script).await;
    assert_fails(result, &["key: the API shows this only once"]);
    assert_eq!(driver.state()["id"], "7");
}
