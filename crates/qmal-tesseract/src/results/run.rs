//! What a model said of one set of test rows.

use std::time::Duration;

use qmal_core::metrics::{Confusion, Metrics, average_precision, recall_at_fpr, roc_auc};
use qmal_core::{Diagnostics, Period, Predictions, Result};
use serde::{Deserialize, Serialize, Serializer};

use super::record;
use crate::statistics::{mean, mean_metrics};

/// Scores closer than this differ only by the order in which threads summed them.
const ROUNDING: f64 = 1e-9;

/// What a model said of one split's test rows, or of all the slots of a timeline, under one seed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// How the model describes itself; on a timeline, the last model.
    #[serde(with = "record::diagnostics")]
    pub diagnostics: Diagnostics,
    /// The number of rows that it was trained on, or 0 if that is not known.
    pub training_rows: usize,
    /// The same in each slot of a timeline.
    pub(crate) training_rows_by_slot: Vec<usize>,
    /// The latest time among the rows that it was first trained on.
    pub(crate) trained_until: Option<Period>,
    /// The number of test rows whose class had no training row. They count as errors.
    pub novel_class_rows: usize,
    /// Where the test rows are in the data set.
    pub test_rows: Vec<usize>,
    /// A number for each one's id; empty if the data set has none.
    pub(crate) ids: Vec<usize>,
    /// The test rows' true classes.
    pub truth: Vec<usize>,
    /// What the model said of them. A row that was rejected has no label.
    #[serde(with = "record::predictions")]
    pub predictions: Predictions,
    /// Its labels before any rejection.
    pub answers: Vec<Option<usize>>,
    /// Whether each was then sent for labelling.
    pub labelled: Vec<bool>,
    /// Whether each equals a training row in every column of the data set, or shares its id.
    pub seen: Vec<bool>,
    /// Whether each is of a class that had no training row.
    pub novel: Vec<bool>,
    /// How little each looks like any training class, where training lacked a class of the data set.
    pub novelty: Vec<Option<f64>>,
    /// Whether each is of a family that had no training row in its class.
    pub new_family: Vec<bool>,
    /// How long training took, tuning included.
    pub training_time: Duration,
}

/// The figures beyond the headline ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OtherMetrics {
    /// ROC-AUC of the malware score or, beyond two classes, the mean of each class against the rest.
    pub roc_auc: Option<f64>,
    /// Average precision, in the same way.
    pub average_precision: Option<f64>,
    /// The recall at a threshold that flags at most 1% of the goodware, chosen on the test
    /// rows. It needs two classes, and 100 goodware rows.
    #[serde(rename = "recall_at_1pct_fpr")]
    pub recall_at_1_percent: Option<f64>,
    /// The same at 0.1%, which needs 1,000 goodware rows.
    #[serde(rename = "recall_at_0.1pct_fpr")]
    pub recall_at_tenth_percent: Option<f64>,
    /// ROC-AUC with which [novelty](qmal_core::Prototypes) tells the rows of classes that training lacked
    /// from the others, if there are both.
    pub novelty_roc_auc: Option<f64>,
    /// The share of those rows above a novelty that at most 5% of the others pass.
    #[serde(rename = "novelty_recall_at_5pct_fpr")]
    pub novelty_recall: Option<f64>,
    /// Matthews' correlation coefficient.
    pub mcc: Option<f64>,
    /// The headline figures as plain means over the classes.
    #[serde(rename = "macro")]
    pub macro_average: Metrics,
}

/// Which of a run's test rows a figure is about.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Subset {
    All,
    Unseen,
    KnownClass,
    Answered,
    /// The most confident share of all rows, or every answered row if they are fewer.
    MostConfident(f64),
}

impl Run {
    pub(crate) fn of_model(self, diagnostics: Diagnostics, training_time: Duration) -> Self {
        Self { diagnostics, training_time, ..self }
    }

    /// About the memory that it takes. Its diagnostics can name every column of a wide table.
    pub(crate) fn bytes(&self) -> usize {
        const BYTES_PER_ROW: usize = 80;
        self.diagnostics.bytes()
            + BYTES_PER_ROW * self.test_rows.len()
            + size_of::<f64>() * self.predictions.scores().len()
    }

    /// Puts a later slot's rows after these.
    pub(crate) fn append(&mut self, later: Self) -> Result<()> {
        self.training_rows = later.training_rows;
        self.training_rows_by_slot.push(later.training_rows);
        self.answers.extend(later.answers);
        self.labelled.extend(later.labelled);
        self.new_family.extend(later.new_family);
        self.novel_class_rows += later.novel_class_rows;
        self.test_rows.extend(later.test_rows);
        self.ids.extend(later.ids);
        self.truth.extend(later.truth);
        self.seen.extend(later.seen);
        self.novel.extend(later.novel);
        self.novelty.extend(later.novelty);
        self.predictions.append(&later.predictions)
    }

    /// Whether this run has the rows and the predictions of `first`, as far as it goes.
    pub(crate) fn repeats(&self, first: &Self) -> bool {
        let (ours, theirs) = (&self.predictions, &first.predictions);
        let mut scores = ours.scores().into_iter().zip(theirs.scores());
        first.test_rows.starts_with(&self.test_rows)
            && theirs.labels().starts_with(ours.labels())
            && scores.all(|(left, right)| (left - right).abs() <= ROUNDING)
    }

    /// Of predictions that were made elsewhere, it may not be known what the model had seen.
    pub(crate) fn knows_training(&self) -> bool {
        self.training_rows > 0
    }

