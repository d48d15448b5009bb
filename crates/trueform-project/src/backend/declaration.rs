//! A backend's settings, from the `backend` block and from what `init` adds to it.

use std::path::Path;

use trueform_backend::{Declaration, Settings, check_kind_exists};
use trueform_config::Configuration;
use trueform_lang::{
    Body, Constant, Expect, evaluate, parse_expression, parse_valid_file, read_source,
};
use trueform_value::{Code, Diagnostic, Diagnostics, Source, Value};

use crate::folder::Folder;

/// What the `backend` block says, if there is one.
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
    let content = body.content(&|_| Expect::Attribute, &mut errors);
    for block in &content.blocks {
        let detail = format!("A backend takes only arguments. Write `{} = {{ ... }}`.", block.kind);
        let error = Diagnostic::error(Code::Unsupported, "Unsupported backend setting", detail);
        errors.push(error.at(&block.header));
    }
    for setting in &content.attributes {
        if let Some(value) = errors.take(evaluate(&setting.value, &Constant::default()))
            && let Err(error) = declaration.set(&setting.name, &value)
        {
            errors.push(error.at(&setting.name_span));
        }
    }
    errors.into_result(())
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
