//! The instances of a resource block, and the steps that each takes in any walk.

use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use trueform_contract::{Object, Provider};
use trueform_lang::Phase;
use trueform_state::{BlockAddress, InstanceAddress, ObjectAddress, Record};
use trueform_value::{Code, Diagnostic, Marks, Value};

use super::{Each, Expansion, ModuleInstance, Outcome, Place, Run, Subject, gather};
use crate::Verb;
use crate::config::Condition;
use crate::object::{Bookkeeping, check_storable, visible_id};
use crate::pool::contract_mode;
use crate::program::ResourceNode;

/// One instance of a resource block.
pub(crate) struct Site<'s> {
    subject: Subject<'s>,
    pub(crate) node: usize,
    pub(crate) resource: &'s ResourceNode<'s>,
    module: Rc<ModuleInstance>,
    each: Each,
    /// Made on first use, and shared by the instances of the block.
    dependencies: Rc<OnceCell<Arc<[BlockAddress]>>>,
}

impl<'s> Deref for Site<'s> {
    type Target = Subject<'s>;

    fn deref(&self) -> &Subject<'s> {
        &self.subject
    }
}

/// Every instance of a resource block, in every instance of its module.
pub(crate) struct Sites<'s> {
    run: &'s Run<'s>,
    node: usize,
    expansions: Vec<(Rc<ModuleInstance>, Expansion)>,
    /// In address order.
    pub(crate) all: Vec<Site<'s>>,
}

impl<'s> Sites<'s> {
    pub(crate) fn expand(
        run: &'s Run<'s>,
        node: usize,
        resource: &'s ResourceNode<'s>,
    ) -> Outcome<Self> {
        let expansions = run.expand(node, &resource.config.repetition, &resource.config.span)?;
        run.checks.borrow_mut().begin(node);
        let dependencies = &Rc::default();
        let all = expansions.iter().flat_map(|(module, expansion)| {
            expansion.each.iter().map(move |each| {
                let instance = InstanceAddress {
                    module: module.address.clone(),
                    resource: resource.config.name.clone(),
                    key: each.key.clone(),
                };
                let subject = Subject {
                    run,
                    address: ObjectAddress { instance, deposed: None },
                    provider_address: &resource.provider,
                    schema: resource.schema.clone(),
                    template: Some(&resource.template),
                };
                let (module, each) = (module.clone(), each.clone());
                Site {
                    subject,
                    node,
                    resource,
                    module,
                    each,
                    dependencies: Rc::clone(dependencies),
                }
            })
        });
        Ok(Self { run, node, all: all.collect(), expansions })
    }

    pub(crate) fn find(&self, address: &InstanceAddress) -> Option<&Site<'s>> {
        let at = self.all.binary_search_by(|site| site.address.instance.cmp(address)).ok()?;
        Some(&self.all[at])
    }

    /// Runs `work` on the instances, several at once, and makes the block's value of the results.
    pub(crate) async fn settle<'w, F: Future<Output = Outcome<Option<Value>>>>(
        &'w self,
        work: impl Fn(&'w Site<'s>) -> F,
    ) -> Outcome {
        let work = &work;
        let started = self.all.iter().enumerate().map(|(at, site)| async move {
            (at, Box::pin(work(site)).await.map_err(|errors| site.locate_all(errors)))
        });
        let limit = self.run.engine.parallelism.max(1);
        let mut outcomes: Vec<_> = stream::iter(started).buffer_unordered(limit).collect().await;
        outcomes.sort_by_key(|(at, _)| *at);
        let mut values = gather(outcomes.into_iter().map(|(_, outcome)| outcome))?.into_iter();
        for (module, expansion) in &self.expansions {
            module.set(self.run.program, self.node, expansion.assemble(&mut values));
        }
        Ok(())
    }
}

impl Site<'_> {
    pub(crate) fn place(&self) -> Place<'_> {
        self.run.place(&self.module).with_each(&self.each)
    }

    /// The instance's arguments, marked.
    pub(crate) fn arguments(&self) -> Outcome<Value> {
        let (schema, config) = (&self.resource.schema.block, self.resource.config);
        let evaluate = || self.resource.template.evaluate(&self.place());
        let value = self.run.reading_for(self.node, evaluate)?;
        if config.name.mode != trueform_state::Mode::Ephemeral {
            let stored = schema.without_write_only(&value);
            check_storable(&stored, schema.ty())?;
            if let Some(path) = stored.marked_paths(Marks::EPHEMERAL).into_iter().next() {
                let detail = format!("{path} is stored, and only a write-only argument is not.");
                let error =
                    Diagnostic::error(Code::SecretValue, "Ephemeral value is not allowed", detail);
                return Err(error.at_path(path).into());
            }
        }
        Ok(value)
    }

    pub(crate) async fn validate(&self, provider: &dyn Provider, arguments: &Value) -> Outcome {
        let mode = contract_mode(self.resource.config.name.mode);
        self.accept(
            provider.validate(mode, self.type_name(), arguments.unmarked()).await,
            arguments,
        )
    }

    pub(crate) fn preconditions(&self) -> Outcome {
        self.judge(
            self.place(),
            &self.resource.config.lifecycle.preconditions,
            "Precondition failed",
        )
    }

    pub(crate) fn postconditions(&self, this: &Value) -> Outcome {
        let conditions = &self.resource.config.lifecycle.postconditions;
        self.judge(self.place().with_this(this), conditions, "Postcondition failed")
    }

    fn judge(&self, place: Place<'_>, conditions: &[Condition], summary: &str) -> Outcome {
        place.judge(self.node, &self.address, conditions, summary, self.run.condition_severity())
    }

    /// How an object that has just been applied from this block is recorded.
    pub(crate) fn bookkeeping(&self) -> Bookkeeping {
        let dependencies = self.dependencies.get_or_init(|| match self.run.phase {
            Phase::Apply => self.run.program.lasting_dependencies(self.node),
            _ => self.run.program.dependencies(self.node),
        });
        Bookkeeping {
            provider: self.resource.provider.clone(),
            dependencies: dependencies.clone(),
            create_before_destroy: self.resource.create_before_destroy,
            tainted: false,
            is_triggered: false,
        }
    }

    /// Reads a data source whose arguments are wholly known.
    pub(crate) async fn read_data(&self, arguments: &Value) -> Outcome<Value> {
        let provider = self.provider()?;
        let read = async {
            let reply = provider.read_data(self.type_name(), arguments.unmarked()).await;
            let value = self.accept(reply, arguments)?;
            if value.is_null() || !value.is_wholly_known() {
                return Err(self
                    .fault(Code::InvalidReply, "read a null or unknown object", [""; 0])
                    .into());
            }
            Ok(self.marked_like(&value, arguments))
        };
        self.run.announce(Verb::Read, &self.address, None, read, visible_id).await
    }

    /// The record of a data source. It orders nothing, so it keeps no dependencies.
    pub(crate) fn data_record(&self, value: &Value) -> Outcome<Arc<Record>> {
        let bookkeeping = Bookkeeping { dependencies: Arc::default(), ..self.bookkeeping() };
        Ok(bookkeeping.record(&self.resource.schema, &Object::new(value.clone()))?)
    }
}
