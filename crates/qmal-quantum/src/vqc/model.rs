//! A trained variational classifier.

use ndarray::{Array2, Axis};
use qmal_core::{Context, Diagnostics, Error, Features, Model, Predictions, Result, ensure};
use qmal_sim::Circuit;
use serde::{Deserialize, Serialize};

use super::design::{Circuits, Design};
use super::engine::{whole_circuit, whole_values};
use super::head::Head;
use crate::measurement::Outcomes;
use crate::{Measurement, Optimiser, StopReason};

/// The rows between two reports of progress.
const ROWS_PER_REPORT: usize = 256;

/// A trained [`Vqc`](super::Vqc). A prediction runs each distinct row's circuit once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct VqcModel(pub(super) Parts);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parts {
    pub(crate) design: Design,
    pub(crate) weights: Vec<f64>,
    pub(crate) head: Head,
    pub(crate) training: Training,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Training {
    pub(crate) optimiser: Optimiser,
    pub(crate) simulation: String,
    pub(crate) loss_history: Vec<f64>,
    pub(crate) stop: StopReason,
}

impl VqcModel {
    /// The weights of the map, if it has any, and then of the [ansatz](super::Ansatz), for one circuit after another.
    pub fn weights(&self) -> &[f64] {
        &self.0.weights
    }

    /// The training loss at each step; on a mini-batch, if steps took those.
    pub fn loss_history(&self) -> &[f64] {
        &self.0.training.loss_history
    }

    /// Why training ended.
    pub fn stop_reason(&self) -> StopReason {
        self.0.training.stop
    }

    /// How its circuits are measured.
    pub fn measurement(&self) -> &Measurement {
        &self.0.design.measurement
    }

    /// The same weights, to be measured in another way: trained exactly and run on a device, say.
    pub fn measured_by(&self, measurement: Measurement) -> Result<Self> {
        Parts { design: Design { measurement, ..self.0.design.clone() }, ..self.0.clone() }
            .try_into()
    }

    pub(crate) fn qubit_count(&self) -> usize {
        self.0.design.qubits
    }

    pub(crate) fn circuit_count(&self) -> usize {
        self.0.design.circuit_count()
    }

    /// The whole circuit, and its values for each row and each of the model's circuits in turn.
    pub(crate) fn runs(&self, rows: &Features) -> Result<(Circuit, Vec<Vec<f64>>)> {
        let Parts { design, weights, .. } = &self.0;
        rows.check_complete(design.width())?;
        let encoding = &design.encoding()?;
        let by_circuit = || weights.chunks(weights.len() / design.circuit_count());
        let of_row = |row| by_circuit().map(move |weights| whole_values(encoding, row, weights));
        let values = rows.rows().flat_map(of_row).collect::<Result<_>>()?;
        Ok((whole_circuit(encoding, &design.ansatz.circuit(design.qubits)?)?, values))
    }

    /// The predictions, where `shares` gives those of the outcomes in each of the [`runs`](Self::runs).
    pub(crate) fn predict_from(
        &self,
        rows: usize,
        shares: impl Fn(usize, Outcomes<'_>) -> Vec<f64>,
    ) -> Result<Predictions> {
        let design = &self.0.design;
        let outcomes = Outcomes { count: design.outcome_count(), of: &|bits| design.outcome(bits) };
        let of_circuit = |circuit| {
            let runs =
                (0..rows).map(|row| shares(row * design.circuit_count() + circuit, outcomes));
            crate::measurement::stacked(&runs.collect::<Vec<_>>(), outcomes.count)
        };
        let probabilities =
            (0..design.circuit_count()).map(of_circuit).collect::<Result<Vec<_>>>()?;
        Ok(Predictions::from_scores(self.scores(&design.signals(&probabilities)?)))
    }

    fn scores(&self, signals: &Array2<f64>) -> Array2<f64> {
        let Parts { design, head, .. } = &self.0;
        let mut scores = Array2::zeros((signals.nrows(), design.class_count));
        for (mut scores, signals) in scores.outer_iter_mut().zip(signals.outer_iter()) {
            let by_class = design.classes.iter().zip(head.scores(&signals.to_vec()));
            by_class.for_each(|(&class, score)| scores[class] = score);
        }
        scores
    }
}

impl Model for VqcModel {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        let Parts { design, weights, .. } = &self.0;
        let circuits = Circuits::new(design, features, false, context)?;
        let distinct = features.distinct_rows();
        let task = context.task("predicting", distinct.first.len());
        let mut scores = Array2::zeros((0, design.class_count));
        for rows in distinct.first.chunks(ROWS_PER_REPORT) {
            let signals = circuits.signals(rows, weights, context)?;
            scores.append(Axis(0), self.scores(&signals).view()).map_err(Error::other)?;
            task.advance(rows.len())?;
        }
        Ok(Predictions::from_scores(scores.select(Axis(0), &distinct.group_of)))
    }

    fn diagnostics(&self) -> Diagnostics {
        let Parts { design, weights, head, training } = &self.0;
        let facts = (design.map.diagnostics(design.width(), Some(design.scale)))
            .with("ansatz", design.ansatz.to_string())
            .with("readout", design.readout.to_string())
            .with("weights", weights.len())
            .and(design.measurement.diagnostics());
        let facts = match head {
            Head::Born => facts.with("output", "the bare probability"),
            Head::Trained { scale, .. } => facts
                .with("output_scale", *scale)
                .with("shots_to_resolve", (25.0 * scale * scale).ceil()),
        };
        let facts = facts
            .with("simulation", training.simulation.clone())
            .with("optimiser", training.optimiser.to_string())
            .with("steps", training.loss_history.len())
            .with("stop", training.stop.to_string())
            .with("loss_history", training.loss_history.clone());
        training
            .loss_history
            .last()
            .into_iter()
            .fold(facts, |facts, &loss| facts.with("loss", loss))
    }
}

impl TryFrom<Parts> for VqcModel {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self> {
        let Parts { design, weights, head, .. } = &parts;
        // This comes first, because it bounds the width by the size of the file.
        ensure::length("weights", design.weight_count(), weights.len())?;
        design.check()?;
        let mut numbers = weights.clone();
        if let Head::Trained { scale, biases } = head {
            ensure::positive("the output's scale", *scale)?;
            ensure::length("biases", design.classes.len(), biases.len())?;
            numbers.extend(biases.iter().map(|bias| bias.abs() + scale));
        }
        let is_finite = numbers.iter().all(|number| number.is_finite());
        ensure::well_formed("variational classifier", is_finite, "a weight is not finite")?;
        Ok(Self(parts))
    }
}
