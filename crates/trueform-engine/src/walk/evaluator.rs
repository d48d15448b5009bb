//! The values that a walk has found so far, and the nodes that only evaluate: module calls,
//! variables, locals, outputs and checks. Nothing here waits.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::SystemTime;

use foldhash::HashMap;
use trueform_config::{ModuleCall, ModuleId, Output, Repetition, Variable, Variables};
use trueform_lang::{Environment, Phase};
use trueform_value::{Code, Diagnostic, Diagnostics, Text, Type, Value};

use super::check_results::CheckResults;
use super::conditions::{self, ConditionKind};
use super::expansion::{self, InstanceCount};
use super::files::FileReads;
use super::modules::ModuleInstances;
use super::trace::TraceBudget;
use super::{EvalContext, ModuleInstance, Outcome, Reporter, gather};
use crate::context::Context;
use crate::program::{NodeId, Program, Task};
use crate::record::check_storable;

/// What a walk is for.
#[derive(Clone, Copy)]
pub(crate) struct WalkOptions {
    pub(crate) phase: Phase,
    /// The value of `plantimestamp()`.
    pub(crate) plan_time: Option<SystemTime>,
    /// The walk makes nothing new, so an unknown `count` or a failed condition need not stop it.
    pub(crate) is_lenient: bool,
    /// A `check` that cannot be evaluated stops even a lenient walk.
    pub(crate) has_strict_checks: bool,
    /// An unknown `count` or `for_each` stops even a lenient walk.
    pub(crate) has_strict_counts: bool,
    /// What cannot be planned yet may be left for a later round, so a provider may defer.
    pub(crate) may_wait: bool,
}

impl WalkOptions {
    /// For a walk that neither makes a plan nor applies one.
    pub(crate) fn without_plan(phase: Phase) -> Self {
        Self {
            phase,
            plan_time: None,
            is_lenient: true,
            has_strict_checks: false,
            has_strict_counts: false,
            may_wait: false,
        }
    }
}

