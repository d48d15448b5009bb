//! What a reference in an expression stands for.

use trueform_lang::Traversal;
use trueform_state::{InstanceKey, Mode, ResourceName};
use trueform_value::{Code, Diagnostic, Step, Text};

use super::{Program, Symbol};
use crate::config::Repetition;

#[derive(Clone, Debug)]
pub(crate) enum Referent {
    /// The value of a node in the same module instance.
    Node(usize),
    /// One output of one instance of a called module. Naming it does not wait for the rest.
    Output {
        module: usize,
        key: InstanceKey,
        node: usize,
    },
    CountIndex,
    EachKey,
    EachValue,
    This,
    ModulePath,
    RootPath,
    WorkingDirectory,
    Workspace,
    Applying,
}

impl Program<'_> {
    /// What `reference` means in `module`, and how many of its steps that takes.
    pub(crate) fn lookup(
        &self,
        module: usize,
        reference: &Traversal,
    ) -> Result<(Referent, usize), Diagnostic> {
        let Traversal { root, steps, span } = reference;
        let invalid = |detail: String| {
            Diagnostic::error(Code::InvalidReference, "Invalid reference", detail).at(span)
        };
        let name = |at: usize, form: &str| match steps.get(at) {
            Some(Step::Attr(name)) => Ok(name.clone()),
            _ => Err(invalid(format!("Write {root}.{form}. For text, put it in quotes."))),
        };
        let fixed = |options: &[(&str, Referent)]| {
            let found =
                options.iter().find(|(name, _)| steps.first().and_then(Step::name) == Some(name));
            found.map(|(_, referent)| (referent.clone(), 1)).ok_or_else(|| {
                let forms: Vec<_> =
                    options.iter().map(|(name, _)| format!("{root}.{name}")).collect();
                invalid(format!("Write {}.", forms.join(" or ")))
            })
        };
        let resource = |mode| {
            let (type_name, name) = (name(0, "TYPE.NAME")?, name(1, "TYPE.NAME")?);
            Ok((Symbol::Resource(ResourceName { mode, type_name, name }), 2))
        };
        let (symbol, used) = match &**root {
            "self" => return Ok((Referent::This, 0)),
            "count" => return fixed(&[("index", Referent::CountIndex)]),
            "each" => return fixed(&[("key", Referent::EachKey), ("value", Referent::EachValue)]),
            "path" => {
                return fixed(&[
                    ("module", Referent::ModulePath),
                    ("root", Referent::RootPath),
                    ("cwd", Referent::WorkingDirectory),
                ]);
            }
            "terraform" => {
                return fixed(&[
                    ("workspace", Referent::Workspace),
                    ("applying", Referent::Applying),
                ]);
            }
            "module" => return self.lookup_call(module, &name(0, "NAME")?, reference),
            "var" => (Symbol::Variable(name(0, "NAME")?), 1),
            "local" => (Symbol::Local(name(0, "NAME")?), 1),
            "data" => resource(Mode::Data)?,
            "ephemeral" => resource(Mode::Ephemeral)?,
            "resource" => resource(Mode::Managed)?,
            _ => {
                let (type_name, name) = (root.clone(), name(0, "NAME to refer to a resource")?);
                (Symbol::Resource(ResourceName { mode: Mode::Managed, type_name, name }), 1)
            }
        };
        match self.modules[module].symbols.get(&symbol) {
            Some(&node) => Ok((Referent::Node(node), used)),
            None => Err(self.undeclared(module, &symbol).at(span)),
        }
    }

    fn lookup_call(
        &self,
        caller: usize,
        name: &Text,
        reference: &Traversal,
    ) -> Result<(Referent, usize), Diagnostic> {
        let used = &self.configuration.modules()[caller];
        let found = used.children.get(name).and_then(|&at| Some((at, self.modules[at].bounds?.1)));
        let (Some((module, gather)), Some(call)) = (found, used.module.calls.get(name)) else {
            let hint = self.speller.did_you_mean(name, used.children.keys());
            let detail = format!("This module has no module block named {name:?}.{hint}");
            return Err(Diagnostic::error(Code::InvalidReference, "Undeclared module", detail)
                .at(&reference.span));
        };
        let whole = Ok((Referent::Node(gather), 1));
        let (key, output, steps) = match (&call.repetition, &reference.steps[1..]) {
            (Repetition::Single, [Step::Attr(output), ..]) => (InstanceKey::None, output, 2),
            (repetition, [Step::Index(key), Step::Attr(output), ..]) => {
                match (repetition, InstanceKey::from_value(key)) {
                    (Repetition::Count(_), Some(key @ InstanceKey::Index(_)))
                    | (Repetition::ForEach(_), Some(key @ InstanceKey::Key(_))) => (key, output, 3),
                    _ => return whole,
                }
            }
            _ => return whole,
        };
        let symbol = Symbol::Output(output.clone());
        match self.modules[module].symbols.get(&symbol) {
            Some(&node) => Ok((Referent::Output { module, key, node }, steps)),
            None => Err(self.undeclared(module, &symbol).at(&reference.span)),
        }
    }

    fn undeclared(&self, module: usize, symbol: &Symbol) -> Diagnostic {
        let used = &self.configuration.modules()[module];
        let declared = &used.module;
        let (kind, name, hint) = match symbol {
            Symbol::Variable(name) => (
                "variable",
                name.to_string(),
                self.speller.did_you_mean(name, declared.variables.keys()),
            ),
            Symbol::Local(name) => (
                "local value",
                name.to_string(),
                self.speller.did_you_mean(name, declared.locals.keys()),
            ),
            Symbol::Output(name) => (
                "output",
                name.to_string(),
                self.speller.did_you_mean(name, declared.outputs.keys()),
            ),
            Symbol::Check(name) => ("check", name.to_string(), String::new()),
            Symbol::Resource(resource) => {
                let data = ResourceName { mode: Mode::Data, ..resource.clone() };
                let hint = if declared.resources.contains_key(&data) {
                    format!(" Did you mean {data}?")
                } else {
                    let all = declared.resources.keys().map(ToString::to_string);
                    self.speller.did_you_mean(&resource.to_string(), all)
                };
                ("resource", resource.to_string(), hint)
            }
        };
        let place = if module == 0 { "The root module".into() } else { used.path.to_string() };
        let detail = format!("{place} has no {kind} named {name:?}.{hint}");
        Diagnostic::error(Code::InvalidReference, format!("Undeclared {kind}"), detail)
    }
}
