//! Textbook circuits: the Fourier transform, amplitude encoding, and tests of overlaps.

use std::f64::consts::PI;

use num_complex::Complex64;

use super::{Circuit, Controls, Gate, Operation};
use crate::error::require_finite;
use crate::{Error, PauliString, Result, bits};

/// Which part of a complex number a Hadamard test measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The real part.
    Real,
    /// The imaginary part.
    Imaginary,
}

impl Circuit {
    /// The Fourier transform, `|j> -> 2^(-n/2) sum_k exp(2πi jk / 2^n) |k>`, swaps included.
    pub fn qft(qubit_count: usize) -> Self {
        let mut circuit = Self::new(qubit_count);
        let qubit_count = qubit_count.min(Self::MAX_QUBITS);
        for target in (0..qubit_count).rev() {
            circuit.h(target);
            for control in (0..target).rev() {
                circuit.cp(PI * 0.5_f64.powi((target - control) as i32), control, target);
            }
        }
        for low in 0..qubit_count / 2 {
            circuit.swap(low, qubit_count - 1 - low);
        }
        circuit
    }

    /// The circuit that takes `|0...0>` to real or complex `amplitudes`, phase included, after
    /// padding them with zeros to a power of two and scaling them to length 1.
    ///
    /// It is a binary tree of controlled RY gates, one for each node that has weight on its
    /// second branch, and a controlled phase for each amplitude that needs one.
    ///
    /// ```
    /// let circuit = qmal_sim::Circuit::encode_amplitudes(&[3.0, 0.0, -4.0])?;
    /// assert_eq!(circuit.qubit_count(), 2);
    /// # Ok::<(), qmal_sim::Error>(())
    /// ```
    pub fn encode_amplitudes<A: Copy + Into<Complex64>>(amplitudes: &[A]) -> Result<Self> {
        let amplitudes = amplitudes.iter().map(|&amplitude| amplitude.into());
        let size = amplitudes.len().next_power_of_two().max(2);
        // A real amplitude keeps its sign, which RY can make with no phase gate.
        let signed_size = |entry: Complex64| if entry.im == 0.0 { entry.re } else { entry.norm() };
        let mut level: Vec<f64> = amplitudes.clone().map(signed_size).collect();
        level.iter().try_for_each(|&size| require_finite("an amplitude", size))?;
        let largest = level.iter().fold(0.0, |largest, size| size.abs().max(largest));
        if largest == 0.0 {
            return Err(Error::ZeroVector { length: level.len() });
        }
        level.iter_mut().for_each(|size| *size /= largest);
        level.resize(size, 0.0);

        let mut circuit = Self::new(size.ilog2() as usize);
        let all = bits::lowest(circuit.qubit_count);
        let mut from_the_leaves = Vec::new();
        for qubit in bits::ones(all) {
            let axis = PauliString::from_masks(1 << qubit, 1 << qubit);
            for (node, pair) in level.chunks(2).enumerate() {
                if pair[1] != 0.0 || pair[0] < 0.0 {
                    let gate = Gate::Rotation(axis.clone(), (2.0 * pair[1].atan2(pair[0])).into());
                    let above = all & !bits::lowest(qubit + 1);
                    let controls = Controls::from_masks(above, (node as u64) << (qubit + 1));
                    from_the_leaves.push(Operation { gate, controls });
                }
            }
            level = level.chunks(2).map(|pair| pair[0].hypot(pair[1])).collect();
        }
        from_the_leaves.into_iter().rev().fold(&mut circuit, Self::push);
        for (index, entry) in (0..).zip(amplitudes).filter(|(_, entry)| entry.im != 0.0) {
            let controls = Controls::from_masks(all, index);
            circuit.push(Operation { gate: Gate::Phase(entry.arg().into()), controls });
        }
        Ok(circuit)
    }

    /// The swap test of the states `a` and `b` that two circuits prepare, on `2n + 1` qubits.
    /// Z on the highest qubit has the expectation `|<a|b>|^2`.
    pub fn swap_test(a: &Circuit, b: &Circuit) -> Self {
        let width = a.qubit_count.min(Self::MAX_QUBITS);
        let (upper, ancilla): (Vec<usize>, _) = ((width..2 * width).collect(), 2 * width);
        let mut circuit = Self::new(ancilla + 1);
        circuit.append(a).append_on(b, &upper).h(ancilla);
        for qubit in 0..width {
            circuit.cswap(ancilla, qubit, width + qubit);
        }
        circuit.h(ancilla);
        circuit
    }

    /// The Hadamard test of the states `a` and `b` that two circuits prepare, on `n + 1` qubits.
    /// Z on the highest qubit has the expectation `Re <a|b>` or `Im <a|b>`.
    ///
    /// For `<a|U|a>`, let `b` be `a` with `U` appended.
    pub fn hadamard_test(a: &Circuit, b: &Circuit, part: Part) -> Self {
        let ancilla = a.qubit_count.min(Self::MAX_QUBITS);
        let qubits: Vec<usize> = (0..ancilla).collect();
        let mut circuit = Self::new(ancilla + 1);
        circuit.h(ancilla).controlled(&[], &[ancilla], |body| body.append(a));
        circuit.controlled(&[ancilla], &[], |body| body.append_on(b, &qubits));
        if part == Part::Imaginary {
            circuit.sdg(ancilla);
        }
        circuit.h(ancilla);
        circuit
    }
}
