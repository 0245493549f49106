//! Evaluations as a table of predictions, and back.

use std::collections::BTreeMap;

use jiff::civil::Date;
use ndarray::Array2;
use qmal_core::{
    Context, Dataset, Diagnostics, Error, PredictionLine, PredictionTable, Predictions, Result,
    TimeSlots, ensure,
};
use serde::{Deserialize, Serialize};

use super::{Evaluation, Record, Run, Setup};
use crate::timeline::Schedule;
use crate::{Length, Partition, ProtocolError, TestRatio, Timeline, Verdicts};

impl Evaluation {
    /// A line for each of `evaluations`, each run and each test row of the `data` that they had.
    ///
    /// A name that an earlier model has is followed by its position, as in `forest (2)`.
    pub fn predictions(evaluations: &[&Self], data: &Dataset) -> Result<PredictionTable> {
        ensure::at_least("the number of evaluations", evaluations.len(), 1)?;
        let (mut models, mut lines) = (Vec::<String>::new(), Vec::new());
        let mut said = Predictions::from_scores(Array2::zeros((0, data.classes().count())));
        for (model, evaluation) in evaluations.iter().enumerate() {
            let name = evaluation.model.clone();
            models.push(if models.contains(&name) {
                format!("{name} ({})", model + 1)
            } else {
                name
            });
            let schedule = evaluation.setup.schedule.as_ref();
            for (number, run) in evaluation.runs.iter().enumerate() {
                let mut tested = run.test_rows.iter().zip(&run.truth);
                let fits =
                    tested.all(|(&row, &class)| data.labels().get(row) == Some(&Some(class)));
                ensure::well_formed("evaluation", fits, "it was made on other rows")?;
                said.append(&run.before_rejection())?;
                lines.extend(run.test_rows.iter().enumerate().map(|(at, &row)| PredictionLine {
                    model,
                    run: number,
                    row,
                    sample: run.id(at).unwrap_or(row),
                    labelled: run.labelled[at],
                    rejected: run.is_rejected(at),
                    seen: run.seen[at],
                    new_class: run.novel[at],
                    novelty: run.novelty[at],
                    new_family: run.new_family[at],
                    training_rows: schedule.map_or(run.training_rows, |slots| {
                        run.training_rows_by_slot[slots.slot_of(at)]
                    }),
                    trained_until: run.trained_until,
                    depends_on_seed: evaluation.depends_on_seed,
                }));
            }
        }
        let no_features = Array2::<f64>::zeros((data.nrows(), 0)).into();
        let truth = data.clone().with_features(no_features, [])?;
        let Setup { schedule, has_scores, .. } = &evaluations[0].setup;
        Ok(PredictionTable {
            models,
            truth: truth.select_rows(&Vec::from_iter(lines.iter().map(|line| line.row))),
            lines,
            said,
            has_scores: *has_scores,
            slots: schedule.as_ref().map_or(TimeSlots::None, |schedule| TimeSlots::Every {
                length: schedule.length.to_string(),
                first: schedule.slots[0].start,
            }),
        })
    }
}

/// How predictions that were made elsewhere are scored. If they have times, every slot is a test slot.
///
/// ```
/// use qmal_core::{Context, PredictionTable, Result};
/// use qmal_tesseract::Scoring;
///
/// fn f1(table: &PredictionTable) -> Result<Option<f64>> {
///     let evaluations = Scoring::default().evaluate(table, &Context::default())?;
///     Ok(evaluations[0].all.metrics.f1)
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scoring {
    /// The length of a slot; by default the table's own, or else a month.
    pub slot: Option<Length>,
    /// The first day of the first slot; by default the table's own, or else as on a [`Timeline`].
    /// Earlier rows are left out.
    pub start: Option<Date>,
    /// What C3 expects. Nothing is thinned.
    pub test_ratio: TestRatio,
}

