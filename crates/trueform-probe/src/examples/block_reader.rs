//! Reading the body of one block into terms.

use std::collections::{BTreeMap, BTreeSet};

use trueform_config::{Module, Repetition, Resource};
use trueform_contract::{Block, Nesting};
use trueform_engine::Engine;
use trueform_lang::{Body, Environment, Expect, Expr, Scope, Traversal, evaluate, traverse};
use trueform_state::{Mode, ResourceName};
use trueform_value::{Diagnostics, Marks, Step, Text, Type, Value, convert};

use super::Example;
use super::naming::Naming;
use super::unusable::{MAX_LOCAL_DEPTH, Unusable};
use crate::hcl::Writer;
use crate::secrets::Redactor;
use crate::term::{Arguments, Member, Term, add_variable};

/// An expression may grow this long as locals are written into it.
const MAX_EXPRESSION: usize = 1 << 20;

pub(super) struct Reader<'a> {
    module: &'a Module,
    scope: &'a dyn Scope,
    /// `count`, `each` and the iterators of dynamic blocks, innermost last.
    bound: Vec<(Text, Value)>,
    pub(super) needs: BTreeSet<ResourceName>,
    pub(super) secrets: BTreeMap<Text, Value>,
    pub(super) redactor: Redactor,
    /// The block and attribute being read, to name a secret after.
    pub(super) label: String,
    depth: usize,
}

impl Scope for Reader<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics> {
        match self.bound.iter().rfind(|(name, _)| *name == reference.root) {
            Some((_, value)) => Ok((value.clone(), 0)),
            None => self.scope.resolve(reference),
        }
    }

    fn environment(&self) -> &Environment {
        self.scope.environment()
    }

    fn call_provider(
        &self,
        provider: &str,
        function: &str,
        arguments: Vec<Value>,
        span: &trueform_value::Span,
    ) -> Result<Value, Diagnostics> {
        self.scope.call_provider(provider, function, arguments, span)
    }
}

impl<'a> Reader<'a> {
    pub(super) fn new(module: &'a Module, scope: &'a dyn Scope) -> Self {
        Self {
            module,
            scope,
            bound: Vec::new(),
            needs: BTreeSet::new(),
            secrets: BTreeMap::new(),
            redactor: Redactor::default(),
            label: String::new(),
            depth: 0,
        }
    }

    pub(super) fn example(
        &mut self,
        engine: &Engine,
        resource: &Resource,
    ) -> Result<Example, Unusable> {
        let source = self.module.source_of(&resource.provider.local);
        let schema = engine.schema(&source, &resource.name).ok_or(Unusable::NoSchema)?;
        self.label = resource.name.to_string();
        self.needs = BTreeSet::new();
        self.bound.clear();
        if let Some((key, value)) = self.first_instance(&resource.repetition)? {
            self.bound.push(match resource.repetition {
                Repetition::Count(_) => ("count".into(), Value::object([("index", key)])),
                _ => ("each".into(), Value::object([("key", key), ("value", value)])),
            });
        }
        let arguments = self.body(&schema.block, &resource.body)?;
        for on in &resource.depends_on {
            self.target(on)?;
        }
        Ok(Example {
            name: resource.name.clone(),
            provider: resource.provider.clone(),
            needs: std::mem::take(&mut self.needs),
            naming: Naming::Fixed(None),
            settings: Arguments::new(),
            is_built: false,
            source,
            schema,
            arguments,
        })
    }

    /// The key and value of the one instance that stands for all.
    fn first_instance(&self, repetition: &Repetition) -> Result<Option<(Value, Value)>, Unusable> {
        match repetition {
            Repetition::Single => Ok(None),
            Repetition::Count(count) => {
                let zero = Value::number(0);
                match convert(&self.known(count)?, &Type::Number) {
                    Ok(count) if count != zero => Ok(Some((zero.clone(), zero))),
                    _ => Err(Unusable::NoInstances),
                }
            }
            Repetition::ForEach(each) => {
                let first = elements(&self.known(each)?).into_iter().next();
                first.map(Some).ok_or(Unusable::NoInstances)
            }
        }
    }

    fn known(&self, expr: &Expr) -> Result<Value, Unusable> {
        let value = evaluate(expr, self)?;
        if !value.is_wholly_known() {
            return Err(Unusable::UnknownExpression(expr.span().clone()));
        }
        Ok(value)
    }

