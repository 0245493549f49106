//! Controls: a classifier with one part left out, which shows what that part adds.

use std::fmt;

use qmal_tensor::rfot::{Part, Rfot};
use qmal_tesseract::{Comparison, Evaluation, Winner};
use serde::Serialize;

use crate::{AnyClassifier, ModelKind, Pipeline, Recipe};

/// What a control leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Omitted {
    /// A quantum model's gates between qubits.
    #[strum(to_string = "entanglement")]
    Entanglement,
    /// The decomposition of RFoT's tensors. Their cuts stay the same.
    #[strum(to_string = "the decomposition")]
    Decomposition,
    /// The unlabelled rows that RFoT would learn from.
    #[strum(to_string = "the unlabelled data")]
    UnlabelledRows,
}

/// The side of an [`Outcome`](crate::Outcome) on which the classifier lacks one part.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Control {
    /// That part.
    pub without: Omitted,
    /// The control's own results.
    #[serde(flatten)]
    pub evaluation: Evaluation,
    /// The classifier's figures minus the control's.
    pub difference: Comparison,
}

impl Recipe {
    /// The pipeline of a model of this kind, without each part that it can do without.
    ///
    /// ```
    /// use qmal::{ModelKind, Omitted, Recipe};
    ///
    /// assert_eq!(Recipe::default().controls(ModelKind::Qsvm)[0].0, Omitted::Entanglement);
    /// assert_eq!(Recipe::default().controls(ModelKind::Rfot).len(), 2);
    /// ```
    pub fn controls(&self, kind: ModelKind) -> Vec<(Omitted, Pipeline<AnyClassifier>)> {
        if kind == ModelKind::Rfot {
            let control = |rfot: Rfot| {
                let part = match rfot.without {
                    Some(Part::Decomposition) => Omitted::Decomposition,
                    _ => Omitted::UnlabelledRows,
                };
                (part, Self { rfot, ..self.clone() }.pipeline(kind))
            };
            return self.rfot.controls().map(control).collect();
        }
        let control = |quantum| Self { quantum, ..self.clone() }.pipeline(kind);
        let pipeline = self.quantum.without_entanglement(kind).map(control);
        Vec::from_iter(pipeline.map(|pipeline| (Omitted::Entanglement, pipeline)))
    }
}

/// What the part adds to the headline figure, in words.
impl fmt::Display for Control {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (own, gap) = (self.evaluation.headline(), self.difference.headline());
        let (name, part) = (own.name, self.without);
        let (Some(value), Some(added), Some(interval)) = (own.value, gap.value, gap.interval)
        else {
            return write!(out, "Without {part}, {name} is not defined.");
        };
        let verdict = match self.difference.winner {
            Winner::Model => "so it helps",
            Winner::Baseline => "so it hurts",
            Winner::Tie => "so it makes no clear difference",
            Winner::Undecided => "but a single run that depends on the seed names no winner",
        };
        let [value, added, low, high] =
            [value, added, interval.low, interval.high].map(|share| 100.0 * share);
        write!(
            out,
            "Without {part} {name} is {value:.2}. It adds {added:+.2} [{low:+.2}, {high:+.2}], {verdict}."
        )?;
        self.evaluation
            .one_answer
            .iter()
            .try_for_each(|found| write!(out, " Without it, {}", found.message))
    }
}
