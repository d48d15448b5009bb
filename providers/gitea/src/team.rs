//! `gitea_team` and `gitea_team_membership`.

use std::collections::BTreeMap;

use trueform::rest::Rest;
use trueform::{Enum, Error, Object, Resource, Result};

const UNITS: [&str; 10] = [
    "repo.actions",
    "repo.code",
    "repo.ext_issues",
    "repo.ext_wiki",
    "repo.issues",
    "repo.packages",
    "repo.projects",
    "repo.pulls",
    "repo.releases",
    "repo.wiki",
];

/// A team of an organisation.
#[derive(Resource)]
// Gitea's PATCH ignores `includes_all_repositories` unless it has `permission` too.
#[tf(rest(path = "/teams/{id}", create = "/orgs/{organization}/teams"), send_all, cleared = empty)]
pub(crate) struct Team {
    #[tf(output, id, unique)]
    id: u64,
    #[tf(parent, ignore_case, in_url, read_as = "organization.name")]
    organization: String,
    #[tf(length = 1..=255, pattern = "[a-zA-Z0-9._-]+")]
    name: String,
    #[tf(length = ..=255)]
    description: Option<String>,
    #[tf(flatten)]
    rights: Rights,
    /// Whether its rights are in every repository of the organisation.
    #[tf(default)]
    includes_all_repositories: bool,
    /// Whether its members can create repositories in the organisation.
    #[tf(default)]
    can_create_org_repo: bool,
}

impl Rest for Team {}

#[derive(Object)]
#[tf(tag = "permission", content = "units_map")]
pub(crate) enum Rights {
    /// The team may do anything in its repositories. Write `admin = {}`.
    Admin,
    /// What the team may do in each part of a repository, such as `repo.code` or `repo.issues`.
    #[tf(api = "none", size = 1.., validate = known_units)]
    Units(BTreeMap<String, Access>),
}

#[derive(Clone, Debug, PartialEq, Enum)]
pub(crate) enum Access {
    None,
    Read,
    Write,
    Admin,
}

/// Gitea drops any other unit without a word.
fn known_units(units: &BTreeMap<String, Access>) -> Result<()> {
    match units.keys().find(|unit| !UNITS.contains(&unit.as_str())) {
        Some(unit) => Err(Error::new(format!("the units are {}", UNITS.join(", "))).at_key(unit)),
        None => Ok(()),
    }
}

/// A user's place in a team.
#[derive(Resource)]
#[tf(rest(path = "/teams/{team_id}/members/{user}", create = "PUT", update = none))]
pub(crate) struct TeamMembership {
    #[tf(id)]
    team_id: u64,
    /// The user's name.
    #[tf(id, ignore_case)]
    user: String,
}

impl Rest for TeamMembership {}
