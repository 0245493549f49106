//! A device as a graph, and the layouts worth starting from.

use std::collections::VecDeque;

use ndarray::Array2;
use rand::seq::SliceRandom;

use super::order::Order;
use crate::Seed;
use crate::device::calibration::Calibration;

/// Up to this many layouts, all are tried; past it, this many are drawn.
const LAYOUTS: usize = 720;
/// Drawing a layout takes `wires^2 x qubits` steps, so a wide circuit gets fewer.
const DRAWING_STEPS: usize = 100_000_000;
const UNCONNECTED: usize = 1 << 16;

pub(super) struct Coupling {
    pub(super) edges: Vec<[usize; 2]>,
    pub(super) distances: Array2<usize>,
    /// The error of the two-qubit gate on each edge.
    pub(super) errors: Array2<f64>,
    pub(super) readout_errors: Vec<f64>,
    usable: Vec<usize>,
}

impl Coupling {
    pub(super) fn new(device: &Calibration) -> Self {
        let size = device.qubits.len();
        let mut distances =
            Array2::from_shape_fn((size, size), |(a, b)| if a == b { 0 } else { UNCONNECTED });
        let (mut edges, mut errors) = (Vec::new(), Array2::zeros((size, size)));
        let mut neighbours = vec![Vec::new(); size];
        for gate in device.gates.iter().filter(|gate| gate.kind.is_link()) {
            if let [a, b] = gate.qubits[..]
                && distances[[a, b]] != 1
            {
                edges.push([a, b]);
                for edge in [[a, b], [b, a]] {
                    (distances[edge], errors[edge]) = (1, gate.error);
                    neighbours[edge[0]].push(edge[1]);
                }
            }
        }
        for (start, mut from_start) in distances.rows_mut().into_iter().enumerate() {
            let mut reached = VecDeque::from(neighbours[start].clone());
            while let Some(qubit) = reached.pop_front() {
                for &next in &neighbours[qubit] {
                    if from_start[next] == UNCONNECTED {
                        from_start[next] = from_start[qubit] + 1;
                        reached.push_back(next);
                    }
                }
            }
        }
        let part = |a: usize| (0..size).filter(|&b| distances[[a, b]] < UNCONNECTED).collect();
        let working = (0..size).filter(|&qubit| device.works(qubit));
        let usable = working.map(part).max_by_key(Vec::len).unwrap_or_default();
        let readout_errors = device.qubits.iter().map(|qubit| qubit.readout);
        let readout_errors =
            readout_errors.map(|error| (error.one_for_zero + error.zero_for_one) / 2.0).collect();
        Self { edges, distances, errors, readout_errors, usable }
    }

    /// The largest connected set of working qubits.
    pub(super) fn usable(&self) -> &[usize] {
        &self.usable
    }

    /// Physical qubits for the wires.
    pub(super) fn layouts(&self, order: &Order) -> Vec<Vec<usize>> {
        let mut layouts = vec![Vec::new()];
        for placed in 0..order.blocks.len() {
            if layouts.len() * (self.usable.len() - placed) > LAYOUTS {
                return self.greedy_layouts(order);
            }
            let longer = |layout: &Vec<usize>| -> Vec<_> {
                let free = self.usable.iter().filter(|qubit| !layout.contains(qubit));
                free.map(|&qubit| [layout, &[qubit][..]].concat()).collect()
            };
            layouts = layouts.iter().flat_map(longer).collect();
        }
        layouts
    }

    /// Places each wire in turn nearest to the wires that it shares gates with; early gates count
    /// most.
    fn greedy_layouts(&self, order: &Order) -> Vec<Vec<usize>> {
        let wires = order.blocks.len();
        let mut pull = Array2::from_elem((wires, wires), 1e-9);
        for (number, node) in order.nodes.iter().enumerate() {
            let [a, b] = node.ends.map(|end| end.wire);
            [[a, b], [b, a]]
                .into_iter()
                .for_each(|pair| pull[pair] += 1.0 / (wires + number) as f64);
        }
        let layout = |number: usize| {
            let mut rng = Seed::default().nth(number).rng();
            let (mut free, mut waiting) = (self.usable.clone(), Vec::from_iter(0..wires));
            free.shuffle(&mut rng);
            waiting.shuffle(&mut rng);
            let (mut layout, mut placed) = (vec![0; wires], Vec::<usize>::new());
            while !waiting.is_empty() {
                let bond =
                    |wire: usize| placed.iter().map(|&other| pull[[wire, other]]).sum::<f64>();
                let wire = take_least(&mut waiting, |wire| -bond(wire));
                layout[wire] = take_least(&mut free, |qubit| {
                    let distance = |other: usize| self.distances[[qubit, layout[other]]] as f64;
                    placed.iter().map(|&other| pull[[wire, other]] * distance(other)).sum()
                });
                placed.push(wire);
            }
            layout
        };
        let count = DRAWING_STEPS / (wires * wires * self.usable.len());
        (0..count.clamp(1, LAYOUTS)).map(layout).collect()
    }
}

fn take_least(items: &mut Vec<usize>, cost: impl Fn(usize) -> f64) -> usize {
    let costs = items.iter().map(|&item| cost(item)).enumerate();
    items.remove(costs.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(at, _)| at))
}
