//! Which operations create, read, update and delete the object at a path.

use std::collections::HashMap;

use super::identity::{self, IDS};
use super::{Source, payloads};
use crate::openapi::Gap;
use crate::openapi::document::{Operation, PathItem, Paths, Reply, Schemas, Template};

pub(super) struct Routes<'a, 'd> {
    pub(super) item: &'a Template,
    /// A singleton has none.
    pub(super) create: Option<&'a Operation<'d>>,
    pub(super) read: &'a Operation<'d>,
    pub(super) update: Option<&'a Operation<'d>>,
    pub(super) delete: Option<&'a Operation<'d>>,
    /// Why the document's update is not used, if inputs are then left with none.
    pub(super) lost_update: Option<Gap>,
}

/// Each `POST` to a collection, by the collection's name and the identity of the reply's schema.
pub(super) struct Creators<'a, 'd>(HashMap<(&'a str, usize), Vec<&'a Operation<'d>>>);

impl<'a, 'd> Creators<'a, 'd> {
    pub(super) fn of(paths: &'a Paths<'d>, schemas: &Schemas<'d>) -> Self {
        let mut creators: HashMap<_, Vec<_>> = HashMap::new();
        for item in paths.iter().filter(|item| !item.path.is_item()) {
            if let Some(post) = item.get("POST")
                && let Some(name) = item.path.words().next_back()
                && let Some(reply) = payloads::described(schemas, post)
            {
                creators.entry((name, reply.identity())).or_default().push(post);
            }
        }
        Self(creators)
    }
}

impl<'a, 'd> Routes<'a, 'd> {
    pub(super) fn of(source: &Source<'a, 'd>, item: &'a PathItem<'d>) -> Result<Self, Gap> {
        let path = &item.path;
        let collection = source.paths.get(path.collection()).filter(|_| path.is_item());
        // Without its `DELETE`, a destroy would leave the object behind.
        if let Some(gap) = unusable(item, "GET").or_else(|| unusable(item, "DELETE")) {
            return Err(gap);
        }
        let read = item.get("GET").or_else(|| collection?.get("GET"));
        let read = read.ok_or_else(|| Gap::new("neither it nor its collection has a GET"))?;
        if matches!(read.reply, Reply::NotJson) {
            return Err(Gap(format!("the reply to {read} is not JSON")));
        }
        let delete = item.get("DELETE");
        if path.placeholders.is_empty() {
            let update = update(source, item, item.get("POST"));
            let update =
                update.ok_or_else(|| Gap::new("it has no PATCH, PUT or POST of an object"))?;
            return Ok(Self {
                item: path,
                create: None,
                read,
                update: Some(update),
                delete: None,
                lost_update: None,
            });
        }
        let create = create(source, item, collection)?;
        if path.is_item() && is_at(create, path) && delete.is_none() {
            return Err(Gap::new("with no DELETE, a create could only take over what is there"));
        }
        let has_servers_id = path.placeholders.last().is_some_and(|name| IDS.contains(&&**name));
        let is_post_to_item = create.method == "POST" && path.is_item() && is_at(create, path);
        if is_post_to_item && has_servers_id && !create.has_status("201") {
            return Err(Gap::new("its POST needs an id, and no other request evidently makes one"));
        }
        if let Some(delete @ Operation { body: Some(body), .. }) = delete
            && source.schemas.get(body).is_ok_and(|it| !it.properties.required.is_empty())
        {
            return Err(Gap(format!("{delete} needs a body")));
        }
        let update = update(source, item, Some(create));
        Ok(Self { item: path, create: Some(create), read, update, delete, lost_update: None })
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &'a Operation<'d>> + use<'a, 'd> {
        [self.create, Some(self.read), self.update, self.delete].into_iter().flatten()
    }

    /// What one object is called.
    pub(super) fn noun(&self) -> String {
        identity::nouns(self.item).pop().unwrap_or_else(|| "item".to_owned())
    }

    /// For a resource with no update: why the item's `PATCH` or `PUT` is none, if it has one.
    pub(super) fn unused_update(&self, source: &Source<'a, 'd>) -> Option<Gap> {
        let item = source.paths.get(&self.item.shape)?;
        ["PATCH", "PUT"].into_iter().find_map(|method| {
            let Some(update) = item.get(method) else { return unusable(item, method) };
            if self.create.is_some_and(|create| std::ptr::eq(create, update)) {
                return None;
            }
            let unknown = || Gap(format!("the document names no input that {update} takes"));
            Some(payloads::body(&source.schemas, Some(update)).err().unwrap_or_else(unknown))
        })
    }

    /// Whether the object is read by searching its collection.
    pub(super) fn is_listed(&self) -> bool {
        !is_at(self.read, self.item)
    }

    /// Whether the create is sent to the object's own path, so that the user chooses its id.
    pub(super) fn is_addressed(&self) -> bool {
        self.create.is_none_or(|create| is_at(create, self.item))
    }

    /// The create, if it may take over an object, and no read beforehand could rule that out.
    pub(super) fn unguarded_create(&self) -> Option<&'a Operation<'d>> {
        self.create.filter(|create| !self.is_addressed() && create.may_find_existing())
    }

    /// Whether an update stands for the whole object, and so may clear what it lacks.
    pub(super) fn is_update_whole(&self) -> bool {
        self.update.is_some_and(|update| update.method != "PATCH")
    }
}

/// Why `item`'s operation `method` cannot be used, if it has such a one and no other.
fn unusable(item: &PathItem, method: &str) -> Option<Gap> {
    if item.get(method).is_some() {
        return None;
    }
    let (_, Gap(why)) = item.gaps.iter().find(|(own, _)| *own == method)?;
    Some(Gap(format!("{method} {} cannot be used, as {why}", item.path)))
}

fn is_at(operation: &Operation, path: &Template) -> bool {
    operation.path.shape.trim_end_matches('/') == path.shape.trim_end_matches('/')
}

fn create<'a, 'd>(
    source: &Source<'a, 'd>,
    item: &'a PathItem<'d>,
    collection: Option<&'a PathItem<'d>>,
) -> Result<&'a Operation<'d>, Gap> {
    let (post, put) = (item.get("POST"), item.get("PUT"));
    if let Some(post) = post.filter(|post| post.has_status("201")) {
        return Ok(post);
    }
    // A `PUT` that has no body, or that can answer "created", is no mere update.
    let creating_put = put.filter(|put| put.body.is_none() || put.has_status("201"));
    let settings = item.get("PATCH").filter(|_| !item.path.is_item());
    let found = collection.and_then(|collection| collection.get("POST")).or(creating_put);
    let found = found.or_else(|| elsewhere(source, item)).or(post).or(put).or(settings);
    found.ok_or_else(|| {
        let mut paths = collection.into_iter().chain([item]);
        let gap = paths.find_map(|it| unusable(it, "POST").or_else(|| unusable(it, "PUT")));
        gap.unwrap_or_else(|| Gap::new("no POST or PUT is evidently its create"))
    })
}

/// A `POST` to a collection of the same name, which gives the same schema as the item's `GET`, and
/// whose path says where the item will be. `/orgs/{org}/teams` is one for `/teams/{id}`.
fn elsewhere<'a, 'd>(source: &Source<'a, 'd>, item: &PathItem<'d>) -> Option<&'a Operation<'d>> {
    let path = &item.path;
    let read = payloads::described(&source.schemas, item.get("GET")?)?;
    let posts = source.creators.0.get(&(path.words().next_back()?, read.identity()))?;
    source.document.spend(posts.len()).ok()?;
    let parents = path.placeholders.len().checked_sub(1).filter(|_| path.is_item())?;
    let has_same_parents = |post: &Operation| {
        let shares_start = parents == 0 || post.path.shape.starts_with(path.up_to(parents - 1));
        // As `/orgs/{org}/repos` has for `/repos/{owner}/{repo}`.
        let has_same_owner =
            parents == 1 && post.path.placeholders.len() == 1 && path.collection().ends_with("{}");
        shares_start || has_same_owner
    };
    let usable = posts.iter().copied().filter(|post| has_same_parents(post));
    usable.min_by_key(|post| (post.is_deprecated(), post.path.segments().count()))
}

fn update<'a, 'd>(
    source: &Source<'a, 'd>,
    item: &'a PathItem<'d>,
    create: Option<&Operation<'d>>,
) -> Option<&'a Operation<'d>> {
    let body = |operation: &Operation<'d>| {
        let body = source.schemas.get(operation.body.as_ref()?).ok()?;
        Some(body).filter(|body| body.has_properties())
    };
    // A `POST` may be any action, unless it takes what a create does.
    let is_update = |it: &&Operation<'d>| {
        let Some(own) = body(it) else { return false };
        let is_create_alone =
            it.has_status("201") && !it.has_status("200") && !it.has_status("204");
        let is_like_create = create.and_then(body).is_some_and(|created| {
            own.properties.nodes.keys().any(|key| created.properties.nodes.contains_key(key))
        });
        it.method != "POST" || is_like_create && !is_create_alone
    };
    let updates = ["PATCH", "PUT", "POST"].into_iter().filter_map(|method| item.get(method));
    updates.filter(is_update).min_by_key(|update| update.media_type.is_some())
}
