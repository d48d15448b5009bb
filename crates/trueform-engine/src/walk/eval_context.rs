//! Giving references their values during a walk.

use std::rc::Rc;

use trueform_config::{Builtin, ModuleId, Resolved};
use trueform_lang::{Environment, Expr, Origin, Phase, Scope, Traversal, evaluate};
use trueform_state::InstanceKey;
use trueform_value::{Code, Diagnostic, Diagnostics, Marks, Refinements, Span, Type, Value};

use super::{Each, Evaluator, ModuleInstance, Outcome, OwnBlock, functions};
use crate::program::{NodeId, Referent, Task};

/// Where an expression is evaluated.
#[derive(Clone, Copy)]
pub(crate) struct EvalContext<'e> {
    pub(super) evaluator: &'e Evaluator<'e>,
    pub(crate) module: &'e Rc<ModuleInstance>,
    /// What `count` and `each` mean.
    pub(super) each: Option<&'e Each>,
    /// The value of `self`.
    self_object: Option<&'e Value>,
    /// In a provisioner: what its resource's own name means.
    own_block: Option<&'e OwnBlock<'e>>,
    /// The node of the variable whose `validation` blocks are being evaluated.
    validated: Option<NodeId>,
}

impl<'e> EvalContext<'e> {
    pub(super) fn new(evaluator: &'e Evaluator<'e>, module: &'e Rc<ModuleInstance>) -> Self {
        Self { evaluator, module, each: None, self_object: None, own_block: None, validated: None }
    }

    pub(crate) fn with_each(self, each: &'e Each) -> Self {
        Self { each: Some(each), ..self }
    }

    pub(crate) fn with_self(self, object: &'e Value) -> Self {
        Self { self_object: Some(object), ..self }
    }

    pub(crate) fn with_own_block(self, block: &'e OwnBlock<'e>) -> Self {
        Self { own_block: Some(block), ..self }
    }

    pub(super) fn validating(self, variable: NodeId) -> Self {
        Self { validated: Some(variable), ..self }
    }

    pub(crate) fn evaluate(&self, expr: &Expr) -> Outcome<Value> {
        evaluate(expr, self)
    }

    /// The value of what `reference` names, and the steps that remain to be taken in that.
    pub(super) fn look_up<'r>(&self, reference: &'r Traversal) -> Outcome<Resolved<'r, Value>> {
        let Resolved { referent, rest } =
            self.evaluator.program.resolve(self.module.id, reference)?;
        let value = match referent {
            Referent::Node(node) => match self.own_block {
                Some(own) if own.node == node => return Ok(own.look_up(rest)),
                _ => self.node_value(node),
            },
            Referent::Output { module, key, node } => {
                self.output_value(module, &key, node).map_err(|error| error.at(&reference.span))?
            }
            Referent::Builtin(builtin) => self.builtin_value(builtin),
            Referent::Broken => unknown(),
        };
        Ok(Resolved { referent: value, rest })
    }

    fn node_value(&self, node: NodeId) -> Value {
        let program = self.evaluator.program;
        // Validation cannot see which blocks have no instances, so it holds a module to no
        // particular arguments: those that turn a block off would often not suit its body.
        if self.evaluator.options.phase == Phase::Validate
            && self.validated != Some(node)
            && let Task::Variable(variable) = &program.nodes[node].task
        {
            return variable.unknown().with_marks(variable.marks());
        }
        self.module.get(program, node)
    }

    fn output_value(
        &self,
        called: ModuleId,
        key: &InstanceKey,
        output: NodeId,
    ) -> Result<Value, Diagnostic> {
        let Some(call) = self.module.call(called).filter(|call| call.expansion.is_known()) else {
            return Ok(unknown());
        };
        let Some(instance) = call.instances.get(key) else {
            let detail = format!("The module has no instance {key}.");
            return Err(Diagnostic::error(Code::InvalidValue, "Invalid index", detail));
        };
        Ok(instance.get(self.evaluator.program, output))
    }

    fn builtin_value(&self, builtin: Builtin) -> Value {
        let Evaluator { context, program, environment, options, .. } = self.evaluator;
        let key = |ty| {
            let key = self.each.and_then(|each| each.key.to_value());
            key.unwrap_or_else(|| Value::refined(ty, Refinements::not_null()))
        };
        match builtin {
            Builtin::CountIndex => key(Type::Number),
            Builtin::EachKey => key(Type::String),
            Builtin::EachValue => self.each.and_then(|it| it.value.clone()).unwrap_or_else(unknown),
            Builtin::SelfObject => self.self_object.cloned().unwrap_or_else(unknown),
            Builtin::ModulePath => {
                Value::string(program.configuration.modules()[self.module.id].folder.as_str())
            }
            Builtin::RootPath => {
                Value::string(program.configuration.modules()[ModuleId::ROOT].folder.as_str())
            }
            Builtin::WorkingDirectory => {
                environment.note_origin(Origin::Folder);
                Value::string(trueform_os::path::slashed(context.original_dir))
            }
            Builtin::Workspace => Value::string(context.workspace),
            Builtin::Applying => {
                Value::bool(options.phase == Phase::Apply).with_marks(Marks::EPHEMERAL)
            }
        }
    }
}

impl Scope for EvalContext<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics> {
        let Resolved { referent, rest } = self.look_up(reference)?;
        Ok((referent, reference.steps.len() - rest.len()))
    }

    fn environment(&self) -> &Environment {
        &self.evaluator.environment
    }

    fn call_provider(
        &self,
        provider: &str,
        function: &str,
        arguments: Vec<Value>,
        span: &Span,
    ) -> Result<Value, Diagnostics> {
        let source =
            self.evaluator.program.configuration.module(self.module.id).source_of(provider);
        let started = self.evaluator.context.pool.require(&source);
        let result = started.and_then(|started| functions::call(&started, function, &arguments));
        result.map_err(|mut error| {
            error.summary += &format!(" in provider::{provider}::{function}");
            error.at(span).into()
        })
    }
}

fn unknown() -> Value {
    Value::unknown(Type::Dynamic)
}
