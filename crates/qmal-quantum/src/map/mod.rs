//! Havlicek's feature maps: from a row of numbers to a quantum state.

mod encoding;
mod entanglement;
mod pairwise;
mod paulis;
mod phi;
pub(crate) mod scale;
mod simulator;

use qmal_core::{Diagnostics, Error, MemoryBudget, Result, Row, ensure};
use qmal_sim::{Circuit, Statevector};

pub use self::encoding::{Encoding, Term};
pub use self::entanglement::Entanglement;
pub(crate) use self::pairwise::{Pairwise, TwoValues};
pub use self::paulis::Paulis;
pub use self::phi::Phi;
pub(crate) use self::simulator::Simulator;

/// A map from `n` features to a state of `n` qubits; feature `k` goes to qubit `k`.
///
/// From `|0...0>`, each repetition applies H to every qubit and then, for each of `paulis` and each
/// set `S` of qubits that `entanglement` gives it, `exp(-i alpha phi(x_S) (P_S - 1) / 2)`. That is
/// Qiskit's `pauli_feature_map`, global phase included. The default is its `zz_feature_map` with
/// linear entanglement and two repetitions.
///
/// ```
/// use qmal_core::MemoryBudget;
/// use qmal_quantum::{Entanglement, FeatureMap};
///
/// let map = FeatureMap {
///     paulis: "Z,YY".parse()?,
///     entanglement: Entanglement::Full,
///     ..FeatureMap::default()
/// };
/// let state = map.state(&[0.1, 0.2, 0.3], MemoryBudget::default())?;
/// assert_eq!(state.dimension(), 8);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct FeatureMap {
    /// The kinds of term, in the order in which they are applied.
    pub paulis: Paulis,
    /// The sets of qubits on which a term of several letters acts.
    pub entanglement: Entanglement,
    /// From 1 to [`Self::MAX_REPETITIONS`].
    pub repetitions: usize,
    /// The factor on every angle: [`Self::QISKIT_ALPHA`] by default, or [`Self::PAPER_ALPHA`].
    pub alpha: f64,
    /// A factor for each feature, as [`Alignment`](crate::Alignment) trains them; or none.
    pub feature_scales: Vec<f64>,
    /// A function in place of the usual `phi`. A map that has one cannot be saved.
    pub phi: Option<Phi>,
}

impl FeatureMap {
    /// Qiskit's convention, `exp(-i phi P)`.
    pub const QISKIT_ALPHA: f64 = 2.0;
    /// The convention of Havlicek et al., `exp(+i phi P)`. Its kernel differs from Qiskit's only
    /// if a term has an odd number of Y letters.
    pub const PAPER_ALPHA: f64 = -2.0;
    /// The most repetitions.
    pub const MAX_REPETITIONS: usize = 64;
    /// The most terms in one repetition, for any method that lists them.
    pub const MAX_TERMS: usize = 250_000;

    /// The state of one row, in O(repetitions x n x 2^n) if all letters are Z.
    pub fn state(&self, row: &[f64], budget: MemoryBudget) -> Result<Statevector> {
        let encoding = Encoding::new(self, row.len(), 1.0)?;
        let mut simulator = Simulator::new(&encoding, budget)?;
        simulator.run(Row::Dense(row))?;
        Ok(simulator.into_state())
    }

    /// The circuit that prepares the [`state`](Self::state) of one row.
    pub fn circuit(&self, row: &[f64]) -> Result<Circuit> {
        Encoding::new(self, row.len(), 1.0)?.circuit(Row::Dense(row))
    }

    pub(crate) fn diagnostics(&self, qubits: usize, scale: Option<f64>) -> Diagnostics {
        let facts = Diagnostics::default()
            .with("qubits", qubits)
            .with("map", self.paulis.to_string())
            .with("entanglement", self.entanglement.to_string())
            .with("repetitions", self.repetitions);
        scale.into_iter().fold(facts, |facts, scale| facts.with("scale", scale))
    }

    /// Refuses a map, or a scale, that does not suit rows of this width.
    fn check_for(&self, width: usize, scale: f64) -> Result<()> {
        self.check()?;
        ensure::positive("the scale", scale)?;
        if !self.feature_scales.is_empty() {
            ensure::length("scales of features", width, self.feature_scales.len())?;
        }
        ensure::at_least("the number of features", width, 1)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if !(1..=Self::MAX_REPETITIONS).contains(&self.repetitions) {
            let expected = format_args!("from 1 to {}", Self::MAX_REPETITIONS);
            return Err(Error::parameter("the number of repetitions", self.repetitions, expected));
        }
        self.feature_scales
            .iter()
            .try_for_each(|&scale| ensure::positive("a feature's scale", scale))?;
        ensure::positive("the size of alpha", self.alpha.abs())
    }
}

impl Default for FeatureMap {
    fn default() -> Self {
        Self {
            paulis: Paulis::zz(),
            entanglement: Entanglement::default(),
            repetitions: 2,
            alpha: Self::QISKIT_ALPHA,
            feature_scales: Vec::new(),
            phi: None,
        }
    }
}