    pub(super) fn body(&mut self, schema: &Block, body: &Body) -> Result<Arguments, Unusable> {
        let expect = |name: &str| match schema.blocks().get(name) {
            Some(nested) => Expect::Block { labels: usize::from(nested.nesting == Nesting::Map) },
            None if name == "dynamic" => Expect::Block { labels: 1 },
            None => Expect::Attribute,
        };
        let content = body.content(&expect, &mut Diagnostics::new());
        let mut arguments = Arguments::new();
        for attribute in &content.attributes {
            let member = Member::find(schema, &attribute.name);
            let outer = self.label.clone();
            self.label += &format!(".{}", attribute.name);
            let term = self.term(&attribute.value, member);
            self.label = outer;
            let term = term?;
            if !term.as_plain().is_some_and(Value::is_null) {
                arguments.insert(attribute.name.clone(), term);
            }
        }
        for block in &content.blocks {
            let label = block.labels.first().map(|label| &label.text);
            match (&*block.kind, label) {
                ("dynamic", Some(kind)) => {
                    self.dynamic(schema, kind, &block.body, &mut arguments)?
                }
                _ => self.nested(schema, &block.kind, label, &block.body, &mut arguments)?,
            }
        }
        Ok(arguments)
    }

    fn nested(
        &mut self,
        schema: &Block,
        kind: &Text,
        label: Option<&Text>,
        body: &Body,
        into: &mut Arguments,
    ) -> Result<(), Unusable> {
        let unsupported = || Unusable::UnsupportedBlock(kind.clone());
        let nested = schema.blocks().get(kind).ok_or_else(unsupported)?;
        let block = Term::Map(self.body(&nested.block, body)?);
        let empty = match nested.nesting {
            Nesting::Map => Term::Map(Arguments::new()),
            _ => Term::List(Vec::new()),
        };
        match (into.entry(kind.clone()).or_insert(empty), label) {
            (only, _) if nested.nesting.is_single() => *only = block,
            (Term::List(blocks), _) => blocks.push(block),
            (Term::Map(blocks), Some(label)) => {
                blocks.insert(label.clone(), block);
            }
            _ => return Err(unsupported()),
        }
        Ok(())
    }

    fn dynamic(
        &mut self,
        schema: &Block,
        kind: &Text,
        body: &Body,
        into: &mut Arguments,
    ) -> Result<(), Unusable> {
        let expect = |name: &str| match name {
            "content" => Expect::Block { labels: 0 },
            _ => Expect::Attribute,
        };
        let content = body.content(&expect, &mut Diagnostics::new());
        let find = |name| {
            content
                .attributes
                .iter()
                .find(|attribute| &*attribute.name == name)
                .map(|attribute| &attribute.value)
        };
        let (Some(each), Some(inner)) = (find("for_each"), content.blocks.first()) else {
            return Err(Unusable::IncompleteDynamicBlock(kind.clone()));
        };
        let iterator = find("iterator").and_then(Expr::as_keyword).unwrap_or(kind.clone());
        for (key, value) in elements(&self.known(each)?) {
            self.bound.push((iterator.clone(), Value::object([("key", key), ("value", value)])));
            let labels = find("labels").map(|labels| self.known(labels)).transpose()?;
            if labels.as_ref().is_some_and(|labels| !labels.deep_marks().is_empty()) {
                return Err(Unusable::SecretLabels(kind.clone()));
            }
            let label = labels.as_ref().and_then(|labels| labels.as_elements()?.first()?.as_text());
            self.nested(schema, kind, label, &inner.body, into)?;
            self.bound.pop();
        }
        Ok(())
    }

    fn term(&mut self, expr: &Expr, member: Option<Member<'_>>) -> Result<Term, Unusable> {
        let Some(text) = self.inline(expr)? else {
            let value = self.known(expr)?;
            let attribute = member.and_then(Member::attribute);
            let typed =
                attribute.and_then(|attribute| convert(&value, &attribute.constraint()).ok());
            // A set keeps the order that it was written in.
            let value = typed.filter(|typed| typed.depth() == 0).unwrap_or(value);
            let is_secret = member.is_some_and(Member::holds_secret);
            return Ok(if is_secret { self.secret(&value) } else { self.literal(&value) });
        };
        if let Some(items) = expr.as_list() {
            let items = items.iter().map(|item| self.term(item, member));
            return Ok(Term::List(items.collect::<Result<_, _>>()?));
        }
        Ok(Term::Reference(text.into()))
    }

    /// A term for `value`, which is a variable if any of it is marked.
    fn literal(&mut self, value: &Value) -> Term {
        if value.deep_marks().is_empty() { Term::of(value) } else { self.secret(value) }
    }

    /// A variable that holds `value`, unless that is null.
    fn secret(&mut self, value: &Value) -> Term {
        if value.is_null() {
            return Term::of(value);
        }
        self.redactor.learn_marked(value);
        let kept = value.deep_marks().without(Marks::SENSITIVE);
        let value = value.unmarked().with_marks(kept);
        Term::Secret(add_variable(&mut self.secrets, &self.label, value))
    }

