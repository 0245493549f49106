//! What a model says of each row.

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1, Axis};

use crate::{Context, Error, Features, Model, Result, ensure};

/// Scores that sum to 1 within this, as those computed in `f32` do, are left as they are.
const SUM_TOLERANCE: f64 = 1e-6;

/// For each row a class number or an abstention, and a score per class.
///
/// qmal's models give scores from 0 to 1 that sum to 1 over a row. They rank rows by confidence,
/// but are not calibrated probabilities. [`checked`](Self::checked) brings the scores of any other
/// model to that form.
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
    /// A row with a NaN gets no class.
    pub fn from_scores(scores: Array2<f64>) -> Self {
        Self { labels: scores.outer_iter().map(best_class).collect(), scores }
    }

    /// [`from_scores`](Self::from_scores) of each row's softmax, `exp(x_c) / sum of exp(x_k)`.
    ///
    /// ```
    /// let predictions = qmal_core::Predictions::from_logits(ndarray::array![[3.0, 3.0]]);
    /// assert_eq!(predictions.confidence(0), 0.5);
    /// ```
    pub fn from_logits(logits: Array2<f64>) -> Self {
        let mut predictions = Self::from_scores(logits);
        predictions.scores.outer_iter_mut().for_each(softmax);
        predictions
    }

    /// What `model`, which was fitted on this many `classes`, says of these rows, once
    /// [checked](Self::checked).
    pub fn of(
        model: &(impl Model + ?Sized),
        features: &Features,
        classes: usize,
        context: &Context,
    ) -> Result<Self> {
        let features = &match model.reads_single_precision() {
            true => features.clone(),
            false => features.widened(context.budget())?,
        };
        model.predict(features, context)?.checked(features.nrows(), classes)
    }

    /// The same labels, with scores that sum to 1 over each row, so that rows can be ranked against
    /// each other. It costs O(rows x classes).
    ///
    /// Scores of 0 or more, such as votes, are divided by their sum. If every row has a negative
    /// score, as margins and log-likelihoods do, they go through a softmax. If only some rows have
    /// one, it is an error: a row's result would depend on which others came with it. So are a NaN,
    /// and any shape but `rows x classes`.
    ///
    /// ```
    /// use qmal_core::Predictions;
    ///
    /// let votes = Predictions::from_scores(ndarray::array![[1.0, 3.0], [40.0, 10.0]]);
    /// assert_eq!(votes.checked(2, 2)?.scores().column(1).to_vec(), [0.75, 0.2]);
    /// # Ok::<(), qmal_core::Error>(())
    /// ```
    pub fn checked(mut self, rows: usize, classes: usize) -> Result<Self> {
        ensure::length("predictions, one for each row", rows, self.labels.len())?;
        ensure::length("scores for each row, one for each class", classes, self.scores.ncols())?;
        let (mut signed_row, mut unsigned_row) = (None, None);
        for (row, mut scores) in self.scores.outer_iter_mut().enumerate() {
            let (sum, least) =
                scores.fold((0.0, 0.0_f64), |(sum, least), &score| (sum + score, least.min(score)));
            if least < 0.0 {
                signed_row.get_or_insert(row);
                softmax(scores.view_mut());
            } else if sum == 0.0 {
                scores.fill(1.0 / classes as f64);
            } else {
                unsigned_row.get_or_insert(row);
                if (sum - 1.0).abs() <= SUM_TOLERANCE {
                    continue;
                }
                scores /= sum;
            }
            if !scores.iter().all(|score| score.is_finite()) {
                let reason = format!("the model's scores at row index {row} are NaN or infinite");
                return Err(Error::malformed("predictions", reason));
            }
        }
        if let Some((signed, unsigned)) = signed_row.zip(unsigned_row) {
            let reason = format!(
                "the model gives a negative score at row index {signed} and none at row index \
                 {unsigned}; return scores that sum to 1, or pass logits and margins to \
                 `Predictions::from_logits`"
            );
            return Err(Error::malformed("predictions", reason));
        }
        Ok(self)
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

    /// The class that a row of class `truth` counts as in the figures: its label or, for an
    /// abstention, the wrong class with the highest score. So abstaining never improves a figure.
    pub fn counted_label(&self, row: usize, truth: usize) -> Option<usize> {
        let wrong = (0..self.scores.ncols()).filter(|&class| class != truth);
        self.labels[row].or_else(|| best_of(wrong, self.scores.row(row)))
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
        self.scores.append(Axis(0), other.scores.view()).map_err(Error::other)?;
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
    best_of(0..scores.len(), scores).filter(|_| !scores.iter().any(|score| score.is_nan()))
}

fn best_of(classes: impl Iterator<Item = usize>, scores: ArrayView1<'_, f64>) -> Option<usize> {
    classes.reduce(|best, class| if scores[class] > scores[best] { class } else { best })
}

fn softmax(mut scores: ArrayViewMut1<'_, f64>) {
    let largest = scores.fold(f64::NEG_INFINITY, |largest, &score| largest.max(score));
    scores.mapv_inplace(|score| (score - largest).exp());
    let sum = scores.sum();
    scores /= sum;
}
