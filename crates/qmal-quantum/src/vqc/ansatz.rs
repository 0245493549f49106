//! The trainable circuit.

use std::fmt;
use std::sync::Arc;

use qmal_core::{Error, Result, choices, ensure};
use qmal_sim::{Circuit, Parameter, Pauli, PauliString};
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use crate::FeatureMap;

/// A layer of rotations, and then `layers` times: a gate on each link, and more rotations.
///
/// Each rotation has a weight of its own. They are numbered by layer, then by axis, then by qubit,
/// as in Qiskit. The default is Havlicek's circuit with two layers on a line.
///
/// ```
/// use qmal_quantum::{Ansatz, AnsatzKind, Links};
///
/// let ansatz = Ansatz { kind: AnsatzKind::RealAmplitudes, layers: 3, links: Links::ReverseLinear };
/// assert_eq!(ansatz.circuit(4)?.parameter_count(), 16);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Ansatz {
    /// The rotations, and the gate on a link.
    pub kind: AnsatzKind,
    /// The number of entangling layers, up to [`Self::MAX_LAYERS`].
    pub layers: usize,
    /// The pairs of qubits that a layer joins.
    pub links: Links,
}

/// The gates of an [`Ansatz`]. It parses from `havlicek`, `real-amplitudes` or `efficient-su2`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AnsatzKind {
    /// RZ and RY, joined by CZ, as in Havlicek et al.
    Havlicek,
    /// RY, joined by CX.
    RealAmplitudes,
    /// RY and RZ, joined by CX.
    EfficientSu2,
    /// The user's own circuit, in place of all layers. It has the map's qubits, and its
    /// parameters are the weights.
    #[strum(to_string = "the user's own")]
    Own(Arc<Circuit>),
}

/// The `(control, target)` pairs of a layer, in Qiskit's order. It parses from `none`, `linear`,
/// `reverse-linear`, `circular` or `full`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Links {
    /// No pair.
    None,
    /// Neighbours, from the first qubit.
    Linear,
    /// Neighbours, from the last qubit.
    ReverseLinear,
    /// The last qubit with the first, and then neighbours.
    Circular,
    /// Every pair.
    Full,
}

impl Default for Ansatz {
    fn default() -> Self {
        Self { kind: AnsatzKind::Havlicek, layers: 2, links: Links::Linear }
    }
}

impl From<Circuit> for Ansatz {
    fn from(circuit: Circuit) -> Self {
        Self { kind: AnsatzKind::Own(Arc::new(circuit)), layers: 0, links: Links::None }
    }
}

impl Ansatz {
    /// The most layers.
    pub const MAX_LAYERS: usize = 64;

    /// The number of weights on this many qubits.
    pub fn weight_count(&self, qubits: usize) -> usize {
        match &self.kind {
            AnsatzKind::Own(circuit) => circuit.parameter_count(),
            kind => qubits
                .saturating_mul(kind.axes().len())
                .saturating_mul(self.layers.saturating_add(1)),
        }
    }

    /// The circuit on this many qubits, with the weights as its parameters.
    pub fn circuit(&self, qubits: usize) -> Result<Circuit> {
        self.check(qubits)?;
        if let AnsatzKind::Own(circuit) = &self.kind {
            return Ok((**circuit).clone());
        }
        let link = if self.kind == AnsatzKind::Havlicek { Circuit::cz } else { Circuit::cx };
        let (mut circuit, pairs) = (Circuit::new(qubits), self.links.pairs(qubits));
        for layer in 0..=self.layers {
            for &(control, target) in pairs.iter().filter(|_| layer > 0) {
                link(&mut circuit, control, target);
            }
            for (&axis, qubit) in
                self.kind.axes().iter().flat_map(|axis| (0..qubits).map(move |at| (axis, at)))
            {
                circuit.rotate(
                    Parameter(circuit.parameter_count()),
                    PauliString::new([(qubit, axis)])?,
                );
            }
        }
        circuit.instructions()?;
        Ok(circuit)
    }

    pub(super) fn is_own(&self) -> bool {
        matches!(self.kind, AnsatzKind::Own(_))
    }

    pub(super) fn check(&self, qubits: usize) -> Result<()> {
        if self.layers > Self::MAX_LAYERS {
            let expected = format_args!("at most {}", Self::MAX_LAYERS);
            return Err(Error::parameter("the number of layers", self.layers, expected));
        }
        if self.links == Links::Full && qubits.saturating_pow(2) / 2 > FeatureMap::MAX_TERMS / 64 {
            return Err(Error::TooWide { columns: qubits, reason: "every pair is linked".into() });
        }
        if let AnsatzKind::Own(circuit) = &self.kind {
            circuit.operations().map(drop)?;
            ensure::length("qubits in the ansatz", qubits, circuit.qubit_count())?;
        }
        ensure::at_least("the number of weights", self.weight_count(qubits), 1)
    }
}

choices!(AnsatzKind, "the ansatz", [Self::Havlicek, Self::RealAmplitudes, Self::EfficientSu2]);
choices!(Links, "the ansatz's links");

impl AnsatzKind {
    fn axes(&self) -> &'static [Pauli] {
        match self {
            Self::Havlicek => &[Pauli::Z, Pauli::Y],
            Self::RealAmplitudes => &[Pauli::Y],
            Self::EfficientSu2 => &[Pauli::Y, Pauli::Z],
            Self::Own(_) => &[],
        }
    }
}

impl Links {
    fn pairs(self, qubits: usize) -> Vec<(usize, usize)> {
        let line = (1..qubits).map(|qubit| (qubit - 1, qubit));
        match self {
            Self::None => Vec::new(),
            Self::ReverseLinear => line.rev().collect(),
            Self::Circular if qubits > 2 => [(qubits - 1, 0)].into_iter().chain(line).collect(),
            Self::Linear | Self::Circular => line.collect(),
            Self::Full => (0..qubits).flat_map(|a| (a + 1..qubits).map(move |b| (a, b))).collect(),
        }
    }
}

impl fmt::Display for Ansatz {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, layers, links } = self;
        if self.is_own() {
            return write!(formatter, "{kind}");
        }
        write!(formatter, "{kind}, {layers} layers, links {links}")
    }
}
