//! The attributes that go in a resource's paths: its ids, and any owner that only a create names.

use super::Source;
use super::attributes::{Declarer, attribute_name, declare_keys, json_path};
use super::identity::{self, IDS, Placeholder};
use super::members::{self, Member, Sides};
use super::model::{Attribute, Declaration, Parent, Type};
use super::payloads::{self, Shown};
use super::routes::Routes;
use crate::openapi::Gap;
use crate::openapi::document::{Kind, Operation, Template};
use crate::openapi::names::{Scope, folded, singular, snake};

/// A resource that is being put together. Each step takes the members that it has a use for.
pub(super) struct Draft<'s, 'a, 'd> {
    pub(super) source: &'s Source<'a, 'd>,
    pub(super) routes: &'s Routes<'a, 'd>,
    pub(super) noun: String,
    /// Why the reply to a create may be about something else.
    pub(super) doubt: Option<String>,
    pub(super) members: Vec<Member<'d>>,
    pub(super) declarer: Declarer<'s, 'a, 'd>,
    pub(super) scope: Scope,
}

pub(super) struct Ids {
    pub(super) attributes: Vec<Attribute>,
    /// The attributes in the placeholders of the item's path.
    pub(super) in_item: Vec<String>,
    /// Likewise for the path of the create.
    pub(super) in_create: Vec<String>,
    pub(super) parents: Vec<Parent>,
}

impl<'d> Draft<'_, '_, 'd> {
    /// `placeholders` are the names of those of the item's path.
    pub(super) fn ids(&mut self, placeholders: &[String]) -> Result<Ids, Gap> {
        let routes = self.routes;
        let parent_count = placeholders.len() - usize::from(routes.item.is_item());
        let mut attributes = Vec::new();
        for (at, placeholder) in placeholders.iter().enumerate() {
            let is_parent = at < parent_count;
            attributes.push(if is_parent {
                self.parent_id(placeholder, at)?
            } else {
                self.own_id(placeholder, at)?
            });
        }
        let in_item: Vec<_> = attributes.iter().map(|it| it.name.clone()).collect();
        let mut in_create = in_item[..parent_count].to_vec();
        let mut parents = Vec::new();
        if let Some(create) = routes.create {
            if !routes.is_addressed() {
                for at in parent_count..create.path.placeholders.len() {
                    let owner = self.owner(create, at)?;
                    in_create.push(owner.name.clone());
                    attributes.push(owner);
                }
            }
            parents.extend(
                in_create.iter().enumerate().map(|(at, name)| parent(&create.path, at, name)),
            );
        }
        if routes.is_addressed() {
            in_create.clone_from(&in_item);
        }
        Ok(Ids { attributes, in_item, in_create, parents })
    }

    /// An attribute for placeholder number `at` of `operation`, with the rules for that.
    fn in_path(
        &mut self,
        name: &str,
        operation: &Operation<'d>,
        at: usize,
    ) -> Result<Attribute, Gap> {
        let name = self.scope.claim(name, "_");
        let Some(parameter) = operation.placeholder(at) else {
            return Ok(Attribute::new(name, "", Type::Plain("String")));
        };
        let schema = self.source.schemas.get(&parameter.schema).unwrap_or_default();
        let mut attribute = Attribute::new(name, parameter.description, id_type(schema.kind));
        self.declarer.declare_rules(&mut attribute, schema, parameter.name)?;
        Ok(attribute)
    }

