//! One walk of a program, and the tasks that every kind of walk shares.
//!
//! Validating, planning and applying differ only in what they do with managed resources and data
//! sources, so each supplies that part.

mod carried;
mod check_results;
mod conditions;
mod ephemeral;
mod eval_context;
mod evaluator;
mod expansion;
mod files;
mod functions;
mod ignore;
mod import_requests;
mod modules;
mod outcome;
mod own_block;
mod proposal;
mod providers;
mod redact;
mod remote_object;
mod repeats;
mod reporter;
mod resource_instance;
mod trace;

use std::cell::RefCell;
use std::hash::Hash;
use std::rc::Rc;
use std::time::SystemTime;

use foldhash::HashMap;
use tokio::sync::{Semaphore, SemaphorePermit};
use trueform_config::Variables;
use trueform_state::BlockAddress;
use trueform_value::{Code, Diagnostic, Diagnostics};

use ephemeral::Leases;
pub(crate) use eval_context::EvalContext;
pub(crate) use evaluator::{Evaluator, WalkOptions};
pub(crate) use expansion::Each;
pub(crate) use files::{files_relied_on, note_provisioner_reads};
pub(crate) use ignore::{keep_paths, strictly_at};
pub(crate) use import_requests::{ImportRequest, evaluate as import_requests};
pub(crate) use modules::ModuleInstance;
pub(crate) use outcome::{Outcome, already_reported, gather};
pub(crate) use own_block::{OwnBlock, check_own_references};
pub(crate) use proposal::{Proposal, propose, propose_keeping};
use providers::Providers;
pub(crate) use redact::redact_stored;
pub(crate) use remote_object::{Refusal, RemoteObject, unmarked};
pub(crate) use repeats::{Difference, differences, hold_back};
use reporter::Reporter;
pub(crate) use resource_instance::{ResourceInstance, ResourceInstances};
pub(crate) use trace::{Sources, not_known_yet, trace, with_keys};

use crate::context::Context;
use crate::graph::{Graph, Status, Statuses};
use crate::program::{NodeId, Program, Task};

/// The parts of one walk. Each has one job, and this type only runs them together.
pub(crate) struct Walk<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) program: &'a Program<'a>,
    pub(crate) evaluator: Evaluator<'a>,
    pub(crate) reporter: Rc<Reporter>,
    providers: Providers<'a>,
    /// The blocks about which a provider would not do what it was asked.
    refusals: RefCell<HashMap<BlockAddress, Refusal>>,
    leases: Leases,
    /// One for each provider call that may be in flight.
    permits: Semaphore,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(
        context: &'a Context<'a>,
        program: &'a Program<'a>,
        variables: &'a Variables,
        options: WalkOptions,
    ) -> Self {
        let reporter = Rc::new(Reporter::new(context.host.clone()));
        Self {
            context,
            program,
            evaluator: Evaluator::new(context, program, variables, options, reporter.clone()),
            providers: Providers::new(context.pool, program, options.phase, reporter.clone()),
            reporter,
            refusals: RefCell::default(),
            leases: Leases::default(),
            permits: Semaphore::new(context.parallelism.min(Semaphore::MAX_PERMITS)),
        }
    }

    /// Runs `step` on each waiting node of `graph`, and reports its errors. Meanwhile it renews
    /// ephemeral resources, and passes on an interrupt.
    pub(crate) async fn run<N, Reason, F>(
        &self,
        graph: &Graph<N, Reason>,
        statuses: &mut Statuses<N>,
        step: impl Fn(N) -> F,
    ) where
        N: Copy + Ord + Hash + From<usize>,
        usize: From<N>,
        F: Future<Output = Outcome>,
    {
        let interrupt = self.context.interrupt;
        let run_step = async |node| match step(node).await {
            Ok(()) => Status::Done,
            Err(errors) => {
                self.reporter.report(errors);
                Status::Failed
            }
        };
        let stop_when_asked = async {
            interrupt.triggered().await;
            self.context.pool.stop().await;
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = stop_when_asked => {}
            () = self.leases.keep_renewing(&self.providers, &self.reporter) => {}
            () = graph.walk(statuses, || interrupt.is_triggered(), run_step) => {}
        }
    }

    /// Runs `step` on every node of the program. A node that fails is unknown to the rest, so that
    /// one walk reports all that it can.
    pub(crate) async fn run_past_errors<F: Future<Output = Outcome>>(
        &self,
        step: impl Fn(NodeId) -> F,
    ) {
        let graph = &self.program.graph;
        let carry_on = async |node| {
            self.reporter.take(step(node).await);
            Ok(())
        };
        self.run(graph, &mut graph.all_waiting(), carry_on).await;
    }

    /// Runs a node that is not a managed resource or a data source.
    pub(crate) async fn shared_task(&self, node: NodeId) -> Outcome {
        match &self.program.nodes[node].task {
            Task::Provider(provider) => {
                Box::pin(self.providers.configure(&self.evaluator, node, provider)).await
            }
            Task::Resource(resource) => Box::pin(ephemeral::open_block(self, node, resource)).await,
            Task::Import(_) | Task::Orphans(_) => Ok(()),
            _ => self.evaluator.evaluate_node(node),
        }
    }

    /// The value of `plantimestamp()`.
    pub(crate) fn plan_time(&self) -> Option<SystemTime> {
        self.evaluator.options.plan_time
    }

    /// Whether what cannot be planned yet may be left for a later round.
    pub(crate) fn may_wait(&self) -> bool {
        self.evaluator.options.may_wait
    }

    /// Where the unknown settings of the provider at `node` come from, if it has any.
    pub(crate) fn unknown_settings(&self, node: NodeId) -> Option<Sources> {
        self.providers.unknown.borrow().get(&node).cloned()
    }

    /// How a provider has refused to read or plan an object of `block`, if it has.
    pub(crate) fn refusal(&self, block: &BlockAddress) -> Option<Refusal> {
        self.refusals.borrow().get(block).copied()
    }

    /// A turn at calling a provider. It fails once the walk has been interrupted, or has been found
    /// to have too many instances.
    pub(crate) async fn permit(&self) -> Outcome<SemaphorePermit<'_>> {
        let permit = self.permits.acquire().await.map_err(|_closed| already_reported())?;
        if self.context.interrupt.is_triggered() || self.evaluator.instance_count.is_exceeded() {
            return Err(already_reported());
        }
        Ok(permit)
    }

    /// Closes what is still open, and hands over what was reported. `None` if that has an error.
    pub(crate) async fn finish(&self, diagnostics: &mut Diagnostics) -> Option<()> {
        self.leases.close_all(&self.providers, &self.reporter).await;
        if self.context.interrupt.is_triggered() {
            let detail = "The run stopped early, as you asked. Whatever had finished is recorded.";
            self.reporter.report(Diagnostic::error(Code::Interrupted, "Interrupted", detail));
        }
        self.reporter.hand_over(diagnostics)
    }
}
