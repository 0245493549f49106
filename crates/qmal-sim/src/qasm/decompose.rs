//! Exact rewriting of an operation that a language or a device has no name for.
//!
//! Each rule gives simpler operations, which may need rewriting in turn. The rules for many
//! controls are those of Barenco et al. (1995): `n` controls take `O(n^3)` gates and no clean
//! ancilla.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use ndarray::Array2;
use num_complex::Complex64;

use crate::circuit::{Controls, Gate, OneQubit, Operation};
use crate::{Angle, Circuit, Pauli, PauliString, bits};

type TwoByTwo = [[Complex64; 2]; 2];

/// One step of rewriting, within a circuit of `qubit_count` qubits.
pub(crate) fn decompose(operation: &Operation, qubit_count: usize) -> Circuit {
    let mut circuit = Circuit::new(qubit_count);
    let controls: Vec<usize> = operation.controls.qubits().collect();
    let open = operation.controls.zeros();
    if open.clone().next().is_some() {
        let closed = Operation {
            controls: Controls::new(&controls, &[]).expect("distinct qubits"),
            ..operation.clone()
        };
        open.clone().fold(&mut circuit, Circuit::x).push(closed);
        open.fold(&mut circuit, Circuit::x);
        return circuit;
    }
    match &operation.gate {
        &Gate::OneQubit(OneQubit::X, target) => many_controlled_x(&mut circuit, &controls, target),
        &Gate::OneQubit(gate, target) => {
            one_qubit(&mut circuit, gate.matrix(), &controls, &[], target)
        }
        Gate::Phase(angle) => many_controlled_phase(&mut circuit, angle, &controls),
        Gate::Rotation(string, angle) => rotation(&mut circuit, string, angle, &controls),
        &Gate::Swap(first, second) => {
            let controls = [&controls[..], &[first]].concat();
            circuit.cx(second, first).mcx(&controls, second).cx(second, first);
        }
        Gate::Matrix(_, on) if operation.gate.is_ecr() => {
            circuit.controlled(&controls, &[], |body| {
                body.s(on[0]).sx(on[1]).cx(on[0], on[1]).x(on[0]).global_phase(-FRAC_PI_4)
            });
        }
        Gate::Matrix(unitary, targets) => {
            two_level(&mut circuit, unitary.inverse().matrix().clone(), &controls, targets);
        }
    }
    circuit
}

/// Halves the controls by way of any idle qubit, which is left as it was found.
fn many_controlled_x(circuit: &mut Circuit, controls: &[usize], target: usize) {
    let is_idle = |qubit: &usize| *qubit != target && !controls.contains(qubit);
    let Some(idle) = (0..circuit.qubit_count()).find(is_idle) else {
        circuit.h(target).controlled(controls, &[], |body| body.p(PI, target)).h(target);
        return;
    };
    let (first, second) = controls.split_at(controls.len().div_ceil(2));
    let second = [second, &[idle]].concat();
    circuit.mcx(first, idle).mcx(&second, target).mcx(first, idle).mcx(&second, target);
}

fn many_controlled_phase(circuit: &mut Circuit, angle: &Angle, qubits: &[usize]) {
    if let [ref rest @ .., pivot, last] = *qubits {
        let half = angle / 2.0;
        circuit.cp(&half, pivot, last).mcx(rest, pivot).cp(-&half, pivot, last).mcx(rest, pivot);
        circuit.controlled(rest, &[], |body| body.p(half, last));
    }
}

/// Turns each letter into Z, and gathers the parity on the highest qubit.
fn rotation(circuit: &mut Circuit, string: &PauliString, angle: &Angle, controls: &[usize]) {
    let mut gather = Circuit::new(circuit.qubit_count());
    let mut highest = None;
    for (qubit, letter) in string.factors() {
        match letter {
            Pauli::X => gather.h(qubit),
            Pauli::Y => gather.rx(FRAC_PI_2, qubit),
            Pauli::I | Pauli::Z => &mut gather,
        };
        if let Some(previous) = highest.replace(qubit) {
            gather.cx(previous, qubit);
        }
    }
    circuit.append(&gather).controlled(controls, &[], |body| match highest {
        Some(qubit) if controls.len() < 2 => body.rz(angle, qubit),
        Some(qubit) => body.p(angle, qubit).global_phase(-angle / 2.0),
        None => body.global_phase(-angle / 2.0),
    });
    circuit.append(&gather.inverse().expect("gates on distinct qubits have an inverse"));
}

/// Any 2 x 2 unitary is `e^{i phase} P(phi) RY(theta) P(lambda)`.
fn one_qubit(
    circuit: &mut Circuit,
    matrix: TwoByTwo,
    ones: &[usize],
    zeros: &[usize],
    target: usize,
) {
    let [[stay, _], [leave, _]] = matrix;
    let determinant = matrix[0][0] * matrix[1][1] - matrix[0][1] * matrix[1][0];
    let theta = 2.0 * leave.norm().atan2(stay.norm());
    let phase = stay.arg();
    let phi = leave.arg() - phase;
    let lambda = determinant.arg() - 2.0 * phase - phi;
    circuit.controlled(ones, zeros, |body| {
        if phase != 0.0 {
            body.global_phase(phase);
        }
        if theta == 0.0 {
            body.p(phi + lambda, target)
        } else if ones.len() + zeros.len() < 2 {
            body.u(theta, phi, lambda, target)
        } else {
            body.p(lambda, target).ry(theta, target).p(phi, target)
        }
    });
}

/// Reduces a gate's `inverse` to the identity by rotations of two rows, whose product is then the
/// gate. Rows are taken in Gray-code order, so each rotation is a controlled one-qubit gate.
fn two_level(
    circuit: &mut Circuit,
    mut inverse: Array2<Complex64>,
    controls: &[usize],
    targets: &[usize],
) {
    let size = inverse.nrows();
    if size == 1 {
        circuit.controlled(controls, &[], |body| body.global_phase(-inverse[[0, 0]].arg()));
    }
    let gray = |rank: usize| rank ^ rank >> 1;
    for column in 0..size - 1 {
        for rank in (column + 1..size).rev() {
            let (kept, cleared) = (gray(rank - 1), gray(rank));
            let (a, b) = (inverse[[kept, gray(column)]], inverse[[cleared, gray(column)]]);
            let length = a.norm().hypot(b.norm());
            let mut turn = if column == size - 2 {
                // The last block is inverted whole, which also removes the determinant.
                [kept, cleared].map(|to| [kept, cleared].map(|from| inverse[[from, to]].conj()))
            } else if b != Complex64::ZERO || (rank == column + 1 && a != Complex64::ONE) {
                [[a.conj(), b.conj()], [-b, a]].map(|row| row.map(|entry| entry / length))
            } else {
                continue;
            };
            for mut entries in inverse.columns_mut() {
                let (top, bottom) = (entries[kept], entries[cleared]);
                [entries[kept], entries[cleared]] = turn.map(|row| row[0] * top + row[1] * bottom);
            }
            if kept > cleared {
                turn.as_flattened_mut().reverse();
            }
            let qubits = |mask: usize| bits::ones(mask as u64).map(|bit| targets[bit]);
            let ones: Vec<usize> = qubits(kept & cleared).chain(controls.iter().copied()).collect();
            let zeros: Vec<usize> = qubits(!(kept | cleared) & (size - 1)).collect();
            one_qubit(circuit, turn, &ones, &zeros, targets[(kept ^ cleared).ilog2() as usize]);
        }
    }
}
