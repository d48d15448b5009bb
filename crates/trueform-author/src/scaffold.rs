//! A new provider's repository.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use trueform_value::{Code, Diagnostic, file_error};

use crate::{Name, write_file};

macro_rules! templates {
    ($($path:literal: $template:literal,)*) => {
        [$(($path, include_str!(concat!("../templates/", $template)))),*]
    };
}

const FILES: [(&str, &str); 12] = templates! {
    "Cargo.toml": "manifest.toml",
    "README.md": "README.md",
    ".gitignore": "gitignore",
    ".github/workflows/release.yml": "release.yml",
    "src/lib.rs": "lib.rs",
    "src/main.rs": "main.rs",
    "src/note.rs": "note.rs",
    "tests/note.rs": "test.rs",
    "examples/fake_api.rs": "fake_api.rs",
    "examples/provider/provider.tf": "provider.tf",
    "examples/resources/__name___note/resource.tf": "resource.tf",
    "examples/resources/__name___note/import.sh": "import.sh",
};

/// Where a new provider gets trueform's crates.
pub enum Sdk {
    /// A checkout of trueform's repository, by its absolute path.
    Checkout(PathBuf),
    /// The URL of that repository.
    Git(String),
}

impl Sdk {
    /// The git URL or the folder that `place` names.
    pub fn at(place: &str) -> Result<Self, Diagnostic> {
        if place.contains("://") {
            return Ok(Self::Git(place.to_owned()));
        }
        let checkout = trueform_os::path::canonicalize(place).ok();
        let checkout = checkout.filter(|root| root.join("crates/trueform/Cargo.toml").is_file());
        checkout.map(Self::Checkout).ok_or_else(|| {
            let detail = format!(
                "{place} is not a checkout of trueform. Give -sdk the path of one, or the URL of \
                 its git repository."
            );
            Diagnostic::error(Code::Authoring, "Cannot find the SDK", detail)
        })
    }

    /// How to get one of the crates: `path` or `git`, and its value as a quoted string, which TOML
    /// and YAML read as JSON does.
    fn source(&self, name: &str) -> (&str, Json) {
        match self {
            Self::Checkout(root) => {
                ("path", root.join("crates").join(name).to_string_lossy().into())
            }
            Self::Git(url) => ("git", url.as_str().into()),
        }
    }
}

/// Writes the repository of the provider `namespace/name` as a new folder in `parent`, and returns
/// that folder.
pub fn create(
    parent: &Path,
    name: &Name,
    namespace: &str,
    sdk: &Sdk,
) -> Result<PathBuf, Diagnostic> {
    let dependency = |name| {
        let (kind, place) = sdk.source(name);
        format!("{kind} = {place}")
    };
    let (cli_kind, cli_place) = sdk.source("trueform-cli");
    let values = [
        ("__name__", name.to_string()),
        ("__crate__", name.binary().replace('-', "_")),
        ("__variable__", name.to_string().replace('-', "_").to_uppercase()),
        ("__source__", format!("{namespace}/{name}")),
        ("__cli_kind__", cli_kind.to_owned()),
        ("__cli_place__", cli_place.to_string()),
        ("__sdk__", dependency("trueform")),
        ("__test_kit__", dependency("trueform-test")),
    ];
    let fill = |text: &str| {
        values.iter().fold(text.to_owned(), |text, (blank, value)| text.replace(blank, value))
    };
    let root = parent.join(name.binary());
    fs::create_dir(&root).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => {
            let detail = format!(
                "{} already exists, and was left as it is. Choose another name, or move it away.",
                root.display()
            );
            Diagnostic::error(Code::Authoring, "The provider's folder is taken", detail)
        }
        _ => file_error(&root, cause),
    })?;
    FILES.iter().try_for_each(|(path, text)| write_file(&root.join(fill(path)), fill(text)))?;
    Ok(root)
}