    /// Whether the model answered the row at `position`, and that answer was set aside.
    pub fn is_rejected(&self, position: usize) -> bool {
        self.answers[position] != self.predictions.labels()[position]
    }

    pub(crate) fn before_rejection(&self) -> Predictions {
        let said = Predictions::new(self.answers.clone(), self.predictions.scores().to_owned());
        said.expect("a run's answers fit its scores")
    }

    /// Writes what JSON says of each run, which leaves the rows out.
    pub(super) fn serialize_briefly<S: Serializer>(
        runs: &[Self],
        to: S,
    ) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Brief<'a> {
            diagnostics: &'a Diagnostics,
            training_rows: usize,
            novel_class_rows: usize,
        }
        to.collect_seq(runs.iter().map(|run| Brief {
            diagnostics: &run.diagnostics,
            training_rows: run.training_rows,
            novel_class_rows: run.novel_class_rows,
        }))
    }

    pub(crate) fn classes(&self) -> usize {
        self.predictions.scores().ncols()
    }

    /// The positions of a subset among the test rows.
    pub(crate) fn positions(&self, subset: Subset) -> Vec<usize> {
        let mut positions: Vec<_> = (0..self.truth.len()).collect();
        if let Subset::MostConfident(share) = subset {
            positions = self.predictions.by_confidence();
            positions.truncate((share * self.truth.len() as f64).round() as usize);
        }
        positions.retain(|&position| match subset {
            Subset::All => true,
            Subset::Unseen => !self.seen[position],
            Subset::KnownClass => !self.novel[position],
            Subset::Answered | Subset::MostConfident(_) => {
                self.predictions.labels()[position].is_some()
            }
        });
        positions
    }

    pub(crate) fn id(&self, position: usize) -> Option<usize> {
        self.ids.get(position).copied()
    }

    pub(crate) fn counted_label(&self, position: usize) -> Option<usize> {
        self.predictions.counted_label(position, self.truth[position])
    }

    /// Adds the row at `position` to a confusion matrix of the same classes.
    pub(crate) fn count(&self, position: usize, confusion: &mut Confusion) {
        let added = confusion.add(self.truth[position], self.counted_label(position), 1);
        added.expect("a run's classes are in range");
    }

    pub(crate) fn confusion_at(&self, positions: impl IntoIterator<Item = usize>) -> Confusion {
        let mut confusion = Confusion::empty(self.classes());
        positions.into_iter().for_each(|position| self.count(position, &mut confusion));
        confusion
    }

    /// The confusion matrix of all the test rows. One without an answer
    /// [counts as wrong](Predictions::counted_label).
    pub fn confusion(&self) -> Confusion {
        self.confusion_at(0..self.truth.len())
    }

    /// Each test row's score for `class`, and whether it is of that class.
    pub fn ranking(&self, class: usize) -> Vec<(f64, bool)> {
        let scores = self.predictions.scores();
        scores
            .column(class)
            .iter()
            .zip(&self.truth)
            .map(|(&score, &truth)| (score, truth == class))
            .collect()
    }

    /// The figures beyond the headline ones. They cost a sort of the rows for each class.
    pub fn other_metrics(&self) -> OtherMetrics {
        let classes = if self.classes() == 2 { 1..2 } else { 0..self.classes() };
        let (mut areas, mut precisions, mut recalls) = (Vec::new(), Vec::new(), [None; 2]);
        for class in classes {
            // Each figure sorts the rows, which costs one pass once they are in order.
            let mut ranking = self.ranking(class);
            ranking.sort_unstable_by(|left, right| right.0.total_cmp(&left.0));
            let rows = || ranking.iter().copied();
            areas.extend(roc_auc(rows()));
            precisions.extend(average_precision(rows()));
            if self.classes() == 2 {
                recalls = [0.01, 0.001].map(|fpr| recall_at_fpr(rows(), fpr));
            }
        }
        let confusion = self.confusion();
        let novelty = || {
            self.novelty.iter().zip(&self.novel).filter_map(|(&it, &is_new)| Some((it?, is_new)))
        };
        OtherMetrics {
            novelty_roc_auc: roc_auc(Vec::from_iter(novelty())),
            novelty_recall: recall_at_fpr(novelty(), 0.05),
            recall_at_1_percent: recalls[0],
            recall_at_tenth_percent: recalls[1],
            roc_auc: mean(areas),
            average_precision: mean(precisions),
            mcc: confusion.mcc(),
            macro_average: confusion.macro_metrics(),
        }
    }
}

impl OtherMetrics {
    /// Without scores that rank the rows, the figures that rest on them are `None`.
    pub(super) fn mean_of(runs: &[Run], has_scores: bool) -> Self {
        let all: Vec<_> = runs.iter().map(Run::other_metrics).collect();
        let of_scores = |figure: fn(&Self) -> Option<f64>| {
            mean(all.iter().filter_map(figure)).filter(|_| has_scores)
        };
        Self {
            roc_auc: of_scores(|run| run.roc_auc),
            average_precision: of_scores(|run| run.average_precision),
            recall_at_1_percent: of_scores(|run| run.recall_at_1_percent),
            recall_at_tenth_percent: of_scores(|run| run.recall_at_tenth_percent),
            novelty_roc_auc: mean(all.iter().filter_map(|run| run.novelty_roc_auc)),
            novelty_recall: mean(all.iter().filter_map(|run| run.novelty_recall)),
            mcc: mean(all.iter().filter_map(|run| run.mcc)),
            macro_average: mean_metrics(&Vec::from_iter(all.iter().map(|run| run.macro_average))),
        }
    }
}
