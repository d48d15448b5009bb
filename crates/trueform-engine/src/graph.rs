//! A graph of steps that wait for each other, and the scheduler that walks it. Nothing recurses.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use petgraph::graph::DiGraph;
use typed_index_collections::TiVec;

/// Steps in flight at once. Provider calls have a lower limit of their own; the slack lets many
/// finished operations share one sync of the journal.
const MAX_IN_FLIGHT: usize = 256;
/// The search for a shortest loop starts from at most this many members of a cycle.
const MAX_LOOP_STARTS: usize = 32;

/// Nodes that wait for each other, named by the id type `N`. Each edge carries the reason for the wait.
#[derive(Clone)]
pub(crate) struct Graph<N, Reason> {
    waits: TiVec<N, Vec<(N, Reason)>>,
}

/// How far a node has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Waiting,
    Done,
    Failed,
}

/// The status of each node of a graph.
pub(crate) type Statuses<N> = TiVec<N, Status>;

/// Some of the nodes of one graph.
pub(crate) struct NodeSet<N>(TiVec<N, bool>);

impl<N> NodeSet<N>
where
    usize: From<N>,
{
    pub(crate) fn contains(&self, node: N) -> bool {
        self.0[node]
    }

    pub(crate) fn insert(&mut self, node: N) {
        self.0[node] = true;
    }

    pub(crate) fn remove(&mut self, node: N) {
        self.0[node] = false;
    }

    /// Keeps only the nodes that `other` has too.
    pub(crate) fn intersect(&mut self, other: &Self) {
        for (is_member, is_other) in self.0.iter_mut().zip(&other.0) {
            *is_member &= is_other;
        }
    }

    /// The other nodes of the graph.
    pub(crate) fn complement(&self) -> Self {
        Self(self.0.iter().map(|is_member| !is_member).collect())
    }
}

/// The cycles of one graph. Those that share a node count as one.
pub(crate) struct Cycles<N>(HashMap<N, usize>);