pub(crate) struct Evaluator<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) program: &'a Program<'a>,
    pub(super) options: WalkOptions,
    pub(super) reporter: Rc<Reporter>,
    pub(crate) environment: Environment,
    pub(crate) modules: ModuleInstances,
    /// The root outputs found so far, marked.
    pub(crate) outputs: RefCell<BTreeMap<Text, Value>>,
    pub(crate) checks: CheckResults,
    pub(super) reads: FileReads,
    pub(super) instance_count: InstanceCount,
    pub(super) trace_budget: TraceBudget,
    /// In a later round: the values that are not worked out again, by address.
    pub(super) carried: OnceCell<BTreeMap<String, Value>>,
    variables: &'a Variables,
    fixed_outputs: RefCell<HashMap<Text, Value>>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(
        context: &'a Context<'a>,
        program: &'a Program<'a>,
        variables: &'a Variables,
        options: WalkOptions,
        reporter: Rc<Reporter>,
    ) -> Self {
        Self {
            context,
            program,
            options,
            reporter,
            environment: Environment::new(
                context.base_dir.into(),
                options.phase,
                options.plan_time,
            ),
            modules: ModuleInstances::new(program),
            outputs: RefCell::default(),
            checks: CheckResults::new(program),
            reads: FileReads::default(),
            instance_count: InstanceCount::default(),
            trace_budget: TraceBudget::default(),
            carried: OnceCell::new(),
            variables,
            fixed_outputs: RefCell::default(),
        }
    }

    /// The context for an expression that stands directly in `module`.
    pub(crate) fn context_in<'e>(&'e self, module: &'e Rc<ModuleInstance>) -> EvalContext<'e> {
        EvalContext::new(self, module)
    }

    pub(crate) fn root_context(&self) -> EvalContext<'_> {
        self.context_in(&self.modules.root)
    }

    /// Gives a root output this value, in place of evaluating it.
    pub(crate) fn fix_output(&self, name: Text, value: Value) {
        self.fixed_outputs.borrow_mut().insert(name, value);
    }

    /// Runs `evaluate`, and notes the files that it reads as those of `node`.
    pub(super) fn reading_for<T>(&self, node: NodeId, evaluate: impl FnOnce() -> T) -> T {
        self.reads.collect(&self.environment, None);
        let result = evaluate();
        self.reads.collect(&self.environment, Some(node));
        result
    }

    /// Evaluates `node` in every instance of its module.
    pub(super) fn evaluate_node(&self, node: NodeId) -> Outcome {
        self.reading_for(node, || {
            if let Task::Expand(call, called) = self.program.nodes[node].task {
                return self.expand_call(node, call, called);
            }
            self.checks.begin(node);
            let instances = self.modules.instances_of(self.program.nodes[node].module);
            let outcomes = instances.iter().map(|module| {
                self.evaluate_in(node, module).map_err(|errors| self.locate(errors, node, module))
            });
            gather(outcomes).map(drop)
        })
    }

    /// Says which instance of a called module the errors of `node` arose in.
    pub(super) fn locate(
        &self,
        mut errors: Diagnostics,
        node: NodeId,
        module: &ModuleInstance,
    ) -> Diagnostics {
        if module.id != ModuleId::ROOT {
            let address = self.program.describe_in(&module.address.prefix(), node);
            for error in errors.iter_mut() {
                error.address.get_or_insert_with(|| address.clone());
            }
        }
        errors
    }

    fn expand_call(&self, node: NodeId, call: &ModuleCall, called: ModuleId) -> Outcome {
        for (caller, expansion) in expansion::expand(self, node, &call.repetition, &call.span)? {
            self.modules.add_call(self.program, &caller, &call.name, called, expansion);
        }
        Ok(())
    }

    fn evaluate_in(&self, node: NodeId, module: &Rc<ModuleInstance>) -> Outcome {
        if self.restore_in(node, module) {
            return Ok(());
        }
        let scope = self.context_in(module);
        let prefix = module.address.prefix();
        let set = |value| module.set(self.program, node, value);
        match &self.program.nodes[node].task {
            Task::Gather(call, called) if self.options.phase == Phase::Validate => {
                set(self.any_value_of_call(call, *called));
            }
            Task::Gather(_, called) => {
                if let Some(call) = module.call(*called) {
                    let objects = call.instances.values().map(|child| Some(self.outputs_of(child)));
                    set(call.expansion.assemble(objects));
                }
            }
            Task::Variable(variable) => {
                set(self.variable(variable, module)?.with_marks(variable.marks()));
                let address = format_args!("{prefix}var.{}", variable.name);
                let kind = ConditionKind::Validation;
                let scope = scope.validating(node);
                conditions::check(scope, node, &address, kind, &variable.validations)?;
            }
            Task::Local(local) => set(scope.evaluate(&local.value)?),
            Task::Output(output) => {
                let address = format_args!("{prefix}output.{}", output.name);
                let kind = ConditionKind::OutputPrecondition;
                conditions::check(scope, node, &address, kind, &output.preconditions)?;
                let value = self.output(output, module)?.with_marks(output.marks());
                if module.id == ModuleId::ROOT {
                    self.outputs.borrow_mut().insert(output.name.clone(), value.clone());
                }
                // Validation holds a caller only to what a module declares.
                set(if self.options.phase == Phase::Validate { output.unknown() } else { value });
            }
            Task::Check(check) => {
                let address = format_args!("{prefix}check.{}", check.name);
                let kind = ConditionKind::Assertion;
                conditions::check(scope, node, &address, kind, &check.assertions)?;
            }
            Task::Expand(..)
            | Task::Import(_)
            | Task::Provider(_)
            | Task::Resource(_)
            | Task::Orphans(_) => {}
        }
        Ok(())
    }

    /// What validation knows of a call: the names of its outputs, and their declared types.
    fn any_value_of_call(&self, call: &ModuleCall, called: ModuleId) -> Value {
        let outputs = &self.program.configuration.module(called).outputs;
        let instance = Value::object(outputs.iter().map(|(name, it)| (name.clone(), it.unknown())));
        let is_typed = |output: &Value| !output.ty().has_dynamic();
        let is_untyped = |output: &Value| *output.ty() == Type::Dynamic;
        let all = |test: fn(&Value) -> bool| instance.children().all(|(_, output)| test(output));
        match call.repetition {
            Repetition::Single => instance,
            // Terraform then knows nothing, not even that it is a collection.
            _ if !all(is_typed) && !all(is_untyped) => Value::unknown(Type::Dynamic),
            Repetition::Count(_) => Value::unknown(Type::list(instance.ty().clone())),
            Repetition::ForEach(_) => Value::unknown(Type::map(instance.ty().clone())),
        }
    }

    /// An object of the outputs of one instance of a module.
    fn outputs_of(&self, module: &ModuleInstance) -> Value {
        let outputs = self.program.outputs(module.id);
        Value::object(outputs.map(|(name, node)| (name.clone(), module.get(self.program, node))))
    }

    fn variable(&self, variable: &Variable, module: &ModuleInstance) -> Outcome<Value> {
        let unknown = || variable.unknown();
        let caller = &self.program.configuration.modules()[module.id].caller;
        let (Some(caller), Some(parent)) = (caller, module.parent()) else {
            return Ok(self.variables.get(&variable.name).cloned().unwrap_or_else(unknown));
        };
        let Some(argument) = caller.call.arguments.get(&variable.name) else {
            return Ok(variable.default.clone().unwrap_or_else(unknown));
        };
        let span = argument.value.span();
        let value = self.context_in(&parent).with_each(&module.each).evaluate(&argument.value)?;
        if value.deep_marks().is_ephemeral() && !variable.ephemeral {
            let summary = "Ephemeral value is not allowed";
            let detail =
                format!("The variable {:?} must be declared ephemeral to take it.", variable.name);
            return Err(Diagnostic::error(Code::SecretValue, summary, detail).at(span).into());
        }
        Ok(variable.accept(&value, Some(span))?)
    }

    fn output(&self, output: &Output, module: &Rc<ModuleInstance>) -> Outcome<Value> {
        let is_root = module.id == ModuleId::ROOT;
        if is_root && let Some(fixed) = self.fixed_outputs.borrow().get(&output.name) {
            return Ok(fixed.clone());
        }
        let span = output.value.span();
        let mut value = self.context_in(module).evaluate(&output.value)?;
        if let Some(constraint) = &output.constraint {
            value = constraint.convert(&value).map_err(|error| {
                let detail = format!("It does not fit its type: {error}.");
                Diagnostic::error(Code::InvalidValue, "Invalid value for output", detail).at(span)
            })?;
        }

        let leak = |summary, detail| Diagnostic::error(Code::SecretValue, summary, detail).at(span);
        let marks = value.deep_marks();
        if marks.is_ephemeral() && !output.ephemeral {
            let detail = "Only an output of a child module, declared ephemeral, may hold one.";
            return Err(leak("Ephemeral value is not allowed", detail).into());
        }
        if !is_root {
            return Ok(value);
        }
        if marks.is_sensitive() && !output.sensitive {
            let detail = "It holds a sensitive value. To export that, add sensitive = true.";
            return Err(leak("Output would reveal a secret", detail).into());
        }
        check_storable(&value, &Type::Dynamic).map_err(|error| error.at(span))?;
        Ok(value)
    }
}
