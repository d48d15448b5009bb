//! Imports with code of their own.

use trueform::untyped::Handler;
use trueform::{
    Context, Created, Error, Found, Lifecycle, Object, Provider, Resource, Result, Value,
};

use crate::driver::{Driver, assert_fails};
use crate::mock::SOURCE;

#[derive(Resource)]
struct Team {
    #[tf(output, id)]
    id: u64,
}

impl Lifecycle for Team {
    type Client = ();

    const IMPORT_DOC: &str = "A team can also be imported as `@NAME`.";

    async fn resolve_import(_: &Context<()>, text: &str) -> Result<Option<TeamId>> {
        match text.strip_prefix('@') {
            None => Ok(None),
            Some("owners") => Ok(Some(7)),
            Some(name) => Err(Error::new(format!("no team is called {name}"))),
        }
    }

    async fn create(_: &Context<()>, _: TeamInput) -> Result<Created<Self>> {
        Ok(Created::Accepted(7))
    }

    async fn read(_: &Context<()>, id: &TeamId) -> Result<Found<Self>> {
        Ok(Found::Ready(Self { id: *id }))
    }

    async fn delete(_: &Context<()>, _: &TeamId) -> Result<()> {
        Ok(())
    }
}

/// It takes the text of an import for the id as JSON.
struct AsJson;

impl Handler for AsJson {
    type Client = ();

    async fn resolve_import(&self, _: &Context<()>, text: &str) -> Result<Option<Value>> {
        Value::from_json(text).map(Some)
    }

    async fn create(&self, _: &Context<()>, want: Value) -> Result<Created<Value, Value>> {
        Ok(Created::Done(want))
    }

    async fn read(&self, _: &Context<()>, id: &Value) -> Result<Found<Value>> {
        Ok(Found::Ready(Value::map([("id", id.clone())])))
    }

    async fn delete(&self, _: &Context<()>, _: &Value) -> Result<()> {
        Ok(())
    }
}

fn provider() -> Provider<()> {
    Provider::new(SOURCE, async |(): ()| Ok(()))
}

#[tokio::test]
async fn the_authors_code_comes_first_and_can_fall_back_to_the_declared_syntax() {
    let mut driver = Driver::new(provider().resource::<Team>()).await;
    for (text, id) in [("@owners", 7), ("12", 12)] {
        driver.import(text).await.unwrap();
        assert_eq!(driver.state()["id"], id);
    }
    assert_fails(driver.import("@nobody").await, &["no team is called nobody"]);
    assert_fails(driver.import("owners").await, &["is not of the form {id}", "as `@NAME`"]);
}

#[tokio::test]
async fn an_untyped_id_must_fit_the_schema() {
    let mut driver = Driver::new(provider().untyped_resource(Team::schema(), AsJson)).await;
    driver.import("1e1").await.unwrap();
    assert_eq!(driver.state()["id"], 10);
    assert_fails(driver.import("true").await, &["id: the provider gave a value of the wrong type"]);
}
