//! Destroying what an earlier run left in the journal.
//!
//! The environment may by now lead to another account, where the same id is someone else's. So an
//! object is first read, and is destroyed only if something shows that it is the probe's.

use std::collections::BTreeSet;

use trueform_state::{Mode, ProviderSource, State};
use trueform_value::Value;

use super::cleanup::{Certainty, has_name};
use super::{Doubt, Entry, Fixtures, Session, Slot, Trial, WatchedEngine};
use crate::examples::Example;
use crate::examples::naming::Naming;
use crate::mark::RUN_WORD;
use crate::meaning::identity::is_file;
use crate::report::Leftover;

use super::tracked::{TrackedObject, settings_digest};

/// A provider, and the digest of its settings.
type Account = (ProviderSource, String);

/// Destroys or lists each object, newest first.
pub(crate) async fn recover(session: &Session<'_>, watched_engine: &mut WatchedEngine) {
    let fixtures = Fixtures::bare(session);
    let entries = session.journal.entries();
    let known = known_accounts(session, watched_engine, &fixtures, &entries).await;
    for (number, entry) in entries.into_iter().rev() {
        let Some(tracked) = recovered(session, number, &entry) else {
            session.journal.report_leftover(Leftover {
                resource_type: entry.type_name().into(),
                id: entry
                    .state
                    .as_ref()
                    .and_then(|state| id_in(state))
                    .or(entry.id.clone())
                    .map(|id| session.redact(&id)),
                is_certain: entry.state.is_some(),
                names: entry.names.iter().map(|name| session.redact(name)).collect(),
                reason: "an earlier run made it, with other provider settings than these".into(),
            });
            continue;
        };
        let example = &tracked.example;
        let needs_no_name = example.naming == Naming::Needless
            || session.options.allows_as_written(example)
            || known.contains(&(example.source.clone(), entry.settings));
        Trial::resume(session, watched_engine, &fixtures, tracked).reclaim(needs_no_name).await;
    }
}

/// The accounts in which an object is found under its own name. They are those that the earlier
/// run used, which is all that can vouch for an object with no name.
async fn known_accounts(
    session: &Session<'_>,
    watched_engine: &mut WatchedEngine,
    fixtures: &Fixtures,
    entries: &[(usize, Entry)],
) -> BTreeSet<Account> {
    let mut known = BTreeSet::new();
    if entries.iter().all(|(_, entry)| !entry.names.is_empty()) {
        return known;
    }
    for (number, entry) in entries {
        let Some(tracked) = recovered(session, *number, entry) else { continue };
        let account = (tracked.example.source.clone(), entry.settings.clone());
        let mut trial = Trial::resume(session, watched_engine, fixtures, tracked);
        if trial.refresh(Slot::Main).await.is_ok() && trial.bears_its_name().await {
            known.insert(account);
        }
    }
    known
}

/// The object of an entry, if the folder still has its type under the same provider settings.
fn recovered(session: &Session<'_>, number: usize, entry: &Entry) -> Option<TrackedObject> {
    let of_type = session.folder.blocks.values().flatten().filter(|example| {
        example.name.mode == Mode::Managed
            && &*example.name.type_name == entry.type_name()
            && settings_digest(session, example) == entry.settings
    });
    let name = entry.address.rsplit('.').next().unwrap_or_default();
    let mut example: Example = of_type.min_by_key(|example| &*example.name.name != name)?.clone();
    example.name.name = name.into();
    TrackedObject::recovered(&example, number, entry)
}

impl Trial<'_> {
    /// Ends the trial of an earlier run.
    async fn reclaim(&mut self, needs_no_name: bool) {
        if self.object(Slot::Main).is_some() {
            let read = self.refresh(Slot::Main).await;
            let object = self.object(Slot::Main);
            let is_nameless = self.tracked.names.is_empty();
            let is_ours = match read {
                Ok(()) if is_nameless => needs_no_name || self.id_has_run_word(),
                Ok(()) => self.bears_its_name().await,
                Err(_) if self.id_has_name() => true,
                Err(failure) => {
                    let reason = format!("it cannot be read: {}", failure.text());
                    return self.report_leftover(object.as_ref(), &reason, Certainty::Exists);
                }
            };
            if !is_ours && is_nameless && object.is_some() {
                let reason = "an earlier run made one with this id, perhaps in another account";
                self.report_leftover(object.as_ref(), reason, Certainty::MayExist);
                self.session.journal.note(self.tracked.number, None);
                return;
            }
            if !is_ours || object.is_none() {
                self.forget();
                self.doubt(Doubt::Missing);
            }
        }
        if self.tracked.seen_id.is_some()
            && (self.object(Slot::Main).is_some() || self.import_seen_id().await)
        {
            self.tracked.doubt = None;
        }
        // A failure is listed.
        drop(self.finish().await);
    }

    /// Whether the object that has just been read has one of the trial's names.
    ///
    /// A provider may only have kept the name from the state, so the object is read once more, from
    /// a state that has another name. Either the API gives the true name back, or the object is
    /// not found, which shows that it is looked up by its name.
    pub(super) async fn bears_its_name(&mut self) -> bool {
        if !self.object(Slot::Main).is_some_and(|object| has_name(&object, &self.tracked.names)) {
            return false;
        }
        // A file is wherever its name says, and a read under another name may write it anew.
        if self.id_has_name() || self.tracked.example.names().any(|name| is_file(name)) {
            return true;
        }
        let Some(renamed) = with_word(&self.state(Slot::Main), &self.session.word()) else {
            return false;
        };
        self.tracked.states.insert(Slot::Copy, renamed);
        self.refresh(Slot::Copy).await.is_ok()
            && self.object(Slot::Copy).is_none_or(|object| has_name(&object, &self.tracked.names))
    }

    fn id(&self) -> Option<Value> {
        self.object(Slot::Main)?.get("id").cloned()
    }

    fn id_has_name(&self) -> bool {
        self.id().is_some_and(|id| has_name(&id, &self.tracked.names))
    }

    fn id_has_run_word(&self) -> bool {
        self.id().is_some_and(|id| id.as_str().is_some_and(|id| RUN_WORD.is_match(id)))
    }
}

/// `state` with `word` in place of the word of any run.
fn with_word(state: &State, word: &str) -> Option<State> {
    let text = String::from_utf8(state.to_json().ok()?).ok()?;
    State::from_json(RUN_WORD.replace_all(&text, word).as_bytes()).ok()
}

fn id_in(state: &str) -> Option<String> {
    State::from_json(state.as_bytes()).ok()?.objects.values().find_map(|record| record.id())
}
