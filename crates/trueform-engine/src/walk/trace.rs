//! Tracing a value back, through locals and modules, to the resource that it comes from.

use std::cell::Cell;
use std::rc::Rc;

use foldhash::HashSet;
use trueform_config::{Repetition, Resolved};
use trueform_lang::{Expr, PathPart, Traversal, traverse};
use trueform_state::{InstanceKey, Target};
use trueform_value::{Code, Diagnostic, Step, Text, Value};

use super::{Each, EvalContext, ModuleInstance};
use crate::cause::Cause;
use crate::program::{NodeId, Referent, Task};

/// The bytes of expressions that any search may read.
const BYTES_FOR_EACH: usize = 2 << 10;
/// The bytes that all the searches of a walk may read together, beyond that.
const BYTES_FOR_ALL: usize = 4 << 20;

/// An explanation is a courtesy, and each of many instances may ask for one. This counts the bytes
/// that long searches have read.
#[derive(Default)]
pub(super) struct TraceBudget(Cell<usize>);

/// An expression that a value comes from, and where it is evaluated.
struct Origin {
    expr: Expr,
    module: Rc<ModuleInstance>,
    each: Option<Each>,
}

/// The error for the argument `name`, which a plan cannot do without.
pub(crate) fn not_known_yet(scope: EvalContext<'_>, name: &str, expr: &Expr) -> Diagnostic {
    let detail = match trace(scope, expr, &[], |value| !value.is_wholly_known(), |_| true) {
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
    mut iterators: &[Text],
    follow: impl Fn(&Value) -> bool,
    accept: impl Fn(&Cause) -> bool,
) -> Option<Cause> {
    let evaluator = start.evaluator;
    let budget = &evaluator.trace_budget.0;
    let first =
        Origin { expr: expr.clone(), module: start.module.clone(), each: start.each.cloned() };
    let mut pending = vec![first];
    let mut seen = HashSet::default();
    let mut bytes_read = 0;
    while let Some(Origin { expr, module, each }) = pending.pop() {
        let length = expr.span().range().len().max(1);
        bytes_read += length;
        if bytes_read > BYTES_FOR_EACH {
            if budget.get() > BYTES_FOR_ALL {
                return None;
            }
            budget.set(budget.get() + length);
        }

        let mut scope = evaluator.context_in(&module);
        scope.each = each.as_ref();
        let references = with_keys(scope, &expr).map_or_else(|| expr.references(), |it| vec![it]);
        for reference in references.iter().filter(|it| !iterators.contains(&it.root)) {
            if !value_of(scope, reference).is_some_and(|value| follow(&value)) {
                continue;
            }
            let Ok(resolved) = evaluator.program.resolve(module.id, reference) else { continue };
            if let Some(cause) = as_cause(scope, &resolved) {
                if accept(&cause) {
                    return Some(cause);
                }
            } else if let Some((node, origin)) = origin_of(scope, &resolved.referent)
                && seen.insert((node, Rc::as_ptr(&origin.module)))
            {
                pending.push(origin);
            }
        }
        // Only the first expression stands inside the `dynamic` blocks.
        iterators = &[];
    }
    None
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
fn as_cause(scope: EvalContext<'_>, resolved: &Resolved<'_, Referent>) -> Option<Cause> {
    let Referent::Node(node) = resolved.referent else { return None };
    let config = scope.evaluator.program.resource(node)?.config;
    let (key, rest) = match (&config.repetition, resolved.rest) {
        (Repetition::Count(_) | Repetition::ForEach(_), [Step::Index(key), rest @ ..]) => {
            (InstanceKey::from_value(key).unwrap_or_default(), rest)
        }
        (_, rest) => (InstanceKey::None, rest),
    };
    let module = scope.module.address.clone();
    Some(Cause {
        resource: Target { module, resource: Some((config.name.clone(), key)) },
        attribute: rest.first().and_then(Step::name).map(Into::into),
    })
}

/// The expression that gives a local value, an output or a variable its value, with its node.
fn origin_of(scope: EvalContext<'_>, referent: &Referent) -> Option<(NodeId, Origin)> {
    let program = scope.evaluator.program;
    let (node, module) = match referent {
        Referent::Node(node) => (*node, scope.module.clone()),
        Referent::Output { module, key, node } => {
            (*node, scope.module.call(*module)?.instances.get(key)?.clone())
        }
        Referent::Builtin(_) | Referent::Broken => return None,
    };
    let origin = match &program.nodes[node].task {
        Task::Local(local) => Origin { expr: local.value.clone(), module, each: None },
        Task::Output(output) => Origin { expr: output.value.clone(), module, each: None },
        Task::Variable(variable) => {
            let caller = program.configuration.modules()[module.id].caller.as_ref()?;
            Origin {
                expr: caller.call.arguments.get(&variable.name)?.value.clone(),
                module: module.parent()?,
                each: Some(module.each.clone()),
            }
        }
        _ => return None,
    };
    Some((node, origin))
}
