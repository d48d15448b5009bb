//! `gitea_user_settings`, and the data source `gitea_current_user`.

use trueform::http::Client;
use trueform::rest::Rest;
use trueform::{Context, DataSource, Object, Resource, Result};

/// The profile of the user that the provider signs in as. A destroy leaves it as it is.
#[derive(Resource)]
#[tf(singleton, rest = "/user/settings")]
pub(crate) struct UserSettings {
    #[tf(flatten)]
    profile: Profile,
    /// Whether other users are kept from seeing the address.
    #[tf(default)]
    hide_email: bool,
    /// Whether other users are kept from seeing what this one has done.
    #[tf(default)]
    hide_activity: bool,
}

impl Rest for UserSettings {}

/// What the page of a user or an organisation says.
#[derive(Object)]
#[tf(cleared = empty)]
pub(crate) struct Profile {
    /// The name that pages show.
    #[tf(length = ..=100)]
    full_name: Option<String>,
    #[tf(length = ..=255)]
    description: Option<String>,
    #[tf(length = ..=255)]
    website: Option<String>,
    #[tf(length = ..=50)]
    location: Option<String>,
}

/// The user that the provider signs in as.
#[derive(Object)]
#[tf(serde)]
pub(crate) struct CurrentUser {
    #[tf(output, api = "login")]
    name: String,
}

impl DataSource for CurrentUser {
    type Client = Client;

    async fn read(cx: &Context<Client>, _: CurrentUserInput) -> Result<Self> {
        cx.get("/user").fetch().await
    }
}
