//! What provider a document calls for.
//!
//! `routes` finds the operations of a resource, `payloads` finds its object in what they take and
//! give, and `members` lines up the properties of those. `identity` says which is the id. Then
//! `ids`, `attributes` and `requests` make the declarations.
//!
//! Each step refuses what the document leaves in doubt.

mod attributes;
mod connection;
mod created;
mod identity;
mod ids;
mod listing;
mod members;
mod model;
mod parameters;
mod payloads;
mod requests;
mod resource;
mod routes;
mod rules;

use std::collections::{HashMap, HashSet};

use trueform_value::did_you_mean;

use super::document::{Document, PathItem, Paths, Schemas, Template, entries, text};
use super::names::{self, Scope};
use super::{Gap, Pick};
use crate::Name;
pub(super) use model::{Attribute, Connection, Declaration, Design, Note, Resource, SignIn, Type};
use routes::{Creators, Routes};

/// More than this would take too long to compile for anyone to have wanted them all.
const MAX_RESOURCES: usize = 500;

/// What every step may look things up in.
struct Source<'a, 'd> {
    document: &'d Document,
    paths: &'a Paths<'d>,
    schemas: Schemas<'d>,
    creators: Creators<'a, 'd>,
    /// The identities of the schemas of objects that have a path of their own.
    addressable: HashSet<usize>,
}

/// A resource, and the operations that it makes.
type Designed<'a, 'd> = (Resource, Routes<'a, 'd>);

impl Design {
    pub(super) fn of(document: &Document, provider: &Name, picks: &[Pick]) -> Result<Self, Gap> {
        let paths = Paths::of(document);
        let schemas = Schemas::of(document);
        let items = paths.iter().filter(|item| item.path.is_item());
        let replies = items.filter_map(|item| payloads::described(&schemas, item.get("GET")?));
        let addressable = replies.map(|schema| schema.identity()).collect();
        let creators = Creators::of(&paths, &schemas);
        let source = Source { document, paths: &paths, schemas, creators, addressable };

        let mut refusals = HashMap::new();
        let mut designed = match picks {
            [] => source.find_all(&mut refusals)?,
            _ => source.pick_all(provider, picks)?,
        };
        link_parents(&mut designed);
        let (resources, routes): (Vec<_>, Vec<_>) = designed.into_iter().unzip();
        let mut notes = Vec::new();
        Ok(Self {
            title: model::excerpt(text(&document.root["info"]["title"])),
            connection: Connection::of(&source, &routes, &mut notes),
            resources,
            notes,
            unused: source.unused(&routes, &refusals),
        })
    }
}

impl<'a, 'd> Source<'a, 'd> {
    /// A resource for each path of one object that has a `DELETE`. `refusals` gets the reason for
    /// each of those that cannot be one.
    fn find_all(&self, refusals: &mut HashMap<&'a str, Gap>) -> Result<Vec<Designed<'a, 'd>>, Gap> {
        let mut found = Vec::new();
        let is_candidate = |item: &&PathItem| {
            let has_delete =
                item.get("DELETE").is_some() || item.gaps.iter().any(|it| it.0 == "DELETE");
            item.path.is_item() && has_delete
        };
        let mut example = String::new();
        for item in self.paths.iter().filter(is_candidate) {
            match self.design(item, &item.path).and_then(refuse_hazard) {
                Ok(designed) => found.push(designed),
                Err(gap) => {
                    example = format!(" For example, {} is none because {}.", item.path, gap.0);
                    refusals.insert(&item.path.shape, gap);
                }
            }
            if found.len() > MAX_RESOURCES {
                return Err(Gap(format!(
                    "it has more than {MAX_RESOURCES} resources. Choose those that you need, with \
                     -resource=TYPE=ITEM_PATH."
                )));
            }
        }
        if found.is_empty() {
            if let (Some((subject, Gap(why))), "") = (self.paths.gaps.first(), &*example) {
                example = format!(" For example, {subject} cannot be used because {why}.");
            }
            return Err(Gap(format!(
                "no resource was found. One needs a path such as /things/{{id}} with a DELETE, and \
                 ways to create and read it.{example} Name any other with -resource=TYPE=ITEM_PATH."
            )));
        }
        name_all(&mut found);
        Ok(found)
    }

    fn pick_all(&self, provider: &Name, picks: &[Pick]) -> Result<Vec<Designed<'a, 'd>>, Gap> {
        let mut names = HashSet::new();
        let mut picked = Vec::new();
        for Pick { name, path } in picks {
            let refuse = |Gap(why)| Gap(format!("{path} cannot be the resource {name}: {why}."));
            let name = name.strip_prefix(&format!("{provider}_")).unwrap_or(name);
            let name = names::snake(name, "resource");
            if !names.insert(name.clone()) {
                return Err(refuse(Gap::new("another -resource has that type")));
            }
            let template = Template::parse(path).map_err(refuse)?;
            let item = self.paths.get(&template.shape).ok_or_else(|| self.no_such(path));
            let (resource, routes) =
                item.and_then(|it| self.design(it, &template)).map_err(refuse)?;
            picked.push((Resource { name, ..resource }, routes));
        }
        Ok(picked)
    }

