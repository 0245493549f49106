//! The table to read, and the roles of its columns.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use qmal::core::{Choice, Context, Diagnostics};
use qmal::data::{
    self, DateOrder, DecimalMark, Encoding, Files, SummaryRows, Table, TableSource, TimeColumn,
};
use qmal::extract::{FeatureSet, PermissionMap};
use qmal::{CheckedBatches, ExtractOptions, Extraction, SavedModel};

use crate::failure::{Failure, Result};
use crate::output::{check_destination, note, note_skipped};

#[derive(Args)]
#[command(next_help_heading = "Table")]
pub(crate) struct TableOptions {
    /// CSV, TSV, ARFF, LIBSVM, JSON, JSON Lines, .npy, .npz or Parquet, perhaps compressed; - is standard input; train, evaluate, compare and prepare also take a folder of executables with --labels
    #[arg(value_name = "DATA", help_heading = None)]
    pub(crate) path: PathBuf,
    /// The label column [default: the one with a usual name, such as label or class, or the only one of benign and malware]
    #[arg(long, value_name = "COL")]
    label: Option<String>,
    /// Which of two classes is malware [default: by usual names, such as malware or 1]
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    positive: Option<String>,
    /// The label of rows that have none, such as -1, or none if every label is a class [default: unknown, beside two usual classes]
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    unlabelled: Option<String>,
    #[command(flatten)]
    time: TimeOptions,
    /// Columns that stay features although they give the label away or look like row numbers
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    keep: Vec<String>,
    /// Keep all the columns that give the label away
    #[arg(long)]
    keep_leaks: bool,
    /// Columns that become one 0/1 feature for each of their values
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categorical: Vec<String>,
    /// A column whose equal values mark rows that a random split keeps together
    #[arg(long, value_name = "COL")]
    pub(crate) group: Option<String>,
    /// Use only the columns that can be extracted from an APK or a PE file, so that the model applies to such files
    #[arg(long)]
    extractable: bool,
    /// What to extract, if DATA is a folder [default: drebin if most executables are APKs, otherwise pe]
    #[arg(long, value_name = "SET", value_parser = choice::<FeatureSet>())]
    features: Option<FeatureSet>,
    #[command(flatten)]
    pub(crate) spelling: SpellingOptions,
}

/// Where the rows' times are, and how they are written.
#[derive(Args)]
pub(crate) struct TimeOptions {
    /// The column of times, or none [default: the only column of dates]
    #[arg(long, value_name = "COL")]
    time: Option<String>,
    /// How to read 01/02/2024, where the column does not settle it
    #[arg(long, value_name = "ORDER")]
    #[arg(value_parser = choice::<DateOrder>())]
    date_order: Option<DateOrder>,
}

impl TimeOptions {
    pub(crate) fn with(&self, others: data::TableOptions) -> data::TableOptions {
        let time = TimeColumn::of(self.time.as_deref());
        data::TableOptions { time, date_order: self.date_order, ..others }
    }
}

/// What a table to predict needs as well as a table to train on.
#[derive(Args)]
pub(crate) struct SpellingOptions {
    /// Further files, whose rows follow those of DATA
    #[arg(value_name = "MORE", help_heading = None)]
    more: Vec<PathBuf>,
    /// Columns that are not features
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    drop: Vec<String>,
    /// A column that identifies each row, and is not a feature
    #[arg(long, value_name = "COL")]
    pub(crate) id: Option<String>,
    /// Labels, times or ids, matched by values that both files have, or else by order [default: NAME-y and NAME-meta beside NAME-X]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Match the rows of --labels by their order, whatever their columns hold
    #[arg(long, requires = "labels")]
    labels_in_order: bool,
    /// How to read 1,234, where the file does not settle it
    #[arg(long, value_name = "MARK")]
    #[arg(value_parser = choice::<DecimalMark>())]
    decimal: Option<DecimalMark>,
    /// The encoding of text, such as latin1, windows-1251, shift_jis or gbk [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// Whether a CSV file starts with column names; without them they are x0, x1, ... [default: it must show that it does]
    #[arg(long, value_name = "ANSWER")]
    #[arg(value_parser = PossibleValuesParser::new(["yes", "no"]).map(|answer| answer == "yes"))]
    header: Option<bool>,
    /// What becomes of a row of units or totals
    #[arg(long, value_name = "ACTION", value_parser = choice::<SummaryRows>(), default_value_t)]
    summary_rows: SummaryRows,
    /// Read cells such as 2(1) in a column of numbers as missing
    #[arg(long)]
    coerce: bool,
    /// Android's methods with their permissions, for Drebin's restricted calls and used permissions
    #[arg(long, value_name = "FILE")]
    permission_map: Option<PathBuf>,
}

