//! Module sources and versions, which are evaluated while the configuration is still being read.

use std::cell::RefCell;
use std::collections::BTreeMap;

use foldhash::HashMap;
use trueform_lang::{Environment, Expr, Phase, Scope, Traversal, evaluate};
use trueform_value::{Code, Diagnostic, Diagnostics, Span, Step, Text, Type, Value, convert};
use typed_index_collections::TiSlice;

use crate::blocks::{ModuleCall, Variable};
use crate::configuration::{Caller, ModuleId, ModuleUse};
use crate::files::{ModuleSource, ROOT_FOLDER};

/// A value may depend on a chain of this many others.
const MAX_DEPTH: usize = 200;

/// A reference such as `var.region`, in one module.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    module: ModuleId,
    root: Text,
    name: Text,
}

/// The `const` variables of every module, and the locals that follow from them. Each is evaluated
/// when it is first used.
pub(crate) struct Constants {
    root: BTreeMap<Text, Value>,
    known: RefCell<HashMap<Key, Result<Value, Diagnostics>>>,
    environment: Environment,
}

impl Constants {
    /// `root` has the values that were given to the root module's `const` variables.
    pub(crate) fn new(root: BTreeMap<Text, Value>) -> Self {
        let environment = Environment::new(ROOT_FOLDER.into(), Phase::Validate, None);
        Self { root, known: RefCell::default(), environment }
    }

    /// The source of a call that `module` makes.
    pub(crate) fn source(
        &self,
        modules: &TiSlice<ModuleId, ModuleUse>,
        module: ModuleId,
        call: &ModuleCall,
    ) -> Result<ModuleSource, Diagnostics> {
        let scope = ConstantScope { constants: self, modules, module, depth: 0 };
        let (address, span) = scope.text(&call.source)?.ok_or_else(|| not_text(&call.source))?;
        let version = match &call.version {
            Some(expr) => scope.text(expr)?,
            None => None,
        };
        let source = ModuleSource { address, span, version };
        if let Some((_, span)) = &source.version
            && source.is_local()
        {
            let summary = "Version of a local module";
            let detail = "Only a registry module has one.";
            let error = Diagnostic::error(Code::InvalidConfiguration, summary, detail);
            return Err(error.at(span).into());
        }
        Ok(source)
    }
}

#[derive(Clone, Copy)]
struct ConstantScope<'a> {
    constants: &'a Constants,
    modules: &'a TiSlice<ModuleId, ModuleUse>,
    module: ModuleId,
    /// How many values are waiting for the one that is being evaluated.
    depth: usize,
}

impl ConstantScope<'_> {
    /// The string that `expr` gives, or `None` if it gives null.
    fn text(&self, expr: &Expr) -> Result<Option<(String, Span)>, Diagnostics> {
        let value = convert(&evaluate(expr, self)?, &Type::String).map_err(|_| not_text(expr))?;
        if value.is_null() {
            return Ok(None);
        }
        match value.as_str() {
            Some(text) if value.deep_marks().is_empty() => {
                Ok(Some((text.into(), expr.span().clone())))
            }
            _ => Err(not_text(expr).into()),
        }
    }

    fn value(&self, reference: &Traversal, name: &str) -> Result<Value, Diagnostics> {
        let used = &self.modules[self.module];
        let deeper = Self { depth: self.depth + 1, ..*self };
        match (&*reference.root, name) {
            ("path", "module") => Ok(Value::string(used.folder.as_str())),
            ("path", "root") => Ok(Value::string(ROOT_FOLDER)),
            ("local", _) => match used.module.locals.get(name) {
                Some(local) => evaluate(&local.value, &deeper),
                None => Err(not_constant(reference).into()),
            },
            ("var", _) => match used.module.variables.get(name) {
                Some(variable) if variable.constant => {
                    let value = deeper.given(variable)?.or_else(|| variable.default.clone());
                    Ok(value.ok_or_else(|| variable.unset_error())?.with_marks(variable.marks()))
                }
                _ => Err(not_constant(reference).into()),
            },
            _ => Err(not_constant(reference).into()),
        }
    }

    /// The value that the user, or the module's call, gives to `variable`.
    fn given(&self, variable: &Variable) -> Result<Option<Value>, Diagnostics> {
        let Some(Caller { module, call }) = &self.modules[self.module].caller else {
            return Ok(self.constants.root.get(&variable.name).cloned());
        };
        let Some(argument) = call.arguments.get(&variable.name) else { return Ok(None) };
        let value = evaluate(&argument.value, &Self { module: *module, ..*self })?;
        Ok(Some(variable.accept(&value, Some(argument.value.span()))?))
    }
}

impl Scope for ConstantScope<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics> {
        let Some(Step::Attr(name)) = reference.steps.first() else {
            return Err(not_constant(reference).into());
        };
        let key = Key { module: self.module, root: reference.root.clone(), name: name.clone() };
        if let Some(value) = self.constants.known.borrow().get(&key) {
            return Ok((value.clone()?, 1));
        }
        if self.depth > MAX_DEPTH {
            let detail = format!("It depends on itself, or on a chain of over {MAX_DEPTH} values.");
            let error = Diagnostic::error(Code::Cycle, "Not a constant", detail);
            return Err(error.at(&reference.span).into());
        }
        // One error is enough, and each use of a failed value would otherwise double them.
        let first_only = |errors: Diagnostics| errors.into_iter().take(1).collect();
        let value = self.value(reference, name).map_err(first_only);
        self.constants.known.borrow_mut().insert(key, value.clone());
        Ok((value?, 1))
    }

    fn environment(&self) -> &Environment {
        &self.constants.environment
    }
}

fn not_constant(reference: &Traversal) -> Diagnostic {
    let detail = "A module's source and version are needed before anything is planned. They can \
                  use variables that have `const = true`, and locals made from those.";
    Diagnostic::error(Code::InvalidReference, "Not a constant", detail).at(&reference.span)
}

fn not_text(expr: &Expr) -> Diagnostic {
    let summary = "Invalid module source or version";
    let detail = "It must be a string that is known before anything is planned, and is not secret.";
    Diagnostic::error(Code::InvalidValue, summary, detail).at(expr.span())
}