    /// The text of `expr` with values for its variables and locals, if it refers to any block.
    fn inline(&mut self, expr: &Expr) -> Result<Option<String>, Unusable> {
        let mut references = expr.references();
        let whole = expr.span().range();
        references.sort_by_key(|reference| std::cmp::Reverse(reference.span.range().start));
        let rewritten = references
            .iter()
            .map(|reference| self.rewrite(reference))
            .collect::<Result<Vec<_>, _>>()?;
        if rewritten.iter().all(Option::is_none) {
            return Ok(None);
        }
        let mut text = expr.span().text().to_owned();
        let mut limit = whole.end;
        let too_complex = || Unusable::ComplexExpression(expr.span().clone());
        for (reference, new) in references.iter().zip(rewritten) {
            let range = reference.span.range();
            let is_placed = whole.start <= range.start && range.end <= limit;
            if !is_placed || !reference.span.text().starts_with(&*reference.root) {
                return Err(too_complex());
            }
            limit = range.start;
            let new = new.map_or_else(|| self.value_text(reference), Ok)?;
            text.replace_range(range.start - whole.start..range.end - whole.start, &new);
            if text.len() > MAX_EXPRESSION {
                return Err(too_complex());
            }
        }
        Ok(Some(if text.contains('\n') { format!("({}\n)", text.trim_end()) } else { text }))
    }

    fn value_text(&mut self, reference: &Traversal) -> Result<String, Unusable> {
        let (value, used) = self.resolve(reference)?;
        let steps = reference.steps.get(used..).unwrap_or_default();
        let term =
            self.literal(&traverse(&value, steps, &reference.span).map_err(Diagnostics::from)?);
        Ok(format!("({})", Writer::portable().expression(&term)))
    }

    /// What to write for a reference that leads to a block.
    fn rewrite(&mut self, reference: &Traversal) -> Result<Option<String>, Unusable> {
        let steps = |steps: &[Step]| steps.iter().map(Step::to_string).collect::<String>();
        if self.bound.iter().any(|(name, _)| *name == reference.root) {
            return Ok(None);
        }
        if let ("local", [Step::Attr(name), rest @ ..]) = (&*reference.root, &reference.steps[..]) {
            let local = self.module.locals.get(name).ok_or(Unusable::UndeclaredLocal)?;
            if self.depth == MAX_LOCAL_DEPTH {
                return Err(Unusable::DeepLocals);
            }
            self.depth += 1;
            let inner = self.inline(&local.value);
            self.depth -= 1;
            return Ok(inner?.map(|inner| format!("({inner}){}", steps(rest))));
        }
        let Some((name, rest)) = self.target(reference)? else { return Ok(None) };
        // The block is written with one instance and no key, which stands for any of them.
        let repetition = self.module.resources.get(&name).map(|resource| &resource.repetition);
        Ok(Some(match (repetition.unwrap_or(&Repetition::Single), rest) {
            (Repetition::Single, rest) | (_, [_, rest @ ..]) => format!("{name}{}", steps(rest)),
            (Repetition::Count(_), []) => format!("([{name}])"),
            (each, []) => {
                let key = self.first_instance(each)?.map(|(key, _)| key.to_string());
                format!("({{ {} = {name} }})", key.unwrap_or_default())
            }
        }))
    }

    /// The block that `reference` starts with, which is noted as needed, and the other steps.
    fn target<'r>(
        &mut self,
        reference: &'r Traversal,
    ) -> Result<Option<(ResourceName, &'r [Step])>, Unusable> {
        let root = &reference.root;
        let steps = &reference.steps[..];
        let (mode, type_name, steps) = match (&**root, steps) {
            ("module", _) => return Err(Unusable::NeedsModule),
            ("data", [Step::Attr(kind), rest @ ..]) => (Mode::Data, kind, rest),
            ("ephemeral", [Step::Attr(kind), rest @ ..]) => (Mode::Ephemeral, kind, rest),
            ("resource", [Step::Attr(kind), rest @ ..]) => (Mode::Managed, kind, rest),
            _ => (Mode::Managed, root, steps),
        };
        let [Step::Attr(name), rest @ ..] = steps else { return Ok(None) };
        let name = ResourceName { mode, type_name: type_name.clone(), name: name.clone() };
        if !self.module.resources.contains_key(&name) {
            return Ok(None);
        }
        self.needs.insert(name.clone());
        Ok(Some((name, rest)))
    }
}

/// The keys and values that `for_each` goes through.
fn elements(collection: &Value) -> Vec<(Value, Value)> {
    let element = |(step, value): (Step, &Value)| {
        let key = match step {
            Step::Attr(name) => Value::string(name),
            Step::Index(key) => key,
        };
        (key.with_marks(collection.marks()), value.clone().with_marks(collection.marks()))
    };
    collection.children().map(element).collect()
}
