//! The documentation tree that the registries show.

mod members;
mod page;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use trueform_contract::{Catalog, ProviderSchema, Schema};
use trueform_value::{Code, Diagnostic, file_error};

use self::page::{Page, Section};
use crate::{Name, read_text, write_file};

/// Only a file with this line is ever overwritten or removed.
const MARK: &str =
    "# Written by `trueform docs`. Edit the provider or its examples, and run that again.";

/// Every page of a provider, by its path within the tree.
pub struct Tree(BTreeMap<PathBuf, String>);

/// A file that is not as it should be.
#[derive(Debug, PartialEq, Eq)]
pub enum Stale {
    /// There should be one.
    Missing(PathBuf),
    /// It says something else.
    Outdated(PathBuf),
    /// It is about something that the provider no longer has.
    Obsolete(PathBuf),
}

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(path) => write!(f, "+ {}", path.display()),
            Self::Outdated(path) => write!(f, "~ {}", path.display()),
            Self::Obsolete(path) => write!(f, "- {}", path.display()),
        }
    }
}

impl Tree {
    /// The pages for `schema`, with whatever `examples` holds where tfplugindocs would look.
    pub fn of(name: &Name, schema: &ProviderSchema, examples: &Path) -> Result<Self, Diagnostic> {
        let index = Page::index(name, &schema.provider, examples)?;
        let mut pages = BTreeMap::from([("index.md".into(), index)]);
        let mut add = |section: &Section, full: &str, page| {
            // A name is the provider's to choose, and must not lead out of the tree.
            if !full.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-')) {
                let detail = format!("The provider has a type called {full:?}.");
                return Err(Diagnostic::error(Code::Authoring, "Invalid name", detail));
            }
            let short = match full.strip_prefix(&format!("{name}_")) {
                Some(short) if section.is_prefixed => short,
                _ => full,
            };
            let path = Path::new(section.folder).join(format!("{short}.md"));
            pages.insert(path, page);
            Ok(())
        };
        for (section, catalog) in sections(schema) {
            for full in catalog.names() {
                let Some(schema) = catalog.get(full).transpose()? else { continue };
                add(section, full, Page::of_type(name, section, full, &schema, examples)?)?;
            }
        }
        for full in schema.functions.names() {
            let Some(function) = schema.functions.get(full).transpose()? else { continue };
            add(&Section::FUNCTIONS, full, Page::of_function(name, full, &function, examples)?)?;
        }
        Ok(Self(pages))
    }

    /// How the tree in `folder` differs from this one. Guides, and any other file that someone
    /// wrote, are no part of it.
    pub fn compare(&self, folder: &Path) -> Result<Vec<Stale>, Diagnostic> {
        let mut stale = Vec::new();
        for (path, page) in &self.0 {
            match read_text(&folder.join(path))? {
                None => stale.push(Stale::Missing(path.clone())),
                Some(text) if text == *page => {}
                Some(text) if text.contains(MARK) => stale.push(Stale::Outdated(path.clone())),
                Some(_) => {
                    let why = "`trueform docs` did not write it, and will not overwrite it. Move \
                               what it says into descriptions or a guide, and delete it";
                    return Err(file_error(folder.join(path), why));
                }
            }
        }
        for section in Section::ALL {
            for file in fs::read_dir(folder.join(section.folder)).into_iter().flatten().flatten() {
                let path = Path::new(section.folder).join(file.file_name());
                let is_ours =
                    || matches!(read_text(&file.path()), Ok(Some(text)) if text.contains(MARK));
                // A copy such as `queue.md.orig` has the mark too, but is the user's.
                let is_page = path.extension().is_some_and(|extension| extension == "md");
                if is_page && !self.0.contains_key(&path) && is_ours() {
                    stale.push(Stale::Obsolete(path));
                }
            }
        }
        Ok(stale)
    }

    /// Brings the tree in `folder` up to date, and says what was not.
    pub fn write(&self, folder: &Path) -> Result<Vec<Stale>, Diagnostic> {
        let stale = self.compare(folder)?;
        for Stale::Missing(path) | Stale::Outdated(path) | Stale::Obsolete(path) in &stale {
            let file = folder.join(path);
            match self.0.get(path) {
                Some(page) => write_file(&file, page)?,
                None => fs::remove_file(&file).map_err(|cause| file_error(&file, cause))?,
            }
        }
        Ok(stale)
    }
}

fn sections(schema: &ProviderSchema) -> [(&'static Section, &Catalog<Schema>); 5] {
    [
        (&Section::RESOURCES, &schema.resources),
        (&Section::DATA_SOURCES, &schema.data_sources),
        (&Section::EPHEMERALS, &schema.ephemeral_resources),
        (&Section::ACTIONS, &schema.actions),
        (&Section::LISTS, &schema.lists),
    ]
}
