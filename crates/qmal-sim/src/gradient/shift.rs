//! The parameter-shift rule: derivatives from expectations alone, as hardware can give them.

use std::f64::consts::{FRAC_PI_2, SQRT_2};

use super::{distribute, symbolic_angle};
use crate::circuit::{Gate, check_values};
use crate::{Angle, Circuit, Error, Result};

/// Each `(shift, weight)` adds `weight (f(angle + shift) - f(angle - shift))` to the derivative.
type Rule = &'static [(f64, f64)];

/// For a generator with two eigenvalues.
const TWO_TERMS: Rule = &[(FRAC_PI_2, 0.5)];
/// A controlled rotation's generator has the eigenvalues -1, 0 and 1.
const FOUR_TERMS: Rule = &[
    (FRAC_PI_2, (SQRT_2 + 1.0) / (4.0 * SQRT_2)),
    (3.0 * FRAC_PI_2, (1.0 - SQRT_2) / (4.0 * SQRT_2)),
];

/// A unitary circuit, prepared for exact derivatives from shifted runs on any back end.
///
/// Each symbolic gate is shifted alone, so gates may share parameters. A gate takes two runs,
/// and a controlled rotation four.
///
/// ```
/// use qmal_sim::gradient::ParameterShift;
/// use qmal_sim::{Circuit, Parameter, Seed, Simulator};
///
/// // The slope of the probability of 1, from shots.
/// let rule = ParameterShift::new(Circuit::new(1).ry(Parameter(0), 0))?;
/// let derivatives = rule.derivatives(&[1.0], |run, angles| {
///     let simulator = Simulator::default().with_seed(Seed::new(7).nth(run));
///     Ok::<_, qmal_sim::Error>(simulator.sample(rule.circuit(), angles, 100_000)?.frequency(1))
/// })?;
/// assert!((derivatives[0] - 1f64.sin() / 2.0).abs() < 0.01);
/// # Ok::<(), qmal_sim::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ParameterShift {
    circuit: Circuit,
    parameter_count: usize,
    gates: Vec<(Angle, Rule)>,
}

impl ParameterShift {
    /// Prepares `original`, which must be unitary.
    pub fn new(original: &Circuit) -> Result<Self> {
        let mut circuit = Circuit::new(original.qubit_count());
        let mut gates = Vec::new();
        for mut operation in original.operations()?.cloned() {
            let is_symbolic = symbolic_angle(&operation).is_some();
            let rule = match (&operation.gate, operation.controls.len()) {
                (Gate::Phase(_), 0) => &[],
                (Gate::Rotation(..), 1..) => FOUR_TERMS,
                _ => TWO_TERMS,
            };
            if is_symbolic && let Some(angle) = operation.gate.angle_mut() {
                gates.push((std::mem::replace(angle, circuit.parameter().into()), rule));
            }
            circuit.push(operation);
        }
        Ok(Self { circuit, parameter_count: original.parameter_count(), gates })
    }

    /// The circuit to run, in which each symbolic gate has a parameter of its own.
    pub fn circuit(&self) -> &Circuit {
        &self.circuit
    }

    /// The number of runs that one gradient takes.
    pub fn run_count(&self) -> usize {
        self.gates.iter().map(|(_, rule)| 2 * rule.len()).sum()
    }

    /// The values that make [`circuit`](Self::circuit) equal the original at `values`.
    pub fn angles(&self, values: &[f64]) -> Result<Vec<f64>> {
        check_values(self.parameter_count, values)?;
        Ok(self.gates.iter().map(|(angle, _)| angle.value(values)).collect())
    }

    /// The derivatives at `values` of an expectation or probability, by each original parameter.
    ///
    /// `measure` is given the number of the run, for its seed, and the values to run
    /// [`circuit`](Self::circuit) with.
    pub fn derivatives<E: From<Error>>(
        &self,
        values: &[f64],
        mut measure: impl FnMut(usize, &[f64]) -> Result<f64, E>,
    ) -> Result<Vec<f64>, E> {
        let mut angles = self.angles(values)?;
        let mut derivatives = vec![0.0; self.parameter_count];
        let mut run = 0;
        for (gate, (angle, rule)) in self.gates.iter().enumerate() {
            let centre = angles[gate];
            for (shift, weight) in
                rule.iter().flat_map(|&(by, weight)| [(by, weight), (-by, -weight)])
            {
                angles[gate] = centre + shift;
                distribute(weight * measure(run, &angles)?, angle, &mut derivatives);
                run += 1;
            }
            angles[gate] = centre;
        }
        Ok(derivatives)
    }
}
