//! The provider: its arguments, its client and its types.

mod note;

use trueform::http::{Client, Paging};
use trueform::{Object, Provider, Result, Secret};

/// Manages notes through their API.
#[derive(Object)]
struct Config {
    /// Where the API is.
    #[tf(env = "__variable___URL")]
    url: String,
    /// The token to sign in with.
    #[tf(env = "__variable___TOKEN")]
    token: Secret<String>,
}

async fn connect(config: Config) -> Result<Client> {
    Client::builder(config.url)
        .bearer(&config.token)
        .paging(Paging::numbered("page"))
        // If the URL is wrong this fails too, and so no object is taken for deleted.
        .confirm_with("/notes")
        .build()
}

pub fn provider() -> Provider<Client> {
    let provider = Provider::new("__source__", connect);
    provider.resource::<note::Note>()
}