    /// Takes the member that is the same plain value as the attribute `name`.
    fn take_namesake(&mut self, name: &str) -> Member<'d> {
        let name = folded(name);
        let is_plain = |member: &Member| {
            member.properties().all(|it| matches!(it.schema.kind, Kind::String | Kind::Integer))
        };
        let at = self.members.iter().position(|it| it.is_called(&name) && is_plain(it));
        at.map(|at| self.members.remove(at)).unwrap_or_default()
    }

    /// The id that says which parent the object has.
    fn parent_id(&mut self, placeholder: &str, at: usize) -> Result<Attribute, Gap> {
        let name = parent_name(self.routes.item, placeholder, at);
        let mut attribute = self.in_path(&name, self.routes.read, at)?;
        let member = self.take_namesake(&name);
        let sent = member.sent().filter(|_| member.is_required());
        prepend(
            &mut attribute,
            &["id", "replace", if sent.is_some() { "always_send" } else { "in_url" }],
        );
        declare_keys(&mut attribute, sent.map(|it| it.key), None);
        Ok(attribute)
    }

    /// An input that only the path of the create has, as the `org` of `/orgs/{org}/teams`.
    fn owner(&mut self, create: &Operation<'d>, at: usize) -> Result<Attribute, Gap> {
        let name = parent_name(&create.path, &create.path.placeholders[at], at);
        let mut attribute = self.in_path(&name, create, at)?;
        prepend(&mut attribute, &["replace", "in_url"]);
        let own = self.take_namesake(&name).read.map(|read| json_path(read.key));
        match own.or_else(|| self.in_copy_of_owner(create, at)) {
            Some(path) => attribute.declarations.push(Declaration::Literal("read_as", path.into())),
            None => attribute.is_unreadable = true,
        }
        Ok(attribute)
    }

    /// Where a reply has the id of the owner, if it has one copy of that whole object.
    fn in_copy_of_owner(&self, create: &Operation<'d>, at: usize) -> Option<String> {
        let get = self.source.paths.get(create.path.up_to(at))?.get("GET")?;
        let owner = payloads::described(&self.source.schemas, get)?;
        let reads = self.members.iter().filter_map(|member| member.read.as_ref());
        let copies: Vec<_> = reads.filter(|it| it.schema.identity() == owner.identity()).collect();
        let [copy] = copies[..] else { return None };
        let sides = Sides { create: None, update: None, read: Shown::As(owner), created: None };
        let members = members::of(self.source, &sides, "", &mut Vec::new()).ok()?;
        let noun = identity::nouns(&get.path).pop()?;
        let id = self.placeholder(get, &get.path.placeholders[at], at, &noun).find(&members)?;
        Some(format!("{}.{}", json_path(copy.key), json_path(members[id].key())))
    }

    fn placeholder<'p>(
        &self,
        operation: &Operation<'d>,
        name: &'p str,
        at: usize,
        noun: &'p str,
    ) -> Placeholder<'p>
    where
        'd: 'p,
    {
        let parameter = operation.placeholder(at);
        let schema = parameter.and_then(|it| self.source.schemas.get(&it.schema).ok());
        let description = parameter.map_or("", |it| it.description);
        Placeholder { name, description, kind: schema.unwrap_or_default().kind, noun }
    }

    /// The id that says which object of its collection it is.
    fn own_id(&mut self, placeholder: &str, at: usize) -> Result<Attribute, Gap> {
        let routes = self.routes;
        let is_at_item = |it: &&Operation| it.path.placeholders.len() > at && it.path.is_item();
        let described = routes.all().find(is_at_item).unwrap_or(routes.read);
        let found = self.placeholder(described, placeholder, at, &self.noun).find(&self.members);
        let member = found.map(|at| self.members.remove(at));
        let is_needed = !routes.is_addressed() || routes.is_listed();
        let Some(member) = member.or_else(|| Some(Member::default()).filter(|_| !is_needed)) else {
            return Err(Gap(format!(
                "no property is evidently the {{{placeholder}}} of its path. If one is, write that \
                 in the placeholder, in -resource=TYPE=ITEM_PATH"
            )));
        };
        if routes.is_listed() && member.read.is_none() {
            return Err(Gap(format!(
                "it has no GET, and the items of its list have no {}",
                member.key()
            )));
        }
        if !member.key().is_empty() && !member.is_called(&folded(placeholder)) {
            let text = format!("assumed to be the {{{placeholder}}} of the path");
            self.declarer.note(member.key(), text);
        }
        if routes.is_addressed() {
            let is_plain = member.key().is_empty() || folded(placeholder) == "username";
            let name = attribute_name(if is_plain { placeholder } else { member.key() });
            let attribute = self.in_path(&name, described, at)?;
            return Ok(self.chosen_id(attribute, &member));
        }
        self.id_in_body(member)
    }

    /// The id of an object that is created in its collection.
    fn id_in_body(&mut self, mut member: Member<'d>) -> Result<Attribute, Gap> {
        let key = member.key();
        if let (Some(why), Some(_)) = (&self.doubt, &member.created) {
            return Err(Gap(format!(
                "the {key} in the reply to a create may be that of something else, since {why}"
            )));
        }
        let name = self.scope.claim(&attribute_name(key), "_");
        if member.create.is_none()
            && folded(key) == "name"
            && let Some(at) = identity::name_in_create(&self.members)
        {
            member.create = self.members.remove(at).create;
            self.declarer.note(member.key(), format!("assumed to be what a reply calls {key}"));
        }
        let kind = member.properties().next().map(|it| it.schema.kind).unwrap_or_default();
        let mut attribute = Attribute::new(name, member.description(), id_type(kind));
        let is_servers = IDS.iter().any(|id| folded(key).ends_with(id));
        if let Some(create) = member.create.as_ref().filter(|it| it.is_required || !is_servers) {
            self.declarer.declare_rules(&mut attribute, create.schema.clone(), key)?;
            return Ok(self.chosen_id(attribute, &member));
        }
        let Some(created) = &member.created else {
            return Err(Gap(format!(
                "the document does not say that the reply to a create has its {key}"
            )));
        };
        if member.sent().is_some() {
            self.declarer.note(key, "is never sent in a body, since the server chooses it");
        }
        prepend(&mut attribute, &["output", "id"]);
        declare_keys(&mut attribute, None, Some(created.key));
        Ok(attribute)
    }

    /// Declares an id that the user chooses.
    fn chosen_id(&mut self, mut attribute: Attribute, member: &Member<'d>) -> Attribute {
        let sent = member.sent().map(|it| it.key);
        let update = member.update.as_ref().filter(|update| Some(update.key) == sent);
        if let (Some(other), None) = (&member.update, update) {
            let text = "left out of updates, where it has another name than in a create";
            self.declarer.note(other.key, text);
        }
        // A request that can also create would answer a new name with a second object.
        let is_upsert =
            self.routes.create.zip(self.routes.update).is_some_and(|(a, b)| std::ptr::eq(a, b));
        let can_rename =
            update.is_some() && !is_upsert && member.read.is_some() && !IDS.contains(&member.key());
        let mut flags = vec!["id", if can_rename { "renamable" } else { "replace" }];
        let is_needed_in_create =
            self.routes.is_addressed() && member.create.as_ref().is_some_and(|it| it.is_required);
        if is_needed_in_create || update.is_some_and(|it| it.is_required) {
            flags.push("always_send");
        }
        if member.key().is_empty() {
            flags.push("in_url");
        }
        prepend(&mut attribute, &flags);
        declare_keys(&mut attribute, sent, member.read.as_ref().map(|it| it.key));
        attribute
    }
}

