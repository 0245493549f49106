//! Figures that follow from counting right and wrong labels.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Result, ensure};

/// How often each true class got each predicted class, or no answer.
///
/// An abstention is never right: it lowers accuracy and its true class's recall. Of two classes it
/// counts as the wrong one, so goodware without an answer is a false alarm. For more, count
/// [`Predictions::counted_label`](crate::Predictions::counted_label).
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
    pub(super) classes: usize,
    /// By true and predicted class. With many classes most pairs never occur.
    pub(super) cells: BTreeMap<(usize, Option<usize>), usize>,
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

    /// Applies `change` to each figure.
    pub fn map<U>(&self, mut change: impl FnMut(&T) -> U) -> Metrics<U> {
        Metrics::from_fn(|figure| change(self.each()[figure]))
    }

    /// The figures, in the order of [`Self::NAMES`].
    pub fn each(&self) -> [&T; 5] {
        [&self.accuracy, &self.precision, &self.recall, &self.f1, &self.fpr]
    }
}

impl Metrics {
    /// These figures minus `other`'s, where both are defined.
    #[must_use]
    pub fn minus(&self, other: &Self) -> Self {
        Self::from_fn(|figure| Some((*self.each()[figure])? - (*other.each()[figure])?))
    }
}

/// The counts of one class against all the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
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
        Self { classes, cells: BTreeMap::new() }
    }

    /// Counts the rows whose true label is known.
    pub fn new(
        classes: usize,
        truth: &[Option<usize>],
        predicted: &[Option<usize>],
    ) -> Result<Self> {
        let mut confusion = Self::empty(classes);
        confusion.add_rows(truth, predicted)?;
        Ok(confusion)
    }

    /// Counts more rows, of those whose true label is known.
    pub fn add_rows(&mut self, truth: &[Option<usize>], predicted: &[Option<usize>]) -> Result<()> {
        ensure::length("predictions", truth.len(), predicted.len())?;
        let mut known =
            truth.iter().zip(predicted).filter_map(|(&truth, &said)| Some((truth?, said)));
        known.try_for_each(|(truth, predicted)| self.add(truth, predicted, 1))
    }

    /// Counts `rows` more rows of one true and one predicted class.
    pub fn add(&mut self, truth: usize, predicted: Option<usize>, rows: usize) -> Result<()> {
        let known = truth.max(predicted.unwrap_or(0)) < self.classes;
        ensure::well_formed("predictions", known, "a class number is past the last class")?;
        *self.cells.entry((truth, predicted)).or_default() += rows;
        Ok(())
    }

    /// The number of rows of class `truth` that were given `predicted`; `None` is an abstention.
    pub fn get(&self, truth: usize, predicted: Option<usize>) -> usize {
        self.cells.get(&(truth, predicted)).copied().unwrap_or(0)
    }

    /// The number of rows counted.
    pub fn total(&self) -> usize {
        self.cells.values().sum()
    }

    /// The number of rows that were given their true class.
    pub fn correct(&self) -> usize {
        self.cells
            .iter()
            .filter(|((truth, said), _)| Some(*truth) == *said)
            .map(|(_, rows)| rows)
            .sum()
    }

    /// Each class's counts against the rest.
    pub fn outcomes(&self) -> Vec<ClassOutcome> {
        let start = ClassOutcome { true_negatives: self.total(), ..ClassOutcome::default() };
        let mut outcomes = vec![start; self.classes];
        for (&(truth, predicted), &rows) in &self.cells {
            outcomes[truth].true_negatives -= rows;
            if predicted == Some(truth) {
                outcomes[truth].true_positives += rows;
                continue;
            }
            outcomes[truth].false_negatives += rows;
            if let Some(predicted) = predicted.or_else(|| (self.classes == 2).then(|| 1 - truth)) {
                outcomes[predicted].true_negatives -= rows;
                outcomes[predicted].false_positives += rows;
            }
        }
        outcomes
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
            accuracy: ratio(self.correct(), self.total()),
            precision: over_classes(ClassOutcome::precision),
            recall: over_classes(ClassOutcome::recall),
            f1: over_classes(ClassOutcome::f1),
            fpr: over_classes(ClassOutcome::fpr),
        }
    }

    /// Matthews' correlation coefficient for any number of classes, from -1 to 1:
    /// `(c n - sum t_k p_k) / sqrt((n^2 - sum t_k^2) (n^2 - sum p_k^2))`, with `c` of `n` rows right,
    /// `t_k` rows of class `k` and `p_k` predictions of it. Beyond two classes, abstention is one
    /// more predicted class.
    pub fn mcc(&self) -> Option<f64> {
        let total = self.total() as f64;
        let (mut by_chance, mut true_squares, mut predicted_squares, mut answered) =
            (0.0, 0.0, 0.0, 0.0);
        for outcome in self.outcomes() {
            let truth = outcome.support() as f64;
            let predicted = (outcome.true_positives + outcome.false_positives) as f64;
            by_chance += truth * predicted;
            true_squares += truth * truth;
            predicted_squares += predicted * predicted;
            answered += predicted;
        }
        predicted_squares += (total - answered).powi(2);
        let spread = (total * total - true_squares) * (total * total - predicted_squares);
        (spread > 0.0).then(|| (self.correct() as f64 * total - by_chance) / spread.sqrt())
    }
}

type Figure = fn(ClassOutcome) -> Option<f64>;

fn ratio(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
