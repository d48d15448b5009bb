//! Functions on paths as text. As in Terraform, they follow the rules of the system that they run on.

use std::path::{MAIN_SEPARATOR_STR, Path};

use trueform_os::path::{native, slashed, split_volume};
use trueform_value::Type;

use super::signature::{Call, Outcome, STRING};
use super::{Library, string};
use crate::Origin;

pub(super) fn declare(library: &mut Library) {
    let mut unary = |name, body| {
        library.fixed(name, &[STRING], Type::String, body);
    };
    unary("abspath", abspath);
    unary("basename", basename);
    unary("dirname", dirname);
    unary("pathexpand", pathexpand);
}

fn basename(call: &mut Call) -> Outcome {
    if call.text(0).is_empty() {
        return string(".");
    }
    let path = slashed(call.text(0));
    let (_, path) = split_volume(&path);
    string(path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(MAIN_SEPARATOR_STR))
}

fn dirname(call: &mut Call) -> Outcome {
    let path = slashed(call.text(0));
    let (volume, path) = split_volume(&path);
    let folder = path.trim_end_matches(|c| c != '/');
    string(native(&clean(&format!("{volume}{folder}"))))
}

/// The shortest path that names the same file, going by its text alone. It has forward slashes.
pub(super) fn clean(path: &str) -> String {
    let path = slashed(path);
    let (volume, path) = split_volume(&path);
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
        format!("{volume}.")
    } else {
        format!("{volume}{root}{}", parts.join("/"))
    }
}

pub(super) fn expand_home(path: &str) -> Outcome<String> {
    match path.strip_prefix('~') {
        None => Ok(path.to_owned()),
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
            let home = std::env::home_dir().ok_or("the home directory is not known")?;
            Ok(native(&clean(&format!("{}/{rest}", slashed(home)))))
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
    string(clean(&absolute.to_string_lossy()))
}
