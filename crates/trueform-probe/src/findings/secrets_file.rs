//! The files that give the scripts their secrets. They lie outside the folder that is published.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use trueform_os::file::{self, Access};
use trueform_os::path::canonicalize;
use trueform_value::{Text, Value, json};

/// Stores the variables that are not ephemeral in `dir`, and gives the file's absolute path.
///
/// A finding that the user has kept may still need an earlier file, so none is ever changed. One
/// that has the same values is used again, and otherwise the new one is called `name`.
pub(super) fn store(
    dir: &Path,
    name: &str,
    variables: &BTreeMap<Text, Value>,
) -> io::Result<Option<PathBuf>> {
    let mut encoded = BTreeMap::new();
    for (name, value) in variables.iter().filter(|(_, value)| !value.marks().is_ephemeral()) {
        let value = json::encode(value, value.ty()).map_err(io::Error::other)?;
        encoded.insert(name.to_string(), value);
    }
    if encoded.is_empty() {
        return Ok(None);
    }
    let text = serde_json::to_string_pretty(&encoded)? + "\n";
    file::create_private_folders(dir)?;
    let dir = canonicalize(dir)?;
    for entry in fs::read_dir(&dir)? {
        let path = entry?.path();
        if fs::read(&path).is_ok_and(|stored| stored == text.as_bytes()) {
            return Ok(Some(path));
        }
    }
    let path = dir.join(format!("{name}.tfvars.json"));
    let mut file = file::create_new(&path, Access::Private)?;
    file.write_all(text.as_bytes())?;
    Ok(Some(path))
}
