//! Which element of one version of a collection is which in another.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};

use crate::Value;
use crate::schema::meaning::{Scope, fingerprint, meaning};
use crate::schema::{Arrangement, Field, Kind, Shape};

/// The elements of a list or set, and how it is arranged.
#[derive(Clone, Copy)]
pub(crate) struct Elements<'a> {
    pub(crate) shape: &'a Shape,
    pub(crate) arrangement: &'a Arrangement,
}

impl Elements<'_> {
    /// What an element is known by: its key, or failing that its identifying inputs.
    pub(crate) fn key(&self, item: &Value) -> Value {
        match self.shape.schema() {
            Some(schema) if matches!(item, Value::Map(_)) && !self.arrangement.key.is_empty() => {
                let fields = self.arrangement.key.iter().filter_map(|name| schema.get(name));
                let part =
                    |field: &Field| meaning(&field.shape, item.get(&field.name), Scope::Identity);
                Value::List(fields.map(part).collect())
            }
            _ => meaning(self.shape, item, Scope::Identity),
        }
    }

    /// For each configured element, its position in `prior`.
    ///
    /// An element has none if an unknown could still change the answer, because the plan that is
    /// made again at apply must agree with this one.
    pub(crate) fn prior_positions(&self, config: &[Value], prior: &[Value]) -> Vec<Option<usize>> {
        if self.arrangement.is_positional() {
            return by_position(config, prior);
        }
        let keyed = !self.arrangement.key.is_empty();
        let keys: Vec<_> =
            if keyed { config.iter().map(|item| self.key(item)).collect() } else { Vec::new() };
        let mut pairs = Pairs::new(config, prior);
        if keyed && !self.arrangement.set {
            pairs.by(|item| Some(self.key(item)));
            let certain = keys.iter().take_while(|key| key.is_known()).count();
            pairs.found[certain..].fill(None);
        } else if config.iter().all(Value::is_known)
            || keyed && keys.iter().all(Value::is_known) && all_differ(&keys)
        {
            self.pair_by_content(&mut pairs);
        }
        pairs.found
    }

    /// For each element that was planned or stored, its position in the API's reply.
    pub(crate) fn reply_positions(
        &self,
        expected: &[Value],
        reply: &[Value],
    ) -> Vec<Option<usize>> {
        if self.arrangement.is_positional() {
            return by_position(expected, reply);
        }
        let mut pairs = Pairs::new(expected, reply);
        pairs.by(|item| Some(fingerprint(self.shape, item, Scope::Everything)));
        pairs.by(|item| Some(Value::List(vec![self.key(item), self.lifelong_outputs(item)?])));
        self.pair_by_content(&mut pairs);
        pairs.found
    }

    fn pair_by_content(&self, pairs: &mut Pairs) {
        pairs.by(|item| Some(fingerprint(self.shape, item, Scope::Inputs)));
        if self.shape.has_field(&is_loose) {
            for scope in [Scope::Written, Scope::Identity] {
                let print = |item: &Value| Some(fingerprint(self.shape, item, scope));
                pairs.by_best(print, |a, b| agree(self.shape, a, b), |a| overrides(self.shape, a));
            }
        }
        pairs.by(|item| Some(self.key(item)));
    }

    fn lifelong_outputs(&self, item: &Value) -> Option<Value> {
        let fields = self.shape.schema()?.fields.iter();
        let values: Vec<_> = fields
            .filter(|field| field.is_output() && field.is_for_life() && !field.once)
            .map(|field| meaning(&field.shape, item.get(&field.name), Scope::Everything))
            .collect();
        if values.iter().all(Value::is_null) { None } else { Some(Value::List(values)) }
    }
}

fn by_position(wanted: &[Value], have: &[Value]) -> Vec<Option<usize>> {
    (0..wanted.len()).map(|at| if at < have.len() { Some(at) } else { None }).collect()
}

pub(crate) fn all_differ(values: &[Value]) -> bool {
    values.iter().collect::<HashSet<_>>().len() == values.len()
}

