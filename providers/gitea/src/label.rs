//! `gitea_label`.

use trueform::Resource;
use trueform::rest::Rest;

use crate::repository::InRepository;

/// A label for a repository's issues and pull requests.
#[derive(Resource)]
#[tf(rest = "/repos/{owner}/{repository}/labels/{id}", cleared = empty)]
pub(crate) struct Label {
    #[tf(flatten, id, parent)]
    place: InRepository,
    #[tf(output, id, unique)]
    id: u64,
    #[tf(length = 1..)]
    name: String,
    /// Three or six hexadecimal digits, with or without a `#`.
    #[tf(pattern = "#?([0-9a-fA-F]{3}){1,2}", compare_by = six_digits)]
    color: String,
    description: Option<String>,
    /// Whether an issue can have only one label of those that are the same up to their last `/`.
    #[tf(default)]
    exclusive: bool,
}

impl Rest for Label {}

/// As Gitea stores a colour: `#FA0` is `ffaa00`.
fn six_digits(color: &str) -> String {
    let digits = color.trim_start_matches('#').to_lowercase();
    if digits.len() == 3 { digits.chars().flat_map(|digit| [digit; 2]).collect() } else { digits }
}
