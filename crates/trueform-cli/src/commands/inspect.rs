//! The commands that only report.

use std::collections::BTreeSet;

use serde_json::{Map, Value as Json, json};
use trueform_engine::Configuration;
use trueform_engine::Plan;
use trueform_engine::config::Snapshot;
use trueform_install::Platform;
use trueform_state::{State, TERRAFORM_VERSION};
use trueform_value::{Code, Diagnostic, Type, convert};

use super::plan::read_file;
use crate::backend::Backend;
use crate::session::Session;
use crate::{Invocation, Outcome, file_error, json, project, render, usage_error};

pub(super) fn validate(run: &Invocation) -> Outcome {
    let outcome = project::load(run).and_then(|configuration| {
        Session::start(run, &configuration, &State::default())?.run(async |engine, said| {
            engine.validate(&configuration, said).await;
            Some(())
        })
    });
    if !run.args.is_on("json") {
        return outcome.map(|()| {
            run.ui.say(&format!("{} The configuration is valid.", run.ui.paint.green("Success!")))
        });
    }
    let mut all = run.ui.take_deferred();
    all.extend(outcome.err().into_iter().flatten());
    let errors = all.iter().filter(|diagnostic| diagnostic.is_error()).count();
    run.ui.set_status(u8::from(errors > 0));
    run.ui.print_json_indented(&json!({
        "format_version": "1.0",
        "valid": errors == 0,
        "error_count": errors,
        "warning_count": all.len() - errors,
        "diagnostics": all.iter().map(json::diagnostic).collect::<Json>(),
    }));
    Ok(())
}

pub(super) fn output(run: &Invocation) -> Outcome {
    let Invocation { args, ui, .. } = run;
    if args.is_on("raw") && (args.is_on("json") || args.operands.is_empty()) {
        return Err(
            usage_error("-raw needs the name of one output, and does not go with -json.").into()
        );
    }
    let outputs = Backend::here(run)?.read(run)?.outputs;
    let Some(name) = args.operand(0) else {
        if args.is_on("json") {
            ui.print_json_indented(
                &outputs.iter().map(|(name, it)| (&**name, json::value::output(it))).collect(),
            );
        } else if outputs.is_empty() {
            ui.defer(Diagnostic::warning(
                Code::Usage,
                "No outputs found",
                "The state holds none. They are recorded by an apply.",
            ));
        } else {
            ui.print(&render::outputs(&outputs));
        }
        return Ok(());
    };
    let Some(value) = outputs.get(name).map(|output| &output.value) else {
        let detail = format!(
            "The state holds no output named {name:?}. A new output is recorded by the next apply."
        );
        return Err(Diagnostic::error(Code::Usage, "Output not found", detail).into());
    };
    if args.is_on("json") {
        ui.print_json(&json::value::plain(value));
    } else if args.is_on("raw") {
        let text = convert(value, &Type::String).ok();
        let detail =
            format!("-raw prints a string, number or bool, and {name:?} is not one. Use -json.");
        let text = text.as_ref().and_then(|text| text.as_str());
        ui.print(
            text.ok_or_else(|| {
                Diagnostic::error(Code::Usage, "Unsupported value for -raw", detail)
            })?,
        );
    } else {
        ui.say(&render::printable(&trueform_lang::display_value(value)));
    }
    Ok(())
}

pub(super) fn show(run: &Invocation) -> Outcome {
    let state = match run.args.operand(0) {
        None => Backend::here(run)?.read(run)?,
        Some(path) => {
            let bytes = read_file(path)?;
            // Terraform's plans are zip files, and deserve the error about plans.
            if Plan::is_saved_plan(&bytes) || bytes.starts_with(b"PK") {
                return show_plan(run, &Plan::from_bytes(&bytes, path)?);
            }
            State::from_json(&bytes).map_err(|cause| file_error(path, cause))?
        }
    };
    let session = session_for(run, &state)?;
    if run.args.is_on("json") {
        run.ui.print_json(&json::state::document(&state, &session.engine)?);
        return Ok(());
    }
    let mut parts = describe_objects(run, &session, &state)?;
    if !state.outputs.is_empty() {
        parts.push(format!("Outputs:\n\n{}", render::outputs(&state.outputs)));
    }
    run.ui.print(&if parts.is_empty() { "The state is empty.\n".into() } else { parts.join("\n") });
    Ok(())
}

