//! `gitea_variable`.

use trueform::Resource;
use trueform::rest::Rest;

use crate::repository::InRepository;

/// A variable for a repository's workflows.
#[derive(Resource)]
#[tf(send_all, cleared = empty)]
#[tf(rest(
    path = "/repos/{owner}/{repository}/actions/variables/{name}",
    create = "POST",
    update = "PUT"
))]
pub(crate) struct Variable {
    #[tf(flatten, id, parent)]
    place: InRepository,
    /// Gitea stores it in upper case.
    #[tf(id, renamable, ignore_case, pattern = "[a-zA-Z_][a-zA-Z0-9_]*")]
    name: String,
    /// Gitea ends its lines with a line feed alone.
    #[tf(read_as = "data", length = 1.., compare_by = |text: &str| text.replace("\r\n", "\n"))]
    value: String,
    #[tf(length = ..=4096)]
    description: Option<String>,
    /// It tells this variable from one of the same name in another repository.
    #[tf(output, unique, api = "repo_id")]
    repository_id: u64,
}

impl Rest for Variable {}
