//! A whole file as a data set.

mod assembly;
mod categories;
mod cells;
mod identifiers;
mod ids;
mod inspection;
mod kinds;
mod labels;
mod predictions;
mod report;
mod roles;
mod rows;
mod summary;
mod text_table;

use std::path::Path;

use qmal_core::split::Split;
use qmal_core::{Context, Dataset};

pub use ids::{holds_hashes, identify_rows, is_id_name};
pub use inspection::{ClassSize, ColumnFacts, ColumnKind, Inspection, TimeSpan};
pub(crate) use kinds::may_name_times;
pub use kinds::{are_numeric_dates, is_bookkeeping};
pub use labels::parse_labels;
pub use predictions::{PredictionColumns, PredictionFile};
pub use summary::Summary;
pub use text_table::{TextColumn, TextTable};

use self::assembly::{Assembly, Purpose};
use self::cells::Cells;
use self::roles::Roles;
use crate::read::Reader;
use crate::{Result, TableOptions, TableSource};

/// A file of any [format](crate), or several [`Files`](crate::Files), in memory.
///
/// The features are the numeric columns in the file's order, then the indicators of the categorical
/// ones. They are sparse if the table is large and mostly zeros, and never dense on the way.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// The features with their names, and the rows' labels, times, groups and ids.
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
    pub fn read(
        source: impl TableSource,
        options: &TableOptions,
        context: &Context,
    ) -> Result<Self> {
        Self::read_for(Purpose::Learning, &source.paths(), options, context)
    }

    /// Reads a table that need not have a label.
    ///
    /// A label column, named or recognised, is set aside unread. Only a named time column is read.
    pub fn read_unlabelled(
        source: impl TableSource,
        options: &TableOptions,
        context: &Context,
    ) -> Result<Self> {
        Self::read_for(Purpose::FeaturesOnly, &source.paths(), options, context)
    }

    fn read_for(
        purpose: Purpose,
        paths: &[&Path],
        options: &TableOptions,
        context: &Context,
    ) -> Result<Self> {
        let mut reader = Reader::open(paths, options, context)?;
        let roles = Roles::assign(&reader.header, options)?;
        if purpose == Purpose::Learning && !roles.labels.is_empty() {
            // This needs only the header, so it need not wait for the rows.
            roles.label(&reader.header)?;
        }
        let chunks = reader.read_all(&roles.readings, context)?;
        let cells = Cells::new(&reader, &chunks)?;
        let roles = roles.with_labels_by_value(&cells);
        let mut table = Assembly::of(&cells, &roles, options, purpose, context)?.table;
        table.summary.files_beside = reader.files_beside();
        Ok(table)
    }
}
