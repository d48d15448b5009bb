//! Evaluating a [`Template`] to a value of its schema.

use std::collections::BTreeSet;
use std::iter::zip;

use trueform_contract::{Attribute, NestedBlock, Nesting};
use trueform_lang::{Environment, Expr, Scope, Traversal, check_total_size, evaluate};
use trueform_value::{
    Code, Data, Diagnostic, Diagnostics, Marks, Span, Step, Text, Type, Value, convert,
};

use super::template::{Blocks, Dynamic, Item, Template};

/// The blocks that `dynamic` may make in one body, at all depths together.
const MAX_DYNAMIC_BLOCKS: usize = 1_000_000;

/// How the evaluation of one body stands.
#[derive(Default)]
struct Progress {
    errors: Diagnostics,
    dynamic_blocks: usize,
    /// The size of the arguments so far, which is checked before a set of blocks is sorted.
    size: u64,
    is_past_limit: bool,
    /// This is inside a `dynamic` block whose elements are not known, and which may have none.
    is_tentative: bool,
}

impl Progress {
    /// The success of `result`. Its failure is reported if the block is sure to exist.
    fn take<T>(&mut self, result: Result<T, impl Into<Diagnostics>>) -> Option<T> {
        if self.is_tentative { result.ok() } else { self.errors.take(result) }
    }

    fn count_dynamic_blocks(&mut self, count: usize, span: &Span) {
        self.dynamic_blocks += count;
        if self.dynamic_blocks > MAX_DYNAMIC_BLOCKS {
            let detail = format!(
                "The dynamic blocks of one resource or provider may make at most \
                 {MAX_DYNAMIC_BLOCKS} blocks, at all depths together."
            );
            self.stop(Diagnostic::error(Code::LimitExceeded, "Too many blocks", detail).at(span));
        }
    }

    fn count_argument(&mut self, value: &Value, span: &Span) {
        self.size = self.size.saturating_add(value.size());
        if let Err(error) = check_total_size(self.size, span) {
            self.stop(error);
        }
    }

    fn stop(&mut self, error: Diagnostic) {
        if !self.is_past_limit {
            self.is_past_limit = true;
            self.errors.push(error);
        }
    }
}

impl Template {
    /// The body's value, with every member of the schema. All its errors are reported together.
    pub(crate) fn evaluate(&self, scope: &dyn Scope) -> Result<Value, Diagnostics> {
        let mut progress = Progress::default();
        let value = self.value(scope, &mut progress);
        progress.errors.into_result(value)
    }

    fn value(&self, scope: &dyn Scope, progress: &mut Progress) -> Value {
        let attributes = self.schema.attributes().map(|name, attribute| {
            match (self.attributes.get(name), self.blocks.get(name)) {
                (Some(expr), _) => {
                    let value = progress.take(argument(name, attribute, expr, scope));
                    let value = value.unwrap_or_else(|| Value::unknown(attribute.ty()));
                    progress.count_argument(&value, expr.span());
                    value
                }
                (None, Some(blocks)) => {
                    let value = self.collect(name, &blocks.schema, scope, progress);
                    // No blocks leave the attribute unset. Only `= []` asks for it to be emptied.
                    let is_unset = value.as_elements().is_some_and(|blocks| blocks.is_empty());
                    if is_unset { Value::null(attribute.ty()) } else { value }
                }
                (None, None) => Value::null(attribute.ty()),
            }
        });
        let blocks =
            self.schema.blocks().map(|name, nested| self.collect(name, nested, scope, progress));
        Value::object(attributes.into_iter().chain(blocks))
    }

    /// The value of all the nested blocks of one type.
    fn collect(
        &self,
        name: &str,
        schema: &NestedBlock,
        scope: &dyn Scope,
        progress: &mut Progress,
    ) -> Value {
        let mut blocks = ExpandedBlocks::default();
        for item in self.blocks.get(name).map_or(&[][..], |Blocks { items, .. }| items) {
            if let Err(errors) = blocks.add(item, scope, progress) {
                progress.errors.extend(errors);
                blocks.is_unknown = true;
            }
        }
        let unknown = Value::unknown(schema.ty()).with_marks(blocks.marks);
        if blocks.is_unknown || progress.is_past_limit {
            return unknown;
        }
        let value = match blocks.problem(schema) {
            None => Ok(blocks.into_value(schema)),
            Some(problem) => {
                let summary = format!("Invalid {name} blocks");
                let error = Diagnostic::error(Code::InvalidConfiguration, summary, problem);
                Err(error.at(self.span_of(&[Step::Attr(name.into())])))
            }
        };
        progress.take(value).unwrap_or(unknown)
    }
}

fn argument(
    name: &str,
    attribute: &Attribute,
    expr: &Expr,
    scope: &dyn Scope,
) -> Result<Value, Diagnostics> {
    let invalid = |detail: String| {
        Diagnostic::error(Code::InvalidValue, format!("Invalid value for {name}"), detail)
            .at(expr.span())
    };
    let value = evaluate(expr, scope)?;
    // An unknown may yet turn out to be null.
    if !attribute.presence.is_configurable() && !value.is_null() && !value.is_unknown() {
        return Err(invalid(format!("Only the provider sets {name:?}. Remove it.")).into());
    }
    Ok(convert(&value, &attribute.constraint())
        .map_err(|error| invalid(format!("It does not fit the provider's schema: {error}.")))?)
}

