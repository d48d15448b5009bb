//! The instances of a resource block, and the steps that each takes in any walk.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use trueform_config::IgnoreChanges;
use trueform_contract::{Object, Provider};
use trueform_lang::Phase;
use trueform_state::{BlockAddress, CheckStatus, InstanceAddress, Mode, ObjectAddress, Record};
use trueform_value::{Code, Diagnostic, Marks, Severity, Value};

use super::conditions::{self, ConditionKind};
use super::expansion::{self, Each, Expansion};
use super::{EvalContext, ModuleInstance, Outcome, RemoteObject, Walk, gather};
use crate::event::Verb;
use crate::leaves::attribute_of;
use crate::pool::contract_mode;
use crate::program::{NodeId, ResourceNode, Task};
use crate::record::{RecordMetadata, check_storable, visible_id};

/// Every instance of a resource block, in every instance of its module.
pub(crate) struct ResourceInstances<'w> {
    walk: &'w Walk<'w>,
    node: NodeId,
    expansions: Vec<(Rc<ModuleInstance>, Expansion)>,
    /// In address order.
    pub(crate) all: Vec<ResourceInstance<'w>>,
}

impl<'w> ResourceInstances<'w> {
    pub(crate) fn expand(
        walk: &'w Walk<'w>,
        node: NodeId,
        resource: &'w ResourceNode<'w>,
    ) -> Outcome<Self> {
        let config = resource.config;
        let expansions =
            expansion::expand(&walk.evaluator, node, &config.repetition, &config.span)?;
        let dependencies = Rc::default();
        let mut all = Vec::with_capacity(expansions.iter().map(|(_, it)| it.each.len()).sum());
        for (module, expansion) in &expansions {
            for each in &expansion.each {
                let instance = InstanceAddress {
                    module: module.address.clone(),
                    resource: config.name.clone(),
                    key: each.key.clone(),
                };
                let address = ObjectAddress { instance, deposed: None };
                all.push(ResourceInstance {
                    remote: RemoteObject::declared(walk, address, resource),
                    node,
                    resource,
                    module: module.clone(),
                    each: each.clone(),
                    dependencies: Rc::clone(&dependencies),
                });
            }
        }
        walk.evaluator.checks.expect(node, all.iter().map(ResourceInstance::address));
        Ok(Self { walk, node, all, expansions })
    }

    pub(crate) fn find(&self, address: &InstanceAddress) -> Option<&ResourceInstance<'w>> {
        let position = self.all.binary_search_by(|it| it.address().cmp(address)).ok()?;
        Some(&self.all[position])
    }

    /// Runs `work` on the instances, several at once, and makes the block's value of the results.
    /// An instance that has no object gives `None`.
    pub(crate) async fn evaluate_each<'s, F: Future<Output = Outcome<Option<Value>>>>(
        &'s self,
        work: impl Fn(&'s ResourceInstance<'w>) -> F,
    ) -> Outcome {
        let work = &work;
        let tasks = self.all.iter().enumerate().map(|(position, instance)| async move {
            let outcome = Box::pin(work(instance)).await;
            (position, outcome.map_err(|errors| instance.remote.locate_all(errors)))
        });
        let running = stream::iter(tasks).buffer_unordered(self.walk.context.parallelism);
        let mut outcomes: Vec<_> = running.collect().await;
        outcomes.sort_by_key(|(position, _)| *position);
        let mut values = gather(outcomes.into_iter().map(|(_, outcome)| outcome))?.into_iter();
        for (module, expansion) in &self.expansions {
            module.set(self.walk.program, self.node, expansion.assemble(&mut values));
        }
        Ok(())
    }
}

/// One instance of a resource block.
pub(crate) struct ResourceInstance<'w> {
    /// Its current object, whether or not that exists yet.
    pub(crate) remote: RemoteObject<'w>,
    pub(crate) node: NodeId,
    pub(crate) resource: &'w ResourceNode<'w>,
    module: Rc<ModuleInstance>,
    each: Each,
    /// Made on first use, and shared by the instances of the block.
    dependencies: Rc<OnceCell<Arc<[BlockAddress]>>>,
}

