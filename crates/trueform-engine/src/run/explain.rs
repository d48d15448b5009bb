//! Tracing a value back, through locals and modules, to the resource that it comes from.

use std::rc::Rc;

use foldhash::HashSet;
use trueform_lang::{Expr, PathPart, Scope, Traversal, traverse};
use trueform_state::{InstanceKey, Target};
use trueform_value::{Step, Text, Value};

use super::{Each, ModuleInstance, Place};
use crate::Cause;
use crate::config::Repetition;
use crate::program::{Referent, Task};

/// An explanation is a courtesy, and each of many instances may ask for one. So a search reads this
/// many bytes of expressions, and goes further only until a run's searches have read the second.
const BYTES_FOR_EACH: usize = 2 << 10;
const BYTES_FOR_ALL: usize = 4 << 20;

struct Lead {
    expr: Expr,
    instance: Rc<ModuleInstance>,
    each: Option<Each>,
}

impl Place<'_> {
    /// The attribute of a resource that keeps `expr` from being known.
    pub(crate) fn unknown_source(&self, expr: &Expr) -> Option<Cause> {
        self.trace(expr, &[], |value| !value.is_wholly_known(), |_| true)
    }

    /// Follows the references whose values pass `follow` until one ends at a resource that
    /// passes `accept`. `bound` holds the names in `expr` that are not references.
    pub(crate) fn trace(
        &self,
        expr: &Expr,
        bound: &[Text],
        follow: impl Fn(&Value) -> bool,
        accept: impl Fn(&Cause) -> bool,
    ) -> Option<Cause> {
        let (instance, each) = (self.instance.clone(), self.each.cloned());
        let mut leads = vec![Lead { expr: expr.clone(), instance, each }];
        let mut seen = HashSet::default();
        let mut read = 0;
        while let Some(lead) = leads.pop() {
            let (is_first, length) = (read == 0, lead.expr.span().range().len().max(1));
            read += length;
            if read > BYTES_FOR_EACH {
                let earlier = self.run.explained.get();
                if earlier > BYTES_FOR_ALL {
                    return None;
                }
                self.run.explained.set(earlier + length);
            }
            let place =
                Place { instance: &lead.instance, each: lead.each.as_ref(), this: None, ..*self };
            let references =
                place.with_keys(&lead.expr).map_or_else(|| lead.expr.references(), |r| vec![r]);
            for reference in references.iter().filter(|r| !is_first || !bound.contains(&r.root)) {
                let Some((referent, rest, value)) = place.look(reference) else { continue };
                if !follow(&value) {
                    continue;
                }
                if let Some(cause) = place.as_cause(&referent, rest) {
                    if accept(&cause) {
                        return Some(cause);
                    }
                } else {
                    let mut further = place.leads(&referent);
                    further.retain(|(node, lead)| seen.insert((*node, Rc::as_ptr(&lead.instance))));
                    leads.extend(further.into_iter().map(|(_, lead)| lead));
                }
            }
        }
        None
    }

    /// `expr` as one reference, if it is a path whose keys can be worked out here.
    pub(crate) fn with_keys(&self, expr: &Expr) -> Option<Traversal> {
        let (root, parts) = expr.as_path()?;
        let steps = parts.into_iter().map(|part| match part {
            PathPart::Attr(name) => Some(Step::Attr(name)),
            PathPart::Index(key) => (self.evaluate(&key).ok())
                .filter(|key| key.is_wholly_known() && !key.marks().restricts_use())
                .map(|key| Step::Index(key.unmarked())),
        });
        Some(Traversal { root, steps: steps.collect::<Option<_>>()?, span: expr.span().clone() })
    }

    fn look<'r>(&self, reference: &'r Traversal) -> Option<(Referent, &'r [Step], Value)> {
        let (referent, _) = self.run.program.lookup(self.instance.module, reference).ok()?;
        let (value, used) = self.resolve(reference).ok()?;
        let rest = &reference.steps[used..];
        Some((referent, rest, traverse(&value, rest, &reference.span).ok()?))
    }

    fn as_cause(&self, referent: &Referent, rest: &[Step]) -> Option<Cause> {
        let Referent::Node(node) = referent else { return None };
        let config = self.run.program.resource(*node)?.config;
        let (key, rest) = match (&config.repetition, rest) {
            (Repetition::Count(_) | Repetition::ForEach(_), [Step::Index(key), rest @ ..]) => {
                (InstanceKey::from_value(key).unwrap_or_default(), rest)
            }
            _ => (InstanceKey::None, rest),
        };
        let (module, resource) = (self.instance.address.clone(), Some((config.name.clone(), key)));
        let attribute = rest.first().and_then(Step::name).map(Into::into);
        Some(Cause { resource: Target { module, resource }, attribute })
    }

    /// The expressions that a referent's value comes from, each with its node.
    fn leads(&self, referent: &Referent) -> Vec<(usize, Lead)> {
        let program = self.run.program;
        let lead = |node: usize, instance: &Rc<ModuleInstance>| {
            let (expr, instance, each) = match &program.nodes[node].task {
                Task::Local(local) => (&local.value, instance.clone(), None),
                Task::Output(output) => (&output.value, instance.clone(), None),
                Task::Variable(variable) => {
                    let (_, call) =
                        program.configuration.modules()[instance.module].caller.as_ref()?;
                    let argument = call.arguments.get(&variable.name)?;
                    (&argument.value, instance.parent()?, Some(instance.each.clone()))
                }
                _ => return None,
            };
            Some((node, Lead { expr: expr.clone(), instance, each }))
        };
        match referent {
            Referent::Output { module, key, node } => {
                let call = self.instance.call(*module);
                call.and_then(|call| lead(*node, call.instances.get(key)?)).into_iter().collect()
            }
            Referent::Node(node) => lead(*node, self.instance).into_iter().collect(),
            _ => Vec::new(),
        }
    }
}
