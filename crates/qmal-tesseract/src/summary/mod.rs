//! Results as plain text.

pub(crate) mod details;
mod verdict;

use std::fmt::{self, Formatter};

use qmal_core::Classes;
use qmal_core::metrics::Metrics;

use self::details::class_in_words;
use crate::statistics::{Interval, Intervals, mean};
use crate::{Answered, Comparison, Evaluation, Scores};

/// The most classes whose coverage is listed.
const CLASSES_SHOWN: usize = 10;

/// An evaluation, beside its baseline if it has one, as text. It displays as its
/// [verdict](Self::verdict), and then its [tables](Self::tables) of percentages.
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
        write!(out, "{}\n{}", self.verdict().join("\n"), self.tables())
    }
}

impl<'a> Summary<'a> {
    /// All the figures as text, the most important first.
    pub fn tables(&self) -> impl fmt::Display {
        fmt::from_fn(|out| self.write_tables(out))
    }

    fn write_tables(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "\nConstraints\n{}", self.model.verdicts)?;
        self.area_under_time(out)?;
        let title = format!("All test rows: {}", extent(&self.model.all));
        self.scores(out, &title, |model| Some(&model.all), |gap| Some(&gap.all))?;
        if self.models().any(|model| model.answered.is_some()) {
            writeln!(
                out,
                "  A row without an answer counts as wrong: as missed, or as a false alarm."
            )?;
        }
        let models = Vec::from_iter(self.models());
        write!(out, "{}", details::other_figures(&models))?;
        if unseen(self.model).is_some() {
            let title = format!("Rows unseen in training: {}", extent(&self.model.unseen));
            self.scores(out, &title, |model| Some(&model.unseen), |gap| Some(&gap.unseen))?;
        }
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
        let tables = [details::causes(self.model), details::groups(self.model)].concat();
        tables
            .iter()
            .chain(&details::evasion(&models))
            .try_for_each(|table| write!(out, "{table}"))?;
        for model in self.models().filter(|model| model.runs[0].diagnostics.iter().next().is_some())
        {
            let which = if model.runs.len() > 1 { ", as fitted in the first run" } else { "" };
            write!(out, "\n{}{which}\n{}", model.model, model.runs[0].diagnostics)?;
        }
        self.slots(out)
    }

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

    fn slots(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Some(timeline) = &self.model.timeline else { return Ok(()) };
        let timelines = || self.models().filter_map(|model| model.timeline.as_ref());
        if let Some(first) = timeline.slots.first().filter(|first| first.training_rows > 0) {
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
        self.models().try_for_each(|model| write!(out, "  {:>10}", model.model))?;
        for (number, slot) in timeline.slots.iter().enumerate().filter(|(_, slot)| slot.rows > 0) {
            let malware = slot.malware.map_or("-".to_owned(), |malware| malware.to_string());
            write!(out, "\n  {:<11}{:>8}{malware:>9}", slot.start.to_string(), slot.rows)?;
            for (model, timeline) in self.models().zip(timelines()) {
                let f1 = timeline.slots.get(number).and_then(|slot| slot.metrics.f1);
                let width = model.model.chars().count().max(10);
                write!(out, "  {:>width$}", cell(f1, None, false))?;
            }
        }
        writeln!(out)
    }

    fn area_under_time(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Some(timeline) = &self.model.timeline else { return Ok(()) };
        let timelines = || self.models().filter_map(|model| model.timeline.as_ref());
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
        for class in 0..self.classes.count().min(CLASSES_SHOWN) {
            let coverage = |side: &&Answered| {
                cell(side.class_coverage.get(class).copied().flatten(), None, false)
            };
            line(
                out,
                &format!("{:.12}", class_in_words(self.classes, class)),
                shown.iter().map(coverage),
            )?;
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
}

/// The scores on unseen rows, unless it is not known which those are.
pub(crate) fn unseen(model: &Evaluation) -> Option<&Scores> {
    (model.runs[0].knows_training() || model.unseen.rows > 0.0).then_some(&model.unseen)
}

pub(crate) fn extent(scores: &Scores) -> String {
    let each = if scores.splits.len() > 1 { " a run" } else { "" };
    let malware = scores.malware_share.map(|share| format!(", {:.1}% malware", 100.0 * share));
    format!("{:.0}{each}{}", scores.rows, malware.unwrap_or_default())
}

fn line(out: &mut Formatter<'_>, name: &str, cells: impl Iterator<Item = String>) -> fmt::Result {
    let cells: String = cells.map(|cell| format!("{cell:<25}")).collect();
    writeln!(out, "  {name:<13}{}", cells.trim_end())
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
