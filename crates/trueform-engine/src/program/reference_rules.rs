//! What a reference may name, given where it stands.

use trueform_config::{Builtin, ModuleId, Repetition, Resolved};
use trueform_contract::Presence;
use trueform_lang::{Traversal, traverse};
use trueform_value::{Code, Diagnostic, Span, Step, Text, Type, Value, did_you_mean};

use super::{Fails, NodeId, Program, Referent, ResourceNode, Task};

/// Where an expression stands, which decides what it may refer to.
#[derive(Clone, Copy)]
pub(super) struct Position<'a> {
    pub(super) module: ModuleId,
    pub(super) has_count: bool,
    pub(super) has_each: bool,
    pub(super) part: Part,
    /// The `check` block around it.
    pub(super) check: Option<&'a Text>,
    /// Even a block that has instances may never evaluate it.
    pub(super) may_be_skipped: bool,
}

/// The parts of a block that differ in what they may refer to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    /// The object does not exist yet.
    Arguments,
    /// The value that a `module` block gives a variable.
    CallArgument,
    /// A reference to its own variable is not a loop.
    Validation,
    /// A reference to its own block has no effect.
    DependsOn,
    /// A resource's.
    Precondition,
    /// It has `self`.
    Postcondition,
    /// It has `self`, and a reference to its own block is not a loop.
    CreateProvisioner,
    /// The object may be all that is left, so nothing else can be relied on.
    DestroyProvisioner,
}

impl Position<'_> {
    pub(super) fn new(module: ModuleId) -> Self {
        Self {
            module,
            has_count: false,
            has_each: false,
            part: Part::Arguments,
            check: None,
            may_be_skipped: false,
        }
    }

    pub(super) fn repeated(self, repetition: &Repetition) -> Self {
        Self {
            has_count: matches!(repetition, Repetition::Count(_)),
            has_each: matches!(repetition, Repetition::ForEach(_)),
            ..self
        }
    }

    pub(super) fn may_name_own_block(self) -> bool {
        matches!(self.part, Part::Validation | Part::DependsOn | Part::CreateProvisioner)
    }

    fn has_self(self) -> bool {
        matches!(
            self.part,
            Part::Postcondition | Part::CreateProvisioner | Part::DestroyProvisioner
        )
    }
}

/// What is wrong with a reference.
pub(super) struct Fault {
    pub(super) error: Diagnostic,
    /// Present if it is an error only once it is evaluated.
    pub(super) latent: Option<Fails>,
}

/// What `reference` means in `node`, if it is allowed there.
pub(super) fn check<'r>(
    program: &Program<'_>,
    node: NodeId,
    reference: &'r Traversal,
    position: Position<'_>,
) -> Result<Resolved<'r, Referent>, Fault> {
    let span = &reference.span;
    let latent = if position.may_be_skipped { Some(Fails::InAnyWalk) } else { None };
    let fault = |error| Fault { error, latent };
    let fault_of_instance = |error| Fault { error, latent: Some(Fails::AfterValidation) };

    let resolved = program.resolve(position.module, reference).map_err(fault)?;
    if let Some(detail) = missing_repetition(&resolved.referent, position) {
        let error = invalid("Invalid reference", detail, span);
        let is_in_call = position.part == Part::CallArgument;
        return Err(if is_in_call { fault_of_instance(error) } else { fault(error) });
    }
    if let Some(detail) = misuse(node, &resolved.referent, position) {
        return Err(fault(invalid("Invalid reference", detail, span)));
    }
    if let Referent::Node(named) = resolved.referent
        && let Some(resource) = program.resource(named)
    {
        check_use(resource, resolved.rest, span, position).map_err(fault)?;
        if named == node && position.part == Part::Arguments {
            let detail = format!("{} cannot wait for itself.", resource.config.name);
            let error = Diagnostic::error(Code::Cycle, "Block refers to itself", detail);
            return Err(fault_of_instance(error.at(span)));
        }
    }
    Ok(resolved)
}

