//! The plainest possible simulator, which the real one is held against.

use qmal_sim::circuit::{Gate, Operation};
use qmal_sim::{Circuit, Complex64, Pauli, PauliString, PauliSum};

/// The state that `circuit` makes from all zeros.
pub(crate) fn run(circuit: &Circuit, values: &[f64]) -> Vec<Complex64> {
    let mut zeros = vec![Complex64::ZERO; 1 << circuit.qubit_count()];
    zeros[0] = Complex64::ONE;
    run_from(zeros, circuit, values)
}

/// The state that `circuit` makes from `state`.
pub(crate) fn run_from(state: Vec<Complex64>, circuit: &Circuit, values: &[f64]) -> Vec<Complex64> {
    circuit.operations().unwrap().fold(state, |state, operation| apply(&state, operation, values))
}

/// `state` after one operation.
pub(crate) fn apply(state: &[Complex64], operation: &Operation, values: &[f64]) -> Vec<Complex64> {
    let mut changed = match &operation.gate {
        Gate::OneQubit(gate, target) => multiply(state, gate.matrix().as_flattened(), &[*target]),
        Gate::Phase(angle) => {
            let phase = Complex64::cis(angle.value(values));
            state.iter().map(|amplitude| amplitude * phase).collect()
        }
        Gate::Rotation(string, angle) => {
            let (sin, cos) = (angle.value(values) / 2.0).sin_cos();
            let pairs = state.iter().zip(apply_pauli(state, string));
            pairs.map(|(kept, turned)| kept * cos - Complex64::I * sin * turned).collect()
        }
        Gate::Swap(first, second) => {
            let differ = |index: usize| (index >> first ^ index >> second) & 1;
            (0..state.len())
                .map(|i| state[i ^ (differ(i) << first | differ(i) << second)])
                .collect()
        }
        Gate::Matrix(unitary, targets) => {
            multiply(state, unitary.matrix().as_slice().unwrap(), targets)
        }
    };
    for (index, amplitude) in changed.iter_mut().enumerate() {
        if !operation.controls.hold(index as u64) {
            *amplitude = state[index];
        }
    }
    changed
}

/// `<state| observable |state>`.
pub(crate) fn expectation(state: &[Complex64], observable: &PauliSum) -> f64 {
    overlap(state, &apply_observable(state, observable)).re
}

/// `observable |state>`.
pub(crate) fn apply_observable(state: &[Complex64], observable: &PauliSum) -> Vec<Complex64> {
    observable.terms().iter().fold(vec![Complex64::ZERO; state.len()], |sum, (weight, string)| {
        sum.iter().zip(apply_pauli(state, string)).map(|(sum, term)| sum + weight * term).collect()
    })
}

/// `<bra|ket>`.
pub(crate) fn overlap(bra: &[Complex64], ket: &[Complex64]) -> Complex64 {
    bra.iter().zip(ket).map(|(bra, ket)| bra.conj() * ket).sum()
}

/// Asserts that no amplitude differs by more than `tolerance`, phase included.
#[track_caller]
pub(crate) fn assert_close(found: &[Complex64], expected: &[Complex64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).norm() <= tolerance,
            "amplitude {index}: {found}, not {expected}"
        );
    }
}

/// The same, once a global phase is taken out.
#[track_caller]
pub(crate) fn assert_close_up_to_phase(
    found: &[Complex64],
    expected: &[Complex64],
    tolerance: f64,
) {
    let phase = Complex64::cis(overlap(found, expected).arg());
    assert_close(&found.iter().map(|entry| entry * phase).collect::<Vec<_>>(), expected, tolerance);
}

fn apply_pauli(state: &[Complex64], string: &PauliString) -> Vec<Complex64> {
    let (zero, one, i) = (Complex64::ZERO, Complex64::ONE, Complex64::I);
    string.factors().fold(state.to_vec(), |state, (qubit, pauli)| {
        let matrix = match pauli {
            Pauli::I => [one, zero, zero, one],
            Pauli::X => [zero, one, one, zero],
            Pauli::Y => [zero, -i, i, zero],
            Pauli::Z => [one, zero, zero, -one],
        };
        multiply(&state, &matrix, &[qubit])
    })
}

/// The product with a row-major `matrix` on `targets`.
fn multiply(state: &[Complex64], matrix: &[Complex64], targets: &[usize]) -> Vec<Complex64> {
    let size = 1 << targets.len();
    let place = |local: usize| (0..targets.len()).map(|k| (local >> k & 1) << targets[k]).sum();
    let offsets: Vec<usize> = (0..size).map(place).collect();
    let mut product = vec![Complex64::ZERO; state.len()];
    for base in (0..state.len()).filter(|base| base & offsets[size - 1] == 0) {
        for (row, offset) in matrix.chunks(size).zip(&offsets) {
            let terms = row.iter().zip(&offsets).map(|(entry, from)| entry * state[base | from]);
            product[base | offset] = terms.sum();
        }
    }
    product
}
