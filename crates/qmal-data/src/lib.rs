//! Malware feature tables, in and out.
//!
//! [`Table`] reads a file into a data set, and refuses a column that gives the label away.
//! [`Batches`] reads a model's columns in bounded memory, and [`Inspection`] says what is in a file.
//! All three know a format by its contents: CSV and TSV, ARFF, LIBSVM, JSON, JSON Lines, EMBER's
//! records, NumPy's `.npy` and `.npz` and, with the `parquet` feature, Parquet. Any may be compressed,
//! and several [`Files`] may be one table.
//!
//! [`TextTable`] reads a list of labels, and [`Synthetic`] makes a table up.
//! [`write_atomically`], [`write_npy`] and [`PredictionWriter`] write results.
//!
//! ```
//! use qmal_core::Context;
//! use qmal_data::{Table, TableOptions};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("apps.csv");
//! std::fs::write(&path, "package;entropy;sms;Class\na.b;7,5;TRUE;malware\nc.d;?;FALSE;benign\n")?;
//! let table = Table::read(&path, &TableOptions::default(), &Context::default())?;
//! assert_eq!(table.dataset.features().row(0).get(0), 7.5);
//! assert_eq!(table.summary.missing_cells, 1);
//! assert_eq!(table.summary.text_columns, ["package"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch_times;
mod batches;
mod error;
mod executable;
mod files;
pub mod limits;
mod matrix;
mod names;
mod options;
mod output;
mod read;
mod setting;
mod synthetic;
mod table;
mod text;

pub use batches::{Batch, Batches, ModelColumns, RowNames, UnknownNames};
pub use error::{Cell, Error, Place, Result};
pub use executable::Executable;
pub use files::{Files, TableSource};
pub use names::composed;
pub use options::{DateOrder, DecimalMark, SummaryRows, TableOptions, TimeColumn};
pub use output::{
    ABSTAINS, PredictionWriter, RecordWriter, Remarks, check_writable, create_folder, id_heading,
    is_draft, write_atomically, write_npy, write_npy_rows, write_predictions,
};
pub use qmal_core::Suspect;
pub use qmal_core::Unlabelled;
pub use qmal_io::{Encoding, UnknownEncoding};
pub use read::is_catching_panics;
pub use synthetic::Synthetic;
pub use table::{
    ClassSize, ColumnFacts, ColumnKind, Inspection, PredictionColumns, PredictionFile, Summary,
    Table, TextColumn, TextTable, TimeSpan, are_numeric_dates, holds_hashes, identify_rows,
    is_bookkeeping, is_id_name, parse_labels,
};
pub use text::parse_times;
