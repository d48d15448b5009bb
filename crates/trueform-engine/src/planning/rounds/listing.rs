//! What waits, as a plan lists it.

use trueform_value::Code;

use super::holds::{Held, Why};
use super::{Obstacles, cause_at};
use crate::plan::{Subject, Waiting};
use crate::program::{NodeId, Program, Task};

/// In the order of the subjects.
pub(super) fn list(program: &Program<'_>, obstacles: &Obstacles, held: &Held) -> Vec<Waiting> {
    let nodes = held.nodes.iter().filter_map(|(node, why)| Some((subject(program, *node)?, why)));
    let deletes = held.deletes.iter().map(|(object, why)| (Subject::Delete(object.clone()), why));
    let describe = |(subject, why): (Subject, &Why)| match *why {
        Why::Obstacle(node) => {
            let obstacle = &obstacles[&node];
            let mut errors = obstacle.errors.iter();
            let error = errors.find(|it| it.is_error() && it.code == Code::Provider);
            Waiting {
                subject,
                reason: obstacle.reason,
                awaits: obstacle.needs.values().cloned().collect(),
                provider_error: error.map(|error| error.summary.clone()),
            }
        }
        Why::Other(reason, node) => {
            let awaits = cause_at(program, node).into_iter().collect();
            Waiting { subject, reason, awaits, provider_error: None }
        }
    };
    let mut waiting: Vec<_> = nodes.chain(deletes).map(describe).collect();
    waiting.sort_by(|a, b| a.subject.cmp(&b.subject));
    waiting
}

/// `None` for a node that only passes values on.
fn subject(program: &Program<'_>, node: NodeId) -> Option<Subject> {
    if let Some(output) = program.root_output(node) {
        return Some(Subject::Output(output.name.clone()));
    }
    if let Task::Expand(..) = program.nodes[node].task {
        return Some(Subject::Module(program.target(node)?.module));
    }
    let provider = program.providers_of(node).next()?;
    Some(Subject::Block(program.block(node)?.clone(), provider.clone()))
}
