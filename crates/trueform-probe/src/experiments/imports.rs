//! Finding out how a type is imported, and what the plan after an import says.

use std::sync::LazyLock;

use regex::Regex;
use trueform_contract::{Block, Presence};
use trueform_engine::Action;
use trueform_value::{Code, Text, Type, Value};

use super::run::ExperimentRun;
use crate::compare::changed_members;
use crate::examples::naming::Naming;
use crate::findings::{Mismatch, mismatches};
use crate::report::{Kind, Severity};
use crate::term::{Arguments, Member, is_zero};
use crate::trials::{Breach, Check, Effect, Failure, ImportForm, Script, Slot, Step};
use crate::words::pattern;

/// No more ids than this are tried.
const MAX_GUESSES: usize = 10;

impl ExperimentRun<'_> {
    /// Tries ids that are made of the present object's own attributes, until one finds it.
    pub(super) async fn learn_import(&mut self) {
        let Some(object) = self.trial.object(Slot::Main) else { return };
        let mut guesses = self.guesses();
        let mut tried = Vec::new();
        while tried.len() < MAX_GUESSES
            && let Some(form) = guesses.pop()
        {
            let Some(id) = form.fill(&object).filter(|id| !tried.contains(id)) else { continue };
            tried.push(id);
            match self.trial.import(&form).await {
                Ok(found) if self.is_same(&object, &found) => {
                    // A longer form that the provider has named is for objects that set more.
                    let longer = guesses
                        .iter()
                        .filter(|guess| guess.0.len() > 1 && guess.0.starts_with(&form.0));
                    self.known.import_forms = longer.cloned().chain([form.clone()]).collect();
                    return;
                }
                Ok(_) => {}
                Err(failure) if failure.is_cut_off() || failure.breach() == Some(Breach::Crash) => {
                    return;
                }
                Err(failure) if is_unsupported(&failure) => return,
                Err(failure) if tried.len() == 1 => {
                    guesses.extend(forms_in(&failure.text(), self.schema()));
                }
                Err(_) => {}
            }
        }
    }

    /// The likeliest is last.
    fn guesses(&self) -> Vec<ImportForm> {
        let attributes = self.schema().attributes();
        let texts = || attributes.iter().filter(|(_, attribute)| attribute.ty() == Type::String);
        let one = |name: &Text| ImportForm(vec![(String::new(), name.clone())]);
        let own: Vec<Text> =
            ["id".into()].into_iter().chain(self.example.names().cloned()).collect();
        let own = own.iter().filter(|name| attributes.contains(name));
        let mut all: Vec<_> = own.clone().map(one).collect();
        let parents = texts().filter(|(name, attribute)| {
            attribute.presence == Presence::Required
                && !self.example.names().any(|own| own == *name)
        });
        for (parent, _) in parents.filter(|(_, attribute)| !attribute.sensitive).take(2) {
            let joined = |name: &Text| {
                ImportForm(vec![(String::new(), parent.clone()), ("/".into(), name.clone())])
            };
            all.extend(own.clone().map(joined));
        }
        // An object that is only a value is imported by that value.
        if self.example.naming == Naming::Needless {
            all.extend(
                texts()
                    .filter(|(_, attribute)| attribute.presence == Presence::Computed)
                    .map(|(name, _)| one(name)),
            );
        }
        all.reverse();
        all
    }

    /// Whether `found` is `object`, though a read may have missed or respelled some of it.
    fn is_same(&self, object: &Value, found: &Value) -> bool {
        let schema = self.schema();
        let differences = mismatches(schema, object, found, &schema.null());
        let is_other = |difference: &&Mismatch| match self.example.naming {
            Naming::Needless => {
                difference.presence == Presence::Required || difference.path == "id"
            }
            _ => difference.path == "id" && !is_zero(&difference.got),
        };
        !differences.iter().filter(is_other).any(|difference| !difference.got.is_null())
    }

    fn import_form(&self) -> Option<ImportForm> {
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

/// The forms that an error spells out, such as `{zone}/{name}` or `DATABASE.ROLE`.
fn forms_in(error: &str, schema: &Block) -> Vec<ImportForm> {
    static PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"([,/:.|]*)[<{\[]?(\w+)[>}\]]?"));
    let form = |word: &str| {
        let part = |found: regex::Captures<'_>| {
            Some((
                found[1].to_owned(),
                schema.attributes().entry(&found[2].to_lowercase())?.0.clone(),
            ))
        };
        let parts: Vec<_> = PART.captures_iter(word).map(part).collect::<Option<_>>()?;
        if parts.len() > 1 { Some(ImportForm(parts)) } else { None }
    };
    let mut forms: Vec<_> = error.split_whitespace().filter_map(form).collect();
    forms.sort_by_key(|form| std::cmp::Reverse(form.0.len()));
    forms
}
