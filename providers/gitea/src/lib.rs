//! A provider for Gitea 1.25, and the example to copy for a REST API.

mod label;
mod organization;
mod repository;
mod team;
mod token;
mod user;
mod variable;
mod webhook;

use trueform::http::{Client, HttpError, Paging};
use trueform::{ErrorKind, Object, Provider, Result, Secret};

/// Manages the organisations, repositories and teams of a Gitea server.
#[derive(Object)]
struct Config {
    /// Where the server is, such as `https://git.example.com`.
    #[tf(env = "GITEA_BASE_URL")]
    base_url: String,
    /// Who to sign in as.
    #[tf(env = "GITEA_USERNAME")]
    username: String,
    /// That user's password. Gitea manages tokens only for those who give one.
    #[tf(env = "GITEA_PASSWORD")]
    password: Secret<String>,
}

async fn connect(config: Config) -> Result<Client> {
    Client::builder(format!("{}/api/v1", config.base_url.trim_end_matches('/')))
        .basic(&config.username, &config.password)
        .paging(Paging::numbered("page").size("limit", 50))
        .confirm_with("/user")
        .build()
}

/// Gitea answers 500 to the delete of an organisation that still has repositories.
fn classify(error: &HttpError) -> ErrorKind {
    if error.body().contains("still has ownership") { ErrorKind::InUse } else { ErrorKind::Other }
}

/// The provider.
pub fn provider() -> Provider<Client> {
    Provider::new("trueform.local/examples/gitea", connect)
        .classify(classify)
        .resource::<label::Label>()
        .resource::<organization::Organization>()
        .resource::<repository::Repository>()
        .resource::<team::Team>()
        .resource::<team::TeamMembership>()
        .resource::<token::Token>()
        .resource::<user::UserSettings>()
        .resource::<variable::Variable>()
        .resource::<webhook::Webhook>()
        .data_source::<repository::Repositories>()
        .data_source::<user::CurrentUser>()
        .data_source_of::<organization::Organization>()
        .data_source_of::<repository::Repository>()
}

/// Compiles the code in the SDK's manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../README.md")]
    struct Readme;

    #[doc = include_str!("../../../docs/sdk-guide.md")]
    struct Guide;

    #[doc = include_str!("../../../docs/sdk-http.md")]
    struct Http;

    #[doc = include_str!("../../../docs/sdk-lifecycle.md")]
    struct Lifecycle;

    #[doc = include_str!("../../../docs/sdk-from-go.md")]
    struct FromGo;

    #[doc = include_str!("../../../docs/sdk-features.md")]
    struct Features;

    #[doc = include_str!("../../../crates/trueform/tests/released.md")]
    struct Released;
}
