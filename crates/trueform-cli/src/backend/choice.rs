//! The backend that the configuration declares, and the one that `init` recorded.
//!
//! They must agree, since a plan from the wrong state would create everything again. The record is
//! the one that Terraform keeps, so either tool's `init` serves both.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use trueform_backend::{Declaration, Settings};
use trueform_engine::Configuration;
use trueform_lang::{Body, Constant, Expect, evaluate, parse_expression, parse_file, read_source};
use trueform_value::{Code, Diagnostic, Diagnostics, Source, Value};

use super::{Backend, migrate};
use crate::project::{data_dir, read_if_present, write_data_file};
use crate::{Invocation, Outcome, file_error, usage_error};

const REMEDY: &str = "Run `trueform init -migrate-state` to copy the state to its new place, or \
                      `trueform init -reconfigure` to leave it where it is.";

struct Record {
    settings: Settings,
    /// Of the `backend` block alone, while the settings include those from the command line.
    hash: Option<u64>,
}

impl Record {
    fn path() -> PathBuf {
        data_dir().join("terraform.tfstate")
    }

    fn read() -> Outcome<Option<Self>> {
        let Some(text) = read_if_present(&Self::path())? else { return Ok(None) };
        let file: Json = serde_json::from_str(&text).map_err(|it| file_error(Self::path(), it))?;
        if !file["state_store"].is_null() {
            return Err(
                file_error(Self::path(), "it names a state_store, which is not supported").into()
            );
        }
        let backend = &file["backend"];
        let Some(kind) = backend["type"].as_str().filter(|kind| !kind.is_empty()) else {
            return Ok(None);
        };
        let settings = Settings::from_json(kind, &backend["config"]).map_err(|mut error| {
            error.detail +=
                &format!(" An earlier `init` recorded it in {}.", Self::path().display());
            error
        })?;
        Ok(Some(Self { settings, hash: backend["hash"].as_u64() }))
    }

    fn write(settings: &Settings, hash: u32) -> Outcome {
        let backend =
            json!({ "type": settings.kind(), "config": settings.as_json(), "hash": hash });
        write_data_file(
            &Self::path(),
            &format!("{:#}\n", json!({ "version": 3, "backend": backend })),
        )
    }

    fn serves(&self, declared: &Declaration) -> Outcome<bool> {
        Ok(self.hash == Some(declared.hash().into()) || self.settings == declared.settings()?)
    }
}

impl Backend {
    /// The backend of `configuration`. It is an error if the last `init` saw another.
    pub(crate) fn current(configuration: &Configuration) -> Outcome<Self> {
        match (declared(configuration)?, Record::read()?) {
            (None, None) => Self::new(Settings::default()),
            (Some(declared), Some(record)) if record.serves(&declared)? => {
                Self::new(record.settings)
            }
            (_, Some(record)) => Err(changed(&record.settings)),
            (Some(declared), None) => {
                let settings = declared.settings()?;
                if settings.kind() == "local" {
                    let backend = Self::new(settings.clone())?;
                    if !migrate::strands_local_state(&backend)? {
                        return Ok(backend);
                    }
                }
                let detail =
                    format!("Run `trueform init` to set up the {} backend.", settings.kind());
                Err(Diagnostic::error(Code::Backend, "The backend is not initialised", detail)
                    .into())
            }
        }
    }

