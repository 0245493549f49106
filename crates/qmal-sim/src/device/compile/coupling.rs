//! A device as a graph, and the layouts worth starting from.

use ndarray::Array2;
use rand::seq::SliceRandom;

use super::order::Order;
use crate::Seed;
use crate::device::calibration::Calibration;

/// Up to this many layouts, all are tried; past it, this many are drawn.
const LAYOUTS: usize = 720;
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
        for gate in &device.gates {
            if let [a, b] = gate.qubits[..]
                && distances[[a, b]] != 1
            {
                edges.push([a, b]);
                for edge in [[a, b], [b, a]] {
                    (distances[edge], errors[edge]) = (1, gate.error);
                }
            }
        }
        for (via, a, b) in ndarray::indices((size, size, size)) {
            distances[[a, b]] = distances[[a, b]].min(distances[[a, via]] + distances[[via, b]]);
        }
        let part = |a: usize| (0..size).filter(|&b| distances[[a, b]] < UNCONNECTED).collect();
        let usable = (0..size).map(part).max_by_key(Vec::len).unwrap_or_default();
        let readout_errors = device.qubits.iter().map(|qubit| qubit.readout);
        let readout_errors =
            readout_errors.map(|error| (error.one_for_zero + error.zero_for_one) / 2.0).collect();
        Self { edges, distances, errors, readout_errors, usable }
    }

    /// The largest connected set of qubits.
    pub(super) fn usable(&self) -> &[usize] {
        &self.usable
    }

    /// Physical qubits for the wires.
    pub(super) fn layouts(&self, order: &Order) -> Vec<Vec<usize>> {
        let mut layouts = vec![Vec::new()];
        for _ in &order.blocks {
            let longer = |layout: &Vec<usize>| -> Vec<_> {
                let free = self.usable.iter().filter(|qubit| !layout.contains(qubit));
                free.map(|&qubit| [layout, &[qubit][..]].concat()).collect()
            };
            layouts = layouts.iter().flat_map(longer).collect();
            if layouts.len() > LAYOUTS {
                return self.greedy_layouts(order);
            }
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
        (0..LAYOUTS).map(layout).collect()
    }
}

fn take_least(items: &mut Vec<usize>, cost: impl Fn(usize) -> f64) -> usize {
    let costs = items.iter().map(|&item| cost(item)).enumerate();
    items.remove(costs.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(at, _)| at))
}