/// A session that knows the schemas of the objects in `state`, and needs no configuration.
pub(super) fn session_for(run: &Invocation, state: &State) -> Outcome<Session> {
    let session = Session::start(run, &Configuration::load(&Snapshot::default()).0, state)?;
    session.load_schemas(state)?;
    Ok(session)
}

pub(super) fn describe_objects(
    run: &Invocation,
    session: &Session,
    state: &State,
) -> Outcome<Vec<String>> {
    let objects = state.objects.iter().map(|(address, record)| {
        let (schema, value) = json::state::decode(&session.engine, address, record)?;
        Ok(render::object(address, record.tainted, &schema, &value, run.ui.paint))
    });
    objects.collect()
}

fn show_plan(run: &Invocation, plan: &Plan) -> Outcome {
    let session = Session::start(run, &plan.configuration, &plan.prior_state)?;
    let changes = plan.changes.iter().chain(&plan.drift).map(|change| &change.provider.source);
    let stored = plan.prior_state.objects.values().map(|record| &record.provider.source);
    let sources: BTreeSet<_> = changes.chain(stored).collect();
    session
        .run(async |engine, said| engine.load_schemas(sources.into_iter().cloned(), said).await)?;
    if run.args.is_on("json") {
        run.ui.print_json(&json::plan::document(plan, &session.engine)?);
    } else {
        run.ui.print(&render::plan(plan, &session.engine, run.ui.paint));
    }
    Ok(())
}

pub(super) fn schemas(run: &Invocation) -> Outcome {
    if !run.args.is_on("json") {
        return Err(usage_error("Schemas are printed only as JSON, so add -json.").into());
    }
    let configuration = project::load(run)?;
    let state = Backend::current(&configuration)?.read(run)?;
    let mut sources: BTreeSet<_> = configuration.providers().into_keys().collect();
    sources.extend(project::requirements(&configuration, &state)?.into_keys());
    let session = Session::start(run, &configuration, &state)?;
    session.run(async |engine, said| engine.load_schemas(sources.iter().cloned(), said).await)?;
    let mut schemas = Map::new();
    for source in &sources {
        if let Some(schema) = session.engine.provider_schema(source) {
            schemas.insert(source.to_string(), json::schema::provider(&schema)?);
        }
    }
    let members = [("format_version", "1.0".into()), ("provider_schemas", Json::Object(schemas))];
    run.ui.print_json(&members.into_iter().collect());
    Ok(())
}

/// Programs that drive Terraform choose their flags by its version, so that one comes first.
pub(super) fn version(run: &Invocation) -> Outcome {
    let ours = env!("CARGO_PKG_VERSION");
    // A damaged lock file must not keep anyone from learning the version.
    let installation = project::installation().ok();
    let locked = installation.iter().flat_map(|installation| &installation.lock().providers);
    if run.args.is_on("json") {
        let selections = locked.map(|(source, it)| (source.to_string(), it.version.to_string()));
        run.ui.print_json_indented(&json!({
            "terraform_version": TERRAFORM_VERSION,
            "trueform_version": ours,
            "platform": Platform::current().to_string(),
            "provider_selections": selections.collect::<Json>(),
            "terraform_outdated": false,
        }));
    } else {
        run.ui.say(&format!(
            "Terraform v{TERRAFORM_VERSION} compatible: trueform v{ours}\non {}",
            Platform::current()
        ));
        locked.for_each(|(source, it)| run.ui.say(&format!("+ provider {source} v{}", it.version)));
    }
    Ok(())
}
