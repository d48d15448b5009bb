//! Validating: evaluating each block once, with every variable and resource unknown.

use trueform_config::{Configuration, Variables};
use trueform_lang::Phase;
use trueform_state::{Mode, State};
use trueform_value::{Diagnostics, Marks, Severity, Value};

use crate::context::Context;
use crate::log::LoggedStep;
use crate::moves::Moves;
use crate::program::{self, Program, Task};
use crate::walk::{
    Outcome, ResourceInstance, ResourceInstances, Walk, WalkOptions, gather, import_requests,
};

pub(crate) async fn validate(
    context: &Context<'_>,
    configuration: &Configuration,
    diagnostics: &mut Diagnostics,
) -> Option<()> {
    let program = program::draft(context, configuration, &State::default(), diagnostics).await?;
    let outcome = validate_program(context, &program, diagnostics).await;
    let latent = program.latent.warnings(diagnostics);
    diagnostics.extend(latent);

    let move_errors = Moves::read(configuration, context.as_terraform).err().unwrap_or_default();
    for mut fault in move_errors.into_iter().chain(program.plan_errors.clone()) {
        fault.severity = Severity::Warning;
        fault.detail += " This is an error in a plan.";
        diagnostics.push(fault);
    }
    outcome
}

/// It fails for a program that had errors already, once it has found any others.
pub(crate) async fn validate_program(
    context: &Context<'_>,
    program: &Program<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<()> {
    let _step = LoggedStep::begin("validate");
    let variables = Variables::default();
    let walk = &Walk::new(context, program, &variables, WalkOptions::without_plan(Phase::Validate));
    walk.reporter.report(program.warnings.clone());
    let step = async |node| {
        if program.faulty.contains(&node) {
            return Ok(());
        }
        let resource = match &program.nodes[node].task {
            Task::Resource(resource) => resource,
            Task::Import(import) => return import_requests(walk, import).map(drop),
            _ => return walk.shared_task(node).await,
        };
        let instances = ResourceInstances::expand(walk, node, resource)?;
        instances.evaluate_each(|instance| validate_instance(walk, instance)).await
    };
    walk.run_past_errors(step).await;
    walk.finish(diagnostics).await?;
    if program.has_errors { None } else { Some(()) }
}

async fn validate_instance(
    walk: &Walk<'_>,
    instance: &ResourceInstance<'_>,
) -> Outcome<Option<Value>> {
    let marks = if instance.mode() == Mode::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
    let object = Value::unknown(instance.remote.schema.block.ty().clone()).with_marks(marks);
    let mut outcomes = vec![
        validate_arguments(walk, instance).await,
        instance.check_preconditions(),
        instance.check_postconditions(&object),
    ];
    let scope = instance.eval_context().with_self(&object);
    for provisioner in &instance.resource.provisioners {
        outcomes.push(provisioner.template.evaluate(&scope).map(drop));
    }
    gather(outcomes)?;
    Ok(Some(object))
}

async fn validate_arguments(walk: &Walk<'_>, instance: &ResourceInstance<'_>) -> Outcome {
    let arguments = instance.arguments()?;
    let _permit = walk.permit().await?;
    instance.validate(&arguments).await
}
