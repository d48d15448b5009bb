//! A body matched against a schema once, so that each instance has only to evaluate it.

use std::collections::BTreeMap;

use trueform_config::{MemberKind, missing_argument, wrong_labels, wrong_member};
use trueform_contract::{Attribute, AttributeType, Block, Docs, NestedBlock, Nesting, Presence};
use trueform_lang::{Body, Expect, Expr};
use trueform_value::{Code, Diagnostic, Diagnostics, Span, Step, Text, Type};

/// The members of one body, each matched with its place in a schema.
pub(crate) struct Template {
    pub(super) schema: Block,
    pub(super) header: Span,
    pub(super) attributes: BTreeMap<Text, Expr>,
    pub(super) blocks: BTreeMap<Text, Blocks>,
}

/// The nested blocks of one type.
pub(super) struct Blocks {
    pub(super) schema: NestedBlock,
    pub(super) items: Vec<Item>,
}

pub(super) enum Item {
    Written { label: Option<Text>, body: Template },
    Dynamic(Dynamic),
}

/// A `dynamic` block.
pub(super) struct Dynamic {
    pub(super) for_each: Expr,
    pub(super) iterator: Text,
    pub(super) label: Option<Expr>,
    pub(super) body: Template,
    /// Where the content does not fit the schema. It does not count if there are no elements.
    pub(super) faults: Diagnostics,
}

/// Where an expression stands in a body.
#[derive(Clone, Copy)]
pub(super) struct Nest<'a> {
    /// Those of the `dynamic` blocks around it.
    pub(super) iterators: &'a [Text],
    /// It is an argument inside a `dynamic` block, which may have no elements.
    pub(super) is_content: bool,
}

impl Item {
    fn body(&self) -> &Template {
        let (Item::Written { body, .. } | Item::Dynamic(Dynamic { body, .. })) = self;
        body
    }
}

impl Template {
    /// Reports every member that `schema` lacks, and every required one that `body` lacks.
    pub(crate) fn new(
        body: &Body,
        header: &Span,
        schema: &Block,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let expect = |name: &str| match schema.blocks().get(name) {
            Some(nested) => Expect::Block { labels: label_count(nested) },
            None if name == "dynamic" => Expect::Block { labels: 1 },
            None => Expect::Attribute,
        };
        let content = body.content(&expect, diagnostics);
        let mut template = Template {
            schema: schema.clone(),
            header: header.clone(),
            attributes: BTreeMap::new(),
            blocks: BTreeMap::new(),
        };
        for attribute in content.attributes {
            if schema.attributes().contains(&attribute.name) {
                template.attributes.insert(attribute.name, attribute.value);
            } else {
                diagnostics.push(template.stray(
                    MemberKind::Argument,
                    &attribute.name,
                    &attribute.name_span,
                ));
            }
        }
        for block in &content.blocks {
            let added = template.add_block(block, diagnostics);
            diagnostics.take(added);
        }
        for (name, attribute) in schema.attributes().iter() {
            let is_set =
                template.attributes.contains_key(name) || template.blocks.contains_key(name);
            if attribute.presence == Presence::Required && !is_set {
                diagnostics.push(missing_argument(name, header));
            }
        }
        template
    }

    fn stray(&self, kind: MemberKind, name: &str, span: &Span) -> Diagnostic {
        let members = self.schema.attributes().keys().chain(self.schema.blocks().keys());
        wrong_member(kind, name, span, members.collect())
    }

