//! Shrinking a symptom to its smallest steps, and showing it a second time.

use trueform_state::Mode;

use super::Symptom;
use crate::examples::Example;
use crate::term::{Member, with};
use crate::trials::{Check, Fixtures, Script, Session, Step, Trial, WatchedEngine};

/// Shows symptoms of one example again, each time on a new object.
pub(crate) struct Confirmer<'a> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) watched_engine: &'a mut WatchedEngine,
    pub(crate) fixtures: &'a Fixtures,
    pub(crate) example: &'a Example,
}

impl Confirmer<'_> {
    /// Whether `script` shows its fault. That is enough for a symptom that only adds an attribute to
    /// a finding.
    pub(crate) async fn shows(&mut self, script: &Script) -> bool {
        let mut trial = Trial::new(self.session, self.watched_engine, self.fixtures, self.example);
        let is_shown = trial.shows(script).await;
        // What cannot be destroyed is listed.
        drop(trial.finish().await);
        is_shown
    }

    /// Shrinks the script of a symptom that its finding will show, and says whether it still shows
    /// the fault. The last run is on fixtures that no other trial has touched, as in `reproduce`.
    pub(crate) async fn shrink_and_show(&mut self, symptom: &mut Symptom) -> bool {
        let has_shown = self.shrink(symptom).await;
        let Ok(mut needed) = self.session.folder.closure(&self.example.needs) else { return false };
        needed.retain(|fixture| fixture.name.mode == Mode::Managed);
        // A fixture with the example's own name cannot exist twice.
        if needed.is_empty() || needed.iter().any(|fixture| fixture.is_as_written()) {
            return has_shown || self.shows(&symptom.script).await;
        }
        let Ok(fresh) = Fixtures::build(self.session, self.watched_engine, self.example).await
        else {
            return false;
        };
        fresh.learn_from(self.fixtures);
        let mut on_fresh = Confirmer {
            session: self.session,
            watched_engine: self.watched_engine,
            fixtures: &fresh,
            example: self.example,
        };
        let is_shown = on_fresh.shows(&symptom.script).await;
        fresh.clear(self.session, self.watched_engine).await;
        is_shown
    }

    /// It is true if a smaller script was found, which has then been seen to show the fault.
    async fn shrink(&mut self, symptom: &mut Symptom) -> bool {
        if !is_self_evident(&symptom.script.check) {
            return false;
        }
        let mut has_shrunk = false;
        while let Some(shorter) = without_first_step(&symptom.script)
            && self.shows(&shorter).await
        {
            symptom.script = shorter;
            has_shrunk = true;
        }
        let example = self.example;
        let blamed = symptom.attribute.as_deref().and_then(|path| path.split('.').next());
        for member in Member::inputs(&example.schema.block) {
            if Some(&**member.name) == blamed {
                continue;
            }
            // Only what the probe has itself added or changed goes: the example's own arguments may
            // be what keeps the object away from others.
            let mut simpler = symptom.script.clone();
            for arguments in simpler.configs() {
                *arguments =
                    with(arguments, member.name, example.arguments.get(member.name).cloned());
            }
            if simpler != symptom.script && self.shows(&simpler).await {
                symptom.script = simpler;
                has_shrunk = true;
            }
        }
        has_shrunk
    }
}

/// Whether the check shows a fault whatever came before it. An empty plan, say, does not.
fn is_self_evident(check: &Check) -> bool {
    matches!(
        check,
        Check::ApplyFails(..)
            | Check::PlanFails(..)
            | Check::DestroyFails(_)
            | Check::Changes(..)
            | Check::Creates(_)
    )
}

/// The script without a first apply that only leads up to another.
fn without_first_step(script: &Script) -> Option<Script> {
    let is_redundant = match &script.steps[..] {
        [Step::Apply(first, _), Step::Apply(second, _), ..] => first == second,
        [Step::Apply(..)] => matches!(script.check, Check::ApplyFails(..)),
        _ => false,
    };
    if !is_redundant {
        return None;
    }
    Some(Script { steps: script.steps[1..].into(), check: script.check.clone() })
}
