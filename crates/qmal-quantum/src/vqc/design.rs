//! A classifier's circuits without their weights, and each class's signal from them.

use std::fmt;
use std::sync::OnceLock;

use ndarray::{Array2, ArrayView2, Axis};
use qmal_core::{Context, Error, Features, Result, ensure};
use qmal_sim::Template;
use qmal_sim::mps::Contraction;

use super::engine::{self, Engine, Factors, Term};
use super::thinning::thin;
use super::{Ansatz, Readout};
use crate::map::Encoding;
use crate::{FeatureMap, Measurement, Method};

/// The most classes that a stored model may name.
const MAX_CLASSES: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Design {
    pub(crate) map: FeatureMap,
    pub(crate) scale: f64,
    pub(crate) ansatz: Ansatz,
    pub(crate) readout: Readout,
    pub(crate) measurement: Measurement,
    pub(crate) method: Method,
    pub(crate) qubits: usize,
    pub(crate) class_count: usize,
    /// Those that get a signal, ascending.
    pub(crate) classes: Vec<usize>,
    pub(crate) compiled: Compiled,
}

/// A design's contraction, kept because compiling it takes as long as a hundred rows. It equals
/// every other, and a clone starts empty, since that may belong to a changed design.
#[derive(Default)]
pub(crate) struct Compiled(pub(super) OnceLock<Contraction>);

impl Clone for Compiled {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Compiled {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Compiled")
    }
}

