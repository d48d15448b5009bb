//! What a reference in an expression stands for.

use trueform_lang::Traversal;
use trueform_state::{InstanceKey, Mode, ResourceName};
use trueform_value::{Code, Diagnostic, Diagnostics, Step, Text};

use crate::blocks::Repetition;
use crate::call_checks;
use crate::configuration::{Configuration, ModuleId};
use crate::speller::Speller;
use crate::symbols::{Symbol, SymbolId};

/// What the start of a reference names.
#[derive(Clone, Debug, PartialEq)]
pub enum Referent {
    /// A variable, a local value or a resource of the same module.
    Symbol(SymbolId),
    /// A call that the same module makes, with all its instances and outputs.
    Call(ModuleId),
    /// One output of one instance of a called module.
    Output {
        /// The called module.
        module: ModuleId,
        /// The instance.
        key: InstanceKey,
        /// The output, as a symbol of the called module.
        output: SymbolId,
    },
    /// A name that the language gives.
    Builtin(Builtin),
}

/// The names that no block declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// `count.index`.
    CountIndex,
    /// `each.key`.
    EachKey,
    /// `each.value`.
    EachValue,
    /// `self`.
    SelfObject,
    /// `path.module`.
    ModulePath,
    /// `path.root`.
    RootPath,
    /// `path.cwd`.
    WorkingDirectory,
    /// `terraform.workspace`.
    Workspace,
    /// `terraform.applying`.
    Applying,
}

const COUNT: &[(&str, Builtin)] = &[("index", Builtin::CountIndex)];
const EACH: &[(&str, Builtin)] = &[("key", Builtin::EachKey), ("value", Builtin::EachValue)];
const PATH: &[(&str, Builtin)] = &[
    ("module", Builtin::ModulePath),
    ("root", Builtin::RootPath),
    ("cwd", Builtin::WorkingDirectory),
];
const TERRAFORM: &[(&str, Builtin)] =
    &[("workspace", Builtin::Workspace), ("applying", Builtin::Applying)];

/// A reference, split into what it names and the steps into that thing's value.
#[derive(Clone, Debug, PartialEq)]
pub struct Resolved<'r, T = Referent> {
    /// What it names.
    pub referent: T,
    /// The steps that come after the name.
    pub rest: &'r [Step],
}

/// Resolves the names in one configuration.
pub struct Resolver<'c> {
    configuration: &'c Configuration,
    speller: Speller,
}

impl<'c> Resolver<'c> {
    /// A resolver suggests a spelling for only the first few names that it cannot find.
    pub fn new(configuration: &'c Configuration) -> Self {
        Self { configuration, speller: Speller::default() }
    }

