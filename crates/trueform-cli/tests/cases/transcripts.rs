//! Each file in `tests/transcripts` is a session at a terminal.
//!
//! | Line | Meaning |
//! |---|---|
//! | `-- NAME --` | The lines below are written to this file. |
//! | `$ [VAR=x] trueform ARGS [< INPUT] [> /dev/null]` | The lines below are what it prints. |
//! | `$ cat NAME` | The lines below are what the file holds. |
//! | `$ rm -r NAME` | Removes a file or a directory. |
//! | `$ use-sample NAME` | Copies in a sample from `tests/formats`. |
//! | `$ use-sandbox` | Declares the sandbox provider. |
//!
//! After a deliberate change of output, run with `REWRITE_TRANSCRIPTS=1` and read the diff.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use libtest_mimic::{Failed, Trial};
use regex_lite::Regex;
use similar::TextDiff;

use crate::support::{Project, SANDBOX};

const NEED_UNIX_SHELL: [&str; 1] = ["transcripts::concealed"];

/// A test for each transcript.
pub(crate) fn trials() -> Vec<Trial> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts");
    let mut trials = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "txt") {
            let name = format!("transcripts::{}", path.file_stem().unwrap().display());
            let is_left_out = cfg!(windows) && NEED_UNIX_SHELL.contains(&name.as_str());
            let trial = Trial::test(name, move || check(&path));
            trials.push(if is_left_out {
                trial.with_kind("needs sh").with_ignored_flag(true)
            } else {
                trial
            });
        }
    }
    assert!(!trials.is_empty());
    trials
}

fn check(path: &Path) -> Result<(), Failed> {
    let expected = fs::read_to_string(path)?;
    let actual = replay(&expected);
    if std::env::var_os("REWRITE_TRANSCRIPTS").is_some() {
        fs::write(path, actual)?;
    } else if actual != expected {
        return Err(TextDiff::from_lines(&expected, &actual).unified_diff().into());
    }
    Ok(())
}

/// `transcript`, with what each command prints now.
fn replay(transcript: &str) -> String {
    let is_directive = |line: &str| line.starts_with("$ ") || line.starts_with("-- ");
    let project = Project::new();
    let mut lines = transcript.lines().peekable();
    let mut replayed = String::new();
    while let Some(line) = lines.next() {
        let below = std::iter::from_fn(|| lines.next_if(|line| !is_directive(line)));
        let mut body: String = below.map(|line| format!("{line}\n")).collect();
        if let Some(command) = line.strip_prefix("$ ") {
            let printed = stable(&execute(&project, command));
            let mut actual: String =
                printed.trim_end().lines().map(|line| format!("{}\n", line.trim_end())).collect();
            if lines.peek().is_some() {
                actual.push('\n');
            }
            if !differs_only_by_a_race(&body, &actual) && !differs_only_by_system(&body, &actual) {
                body = actual;
            }
        } else if let Some(name) = line.strip_prefix("-- ") {
            project.write(name.trim_end_matches(" --"), &format!("{}\n", body.trim_end()));
        }
        replayed += &format!("{line}\n{body}");
    }
    replayed
}

/// Whether `expected` shows operations that overlap, and `actual` only has them end in another
/// order. Even with `-parallelism=1`, one may start while the last is still being journalled.
fn differs_only_by_a_race(expected: &str, actual: &str) -> bool {
    let lines: Vec<&str> = expected.lines().collect();
    let start = Regex::new(r": (Creating|Modifying|Destroying)\.\.\.").unwrap();
    let is_start = |line: &&str| start.is_match(line);
    let overlaps = lines.windows(2).any(|pair| pair.iter().all(is_start));
    overlaps && with_completions_last(expected) == with_completions_last(actual)
}

/// Whether this is Windows, and only its separator and its words for an error differ.
fn differs_only_by_system(expected: &str, actual: &str) -> bool {
    let system_error = Regex::new(r"[^:\n]*\(os error \d+\)").unwrap();
    let neutral = |text| system_error.replace_all(text, "").replace('\\', "/");
    cfg!(windows) && neutral(expected) == neutral(actual)
}

fn with_completions_last(text: &str) -> Vec<&str> {
    let (mut completions, mut lines): (Vec<_>, Vec<_>) =
        text.lines().partition(|line| line.contains(" complete after "));
    completions.sort_unstable();
    lines.extend(completions);
    lines
}

/// Carries out a `$` line, and gives what it printed.
fn execute(project: &Project, line: &str) -> String {
    let words = shlex::split(line).unwrap();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["cat", name] => return fs::read_to_string(project.path(name)).unwrap(),
        ["rm", "-r", name] if project.path(name).is_dir() => {
            fs::remove_dir_all(project.path(name)).unwrap();
        }
        ["rm", "-r", name] => fs::remove_file(project.path(name)).unwrap(),
        ["use-sample", name] => project.copy_sample(name),
        ["use-sandbox"] => project.write("providers.tf", SANDBOX),
        _ => return run_trueform(project, &words),
    }
    String::new()
}

fn run_trueform(project: &Project, mut words: &[&str]) -> String {
    let mut command = project.command();
    if let [rest @ .., ">", "/dev/null"] = words {
        command.stdout(Stdio::null());
        words = rest;
    }
    if let [rest @ .., "<", input] = words {
        project.write(".input", &(input.replace("\\n", "\n") + "\n"));
        command.stdin(fs::File::open(project.path(".input")).unwrap());
        words = rest;
    }
    // One operation at a time, so that their lines come in one order.
    for name in ["plan", "apply", "destroy"] {
        command.env(format!("TF_CLI_ARGS_{name}"), "-parallelism=1");
    }
    let program = words.iter().position(|word| *word == "trueform").unwrap();
    command.envs(words[..program].iter().map(|setting| setting.split_once('=').unwrap()));
    let output = command.args(&words[program + 1..]).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    match output.status.code().unwrap() {
        0 => printed,
        status => format!("{}\n[exit {status}]", printed.trim_end()),
    }
}

/// `text` without what differs from run to run.
fn stable(text: &str) -> String {
    let rules = [
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[a-z]+-[0-9a-f]{8,}\b", "<id>"),
        (r"tfp[0-9a-z]{5}", "<stem>"),
        (r"after \d+s", "after 0s"),
    ];
    let mut text = text.to_owned();
    for (pattern, replacement) in rules {
        text = Regex::new(pattern).unwrap().replace_all(&text, replacement).into_owned();
    }
    text
}
