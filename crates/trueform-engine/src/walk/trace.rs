//! Tracing a value back, through locals and modules, to the resources that it comes from.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;
use trueform_config::{Builtin, Repetition, Resolved};
use trueform_lang::{Expr, PathPart, Traversal, traverse};
use trueform_state::{InstanceKey, Target};
use trueform_value::{Code, Diagnostic, Step, Text, Value};

use super::{Each, EvalContext, Evaluator, ModuleInstance};
use crate::cause::Cause;
use crate::program::{NodeId, Referent, Task};

/// The bytes of expressions that any search may read.
const BYTES_FOR_EACH: usize = 2 << 10;
/// The bytes that all the searches of a walk may read together, beyond that.
const BYTES_FOR_ALL: usize = 4 << 20;

/// Each of many instances may ask for a search. This counts the bytes that long ones have read.
#[derive(Default)]
pub(super) struct TraceBudget(Cell<usize>);

/// Where the unknown parts of some values come from. It may name more than it has to.
#[derive(Clone, Default)]
pub(crate) struct Sources {
    /// Each block, with the first of its values that was met.
    pub(crate) resources: BTreeMap<NodeId, Cause>,
    /// They pass through a function such as `timestamp`, which no plan knows.
    pub(crate) are_impure: bool,
    /// The search ran out of its budget, so there may be more.
    pub(crate) are_incomplete: bool,
}

impl Sources {
    /// Adds those of `expr`. `iterators` are those of the `dynamic` blocks around it, and
    /// `for_each` is that of its block.
    pub(crate) fn add(
        &mut self,
        scope: EvalContext<'_>,
        expr: &Expr,
        iterators: &[Text],
        for_each: Option<&Expr>,
    ) {
        let mut search = Search::new(scope.evaluator, is_unknown);
        search.push(Origin { for_each: for_each.cloned(), ..Origin::new(scope, expr) });
        search.run(iterators, |node, cause| {
            self.resources.entry(node).or_insert_with(|| cause.clone());
            false
        });
        self.are_impure |= search.is_impure;
        self.are_incomplete |= search.is_cut_short;
    }
}

/// The error for the argument `name`, which a plan cannot do without.
pub(crate) fn not_known_yet(scope: EvalContext<'_>, name: &str, expr: &Expr) -> Diagnostic {
    let detail = match trace(scope, expr, &[], is_unknown, |_| true) {
        Some(cause) => format!(
            "It depends on {cause}, which is known only after apply. Use values that the \
             configuration gives, or first apply with -target={}.",
            cause.resource
        ),
        None => "It depends on a value that is known only after apply. Use values that the \
                 configuration gives."
            .into(),
    };
    let summary = format!("The plan needs the value of {name}");
    Diagnostic::error(Code::UnknownValue, summary, detail).at(expr.span())
}

/// Follows the references whose values pass `follow` until one ends at a resource that passes
/// `accept`. `iterators` are those of the `dynamic` blocks around `expr`.
pub(crate) fn trace(
    start: EvalContext<'_>,
    expr: &Expr,
    iterators: &[Text],
    follow: fn(&Value) -> bool,
    accept: impl Fn(&Cause) -> bool,
) -> Option<Cause> {
    let mut search = Search::new(start.evaluator, follow);
    search.push(Origin::new(start, expr));
    search.run(iterators, |_, cause| accept(cause))
}

fn is_unknown(value: &Value) -> bool {
    !value.is_wholly_known()
}

/// An expression that a value comes from, and where it is evaluated.
struct Origin {
    expr: Expr,
    module: Rc<ModuleInstance>,
    each: Option<Each>,
    /// What `each.value` is an element of.
    for_each: Option<Expr>,
}

impl Origin {
    fn new(scope: EvalContext<'_>, expr: &Expr) -> Self {
        Self { each: scope.each.cloned(), ..Self::directly_in(scope.module.clone(), expr) }
    }

    fn directly_in(module: Rc<ModuleInstance>, expr: &Expr) -> Self {
        Self { expr: expr.clone(), module, each: None, for_each: None }
    }
}

struct Search<'e> {
    evaluator: &'e Evaluator<'e>,
    follow: fn(&Value) -> bool,
    pending: Vec<Origin>,
    seen: HashSet<(NodeId, *const ModuleInstance)>,
    bytes_read: usize,
    is_cut_short: bool,
    is_impure: bool,
}

impl<'e> Search<'e> {
    fn new(evaluator: &'e Evaluator<'e>, follow: fn(&Value) -> bool) -> Self {
        Self {
            evaluator,
            follow,
            pending: Vec::new(),
            seen: HashSet::default(),
            bytes_read: 0,
            is_cut_short: false,
            is_impure: false,
        }
    }

