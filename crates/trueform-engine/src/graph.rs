//! A graph of steps that wait for each other, and the scheduler that walks it. Nothing recurses.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use petgraph::graph::{DiGraph, NodeIndex};

/// Steps in flight at once. Provider calls have a lower limit of their own; the slack lets many
/// finished operations share one sync of the journal.
const MAX_IN_FLIGHT: usize = 256;
/// The search for a shortest loop starts from at most this many members of a cycle.
const MAX_LOOP_STARTS: usize = 32;

/// Numbered nodes. Each edge carries the reason for the wait.
#[derive(Debug)]
pub(crate) struct Graph<Reason> {
    waits: Vec<Vec<(usize, Reason)>>,
}

/// How far a node has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Waiting,
    Done,
    Failed,
}

impl<Reason> Graph<Reason> {
    pub(crate) fn with_nodes(count: usize) -> Self {
        Self { waits: std::iter::repeat_with(Vec::new).take(count).collect() }
    }

    pub(crate) fn len(&self) -> usize {
        self.waits.len()
    }

    pub(crate) fn add_node(&mut self) -> usize {
        self.waits.push(Vec::new());
        self.waits.len() - 1
    }

    pub(crate) fn wait(&mut self, node: usize, on: usize, reason: Reason) {
        self.waits[node].push((on, reason));
    }

    /// What `node` waits for. A node may be listed more than once.
    pub(crate) fn waits(&self, node: usize) -> &[(usize, Reason)] {
        &self.waits[node]
    }

    pub(crate) fn retain(&mut self, mut keep: impl FnMut(usize, usize, &Reason) -> bool) {
        for (node, waits) in self.waits.iter_mut().enumerate() {
            waits.retain(|(on, reason)| keep(node, *on, reason));
        }
    }

    fn waiters(&self) -> Vec<Vec<usize>> {
        let mut waiters = vec![Vec::new(); self.len()];
        for (node, waits) in self.waits.iter().enumerate() {
            waits.iter().for_each(|(on, _)| waiters[*on].push(node));
        }
        waiters
    }

    /// Marks `seeds` and all that they wait for.
    pub(crate) fn upstream(&self, seeds: impl IntoIterator<Item = usize>) -> Vec<bool> {
        spread(self.len(), seeds, |node| self.waits[node].iter().map(|(on, _)| *on))
    }

    /// Like [`Graph::upstream`], along only the edges that `follows`, given each one's far end.
    pub(crate) fn upstream_along(
        &self,
        seeds: impl IntoIterator<Item = usize>,
        follows: impl Fn(usize, &Reason) -> bool,
    ) -> Vec<bool> {
        let followed = |(on, reason): &(usize, Reason)| follows(*on, reason).then_some(*on);
        spread(self.len(), seeds, |node| self.waits[node].iter().filter_map(followed))
    }

    /// Marks `seeds` and all that waits for them.
    pub(crate) fn downstream(&self, seeds: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let waiters = self.waiters();
        spread(self.len(), seeds, |node| waiters[node].iter().copied())
    }

    /// Every node after all that it waits for; or else the members of each cycle.
    pub(crate) fn order(&self) -> Result<Vec<usize>, Vec<Vec<usize>>> {
        let mut graph = DiGraph::<(), (), usize>::with_capacity(self.len(), self.len());
        (0..self.len()).for_each(|_| _ = graph.add_node(()));
        for (node, waits) in self.waits.iter().enumerate() {
            graph.extend_with_edges(waits.iter().map(|(on, _)| (node, *on)));
        }
        let groups = petgraph::algo::kosaraju_scc(&graph);
        let numbers = |group: &Vec<NodeIndex<usize>>| group.iter().map(|n| n.index()).collect();
        let is_cycle = |group: &&Vec<_>| group.len() > 1 || graph.contains_edge(group[0], group[0]);
        let cycles: Vec<Vec<usize>> = groups.iter().filter(is_cycle).map(numbers).collect();
        if cycles.is_empty() {
            Ok(groups.iter().map(|g| g[0].index()).collect())
        } else {
            Err(cycles)
        }
    }

    /// A short loop through the members of a cycle: each node, with why it waits for the next.
    pub(crate) fn shortest_loop(&self, cycle: &[usize]) -> Vec<(usize, &Reason)> {
        let members: HashSet<usize> = cycle.iter().copied().collect();
        let mut starts = cycle.to_vec();
        starts.sort_unstable();
        let loops = starts.into_iter().take(MAX_LOOP_STARTS).map(|start| {
            let mut reached_by = HashMap::default();
            let mut queue = VecDeque::from([start]);
            while let Some(node) = queue.pop_front().filter(|_| !reached_by.contains_key(&start)) {
                for (on, reason) in self.waits[node].iter().filter(|(on, _)| members.contains(on)) {
                    reached_by.entry(*on).or_insert_with(|| {
                        queue.push_back(*on);
                        (node, reason)
                    });
                }
            }
            let back =
                |&(node, _): &(usize, _)| reached_by.get(&node).filter(|_| node != start).copied();
            let mut found: Vec<_> =
                std::iter::successors(reached_by.get(&start).copied(), back).collect();
            found.reverse();
            found
        });
        loops.min_by_key(Vec::len).unwrap_or_default()
    }

    /// Runs each waiting node once all that it waits for is done. `run` says whether the node
    /// succeeded. Once `halted`, nothing more starts, and the walk ends when those in flight do.
    pub(crate) async fn walk<F: Future<Output = bool>>(
        &self,
        status: &mut [Status],
        halted: impl Fn() -> bool,
        run: impl Fn(usize) -> F,
    ) {
        let waiters = self.waiters();
        let unmet = |waits: &Vec<(usize, _)>| {
            waits.iter().filter(|(on, _)| status[*on] != Status::Done).count()
        };
        let mut unmet: Vec<usize> = self.waits.iter().map(unmet).collect();
        let mut ready: VecDeque<usize> = (0..self.len()).filter(|&node| unmet[node] == 0).collect();
        let mut running = FuturesUnordered::new();
        let run = &run;
        loop {
            while running.len() < MAX_IN_FLIGHT
                && !halted()
                && let Some(node) = ready.pop_front()
            {
                if status[node] == Status::Waiting {
                    running.push(async move { (node, run(node).await) });
                }
            }
            let Some((node, succeeded)) = running.next().await else { return };
            status[node] = if succeeded { Status::Done } else { Status::Failed };
            for &waiter in waiters[node].iter().filter(|_| succeeded) {
                unmet[waiter] -= 1;
                if unmet[waiter] == 0 {
                    ready.push_back(waiter);
                }
            }
        }
    }
}

fn spread<I: Iterator<Item = usize>>(
    count: usize,
    seeds: impl IntoIterator<Item = usize>,
    next: impl Fn(usize) -> I,
) -> Vec<bool> {
    let mut marked = vec![false; count];
    let mut stack: Vec<usize> = seeds.into_iter().collect();
    while let Some(node) = stack.pop() {
        if !std::mem::replace(&mut marked[node], true) {
            stack.extend(next(node));
        }
    }
    marked
}
