//! Where the amplitudes of a tile are, after NOTs that were recorded instead of carried out.

use super::basis::Basis;
use super::step::Matrix;
use crate::Angle;
use crate::bits::{deposit, extract, is_odd, lowest, ones};
use crate::kernels::{Condition, Entries, MatrixPass, Scatter, Shape};

/// The bit that is set in every position, so that a parity can include a constant.
const ALWAYS: u64 = 1 << 63;

/// An affine map over GF(2) from basis states to positions, and its inverse.
pub(super) struct Frame {
    shape: Shape,
    tile: u64,
    /// The position of the basis state 0.
    origin: u64,
    /// For each qubit, how the position changes when the qubit flips.
    directions: Vec<u64>,
    /// For each qubit, the bits of a position whose parity is the qubit's value.
    parities: Vec<u64>,
}

impl Frame {
    /// The frame of a freshly gathered tile: its qubits in order, then the others.
    pub(super) fn new(shape: Shape, qubit_count: usize, tile: u64) -> Self {
        let order = ones(tile).chain(ones(lowest(qubit_count) & !tile));
        let mut directions = vec![0; qubit_count];
        order.enumerate().for_each(|(bit, qubit)| directions[qubit] = 1 << bit);
        Self { shape, tile, origin: ALWAYS, parities: directions.clone(), directions }
    }

    /// Records X on `target`, controlled by the one qubit in the mask `control`, if there is one.
    pub(super) fn not(&mut self, control: u64, target: usize) {
        let direction = self.directions[target];
        if let Some(control) = ones(control).next() {
            self.parities[target] ^= self.parities[control];
            self.directions[control] ^= direction;
        } else {
            self.parities[target] ^= ALWAYS;
            self.origin ^= direction;
        }
    }

    pub(super) fn direction(&self, qubits: u64) -> u64 {
        ones(qubits).fold(0, |direction, qubit| direction ^ self.directions[qubit])
    }

    pub(super) fn parity(&self, qubits: u64) -> u64 {
        ones(qubits).fold(0, |parity, qubit| parity ^ self.parities[qubit])
    }

    /// A phase on a parity of the position, as one on a parity of qubits.
    pub(super) fn phase_on_qubits(&self, parity: u64, angle: Angle) -> (u64, Angle) {
        (
            odd_ones(&self.directions, parity),
            if is_odd(parity & self.origin) { -angle } else { angle },
        )
    }

    pub(super) fn matrix_pass(&self, matrix: &Matrix, entries: Entries<usize>) -> MatrixPass {
        let (controls, values) = (matrix.controls.mask(), matrix.controls.values());
        let condition = |qubit: usize| Condition {
            parity: self.parities[qubit] ^ ((values >> qubit & 1) * ALWAYS),
            direction: self.directions[qubit],
        };
        let targets: Vec<_> = matrix.targets.iter().copied().map(condition).collect();
        let mut visited = Basis::default();
        let mut is_new = |direction: u64| visited.insert(self.shape.vector(direction));
        let distinct = targets
            .iter()
            .rev()
            .fold(0, |bits, target| bits << 1 | usize::from(is_new(target.direction)));
        let free = ones(self.tile & !controls).map(|qubit| self.directions[qubit]);
        let steps = free.filter(|&direction| is_new(direction)).collect();
        MatrixPass {
            entries,
            targets,
            controls: ones(controls).map(condition).collect(),
            distinct,
            steps,
        }
    }

    /// How to put a tile back in index order.
    pub(super) fn into_scatter(self) -> Scatter {
        let Shape { lane_qubits, tile_qubits } = self.shape;
        let lanes = lowest(lane_qubits);
        // Vectors of the state that draw on the same vectors of the tile are written together,
        // four neighbours at a time, so that their sources stay in the nearest cache.
        let sharing =
            ones(lanes).map(|lane| extract(odd_ones(&self.parities, 1 << lane), self.tile));
        let single = (lane_qubits..tile_qubits).map(|bit| 1 << bit);
        let mut visited = Basis::default();
        let steps = (single.clone().take(2).chain(sharing).chain(single))
            .filter(|&bits| visited.insert(self.shape.vector(bits)))
            .map(|bits| deposit(bits & !lanes, self.tile))
            .collect();
        Scatter { origin: self.origin, directions: self.directions, steps }
    }
}

/// The indices of those `masks` that share an odd number of bits with `bits`.
fn odd_ones(masks: &[u64], bits: u64) -> u64 {
    masks.iter().rev().fold(0, |found, mask| found << 1 | u64::from(is_odd(mask & bits)))
}
