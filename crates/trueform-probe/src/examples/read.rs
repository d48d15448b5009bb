//! From a configuration to a [`Folder`].

use std::collections::{BTreeMap, BTreeSet};

use trueform_contract::{Block, Nesting};
use trueform_engine::config::{Module, Repetition, Resource};
use trueform_engine::{Configuration, Engine, Inputs, Variables};
use trueform_lang::{Body, Environment, Expect, Expr, Scope, Traversal, evaluate, traverse, write};
use trueform_state::{Mode, ProviderSource, ResourceName, State};
use trueform_value::{Code, Diagnostic, Diagnostics, Marks, Step, Text, Type, Value, convert};

use super::naming::Naming;
use super::{Example, Folder, Settings};
use crate::hcl::Writer;
use crate::outcome::{Outcome, conclude};
use crate::redactor::Redactor;
use crate::term::{Arguments, Member, Term, add_variable};

/// An expression may grow this long as locals are written into it.
const MAX_EXPRESSION: usize = 1 << 20;
/// Locals may lead to locals this many times over.
const MAX_LOCAL_DEPTH: usize = 100;

/// The error is why a block cannot be used.
type Read<T> = Result<T, String>;

impl Folder {
    pub(crate) async fn read(
        engine: &Engine,
        configuration: &Configuration,
        variables: &Variables,
    ) -> Outcome<Self> {
        let mut said = Diagnostics::new();
        let state = &State::default();
        let inputs = Inputs { configuration, variables, state };
        let read = |scope: &dyn Scope| Self::from_module(engine, configuration, scope);
        let mut folder = conclude(engine.with_scope(inputs, &mut said, read).await, said)??;
        for (name, variable) in &configuration.root().variables {
            if let Some(value) =
                variables.get(name).filter(|_| variable.sensitive || variable.ephemeral)
            {
                folder.redactor.learn_value(value);
            }
        }
        folder.learn_sensitive_arguments();
        Ok(folder)
    }

    fn learn_sensitive_arguments(&mut self) {
        let mut redactor = std::mem::take(&mut self.redactor);
        for Settings { schema, arguments, .. } in self.providers.values() {
            redactor.learn_settings(&schema.block, &self.resolved(arguments, None));
        }
        for Example { schema, arguments, .. } in self.blocks.values().flatten() {
            redactor.learn_arguments(&schema.block, &self.resolved(arguments, None));
        }
        self.redactor = redactor;
    }

    fn from_module(engine: &Engine, all: &Configuration, scope: &dyn Scope) -> Outcome<Self> {
        let module = all.root();
        let mut folder = Self::default();
        let mut reader = Reader {
            module,
            scope,
            bound: Vec::new(),
            needs: BTreeSet::new(),
            secrets: BTreeMap::new(),
            redactor: Redactor::default(),
            label: String::new(),
            depth: 0,
        };
        for (name, block) in &module.providers {
            let Some(schema) = engine.provider_schema(&module.source_of(&name.local)) else {
                continue;
            };
            reader.label = name.to_string();
            let arguments = reader.body(&schema.provider.block, &block.body);
            let arguments = arguments.map_err(|why| unusable(name, &why).at(&block.span))?;
            let needs = std::mem::take(&mut reader.needs);
            folder.providers.insert(
                name.clone(),
                Settings { schema: schema.provider.clone(), arguments, needs },
            );
        }
        for (name, resource) in
            module.resources.iter().filter(|(_, resource)| resource.check.is_none())
        {
            folder.blocks.insert(name.clone(), reader.example(engine, resource));
        }
        folder.secrets = reader.secrets;
        folder.redactor = reader.redactor;
        let mut blocks = std::mem::take(&mut folder.blocks);
        for example in blocks.values_mut().flatten() {
            example.settings = folder.provider_arguments(&example.provider);
        }
        folder.blocks = blocks;
        folder.modules = module.calls.keys().cloned().collect();
        for (name, settings) in &folder.providers {
            let needed = folder.closure(&settings.needs).map_err(|why| unusable(name, &why))?;
            if let Some(object) = needed.iter().find(|example| example.name.mode == Mode::Managed) {
                return Err(unusable(name, &format!("it refers to {}", object.name)).into());
            }
        }
        let constraints = all.providers();
        // Implied providers are written out too, so that `init` finds them before any block does.
        let used = module
            .resources
            .values()
            .map(|resource| &resource.provider)
            .chain(module.providers.keys());
        let implied = used.map(|provider| &provider.local).filter(|local| &***local != "terraform");
        for local in module.requirements.keys().chain(implied) {
            let source = &module.source_of(local);
            let names_host =
                module.requirements.get(local).is_some_and(|requirement| requirement.names_host);
            let full = source.to_string();
            let short = full.strip_prefix(&format!("{}/", ProviderSource::DEFAULT_HOST));
            let written = short.filter(|_| !names_host).unwrap_or(&full);
            let versions = constraints.get(source).into_iter().flatten();
            let versions =
                versions.map(|(constraint, _)| &*constraint).collect::<Vec<_>>().join(", ");
            let mut entry = vec![("source".into(), write::string(written))];
            if !versions.is_empty() {
                entry.push(("version".into(), write::string(&versions)));
            }
            folder.requirements.insert(local.clone(), write::object(entry));
        }
        Ok(folder)
    }
}

