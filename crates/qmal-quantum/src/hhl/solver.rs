//! The HHL circuit, run on the statevector simulator.

use std::f64::consts::{PI, TAU};

use ndarray::ArrayView2;
use qmal_core::{Context, Error, Result, ensure};
use qmal_sim::circuit::{Controls, Gate, Operation, Unitary};
use qmal_sim::{Circuit, Complex64, PauliString, Plan, Statevector};
use serde::{Deserialize, Serialize};

use super::spectrum::Spectrum;

/// The least eigenvalue is at least this many steps of the clock from 0.
const LEAST_STEPS: f64 = 2.0;
/// The greatest stays within this share of the clock's range, past which phases change sign.
const USED_RANGE: f64 = 0.8;

/// Solves `A x = b` for any Hermitian `A`, by running the circuit of Harrow, Hassidim and Lloyd.
///
/// `b` is amplitude-encoded on `n` qubits. Phase estimation writes the eigenvalues of `A`, with
/// their signs, on `t` clock qubits; an ancilla is rotated by their inverses; the estimation is
/// undone; and the ancilla and the clock are post-selected. As in the paper, the gates `exp(i A t)`
/// and the range of the eigenvalues are given; here they come from an eigendecomposition.
/// A solution takes a state of `n + t + 1` qubits and O(4^n 2^t) operations.
///
/// ```
/// use qmal_core::Context;
/// use qmal_quantum::Hhl;
///
/// let (matrix, context) = (ndarray::array![[1.0, 2.0], [2.0, 1.0]], Context::default());
/// let solution = Hhl::default().prepare(matrix.view(), &context)?.solve(&[1.0, 0.0], &context)?;
/// assert!((solution.norm * solution.state[1].re - 2.0 / 3.0).abs() < 1e-9);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hhl {
    /// The width of the clock, from 2 to [`Self::MAX_CLOCK_QUBITS`]. `None` takes
    /// `1 + ceil(log2(2.5 x the condition number))`.
    pub clock_qubits: Option<usize>,
}

/// The HHL circuit of one matrix, for any right side.
#[derive(Clone, Debug)]
pub struct HhlSolver {
    spectrum: Spectrum,
    system_qubits: usize,
    /// `exp(i A t 2^k)` for clock qubit `k`.
    evolutions: Vec<Unitary>,
    /// The eigenvalue that one step of the clock stands for.
    step: f64,
    /// The ancilla's amplitude is this many steps over the eigenvalue.
    constant_steps: f64,
}

/// What one run of [`Hhl`] gives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HhlSolution {
    /// The amplitudes of the system's qubits after post-selection, without the padding: `x / |x|`.
    pub state: Vec<Complex64>,
    /// `|x|`, as the success probability tells it.
    pub norm: f64,
    /// The chance that a run passes the post-selection.
    pub success_probability: f64,
    /// The squared overlap of `state` with the direct solution.
    pub fidelity: f64,
}

impl Hhl {
    /// The widest clock.
    pub const MAX_CLOCK_QUBITS: usize = 20;

    /// The clock for a matrix of this condition number.
    pub(super) fn clock_for(self, condition_number: f64) -> usize {
        let needed = (LEAST_STEPS * condition_number / USED_RANGE).log2().ceil() + 1.0;
        self.clock_qubits.unwrap_or(needed.min(1e3) as usize)
    }

    /// Builds the circuit for a real or complex matrix, in O(clock x rows^3).
    pub fn prepare<A: Copy + Into<Complex64>>(
        self,
        matrix: ArrayView2<'_, A>,
        context: &Context,
    ) -> Result<HhlSolver> {
        let size = matrix.nrows().next_power_of_two().max(2);
        let gate_bytes = 16 * (size as u128).pow(2);
        context.budget().require(format_args!("a gate of {size} x {size}"), 4 * gate_bytes)?;
        let spectrum = Spectrum::new(matrix.mapv(Into::into).view())?;
        let (least, greatest) = spectrum.range();
        ensure::well_formed("matrix", least > 1e-13 * greatest, "it is singular")?;
        let (system_qubits, clock) = (size.ilog2() as usize, self.clock_for(greatest / least));
        if !(2..=Self::MAX_CLOCK_QUBITS).contains(&clock) {
            return Err(Error::unsuitable(format_args!(
                "the clock must have 2 to 20 qubits, not {clock}; the condition number is {:.3e}",
                greatest / least
            )));
        }
        let qubits = system_qubits + clock + 1;
        let needed = Statevector::<f64>::bytes(qubits) + (clock as u128 + 4) * gate_bytes;
        context.budget().require(format_args!("HHL on {qubits} qubits"), needed)?;

        // The least eigenvalue carries most of a solution, so it is put exactly on a step.
        let finest = greatest / (USED_RANGE * f64::from(1 << (clock - 1)));
        let constant_steps = (least / finest).floor().max(1.0);
        let step = (least / constant_steps).max(finest);
        let task = context.task("HHL: gates", clock);
        let evolution = |qubit: usize| {
            task.advance(1)?;
            spectrum.evolution(TAU / (step * f64::from(1 << (clock - qubit))), size)
        };
        let evolutions = (0..clock).map(evolution).collect::<Result<_>>()?;
        Ok(HhlSolver { spectrum, system_qubits, evolutions, step, constant_steps })
    }
}

