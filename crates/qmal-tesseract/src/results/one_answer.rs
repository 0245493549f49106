//! The finding that a model is no better than one answer for every row.

use std::collections::HashSet;

use qmal_core::Classes;
use qmal_core::metrics::Confusion;
use serde::Serialize;

use super::run::{Run, Subset};
use super::run_set::RunSet;

/// A run that gives one answer is worth a mention if at least this many of its rows needed another.
const TELLING_ERRORS: usize = 10;

/// A model's failure to beat giving every row the same answer. Where nearly all rows are malware,
/// that answer alone has an F1 near 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OneAnswer {
    /// How the model fails.
    pub finding: OneAnswerFinding,
    /// The finding as a sentence.
    pub message: String,
}

/// The kinds of [`OneAnswer`], the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OneAnswerFinding {
    /// Every run gives the same answer to every row, or none.
    GivesOneAnswer,
    /// Its answers vary, but are [no better](Confusion::is_no_better_than_one_answer).
    NoBetter,
    /// Some of its runs give the same answer to every row.
    InSomeRuns,
    /// It tells the classes apart, but one answer has at least its F1.
    NoBetterOnF1,
}

impl OneAnswer {
    /// The finding on the `runs` of `model`, whose mean F1 is `f1`, if there is one.
    pub(super) fn of(
        model: &str,
        runs: &[Run],
        f1: Option<f64>,
        classes: &Classes,
    ) -> Option<Self> {
        let (all, answered) = each_sample_once(runs);
        let (best, constant) = all.best_single_answer()?;
        let (best, constant_f1) = (&classes.names()[best], constant.f1?);
        let reference = format!("always answering `{best}` has F1 {:.2}", 100.0 * constant_f1);
        let is_no_better = all.is_no_better_than_one_answer()
            && (answered.total() == 0 || answered.is_no_better_than_one_answer());

        let only_answers: Vec<_> = runs.iter().map(only_answer).collect();
        let errors = |run: &Run, answer| run.truth.iter().filter(|&&truth| truth != answer).count();
        let failed_runs = (runs.iter().zip(&only_answers))
            .filter(|(run, answer)| {
                answer.is_some_and(|answer| errors(run, answer) >= TELLING_ERRORS)
            })
            .count();
        let shared_answer = only_answers[0]
            .filter(|_| only_answers.iter().all(|&answer| answer == only_answers[0]));

        let (finding, message) = if let Some(answer) = shared_answer {
            let answer = &classes.names()[answer];
            let message = format!(
                "{model} gives one answer, `{answer}`, to every test row, so it does not work."
            );
            (OneAnswerFinding::GivesOneAnswer, message)
        } else if answered.total() == 0 {
            (OneAnswerFinding::GivesOneAnswer, format!("{model} answers no test row."))
        } else if is_no_better {
            let message = format!(
                "{model} is no better than giving one answer to every row, once chance is allowed for: {reference}."
            );
            (OneAnswerFinding::NoBetter, message)
        } else if failed_runs > 0 {
            let message = format!(
                "{model} gives one answer to every test row in {failed_runs} of its {} runs.",
                runs.len()
            );
            (OneAnswerFinding::InSomeRuns, message)
        } else if f1? <= constant_f1 {
            let message = format!(
                "{model} tells the classes apart, but its F1 is no better than that of one answer: {reference}."
            );
            (OneAnswerFinding::NoBetterOnF1, message)
        } else {
            return None;
        };
        Some(Self { finding, message })
    }
}

fn only_answer(run: &Run) -> Option<usize> {
    let labels = run.predictions.labels();
    labels.first().copied()?.filter(|_| labels.iter().all(|label| *label == labels[0]))
}

/// The confusion of all tested samples, and of the answered ones. The rows of one id count once.
fn each_sample_once(runs: &[Run]) -> (Confusion, Confusion) {
    let (mut all, mut counted) = (Confusion::empty(runs[0].classes()), HashSet::new());
    let mut answered = all.clone();
    for ([run], at) in RunSet::new([runs]).each_row_once(Subset::All) {
        if run.id(at).is_none_or(|id| counted.insert(id)) {
            run.count(at, &mut all);
            if run.predictions.labels()[at].is_some() {
                run.count(at, &mut answered);
            }
        }
    }
    (all, answered)
}
