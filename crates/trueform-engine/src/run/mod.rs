//! One walk of a program: the values found so far, and the tasks that every kind of walk shares.
//!
//! Validating, planning and applying differ only in what they do with managed resources and data
//! sources, so each supplies that part.

mod conditions;
mod ephemeral;
mod expansion;
mod explain;
mod files;
mod functions;
mod ignore;
mod instance;
mod own_block;
mod proposal;
mod redact;
mod scope;
mod site;
mod subject;
mod values;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use foldhash::{HashMap, HashSet};
use tokio::sync::{Semaphore, SemaphorePermit};
use trueform_contract::{Presence, Provider, Reply};
use trueform_lang::{Environment, Phase};
use trueform_state::{ModuleAddress, ObjectAddress, ProviderAddress};
use trueform_value::{Code, Diagnostic, Diagnostics, Text, Value};

pub(crate) use conditions::Checks;
pub(crate) use expansion::{Each, Expansion};
pub(crate) use instance::ModuleInstance;
pub(crate) use own_block::OwnBlock;
pub(crate) use proposal::Proposal;
pub(crate) use redact::redact_stored;
pub(crate) use scope::Place;
pub(crate) use site::{Site, Sites};
pub(crate) use subject::{Subject, unmarked};

use crate::graph::{Graph, Status};
use crate::program::{Program, ProviderNode, Task};
use crate::{Engine, Event, Operation, Variables, Verb};

/// A failure. It is empty when the cause has been reported already.
pub(crate) type Outcome<T = ()> = Result<T, Diagnostics>;

pub(crate) struct Run<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) program: &'a Program<'a>,
    pub(crate) phase: Phase,
    /// The walk makes nothing new, so an unknown `count` or a failed condition need not stop it.
    pub(crate) is_lenient: bool,
    /// A `check` that cannot be evaluated stops even a lenient walk.
    pub(crate) has_strict_checks: bool,
    pub(crate) root: Rc<ModuleInstance>,
    /// The root outputs found so far, marked.
    pub(crate) outputs: RefCell<BTreeMap<Text, Value>>,
    /// The root outputs that are not to be evaluated again.
    pub(crate) planned_outputs: RefCell<HashMap<Text, Value>>,
    pub(crate) checks: RefCell<Checks>,
    variables: &'a Variables,
    pub(crate) environment: Environment,
    reads: RefCell<files::ReadsByNode>,
    /// The instances of each module, in address order.
    instances: RefCell<Vec<Vec<Rc<ModuleInstance>>>>,
    instance_count: RefCell<expansion::InstanceCount>,
    /// The bytes of expressions that long searches for an explanation have read.
    explained: Cell<usize>,
    providers: RefCell<HashMap<ProviderAddress, Arc<dyn Provider>>>,
    /// Marked. Any reply may quote their secrets.
    provider_settings: RefCell<Vec<Value>>,
    leases: ephemeral::Leases,
    permits: Semaphore,
    diagnostics: RefCell<Diagnostics>,
}

impl<'a> Run<'a> {
    pub(crate) fn new(
        engine: &'a Engine,
        program: &'a Program<'a>,
        variables: &'a Variables,
        phase: Phase,
        plan_time: Option<SystemTime>,
    ) -> Self {
        let root = ModuleInstance::root(program);
        let mut instances = vec![Vec::new(); program.modules.len()];
        instances[0].push(root.clone());
        Self {
            engine,
            program,
            phase,
            is_lenient: matches!(phase, Phase::Validate | Phase::Console),
            has_strict_checks: false,
            root,
            outputs: RefCell::default(),
            planned_outputs: RefCell::default(),
            checks: RefCell::new(Checks::new(program)),
            variables,
            environment: Environment::new(engine.base_dir.clone(), phase, plan_time),
            reads: RefCell::default(),
            instances: RefCell::new(instances),
            instance_count: RefCell::default(),
            explained: Cell::default(),
            providers: RefCell::default(),
            provider_settings: RefCell::default(),
            leases: ephemeral::Leases::default(),
            permits: Semaphore::new(engine.parallelism.clamp(1, Semaphore::MAX_PERMITS)),
            diagnostics: RefCell::default(),
        }
    }

