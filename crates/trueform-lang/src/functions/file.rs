//! Functions that read files, and those that render templates.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use trueform_os::path::slashed;
use trueform_value::{Code, Diagnostic, Diagnostics, Marks, Source, Span, Type, Value, convert};
use walkdir::WalkDir;

use super::encoding::base64;
use super::glob::Glob;
use super::path::{clean, expand_home};
use super::signature::{ANY, Call, Failure, Outcome, STRING, bad_argument};
use super::{Library, string};
use crate::eval::Rendering;
use crate::limits::{self, Exceeded};
use crate::syntax::parser::{Origin, parse_template_text};
use crate::{FileRead, error, is_identifier};

pub(super) fn declare(library: &mut Library) {
    library.fixed("file", &[STRING], Type::String, |call| string(read_text(call)?));
    library.fixed("filebase64", &[STRING], Type::String, |call| base64(&read(call)?));
    library.fixed("fileexists", &[STRING], Type::Bool, fileexists);
    library.fixed("fileset", &[STRING, STRING], Type::set(Type::String), fileset);
    library.fixed("templatefile", &[STRING, ANY], Type::Dynamic, templatefile).may_be_null();
    library.fixed("templatestring", &[STRING, ANY], Type::String, templatestring);
}

fn location(call: &Call) -> Outcome<PathBuf> {
    Ok(call.environment().base_dir().join(clean(&expand_home(call.text(0))?)))
}

/// Where `path` leads, unless it starts at a home folder that cannot be found.
pub(crate) fn locate(base_dir: &Path, path: &str) -> Option<PathBuf> {
    Some(base_dir.join(clean(&expand_home(path).ok()?)))
}

/// Tells the run of the read that `question` makes of the first argument, unless that is ephemeral.
fn announce(call: &Call, question: impl FnOnce(String) -> FileRead) -> Outcome<()> {
    let environment = call.environment();
    let read = question(clean(call.text(0)));
    let mut marks = call.given(0).marks();
    if matches!(read, FileRead::Listing(..)) {
        marks |= call.given(1).marks();
    }
    if marks.is_ephemeral() || environment.admit_read(read, marks) {
        return Ok(());
    }
    let why = format!("{} has changed since the plan was made; plan again", call.shown(0));
    Err(bad_argument(0, why))
}

/// Whether a call of `function` asks the file system.
pub(crate) fn reads_files(function: &str) -> bool {
    function.starts_with("file") || function == "templatefile"
}

/// The read that a call of `function` makes, if it makes one and `argument` knows its path.
pub(crate) fn read_made_by(
    function: &str,
    argument: &mut dyn FnMut(usize) -> Option<String>,
) -> Option<FileRead> {
    if !reads_files(function) {
        return None;
    }
    let path = clean(&argument(0)?);
    Some(match function {
        "fileexists" => FileRead::Existence(path),
        "fileset" => FileRead::Listing(path, argument(1)?),
        _ => FileRead::Contents(path),
    })
}

fn unreadable(call: &Call, cause: &io::Error) -> Failure {
    let path = call.shown(0);
    let why = match cause.kind() {
        ErrorKind::NotFound => format!(
            "there is no file at {path}; it must exist before the run, and so cannot be one that \
             a resource makes"
        ),
        kind => format!("{path} cannot be read: {kind}"),
    };
    bad_argument(0, why)
}

/// Uses the file that the first argument names.
pub(super) fn with_file<T>(call: &Call, work: impl FnOnce(File) -> io::Result<T>) -> Outcome<T> {
    announce(call, FileRead::Contents)?;
    File::open(location(call)?).and_then(work).map_err(|cause| unreadable(call, &cause))
}

fn read(call: &Call) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    let size = with_file(call, |file| match file.metadata()?.len() {
        ..=limits::VALUE_SIZE => file.take(limits::VALUE_SIZE + 1).read_to_end(&mut bytes),
        _ => Ok(usize::MAX),
    })?;
    limits::check_size(size)?;
    Ok(bytes)
}

fn read_text(call: &Call) -> Outcome<String> {
    String::from_utf8(read(call)?).map_err(|_| {
        bad_argument(0, format!("{} is not UTF-8 text; filebase64 reads any file", call.shown(0)))
    })
}

