//! What an experiment shows of the API itself.

use std::collections::BTreeSet;
use std::time::Duration;

use trueform_contract::Block;
use trueform_engine::Action;
use trueform_value::{Code, Path, Step, Text, Value};

use super::run::ExperimentRun;
use crate::compare::is_withheld;
use crate::findings::{Circumstances, Mismatch};
use crate::report::{Behaviour, Kind, Severity};
use crate::term::{Arguments, Member, Term};
use crate::trials::{Check, Effect, Script, Slot, Write};

/// A write that has not shown after this many times as long as any that did is taken to be lost.
const PATIENCE_FACTOR: u32 = 3;
const LEAST_PATIENCE: Duration = Duration::from_millis(100);

impl ExperimentRun<'_> {
    /// How long it is worth waiting for a write to show. Until one has been waited for in vain,
    /// that is as long as the provider likes.
    pub(super) fn patience(&self) -> Option<Duration> {
        if !self.known.has_waited_in_vain {
            return None;
        }
        Some((self.known.longest_write * PATIENCE_FACTOR).max(LEAST_PATIENCE))
    }

    /// What the API must have done for `write`, an apply of `to`, to end in `mismatch`.
    pub(super) fn behaviour(
        &self,
        mismatch: &Mismatch,
        to: &Arguments,
        write: Option<&Write>,
    ) -> Option<Behaviour> {
        let write = write?;
        let path: Vec<_> = mismatch.path.split('.').collect();
        let circumstances = Circumstances {
            is_update: write.is_update,
            is_written: is_written(to, &path),
            is_absent: remarked(write, Code::NotReturned).any(|absent| absent == mismatch.path),
            varied: self.focused_member(),
            is_public: &|text| self.trial.publishable(text) == text,
        };
        mismatch.behaviour(Member::at(self.schema(), &mismatch.path)?.presence(), &circumstances)
    }

    /// Notes the attributes that `object`, which the provider has returned, has a value for.
    pub(super) fn learn_read_back(&mut self, object: &Value) {
        collect_given(&self.example.schema.block, object, "", &mut self.known.read_back);
    }

    /// The present object has a part of its id in another case than `other` does. If the API takes
    /// both for the same and never says which it has, no plan should tell them apart.
    pub(super) async fn check_caseless_id(&mut self, other: &Arguments) -> Option<()> {
        let member = Text::from(self.focused_member()?);
        let template = self.example.schema.declared.import.as_ref()?;
        if !template.contains(&format!("{{{member}}}")) {
            return None;
        }
        let change = self.trial.plan(Slot::Main, &other.into()).await.ok()?;
        let ours = change.before.get(&member)?.as_str()?;
        let theirs = change.after.get(&member)?.as_str()?;
        if change.action == Action::NoOp || ours == theirs || !ours.eq_ignore_ascii_case(theirs) {
            return None;
        }
        let id = self.import_form()?.fill(&change.before)?.replace(ours, theirs);
        if self.trial.look_up(&id).await?.get(&member)?.as_str()? != theirs {
            return None;
        }
        let (verb, severity) = match Effect::of(&change) {
            Effect::Replaces => ("replaces", Severity::Medium),
            Effect::Updates => ("updates", Severity::Low),
        };
        let summary = format!(
            "{}, the API finds the object under {member} in another case too, but a plan with that \
             spelling {verb} it.",
            self.summary_start(None)
        );
        let check = Check::Changes(Slot::Main, other.into(), member.clone(), Effect::of(&change));
        let script = Script::after(&self.route, check);
        self.note_symptom(Kind::Spelling, severity, Some(member.to_string()), summary, script)
            .behaviour = Some(Behaviour::ChangesCase);
        Some(())
    }

    /// Notes each output that the state lacks after `write`, a create of `to`.
    pub(super) fn check_shown_once(&mut self, to: &Arguments, write: &Write) {
        // Another configuration than the example's may rightly have no such output.
        if self.focus.is_none() {
            for name in remarked(write, Code::OutputMissing) {
                let summary =
                    format!("After a create, {name} is empty: no reply has it under that name.");
                let script =
                    Script::after(std::slice::from_ref(to), Check::Lacks(name.as_str().into()));
                self.note_symptom(Kind::ReplyMisfit, Severity::Low, Some(name), summary, script);
            }
        }
        for name in remarked(write, Code::ShownOnce) {
            let is_secret = Member::find(self.schema(), &name).is_some_and(Member::is_secret);
            let severity = if is_secret { Severity::High } else { Severity::Low };
            let summary = format!(
                "{}, {name} is lost: the API's reply to the create has it, and no read does.",
                self.summary_start(None)
            );
            let script =
                Script::after(std::slice::from_ref(to), Check::Lacks(name.as_str().into()));
            self.note_symptom(Kind::SecretLost, severity, Some(name), summary, script).behaviour =
                Some(Behaviour::ShowsOnce);
        }
    }
}

/// The paths of the attributes that the provider's diagnostics with `code` are about.
pub(super) fn remarked(write: &Write, code: Code) -> impl Iterator<Item = String> {
    let with_code = write.diagnostics.iter().filter(move |diagnostic| diagnostic.code == code);
    with_code.filter_map(|diagnostic| diagnostic.path.as_ref().map(attribute_at))
}

/// The attribute that `path` leads to, such as `rule.port` for `rule[0].port`.
pub(super) fn attribute_at(path: &Path) -> String {
    let attributes = path.steps().iter().filter(|step| matches!(step, Step::Attr(_)));
    attributes.filter_map(Step::name).collect::<Vec<_>>().join(".")
}

/// Whether `arguments` set the attribute at `path`, in any element of the collections on the way.
fn is_written(arguments: &Arguments, path: &[&str]) -> bool {
    fn sets(term: &Term, path: &[&str]) -> bool {
        match term {
            Term::Later(inner) => sets(inner, path),
            Term::Plain(value) => !value.is_null(),
            _ if path.is_empty() => true,
            Term::List(items) => items.iter().any(|item| sets(item, path)),
            Term::Map(members) => {
                is_written(members, path)
                    || members.values().filter_map(Term::as_map).any(|it| is_written(it, path))
            }
            Term::Reference(_) | Term::Secret(_) => true,
        }
    }
    let Some((first, rest)) = path.split_first() else { return false };
    arguments.get(*first).is_some_and(|term| sets(term, rest))
}

fn collect_given(block: &Block, object: &Value, prefix: &str, paths: &mut BTreeSet<String>) {
    for (name, value) in object.as_entries().into_iter().flat_map(|entries| entries.iter()) {
        if is_withheld(value) {
            continue;
        }
        let path = format!("{prefix}{name}");
        match block.nested_in(name) {
            Some((nesting, inner)) if nesting.is_single() => {
                collect_given(inner, value, &format!("{path}."), paths);
            }
            Some((_, inner)) => {
                for (_, element) in value.children() {
                    collect_given(inner, element, &format!("{path}."), paths);
                }
            }
            None => {}
        }
        paths.insert(path);
    }
}
