//! Functions on paths as text.

use std::path::{MAIN_SEPARATOR, Path};

use trueform_value::Type;

use super::signature::{Call, Outcome, STRING};
use super::{Library, string};
use crate::Origin;

pub(super) fn declare(library: &mut Library) {
    let mut unary = |name, body| {
        library.fixed(name, &[STRING], Type::String, body);
    };
    unary("abspath", abspath);
    unary("basename", |call| {
        let last = call.text(0).rsplit('/').find(|part| !part.is_empty());
        string(last.unwrap_or(if call.text(0).is_empty() { "." } else { "/" }))
    });
    unary("dirname", |call| string(clean(call.text(0).trim_end_matches(|c| c != '/'))));
    unary("pathexpand", pathexpand);
}

/// The shortest path that names the same file, going by its text alone.
pub(super) fn clean(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.pop_if(|last| *last != "..").is_some() || !root.is_empty() => {}
            _ => parts.push(part),
        }
    }
    if root.is_empty() && parts.is_empty() {
        ".".into()
    } else {
        format!("{root}{}", parts.join("/"))
    }
}

fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

pub(super) fn expand_home(path: &str) -> Outcome<String> {
    match path.strip_prefix('~') {
        None => Ok(path.to_owned()),
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
            let home = std::env::home_dir().ok_or("the home directory is not known")?;
            Ok(clean(&format!("{}/{rest}", slashed(&home))))
        }
        Some(_) => Err("only your own home directory, `~`, can be expanded".into()),
    }
}

fn pathexpand(call: &mut Call) -> Outcome {
    call.environment().note_origin(Origin::Home);
    string(expand_home(call.text(0))?)
}

fn abspath(call: &mut Call) -> Outcome {
    call.environment().note_origin(Origin::Folder);
    let path = Path::new(".").join(call.environment().base_dir()).join(call.text(0));
    let absolute = std::path::absolute(path).map_err(|cause| cause.to_string())?;
    string(clean(&slashed(&absolute)))
}
