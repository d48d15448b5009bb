//! A provider from an API's OpenAPI document.
//!
//! `document` reads what the document says, `design` decides what the provider is, and `write`
//! turns that into files. Text from the document becomes source only in `write`, which escapes it.

mod design;
mod document;
mod names;
mod write;

use std::path::Path;
use std::str::FromStr;

use trueform_value::{Code, Diagnostic};

use crate::Name;
use design::Design;
use document::Document;

/// A provider for the API that a document describes.
pub struct Api(Design);

impl Api {
    /// Designs the provider `name`, with the resources in `picks`, or else all that it can find.
    pub fn read(file: &Path, name: &Name, picks: &[Pick]) -> Result<Self, Diagnostic> {
        let document = Document::read(file)?;
        let design = Design::of(&document, name, picks);
        let design = document.within_budget().and(design).map_err(|Gap(why)| {
            let detail = format!("{}: {}", file.display(), write::printable(&why));
            Diagnostic::error(Code::Authoring, "Cannot make a provider from the document", detail)
        })?;
        Ok(Self(design))
    }

    /// Its resources, and what it could not express, for a terminal.
    pub fn summary(&self, name: &Name) -> String {
        write::summary(&self.0, name)
    }

    /// The path and the text of each file that depends on the document.
    pub(crate) fn files(&self, name: &Name, source: &str) -> Vec<(String, String)> {
        write::files(&self.0, name, source)
    }
}

/// A resource that the author asks for, as `TYPE=ITEM_PATH`.
#[derive(Clone, Debug)]
pub struct Pick {
    name: String,
    path: String,
}

/// Text that is not a [`Pick`].
#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a type and the path of one object, as in label=/projects/{{project}}/labels/{{id}}. \
     A type begins with a letter, and has up to 60 lower-case letters, digits and single underscores"
)]
pub struct InvalidPick(String);

impl FromStr for Pick {
    type Err = InvalidPick;

    fn from_str(text: &str) -> Result<Self, InvalidPick> {
        match text.split_once('=') {
            Some((name, path)) if names::is_type_name(name) && path.starts_with('/') => {
                Ok(Self { name: name.to_owned(), path: path.to_owned() })
            }
            _ => Err(InvalidPick(text.to_owned())),
        }
    }
}

/// Why a part of the document cannot be used, as a clause for the author.
#[derive(Clone, Debug)]
struct Gap(String);

impl Gap {
    fn new(why: impl Into<String>) -> Self {
        Self(why.into())
    }
}
