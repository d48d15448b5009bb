//! Giving references their values during a walk.

use std::rc::Rc;

use trueform_config::{Builtin, ModuleId, Resolved};
use trueform_lang::{Environment, Expr, Origin, Phase, Scope, Traversal, evaluate};
use trueform_value::{Code, Diagnostic, Diagnostics, Marks, Refinements, Span, Type, Value};

use super::{Each, Evaluator, ModuleInstance, Outcome, OwnBlock, functions};
use crate::program::{Fails, NodeId, Referent, Task};

/// Where an expression is evaluated.
#[derive(Clone, Copy)]
pub(crate) struct EvalContext<'e> {
    pub(super) evaluator: &'e Evaluator<'e>,
    pub(crate) module: &'e Rc<ModuleInstance>,
    /// What `count` and `each` mean.
    pub(super) each: Option<&'e Each>,
    /// In an import, whose keys may be of any type: the value of `each.key`.
    each_key: Option<&'e Value>,
    /// The value of `self`.
    self_object: Option<&'e Value>,
    /// In a provisioner: what its resource's own name means.
    own_block: Option<&'e OwnBlock<'e>>,
    /// The node of the variable whose `validation` blocks are being evaluated.
    validated: Option<NodeId>,
}

impl<'e> EvalContext<'e> {
    pub(super) fn new(evaluator: &'e Evaluator<'e>, module: &'e Rc<ModuleInstance>) -> Self {
        Self {
            evaluator,
            module,
            each: None,
            each_key: None,
            self_object: None,
            own_block: None,
            validated: None,
        }
    }

    pub(crate) fn with_each(self, each: &'e Each) -> Self {
        Self { each: Some(each), ..self }
    }

    pub(super) fn with_each_key(self, key: &'e Value) -> Self {
        Self { each_key: Some(key), ..self }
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
        let Evaluator { program, options, .. } = self.evaluator;
        match program.latent.at(self.module.id, &reference.span) {
            Some((_, Fails::AfterValidation)) if options.phase == Phase::Validate => {
                return Ok(Resolved { referent: unknown(), rest: &[] });
            }
            Some((fault, _)) => return Err(fault.clone().into()),
            None => {}
        }
        let Resolved { referent, rest } = program.resolve(self.module.id, reference)?;
        let value = match referent {
            Referent::Node(node) => match self.own_block {
                Some(own) if own.node == node => return Ok(own.look_up(rest)),
                _ => self.node_value(node),
            },
            Referent::Output { module, key, node } => match self.module.call(module) {
                Some(call) if call.expansion.is_known() => match call.instances.get(&key) {
                    Some(instance) => instance.get(program, node),
                    // The key then fails as any index does, so that `try` can catch it.
                    None => {
                        return Ok(Resolved {
                            referent: call.outline(),
                            rest: &reference.steps[1..],
                        });
                    }
                },
                _ => unknown(),
            },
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

    fn builtin_value(&self, builtin: Builtin) -> Value {
        let Evaluator { context, program, environment, options, .. } = self.evaluator;
        let key = |ty| {
            let key = self.each.and_then(|each| each.key.to_value());
            key.unwrap_or_else(|| Value::refined(ty, Refinements::not_null()))
        };
        match builtin {
            Builtin::CountIndex => key(Type::Number),
            Builtin::EachKey => self.each_key.cloned().unwrap_or_else(|| key(Type::String)),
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
        let module = self.evaluator.program.configuration.module(self.module.id);
        if !module.requirements.contains_key(provider) {
            let detail = format!("To call its functions, add {provider:?} to required_providers.");
            let error = Diagnostic::error(Code::InvalidReference, "Undeclared provider", detail);
            return Err(error.at(span).into());
        }
        let source = module.source_of(provider);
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
