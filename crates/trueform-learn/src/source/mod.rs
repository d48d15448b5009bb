//! A provider's Rust files, as they were at the start and with any set of changes.

mod edit;
mod index;
mod options;
mod outline;

use std::fs;
use std::path::{Path, PathBuf};

use trueform_value::{Code, Diagnostic, file_error};
use walkdir::WalkDir;

pub(crate) use edit::Change;
pub(crate) use index::{Index, ItemId, Place};
use outline::outline;
pub(crate) use outline::{Derive, Field, Item};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(crate) struct Sources {
    folder: PathBuf,
    files: Vec<File>,
}

struct File {
    /// Relative to the provider's folder.
    path: PathBuf,
    /// A byte order mark, or nothing. It is in neither of the texts.
    prefix: &'static str,
    original: String,
    /// What is on the disk.
    current: String,
}

impl Sources {
    /// Reads each file under `folder/src` that derives anything.
    pub(crate) fn read(folder: &Path) -> Result<Self, Diagnostic> {
        let src = folder.join("src");
        let mut files = Vec::new();
        for entry in WalkDir::new(&src).sort_by_file_name() {
            let entry = entry.map_err(|cause| file_error(&src, cause))?;
            let path = entry.path();
            if path.extension().is_none_or(|extension| extension != "rs") || !path.is_file() {
                continue;
            }
            let saved = fs::read_to_string(path).map_err(|cause| file_error(path, cause))?;
            if saved.contains("derive") {
                files.push(File::new(path.strip_prefix(folder).unwrap_or(path), &saved));
            }
        }
        Ok(Self { folder: folder.into(), files })
    }

    /// The items as the files now have them.
    pub(crate) fn index(&self) -> Result<Index, Diagnostic> {
        let items = self.files.iter().map(|file| file.outline(&file.current));
        items.collect::<Result<_, _>>().map(Index)
    }

    /// Makes each file its original text with `changes`, and no others.
    pub(crate) fn rewrite<'a>(
        &mut self,
        changes: impl IntoIterator<Item = (Place, &'a Change)>,
    ) -> Result<(), Diagnostic> {
        let texts = self.texts_with(changes)?;
        let folder = &self.folder;
        self.files.iter_mut().zip(texts).try_for_each(|(file, text)| file.save(folder, text))
    }

    /// The items as they would be after [`Self::rewrite`].
    pub(crate) fn index_with<'a>(
        &self,
        changes: impl IntoIterator<Item = (Place, &'a Change)>,
    ) -> Result<Index, Diagnostic> {
        let texts = self.texts_with(changes)?;
        let items = self.files.iter().zip(&texts).map(|(file, text)| file.outline(text));
        items.collect::<Result<_, _>>().map(Index)
    }

    fn texts_with<'a>(
        &self,
        changes: impl IntoIterator<Item = (Place, &'a Change)>,
    ) -> Result<Vec<String>, Diagnostic> {
        let mut texts: Vec<_> = self.files.iter().map(|file| file.original.clone()).collect();
        for (place, change) in changes {
            let id =
                if let Change::SetOnResource(_) = change { place.resource } else { place.owner };
            let text = &mut texts[id.file];
            if let Some(item) = self.files[id.file].outline(text)?.get(id.item) {
                *text = change.apply(text, item, place.field);
            }
        }
        Ok(texts)
    }

    /// The file and the line of a field, as in `src/label.rs:12`.
    pub(crate) fn location(&self, index: &Index, place: Place) -> String {
        let file = &self.files[place.owner.file];
        let line = file.current[..index.field(place).start].matches('\n').count() + 1;
        format!("{}:{line}", trueform_os::path::slashed(&file.path))
    }
}

impl File {
    fn new(path: &Path, saved: &str) -> Self {
        let (prefix, text) = match saved.strip_prefix(BYTE_ORDER_MARK) {
            Some(text) => (BYTE_ORDER_MARK, text),
            None => ("", saved),
        };
        Self { path: path.into(), prefix, original: text.into(), current: text.into() }
    }

    fn outline(&self, text: &str) -> Result<Vec<Item>, Diagnostic> {
        outline(text).map_err(|cause| {
            let line = cause.span().start().line;
            let detail = format!("{}:{line}: {cause}.", self.path.display());
            Diagnostic::error(Code::Authoring, "Cannot read the provider's source", detail)
        })
    }

    fn save(&mut self, folder: &Path, text: String) -> Result<(), Diagnostic> {
        if text == self.current {
            return Ok(());
        }
        let path = folder.join(&self.path);
        let failed = |cause| file_error(&path, cause);
        if fs::read(&path).map_err(failed)? != [self.prefix, &self.current].concat().as_bytes() {
            let detail = format!(
                "{} has been changed since this run read it, and was left as it is. Check the \
                 edits that have been made so far, and run the command again.",
                self.path.display()
            );
            return Err(Diagnostic::error(Code::Authoring, "The source has changed", detail));
        }
        let contents = [self.prefix, &text].concat();
        trueform_os::atomic::rewrite(&path, contents.as_bytes()).map_err(failed)?;
        self.current = text;
        Ok(())
    }
}
