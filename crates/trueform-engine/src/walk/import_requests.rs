//! Working out what an `import` block asks for.

use trueform_config::{Import, Repetition};
use trueform_contract::{ImportKey, Presence};
use trueform_lang::{Expr, PathPart, Phase};
use trueform_state::{InstanceAddress, InstanceKey, Target};
use trueform_value::{Code, Diagnostic, Span, Step, Type, Value, convert};

use super::{Each, EvalContext, Outcome, Walk, gather, not_known_yet};
use crate::program::ImportNode;

/// One existing object, and where it is to be managed.
#[derive(Clone)]
pub(crate) struct ImportRequest {
    pub(crate) address: InstanceAddress,
    pub(crate) key: ImportKey,
    /// The header of its block. The `import` command has none.
    pub(crate) block: Option<Span>,
}

impl ImportRequest {
    /// The error for a request that no instance took up.
    pub(crate) fn undeclared_error(self) -> Diagnostic {
        let alternative = match self.block {
            Some(_) => ", or have one written with plan -generate-config-out=FILE",
            None => "",
        };
        let detail = format!(
            "The configuration has no instance {}. Write its resource block{alternative}.",
            self.address
        );
        let mut error = Diagnostic::error(Code::Import, "Import target is not declared", detail);
        error.span = self.block;
        error
    }
}

/// A request for each element of the block's `for_each`, or else its one request. Validation gets
/// only those that are known already.
pub(crate) fn evaluate(walk: &Walk<'_>, import: &ImportNode<'_>) -> Outcome<Vec<ImportRequest>> {
    let scope = walk.evaluator.root_context();
    let Some(for_each) = &import.config.for_each else {
        return Ok(Vec::from_iter(request(walk, scope, import)?));
    };
    let Some(collection) = known_value(scope, "an import's for_each", for_each)? else {
        return Ok(Vec::new());
    };
    // Unlike a resource, an import may be repeated over any collection, or over null.
    if (collection.depth() == 0 && !collection.is_null()) || collection.marks().is_ephemeral() {
        let detail = "It must be a collection, and not ephemeral.";
        let error = Diagnostic::error(Code::InvalidValue, "Invalid for_each", detail);
        return Err(error.at(for_each.span()).into());
    }
    let requests = gather(collection.children().map(|(step, value)| {
        let key = match step {
            Step::Attr(name) => Value::string(name),
            Step::Index(key) => key,
        };
        let key = key.with_marks(collection.marks());
        let value = Some(value.clone().with_marks(collection.marks()));
        request(
            walk,
            scope.with_each(&Each { value, ..Each::default() }).with_each_key(&key),
            import,
        )
    }))?;
    Ok(requests.into_iter().flatten().collect())
}

fn request(
    walk: &Walk<'_>,
    scope: EvalContext<'_>,
    import: &ImportNode<'_>,
) -> Outcome<Option<ImportRequest>> {
    let config = import.config;
    let address = address(scope, config)?;
    if let Some(address) = &address {
        check_key(walk, address).map_err(|error| error.at(&config.span))?;
    }
    let Some(value) = shown_value(scope, "an import's id", &config.key)? else { return Ok(None) };
    let key = if config.is_identity { identity(walk, import, &value) } else { id(&value) };
    let key = key.map_err(|error| error.at(config.key.span()))?;
    Ok(address.map(|address| ImportRequest { address, key, block: Some(config.span.clone()) }))
}

fn address(scope: EvalContext<'_>, config: &Import) -> Outcome<Option<InstanceAddress>> {
    let (root, parts) = &config.to;
    let mut steps = vec![Step::Attr(root.clone())];
    for part in parts {
        steps.push(match part {
            PathPart::Attr(name) => Step::Attr(name.clone()),
            PathPart::Index(key) => match shown_value(scope, "an import's key", key)? {
                Some(key) => Step::Index(key),
                None => return Ok(None),
            },
        });
    }
    let malformed = |rule| invalid(format!("In its address, {rule}.")).at(&config.span);
    let target = Target::from_steps(&steps).map_err(|rule| malformed(rule.to_string()))?;
    Ok(Some(target.instance().ok_or_else(|| malformed("name a resource".into()))?))
}

