//! Circuits with named inputs.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::mem::take;
use std::path::Path;
use std::str::FromStr;

use super::inputs::Inputs;
use super::lexer::{Fault, Parsed};
use super::parser::Parser;
use super::{located, read_with};
use crate::circuit::check_values;
use crate::gradient::Gradient;
use crate::{Angle, Circuit, Error, Expression, Parameter, Result};

/// A circuit whose angles are any functions of named inputs, as OpenQASM 3 declares them.
///
/// ```
/// use qmal_sim::{Simulator, qasm::Program};
///
/// let program: Program = "OPENQASM 3; input float a; input float b; qubit q; ry(a * b) q;".parse()?;
/// let values = program.values(&[("b", 3.0), ("a", 0.5)])?;
/// let (simulator, z) = (Simulator::default(), "Z".parse()?);
/// let gradient = program.gradient(&values, |circuit, angles| simulator.gradient(circuit, angles, &z))?;
/// assert!((gradient.derivatives[0] + 3.0 * 1.5f64.sin()).abs() < 1e-12);
/// # Ok::<(), qmal_sim::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// The names of the inputs, in the order of their declaration and of their values.
    pub inputs: Vec<String>,
    circuit: Circuit,
    /// What each parameter of the circuit stands for, with input `k` as weight `k`.
    angles: Vec<Expression>,
}

impl Program {
    /// Reads a file, as [`read`](super::read) does.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        read_with(path.as_ref(), str::parse)
    }

    /// The values of the inputs in their order, from one for each name in any order.
    pub fn values(&self, named: &[(impl AsRef<str>, f64)]) -> Result<Vec<f64>> {
        let fault = |name: &str, fault| Error::Input { name: name.to_owned(), fault };
        let mut values: HashMap<_, _> = self.inputs.iter().map(|name| (&name[..], None)).collect();
        for (name, value) in named.iter().map(|(name, value)| (name.as_ref(), *value)) {
            match values.get_mut(name) {
                Some(slot @ None) => *slot = Some(value),
                Some(_) => return Err(fault(name, "is given twice")),
                None => return Err(fault(name, "is not one of the circuit's")),
            }
        }
        let value = |name: &String| values[&name[..]].ok_or_else(|| fault(name, "needs a value"));
        self.inputs.iter().map(value).collect()
    }

    /// The circuit at these values of the inputs.
    pub fn bind(&self, values: &[f64]) -> Result<Cow<'_, Circuit>> {
        match &self.angles(values)?[..] {
            [] => Ok(Cow::Borrowed(&self.circuit)),
            angles => self.circuit.bind(angles).map(Cow::Owned),
        }
    }

    /// A gradient by the inputs. `by_angles` is given a circuit and its values, and finds the gradient
    /// by those, as [`Simulator::gradient`](crate::Simulator::gradient) does.
    pub fn gradient(
        &self,
        values: &[f64],
        by_angles: impl FnOnce(&Circuit, &[f64]) -> Result<Gradient>,
    ) -> Result<Gradient> {
        let inner = by_angles(&self.circuit, &self.angles(values)?)?;
        let mut derivatives = vec![0.0; values.len()];
        for (angle, slope) in self.angles.iter().zip(inner.derivatives) {
            angle.add_gradient(&[], values, slope, &mut derivatives);
        }
        Ok(Gradient { derivatives, ..inner })
    }

    fn angles(&self, values: &[f64]) -> Result<Vec<f64>> {
        check_values(self.inputs.len(), values)?;
        let angle = |angle: &Expression| {
            let value = angle.value(&[], values);
            crate::error::require_finite("an angle at these values", value).and(Ok(value))
        };
        self.angles.iter().map(angle).collect()
    }
}

impl FromStr for Program {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parser = located(text, |text| Parser::new(text, Inputs::default())?.program())?;
        let (mut circuit, angles) = (parser.expansion.circuit, parser.expansion.parameters);
        circuit.reserve_parameters(angles.len());
        let inputs = parser.inputs.weights.into_iter().map(str::to_owned).collect();
        Ok(Self { inputs, circuit, angles })
    }
}

/// The circuit that `parser` has read, with the inputs as its parameters.
pub(super) fn affine(parser: Parser<'_>) -> Parsed<Circuit> {
    let (mut circuit, offsets) = (parser.expansion.circuit, parser.expansion.offsets);
    let origin = vec![0.0; parser.inputs.weights.len()];
    let mut slopes = origin.clone();
    let fault = |offset, message: String| Box::new(Fault { offset, message });
    let mut angles = Vec::new();
    for (angle, &offset) in parser.expansion.parameters.iter().zip(&offsets) {
        angle.add_gradient(&[], &origin, 1.0, &mut slopes);
        let inputs = BTreeSet::from_iter(angle.weights()).into_iter();
        let terms = inputs.map(|input| (Parameter(input), take(&mut slopes[input]))).collect();
        let affine =
            Angle::from_parts(angle.value(&[], &origin), terms).filter(|_| angle.is_affine());
        let reason = "an angle is not affine in the inputs; read the text as a `Program`";
        angles.push(affine.ok_or_else(|| fault(offset, reason.to_owned()))?);
        angles[angles.len() - 1].check().map_err(|error| fault(offset, error.to_string()))?;
    }
    if !angles.is_empty() {
        circuit.reserve_parameters(angles.len());
        circuit =
            circuit.substitute(angles).map_err(|error| fault(offsets[0], error.to_string()))?;
    }
    circuit.reserve_parameters(origin.len());
    Ok(circuit)
}
