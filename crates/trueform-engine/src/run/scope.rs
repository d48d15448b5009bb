//! Resolving references during a walk.

use std::rc::Rc;

use trueform_lang::{Environment, Expr, Phase, Scope, Traversal, evaluate};
use trueform_value::{Code, Diagnostic, Diagnostics, Marks, Refinements, Span, Type, Value};

use super::{Each, ModuleInstance, Outcome, OwnBlock, Run};
use crate::program::{Referent, Task};

/// Where an expression is evaluated.
#[derive(Clone, Copy)]
pub(crate) struct Place<'p> {
    pub(crate) run: &'p Run<'p>,
    pub(crate) instance: &'p Rc<ModuleInstance>,
    pub(crate) each: Option<&'p Each>,
    /// The value of `self`.
    pub(crate) this: Option<&'p Value>,
    /// In a provisioner: what its resource's own name means.
    pub(super) own_block: Option<&'p OwnBlock<'p>>,
    /// The node of the variable whose `validation` blocks are being evaluated.
    pub(crate) judged: Option<usize>,
}

impl<'a> Run<'a> {
    pub(crate) fn place<'p>(&'p self, instance: &'p Rc<ModuleInstance>) -> Place<'p> {
        Place { run: self, instance, each: None, this: None, own_block: None, judged: None }
    }
}

impl<'p> Place<'p> {
    pub(crate) fn with_each(self, each: &'p Each) -> Self {
        Self { each: Some(each), ..self }
    }

    pub(crate) fn with_this(self, this: &'p Value) -> Self {
        Self { this: Some(this), ..self }
    }

    pub(crate) fn with_own_block(self, block: &'p OwnBlock<'p>) -> Self {
        Self { own_block: Some(block), ..self }
    }

    pub(crate) fn evaluate(&self, expr: &Expr) -> Outcome<Value> {
        evaluate(expr, self)
    }
}

impl Scope for Place<'_> {
    /// A node that was left out of the walk, or failed in a walk that carries on, is unknown.
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics> {
        let (run, program) = (self.run, self.run.program);
        let (referent, used) = program.lookup(self.instance.module, reference)?;
        if let (Referent::Node(node), Some(own)) = (&referent, self.own_block)
            && *node == own.node
        {
            let (value, keys) = own.resolve(&reference.steps[used..]);
            return Ok((value, used + keys));
        }
        let unknown = || Value::unknown(Type::Dynamic);
        let key = |ty| {
            let key = self.each.and_then(|each| each.key.to_value());
            key.unwrap_or_else(|| Value::refined(ty, Refinements::not_null()))
        };
        let value = match referent {
            Referent::Node(node) => match &program.nodes[node].task {
                // Validation cannot see which blocks have no instances, so it holds a module to no
                // particular arguments: those that turn a block off would often not suit its body.
                Task::Variable(variable)
                    if run.phase == Phase::Validate && self.judged != Some(node) =>
                {
                    variable.unknown().with_marks(variable.marks())
                }
                _ => self.instance.get(program, node).cloned().unwrap_or_else(unknown),
            },
            Referent::Output { module, key, node } => {
                match self.instance.call(module).filter(|call| call.expansion.is_known()) {
                    None => unknown(),
                    Some(call) => {
                        let instance = call.instances.get(&key).ok_or_else(|| {
                            let detail = format!("The module has no instance {key}.");
                            Diagnostic::error(Code::InvalidValue, "Invalid index", detail)
                                .at(&reference.span)
                        })?;
                        instance.get(program, node).cloned().unwrap_or_else(unknown)
                    }
                }
            }
            Referent::CountIndex => key(Type::Number),
            Referent::EachKey => key(Type::String),
            Referent::EachValue => self.each.and_then(|e| e.value.clone()).unwrap_or_else(unknown),
            Referent::This => self.this.cloned().unwrap_or_else(unknown),
            Referent::ModulePath => {
                Value::string(program.configuration.modules()[self.instance.module].folder.as_str())
            }
            Referent::RootPath => Value::string("."),
            Referent::WorkingDirectory => {
                run.environment.note_origin(trueform_lang::Origin::Folder);
                Value::string(run.engine.original_dir.to_string_lossy())
            }
            Referent::Workspace => Value::string(run.engine.workspace.as_str()),
            Referent::Applying => {
                Value::bool(run.phase == Phase::Apply).with_marks(Marks::EPHEMERAL)
            }
        };
        Ok((value, used))
    }

    fn environment(&self) -> &Environment {
        &self.run.environment
    }

    fn call_provider(
        &self,
        provider: &str,
        function: &str,
        arguments: Vec<Value>,
        span: &Span,
    ) -> Result<Value, Diagnostics> {
        let module = &self.run.program.configuration.modules()[self.instance.module].module;
        let called = self.run.engine.pool.require(&module.source_of(provider));
        let called =
            called.and_then(|started| super::functions::call(&started, function, &arguments));
        Ok(called.map_err(|mut error| {
            error.summary += &format!(" in provider::{provider}::{function}");
            error.at(span)
        })?)
    }
}
