//! What a model says of each row.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};

use crate::{Result, ensure};

/// For each row a class number or an abstention, and a score per class.
///
/// qmal's models give scores from 0 to 1 that sum to 1 over a row. They rank rows by confidence,
/// but are not calibrated probabilities.
///
/// ```
/// use ndarray::array;
/// use qmal_core::Predictions;
///
/// let predictions = Predictions::from_scores(array![[0.25, 0.75], [0.9, 0.1]]);
/// assert_eq!(predictions.labels(), [Some(1), Some(0)]);
/// assert_eq!(predictions.confidence(0), 0.75);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Predictions {
    labels: Vec<Option<usize>>,
    scores: Array2<f64>,
}

impl Predictions {
    /// Labels, with `None` for an abstention, and their `rows x classes` scores.
    pub fn new(labels: Vec<Option<usize>>, scores: Array2<f64>) -> Result<Self> {
        ensure::length("predicted labels", scores.nrows(), labels.len())?;
        let known = labels.iter().flatten().all(|&class| class < scores.ncols());
        ensure::well_formed("predictions", known, "a label is a class that has no score")?;
        Ok(Self { labels, scores })
    }

    /// Gives each row the class with the highest score; a tie goes to the lowest class number.
    pub fn from_scores(scores: Array2<f64>) -> Self {
        Self { labels: scores.outer_iter().map(best_class).collect(), scores }
    }

    /// Each row's class number, or `None` where the model abstains.
    pub fn labels(&self) -> &[Option<usize>] {
        &self.labels
    }

    /// The `rows x classes` scores.
    pub fn scores(&self) -> ArrayView2<'_, f64> {
        self.scores.view()
    }

    /// The score of a row's label or, for an abstention, of its best class.
    pub fn confidence(&self, row: usize) -> f64 {
        let scores = self.scores.row(row);
        self.labels[row].or_else(|| best_class(scores)).map_or(0.0, |class| scores[class])
    }

    /// The rows from the most confident to the least, abstentions last. Ties keep their order.
    pub fn by_confidence(&self) -> Vec<usize> {
        let key = |row: usize| (self.labels[row].is_some(), self.confidence(row));
        let mut keyed: Vec<_> = (0..self.labels.len()).map(|row| (key(row), row)).collect();
        keyed
            .sort_by(|(left, _), (right, _)| right.0.cmp(&left.0).then(right.1.total_cmp(&left.1)));
        keyed.into_iter().map(|(_, row)| row).collect()
    }

    /// Abstains on these rows too. Panics if one does not exist, as indexing does.
    #[must_use]
    pub fn abstaining_on(mut self, rows: impl IntoIterator<Item = usize>) -> Self {
        rows.into_iter().for_each(|row| self.labels[row] = None);
        self
    }

    /// Puts `other`'s rows after these.
    pub fn append(&mut self, other: &Self) -> Result<()> {
        ensure::length("scores for each row", self.scores.ncols(), other.scores.ncols())?;
        self.scores.append(Axis(0), other.scores.view()).map_err(crate::Error::other)?;
        self.labels.extend_from_slice(&other.labels);
        Ok(())
    }

    /// These rows, in this order; one may repeat. Panics if one does not exist, as indexing does.
    #[must_use]
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        Self {
            labels: rows.iter().map(|&row| self.labels[row]).collect(),
            scores: self.scores.select(Axis(0), rows),
        }
    }
}

fn best_class(scores: ArrayView1<'_, f64>) -> Option<usize> {
    (0..scores.len()).reduce(|best, class| if scores[class] > scores[best] { class } else { best })
}
