//! From folders of APKs and PE files to tables, and to a model's rows.

mod earlier;
mod labels;
mod model;
mod output;
mod permissions;
mod probe;

use std::io::Write;
use std::path::{Path, PathBuf};

use qmal_core::{Context, Diagnostics, Error, Result, Setting};
use qmal_data::{Encoding, Table, TableOptions, TableSource, TimeColumn, write_atomically};
use qmal_extract::{Extractor, FeatureSet, Sample, Walk};

pub use model::{ExtractionError, LackingColumns, ModelExtractor, extractable_columns};
pub use permissions::read_permission_map;

use self::labels::KnownLabels;
use self::output::{Format, Row};

const PERMISSION_MAP: Setting = Setting::named("permission_map");
/// How many executables decide whether a folder holds APKs or PE files.
const VOTERS: usize = 200;

/// What an [`Extraction`] makes, and which labels it joins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExtractOptions {
    /// By default it is `drebin` if most of the first 200 executables are APKs, and otherwise `pe`.
    pub features: Option<FeatureSet>,
    /// A [permission map](read_permission_map), for two of Drebin's eight sets.
    pub permission_map: Option<PathBuf>,
    /// A table with a label column, and one called `sha256`, `path` or `file`. Its dates, families and
    /// other words go into the result as well. A row also counts for the copies of its file.
    pub labels: Option<PathBuf>,
    /// That table's label column, if it has no usual name.
    pub label: Option<String>,
    /// Which of that table's dates are kept.
    pub time: TimeColumn,
    /// That table's encoding, if it is not UTF-8.
    pub encoding: Option<Encoding>,
}

/// The table of the APKs or PE files in some folders, in the order of their paths. No file is run.
///
/// Files are extracted in parallel and written as they come, so memory does not grow with their number.
///
/// ```no_run
/// use qmal::{ExtractOptions, Extraction, core::Context};
///
/// let options = ExtractOptions { labels: Some("known.csv".into()), ..Default::default() };
/// let context = Context::default();
/// let summary = Extraction::of("apps", &options, &context)?
///     .write("apps.json", &context, &mut |path, reason| eprintln!("{path:?}: {reason}"))?;
/// println!("{}", summary.diagnostics());
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Debug)]
pub struct Extraction {
    roots: Vec<PathBuf>,
    files: usize,
    extractor: Extractor,
    labels: KnownLabels,
    /// The label file and the permission map, by their canonical paths.
    inputs: Vec<PathBuf>,
}

/// What an [`Extraction`] wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExtractionSummary {
    /// The feature set.
    pub features: FeatureSet,
    /// The files that gave a row.
    pub rows: usize,
    /// Those among them that have a label.
    pub labelled: usize,
    /// The files that gave none.
    pub skipped: usize,
    /// The hashes and names in the label file that no row has.
    pub unmatched_labels: Vec<String>,
    /// The label file's columns of numbers. They are left out, since they would pass for features.
    pub columns_left_out: Vec<String>,
}

impl ExtractionSummary {
    /// The same, to print.
    pub fn diagnostics(&self) -> Diagnostics {
        Diagnostics::default()
            .with("features", self.features.to_string())
            .with("executables", self.rows)
            .with("labelled", self.labelled)
            .with("skipped", self.skipped)
            .with("labels_without_a_file", self.unmatched_labels.clone())
            .with("label_columns_left_out", self.columns_left_out.clone())
    }
}

/// Hears of each file that gives no row, with the reason.
pub type OnSkip<'a> = &'a mut dyn FnMut(&Path, qmal_extract::Error);

type Samples<'a> = &'a mut dyn Iterator<Item = Result<Vec<Sample>>>;

impl Extraction {
    /// Lists the files and joins the labels, so that a fault in those shows before the long work.
    pub fn of(
        source: impl TableSource,
        options: &ExtractOptions,
        context: &Context,
    ) -> Result<Self> {
        let roots = existing(&source.paths())?;
        let map = options.permission_map.as_deref().map(|path| read_permission_map(path, context));
        let set = options.features.unwrap_or_else(|| commonest_set(&roots));
        if map.is_some() && !set.is_drebin() {
            return Err(ExtractionError::UnusedMap(set).into());
        }
        let extractor = Extractor::new(set).with_permission_map(map.transpose()?);
        let labels = KnownLabels::read(options, &roots, context)?;
        let inputs = options.labels.iter().chain(&options.permission_map);
        let inputs = inputs.filter_map(|path| path.canonicalize().ok()).collect();
        Ok(Self { files: count_files(&roots, context)?, roots, extractor, labels, inputs })
    }

    /// What makes the features.
    pub fn extractor(&self) -> &Extractor {
        &self.extractor
    }

    /// The files, for a scheduler that spreads them over machines.
    pub fn files(&self) -> Walk {
        Walk::new(&self.roots)
    }

    /// The columns between `sha256` and the features: the label, then any dates and families.
    pub fn label_columns(&self) -> &[String] {
        &self.labels.headings
    }

    /// A file's cells in [those columns](Self::label_columns), if the label file has it.
    pub fn label_cells(&self, sha256: &str) -> Option<&[String]> {
        self.labels.find(sha256).map(|(_, cells)| cells)
    }

