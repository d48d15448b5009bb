//! Finding the field that an attribute of a resource type comes from.

use std::collections::BTreeSet;

use super::outline::{Derive, Field, Item};

/// An item, by its file and its position there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ItemId {
    pub(super) file: usize,
    pub(super) item: usize,
}

/// A field, as one resource uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) resource: ItemId,
    pub(crate) owner: ItemId,
    pub(crate) field: usize,
}

impl Place {
    /// Whether one edit changes both, whichever resources they are in.
    pub(crate) fn is_same_field(self, other: Self) -> bool {
        self.owner == other.owner && self.field == other.field
    }
}

/// The items of every file.
pub(crate) struct Index(pub(super) Vec<Vec<Item>>);

impl Index {
    pub(crate) fn item(&self, id: ItemId) -> &Item {
        &self.0[id.file][id.item]
    }

    pub(crate) fn field(&self, place: Place) -> &Field {
        &self.item(place.owner).fields[place.field]
    }

    /// The struct of the resource that has this name after the provider's.
    pub(crate) fn resource(&self, name: &str) -> Option<ItemId> {
        only(self.resources().filter(|id| self.item(*id).name() == name))
    }

    /// The field for an attribute's `path`, such as `rule.port`.
    pub(crate) fn place(&self, resource: ItemId, path: &str) -> Option<Place> {
        let mut found = None;
        for name in path.split('.') {
            let owner = match found {
                Some(outer) => self.type_of(outer)?,
                None => resource,
            };
            found = Some(self.member(resource, owner, name, &mut BTreeSet::new())?);
        }
        found
    }

    /// The fields for a resource's own attributes, with those that are flattened into it.
    pub(crate) fn members(&self, resource: ItemId) -> Vec<Place> {
        let mut members = Vec::new();
        let mut reached = BTreeSet::from([resource]);
        let mut waiting = vec![resource];
        while let Some(owner) = waiting.pop() {
            for place in self.places(resource, owner) {
                if !self.field(place).options.has("flatten") {
                    members.push(place);
                } else if let Some(inner) = self.type_of(place)
                    && reached.insert(inner)
                {
                    waiting.push(inner);
                }
            }
        }
        members
    }

    /// The item that the innermost type of a field names.
    pub(crate) fn type_of(&self, place: Place) -> Option<ItemId> {
        let leaf = self.field(place).leaf();
        let named = || self.ids().filter(|id| self.item(*id).ident == leaf);
        only(named().filter(|id| id.file == place.owner.file)).or_else(|| only(named()))
    }

    /// Each resource and path that has the field at `place`, other than inside an output.
    pub(crate) fn uses(&self, place: Place) -> Vec<(ItemId, String)> {
        let within = |user| self.paths(user, place).into_iter().map(move |path| (user, path));
        self.resources().flat_map(within).collect()
    }

    fn paths(&self, resource: ItemId, place: Place) -> Vec<String> {
        let mut paths = Vec::new();
        let mut waiting = vec![(resource, String::new(), vec![resource])];
        while let Some((owner, prefix, around)) = waiting.pop() {
            for member in self.places(resource, owner) {
                let field = self.field(member);
                let path = format!("{prefix}{}", field.name);
                if !field.options.has("output")
                    && let Some(inner) = self.type_of(member)
                    && !around.contains(&inner)
                {
                    let is_flat = field.options.has("flatten");
                    let prefix = if is_flat { prefix.clone() } else { format!("{path}.") };
                    waiting.push((inner, prefix, [&around[..], &[inner]].concat()));
                }
                if member.is_same_field(place) {
                    paths.push(path);
                }
            }
        }
        paths
    }

    /// The attribute `name` of `owner`, or of whatever is flattened into it.
    fn member(
        &self,
        resource: ItemId,
        owner: ItemId,
        name: &str,
        searched: &mut BTreeSet<ItemId>,
    ) -> Option<Place> {
        if !searched.insert(owner) {
            return None;
        }
        self.places(resource, owner).find_map(|place| {
            let field = self.field(place);
            if field.options.has("flatten") {
                self.member(resource, self.type_of(place)?, name, searched)
            } else if field.name == name {
                Some(place)
            } else {
                None
            }
        })
    }

    fn places(&self, resource: ItemId, owner: ItemId) -> impl Iterator<Item = Place> + use<> {
        (0..self.item(owner).fields.len()).map(move |field| Place { resource, owner, field })
    }

    fn resources(&self) -> impl Iterator<Item = ItemId> {
        self.ids().filter(|id| self.item(*id).derive == Derive::Resource)
    }

    fn ids(&self) -> impl Iterator<Item = ItemId> {
        let in_file =
            |(file, items): (_, &Vec<_>)| (0..items.len()).map(move |item| ItemId { file, item });
        self.0.iter().enumerate().flat_map(in_file)
    }
}

/// To guess between two items of one name could edit the wrong one.
fn only(mut ids: impl Iterator<Item = ItemId>) -> Option<ItemId> {
    let first = ids.next()?;
    if ids.next().is_none() { Some(first) } else { None }
}
