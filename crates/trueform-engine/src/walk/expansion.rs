//! `count` and `for_each`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use trueform_config::Repetition;
use trueform_lang::{Expr, Phase};
use trueform_state::InstanceKey;
use trueform_value::{Code, Data, Diagnostic, Span, Text, Type, Value, convert};

use super::{EvalContext, Evaluator, ModuleInstance, Outcome};
use super::{already_reported, gather, not_known_yet};
use crate::program::{NodeId, Task};

/// The instances of resources and modules that one walk may have, in all modules together.
const MAX_INSTANCES: usize = 1_000_000;

/// How many instances a walk has made so far.
#[derive(Default)]
pub(super) struct InstanceCount {
    /// A node that is expanded again is not counted twice.
    by_node: RefCell<HashMap<NodeId, usize>>,
    total: Cell<usize>,
}

impl InstanceCount {
    /// Whether the limit has been passed, and reported. Nothing more is then to start.
    pub(super) fn is_exceeded(&self) -> bool {
        self.total.get() > MAX_INSTANCES
    }
}

/// One instance of a block.
#[derive(Clone, Default)]
pub(crate) struct Each {
    pub(crate) key: InstanceKey,
    /// `each.value`.
    pub(crate) value: Option<Value>,
}

/// The instances of one block in one module instance, in key order.
pub(super) struct Expansion {
    shape: Shape,
    pub(super) each: Vec<Each>,
}

/// What kind of value a block has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Single,
    Count,
    ForEach,
    Unknown,
}

impl Expansion {
    pub(super) fn is_known(&self) -> bool {
        self.shape != Shape::Unknown
    }

    /// The block's value, from that of each instance. One that does not exist, because the run
    /// passes over it, is left out if it can be and is unknown if not.
    pub(super) fn assemble(&self, values: impl IntoIterator<Item = Option<Value>>) -> Value {
        let unknown = || Value::unknown(Type::Dynamic);
        let mut values: Vec<_> = values.into_iter().take(self.each.len()).collect();
        match self.shape {
            Shape::Unknown => unknown(),
            Shape::Single => values.pop().flatten().unwrap_or_else(unknown),
            Shape::Count => {
                while let Some(None) = values.last() {
                    values.pop();
                }
                Value::tuple(values.into_iter().map(|value| value.unwrap_or_else(unknown)))
            }
            Shape::ForEach => {
                Value::object(self.each.iter().zip(values).filter_map(|(each, value)| {
                    let InstanceKey::Key(key) = &each.key else { return None };
                    Some((key.clone(), value?))
                }))
            }
        }
    }
}

/// The instances of the block at `node` in each instance of its module.
pub(super) fn expand(
    evaluator: &Evaluator<'_>,
    node: NodeId,
    repetition: &Repetition,
    header: &Span,
) -> Outcome<Vec<(Rc<ModuleInstance>, Expansion)>> {
    let count = &evaluator.instance_count;
    if count.is_exceeded() {
        return Err(already_reported());
    }
    let counted_before = count.by_node.borrow_mut().remove(&node).unwrap_or(0);
    let of_other_nodes = count.total.get() - counted_before;
    count.total.set(of_other_nodes);

    let mut outcomes = Vec::new();
    for module in evaluator.modules.instances_of(evaluator.program.nodes[node].module) {
        let outcome = expand_in(evaluator.context_in(&module), node, repetition)
            .map_err(|errors| evaluator.locate(errors, node, &module));
        if let Ok(expansion) = &outcome {
            count.total.set(count.total.get() + expansion.each.len());
        }
        if count.is_exceeded() {
            return Err(too_many_instances(repetition.expr().map_or(header, Expr::span)).into());
        }
        outcomes.push(outcome.map(|expansion| (module, expansion)));
    }
    count.by_node.borrow_mut().insert(node, count.total.get() - of_other_nodes);
    gather(outcomes)
}

fn too_many_instances(span: &Span) -> Diagnostic {
    let detail = format!(
        "A run may have at most {MAX_INSTANCES} instances of resources and modules, counted in \
         all modules together, and this block takes it past that. Split the configuration."
    );
    Diagnostic::error(Code::LimitExceeded, "Too many instances", detail).at(span)
}

