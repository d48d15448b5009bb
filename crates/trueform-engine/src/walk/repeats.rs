//! Arguments that an object does not take as they are sent, so that their change would only repeat.
//!
//! An apply finds them by reading an object back, and notes a digest of each. A plan looks for the
//! same differences, so an edit or drift of the argument matches no note.

use trueform_contract::{Block, Nesting, Object, check_result};
use trueform_state::RepeatNote;
use trueform_value::{Path, Step, Value};

use super::{Outcome, Proposal, ResourceInstance, propose_keeping};
use crate::digest;

/// One argument in which a proposal differs from the object.
#[derive(PartialEq)]
pub(crate) struct Difference {
    pub(crate) path: Path,
    configured: Value,
    planned: Value,
    found: Value,
    /// It cannot be changed in place.
    pub(crate) replaces: bool,
}

impl Difference {
    /// What is configured, or else the provider's default. It has no marks.
    pub(crate) fn sent(&self) -> &Value {
        if self.configured.is_null() { &self.planned } else { &self.configured }
    }

    /// What the object has. It has no marks.
    pub(crate) fn found(&self) -> &Value {
        &self.found
    }

    /// The note that a later plan matches if it meets this same difference.
    pub(crate) fn note(&self, updated: bool) -> Option<RepeatNote> {
        let digest = digest::new(&self.values())?;
        Some(RepeatNote { argument: self.path.to_string(), digest, updated })
    }

    /// The one of `notes` that was made of this same difference.
    pub(crate) fn find_in<'n>(&self, notes: &'n [RepeatNote]) -> Option<&'n RepeatNote> {
        let argument = self.path.to_string();
        notes.iter().find(|it| it.argument == argument && digest::is_of(&it.digest, &self.values()))
    }

    fn values(&self) -> [&Value; 3] {
        [&self.configured, &self.planned, &self.found]
    }
}

/// Proposes again without each difference that forces a replacement and `is_repeat`, until none is
/// left. It gives the last proposal, and the differences that it goes without.
pub(crate) async fn hold_back(
    instance: &ResourceInstance<'_>,
    prior: &Object,
    arguments: &Value,
    mut proposal: Proposal,
    is_repeat: impl Fn(&Difference) -> bool,
) -> Outcome<(Proposal, Vec<Difference>)> {
    let mut held: Vec<Difference> = Vec::new();
    while proposal.replaces(&prior.value) {
        let mut more = differences(&instance.remote.schema.block, &prior.value, &proposal);
        more.retain(|it| {
            it.replaces && is_repeat(it) && held.iter().all(|old| old.path != it.path)
        });
        if more.is_empty() {
            break;
        }
        held.extend(more);
        let paths: Vec<_> = held.iter().map(|it| it.path.clone()).collect();
        proposal = propose_keeping(instance, prior, arguments, &paths).await?;
    }
    Ok((proposal, held))
}

/// The arguments that `proposal` is known to change. One that is not wholly known, or that holds a
/// write-only value, is left out: nothing can show that it repeats.
pub(crate) fn differences(schema: &Block, prior: &Value, proposal: &Proposal) -> Vec<Difference> {
    let objects = [&proposal.arguments, &proposal.object.value, prior].map(Value::unmarked);
    let [configured, planned, found] = &objects;
    let violations = check_result(schema, planned, found).into_iter();
    let mut paths: Vec<_> =
        violations.filter_map(|it| argument_at(schema, it.path.steps(), &objects)).collect();
    paths.sort_by(Path::order);
    paths.dedup();

    let storable = schema.without_write_only(configured);
    let difference = |path: Path| {
        let steps = path.steps();
        let configured = configured.at(steps)?;
        if !configured.is_wholly_known() || storable.at(steps) != Some(configured) {
            return None;
        }
        let overlaps = |other: &Path| other.starts_with(&path) || path.starts_with(other);
        Some(Difference {
            configured: configured.clone(),
            planned: planned.at(steps)?.unknown_as_null(),
            found: found.at(steps)?.clone(),
            replaces: proposal.replace_paths.iter().any(overlaps),
            path,
        })
    };
    paths.into_iter().filter_map(difference).collect()
}

/// The argument that `steps` lead into. A nested block counts as one, unless each of `objects` has
/// exactly one of it: among several, the server may have changed which is which.
fn argument_at(mut schema: &Block, mut steps: &[Step], objects: &[Value]) -> Option<Path> {
    let mut path = Path::root();
    loop {
        let (step, rest) = steps.split_first()?;
        let name = step.name()?;
        if schema.attributes().get(name).is_some_and(|it| !it.presence.is_configurable()) {
            return None;
        }
        path = path.attr(name);
        let all = |test: fn(&Value) -> bool| {
            objects.iter().all(|it| it.at(path.steps()).is_some_and(test))
        };
        match (schema.nested_in(name), rest) {
            (Some((Nesting::Single | Nesting::Group, inner)), [_, ..])
                if all(|it| it.as_entries().is_some()) =>
            {
                (schema, steps) = (inner, rest);
            }
            (Some((Nesting::List, inner)), [index, rest @ ..])
                if !rest.is_empty()
                    && all(|it| it.as_elements().is_some_and(|it| it.len() == 1)) =>
            {
                path = path.join(index.clone());
                (schema, steps) = (inner, rest);
            }
            _ => return Some(path),
        }
    }
}
