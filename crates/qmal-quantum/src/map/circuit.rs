//! Feature maps that are any circuit: the ready-made ones, and the user's own.

use std::fmt;
use std::sync::Arc;

use qmal_core::{Error, Result};
use qmal_sim::{Circuit, Expression, Parameter, Pauli, PauliString, Template};

use super::FeatureMap;

/// The circuit of a [`FeatureMap`] that is not made of Pauli terms.
#[derive(Clone, Debug, PartialEq)]
pub struct CircuitMap {
    /// Which circuit it is.
    pub kind: CircuitKind,
    /// The values of its weights, as [`Alignment`](crate::Alignment) trains them, and where a
    /// [`Vqc`](crate::Vqc) starts. If there are none, each is 1, but the biases of
    /// [re-uploading](CircuitKind::Reuploading) are 0.
    pub weights: Vec<f64>,
    /// If not, it runs [without its gates on several qubits](Template::without_entanglement).
    pub entangles: bool,
}

/// A ready-made circuit, with a qubit for each feature `x`, or the user's own.
///
/// The pairs of qubits follow the map's `entanglement`, and the layers its `repetitions`.
///
/// ```
/// use qmal_quantum::{CircuitKind, FeatureMap};
///
/// let map = FeatureMap { repetitions: 3, ..CircuitKind::Reuploading.into() };
/// assert_eq!(map.weight_count(5), 3 * 5 * 4);
/// assert_eq!("iqp".parse::<FeatureMap>()?, CircuitKind::Iqp.into());
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum CircuitKind {
    /// `RY(x)` on each qubit, once. It entangles nothing.
    Angle,
    /// Each layer is H and `RZ(x)` on each qubit, and `RZZ(x x')` on each pair.
    Iqp,
    /// Each layer is `RY(x)` and `RZ(x)` on each qubit, and CX on each pair.
    HardwareEfficient,
    /// Each layer is `RY(w x + b)` and `RZ(w x + b)` on each qubit, and CZ on each pair. Every gate
    /// has its own `w` and `b`, which are numbered by layer, then by axis, then by qubit.
    Reuploading,
    /// The user's own, run once. It may have any number of qubits for its features.
    Own {
        /// The gates.
        template: Arc<Template>,
        /// The path or the program that it was read from, if any.
        source: Option<String>,
    },
}

/// The ready-made circuits by name.
pub(super) const NAMES: [(&str, CircuitKind); 4] = [
    ("angle", CircuitKind::Angle),
    ("iqp", CircuitKind::Iqp),
    ("hardware-efficient", CircuitKind::HardwareEfficient),
    ("reuploading", CircuitKind::Reuploading),
];

impl CircuitKind {
    /// The user's own circuit, if this is one.
    pub fn template(&self) -> Option<&Template> {
        if let Self::Own { template, .. } = self { Some(template) } else { None }
    }

    /// Whether it follows the map's `repetitions` and `entanglement`.
    pub fn has_layers(&self) -> bool {
        !matches!(self, Self::Angle | Self::Own { .. })
    }

    pub(super) fn weight_count(&self, repetitions: usize, width: usize) -> usize {
        match self {
            Self::Own { template, .. } => template.weight_count(),
            Self::Reuploading => width.saturating_mul(repetitions).saturating_mul(4),
            _ => 0,
        }
    }

    pub(super) fn starting_weight(&self, index: usize) -> f64 {
        f64::from(!matches!(self, Self::Reuploading) || index.is_multiple_of(2))
    }

    /// The gates of a ready-made circuit, and what each of its parameters stands for. Unless it
    /// `entangles`, it is as [`Template::without_entanglement`] would leave it.
    pub(super) fn gates(
        &self,
        map: &FeatureMap,
        width: usize,
        entangles: bool,
    ) -> Result<(Circuit, Vec<Expression>)> {
        let (axes, layers): (&[Pauli], _) = match self {
            Self::Angle => (&[Pauli::Y], 1),
            Self::Iqp => (&[Pauli::Z], map.repetitions),
            _ => (&[Pauli::Y, Pauli::Z], map.repetitions),
        };
        let most_pairs = if self.has_layers() { FeatureMap::MAX_TERMS } else { 0 };
        let pairs = Vec::from_iter(map.entanglement.sets(2, width).take(most_pairs));
        let per_layer = width.saturating_mul(axes.len()).saturating_add(pairs.len());
        if per_layer.saturating_mul(layers) > FeatureMap::MAX_TERMS {
            let reason = format!("the feature map would have over {} gates", FeatureMap::MAX_TERMS);
            return Err(Error::TooWide { columns: width, reason });
        }

        let (x, w) = (Expression::feature, Expression::weight);
        let (mut gates, mut angles) = (Circuit::new(width), Vec::new());
        for _ in 0..layers {
            (0..width).filter(|_| *self == Self::Iqp).fold(&mut gates, Circuit::h);
            for (axis, qubit) in axes.iter().flat_map(|&axis| (0..width).map(move |at| (axis, at)))
            {
                let angle = angles.len();
                gates.rotate(Parameter(angle), PauliString::new([(qubit, axis)])?);
                angles.push(match self {
                    Self::Reuploading => w(2 * angle) * x(qubit) + w(2 * angle + 1),
                    _ => x(qubit),
                });
            }
            for (first, second) in pairs.iter().map(|pair| (pair[0], pair[1])) {
                let angle = Parameter(angles.len());
                angles.extend((*self == Self::Iqp).then(|| x(first) * x(second)));
                match (self, entangles) {
                    (Self::Iqp, true) => gates.rzz(angle, first, second),
                    (Self::Iqp, false) => gates.rz(angle, first.max(second)),
                    (Self::Reuploading, true) => gates.cz(first, second),
                    (_, true) => gates.cx(first, second),
                    (_, false) => &mut gates,
                };
            }
        }
        gates.instructions()?;
        Ok((gates, angles))
    }
}

/// The name of a ready-made circuit, or the source of the user's own.
impl fmt::Display for CircuitKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Own { source: Some(source), .. } => source,
            _ => NAMES.into_iter().find(|named| named.1 == *self).map_or("own circuit", |it| it.0),
        })
    }
}

impl From<CircuitKind> for FeatureMap {
    fn from(kind: CircuitKind) -> Self {
        let circuit = CircuitMap { kind, weights: Vec::new(), entangles: true };
        Self { circuit: Some(circuit), ..Self::default() }
    }
}

impl From<Template> for FeatureMap {
    fn from(template: Template) -> Self {
        CircuitKind::Own { template: Arc::new(template), source: None }.into()
    }
}
