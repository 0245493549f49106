//! Figures that follow from counting right and wrong labels.

use ndarray::{Array2, ArrayView2};
use serde::Serialize;

use crate::{Result, ensure};

/// How often each true class got each predicted class, or no answer.
///
/// An abstention is never right: it lowers accuracy and its true class's recall.
///
/// ```
/// use qmal_core::metrics::Confusion;
///
/// let truth = [Some(1), Some(1), Some(0), Some(0)];
/// let metrics = Confusion::new(2, &truth, &[Some(1), None, Some(0), Some(0)])?.metrics();
/// assert_eq!((metrics.precision, metrics.recall), (Some(1.0), Some(0.5)));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Confusion {
    /// Rows are true classes; columns are predicted classes, then abstentions.
    counts: Array2<usize>,
}

/// The headline figures: those of malware for two classes, and macro averages beyond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Metrics<T = Option<f64>> {
    /// The share of rows that got their true label.
    pub accuracy: T,
    /// TP / (TP + FP).
    pub precision: T,
    /// TP / (TP + FN).
    pub recall: T,
    /// 2 TP / (2 TP + FP + FN).
    pub f1: T,
    /// The false positive rate, FP / (FP + TN).
    pub fpr: T,
}

impl<T> Metrics<T> {
    /// The figures' names, in the order of [`Self::each`].
    pub const NAMES: [&'static str; 5] = ["accuracy", "precision", "recall", "f1", "fpr"];

    /// Builds each figure from its position in [`Self::NAMES`].
    pub fn from_fn(figure: impl FnMut(usize) -> T) -> Self {
        let [accuracy, precision, recall, f1, fpr] = std::array::from_fn(figure);
        Self { accuracy, precision, recall, f1, fpr }
    }

    /// The figures, in the order of [`Self::NAMES`].
    pub fn each(&self) -> [&T; 5] {
        [&self.accuracy, &self.precision, &self.recall, &self.f1, &self.fpr]
    }
}

/// The counts of one class against all the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ClassOutcome {
    /// Rows of the class that were given it.
    pub true_positives: usize,
    /// Rows of other classes that were given it.
    pub false_positives: usize,
    /// Rows of the class that were given another, or no answer.
    pub false_negatives: usize,
    /// Rows of other classes that were not given it.
    pub true_negatives: usize,
}

impl ClassOutcome {
    /// The number of rows of the class.
    pub fn support(self) -> usize {
        self.true_positives + self.false_negatives
    }

    /// TP / (TP + FP).
    pub fn precision(self) -> Option<f64> {
        ratio(self.true_positives, self.true_positives + self.false_positives)
    }

    /// TP / (TP + FN).
    pub fn recall(self) -> Option<f64> {
        ratio(self.true_positives, self.support())
    }

    /// 2 TP / (2 TP + FP + FN). A class without rows has none.
    pub fn f1(self) -> Option<f64> {
        let denominator = self.true_positives + self.false_positives + self.support();
        self.recall().and(ratio(2 * self.true_positives, denominator))
    }

    /// FP / (FP + TN).
    pub fn fpr(self) -> Option<f64> {
        ratio(self.false_positives, self.false_positives + self.true_negatives)
    }
}

impl Confusion {
    /// The matrix of `classes` classes before any row is counted.
    pub fn empty(classes: usize) -> Self {
        Self { counts: Array2::zeros((classes, classes + 1)) }
    }

    /// Counts the rows whose true label is known.
    pub fn new(
        classes: usize,
        truth: &[Option<usize>],
        predicted: &[Option<usize>],
    ) -> Result<Self> {
        let mut confusion = Self::empty(classes);
        confusion.count(truth, predicted)?;
        Ok(confusion)
    }

    /// Counts more rows.
    pub fn count(&mut self, truth: &[Option<usize>], predicted: &[Option<usize>]) -> Result<()> {
        let classes = self.counts.nrows();
        ensure::length("predictions", truth.len(), predicted.len())?;
        let known = truth.iter().chain(predicted).flatten().all(|&class| class < classes);
        ensure::well_formed("predictions", known, "a class number is past the last class")?;
        for (truth, predicted) in truth.iter().zip(predicted) {
            if let Some(truth) = *truth {
                self.counts[[truth, predicted.unwrap_or(classes)]] += 1;
            }
        }
        Ok(())
    }

    /// The counts: a row per true class; a column per predicted class, then one for abstentions.
    pub fn counts(&self) -> ArrayView2<'_, usize> {
        self.counts.view()
    }

    /// The number of rows counted.
    pub fn total(&self) -> usize {
        self.counts.sum()
    }

    /// Each class's counts against the rest.
    pub fn outcomes(&self) -> Vec<ClassOutcome> {
        let total = self.total();
        let outcome = |class| {
            let true_positives = self.counts[[class, class]];
            let false_positives = self.counts.column(class).sum() - true_positives;
            let false_negatives = self.counts.row(class).sum() - true_positives;
            let true_negatives = total - true_positives - false_positives - false_negatives;
            ClassOutcome { true_positives, false_positives, false_negatives, true_negatives }
        };
        (0..self.counts.nrows()).map(outcome).collect()
    }

    /// The figures of class 1 if there are two classes, and otherwise [the macro
    /// averages](Self::macro_metrics).
    pub fn metrics(&self) -> Metrics {
        match self.outcomes()[..] {
            [_, malware] => self.metrics_by(|figure| figure(malware)),
            _ => self.macro_metrics(),
        }
    }

    /// Plain means over the classes that occur or were predicted, with 0/0 taken as 0, as
    /// scikit-learn's are.
    pub fn macro_metrics(&self) -> Metrics {
        let mut outcomes = self.outcomes();
        outcomes.retain(|outcome| outcome.support() + outcome.false_positives > 0);
        self.metrics_by(|figure| {
            let sum =
                outcomes.iter().filter_map(|&outcome| figure(outcome)).fold(0.0, |a, b| a + b);
            (!outcomes.is_empty()).then(|| sum / outcomes.len() as f64)
        })
    }

    fn metrics_by(&self, over_classes: impl Fn(Figure) -> Option<f64>) -> Metrics {
        Metrics {
            accuracy: ratio(self.counts.diag().sum(), self.total()),
            precision: over_classes(ClassOutcome::precision),
            recall: over_classes(ClassOutcome::recall),
            f1: over_classes(ClassOutcome::f1),
            fpr: over_classes(ClassOutcome::fpr),
        }
    }

    /// Matthews' correlation coefficient for any number of classes, from -1 to 1:
    /// `(c n - sum t_k p_k) / sqrt((n^2 - sum t_k^2) (n^2 - sum p_k^2))`, with `c` of `n` rows right,
    /// `t_k` rows of class `k` and `p_k` predictions of it. Abstention is one more predicted class.
    pub fn mcc(&self) -> Option<f64> {
        let counts = self.counts.mapv(|count| count as f64);
        let (truth, predicted) =
            (counts.sum_axis(ndarray::Axis(1)), counts.sum_axis(ndarray::Axis(0)));
        let total = counts.sum();
        let by_chance: f64 = truth.iter().zip(&predicted).map(|(t, p)| t * p).sum();
        let spread =
            (total * total - truth.dot(&truth)) * (total * total - predicted.dot(&predicted));
        (spread > 0.0).then(|| (counts.diag().sum() * total - by_chance) / spread.sqrt())
    }
}

type Figure = fn(ClassOutcome) -> Option<f64>;

fn ratio(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
