//! Attributes, indexes and splats.

use trueform_value::{Code, Diagnostic, Span, Step, Type, Value, convert};

use super::Evaluator;
use crate::error;
use crate::syntax::ast::Accessor;
use crate::unknown::{dynamic, present, range, sized};

/// The part of `value` that `steps` lead to, with the marks of everything on the way.
pub fn traverse(value: &Value, steps: &[Step], span: &Span) -> Result<Value, Diagnostic> {
    steps.iter().try_fold(value.clone(), |value, step| apply(&value, step, span))
}

fn apply(value: &Value, step: &Step, span: &Span) -> Result<Value, Diagnostic> {
    let part = match step {
        Step::Attr(name) => attribute(value, name, span)?,
        Step::Index(key) => index(value, key, span)?,
    };
    Ok(part.with_marks(value.marks()))
}

fn attribute(value: &Value, name: &str, span: &Span) -> Result<Value, Diagnostic> {
    if let Some(found) = value.get(name) {
        return Ok(found.clone());
    }
    let detail = match value.ty() {
        _ if value.is_null() => format!("This value is null, so it has no {name:?}."),
        Type::Dynamic => return Ok(dynamic()),
        Type::Object(object) => match object.attributes.get(name) {
            Some(ty) => return Ok(Value::unknown(ty.clone())),
            None => format!("This object has no attribute named {name:?}."),
        },
        Type::Map(element) if value.is_unknown() => return Ok(Value::unknown((**element).clone())),
        Type::Map(_) => format!("This map has no key {name:?}."),
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => format!(
            "A {} has no attributes. To read {name:?} from each element, write [*].{name}.",
            value.ty().describe()
        ),
        other => format!("A {} has no attributes.", other.describe()),
    };
    Err(error(Code::InvalidValue, "Unsupported attribute", detail, span))
}

fn index(value: &Value, key: &Value, span: &Span) -> Result<Value, Diagnostic> {
    let invalid = |detail: &str| error(Code::InvalidValue, "Invalid index", detail, span);
    if value.is_null() {
        return Err(invalid("The collection is null."));
    }
    if key.is_null() {
        return Err(invalid("The key is null."));
    }
    let ty = value.ty();
    let key_type = match ty {
        _ if *ty == Type::Dynamic || *key.ty() == Type::Dynamic => return Ok(dynamic()),
        Type::List(_) | Type::Tuple(_) => Type::Number,
        Type::Map(_) | Type::Object(_) => Type::String,
        Type::Set(_) => return Err(invalid("A set has no indexes. Convert it with tolist first.")),
        _ => return Err(invalid(&format!("A {} cannot be indexed.", ty.describe()))),
    };
    let key = convert(key, &key_type).map_err(|cause| {
        invalid(&format!("This key cannot index a {}: {cause}.", ty.describe()))
    })?;
    if key.is_unknown() || (value.is_unknown() && ty.element().is_some()) {
        return Ok(Value::unknown(ty.element().unwrap_or(&Type::Dynamic).clone()));
    }
    if let Some(name) = key.as_str() {
        let of_type = || Some(Value::unknown(ty.attributes()?.get(name)?.clone()));
        let found = value.get(name).cloned().or_else(of_type);
        let found =
            found.ok_or_else(|| invalid(&format!("This {} has no key {key}.", ty.describe())))?;
        // As in Terraform, the key's marks reach the element of a map but not of an object.
        return Ok(if ty.element().is_some() { found.with_marks(key.marks()) } else { found });
    }
    let position = key.as_number().and_then(|at| usize::try_from(at.to_u64()?).ok());
    let position =
        position.ok_or_else(|| invalid("An index must be a whole number, 0 or more."))?;
    let (found, length) = match (value.as_elements(), ty) {
        (Some(items), _) => (items.get(position).cloned(), items.len()),
        (None, Type::Tuple(types)) => {
            (types.get(position).cloned().map(Value::unknown), types.len())
        }
        (None, _) => (None, 0),
    };
    match found {
        Some(found) => Ok(found.with_marks(key.marks())),
        None if value.marks().is_empty() => Err(invalid(&format!(
            "There is no element {key}: the collection's length is {length}."
        ))),
        None => Err(invalid(&format!("There is no element {key}."))),
    }
}

