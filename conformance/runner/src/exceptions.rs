//! The two ways in which a scenario may depart from its recording: at places that a row of
//! `docs/differences.md` accounts for, or wholly, if `conformance/need-as-terraform.txt` lists it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::Error;

/// The heading in `docs/differences.md` of the rows that `TRUEFORM_AS_TERRAFORM` turns off.
const TURNED_OFF: &str = "### Turned off by the switch";

/// Each line is `SCENARIO | TEST | REASON`, a comment, or blank.
const NEED_AS_TERRAFORM: &str = include_str!("../../need-as-terraform.txt");

/// How long a deliberate difference lasts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lasts {
    Always,
    UntilTurnedOff,
}

/// `None` if `docs/differences.md` has no row whose subject begins with `subject`.
pub(crate) fn documented(subject: &str) -> Option<Lasts> {
    let page = fs::read_to_string(in_repository("docs/differences.md")).ok()?;
    let (above, _) = page.split_once(&format!("\n| {subject}"))?;
    let heading = above.lines().rfind(|line| line.starts_with('#'))?;
    Some(if heading == TURNED_OFF { Lasts::UntilTurnedOff } else { Lasts::Always })
}

/// Whether the list names `scenario`.
pub(crate) fn needs_as_terraform(scenario: &str) -> bool {
    entries().any(|line| line.split(" | ").next() == Some(scenario))
}

/// Fails unless each entry of the list names a scenario and a test that exist, and gives a reason.
pub fn check_list() -> Result<(), Error> {
    for line in entries() {
        let fault = match line.split(" | ").collect::<Vec<_>>()[..] {
            [name, ..] if !in_repository(&format!("conformance/scenarios/{name}.txt")).exists() => {
                "there is no such scenario"
            }
            [_, test, _] if !test_exists(test) => "there is no such test",
            [_, _, reason] if !reason.trim().is_empty() => continue,
            _ => "write SCENARIO | TEST | REASON",
        };
        return Err(Error::WrongEntry { line, fault });
    }
    Ok(())
}

fn entries() -> impl Iterator<Item = &'static str> {
    NEED_AS_TERRAFORM.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// `test` is `FILE::FUNCTION`, or the name of a transcript.
fn test_exists(test: &str) -> bool {
    match test.split_once("::") {
        Some((file, function)) => fs::read_to_string(in_repository(file))
            .is_ok_and(|code| code.contains(&format!("\nfn {function}("))),
        None => in_repository("crates/trueform-cli/tests/transcripts").join(test).is_file(),
    }
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
