//! `gitea_token`.

use std::collections::BTreeSet;

use trueform::rest::Rest;
use trueform::{Resource, Secret};

const AREAS: &str =
    "activitypub admin issue misc notification organization package repository user";

/// An access token. Gitea cannot change one, so any change makes another.
#[derive(Resource)]
#[tf(rest(path = "/users/{user}/tokens/{id}", read = listed, update = none))]
pub(crate) struct Token {
    /// Whose it is. Only an administrator can name another user.
    #[tf(id, ignore_case)]
    user: String,
    #[tf(output, id)]
    id: u64,
    #[tf(length = 1..=255)]
    name: String,
    /// What it allows: `all`, or such as `read:user` and `write:repository`.
    #[tf(size = 1.., pattern = "all|public-only|(read|write):[a-z]+", compare_by = granted)]
    scopes: BTreeSet<String>,
    /// The token itself.
    #[tf(output, once, api = "sha1")]
    token: Option<Secret<String>>,
}

impl Rest for Token {}

/// All that `scopes` allow. Gitea keeps only the fewest scopes that say as much.
fn granted(scopes: &BTreeSet<String>) -> BTreeSet<String> {
    let mut granted = scopes.clone();
    let has_all = granted.remove("all");
    for area in AREAS.split(' ') {
        if has_all || scopes.contains(&format!("write:{area}")) {
            granted.extend([format!("read:{area}"), format!("write:{area}")]);
        }
    }
    granted
}