    fn add_block(
        &mut self,
        block: &trueform_lang::Block,
        diagnostics: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let is_dynamic = &*block.kind == "dynamic" && !self.schema.blocks().contains("dynamic");
        let name = match (is_dynamic, &block.labels[..]) {
            (false, _) => &block.kind,
            (true, [label]) => &label.text,
            (true, _) => return Err(wrong_labels(block, 1)),
        };
        let nested = self.nested_schema(name);
        let nested = nested.ok_or_else(|| self.stray(MemberKind::Block, name, &block.header))?;
        let item = if is_dynamic {
            dynamic_item(block, name, &nested, diagnostics)?
        } else if block.labels.len() == label_count(&nested) {
            let label = block.labels.first().map(|label| label.text.clone());
            Item::Written {
                label,
                body: Self::new(&block.body, &block.header, &nested.block, diagnostics),
            }
        } else {
            return Err(wrong_labels(block, label_count(&nested)));
        };
        let blocks = self.blocks.entry(name.clone());
        blocks.or_insert(Blocks { schema: nested, items: Vec::new() }).items.push(item);
        Ok(())
    }

    /// The schema of the blocks called `name`, if this body may have them.
    fn nested_schema(&self, name: &str) -> Option<NestedBlock> {
        if let Some(nested) = self.schema.blocks().get(name) {
            return Some(nested.clone());
        }
        if self.attributes.contains_key(name) {
            return None;
        }
        as_blocks(self.schema.attributes().get(name)?)
    }

    /// Calls `visitor` with each expression, and the `dynamic` iterators in scope there.
    pub(crate) fn visit(&self, visitor: &mut impl FnMut(&Expr, &[Text])) {
        self.visit_nested(&mut |expr, nest| visitor(expr, nest.iterators));
    }

