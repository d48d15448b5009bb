//! One resource: its ids, its routes as `rest` declares them, and its other attributes.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;

use super::Source;
use super::attributes::{Declarer, attribute_name, declare_keys, json_path};
use super::identity::{self, IDS, Placeholder};
use super::members::{self, Member, Sides};
use super::model::{Attribute, Declaration, Parent, Resource, Type, excerpt};
use super::payloads::{self, Payloads, Shown};
use super::routes::Routes;
use crate::openapi::Gap;
use crate::openapi::document::{Kind, Operation, Template};
use crate::openapi::names::{Scope, folded, singular, snake};

/// A resource that is being put together. Each step takes the members that it has a use for.
struct Draft<'s, 'a, 'd> {
    source: &'s Source<'a, 'd>,
    routes: &'s Routes<'a, 'd>,
    noun: String,
    members: Vec<Member<'d>>,
    declarer: Declarer<'s, 'a, 'd>,
    scope: Scope,
}

/// `placeholders` are the names of those of the item's path. The resource has no name yet.
pub(super) fn design<'a, 'd>(
    source: &Source<'a, 'd>,
    routes: &Routes<'a, 'd>,
    placeholders: &[String],
) -> Result<Resource, Gap> {
    let payloads = Payloads::of(source, routes)?;
    let mut draft = Draft::new(source, routes, &payloads)?;
    let parent_count = placeholders.len() - usize::from(routes.item.is_item());
    let mut attributes = Vec::new();
    let mut parents = Vec::new();
    for (at, placeholder) in placeholders.iter().enumerate() {
        attributes.push(match at < parent_count {
            true => draft.parent_id(placeholder, at)?,
            false => draft.own_id(placeholder, at)?,
        });
    }
    let ids: Vec<_> = attributes.iter().map(|it| it.name.clone()).collect();
    let mut in_create = ids.clone();
    if let Some(create) = routes.create {
        if !routes.is_addressed() {
            in_create.truncate(parent_count);
        }
        for at in in_create.len()..create.path.placeholders.len() {
            let owner = draft.owner(create, at)?;
            in_create.push(owner.name.clone());
            attributes.push(owner);
        }
        let count = in_create.len() - usize::from(routes.is_addressed() && routes.item.is_item());
        parents.extend((0..count).map(|at| parent(&create.path, at, &in_create[at])));
    }
    draft.finish(payloads, attributes, parents, &ids, &in_create)
}

