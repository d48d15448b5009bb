//! The creates and imports that may be of an object which waits under another address.
//!
//! That is so after a rename with no `moved` block. If such a create went ahead, and the API took
//! it for an update, a later round's delete would remove the new object. So it waits too.

use std::collections::BTreeSet;

use foldhash::HashMap;
use trueform_contract::{Block, Presence};
use trueform_state::{ObjectAddress, Record};
use trueform_value::{Text, Value};

use super::exempt::is_only_in_state;
use crate::leaves::{self, Texts, words};
use crate::planning::Planner;
use crate::planning::draft::Draft;
use crate::program::NodeId;
use crate::record::{decode_record, id_of};

/// How alike two objects are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// The arguments that would tell are not known yet. Or the old one has no name that can be
    /// told, and they agree in every required string.
    Loose,
    /// They have the same id or names. Or they agree in that way, and the old one is to be deleted.
    Close,
}

/// The objects that a plan creates or imports, by type.
pub(super) struct Namesakes<'n> {
    planner: &'n Planner<'n>,
    arrivals: HashMap<&'n Text, Arrivals<'n>>,
}

impl<'n> Namesakes<'n> {
    pub(super) fn new(planner: &'n Planner<'n>, draft: &'n Draft) -> Self {
        let program = planner.walk.program;
        let mut arrivals: HashMap<_, Arrivals<'_>> = HashMap::default();
        for change in draft.changes.iter() {
            let node = program.node_of_instance(&change.address.instance);
            let Some(node) = node.filter(|&node| !is_only_in_state(program, node)) else {
                continue;
            };
            let type_name = &change.resource().type_name;
            if let (Some(_), Some(id)) = (&change.importing, id_of(&change.before)) {
                let imported = &mut arrivals.entry(type_name).or_default().imported;
                imported.entry(id.to_lowercase()).or_default().nodes.insert(node);
            }
            if change.action.creates() {
                arrivals.entry(type_name).or_default().created.push((node, &change.after));
            }
        }
        Self { planner, arrivals }
    }

    /// The blocks that create or import what may be the object of `record`. Those that were given
    /// for an earlier object, and were as like it, may be left out.
    pub(super) fn of(
        &mut self,
        address: &ObjectAddress,
        record: &Record,
        is_doomed: bool,
    ) -> Vec<(NodeId, Likeness)> {
        let resource = &address.instance.resource;
        let pool = self.planner.walk.context.pool;
        if let Some(arrivals) = self.arrivals.get_mut(&resource.type_name)
            && let Ok(schema) = pool.resource_schema(&record.provider.source, resource)
            && let Ok(object) = decode_record(&schema, record)
        {
            return arrivals.like(&schema.block, &object, is_doomed);
        }
        Vec::new()
    }
}

/// The objects of one type that a plan creates or imports.
#[derive(Default)]
struct Arrivals<'a> {
    /// By id, in lower case.
    imported: HashMap<String, Group>,
    created: Vec<(NodeId, &'a Value)>,
    /// For each list of places that has been asked about, `created` by their words there.
    by_words: HashMap<Vec<String>, HashMap<Texts, Group>>,
}

impl Arrivals<'_> {
    fn like(&mut self, schema: &Block, object: &Value, is_doomed: bool) -> Vec<(NodeId, Likeness)> {
        let importers = id_of(object).and_then(|id| self.imported.get_mut(&id.to_lowercase()));
        let mut found = importers.map(|group| group.give(Likeness::Close)).unwrap_or_default();
        let names = names_of(schema, object);
        let likeness =
            if is_doomed || !names.is_empty() { Likeness::Close } else { Likeness::Loose };
        let marks = if names.is_empty() { required_strings(schema, object) } else { names };
        if !marks.is_empty() {
            let index = self.by_words.entry(marks.keys().cloned().collect());
            let index = index.or_insert_with(|| index_by(schema, &self.created, &marks));
            for (marks, likeness) in [(&marks, likeness), (&Texts::new(), Likeness::Loose)] {
                found.extend(index.get_mut(marks).into_iter().flat_map(|it| it.give(likeness)));
            }
        }
        found
    }
}

/// Blocks whose new objects look the same.
#[derive(Default)]
struct Group {
    nodes: BTreeSet<NodeId>,
    given_as: Option<Likeness>,
}

impl Group {
    /// The blocks, unless they have been given as so alike before. That keeps the work linear.
    fn give(&mut self, likeness: Likeness) -> Vec<(NodeId, Likeness)> {
        if self.given_as >= Some(likeness) {
            return Vec::new();
        }
        self.given_as = Some(likeness);
        self.nodes.iter().map(|&node| (node, likeness)).collect()
    }
}

/// The blocks of `objects`, by their words at the places that `like` has. Under no words are those
/// whose arguments there are given, and unknown.
fn index_by(schema: &Block, objects: &[(NodeId, &Value)], like: &Texts) -> HashMap<Texts, Group> {
    let is_given = |name: &&str| {
        let presence = schema.attributes().get(name).map(|attribute| attribute.presence);
        matches!(presence, None | Some(Presence::Required | Presence::Optional))
    };
    let given: Vec<_> =
        like.keys().map(|place| leaves::attribute_of(place)).filter(is_given).collect();
    let mut index: HashMap<_, Group> = HashMap::default();
    for (node, object) in objects {
        let found = leaves::texts(object, |_, leaf| {
            like.contains_key(leaf.place).then(|| words(leaf.text))
        });
        let is_unknown = |name: &&str| object.get(name).is_some_and(|it| !it.is_wholly_known());
        if !found.is_empty() || given.iter().any(is_unknown) {
            index.entry(found).or_default().nodes.insert(*node);
        }
    }
    index
}

/// The words of the arguments that name `object`: `name`, and each that is a part of its id.
fn names_of(schema: &Block, object: &Value) -> Texts {
    let id = words(id_of(object).unwrap_or_default());
    let is_argument = |name: &str| {
        name != "id" && schema.attributes().get(name).is_none_or(|it| it.presence.is_configurable())
    };
    leaves::texts(object, |attribute, leaf| {
        let text = words(leaf.text);
        let is_in_id = !text.trim().is_empty() && id.contains(&text);
        let is_name = leaf.is_string && (leaf.place == "name" || is_in_id);
        (is_name && is_argument(attribute)).then_some(text)
    })
}

fn required_strings(schema: &Block, object: &Value) -> Texts {
    let is_required = |name: &str| {
        schema.attributes().get(name).is_some_and(|it| it.presence == Presence::Required)
    };
    leaves::texts(object, |attribute, leaf| {
        (leaf.is_string && is_required(attribute)).then(|| words(leaf.text))
    })
}
