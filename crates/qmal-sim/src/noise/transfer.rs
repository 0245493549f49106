//! A noisy gate as a sparse real matrix on the coefficients of Pauli strings.
//!
//! A string is numbered by a digit in base 4 for each qubit: I, X, Z and Y are 0, 1, 2 and 3.

use std::f64::consts::{FRAC_PI_2, PI};

use ndarray::{Array2, array, linalg::kron};
use num_complex::Complex64;

use super::{GateNoise, Relaxation};
use crate::circuit::{Gate, Operation};
use crate::{Angle, Error, PauliString, Result, bits};

/// The digit of Z.
pub(super) const Z: usize = 2;

#[derive(Clone, Debug)]
pub(super) struct Transfer {
    /// The bits of a string's number that belong to the gate's qubits.
    pub(super) digits: u64,
    pub(super) angle: Angle,
    /// Sorted by row; every row has one at least.
    pub(super) entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) row: usize,
    pub(super) column: usize,
    /// The value is these times 1 and the angle's cosine and sine.
    pub(super) parts: [f64; 3],
}

impl Transfer {
    pub(super) fn new(gate: &Operation, noise: &GateNoise) -> Result<Self> {
        let qubits: Vec<_> = gate.qubits().collect();
        let place = |qubit| qubits.iter().take_while(|&&other| other != qubit).count();
        let (local, channel) = (gate.moved_by(&place), channel(noise));
        let at = |angle: Option<f64>| {
            let mut bound = local.clone();
            bound.gate.angle_mut().into_iter().zip(angle).for_each(|(old, new)| *old = new.into());
            channel.dot(&conjugation(&bound, qubits.len()))
        };
        let angle = gate.gate.angle().filter(|angle| angle.constant().is_none());
        let parts = match (angle, &gate.gate, gate.controls.mask()) {
            (None, ..) => [at(None), 0.0 * &channel, 0.0 * &channel],
            (_, Gate::Rotation(..), 1..) => {
                let reason = "a controlled rotation's angle must be bound first".into();
                return Err(Error::Noise { reason });
            }
            _ => {
                let (start, half_turn) = (at(Some(0.0)), at(Some(PI)));
                let mean = (&start + half_turn) / 2.0;
                let (cosine, sine) = (start - &mean, at(Some(FRAC_PI_2)) - &mean);
                [mean, cosine, sine]
            }
        };

        let positions: Vec<_> =
            qubits.iter().flat_map(|qubit| [2 * qubit, 2 * qubit + 1]).collect();
        let spread = |local: usize| bits::scatter(local as u64, &positions) as usize;
        let mut entries = Vec::new();
        for row in 0..channel.nrows() {
            let entry = |column| Entry {
                row: spread(row),
                column: spread(column),
                parts: parts.each_ref().map(|part| part[[row, column]]),
            };
            let counts = |entry: &Entry| entry.parts.iter().any(|part| part.abs() > 1e-15);
            let before = entries.len();
            entries.extend((0..channel.ncols()).map(entry).filter(counts));
            if entries.len() == before {
                entries.push(entry(0));
            }
        }
        Ok(Self { digits: bits::of(positions), angle: angle.cloned().unwrap_or_default(), entries })
    }
}

fn channel(noise: &GateNoise) -> Array2<f64> {
    let of_qubit = |&Relaxation { damping, dephasing }: &Relaxation| {
        let coherence = (1.0 - damping).max(0.0).sqrt() * (1.0 - 2.0 * dephasing);
        array![
            [1.0, 0.0, 0.0, 0.0],
            [0.0, coherence, 0.0, 0.0],
            [damping, 0.0, 1.0 - damping, 0.0],
            [0.0, 0.0, 0.0, coherence]
        ]
    };
    let each = noise.relaxation.iter().map(of_qubit);
    let mut channel = each.fold(array![[1.0]], |lower, higher| kron(&higher, &lower));
    channel.columns_mut().into_iter().skip(1).for_each(|mut column| {
        column *= 1.0 - noise.depolarising;
    });
    channel
}

/// Entry `(P, Q)` is `tr(P U Q U^H) / 2^k`, for the constant gate `U` on the lowest `k` qubits.
fn conjugation(gate: &Operation, qubit_count: usize) -> Array2<f64> {
    let (size, entry) = (1 << qubit_count, gate.entries());
    let unitary =
        Array2::from_shape_fn((size, size), |(row, column)| entry(row as u64, column as u64));
    let string = |number: usize| {
        let mask = |part: u32| bits::extract(number as u64 >> part, 0x5555);
        PauliString::from_masks(mask(0), mask(1))
    };
    Array2::from_shape_fn((size * size, size * size), |(left, right)| {
        let (left, right) = (string(left), string(right));
        let (left_flips, right_flips) = (left.x_mask() as usize, right.x_mask() as usize);
        let term = |(row, column): (usize, usize)| {
            (left.phase_on(row as u64) * unitary[[row, column ^ right_flips]])
                * (right.phase_on(column as u64) * unitary[[row ^ left_flips, column]].conj())
        };
        let trace: Complex64 = ndarray::indices((size, size)).into_iter().map(term).sum();
        trace.re / size as f64
    })
}
