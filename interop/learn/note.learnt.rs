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
    #[tf(ignore_case, cleared = empty)]
    mood: Option<String>,
    #[tf(unordered, cleared = empty)] // The server sorts these.
    tags: Option<Vec<String>>,
    #[tf(range = -1..=1000, server_default = 5, sentinel = -1)]
    priority: Option<i64>,
    password: trueform::Unreadable<Option<String>>,
    #[tf(replace)]
    flavour: Option<String>,
    #[tf(cleared = empty)]
    comment: Option<String>,
    #[tf(server_default = false, update_only)]
    pinned: Option<bool>,
    /// The server drops this, and always answers with an empty one.
    footer: Option<String>,
    #[tf(output, once)]
    ticket: Option<String>,
}

impl Rest for Note {}
