//! `fmt`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use similar::TextDiff;
use trueform_os::atomic;
use trueform_value::{Diagnostics, Source};

use crate::{Invocation, Outcome, file_error};

const SUFFIXES: [&str; 5] = [".tf", ".tfvars", ".tftest.hcl", ".tfmock.hcl", ".tfquery.hcl"];
/// The exit status of `-check` when a file is not formatted.
const UNFORMATTED: u8 = 3;
/// Past this, the rest of a diff is lined up roughly, which is only less tidy.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

pub(super) fn run(run: &Invocation) -> Outcome {
    if run.args.operands == ["-"] {
        let text =
            io::read_to_string(io::stdin()).map_err(|cause| file_error("standard input", cause))?;
        let formatted = format(run, &Source::new("<stdin>", text))?;
        if !run.args.is_on("check") && !run.args.is_on("diff") {
            run.ui.print(&formatted);
        }
        return Ok(());
    }
    let (mut errors, mut files) = (Diagnostics::new(), Vec::new());
    let here = run.args.operands.is_empty().then_some(".");
    for path in run.args.operands.iter().map(Path::new).chain(here.map(Path::new)) {
        if path.is_dir() {
            errors.take(collect(path, run.args.is_on("recursive"), &mut files));
        } else if is_configuration(path) {
            files.push(path.into());
        } else {
            errors.push(file_error(
                path,
                "only directories, and .tf and .tfvars files, can be formatted",
            ));
        }
    }
    for path in &files {
        errors.take(format_file(run, path.strip_prefix(".").unwrap_or(path)));
    }
    errors.into_result(())
}

fn is_configuration(path: &Path) -> bool {
    SUFFIXES.iter().any(|suffix| path.to_string_lossy().ends_with(suffix))
}

fn collect(directory: &Path, recursive: bool, files: &mut Vec<PathBuf>) -> Outcome {
    let entries = fs::read_dir(directory).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(|cause| file_error(directory, cause))?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries.iter().filter(|it| !it.file_name().to_string_lossy().starts_with('.')) {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if recursive {
                collect(&entry.path(), recursive, files)?;
            }
        } else if is_configuration(&entry.path()) {
            files.push(entry.path());
        }
    }
    Ok(())
}

fn format_file(run: &Invocation, path: &Path) -> Outcome {
    let Invocation { args, ui, .. } = run;
    let source = trueform_lang::read_source(path, &path.to_string_lossy())?;
    let formatted = format(run, &source)?;
    if args.is_on("write") && !args.is_on("check") {
        if formatted != source.text() {
            atomic::rewrite(path, formatted.as_bytes()).map_err(|cause| file_error(path, cause))?;
        }
    } else if !["check", "list", "diff"].iter().any(|flag| args.is_on(flag)) {
        ui.print(&formatted);
    }
    Ok(())
}

/// The formatted text. Any difference is reported as the flags ask.
fn format(run: &Invocation, source: &Arc<Source>) -> Outcome<String> {
    let (Invocation { args, ui, .. }, name) = (run, source.name());
    let formatted = trueform_lang::format_source(source)?;
    if formatted != source.text() {
        if args.is_on("check") {
            ui.set_status(UNFORMATTED);
        }
        if args.is_on("list") && args.operands != ["-"] {
            ui.say(name);
        }
        if args.is_on("diff") {
            let diff =
                TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(source.text(), &formatted);
            ui.print(
                &diff
                    .unified_diff()
                    .header(&format!("old/{name}"), &format!("new/{name}"))
                    .to_string(),
            );
        }
    }
    Ok(formatted)
}
