//! Experiments that move between two configurations.

use trueform_contract::Presence;
use trueform_engine::{Action, Change};
use trueform_value::{Text, Type, Value};

use super::run::{ApplyOutcome, ExperimentRun, has_null};
use crate::compare::canonical_text;
use crate::examples::naming::Naming;
use crate::inputs::VariationKind;
use crate::meaning::is_time;
use crate::report::{Behaviour, Kind, Severity};
use crate::term::{Arguments, Member, Term, is_zero};
use crate::trials::{Check, Failure, Script, Slot, Stage, Step};
use crate::words::is_named;

/// Outputs that name an object for life.
const LASTING: &str = "id uid uuid guid arn urn link created creation serial";
/// Inputs that steer the provider, and that no API would give back.
const LOCAL: &str = "timeout version trigger keeper ignore wait retry debug password secret token \
    key seed data wo on";

/// An object as a fresh create leaves it, to hold other routes to the same configuration against.
#[derive(Clone, Default)]
pub(super) struct Control {
    stored: Option<Value>,
    imported: Option<Value>,
}

/// What became of a variation.
pub(super) enum MoveOutcome {
    /// It can be created, and perhaps be reached from the other configuration too.
    Accepted {
        is_reachable: bool,
    },
    Refused(Failure),
    Faulty,
    CutOff,
}

