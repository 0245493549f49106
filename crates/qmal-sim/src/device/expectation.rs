//! Expectations as a device would measure them, and their gradients.

use std::f64::consts::FRAC_PI_2;

use super::Device;
use crate::circuit::check_values;
use crate::gradient::{Gradient, ParameterShift};
use crate::noise::NoisyCircuit;
use crate::{Circuit, Context, Pauli, PauliString, PauliSum, Result, bits};

impl Device {
    /// The mean that measuring `observable` on this device would give, readout errors included.
    /// Each of its strings takes a circuit, in which it replaces the final measurements.
    pub fn expectation(
        &self,
        circuit: &Circuit,
        values: &[f64],
        observable: &PauliSum,
        context: &Context,
    ) -> Result<f64> {
        observable.check(circuit.qubit_count())?;
        check_values(circuit.parameter_count(), values)?;
        let of_term =
            |(weight, string): &(f64, PauliString)| match self.measuring(circuit, string)? {
                Some(measured) => {
                    Ok(weight * mean(&NoisyCircuit::new(&measured, self)?, values, context)?)
                }
                None => Ok(*weight),
            };
        observable.terms().iter().map(of_term).sum()
    }

    /// The [expectation](Self::expectation) and its derivatives, by the [`ParameterShift`] rule. That
    /// shifts the device's own gates, so it is exact under their noise.
    pub fn gradient(
        &self,
        circuit: &Circuit,
        values: &[f64],
        observable: &PauliSum,
        context: &Context,
    ) -> Result<Gradient> {
        let value = self.expectation(circuit, values, observable, context)?;
        let mut derivatives = vec![0.0; values.len()];
        for (weight, string) in observable.terms() {
            let Some(measured) = self.measuring(circuit, string)? else { continue };
            let rule = ParameterShift::new(&*measured.unitary_part()?)?;
            let mut shifted = rule.circuit().clone();
            for (qubit, bit) in measured.final_measurements()?.0 {
                shifted.measure(qubit, bit);
            }
            let noisy = NoisyCircuit::new(&shifted, self)?;
            let own = rule.derivatives(values, |_, angles| mean(&noisy, angles, context))?;
            derivatives.iter_mut().zip(own).for_each(|(sum, slope)| *sum += weight * slope);
        }
        Ok(Gradient { value, derivatives })
    }

    /// The circuit that the device runs to measure `string`. The identity needs none.
    fn measuring(&self, circuit: &Circuit, string: &PauliString) -> Result<Option<Circuit>> {
        let mut measured = circuit.unitary_part()?.into_owned();
        // These changes of basis are in every device's gates, so a circuit that fits still does.
        for (bit, (qubit, letter)) in string.factors().enumerate() {
            match letter {
                Pauli::X => measured.rz(FRAC_PI_2, qubit).sx(qubit),
                Pauli::Y => measured.sx(qubit),
                Pauli::I | Pauli::Z => &mut measured,
            }
            .measure(qubit, bit);
        }
        string.qubits().next().map(|_| Ok(self.prepare(&measured)?.into_owned())).transpose()
    }
}

/// The mean of the product of the measured qubits' Z.
fn mean(circuit: &NoisyCircuit, values: &[f64], context: &Context) -> Result<f64> {
    let outcomes = (0..).zip(circuit.probabilities(values, context)?);
    Ok(outcomes.map(|(outcome, chance)| if bits::is_odd(outcome) { -chance } else { chance }).sum())
}
