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

use libtest_mimic::{Failed, Trial};
use regex_lite::Regex;
use similar::TextDiff;

use crate::support::{Project, SANDBOX};

/// A test for each transcript.
pub(crate) fn trials() -> Vec<Trial> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts");
    let mut trials = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "txt") {
            let name = format!("transcripts::{}", path.file_stem().unwrap().display());
            trials.push(Trial::test(name, move || check(&path)));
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
            body =
                printed.trim_end().lines().map(|line| format!("{}\n", line.trim_end())).collect();
            if lines.peek().is_some() {
                body.push('\n');
            }
        } else if let Some(name) = line.strip_prefix("-- ") {
            project.write(name.trim_end_matches(" --"), &format!("{}\n", body.trim_end()));
        }
        replayed += &format!("{line}\n{body}");
    }
    replayed
}

fn execute(project: &Project, line: &str) -> String {
    let words = shlex::split(line).unwrap();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let (words, quiet) = match &words[..] {
        ["cat", name] => return fs::read_to_string(project.path(name)).unwrap(),
        ["rm", "-r", name] => {
            let path = project.path(name);
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
            return String::new();
        }
        ["use-sample", name] => {
            project.copy_sample(name);
            return String::new();
        }
        ["use-sandbox"] => {
            project.write("providers.tf", SANDBOX);
            return String::new();
        }
        [words @ .., ">", "/dev/null"] => (words, true),
        words => (words, false),
    };
    let mut command = project.command();
    let words = match words {
        [words @ .., "<", input] => {
            project.write(".input", &(input.replace("\\n", "\n") + "\n"));
            command.stdin(fs::File::open(project.path(".input")).unwrap());
            words
        }
        words => words,
    };
    let (settings, words) =
        words.split_at(words.iter().position(|word| *word == "trueform").unwrap());
    // One operation at a time, so that their lines come in one order.
    command.envs(
        ["plan", "apply", "destroy"].map(|name| (format!("TF_CLI_ARGS_{name}"), "-parallelism=1")),
    );
    command.envs(settings.iter().map(|setting| setting.split_once('=').unwrap()));
    let output = command.args(&words[1..]).output().unwrap();
    let printed = [if quiet { Vec::new() } else { output.stdout }, output.stderr].concat();
    let printed = String::from_utf8(printed).unwrap();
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
    rules.iter().fold(text.into(), |text, (pattern, stand_in)| {
        Regex::new(pattern).unwrap().replace_all(&text, *stand_in).into_owned()
    })
}