/// A call's node keeps the value of its `count` or `for_each`, so that a later round of the apply
/// has the same instances of the module.
fn repeated_over(scope: EvalContext<'_>, node: NodeId, expr: &Expr) -> Outcome<Value> {
    let program = scope.evaluator.program;
    if !matches!(program.nodes[node].task, Task::Expand(..)) {
        return scope.evaluate(expr);
    }
    if !scope.evaluator.restore_in(node, scope.module) {
        scope.module.set(program, node, scope.evaluate(expr)?);
    }
    Ok(scope.module.get(program, node))
}

fn expand_in(scope: EvalContext<'_>, node: NodeId, repetition: &Repetition) -> Outcome<Expansion> {
    let (shape, name, expr) = match repetition {
        Repetition::Single => {
            return Ok(Expansion { shape: Shape::Single, each: vec![Each::default()] });
        }
        Repetition::Count(expr) => (Shape::Count, "count", expr),
        Repetition::ForEach(expr) => (Shape::ForEach, "for_each", expr),
    };
    let value = repeated_over(scope, node, expr)?;
    let instances = if shape == Shape::Count { count(&value) } else { for_each(&value) };
    let instances = instances.map_err(|error| error.at(expr.span()))?;
    let options = scope.evaluator.options;
    // Validation checks a repeated block once, through one instance about which nothing is known.
    if options.phase == Phase::Validate {
        return Ok(Expansion { shape: Shape::Unknown, each: vec![Each::default()] });
    }
    match instances {
        Some(instances) => Ok(Expansion { shape, each: instances.collect() }),
        None if options.is_lenient && !options.has_strict_counts => {
            Ok(Expansion { shape: Shape::Unknown, each: Vec::new() })
        }
        None => Err(not_known_yet(scope, name, expr).into()),
    }
}

/// Instances that are made only when they are read, which validation never does.
type Instances<'v> = Box<dyn Iterator<Item = Each> + 'v>;

/// `None` if the value is not known yet.
fn count(value: &Value) -> Result<Option<Instances<'_>>, Diagnostic> {
    let invalid = |detail: &str| Diagnostic::error(Code::InvalidValue, "Invalid count", detail);
    if value.deep_marks().is_ephemeral() {
        return Err(invalid("It is ephemeral, but the number of instances is stored."));
    }
    let number = convert(value, &Type::Number).ok();
    if number.as_ref().is_some_and(Value::is_unknown) {
        return Ok(None);
    }
    match number.and_then(|number| number.as_number()?.to_u64()) {
        Some(count) if count <= MAX_INSTANCES as u64 => {
            let each = |index| Each { key: InstanceKey::Index(index), value: None };
            Ok(Some(Box::new((0..count).map(each))))
        }
        _ => Err(invalid(&format!("It must be a whole number from 0 to {MAX_INSTANCES}."))),
    }
}

/// `None` if the keys are not known yet.
fn for_each(value: &Value) -> Result<Option<Instances<'_>>, Diagnostic> {
    let invalid = |detail: &str| Diagnostic::error(Code::InvalidValue, "Invalid for_each", detail);
    let marks = value.marks();
    if marks.is_ephemeral() {
        return Err(invalid("It is ephemeral, but the keys of instances are stored."));
    }
    if marks.is_sensitive() {
        let detail = "It is sensitive, but the keys of instances are shown. If they are not \
                      secret, use nonsensitive().";
        return Err(invalid(detail));
    }
    let each = move |key: &Text, value: &Value| Each {
        key: InstanceKey::Key(key.clone()),
        value: Some(value.clone().with_marks(marks)),
    };
    match (value.data(), value.ty()) {
        (Data::Null(_), _) => Err(invalid("It is null. For no instances, use {} or toset([]).")),
        (Data::Map(entries) | Data::Object(entries), _) => {
            Ok(Some(Box::new(entries.iter().map(move |(key, value)| each(key, value)))))
        }
        (_, Type::Dynamic | Type::Map(_) | Type::Object(_)) => Ok(None),
        (_, Type::Set(_)) if !value.is_wholly_known() => Ok(None),
        (Data::Set(items), ty) => {
            let instances = items.iter().map(|item| match item.as_text() {
                Some(key) => Ok(each(key, item)),
                None if item.is_null() => Err(invalid("The set must not hold null.")),
                None => {
                    Err(invalid(&format!("It must be a set of strings, not a {}.", ty.describe())))
                }
            });
            Ok(Some(Box::new(instances.collect::<Result<Vec<_>, _>>()?.into_iter())))
        }
        (_, ty) => Err(invalid(&format!(
            "It must be a map or a set of strings, not a {}. For a list of strings, use toset().",
            ty.describe()
        ))),
    }
}
