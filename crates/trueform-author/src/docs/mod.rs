//! The documentation tree that the registries show.

mod layout;
mod markdown;
mod members;
mod page;
mod sources;
mod template;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use trueform_contract::{Catalog, ProviderSchema, Schema};
use trueform_value::{Code, Diagnostic, file_error};

use self::layout::{TemplateFile, Templates};
use self::page::{Page, Section};
pub use self::sources::Sources;
use crate::{Name, read_text, write_file};

/// Only a file with this line or the next is ever overwritten or removed.
const MARK: &str =
    "# Written by `trueform docs`. Edit the provider or its examples, and run that again.";
const TEMPLATE_MARK: &str =
    "Written by `trueform docs` from a template. Edit that, and run the command again.";

const GUIDES: &str = "guides";

/// Every page of a provider, by its path within the tree.
pub struct Tree(BTreeMap<PathBuf, String>);

type Pages = Vec<(String, Page)>;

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
    /// The pages for `schema`, with whatever `sources` hold where tfplugindocs would look.
    pub fn of(name: &Name, schema: &ProviderSchema, sources: &Sources) -> Result<Self, Diagnostic> {
        let mut templates = Templates::load(sources)?;
        let mut tree = BTreeMap::new();
        let mut add = |path: PathBuf, page: Page, template: Option<&TemplateFile>| {
            let text = match template {
                Some(template) => template.render(&path, &page.into_fields(), sources)?,
                None => page.into_text(),
            };
            tree.insert(path, text);
            Ok::<_, Diagnostic>(())
        };
        let index = Page::index(name, &schema.provider, sources)?;
        add("index.md".into(), index, templates.take("index").as_ref())?;
        for (section, pages) in generate(name, schema, sources)? {
            let shared = templates.take(section.folder);
            for (full, page) in pages {
                let short = short_name(name, section, &full)?;
                let own = templates.take_own(section, short, &full)?;
                let path = Path::new(section.folder).join(format!("{short}.md"));
                add(path, page, own.as_ref().or(shared.as_ref()))?;
            }
        }
        for (path, guide) in templates.into_guides()? {
            let text = guide.render(&path, &page::provider_fields(name), sources)?;
            tree.insert(path, text);
        }
        Ok(Self(tree))
    }

    /// How the tree in `folder` differs from this one. A file that someone wrote there is no part
    /// of it.
    pub fn compare(&self, folder: &Path) -> Result<Vec<Stale>, Diagnostic> {
        let mut stale = Vec::new();
        for (path, page) in &self.0 {
            match read_text(&folder.join(path))? {
                None => stale.push(Stale::Missing(path.clone())),
                Some(text) if text == *page => {}
                Some(text) if is_ours(path, &text) => stale.push(Stale::Outdated(path.clone())),
                Some(_) => {
                    let why = "`trueform docs` did not write it, and will not overwrite it. Move \
                               what it says into descriptions or a template, and delete it";
                    return Err(file_error(folder.join(path), why));
                }
            }
        }
        for section in Section::ALL.map(|section| section.folder).into_iter().chain([GUIDES]) {
            for file in fs::read_dir(folder.join(section)).into_iter().flatten().flatten() {
                let path = Path::new(section).join(file.file_name());
                let is_ours =
                    || matches!(read_text(&file.path()), Ok(Some(text)) if is_ours(&path, &text));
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

/// A guide comes only from a template, so one with the other mark began as someone's copy of a page.
fn is_ours(path: &Path, text: &str) -> bool {
    text.contains(TEMPLATE_MARK) || text.contains(MARK) && !path.starts_with(GUIDES)
}

/// The name of a type's page, without its extension.
fn short_name<'a>(
    provider: &Name,
    section: &Section,
    full: &'a str,
) -> Result<&'a str, Diagnostic> {
    // A name is the provider's to choose, and must not lead out of the tree.
    if !full.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-')) {
        let detail = format!("The provider has a type called {full:?}.");
        return Err(Diagnostic::error(Code::Authoring, "Invalid name", detail));
    }
    Ok(match full.strip_prefix(&format!("{provider}_")) {
        Some(short) if section.is_prefixed => short,
        _ => full,
    })
}

/// The page of each type and function, with its full name, by section.
fn generate(
    name: &Name,
    schema: &ProviderSchema,
    sources: &Sources,
) -> Result<Vec<(&'static Section, Pages)>, Diagnostic> {
    let mut all = Vec::new();
    for (section, catalog) in sections(schema) {
        let mut pages = Pages::new();
        for full in catalog.names() {
            let Some(schema) = catalog.get(full).transpose()? else { continue };
            pages.push((full.to_string(), Page::of_type(name, section, full, &schema, sources)?));
        }
        all.push((section, pages));
    }
    let mut pages = Pages::new();
    for full in schema.functions.names() {
        let Some(function) = schema.functions.get(full).transpose()? else { continue };
        pages.push((full.to_string(), Page::of_function(name, full, &function, sources)?));
    }
    all.push((&Section::FUNCTIONS, pages));
    Ok(all)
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
