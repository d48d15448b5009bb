//! A new provider's repository.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use trueform_value::{Code, Diagnostic, file_error};

use crate::openapi::Api;
use crate::{Name, write_file};

macro_rules! templates {
    ($($path:literal: $template:literal,)*) => {
        [$(($path, include_str!(concat!("../templates/", $template)))),*]
    };
}

/// What every new provider has.
const COMMON: [(&str, &str); 3] = templates! {
    ".gitignore": "gitignore",
    ".github/workflows/release.yml": "release.yml",
    "src/main.rs": "main.rs",
};

/// The rest of one that is made from an API's document, besides what is written for that API.
const FOR_DOCUMENT: [(&str, &str); 3] = templates! {
    "Cargo.toml": "openapi/manifest.toml",
    "README.md": "openapi/README.md",
    "examples/provider/provider.tf": "openapi/provider.tf",
};

/// The rest of one that starts from the sample.
const FOR_SAMPLE: [(&str, &str); 9] = templates! {
    "Cargo.toml": "manifest.toml",
    "README.md": "README.md",
    "src/lib.rs": "lib.rs",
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
/// that folder. The provider is for `api`, or else for a sample API.
pub fn create(
    parent: &Path,
    name: &Name,
    namespace: &str,
    sdk: &Sdk,
    api: Option<&Api>,
) -> Result<PathBuf, Diagnostic> {
    let dependency = |name| {
        let (kind, place) = sdk.source(name);
        format!("{kind} = {place}")
    };
    let (cli_kind, cli_place) = sdk.source("trueform-cli");
    let source = format!("{namespace}/{name}");
    let values = [
        ("__name__", name.to_string()),
        ("__crate__", name.binary().replace('-', "_")),
        ("__variable__", name.variable()),
        ("__source__", source.clone()),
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
    let own = if api.is_some() { &FOR_DOCUMENT[..] } else { &FOR_SAMPLE[..] };
    for (path, text) in COMMON.iter().chain(own) {
        write_file(&root.join(fill(path)), fill(text))?;
    }
    // These hold the document's text, so nothing in them is taken for a blank.
    for (path, text) in api.iter().flat_map(|api| api.files(name, &source)) {
        write_file(&root.join(path), text)?;
    }
    Ok(root)
}
