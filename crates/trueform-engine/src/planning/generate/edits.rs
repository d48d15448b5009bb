//! The ways in which a block can depart from the object that it describes.

use std::collections::{BTreeMap, BTreeSet};

use trueform_contract::{Attribute, Block, NestedBlock, Nesting, Presence};
use trueform_lang::write::Document;
use trueform_value::{Data, Path, Step, Text, Value};

/// The names that lead to an attribute or a block. It stands for that member in every element of
/// the collections on the way, so the edits are as few for a thousand rules as for one.
pub(super) type Member = Vec<Text>;

/// One way to depart from the object.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edit {
    pub(super) member: Member,
    pub(super) kind: Kind,
}

/// In order of how much is lost.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// Write a string of JSON with `jsonencode`, although that spells it differently.
    Reencode,
    /// Leave the member out where it is false, zero or empty.
    OmitEmpty,
    /// Leave the member out where it is anything else.
    Omit,
}

/// Whether each edit is made. One that is absent has not been met yet.
pub(super) type Choices = BTreeMap<Edit, bool>;

/// The arguments for `object`, which has no marks. Each edit that `choices` lacks is added to them,
/// with a first guess.
pub(super) fn arguments(schema: &Block, object: &Value, choices: &mut Choices) -> Value {
    Editor { choices, member: Vec::new() }.object(schema, object)
}

/// The secrets that are set in `arguments`.
pub(super) fn secrets(schema: &Block, arguments: &Value) -> BTreeSet<Member> {
    let paths = schema.paths_where(arguments, &|attribute| attribute.sensitive);
    let is_set = |path: &&Path| arguments.at(path.steps()).is_some_and(|value| !value.is_null());
    paths.iter().filter(is_set).map(member_at).collect()
}

pub(super) fn member_at(path: &Path) -> Member {
    let name = |step: &Step| match step {
        Step::Attr(name) => Some(name.clone()),
        Step::Index(_) => None,
    };
    path.steps().iter().filter_map(name).collect()
}

struct Editor<'a> {
    choices: &'a mut Choices,
    /// Where it has got to.
    member: Member,
}

impl Editor<'_> {
    fn makes(&mut self, kind: Kind, guess: bool) -> bool {
        *self.choices.entry(Edit { member: self.member.clone(), kind }).or_insert(guess)
    }

    /// `object` with `edit` applied to each of its members that is not null.
    fn members(
        &mut self,
        object: &Value,
        edit: impl Fn(&mut Self, &str, &Value) -> Value,
    ) -> Value {
        object.map_children(|step, value| match step.name() {
            Some(name) if !value.is_null() => {
                self.member.push(name.into());
                let edited = edit(self, name, value);
                self.member.pop();
                edited
            }
            _ => value.clone(),
        })
    }

    fn object(&mut self, schema: &Block, object: &Value) -> Value {
        self.members(object, |editor, name, value| {
            match (schema.attributes().get(name), schema.blocks().get(name)) {
                (Some(attribute), _) => {
                    let is_derived = is_derived(schema, object, attribute, value);
                    editor.attribute(attribute, value, is_derived)
                }
                (None, Some(nested)) => editor.blocks(nested, value),
                (None, None) => value.clone(),
            }
        })
    }

    fn nested(&mut self, nesting: Nesting, schema: &Block, value: &Value) -> Value {
        if nesting.is_single() {
            return self.object(schema, value);
        }
        value.map_children(|_, object| self.object(schema, object))
    }

    fn blocks(&mut self, nested: &NestedBlock, value: &Value) -> Value {
        let is_deprecated = nested.block.docs().deprecation.is_some();
        if nested.min_items == 0 && !is_empty(value) && self.makes(Kind::Omit, is_deprecated) {
            return nested.empty_value();
        }
        self.nested(nested.nesting, &nested.block, value)
    }

    fn attribute(&mut self, attribute: &Attribute, value: &Value, is_derived: bool) -> Value {
        let is_unwanted = is_derived || attribute.sensitive || attribute.docs.deprecation.is_some();
        let is_omitted = match attribute.presence {
            Presence::Computed => true,
            Presence::Required => false,
            // The older Go SDK makes every `id` optional, and lets none be set.
            Presence::OptionalComputed if self.member == ["id".into()] => true,
            // Were the object made again, the provider might choose otherwise than false or zero.
            Presence::OptionalComputed if is_zero(value) => {
                self.makes(Kind::OmitEmpty, is_unwanted)
            }
            _ if is_empty(value) => self.makes(Kind::OmitEmpty, true),
            _ => self.makes(Kind::Omit, is_unwanted),
        };
        match attribute.nested() {
            _ if is_omitted => Value::null(attribute.ty()),
            _ if attribute.sensitive => value.clone(),
            Some((nesting, schema)) => self.nested(nesting, schema, value),
            None => self.plain(value),
        }
    }

    /// A value with no schema inside it. The older Go SDK checks the objects in one as it checks
    /// blocks, so it may refuse their empty members too.
    fn plain(&mut self, value: &Value) -> Value {
        match value.data() {
            Data::String(text) => match Document::parse(text) {
                Some(document) if self.makes(Kind::Reencode, true) => {
                    Value::string(document.encoded)
                }
                _ => value.clone(),
            },
            Data::Object(_) => self.members(value, |editor, _, member| {
                if is_empty(member) && editor.makes(Kind::OmitEmpty, member.as_str().is_some()) {
                    return Value::null(member.ty().clone());
                }
                editor.plain(member)
            }),
            _ => value.map_children(|_, element| self.plain(element)),
        }
    }
}

fn is_zero(value: &Value) -> bool {
    value.as_bool() == Some(false) || value.as_number().is_some_and(|number| number.is_zero())
}

fn is_empty(value: &Value) -> bool {
    match value.data() {
        Data::String(text) => text.is_empty(),
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => items.is_empty(),
        Data::Map(entries) | Data::Object(entries) => entries.is_empty(),
        _ => is_zero(value),
    }
}

/// Whether `value` is a computed map that repeats every entry of an argument beside it, as when a
/// provider adds its own labels to the user's. If both were written, an edit of one would clash.
fn is_derived(schema: &Block, object: &Value, attribute: &Attribute, value: &Value) -> bool {
    if !attribute.presence.is_computed() || !matches!(value.data(), Data::Map(_)) {
        return false;
    }
    let is_repeated = |other: &Value| match other.data() {
        Data::Map(entries) if !entries.is_empty() => {
            entries.iter().all(|(key, entry)| value.get(key) == Some(entry))
        }
        _ => false,
    };
    let mut arguments = schema.attributes().iter().filter(|(_, it)| !it.presence.is_computed());
    arguments.any(|(name, _)| object.get(name).is_some_and(is_repeated))
}
