//! All that is known of one classifier.

use qmal_core::{Classes, Result, Seed};
use serde::Serialize;

use super::run::{OtherMetrics, Run, Subset};
use super::{Breakdown, ClassResult, OneAnswer, Record, Scores, Setup, WorstSlot};
use crate::statistics::Interval;
use crate::{Evasion, TimelineResult, Verdicts};

/// How one classifier did, as figures that all follow from its [`Record`] of predictions.
/// [`Summary`](crate::Summary) shows it as text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The classifier's name.
    pub model: String,
    /// The scores on all test rows. A row that got no answer, or was rejected, counts as wrong.
    #[serde(flatten)]
    pub all: Scores,
    /// More figures on all test rows, as means over the runs.
    #[serde(flatten)]
    pub other: OtherMetrics,
    /// The scores on test rows that have neither the features nor the id of a labelled training row.
    /// That is judged on the data set's own columns, before any selection.
    pub unseen: Scores,
    /// The scores on rows of the classes that training had, if some test row was of another.
    pub known_classes: Option<Scores>,
    /// The scores on answered rows alone, if some row got no answer.
    pub answered: Option<Answered>,
    /// How the model fails to beat one answer for every row, if it does.
    pub one_answer: Option<OneAnswer>,
    /// Whether another seed can change the result, through the split or through the fit.
    pub depends_on_seed: bool,
    /// Where the experiment breaks TESSERACT's constraints.
    #[serde(flatten)]
    pub verdicts: Verdicts,
    /// The figures over time, if the protocol was a timeline.
    #[serde(flatten)]
    pub timeline: Option<TimelineResult>,
    /// The slots with the lowest F1, the worst first.
    pub worst_slots: Vec<WorstSlot>,
    /// The figures of each class, by class number.
    pub by_class: Vec<ClassResult>,
    /// The figures of each family, if the data set has [families](qmal_core::Families).
    pub by: Option<Breakdown>,
    /// The recall under attack, if the model was [probed](crate::Probes) and malware can add a feature.
    pub evasion: Option<Evasion>,
    /// The predictions of each split, or of each seed. A timeline's run holds all its slots.
    #[serde(serialize_with = "Run::serialize_briefly")]
    pub runs: Vec<Run>,
    #[serde(skip)]
    pub(crate) setup: Setup,
    /// The seed of the intervals.
    #[serde(skip)]
    pub(crate) seed: Seed,
}

/// The figure that a verdict rests on: AUT(F1) on a timeline that defines it, and otherwise F1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Headline {
    /// `AUT(F1)` or `F1`.
    pub name: &'static str,
    /// The figure, if the test rows define it.
    pub value: Option<f64>,
    /// Its interval.
    pub interval: Option<Interval>,
}

impl Headline {
    pub(super) fn new(aut: Option<(Option<f64>, Option<Interval>)>, all: &Scores) -> Self {
        match aut {
            Some((value @ Some(_), interval)) => Self { name: "AUT(F1)", value, interval },
            _ => Self { name: "F1", value: all.metrics.f1, interval: all.intervals.f1 },
        }
    }
}

/// Scores that leave some rows out, with how much they leave out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Answered {
    /// The scores on the answered rows.
    #[serde(flatten)]
    pub scores: Scores,
    /// The share of all test rows that was answered.
    pub coverage: f64,
    /// The share of each class's test rows that was answered, by class number.
    pub class_coverage: Vec<Option<f64>>,
}

impl Evaluation {
    /// Derives every figure from the predictions. It fails if the record is not whole.
    pub fn new(record: Record) -> Result<Self> {
        record.check()?;
        let Record { model, runs, depends_on_seed, verdicts, setup, evasion, moved_features } =
            record;
        let Setup { classes, families, schedule, has_scores, seed } = &setup;
        let seed = Seed::new(*seed).child("intervals");
        let timeline = schedule.as_ref().map(|schedule| TimelineResult::new(schedule, &runs, seed));
        let worst_slots = timeline.as_ref().map(|timeline| WorstSlot::of(&runs, timeline, &setup));
        let mut worst_slots = worst_slots.unwrap_or_default();
        worst_slots
            .iter_mut()
            .zip(moved_features)
            .for_each(|(slot, moved)| slot.moved_features = moved);
        let scores = |subset| Scores::of(&runs, subset, seed);
        let any_novel = runs.iter().any(|run| run.novel_class_rows > 0);
        let any_unanswered = runs.iter().any(|run| run.predictions.labels().contains(&None));
        let all = scores(Subset::All);
        Ok(Self {
            one_answer: OneAnswer::of(&model, &runs, all.metrics.f1, classes),
            model,
            all,
            depends_on_seed,
            other: OtherMetrics::mean_of(&runs, *has_scores),
            unseen: scores(Subset::Unseen),
            known_classes: any_novel.then(|| scores(Subset::KnownClass)),
            answered: any_unanswered.then(|| Answered::of(&runs, Subset::Answered, seed)),
            verdicts,
            by_class: ClassResult::of_each(&runs, classes),
            by: families.as_ref().map(|families| Breakdown::of(&runs, families, schedule.as_ref())),
            timeline,
            worst_slots,
            evasion,
            runs,
            setup,
            seed,
        })
    }

