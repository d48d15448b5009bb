//! One apply, and everything that is checked after it.

use std::collections::BTreeMap;
use std::fmt::Display;

use trueform_contract::{Block, Presence};
use trueform_engine::{Action, Change};
use trueform_value::{Text, Value};

use super::Observations;
use super::refusals::RefusedUpdate;
use crate::compare::changed_members;
use crate::examples::Example;
use crate::findings::{Mismatch, Symptom, contrasted, error_pattern, mismatches, shortened, shown};
use crate::mark::fill;
use crate::meaning::{is_guarded, is_time};
use crate::report::{Behaviour, Kind, Severity};
use crate::secrets::HIDDEN;
use crate::term::{Arguments, Member, Term, is_zero, mentioned, term_at};
use crate::trials::{
    Breach, Check, Doubt, Effect, ErrorPattern, Failure, Script, Slot, Step, Trial, Write,
};
use crate::words::is_named;

/// An error is cut to this many characters in a summary.
const QUOTED: usize = 240;
/// Attributes that say when an object ends.
const EXPIRY: &str = "validity renewal rotation expire expiry expiration ttl";

/// Attributes that may ask for a delete to take its time.
const DELAYS: &str = "duration delay wait grace drain period timeout seconds finalizer";

/// What came of an apply, and of the plan after it.
pub(super) enum ApplyOutcome {
    /// It succeeded with this change, and the plan after it is empty.
    Settled(Box<Change>),
    /// The provider or its API said no, cleanly.
    Refused(Failure),
    /// A fault has been noted, and the object is no longer fit to go on with.
    Faulty,
    CutOff,
}

/// One trial of one experiment, and the faults that it suggests.
pub(super) struct ExperimentRun<'a> {
    pub(super) trial: Trial<'a>,
    pub(super) example: &'a Example,
    pub(super) known: &'a mut Observations,
    /// The path of the attribute that is being varied.
    pub(super) focus: Option<String>,
    /// What has been applied to the present object, in order.
    pub(super) route: Vec<Arguments>,
    pub(super) symptoms: Vec<Symptom>,
    /// The members that did not settle, with the values that the server has for them.
    pub(super) unsettled: BTreeMap<Text, Value>,
    /// The updates that the provider or its API has refused.
    pub(super) refused_updates: Vec<RefusedUpdate>,
}

impl<'a> ExperimentRun<'a> {
    pub(super) fn new(trial: Trial<'a>, example: &'a Example, known: &'a mut Observations) -> Self {
        Self {
            trial,
            example,
            known,
            focus: None,
            route: Vec::new(),
            symptoms: Vec::new(),
            unsettled: BTreeMap::new(),
            refused_updates: Vec::new(),
        }
    }

    /// The member of the example's block that holds the attribute being varied.
    pub(super) fn focused_member(&self) -> Option<&str> {
        self.focus.as_deref()?.split('.').next()
    }
    pub(super) fn schema(&self) -> &Block {
        &self.example.schema.block
    }

    /// Applies `to`, and plans it again.
    pub(super) async fn apply_and_replan(&mut self, to: &Arguments) -> ApplyOutcome {
        let before = self.trial.object(Slot::Main);
        let change = match self.trial.apply_hurried(&to.into(), self.patience()).await {
            Ok(change) => change,
            Err(failure) if failure.is_cut_off() => return ApplyOutcome::CutOff,
            Err(failure) => return self.failed(to, failure, before.as_ref()),
        };
        let write = self.trial.last_write();
        let before = if change.action == Action::Update { before } else { None };
        if let Some(write) = &write {
            self.check_tolerated(to, write, before.as_ref());
            if change.action == Action::Create {
                self.known.create_took = write.took;
            }
            self.known.longest_write = write.took.max(self.known.longest_write);
        }
        self.route.push(to.clone());
        if let Some(write) = &write {
            self.check_shown_once(to, write);
        }
        let next = match self.trial.plan(Slot::Main, &to.into()).await {
            Ok(next) => next,
            Err(failure) => return self.blocked(to, &failure),
        };
        if next.action == Action::Create {
            self.trial.doubt(Doubt::Lost);
            if self.may_have_expired(to) {
                return ApplyOutcome::Faulty;
            }
            let summary =
                format!("{}, the next plan creates the object again.", self.summary_start(None));
            let script = Script::after(&self.route, Check::Creates(to.into()));
            self.note_symptom(
                Kind::ObjectLost,
                Severity::High,
                self.focus.clone(),
                summary,
                script,
            );
            return ApplyOutcome::Faulty;
        }
        self.learn_read_back(&next.before);
        if self.is_unsettled(to, &next, before.as_ref(), write.as_ref()) {
            return ApplyOutcome::Faulty;
        }
        if let Some(write) = &write {
            self.check_respelled_inputs(to, write, before.as_ref());
        }
        self.check_drift(&next.before, change.action);
        ApplyOutcome::Settled(Box::new(change))
    }

