//! What is in a table, and what is suspect.

use qmal_core::{Audit, Context, Dataset, Names, OtherColumn, Setting, SettingError, Suspect};
use serde::Serialize;

use super::assembly::{self, Assembly, Purpose};
use super::cells::Cells;
use super::roles::Roles;
use crate::read::{Chunk, Reader, Reading};
use crate::{Error, Result, Table, TableOptions, TableSource};

/// What a column takes beside its facts: its name twice, and what they are worked out from.
const BYTES_PER_COLUMN: usize = 96;

/// What is in a table. It prints and serialises as the output of `qmal inspect`.
///
/// What would stop [`Table::read`](crate::Table::read) is listed here instead, unless the file
/// cannot be parsed or an option names no column.
///
/// ```
/// use qmal_data::{Inspection, TableOptions};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("apps.csv");
/// std::fs::write(&path, "size,label\n7,malware\n7,benign\n?,benign\n")?;
/// let found = Inspection::of(&path, &TableOptions::default(), &Default::default())?;
/// assert_eq!((found.missing_cells, found.duplicate_rows, found.conflicting_rows), (1, 1, 2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The number of rows.
    pub rows: usize,
    /// The number of features, a categorical column's indicators included.
    pub features: usize,
    /// The other files that gave labels, times or ids, each with how its rows were matched.
    pub files_beside: Vec<String>,
    /// Of two classes, the second is malware.
    pub classes: Vec<ClassSize>,
    /// The class that counts as malware, if there are two and it is known which.
    pub malware_class: Option<String>,
    /// The rows without a label.
    pub unlabelled_rows: usize,
    /// The missing cells in the columns that become features.
    pub missing_cells: usize,
    /// The rows whose features repeat an earlier row's.
    pub duplicate_rows: usize,
    /// The columns in which a hash or an id repeats.
    pub repeated_ids: Vec<String>,
    /// The labelled rows whose features also occur under another label.
    pub conflicting_rows: usize,
    /// The earliest and latest time.
    pub time_span: Option<TimeSpan>,
    /// Columns that give the label away, text and others that are left out included.
    pub leaks: Vec<Suspect>,
    /// Columns that nearly do, or that are kept although they do.
    pub suspects: Vec<Suspect>,
    /// What must be settled first: the message of each error that would stop the work.
    pub problems: Vec<String>,
    /// Every column of the file.
    pub columns: Vec<ColumnFacts>,
    /// The settings that the problems name.
    #[serde(skip)]
    settings: Vec<Setting>,
}

/// A class and its number of rows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ClassSize {
    /// Its name.
    pub name: String,
    /// Its rows.
    pub rows: usize,
}

/// The times of a table's rows, each to its own precision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TimeSpan {
    /// The earliest.
    pub first: String,
    /// The latest.
    pub last: String,
}

/// One column of a file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnFacts {
    /// Its name.
    pub name: String,
    /// What it holds, or is used for.
    pub kind: ColumnKind,
    /// Its missing cells; 0 if it is dropped.
    pub missing: usize,
    /// The least and greatest value of a numeric feature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
}

/// What a column holds, or is used for. The kinds from `Binary` to `Empty` are features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ColumnKind {
    /// The label.
    Label,
    /// The time.
    Time,
    /// The id that was named, or row numbers or numeric hashes.
    Id,
    /// The groups.
    Group,
    /// Only 0 and 1.
    Binary,
    /// Other numbers.
    Numeric,
    /// Named as categorical.
    Categorical,
    /// One number throughout.
    Constant,
    /// No value at all.
    Empty,
    /// Numbers and something else, which is an error.
    Mixed,
    /// Words.
    Text,
    /// Dates that are not the time.
    Date,
    /// How rows were divided or labelled.
    Bookkeeping,
    /// Named to be dropped.
    Dropped,
}

impl Inspection {
    /// Reads the whole file, as [`Table::read`] would with these options.
    pub fn of(source: impl TableSource, options: &TableOptions, context: &Context) -> Result<Self> {
        Ok(Self::with_table(source, options, context)?.0)
    }

