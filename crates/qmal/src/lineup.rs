//! Several classifiers over one timeline.

use std::fmt;

use qmal_core::{Classifier, Context, Dataset, Result, ensure};
use qmal_tesseract::statistics::Interval;
use qmal_tesseract::{Comparison, Evaluation, TestRatio, Timeline, Winner};

use crate::{Baseline, Experiment, Outcome};

/// Several classifiers and one baseline, each over the same timeline and under k-fold. It prints as
/// one table, which shows who wins and how much a random split overstates F1.
///
/// ```
/// use qmal::core::Context;
/// use qmal::data::Synthetic;
/// use qmal::{Lineup, ModelKind, Recipe};
///
/// let context = Context::default();
/// let data = Synthetic { rows: 600, months: Some(18), ..Default::default() }.generate(&context)?;
/// let pipeline = |kind| Recipe::default().pipeline(kind);
/// let models = [ModelKind::Tree, ModelKind::Knn].map(pipeline);
/// let (timeline, test_ratio) = Default::default();
/// let lineup = Lineup::run(&models, pipeline(ModelKind::Forest), timeline, test_ratio, &data, &context)?;
/// assert!(lineup.to_string().contains("against forest"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lineup {
    /// Each classifier's outcome beside the baseline. There is at least one.
    pub outcomes: Vec<Outcome>,
    /// The baseline's own.
    pub baseline: Outcome,
}

impl Lineup {
    /// Evaluates each of `models`, and the baseline once.
    pub fn run<C: Classifier>(
        models: &[C],
        baseline: C,
        timeline: Timeline,
        test_ratio: TestRatio,
        data: &Dataset,
        context: &Context,
    ) -> Result<Self> {
        ensure::at_least("the number of models", models.len(), 1)?;
        let alone = |model: C| {
            let experiment = Experiment::new(model).protocol(timeline.clone());
            Experiment { test_ratio, kfold_reference: true, ..experiment }.run(data, context)
        };
        let mut baseline = alone(baseline)?;
        let mut outcomes: Vec<_> = models.iter().cloned().map(alone).collect::<Result<_>>()?;
        let all = outcomes.iter_mut().chain([&mut baseline]).map(|outcome| &mut outcome.model);
        Evaluation::share_unseen_rows(&mut Vec::from_iter(all));
        for outcome in &mut outcomes {
            let difference = Comparison::new(&outcome.model, &baseline.model)?;
            outcome.baseline = Some(Baseline { evaluation: baseline.model.clone(), difference });
        }
        Ok(Self { outcomes, baseline })
    }

    /// The outcomes, then the baseline's.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().chain([&self.baseline])
    }
}

impl fmt::Display for Lineup {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let most_runs = self.all().max_by_key(|outcome| outcome.model.runs.len());
        most_runs.unwrap_or(&self.baseline).introduce(out)?;
        writeln!(out, "Figures are F1 in percent, with 95% intervals.\n")?;
        let mut line = |[name, kfold, first, last, aut, gap]: [&str; 6]| {
            let line = format!("  {name:<12}{kfold:>7}{first:>12}{last:>11}   {aut:<20}{gap}");
            writeln!(out, "{}", line.trim_end())
        };
        let against = format!("against {}", self.baseline.model.model);
        line(["", "k-fold", "first slot", "last slot", "over time (AUT)", &against])?;
        for Outcome { model, kfold, baseline, .. } in self.all() {
            let Some(timeline) = &model.timeline else { continue };
            let kfold =
                percent(kfold.as_ref().and_then(|kfold: &Evaluation| kfold.all.metrics.f1), None);
            let ends = [timeline.slots.first(), timeline.slots.last()];
            let [first, last] =
                ends.map(|slot| percent(slot.and_then(|slot| slot.metrics.f1), None));
            let aut = percent(timeline.aut.f1, timeline.aut_intervals.f1);
            let gap = baseline.as_ref().map(|Baseline { difference, .. }| {
                let verdict = match difference.winner {
                    Winner::Model => "wins",
                    Winner::Baseline => "loses",
                    Winner::Tie => "ties",
                    Winner::Undecided => "undecided",
                };
                let gap = difference.headline();
                format!("{verdict:<5} {}", percent(gap.value, gap.interval))
            });
            line([&model.model, &kfold, &first, &last, &aut, &gap.unwrap_or_default()])?;
        }
        let findings = self.all().filter_map(|outcome| outcome.model.one_answer.as_ref());
        let note = self.all().find_map(|outcome| outcome.summary().single_run_note());
        for sentence in findings.map(|finding| &finding.message).chain(&note) {
            writeln!(out, "{sentence}")?;
        }
        write!(out, "\nConstraints\n{}", self.baseline.model.verdicts)
    }
}

fn percent(value: Option<f64>, interval: Option<Interval>) -> String {
    let shown = |share: f64| format!("{:.1}", 100.0 * share);
    let interval =
        interval.map(|Interval { low, high }| format!(" [{}, {}]", shown(low), shown(high)));
    value.map_or("-".into(), |value| shown(value) + &interval.unwrap_or_default())
}
