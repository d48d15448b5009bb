//! A backend's settings, from the `backend` block and from what `init` adds to it.

use std::path::Path;

use trueform_backend::{Declaration, Settings, check_kind_exists};
use trueform_config::{Configuration, MemberKind, wrong_labels, wrong_member};
use trueform_lang::{
    Attribute, Block, Body, Constant, Expect, evaluate, parse_expression, parse_valid_file,
    read_source,
};
use trueform_value::{Code, Diagnostic, Diagnostics, Source, Span, Text, Value};

use crate::folder::Folder;

/// What the `backend` or `cloud` block says, if there is one.
pub(super) fn declared(configuration: &Configuration) -> Result<Option<Declaration>, Diagnostics> {
    let Some(block) = &configuration.root().backend else { return Ok(None) };
    let mut declaration = Declaration::new(&block.kind).map_err(|error| error.at(&block.span))?;
    set_all(&mut declaration, &block.body)?;
    Ok(Some(declaration))
}

/// For work that needs no backend: fails only if Terraform too has none of the block's type.
pub(crate) fn check_type(configuration: &Configuration) -> Result<(), Diagnostic> {
    let Some(block) = &configuration.root().backend else { return Ok(()) };
    check_kind_exists(&block.kind).map_err(|error| error.at(&block.span))
}

/// Each override is `NAME=VALUE`, or the name of a file of settings.
pub(super) fn with_overrides(
    folder: &Folder,
    mut declaration: Declaration,
    overrides: &[String],
) -> Result<Settings, Diagnostics> {
    for text in overrides.iter().filter(|text| !text.is_empty()) {
        match text.split_once('=') {
            Some((name, value)) => set_one(&mut declaration, name.trim(), value)?,
            None => set_from_file(&mut declaration, &folder.join(text), text)?,
        }
    }
    Ok(declaration.settings()?)
}

fn set_one(declaration: &mut Declaration, name: &str, text: &str) -> Result<(), Diagnostics> {
    if declaration.is_block(name.split('.').next().unwrap_or(name)) {
        let detail = format!("{name} belongs to a block. Give -backend-config a file that has it.");
        return Err(unsupported(detail).into());
    }
    let value = if declaration.is_compound(name) {
        let source = Source::new(format!("<-backend-config={name}>"), text);
        let expression = parse_expression(&source).map_err(without_source)?;
        evaluate(&expression, &Constant::default()).map_err(without_source)?
    } else {
        Value::string(text)
    };
    Ok(declaration.set(name, &value)?)
}

fn set_from_file(
    declaration: &mut Declaration,
    path: &Path,
    name: &str,
) -> Result<(), Diagnostics> {
    let body = parse_valid_file(&read_source(path, name)?).map_err(without_source)?;
    set_all(declaration, &body).map_err(without_source)
}

fn set_all(declaration: &mut Declaration, body: &Body) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::new();
    let is_block = |name: &str| declaration.is_block(name);
    for (name, span, value) in members(body, &is_block, &mut errors) {
        if let Err(error) = declaration.set(&name, &value) {
            errors.push(error.at(&span));
        }
    }
    errors.into_result(())
}

/// The name, place and value of each argument and block. A block's value is an object.
fn members(
    body: &Body,
    is_block: &dyn Fn(&str) -> bool,
    errors: &mut Diagnostics,
) -> Vec<(Text, Span, Value)> {
    let expect =
        |name: &str| if is_block(name) { Expect::Block { labels: 0 } } else { Expect::Attribute };
    let content = body.content(&expect, errors);
    let mut found = Vec::new();
    for Attribute { name, name_span, value } in content.attributes {
        if is_block(&name) {
            errors.push(wrong_member(MemberKind::Argument, &name, &name_span, vec![&name]));
        } else if let Some(value) = errors.take(evaluate(&value, &Constant::default())) {
            found.push((name, name_span, value));
        }
    }
    for block in content.blocks {
        let Block { kind, header, .. } = &block;
        if !is_block(kind) {
            let detail = format!("It is not a block here. Write `{kind} = {{ ... }}`.");
            errors.push(unsupported(detail).at(header));
        } else if !block.labels.is_empty() {
            errors.push(wrong_labels(&block, 0));
        } else if found.iter().any(|(name, ..)| name == kind) {
            errors.push(unsupported(format!("There can be only one {kind} block.")).at(header));
        } else {
            let arguments = members(&block.body, &|_| false, errors);
            let object = Value::object(arguments.into_iter().map(|(name, _, value)| (name, value)));
            found.push((block.kind, block.header, object));
        }
    }
    found
}

fn unsupported(detail: String) -> Diagnostic {
    Diagnostic::error(Code::Unsupported, "Unsupported backend setting", detail)
}

/// Overrides are kept out of the configuration because they are secrets, so no line is shown.
fn without_source(mut errors: Diagnostics) -> Diagnostics {
    for error in errors.iter_mut() {
        error.related.clear();
        if let Some(span) = error.span.take() {
            error.detail = format!("{span}: {}", error.detail);
        }
    }
    errors
}