/// The blocks of one type, with each `dynamic` expanded.
#[derive(Default)]
struct ExpandedBlocks {
    labels: Vec<Text>,
    values: Vec<Value>,
    marks: Marks,
    is_unknown: bool,
}

impl ExpandedBlocks {
    fn add(
        &mut self,
        item: &Item,
        scope: &dyn Scope,
        progress: &mut Progress,
    ) -> Result<(), Diagnostics> {
        let Dynamic { for_each, iterator, label, body, faults } = match item {
            Item::Dynamic(dynamic) => dynamic,
            Item::Written { label, body } => {
                self.labels.extend(label.clone());
                self.values.push(body.value(scope, progress));
                return Ok(());
            }
        };
        let collection = evaluate(for_each, scope)?;
        if collection.is_null() || collection.ty().is_primitive() {
            let detail = "The for_each of a dynamic block must be a collection, and not null.";
            let error = Diagnostic::error(Code::InvalidValue, "Invalid for_each", detail);
            return Err(error.at(for_each.span()).into());
        }
        if !faults.is_empty() && (collection.is_unknown() || collection.children().count() > 0) {
            return Err(faults.clone());
        }
        self.marks |= collection.marks();
        let bind = |key: Value, value: Value| Iteration {
            outer: scope,
            name: iterator,
            value: Value::object([("key", key), ("value", value)]).with_marks(collection.marks()),
        };
        let may_merge = matches!(collection.data(), Data::Set(_)) && !collection.is_wholly_known();
        if collection.is_unknown() || may_merge {
            // This notes the files that the content reads, and checks the `dynamic` blocks in it.
            let unknown = Value::unknown(Type::Dynamic);
            let outer = std::mem::replace(&mut progress.is_tentative, true);
            body.value(&bind(unknown.clone(), unknown), progress);
            progress.is_tentative = outer;
            self.is_unknown = true;
            return Ok(());
        }
        progress.count_dynamic_blocks(collection.children().count(), for_each.span());
        for (step, element) in collection.children() {
            if progress.is_past_limit {
                break;
            }
            let scope = match step {
                Step::Attr(name) => bind(Value::string(name), element.clone()),
                Step::Index(key) => bind(key, element.clone()),
            };
            if let Some(label) = label {
                let text = label_text(label, &scope)?;
                self.is_unknown |= text.is_unknown();
                self.labels.extend(text.as_text().cloned());
            }
            self.values.push(body.value(&scope, progress));
        }
        Ok(())
    }

    /// What is wrong with the number of blocks or with their labels, as a sentence.
    fn problem(&self, schema: &NestedBlock) -> Option<String> {
        let count = self.values.len();
        let most = if schema.nesting.is_single() { Some(1) } else { schema.max_items };
        if let Some(most) = most
            && count > most
        {
            return Some(format!("At most {most} may be given, and there are {count}."));
        }
        if count < schema.min_items {
            let least = schema.min_items;
            return Some(format!("At least {least} must be given, and there are {count}."));
        }
        if self.labels.iter().collect::<BTreeSet<_>>().len() < self.labels.len() {
            return Some("Two of them have the same label.".into());
        }
        None
    }

    fn into_value(mut self, schema: &NestedBlock) -> Value {
        let element = schema.block.ty();
        let value = match schema.nesting {
            Nesting::Single | Nesting::Group => self.values.pop().unwrap_or(schema.empty_value()),
            Nesting::List if schema.is_heterogeneous() => Value::tuple(self.values),
            Nesting::Map if schema.is_heterogeneous() => {
                Value::object(zip(self.labels, self.values))
            }
            Nesting::List => Value::list(element, self.values),
            Nesting::Set => Value::set(element, self.values),
            Nesting::Map => Value::map(element, zip(self.labels, self.values)),
        };
        value.with_marks(self.marks)
    }
}

/// The label of one block that a `dynamic` makes. It may be unknown.
fn label_text(label: &Expr, scope: &dyn Scope) -> Result<Value, Diagnostics> {
    match convert(&evaluate(label, scope)?, &Type::String) {
        Ok(text) if !text.marks().restricts_use() && !text.is_null() => Ok(text),
        _ => {
            let detail = "A label must be a string that is not sensitive.";
            let error = Diagnostic::error(Code::InvalidValue, "Invalid label", detail);
            Err(error.at(label.span()).into())
        }
    }
}

/// The scope inside one block that a `dynamic` makes.
struct Iteration<'a> {
    outer: &'a dyn Scope,
    name: &'a Text,
    value: Value,
}

impl Scope for Iteration<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics> {
        if reference.root == *self.name {
            Ok((self.value.clone(), 0))
        } else {
            self.outer.resolve(reference)
        }
    }

    fn environment(&self) -> &Environment {
        self.outer.environment()
    }

    fn call_provider(
        &self,
        provider: &str,
        function: &str,
        arguments: Vec<Value>,
        span: &Span,
    ) -> Result<Value, Diagnostics> {
        self.outer.call_provider(provider, function, arguments, span)
    }
}
