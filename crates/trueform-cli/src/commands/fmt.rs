//! `fmt`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use similar::TextDiff;
use trueform_lang::SourceFile;
use trueform_os::atomic;
use trueform_value::{Diagnostic, Diagnostics, Source, file_error};

use crate::context::Context;
use crate::flags::{flags, off, on, optional_operands};
use crate::ui::Ui;

const SUFFIXES: [&str; 5] = [".tf", ".tfvars", ".tftest.hcl", ".tfmock.hcl", ".tfquery.hcl"];
/// The exit status of `-check` when a file is not formatted.
const UNFORMATTED: u8 = 3;
/// Past this, the rest of a diff is lined up roughly, which is only less tidy.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

flags! {
    struct FmtFlags {
        paths: Vec<String> = optional_operands("PATH"),
        check: bool = off("check", "Change nothing, and exit with 3 if a file needs formatting"),
        diff: bool = off("diff", "Show the changes"),
        recursive: bool = off("recursive", "Include subdirectories"),
        list: bool = on("list", "Do not name the files that differ"),
        write: bool = on("write", "Do not change any file"),
    }
}

pub(super) fn fmt(context: &Context, mut flags: FmtFlags) -> Result<(), Diagnostics> {
    let ui = &context.ui;
    if flags.paths == ["-"] {
        return format_stdin(ui, &FmtFlags { list: false, ..flags });
    }
    if flags.paths.is_empty() {
        flags.paths.push(".".into());
    }
    let mut errors = Diagnostics::new();
    let mut files = Vec::new();
    for path in flags.paths.iter().map(Path::new) {
        if path.is_dir() {
            errors.take(find_files(path, &flags, &mut files));
        } else if is_configuration(path) {
            files.push(path.into());
        } else {
            let cause = "only directories, and .tf and .tfvars files, can be formatted";
            errors.push(file_error(path, cause));
        }
    }
    for path in &files {
        errors.take(format_file(ui, &flags, path.strip_prefix(".").unwrap_or(path)));
    }
    errors.into_result(())
}

fn is_configuration(path: &Path) -> bool {
    SUFFIXES.iter().any(|suffix| path.to_string_lossy().ends_with(suffix))
}

/// Adds the configuration files of a directory to `files`, but for hidden ones.
fn find_files(
    directory: &Path,
    flags: &FmtFlags,
    files: &mut Vec<PathBuf>,
) -> Result<(), Diagnostic> {
    let entries = fs::read_dir(directory).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(|cause| file_error(directory, cause))?;
    entries.retain(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if flags.recursive {
                find_files(&entry.path(), flags, files)?;
            }
        } else if is_configuration(&entry.path()) {
            files.push(entry.path());
        }
    }
    Ok(())
}

fn format_stdin(ui: &Ui, flags: &FmtFlags) -> Result<(), Diagnostics> {
    let file = SourceFile::from_reader(io::stdin(), "<stdin>")?;
    let formatted = format(ui, flags, &file.source)?;
    if !flags.check && !flags.diff {
        ui.print_bytes(&file.encode(&formatted)?);
    }
    Ok(())
}

fn format_file(ui: &Ui, flags: &FmtFlags, path: &Path) -> Result<(), Diagnostics> {
    let file = SourceFile::read(path, &path.to_string_lossy())?;
    let formatted = format(ui, flags, &file.source)?;
    if flags.write && !flags.check {
        if formatted != file.source.text() {
            atomic::rewrite(path, &file.encode(&formatted)?)
                .map_err(|cause| file_error(path, cause))?;
        }
    } else if !flags.check && !flags.list && !flags.diff {
        ui.print_bytes(&file.encode(&formatted)?);
    }
    Ok(())
}

/// The formatted text. Any difference is reported as the flags ask.
fn format(ui: &Ui, flags: &FmtFlags, source: &Arc<Source>) -> Result<String, Diagnostics> {
    let name = source.name();
    let formatted = trueform_lang::format_source(source)?;
    if formatted == source.text() {
        return Ok(formatted);
    }
    if flags.check {
        ui.set_status(UNFORMATTED);
    }
    if flags.list {
        ui.print_line(name);
    }
    if flags.diff {
        let diff =
            TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(source.text(), &formatted);
        let mut unified = diff.unified_diff();
        unified.header(&format!("old/{name}"), &format!("new/{name}"));
        ui.print(&unified.to_string());
    }
    Ok(formatted)
}
