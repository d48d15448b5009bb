//! The arguments of a block, in a form that can be edited and written back as HCL.

use std::collections::BTreeMap;

use trueform_contract::{Attribute, Block, Docs, Nesting, Presence};
use trueform_value::{Data, Text, Value};

/// The members of a block or map. One that is not set is absent.
pub(crate) type Arguments = BTreeMap<Text, Term>;

/// A value as it is written. Nested blocks are lists and maps, as they are in a [`Value`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Term {
    /// A string, number, bool or null, with no marks.
    Plain(Value),
    List(Vec<Term>),
    Map(Arguments),
    /// An expression that refers to other blocks.
    Reference(Text),
    /// The name of a variable that holds one of the user's secrets.
    Secret(Text),
    /// The same value, but unknown until apply.
    Later(Box<Term>),
}

impl Term {
    pub(crate) fn text(text: impl AsRef<str>) -> Self {
        Self::Plain(Value::string(text.as_ref()))
    }

    pub(crate) fn of(value: &Value) -> Self {
        if let Some(items) = value.as_elements() {
            Self::List(items.iter().map(Self::of).collect())
        } else if let Some(entries) = value.as_entries() {
            Self::Map(entries.iter().map(|(key, entry)| (key.clone(), Self::of(entry))).collect())
        } else {
            Self::Plain(value.unmarked())
        }
    }

    pub(crate) fn as_plain(&self) -> Option<&Value> {
        if let Self::Plain(value) = self { Some(value) } else { None }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        self.as_plain()?.as_str()
    }

    pub(crate) fn as_map(&self) -> Option<&Arguments> {
        if let Self::Map(members) = self { Some(members) } else { None }
    }

    /// Every part that is not a collection.
    pub(crate) fn leaves(&self) -> Vec<&Term> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::leaves).collect(),
            Self::Map(members) => members.values().flat_map(Self::leaves).collect(),
            Self::Later(inner) => inner.leaves(),
            leaf => vec![leaf],
        }
    }

    /// The text of each [`Term::Reference`] in it.
    pub(crate) fn references(&self) -> Vec<&Text> {
        let leaves = self.leaves().into_iter();
        leaves
            .filter_map(|leaf| if let Self::Reference(text) = leaf { Some(text) } else { None })
            .collect()
    }

    /// The term with each string and each key as `edit` has it.
    pub(crate) fn with_strings(&self, edit: &dyn Fn(&str) -> String) -> Self {
        match self {
            Self::List(items) => {
                Self::List(items.iter().map(|item| item.with_strings(edit)).collect())
            }
            Self::Map(members) => Self::Map(
                members
                    .iter()
                    .map(|(key, member)| (edit(key).into(), member.with_strings(edit)))
                    .collect(),
            ),
            leaf => leaf.as_str().map_or(leaf.clone(), |text| Self::text(edit(text))),
        }
    }

    /// The same value, with no part of it unknown.
    pub(crate) fn known(&self) -> Self {
        self.known_with(&Self::clone)
    }

    /// As [`Term::known`], and with each leaf as `edit` has it.
    pub(crate) fn known_with(&self, edit: &dyn Fn(&Self) -> Self) -> Self {
        match self {
            Self::List(items) => {
                Self::List(items.iter().map(|item| item.known_with(edit)).collect())
            }
            Self::Map(members) => Self::Map(
                members
                    .iter()
                    .map(|(key, member)| (key.clone(), member.known_with(edit)))
                    .collect(),
            ),
            Self::Later(inner) => inner.known_with(edit),
            leaf => edit(leaf),
        }
    }

    pub(crate) fn is_zero(&self) -> bool {
        match self {
            Self::Plain(value) => is_zero(value),
            Self::List(items) => items.is_empty(),
            Self::Map(members) => members.is_empty(),
            _ => false,
        }
    }
}

