//! Results as plain text.

use std::fmt::{self, Formatter};

use qmal_core::Classes;
use qmal_core::metrics::Metrics;

use super::{Answered, Comparison, Evaluation, OtherMetrics, Scores, Winner};
use crate::statistics::{Interval, Intervals, mean};

/// The most classes whose coverage is listed.
const CLASSES_SHOWN: usize = 10;

/// An evaluation, beside its baseline if it has one, as tables of percentages; it is `Display`.
///
/// ```text
///               qsvm                     rbf-svm                  difference
///   accuracy    96.70 [96.10, 97.30]     96.72 [96.15, 97.29]     -0.02 [-0.31, +0.27]
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Summary<'a> {
    /// The names of the classes.
    pub classes: &'a Classes,
    /// The model's results.
    pub model: &'a Evaluation,
    /// The baseline's, and the difference between the two.
    pub baseline: Option<(&'a Evaluation, &'a Comparison)>,
}

/// One column of a table: figures, their intervals, and whether they are differences.
type Figures<'a> = (&'a Metrics, &'a Intervals, bool);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for model in self.models() {
            let which = if model.runs.len() > 1 { ", as fitted in the first run" } else { "" };
            write!(out, "\n{}{which}\n{}", model.model, model.runs[0].diagnostics)?;
        }
        self.over_time(out)?;
        let title = format!("All test rows: {}", extent(&self.model.all));
        self.scores(out, &title, |model| Some(&model.all), |gap| Some(&gap.all))?;
        self.other_metrics(out)?;
        if self.models().any(|model| model.answered.is_some()) {
            writeln!(
                out,
                "  A row without an answer counts as wrong: as missed, or as a false alarm."
            )?;
        }
        let title = format!("Rows unseen in training: {}", extent(&self.model.unseen));
        self.scores(out, &title, |model| Some(&model.unseen), |gap| Some(&gap.unseen))?;
        if let Some(known) = &self.model.known_classes {
            let novel =
                mean(self.model.runs.iter().map(|run| run.novel_class_rows as f64)).unwrap_or(0.0);
            let title = format!(
                "Rows of classes that training had: {} ({novel:.1} others count as errors above)",
                extent(known)
            );
            self.scores(out, &title, |model| model.known_classes.as_ref(), |_| None)?;
        }
        self.answered(out)?;
        write!(out, "\nConstraints\n{}", self.model.verdicts)?;
        let verdict = self.verdict();
        if verdict.is_empty() { Ok(()) } else { writeln!(out, "\n{}", verdict.join("\n")) }
    }
}

impl<'a> Summary<'a> {
    pub(crate) fn models(&self) -> impl Iterator<Item = &'a Evaluation> + use<'a> {
        [self.model].into_iter().chain(self.baseline.map(|(baseline, _)| baseline))
    }

    fn scores(
        &self,
        out: &mut Formatter<'_>,
        title: &str,
        of_model: impl Fn(&Evaluation) -> Option<&Scores>,
        of_gap: impl Fn(&Comparison) -> Option<&Scores>,
    ) -> fmt::Result {
        let own = self
            .models()
            .filter_map(of_model)
            .map(|scores| (&scores.metrics, &scores.intervals, false));
        let gap = self
            .baseline
            .and_then(|(_, gap)| of_gap(gap))
            .map(|gap| (&gap.metrics, &gap.intervals, true));
        self.table(out, title, &own.chain(gap).collect::<Vec<_>>())
    }

