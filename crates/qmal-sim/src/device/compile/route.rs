//! A beam search for the layout and the swaps that add the fewest CX gates.
//!
//! A swap adds three, or one if it can follow a gate on the same pair. Partial routes are grouped
//! by what they have added, and of each group only those that have come furthest go on.

use std::collections::{HashSet, VecDeque};

use super::coupling::Coupling;
use super::gates::Simple;
use super::order::{End, Order};
use crate::bits;

/// The width of the beam times the number of gates.
const EFFORT: usize = 50_000;

/// A gate, a swap of two physical qubits, or the two as one.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub(super) gate: Option<usize>,
    pub(super) swap: Option<[usize; 2]>,
}

#[derive(Clone)]
struct Route {
    layout: Vec<usize>,
    /// Each wire's current block, and the mask of its gates that are done.
    progress: Vec<(usize, u64)>,
    /// The gates that are done, but could still move to the end.
    movable: Vec<usize>,
    remaining: usize,
    error: f64,
    first_layout: usize,
    /// The last swap, as a position in the search's list.
    last_swap: Option<usize>,
}

struct Search<'a> {
    order: &'a Order,
    coupling: &'a Coupling,
}

/// The initial layout, and the gates and swaps that follow.
pub(super) fn route(order: &Order, coupling: &Coupling) -> (Vec<usize>, Vec<Event>) {
    let (search, mut layouts) = (Search { order, coupling }, coupling.layouts(order));
    let width = (EFFORT / order.nodes.len().max(1)).clamp(8, 400);
    let starts = (0..layouts.len()).map(|number| search.start(&layouts, number, &mut |_| {}));
    let mut by_cost = VecDeque::from([starts.collect(), vec![], vec![], vec![]]);
    let mut swaps = Vec::new();
    // The best route of a group has a child that is strictly better, so this ends.
    let best = loop {
        let mut routes = search.best(by_cost.pop_front().unwrap_or_default(), width);
        by_cost.push_back(Vec::new());
        if routes.first().is_some_and(|route| route.remaining == 0) {
            break routes.swap_remove(0);
        }
        for route in routes {
            let waiting = search.front(&route).flat_map(|node| search.places(&route, node));
            let mut is_waiting = vec![false; coupling.readout_errors.len()];
            waiting.for_each(|qubit| is_waiting[qubit] = true);
            for &edge in
                coupling.edges.iter().filter(|edge| edge.iter().any(|&end| is_waiting[end]))
            {
                let mut child = Route { last_swap: Some(swaps.len()), ..route.clone() };
                swaps.push((route.last_swap, edge));
                by_cost[search.swap(&mut child, edge, &mut |_| {}) - 1].push(child);
            }
        }
    };

    let path = std::iter::successors(best.last_swap, |&at| swaps[at].0);
    let path: Vec<_> = path.map(|at| swaps[at].1).collect();
    let mut events = Vec::new();
    let mut record = |event: Event| {
        // A gate that is merged with a swap is emitted with that swap.
        if event.swap.is_some() && event.gate.is_some() {
            let earlier = events.iter().rposition(|other: &Event| other.gate == event.gate);
            earlier.map(|at| events.remove(at));
        }
        events.push(event);
    };
    let mut replay = search.start(&layouts, best.first_layout, &mut record);
    path.into_iter().rev().for_each(|edge| _ = search.swap(&mut replay, edge, &mut record));
    (layouts.swap_remove(best.first_layout), events)
}

/// Exchanges whatever wires are on two physical qubits.
pub(super) fn exchange(layout: &mut [usize], edge @ [first, second]: [usize; 2]) {
    let moving = layout.iter_mut().filter(|place| edge.contains(place));
    moving.for_each(|place| *place ^= first ^ second);
}

