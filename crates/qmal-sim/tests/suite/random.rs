//! Seeded random circuits, states and observables.

use ndarray::Array2;
use qmal_sim::circuit::{Controls, Gate, OneQubit, Operation, Unitary};
use qmal_sim::{Angle, Circuit, Complex64, Parameter, PauliString, PauliSum, Seed};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use crate::naive;

/// How many parameters a random circuit has, which its gates share.
const PARAMETERS: usize = 4;

/// A circuit of every kind of gate and control, with values for its parameters.
pub(crate) fn circuit(qubit_count: usize, gate_count: usize, seed: u64) -> (Circuit, Vec<f64>) {
    let rng = &mut Seed::new(seed).rng();
    let mut circuit = Circuit::new(qubit_count);
    for _ in 0..PARAMETERS {
        circuit.parameter();
    }
    for _ in 0..gate_count {
        circuit.push(operation(qubit_count, rng));
    }
    (circuit, (0..PARAMETERS).map(|_| radians(rng)).collect())
}

/// A state of length 1 in which no amplitude is special.
pub(crate) fn state(qubit_count: usize, rng: &mut impl Rng) -> Vec<Complex64> {
    normalised((0..1 << qubit_count).map(|_| Complex64::new(radians(rng), radians(rng))).collect())
}

/// A dense unitary matrix, by Gram-Schmidt.
pub(crate) fn unitary(qubit_count: usize, rng: &mut impl Rng) -> Unitary {
    let size = 1 << qubit_count;
    let mut rows: Vec<Vec<Complex64>> = Vec::new();
    for _ in 0..size {
        let mut row = state(qubit_count, rng);
        for earlier in rows.iter().chain(&rows) {
            let shared = naive::overlap(earlier, &row);
            row.iter_mut().zip(earlier).for_each(|(entry, other)| *entry -= shared * other);
        }
        rows.push(normalised(row));
    }
    Unitary::new(Array2::from_shape_vec((size, size), rows.concat()).unwrap()).unwrap()
}

/// A sum of `term_count` strings, of which about half are diagonal.
pub(crate) fn observable(qubit_count: usize, term_count: usize, rng: &mut impl Rng) -> PauliSum {
    let qubits: Vec<usize> = (0..qubit_count).collect();
    (0..term_count).map(|_| (radians(rng), string(&qubits, rng))).collect()
}

fn operation(qubit_count: usize, rng: &mut impl Rng) -> Operation {
    use OneQubit::{H, I, S, Sdg, Sx, Sxdg, T, Tdg, U, X, Y, Z};
    let mut qubits: Vec<usize> = (0..qubit_count).collect();
    qubits.shuffle(rng);
    let control_count = [0, 0, 0, 0, 1, 1, 2, 3][rng.random_range(0..8)].min(qubit_count - 1);
    let (controls, free) = qubits.split_at(control_count);
    let general = U(radians(rng), radians(rng), radians(rng));
    let named = [I, H, X, Y, Z, S, Sdg, T, Tdg, Sx, Sxdg];
    let few = &free[..rng.random_range(1..=free.len().min(3))];
    let gate = match rng.random_range(0..12) {
        0 | 1 => Gate::OneQubit(named[rng.random_range(0..named.len())], free[0]),
        2 | 3 => Gate::OneQubit(X, free[0]),
        4 => Gate::Phase(angle(rng)),
        5..=7 => Gate::Rotation(string(few, rng), angle(rng)),
        8 => Gate::Rotation(string(free, rng), angle(rng)),
        9 if free.len() > 1 => Gate::Swap(free[0], free[1]),
        10 => Gate::Matrix(unitary(few.len(), rng), few.into()),
        _ => Gate::OneQubit(general, free[0]),
    };
    let (zeros, ones): (Vec<_>, Vec<_>) = controls.iter().partition(|_| rng.random_bool(0.25));
    Operation { gate, controls: Controls::new(&ones, &zeros).unwrap() }
}

fn string(qubits: &[usize], rng: &mut impl Rng) -> PauliString {
    let allowed = qubits.iter().fold(0, |mask, qubit| mask | 1 << qubit);
    let flipped = if rng.random_bool(0.6) { rng.next_u64() } else { 0 };
    PauliString::from_masks(flipped & allowed, rng.next_u64() & allowed)
}

fn angle(rng: &mut impl Rng) -> Angle {
    (0..rng.random_range(0..3)).fold(radians(rng).into(), |angle: Angle, _| {
        angle + Parameter(rng.random_range(0..PARAMETERS)) * rng.random_range(-2.0..2.0)
    })
}

fn radians(rng: &mut impl Rng) -> f64 {
    rng.random_range(-4.0..4.0)
}

fn normalised(vector: Vec<Complex64>) -> Vec<Complex64> {
    let length = naive::overlap(&vector, &vector).re.sqrt();
    vector.iter().map(|entry| entry / length).collect()
}