    fn table(&self, out: &mut Formatter<'_>, title: &str, columns: &[Figures<'_>]) -> fmt::Result {
        writeln!(out, "\n{title}")?;
        let headings = self.models().map(|model| model.model.as_str()).chain(["difference"]);
        line(out, "", headings.take(columns.len()).map(|heading| format!(" {heading}")))?;
        for (figure, name) in Metrics::<()>::NAMES.into_iter().enumerate() {
            let cells = columns.iter().map(|(values, intervals, signed)| {
                cell(*values.each()[figure], *intervals.each()[figure], *signed)
            });
            line(out, name, cells)?;
        }
        Ok(())
    }

    fn other_metrics(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut row = |name, figure: fn(&OtherMetrics) -> Option<f64>| {
            line(out, name, self.models().map(|model| cell(figure(&model.other), None, false)))
        };
        row("roc auc", |other| other.roc_auc)?;
        row("avg prec", |other| other.average_precision)?;
        row("mcc", |other| other.mcc)
    }

    fn over_time(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Some(timeline) = &self.model.timeline else { return Ok(()) };
        let timelines = || self.models().filter_map(|model| model.timeline.as_ref());
        if let Some(first) = timeline.slots.first() {
            writeln!(
                out,
                "\nTrained on {} rows from before {}.",
                first.training_rows, first.start
            )?;
        }
        let means = if self.models().any(|model| model.runs.len() > 1) {
            ", as means over the seeds"
        } else {
            ""
        };
        write!(out, "\nF1 by slot{means}\n  {:<11}{:>8}{:>9}", "start", "rows", "malware")?;
        self.models().try_for_each(|model| write!(out, "{:>12}", model.model))?;
        for (number, slot) in timeline.slots.iter().enumerate().filter(|(_, slot)| slot.rows > 0) {
            let malware = slot.malware.map_or("-".to_owned(), |malware| malware.to_string());
            write!(out, "\n  {:<11}{:>8}{malware:>9}", slot.start.to_string(), slot.rows)?;
            for slot in timelines().filter_map(|timeline| timeline.slots.get(number)) {
                write!(out, "{:>12}", cell(slot.metrics.f1, None, false))?;
            }
        }
        writeln!(out)?;

        let own = timelines().map(|timeline| (&timeline.aut, &timeline.aut_intervals, false));
        let gap = self
            .baseline
            .and_then(|(_, gap)| Some((gap.aut.as_ref()?, gap.aut_intervals.as_ref()?, true)));
        let title = format!(
            "Area under time: F1 rests on {} of {} slots",
            timeline.aut_slots.f1,
            timeline.slots.len()
        );
        self.table(out, &title, &own.chain(gap).collect::<Vec<_>>())?;
        let (labelled, quarantined) = (timeline.labelled_rows, timeline.quarantined_rows);
        writeln!(out, "  Cost: {labelled} rows labelled, {quarantined} quarantined.")?;
        for (model, timeline) in self.models().zip(timelines()) {
            let each = timeline.aut_runs.iter().map(|aut| cell(aut.f1, None, false));
            if each.len() > 1 {
                writeln!(
                    out,
                    "  AUT(F1) of {} by seed:{}",
                    model.model,
                    Vec::from_iter(each).join(" ")
                )?;
            }
        }
        if let Some(f1) = timeline.aut_without_rejection.and_then(|aut| aut.f1) {
            writeln!(out, "  Without rejection, AUT(F1) would be {:.2}.", 100.0 * f1)?;
        }
        match timeline.training_ratio {
            Some(share) => {
                writeln!(out, "  The training window was thinned to {:.1}% malware.", 100.0 * share)
            }
            None => Ok(()),
        }
    }

    /// The model on the rows that it answered, and its baseline on as many; empty if it answered all.
    pub(crate) fn at_equal_coverage(&self) -> Vec<&'a Answered> {
        let pair = self.baseline.and_then(|(_, gap)| gap.equal_coverage.last());
        self.model.answered.iter().chain(pair.map(|[_, theirs]| theirs)).collect()
    }

    /// A sentence that sets the model's figure under `kfold` beside its timeline.
    pub fn kfold_sentence(&self, kfold: &Evaluation) -> Option<String> {
        let (name, f1) = (&self.model.model, 100.0 * kfold.all.metrics.f1?);
        let unrejected = self.model.timeline.as_ref()?.aut_without_rejection.and_then(|aut| aut.f1);
        let like_for_like = unrejected.map(|aut| {
            format!(" K-fold answers every row. If the model did so over time, its AUT(F1) would be {:.2}.", 100.0 * aut)
        });
        let like_for_like = like_for_like.unwrap_or_default();
        Some(format!("Ignoring time, k-fold would report F1 {f1:.2} for {name}.{like_for_like}"))
    }

    fn answered(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Some(answered) = &self.model.answered else { return Ok(()) };
        let pairs = self.baseline.map_or(&[][..], |(_, gap)| &gap.equal_coverage);
        let shown = self.at_equal_coverage();
        let columns: Vec<_> = shown
            .iter()
            .map(|side| (&side.scores.metrics, &side.scores.intervals, false))
            .collect();
        self.table(
            out,
            &format!("Answered rows only: {:.1}% of all", 100.0 * answered.coverage),
            &columns,
        )?;
        writeln!(out, "  Share of each class answered")?;
        for (class, name) in self.classes.names().iter().enumerate().take(CLASSES_SHOWN) {
            let coverage = |side: &&Answered| {
                cell(side.class_coverage.get(class).copied().flatten(), None, false)
            };
            line(out, &format!("{name:.10}"), shown.iter().map(coverage))?;
        }
        if pairs.len() > 1 {
            writeln!(out, "  F1 on the most confident rows")?;
        }
        pairs.iter().take(pairs.len().saturating_sub(1)).try_for_each(|pair| {
            let f1 =
                |side: &Answered| cell(side.scores.metrics.f1, side.scores.intervals.f1, false);
            line(out, &format!("{:.1}%", 100.0 * pair[0].coverage), pair.iter().map(f1))
        })
    }

    /// The conclusions, a sentence or two each: which model is no better than one answer, and who won.
    pub(crate) fn verdict(&self) -> Vec<String> {
        let findings = self.models().filter_map(|model| model.one_answer.as_ref());
        let findings = findings.map(|finding| finding.message.clone());
        findings.chain(self.winner()).chain(self.single_run_note()).collect()
    }

    fn winner(&self) -> Option<String> {
        let (baseline, gap) = self.baseline?;
        let (model, baseline, figure) = (&self.model.model, &baseline.model, gap.headline().name);
        let relation = match gap.winner {
            Winner::Model => "beats",
            Winner::Baseline => "loses to",
            Winner::Tie => "cannot be told apart from",
            Winner::Undecided => {
                return Some(format!(
                    "On {figure}, no winner is named between {model} and {baseline}."
                ));
            }
        };
        let (ours, theirs) = (gap.mcnemar.only_model, gap.mcnemar.only_baseline);
        let p = match gap.mcnemar.p_value {
            ..0.001 => "< 0.001".to_owned(),
            p => format!("= {p:.3}"),
        };
        Some(format!(
            "On {figure}, {model} {relation} {baseline}.\nIt alone is right on {ours} rows, the \
             baseline alone on {theirs} (McNemar's p {p}, allowing for luck in training)."
        ))
    }

    /// A warning, if a model's result depends on the seed and was found only once.
    pub fn single_run_note(&self) -> Option<String> {
        self.models().any(Evaluation::is_single_random_run).then(|| {
            "This is a single run, and its result depends on the seed. The intervals leave that \
             out; with more repeats they cover it."
                .to_owned()
        })
    }
}

pub(crate) fn extent(scores: &Scores) -> String {
    let each = if scores.splits.len() > 1 { " a run" } else { "" };
    let malware = scores.malware_share.map(|share| format!(", {:.1}% malware", 100.0 * share));
    format!("{:.0}{each}{}", scores.rows, malware.unwrap_or_default())
}

fn line(out: &mut Formatter<'_>, name: &str, cells: impl Iterator<Item = String>) -> fmt::Result {
    let cells: String = cells.map(|cell| format!("{cell:<25}")).collect();
    writeln!(out, "  {name:<11}{}", cells.trim_end())
}

pub(crate) fn cell(value: Option<f64>, interval: Option<Interval>, signed: bool) -> String {
    let percent = |share: f64| {
        if signed { format!("{:+.2}", 100.0 * share) } else { format!("{:.2}", 100.0 * share) }
    };
    match (value.map(percent), interval) {
        (None, _) => format!("{:>6}", "-"),
        (Some(value), None) => format!("{value:>6}"),
        (Some(value), Some(Interval { low, high })) => {
            format!("{value:>6} [{}, {}]", percent(low), percent(high))
        }
    }
}
