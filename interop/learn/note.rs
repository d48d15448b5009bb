//! A note, declared as the API's document has it. The server has habits of its own.

use std::time::Duration;

use trueform::Resource;
use trueform::rest::Rest;

#[derive(Resource)]
#[tf(rest = "/notes/{id}", lag = Duration::from_millis(300))]
pub(crate) struct Note {
    #[tf(output, id)]
    id: u64,
    name: String,
    /// The server lower-cases this.
    mood: Option<String>,
    #[tf(ordered)] // The server sorts these.
    tags: Option<Vec<String>>,
    #[tf(range = -1..=1000)]
    priority: Option<i64>,
    password: Option<String>,
    flavour: Option<String>,
    comment: Option<String>,
    pinned: Option<bool>,
    /// The server drops this, and always answers with an empty one.
    footer: Option<String>,
    #[tf(output)]
    ticket: Option<String>,
}

impl Rest for Note {}