    /// Walks `graph`. Meanwhile it renews ephemeral resources, and passes on an interrupt.
    pub(crate) async fn walk<R, F: Future<Output = Outcome>>(
        &self,
        graph: &Graph<R>,
        status: &mut [Status],
        step: impl Fn(usize) -> F,
    ) {
        let interrupt = &self.engine.interrupt;
        let run = async |node| step(node).await.map_err(|errors| self.report(errors)).is_ok();
        let stop_when_asked = async {
            interrupt.triggered().await;
            self.engine.pool.stop().await;
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = stop_when_asked => {}
            () = self.renew_leases() => {}
            () = graph.walk(status, || interrupt.is_triggered(), run) => {}
        }
    }

    /// Closes what is still open, and hands over all that was said. False if that includes errors.
    pub(crate) async fn finish(&self, diagnostics: &mut Diagnostics) -> bool {
        self.close_leases().await;
        if self.engine.interrupt.is_triggered() {
            let detail = "The run stopped early, as you asked. Whatever had finished is recorded.";
            self.report(Diagnostic::error(Code::Interrupted, "Interrupted", detail));
        }
        let mut said = self.diagnostics.take();
        let failed = said.has_errors();
        // A block with many instances says the same thing for each, and the first will do.
        let gist = |d: &Diagnostic| {
            let address = d.address.clone().filter(|_| d.is_error());
            (
                d.summary.clone(),
                d.detail.clone(),
                d.span.as_ref().map(|s| format!("{s:?}")),
                address,
            )
        };
        let mut seen: HashSet<_> = diagnostics.iter().map(gist).collect();
        said.retain(|diagnostic| seen.insert(gist(diagnostic)));
        diagnostics.extend(said);
        !failed
    }

    pub(crate) fn report(&self, diagnostics: impl Into<Diagnostics>) {
        self.diagnostics.borrow_mut().extend(diagnostics.into());
    }

    /// The value of a reply with no errors. `locate` gives each diagnostic its place.
    pub(crate) fn accept<T>(
        &self,
        mut reply: Reply<T>,
        locate: impl Fn(&mut Diagnostic),
    ) -> Outcome<T> {
        if !reply.diagnostics.is_empty() {
            redact::redact(
                &mut reply.diagnostics,
                &Value::tuple(self.provider_settings.borrow().clone()),
            );
        }
        reply.diagnostics.iter_mut().for_each(&locate);
        if reply.diagnostics.has_errors() {
            return Err(reply.diagnostics);
        }
        self.report(reply.diagnostics);
        reply.value.ok_or_else(|| {
            let mut error = Diagnostic::error(
                Code::InvalidReply,
                "Provider gave no answer",
                "It gave no error either.",
            );
            locate(&mut error);
            error.into()
        })
    }