/// Checks that `address` has the kind of key that the instances of its block have.
fn check_key(walk: &Walk<'_>, address: &InstanceAddress) -> Result<(), Diagnostic> {
    let Some(resource) = walk.program.configuration.resource(&address.block()) else {
        return Ok(());
    };
    let rule = match (&resource.repetition, &address.key) {
        (Repetition::Single, InstanceKey::None)
        | (Repetition::Count(_), InstanceKey::Index(_))
        | (Repetition::ForEach(_), InstanceKey::Key(_)) => return Ok(()),
        (Repetition::Single, _) => "has no count or for_each, so give no key",
        (Repetition::Count(_), _) => "has count, so give a number as the key",
        (Repetition::ForEach(_), _) => "has for_each, so give a string as the key",
    };
    Err(invalid(format!("There can be no {address}. Its block {rule}.")))
}

fn id(value: &Value) -> Result<ImportKey, Diagnostic> {
    let converted = convert(value, &Type::String).ok();
    match converted.as_ref().and_then(Value::as_str) {
        Some(id) if !id.is_empty() => Ok(ImportKey::Id(id.into())),
        _ => Err(invalid("The id must be a string, and not empty.".into())),
    }
}

fn identity(
    walk: &Walk<'_>,
    import: &ImportNode<'_>,
    value: &Value,
) -> Result<ImportKey, Diagnostic> {
    let target = &import.config.block;
    let declared = walk.program.blocks.get(target).and_then(|&node| walk.program.resource(node));
    let schema = match (declared, &import.provider) {
        (Some(resource), _) => Some(resource.schema.clone()),
        (None, Some(provider)) => {
            walk.context.pool.resource_schema(&provider.source, &target.resource).ok()
        }
        (None, None) => None,
    };
    let Some(identity) = schema.as_ref().and_then(|schema| schema.identity.as_ref()) else {
        let type_name = &target.resource.type_name;
        return Err(invalid(format!("{type_name} has no identity. Import it by id.")));
    };
    let attributes = identity.block.attributes();
    let optional = attributes.iter().filter(|(_, it)| it.presence != Presence::Required);
    let optional = optional.map(|(name, _)| name.clone()).collect();
    let ty = Type::object_with_optional(attributes.map(|_, attribute| attribute.ty()), optional);
    match convert(value, &ty) {
        Ok(identity) => Ok(ImportKey::Identity(identity)),
        Err(error) => Err(invalid(format!("The identity is wrong: {error}."))),
    }
}

/// The value of an expression that the plan cannot wait for. Only validation can get `None`.
fn known_value(scope: EvalContext<'_>, what: &str, expr: &Expr) -> Outcome<Option<Value>> {
    let value = scope.evaluate(expr)?;
    if value.is_wholly_known() {
        Ok(Some(value))
    } else if scope.evaluator.options.phase == Phase::Validate {
        Ok(None)
    } else {
        Err(not_known_yet(scope, what, expr).into())
    }
}

/// [`known_value`], for one that is shown and stored.
fn shown_value(scope: EvalContext<'_>, what: &str, expr: &Expr) -> Outcome<Option<Value>> {
    let value = known_value(scope, what, expr)?;
    if value.as_ref().is_some_and(|value| value.deep_marks().restricts_use()) {
        let detail = format!(
            "A plan shows {what}, so it must not be sensitive or ephemeral. If it is no secret, \
             use nonsensitive()."
        );
        return Err(invalid(detail).at(expr.span()).into());
    }
    Ok(value)
}

fn invalid(detail: String) -> Diagnostic {
    Diagnostic::error(Code::Import, "Invalid import", detail)
}
