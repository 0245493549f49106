//! Which rows get no answer, and the thresholds that meet a target.

use ndarray::ArrayView1;
use qmal_core::Predictions;
use serde::{Deserialize, Serialize};

/// Which rows get no answer. A row with no vote, or with a tie for first place, never gets one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Abstention {
    /// Those whose best class leads the next by fewer votes than this number divided by the number
    /// of classes. Under [`Method::Wide`](super::Method::Wide) a row's votes sum to 1, so the
    /// lead is measured in even shares, and one value suits any number of classes.
    Lead(f64),
    /// Those whose best class scores less than this.
    Below(f64),
    /// The least confident, so that this share of rows like the training rows is answered. The
    /// unlabelled rows set the threshold or, if they are under 100, cross-validation does.
    Coverage(f64),
    /// As few as leave this share of the answers for each class right, on rows like the labelled.
    ///
    /// Five more forests are fitted, each without a fifth of the labels, so that no row is scored
    /// by a forest that saw its label or that of a copy. A class's threshold is the lowest at which
    /// `right / (answered + 1)` meets the target on those rows. A class that has none is never
    /// answered: a precision of 0.99 takes at least 99 labelled rows of the class.
    Precision(f64),
}

/// The class with the greatest value unless two tie, and that value.
pub(super) fn sole_leader<'a>(values: impl IntoIterator<Item = &'a f64>) -> (Option<usize>, f64) {
    let contest = |(leader, best), (class, &value): (usize, &f64)| match value - best {
        0.0 => (None, best),
        ..0.0 => (leader, best),
        _ => (Some(class), value),
    };
    values.into_iter().enumerate().fold((None, 0.0), contest)
}

/// By how much the greatest of two or more values exceeds the next.
pub(super) fn lead(votes: ArrayView1<'_, f64>) -> f64 {
    let rank =
        |(first, second): (f64, f64), &vote: &f64| (first.max(vote), second.max(first.min(vote)));
    let (first, second) = votes.fold((f64::MIN, f64::MIN), rank);
    first - second
}

/// The answer for a row with these scores, given the least score with which each class is answered.
pub(super) fn answer(scores: ArrayView1<'_, f64>, thresholds: &[Option<f64>]) -> Option<usize> {
    let (leader, score) = sole_leader(scores);
    leader.filter(|&class| thresholds[class].is_some_and(|least| score >= least))
}

/// The thresholds that meet the rule, given the scores of rows whose `truth` was held out.
pub(super) fn thresholds(
    rule: Abstention,
    said: &Predictions,
    truth: impl Iterator<Item = Option<usize>>,
) -> Vec<Option<f64>> {
    let trial = |(row, truth)| HeldOutScore {
        answer: said.labels()[row],
        score: said.confidence(row),
        truth,
    };
    let mut trials: Vec<_> = truth.enumerate().map(trial).collect();
    trials.sort_by(|left, right| right.score.total_cmp(&left.score));
    let of_class = |class| match rule {
        Abstention::Lead(_) => Some(0.0),
        Abstention::Below(score) => Some(score),
        Abstention::Coverage(share) => {
            let last = ((share * trials.len() as f64).ceil() as usize).checked_sub(1);
            Some(last.map_or(0.0, |last| trials[last].score))
        }
        Abstention::Precision(target) => precise_threshold(&trials, class, target),
    };
    (0..said.scores().ncols()).map(of_class).collect()
}

/// A forest's prediction for a held-out row.
struct HeldOutScore {
    answer: Option<usize>,
    score: f64,
    truth: Option<usize>,
}

/// The trials come from the most confident to the least.
fn precise_threshold(trials: &[HeldOutScore], class: usize, target: f64) -> Option<f64> {
    let answers: Vec<_> = trials.iter().filter(|trial| trial.answer == Some(class)).collect();
    let (mut right, mut answered, mut threshold) = (0, 0, None);
    for equal in answers.chunk_by(|left, right| left.score == right.score) {
        right += equal.iter().filter(|trial| trial.truth == Some(class)).count();
        answered += equal.len();
        if right as f64 / (answered + 1) as f64 >= target {
            threshold = Some(equal[0].score);
        }
    }
    threshold
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_tie_for_first_place_among_three_classes_abstains() {
        let any_score = [Some(0.0); 3];
        assert_eq!(answer(array![0.4, 0.4, 0.2].view(), &any_score), None);
        assert_eq!(answer(array![0.2, 0.2, 0.6].view(), &any_score), Some(2));
    }
}
