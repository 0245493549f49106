//! Predictions that any program has written.

mod classes;
mod scores;

use ndarray::Array2;
use qmal_core::{
    Context, Dataset, DistinctRows, Labels, Period, PredictionLine, PredictionTable, Predictions,
    Setting, TimeSlots, printable,
};

use super::cells::Cells;
use super::rows;
use crate::names::{FAMILY_NAMES, prediction_columns as column};
use crate::read::{Header, Reader, Reading};
use crate::setting::{ID, LABEL, TIME};
use crate::{Error, Result, TableOptions, TableSource, TimeColumn};

/// About what a line takes at most, while it is read and then while it is scored.
const BYTES_PER_LINE: usize = 448;

/// The columns of a file of predictions, beside those that [`TableOptions`] name: the true `label`,
/// and any `time`, `id` and `by`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PredictionColumns {
    /// The predicted class. By default it is `label`, in a file whose true class is in `truth`.
    pub predicted: Option<String>,
    /// A probability of malware or a margin. By default it is `score`, if the file has that.
    pub score: Option<String>,
}

/// A file of predictions on labelled rows, in any [format](crate).
///
/// It needs only a true and a predicted class. The other columns of
/// [`write_predictions`](crate::write_predictions), such as `model` and `run`, are read if they are
/// there. Lines without a true class are left out.
///
/// ```
/// use qmal_data::{PredictionColumns, PredictionFile, TableOptions};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("theirs.csv");
/// std::fs::write(&path, "class,guess\nmalware,1\nbenign,1\nbenign,0\n")?;
/// let options = TableOptions { label: Some("class".into()), ..Default::default() };
/// let columns = PredictionColumns { predicted: Some("guess".into()), score: None };
/// let file = PredictionFile::read(&path, &options, &columns, &Default::default())?;
/// assert_eq!(file.table.said.labels(), [Some(1), Some(1), Some(0)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PredictionFile {
    /// The predictions.
    pub table: PredictionTable,
    /// How the scores were read, in words, such as `a margin of malware`.
    pub scores: &'static str,
    /// The number of lines that have no true class.
    pub unlabelled_lines: usize,
}

/// Where the columns that options name are.
struct Named {
    truth: usize,
    predicted: usize,
    score: Option<usize>,
    time: Option<usize>,
    id: Option<usize>,
    by: Option<usize>,
}

impl Named {
    fn find(header: &Header, options: &TableOptions, columns: &PredictionColumns) -> Result<Self> {
        let named = |setting, name: &Option<String>| {
            name.as_ref().map(|name| header.require(setting, name)).transpose()
        };
        let truth = header.require(LABEL, options.label.as_deref().unwrap_or(column::TRUTH))?;
        let setting = Setting::named("predicted");
        let predicted = header
            .require(setting.clone(), columns.predicted.as_deref().unwrap_or(column::LABEL))?;
        let of_scores = Setting::named("score");
        let score = named(of_scores.clone(), &columns.score)?;
        for (column, other, options) in [
            (truth, Some(predicted), [LABEL, setting.clone()]),
            (truth, score, [LABEL, of_scores.clone()]),
            (predicted, score, [setting, of_scores]),
        ] {
            if other == Some(column) {
                let (path, name) = (header.path.clone(), header.names[column].to_owned());
                return Err(Error::TwoRoles { path, name, options: Box::new(options) });
            }
        }
        let usual_score = header.find(column::SCORE).filter(|&at| at != truth && at != predicted);
        let usual_family = || header.among(FAMILY_NAMES).into_iter().find(|&at| at != truth);
        Ok(Self {
            truth,
            predicted,
            score: score.or(usual_score),
            time: match &options.time {
                TimeColumn::Named(name) => Some(header.require(TIME, name)?),
                TimeColumn::Automatic => {
                    header.find(column::SLOT_LENGTH).and(header.find(column::TIME))
                }
                TimeColumn::None => None,
            },
            id: named(ID, &options.id)?.or(header.find(column::SAMPLE)),
            by: named(Setting::named("by"), &options.by)?.or_else(usual_family),
        })
    }