    /// [`of`](Self::of), with as much of the table as its problems allow, for further checks.
    pub fn with_table(
        source: impl TableSource,
        options: &TableOptions,
        context: &Context,
    ) -> Result<(Self, Table)> {
        let mut reader = Reader::open(&source.paths(), options, context)?;
        let roles = Roles::assign(&reader.header, options)?;
        let chunks = reader.read_all(&roles.readings, context)?;
        let cells = Cells::new(&reader, &chunks)?;
        let roles = roles.with_labels_by_value(&cells);
        let (width, stored) = (reader.header.names.len(), chunks.iter().map(Chunk::bytes));
        let bytes = stored.sum::<usize>() + (size_of::<ColumnFacts>() + BYTES_PER_COLUMN) * width;
        context.budget().require(format_args!("the facts of {width} columns"), bytes as u128)?;
        let assembly = Assembly::of(&cells, &roles, options, Purpose::Inspecting, context)?;
        let outline = outline(&cells, &roles, &assembly);
        let Assembly { table, kinds, problems, .. } = assembly;
        let (dataset, problems) = (&table.dataset, problems.found);

        let mut left_out = assembly::numbers(&cells, &kinds.bookkeeping);
        let texts = kinds.text.iter().filter(|&&column| outline[column].0 == ColumnKind::Text);
        left_out.extend(texts.map(|&column| categories(&cells, column)));
        let Audit { leaks, suspects, .. } = Audit::including(dataset, &left_out);

        // The facts of a million columns need the room.
        drop(cells);
        drop(chunks);
        let columns = describe(&reader.header.names, outline, &kinds.numeric, dataset);

        let is_in_order = !problems.iter().any(|one| matches!(one, Error::UnknownPositive { .. }));
        let malware = dataset.classes().positive().filter(|_| is_in_order);
        let time_span = dataset.times().and_then(|times| {
            Some(TimeSpan {
                first: times.iter().min()?.to_string(),
                last: times.iter().max()?.to_string(),
            })
        });
        let (duplicate_rows, conflicting_rows) = repeats(dataset);
        let sizes = dataset.classes().names().iter().cloned().zip(dataset.class_counts());
        let mut inspection = Self {
            rows: dataset.nrows(),
            features: dataset.ncols(),
            files_beside: reader.files_beside(),
            classes: sizes.map(|(name, rows)| ClassSize { name, rows }).collect(),
            malware_class: malware.map(|class| dataset.classes().names()[class].clone()),
            unlabelled_rows: dataset.labels().iter().filter(|label| label.is_none()).count(),
            missing_cells: table.summary.missing_cells,
            duplicate_rows,
            repeated_ids: table.summary.repeated_ids.clone(),
            conflicting_rows,
            time_span,
            leaks,
            suspects,
            problems: Vec::new(),
            columns,
            settings: Vec::new(),
        };
        problems.iter().for_each(|problem| inspection.add_problem(problem));
        Ok((inspection, table))
    }

    /// Lists one more error among the problems.
    pub fn add_problem(&mut self, problem: &dyn SettingError) {
        self.problems.push(problem.to_string());
        self.settings.extend(problem.settings());
    }

    /// The same, with each setting that a problem names as `spell` writes it.
    #[must_use]
    pub fn spelled(mut self, spell: &dyn Fn(&Setting) -> String) -> Self {
        let mut settings = std::mem::take(&mut self.settings);
        settings.sort_by_cached_key(Setting::to_string);
        settings.dedup();
        for setting in settings {
            let (plain, spelled) = (setting.to_string(), spell(&setting));
            self.problems.iter_mut().for_each(|text| *text = text.replace(&plain, &spelled));
        }
        self
    }
}

fn categories(cells: &Cells<'_>, column: usize) -> OtherColumn {
    let codes = cells.categories(column).of_row.into_iter();
    OtherColumn {
        name: cells.header.names[column].to_owned(),
        values: codes.map(|code| code.map_or(f64::NAN, |code| code as f64)).collect(),
        is_categorical: true,
    }
}

