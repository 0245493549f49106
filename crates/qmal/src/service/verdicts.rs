//! What a model in service says of new rows.

use ndarray::Array2;
use qmal_core::{Model, Predictions, Rejection, Result, Transform};

use crate::input::{InputRows, RowCheck, withhold};
use crate::{FittedPipeline, NoVerdict};

/// A model's answers after its [rejection rule](crate::Service::rejection), with their probabilities.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdicts {
    /// A rejected row has no label, and keeps its scores. A row with nothing usable has no label, and
    /// the same score for every class.
    pub predictions: Predictions,
    /// Each row's probability of each class, if the model is [calibrated](crate::Pipeline::train).
    /// They say nothing of a row with nothing usable.
    pub probabilities: Option<Array2<f64>>,
    /// How little each row [looks like any training class](qmal_core::Prototypes), if the model was
    /// [trained for service](crate::Pipeline::train). It says nothing of a row with nothing usable.
    pub novelties: Option<Vec<f64>>,
    /// For each row that is rejected or has nothing usable, why.
    pub reasons: Vec<Option<NoVerdict>>,
}

impl Verdicts {
    /// The probability that a row's label is right, if it has one and the model is calibrated.
    pub fn probability(&self, row: usize) -> Option<f64> {
        Some(self.probabilities.as_ref()?[[row, self.predictions.labels()[row]?]])
    }

    /// A row's novelty, if it has anything usable and the model measures that.
    pub fn novelty(&self, row: usize) -> Option<f64> {
        let is_usable = !self.reasons[row].is_some_and(NoVerdict::is_unusable);
        self.novelties.as_ref().filter(|_| is_usable).map(|all| all[row])
    }

    /// What a [`PredictionWriter`](qmal_data::PredictionWriter) writes beside a row's scores.
    #[cfg(feature = "data")]
    pub fn remarks(&self, row: usize) -> qmal_data::Remarks {
        let reason = self.reasons[row];
        qmal_data::Remarks {
            probability: self.probability(row),
            novelty: self.novelty(row),
            reason: reason.map(|reason| reason.to_string()),
            is_unusable: reason.is_some_and(NoVerdict::is_unusable),
        }
    }
}

impl<M: Model, S: Transform> FittedPipeline<M, S> {
    /// The verdicts on raw `rows`, from what the model `said` of them and the `reasons` that their
    /// check found. Every way of predicting in service ends here.
    pub(crate) fn judge(
        &self,
        rows: InputRows<'_>,
        said: Predictions,
        mut reasons: Vec<Option<NoVerdict>>,
        row_check: &RowCheck,
    ) -> Result<Verdicts> {
        let said = withhold(said, &reasons)?;
        let service = &self.in_service;
        let probabilities = (service.calibration.as_ref())
            .map(|it| it.probabilities(rows, &said, row_check, service.malware_share));
        let mut rejected = Vec::from_iter(Rejection::under(&service.thresholds, &said));
        for &row in &rejected {
            reasons[row] = Some(match service.rejection {
                Some(Rejection::Conformal(_)) => NoVerdict::LowPValue,
                _ => NoVerdict::LowConfidence,
            });
        }
        let novelties = service.novelty.as_ref().map(|novelty| {
            let found = novelty.of(rows, &said);
            for row in (0..found.len()).filter(|&row| novelty.is_unknown(found[row])) {
                if !reasons[row].is_some_and(NoVerdict::is_unusable) {
                    reasons[row] = Some(NoVerdict::Unknown);
                    rejected.push(row);
                }
            }
            found
        });
        Ok(Verdicts {
            predictions: said.abstaining_on(rejected),
            probabilities,
            novelties,
            reasons,
        })
    }
}