    fn readings(&self, header: &Header) -> Vec<Reading> {
        let is_known = |name: &str| {
            let optional =
                [column::SLOT_LENGTH, column::FIRST_SLOT, column::NEW_FAMILY, column::NOVELTY];
            column::ALWAYS.iter().chain(&optional).any(|known| known.eq_ignore_ascii_case(name))
                || name.starts_with(column::CLASS_SCORE)
        };
        let reading = |name: &str| if is_known(name) { Reading::Numbers } else { Reading::Nothing };
        let mut readings = Vec::from_iter(header.names.iter().map(reading));
        self.score.iter().for_each(|&at| readings[at] = Reading::Numbers);
        let words = [column::MODEL, column::TRAINED_UNTIL].map(|name| header.find(name));
        let named = [Some(self.truth), Some(self.predicted), self.time, self.id, self.by];
        named.into_iter().chain(words).flatten().for_each(|at| readings[at] = Reading::Words);
        readings
    }
}

impl PredictionFile {
    /// Reads the whole file.
    pub fn read(
        source: impl TableSource,
        options: &TableOptions,
        columns: &PredictionColumns,
        context: &Context,
    ) -> Result<Self> {
        let mut reader = Reader::open(&source.paths(), options, context)?;
        let named = Named::find(&reader.header, options, columns)?;
        let chunks = reader.read_all(&named.readings(&reader.header), context)?;
        let cells = Cells::new(&reader, &chunks)?;

        let count = cells.rows();
        let context =
            &context.reserve(format_args!("scoring {count} lines"), BYTES_PER_LINE * count)?;
        let (labels, answers) = classes::read(&cells, named.truth, named.predicted, options)?;
        let (scores, reading) =
            scores::read(&cells, named.score, labels.classes(), &answers, context)?;
        let kept = Vec::from_iter((0..cells.rows()).filter(|&at| labels.numbers()[at].is_some()));
        let truth = truth(&cells, &named, labels, options)?;
        let (models, lines) = lines(&cells, &named, &truth)?;
        let table = PredictionTable {
            models,
            lines: kept.iter().map(|&at| lines[at]).collect(),
            truth: truth.select_rows(&kept),
            said: Predictions::new(answers, scores)?.select_rows(&kept),
            has_scores: reading.ranks_every_class(),
            slots: slots(&cells)?,
        };
        Ok(Self { table, scores: reading.words(), unlabelled_lines: cells.rows() - kept.len() })
    }
}

fn truth(
    cells: &Cells<'_>,
    named: &Named,
    labels: Labels,
    options: &TableOptions,
) -> Result<Dataset> {
    let mut truth = Dataset::new(Array2::<f64>::zeros((cells.rows(), 0))).with_labels(labels)?;
    if let Some(times) = times(cells, named.time, options)? {
        truth = truth.with_times(times)?;
    }
    if let Some(column) = named.by {
        truth = truth.with_families(rows::families(cells, column))?;
    }
    Ok(truth)
}

/// The times in a column, unless it is absent or empty.
fn times(
    cells: &Cells<'_>,
    column: Option<usize>,
    options: &TableOptions,
) -> Result<Option<Vec<Period>>> {
    let filled = column.filter(|&column| cells.words(column).any(|text| !text.is_empty()));
    filled.map(|column| rows::times(cells, column, options.date_order, |_| false)).transpose()
}

fn slots(cells: &Cells<'_>) -> Result<TimeSlots> {
    let [length, first] =
        [column::SLOT_LENGTH, column::FIRST_SLOT].map(|name| cells.header.find(name));
    let length = length.and_then(|column| cells.words(column).next());
    Ok(match (length, first) {
        (Some(length), Some(first)) => {
            let first = rows::times(cells, first, None, |_| false)?[0].start().date();
            TimeSlots::Every { length: length.into(), first }
        }
        _ if cells.header.find(column::SLOT_LENGTH).is_some() => TimeSlots::None,
        _ => TimeSlots::Unknown,
    })
}