/// The positions in a collection of `len` elements that `pairs` does not use.
pub(crate) fn unpaired(pairs: &[Option<usize>], len: usize) -> Vec<usize> {
    let mut is_used = vec![false; len];
    for &at in pairs.iter().flatten() {
        is_used[at] = true;
    }
    (0..len).filter(|&at| !is_used[at]).collect()
}

/// Whether one version of an object can hold this input while another leaves it out.
fn is_loose(field: &Field) -> bool {
    field.has_server_default() || field.shape.unreadable
}

fn is_set(field: &Field, value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Unknown) && !field.is_sentinel(value)
}

/// How many server defaults `value` overrides.
fn overrides(shape: &Shape, value: &Value) -> usize {
    match &shape.kind {
        Kind::Object(schema) => {
            let count = |field: &Field| {
                let value = value.get(&field.name);
                usize::from(field.has_server_default() && is_set(field, value))
                    + overrides(&field.shape, value)
            };
            schema.fields.iter().map(count).sum()
        }
        Kind::List(inner, _) | Kind::Map(inner) => {
            value.children().map(|v| overrides(inner, v)).sum()
        }
        _ => 0,
    }
}

/// Whether two values with one identity agree on every input that both of them set.
fn agree(shape: &Shape, a: &Value, b: &Value) -> bool {
    match &shape.kind {
        Kind::Object(schema) => schema.fields.iter().filter(|f| !f.is_output()).all(|field| {
            let a = a.get(&field.name);
            let b = b.get(&field.name);
            !is_set(field, a) || !is_set(field, b) || agree(&field.shape, a, b)
        }),
        Kind::List(element, arrangement) if element.leaf().schema().is_some() => {
            let pairs =
                Elements { shape: element, arrangement }.reply_positions(a.items(), b.items());
            let mut both = a.items().iter().zip(pairs);
            both.all(|(item, at)| at.is_some_and(|at| agree(element, item, &b.items()[at])))
        }
        Kind::Map(element) if element.leaf().schema().is_some() => {
            a.entries().iter().all(|(key, item)| agree(element, item, b.get(key)))
        }
        _ => meaning(shape, a, Scope::Inputs) == meaning(shape, b, Scope::Inputs),
    }
}

/// A matching that is built in rounds, from the strictest likeness to the loosest.
struct Pairs<'a> {
    wanted: &'a [Value],
    have: &'a [Value],
    found: Vec<Option<usize>>,
}

impl<'a> Pairs<'a> {
    fn new(wanted: &'a [Value], have: &'a [Value]) -> Self {
        Self { wanted, have, found: vec![None; wanted.len()] }
    }

    /// Pairs what is left by equal fingerprints, in order.
    fn by(&mut self, print_of: impl Fn(&Value) -> Option<Value>) {
        self.by_best(print_of, |_, _| true, |_| 0);
    }

    /// Likewise, among those that fit. The most demanding element chooses first.
    fn by_best(
        &mut self,
        print_of: impl Fn(&Value) -> Option<Value>,
        fits: impl Fn(&Value, &Value) -> bool,
        demands: impl Fn(&Value) -> usize,
    ) {
        let mut waiting: Vec<_> =
            (0..self.wanted.len()).filter(|&at| self.found[at].is_none()).collect();
        if waiting.is_empty() {
            return;
        }
        waiting.sort_by_cached_key(|&at| Reverse(demands(&self.wanted[at])));
        let mut free: HashMap<Value, VecDeque<usize>> = HashMap::with_capacity(waiting.len());
        for at in unpaired(&self.found, self.have.len()) {
            if let Some(print) = print_of(&self.have[at]) {
                free.entry(print).or_default().push_back(at);
            }
        }
        for at in waiting {
            let item = &self.wanted[at];
            if let Some(alike) = print_of(item).and_then(|print| free.get_mut(&print)) {
                let choice = alike.iter().position(|&other| fits(item, &self.have[other]));
                self.found[at] = choice.and_then(|choice| alike.remove(choice));
            }
        }
    }
}
