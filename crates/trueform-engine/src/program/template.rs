//! A body matched against a schema once, so that each instance has only to evaluate it.

use std::collections::BTreeMap;

use trueform_contract::{Attribute, AttributeType, Block, Docs, NestedBlock, Nesting, Presence};
use trueform_lang::{Body, Expect, Expr};
use trueform_value::{Code, Diagnostic, Diagnostics, Span, Step, Text, Type};

use crate::config::{wrong_labels, wrong_member};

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
    Dynamic { for_each: Expr, iterator: Text, label: Option<Expr>, body: Template },
}

impl Item {
    fn body(&self) -> &Template {
        let (Item::Written { body, .. } | Item::Dynamic { body, .. }) = self;
        body
    }
}

impl Template {
    /// Reports every member that `schema` lacks, and every required one that `body` lacks.
    pub(crate) fn new(body: &Body, header: &Span, schema: &Block, said: &mut Diagnostics) -> Self {
        let (content, problems) = body.content(&|name| match schema.blocks().get(name) {
            Some(nested) => Expect::Block { labels: label_count(nested) },
            None if name == "dynamic" => Expect::Block { labels: 1 },
            None => Expect::Attribute,
        });
        said.extend(problems);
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
                said.push(template.stray("argument", &attribute.name, &attribute.name_span));
            }
        }
        for block in &content.blocks {
            let added = template.add_block(block, said);
            said.take(added);
        }
        for (name, attribute) in schema.attributes().iter() {
            let is_set =
                template.attributes.contains_key(name) || template.blocks.contains_key(name);
            if attribute.presence == Presence::Required && !is_set {
                let detail = format!("This block needs the argument {name:?}.");
                said.push(
                    Diagnostic::error(
                        Code::InvalidConfiguration,
                        "Missing required argument",
                        detail,
                    )
                    .at(header),
                );
            }
        }
        template
    }

    fn stray(&self, form: &str, name: &str, span: &Span) -> Diagnostic {
        let members = self.schema.attributes().keys().chain(self.schema.blocks().keys());
        wrong_member(form, name, span, members.collect())
    }

    fn add_block(
        &mut self,
        block: &trueform_lang::Block,
        said: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let is_dynamic = &*block.kind == "dynamic" && !self.schema.blocks().contains("dynamic");
        let name = match (is_dynamic, &block.labels[..]) {
            (false, _) => &block.kind,
            (true, [label]) => &label.text,
            (true, _) => return Err(wrong_labels(block, 1)),
        };
        let nested = self.schema.blocks().get(name).cloned().or_else(|| {
            as_blocks(
                self.schema
                    .attributes()
                    .get(name)
                    .filter(|_| !self.attributes.contains_key(name))?,
            )
        });
        let nested = nested.ok_or_else(|| self.stray("block", name, &block.header))?;
        let item = if is_dynamic {
            dynamic_item(block, name, &nested, said)?
        } else if block.labels.len() == label_count(&nested) {
            let label = block.labels.first().map(|label| label.text.clone());
            Item::Written {
                label,
                body: Self::new(&block.body, &block.header, &nested.block, said),
            }
        } else {
            return Err(wrong_labels(block, label_count(&nested)));
        };
        let blocks = self.blocks.entry(name.clone());
        blocks.or_insert(Blocks { schema: nested, items: Vec::new() }).items.push(item);
        Ok(())
    }

    /// Calls `visitor` with each expression, and the `dynamic` iterators in scope there.
    pub(crate) fn visit(&self, bound: &mut Vec<Text>, visitor: &mut impl FnMut(&Expr, &[Text])) {
        self.attributes.values().for_each(|expr| visitor(expr, bound));
        self.blocks.values().for_each(|blocks| blocks.visit(bound, visitor));
    }

    /// Like [`Template::visit`], for the one top-level member `name`.
    pub(crate) fn visit_member(&self, name: &str, visitor: &mut impl FnMut(&Expr, &[Text])) {
        self.attributes.get(name).into_iter().for_each(|expr| visitor(expr, &[]));
        self.blocks.get(name).into_iter().for_each(|blocks| blocks.visit(&mut Vec::new(), visitor));
    }

    /// The source text that comes closest to the part of the value at `path`.
    pub(crate) fn span_of(&self, path: &[Step]) -> &Span {
        let Some((name, rest)) = path.split_first().and_then(|(s, rest)| Some((s.name()?, rest)))
        else {
            return &self.header;
        };
        let Some(Blocks { schema, items }) = self.blocks.get(name) else {
            return self.attributes.get(name).map_or(&self.header, Expr::span);
        };
        let rest_of = |item: Option<&'_ Item>| if item.is_some() { rest.get(1..) } else { None };
        let index = match (schema.nesting, rest.first()) {
            (Nesting::List, Some(Step::Index(key))) => key.as_number().and_then(|at| at.to_u64()),
            _ => None,
        };
        let chosen = match &items[..] {
            [only] => Some(only),
            all if all.iter().any(|item| matches!(item, Item::Dynamic { .. })) => None,
            all => index.and_then(|at| all.get(usize::try_from(at).ok()?)),
        };
        let below = if schema.nesting.is_single() { Some(rest) } else { rest_of(chosen) };
        chosen
            .or(items.first())
            .map_or(&self.header, |item| item.body().span_of(below.unwrap_or(&[])))
    }
}

impl Blocks {
    fn visit(&self, bound: &mut Vec<Text>, visitor: &mut impl FnMut(&Expr, &[Text])) {
        for item in &self.items {
            let outer = bound.len();
            if let Item::Dynamic { for_each, iterator, label, .. } = item {
                visitor(for_each, bound);
                bound.push(iterator.clone());
                label.iter().for_each(|label| visitor(label, bound));
            }
            item.body().visit(bound, visitor);
            bound.truncate(outer);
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
    said: &mut Diagnostics,
) -> Result<Item, Diagnostic> {
    const MEMBERS: [&str; 4] = ["for_each", "iterator", "labels", "content"];
    let invalid = |detail: &str, span| {
        Diagnostic::error(Code::InvalidConfiguration, "Invalid dynamic block", detail).at(span)
    };
    let (content, problems) = block.body.content(&|name| match name {
        "content" => Expect::Block { labels: 0 },
        _ => Expect::Attribute,
    });
    said.extend(problems);
    if let Some(stray) = content.attributes.iter().find(|a| !MEMBERS[..3].contains(&&*a.name)) {
        return Err(wrong_member("argument", &stray.name, &stray.name_span, MEMBERS.into()));
    }
    let expr = |name| content.attributes.iter().find(|a| &*a.name == name).map(|a| &a.value);
    let for_each = expr("for_each").ok_or_else(|| invalid("It needs for_each.", &block.header))?;
    let iterator = match expr("iterator") {
        Some(word) => {
            word.as_keyword().ok_or_else(|| invalid("Write a bare name.", word.span()))?
        }
        None => name.clone(),
    };
    let mut labels = expr("labels").map_or(Some(Vec::new()), Expr::as_list);
    let Some(labels) = labels.as_mut().filter(|labels| labels.len() == label_count(nested)) else {
        let detail = format!("Its labels must be a list of {}.", label_count(nested));
        return Err(invalid(&detail, &block.header));
    };
    match &content.blocks[..] {
        [only] if &*only.kind == "content" && only.labels.is_empty() => {
            let body = Template::new(&only.body, &only.header, &nested.block, said);
            Ok(Item::Dynamic { for_each: for_each.clone(), iterator, label: labels.pop(), body })
        }
        _ => Err(invalid("It needs exactly one content block, and no other.", &block.header)),
    }
}