    /// A turn at calling a provider. It fails once the run has been interrupted, or has been found
    /// to have too many instances.
    pub(crate) async fn permit(&self) -> Outcome<SemaphorePermit<'_>> {
        let permit = self.permits.acquire().await.ok();
        if self.engine.interrupt.is_triggered() || self.instance_count.borrow().is_exceeded {
            return Err(Diagnostics::new());
        }
        permit.ok_or_else(Diagnostics::new)
    }

    /// Announces `work` as an operation. `id_after` finds the id in its result.
    pub(crate) async fn announce<T>(
        &self,
        verb: Verb,
        address: &ObjectAddress,
        id: Option<&str>,
        work: impl Future<Output = Outcome<T>>,
        id_after: impl Fn(&T) -> Option<&str>,
    ) -> Outcome<T> {
        let (host, began, operation) =
            (&self.engine.host, Instant::now(), Operation { verb, address, id });
        host.event(Event::Started(operation));
        let outcome = work.await;
        host.event(match &outcome {
            Ok(done) => {
                Event::Finished(Operation { id: id_after(done), ..operation }, began.elapsed())
            }
            Err(_) => Event::Failed(operation, began.elapsed()),
        });
        outcome
    }

    pub(crate) fn instances_of(&self, module: usize) -> Vec<Rc<ModuleInstance>> {
        self.instances.borrow()[module].clone()
    }

    /// Whether the module of `node` has an instance at `address`.
    pub(crate) fn has_module(&self, node: usize, address: &ModuleAddress) -> bool {
        let instances = &self.instances.borrow()[self.program.nodes[node].module];
        instances.binary_search_by(|instance| instance.address.cmp(address)).is_ok()
    }

    /// The configured provider at `address`, whose node must have run.
    pub(crate) fn provider(&self, address: &ProviderAddress) -> Outcome<Arc<dyn Provider>> {
        self.providers.borrow().get(address).cloned().ok_or_else(|| {
            Diagnostic::error(
                Code::UnknownValue,
                "Provider is not configured",
                format!("{address} is needed."),
            )
            .into()
        })
    }

    /// Runs a node that is not a managed resource or a data source.
    pub(crate) async fn shared_task(&self, node: usize) -> Outcome {
        match &self.program.nodes[node].task {
            Task::Provider(provider) => Box::pin(self.configure(node, provider)).await,
            Task::Resource(resource) => Box::pin(self.open_ephemeral(node, resource)).await,
            Task::Import(_) | Task::Orphans(_) => Ok(()),
            _ => self.reading_for(node, || self.evaluate_node(node)),
        }
    }

    async fn configure(&self, node: usize, provider: &ProviderNode) -> Outcome {
        let module = self.program.nodes[node].module;
        let ProviderNode { address, schema, template, span } = provider;
        let locate = |diagnostic: &mut Diagnostic| {
            let path = diagnostic.path.clone().unwrap_or_default();
            let found = template.as_ref().map(|template| template.span_of(path.steps()));
            diagnostic.span = found.or(span.as_ref()).cloned();
            diagnostic.address = Some(address.to_string());
        };
        let Some(instance) = self.instances_of(module).pop() else { return Ok(()) };
        let config = match template {
            Some(template) => {
                let marked =
                    self.reading_for(node, || template.evaluate(&self.place(&instance)))?;
                self.provider_settings.borrow_mut().push(schema.block.mark_sensitive(&marked));
                marked.unmarked()
            }
            None if self.phase == Phase::Validate => return Ok(()),
            None => {
                let mut members = schema.block.attributes().iter();
                if let Some((name, _)) = members.find(|(_, a)| a.presence == Presence::Required) {
                    let detail = format!("Add a provider block that sets {name:?}.");
                    let error = Diagnostic::error(
                        Code::InvalidConfiguration,
                        "Provider needs configuration",
                        detail,
                    );
                    return self.accept(error.into(), locate);
                }
                schema.block.empty_value()
            }
        };
        if self.phase == Phase::Validate {
            let provider = self.engine.pool.require(&address.source)?.provider;
            return self.accept(provider.validate_provider(config).await, locate).map(drop);
        }
        let mut diagnostics = Diagnostics::new();
        let value = self.engine.pool.configure(address, config, &mut diagnostics).await;
        let configured = self.accept(Reply::new(value, diagnostics), locate)?;
        self.providers.borrow_mut().insert(address.clone(), configured);
        Ok(())
    }
}

/// Every success, or else every failure.
pub(crate) fn gather<T>(outcomes: impl IntoIterator<Item = Outcome<T>>) -> Outcome<Vec<T>> {
    let (mut done, mut failure) = (Vec::new(), None::<Diagnostics>);
    for outcome in outcomes {
        match outcome {
            Ok(item) => done.push(item),
            Err(errors) => failure.get_or_insert_default().extend(errors),
        }
    }
    failure.map_or(Ok(done), Err)
}