fn id_type(kind: Kind) -> Type {
    Type::Plain(if matches!(kind, Kind::Integer | Kind::Number) { "i64" } else { "String" })
}

fn prepend(attribute: &mut Attribute, flags: &[&'static str]) {
    attribute.declarations.splice(..0, flags.iter().map(|flag| Declaration::Flag(flag)));
}

/// A placeholder such as `{id}` says whose it is only by its place, so that is put in its name.
fn parent_name(path: &Template, placeholder: &str, at: usize) -> String {
    let name = snake(placeholder, "parent");
    let mut before = path.up_to(at).rsplit('/').skip(1);
    match before.find(|segment| !segment.is_empty() && !segment.contains('{')) {
        Some(word)
            if matches!(&*name, "id" | "uuid" | "name" | "key" | "index" | "number" | "slug") =>
        {
            attribute_name(&format!("{}_{name}", singular(&snake(word, "parent"))))
        }
        _ => attribute_name(&name),
    }
}

/// The parent that placeholder number `at` of `path` names. The deepest object that has it in its
/// path comes first, since that one's id says the most.
fn parent(path: &Template, at: usize, attribute: &str) -> Parent {
    let places = (at..path.placeholders.len()).rev().map(|last| (path.up_to(last).to_owned(), at));
    Parent { attribute: attribute.to_owned(), places: places.collect(), target: None }
}
