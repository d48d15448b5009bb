//! Shrinking a suspect to its smallest steps, and showing it a second time.

use trueform_state::Mode;

use super::Suspect;
use crate::examples::Example;
use crate::lab::{Check, Lab, Rig, Script, Site, Step, Trial};
use crate::term::Member;

/// The suspect with its smallest script, if that shows the fault again.
///
/// One that `leads` its finding is shown last on fixtures that no other trial has touched, as
/// `reproduce` will. Any other only adds an attribute to a finding, so it is not shrunk.
pub(crate) async fn confirm(
    (lab, rig, site): (&Lab<'_>, &mut Rig, &Site),
    example: &Example,
    mut suspect: Suspect,
    leads: bool,
) -> Option<Suspect> {
    if !leads {
        return shows(lab, rig, site, example, &suspect.script).await.then_some(suspect);
    }
    let mut is_shown = false;
    while let Some(shorter) = without_first_step(&suspect.script)
        && shows(lab, rig, site, example, &shorter).await
    {
        suspect.script = shorter;
        is_shown = true;
    }
    let blamed = suspect.attribute.as_deref().and_then(|path| path.split('.').next());
    for member in
        Member::inputs(&example.schema.block).filter(|member| Some(&**member.name) != blamed)
    {
        let mut simpler = suspect.script.clone();
        // Only what the probe has itself added or changed goes: the example's own arguments may be
        // what keeps the object away from others.
        for arguments in simpler.configs() {
            *arguments = crate::term::with(
                arguments,
                member.name,
                example.arguments.get(member.name).cloned(),
            );
        }
        if simpler != suspect.script
            && is_self_evident(&simpler.check)
            && shows(lab, rig, site, example, &simpler).await
        {
            suspect.script = simpler;
            is_shown = true;
        }
    }
    let fixtures = lab.folder.closure(&example.needs).ok()?;
    let fixtures: Vec<_> =
        fixtures.iter().filter(|fixture| fixture.name.mode == Mode::Managed).collect();
    // A fixture with the example's own name cannot exist twice.
    if fixtures.is_empty() || fixtures.iter().any(|fixture| fixture.is_as_written()) {
        let is_shown = is_shown || shows(lab, rig, site, example, &suspect.script).await;
        return is_shown.then_some(suspect);
    }
    let fresh = Site::build(lab, rig, example).await.ok()?;
    fresh.learn_from(site);
    let is_shown = shows(lab, rig, &fresh, example, &suspect.script).await;
    fresh.clear(lab, rig).await;
    is_shown.then_some(suspect)
}

async fn shows(lab: &Lab<'_>, rig: &mut Rig, site: &Site, of: &Example, script: &Script) -> bool {
    let mut trial = Trial::new(lab, rig, site, of);
    let is_shown = trial.shows(script).await;
    // What cannot be destroyed is listed.
    drop(trial.finish().await);
    is_shown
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
    let rest = match (&script.steps[..], &script.check) {
        ([Step::Apply(one, _), rest @ ..], _) if matches!(rest.first(), Some(Step::Apply(other, _)) if other == one) => {
            rest
        }
        ([Step::Apply(..)], Check::ApplyFails(..)) => &[],
        _ => return None,
    };
    is_self_evident(&script.check)
        .then(|| Script { steps: rest.into(), check: script.check.clone() })
}
