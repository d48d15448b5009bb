//! The files that a plan rests on, as a saved plan lists them.

use serde::{Deserialize, Serialize};
use trueform_lang::{FileAnswer, FileRead};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredFile {
    path: String,
    read: Question,
    sha256: String,
    sensitive: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Question {
    Contents,
    Existence,
    Matches(String),
}

impl From<(&FileRead, &FileAnswer)> for StoredFile {
    fn from((read, answer): (&FileRead, &FileAnswer)) -> Self {
        let question = match read {
            FileRead::Contents(_) => Question::Contents,
            FileRead::Existence(_) => Question::Existence,
            FileRead::Listing(_, pattern) => Question::Matches(pattern.clone()),
        };
        Self {
            path: read.path().into(),
            read: question,
            sha256: answer.digest.clone(),
            sensitive: answer.is_sensitive,
        }
    }
}

impl From<StoredFile> for (FileRead, FileAnswer) {
    fn from(StoredFile { path, read, sha256, sensitive }: StoredFile) -> Self {
        let read = match read {
            Question::Contents => FileRead::Contents(path),
            Question::Existence => FileRead::Existence(path),
            Question::Matches(pattern) => FileRead::Listing(path, pattern),
        };
        (read, FileAnswer { digest: sha256, is_sensitive: sensitive })
    }
}