/// The names of the models, and what the optional columns say of each line.
fn lines(
    cells: &Cells<'_>,
    named: &Named,
    truth: &Dataset,
) -> Result<(Vec<String>, Vec<PredictionLine>)> {
    let find =
        |name| cells.header.find(name).filter(|&at| at != named.truth && at != named.predicted);
    let mut lines = vec![PredictionLine::default(); cells.rows()];
    let stem = cells.header.path.file_stem().unwrap_or_default().to_string_lossy();
    let mut models = vec![printable(&stem).into_owned()];
    if let Some(column) = find(column::MODEL) {
        let (names, distinct) = (cells.texts(column), DistinctRows::of(cells.words(column)));
        models = distinct.first.iter().map(|&at| printable(&names[at]).into()).collect();
        lines.iter_mut().zip(distinct.group_of).for_each(|(line, model)| line.model = model);
    }

    let mut fill = |values: Option<Vec<usize>>, set: fn(&mut PredictionLine, usize)| {
        lines
            .iter_mut()
            .zip(values.into_iter().flatten())
            .for_each(|(line, value)| set(line, value));
    };
    let whole =
        |name, most| find(name).map(|column| whole_numbers(cells, column, most)).transpose();
    fill(whole(column::LABELLED, 1)?, |line, flag| line.labelled = flag == 1);
    fill(whole(column::REJECTED, 1)?, |line, flag| line.rejected = flag == 1);
    fill(whole(column::NEW_CLASS, 1)?, |line, flag| line.new_class = flag == 1);
    fill(whole(column::NEW_FAMILY, 1)?, |line, flag| line.new_family = flag == 1);
    fill(whole(column::DEPENDS_ON_SEED, 1)?, |line, flag| line.depends_on_seed = flag == 1);
    // Unless the file says otherwise, any row may have been in training.
    let seen = whole(column::SEEN, 1)?.unwrap_or(vec![1; cells.rows()]);
    fill(Some(seen), |line, flag| line.seen = flag == 1);
    fill(whole(column::TRAINING_ROWS, u32::MAX)?, |line, rows| line.training_rows = rows);
    fill(find(column::RUN).map(|column| keys(cells, column)), |line, run| line.run = run);

    let ids = named.id.map(|column| keys(cells, column));
    let rows = find(column::ROW).map(|column| keys(cells, column));
    let rows = rows.or_else(|| ids.clone()).unwrap_or_else(|| rows_by_order(&lines, truth));
    let novelty = find(column::NOVELTY).map(|column| cells.numbers(column));
    let until = times(cells, find(column::TRAINED_UNTIL), &TableOptions::default())?;
    for (at, line) in lines.iter_mut().enumerate() {
        (line.row, line.sample) = (rows[at], ids.as_ref().unwrap_or(&rows)[at]);
        line.novelty = novelty.as_ref().map(|all| all[at]).filter(|novelty| novelty.is_finite());
        line.trained_until = until.as_ref().map(|until| until[at]);
    }
    Ok((models, lines))
}

fn whole_numbers(cells: &Cells<'_>, column: usize, most: u32) -> Result<Vec<usize>> {
    let numbers = cells.numbers(column);
    let fits = |number: &f64| number.fract() == 0.0 && (0.0..=f64::from(most)).contains(number);
    match numbers.iter().position(|number| !fits(number)) {
        Some(row) => Err(Error::UnexpectedCell {
            cell: cells.cell(row, column, &cells.texts(column)[row]).into(),
            expected: if most == 1 { "0 or 1" } else { "a count" }.into(),
        }),
        None => Ok(numbers.into_iter().map(|number| number as usize).collect()),
    }
}

/// A column's own whole numbers, or else a number that equal cells share. An empty cell is alone.
fn keys(cells: &Cells<'_>, column: usize) -> Vec<usize> {
    let texts = cells.texts(column);
    texts.iter().map(|text| text.parse().ok()).collect::<Option<_>>().unwrap_or_else(|| {
        let keys =
            texts.iter().enumerate().map(|(row, text)| (text, text.is_empty().then_some(row)));
        DistinctRows::of(keys).group_of
    })
}

/// Numbers the rows of a file that names none. Runs that list the same true classes, at the same
/// times, are about the same rows.
fn rows_by_order(lines: &[PredictionLine], truth: &Dataset) -> Vec<usize> {
    let runs = DistinctRows::of(lines.iter().map(|line| (line.model, line.run)));
    let mut members = vec![Vec::new(); runs.first.len()];
    runs.group_of.iter().enumerate().for_each(|(at, &run)| members[run].push(at));
    let facts = |&at: &usize| (truth.labels()[at], truth.times().map(|times| times[at]));
    let alike = DistinctRows::of(members.iter().map(|run| Vec::from_iter(run.iter().map(facts))));
    let mut rows = vec![0; lines.len()];
    for (run, group) in members.iter().zip(alike.group_of) {
        run.iter().zip(&members[alike.first[group]]).for_each(|(&at, &first)| rows[at] = first);
    }
    rows
}
