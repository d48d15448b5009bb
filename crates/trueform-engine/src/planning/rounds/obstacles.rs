//! Deciding that a node waits, and for what.
//!
//! A node waits only if some change of this round can end the wait. Otherwise its errors stand.

use std::collections::BTreeMap;

use foldhash::HashSet;
use trueform_config::Repetition;
use trueform_lang::{Expr, PathPart};
use trueform_state::Mode;
use trueform_value::{Code, Diagnostic, Diagnostics};

use super::exempt::is_only_in_state;
use super::{Needs, cause_at};
use crate::plan::WaitReason;
use crate::planning::Planner;
use crate::program::{NodeId, Task};
use crate::walk::{Outcome, Refusal, Sources, already_reported};

/// The nodes that the walk could not get past.
pub(in crate::planning) type Obstacles = BTreeMap<NodeId, Obstacle>;

pub(in crate::planning) struct Obstacle {
    pub(super) reason: WaitReason,
    /// If there are none, any change may help.
    pub(super) needs: Needs,
    /// What the node fails with if it does not wait. There may be nothing.
    pub(super) errors: Diagnostics,
}

impl Planner<'_> {
    /// Runs `work`, which plans `node`. If the node waits, this fails with nothing to report, so
    /// that the walk goes no further that way.
    pub(in crate::planning) async fn plan_or_wait(
        &self,
        node: NodeId,
        work: impl Future<Output = Outcome>,
    ) -> Outcome {
        let obstacle = match self.blind_refresh(node) {
            Some(obstacle) => obstacle,
            None => match work.await {
                Ok(()) => match self.draft.borrow_mut().needless.remove(&node) {
                    Some(needs) => Obstacle::optional(WaitReason::UnreadData, needs),
                    None => return Ok(()),
                },
                Err(errors) => match self.reason_to_wait(node, &errors) {
                    Some((reason, needs)) => Obstacle { reason, needs, errors },
                    None => return Err(errors),
                },
            },
        };
        self.obstacles.borrow_mut().insert(node, obstacle);
        Err(already_reported())
    }

    /// A provider that lacks a setting falls back on its defaults. It may then ask the wrong
    /// server, and find an object gone.
    fn blind_refresh(&self, node: NodeId) -> Option<Obstacle> {
        let program = self.walk.program;
        let providers = &program.nodes[node].providers;
        let has_objects = !self.scope.objects(node).is_empty();
        let refreshes = has_objects && !self.options.skip_refresh;
        let reads = refreshes || self.import_targets.borrow().contains(&node);
        if !reads || program.mode(node) != Some(Mode::Managed) {
            return None;
        }
        let &provider = providers.iter().find(|&&it| self.walk.unknown_settings(it).is_some())?;
        let needs = self.unknown_settings(providers);
        if needs.is_empty() {
            self.walk.reporter.report(never_known_warning(&program.describe(provider)));
            return None;
        }
        if self.hurried.has(node) || (has_objects && !self.can_come_first(&needs)) {
            self.walk.reporter.report(held_back_warning(&program.describe(node)));
            return None;
        }
        Some(Obstacle::optional(WaitReason::ProviderSettings, needs))
    }

    /// Why `node` can wait in place of failing with `errors`, if it can.
    fn reason_to_wait(&self, node: NodeId, errors: &Diagnostics) -> Option<(WaitReason, Needs)> {
        let all_are = |codes: &[Code]| {
            let mut errors_only = errors.iter().filter(|it| it.is_error());
            errors.has_errors() && errors_only.all(|error| codes.contains(&error.code))
        };
        let (reason, needs) = if all_are(&[Code::UnknownValue]) {
            self.unknown_instances(node)?
        } else if all_are(&[Code::Provider, Code::Unsupported]) {
            self.provider_refusal(node)?
        } else {
            return None;
        };
        if needs.is_empty() && reason != WaitReason::Deferred {
            return None;
        }
        Some((reason, needs))
    }

    /// What the instances of a block, a call or an import come from.
    fn unknown_instances(&self, node: NodeId) -> Option<(WaitReason, Needs)> {
        let program = self.walk.program;
        let (reason, exprs) = match &program.nodes[node].task {
            Task::Expand(call, _) => repeated_by(&call.repetition)?,
            Task::Resource(resource) => repeated_by(&resource.config.repetition)?,
            Task::Import(import) => {
                let keys = import.config.to.1.iter().filter_map(|part| match part {
                    PathPart::Index(key) => Some(key),
                    PathPart::Attr(_) => None,
                });
                let exprs = keys.chain(&import.config.for_each).chain([&import.config.key]);
                (WaitReason::Import, exprs.collect())
            }
            _ => return None,
        };
        let evaluator = &self.walk.evaluator;
        let mut sources = Sources::default();
        for module in evaluator.modules.instances_of(program.nodes[node].module) {
            for expr in &exprs {
                sources.add(evaluator.context_in(&module), expr, &[], None);
            }
        }
        Some((reason, self.needs(node, sources)))
    }

    /// What may make a provider that has refused `node` accept it.
    fn provider_refusal(&self, node: NodeId) -> Option<(WaitReason, Needs)> {
        let program = self.walk.program;
        let (refusal, providers) = match &program.nodes[node].task {
            Task::Provider(_) => (Refusal::Failed, &[node][..]),
            _ => (self.walk.refusal(program.block(node)?)?, &program.nodes[node].providers[..]),
        };
        let unknown = self.unknown_settings(providers);
        Some(match refusal {
            _ if !unknown.is_empty() => (WaitReason::ProviderSettings, unknown),
            // Unlike a data source, it is opened even if what it depends on has changes pending.
            Refusal::Failed if program.mode(node) == Some(Mode::Ephemeral) => {
                (WaitReason::ProviderFailure, self.changes_behind(&[node]))
            }
            Refusal::Failed => (WaitReason::ProviderFailure, self.changes_behind(providers)),
            Refusal::Deferred => (WaitReason::Deferred, self.changes_behind(&[node])),
        })
    }

    /// The changes that will make the settings of `providers` known.
    fn unknown_settings(&self, providers: &[NodeId]) -> Needs {
        let needs =
            |&provider: &NodeId| Some(self.needs(provider, self.walk.unknown_settings(provider)?));
        providers.iter().filter_map(needs).flatten().collect()
    }

    /// The changes that will make known what `node` takes from `sources`.
    fn needs(&self, node: NodeId, sources: Sources) -> Needs {
        let draft = self.draft.borrow();
        let (mut needs, idle): (Needs, Needs) =
            sources.resources.into_iter().partition(|(source, _)| draft.work.writes(*source));
        // An ephemeral resource has no change of its own.
        let is_ephemeral = |it: &NodeId| self.walk.program.mode(*it) == Some(Mode::Ephemeral);
        let mut behind: Vec<_> = idle.into_keys().filter(is_ephemeral).collect();
        if sources.are_incomplete {
            behind.push(node);
        }
        for (source, cause) in self.changes_behind(&behind) {
            needs.entry(source).or_insert(cause);
        }
        needs
    }

    /// The blocks with writes that `nodes` depend on, with no managed resource between.
    pub(super) fn changes_behind(&self, nodes: &[NodeId]) -> Needs {
        let program = self.walk.program;
        let work = &self.draft.borrow().work;
        let mut needs = Needs::new();
        let mut seen = HashSet::default();
        let mut pending = nodes.to_vec();
        while let Some(node) = pending.pop() {
            for &(on, _) in program.graph.waits(node).iter().filter(|(on, _)| seen.insert(*on)) {
                if work.writes(on) {
                    needs.extend(cause_at(program, on).map(|cause| (on, cause)));
                } else if program.mode(on) != Some(Mode::Managed) {
                    pending.push(on);
                }
            }
        }
        needs
    }

    /// Whether `needs` can be applied while an object that depends on them waits. This foresees the
    /// usual ways in which `holds` would keep them back, which saves walking the program twice.
    pub(super) fn can_come_first(&self, needs: &Needs) -> bool {
        let program = self.walk.program;
        let work = &self.draft.borrow().work;
        let is_held = |node: NodeId| {
            let is_deleted =
                |&other: &NodeId| work.removes(other) && !is_only_in_state(program, other);
            let read_after = program.resource(node).map_or(&[][..], |it| &it.read_after);
            (work.deletes_first(node) && !is_only_in_state(program, node))
                || (work.writes(node) && read_after.iter().any(is_deleted))
        };
        !needs.keys().flat_map(|&need| program.with_upstream(need)).any(is_held)
    }
}

