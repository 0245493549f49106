//! A feature map at one width and scale: its terms, and their angles for a row.

use qmal_core::{Error, Result, Row, ensure};
use qmal_sim::{Circuit, Pauli, PauliString};

use super::{FeatureMap, Paulis, phi};
use crate::from_simulator;

/// The product of `letters[k]` on `qubits[k]`.
pub(crate) struct Term<'a> {
    letters: &'a [Pauli],
    pub(crate) qubits: Vec<usize>,
}

/// A checked [`FeatureMap`] for rows of one width, which are first multiplied by `scale`.
pub(crate) struct Encoding<'a> {
    pub(crate) map: &'a FeatureMap,
    pub(crate) qubit_count: usize,
    pub(crate) scale: f64,
    pub(crate) terms: Vec<Term<'a>>,
}

impl<'a> Encoding<'a> {
    pub(crate) fn new(map: &'a FeatureMap, qubit_count: usize, scale: f64) -> Result<Self> {
        map.check()?;
        ensure::at_least("the number of features", qubit_count, 1)?;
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
            let expected =
                format!("one with a word of no more letters than features, {qubit_count}");
            return Err(Error::parameter("the feature map", &map.paulis, expected));
        }
        Ok(Self { map, qubit_count, scale, terms })
    }

    /// Whether every letter is Z, so that a repetition's terms form one diagonal.
    pub(crate) fn is_diagonal(&self) -> bool {
        self.terms.iter().flat_map(|term| term.letters).all(|&letter| letter == Pauli::Z)
    }

    /// Whether every term is Z or ZZ.
    pub(crate) fn is_pairwise(&self) -> bool {
        self.is_diagonal() && self.terms.iter().all(|term| term.qubits.len() <= 2)
    }

    /// For each term `P`, the `theta` of `exp(i theta P)`.
    pub(crate) fn angles(&self, row: Row<'_>) -> impl Iterator<Item = f64> {
        let mut dense = vec![0.0; self.qubit_count];
        row.copy_to(&mut dense);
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

    pub(crate) fn circuit(&self, row: Row<'_>) -> Result<Circuit> {
        let angles: Vec<_> = self.angles(row).collect();
        let mut circuit = Circuit::new(self.qubit_count);
        circuit.instructions().map_err(from_simulator)?;
        for _ in 0..self.map.repetitions {
            for qubit in 0..self.qubit_count {
                circuit.h(qubit);
            }
            for (term, angle) in self.terms.iter().zip(&angles) {
                let factors = term.qubits.iter().copied().zip(term.letters.iter().copied());
                circuit.evolve(-angle, PauliString::new(factors).map_err(from_simulator)?);
            }
            circuit.global_phase(global_phase(angles.iter().copied()));
        }
        circuit.instructions().map_err(from_simulator)?;
        Ok(circuit)
    }
}

/// Qiskit builds each term from a phase gate, which leaves the eigenvalue +1 alone.
fn global_phase(angles: impl Iterator<Item = f64>) -> f64 {
    -angles.sum::<f64>()
}