fn fileexists(call: &mut Call) -> Outcome {
    announce(call, FileRead::Existence)?;
    match location(call)?.metadata() {
        Ok(found) if found.is_file() => Ok(Value::bool(true)),
        Ok(_) => Err(bad_argument(0, format!("{} is not a regular file", call.shown(0)))),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Value::bool(false)),
        Err(cause) => Err(unreadable(call, &cause)),
    }
}

fn fileset(call: &mut Call) -> Outcome {
    announce(call, |folder| FileRead::Listing(folder, call.text(1).into()))?;
    let found = list_files(call.environment().base_dir(), call.text(0), call.text(1));
    let found = found.ok_or_else(|| bad_argument(1, "it is not a valid pattern"))?;
    Ok(Value::set(&Type::String, found.into_iter().map(Value::string)))
}

/// The files in `folder` that match `pattern`, in no order. `None` if that is no pattern.
pub(crate) fn list_files(base_dir: &Path, folder: &str, pattern: &str) -> Option<Vec<String>> {
    let pattern = clean(pattern.trim_start_matches('/'));
    let glob = Glob::parse(&pattern)?;
    let root = base_dir.join(clean(folder)).join(glob.directory);
    let mut found = Vec::new();
    // As in Terraform, what cannot be read does not match.
    for entry in WalkDir::new(&root).follow_links(true).max_depth(glob.depth).into_iter().flatten()
    {
        let inside = entry.path().strip_prefix(&root).unwrap_or(entry.path());
        let inside = slashed(inside);
        if entry.file_type().is_file() && glob.matches(&inside) {
            found.push(format!("{}{inside}", glob.directory));
        }
    }
    Some(found)
}

fn templatefile(call: &mut Call) -> Outcome {
    let source = Source::new(call.reveal(0, call.text(0)), read_text(call)?);
    let result = render(call, source.text(), Origin::Source(&source), Rendering::File)?;
    if result.is_null() { Err("the template's result is null".into()) } else { Ok(result) }
}

fn templatestring(call: &mut Call) -> Outcome {
    if call.given(0).ty() != &Type::String {
        return Err(bad_argument(0, "a string is required"));
    }
    let result = render(call, call.text(0), Origin::Within(call.span), Rendering::String)?;
    let text = convert(&result, &Type::String).ok().filter(|text| !text.is_null());
    Ok(text.ok_or("the template's result is not a string")?)
}

fn render(call: &mut Call, text: &str, origin: Origin<'_>, rendering: Rendering) -> Outcome {
    // A template's errors name the place of this call, so no other call may share them.
    call.evaluator.count_effect();
    if text.len() as u64 > limits::SOURCE_BYTES {
        return Err(Exceeded::Template.into());
    }
    let variables = call.entries(1)?;
    if !variables.keys().all(|name| is_identifier(name)) {
        return Err(bad_argument(1, "every key must be a valid variable name"));
    }
    let span = call.span;
    let secret = call.shown(0).marks() != Marks::NONE;
    let invalid = |errors: Diagnostics| match errors.iter().find_map(Exceeded::behind) {
        Some(Exceeded::Depth) => Exceeded::Template.into(),
        Some(limit) => limit.into(),
        _ if secret => Failure::from("the template, which is sensitive, has an error"),
        _ => Failure::Inner(errors.into_iter().map(|error| called_from(error, span)).collect()),
    };
    let template = parse_template_text(text, origin).map_err(invalid)?;
    if let Some(stray) =
        template.references().iter().find(|reference| !variables.contains(&reference.root))
    {
        let detail =
            format!("The template uses {:?}, which is not among its variables.", stray.root);
        return Err(invalid(
            error(Code::InvalidReference, "Unknown template variable", detail, &stray.span).into(),
        ));
    }
    let marked = call.given(1);
    let mut render = |variables: &Value| {
        let entries = variables.as_entries().into_iter().flat_map(|entries| entries.iter());
        let entries = entries
            .map(|(name, value)| (name.clone(), value.clone().with_marks(variables.marks())));
        call.evaluator.render(&template, entries.collect(), rendering)
    };
    // A template sees no marks, but its errors must respect them.
    render(&marked.unmarked()).map_err(|errors| {
        if marked.deep_marks().is_empty() {
            invalid(errors)
        } else {
            render(marked).map_or_else(invalid, |_| "the template has an error".into())
        }
    })
}

fn called_from(mut error: Diagnostic, call: &Span) -> Diagnostic {
    error.detail += &format!(" The template is rendered at {call}.");
    error
}