/// Why `referent` has no value at `position`, if it is `count` or `each` and has none.
fn missing_repetition(referent: &Referent, position: Position<'_>) -> Option<&'static str> {
    match referent {
        Referent::Builtin(Builtin::CountIndex) if !position.has_count => {
            Some("This block has no count.")
        }
        Referent::Builtin(Builtin::EachKey | Builtin::EachValue) if !position.has_each => {
            Some("This block has no for_each.")
        }
        _ => None,
    }
}

/// Why `node` may not name `referent` at `position`, if it may not.
fn misuse(node: NodeId, referent: &Referent, position: Position<'_>) -> Option<&'static str> {
    match (referent, position.part) {
        (
            Referent::Node(_) | Referent::Output { .. } | Referent::Builtin(Builtin::EachValue),
            Part::DestroyProvisioner,
        ) => Some("A destroy provisioner may refer only to self, count.index, each.key and path."),
        (Referent::Builtin(Builtin::SelfObject), _) if !position.has_self() => {
            Some("Only provisioners and postconditions have self.")
        }
        (Referent::Node(named), Part::Precondition) if *named == node => {
            Some("A precondition cannot name its own resource. Use a postcondition, and self.")
        }
        (Referent::Node(named), Part::Postcondition) if *named == node => {
            Some("A postcondition cannot name its own resource. Write self.")
        }
        _ => None,
    }
}

/// Checks a reference to the resource `used`. `rest` are the steps after its name.
fn check_use(
    used: &ResourceNode<'_>,
    rest: &[Step],
    span: &Span,
    position: Position<'_>,
) -> Result<(), Diagnostic> {
    let name = &used.config.name;
    if let Some(check) = &used.config.check
        && position.check != Some(check)
    {
        let detail = format!("{name} belongs to check {check:?}, and is visible only there.");
        return Err(invalid("Invalid reference", detail, span));
    }
    match (&used.config.repetition, rest) {
        (Repetition::Single, [Step::Index(_), ..]) => {
            let detail = format!("{name} has no count or for_each. Remove the key.");
            Err(invalid("Unexpected instance key", detail, span))
        }
        (Repetition::Count(_) | Repetition::ForEach(_), [Step::Attr(attribute), ..]) => {
            let detail =
                format!("{name} has many instances. Choose one, as in {name}[KEY].{attribute}.");
            Err(invalid("Missing instance key", detail, span))
        }
        (Repetition::Count(_) | Repetition::ForEach(_), [_, Step::Index(_), ..]) => {
            let detail = format!("Name an attribute with a dot, as in {name}[KEY].NAME.");
            Err(invalid("Invalid index", detail, span))
        }
        _ => check_path(used, within_instance(used, rest), span),
    }
}

/// `rest` are the steps after a resource's name. The result lacks the instance's key.
fn within_instance<'s>(resource: &ResourceNode<'_>, rest: &'s [Step]) -> &'s [Step] {
    match resource.config.repetition {
        Repetition::Single => rest,
        _ => rest.get(1..).unwrap_or_default(),
    }
}

/// Checks that the schema of `resource` has a place for `path`.
fn check_path(resource: &ResourceNode<'_>, path: &[Step], span: &Span) -> Result<(), Diagnostic> {
    let ty = resource.schema.block.ty();
    if let Some(members) = ty.attributes()
        && let Some(name) = path.first().and_then(Step::name)
        && !members.contains(name)
    {
        let type_name = &resource.config.name.type_name;
        let hint = did_you_mean(name, members.keys());
        let detail = format!("{type_name} has no attribute named {name:?}.{hint}");
        return Err(invalid("Unsupported attribute", detail, span));
    }
    let mut part = Value::unknown(ty.clone());
    for step in path.chunks(1) {
        part = match (part.ty(), step) {
            // Terraform lets any key pass for a list of blocks, and released modules rely on it.
            (Type::List(block), [Step::Index(_)]) if block.attributes().is_some() => {
                Value::unknown((**block).clone())
            }
            _ => traverse(&part, step, span)?,
        };
    }
    Ok(())
}

/// The error or the warning for one entry of `ignore_changes`.
pub(super) fn ignored_path_fault(
    resource: &ResourceNode<'_>,
    path: &[Step],
    span: &Span,
) -> Option<Diagnostic> {
    if let Err(error) = check_path(resource, path, span) {
        return Some(error);
    }
    let name = path.first()?.name()?;
    if resource.schema.block.attributes().get(name)?.presence != Presence::Computed {
        return None;
    }
    let detail = format!("Only the provider sets {name:?}, so this has no effect. Remove it.");
    Some(Diagnostic::warning(Code::InvalidReference, "Nothing to ignore", detail).at(span))
}

/// Checks that an entry of `depends_on` names a whole thing.
pub(super) fn check_whole(
    program: &Program<'_>,
    reference: &Traversal,
    position: Position<'_>,
) -> Result<(), Diagnostic> {
    let Resolved { referent, rest } = program.resolve(position.module, reference)?;
    let extra = match referent {
        Referent::Node(node) => match &program.nodes[node].task {
            Task::Resource(resource) => within_instance(resource, rest),
            // An output that the module lacks stands for the whole call.
            Task::Gather(..) => match rest {
                [Step::Index(_), _, extra @ ..] | [_, extra @ ..] => extra,
                [] => rest,
            },
            _ => rest,
        },
        _ => rest,
    };
    if extra.is_empty() {
        return Ok(());
    }
    let detail = "Name the whole resource or value here, not one of its attributes.";
    Err(invalid("Invalid depends_on", detail, &reference.span))
}

/// The warning for a reference to a deprecated output, or attribute of a resource.
pub(super) fn deprecation(
    program: &Program<'_>,
    resolved: &Resolved<'_, Referent>,
    span: &Span,
    position: Position<'_>,
) -> Option<Diagnostic> {
    let (Referent::Node(node) | Referent::Output { node, .. }) = resolved.referent else {
        return None;
    };
    let (summary, advice) = match &program.nodes[node].task {
        Task::Output(output) => {
            let advice = output.deprecated.as_ref()?;
            (format!("Output {:?} is deprecated", output.name), advice)
        }
        Task::Resource(resource) => {
            let name = within_instance(resource, resolved.rest).first()?.name()?;
            let advice = resource.schema.block.attributes().get(name)?.docs.deprecation.as_ref()?;
            (format!("Attribute {name:?} is deprecated"), advice)
        }
        _ => return None,
    };
    let mut callers = program.configuration.callers(position.module);
    if callers.any(|caller| caller.call.ignores_nested_deprecations) {
        return None;
    }
    Some(Diagnostic::warning(Code::Deprecated, summary, advice).at(span))
}

fn invalid(summary: &str, detail: impl Into<String>, span: &Span) -> Diagnostic {
    Diagnostic::error(Code::InvalidReference, summary, detail).at(span)
}
