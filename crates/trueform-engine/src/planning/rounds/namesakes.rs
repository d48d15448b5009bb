//! The creates and imports that may be of an object which waits under another address.
//!
//! That is so after a rename with no `moved` block. If such a create went ahead, and the API took
//! it for an update, a later round's delete would remove the new object. So it waits too.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use trueform_contract::{Block, Presence};
use trueform_state::{InstanceAddress, ObjectAddress, Record};
use trueform_value::{Text, Value};

use super::exempt::is_only_in_state;
use crate::leaves::{self, Texts, words};
use crate::names::{are_kindred, names_of, required_strings};
use crate::planning::Planner;
use crate::planning::draft::Draft;
use crate::program::NodeId;
use crate::record::id_of;

/// How alike two objects are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// The old one may well stay. The new one's names are unknown, or the old one has no name that
    /// can be told and they agree in every required string.
    Loose,
    /// The old one is to be deleted, and the new one's names are unknown.
    Possible,
    /// They have the same id or names. Or the old one is to be deleted, has no name that can be
    /// told, and they agree in every required string.
    Close,
}

/// Objects that are created or imported, by type.
pub(super) struct Namesakes<'n> {
    planner: &'n Planner<'n>,
    arrivals: BTreeMap<&'n Text, Arrivals<'n>>,
}

impl<'n> Namesakes<'n> {
    /// Those of a plan.
    pub(super) fn new(planner: &'n Planner<'n>, draft: &'n Draft) -> Self {
        let creates = draft.changes.iter().filter(|change| change.action.creates());
        let mut namesakes =
            Self::created(planner, creates.map(|it| (&it.address.instance, &it.after)));
        for change in draft.changes.iter().filter(|change| change.importing.is_some()) {
            if let Some(id) = id_of(&change.before)
                && let Some((node, arrivals)) = namesakes.place_of(&change.address.instance)
            {
                arrivals.imported.entry(id.to_lowercase()).or_default().nodes.insert(node);
            }
        }
        namesakes
    }

    pub(super) fn created(
        planner: &'n Planner<'n>,
        objects: impl Iterator<Item = (&'n InstanceAddress, &'n Value)>,
    ) -> Self {
        let mut namesakes = Self { planner, arrivals: BTreeMap::new() };
        for (instance, object) in objects {
            if let Some((node, arrivals)) = namesakes.place_of(instance) {
                arrivals.created.push((node, object));
            }
        }
        namesakes
    }

    /// `None` for an object that no delete could remove.
    fn place_of(&mut self, instance: &'n InstanceAddress) -> Option<(NodeId, &mut Arrivals<'n>)> {
        let program = self.planner.walk.program;
        let node =
            program.node_of_instance(instance).filter(|&it| !is_only_in_state(program, it))?;
        Some((node, self.arrivals.entry(&instance.resource.type_name).or_default()))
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
        let kindred =
            self.arrivals.iter_mut().filter(|(it, _)| are_kindred(it, &resource.type_name));
        let mut kindred = kindred.map(|(_, arrivals)| arrivals).peekable();
        if kindred.peek().is_some()
            && let Some((schema, object)) = self.planner.decode_as_stored(resource, record)
        {
            return kindred.flat_map(|it| it.like(&schema.block, &object, is_doomed)).collect();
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
        let unknown = if is_doomed { Likeness::Possible } else { Likeness::Loose };
        if !marks.is_empty() {
            let index = self.by_words.entry(marks.keys().cloned().collect());
            let index = index.or_insert_with(|| index_by(schema, &self.created, &marks));
            for (marks, likeness) in [(&marks, likeness), (&Texts::new(), unknown)] {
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
