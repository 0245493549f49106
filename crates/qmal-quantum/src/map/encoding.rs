//! The seam between a feature map and all that runs it.

use qmal_core::{Result, Row, ensure};
use qmal_sim::{Circuit, Parameter};

use super::{CircuitEncoding, FeatureMap, PauliEncoding};

/// A checked [`FeatureMap`] at one width and scale, as a [`Backend`](crate::Backend) reads it.
///
/// Every map is one [circuit](Self::template), whose parameters are each row's
/// [angles](Self::angles). A method that needs more of the map's form takes it from the variant.
///
/// ```
/// use qmal_core::Row;
/// use qmal_quantum::FidelityKernel;
///
/// let kernel = FidelityKernel { map: "iqp".parse()?, scale: Some(0.5), ..Default::default() };
/// let encoding = kernel.encoding(2)?;
/// assert_eq!(encoding.template(0)?.parameter_count(), 6);
/// assert_eq!(encoding.angles(Row::Dense(&[1.0, 2.0]))?[..3], [0.5, 1.0, 0.5]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "there are only ever a few")]
pub enum Encoding<'a> {
    /// Layers of H and of Pauli terms.
    Paulis(PauliEncoding<'a>),
    /// Any circuit.
    Circuit(CircuitEncoding<'a>),
}

impl<'a> Encoding<'a> {
    pub(crate) fn new(map: &'a FeatureMap, width: usize, scale: f64) -> Result<Self> {
        map.check_for(width, scale)?;
        match &map.circuit {
            None => PauliEncoding::new(map, width, scale).map(Self::Paulis),
            Some(circuit) => CircuitEncoding::new(map, circuit, width, scale).map(Self::Circuit),
        }
    }

    /// The layers and terms, if the map has that form.
    pub fn as_paulis(&self) -> Option<&PauliEncoding<'a>> {
        if let Self::Paulis(paulis) = self { Some(paulis) } else { None }
    }

    /// The number of qubits.
    pub fn qubit_count(&self) -> usize {
        match self {
            Self::Paulis(paulis) => paulis.qubit_count,
            Self::Circuit(circuit) => circuit.qubit_count,
        }
    }

    /// The number of angles that a row has.
    pub fn angle_count(&self) -> usize {
        match self {
            Self::Paulis(paulis) => paulis.terms.len(),
            Self::Circuit(circuit) => circuit.angles.len(),
        }
    }

    /// The values of the map's weights.
    pub fn weights(&self) -> &[f64] {
        match self {
            Self::Paulis(_) => &[],
            Self::Circuit(circuit) => &circuit.weights,
        }
    }

    /// The values of the [template](Self::template)'s parameters for a row. It fails if an expression
    /// has no finite value there.
    pub fn angles(&self, row: Row<'_>) -> Result<Vec<f64>> {
        self.angles_at(row, self.weights())
    }

    /// The circuit of any row, up to a global phase. Its [angles](Self::angles) are the parameters
    /// from `first` on.
    pub fn template(&self, first: usize) -> Result<Circuit> {
        match self {
            Self::Paulis(paulis) => paulis.template(first),
            Self::Circuit(circuit) => {
                Ok(circuit.circuit.substitute((first..).take(self.angle_count()).map(Parameter))?)
            }
        }
    }

    /// The [template](Self::template) without the gates at its end that cancel in every fidelity.
    pub fn for_fidelities(&self) -> Result<Circuit> {
        let Self::Circuit(map) = self else { return self.template(0) };
        Ok(map
            .circuit
            .without_fixed_end(|Parameter(at)| map.angles[at].features().next().is_some())?)
    }

    /// The circuit that prepares a row's state.
    pub fn circuit(&self, row: Row<'_>) -> Result<Circuit> {
        match self {
            Self::Paulis(paulis) => paulis.circuit(row),
            Self::Circuit(circuit) => Ok(circuit.circuit.bind(&self.angles(row)?)?),
        }
    }

    /// The [angles](Self::angles) at other weights.
    pub(crate) fn angles_at(&self, row: Row<'_>, weights: &[f64]) -> Result<Vec<f64>> {
        ensure::length("weights of the feature map", self.weights().len(), weights.len())?;
        match self {
            Self::Paulis(paulis) => Ok(paulis.angles(row).collect()),
            Self::Circuit(circuit) => circuit.angles_at(row, weights),
        }
    }

    /// Adds to `gradient` what the derivatives by a row's angles give for the map's `weights`.
    pub(crate) fn add_gradient(
        &self,
        row: Row<'_>,
        weights: &[f64],
        by_angle: impl IntoIterator<Item = f64>,
        gradient: &mut [f64],
    ) {
        if let (Self::Circuit(circuit), [_, ..]) = (self, weights) {
            circuit.add_gradient(row, weights, by_angle, gradient);
        }
    }
}
