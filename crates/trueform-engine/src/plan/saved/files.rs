//! The files that a plan rests on, as a saved plan lists them.

use serde::{Deserialize, Serialize};
use trueform_lang::{FileAnswer, FileRead};

#[derive(Serialize, Deserialize)]
pub(super) struct SavedFile {
    path: String,
    read: Question,
    sha256: String,
    sensitive: bool,
    other_paths: Vec<String>,
    put_off: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Question {
    Contents,
    Existence,
    Matches(String),
}

impl From<(&FileRead, &FileAnswer)> for SavedFile {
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
            other_paths: answer.other_paths.clone(),
            put_off: answer.is_put_off,
        }
    }
}

impl From<SavedFile> for (FileRead, FileAnswer) {
    fn from(file: SavedFile) -> Self {
        let SavedFile { path, read, sha256, sensitive, other_paths, put_off } = file;
        let read = match read {
            Question::Contents => FileRead::Contents(path),
            Question::Existence => FileRead::Existence(path),
            Question::Matches(pattern) => FileRead::Listing(path, pattern),
        };
        let answer = FileAnswer {
            digest: sha256,
            other_paths,
            is_sensitive: sensitive,
            is_put_off: put_off,
        };
        (read, answer)
    }
}