impl ExperimentRun<'_> {
    /// Creates `to`, goes to `from`, and comes back.
    pub(super) async fn round_trip(
        &mut self,
        from: &Arguments,
        to: &Arguments,
        how: VariationKind,
    ) -> MoveOutcome {
        match self.apply_and_replan(to).await {
            ApplyOutcome::Settled(_) => {}
            ApplyOutcome::Refused(failure) => {
                if has_null(to) && failure.text().contains("Value Conversion Error") {
                    let what = format!(
                        "{}, the provider cannot hold the null",
                        self.summary_start(Some(to))
                    );
                    let script = |error_pattern| {
                        Script::after(&[], Check::ApplyFails(to.into(), error_pattern))
                    };
                    self.note_error(Kind::NullOrEmpty, Severity::Low, what, &failure, script);
                } else if failure.stage == Stage::Apply {
                    self.after_refusal(to, &failure).await;
                } else {
                    self.check_documented(to, &failure);
                }
                return MoveOutcome::Refused(failure);
            }
            ApplyOutcome::Faulty => return MoveOutcome::Faulty,
            ApplyOutcome::CutOff => return MoveOutcome::CutOff,
        }
        if how == VariationKind::Respelled {
            self.check_caseless_id(from).await;
        }
        let is_plain =
            matches!(how, VariationKind::Other | VariationKind::Zero | VariationKind::Unset);
        let control = if is_plain { self.control(to).await } else { Control::default() };
        let is_example = is_plain && *from == self.example.arguments;
        let theirs = if is_example { self.known.control.clone() } else { Control::default() };
        let is_reachable = match self.update(from, &theirs, how).await {
            Some(action) if action.replaces() => true,
            back => {
                (back == Some(Action::Update) || self.restart(from).await)
                    && self.update(to, &control, how).await.is_some()
            }
        };
        if is_plain {
            self.check_refused_updates();
        }
        MoveOutcome::Accepted { is_reachable }
    }

    /// Gives `later`, which is a configuration known to work but for an unknown in it, to a create
    /// and, if there is a `from`, to an update.
    pub(super) async fn with_unknown(&mut self, from: Option<&Arguments>, later: &Arguments) {
        let mut outcome = self.apply_and_replan(later).await;
        if let Some(from) = from
            && matches!(outcome, ApplyOutcome::Settled(_))
        {
            if !matches!(self.apply_and_replan(from).await, ApplyOutcome::Settled(_)) {
                return;
            }
            outcome = self.apply_and_replan(later).await;
        }
        let ApplyOutcome::Refused(failure) = outcome else { return };
        let text = failure.text().to_lowercase();
        let deliberate_refusals = ["must be known", "cannot be unknown", "must not be unknown"];
        let is_in_plan = failure.stage == Stage::Plan || self.route.is_empty();
        if is_in_plan && !deliberate_refusals.iter().any(|phrase| text.contains(phrase)) {
            let route = self.route.clone();
            let what = format!(
                "{}, it fails though the known value works",
                self.summary_start(Some(later))
            );
            let script = |error_pattern| {
                Script::after(&route, Check::ApplyFails(later.into(), error_pattern))
            };
            self.note_error(Kind::UnknownMishandled, Severity::Medium, what, &failure, script);
        }
    }

    pub(super) async fn control(&mut self, config: &Arguments) -> Control {
        let stored = self.trial.object(Slot::Main);
        let imported = self.import_and_plan(config).await;
        for name in config.keys() {
            let [ours, theirs] =
                [&stored, &imported].map(|object| self.compared(object.as_ref(), name));
            if ours == theirs && ours.is_some_and(|ours| !ours.is_empty()) {
                self.known.shown_by_import.entry(name.clone()).or_default().extend(theirs);
            }
        }
        Control { stored, imported }
    }

    /// Applies `to` over the present object. It gives the action, if the object is fit to go on with.
    async fn update(
        &mut self,
        to: &Arguments,
        control: &Control,
        how: VariationKind,
    ) -> Option<Action> {
        let from = self.route.last()?.clone();
        self.trial.copy(Slot::Main);
        let change = match self.apply_and_replan(to).await {
            ApplyOutcome::Settled(change) => change,
            ApplyOutcome::Refused(failure) => {
                self.after_refused_update(to, failure).await;
                return None;
            }
            ApplyOutcome::Faulty | ApplyOutcome::CutOff => return None,
        };
        let member = match self.focused_member() {
            Some(member) if !change.action.replaces() => Text::from(member),
            _ => return Some(change.action),
        };
        if change.action == Action::Update {
            self.check_lasting_outputs(to, &change);
            let imported = match control.imported {
                Some(_) => self.import().await,
                None => None,
            };
            let seen = |object: &Option<Value>| self.compared(object.as_ref(), &member);
            let now = seen(&imported);
            let fresh = seen(&control.imported);
            let is_shown = fresh.is_some() && fresh == seen(&control.stored);
            let is_decided = to.contains_key(&member) || !self.is_computed(&member);
            // Outputs inside the member may differ between any two objects, but not from the state.
            let is_as_stored = now == seen(&self.trial.object(Slot::Main));
            if is_shown && is_decided && now.is_some() && now != fresh && !is_as_stored {
                self.lost_write(&from, to, &member, imported.as_ref()?.get(&member)?);
                return None;
            }
            if matches!(how, VariationKind::Other | VariationKind::Zero) {
                self.known.updated.extend(self.focus.clone());
            }
            if how == VariationKind::Other
                && self.known.edited.insert((member.clone(), from.contains_key(&member)))
            {
                self.check_outside_edit(&from, to, &member).await;
            }
        }
        let is_sticky = self.check_sticky(&from, to, &member, &change, control).await;
        if is_sticky { None } else { Some(change.action) }
    }

    /// One attribute of an object, in a form that depends neither on the object's name nor on the
    /// order in which an API lists things.
    pub(super) fn compared(&self, object: Option<&Value>, member: &str) -> Option<String> {
        let value = object?.get(member)?.unmarked();
        let parts = value.as_elements().unwrap_or(std::slice::from_ref(&value)).iter();
        let mut parts: Vec<_> =
            parts.map(|part| self.trial.generalise(&canonical_text(part))).collect();
        parts.sort();
        Some(if is_zero(&value) { String::new() } else { parts.join(", ") })
    }

    pub(super) fn is_declared_unreadable(&self, member: &str) -> bool {
        self.example.schema.declared.members.get(member).is_some_and(|it| it.is_unreadable)
    }

    fn is_computed(&self, member: &str) -> bool {
        Member::find(self.schema(), member).is_some_and(|member| member.presence().is_computed())
    }

    /// Reaches `to` afresh and then by way of `from`, and compares one attribute.
    fn two_routes(&self, from: &Arguments, to: &Arguments, member: &Text, slot: Slot) -> Script {
        let import = if slot == Slot::Imported { self.import_step() } else { None };
        Script::after(std::slice::from_ref(to), Check::Differs(slot, member.clone()))
            .then(import.clone())
            .then([Step::Copy(slot), Step::Destroy(Slot::Main)])
            .then([from, to].map(|arguments| Step::Apply(Slot::Main, arguments.into())))
            .then(import)
    }

    /// The plan is empty, but an import shows that the object is not as a fresh one would be.
    fn lost_write(&mut self, from: &Arguments, to: &Arguments, member: &Text, found: &Value) {
        let is_cleared = to.get(member).is_none_or(Term::is_zero);
        let kind = if is_cleared { Kind::ZeroNotSent } else { Kind::UpdateIgnored };
        let summary = format!(
            "{}, the plan is empty, but an import finds {}.",
            self.summary_start(None),
            self.shown(member, found)
        );
        let inner = Member::find(self.schema(), member).and_then(Member::nested);
        let script = if inner.is_some_and(|(_, block)| {
            block.has_attribute(&|attribute| attribute.presence.is_computed())
        }) {
            Script::after(
                &[from.clone(), to.clone()],
                Check::Differs(Slot::Imported, member.clone()),
            )
            .then([Step::Copy(Slot::Main)])
            .then(self.import_step())
        } else {
            self.two_routes(from, to, member, Slot::Imported)
        };
        let behaviour =
            if is_cleared { Behaviour::ResistsClearing } else { Behaviour::IgnoresUpdate };
        self.note_symptom(kind, Severity::High, self.focus.clone(), summary, script).behaviour =
            Some(behaviour);
    }

    /// It is true if the object has been replaced in order to tell.
    async fn check_sticky(
        &mut self,
        from: &Arguments,
        to: &Arguments,
        member: &Text,
        change: &Change,
        control: &Control,
    ) -> bool {
        let stored = self.trial.object(Slot::Main);
        let [was, is, fresh] = [Some(&change.before), stored.as_ref(), control.stored.as_ref()]
            .map(|object| self.compared(object, member));
        let is_removed = from.contains_key(member) && !to.contains_key(member);
        let is_clock = fresh.as_ref().is_some_and(|fresh| is_time(fresh.trim_matches('"')));
        let declared = self.example.schema.declared.members.get(&**member);
        if !is_removed
            || declared.is_some_and(|declared| declared.is_sticky)
            || !self.is_computed(member)
            || was != is
            || fresh.is_none()
            || fresh == is
            || is_clock
        {
            return false;
        }
        let values = [&stored, &control.stored]
            .map(|object| object.as_ref()?.get(member).map(|value| self.shown(member, value)));
        let [Some(kept), Some(default)] = values else { return false };
        let summary = format!(
            "{}, it stays {kept}, where a new object has {default}.",
            self.summary_start(None)
        );
        // A value that the server picks anew for each object has no default to go back to.
        if self.restart(to).await
            && self.compared(self.trial.object(Slot::Main).as_ref(), member) == fresh
        {
            let script = self.two_routes(from, to, member, Slot::Main);
            self.note_symptom(
                Kind::Sticky,
                Severity::Low,
                Some(member.to_string()),
                summary,
                script,
            )
            .behaviour = Some(Behaviour::ResistsClearing);
        }
        true
    }

    /// The copy of the state is from before the update, which to it was made outside.
    async fn check_outside_edit(&mut self, from: &Arguments, to: &Arguments, member: &Text) {
        let Some(input) = Member::find(self.schema(), member) else { return };
        let says_unread =
            ["not returned", "never returned", "write-only", "cannot be read", "not read"];
        let is_local = steers_provider(input)
            || self.is_declared_unreadable(member)
            || says_unread.iter().any(|phrase| input.description().to_lowercase().contains(phrase));
        // An import that has only shown one value may give that whatever the object has.
        let is_readable = self.known.shown_by_import.get(member).is_some_and(|values| {
            values.len() > 1
                || input.attribute().is_none_or(|attribute| attribute.ty() != Type::Bool)
        });
        let severity = match (is_readable, &self.example.naming) {
            (_, Naming::Needless) => return,
            (true, _) => Severity::Medium,
            (false, _) if self.known.is_remote && !is_local => Severity::Low,
            (false, _) => return,
        };
        let [old, new] = [Slot::Copy, Slot::Main]
            .map(|slot| self.compared(self.trial.object(slot).as_ref(), member));
        if old == new
            || !from.contains_key(member)
            || self.example.names().any(|name| name == member)
        {
            return;
        }
        if self.plans_nothing(Slot::Copy, from).await && !self.still_has(from, member).await {
            let summary = format!(
                "After {member} is changed through a copy of the state, the plan is empty."
            );
            let script =
                Script::after(std::slice::from_ref(from), Check::PlansNothing(from.into()))
                    .then([Step::Copy(Slot::Main), Step::Apply(Slot::Copy, to.into())]);
            self.note_symptom(
                Kind::OutsideMissed,
                severity,
                Some(member.to_string()),
                summary,
                script,
            )
            .cause = "outside edit".into();
        }
    }

    async fn plans_nothing(&mut self, slot: Slot, arguments: &Arguments) -> bool {
        let planned = self.trial.plan(slot, &arguments.into()).await;
        planned.is_ok_and(|change| change.action == Action::NoOp)
    }

    /// Whether an import shows `member`, and agrees with `arguments`. An edit away from them was
    /// then only another way to say the same, and left nothing to notice.
    async fn still_has(&mut self, arguments: &Arguments, member: &str) -> bool {
        let imported = self.import().await;
        self.compared(imported.as_ref(), member).is_some_and(|shown| !shown.is_empty())
            && self.plans_nothing(Slot::Imported, arguments).await
    }

    fn check_lasting_outputs(&mut self, to: &Arguments, change: &Change) {
        let Some(now) = self.trial.object(Slot::Main) else { return };
        for (name, attribute) in self.example.schema.block.attributes().iter() {
            let old = change.before.get(name).filter(|old| !old.is_null());
            let is_output = attribute.presence == Presence::Computed || &**name == "id";
            if is_output
                && is_named(name, LASTING)
                && change.after.get(name).is_some_and(Value::is_unknown)
                && old.is_some_and(|old| now.get(name) == Some(old))
            {
                let summary = format!(
                    "{}, {name} was planned as unknown, but is what it was.",
                    self.summary_start(None)
                );
                let route = &self.route[self.route.len().saturating_sub(2)..self.route.len() - 1];
                let script = Script::after(route, Check::NeedlessUnknown(to.into(), name.clone()));
                self.note_symptom(
                    Kind::NeedlessUnknown,
                    Severity::Low,
                    Some(name.to_string()),
                    summary,
                    script,
                )
                .behaviour = Some(Behaviour::Keeps);
            }
        }
    }
}

/// Whether the input may well be one that no API gives back.
pub(super) fn steers_provider(input: Member<'_>) -> bool {
    input.is_secret()
        || is_named(input.name, LOCAL)
        || input.docs().is_some_and(|docs| docs.deprecation.is_some())
        || input.attribute().is_some_and(|attribute| attribute.ty() == Type::Bool)
}
