//! Extracting what a trained model needs.

use std::fmt;
use std::sync::Arc;

use qmal_core::{
    Column, Context, Dataset, Error, Model, Result, Setting, SettingError, Transform, printable,
};
use qmal_extract::{ColumnMatch, Extractor, FeatureSet, NamedValues, PermissionMap};

use super::{PERMISSION_MAP, probe};
use crate::input::RowCheck;
use crate::{FittedPipeline, NoVerdict};

const ACCEPT_CHANGES: Setting = Setting::named("accept_changes");
const EXTRACTABLE: Setting = Setting::named("extractable");
/// Drawn rows lie nearer a model's boundary than real ones, so even columns of noise reach up to 0.2.
const TOLERATED_EFFECT: f64 = 0.25;

/// Turns files into a model's rows. The names of the model's columns say which feature set it needs.
#[derive(Clone, Debug)]
pub struct ModelExtractor {
    pub(crate) columns: ColumnMatch,
    /// The columns that cannot be extracted and were seldom 0 in training. They get their medians.
    missing: Vec<usize>,
    lacking: Option<LackingColumns>,
}

/// A model's columns that no file can fill. Each counts as its median in training.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LackingColumns {
    /// How many there are.
    pub count: usize,
    /// How many columns the model has.
    pub total: usize,
    /// How many of them reach the classifier.
    pub used: usize,
    /// How many of them are Drebin's restricted calls and used permissions.
    pub need_a_map: usize,
    /// The name of one.
    pub example: String,
    /// The verdicts that change without them, as a share of those for the rarer classes. It is measured
    /// on 2,000 rows that are drawn by each column's frequency and range in training. A model of format 1
    /// does not know those.
    pub effect: Option<f64>,
}

impl LackingColumns {
    /// Whether the verdicts would not be the model's own: the effect is over 25%, or is not known.
    pub fn matter(&self) -> bool {
        self.effect.is_none_or(|effect| effect > TOLERATED_EFFECT)
    }
}

impl fmt::Display for LackingColumns {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { count, total, used, example, effect, .. } = self;
        write!(
            out,
            "{count} of the model's {total} columns cannot be extracted, such as `{example:.120}`"
        )?;
        match effect {
            _ if *used == 0 => write!(out, ", but it uses none of them"),
            None => write!(out, ", and it uses {used} of them"),
            Some(effect) => {
                let (percent, word) =
                    (100.0 * effect, if self.matter() { "and they" } else { "and they hardly" });
                write!(
                    out,
                    ", {word} matter: on made-up rows, {percent:.0}% of the rarer verdicts depend on them"
                )
            }
        }
    }
}

/// Why files cannot give a model or a table its columns. [`Error::inner`] finds it in qmal's error.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ExtractionError {
    /// No feature set has any of the columns, of which this is the first.
    UnknownColumns(String),
    /// Columns that matter cannot be extracted.
    Lacking(LackingColumns),
    /// There is a permission map, but this set has no use for one.
    UnusedMap(FeatureSet),
}

impl fmt::Display for ExtractionError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownColumns(first) => write!(
                out,
                "none of the columns, such as `{first:.120}`, can be extracted from an APK or a PE file; \
                 that needs the names of APIGraph, of EMBER, or of a table that qmal extracted"
            ),
            Self::Lacking(lacking) => {
                write!(out, "{lacking}. Train again with {EXTRACTABLE}, which leaves them out")?;
                if lacking.need_a_map > 0 {
                    write!(
                        out,
                        "; or give {PERMISSION_MAP} a map that has the {} that need one",
                        lacking.need_a_map
                    )?;
                }
                write!(out, "; or go on without them with {ACCEPT_CHANGES}")
            }
            Self::UnusedMap(set) => {
                write!(out, "the features `{set}` have no use for {PERMISSION_MAP}")
            }
        }
    }
}

impl std::error::Error for ExtractionError {}

impl SettingError for ExtractionError {
    fn settings(&self) -> Vec<Setting> {
        match self {
            Self::UnknownColumns(_) => Vec::new(),
            Self::Lacking(_) => vec![EXTRACTABLE, PERMISSION_MAP, ACCEPT_CHANGES],
            Self::UnusedMap(_) => vec![PERMISSION_MAP],
        }
    }
}

impl From<ExtractionError> for Error {
    fn from(error: ExtractionError) -> Self {
        Self::of_settings(error)
    }
}

