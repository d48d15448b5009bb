//! The nodes that only evaluate: module calls, variables, locals, outputs and checks.

use std::rc::Rc;

use trueform_lang::Phase;
use trueform_value::{Code, Diagnostic, Severity, Type, Value};

use super::{ModuleInstance, Outcome, Place, Run, gather};
use crate::config::{ModuleCall, Output, Variable};
use crate::object::check_storable;
use crate::program::Task;

impl Run<'_> {
    pub(super) fn evaluate_node(&self, node: usize) -> Outcome {
        if let Task::Expand(call, module) = self.program.nodes[node].task {
            return self.expand_call(node, call, module);
        }
        let instances = self.instances_of(self.program.nodes[node].module);
        let outcome = gather(instances.iter().map(|instance| self.evaluate_in(node, instance)));
        self.checks.borrow_mut().begin(node);
        outcome.map(drop)
    }

    fn expand_call(&self, node: usize, call: &ModuleCall, module: usize) -> Outcome {
        for (caller, expansion) in self.expand(node, &call.repetition, &call.span)? {
            let made = caller.add_call(self.program, &call.name, module, expansion);
            self.instances.borrow_mut()[module].extend(made.instances.values().cloned());
        }
        Ok(())
    }

    fn evaluate_in(&self, node: usize, instance: &Rc<ModuleInstance>) -> Outcome {
        let (program, place) = (self.program, self.place(instance));
        let prefix = instance.address.prefix();
        match &program.nodes[node].task {
            Task::Gather(_, module) => {
                let Some(call) = instance.call(*module) else { return Ok(()) };
                let objects = call.instances.values().map(|child| {
                    Some(Value::object(program.outputs(*module).map(|(name, output)| {
                        let value = child.get(program, output).cloned();
                        (name.clone(), value.unwrap_or_else(|| Value::unknown(Type::Dynamic)))
                    })))
                });
                instance.set(program, node, call.expansion.assemble(objects));
            }
            Task::Variable(variable) => {
                let value = self.variable(variable, instance)?;
                instance.set(program, node, value.with_marks(variable.marks()));
                let address = format_args!("{prefix}var.{}", variable.name);
                Place { judged: Some(node), ..place }.judge(
                    node,
                    &address,
                    &variable.validations,
                    "Invalid value for variable",
                    Severity::Error,
                )?;
            }
            Task::Local(local) => instance.set(program, node, place.evaluate(&local.value)?),
            Task::Output(output) => {
                let address = format_args!("{prefix}output.{}", output.name);
                place.judge(
                    node,
                    &address,
                    &output.preconditions,
                    "Precondition failed",
                    self.condition_severity(),
                )?;
                let value = self.output(output, instance)?.with_marks(output.marks());
                if instance.module == 0 {
                    self.outputs.borrow_mut().insert(output.name.clone(), value.clone());
                }
                instance.set(program, node, value);
            }
            Task::Check(check) => {
                let address = format_args!("{prefix}check.{}", check.name);
                place.judge(
                    node,
                    &address,
                    &check.assertions,
                    "Check failed",
                    Severity::Warning,
                )?;
            }
            Task::Expand(..)
            | Task::Import(_)
            | Task::Provider(_)
            | Task::Resource(_)
            | Task::Orphans(_) => {}
        }
        Ok(())
    }

    fn variable(&self, variable: &Variable, instance: &ModuleInstance) -> Outcome<Value> {
        let unknown = || variable.unknown();
        let caller = &self.program.configuration.modules()[instance.module].caller;
        let (Some((_, call)), Some(parent)) = (caller, instance.parent()) else {
            return Ok(self.variables.get(&variable.name).cloned().unwrap_or_else(unknown));
        };
        let Some(argument) = call.arguments.get(&variable.name) else {
            return Ok(variable.default.clone().unwrap_or_else(unknown));
        };
        let span = argument.value.span();
        let value = self.place(&parent).with_each(&instance.each).evaluate(&argument.value)?;
        if value.deep_marks().is_ephemeral() && !variable.ephemeral {
            let detail =
                format!("The variable {:?} must be declared ephemeral to take it.", variable.name);
            return Err(Diagnostic::error(
                Code::SecretValue,
                "Ephemeral value is not allowed",
                detail,
            )
            .at(span)
            .into());
        }
        Ok(variable.accept(&value, Some(span))?)
    }

    fn output(&self, output: &Output, instance: &Rc<ModuleInstance>) -> Outcome<Value> {
        if instance.module == 0
            && let Some(planned) = self.planned_outputs.borrow().get(&output.name)
        {
            return Ok(planned.clone());
        }
        let refuse = |summary, detail: &str| {
            Diagnostic::error(Code::SecretValue, summary, detail).at(output.value.span())
        };
        let mut value = self.place(instance).evaluate(&output.value)?;
        if let Some(constraint) = &output.constraint {
            value = constraint.convert(&value).map_err(|error| {
                refuse("Invalid value for output", &format!("It does not fit its type: {error}."))
            })?;
        }
        let (marks, is_root) = (value.deep_marks(), instance.module == 0);
        if marks.is_ephemeral() && !output.ephemeral {
            let detail = "Only an output of a child module, declared ephemeral, may hold one.";
            return Err(refuse("Ephemeral value is not allowed", detail).into());
        }
        if is_root && marks.is_sensitive() && !output.sensitive && self.phase != Phase::Validate {
            let detail = "It holds a sensitive value. To export that, add sensitive = true.";
            return Err(refuse("Output would reveal a secret", detail).into());
        }
        if is_root {
            check_storable(&value, &Type::Dynamic)
                .map_err(|error| error.at(output.value.span()))?;
        }
        Ok(value)
    }
}
