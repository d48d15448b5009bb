//! `count` and `for_each`.

use std::rc::Rc;

use foldhash::HashMap;
use trueform_lang::{Expr, Phase};
use trueform_state::InstanceKey;
use trueform_value::{Code, Data, Diagnostic, Diagnostics, Span, Type, Value, convert};

use super::{ModuleInstance, Outcome, Place, Run, gather};
use crate::config::Repetition;

/// The instances of resources and modules that one walk may have, in all modules together.
const MAX_INSTANCES: usize = 1_000_000;

/// The instances that a walk has made so far.
#[derive(Default)]
pub(super) struct InstanceCount {
    /// A node that is expanded again is not counted twice.
    by_node: HashMap<usize, usize>,
    total: usize,
    /// The limit has been reported, and nothing more is to start.
    pub(super) is_exceeded: bool,
}

impl InstanceCount {
    /// Notes that `node` has `count` instances. Returns whether the walk is within the limit.
    fn admit(&mut self, node: usize, count: usize) -> bool {
        let earlier = self.by_node.insert(node, count).unwrap_or(0);
        self.total = self.total - earlier + count;
        self.is_exceeded |= self.total > MAX_INSTANCES;
        !self.is_exceeded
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
#[derive(Clone)]
pub(crate) struct Expansion {
    shape: Shape,
    pub(crate) each: Vec<Each>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Single,
    Count,
    ForEach,
    Unknown,
}

impl Expansion {
    pub(crate) fn is_known(&self) -> bool {
        self.shape != Shape::Unknown
    }

    /// The block's value, from that of each instance. One that does not exist, because the run
    /// passes over it, is left out if it can be and is unknown if not.
    pub(crate) fn assemble(&self, values: impl IntoIterator<Item = Option<Value>>) -> Value {
        let unknown = || Value::unknown(Type::Dynamic);
        let mut values: Vec<_> = values.into_iter().take(self.each.len()).collect();
        match self.shape {
            Shape::Unknown => unknown(),
            Shape::Single => values.pop().flatten().unwrap_or_else(unknown),
            Shape::Count => {
                values
                    .truncate(values.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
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

impl Run<'_> {
    /// The instances of the block at `node`, whose header is `span`, in each instance of its module.
    pub(crate) fn expand(
        &self,
        node: usize,
        repetition: &Repetition,
        span: &Span,
    ) -> Outcome<Vec<(Rc<ModuleInstance>, Expansion)>> {
        if self.instance_count.borrow().is_exceeded {
            return Err(Diagnostics::new());
        }
        let (mut outcomes, mut own) = (Vec::new(), 0);
        for module in self.instances_of(self.program.nodes[node].module) {
            let outcome = self.place(&module).expand(repetition);
            own += outcome.as_ref().map_or(0, |expansion| expansion.each.len());
            if !self.instance_count.borrow_mut().admit(node, own) {
                return Err(too_many_instances(repetition.expr().map_or(span, Expr::span)).into());
            }
            outcomes.push(outcome.map(|expansion| (module, expansion)));
        }
        gather(outcomes)
    }
}

fn too_many_instances(span: &Span) -> Diagnostic {
    let detail = format!(
        "A run may have at most {MAX_INSTANCES} instances of resources and modules, counted in \
         all modules together, and this block takes it past that. Split the configuration."
    );
    Diagnostic::error(Code::LimitExceeded, "Too many instances", detail).at(span)
}

impl Place<'_> {
    /// Validation checks a repeated block once, through one instance about which nothing is known.
    fn expand(&self, repetition: &Repetition) -> Outcome<Expansion> {
        let (shape, name, expr) = match repetition {
            Repetition::Single => {
                return Ok(Expansion { shape: Shape::Single, each: vec![Each::default()] });
            }
            Repetition::Count(expr) => (Shape::Count, "count", expr),
            Repetition::ForEach(expr) => (Shape::ForEach, "for_each", expr),
        };
        let value = self.evaluate(expr)?;
        let each = if shape == Shape::Count { count(&value) } else { for_each(&value) };
        let invalid = |detail| {
            Diagnostic::error(Code::InvalidValue, format!("Invalid {name}"), detail).at(expr.span())
        };
        match each.map_err(invalid)? {
            _ if self.run.phase == Phase::Validate => {
                Ok(Expansion { shape: Shape::Unknown, each: vec![Each::default()] })
            }
            Some(each) => Ok(Expansion { shape, each: each.collect() }),
            None if self.run.is_lenient => {
                Ok(Expansion { shape: Shape::Unknown, each: Vec::new() })
            }
            None => Err(self.not_known_yet(name, expr).into()),
        }
    }

    /// The error for an argument that a plan cannot do without.
    pub(crate) fn not_known_yet(&self, name: &str, expr: &Expr) -> Diagnostic {
        let detail = match self.unknown_source(expr) {
            Some(cause) => format!(
                "It depends on {cause}, which is known only after apply. Use values that the \
                 configuration gives, or first apply with -target={}.",
                cause.resource
            ),
            None => "It depends on a value that is known only after apply. Use values that the \
                     configuration gives."
                .into(),
        };
        Diagnostic::error(Code::UnknownValue, format!("The plan needs the value of {name}"), detail)
            .at(expr.span())
    }
}

/// Instances that are made only when they are read, which validation never does.
type Instances<'v> = Box<dyn Iterator<Item = Each> + 'v>;

/// `None` if the value is not known yet.
fn count(value: &Value) -> Result<Option<Instances<'_>>, String> {
    if value.deep_marks().is_ephemeral() {
        return Err("It is ephemeral, but the number of instances is stored.".into());
    }
    let number = convert(value, &Type::Number).ok();
    if number.as_ref().is_some_and(Value::is_unknown) {
        return Ok(None);
    }
    let count = number
        .and_then(|number| number.as_number()?.to_u64())
        .filter(|n| *n <= MAX_INSTANCES as u64);
    let count = count.ok_or(format!("It must be a whole number from 0 to {MAX_INSTANCES}."))?;
    Ok(Some(Box::new((0..count).map(|at| Each { key: InstanceKey::Index(at), value: None }))))
}

/// `None` if the keys are not known yet.
fn for_each(value: &Value) -> Result<Option<Instances<'_>>, String> {
    if value.marks().is_ephemeral() {
        return Err("It is ephemeral, but the keys of instances are stored.".into());
    }
    if value.marks().is_sensitive() {
        return Err("It is sensitive, but the keys of instances are shown. If they are not \
                    secret, use nonsensitive()."
            .into());
    }
    let marks = value.marks();
    let each = move |key: &trueform_value::Text, value: &Value| Each {
        key: InstanceKey::Key(key.clone()),
        value: Some(value.clone().with_marks(marks)),
    };
    match (value.data(), value.ty()) {
        (Data::Null(_), _) => Err("It is null. For no instances, use {} or toset([]).".into()),
        (Data::Map(entries) | Data::Object(entries), _) => {
            Ok(Some(Box::new(entries.iter().map(move |(key, value)| each(key, value)))))
        }
        (_, Type::Dynamic | Type::Map(_) | Type::Object(_)) => Ok(None),
        (_, Type::Set(_)) if !value.is_wholly_known() => Ok(None),
        (Data::Set(items), ty) => {
            let keys = items.iter().map(|item| match item.as_text() {
                Some(key) => Ok(each(key, item)),
                None if item.is_null() => Err("The set must not hold null.".into()),
                None => Err(format!("It must be a set of strings, not a {}.", ty.describe())),
            });
            Ok(Some(Box::new(keys.collect::<Result<Vec<_>, _>>()?.into_iter())))
        }
        (_, ty) => Err(format!(
            "It must be a map or a set of strings, not a {}. For a list of strings, use toset().",
            ty.describe()
        )),
    }
}