impl ResourceInstance<'_> {
    pub(crate) fn address(&self) -> &InstanceAddress {
        &self.remote.address.instance
    }

    pub(crate) fn mode(&self) -> Mode {
        self.resource.config.name.mode
    }

    pub(crate) fn eval_context(&self) -> EvalContext<'_> {
        self.remote.walk.evaluator.context_in(&self.module).with_each(&self.each)
    }

    /// The instance's arguments, marked.
    pub(crate) fn arguments(&self) -> Outcome<Value> {
        let evaluate = || self.resource.template.evaluate(&self.eval_context());
        let arguments = self.remote.walk.evaluator.reading_for(self.node, evaluate)?;
        if self.mode() == Mode::Ephemeral {
            return Ok(arguments);
        }
        let block = &self.resource.schema.block;
        let stored = block.without_write_only(&arguments);
        check_storable(&stored, block.ty())?;
        if let Some(path) = stored.marked_paths(Marks::EPHEMERAL).into_iter().next() {
            let summary = "Ephemeral value is not allowed";
            let detail = format!("{path} is stored, and only a write-only argument is not.");
            return Err(Diagnostic::error(Code::SecretValue, summary, detail).at_path(path).into());
        }
        Ok(arguments)
    }

    /// Whether `ignore_changes` names any part of the attribute that the path `argument` lies in.
    pub(crate) fn ignores(&self, argument: &str) -> bool {
        match &self.resource.config.lifecycle.ignore_changes {
            IgnoreChanges::All => true,
            IgnoreChanges::Paths(paths) => {
                let mut names = paths.iter().filter_map(|(path, _)| path.steps().first()?.name());
                names.any(|name| name == attribute_of(argument))
            }
        }
    }

    /// Has the provider check `arguments`.
    pub(crate) async fn validate(&self, arguments: &Value) -> Outcome {
        let remote = &self.remote;
        let mode = contract_mode(self.mode());
        let reply =
            remote.provider()?.validate(mode, remote.type_name(), arguments.unmarked()).await;
        remote.accept(reply, arguments)
    }

    pub(crate) fn check_preconditions(&self) -> Outcome {
        let conditions = &self.resource.config.lifecycle.preconditions;
        let kind = ConditionKind::Precondition;
        conditions::check(self.eval_context(), self.node, self.address(), kind, conditions)
    }

    pub(crate) fn check_postconditions(&self, object: &Value) -> Outcome {
        let conditions = &self.resource.config.lifecycle.postconditions;
        let scope = self.eval_context().with_self(object);
        conditions::check(
            scope,
            self.node,
            self.address(),
            ConditionKind::Postcondition,
            conditions,
        )
    }

    /// How an object that has just been applied from this block is recorded.
    pub(crate) fn metadata(&self) -> RecordMetadata {
        let walk = self.remote.walk;
        let dependencies = self.dependencies.get_or_init(|| match walk.evaluator.options.phase {
            Phase::Apply => walk.program.lasting_dependencies(self.node),
            _ => walk.program.dependencies(self.node),
        });
        RecordMetadata {
            dependencies: dependencies.clone(),
            create_before_destroy: self.resource.create_before_destroy,
            guards: if walk.context.as_terraform { Vec::new() } else { self.resource.guards() },
            ..RecordMetadata::new(self.remote.provider_address.clone())
        }
    }

    /// Reads a data source whose arguments are wholly known.
    pub(crate) async fn read_data(&self, arguments: &Value) -> Outcome<Value> {
        let remote = &self.remote;
        let read = async {
            let call = async |provider: &dyn Provider| {
                provider.read_data(remote.type_name(), arguments.unmarked()).await
            };
            let value = remote.ask(arguments, call).await?;
            if value.is_null() || !value.is_wholly_known() {
                let fault = "read a null or unknown object";
                return Err(remote.breach(Code::InvalidReply, fault).into());
            }
            Ok(remote.marked_like(&value, arguments))
        };
        remote.announce(Verb::Read, None, read, visible_id).await
    }

    /// The record of a data source. It orders nothing, so it keeps no dependencies.
    pub(crate) fn data_record(&self, value: &Value) -> Outcome<Arc<Record>> {
        let metadata = RecordMetadata::new(self.remote.provider_address.clone());
        Ok(metadata.record(&self.resource.schema, &Object::new(value.clone()))?)
    }

    /// A check's own data source fails its check with a warning, and does not stop the run. Its
    /// failed `read` then gives `None`.
    pub(crate) fn tolerate_in_check<T>(&self, read: Outcome<T>) -> Outcome<Option<T>> {
        let walk = self.remote.walk;
        let (errors, check) = match (read, walk.program.check_of(self.node)) {
            (Err(errors), Some(check)) => (errors, check),
            (read, _) => return read.map(Some),
        };
        let mut warnings = self.remote.locate_all(errors);
        if let Task::Check(block) = &walk.program.nodes[check].task {
            let address = format!("{}check.{}", self.address().module.prefix(), block.name);
            let failure = warnings.first().map(|it| format!("{}: {}", it.summary, it.detail));
            walk.evaluator.checks.note(check, address, CheckStatus::Fail, failure);
        }
        for warning in warnings.iter_mut() {
            warning.severity = Severity::Warning;
        }
        walk.reporter.report(warnings);
        Ok(None)
    }
}