    /// Whether the variation is of when the object ends, or of the time that this counts from. One
    /// that has expired is meant to be gone, or to be replaced.
    fn may_have_expired(&self, to: &Arguments) -> bool {
        let Some(path) = self.focus.as_deref() else { return false };
        let is_start = term_at(self.schema(), to, path).and_then(Term::as_str).is_some_and(is_time);
        is_named(path, EXPIRY) || is_start && to.keys().any(|name| is_named(name, EXPIRY))
    }

    /// Destroys the object, and makes another from `from`.
    pub(super) async fn restart(&mut self, from: &Arguments) -> bool {
        let is_gone = self.trial.discard().await;
        if is_gone {
            self.route.clear();
        }
        is_gone && matches!(self.apply_and_replan(from).await, ApplyOutcome::Settled(_))
    }

    /// Symptoms of one kind in one attribute are taken to have one cause.
    pub(super) fn note_symptom(
        &mut self,
        kind: Kind,
        severity: Severity,
        attribute: Option<String>,
        summary: String,
        script: Script,
    ) -> &mut Symptom {
        // One mistake of these kinds usually shows in every attribute of a resource.
        let is_resource_wide = matches!(
            kind,
            Kind::NullOrEmpty | Kind::Sticky | Kind::ImportDiffers | Kind::NeedlessUnknown
        );
        // A value that is never sent looks like a default on create, and is ignored on update.
        let is_unsent = matches!(kind, Kind::ZeroNotSent | Kind::ServerDefault);
        let family = if is_unsent { Kind::UpdateIgnored } else { kind };
        let place = if is_resource_wide { "" } else { attribute.as_deref().unwrap_or_default() };
        let cause = format!("{} {place}", family.name());
        let summary = self.trial.generalise(&summary);
        self.symptoms.push_mut(Symptom {
            kind,
            severity,
            attribute,
            cause,
            summary,
            script,
            behaviour: None,
        })
    }

