//! The graphs that a plan or an apply walks, for `graph -type` to draw. Nodes have the names that
//! Terraform gives to its own, where it has one like them.

use std::collections::BTreeMap;
use std::time::SystemTime;

use trueform_config::{Configuration, Variables};
use trueform_state::{Mode, State};
use trueform_value::{Code, Diagnostics, Type, Value};

use crate::context::Context;
use crate::order::{self, Lateness, Step, Steps};
use crate::plan::{Action, Change, Plan, PlanMode, Round};
use crate::program::{self, NodeId, Program, Task};
use crate::selection::Selection;

/// Which graph to draw.
#[derive(Clone, Copy)]
pub enum Walked<'a> {
    /// The one that planning walks, from this state.
    Planning(&'a Configuration, &'a State),
    /// As `Planning`, and a cycle is drawn instead of refused.
    PlanningWithCycles(&'a Configuration, &'a State),
    /// The one that deleting every object of this state would walk.
    Destroying(&'a Configuration, &'a State),
    /// The one that applying this plan walks.
    Applying(&'a Plan),
}

/// A graph to draw.
#[derive(Debug, Default)]
pub struct Diagram {
    /// Each node, by its name.
    pub nodes: BTreeMap<String, Shape>,
    /// Each pair of names of which the first waits for the second, and whether that is in a cycle.
    pub edges: BTreeMap<(String, String), bool>,
}

/// What a node of a [`Diagram`] stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Work on the resource block with this address.
    Resource(String),
    /// A provider configuration.
    Provider,
    /// A root variable.
    Variable,
    /// Nothing: it only joins edges.
    Hub,
    /// Anything else that is evaluated.
    Other,
}

pub(crate) async fn diagram(
    context: &Context<'_>,
    walked: Walked<'_>,
    diagnostics: &mut Diagnostics,
) -> Option<Diagram> {
    match walked {
        Walked::Planning(configuration, state) => {
            let program = program::build(context, configuration, state, diagnostics).await?;
            Some(of_program(&program))
        }
        Walked::PlanningWithCycles(configuration, state) => {
            let mut found = Diagnostics::new();
            let program = program::draft(context, configuration, state, &mut found).await;
            found.retain(|diagnostic| diagnostic.code != Code::Cycle);
            let is_drawable = !found.has_errors();
            diagnostics.extend(found);
            if is_drawable { program.as_ref().map(of_program) } else { None }
        }
        Walked::Destroying(configuration, state) => {
            of_plan(context, &deleting_everything(configuration, state), diagnostics).await
        }
        Walked::Applying(plan) => of_plan(context, plan, diagnostics).await,
    }
}

fn of_program(program: &Program<'_>) -> Diagram {
    let cycles = program.graph.cycles();
    let mut diagram = Diagram::default();
    for node in program.graph.nodes() {
        let (name, shape) = describe_node(program, node);
        for (on, _) in program.graph.waits(node) {
            let is_in_cycle = cycles.has_both(node, *on);
            diagram.edges.insert((name.clone(), describe_node(program, *on).0), is_in_cycle);
        }
        diagram.nodes.insert(name, shape);
    }
    diagram
}

fn describe_node(program: &Program<'_>, node: NodeId) -> (String, Shape) {
    let name = program.describe(node);
    let prefix = program.configuration.modules()[program.nodes[node].module].path.prefix();
    let prefix = prefix.to_string();
    match &program.nodes[node].task {
        Task::Resource(_) | Task::Orphans(_) => (format!("{name} (expand)"), Shape::Resource(name)),
        Task::Provider(_) => (name, Shape::Provider),
        Task::Variable(_) if prefix.is_empty() => (name, Shape::Variable),
        Task::Expand(call, _) => (format!("{prefix}module.{} (expand)", call.name), Shape::Other),
        Task::Gather(..) => (format!("{name} (close)"), Shape::Other),
        Task::Import(import) => (format!("{} (import)", import.config.block), Shape::Other),
        Task::Variable(_) | Task::Local(_) | Task::Output(_) | Task::Check(_) => {
            (format!("{name} (expand)"), Shape::Other)
        }
    }
}

/// The order before any delete is made late, which only the apply can decide.
async fn of_plan(
    context: &Context<'_>,
    plan: &Plan,
    diagnostics: &mut Diagnostics,
) -> Option<Diagram> {
    let program =
        &program::build(context, &plan.configuration, &plan.state_in_play(), diagnostics).await?;
    let steps = diagnostics.take(Steps::new(program, plan))?;
    let graph = diagnostics.take(order::order(&steps, &Lateness::default()))?;
    let describe = |step| {
        let of_block = |node| Shape::Resource(program.describe(node));
        match steps.get(step) {
            None => (format!("hub {}", usize::from(step)), Shape::Hub),
            Some(Step::Node(node)) if program.block(node).is_some() => {
                (format!("{} (close)", program.describe(node)), Shape::Other)
            }
            Some(Step::Node(node) | Step::Expand(node)) => describe_node(program, node),
            Some(Step::Write { node, change }) => {
                (plan.change(change).address.to_string(), of_block(node))
            }
            Some(Step::Delete { node, change }) => {
                (format!("{} (destroy)", plan.change(change).address), of_block(node))
            }
        }
    };
    let mut diagram = Diagram::default();
    for step in graph.nodes() {
        let (name, shape) = describe(step);
        for (on, _) in graph.waits(step) {
            diagram.edges.insert((name.clone(), describe(*on).0), false);
        }
        diagram.nodes.insert(name, shape);
    }
    Some(diagram)
}

/// A plan that is good only for ordering: no provider has been asked, so it has no values.
fn deleting_everything(configuration: &Configuration, state: &State) -> Plan {
    let mut changes = Vec::new();
    for (address, record) in &state.objects {
        if address.instance.resource.mode == Mode::Managed {
            let [before, after] = [Type::Dynamic, Type::Dynamic].map(Value::null);
            let provider = record.provider.clone();
            changes.push(Change::new(address.clone(), provider, Action::Delete, before, after));
        }
    }
    Plan {
        mode: PlanMode::Destroy,
        selection: Selection::All,
        as_terraform: false,
        changes,
        drift: Vec::new(),
        outputs: Vec::new(),
        checks: Vec::new(),
        triggers: Vec::new(),
        prior_state: state.clone(),
        generated_config: String::new(),
        configuration: configuration.clone(),
        variables: Variables::default(),
        ephemeral_variables: Vec::new(),
        workspace: String::new(),
        state_location: String::new(),
        providers: BTreeMap::new(),
        files: BTreeMap::new(),
        relevant_attributes: Vec::new(),
        round: Round::default(),
        errored: true,
        timestamp: SystemTime::now(),
    }
}