    /// Writes `path`, `sha256`, the [label columns](Self::label_columns) and the features. It is JSON
    /// for a name that ends in `.json`, JSON Lines for `.jsonl`, and otherwise CSV.
    pub fn write(
        &self,
        out: impl AsRef<Path>,
        context: &Context,
        on_skip: OnSkip<'_>,
    ) -> Result<ExtractionSummary> {
        let mut samples = self.extractor.samples(self.files(), true, context);
        self.write_samples(out.as_ref(), &mut samples, context, on_skip)
    }

    /// [`Self::write`] for samples that were extracted elsewhere, with their hashes.
    pub fn write_samples(
        &self,
        out: &Path,
        samples: Samples<'_>,
        context: &Context,
        on_skip: OnSkip<'_>,
    ) -> Result<ExtractionSummary> {
        if FeatureSet::usual_for(out).is_some()
            || out.canonicalize().is_ok_and(|out| self.inputs.contains(&out))
        {
            let out = out.display();
            return Err(Error::unsuitable(format_args!("writing {out} would destroy the input")));
        }
        let write =
            |file: &mut dyn Write| self.stream(file, Format::of(out), samples, context, on_skip);
        write_atomically(out, write).map_err(output::Fault::into_error)
    }

    /// The table that [`Self::write`] would give, read with the `options` that concern training.
    pub fn table(
        &self,
        options: &TableOptions,
        context: &Context,
        on_skip: OnSkip<'_>,
    ) -> Result<(Table, ExtractionSummary)> {
        let folder = tempfile::tempdir().map_err(Error::other)?;
        let path = folder.path().join("extracted.jsonl");
        let summary = self.write(&path, context, on_skip)?;
        // These three were for the label file.
        let (labels, time, encoding) = Default::default();
        let options = TableOptions { labels, time, encoding, ..options.clone() };
        Ok((Table::read(&path, &options, context)?, summary))
    }

    fn stream(
        &self,
        file: &mut dyn Write,
        format: Format,
        samples: Samples<'_>,
        context: &Context,
        on_skip: OnSkip<'_>,
    ) -> Result<ExtractionSummary, output::Fault> {
        let (set, task) = (self.extractor.set(), context.task("extracting", self.files));
        let mut writer = output::writer(file, format, set, self.label_columns(), context)?;
        let (mut rows, mut labelled, mut skipped) = (0, 0, 0);
        let mut is_matched = vec![false; self.labels.len()];
        for batch in samples {
            for Sample { path, sha256, features } in batch? {
                let (features, sha256) = match features {
                    Ok(features) => (features, sha256.unwrap_or_default()),
                    Err(_) if qmal_data::is_draft(&path) => continue,
                    Err(reason) => {
                        on_skip(&path, reason);
                        skipped += 1;
                        continue;
                    }
                };
                let known = self.labels.find(&sha256);
                known.inspect(|&(number, _)| is_matched[number] = true);
                let known = known.map_or(&[][..], |(_, cells)| cells);
                let path = &path.to_string_lossy();
                writer.write(Row { path, sha256: &sha256, known, features: &features })?;
                rows += 1;
                labelled += usize::from(known.first().is_some_and(|label| !label.is_empty()));
                task.advance(1).map_err(Error::from)?;
            }
        }
        if rows == 0 {
            let (folder, kind) = (self.roots[0].display(), set.kind_of_file());
            return Err(Error::unsuitable(format_args!("{folder} holds no readable {kind}")).into());
        }
        writer.finish()?;
        let unmatched_labels = self.labels.unmatched(&is_matched);
        let columns_left_out = self.labels.left_out.clone();
        Ok(ExtractionSummary {
            features: set,
            rows,
            labelled,
            skipped,
            unmatched_labels,
            columns_left_out,
        })
    }
}

/// Whether a path is a folder, an APK or a PE file, and so no table. A damaged one shows by its name.
pub fn holds_executables(path: &Path) -> bool {
    let has_ending = |ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
    path.is_dir()
        || ["apk", "exe", "dll"].into_iter().any(has_ending)
        || FeatureSet::usual_for(path).is_some()
}

/// A mistyped path is an error, and not a file without features.
pub(crate) fn existing(paths: &[&Path]) -> Result<Vec<PathBuf>> {
    if paths.is_empty() {
        return Err(qmal_data::Error::NoFiles.into());
    }
    let checked = |path: &&Path| match path.metadata() {
        Ok(_) => Ok(path.into()),
        Err(cause) => Err(qmal_data::Error::Read { path: path.into(), cause }.into()),
    };
    paths.iter().map(checked).collect()
}

pub(crate) fn count_files(roots: &[PathBuf], context: &Context) -> Result<usize> {
    Ok(Walk::new(roots).try_fold(0, |count, _| context.check_cancelled().map(|()| count + 1))?)
}

fn commonest_set(roots: &[PathBuf]) -> FeatureSet {
    let files = Walk::new(roots).filter(|found| found.fault.is_none());
    let sets = Vec::from_iter(files.filter_map(|it| FeatureSet::usual_for(&it.path)).take(VOTERS));
    let apps = sets.iter().filter(|set| set.is_drebin()).count();
    if 2 * apps > sets.len() { FeatureSet::Drebin } else { FeatureSet::Pe }
}
