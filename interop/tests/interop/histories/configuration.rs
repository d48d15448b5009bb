//! The configuration that a team shares, and the edits that it makes.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::cloud::{Cloud, canonical, disk, named_object};

/// Stands for one remote object, whatever its address and spelling. The object holds it too.
pub(super) type Tag = u64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Group,
    User,
    Disk,
}

#[derive(Clone)]
pub(super) struct Resource {
    pub(super) address: String,
    pub(super) tag: Tag,
    pub(super) kind: Kind,
    /// The id of a group or a user, as it is written.
    pub(super) name: String,
    size: u32,
    group: Option<Tag>,
    import_id: Option<String>,
}

/// An edit that declares one object at a new address, and drops the old one with no `moved` block.
#[derive(Clone)]
pub(super) struct Slip {
    pub(super) old_address: String,
    /// The group is in use, so its API refuses Terraform's delete.
    pub(super) is_safe_under_terraform: bool,
}

#[derive(Default)]
pub(super) struct Configuration {
    pub(super) declared: BTreeMap<Tag, Resource>,
    /// What each address stood for. None is used twice.
    pub(super) by_address: BTreeMap<String, Resource>,
    pub(super) slip: Option<Slip>,
    moves: Vec<(String, String)>,
}

impl Configuration {
    /// Two groups, and a user in the first.
    pub(super) fn new() -> Self {
        let mut this = Self::default();
        let group = this.add(Kind::Group, None);
        this.add(Kind::Group, None);
        this.add(Kind::User, Some(group));
        this
    }