    /// About the memory that it takes, which counts against the budget of later work.
    pub fn bytes(&self) -> usize {
        self.runs.iter().map(Run::bytes).sum()
    }

    /// A copy of the predictions, from which [`new`](Self::new) makes this evaluation again.
    pub fn record(&self) -> Record {
        Record {
            model: self.model.clone(),
            runs: self.runs.clone(),
            depends_on_seed: self.depends_on_seed,
            verdicts: self.verdicts.clone(),
            setup: self.setup.clone(),
            evasion: self.evasion.clone(),
            moved_features: self
                .worst_slots
                .iter()
                .map(|slot| slot.moved_features.clone())
                .collect(),
        }
    }

    /// The names of the classes; of two, the second is malware.
    pub fn classes(&self) -> &Classes {
        &self.setup.classes
    }

    /// The length of a slot, on a timeline.
    pub fn slot_length(&self) -> Option<crate::Length> {
        self.setup.schedule.as_ref().map(|schedule| schedule.length)
    }

    /// The figure that a verdict rests on.
    pub fn headline(&self) -> Headline {
        let aut =
            self.timeline.as_ref().map(|timeline| (timeline.aut.f1, timeline.aut_intervals.f1));
        Headline::new(aut, &self.all)
    }

    /// Whether the result depends on the seed and was found only once. Its intervals then leave out
    /// the luck of training, and a [`Comparison`](crate::Comparison) names no winner.
    pub fn is_single_random_run(&self) -> bool {
        self.depends_on_seed && self.runs.len() == 1
    }

    /// Makes the unseen rows of all `evaluations` those that none of them was trained on.
    ///
    /// Under a label budget each model picks its own rows to learn from, and so has other unseen
    /// rows. Evaluations whose runs do not all test the same rows are left as they are.
    pub fn share_unseen_rows(evaluations: &mut [&mut Self]) {
        let runs = || evaluations.iter().flat_map(|evaluation| &evaluation.runs);
        let Some(first) = runs().next() else { return };
        if runs().any(|run| run.test_rows != first.test_rows) {
            return;
        }
        let seen: Vec<_> = (0..first.seen.len()).map(|at| runs().any(|run| run.seen[at])).collect();
        for evaluation in evaluations {
            if evaluation.runs.iter().any(|run| run.seen != seen) {
                evaluation.runs.iter_mut().for_each(|run| run.seen.clone_from(&seen));
                evaluation.unseen = Scores::of(&evaluation.runs, Subset::Unseen, evaluation.seed);
            }
        }
    }

    /// The scores if only the most confident `coverage` of each run's rows is answered. A model
    /// that answered fewer keeps those, and the result says how many they are.
    pub fn at_coverage(&self, coverage: f64) -> Answered {
        Answered::of(&self.runs, Subset::MostConfident(coverage), self.seed)
    }
}

impl Answered {
    fn of(runs: &[Run], subset: Subset, seed: Seed) -> Self {
        let (mut rows, mut answered) = (vec![0.0; runs[0].classes()], vec![0.0; runs[0].classes()]);
        for run in runs {
            run.truth.iter().for_each(|&class| rows[class] += 1.0);
            run.positions(subset)
                .into_iter()
                .for_each(|position| answered[run.truth[position]] += 1.0);
        }
        let share = |(&answered, &rows): (&f64, &f64)| (rows > 0.0).then(|| answered / rows);
        Self {
            scores: Scores::of(runs, subset, seed),
            coverage: answered.iter().sum::<f64>() / rows.iter().sum::<f64>(),
            class_coverage: answered.iter().zip(&rows).map(share).collect(),
        }
    }
}