fn matched(columns: &[Column], map: Option<Arc<PermissionMap>>) -> Result<ColumnMatch> {
    let first = || columns.first().map(|it| printable(it.name()).into()).unwrap_or_default();
    ColumnMatch::of(columns, map).ok_or_else(|| ExtractionError::UnknownColumns(first()).into())
}

/// The data with only those columns that can be extracted from a file, so that a model of it applies to
/// files as it does to the table.
///
/// ```
/// use qmal::core::Dataset;
///
/// let data = Dataset::labelled(vec![vec![1.0, 7.0]], ["malware"])?;
/// let data = data.with_columns(["activitylist_.main", "downloads"])?;
/// assert_eq!(qmal::extractable_columns(data, None)?.ncols(), 1);
/// # Ok::<(), qmal::core::Error>(())
/// ```
pub fn extractable_columns(data: Dataset, map: Option<Arc<PermissionMap>>) -> Result<Dataset> {
    let found = matched(data.columns(), map)?;
    let kept =
        Vec::from_iter((0..data.ncols()).filter(|at| found.lacking().binary_search(at).is_err()));
    let columns = Vec::from_iter(kept.iter().map(|&at| data.columns()[at].clone()));
    let features = data.features().select_columns(&kept)?;
    data.with_features(features, columns)
}

impl<M: Model, S: Transform> FittedPipeline<M, S> {
    /// What makes this model's rows of APKs or PE files.
    ///
    /// Unless changes are accepted, it fails with an [`ExtractionError`] if columns that
    /// [matter](LackingColumns::matter) cannot be extracted.
    pub fn extractor(
        &self,
        map: Option<Arc<PermissionMap>>,
        accept_changes: bool,
        context: &Context,
    ) -> Result<ModelExtractor> {
        let (all, columns) = (self.columns(), matched(self.columns(), map)?);
        let (lacking, mut used) = (columns.lacking(), self.used_columns());
        let Some(&first) = lacking.first() else {
            return Ok(ModelExtractor { columns, missing: Vec::new(), lacking: None });
        };
        used.sort_unstable();
        let needed =
            Vec::from_iter(lacking.iter().copied().filter(|at| used.binary_search(at).is_ok()));
        let (mut missing, mut effect) = (needed.clone(), needed.is_empty().then_some(0.0));
        if let Some(profile) = self.input_profile().filter(|_| !needed.is_empty()) {
            missing.retain(|&at| {
                2 * profile.column(at).non_zeros + profile.column(at).missing >= profile.rows
            });
            let columns =
                probe::Columns { width: all.len(), used: &used, lacking, missing: &missing };
            effect = Some(probe::effect(self, profile, &columns, context)?);
        }
        let found = LackingColumns {
            count: lacking.len(),
            total: all.len(),
            used: needed.len(),
            need_a_map: lacking
                .iter()
                .filter(|&&at| ColumnMatch::needs_permission_map(&all[at]))
                .count(),
            example: printable(&all[*needed.first().unwrap_or(&first)].to_string()).into(),
            effect,
        };
        if found.matter() && !accept_changes {
            return Err(ExtractionError::Lacking(found).into());
        }
        Ok(ModelExtractor { columns, missing, lacking: Some(found) })
    }
}

impl ModelExtractor {
    /// What makes the features.
    pub fn extractor(&self) -> &Extractor {
        self.columns.extractor()
    }

    /// The model's columns that no file can fill, if there are any.
    pub fn lacking(&self) -> Option<&LackingColumns> {
        self.lacking.as_ref()
    }

    /// A file's values by the model's ascending columns, and why it can have no verdict, if so.
    pub(crate) fn row(
        &self,
        features: &qmal_extract::Result<NamedValues>,
        check: &RowCheck,
    ) -> (Vec<(usize, f64)>, Option<NoVerdict>) {
        let features = match features {
            Ok(features) => features,
            Err(reason) => return (Vec::new(), Some(NoVerdict::Unreadable(*reason))),
        };
        let mut entries = self.columns.row(features);
        // A set with fixed columns names them even for an app without code.
        let reason = match features.iter().all(|&(_, value)| value == 0.0) {
            true => check.check_names(0, 0),
            false => check.check_names(entries.len(), features.len() - entries.len()),
        };
        entries.extend(self.missing.iter().map(|&column| (column, f64::NAN)));
        entries.sort_by_key(|&(column, _)| column);
        (entries, reason)
    }
}