/// The duplicate rows and the conflicting ones.
fn repeats(dataset: &Dataset) -> (usize, usize) {
    if dataset.ncols() == 0 {
        return (0, 0);
    }
    let distinct = dataset.features().distinct_rows();
    let labelled = || {
        distinct
            .group_of
            .iter()
            .zip(dataset.labels())
            .filter_map(|(&group, label)| Some((group, (*label)?)))
    };
    let (mut first_label, mut conflicts) =
        (vec![None; distinct.first.len()], vec![false; distinct.first.len()]);
    for (group, label) in labelled() {
        conflicts[group] |= *first_label[group].get_or_insert(label) != label;
    }
    (
        dataset.nrows() - distinct.first.len(),
        labelled().filter(|&(group, _)| conflicts[group]).count(),
    )
}

/// Each column's kind, in which numeric features are all `Empty`, and its missing cells.
fn outline(cells: &Cells<'_>, roles: &Roles, assembly: &Assembly) -> Vec<(ColumnKind, usize)> {
    let Assembly { kinds, mixed, time, .. } = assembly;
    let start = |column: usize| {
        let is_blank = |text: &&str| cells.notation.category(text).is_none();
        match roles.readings[column] {
            Reading::Nothing => (ColumnKind::Dropped, 0),
            Reading::Numbers => (ColumnKind::Empty, cells.counts[column].missing),
            Reading::Words => {
                (ColumnKind::Bookkeeping, cells.words(column).filter(is_blank).count())
            }
        }
    };
    let mut columns: Vec<_> = (0..cells.header.names.len()).map(start).collect();
    for (kind, places) in [
        (ColumnKind::Mixed, &mixed[..]),
        (ColumnKind::Text, &kinds.text),
        (ColumnKind::Date, &kinds.dates),
        (ColumnKind::Bookkeeping, &kinds.bookkeeping),
        (ColumnKind::Id, &kinds.identifiers),
        (ColumnKind::Id, roles.id.as_slice()),
        (ColumnKind::Group, roles.group.as_slice()),
        (ColumnKind::Time, time.as_slice()),
        (ColumnKind::Categorical, &roles.categorical),
        (ColumnKind::Label, &roles.labels),
    ] {
        places.iter().for_each(|&column| columns[column].0 = kind);
    }
    columns
}

fn describe(
    names: &Names,
    outline: Vec<(ColumnKind, usize)>,
    numeric: &[usize],
    dataset: &Dataset,
) -> Vec<ColumnFacts> {
    let facts = |(name, (kind, missing)): (&str, _)| ColumnFacts {
        name: name.into(),
        kind,
        missing,
        range: None,
    };
    let mut columns: Vec<_> = names.iter().zip(outline).map(facts).collect();
    for (&column, values) in numeric.iter().zip(Values::of(dataset)) {
        (columns[column].kind, columns[column].range) = values.kind_and_range(dataset.nrows());
    }
    columns
}

/// A feature's values that are not 0.
#[derive(Clone, Copy)]
struct Values {
    count: usize,
    /// NaN while every value is.
    least: f64,
    greatest: f64,
}

impl Values {
    fn of(dataset: &Dataset) -> Vec<Self> {
        let mut all = vec![Self { count: 0, least: f64::NAN, greatest: f64::NAN }; dataset.ncols()];
        for (feature, value) in dataset.features().rows().flat_map(|row| row.non_zeros()) {
            let Self { count, least, greatest } = all[feature];
            all[feature] =
                Self { count: count + 1, least: least.min(value), greatest: greatest.max(value) };
        }
        all
    }

    fn kind_and_range(self, rows: usize) -> (ColumnKind, Option<[f64; 2]>) {
        let zero = if self.count < rows { 0.0 } else { f64::NAN };
        let range = [self.least.min(zero), self.greatest.max(zero)];
        let kind = match range {
            [least, _] if least.is_nan() => return (ColumnKind::Empty, None),
            [least, greatest] if least == greatest => ColumnKind::Constant,
            _ if self.least == 1.0 && self.greatest == 1.0 => ColumnKind::Binary,
            _ => ColumnKind::Numeric,
        };
        (kind, Some(range))
    }
}