    /// Shows each resource that it comes to to `is_wanted`, and gives the first that is.
    fn run(
        &mut self,
        mut iterators: &[Text],
        mut is_wanted: impl FnMut(NodeId, &Cause) -> bool,
    ) -> Option<Cause> {
        let evaluator = self.evaluator;
        while let Some(Origin { expr, module, each, mut for_each }) = self.pending.pop() {
            self.is_impure |= expr.is_impure();
            let mut scope = evaluator.context_in(&module);
            scope.each = each.as_ref();
            let references =
                with_keys(scope, &expr).map_or_else(|| expr.references(), |it| vec![it]);
            for reference in references.iter().filter(|it| !iterators.contains(&it.root)) {
                if !value_of(scope, reference).is_some_and(|value| (self.follow)(&value)) {
                    continue;
                }
                let Ok(resolved) = evaluator.program.resolve(module.id, reference) else {
                    continue;
                };
                match as_cause(scope, &resolved) {
                    Some((node, cause)) if is_wanted(node, &cause) => return Some(cause),
                    Some(_) => {}
                    None => self.go_behind(&module, resolved.referent, &mut for_each),
                }
            }
            // Only the first expression stands inside the `dynamic` blocks.
            iterators = &[];
        }
        None
    }

    /// Goes on to the expressions that give `referent` its value in `module`.
    fn go_behind(
        &mut self,
        module: &Rc<ModuleInstance>,
        referent: Referent,
        for_each: &mut Option<Expr>,
    ) {
        match referent {
            Referent::Node(node) => self.go_behind_node(module, node),
            Referent::Output { module: called, key, node } => {
                let instance = module.call(called).and_then(|it| it.instances.get(&key).cloned());
                if let Some(instance) = instance {
                    self.go_behind_node(&instance, node);
                }
            }
            Referent::Builtin(Builtin::EachValue) => {
                if let Some(collection) = for_each.take() {
                    self.push(Origin::directly_in(module.clone(), &collection));
                }
            }
            Referent::Builtin(_) | Referent::Broken => {}
        }
    }

    fn go_behind_node(&mut self, module: &Rc<ModuleInstance>, node: NodeId) {
        let program = self.evaluator.program;
        if !self.seen.insert((node, Rc::as_ptr(module))) {
            return;
        }
        match &program.nodes[node].task {
            Task::Local(local) => self.push(Origin::directly_in(module.clone(), &local.value)),
            Task::Output(output) => self.push(Origin::directly_in(module.clone(), &output.value)),
            Task::Variable(variable) => {
                if let Some(caller) = &program.configuration.modules()[module.id].caller
                    && let Some(argument) = caller.call.arguments.get(&variable.name)
                    && let Some(parent) = module.parent()
                {
                    self.push(Origin {
                        each: Some(module.each.clone()),
                        for_each: caller.call.repetition.expr().cloned(),
                        ..Origin::directly_in(parent, &argument.value)
                    });
                }
            }
            Task::Gather(_, called) => {
                let Some(call) = module.call(*called) else { return };
                for instance in call.instances.values() {
                    for (_, output) in program.outputs(*called) {
                        if !self.spend(1) {
                            return;
                        }
                        if (self.follow)(&instance.get(program, output)) {
                            self.go_behind_node(instance, output);
                        }
                    }
                }
            }
            _ => {}
        }
    }

    fn push(&mut self, origin: Origin) {
        if self.spend(origin.expr.span().range().len().max(1)) {
            self.pending.push(origin);
        }
    }

    /// Whether the budget allows reading `bytes` more.
    fn spend(&mut self, bytes: usize) -> bool {
        let budget = &self.evaluator.trace_budget.0;
        self.bytes_read += bytes;
        if self.bytes_read > BYTES_FOR_EACH {
            self.is_cut_short |= budget.get() > BYTES_FOR_ALL;
            budget.set(budget.get().saturating_add(bytes));
        }
        !self.is_cut_short
    }
}

/// `expr` as one reference, if it is a path whose keys can be worked out and shown.
pub(crate) fn with_keys(scope: EvalContext<'_>, expr: &Expr) -> Option<Traversal> {
    let (root, parts) = expr.as_path()?;
    let mut steps = Vec::new();
    for part in parts {
        steps.push(match part {
            PathPart::Attr(name) => Step::Attr(name),
            PathPart::Index(key) => {
                let key = scope.evaluate(&key).ok()?;
                if !key.is_wholly_known() || key.marks().restricts_use() {
                    return None;
                }
                Step::Index(key.unmarked())
            }
        });
    }
    Some(Traversal { root, steps, span: expr.span().clone() })
}

fn value_of(scope: EvalContext<'_>, reference: &Traversal) -> Option<Value> {
    let Resolved { referent, rest } = scope.look_up(reference).ok()?;
    traverse(&referent, rest, &reference.span).ok()
}

/// The resource and the attribute that a reference names, if it names a resource.
fn as_cause(scope: EvalContext<'_>, resolved: &Resolved<'_, Referent>) -> Option<(NodeId, Cause)> {
    let Referent::Node(node) = resolved.referent else { return None };
    let config = scope.evaluator.program.resource(node)?.config;
    let (key, rest) = match (&config.repetition, resolved.rest) {
        (Repetition::Count(_) | Repetition::ForEach(_), [Step::Index(key), rest @ ..]) => {
            (InstanceKey::from_value(key).unwrap_or_default(), rest)
        }
        (_, rest) => (InstanceKey::None, rest),
    };
    let module = scope.module.address.clone();
    let cause = Cause {
        resource: Target { module, resource: Some((config.name.clone(), key)) },
        attribute: rest.first().and_then(Step::name).map(Into::into),
    };
    Some((node, cause))
}
