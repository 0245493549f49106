//! Whether a model does better than giving every row the same answer.

use super::{Confusion, Metrics};

/// The standard errors by which a model must be ahead: chance gets that far once in 40 times.
const STANDARD_ERRORS: f64 = 1.96;
/// How far mean recall must go from chance towards 1 to be of use. Of two classes, that share is
/// recall minus the false positive rate.
const USEFUL_INFORMEDNESS: f64 = 0.2;
/// An F1 of this many times the best single answer's is of use too.
const USEFUL_F1_RATIO: f64 = 1.1;

impl Confusion {
    /// The class that every answered row was given, if there is just one.
    pub fn only_answer(&self) -> Option<usize> {
        let given = self.cells.iter().filter(|(_, rows)| **rows > 0);
        let mut answers = given.filter_map(|(&(_, said), _)| said);
        answers.next().filter(|&first| answers.all(|answer| answer == first))
    }

    /// The answer with the best F1 if every row gets it, and its figures: malware of two classes,
    /// and otherwise the largest class. Rows of fewer than two classes have none.
    pub fn best_single_answer(&self) -> Option<(usize, Metrics)> {
        let answer = self.largest_class().map(|class| if self.classes == 2 { 1 } else { class })?;
        let mut constant = Self::empty(self.classes);
        for (&(truth, _), &rows) in &self.cells {
            *constant.cells.entry((truth, Some(answer))).or_default() += rows;
        }
        Some((answer, constant.metrics()))
    }

    /// Whether these rows fail to show that the model is better than one answer for all of them.
    /// Each row must be counted once. Rows of fewer than two classes give `false`.
    ///
    /// A model is better if a sign test finds it right on more rows than always answering the
    /// largest class. It is also better if its mean recall is clearly above chance, and either that
    /// is a fifth of the way to 1 or its F1 is 1.1 times the [best single
    /// answer's](Self::best_single_answer). So a detector with few false alarms passes even where
    /// nearly all rows are malware, and calling them all malware has the higher F1.
    ///
    /// ```
    /// use qmal_core::metrics::Confusion;
    ///
    /// let truth: Vec<_> = (0..100).map(|row| Some(usize::from(row >= 5))).collect();
    /// let alarmist = Confusion::new(2, &truth, &[Some(1); 100])?;
    /// assert!(alarmist.metrics().f1 > Some(0.97) && alarmist.is_no_better_than_one_answer());
    /// assert!(!Confusion::new(2, &truth, &truth)?.is_no_better_than_one_answer());
    /// # Ok::<(), qmal_core::Error>(())
    /// ```
    pub fn is_no_better_than_one_answer(&self) -> bool {
        let Some((largest, (_, constant))) = self.largest_class().zip(self.best_single_answer())
        else {
            return false;
        };
        let outcomes = self.outcomes();
        let gained = (self.correct() - outcomes[largest].true_positives) as f64;
        let lost = outcomes[largest].false_negatives as f64;
        if gained - lost > STANDARD_ERRORS * (gained + lost).sqrt() {
            return false;
        }

        // If answers ignore the truth, a class's recall is on average the share of rows given it.
        let (mut classes, mut recalls, mut variance, total) = (0.0, 0.0, 0.0, self.total() as f64);
        for outcome in outcomes {
            let Some(recall) = outcome.recall() else { continue };
            let given = (outcome.true_positives + outcome.false_positives) as f64 / total;
            classes += 1.0;
            recalls += recall;
            variance += given * (1.0 - given) / outcome.support() as f64;
        }
        let is_informed = recalls - 1.0 > STANDARD_ERRORS * variance.sqrt();
        let is_useful = (recalls - 1.0) / (classes - 1.0) >= USEFUL_INFORMEDNESS
            || self.metrics().f1 > constant.f1.map(|f1| USEFUL_F1_RATIO * f1);
        !(is_informed && is_useful)
    }

    /// The class with the most rows, if another has any.
    fn largest_class(&self) -> Option<usize> {
        let supports = self.outcomes().into_iter().map(|outcome| outcome.support());
        let (class, rows) = supports.enumerate().max_by_key(|&(_, rows)| rows)?;
        (rows < self.total()).then_some(class)
    }
}