/// Gives the name of a variable for a [`Term::Secret`] with this value. It is made from `label`.
pub(crate) fn add_variable(all: &mut BTreeMap<Text, Value>, label: &str, value: Value) -> Text {
    let mut name = Text::from(label.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    while all.get(&name).is_some_and(|other| *other != value) {
        name = format!("{name}_").into();
    }
    all.insert(name.clone(), value);
    name
}

/// Whether Go would take `value` for one that was never set.
pub(crate) fn is_zero(value: &Value) -> bool {
    match value.data() {
        Data::Null(_) => true,
        Data::Unknown(_) => false,
        Data::Bool(flag) => !flag,
        Data::Number(number) => number.is_zero(),
        Data::String(text) => text.is_empty(),
        _ => value.children().next().is_none(),
    }
}

/// `arguments`, with one member set or removed.
pub(crate) fn with(arguments: &Arguments, name: &Text, term: Option<Term>) -> Arguments {
    let mut edited = arguments.clone();
    match term {
        Some(term) => edited.insert(name.clone(), term),
        None => edited.remove(name),
    };
    edited
}

/// What `arguments` have at a path such as `rule.port`, in the first block of each type. Blocks that
/// are unknown, or are not written out, stand for all that is in them.
pub(crate) fn term_at<'a>(owner: &Block, arguments: &'a Arguments, path: &str) -> Option<&'a Term> {
    let Some((first, rest)) = path.split_once('.') else { return arguments.get(path) };
    let (nesting, block) = owner.nested_in(first)?;
    let object = match arguments.get(first)? {
        Term::List(objects) => objects.first()?,
        Term::Map(labelled) if !nesting.is_single() => labelled.values().next()?,
        other => other,
    };
    object.as_map().map_or(Some(object), |members| term_at(block, members, rest))
}

/// The members of `owner` that `text` names.
pub(crate) fn mentioned<'a>(owner: &'a Block, text: &str) -> impl Iterator<Item = Member<'a>> {
    let words = || text.split(|c: char| !c.is_alphanumeric() && c != '_');
    Member::all(owner).filter(move |member| words().any(|word| word == &**member.name))
}

/// An attribute or a type of nested block: the two differ little here.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub(crate) name: &'a Text,
    pub(crate) owner: &'a Block,
}

impl<'a> Member<'a> {
    fn all(owner: &'a Block) -> impl Iterator<Item = Self> {
        let names = owner.attributes().keys().chain(owner.blocks().keys());
        names.map(move |name| Self { name, owner })
    }

    /// Those that a configuration can set.
    pub(crate) fn inputs(owner: &'a Block) -> impl Iterator<Item = Self> {
        Self::all(owner).filter(|member| member.presence().is_configurable())
    }

    pub(crate) fn find(owner: &'a Block, name: &str) -> Option<Self> {
        Some(Self { name: owner.ty().attributes()?.entry(name)?.0, owner })
    }

    /// The member at a path such as `rule.port`.
    pub(crate) fn at(owner: &'a Block, path: &str) -> Option<Self> {
        match path.split_once('.') {
            Some((first, rest)) => Self::at(Self::find(owner, first)?.nested()?.1, rest),
            None => Self::find(owner, path),
        }
    }

    pub(crate) fn attribute(self) -> Option<&'a Attribute> {
        self.owner.attributes().get(self.name)
    }

    pub(crate) fn presence(self) -> Presence {
        match (self.attribute(), self.owner.blocks().get(self.name)) {
            (Some(attribute), _) => attribute.presence,
            (_, Some(block)) if block.min_items > 0 => Presence::Required,
            _ => Presence::Optional,
        }
    }

    pub(crate) fn is_required(self) -> bool {
        self.presence() == Presence::Required
    }

    pub(crate) fn is_secret(self) -> bool {
        self.attribute().is_some_and(|attribute| attribute.sensitive || attribute.write_only)
    }

    /// Whether it is secret, or has an attribute that is at any depth.
    pub(crate) fn holds_secret(self) -> bool {
        let is_secret = |attribute: &Attribute| attribute.sensitive || attribute.write_only;
        self.is_secret() || self.nested().is_some_and(|(_, block)| block.has_attribute(&is_secret))
    }

    pub(crate) fn nested(self) -> Option<(Nesting, &'a Block)> {
        self.owner.nested_in(self.name)
    }

    pub(crate) fn docs(self) -> Option<&'a Docs> {
        let of_attribute = self.attribute().map(|attribute| &attribute.docs);
        of_attribute.or(self.nested().map(|(_, block)| block.docs()))
    }

    pub(crate) fn description(self) -> &'a str {
        self.docs().map_or("", |docs| &docs.description)
    }
}
