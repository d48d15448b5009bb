//! What recovery tells the user.

use std::collections::BTreeMap;
use std::path::Path;

use trueform_os::lock;
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::Recovery;
use crate::journal::JournalError;
use crate::{ObjectAddress, Record, State, journal};

impl Recovery {
    /// What was recovered, and which operations have an unknown outcome.
    pub(crate) fn warnings(&self, state: &State) -> Diagnostics {
        let mut warnings = Diagnostics::new();
        if let Some(count @ 1..) = self.replayed {
            let detail = format!("Objects brought up to date from its journal: {count}.");
            warnings.push(Diagnostic::warning(
                Code::Recovery,
                "Recovered a run that did not finish",
                detail,
            ));
        }
        warnings.extend(self.unknown_outcomes(state));
        warnings
    }

    /// The error that stops every run while [`Recovery::needs_decision`].
    pub(crate) fn question(&self, state: &State) -> Diagnostic {
        let journal = self.journal.display();
        let mut detail = format!("A run did not finish, and left the journal {journal}. ");
        match &self.mismatch {
            None => detail += "Something else has changed the state since.",
            Some(cause) => {
                detail += &format!(
                    "The state does not follow from the one that it used: {cause}. If the state \
                     is the wrong one, put the right one back with `trueform state push -force`."
                );
            }
        }
        if self.unsaved.is_empty() {
            detail += "\nTo go on with this state, run: trueform recover -discard";
        } else {
            detail += &format!(
                " These are only in the journal:{}\nTo add them to the state, run: \
                 trueform recover -keep\nTo leave them out of it, run: trueform recover -discard\n\
                 Neither deletes anything, and each takes addresses if only some are meant.",
                self.list_unsaved(state)
            );
        }
        if let Some(unknown) = self.unknown_outcomes(state) {
            detail += &format!("\n\n{}", unknown.detail);
        }
        Diagnostic::error(Code::Recovery, "An unfinished run needs a decision", detail)
    }

    fn unknown_outcomes(&self, state: &State) -> Option<Diagnostic> {
        let has_checkpoint = |address: &ObjectAddress| {
            self.history.slots.get(address).is_some_and(|slot| slot.record.is_some())
        };
        unknown_outcomes(&self.history.unfinished, |address| {
            state.objects.contains_key(address) || has_checkpoint(address)
        })
    }

    fn list_unsaved(&self, state: &State) -> String {
        let mut list = String::new();
        for (address, unsaved) in &self.unsaved {
            let slot = &self.history.slots[address];
            let ours = match (&slot.record, &slot.origin) {
                (None, _) => "forgotten".into(),
                (Some(_), Some(_)) => "changed".into(),
                (Some(record), None) => describe(Some(record)),
            };
            list += &format!("\n  {address}: {ours} in the journal");
            if let Some(theirs) = state.objects.get(address) {
                list += &format!(", {} in the state", describe(Some(theirs)));
            }
            if let Some(same_id_as) = &unsaved.same_id_as {
                list += &format!(" ({same_id_as} has this id, with other arguments)");
            }
        }
        list
    }
}

/// A warning for each journal in `folder`, but for `own`, whose run did not finish.
pub fn abandoned_journals(folder: &Path, own: Option<&Path>) -> Diagnostics {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let abandoned = paths.filter(|path| Some(&**path) != own && !lock::is_held(path));
    let warnings = abandoned.filter_map(|path| {
        let (header, _) = journal::read(&path).ok()??;
        let detail = format!(
            "{} may hold objects that the state at {} lacks. It is recovered only with the \
             backend settings and the workspace that its run had. Go back to those, and run \
             `trueform recover`.",
            path.display(),
            header.location
        );
        Some(Diagnostic::warning(Code::Recovery, "A run on another state did not finish", detail))
    });
    warnings.collect()
}

pub(super) fn unreadable(journal: &Path, cause: JournalError) -> Diagnostic {
    let detail = format!(
        "The journal {} is from a run that did not finish, but {cause}.\nNothing has been changed. \
         Move the journal away, read it, and import whatever the state lacks.",
        journal.display()
    );
    Diagnostic::error(Code::Recovery, "Cannot recover the last run", detail)
}

pub(crate) fn describe(record: Option<&Record>) -> String {
    match record.map(Record::id) {
        None => "no object".into(),
        Some(None) => "an object".into(),
        Some(Some(id)) => format!("id {id:?}"),
    }
}

/// The warning for operations that began and did not end, each of which has its verb.
pub(crate) fn unknown_outcomes(
    unfinished: &BTreeMap<ObjectAddress, String>,
    has_object: impl Fn(&ObjectAddress) -> bool,
) -> Option<Diagnostic> {
    if unfinished.is_empty() {
        return None;
    }
    let list = unfinished.iter().map(|(address, action)| format!("\n  {action} {address}"));
    let mut detail = format!(
        "These were in progress when the last run stopped:{}\nA refresh will show what became of \
         updates and deletes. A create that saved no checkpoint may have left an object that the \
         state lacks: look for it, and import or delete it.",
        list.collect::<String>()
    );
    let mut imports = String::new();
    for (address, action) in unfinished {
        // Nothing can be imported at an address that has an object.
        if action == "create" && !has_object(address) {
            imports += &format!("\n\nimport {{\n  to = {address}\n  id = \"\"\n}}");
        }
    }
    if !imports.is_empty() {
        detail += " To import it, add its block from below, and fill in its id.";
        detail += &imports;
    }
    Some(Diagnostic::warning(Code::Recovery, "Some operations have an unknown outcome", detail))
}
