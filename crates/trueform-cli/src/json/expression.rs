//! Expressions in a JSON plan: what each refers to, and its value if that needs nothing else.

use std::collections::BTreeMap;

use serde::Serialize;
use trueform_contract::{Block, Nesting};
use trueform_lang::{Body, Constant, Environment, Expect, Expr, Scope, Traversal, evaluate};
use trueform_value::{Diagnostics, Step, Text, Type, Value, convert};

use super::value::Plain;

#[derive(Default, Serialize)]
pub(super) struct Expression {
    #[serde(skip_serializing_if = "Option::is_none")]
    constant_value: Option<Plain>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    references: Vec<String>,
}

impl Expression {
    pub(super) fn new(expr: &Expr) -> Self {
        Self::of(value_alone(expr), &expr.references())
    }

    fn of(value: Value, references: &[Traversal]) -> Self {
        Self {
            constant_value: if value.is_wholly_known() { Some(Plain(value)) } else { None },
            references: references.iter().flat_map(prefixes).collect(),
        }
    }

    /// Whether there is nothing to say of it, as of a call with constant arguments.
    pub(super) fn is_empty(&self) -> bool {
        self.constant_value.is_none() && self.references.is_empty()
    }
}

/// The members of a body, by name.
pub(super) type Expressions = BTreeMap<Text, Member>;

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Member {
    Argument(Expression),
    Block(Expressions),
    Blocks(Vec<Expressions>),
    LabelledBlocks(BTreeMap<Text, Expressions>),
}

/// Terraform leaves `dynamic` blocks out.
pub(super) fn expressions(body: &Body, schema: &Block) -> Expressions {
    let expect = |name: &str| match schema.blocks().get(name) {
        Some(nested) => Expect::Block { labels: usize::from(nested.nesting == Nesting::Map) },
        None if name == "dynamic" => Expect::Block { labels: 1 },
        None => Expect::Attribute,
    };
    let content = body.content(&expect, &mut Diagnostics::new());
    let mut members = Expressions::new();
    for attribute in content.attributes {
        members.insert(attribute.name, Member::Argument(Expression::new(&attribute.value)));
    }
    for (name, blocks) in by_kind(content.blocks) {
        if let Some(nested) = schema.blocks().get(&name) {
            members.insert(name, nested_blocks(&blocks, nested.nesting, &nested.block));
        } else if let Some(attribute) = schema.attributes().get(&name) {
            let mut references = Vec::new();
            let value = value_of_blocks(&blocks, &attribute.ty(), &mut references);
            members.insert(name, Member::Argument(Expression::of(value, &references)));
        }
    }
    members
}

fn by_kind(blocks: Vec<trueform_lang::Block>) -> BTreeMap<Text, Vec<trueform_lang::Block>> {
    let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for block in blocks {
        kinds.entry(block.kind.clone()).or_default().push(block);
    }
    kinds
}

fn nested_blocks(blocks: &[trueform_lang::Block], nesting: Nesting, schema: &Block) -> Member {
    let mut bodies = blocks.iter().map(|block| expressions(&block.body, schema));
    match nesting {
        Nesting::Single | Nesting::Group => Member::Block(bodies.next().unwrap_or_default()),
        Nesting::List | Nesting::Set => Member::Blocks(bodies.collect()),
        Nesting::Map => {
            let labels = blocks.iter().flat_map(|block| block.labels.first());
            Member::LabelledBlocks(labels.map(|label| label.text.clone()).zip(bodies).collect())
        }
    }
}

/// The value of an attribute of type `ty` that is written as `blocks`, as the older Go SDK allows.
/// Together they count as one expression, and their references are added to `references`.
fn value_of_blocks(
    blocks: &[trueform_lang::Block],
    ty: &Type,
    references: &mut Vec<Traversal>,
) -> Value {
    let unknown = || Value::unknown(Type::Dynamic);
    let Some(fields) = ty.element().and_then(Type::attributes) else { return unknown() };
    let mut objects = Vec::new();
    for block in blocks {
        let content = block.body.content(&|_| Expect::Attribute, &mut Diagnostics::new());
        let mut members: BTreeMap<_, _> =
            fields.iter().map(|(name, ty)| (name.clone(), Value::null(ty.clone()))).collect();
        for attribute in content.attributes {
            references.extend(attribute.value.references());
            members.insert(attribute.name, value_alone(&attribute.value));
        }
        for (name, inner) in by_kind(content.blocks) {
            if let Some(ty) = fields.get(&name) {
                members.insert(name, value_of_blocks(&inner, ty, references));
            }
        }
        objects.push(Value::object(members));
    }
    convert(&Value::tuple(objects), ty).unwrap_or_else(|_| unknown())
}

/// The value of `expr` when every reference is unknown, no function may be called, and a string in
/// JSON syntax is plain text. So `true ? 1 : var.size` has one.
fn value_alone(expr: &Expr) -> Value {
    evaluate(expr, &Alone::default()).unwrap_or_else(|_| Value::unknown(Type::Dynamic))
}

#[derive(Default)]
struct Alone(Constant);

impl Scope for Alone {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics> {
        Ok((Value::unknown(Type::Dynamic), reference.steps.len()))
    }

    fn environment(&self) -> &Environment {
        self.0.environment()
    }
}

/// A reference, and then each shorter form of it that still names something.
pub(super) fn prefixes(reference: &Traversal) -> impl Iterator<Item = String> {
    let (root, steps) = match (&*reference.root, &reference.steps[..]) {
        ("resource", [Step::Attr(type_name), steps @ ..]) => (&**type_name, steps),
        other => other,
    };
    let shortest = match (root, steps) {
        ("self", _) => 0,
        ("data" | "ephemeral", _) => 2,
        // An output belongs to one instance of a module, and not to the whole call.
        ("module", [_, Step::Index(_), _, ..]) => 2,
        _ => 1,
    };
    (shortest..=steps.len()).rev().map(move |length| {
        let steps = steps[..length].iter().map(ToString::to_string);
        root.to_owned() + &steps.collect::<String>()
    })
}