fn unusable(provider: impl std::fmt::Display, why: &str) -> Diagnostic {
    let detail = format!("The probe cannot configure {provider}: {why}. Use plain values there.");
    Diagnostic::error(Code::Unsupported, "Unsupported provider block", detail)
}

struct Reader<'a> {
    module: &'a Module,
    scope: &'a dyn Scope,
    /// `count`, `each` and the iterators of dynamic blocks, innermost last.
    bound: Vec<(Text, Value)>,
    needs: BTreeSet<ResourceName>,
    secrets: BTreeMap<Text, Value>,
    redactor: Redactor,
    /// The block and attribute being read, to name a secret after.
    label: String,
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

impl Reader<'_> {
    fn example(&mut self, engine: &Engine, resource: &Resource) -> Read<Example> {
        let source = self.module.source_of(&resource.provider.local);
        let schema = engine.schema(&source, &resource.name).ok_or("it has no schema")?;
        self.label = resource.name.to_string();
        self.needs = BTreeSet::new();
        self.bound.clear();
        let first = self.first_instance(&resource.repetition)?;
        self.bound.extend(first.map(|(key, value)| match resource.repetition {
            Repetition::Count(_) => ("count".into(), Value::object([("index", key)])),
            _ => ("each".into(), Value::object([("key", key), ("value", value)])),
        }));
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
    fn first_instance(&self, repetition: &Repetition) -> Read<Option<(Value, Value)>> {
        let first = match repetition {
            Repetition::Single => return Ok(None),
            Repetition::Count(count) => {
                let count = convert(&self.known(count)?, &Type::Number);
                let zero = Value::number(0);
                count.is_ok_and(|count| count != zero).then(|| (zero.clone(), zero))
            }
            Repetition::ForEach(each) => elements(&self.known(each)?).into_iter().next(),
        };
        first.map(Some).ok_or("it has no instances".into())
    }

    fn known(&self, expr: &Expr) -> Read<Value> {
        let value = evaluate(expr, self).map_err(|errors| errors.to_string())?;
        if value.is_wholly_known() {
            return Ok(value);
        }
        Err(format!("the expression at {} is not known until apply", expr.span()))
    }

    fn body(&mut self, schema: &Block, body: &Body) -> Read<Arguments> {
        let expect = |name: &str| match schema.blocks().get(name) {
            Some(nested) => Expect::Block { labels: usize::from(nested.nesting == Nesting::Map) },
            None if name == "dynamic" => Expect::Block { labels: 1 },
            None => Expect::Attribute,
        };
        let content = body.content(&expect).0;
        let mut arguments = Arguments::new();
        for attribute in &content.attributes {
            let member = Member::find(schema, &attribute.name);
            let outer = self.label.clone();
            self.label += &format!(".{}", attribute.name);
            let term = self.term(&attribute.value, member);
            self.label = outer;
            let term = Some(term?).filter(|term| !term.as_plain().is_some_and(Value::is_null));
            arguments.extend(term.map(|term| (attribute.name.clone(), term)));
        }
        for block in &content.blocks {
            let label = block.labels.first().map(|label| &label.text);
            match label.filter(|_| &*block.kind == "dynamic") {
                Some(kind) => self.dynamic(schema, kind, &block.body, &mut arguments)?,
                None => self.nested(schema, (&block.kind, label), &block.body, &mut arguments)?,
            }
        }
        Ok(arguments)
    }

    fn nested(
        &mut self,
        schema: &Block,
        (kind, label): (&Text, Option<&Text>),
        body: &Body,
        into: &mut Arguments,
    ) -> Read<()> {
        let unsupported = || format!("its {kind} block is written in a form that the probe lacks");
        let nested = schema.blocks().get(kind).ok_or_else(unsupported)?;
        let block = Term::Map(self.body(&nested.block, body)?);
        let empty = match nested.nesting {
            Nesting::Map => Term::Map(Arguments::new()),
            _ => Term::List(Vec::new()),
        };
        match (into.entry(kind.clone()).or_insert(empty), label) {
            (only, _) if nested.nesting.is_single() => *only = block,
            (Term::List(blocks), _) => blocks.push(block),
            (Term::Map(blocks), Some(label)) => drop(blocks.insert(label.clone(), block)),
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
    ) -> Read<()> {
        let expect = |name: &str| match name {
            "content" => Expect::Block { labels: 0 },
            _ => Expect::Attribute,
        };
        let content = body.content(&expect).0;
        let find = |name| {
            content
                .attributes
                .iter()
                .find(|attribute| &*attribute.name == name)
                .map(|attribute| &attribute.value)
        };
        let (Some(each), Some(inner)) = (find("for_each"), content.blocks.first()) else {
            return Err(format!("its dynamic {kind} block is incomplete"));
        };
        let iterator = find("iterator").and_then(Expr::as_keyword).unwrap_or(kind.clone());
        for (key, value) in elements(&self.known(each)?) {
            self.bound.push((iterator.clone(), Value::object([("key", key), ("value", value)])));
            let labels = find("labels").map(|labels| self.known(labels)).transpose()?;
            if labels.as_ref().is_some_and(|labels| !labels.deep_marks().is_empty()) {
                return Err(format!("the labels of its dynamic {kind} block are secret"));
            }
            let label = labels.as_ref().and_then(|labels| labels.as_elements()?.first()?.as_text());
            self.nested(schema, (kind, label), &inner.body, into)?;
            self.bound.pop();
        }
        Ok(())
    }

    fn term(&mut self, expr: &Expr, member: Option<Member<'_>>) -> Read<Term> {
        let Some(text) = self.inline(expr)? else {
            let value = self.known(expr)?;
            let attribute = member.and_then(Member::attribute);
            let typed =
                attribute.and_then(|attribute| convert(&value, &attribute.constraint()).ok());
            // A set keeps the order that it was written in.
            let value = typed.filter(|typed| typed.depth() == 0).unwrap_or(value);
            let hides = |block: &Block| {
                block.has_attribute(&|attribute| attribute.sensitive || attribute.write_only)
            };
            let is_secret = member.is_some_and(|member| {
                member.is_secret() || member.nested().is_some_and(|n| hides(n.1))
            });
            return Ok(self.literal(&value, is_secret));
        };
        if let Some(items) = expr.as_list() {
            let items = items.iter().map(|item| self.term(item, member));
            return Ok(Term::List(items.collect::<Read<_>>()?));
        }
        Ok(Term::Reference(text.into()))
    }

    fn literal(&mut self, value: &Value, is_secret: bool) -> Term {
        if value.is_null() || (!is_secret && value.deep_marks().is_empty()) {
            return Term::of(value);
        }
        self.redactor.learn_marked(value);
        let kept = value.deep_marks().without(Marks::SENSITIVE);
        Term::Secret(add_variable(
            &mut self.secrets,
            &self.label,
            value.unmarked().with_marks(kept),
        ))
    }

    /// The text of `expr` with values for its variables and locals, if it refers to any block.
    fn inline(&mut self, expr: &Expr) -> Read<Option<String>> {
        let mut references = expr.references();
        let whole = expr.span().range();
        references.sort_by_key(|reference| std::cmp::Reverse(reference.span.range().start));
        let rewritten =
            references.iter().map(|reference| self.rewrite(reference)).collect::<Read<Vec<_>>>()?;
        if rewritten.iter().all(Option::is_none) {
            return Ok(None);
        }
        let mut text = expr.span().text().to_owned();
        let mut limit = whole.end;
        let too_hard = || format!("the probe cannot rewrite the expression at {}", expr.span());
        for (reference, new) in references.iter().zip(rewritten) {
            let range = reference.span.range();
            let is_placed = whole.start <= range.start && range.end <= limit;
            if !is_placed || !reference.span.text().starts_with(&*reference.root) {
                return Err(too_hard());
            }
            limit = range.start;
            let new = new.map_or_else(|| self.value_text(reference), Ok)?;
            text.replace_range(range.start - whole.start..range.end - whole.start, &new);
            if text.len() > MAX_EXPRESSION {
                return Err(too_hard());
            }
        }
        Ok(Some(if text.contains('\n') { format!("({}\n)", text.trim_end()) } else { text }))
    }

    fn value_text(&mut self, reference: &Traversal) -> Read<String> {
        let value = self.resolve(reference).and_then(|(value, used)| {
            traverse(&value, reference.steps.get(used..).unwrap_or_default(), &reference.span)
        });
        let term = self.literal(&value.map_err(|errors| errors.to_string())?, false);
        Ok(format!("({})", Writer::portable().expression(&term)))
    }

    /// What to write for a reference that leads to a block.
    fn rewrite(&mut self, reference: &Traversal) -> Read<Option<String>> {
        let steps = |steps: &[Step]| steps.iter().map(Step::to_string).collect::<String>();
        if self.bound.iter().any(|(name, _)| *name == reference.root) {
            return Ok(None);
        }
        if let ("local", [Step::Attr(name), rest @ ..]) = (&*reference.root, &reference.steps[..]) {
            let local = self.module.locals.get(name).ok_or("it uses an undeclared local")?;
            if self.depth == MAX_LOCAL_DEPTH {
                return Err(format!("its locals nest more than {MAX_LOCAL_DEPTH} deep"));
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
    fn target<'r>(&mut self, reference: &'r Traversal) -> Read<Option<(ResourceName, &'r [Step])>> {
        let root = &reference.root;
        let steps = &reference.steps[..];
        let (mode, type_name, steps) = match (&**root, steps) {
            ("module", _) => return Err("the probe cannot create a module that it needs".into()),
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
