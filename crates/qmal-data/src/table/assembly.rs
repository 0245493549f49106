//! From parsed cells to a table: the one path that reading and inspecting share.

use std::sync::Arc;

use qmal_core::{Audit, Column, Context, Dataset, OtherColumn};

use super::categories::Categories;
use super::cells::Cells;
use super::kinds::Kinds;
use super::roles::Roles;
use super::summary::Hash;
use super::{Summary, Table, ids, labels, rows};
use crate::matrix::Layout;
use crate::{Error, Result, TableOptions, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Learning,
    /// As for learning, but a problem is listed and the work goes on.
    Inspecting,
    FeaturesOnly,
}

/// What is wrong with a table. The first problem stops a read.
pub(super) struct Problems {
    purpose: Purpose,
    pub found: Vec<Error>,
}

impl Problems {
    fn report(&mut self, problem: Error) -> Result<()> {
        if self.purpose != Purpose::Inspecting {
            return Err(problem);
        }
        self.found.push(problem);
        Ok(())
    }

    fn check<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        result.map(Some).or_else(|problem| self.report(problem).map(|()| None))
    }
}

/// A table, with what was found while it was built.
pub(super) struct Assembly {
    pub table: Table,
    pub kinds: Kinds,
    /// The columns of numbers that hold something else.
    pub mixed: Vec<usize>,
    pub time: Option<usize>,
    pub problems: Problems,
}

impl Assembly {
    pub(super) fn of(
        cells: &Cells<'_>,
        roles: &Roles,
        options: &TableOptions,
        purpose: Purpose,
        context: &Context,
    ) -> Result<Self> {
        let (header, mut kinds) = (cells.header, Kinds::of(cells, roles, options.coerce));
        let mut problems = Problems { purpose, found: Vec::new() };
        let (mixed, faults): (Vec<_>, Vec<_>) = kinds.faulty.drain(..).unzip();
        faults.into_iter().try_for_each(|fault| problems.report(fault))?;
        let categorical = cells.categories_of(&roles.categorical);
        let label = roles.label(header).ok().filter(|_| purpose != Purpose::FeaturesOnly);
        let (dataset, labels) = rayon::join(
            || features(cells, &kinds.numeric, &categorical, context),
            || label.map(|column| labels::read(cells, column, options)),
        );
        let mut dataset = dataset?;
        if dataset.ncols() == 0 {
            problems.report(Error::NoFeatures { path: header.path.clone() })?;
        }
        if let Some(column) = roles.group {
            dataset = dataset.with_groups(rows::groups(cells, column))?;
        }

        let (mut time, mut suspects, mut repeated_ids) = (roles.time, Vec::new(), Vec::new());
        if purpose != Purpose::FeaturesOnly {
            let column = problems.check(roles.label(header))?;
            let labels = problems.check(labels.transpose())?.flatten();
            if let Some(labels) = labels.or_else(|| labels::in_any_order(cells, column?)) {
                dataset = dataset.with_labels(labels)?;
            }
            if let Some(column) = roles.families(header, &kinds.text) {
                dataset = dataset.with_families(rows::families(cells, column))?;
            }
            (dataset, repeated_ids) = ids::of_table(dataset, cells, roles, &kinds)?;
            dataset = with_kept_columns(dataset, cells, roles, options)?;
        }
        let own = kinds.bookkeeping.partition_point(|&column| column < header.first_metadata);
        let audit = || Audit::including(&dataset, &numbers(cells, &kinds.bookkeeping[..own]));
        let (audit, hash) =
            rayon::join(|| (purpose != Purpose::FeaturesOnly).then(audit), || Hash::of(&dataset));
        if let Some(audit) = audit {
            let leak = |cause| Error::Leak { path: header.path.clone(), cause };
            problems.check(audit.check().map_err(leak))?;
            suspects = audit.suspects;
            time = problems.check(kinds.time(roles, options, header))?.flatten();
        }
        let has_labels = dataset.labels().iter().any(Option::is_some);
        let is_unlabelled = |row: usize| has_labels && dataset.labels()[row].is_none();
        if let Some(column) = time
            && let Some(times) =
                problems.check(rows::times(cells, column, options.date_order, is_unlabelled))?
        {
            dataset = dataset.with_times(times)?;
        }
        let split = roles.split.map(|column| rows::split(cells, column));
        let split = problems.check(split.transpose())?.flatten();

        let missing_numbers = kinds.numeric.iter().map(|&column| cells.missing_numbers(column));
        let missing_levels = categorical.iter().map(|(_, levels)| levels.missing());
        let text = kinds.text.iter().copied().filter(|&column| Some(column) != time);
        let summary = Summary {
            label: roles.labels.first().map(|&column| header.names[column].to_owned()),
            time: time.map(|column| header.names[column].to_owned()),
            missing_cells: missing_numbers.chain(missing_levels).sum(),
            text_columns: header.names_of(text),
            identifier_columns: header.names_of(kinds.identifiers.iter().copied()),
            bookkeeping_columns: header.names_of(kinds.bookkeeping.iter().copied()),
            repeated_ids,
            files_beside: Vec::new(),
            suspects,
            hash: hash.finish(dataset.times().unwrap_or_default()),
        };
        let [ids, group_names] = [roles.id, roles.group]
            .map(|column| Some(cells.words(column?).map(str::to_owned).collect()));
        let table = Table { dataset, ids, group_names, split, summary };
        Ok(Self { table, kinds, mixed, time, problems })
    }
}

/// Lets the data set carry what the user keeps, so that no later audit refuses it.
fn with_kept_columns(
    dataset: Dataset,
    cells: &Cells<'_>,
    roles: &Roles,
    options: &TableOptions,
) -> Result<Dataset> {
    if options.keep_leaks {
        return Ok(dataset.keeping_leaks());
    }
    let mut kept = cells.header.names_of((0..roles.is_kept.len()).filter(|&at| roles.is_kept[at]));
    kept.retain(|name| dataset.columns().iter().any(|column| column.name() == name));
    Ok(dataset.keeping(kept)?)
}

/// Columns of numbers that are not features, for the audit.
pub(super) fn numbers(cells: &Cells<'_>, columns: &[usize]) -> Vec<OtherColumn> {
    let other = |&column: &usize| OtherColumn {
        name: cells.header.names[column].to_owned(),
        values: cells.numbers(column),
        is_categorical: false,
    };
    columns.iter().map(other).collect()
}

fn features(
    cells: &Cells<'_>,
    numeric: &[usize],
    categorical: &[(usize, Categories)],
    context: &Context,
) -> Result<Dataset> {
    let header = cells.header;
    let indicators = Vec::from_iter(categorical.iter().flat_map(|(column, levels)| {
        levels.names.iter().map(|level| (*column, Some(level.as_str())))
    }));
    if numeric.len() + indicators.len() > limits::COLUMNS {
        return Err(limits::too_many_columns(&header.path));
    }
    let sources = numeric.iter().map(|&column| (column, None)).chain(indicators.iter().copied());
    let columns = sources.clone().map(|(column, level)| match level {
        None => Column::among(&header.names, column),
        level => Column::new(&header.names[column], level),
    });
    let build = || {
        let layout = Layout::new(sources, header.names.len(), cells.notation).coercing(true);
        layout.build(cells.chunks, context.budget())
    };
    let (features, columns) = rayon::join(build, || columns.collect::<Arc<_>>());
    Ok(Dataset::named(features?, columns)?)
}
