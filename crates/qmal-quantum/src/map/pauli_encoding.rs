//! A map of Pauli terms at one width and scale: its terms, and their angles for a row.

use qmal_core::{Error, Result, Row};
use qmal_sim::{Angle, Circuit, Parameter, Pauli, PauliString};

use super::{FeatureMap, Paulis, phi};

/// One rotation of a [`PauliEncoding`], about a product of Pauli letters.
#[derive(Clone, Debug)]
pub struct Term<'a> {
    letters: &'a [Pauli],
    pub(crate) qubits: Vec<usize>,
}

impl Term<'_> {
    /// Each qubit with its letter.
    pub fn factors(&self) -> impl Iterator<Item = (usize, Pauli)> {
        self.qubits.iter().copied().zip(self.letters.iter().copied())
    }
}

/// The [`Encoding`](super::Encoding) of a map of Pauli terms.
///
/// From `|0...0>`, each repetition applies H to every qubit, and then `exp(i theta P)` for each of
/// the [terms](Self::terms) `P` and its [angle](Self::angles) `theta`.
///
/// ```
/// use qmal_core::Row;
/// use qmal_quantum::FidelityKernel;
///
/// let kernel = FidelityKernel { scale: Some(0.5), ..FidelityKernel::default() };
/// let encoding = kernel.encoding(3)?;
/// let encoding = encoding.as_paulis().unwrap();
/// assert_eq!((encoding.repetitions(), encoding.terms().len()), (2, 5));
/// assert_eq!(encoding.angles(Row::Dense(&[1.0, 0.0, 0.0])).next(), Some(-0.5));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PauliEncoding<'a> {
    pub(crate) map: &'a FeatureMap,
    pub(crate) qubit_count: usize,
    pub(crate) scale: f64,
    pub(crate) terms: Vec<Term<'a>>,
}

impl<'a> PauliEncoding<'a> {
    /// `map` has been checked for this width and scale.
    pub(super) fn new(map: &'a FeatureMap, qubit_count: usize, scale: f64) -> Result<Self> {
        let terms_of = |letters: &'a [Pauli]| {
            let sets = map.entanglement.sets(letters.len(), qubit_count);
            sets.map(move |qubits| Term { letters, qubits })
        };
        let terms: Vec<_> =
            map.paulis.words().flat_map(terms_of).take(FeatureMap::MAX_TERMS + 1).collect();
        if terms.len() > FeatureMap::MAX_TERMS {
            let reason = format!("the feature map would have over {} terms", FeatureMap::MAX_TERMS);
            return Err(Error::TooWide { columns: qubit_count, reason });
        }
        if terms.is_empty() {
            return Err(Error::unsuitable(format!(
                "every word of the feature map {} has more letters than there are features, {qubit_count}",
                map.paulis
            )));
        }
        Ok(Self { map, qubit_count, scale, terms })
    }

    /// How often the layer of H and the terms are applied.
    pub fn repetitions(&self) -> usize {
        self.map.repetitions
    }

    /// The terms of one repetition, in order.
    pub fn terms(&self) -> &[Term<'a>] {
        &self.terms
    }

    /// Whether every letter is Z, so that a repetition's terms form one diagonal.
    pub fn is_diagonal(&self) -> bool {
        self.terms.iter().flat_map(|term| term.letters).all(|&letter| letter == Pauli::Z)
    }

    /// Whether every term is Z or ZZ.
    pub(crate) fn is_pairwise(&self) -> bool {
        self.is_diagonal() && self.terms.iter().all(|term| term.qubits.len() <= 2)
    }

    /// For each term `P`, the `theta` of `exp(i theta P)`.
    pub fn angles(&self, row: Row<'_>) -> impl Iterator<Item = f64> {
        let mut dense = vec![0.0; self.qubit_count];
        row.copy_to(&mut dense);
        dense.iter_mut().zip(&self.map.feature_scales).for_each(|(value, scale)| *value *= scale);
        let mut features = [0.0; Paulis::MAX_LETTERS];
        self.terms.iter().map(move |Term { qubits, .. }| {
            for (feature, &qubit) in features.iter_mut().zip(qubits) {
                *feature = self.scale * dense[qubit];
            }
            -0.5 * self.map.alpha * phi::evaluate(self.map.phi.as_ref(), &features[..qubits.len()])
        })
    }

    /// The terms of a diagonal map as bit masks with their angles, and last its global phase.
    /// The qubits must fit a mask.
    pub(crate) fn diagonal(&self, row: Row<'_>) -> Vec<(usize, f64)> {
        let mask = |term: &Term<'_>| term.qubits.iter().map(|qubit| 1 << qubit).sum();
        let mut terms: Vec<_> = self.terms.iter().map(mask).zip(self.angles(row)).collect();
        terms.push((0, global_phase(terms.iter().map(|&(_, angle)| angle))));
        terms
    }

    pub(super) fn circuit(&self, row: Row<'_>) -> Result<Circuit> {
        let angles: Vec<_> = self.angles(row).collect();
        let mut circuit = self.circuit_of(|term| angles[term].into())?;
        circuit.global_phase(self.map.repetitions as f64 * global_phase(angles.iter().copied()));
        Ok(circuit)
    }

    pub(super) fn template(&self, first: usize) -> Result<Circuit> {
        self.circuit_of(|term| Parameter(first + term).into())
    }

    fn circuit_of(&self, angle: impl Fn(usize) -> Angle) -> Result<Circuit> {
        let mut circuit = Circuit::new(self.qubit_count);
        circuit.instructions()?;
        for _ in 0..self.map.repetitions {
            (0..self.qubit_count).fold(&mut circuit, Circuit::h);
            for (number, term) in self.terms.iter().enumerate() {
                circuit.evolve(-angle(number), PauliString::new(term.factors())?);
            }
        }
        circuit.instructions()?;
        Ok(circuit)
    }
}

/// Qiskit builds each term from a phase gate, which leaves the eigenvalue +1 alone.
fn global_phase(angles: impl Iterator<Item = f64>) -> f64 {
    -angles.sum::<f64>()
}