    fn no_such(&self, path: &str) -> Gap {
        if let Some((_, gap)) = self.paths.gaps.iter().find(|(subject, _)| subject == path) {
            return gap.clone();
        }
        let advice = did_you_mean(path, self.paths.iter().map(|item| item.path.to_string()));
        Gap(format!("the document has no such path.{advice}").trim_end_matches('.').to_owned())
    }

    /// `named` is the item's path, with the names that its placeholders are to have.
    fn design(&self, item: &'a PathItem<'d>, named: &Template) -> Result<Designed<'a, 'd>, Gap> {
        let mut routes = Routes::of(self, item)?;
        Ok((resource::design(self, &mut routes, &named.placeholders)?, routes))
    }

    fn unused(&self, routes: &[Routes], refusals: &HashMap<&str, Gap>) -> Vec<Note> {
        let used: HashSet<_> =
            routes.iter().flat_map(Routes::all).map(|it| it.to_string()).collect();
        let (mut refused, mut others) = (Vec::new(), Vec::new());
        for item in self.paths.iter() {
            let gaps = item.gaps.iter();
            refused.extend(
                gaps.map(|(method, Gap(why))| Note::new(format!("{method} {}", item.path), why)),
            );
            let unused = item.operations.iter().filter(|it| !used.contains(&it.to_string()));
            let methods: Vec<_> = unused.map(|operation| operation.method).collect();
            let subject = format!("{} {}", methods.join(", "), item.path);
            match refusals.get(&*item.path.shape) {
                _ if methods.is_empty() => {}
                Some(Gap(why)) => refused.push(Note::new(subject, format!("no resource: {why}"))),
                None => others.push(Note::new(subject, "")),
            }
        }
        let gaps = self.paths.gaps.iter().map(|(subject, Gap(why))| Note::new(subject, why));
        let webhooks = entries(&self.document.root["webhooks"]);
        others.extend(webhooks.map(|(name, _)| Note::new(format!("the webhook {name}"), "")));
        refused.into_iter().chain(gaps).chain(others).collect()
    }
}

/// Refuses a resource that could cost an object, which only its author may accept.
fn refuse_hazard<'a, 'd>(designed: Designed<'a, 'd>) -> Result<Designed<'a, 'd>, Gap> {
    let routes = &designed.1;
    let hazard = match (routes.unguarded_create(), &routes.lost_update) {
        (Some(create), _) => format!("{create} may take over an object that exists"),
        (None, Some(Gap(why))) => format!("every change would replace the object, since {why}"),
        (None, None) => return Ok(designed),
    };
    Err(Gap(format!("{hazard}. To accept that, name it with -resource")))
}

/// Gives each resource the shortest name from its path that no other could have.
fn name_all(found: &mut [Designed]) {
    let choices: Vec<_> = found.iter().map(|(_, routes)| name_choices(routes.item)).collect();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for name in choices.iter().flatten() {
        *counts.entry(name).or_default() += 1;
    }
    let mut scope = Scope::default();
    for ((resource, _), choices) in found.iter_mut().zip(&choices) {
        let name = choices.iter().find(|name| counts[name.as_str()] == 1).or(choices.last());
        resource.name = scope.claim(name.map_or("item", String::as_str), "_");
    }
}

/// The last noun of `path`, then that after the first, and then all of them.
fn name_choices(path: &Template) -> Vec<String> {
    let nouns = identity::nouns(path);
    let Some((last, others)) = nouns.split_last() else { return Vec::new() };
    let mut choices = vec![last.clone()];
    choices.extend(others.first().map(|first| format!("{first}_{last}")));
    choices.push(nouns.join("_"));
    let mut choices: Vec<_> = choices.iter().map(|name| names::snake(name, "item")).collect();
    choices.dedup();
    choices
}

/// Finds the resource that each parent attribute names. If an update can rename that, the child
/// follows it, where a replacement would destroy the child.
fn link_parents(designed: &mut [Designed]) {
    let shape = |routes: &Routes| routes.item.shape.trim_end_matches('/').to_owned();
    let by_shape: HashMap<_, _> =
        designed.iter().enumerate().map(|(at, (_, routes))| (shape(routes), at)).collect();
    // A parent's path is the shorter, so it is settled before its children.
    let mut order: Vec<_> = (0..designed.len()).collect();
    order.sort_by_key(|at| designed[*at].1.create.map(|it| it.path.shape.len()));
    for child in order {
        for at in 0..designed[child].0.parents.len() {
            let mut places = designed[child].0.parents[at].places.iter();
            let found = places.find_map(|(shape, placeholder)| {
                let (parent, _) = &designed[*by_shape.get(shape).filter(|it| **it != child)?];
                Some((parent, parent.attributes.get(*placeholder)?))
            });
            let Some((parent, id)) = found else { continue };
            let can_be_renamed = id.has("renamable") || id.has("parent");
            let target = (parent.name.clone(), id.name.clone());
            let Resource { parents, attributes, .. } = &mut designed[child].0;
            parents[at].target = Some(target);
            if can_be_renamed
                && let Some(own) = attributes.iter_mut().find(|it| it.name == parents[at].attribute)
                && !own.is_unreadable
            {
                own.declarations.retain(|it| *it != Declaration::Flag("replace"));
                own.declarations.insert(usize::from(own.has("id")), Declaration::Flag("parent"));
            }
        }
    }
}