    /// Makes the configuration's backend the one in use, and moves the states if asked to.
    pub(crate) fn initialise(run: &Invocation, configuration: &Configuration) -> Outcome<Self> {
        let (args, declared) = (&run.args, declared(configuration)?);
        let (forgets, migrates) =
            (args.is_on("reconfigure"), args.is_on("migrate-state") || args.is_on("force-copy"));
        if forgets && migrates {
            return Err(usage_error("Choose one of -reconfigure and -migrate-state.").into());
        }
        let record = if forgets { None } else { Record::read()? };
        let overrides: Vec<String> = args.all("backend-config")?;
        let settings = match (&declared, &record) {
            (None, _) if !overrides.is_empty() => {
                return Err(usage_error("-backend-config needs a backend block to add to.").into());
            }
            (None, _) => Settings::default(),
            (Some(declared), Some(record))
                if overrides.is_empty() && record.serves(declared)? =>
            {
                record.settings.clone()
            }
            (Some(declared), _) => with_overrides(declared.clone(), &overrides)?,
        };
        let backend = Self::new(settings)?;
        match record {
            Some(old) if old.settings == backend.settings => {}
            Some(old) if migrates => migrate::copy(run, &Self::new(old.settings)?, &backend)?,
            Some(old) => return Err(changed(&old.settings)),
            None if declared.is_some() && !forgets => {
                migrate::adopt_local_state(run, &backend, migrates)?
            }
            None => {}
        }
        // Settings that reach no state are not worth remembering.
        let store = backend.store(&super::workspace()?)?;
        store.read().map_err(|cause| backend.failed(&cause))?;
        let own = store.placement().map(|placement| placement.journal);
        run.ui.defer(trueform_state::abandoned_journals(&super::journals_dir(), own.as_deref()));
        match declared {
            Some(declared) => Record::write(&backend.settings, declared.hash())?,
            None if Record::path().exists() => {
                fs::remove_file(Record::path()).map_err(|it| file_error(Record::path(), it))?;
            }
            None => {}
        }
        Ok(backend)
    }
}

fn changed(recorded: &Settings) -> Diagnostics {
    let detail = format!(
        "The settings of the {} backend that `init` recorded in {} are not the present ones. {REMEDY}",
        recorded.kind(),
        Record::path().display()
    );
    Diagnostic::error(Code::Backend, "The backend has changed", detail).into()
}

fn declared(configuration: &Configuration) -> Outcome<Option<Declaration>> {
    let Some(block) = &configuration.root().backend else { return Ok(None) };
    let mut declaration = Declaration::new(&block.kind).map_err(|error| error.at(&block.span))?;
    set_all(&mut declaration, &block.body).map(|()| Some(declaration))
}

fn set_all(declaration: &mut Declaration, body: &Body) -> Outcome {
    let (content, mut errors) = body.content(&|_| Expect::Attribute);
    errors.extend(content.blocks.iter().map(|block| {
        let detail = format!("A backend takes only arguments. Write `{} = {{ ... }}`.", block.kind);
        Diagnostic::error(Code::Unsupported, "Unsupported backend setting", detail)
            .at(&block.header)
    }));
    for setting in &content.attributes {
        if let Some(value) = errors.take(evaluate(&setting.value, &Constant::default())) {
            errors.take(
                declaration.set(&setting.name, &value).map_err(|it| it.at(&setting.name_span)),
            );
        }
    }
    errors.into_result(())
}

/// Each override is `NAME=VALUE` or the name of a file of settings.
fn with_overrides(mut declaration: Declaration, overrides: &[String]) -> Outcome<Settings> {
    for text in overrides.iter().filter(|text| !text.is_empty()) {
        match text.split_once('=').map(|(name, value)| (name.trim(), value)) {
            Some((name, value)) if declaration.is_compound(name) => {
                let source = Source::new(format!("<-backend-config={name}>"), value);
                let value =
                    parse_expression(&source).and_then(|it| evaluate(&it, &Constant::default()));
                declaration.set(name, &value.map_err(without_source)?)?;
            }
            Some((name, value)) => declaration.set(name, &Value::string(value))?,
            None => {
                let (body, errors) = parse_file(&read_source(Path::new(text), text)?);
                errors
                    .into_result(())
                    .and_then(|()| set_all(&mut declaration, &body))
                    .map_err(without_source)?;
            }
        }
    }
    Ok(declaration.settings()?)
}

/// These settings are kept out of the configuration because they are secrets, so no line is shown.
fn without_source(mut errors: Diagnostics) -> Diagnostics {
    for error in errors.iter_mut() {
        if let Some(span) = error.span.take() {
            error.detail = format!("{span}: {}", error.detail);
        }
    }
    errors
}