impl<'s, 'a, 'd> Draft<'s, 'a, 'd> {
    fn new(
        source: &'s Source<'a, 'd>,
        routes: &'s Routes<'a, 'd>,
        payloads: &Payloads<'d>,
    ) -> Result<Self, Gap> {
        let noun = identity::nouns(routes.item).pop().unwrap_or_else(|| "item".to_owned());
        let update = routes.update.map(|_| routes.is_update_whole());
        let mut declarer = Declarer::new(source, &noun, update);
        if let Some(body) = &payloads.create {
            declarer.note_looseness(body, false, "the object");
        }
        if matches!(payloads.read, Shown::AsSent) {
            declarer
                .note(routes.read, "its reply is not described, and is assumed to have each input");
        }
        let sides = Sides {
            create: payloads.create.clone(),
            update: payloads.update.clone(),
            read: payloads.read.clone(),
            created: payloads.created.clone().filter(|_| !matches!(payloads.read, Shown::Nothing)),
        };
        let members = members::of(source, &sides, "", &mut declarer.notes)?;
        Ok(Self { source, routes, noun, members, declarer, scope: Scope::default() })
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
            let name =
                attribute_name(if member.key().is_empty() { placeholder } else { member.key() });
            let attribute = self.in_path(&name, described, at)?;
            return Ok(self.chosen_id(attribute, &member));
        }
        self.id_in_body(member)
    }

    /// The id of an object that is created in its collection.
    fn id_in_body(&mut self, mut member: Member<'d>) -> Result<Attribute, Gap> {
        let key = member.key();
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

    fn finish(
        mut self,
        payloads: Payloads<'d>,
        mut attributes: Vec<Attribute>,
        parents: Vec<Parent>,
        ids: &[String],
        in_create: &[String],
    ) -> Result<Resource, Gap> {
        let routes = self.routes;
        let members = std::mem::take(&mut self.members);
        let is_updatable = members.iter().any(|it| it.update.is_some())
            || attributes.iter().any(|it| it.has("renamable"));
        let update = routes.update.filter(|_| is_updatable || routes.create.is_none());
        attributes.extend(self.declarer.declare(members, std::mem::take(&mut self.scope))?);

        let query = self.query(routes.read)?;
        let path = routes.item.with(ids) + &query;
        let mut settings = Vec::new();
        let collection = routes.item.collection().to_owned()
            + if routes.item.shape.ends_with('/') { "/" } else { "" };
        if let Some(create) = routes.create {
            let is_usual = create.method == "POST"
                && create.path.shape == collection
                && self.query(create)? == query;
            if !is_usual {
                settings.push(self.route("create", create, in_create, &path)?);
            }
        }
        if routes.is_listed() {
            settings.push(Declaration::Expression("read", "listed".into()));
        }
        for (name, operation, usual) in
            [("update", update, "PATCH"), ("delete", routes.delete, "DELETE")]
        {
            let route = match operation {
                Some(operation) => self.route(name, operation, ids, &path)?,
                None if routes.create.is_none() => continue,
                None => Declaration::Expression(name, "none".into()),
            };
            if route != Declaration::Literal(name, usual.into()) {
                settings.push(route);
            }
        }
        let items_at = payloads.listing.as_ref().and_then(|it| it.items_at);
        for (name, key) in
            [("body_in", payloads.body_in), ("reply_in", payloads.reply_in), ("items_at", items_at)]
        {
            settings.extend(key.map(|key| Declaration::Literal(name, json_path(key).into())));
        }
        let paging = payloads.listing.and_then(|it| it.paging);
        settings
            .extend(paging.map(|it| Declaration::Expression("paging", format!("Paging::{it}"))));

        let doc = match &payloads.read {
            Shown::As(schema) => excerpt(schema.description()),
            Shown::AsSent | Shown::Nothing => String::new(),
        };
        let declarations = self.declarations(update);
        self.note_requests();
        let notes = self.declarer.notes;
        Ok(Resource {
            name: String::new(),
            doc,
            path,
            settings,
            declarations,
            attributes,
            parents,
            notes,
        })
    }

    /// The options on the struct, besides `rest`.
    fn declarations(&mut self, update: Option<&Operation>) -> Vec<Declaration> {
        let routes = self.routes;
        let mut declarations = Vec::new();
        if routes.delete.is_none() {
            let flag = if routes.create.is_none() { "singleton" } else { "outlives_delete" };
            declarations.push(Declaration::Flag(flag));
            self.declarer.note(
                routes.item,
                match routes.is_addressed() {
                    true => {
                        "a create changes what is already there, and a destroy leaves it as it is"
                    }
                    false => "has no DELETE, so a destroy only forgets the object",
                },
            );
        }
        let Some(update) = update else { return declarations };
        if routes.is_update_whole() {
            declarations.push(Declaration::Flag("send_all"));
        }
        if update.method == "PUT" {
            declarations.push(Declaration::Expression("cleared", "omitted".into()));
        }
        if update.media_type.is_some_and(|it| it.contains("merge-patch")) {
            declarations.push(Declaration::Flag("merge_patch"));
        }
        declarations
    }

    /// The setting `name` for `operation`, which is only its method if it goes to `path`.
    fn route(
        &self,
        name: &'static str,
        operation: &Operation<'d>,
        names: &[String],
        path: &str,
    ) -> Result<Declaration, Gap> {
        let own = operation.path.with(names) + &self.query(operation)?;
        let route = match operation.method {
            method if own == path => method.to_owned(),
            "POST" if name == "create" => own,
            method => format!("{method} {own}"),
        };
        Ok(Declaration::Literal(name, route.into()))
    }

    /// The query that `operation` needs. Each parameter there must have one evident value.
    fn query(&self, operation: &Operation<'d>) -> Result<String, Gap> {
        let mut query = String::new();
        for parameter in
            operation.parameters.iter().filter(|it| it.is_required && it.place != "path")
        {
            // OpenAPI says to ignore these, and the client sends them.
            if ["accept", "contenttype", "authorization"].contains(&&*folded(parameter.name)) {
                continue;
            }
            let schema = self.source.schemas.get(&parameter.schema)?;
            let value = match (
                parameter.place,
                if let [only] = schema.choices[..] { only } else { schema.get("default") },
            ) {
                ("query", Json::String(text)) => text.clone(),
                ("query", value @ (Json::Number(_) | Json::Bool(_))) => value.to_string(),
                (place, _) => {
                    return Err(Gap(format!(
                        "{operation} needs the {place} parameter {}",
                        parameter.name
                    )));
                }
            };
            self.source.document.spend_on(&value)?;
            const ESCAPED: &percent_encoding::AsciiSet =
                &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
            let [name, value] = [parameter.name, &value].map(|it| utf8_percent_encode(it, ESCAPED));
            query += &format!("{}{name}={value}", if query.is_empty() { '?' } else { '&' });
        }
        Ok(query)
    }

    /// Notes how the requests differ from what the document allows or asks for.
    fn note_requests(&mut self) {
        let routes = self.routes;
        let mut operations: Vec<_> = routes.all().collect();
        operations.sort_by_cached_key(|it| it.to_string());
        operations.dedup_by(|a, b| std::ptr::eq(*a, *b));
        for operation in operations {
            let unsent =
                operation.parameters.iter().filter(|it| !it.is_required && it.place != "path");
            let unsent: Vec<_> = unsent.map(|it| it.name).collect();
            if !unsent.is_empty() {
                self.declarer.note(
                    operation,
                    format!("no attribute sets its parameters {}", unsent.join(", ")),
                );
            }
            if let Some(media_type) = operation.media_type {
                self.declarer.note(
                    operation,
                    format!("is sent as application/json, and not as {media_type}"),
                );
            }
            if operation.has_status("202") {
                self.declarer.note(
                    operation,
                    "may answer before it is done; raise `lag` if that takes long",
                );
            }
        }
        if let Some(delete) = routes.delete.filter(|it| it.body.is_some()) {
            self.declarer.note(delete, "is sent with no body");
        }
        if let Some(create) = routes.create.filter(|it| {
            !routes.is_addressed()
                && it.path.shape.trim_end_matches('/') != routes.item.collection()
        }) {
            self.declarer
                .note(create, "is assumed to be the create, since it answers with the same schema");
        }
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
