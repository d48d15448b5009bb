//! The walk that makes a plan. What it does with each kind of object is in the files beside this.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use trueform_state::{InstanceAddress, Mode, ObjectAddress, Record, State};
use trueform_value::{Code, Diagnostic, Value};

use super::draft::{Draft, change_of};
use super::rounds::{Hurried, Impasse, Obstacles};
use super::scope::Scope;
use crate::graph::Status;
use crate::moves::{MovedFrom, Moves};
use crate::plan::{Action, Change, PlanMode, PlanOptions, Round};
use crate::program::{NodeId, ResourceNode, Task};
use crate::record::{decode_identity, decode_or_unknown};
use crate::selection::Selection;
use crate::walk::{ImportRequest, Outcome, ResourceInstance, ResourceInstances, Walk};
use crate::walk::{check_own_references, gather};

pub(super) struct Planner<'a> {
    pub(super) walk: &'a Walk<'a>,
    pub(super) options: &'a PlanOptions,
    pub(super) scope: Scope<'a>,
    /// The instances that `-replace` names.
    pub(super) replace: HashSet<&'a InstanceAddress>,
    /// The stored state, after moves.
    pub(super) state: &'a State,
    moves: &'a Moves<'a>,
    pub(super) moved_from: &'a MovedFrom,
    /// The old addresses of those moves. Terraform does not check them in a partial plan.
    vacated: HashSet<&'a InstanceAddress>,
    /// The imports that no instance has taken up yet.
    pub(super) imports: RefCell<HashMap<InstanceAddress, ImportRequest>>,
    /// The blocks that any import has been aimed at.
    pub(super) import_targets: RefCell<HashSet<NodeId>>,
    pub(super) draft: RefCell<Draft>,
    pub(super) obstacles: RefCell<Obstacles>,
    pub(super) hurried: &'a Hurried,
}

impl<'a> Planner<'a> {
    pub(super) fn new(
        walk: &'a Walk<'a>,
        options: &'a PlanOptions,
        scope: Scope<'a>,
        state: &'a State,
        moves: &'a Moves<'a>,
        moved_from: &'a MovedFrom,
        hurried: &'a Hurried,
    ) -> Self {
        Self {
            walk,
            options,
            scope,
            replace: options.replace.iter().collect(),
            state,
            moves,
            moved_from,
            vacated: moved_from.values().filter(|_| !walk.context.as_terraform).collect(),
            imports: RefCell::default(),
            import_targets: RefCell::default(),
            draft: RefCell::default(),
            obstacles: RefCell::default(),
            hurried,
        }
    }

    /// Walks the program. `import` is that of the `import` command. Errors go to the walk.
    /// It fails with the nodes that wait by choice, if they leave no way forward.
    pub(super) async fn run(
        self,
        import: Option<ImportRequest>,
    ) -> Result<(Draft, Round), Vec<NodeId>> {
        if let Some(request) = import {
            self.imports.borrow_mut().insert(request.address.clone(), request);
        }
        for address in self.state.objects.keys().filter(|it| self.scope.drops_data(it)) {
            self.keep(address, None);
        }
        if let Some(remainder) = &self.options.remainder {
            self.walk.evaluator.carry(&remainder.values);
            if self.options.selection == Selection::All {
                self.list_settled_objects();
            }
        }
        let graph = &self.walk.program.graph;
        let mut statuses = graph.all_waiting();
        self.walk.run(graph, &mut statuses, |node| self.step(node)).await;
        let mut round = Round {
            remainder: self.options.remainder.clone(),
            skip_refresh: self.options.skip_refresh,
            skip_repeats: self.options.skip_repeats,
            ..Round::default()
        };
        let waits = |node| self.obstacles.borrow().contains_key(&node);
        let has_failed = graph.nodes().any(|node| statuses[node] == Status::Failed && !waits(node));
        if has_failed || self.walk.context.interrupt.is_triggered() {
            return Ok((self.draft.take(), round));
        }
        match self.close_round(&mut round).await {
            Ok(()) => {
                self.show_uncovered_moves().await;
                self.review_triggers();
                self.protect_newcomers();
                self.drop_reversals_beside_deposed();
                self.report_unused_imports();
                self.report_unused_replacements(&round);
            }
            Err(Impasse::Avoidable(nodes)) => return Err(nodes),
            Err(Impasse::Refused(errors)) => self.walk.reporter.report(errors),
        }
        Ok((self.draft.take(), round))
    }

    async fn step(&self, node: NodeId) -> Outcome {
        let work = self.plan_node(node);
        if self.walk.may_wait() { self.plan_or_wait(node, work).await } else { work.await }
    }

