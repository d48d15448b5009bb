//! Values that no read can confirm, where an import or a failure leaves a gap in the state.

use serde_json::json;
use trueform::{Context, Created, Error, Found, Lifecycle, Plan, Resource, Result, Unreadable};

use crate::driver::{Driver, assert_fails};
use crate::mock::{Shared, echo, put};

/// The API holds the image of its one machine.
type Api = Shared<Option<String>>;

#[derive(Resource)]
struct Machine {
    #[tf(output, id)]
    id: String,
    image: Unreadable<String>,
}

impl Lifecycle for Machine {
    type Client = Api;

    fn plan(plan: Plan<'_, Self>) -> Result<()> {
        plan.at(Self::IMAGE).replace();
        Ok(())
    }

    async fn create(cx: &Context<Api>, want: MachineInput) -> Result<Created<Self>> {
        *cx.get() = Some(want.image);
        Ok(Created::Accepted("x".into()))
    }

    async fn read(cx: &Context<Api>, id: &MachineId) -> Result<Found<Self>> {
        Ok(cx.get().as_ref().map(|_| Self { id: id.clone(), image: Unreadable::new() }).into())
    }

    async fn update(cx: &Context<Api>, _: &MachineId, change: MachineChange) -> Result<()> {
        if let Some(image) = change.image.changed() {
            *cx.get() = Some(image.clone());
        }
        Ok(())
    }

    async fn delete(cx: &Context<Api>, _: &MachineId) -> Result<()> {
        *cx.get() = None;
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_replaces_for_an_edit_and_not_for_an_import() {
    let api = Api::new();
    *api.get() = Some("old".into());
    let mut driver = Driver::new(api.provider().resource::<Machine>()).await;
    driver.import("x").await.unwrap();
    assert!(driver.plan(json!({ "image": "new" })).await.1.is_empty());
    driver.converge(json!({ "image": "new" })).await;
    assert_eq!(api.get().as_deref(), Some("new"));
    assert_eq!(driver.plan(json!({ "image": "newer" })).await.1, ["image"]);
}

#[derive(Resource)]
struct Key {
    #[tf(output, id)]
    id: String,
    generation: u8,
    #[tf(output, once, follows(generation))]
    secret: Option<String>,
}

#[tokio::test(start_paused = true)]
async fn a_failed_update_names_the_output_that_it_may_have_lost() {
    let (mut driver, store) = echo::<Key>(|key| put(key, json!({ "secret": "first" }))).await;
    driver.converge(json!({ "generation": 1 })).await;
    store.get().errors.push_back(Error::new("gateway timeout"));
    let parts = ["gateway timeout", "secret: the update that failed was to give this a new value"];
    assert_fails(driver.apply(json!({ "generation": 2 })).await, &parts);
    assert_eq!(driver.state()["secret"], "first");
}