/// Parses the name of a choice. `--help` lists them all.
pub(crate) fn choice<T: Choice + Clone + Send + Sync + 'static>() -> impl TypedValueParser<Value = T>
{
    let names = T::choices().into_iter().map(|choice| &*choice.to_string().leak());
    PossibleValuesParser::new(names).try_map(|name| T::from_name(&name))
}

impl SpellingOptions {
    /// Opens new rows for a model: tables, or executables with any permission map.
    pub(crate) fn open<'m>(
        &self,
        model: &'m SavedModel,
        files: Files,
        options: &data::TableOptions,
        accept_changes: bool,
        context: &Context,
    ) -> Result<CheckedBatches<'m>> {
        let are_executables = |_: &_| files.paths().into_iter().any(qmal::holds_executables);
        Ok(match self.permission_map(context)?.filter(are_executables) {
            None => model.read_checked(files, options, accept_changes, context)?,
            map => {
                model.extract_checked(files, options.id.as_deref(), map, accept_changes, context)?
            }
        })
    }

    fn permission_map(&self, context: &Context) -> Result<Option<Arc<PermissionMap>>> {
        let read = |path| qmal::read_permission_map(path, context);
        Ok(self.permission_map.as_deref().map(read).transpose()?)
    }

    /// The file `first`, and those that were given after it.
    pub(crate) fn files(&self, first: &Path) -> Files {
        Files::new([first].into_iter().chain(self.more.iter().map(PathBuf::as_path)))
    }

    pub(crate) fn options(&self) -> data::TableOptions {
        data::TableOptions {
            drop: self.drop.clone(),
            id: self.id.clone(),
            labels: self.labels.clone(),
            labels_in_order: self.labels_in_order,
            decimal_mark: self.decimal,
            encoding: self.encoding,
            header: self.header,
            summary_rows: self.summary_rows,
            coerce: self.coerce,
            ..Default::default()
        }
    }
}

impl TableOptions {
    pub(crate) fn files(&self) -> Files {
        self.spelling.files(&self.path)
    }

    /// The same, where only tables will do.
    pub(crate) fn tables(&self) -> Result<Files> {
        if qmal::holds_executables(&self.path) {
            let path = self.path.display();
            return Err(Failure::Usage(format!(
                "{path} is no table; make one of it with `qmal extract`"
            )));
        }
        Ok(self.files())
    }

    pub(crate) fn options(&self) -> data::TableOptions {
        data::TableOptions {
            label: self.label.clone(),
            positive: self.positive.clone(),
            unlabelled: self.unlabelled.as_deref().map(Into::into).unwrap_or_default(),
            keep: self.keep.clone(),
            keep_leaks: self.keep_leaks,
            categorical: self.categorical.clone(),
            group: self.group.clone(),
            ..self.time.with(self.spelling.options())
        }
    }

    /// Refuses a file that cannot be written, or that the table is read from.
    pub(crate) fn check_destination(&self, destination: &Path) -> Result {
        check_destination(destination, self.options().files(self.files()))
    }

    /// Reads a labelled table, perhaps with a `split` column, and says what was noticed in it.
    pub(crate) fn read(&self, split: Option<String>, context: &Context) -> Result<Table> {
        self.read_with(&data::TableOptions { split, ..self.options() }, context)
    }

