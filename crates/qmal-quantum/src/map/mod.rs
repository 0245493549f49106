//! Feature maps: from a row of numbers to a quantum state.

mod circuit;
mod circuit_encoding;
mod encoding;
mod entanglement;
mod pairwise;
mod pauli_encoding;
mod paulis;
mod phi;
mod product;
pub(crate) mod scale;
mod simulator;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use qmal_core::{Diagnostics, Error, MemoryBudget, Result, Row, ensure};
use qmal_sim::{Circuit, Statevector, Template, qasm};

pub use self::circuit::{CircuitKind, CircuitMap};
pub use self::circuit_encoding::CircuitEncoding;
pub use self::encoding::Encoding;
pub use self::entanglement::Entanglement;
pub(crate) use self::pairwise::{Pairwise, TwoValues};
pub use self::pauli_encoding::{PauliEncoding, Term};
pub use self::paulis::Paulis;
pub use self::phi::Phi;
pub(crate) use self::product::{LEAST_QUBITS, MpsMap};
pub(crate) use self::simulator::Simulator;

/// A map from a row of features to a quantum state: by Pauli terms, or by any [circuit](CircuitKind).
///
/// With Pauli terms, feature `k` goes to qubit `k`. From `|0...0>`, each repetition applies H to every qubit and then, for each of `paulis` and each
/// set `S` of qubits that `entanglement` gives it, `exp(-i alpha phi(x_S) (P_S - 1) / 2)`. That is
/// Qiskit's `pauli_feature_map`, global phase included. The default is its `zz_feature_map` with
/// linear entanglement and two repetitions.
///
/// It parses from [Pauli words](Paulis), from `angle`, `iqp`, `hardware-efficient` or `reuploading`,
/// from a path that ends in `.qasm`, and from the text of such a [program](qasm::parse_template).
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
    /// A circuit in place of the Pauli terms. `paulis`, `alpha` and `phi` then play no part.
    pub circuit: Option<CircuitMap>,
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

    /// The number of qubits for rows of this width.
    pub fn qubit_count(&self, width: usize) -> usize {
        self.template().map_or(width, |template| template.circuit().qubit_count())
    }

    /// The number of trainable weights for rows of this width.
    pub fn weight_count(&self, width: usize) -> usize {
        self.circuit
            .as_ref()
            .map_or(0, |circuit| circuit.kind.weight_count(self.repetitions, width))
    }

    /// The user's own circuit, if the map is one.
    pub fn template(&self) -> Option<&Template> {
        self.circuit.as_ref()?.kind.template()
    }

    /// Whether [`repetitions`](Self::repetitions) plays a part.
    pub fn has_layers(&self) -> bool {
        self.circuit.as_ref().is_none_or(|circuit| circuit.kind.has_layers())
    }

    /// This map with no gate on several qubits, as a control. It equals a map that has none.
    #[must_use]
    pub fn without_entanglement(&self) -> Self {
        let mut map = self.clone();
        match &mut map.circuit {
            None => map.paulis = self.paulis.single_letters(),
            Some(circuit) => {
                let own_entangles =
                    self.template().is_some_and(|own| own.without_entanglement() != *own);
                circuit.entangles &= !(circuit.kind.has_layers() || own_entangles);
            }
        }
        map
    }

    pub(crate) fn diagnostics(&self, width: usize, scale: Option<f64>) -> Diagnostics {
        let name = Some(self.to_string()).filter(|name| !is_program(name));
        let mut facts = Diagnostics::default()
            .with("qubits", self.qubit_count(width))
            .with("map", name.unwrap_or_else(|| "own circuit".into()));
        if self.circuit.as_ref().is_some_and(|circuit| !circuit.entangles) {
            facts = facts.with("entanglement", "none");
        } else if self.has_layers() {
            facts = facts.with("entanglement", self.entanglement.to_string());
        }
        if self.has_layers() {
            facts = facts.with("repetitions", self.repetitions);
        }
        facts = scale.into_iter().fold(facts, |facts, scale| facts.with("scale", scale));
        let weights = self.circuit.as_ref().map_or(&[][..], |circuit| &circuit.weights);
        let trained = [("feature_scales", &self.feature_scales[..]), ("map_weights", weights)];
        let trained = trained.into_iter().filter(|(_, values)| !values.is_empty());
        trained.fold(facts, |facts, (name, values)| facts.with(name, values.to_vec()))
    }

    /// Refuses a map, or a scale, that does not suit rows of this width.
    pub(crate) fn check_for(&self, width: usize, scale: f64) -> Result<()> {
        self.check()?;
        ensure::positive("the scale", scale)?;
        if !self.feature_scales.is_empty() {
            ensure::length("scales of features", width, self.feature_scales.len())?;
        }
        if let Some(read) = self.template().map(Template::feature_count).filter(|&it| it != width) {
            let reads = format!("the map's circuit reads {read}, up to x[{}]", read - 1);
            return Err(match read < width {
                true => Error::TooWide { columns: width, reason: reads },
                false => Error::unsuitable(format!("{width} features are too few: {reads}")),
            });
        }
        if let Some(circuit) = self.circuit.as_ref().filter(|circuit| !circuit.weights.is_empty()) {
            let expected = self.weight_count(width);
            ensure::length("weights of the feature map", expected, circuit.weights.len())?;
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
        let reads_features = self.template().is_none_or(|template| template.feature_count() > 0);
        let reason = "no angle of its circuit has a feature; those are called x[0], x[1] and so on";
        ensure::well_formed("feature map", reads_features, reason)?;
        let mut weights = self.circuit.iter().flat_map(|circuit| &circuit.weights);
        let are_finite = weights.all(|weight| weight.is_finite());
        ensure::well_formed("feature map", are_finite, "a weight is not finite")?;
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
            circuit: None,
        }
    }
}

fn is_path(text: &str) -> bool {
    text.to_ascii_lowercase().ends_with(".qasm")
}

fn is_program(text: &str) -> bool {
    text.contains(';') && !is_path(text)
}

impl FromStr for FeatureMap {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let template = if is_path(text) {
            qasm::read_template(text)?
        } else if is_program(text) {
            qasm::parse_template(text)?
        } else {
            return named(text);
        };
        let own = CircuitKind::Own { template: Arc::new(template), source: Some(text.to_owned()) };
        let map = Self::from(own);
        map.check().map(|()| map)
    }
}

/// A ready-made circuit, however its words are joined, or else Pauli words.
fn named(text: &str) -> Result<FeatureMap> {
    let letters = |name: &str| name.trim().replace(['-', '_'], "").to_ascii_lowercase();
    if let Some((_, kind)) = circuit::NAMES.into_iter().find(|it| letters(it.0) == letters(text)) {
        return Ok(kind.into());
    }
    let paulis = text.parse().map_err(|_| {
        let expected = format!(
            "zz, z, words of 1 to {} letters X, Y and Z, as in Z,YY, {}, or a .qasm file",
            Paulis::MAX_LETTERS,
            circuit::NAMES.map(|it| it.0).join(", ")
        );
        Error::parameter("the feature map", format_args!("`{text}`"), expected)
    })?;
    Ok(FeatureMap { paulis, ..FeatureMap::default() })
}

/// The Pauli words, or the [circuit](CircuitKind).
impl fmt::Display for FeatureMap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.circuit {
            Some(circuit) => circuit.kind.fmt(formatter),
            None => self.paulis.fmt(formatter),
        }
    }
}
