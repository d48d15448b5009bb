//! What a plan's changes mean for every object that has a `replace_triggered_by`, also for those that
//! it leaves out. Once the source of a trigger has been applied, no later plan could tell.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use trueform_state::{InstanceAddress, ObjectAddress, Record};
use trueform_value::{Code, Diagnostic};

use super::Planner;
use super::triggers::Source;
use crate::plan::{Action, OwedTrigger, PlanMode};
use crate::selection::flags_for;
use crate::walk::Each;

impl Planner<'_> {
    /// Lists the triggers that the apply must note as it fires them. It also settles the doubts
    /// that the refresh has answered, and warns of each source that is created again.
    pub(super) fn review_triggers(&self) {
        let program = self.walk.program;
        let mut resources = program.nodes.keys().filter_map(|node| program.resource(node));
        if self.walk.context.as_terraform
            || resources.all(|it| it.config.lifecycle.replace_triggered_by.is_empty())
        {
            return;
        }
        self.confirm_triggers();
        if self.options.mode == PlanMode::Destroy {
            return;
        }
        let recreated = self.recreated();
        let mut owed = Vec::new();
        let mut untriggered: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (address, record) in self.state.objects.iter().filter(|it| it.0.deposed.is_none()) {
            let instance = &address.instance;
            let action = self.draft.borrow().changes.get(instance).map(|change| change.action);
            if matches!(action, Some(Action::Create | Action::Delete)) {
                continue;
            }
            for source in self.sources_of(instance) {
                if self.fires(&source) {
                    owed.push(OwedTrigger {
                        instance: instance.clone(),
                        cause: source.address.clone(),
                    });
                }
                if !action.is_some_and(Action::replaces)
                    && (recreated.contains(&source.address) || self.was_gone(&source, record))
                {
                    untriggered.entry(source.address).or_default().insert(instance);
                }
            }
        }
        for (source, dependents) in untriggered {
            self.walk.reporter.report(recreation_warning(&source, dependents));
        }
        self.draft.borrow_mut().triggers = owed;
    }

    /// Ends the doubt of each note whose source the refresh has found changed. Any plan must, since
    /// it stores what it has read, and no later one would see a difference.
    fn confirm_triggers(&self) {
        for (address, _) in self.state.objects.iter().filter(|it| is_in_doubt(it.1)) {
            if self.sources_of(&address.instance).iter().any(|source| self.has_drifted(source)) {
                self.draft.borrow_mut().confirmed_triggers.push(address.clone());
            }
        }
    }

    /// What the triggers of a stored instance name. One that is wrong is reported with its block.
    fn sources_of(&self, instance: &InstanceAddress) -> Vec<Source> {
        let program = self.walk.program;
        let evaluator = &self.walk.evaluator;
        let Some(node) = program.node_of_instance(instance) else { return Vec::new() };
        let Some(resource) = program.resource(node) else { return Vec::new() };
        let Some(module) = evaluator.modules.find(program.nodes[node].module, &instance.module)
        else {
            return Vec::new();
        };
        let each = Each { key: instance.key.clone(), value: None };
        let scope = evaluator.context_in(&module).with_each(&each);
        let triggers = resource.config.lifecycle.replace_triggered_by.iter();
        triggers.filter_map(|trigger| self.source_of(scope, trigger).ok()?).collect()
    }

    /// The instances that the refresh has found gone and the plan creates, by each of their names.
    fn recreated(&self) -> HashSet<InstanceAddress> {
        let draft = self.draft.borrow();
        let creates = draft.changes.iter().filter(|change| change.action == Action::Create);
        let was_stored = |address: &&ObjectAddress| self.state.objects.contains_key(address);
        let again = creates.map(|change| &change.address).filter(was_stored);
        again.flat_map(|address| OwedTrigger::causes_for(&address.instance)).collect()
    }

    /// Whether the plan creates a `source` which had left the state before, as its `dependent` shows.
    fn was_gone(&self, source: &Source, dependent: &Record) -> bool {
        let draft = self.draft.borrow();
        draft.changes.get(&source.address).is_some_and(|change| change.action == Action::Create)
            && !source.is_every_instance
            && dependent.dependencies.contains(&source.address.block())
    }
}

fn is_in_doubt(record: &Record) -> bool {
    record.notes.triggered.as_ref().is_some_and(|note| note.is_in_doubt)
}

fn recreation_warning(
    source: &InstanceAddress,
    dependents: BTreeSet<&InstanceAddress>,
) -> Diagnostic {
    let dependents: Vec<_> = dependents.into_iter().collect();
    let detail = format!(
        "{source} was gone, and is created again. A create fires no replace_triggered_by, so the \
         objects that name it there stay as they are. To replace them too, add:\n  {}",
        flags_for("-replace", &dependents)
    );
    Diagnostic::warning(Code::Trigger, "The source of a trigger is created again", detail)
}