    /// The same, with [`options`](Self::options) to which a command has added its own.
    pub(crate) fn read_with(
        &self,
        options: &data::TableOptions,
        context: &Context,
    ) -> Result<Table> {
        let table = match self.path.is_dir() {
            true => self.extract(options, context)?,
            false => Table::read(self.tables()?, options, context)?,
        };
        self.finish(table, context)
    }

    fn extract(&self, options: &data::TableOptions, context: &Context) -> Result<Table> {
        let data::TableOptions { labels, label, time, encoding, .. } = options.clone();
        if labels.is_none() {
            return Err(Failure::Usage(
                "a folder needs --labels, a table of the files and their labels".into(),
            ));
        }
        let (features, permission_map) = (self.features, self.spelling.permission_map.clone());
        let wanted = ExtractOptions { features, permission_map, labels, label, time, encoding };
        let extraction = Extraction::of(self.files(), &wanted, context)?;
        let (table, summary) = extraction.table(options, context, &mut note_skipped)?;
        note(format_args!("Extraction\n{}", summary.diagnostics()));
        Ok(table)
    }

    /// Says what was noticed in the table, and limits its columns if that was asked for.
    fn finish(&self, mut table: Table, context: &Context) -> Result<Table> {
        let has_idle_map = self.spelling.permission_map.is_some() && !self.extractable;
        if !self.path.is_dir() && (self.features.is_some() || has_idle_map) {
            let message =
                "--features is for a folder, and --permission-map for a folder or --extractable";
            return Err(Failure::Usage(message.into()));
        }
        describe(&table);
        if self.extractable {
            let (all, map) = (table.dataset.ncols(), self.spelling.permission_map(context)?);
            table.dataset = qmal::extractable_columns(table.dataset, map)?;
            note(format_args!(
                "{} of the {all} columns can be extracted, and are used.",
                table.dataset.ncols()
            ));
        }
        Ok(table)
    }

    /// Reads a table with its labels, or without any if no column could be the label.
    pub(crate) fn read_with_any_labels(&self, context: &Context) -> Result<Table> {
        if self.path.is_dir() {
            return self.read(None, context);
        }
        let table = match Table::read(self.tables()?, &self.options(), context) {
            Err(unknown @ data::Error::UnknownLabel { .. }) => {
                let table = Table::read_unlabelled(self.files(), &self.options(), context)?;
                if table.summary.label.is_some() {
                    return Err(unknown.into());
                }
                note(format_args!(
                    "No column has a label's usual name, so every row counts as goodware; --label names one."
                ));
                table
            }
            read => read?,
        };
        self.finish(table, context)
    }

    /// Reads a table that needs no label; one that it has is set aside.
    pub(crate) fn read_unlabelled(&self, context: &Context) -> Result<Table> {
        self.finish(Table::read_unlabelled(self.tables()?, &self.options(), context)?, context)
    }
}

/// Tells the user what was decided about the table, and what was left out of it.
pub(crate) fn describe(Table { dataset, summary, .. }: &Table) {
    let sizes = dataset.classes().names().iter().zip(dataset.class_counts());
    let mut classes: Vec<_> = sizes.map(|(name, rows)| format!("{name} ({rows})")).collect();
    let unlabelled = dataset.nrows() - dataset.labelled_rows().len();
    classes.extend(
        (unlabelled > 0 && !classes.is_empty()).then(|| format!("unlabelled ({unlabelled})")),
    );
    let suspects: Vec<_> = summary.suspects.iter().map(ToString::to_string).collect();
    let facts = Diagnostics::default()
        .with("label", Vec::from_iter(summary.label.clone()))
        .with("classes", classes)
        .with("time", Vec::from_iter(summary.time.clone()))
        .with("missing_cells", summary.missing_cells)
        .with("text_left_out", summary.text_columns.clone())
        .with("identifiers_left_out", summary.identifier_columns.clone())
        .with("bookkeeping_left_out", summary.bookkeeping_columns.clone())
        .with("repeated_ids", summary.repeated_ids.clone())
        .with("files_beside", summary.files_beside.clone())
        .with("suspiciously_good", suspects);
    note(format_args!("Table\n{facts}"));
}
