//! `gitea_repository`, and the data source `gitea_repositories`.

use trueform::http::Client;
use trueform::rest::Rest;
use trueform::{Context, DataSource, Object, Resource, Result};

/// A repository of an organisation.
#[derive(Resource)]
#[tf(rest(path = "/repos/{owner}/{name}", create = "/orgs/{owner}/repos"), cleared = empty)]
pub(crate) struct Repository {
    /// The organisation.
    #[tf(id, parent, ignore_case, in_url, read_as = "owner.login")]
    owner: String,
    /// Its name in URLs. Its labels, variables and webhooks follow a rename.
    #[tf(id, length = 1..=100, pattern = "[a-zA-Z0-9._-]+")]
    name: String,
    #[tf(length = ..=2048)]
    description: Option<String>,
    #[tf(update_only, length = ..=1024)]
    website: Option<String>,
    /// Whether only those who are given access can see it.
    #[tf(default)]
    private: bool,
    /// Once the repository has commits, this must be one of its branches.
    #[tf(default = "main", length = 1..=100)]
    default_branch: String,
    #[tf(default = true, update_only)]
    has_issues: bool,
    #[tf(default = true, update_only)]
    has_wiki: bool,
    #[tf(output, stable)]
    id: u64,
    #[tf(output, follows(owner, name))]
    clone_url: String,
}

impl Rest for Repository {}

/// The repository that something belongs to.
#[derive(Clone, Debug, PartialEq, Object)]
pub(crate) struct InRepository {
    /// The organisation or user that owns the repository.
    #[tf(ignore_case)]
    owner: String,
    /// The repository's name.
    #[tf(ignore_case)]
    repository: String,
}

/// All the repositories of an organisation.
#[derive(Object)]
pub(crate) struct Repositories {
    /// The organisation.
    owner: String,
    #[tf(output)]
    repositories: Vec<Repository>,
}

impl DataSource for Repositories {
    type Client = Client;

    async fn read(cx: &Context<Client>, query: RepositoriesInput) -> Result<Self> {
        let repositories = cx.get("/orgs/{}/repos").arg(&query.owner).pages().all().await?;
        Ok(Self { owner: query.owner, repositories })
    }
}
