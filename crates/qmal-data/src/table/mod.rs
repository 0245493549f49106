//! A whole file as a data set.

mod categories;
mod cells;
mod identifiers;
mod inspection;
mod kinds;
mod labels;
mod leaks;
mod report;
mod roles;
mod rows;
mod summary;

use std::path::Path;
use std::sync::Arc;

use qmal_core::split::Split;
use qmal_core::{Column, Context, Dataset};

pub use inspection::{ClassSize, ColumnFacts, ColumnKind, Inspection, TimeSpan};
pub use summary::{Summary, Suspect};

use self::categories::Categories;
use self::cells::Cells;
use self::kinds::Kinds;
use self::leaks::Judged;
use self::roles::Roles;
use crate::matrix::Layout;
use crate::read::{Need, Reader};
use crate::{Error, Result, TableOptions, limits};

/// A file of any [format](crate), in memory.
///
/// The features are the numeric columns in the file's order, then the indicators of the categorical
/// ones. They are sparse if the table is large and mostly zeros, and never dense on the way.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// The features with their names, and the rows' labels, times and groups.
    pub dataset: Dataset,
    /// Each row's cell in the id column, if one was named.
    pub ids: Option<Vec<String>>,
    /// Each row's cell in the group column, if one was named.
    pub group_names: Option<Vec<String>>,
    /// The rows that the split column, if one was named, gives to each side.
    pub split: Option<Split>,
    /// What was decided on the way, for the user to see.
    pub summary: Summary,
}

impl Table {
    /// Reads a labelled table, and refuses one in which a column gives the label away.
    pub fn read(path: impl AsRef<Path>, options: &TableOptions, context: &Context) -> Result<Self> {
        Self::read_for(Purpose::Learning, path.as_ref(), options, context)
    }

    /// Reads a table that need not have a label.
    ///
    /// A label column, named or recognised, is set aside unread. Only a named time column is read.
    pub fn read_unlabelled(
        path: impl AsRef<Path>,
        options: &TableOptions,
        context: &Context,
    ) -> Result<Self> {
        Self::read_for(Purpose::FeaturesOnly, path.as_ref(), options, context)
    }

    fn read_for(
        purpose: Purpose,
        path: &Path,
        options: &TableOptions,
        context: &Context,
    ) -> Result<Self> {
        let mut reader = Reader::open(path, options, Need::Everything, context)?;
        let roles = Roles::assign(&reader.header, options)?;
        let label =
            (purpose == Purpose::Learning).then(|| roles.label(&reader.header)).transpose()?;
        let chunks = reader.read_all(&roles.readings, context)?;
        let cells = Cells::new(&reader, &chunks)?;
        let (header, mut kinds) = (cells.header, Kinds::of(&cells, &roles));
        if let Some((_, fault)) = kinds.faulty.drain(..).next() {
            return Err(fault);
        }
        let categorical = cells.categories_of(&roles.categorical);
        let mut dataset = features(&cells, &kinds.numeric, &categorical, context)?;
        if dataset.ncols() == 0 {
            return Err(Error::NoFeatures { path: path.into() });
        }

        let (mut time, mut suspects) = (roles.time, Vec::new());
        if let Some(column) = label {
            dataset =
                dataset.with_labels(labels::read(&cells, column, options.positive.as_deref())?)?;
            let own = kinds.bookkeeping.partition_point(|&column| column < header.first_fact);
            let (features, other_numbers) = (&kinds.numeric, &kinds.bookkeeping[..own]);
            let judged = Judged { features, other_numbers, categorical: &categorical };
            let leaks;
            (leaks, suspects) = leaks::find(&dataset, &judged, &roles, &cells);
            if !leaks.is_empty() {
                return Err(Error::Leak { path: path.into(), leaks, suspects });
            }
            time = kinds.time(&roles, options, header)?;
        }
        if let Some(column) = time {
            dataset = dataset.with_times(rows::times(&cells, column, options.date_order)?)?;
        }
        if let Some(column) = roles.group {
            dataset = dataset.with_groups(rows::groups(&cells, column))?;
        }

        let missing_numbers = kinds.numeric.iter().map(|&column| cells.counts[column].missing);
        let missing_levels = categorical.iter().map(|(_, levels)| levels.missing());
        let summary = Summary {
            label: roles.labels.first().map(|&column| header.names[column].clone()),
            time: time.map(|column| header.names[column].clone()),
            missing_cells: missing_numbers.chain(missing_levels).sum(),
            text_columns: header
                .names_of(kinds.text.into_iter().filter(|&column| Some(column) != time)),
            identifier_columns: header.names_of(kinds.identifiers),
            bookkeeping_columns: header.names_of(kinds.bookkeeping),
            files_beside: reader.files_beside(),
            suspects,
            hash: summary::hash(&dataset),
        };
        let [ids, group_names] = [roles.id, roles.group]
            .map(|column| Some(cells.words(column?).map(str::to_owned).collect()));
        let split = roles.split.map(|column| rows::split(&cells, column)).transpose()?;
        Ok(Self { dataset, ids, group_names, split, summary })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Learning,
    FeaturesOnly,
}

fn features(
    cells: &Cells<'_>,
    numeric: &[usize],
    categorical: &[(usize, Categories)],
    context: &Context,
) -> Result<Dataset> {
    let header = cells.header;
    let indicators = categorical.iter().flat_map(|(column, levels)| {
        levels.names.iter().map(|level| (*column, Some(level.as_str())))
    });
    let sources: Vec<_> = numeric.iter().map(|&column| (column, None)).chain(indicators).collect();
    if sources.len() > limits::COLUMNS {
        return Err(limits::too_many_columns(&header.path));
    }
    let layout = Layout::new(sources.iter().copied(), header.names.len(), cells.notation);
    let columns = sources.iter().map(|&(column, level)| Column {
        name: header.names[column].clone(),
        level: level.map(str::to_owned),
    });
    let build = || layout.build(cells.chunks, context.budget());
    let (features, columns) = rayon::join(build, || columns.collect::<Arc<_>>());
    Ok(Dataset::named(features?, columns)?)
}
