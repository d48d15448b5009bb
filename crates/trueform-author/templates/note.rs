use trueform::Resource;
use trueform::rest::Rest;

/// A note.
#[derive(Resource)]
#[tf(rest = "/notes/{id}", api_case = "camelCase")]
pub struct Note {
    #[tf(output, id)]
    id: u64,
    /// What it is about.
    #[tf(length = 1..=64)]
    title: String,
    /// What it says.
    text: Option<String>,
    /// Whether it is shown first.
    #[tf(default)]
    is_pinned: bool,
}

impl Rest for Note {}