    /// Symptoms that fail in the same words are taken to have one cause.
    pub(super) fn note_error(
        &mut self,
        kind: Kind,
        severity: Severity,
        what: String,
        failure: &Failure,
        script: impl FnOnce(ErrorPattern) -> Script,
    ) -> &mut Symptom {
        let mut general = failure.clone();
        for error in general.diagnostics.iter_mut() {
            // A word with a digit in it is taken to differ between runs.
            let mask = |text: &str| fill(&self.trial.publishable(text), "0");
            error.summary = mask(&error.summary);
            error.detail = mask(&error.detail);
        }
        let (error_pattern, mut signature) = error_pattern(&general);
        let is_crash = failure.breach() == Some(Breach::Crash);
        // The engine has the same words for every breach of one rule, but names the attribute.
        // Which outputs a changed plan names depends on the values, and not on the cause.
        if !is_crash && let Some(breach) = failure.breach() {
            let is_telling = |member: &Member<'_>| {
                breach != Breach::ChangedPlan || !member.presence().is_computed()
            };
            let text = failure.text();
            signature.extend(
                mentioned(self.schema(), &text).filter(is_telling).map(|member| &**member.name),
            );
        }
        let (kind, severity) =
            if is_crash { (Kind::Crash, Severity::High) } else { (kind, severity) };
        let summary = format!("{what}: {}", quote(&self.trial.publishable(&failure.text())));
        let symptom =
            self.note_symptom(kind, severity, self.focus.clone(), summary, script(error_pattern));
        symptom.cause = format!("{} {signature}", kind.name());
        symptom
    }

    /// A value of `member`, for a summary.
    pub(super) fn shown(&self, member: &str, value: &impl Display) -> String {
        shown(&self.publishable(member, value))
    }

    /// What was wanted and what came, for a summary.
    pub(super) fn contrast(&self, mismatch: &Mismatch) -> (String, String) {
        let Mismatch { member, wanted, got, .. } = mismatch;
        contrasted(&self.publishable(member, wanted), &self.publishable(member, got))
    }

    /// Whatever an API makes of an argument that holds a secret may give the secret away.
    fn publishable(&self, member: &str, value: &impl Display) -> String {
        let text = value.to_string();
        if self.trial.has_secret_in(member) && text != "null" {
            HIDDEN.into()
        } else {
            self.trial.publishable(&text)
        }
    }

    /// The start of a summary, which says what was last done, or was being done with `attempt`.
    pub(super) fn summary_start(&self, attempt: Option<&Arguments>) -> String {
        let mut configs = self.route.iter().chain(attempt).rev();
        let to = configs.next();
        let from = configs.next();
        let member = self.focused_member().unwrap_or_default();
        let is_secret = |path| Member::at(self.schema(), path).is_some_and(Member::is_secret);
        let focus = self.focus.as_deref();
        let written = |arguments: &Arguments, path| match term_at(self.schema(), arguments, path) {
            None => "unset".into(),
            Some(_) if is_secret(member) || is_secret(path) => "a secret".into(),
            Some(term) => self.shown(member, term),
        };
        let when = if attempt.is_some() { "On" } else { "After" };
        match (focus.zip(to), from) {
            (None, None) => format!("{when} a create"),
            (None, Some(_)) => format!("{when} an update"),
            (Some((name, to)), None) if term_at(self.schema(), to, name).is_none() => {
                format!("{when} a create without {name}")
            }
            (Some((name, to)), None) => {
                format!("{when} a create with {name} = {}", written(to, name))
            }
            (Some((name, to)), Some(from)) => {
                format!(
                    "{when} a change of {name} from {} to {}",
                    written(from, name),
                    written(to, name)
                )
            }
        }
    }

    pub(super) fn blocked(&mut self, to: &Arguments, failure: &Failure) -> ApplyOutcome {
        if failure.is_cut_off() {
            return ApplyOutcome::CutOff;
        }
        let route = self.route.clone();
        let what = format!("{}, the next plan fails", self.summary_start(None));
        let script = |error_pattern| {
            Script::after(&route, Check::PlanFails(Slot::Main, to.into(), error_pattern))
        };
        self.note_error(Kind::PlanBlocked, Severity::High, what, failure, script);
        ApplyOutcome::Faulty
    }

    /// Whether `next`, the plan after an apply, has changes that the example does not always have.
    fn is_unsettled(
        &mut self,
        to: &Arguments,
        next: &Change,
        before: Option<&Value>,
        write: Option<&Write>,
    ) -> bool {
        let mut members = changed_members(next);
        members.retain(|name| !self.known.never_settling.contains(name));
        let is_focus = |name: &Text| self.focused_member() == Some(name);
        let Some(member) = members.iter().find(|name| is_focus(name)).or(members.first()).cloned()
        else {
            return false;
        };
        if !is_focus(&member) && self.may_have_expired(to) {
            return true;
        }
        let schema = self.schema();
        let found = mismatches(schema, &next.after, &next.before, before.unwrap_or(&schema.null()));
        // The older Go SDK has zeros and defaults for null, beside whatever really differs.
        let found = found.into_iter().filter(|mismatch| mismatch.member == member);
        let mismatch = found.min_by_key(|mismatch| {
            (mismatch.is_trivial(), Some(&mismatch.path) != self.focus.as_ref())
        });
        let (verb, severity) = if next.action.replaces() {
            ("replaces", Severity::High)
        } else {
            ("updates", Severity::Medium)
        };
        let (kind, path, detail) = match &mismatch {
            Some(it) => {
                let (wanted, got) = self.contrast(it);
                (it.kind(), it.path.clone(), format!(" is {got} where {wanted} is wanted"))
            }
            None => (Kind::NeverSettles, member.to_string(), " is unknown again".into()),
        };
        let summary = format!(
            "{}, the next plan {verb} the object: {path}{detail}.",
            self.summary_start(None)
        );
        let script = Script::after(
            &self.route,
            Check::Changes(Slot::Main, to.into(), member.clone(), Effect::of(next)),
        );
        let behaviour = mismatch.and_then(|mismatch| self.behaviour(&mismatch, to, write));
        self.note_symptom(kind, severity, Some(path), summary, script).behaviour = behaviour;
        self.unsettled.extend(next.before.get(&member).map(|got| (member, got.clone())));
        true
    }

    /// Outputs that a refresh changes straight after the apply that set them.
    fn check_drift(&mut self, refreshed: &Value, action: Action) {
        let Some(stored) = self.trial.object(Slot::Main) else { return };
        let schema = self.schema();
        let found = mismatches(schema, &stored, refreshed, &schema.null()).into_iter();
        for drift in
            found.filter(|drift| drift.presence == Presence::Computed && !drift.is_trivial())
        {
            let is_secret = !drift.wanted.marks().is_empty();
            let is_mask =
                drift.got.as_str().is_some_and(|got| got.len() < 3 || got.contains("***"));
            let (kind, severity, what) = if is_secret && (is_zero(&drift.got) || is_mask) {
                (Kind::SecretLost, Severity::High, "is lost at the next refresh")
            } else if action == Action::Update && !self.known.volatile.contains(&drift.member) {
                (Kind::PlannedStale, Severity::Low, "is out of date until the next refresh")
            } else {
                self.known.volatile.insert(drift.member);
                continue;
            };
            let summary = format!("{}, {} {what}.", self.summary_start(None), drift.path);
            let script = Script::after(&self.route, Check::Differs(Slot::Main, drift.member))
                .then([Step::Copy(Slot::Main), Step::Refresh(Slot::Copy)]);
            let behaviour = match kind {
                Kind::SecretLost => Some(Behaviour::ShowsOnce),
                _ => self.focused_member().map(|varied| Behaviour::ChangesWith(varied.into())),
            };
            self.note_symptom(kind, severity, Some(drift.path), summary, script).behaviour =
                behaviour;
        }
    }

    /// Destroys the object, and gives all that the trial suggests.
    pub(super) async fn conclude(mut self) -> Vec<Symptom> {
        let is_sound = !self.route.is_empty() && self.symptoms.is_empty();
        let finished = self.trial.finish().await;
        // A variation is only tried once the example's own destroy has ended in time.
        let is_prompt = self.focus.as_deref().is_some_and(|path| !is_named(path, DELAYS));
        if is_sound && is_prompt && finished.as_ref().is_err_and(Failure::is_hung) {
            self.note_hung_destroy();
        }
        if let Err(failure) = finished
            && (is_sound || !self.route.is_empty() && failure.breach().is_some())
            && !failure.is_cut_off()
        {
            let route = self.route.clone();
            let what = format!("{}, the destroy fails", self.summary_start(None));
            let script = |error_pattern| Script::after(&route, Check::DestroyFails(error_pattern));
            // An API may refuse to delete what the probe has asked it to protect.
            let is_asked_for =
                self.focus.as_deref().and_then(|path| Member::find(self.schema(), path));
            if !is_asked_for.is_some_and(is_guarded) || failure.breach().is_some() {
                self.note_error(Kind::DeleteFails, Severity::Medium, what, &failure, script);
            }
        }
        self.symptoms
    }

    fn note_hung_destroy(&mut self) {
        let limit = self.trial.timeout(None);
        let summary = format!(
            "{}, the destroy has not ended after {} s, though the example's does.",
            self.summary_start(None),
            limit.as_secs()
        );
        let script = Script::after(&self.route, Check::DestroyHangs(limit));
        self.note_symptom(
            Kind::DeleteFails,
            Severity::Medium,
            self.focus.clone(),
            summary,
            script,
        )
        .behaviour = Some(Behaviour::OutlivesDelete);
    }
}

pub(super) fn has_null(arguments: &Arguments) -> bool {
    arguments
        .values()
        .flat_map(Term::leaves)
        .any(|leaf| leaf.as_plain().is_some_and(Value::is_null))
}

/// The telling part of an error.
fn quote(error: &str) -> String {
    let error = error.find("panic: ").map_or(error, |at| &error[at..]);
    let ends = [" goroutine ", " [signal ", " This is a fault in the provider"];
    let error = ends.iter().fold(error, |text, end| text.split(end).next().unwrap_or(text));
    shortened(error.trim_start_matches("Provider broke the contract: "), QUOTED)
}