impl Design {
    pub(super) fn check(&self) -> Result<()> {
        let Self { classes, class_count, qubits, .. } = self;
        let are_known = classes.last() < Some(class_count) && *class_count <= MAX_CLASSES;
        let are_ordered = classes.len() >= 2 && classes.is_sorted_by(|a, b| a < b);
        let reason = "its classes must be from 2 to 65,536, ascending";
        ensure::well_formed("variational classifier", are_known && are_ordered, reason)?;
        ensure::length("qubits", self.encoding()?.qubit_count(), *qubits)?;
        self.ansatz.check(*qubits)?;
        self.measurement.check(*qubits)?;
        let reason = "the depolarising correction is for kernels";
        ensure::well_formed("measurement", !self.measurement.correct_depolarising, reason)?;
        if self.readout == Readout::Parity {
            return Ok(());
        }
        self.readout.check(*qubits, *class_count)?;
        let mut is_read = vec![false; *class_count];
        (0..1 << qubits.min(&20)).for_each(|bits| is_read[self.outcome(bits)] = true);
        match classes.iter().find(|&&class| !is_read[class] && *qubits <= 20) {
            Some(class) => Err(Error::unsuitable(format_args!(
                "the readout never gives class {class} on {qubits} qubits"
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn encoding(&self) -> Result<Encoding<'_>> {
        Encoding::new(&self.map, self.width(), self.scale)
    }

    /// The number of features.
    pub(super) fn width(&self) -> usize {
        self.map.template().map_or(self.qubits, Template::feature_count)
    }

    /// Where each of these class numbers is among the classes that get a signal.
    pub(super) fn positions_of(&self, labels: &[usize]) -> Vec<usize> {
        labels.iter().map(|label| self.classes.partition_point(|class| class < label)).collect()
    }

    pub(super) fn outcome_count(&self) -> usize {
        self.readout.outcome_count(self.class_count)
    }

    pub(super) fn outcome(&self, bits: u64) -> usize {
        self.readout.outcome(bits, self.class_count)
    }

    pub(super) fn circuit_count(&self) -> usize {
        if self.readout == Readout::Parity && self.classes.len() > 2 {
            self.classes.len()
        } else {
            1
        }
    }

    /// Those of all circuits, one after another. Each has the map's and then the ansatz's.
    pub(super) fn weight_count(&self) -> usize {
        let of_map = self.map.weight_count(self.width());
        let each = of_map.saturating_add(self.ansatz.weight_count(self.qubits));
        self.circuit_count().saturating_mul(each)
    }

    /// The outcomes of one circuit that are signals.
    fn signal_outcomes(&self) -> Vec<usize> {
        match (&self.readout, self.circuit_count()) {
            (Readout::Parity, 1) => vec![0, 1],
            (Readout::Parity, _) => vec![1],
            _ => self.classes.clone(),
        }
    }

    /// The `rows x classes` signals, from the `rows x outcomes` probabilities of each circuit.
    pub(super) fn signals(&self, probabilities: &[Array2<f64>]) -> Result<Array2<f64>> {
        let outcomes = self.signal_outcomes();
        let picked: Vec<_> =
            probabilities.iter().map(|all| all.select(Axis(1), &outcomes)).collect();
        let views: Vec<ArrayView2<'_, f64>> = picked.iter().map(|signals| signals.view()).collect();
        ndarray::concatenate(Axis(1), &views).map_err(Error::other)
    }
}

/// A design, ready to run on some rows. A class's *signal* is the probability of its outcome.
pub(super) struct Circuits<'a> {
    design: &'a Design,
    pub(super) engine: Box<dyn Engine + 'a>,
    /// Whether the gradient of several circuits is [estimated](thin) from some of its terms.
    pub(super) thins_gradients: bool,
}

impl<'a> Circuits<'a> {
    /// If rows `repeat` from call to call, their encoded states are kept where memory allows.
    pub(super) fn new(
        design: &'a Design,
        rows: &'a Features,
        repeat: bool,
        context: &Context,
    ) -> Result<Self> {
        rows.check_complete(design.width())?;
        let engine = engine::choose(design, rows, repeat, context)?;
        Ok(Self { design, engine, thins_gradients: false })
    }

    fn each_circuit<'w>(&self, weights: &'w [f64]) -> Result<Vec<&'w [f64]>> {
        ensure::length("weights", self.design.weight_count(), weights.len())?;
        Ok(weights.chunks(weights.len() / self.design.circuit_count()).collect())
    }

    /// The `rows x classes` signals.
    pub(super) fn signals(
        &self,
        rows: &[usize],
        weights: &[f64],
        context: &Context,
    ) -> Result<Array2<f64>> {
        let circuits = self.each_circuit(weights)?;
        self.design.signals(&self.engine.probabilities_of_each(rows, &circuits, context)?)
    }

    /// The signals, and the gradient of a loss of them. `slopes` gives its derivatives by the
    /// signals of one of `rows`, from that row's position and signals.
    pub(super) fn gradient(
        &self,
        rows: &[usize],
        weights: &[f64],
        slopes: &Factors<'_>,
        context: &Context,
    ) -> Result<(Array2<f64>, Vec<f64>)> {
        if self.design.circuit_count() == 1 {
            ensure::length("weights", self.design.weight_count(), weights.len())?;
            let outcomes = self.design.signal_outcomes();
            let factors = |position: usize, probabilities: &[f64]| {
                let signals: Vec<_> =
                    outcomes.iter().map(|&outcome| probabilities[outcome]).collect();
                let mut factors = vec![0.0; probabilities.len()];
                outcomes
                    .iter()
                    .zip(slopes(position, &signals))
                    .for_each(|(&at, by)| factors[at] = by);
                factors
            };
            let (probabilities, gradient) =
                self.engine.gradient(rows, weights, &factors, &context.nth(0))?;
            return Ok((self.design.signals(&[probabilities])?, gradient));
        }
        let signals = self.signals(rows, weights, context)?;
        let mut terms = Vec::new();
        for (position, (&row, signals)) in rows.iter().zip(signals.outer_iter()).enumerate() {
            let factors = slopes(position, &signals.to_vec()).into_iter().enumerate();
            terms.extend(factors.map(|(circuit, factor)| Term { row, circuit, factor }));
        }
        if self.thins_gradients {
            thin(&mut terms, rows.len(), context.seed().of_numbers(weights.iter().copied()));
        }
        let gradient = self.engine.gradient_of(&terms, &self.each_circuit(weights)?, context)?;
        Ok((signals, gradient))
    }
}
