//! Objects that the proxy has seen the API make, and that no state holds.
//!
//! Each object is journalled as soon as the proxy has the API's answer. If the provider then
//! returns it, that entry is dropped. The rest are strays, which are destroyed or listed.

use std::cell::RefCell;
use std::sync::Arc;

use trueform_intercept::{Exchange, Pattern};
use trueform_value::Value;

use super::cleanup::has_name;
use super::likeness::{Likeness, id_of, text_of};
use super::tracked::TrackedObject;
use super::{Doubt, Slot, Trial};
use crate::mark::RUN_WORD;
use crate::term::Member;

/// The objects that the API has made during one create.
pub(super) struct Sightings {
    planned: Value,
    /// How many exchanges the proxy had had before.
    start: usize,
    objects: RefCell<Vec<TrackedObject>>,
}

impl Trial<'_> {
    /// How many exchanges the proxy has had, for [`Trial::exchanges_since`].
    pub(super) fn exchange_count(&self) -> usize {
        self.watched_engine.proxy().map_or(0, |proxy| proxy.count())
    }

    pub(super) fn exchanges_since(&self, start: usize) -> Vec<Arc<Exchange>> {
        self.watched_engine.proxy().map(|proxy| proxy.exchanges(start)).unwrap_or_default()
    }

    /// Begins to look for the objects that the create of `planned` makes.
    pub(super) fn look_out(&self, planned: &Value) -> Sightings {
        let start = self.exchange_count();
        Sightings { planned: planned.clone(), start, objects: RefCell::default() }
    }

    /// Journals each object as the API makes it. It never ends if there is a proxy.
    pub(super) async fn keep_watch(&self, sightings: Option<&Sightings>) {
        let (Some(proxy), Some(sightings)) = (self.watched_engine.proxy(), sightings) else {
            return;
        };
        loop {
            proxy.written().await;
            self.journal_sightings(sightings);
        }
    }

    fn journal_sightings(&self, sightings: &Sightings) {
        let mut objects = sightings.objects.borrow_mut();
        let mut posts_without_id = 0;
        for create in self.creates_among(&self.exchanges_since(sightings.start)) {
            let id = create.id();
            // With no id to compare, each POST may have made an object of its own.
            let mut earlier = 0;
            if id.is_none() && !create.request.method().is_idempotent() {
                earlier = posts_without_id;
                posts_without_id += 1;
            }
            if objects.iter().filter(|object| object.seen_id == id).count() > earlier {
                continue;
            }
            let TrackedObject { example, word, names, .. } = &self.tracked;
            let mut stray =
                TrackedObject::new(example, self.session.journal.reserve(), word.clone());
            stray.names.clone_from(names);
            stray.seen_id = id;
            stray.doubt = Some(Doubt::Lost);
            let likenesses = self.session.likenesses.borrow();
            if let Some(likeness) = likenesses.get(&example.name).filter(|it| it.is_confirmed)
                && let Some(object) = likeness.object(&sightings.planned, create)
                && let Some(state) = likeness.state_of(&object, example.schema.block.ty())
            {
                stray.states.insert(Slot::Main, state);
            }
            stray.record(self.session, Slot::Main, None);
            objects.push(stray);
        }
    }

    /// The request that has made the trial's object, and each repeat of it that the API carried out.
    pub(super) fn creates_among<'e>(&self, exchanges: &'e [Arc<Exchange>]) -> Vec<&'e Exchange> {
        let likenesses = self.session.likenesses.borrow();
        let known = likenesses.get(&self.tracked.example.name).filter(|it| it.is_confirmed);
        let is_create = |write: &Exchange| match known {
            Some(likeness) => likeness.request.matches(&write.request),
            None => !self.tracked.names.is_empty() && write.mentions(&self.tracked.word),
        };
        let mut creates = writes(exchanges).filter(|write| is_create(write));
        let Some(first) = creates.next() else { return Vec::new() };
        let is_repeat = |later: &&Exchange| {
            later.request.uri().path() == first.request.uri().path()
                && (first.is_disturbed || later.request.body() == first.request.body())
        };
        [first].into_iter().chain(creates.filter(is_repeat)).collect()
    }

    /// Takes each object that the state in `slot` does not hold for a stray, now that the create has
    /// ended. It is true if there is then no other object that the create may have made.
    pub(super) fn sort_sightings(&mut self, sightings: Sightings, slot: Slot, is_ok: bool) -> bool {
        let is_unwritten = self.is_unwritten_since(sightings.start);
        let is_certain = self.is_certain_since(sightings.start);
        let exchanges = self.exchanges_since(sightings.start);
        if exchanges.is_empty() {
            return false;
        }
        self.journal_sightings(&sightings);
        let mut seen = sightings.objects.into_inner();
        let is_all_seen = is_unwritten || (is_certain && !seen.is_empty());

        let is_undone = |stray: &TrackedObject| {
            let last_writes = exchanges.iter().rev().filter(|exchange| exchange.has_written());
            let name = stray.seen_id.as_ref().map_or(stray.word.clone(), |id| format!("/{id}"));
            last_writes.take_while(|write| write.has_deleted()).any(|it| it.mentions(&name))
        };
        for undone in seen.extract_if(.., |stray| is_undone(stray)) {
            self.session.journal.note(undone.number, None);
        }
        if let Some(object) = self.object(slot) {
            // The state is journalled first, so that no kill finds the object in neither entry.
            self.record(slot, None);
            let is_it = |stray: &TrackedObject| {
                let guess = stray.object(Slot::Main).and_then(|guess| id_of(&guess));
                guess.is_some() && guess == id_of(&object)
            };
            let is_only_one = seen.len() == 1 && !exchanges.iter().any(|it| it.is_disturbed);
            let is_unknown = |stray: &TrackedObject| {
                stray.object(Slot::Main).and_then(|guess| id_of(&guess)).is_none()
            };
            let last = seen.last().filter(|last| is_only_one || is_unknown(last));
            let held = seen.iter().find(|stray| is_it(stray)).or(last).map(|held| held.number);
            // An earlier stray is no longer one if this create has taken it over.
            seen.append(&mut self.tracked.strays);
            for held in seen.extract_if(.., |stray| Some(stray.number) == held || is_it(stray)) {
                self.session.journal.note(held.number, None);
            }
            if is_ok {
                self.learn_likeness(&exchanges, &sightings.planned, &object, slot);
            }
        }
        self.tracked.strays.extend(seen);
        is_all_seen
    }

    /// Whether the proxy shows that the API has changed nothing since it had had `start` exchanges.
    pub(super) fn is_unwritten_since(&self, start: usize) -> bool {
        if !self.is_certain_since(start) {
            return false;
        }
        let exchanges = self.exchanges_since(start);
        // A provider that only reads through the proxy may write elsewhere.
        let was_stopped = exchanges.iter().any(|it| it.is_write() || it.is_disturbed);
        was_stopped && !exchanges.iter().any(|exchange| exchange.has_written())
    }

    /// Whether the API has said of each write whether it has carried it out.
    fn is_certain_since(&self, start: usize) -> bool {
        self.watched_engine.proxy().is_some_and(|proxy| !proxy.is_busy())
            && !self.exchanges_since(start).iter().any(|exchange| exchange.is_in_doubt())
    }

    fn learn_likeness(&self, all: &[Arc<Exchange>], planned: &Value, object: &Value, slot: Slot) {
        if all.iter().any(|exchange| exchange.is_disturbed) {
            return;
        }
        let outputs = object.children().filter(|(step, _)| {
            step.name().and_then(|name| planned.get(name)).is_some_and(Value::is_unknown)
        });
        let outputs: Vec<_> = outputs.filter_map(|(_, value)| text_of(value)).collect();
        let gives_id = |write: &&Exchange| {
            write.id().is_some_and(|id| outputs.iter().any(|output| output.ends_with(&id)))
        };
        let is_named = |write: &&Exchange| write.mentions(&self.tracked.word);
        let create = writes(all).find(gives_id).or_else(|| writes(all).find(is_named));
        let Some(create) = create.or_else(|| writes(all).last()) else { return };
        // A number that is both the API's id and an argument does not show which is which.
        let is_ambiguous = create.id().is_some_and(|id| {
            planned.children().any(|(_, value)| text_of(value).as_ref() == Some(&id))
                && id.parse::<u64>().is_ok()
                && planned.get("id").is_some_and(Value::is_unknown)
        });
        if is_ambiguous {
            return;
        }
        let request = Pattern::of(&create.request, |segment| RUN_WORD.is_match(segment));
        let name = &self.tracked.example.name;
        let mut likenesses = self.session.likenesses.borrow_mut();
        let known = likenesses.remove(name);
        let likeness = Likeness::learn(known, request, create, (planned, object), self.state(slot));
        likenesses.insert(name.clone(), likeness);
    }

    /// Whether the provider finds any of the strays, and it is the probe's.
    pub(super) async fn has_live_stray(&mut self) -> bool {
        let mut is_found = false;
        for stray in std::mem::take(&mut self.tracked.strays) {
            let mut trial = Trial::resume(self.session, self.watched_engine, self.fixtures, stray);
            is_found |= trial.identify().await;
            self.tracked.strays.push(trial.tracked);
        }
        is_found
    }

    /// Destroys each stray that can be shown to be the probe's, and lists the others.
    pub(super) async fn clear_strays(&mut self) {
        for stray in std::mem::take(&mut self.tracked.strays) {
            let mut trial = Trial::resume(self.session, self.watched_engine, self.fixtures, stray);
            trial.identify().await;
            // What cannot be destroyed is listed.
            drop(Box::pin(trial.finish()).await);
        }
    }

    /// Has the provider read a stray. If that does not show the object to be the probe's, its
    /// state is dropped, and it stays in doubt.
    async fn identify(&mut self) -> bool {
        if self.tracked.doubt.is_none() {
            return true;
        }
        let is_found = self.object(Slot::Main).is_some()
            && self.refresh(Slot::Main).await.is_ok()
            && self.object(Slot::Main).is_some();
        // An object with no name has only the API's answer to the probe's own create to show.
        let is_ours = is_found && (self.tracked.names.is_empty() || self.bears_its_name().await);
        if !is_ours {
            self.forget();
        }
        if is_ours || self.import_seen_id().await {
            self.tracked.doubt = None;
        }
        self.tracked.doubt.is_none()
    }

    /// The id that the proxy saw, unless the provider takes such ids for secrets.
    pub(super) fn public_seen_id(&self) -> Option<&str> {
        let id = Member::find(&self.tracked.example.schema.block, "id");
        if id.is_some_and(Member::is_secret) { None } else { self.tracked.seen_id.as_deref() }
    }

    /// Imports the id that the proxy saw into the main state, if that object has the trial's name.
    pub(super) async fn import_seen_id(&mut self) -> bool {
        let Some(id) = self.tracked.seen_id.clone() else { return false };
        let Ok(state) = self.find(&id).await else { return false };
        self.tracked.states.insert(Slot::Main, state);
        let is_ours = self.object(Slot::Main).is_some_and(|it| has_name(&it, &self.tracked.names));
        if !is_ours {
            self.forget();
        }
        is_ours
    }
}

/// The writes that the API has carried out, other than deletes.
fn writes(exchanges: &[Arc<Exchange>]) -> impl Iterator<Item = &Exchange> {
    exchanges.iter().map(|it| &**it).filter(|it| it.has_written() && !it.has_deleted())
}
