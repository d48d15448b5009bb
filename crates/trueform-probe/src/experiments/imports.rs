//! Finding out how a type is imported, and what the plan after an import says.

use std::collections::VecDeque;

use trueform_contract::Presence;
use trueform_engine::Action;
use trueform_value::{Code, Value};

use super::import_ids::{parents, spelled_forms, usual_forms};
use super::run::ExperimentRun;
use crate::compare::changed_members;
use crate::examples::naming::Naming;
use crate::findings::{Mismatch, mismatches};
use crate::meaning::is_document;
use crate::report::{Kind, Severity};
use crate::term::{Arguments, Member, is_zero};
use crate::trials::{Breach, Check, Effect, Failure, ImportForm, Piece, Script, Slot, Step};

/// No more ids than this are tried.
const MAX_GUESSES: usize = 150;
/// An importer may crash on an id of too few parts, and still take the right one.
const MAX_CRASHES: usize = 4;

impl ExperimentRun<'_> {
    /// Tries ids that are made of the present object's own attributes, until one finds it.
    pub(super) async fn learn_import(&mut self) {
        let Some(object) = self.trial.object(Slot::Main) else { return };
        let mut spelled = spelled_forms(&self.schema().docs().description, self.example);
        let mut guesses = VecDeque::from([spelled.clone(), usual_forms(self.example)].concat());
        // An object of which an account has just one may go by its type.
        let type_name = Piece::Literal(self.example.name.type_name.to_string());
        if self.example.is_as_written() {
            guesses.push_front(ImportForm(vec![type_name]));
        }
        let mut tried = Vec::new();
        let mut crashes = 0;
        while tried.len() < MAX_GUESSES
            && crashes < MAX_CRASHES
            && let Some(form) = guesses.pop_front()
        {
            let Some(id) = form.fill(&object).filter(|id| !tried.contains(id)) else { continue };
            tried.push(id);
            match self.trial.import(&form).await {
                Ok(found) if self.is_same(&object, &found) => {
                    // A longer form that the provider has named is for objects that set more.
                    spelled.retain(|longer| *longer != form && longer.0.starts_with(&form.0));
                    self.known.import_forms = [spelled, vec![form]].concat();
                    return;
                }
                Ok(_) => {}
                Err(failure) if failure.breach() == Some(Breach::Crash) => crashes += 1,
                Err(failure) if failure.is_cut_off() || is_unsupported(&failure) => return,
                Err(failure) => {
                    let mut new = spelled_forms(&failure.text(), self.example);
                    new.retain(|form| !spelled.contains(form));
                    guesses = new.iter().cloned().chain(guesses).collect();
                    spelled.extend(new);
                }
            }
        }
    }

    /// Whether `found` is `object`, though a read may have missed or respelled some of it.
    fn is_same(&self, object: &Value, found: &Value) -> bool {
        let schema = self.schema();
        let differences = mismatches(schema, object, found, &schema.null());
        // A number may count within a parent, so an object of another parent may have it too.
        let id = object.get("id").and_then(Value::as_str);
        let has_telling_id = id.is_some_and(|id| id.parse::<u64>().is_err());
        let parents = parents(self.example);
        let is_elsewhere = |difference: &Mismatch| {
            let is_locator = parents.contains(&difference.member)
                || self.example.names().any(|name| *name == difference.member);
            !has_telling_id && is_locator && is_other_name(&difference.wanted, &difference.got)
        };
        let is_other = |difference: &&Mismatch| match self.example.naming {
            Naming::Needless => {
                difference.presence == Presence::Required || difference.path == "id"
            }
            _ => (difference.path == "id" || is_elsewhere(difference)) && !is_zero(&difference.got),
        };
        !differences.iter().filter(is_other).any(|difference| !difference.got.is_null())
    }

    pub(super) fn import_form(&self) -> Option<ImportForm> {
        let object = self.trial.object(Slot::Main)?;
        self.known.import_forms.iter().find(|form| form.fill(&object).is_some()).cloned()
    }

    pub(super) fn import_step(&self) -> Option<Step> {
        self.import_form().map(Step::Import)
    }

    /// The present object as an import sees it.
    pub(super) async fn import(&mut self) -> Option<Value> {
        self.trial.import(&self.import_form()?).await.ok()
    }

    /// Imports the present object, whose configuration is `config`, and checks the plan after.
    pub(super) async fn import_and_plan(&mut self, config: &Arguments) -> Option<Value> {
        let found = self.import().await?;
        let step = self.import_step()?;
        let script = |check| Script::after(std::slice::from_ref(config), check).then([step]);
        // An object that exists only in a state cannot be read back, so its users expect an import
        // to miss optional arguments.
        let is_expected = self.example.naming == Naming::Needless && self.focus.is_some();
        let next = match self.trial.plan(Slot::Imported, &config.into()).await {
            Ok(next) => next,
            Err(failure) if failure.is_cut_off() => return None,
            Err(failure) => {
                let what = format!("{} and an import, the plan fails", self.summary_start(None));
                let script = |error_pattern| {
                    script(Check::PlanFails(Slot::Imported, config.into(), error_pattern))
                };
                self.note_error(Kind::ImportDiffers, Severity::Medium, what, &failure, script);
                return Some(found);
            }
        };
        let schema = self.schema();
        let members = changed_members(&next);
        let differences = mismatches(schema, &next.after, &next.before, &schema.null());
        let is_new_fault = |difference: &&Mismatch| {
            // An update that only fills in what an API never returns is as it should be.
            let is_unreadable = is_zero(&difference.got)
                || Member::find(schema, &difference.member).is_some_and(Member::is_secret)
                || difference.got.as_bool().is_some();
            members.contains(&difference.member)
                && !self.known.never_settling.contains(&difference.member)
                && (next.action != Action::Update || !is_unreadable)
        };
        let is_focus = |difference: &&Mismatch| Some(&difference.path) == self.focus.as_ref();
        let mut faults = differences.iter().filter(is_new_fault);
        let Some(difference) = faults.clone().find(is_focus).or_else(|| faults.next()) else {
            return Some(found);
        };
        let (verb, severity) = if next.action.replaces() {
            ("replaces", if is_expected { Severity::Low } else { Severity::Medium })
        } else {
            ("updates", Severity::Low)
        };
        let path = difference.path.clone();
        let (wanted, got) = self.contrast(difference);
        let summary = format!(
            "{} and an import, the plan {verb} the object: {path} is {got} where {wanted} is wanted.",
            self.summary_start(None)
        );
        let script = script(Check::Changes(
            Slot::Imported,
            config.into(),
            difference.member.clone(),
            Effect::of(&next),
        ));
        self.note_symptom(Kind::ImportDiffers, severity, Some(path), summary, script);
        Some(found)
    }
}

fn is_unsupported(failure: &Failure) -> bool {
    const GO_PHRASES: [&str; 3] = ["support import", "not implemented", "be imported"];
    let text = failure.text().to_lowercase();
    failure.diagnostics.has_code(Code::Unsupported)
        || GO_PHRASES.iter().any(|phrase| text.contains(phrase))
}

/// Whether two values are not the same name in any spelling.
fn is_other_name(wanted: &Value, got: &Value) -> bool {
    let (Some(wanted), Some(got)) = (wanted.as_str(), got.as_str()) else {
        return wanted.as_number().is_some();
    };
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    !is_document(wanted) && !letters(got).contains(&letters(wanted))
}
