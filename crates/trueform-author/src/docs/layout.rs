//! The folder of templates, and which page each file in it is for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use trueform_value::{Code, Diagnostic, file_error};

use super::page::Section;
use super::sources::{Sources, file_names};
use super::template::{Fault, Fields, Template};
use super::{GUIDES, TEMPLATE_MARK};
use crate::read_text;

/// The ways in which the name of a page can end, before any `.tmpl`.
const EXTENSIONS: [&str; 4] = [".html.markdown", ".html.md", ".markdown", ".md"];

const NOT_A_PAGE: &str = "\
this is not the template of any page. Those are index.md, guides/NAME.md, resources.md, \
resources/NAME.md and likewise for the other kinds, each with `.tmpl` or without. Put any other \
file straight into the folder of pages";

/// The author's files that are yet to be used, by their paths with no extension.
pub(super) struct Templates(BTreeMap<String, TemplateFile>);

/// A template, or a page that is copied.
pub(super) struct TemplateFile {
    path: PathBuf,
    template: Template,
}

impl Templates {
    pub(super) fn load(sources: &Sources) -> Result<Self, Diagnostic> {
        let root = sources.root.join(&sources.templates);
        let is_section = |name: &str| Section::ALL.iter().any(|section| section.folder == name);
        let mut templates = Self(BTreeMap::new());
        for name in file_names(&root)? {
            let path = root.join(&name);
            if is_section(&name) || name == GUIDES {
                for name_inside in file_names(&path)? {
                    let file = path.join(&name_inside);
                    let stem = stem(&name_inside).ok_or_else(|| file_error(&file, NOT_A_PAGE))?;
                    templates.add(format!("{name}/{stem}"), file)?;
                }
                continue;
            }
            match stem(&name) {
                Some(stem) if is_section(stem) || stem == "index" => {
                    templates.add(stem.into(), path)?
                }
                _ => return Err(file_error(path, NOT_A_PAGE)),
            }
        }
        Ok(templates)
    }

    fn add(&mut self, key: String, path: PathBuf) -> Result<(), Diagnostic> {
        if let Some(other) = self.0.get(&key) {
            return Err(other.duplicates(&path));
        }
        let text = read_text(&path)?.ok_or_else(|| file_error(&path, "it links to nothing"))?;
        // Some editors end lines with a carriage return alone.
        let text = text.replace('\r', "\n");
        let template = if path.extension().is_some_and(|extension| extension == "tmpl") {
            Template::parse(&text).map_err(|fault| invalid(&path, fault, ""))?
        } else {
            Template::verbatim(text)
        };
        self.0.insert(key, TemplateFile { path, template });
        Ok(())
    }

    /// Takes out the file with a `key` such as `index` or `resources`.
    pub(super) fn take(&mut self, key: &str) -> Option<TemplateFile> {
        self.0.remove(key)
    }

    /// Takes out the file of one type, whose name may have the provider's prefix or not.
    pub(super) fn take_own(
        &mut self,
        section: &Section,
        short: &str,
        full: &str,
    ) -> Result<Option<TemplateFile>, Diagnostic> {
        let folder = section.folder;
        match [short, full].map(|name| self.take(&format!("{folder}/{name}"))) {
            [Some(one), Some(other)] => Err(one.duplicates(&other.path)),
            [one, other] => Ok(one.or(other)),
        }
    }

    /// The guides, by their paths among the pages. Every other file must have been taken out.
    pub(super) fn into_guides(self) -> Result<Vec<(PathBuf, TemplateFile)>, Diagnostic> {
        let guide = |(key, file): (String, TemplateFile)| match key.split_once('/') {
            Some((GUIDES, name)) => Ok((Path::new(GUIDES).join(format!("{name}.md")), file)),
            _ => Err(file_error(
                file.path,
                "the provider has nothing of this kind and name. Rename the file, or delete it",
            )),
        };
        self.0.into_iter().map(guide).collect()
    }
}

impl TemplateFile {
    /// The page at `page`, with the mark that lets it be rewritten.
    pub(super) fn render(
        &self,
        page: &Path,
        fields: &Fields,
        sources: &Sources,
    ) -> Result<String, Diagnostic> {
        let text = self.template.render(fields, &sources.root).map_err(|fault| {
            invalid(&self.path, fault, &format!(" This was for the page {}.", page.display()))
        })?;
        let text = text.replace("\r\n", "\n");
        // The registries read front matter only at the very start of a page.
        Ok(match text.split_once('\n') {
            Some((first, rest)) if first.trim_end() == "---" => {
                format!("---\n# {TEMPLATE_MARK}\n{rest}")
            }
            _ => format!("<!-- {TEMPLATE_MARK} -->\n\n{text}"),
        })
    }

    fn duplicates(&self, other: &Path) -> Diagnostic {
        file_error(other, format!("{} is for the same page. Keep one", self.path.display()))
    }
}

fn stem(file_name: &str) -> Option<&str> {
    let name = file_name.strip_suffix(".tmpl").unwrap_or(file_name);
    EXTENSIONS.iter().find_map(|extension| name.strip_suffix(extension))
}

fn invalid(path: &Path, Fault { line, why }: Fault, context: &str) -> Diagnostic {
    let detail = format!("{}:{line}: {why}.{context}", path.display());
    Diagnostic::error(Code::Authoring, "Invalid template", detail)
}