    async fn plan_node(&self, node: NodeId) -> Outcome {
        let evaluates = self.scope.evaluates(node);
        let is_settled = self.scope.is_settled(node);
        match &self.walk.program.nodes[node].task {
            Task::Resource(resource)
                if is_settled && resource.config.name.mode != Mode::Ephemeral =>
            {
                self.walk.evaluator.restore(node);
                Box::pin(self.plan_leftovers(node, None)).await
            }
            Task::Resource(resource)
                if evaluates && resource.config.name.mode != Mode::Ephemeral =>
            {
                Box::pin(self.plan_block(node, resource)).await
            }
            Task::Import(import) if evaluates => Box::pin(self.request_imports(import)).await,
            Task::Resource(_) | Task::Orphans(_) if !self.scope.objects(node).is_empty() => {
                Box::pin(self.plan_leftovers(node, None)).await
            }
            _ if evaluates => self.walk.shared_task(node).await,
            _ => Ok(()),
        }
    }

    async fn plan_block(&self, node: NodeId, resource: &ResourceNode<'_>) -> Outcome {
        let instances = ResourceInstances::expand(self.walk, node, resource)?;
        // A partial plan answers only for the moves that it makes.
        let is_checked = |it: &&InstanceAddress| {
            self.options.selection == Selection::All || self.vacated.contains(it)
        };
        let declared = instances.all.iter().map(ResourceInstance::address).filter(is_checked);
        self.moves.check_vacated(declared, self.state, self.moved_from)?;
        if self.options.mode == PlanMode::Normal {
            check_own_references(resource, &instances)?;
            if let Some(error) = self.walk.program.latent.self_references.get(&node)
                && !instances.all.is_empty()
            {
                return Err(error.clone().into());
            }
        }
        let pending = self.pending_before(node, resource);
        let plan_instance = async |instance| {
            if !self.scope.coverage.has(ResourceInstance::address(instance)) {
                return Ok(self.stored_value(instance));
            }
            match instance.mode() {
                Mode::Data => self.plan_data(instance, &pending).await,
                _ => self.plan_managed(instance).await,
            }
        };
        let declared = instances.evaluate_each(plan_instance).await;
        let leftovers = self.plan_leftovers(node, Some(&instances)).await;
        gather([declared, leftovers]).map(drop)
    }

    /// Gives each managed object that an earlier round has dealt with a change that does nothing,
    /// since a trigger and a late delete look for the objects that stay among the changes.
    fn list_settled_objects(&self) {
        for (address, record) in &self.state.objects {
            let instance = &address.instance;
            if let Some(node) = self.walk.program.node_of_instance(instance)
                && self.scope.is_settled(node)
                && !self.scope.covers(node, address)
                && instance.resource.mode == Mode::Managed
                && let Ok(remote) = self.remote_of_stored(node, address, record)
            {
                let value = decode_or_unknown(&remote.schema, record);
                let identity = decode_identity(&remote.schema, record);
                let change = change_of(&remote, Action::NoOp, value.clone(), value);
                self.add_change(node, change.with_identities(identity.clone(), identity));
            }
        }
    }

    /// The value of an instance that the plan passes over, if it has an object.
    fn stored_value(&self, instance: &ResourceInstance<'_>) -> Option<Value> {
        let record = self.state.objects.get(&instance.remote.address)?;
        Some(decode_or_unknown(&instance.remote.schema, record))
    }

    /// Sets what the plan's state has at `address`.
    pub(super) fn keep(&self, address: &ObjectAddress, record: Option<Arc<Record>>) {
        if record.as_ref() != self.state.objects.get(address) {
            self.draft.borrow_mut().records.push((address.clone(), record));
        }
    }

    pub(super) fn add_change(&self, node: NodeId, mut change: Change) {
        change.previous_address = self.moved_from.get(&change.address.instance).cloned();
        let mut draft = self.draft.borrow_mut();
        draft.work.note(node, &change);
        draft.changes.insert(change);
    }

    fn report_unused_imports(&self) {
        if self.options.selection != Selection::All {
            return;
        }
        let mut unused: Vec<_> = self.imports.take().into_values().collect();
        unused.sort_by(|a, b| a.address.cmp(&b.address));
        for request in unused {
            self.walk.reporter.report(request.undeclared_error());
        }
    }

    fn report_unused_replacements(&self, round: &Round) {
        let changes = &self.draft.borrow().changes;
        let waiting: HashSet<_> = round.replace.iter().collect();
        let is_unused = |it: &&InstanceAddress| changes.get(it).is_none() && !waiting.contains(it);
        for address in self.options.replace.iter().filter(is_unused) {
            let detail = format!("The plan has no instance {address}. Does it need a key?");
            let warning = Diagnostic::warning(Code::Usage, "Nothing to replace", detail);
            self.walk.reporter.report(warning);
        }
    }
}