impl HhlSolver {
    /// The greatest size of an eigenvalue over the least.
    pub fn condition_number(&self) -> f64 {
        let (least, greatest) = self.spectrum.range();
        greatest / least
    }

    /// The width of the clock.
    pub fn clock_qubits(&self) -> usize {
        self.evolutions.len()
    }

    /// The system's qubits, which are the lowest, then the clock, and last the ancilla.
    pub fn qubit_count(&self) -> usize {
        self.system_qubits + self.clock_qubits() + 1
    }

    /// The whole circuit. The solution is where the clock and the ancilla are all 0.
    pub fn circuit<A: Copy + Into<Complex64>>(&self, right_side: &[A]) -> Result<Circuit> {
        let mut whole = Circuit::new(self.qubit_count());
        for stage in self.stages(right_side)? {
            whole.append(&stage?.0);
        }
        Ok(whole)
    }

    /// Runs the circuit. Each qubit is post-selected after its last gate, which halves the work.
    pub fn solve<A: Copy + Into<Complex64>>(
        &self,
        right_side: &[A],
        context: &Context,
    ) -> Result<HhlSolution> {
        let mut state = Statevector::zero(self.qubit_count(), context.budget())?;
        let task = context.task("HHL: circuit", 2 * self.clock_qubits() + 3);
        let mut success_probability = 1.0;
        for stage in self.stages(right_side)? {
            let (circuit, finished) = stage?;
            Plan::new(&circuit).and_then(|plan| plan.run(&mut state, &[]))?;
            if let Some(qubit) = finished {
                success_probability *= state.postselect(&[qubit], 0)?;
            }
            task.advance(1)?;
        }

        let state: Vec<Complex64> = state.amplitudes().take(right_side.len()).collect();
        let right_side: Vec<Complex64> = right_side.iter().map(|&entry| entry.into()).collect();
        let square = |vector: &[Complex64]| vector.iter().map(Complex64::norm_sqr).sum::<f64>();
        let direct = self.spectrum.solve(&right_side).to_vec();
        let overlap: Complex64 = direct.iter().zip(&state).map(|(a, b)| a.conj() * b).sum();
        Ok(HhlSolution {
            norm: (success_probability * square(&right_side)).sqrt()
                / (self.constant_steps * self.step),
            fidelity: overlap.norm_sqr() / square(&direct),
            success_probability,
            state,
        })
    }

    /// The circuit in pieces, each with the qubit that no later gate touches, if there is one.
    fn stages<A: Copy + Into<Complex64>>(
        &self,
        right_side: &[A],
    ) -> Result<impl Iterator<Item = Result<(Circuit, Option<usize>)>>> {
        ensure::length("entries of the right side", self.spectrum.size(), right_side.len())?;
        let (width, ancilla) = (self.qubit_count(), self.qubit_count() - 1);
        let clock: Vec<_> = (self.system_qubits..ancilla).collect();
        let [mut encode, mut invert, mut restore] = [(); 3].map(|()| Circuit::new(width));
        encode.append(&Circuit::encode_amplitudes(right_side)?);
        let fourier = Circuit::qft(clock.len());
        invert.append_on(&fourier.inverse()?, &clock);
        self.rotations().fold(&mut invert, Circuit::push);
        restore.append_on(&fourier, &clock);

        let system: Vec<_> = (0..self.system_qubits).collect();
        let kick = move |(evolution, qubit): (&Unitary, usize)| {
            let mut kick = Circuit::new(width);
            kick.h(qubit).controlled(&[qubit], &[], |body| body.unitary(evolution, &system));
            (kick, qubit)
        };
        let kicks = self.evolutions.iter().zip(self.system_qubits..ancilla).map(kick);
        let undo = |(kick, qubit): (Circuit, _)| Ok((kick.inverse()?, Some(qubit)));
        let estimation = kicks.clone().map(|(kick, _)| (kick, None));
        let middle = [(invert, Some(ancilla)), (restore, None)];
        Ok([(encode, None)]
            .into_iter()
            .chain(estimation)
            .chain(middle)
            .map(Ok)
            .chain(kicks.rev().map(undo)))
    }

    /// For each value of the clock, read as a signed number, leaves the ancilla's 0 its inverse.
    fn rotations(&self) -> impl Iterator<Item = Operation> {
        let (count, ancilla) = (1_u64 << self.clock_qubits(), 1 << (self.qubit_count() - 1));
        (0..count).map(move |value| {
            let steps = if value < count / 2 { value as f64 } else { value as f64 - count as f64 };
            let angle = match value {
                0 => PI,
                _ => 2.0 * (self.constant_steps / steps).clamp(-1.0, 1.0).acos(),
            };
            Operation {
                gate: Gate::Rotation(PauliString::from_masks(ancilla, ancilla), angle.into()),
                controls: Controls::from_masks(
                    (count - 1) << self.system_qubits,
                    value << self.system_qubits,
                ),
            }
        })
    }
}
