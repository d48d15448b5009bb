//! Working out what an `import` block asks for.

use trueform_config::Import;
use trueform_contract::{ImportKey, Presence};
use trueform_lang::{Expr, PathPart};
use trueform_state::{InstanceAddress, InstanceKey, Target};
use trueform_value::{Code, Diagnostic, Span, Step, Type, Value, convert};

use crate::program::ImportNode;
use crate::walk::{Each, EvalContext, Outcome, Walk, gather, not_known_yet};

/// One existing object, and where it is to be managed.
#[derive(Clone)]
pub(super) struct ImportRequest {
    pub(super) address: InstanceAddress,
    pub(super) key: ImportKey,
    /// The header of its block. The `import` command has none.
    pub(super) block: Option<Span>,
}

impl ImportRequest {
    /// The error for a request that no instance took up.
    pub(super) fn undeclared_error(self) -> Diagnostic {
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

/// A request for each element of the block's `for_each`, or else its one request.
pub(super) fn evaluate(walk: &Walk<'_>, import: &ImportNode<'_>) -> Outcome<Vec<ImportRequest>> {
    let config = import.config;
    let scope = walk.evaluator.root_context();
    let elements = match &config.for_each {
        Some(for_each) => elements(scope, for_each)?,
        None => vec![Each::default()],
    };
    gather(elements.iter().map(|each| {
        let scope = scope.with_each(each);
        let address = address(scope, config)?;
        let value = shown_value(scope, "an import's id", &config.key)?;
        let key = if config.is_identity { identity(walk, import, &value) } else { id(&value) };
        let key = key.map_err(|error| error.at(config.key.span()))?;
        Ok(ImportRequest { address, key, block: Some(config.span.clone()) })
    }))
}

/// Unlike a resource, an import may be repeated over any collection.
fn elements(scope: EvalContext<'_>, for_each: &Expr) -> Outcome<Vec<Each>> {
    let collection = shown_value(scope, "an import's for_each", for_each)?;
    if collection.depth() == 0 {
        let detail = "It must be a collection, and not null.";
        let error = Diagnostic::error(Code::InvalidValue, "Invalid for_each", detail);
        return Err(error.at(for_each.span()).into());
    }
    let elements = collection.children().map(|(step, value)| {
        let key = match step {
            Step::Attr(name) => InstanceKey::Key(name),
            Step::Index(key) => InstanceKey::from_value(&key).unwrap_or_default(),
        };
        Each { key, value: Some(value.clone()) }
    });
    Ok(elements.collect())
}

fn address(scope: EvalContext<'_>, config: &Import) -> Outcome<InstanceAddress> {
    let (root, parts) = &config.to;
    let mut steps = vec![Step::Attr(root.clone())];
    for part in parts {
        steps.push(match part {
            PathPart::Attr(name) => Step::Attr(name.clone()),
            PathPart::Index(key) => Step::Index(shown_value(scope, "an import's key", key)?),
        });
    }
    let malformed = |rule| invalid(format!("In its address, {rule}.")).at(&config.span);
    let target = Target::from_steps(&steps).map_err(|rule| malformed(rule.to_string()))?;
    Ok(target.instance().ok_or_else(|| malformed("name a resource".into()))?)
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

/// The value of an expression that is shown and stored, and that the plan cannot wait for.
fn shown_value(scope: EvalContext<'_>, what: &str, expr: &Expr) -> Outcome<Value> {
    let value = scope.evaluate(expr)?;
    if !value.is_wholly_known() {
        return Err(not_known_yet(scope, what, expr).into());
    }
    if value.deep_marks().restricts_use() {
        let detail = format!("A plan shows {what}, so it must not be sensitive or ephemeral.");
        return Err(invalid(detail).at(expr.span()).into());
    }
    Ok(value)
}

fn invalid(detail: String) -> Diagnostic {
    Diagnostic::error(Code::Import, "Invalid import", detail)
}
