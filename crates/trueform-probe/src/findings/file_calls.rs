//! Calls such as `file("page.html")`, in an expression that a finding's script has to evaluate.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use trueform_lang::write;
use trueform_os::path::slashed;

use crate::hcl::references_in;
use crate::words::pattern;

/// The start of a call, and of its path if that is relative. A variable or `path.module` has been
/// replaced by its value, in parentheses.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?<call>\b(?:templatefile|file(?:base64|exists|set|md5)?(?:sha\d+)?)\([\s(]*")"#,
        r#"(?<relative>(?:\$\{\(")?[\w.])?"#,
    ))
});

/// `expression` with each relative path made absolute, since a script works in a folder of its own.
pub(super) fn with_absolute_paths(expression: &str, base_dir: &Path) -> String {
    let folder = write::escaped(&slashed(base_dir));
    let absolute = |found: &Captures<'_>| match found.name("relative") {
        Some(relative) => format!("{}{folder}/{}", &found["call"], relative.as_str()),
        None => found["call"].to_owned(),
    };
    CALL.replace_all(expression, absolute).into()
}

/// Where `expression` has the calls that can be evaluated outside it. `references` are its own.
pub(super) fn movable_calls(expression: &str, references: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut calls = Vec::new();
    for start in CALL.find_iter(expression).map(|call| call.start()) {
        let rest = &expression[start..];
        let mut ends = rest.match_indices(')').map(|(at, _)| at + 1);
        let Some((length, inner)) = ends.find_map(|end| Some((end, references_in(&rest[..end])?)))
        else {
            continue;
        };
        // Any other reference is to the variable of a `for` around the call.
        let is_outer =
            |range: &Range<usize>| references.contains(&(start + range.start..start + range.end));
        if inner.iter().all(is_outer) {
            calls.push(start..start + length);
        }
    }
    calls
}
