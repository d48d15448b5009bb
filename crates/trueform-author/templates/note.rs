use std::fs;
use std::io::{ErrorKind, Write};

use trueform::{Context, Created, Found, Lifecycle, Resource, Result};

use crate::Client;

/// A note.
#[derive(Resource)]
pub struct Note {
    /// The name of its file.
    #[tf(id, replace, pattern = "[a-z0-9-]{1,64}")]
    title: String,
    /// What it says.
    text: String,
    /// How many words that is.
    #[tf(output, predict = count_words(&text))]
    words: usize,
}

fn count_words(text: &str) -> usize {
    text.split_whitespace().count()
}

impl Lifecycle for Note {
    type Client = Client;

    async fn create(cx: &Context<Client>, want: NoteInput) -> Result<Created<Self>> {
        fs::File::create_new(cx.dir.join(&want.title))?.write_all(want.text.as_bytes())?;
        Ok(Created::Accepted(want.title))
    }

    async fn read(cx: &Context<Client>, title: &NoteId) -> Result<Found<Self>> {
        let text = match fs::read_to_string(cx.dir.join(title)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Found::Gone),
            text => text?,
        };
        let title = title.clone();
        let words = count_words(&text);
        Ok(Found::Ready(Self { title, text, words }))
    }

    async fn update(cx: &Context<Client>, title: &NoteId, change: NoteChange) -> Result<()> {
        Ok(fs::write(cx.dir.join(title), change.text.wanted())?)
    }

    async fn delete(cx: &Context<Client>, title: &NoteId) -> Result<()> {
        Ok(fs::remove_file(cx.dir.join(title))?)
    }
}