impl Evaluator<'_> {
    pub(super) fn access(&mut self, base: Value, accessors: &[Accessor]) -> Value {
        accessors.iter().fold(base, |value, accessor| match accessor {
            Accessor::Step(step, span) => self.or_unknown(apply(&value, step, span)),
            Accessor::Index(key, span) => {
                let step = Step::Index(self.eval(key));
                self.or_unknown(apply(&value, &step, span))
            }
            Accessor::Splat(each, span) => self.splat(&value, each, span).with_marks(value.marks()),
        })
    }

    fn splat(&mut self, source: &Value, each: &[Accessor], span: &Span) -> Value {
        let is_sequence = matches!(source.ty(), Type::List(_) | Type::Set(_) | Type::Tuple(_));
        match source.as_elements() {
            Some(items) => self
                .repeated_splat(source, each, span)
                .unwrap_or_else(|| self.splat_elements(source.ty(), items, each, span)),
            None if source.is_null() && is_sequence => {
                self.fail("Splat of null", "A null list, set or tuple has no elements.", span)
            }
            None if source.is_null() => Value::tuple([]),
            None if *source.ty() == Type::Dynamic => dynamic(),
            None if is_sequence => {
                let ty = self.splat_type(source.ty(), each);
                let known = range(source);
                match ty {
                    Type::List(_) => sized(ty, known.min_length, known.max_length),
                    _ => present(ty),
                }
            }
            None => {
                let only = self.access(source.clone(), each);
                if range(source).not_null { Value::tuple([only]) } else { dynamic() }
            }
        }
    }

    /// The result of a splat such as `[*].id` that has been taken of this collection before,
    /// perhaps by another expression. `None` if it fails, since an error has a place of its own.
    fn repeated_splat(&self, source: &Value, each: &[Accessor], span: &Span) -> Option<Value> {
        #[derive(PartialEq)]
        struct Splat(Vec<Step>);
        if !source.is_large() {
            return None;
        }
        let steps = each.iter().map(|accessor| match accessor {
            Accessor::Step(step, _) => Some(step.clone()),
            Accessor::Index(..) | Accessor::Splat(..) => None,
        });
        source.derive_if_repeated(Splat(steps.collect::<Option<_>>()?), || {
            let mut trial = Evaluator::new(self.scope);
            let result = trial.splat_elements(source.ty(), source.as_elements()?, each, span);
            if trial.errors.is_empty() && !trial.stopped { Some(result) } else { None }
        })?
    }

    fn splat_elements(
        &mut self,
        ty: &Type,
        items: &[Value],
        each: &[Accessor],
        span: &Span,
    ) -> Value {
        let before = self.errors.len();
        let mut results = Vec::with_capacity(items.len());
        for item in items {
            results.push(self.access(item.clone(), each));
            if self.errors.len() > before || !self.count_iteration(span) {
                let reported = self.errors.len();
                let ty = self.splat_type(ty, each);
                self.errors.truncate(reported);
                return Value::unknown(ty);
            }
        }
        let mut types = results.iter().map(Value::ty).filter(|ty| **ty != Type::Dynamic);
        let uniform = types.next().is_none_or(|first| types.all(|ty| ty == first));
        match ty {
            Type::List(_) | Type::Set(_) if items.is_empty() => {
                sized(self.splat_type(ty, each), 0, Some(0))
            }
            Type::List(_) | Type::Set(_) if uniform => Value::list(&Type::Dynamic, results),
            Type::List(_) | Type::Set(_) => {
                let detail = "A splat over a list or a set must give elements of one type. Use a \
                              `for` expression, which gives a tuple.";
                self.fail("Invalid nested splat expressions", detail, span)
            }
            _ => Value::tuple(results),
        }
    }

    fn splat_type(&mut self, source: &Type, each: &[Accessor]) -> Type {
        self.work += if let Type::Tuple(types) = source { types.len() as u64 } else { 1 };
        let mut result = |ty: &Type| self.access(Value::unknown(ty.clone()), each).ty().clone();
        match source {
            Type::Tuple(types) => Type::tuple(types.iter().map(result)),
            _ => Type::list(result(source.element().unwrap_or(&Type::Dynamic))),
        }
    }
}