impl Search<'_> {
    fn start(&self, layouts: &[Vec<usize>], number: usize, record: &mut dyn FnMut(Event)) -> Route {
        let mut route = Route {
            layout: layouts[number].clone(),
            progress: vec![(0, 0); self.order.blocks.len()],
            movable: Vec::new(),
            remaining: self.order.nodes.len(),
            error: 0.0,
            first_layout: number,
            last_swap: None,
        };
        self.advance(&mut route, record);
        route
    }

    /// The routes with the fewest gates left, then the nearest next gates, then the least error.
    fn best(&self, routes: Vec<Route>, width: usize) -> Vec<Route> {
        let rank = |route: Route| {
            let distances: Vec<_> =
                self.front(&route).map(|node| self.distance(&route, node)).collect();
            let nearest = distances.iter().min().copied();
            let detours = distances.iter().map(|distance| distance - 1).sum::<usize>();
            let readout = route.layout.iter().map(|&qubit| self.coupling.readout_errors[qubit]);
            ((route.remaining, nearest, detours), route.error + readout.sum::<f64>(), route)
        };
        let mut ranked: Vec<_> = routes.into_iter().map(rank).collect();
        ranked.sort_by(|left, right| left.0.cmp(&right.0).then(left.1.total_cmp(&right.1)));
        let mut seen = HashSet::new();
        let is_new = |route: &Route| seen.insert((route.layout.clone(), route.progress.clone()));
        ranked.into_iter().map(|(.., route)| route).filter(is_new).take(width).collect()
    }

    /// The gates that wait for no other.
    fn front<'a>(&'a self, route: &'a Route) -> impl Iterator<Item = usize> + 'a {
        let is_due = |end: &End| {
            let (block, done) = route.progress[end.wire];
            block == end.block && done >> end.slot & 1 == 0
        };
        route.progress.iter().enumerate().flat_map(move |(wire, &(block, _))| {
            let nodes = self.order.blocks[wire].get(block).map_or(&[][..], |block| &block.nodes);
            nodes.iter().copied().filter(move |&node| {
                let ends = &self.order.nodes[node].ends;
                ends[0].wire == wire && ends.iter().all(is_due)
            })
        })
    }

    fn places(&self, route: &Route, node: usize) -> [usize; 2] {
        self.order.nodes[node].ends.map(|end| route.layout[end.wire])
    }

    fn distance(&self, route: &Route, node: usize) -> usize {
        self.coupling.distances[self.places(route, node)]
    }

    /// Does every gate that needs no swap.
    fn advance(&self, route: &mut Route, record: &mut dyn FnMut(Event)) {
        let next = |route: &Route| self.front(route).find(|&node| self.distance(route, node) == 1);
        while let Some(node) = next(route) {
            for end in self.order.nodes[node].ends {
                let precedes = |other: &End| other.wire == end.wire && other.block < end.block;
                route.movable.retain(|&other| !self.order.nodes[other].ends.iter().any(precedes));
                let done = route.progress[end.wire].1 | (1 << end.slot);
                let is_whole =
                    done == bits::lowest(self.order.blocks[end.wire][end.block].nodes.len());
                route.progress[end.wire] =
                    if is_whole { (end.block + 1, 0) } else { (end.block, done) };
            }
            let links =
                if matches!(self.order.nodes[node].gate, Simple::Zz(..)) { 2.0 } else { 1.0 };
            route.error += links * self.coupling.errors[self.places(route, node)];
            route.movable.push(node);
            route.remaining -= 1;
            record(Event { gate: Some(node), swap: None });
        }
    }

    /// Swaps and advances, and returns the number of CX gates that this adds.
    fn swap(&self, route: &mut Route, edge: [usize; 2], record: &mut dyn FnMut(Event)) -> usize {
        let shared =
            |node: usize| self.places(route, node).iter().filter(|end| edge.contains(end)).count();
        let gate = route.movable.iter().copied().rfind(|&node| shared(node) == 2);
        route.movable = route.movable.iter().copied().filter(|&node| shared(node) == 0).collect();
        let added = if gate.is_some() { 1 } else { 3 };
        route.error += added as f64 * self.coupling.errors[edge];
        exchange(&mut route.layout, edge);
        record(Event { gate, swap: Some(edge) });
        self.advance(route, record);
        added
    }
}