impl<N: Copy + Eq + Hash> Cycles<N> {
    pub(crate) fn new(cycles: &[Vec<N>]) -> Self {
        let mut cycle_of = HashMap::default();
        for (number, cycle) in cycles.iter().enumerate() {
            cycle_of.extend(cycle.iter().map(|&node| (node, number)));
        }
        Self(cycle_of)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one cycle has both nodes.
    pub(crate) fn has_both(&self, one: N, other: N) -> bool {
        self.0.get(&one).is_some_and(|cycle| self.0.get(&other) == Some(cycle))
    }
}

impl<N, Reason> Graph<N, Reason>
where
    N: Copy + Ord + Hash + From<usize>,
    usize: From<N>,
{
    pub(crate) fn new() -> Self {
        Self { waits: TiVec::new() }
    }

    /// A graph with a node for each of `items`, under the same id.
    pub(crate) fn over<T>(items: &TiVec<N, T>) -> Self {
        Self { waits: items.iter().map(|_| Vec::new()).collect() }
    }

    pub(crate) fn add_node(&mut self) -> N {
        self.waits.push_and_get_key(Vec::new())
    }

    pub(crate) fn add_wait(&mut self, node: N, on: N, reason: Reason) {
        self.waits[node].push((on, reason));
    }

    /// Keeps the edges for which `keep`, given the node that waits and the one waited for, is true.
    pub(crate) fn retain(&mut self, mut keep: impl FnMut(N, N, &Reason) -> bool) {
        for (node, waits) in self.waits.iter_mut_enumerated() {
            waits.retain(|(on, reason)| keep(node, *on, reason));
        }
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = N> {
        self.waits.keys()
    }

    /// What `node` waits for, and why. A node may be listed more than once.
    pub(crate) fn waits(&self, node: N) -> &[(N, Reason)] {
        &self.waits[node]
    }

    pub(crate) fn no_nodes(&self) -> NodeSet<N> {
        NodeSet(self.nodes().map(|_| false).collect())
    }

    /// The statuses that a first walk starts from.
    pub(crate) fn all_waiting(&self) -> Statuses<N> {
        self.nodes().map(|_| Status::Waiting).collect()
    }

    /// `seeds`, and all that they wait for.
    pub(crate) fn upstream(&self, seeds: impl IntoIterator<Item = N>) -> NodeSet<N> {
        self.upstream_along(seeds, |_, _, _| true)
    }

    /// Like [`Graph::upstream`], along only the edges that `follows`, given the node that waits and
    /// the one waited for.
    pub(crate) fn upstream_along(
        &self,
        seeds: impl IntoIterator<Item = N>,
        follows: impl Fn(N, N, &Reason) -> bool,
    ) -> NodeSet<N> {
        let follows = &follows;
        self.reachable(seeds, |node| {
            let waits = self.waits[node].iter();
            waits.filter(move |(on, reason)| follows(node, *on, reason)).map(|(on, _)| *on)
        })
    }

    /// `seeds`, and all that waits for them.
    pub(crate) fn downstream(&self, seeds: impl IntoIterator<Item = N>) -> NodeSet<N> {
        self.downstream_along(seeds, |_| true)
    }

    /// Like [`Graph::downstream`], along only the edges that `follows`.
    pub(crate) fn downstream_along(
        &self,
        seeds: impl IntoIterator<Item = N>,
        follows: impl Fn(&Reason) -> bool,
    ) -> NodeSet<N> {
        let waiters = self.waiters_along(follows);
        self.reachable(seeds, |node| waiters[node].iter().copied())
    }

    fn reachable<I: Iterator<Item = N>>(
        &self,
        seeds: impl IntoIterator<Item = N>,
        neighbours: impl Fn(N) -> I,
    ) -> NodeSet<N> {
        let mut reached = self.no_nodes();
        let mut stack: Vec<N> = seeds.into_iter().collect();
        while let Some(node) = stack.pop() {
            if !reached.contains(node) {
                reached.insert(node);
                stack.extend(neighbours(node));
            }
        }
        reached
    }

    /// For each node, those that wait for it.
    pub(crate) fn waiters(&self) -> TiVec<N, Vec<N>> {
        self.waiters_along(|_| true)
    }

    fn waiters_along(&self, follows: impl Fn(&Reason) -> bool) -> TiVec<N, Vec<N>> {
        let mut waiters: TiVec<N, Vec<N>> = self.nodes().map(|_| Vec::new()).collect();
        for (node, waits) in self.waits.iter_enumerated() {
            for (on, _) in waits.iter().filter(|(_, reason)| follows(reason)) {
                waiters[*on].push(node);
            }
        }
        waiters
    }

    /// Every node after all that it waits for; or else the members of each cycle.
    pub(crate) fn order(&self) -> Result<Vec<N>, Vec<Vec<N>>> {
        let mut graph = DiGraph::<N, (), usize>::with_capacity(self.waits.len(), self.waits.len());
        let indexes: TiVec<N, _> = self.nodes().map(|node| graph.add_node(node)).collect();
        for (node, waits) in self.waits.iter_enumerated() {
            for (on, _) in waits {
                graph.add_edge(indexes[node], indexes[*on], ());
            }
        }
        let mut order = Vec::new();
        let mut cycles = Vec::new();
        for component in petgraph::algo::kosaraju_scc(&graph) {
            match component[..] {
                [only] if !graph.contains_edge(only, only) => order.push(graph[only]),
                _ => cycles.push(component.iter().map(|&member| graph[member]).collect()),
            }
        }
        if cycles.is_empty() { Ok(order) } else { Err(cycles) }
    }

    pub(crate) fn cycles(&self) -> Cycles<N> {
        Cycles::new(&self.order().err().unwrap_or_default())
    }

    /// A short loop through the members of a cycle: each node, with why it waits for the next.
    pub(crate) fn shortest_loop(&self, cycle: &[N]) -> Vec<(N, &Reason)> {
        let members: HashSet<N> = cycle.iter().copied().collect();
        let mut starts = cycle.to_vec();
        starts.sort_unstable();
        starts.truncate(MAX_LOOP_STARTS);
        let loops = starts.into_iter().map(|start| self.shortest_loop_from(start, &members));
        loops.min_by_key(Vec::len).unwrap_or_default()
    }

    /// Searches breadth first, among `members`, until it is back at `start`.
    fn shortest_loop_from(&self, start: N, members: &HashSet<N>) -> Vec<(N, &Reason)> {
        let mut reached_from = HashMap::default();
        let mut queue = VecDeque::from([start]);
        while let Some(node) = queue.pop_front() {
            for (on, reason) in self.waits[node].iter().filter(|(on, _)| members.contains(on)) {
                if let Entry::Vacant(entry) = reached_from.entry(*on) {
                    entry.insert((node, reason));
                    queue.push_back(*on);
                }
            }
            if reached_from.contains_key(&start) {
                break;
            }
        }

        let mut path = Vec::new();
        let mut node = start;
        while let Some(&(earlier, reason)) = reached_from.get(&node) {
            path.push((earlier, reason));
            if earlier == start {
                break;
            }
            node = earlier;
        }
        path.reverse();
        path
    }

    /// Runs each waiting node once all that it waits for is done. Once `is_halted`, nothing more
    /// starts, and the walk ends when those in flight do.
    pub(crate) async fn walk<F: Future<Output = Status>>(
        &self,
        statuses: &mut Statuses<N>,
        is_halted: impl Fn() -> bool,
        run: impl Fn(N) -> F,
    ) {
        let waiters = self.waiters();
        let count_unmet = |waits: &Vec<(N, Reason)>| {
            waits.iter().filter(|(on, _)| statuses[*on] != Status::Done).count()
        };
        let mut unmet: TiVec<N, usize> = self.waits.iter().map(count_unmet).collect();
        let mut ready: VecDeque<N> = self.nodes().filter(|&node| unmet[node] == 0).collect();
        let mut running = FuturesUnordered::new();
        let run = &run;
        loop {
            while running.len() < MAX_IN_FLIGHT
                && !is_halted()
                && let Some(node) = ready.pop_front()
            {
                if statuses[node] == Status::Waiting {
                    running.push(async move { (node, run(node).await) });
                }
            }
            let Some((node, status)) = running.next().await else { return };
            statuses[node] = status;
            if status != Status::Done {
                continue;
            }
            for &waiter in &waiters[node] {
                unmet[waiter] -= 1;
                if unmet[waiter] == 0 {
                    ready.push_back(waiter);
                }
            }
        }
    }
}