impl Scoring {
    /// The evaluation of each of the table's models that has a line. It costs a sort of the lines.
    ///
    /// C1 is checked only if the lines say when training ended, and C2 only on the test rows.
    pub fn evaluate(&self, table: &PredictionTable, context: &Context) -> Result<Vec<Evaluation>> {
        let PredictionTable { lines, said, .. } = table;
        ensure::length("predictions", lines.len(), said.labels().len())?;
        ensure::length("scores in a line", table.truth.classes().count(), said.scores().ncols())?;
        let truth = table.truth.clone().with_ids(lines.iter().map(|line| Some(line.sample)))?;
        if truth.classes().count() < 2 {
            return Err(Error::TooFewClasses { found: truth.classes().names().first().cloned() });
        }
        self.test_ratio.validate(&truth)?;
        let over_time = self.partition(table)?;

        // The lines of each model, by run and by slot.
        let everything = Vec::from_iter(0..lines.len());
        let slots = match &over_time {
            Some((_, partition)) => Vec::from_iter(partition.slots.iter().map(|slot| &slot.rows)),
            None => vec![&everything],
        };
        let mut models = BTreeMap::<_, BTreeMap<_, Vec<Vec<usize>>>>::new();
        for (slot, members) in slots.iter().enumerate() {
            for &at in members.iter().filter(|&&at| truth.labels()[at].is_some()) {
                let run = models.entry(lines[at].model).or_default().entry(lines[at].run);
                run.or_insert_with(|| vec![Vec::new(); slots.len()])[slot].push(at);
            }
        }
        ensure::at_least("the number of predictions with a true class", models.len(), 1)?;

        let (row_of, first_lines) = numbered_rows(table);
        let families = truth.families().map(|families| families.select_rows(&first_lines));
        let evaluate = |(model, runs): (usize, BTreeMap<_, Vec<Vec<usize>>>)| {
            let name = table.models.get(model).cloned().unwrap_or_default();
            let mut members = Vec::from_iter(runs.into_values());
            members.iter_mut().flatten().for_each(|slot| slot.sort_by_key(|&at| row_of[at]));
            let runs = Vec::from_iter(members.iter().map(|slots| run(table, slots, &row_of)));
            let share_rows = runs.iter().all(|run| run.test_rows == runs[0].test_rows);
            if over_time.is_some() && !share_rows {
                return Err(ProtocolError::UnequalRuns { model: name }.into());
            }
            let mut verdicts = Verdicts::default();
            let checked = if share_rows { &members[..1] } else { &members[..] };
            for (number, (slots, run)) in checked.iter().zip(&runs).enumerate() {
                let name = |slot: usize| match &over_time {
                    Some((_, partition)) => partition.slots[slot].start.to_string(),
                    None => format!("split {}, testing", number + 1),
                };
                let tests = slots.iter().enumerate().map(|(slot, rows)| (name(slot), &rows[..]));
                let tests = Vec::from_iter(tests);
                self.test_ratio.check_sets(
                    &mut verdicts,
                    &truth,
                    run.trained_until,
                    &tests,
                    &tests,
                );
            }
            let schedule = over_time.as_ref().map(|(length, partition)| {
                Schedule::new(*length, &partition.slots, members[0].iter().map(Vec::len))
            });
            let is_random = members.iter().flatten().flatten().any(|&at| lines[at].depends_on_seed)
                || runs.iter().any(|run| !run.repeats(&runs[0]));
            let setup = Setup {
                classes: truth.classes().clone(),
                families: families.clone(),
                has_scores: table.has_scores,
                schedule,
                seed: context.seed().value(),
            };
            Evaluation::new(Record::new(name, (runs, is_random), verdicts, setup))
        };
        models.into_iter().map(evaluate).collect()
    }

    /// The length of a slot and the lines of each, if the predictions are scored over time.
    fn partition(&self, table: &PredictionTable) -> Result<Option<(Length, Partition)>> {
        let is_asked = self.slot.is_some() || self.start.is_some();
        if !is_asked && (table.truth.times().is_none() || table.slots == TimeSlots::None) {
            return Ok(None);
        }
        if table.truth.times().is_none() {
            return Err(ProtocolError::NoTimesOfPredictions.into());
        }
        let (own_length, own_start) = match &table.slots {
            TimeSlots::Every { length, first } => (Some(length.parse()?), Some(*first)),
            _ => (None, None),
        };
        let slot = self.slot.or(own_length).unwrap_or(Timeline::default().slot);
        let partition = Timeline::test_slots(slot, self.start.or(own_start), &table.truth)?;
        Ok(Some((slot, partition)))
    }
}

/// A number from 0 for each line's row, in the rows' order, and the first line of each row.
/// Programs may count each split's rows from 0, so lines that disagree about a row are two rows.
fn numbered_rows(
    PredictionTable { lines, truth, .. }: &PredictionTable,
) -> (Vec<usize>, Vec<usize>) {
    let key = |&at: &usize| {
        let family = truth.families().and_then(|families| families.of(at));
        (lines[at].row, truth.labels()[at], family, truth.times().map(|times| times[at]))
    };
    let mut order = Vec::from_iter(0..lines.len());
    order.sort_by_cached_key(key);
    let (mut row_of, mut first_lines) = (vec![0; lines.len()], Vec::new());
    for alike in order.chunk_by(|left, right| key(left) == key(right)) {
        alike.iter().for_each(|&at| row_of[at] = first_lines.len());
        first_lines.push(alike[0]);
    }
    (row_of, first_lines)
}

/// The run that has these lines in each slot. There is at least one.
fn run(table: &PredictionTable, slots: &[Vec<usize>], row_of: &[usize]) -> Run {
    let members = slots.concat();
    let lines = || members.iter().map(|&at| &table.lines[at]);
    let flags = |of: fn(&PredictionLine) -> bool| Vec::from_iter(lines().map(of));
    let said = table.said.select_rows(&members);
    // An empty slot has no line, and takes its number from the next one.
    let training_rows = table.lines[members[members.len() - 1]].training_rows;
    let mut training_rows_by_slot = vec![training_rows; slots.len()];
    let mut start = 0;
    for (rows, slot) in training_rows_by_slot.iter_mut().zip(slots) {
        *rows = members.get(start).map_or(training_rows, |&at| table.lines[at].training_rows);
        start += slot.len();
    }
    let rejected = lines().enumerate().filter(|(_, line)| line.rejected).map(|(at, _)| at);
    Run {
        diagnostics: Diagnostics::default(),
        training_rows,
        training_rows_by_slot,
        trained_until: lines().filter_map(|line| line.trained_until).min(),
        novel_class_rows: lines().filter(|line| line.new_class).count(),
        test_rows: members.iter().map(|&at| row_of[at]).collect(),
        ids: lines().map(|line| line.sample).collect(),
        truth: members.iter().filter_map(|&at| table.truth.labels()[at]).collect(),
        answers: said.labels().to_vec(),
        predictions: said.abstaining_on(rejected),
        seen: flags(|line| line.seen),
        novel: flags(|line| line.new_class),
        novelty: lines().map(|line| line.novelty).collect(),
        new_family: flags(|line| line.new_family),
        labelled: flags(|line| line.labelled),
        training_time: Default::default(),
    }
}