    /// Calls `visitor` with each expression, and where it stands.
    pub(super) fn visit_nested(&self, visitor: &mut impl FnMut(&Expr, Nest<'_>)) {
        self.visit_within(&mut Vec::new(), visitor);
    }

    /// Where the content of any `dynamic` block does not fit the schema.
    pub(super) fn content_faults(&self) -> Vec<Diagnostic> {
        let mut faults = Vec::new();
        for item in self.blocks.values().flat_map(|blocks| &blocks.items) {
            if let Item::Dynamic(dynamic) = item {
                faults.extend(dynamic.faults.iter().cloned());
            }
            faults.extend(item.body().content_faults());
        }
        faults
    }

    fn visit_within(&self, iterators: &mut Vec<Text>, visitor: &mut impl FnMut(&Expr, Nest<'_>)) {
        for expr in self.attributes.values() {
            visitor(expr, Nest { iterators, is_content: !iterators.is_empty() });
        }
        for blocks in self.blocks.values() {
            blocks.visit(iterators, visitor);
        }
    }

    /// Like [`Template::visit`], for the one top-level member `name`.
    pub(crate) fn visit_member(&self, name: &str, visitor: &mut impl FnMut(&Expr, &[Text])) {
        if let Some(expr) = self.attributes.get(name) {
            visitor(expr, &[]);
        }
        if let Some(blocks) = self.blocks.get(name) {
            blocks.visit(&mut Vec::new(), &mut |expr, nest| visitor(expr, nest.iterators));
        }
    }

    /// The source text that comes closest to the part of the value at `path`.
    pub(crate) fn span_of(&self, path: &[Step]) -> &Span {
        let [first, rest @ ..] = path else { return &self.header };
        let Some(name) = first.name() else { return &self.header };
        match (self.blocks.get(name), self.attributes.get(name)) {
            (Some(blocks), _) => blocks.span_of(rest).unwrap_or(&self.header),
            (None, Some(expr)) => expr.span(),
            (None, None) => &self.header,
        }
    }
}

impl Blocks {
    /// `path` starts from the value of all these blocks together.
    fn span_of(&self, path: &[Step]) -> Option<&Span> {
        let first = self.items.first()?;
        if self.schema.nesting.is_single() {
            return Some(first.body().span_of(path));
        }
        Some(match self.item_at(path.first()) {
            Some(item) => item.body().span_of(path.get(1..).unwrap_or_default()),
            None => &first.body().header,
        })
    }

    /// The block that gives the element at `step`, where that shows without evaluating.
    fn item_at(&self, step: Option<&Step>) -> Option<&Item> {
        if let [only] = &self.items[..] {
            return Some(only);
        }
        let has_dynamic = self.items.iter().any(|item| matches!(item, Item::Dynamic(_)));
        match step? {
            Step::Index(key) if self.schema.nesting == Nesting::List && !has_dynamic => {
                self.items.get(usize::try_from(key.as_number()?.to_u64()?).ok()?)
            }
            _ => None,
        }
    }

    fn visit(&self, iterators: &mut Vec<Text>, visitor: &mut impl FnMut(&Expr, Nest<'_>)) {
        for item in &self.items {
            let outer = iterators.len();
            if let Item::Dynamic(Dynamic { for_each, iterator, label, .. }) = item {
                visitor(for_each, Nest { iterators, is_content: false });
                iterators.push(iterator.clone());
                if let Some(label) = label {
                    visitor(label, Nest { iterators, is_content: false });
                }
            }
            item.body().visit_within(iterators, visitor);
            iterators.truncate(outer);
        }
    }
}

fn label_count(nested: &NestedBlock) -> usize {
    usize::from(nested.nesting == Nesting::Map)
}

/// An attribute that is a list or set of objects may be written as blocks, as providers built on
/// the older Go SDK expect. Each attribute of those objects is then optional.
fn as_blocks(attribute: &Attribute) -> Option<NestedBlock> {
    let (nesting, element) = match &attribute.kind {
        AttributeType::Plain(Type::List(element)) => (Nesting::List, element),
        AttributeType::Plain(Type::Set(element)) => (Nesting::Set, element),
        _ => return None,
    };
    let members = element.attributes()?.map(|_, ty| Attribute::new(ty.clone(), Presence::Optional));
    let block = Block::new(members, Default::default(), Docs::default());
    Some(NestedBlock { nesting, block, min_items: 0, max_items: None })
}

fn dynamic_item(
    block: &trueform_lang::Block,
    name: &Text,
    nested: &NestedBlock,
    diagnostics: &mut Diagnostics,
) -> Result<Item, Diagnostic> {
    const ARGUMENTS: [&str; 3] = ["for_each", "iterator", "labels"];
    let invalid = |detail: &str, span| {
        Diagnostic::error(Code::InvalidConfiguration, "Invalid dynamic block", detail).at(span)
    };
    let expect = |name: &str| match name {
        "content" => Expect::Block { labels: 0 },
        _ => Expect::Attribute,
    };
    let content = block.body.content(&expect, diagnostics);
    if let Some(stray) = content.attributes.iter().find(|it| !ARGUMENTS.contains(&&*it.name)) {
        let members = ARGUMENTS.into_iter().chain(["content"]).collect();
        return Err(wrong_member(MemberKind::Argument, &stray.name, &stray.name_span, members));
    }
    let expr = |name| content.attributes.iter().find(|it| &*it.name == name).map(|it| &it.value);
    let for_each = expr("for_each").ok_or_else(|| invalid("It needs for_each.", &block.header))?;
    let iterator = match expr("iterator") {
        Some(word) => {
            word.as_keyword().ok_or_else(|| invalid("Write a bare name.", word.span()))?
        }
        None => name.clone(),
    };
    let labels = expr("labels").map_or(Some(Vec::new()), Expr::as_list);
    let Some(mut labels) = labels.filter(|labels| labels.len() == label_count(nested)) else {
        let detail = format!("Its labels must be a list of {}.", label_count(nested));
        return Err(invalid(&detail, &block.header));
    };
    match &content.blocks[..] {
        [only] if &*only.kind == "content" && only.labels.is_empty() => {
            let mut faults = Diagnostics::new();
            let body = Template::new(&only.body, &only.header, &nested.block, &mut faults);
            let for_each = for_each.clone();
            Ok(Item::Dynamic(Dynamic { for_each, iterator, label: labels.pop(), body, faults }))
        }
        _ => Err(invalid("It needs exactly one content block, and no other.", &block.header)),
    }
}
