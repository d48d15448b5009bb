//! `gitea_organization`, whose rename is the one operation here that is written by hand.

use trueform::http::Client;
use trueform::rest::{self, Rest};
use trueform::{Context, Enum, Resource, Result, Value};

use crate::user::Profile;

/// An organisation, which owns repositories and teams.
#[derive(Resource)]
// Gitea's PATCH clears whatever it is not sent.
#[tf(rest = "/orgs/{name}", send_all)]
pub(crate) struct Organization {
    /// Its name in URLs. Its repositories and teams follow a rename.
    #[tf(id, renamable, api = "username")]
    #[tf(length = 1..=40, pattern = "[a-zA-Z0-9]+([._-][a-zA-Z0-9]+)*")]
    name: String,
    #[tf(flatten)]
    profile: Profile,
    /// Who can see it: anyone, those who have signed in, or its members.
    #[tf(default = Visibility::Public)]
    visibility: Visibility,
    #[tf(output, stable)]
    id: u64,
}

#[derive(Clone, Debug, PartialEq, Enum)]
pub(crate) enum Visibility {
    Public,
    Limited,
    Private,
}

impl Rest for Organization {
    async fn update(cx: &Context<Client>, old: &String, change: OrganizationChange) -> Result<()> {
        let name = change.name.changed().unwrap_or(old).clone();
        if name != *old {
            let body = Value::map([("new_name", name.as_str().into())]);
            cx.post("/orgs/{}/rename").arg(old).json(&body).send().await?;
            cx.checkpoint(&name).await?;
        }
        rest::update::<Self>(cx, &name, change).await
    }
}
