//! Which users hold which objects, and in what way.
//!
//! A user holds an object when one of its arguments is that object's id. An API that refused to
//! delete an object which was held in some way will refuse again for another that is held in it.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};
use trueform_contract::Presence;
use trueform_value::Value;

use crate::applying::Applier;
use crate::graph::{Status, Statuses};
use crate::leaves;
use crate::order::{Step, StepId};
use crate::plan::{Action, Change, ChangeId};
use crate::record::object_of;
use crate::walk::propose;

/// One way of holding an object: a user's provider and type, and a place in its arguments. It is a
/// digest, because a state notes these and the place could name a part of a secret.
pub(super) type Way = String;

/// What users hold of the objects in question, before this run and after it.
#[derive(Default)]
pub(super) struct Holds {
    /// For each id, the ways in which users that are updated held it.
    pub(super) before: HashMap<String, BTreeSet<Way>>,
    /// For each id and way, the changes whose objects will hold it so.
    pub(super) after: HashMap<(String, Way), Vec<ChangeId>>,
}

fn way(user: &Change, place: &str) -> Way {
    let type_name = &user.resource().type_name;
    format!("{:.12x}", Sha256::digest(format!("{} {type_name} {place}", user.provider.source)))
}

impl Applier<'_> {
    /// How the objects of `users`, which are updates or idle changes, hold any of `ids`.
    pub(super) async fn holds(
        &self,
        users: impl Iterator<Item = ChangeId>,
        ids: &HashSet<&str>,
        statuses: &Statuses<StepId>,
    ) -> Holds {
        let mut holds = Holds::default();
        for change_id in users {
            let user = self.plan.change(change_id);
            let pool = self.walk.context.pool;
            let Ok(schema) = pool.resource_schema(&user.provider.source, user.resource()) else {
                continue;
            };
            let outcome = self.outcome_of(change_id, statuses).await;
            for (name, before) in user.before.as_entries().into_iter().flat_map(|all| all.iter()) {
                let attribute = schema.block.attributes().get(name);
                let presence = attribute.map_or(Presence::Optional, |it| it.presence);
                if !presence.is_configurable() || &**name == "id" {
                    continue;
                }
                let after = outcome.as_ref().and_then(|outcome| outcome.get(name));
                // An argument that the provider fills in may only mirror the one that counts.
                let is_mirror = presence.is_computed()
                    && after.is_none_or(|after| !after.is_wholly_known() || after == before);
                if user.action == Action::Update && !is_mirror {
                    for (id, way) in held_in(user, name, before, ids) {
                        holds.before.entry(id).or_default().insert(way);
                    }
                }
                let Some(after) = after else { continue };
                for held in held_in(user, name, after, ids) {
                    holds.after.entry(held).or_default().push(change_id);
                }
            }
        }
        holds
    }

    /// What an object will be once its change is done, as far as is known. `None` if it failed.
    async fn outcome_of(&self, change_id: ChangeId, statuses: &Statuses<StepId>) -> Option<Value> {
        let planned = || self.plan.change(change_id).after.clone();
        match self.write_status(change_id, statuses) {
            Status::Failed => None,
            Status::Done => {
                Some(self.late.borrow().written.get(&change_id).cloned().unwrap_or_else(planned))
            }
            Status::Waiting => {
                Some(self.plan_again(change_id, statuses).await.unwrap_or_else(planned))
            }
        }
    }

    /// Plans an update with the ids of this run's new objects, if all that it reads is done.
    async fn plan_again(&self, change_id: ChangeId, statuses: &Statuses<StepId>) -> Option<Value> {
        let change = self.plan.change(change_id);
        let Step::Write { node, .. } = self.steps.get(self.steps.write_of(change_id)?)? else {
            return None;
        };
        if statuses[self.steps.expand_of(node)?] != Status::Done {
            return None;
        }
        let instances = self.instances_of(node).ok()?;
        let instance = instances.find(&change.address.instance)?;
        let record = self.plan.prior_record(change)?;
        let prior = object_of(&instance.remote.schema, record, change.before.clone());
        let proposal = propose(instance, &prior, &instance.arguments().ok()?).await.ok()?;
        Some(proposal.object.value)
    }
}

/// Each of `ids` in one argument of `user`, with the way in which it is held.
fn held_in(user: &Change, name: &str, argument: &Value, ids: &HashSet<&str>) -> Vec<(String, Way)> {
    let mut held = Vec::new();
    leaves::visit(name, argument, &mut |leaf| {
        if ids.contains(leaf.text) {
            held.push((leaf.text.to_owned(), way(user, leaf.place)));
        }
    });
    held
}
