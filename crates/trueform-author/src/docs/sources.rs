//! The author's own files, and what a template is told of the examples among them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use trueform_value::{Diagnostic, file_error};

use super::template::{Datum, Fields};
use crate::read_text;

/// Where the author's files are, in tfplugindocs' layout. A folder that is missing counts as empty.
pub struct Sources {
    /// What the other two, and the paths in templates, are relative to.
    pub root: PathBuf,
    /// The configurations and commands that pages show.
    pub examples: PathBuf,
    /// The author's own pages.
    pub templates: PathBuf,
}

impl Sources {
    /// The folders `examples` and `templates` in `root`.
    pub fn in_folder(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), examples: "examples".into(), templates: "templates".into() }
    }
}

/// The folder of one page's examples.
pub(super) struct Examples<'a> {
    root: &'a Path,
    folder: PathBuf,
}

impl<'a> Examples<'a> {
    pub(super) fn new(sources: &'a Sources, folder: impl AsRef<Path>) -> Self {
        Self { root: &sources.root, folder: sources.examples.join(folder) }
    }

    pub(super) fn read(&self, file: &str) -> Result<Option<String>, Diagnostic> {
        read_text(&self.root.join(&self.folder).join(file))
    }

    /// One field that says whether there is such a `file`, and one with its path.
    pub(super) fn file_fields(&self, file: &str, has: &'static str, path: &'static str) -> Fields {
        let exists = self.root.join(&self.folder).join(file).is_file();
        let text = if exists { self.path_of(file) } else { "".into() };
        Fields::from([(has, exists.into()), (path, text)])
    }

    /// The fields for an example such as `resource.tf`, and for others such as `resource-2.tf`.
    pub(super) fn fields(&self, main: &str) -> Result<Fields, Diagnostic> {
        let (stem, extension) = main.split_at(main.find('.').unwrap_or(0));
        let mut files = file_names(&self.root.join(&self.folder))?;
        files.retain(|file| file.starts_with(stem) && file.ends_with(extension));
        let paths = Vec::from_iter(files.iter().map(|file| self.path_of(file)));
        let mut fields = self.file_fields(main, "HasExample", "ExampleFile");
        fields.insert("HasExamples", Datum::Bool(!paths.is_empty()));
        fields.insert("ExampleFiles", Datum::List(paths));
        Ok(fields)
    }

    fn path_of(&self, file: &str) -> Datum {
        self.folder.join(file).display().to_string().into()
    }
}

/// The names in `folder`, in order, without those of hidden files and editors' backups.
pub(super) fn file_names(folder: &Path) -> Result<Vec<String>, Diagnostic> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(|cause| file_error(folder, cause))?,
    };
    let mut names = Vec::new();
    for entry in entries {
        let name = entry.map_err(|cause| file_error(folder, cause))?.file_name();
        names.push(name.to_string_lossy().into_owned());
    }
    names.retain(|name| !name.starts_with(['.', '#']) && !name.ends_with('~'));
    names.sort();
    Ok(names)
}
