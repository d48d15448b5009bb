//! Module sources and versions, which are evaluated while the configuration is still being read.

use std::cell::RefCell;
use std::collections::BTreeMap;

use foldhash::HashMap;
use trueform_lang::{Environment, Expr, Phase, Scope, Traversal, evaluate};
use trueform_value::{Code, Diagnostic, Diagnostics, Span, Step, Text, Type, Value, convert};

use super::{ModuleCall, ModuleUse, inputs};

/// A value may depend on a chain of this many others.
const MAX_DEPTH: usize = 200;

/// Where one use of a module comes from.
#[derive(Debug)]
pub struct ModuleSource {
    /// The value of `source`.
    pub address: String,
    /// Where that is written.
    pub span: Span,
    /// The constraint on a registry module's version.
    pub version: Option<(String, Span)>,
}

impl ModuleSource {
    /// Whether it is a path relative to the caller.
    pub fn is_local(&self) -> bool {
        ["./", "../", ".\\", "..\\"].iter().any(|prefix| self.address.starts_with(prefix))
    }
}

/// A module, `var` or `local`, and a name.
type Name = (usize, Text, Text);

/// The `const` variables of every module, and the locals that follow from them. Each is evaluated
/// when it is first used.
pub(super) struct Constants {
    root: BTreeMap<Text, Value>,
    known: RefCell<HashMap<Name, Result<Value, Diagnostics>>>,
    environment: Environment,
}

#[derive(Clone, Copy)]
struct ModuleScope<'a> {
    constants: &'a Constants,
    modules: &'a [ModuleUse],
    at: usize,
    depth: usize,
}

impl Constants {
    /// `root` has the values that were given to the root module's `const` variables.
    pub(super) fn new(root: BTreeMap<Text, Value>) -> Self {
        let environment = Environment::new(".".into(), Phase::Validate, None);
        Self { root, known: RefCell::default(), environment }
    }

    /// The source of a call that `modules[at]` makes.
    pub(super) fn source(
        &self,
        modules: &[ModuleUse],
        at: usize,
        call: &ModuleCall,
    ) -> Result<ModuleSource, Diagnostics> {
        let scope = ModuleScope { constants: self, modules, at, depth: 0 };
        let (address, span) = scope.text(&call.source)?.ok_or_else(|| not_text(&call.source))?;
        let version = call.version.as_ref().map(|expr| scope.text(expr)).transpose()?.flatten();
        let source = ModuleSource { address, span, version };
        match &source.version {
            Some((_, span)) if source.is_local() => {
                let detail = "Only a registry module has one.";
                Err(Diagnostic::error(
                    Code::InvalidConfiguration,
                    "Version of a local module",
                    detail,
                )
                .at(span)
                .into())
            }
            _ => Ok(source),
        }
    }
}

impl ModuleScope<'_> {
    /// Nothing, for null.
    fn text(&self, expr: &Expr) -> Result<Option<(String, Span)>, Diagnostics> {
        let value = convert(&evaluate(expr, self)?, &Type::String).map_err(|_| not_text(expr))?;
        match value.as_str().filter(|_| value.deep_marks().is_empty()) {
            Some(text) => Ok(Some((text.into(), expr.span().clone()))),
            None if value.is_null() => Ok(None),
            None => Err(not_text(expr).into()),
        }
    }

    /// Nothing, if there is no such constant.
    fn value(&self, kind: &str, name: &str) -> Result<Option<Value>, Diagnostics> {
        let (used, inner) = (&self.modules[self.at], Self { depth: self.depth + 1, ..*self });
        match (kind, name, used.module.variables.get(name), used.module.locals.get(name)) {
            ("path", "module", ..) => Ok(Some(Value::string(used.folder.as_str()))),
            ("path", "root", ..) => Ok(Some(Value::string("."))),
            ("local", .., Some(local)) => evaluate(&local.value, &inner).map(Some),
            ("var", _, Some(variable), _) if variable.constant => {
                let given = match &used.caller {
                    None => self.constants.root.get(name).cloned(),
                    Some((at, call)) => {
                        let argument = call.arguments.get(name).map(|argument| &argument.value);
                        let value = argument.map(|it| evaluate(it, &Self { at: *at, ..inner }));
                        let accept = |value| variable.accept(&value, argument.map(Expr::span));
                        value.transpose()?.map(accept).transpose()?
                    }
                };
                let value = given.or_else(|| variable.default.clone());
                Ok(Some(value.ok_or_else(|| inputs::unset(variable))?))
            }
            _ => Ok(None),
        }
    }
}

impl Scope for ModuleScope<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics> {
        let refuse = |detail: &str| {
            Diagnostic::error(Code::InvalidConfiguration, "Not a constant", detail)
                .at(&reference.span)
        };
        let not_constant = || {
            refuse(
                "A module's source and version are needed before anything is planned. They can use \
                 variables that have `const = true`, and locals made from those.",
            )
        };
        let Some(Step::Attr(name)) = reference.steps.first() else {
            return Err(not_constant().into());
        };
        let key = (self.at, reference.root.clone(), name.clone());
        if let Some(value) = self.constants.known.borrow().get(&key) {
            return Ok((value.clone()?, 1));
        } else if self.depth > MAX_DEPTH {
            let detail = format!("It depends on itself, or on a chain of over {MAX_DEPTH} values.");
            return Err(refuse(&detail).into());
        }
        let value =
            self.value(&reference.root, name).and_then(|it| Ok(it.ok_or_else(not_constant)?));
        // One error is enough, and each use of a failed value would otherwise double them.
        let value = value.map_err(|errors| errors.into_iter().take(1).collect());
        self.constants.known.borrow_mut().insert(key, value.clone());
        Ok((value?, 1))
    }

    fn environment(&self) -> &Environment {
        &self.constants.environment
    }
}

fn not_text(expr: &Expr) -> Diagnostic {
    let detail = "It must be a string that is known before anything is planned, and is not secret.";
    Diagnostic::error(Code::InvalidConfiguration, "Invalid module source or version", detail)
        .at(expr.span())
}