impl Obstacle {
    /// Whether Terraform would plan the node at once.
    pub(super) fn is_optional(&self) -> bool {
        self.errors.is_empty()
    }

    fn optional(reason: WaitReason, needs: Needs) -> Self {
        Self { reason, needs, errors: Diagnostics::new() }
    }
}

fn repeated_by(repetition: &Repetition) -> Option<(WaitReason, Vec<&Expr>)> {
    match repetition {
        Repetition::Single => None,
        Repetition::Count(expr) => Some((WaitReason::Count, vec![expr])),
        Repetition::ForEach(expr) => Some((WaitReason::ForEach, vec![expr])),
    }
}

const BLIND_REFRESH: &str = "Objects are read through a provider whose settings are unknown";

fn never_known_warning(provider: &str) -> Diagnostic {
    let detail = format!(
        "No change makes the settings of {provider} known to a plan, as when they call uuid() or \
         timestamp(). So, as in Terraform, the provider may fail, or ask the wrong server. Use a \
         variable, or plantimestamp()."
    );
    Diagnostic::warning(Code::Waiting, BLIND_REFRESH, detail)
}

fn held_back_warning(block: &str) -> Diagnostic {
    let detail = "The settings need a change that cannot be made while these objects wait. So, as \
                  in Terraform, the provider may fail, or ask the wrong server. If that change is \
                  a replacement, set create_before_destroy on it.";
    Diagnostic::warning(Code::Waiting, BLIND_REFRESH, detail).about(block)
}
