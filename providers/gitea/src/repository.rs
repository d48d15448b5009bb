//! `gitea_repository`, and the data source `gitea_repositories`.

use trueform::http::Client;
use trueform::rest::Rest;
use trueform::{Context, DataSource, Error, Found, Object, Resource, Result, Value};

/// A repository of an organisation.
#[derive(Resource)]
#[tf(rest(path = "/repos/{owner}/{name}", create = "/orgs/{owner}/repos"), cleared = empty)]
pub(crate) struct Repository {
    /// The organisation.
    #[tf(id, parent, ignore_case, in_url, read_as = "owner.login")]
    owner: String,
    /// Its name in URLs. Its labels, variables and webhooks follow a rename.
    #[tf(id, renamable, length = 1..=100, pattern = "[a-zA-Z0-9._-]+")]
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
    #[tf(output, unique)]
    id: u64,
    #[tf(output, follows(owner, name))]
    clone_url: String,
}

impl Rest for Repository {
    /// Refuses a user's own repository, which a replacement could delete but not create.
    async fn resolve_import(cx: &Context<Client>, text: &str) -> Result<Option<RepositoryId>> {
        if let Some((owner, _)) = text.split_once('/')
            && let Found::Gone = cx.get("/orgs/{}").arg(owner).found::<Value>().await?
        {
            return Err(Error::new(format!("there is no organisation {owner:?}")));
        }
        Ok(None)
    }

    const IMPORT_DOC: &str = "The owner must be an organisation.";
}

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