    /// Makes a random edit and returns its name, unless the one that it chose is not possible.
    /// `is_applied` says that the state matches the configuration.
    pub(super) fn edit(
        &mut self,
        random: &mut Rng,
        cloud: &Cloud,
        is_applied: bool,
    ) -> Option<&'static str> {
        let any = random.choice(self.declared.keys().copied());
        let group = random.choice(self.all(Kind::Group));
        let member = random.choice(self.members());
        match random.u32(..if is_applied { 16 } else { 11 }) {
            0..=2 => {
                let kind = random.choice([Kind::Group, Kind::User, Kind::Disk])?;
                self.add(kind, if kind == Kind::User { group } else { None });
                Some("add")
            }
            3 => {
                self.declared.get_mut(&any?)?.size += 1;
                Some("resize")
            }
            4 => {
                self.declared.remove(&any?);
                self.move_users(any?, if group == any { None } else { group });
                Some("remove")
            }
            5 => {
                let old = member?;
                let new = self.add(Kind::Group, None);
                self.declared.remove(&old);
                self.move_users(old, Some(new));
                Some("replace a group in use")
            }
            6..=9 => {
                let old_address = self.readdress(any?, |_| {});
                self.moves.push((old_address, self.declared[&any?].address.clone()));
                Some("rename")
            }
            10 => {
                self.import_a_stranger(cloud);
                Some("import")
            }
            11 => {
                self.moves.drain(..).next()?;
                Some("drop the moved blocks")
            }
            12 => {
                self.import_again(group?);
                Some("import a managed group")
            }
            _ => {
                let home = random.choice([member, group, None])?;
                self.respell(member?, random.bool());
                self.move_users(member?, home);
                Some("respell a group in use")
            }
        }
    }

    fn all(&self, kind: Kind) -> Vec<Tag> {
        self.declared.values().filter(|it| it.kind == kind).map(|it| it.tag).collect()
    }

    /// The group of each user that has one.
    fn members(&self) -> Vec<Tag> {
        self.declared.values().filter_map(|user| user.group).collect()
    }

    fn new_address(&self) -> String {
        format!("restapi_object.r{:02}", self.by_address.len())
    }

    fn declare(&mut self, resource: Resource) {
        self.by_address.insert(resource.address.clone(), resource.clone());
        self.declared.insert(resource.tag, resource);
    }

    fn add(&mut self, kind: Kind, group: Option<Tag>) -> Tag {
        // No part of a name, since trueform does not tell objects apart by what repeats their ids.
        let tag = 100 + self.by_address.len() as Tag;
        let address = self.new_address();
        let name = format!("web-{}", self.by_address.len());
        self.declare(Resource { address, tag, kind, name, size: 1, group, import_id: None });
        tag
    }

    /// Declares an object at a new address, and returns the old one.
    fn readdress(&mut self, tag: Tag, change: impl FnOnce(&mut Resource)) -> String {
        let mut resource = self.declared[&tag].clone();
        let old_address = std::mem::replace(&mut resource.address, self.new_address());
        change(&mut resource);
        self.declare(resource);
        old_address
    }

    fn move_users(&mut self, from: Tag, to: Option<Tag>) {
        for user in self.declared.values_mut().filter(|user| user.group == Some(from)) {
            user.group = to;
        }
    }

    fn import_a_stranger(&mut self, cloud: &Cloud) {
        let tag = self.add(Kind::Group, None);
        let group = self.declared.get_mut(&tag).unwrap();
        let path = format!("/groups/{}", group.name);
        group.import_id = Some(path.clone());
        cloud.contents().objects.insert(path, json!({ "tag": tag, "by_hand": true }));
    }

    fn import_again(&mut self, group: Tag) {
        let import = |group: &mut Resource| {
            group.import_id = Some(format!("/groups/{}", group.name));
        };
        let old_address = self.readdress(group, import);
        self.slip = Some(Slip { old_address, is_safe_under_terraform: false });
    }

    fn respell(&mut self, group: Tag, by_case: bool) {
        let respell = |group: &mut Resource| {
            let [one, other] = if by_case { ["web", "Web"] } else { ["-", "_"] };
            let (from, to) = if group.name.contains(one) { (one, other) } else { (other, one) };
            group.name = group.name.replace(from, to);
            group.size += 1;
            group.import_id = None;
        };
        let old_address = self.readdress(group, respell);
        self.slip = Some(Slip { old_address, is_safe_under_terraform: true });
    }

    /// Whether `object` is what the configuration declares under its tag.
    pub(super) fn describes(&self, object: &Json) -> bool {
        let Some(resource) = self.declared.get(&tag_of(object)) else { return false };
        let group = resource.group.map(|group| canonical(&self.declared[&group].name));
        let actual_group = canonical(object["group"].as_str().unwrap_or_default());
        object["size"] == resource.size && actual_group == group.unwrap_or_default()
    }

    /// The configuration as HCL, with `extra` resources that it no longer declares.
    pub(super) fn text(&self, cloud: &Cloud, extra: &[Resource]) -> String {
        let mut text = cloud.provider();
        for resource in self.declared.values().chain(extra) {
            text += &self.block(resource);
            if let Some(id) = &resource.import_id {
                writeln!(text, "import {{\nto = {}\nid = {id:?}\n}}", resource.address).unwrap();
            }
        }
        for (from, to) in &self.moves {
            writeln!(text, "moved {{\nfrom = {from}\nto = {to}\n}}").unwrap();
        }
        text
    }

    fn block(&self, resource: &Resource) -> String {
        let Resource { address, tag, name, size, .. } = resource;
        let label = address.trim_start_matches("restapi_object.");
        let group = resource.group.map(|group| format!("{}.id", self.declared[&group].address));
        let group = group.as_deref().unwrap_or("\"\"");
        let data = format!("{{ tag = {tag}, size = {size}, group = {group} }}");
        match resource.kind {
            Kind::Group => named_object(label, "/groups", name, &data),
            Kind::User => named_object(label, "/users", name, &data),
            Kind::Disk => disk(label, &data),
        }
    }
}

pub(super) fn tag_of(object: &Json) -> Tag {
    object["tag"].as_u64().unwrap()
}