    /// What `reference` means in `module`.
    pub fn resolve<'r>(
        &self,
        module: ModuleId,
        reference: &'r Traversal,
    ) -> Result<Resolved<'r>, Diagnostic> {
        let Traversal { root, steps, span } = reference;
        let (symbol, rest) = match &**root {
            "self" => {
                let referent = Referent::Builtin(Builtin::SelfObject);
                return Ok(Resolved { referent, rest: steps });
            }
            "count" => return builtin(reference, COUNT),
            "each" => return builtin(reference, EACH),
            "path" => return builtin(reference, PATH),
            "terraform" => return builtin(reference, TERRAFORM),
            "module" => return self.resolve_call(module, reference),
            "var" => {
                let (name, rest) = first_name(reference, "NAME")?;
                (Symbol::Variable(name.clone()), rest)
            }
            "local" => {
                let (name, rest) = first_name(reference, "NAME")?;
                (Symbol::Local(name.clone()), rest)
            }
            "data" => resource(reference, Mode::Data)?,
            "ephemeral" => resource(reference, Mode::Ephemeral)?,
            "resource" => resource(reference, Mode::Managed)?,
            _ => {
                let (name, rest) = first_name(reference, "NAME to refer to a resource")?;
                let type_name = root.clone();
                let name = ResourceName { mode: Mode::Managed, type_name, name: name.clone() };
                (Symbol::Resource(name), rest)
            }
        };
        let symbol = self.find(module, &symbol).map_err(|error| error.at(span))?;
        Ok(Resolved { referent: Referent::Symbol(symbol), rest })
    }

    /// Reports what is wrong with the arguments and the providers that a module's call passes.
    pub fn check_call(&self, called: ModuleId, diagnostics: &mut Diagnostics) {
        call_checks::check(self.configuration, called, &self.speller, diagnostics);
    }

    fn resolve_call<'r>(
        &self,
        caller: ModuleId,
        reference: &'r Traversal,
    ) -> Result<Resolved<'r>, Diagnostic> {
        let (name, rest) = first_name(reference, "NAME")?;
        let used = &self.configuration.modules()[caller];
        let (Some(&module), Some(call)) = (used.children.get(name), used.module.calls.get(name))
        else {
            let hint = self.speller.did_you_mean(name, used.children.keys());
            let detail = format!("This module has no module block named {name:?}.{hint}");
            let error = Diagnostic::error(Code::InvalidReference, "Undeclared module", detail);
            return Err(error.at(&reference.span));
        };
        let instance = match call.repetition {
            Repetition::Single => Some((InstanceKey::None, rest)),
            _ => call.repetition.split_key(rest),
        };
        if let Some((key, [Step::Attr(output), rest @ ..])) = instance
            && let symbols = &self.configuration.module(module).symbols
            && let Some(output) = symbols.get(&Symbol::Output(output.clone()))
        {
            return Ok(Resolved { referent: Referent::Output { module, key, output }, rest });
        }
        // An output that the module lacks fails only when it is evaluated, and `try` catches that.
        Ok(Resolved { referent: Referent::Call(module), rest })
    }

    fn find(&self, module: ModuleId, symbol: &Symbol) -> Result<SymbolId, Diagnostic> {
        let symbols = &self.configuration.module(module).symbols;
        symbols.get(symbol).ok_or_else(|| self.undeclared(module, symbol))
    }

    fn undeclared(&self, module: ModuleId, symbol: &Symbol) -> Diagnostic {
        let (kind, name) = match symbol {
            Symbol::Variable(name) => ("variable", name.to_string()),
            Symbol::Local(name) => ("local value", name.to_string()),
            Symbol::Output(name) => ("output", name.to_string()),
            Symbol::Check(name) => ("check", name.to_string()),
            Symbol::Resource(name) => ("resource", name.to_string()),
        };
        let owner = match module {
            ModuleId::ROOT => "The root module".into(),
            _ => self.configuration.modules()[module].path.to_string(),
        };
        let hint = self.suggest(module, symbol);
        let detail = format!("{owner} has no {kind} named {name:?}.{hint}");
        Diagnostic::error(Code::InvalidReference, format!("Undeclared {kind}"), detail)
    }

    fn suggest(&self, module: ModuleId, symbol: &Symbol) -> String {
        let module = self.configuration.module(module);
        match symbol {
            Symbol::Variable(name) => self.speller.did_you_mean(name, module.variables.keys()),
            Symbol::Local(name) => self.speller.did_you_mean(name, module.locals.keys()),
            Symbol::Output(name) => self.speller.did_you_mean(name, module.outputs.keys()),
            Symbol::Check(name) => self.speller.did_you_mean(name, module.checks.keys()),
            Symbol::Resource(name) => {
                let data = ResourceName { mode: Mode::Data, ..name.clone() };
                if module.resources.contains_key(&data) {
                    return format!(" Did you mean {data}?");
                }
                let declared = module.resources.keys().map(ToString::to_string);
                self.speller.did_you_mean(&name.to_string(), declared)
            }
        }
    }
}

/// The name after the root of `reference`. `form` says what belongs there, for the error.
fn first_name<'r>(
    reference: &'r Traversal,
    form: &str,
) -> Result<(&'r Text, &'r [Step]), Diagnostic> {
    match &reference.steps[..] {
        [Step::Attr(name), rest @ ..] => Ok((name, rest)),
        _ => Err(malformed(reference, form)),
    }
}

/// A reference of the form `KEYWORD.TYPE.NAME`.
fn resource(reference: &Traversal, mode: Mode) -> Result<(Symbol, &[Step]), Diagnostic> {
    let [Step::Attr(type_name), Step::Attr(name), rest @ ..] = &reference.steps[..] else {
        return Err(malformed(reference, "TYPE.NAME"));
    };
    let name = ResourceName { mode, type_name: type_name.clone(), name: name.clone() };
    Ok((Symbol::Resource(name), rest))
}

fn builtin<'r>(
    reference: &'r Traversal,
    members: &[(&str, Builtin)],
) -> Result<Resolved<'r>, Diagnostic> {
    if let [first, rest @ ..] = &reference.steps[..]
        && let Some((_, builtin)) = members.iter().find(|(name, _)| first.name() == Some(name))
    {
        return Ok(Resolved { referent: Referent::Builtin(*builtin), rest });
    }
    let root = &reference.root;
    let forms: Vec<_> = members.iter().map(|(name, _)| format!("{root}.{name}")).collect();
    Err(invalid(reference, format!("Write {}.", forms.join(" or "))))
}

fn malformed(reference: &Traversal, form: &str) -> Diagnostic {
    invalid(reference, format!("Write {}.{form}. For text, put it in quotes.", reference.root))
}

fn invalid(reference: &Traversal, detail: String) -> Diagnostic {
    Diagnostic::error(Code::InvalidReference, "Invalid reference", detail).at(&reference.span)
}
