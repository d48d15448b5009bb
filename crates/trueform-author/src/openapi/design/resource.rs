//! One resource, from its routes.

use super::attributes::Declarer;
use super::ids::Draft;
use super::members::{self, Sides};
use super::model::{Declaration, Note, Resource, excerpt};
use super::payloads::{Payloads, Shown};
use super::routes::Routes;
use super::{Source, created, requests};
use crate::openapi::Gap;
use crate::openapi::names::Scope;

/// `placeholders` are the names of those of the item's path. The resource has no name yet.
pub(super) fn design<'a, 'd>(
    source: &Source<'a, 'd>,
    routes: &mut Routes<'a, 'd>,
    placeholders: &[String],
) -> Result<Resource, Gap> {
    let payloads = Payloads::of(source, routes)?;
    let mut draft = draft(source, routes, &payloads)?;
    let ids = draft.ids(placeholders)?;
    let Draft { members, mut declarer, scope, .. } = draft;
    let is_updatable = members.iter().any(|it| it.update.is_some())
        || ids.attributes.iter().any(|it| it.has("renamable"));
    let others = declarer.declare(members, scope)?;
    let mut notes = declarer.notes;
    if !is_updatable && routes.create.is_some() {
        routes.update = None;
    }
    let mut attributes = ids.attributes.iter().chain(&others);
    if routes.update.is_none() && attributes.any(|it| !it.has("output") && !it.has("in_url")) {
        routes.lost_update = routes.unused_update(source);
    }
    let (path, settings) = requests::declare(source, routes, &payloads, &ids)?;
    notes.extend(requests::notes(routes, &payloads));
    let doc = match &payloads.read {
        Shown::As(schema) => excerpt(schema.description()),
        Shown::AsSent | Shown::Nothing => String::new(),
    };
    Ok(Resource {
        name: String::new(),
        doc,
        path,
        settings,
        declarations: declarations(routes, &mut notes),
        attributes: ids.attributes.into_iter().chain(others).collect(),
        parents: ids.parents,
        notes,
    })
}

fn draft<'s, 'a, 'd>(
    source: &'s Source<'a, 'd>,
    routes: &'s Routes<'a, 'd>,
    payloads: &Payloads<'d>,
) -> Result<Draft<'s, 'a, 'd>, Gap> {
    let noun = routes.noun();
    let update = routes.update.map(|_| routes.is_update_whole());
    let mut declarer = Declarer::new(source, &noun, update);
    if let Some(body) = &payloads.create {
        declarer.note_looseness(body, false, "the object");
        declarer.note_unchecked(&body.left_to_the_api(), "the object");
    }
    if matches!(payloads.read, Shown::AsSent) {
        declarer.note(routes.read, "its reply is not described, and is assumed to have each input");
    }
    let sides = Sides {
        create: payloads.create.clone(),
        update: payloads.update.clone(),
        read: payloads.read.clone(),
        created: payloads.created.clone().filter(|_| !matches!(payloads.read, Shown::Nothing)),
    };
    let members = members::of(source, &sides, "", &mut declarer.notes)?;
    let doubt = created::doubt(source, routes, payloads);
    Ok(Draft { source, routes, noun, doubt, members, declarer, scope: Scope::default() })
}

/// The options on the struct, besides `rest`.
fn declarations(routes: &Routes, notes: &mut Vec<Note>) -> Vec<Declaration> {
    let mut declarations = Vec::new();
    if routes.delete.is_none() {
        let flag = if routes.create.is_none() { "singleton" } else { "outlives_delete" };
        declarations.push(Declaration::Flag(flag));
        let text = if routes.is_addressed() {
            "a create changes what is already there, and a destroy leaves it as it is"
        } else {
            "has no DELETE, so a destroy only forgets the object"
        };
        notes.push(Note::new(routes.item, text));
    }
    let Some(update) = routes.update else { return declarations };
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
