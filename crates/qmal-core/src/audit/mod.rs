//! Finds the columns that give the label away.

mod column;
mod target;

use std::fmt;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use self::target::Target;
use crate::error::KEEP;
use crate::{Dataset, Error, Setting, SettingError};

const DROP: Setting = Setting::named("drop");
const KEEP_LEAKS: Setting = Setting::named("keep_leaks");

/// The columns of a data set that predict its label suspiciously well, the strongest first.
///
/// Each column is judged alone, by ROC-AUC: in the order of its values, and in any order by ten-fold
/// cross-validation that keeps copies and the rows of one id together. With many classes it is also
/// judged on goodware against all the others. A column that reaches 0.99 is a leak, and one that
/// reaches 0.9 is a suspect. Data sets of under 200 labelled rows are not judged.
///
/// Columns are screened on a sample of about `8 sqrt(rows)` rows, and the few that pass cost a sort.
/// The data set remembers the result, so a second audit is free.
///
/// ```
/// use ndarray::Array2;
/// use qmal_core::{Audit, Dataset};
///
/// // Goodware has the code 1, and malware 0 or 2.
/// let features = Array2::from_shape_fn((300, 2), |(row, at)| [row % 3, row % 50][at] as f64);
/// let data = Dataset::labelled(features, (0..300).map(|row| row % 3 != 1))?
///     .with_columns(["category", "size"])?;
/// assert_eq!(Audit::of(&data).check().unwrap_err().leaks[0].column, "category");
/// assert!(Audit::of(&data.keeping(["category"])?).check().is_ok());
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Audit {
    /// The columns that give the label away, and that the data set does not [keep](Dataset::keeping).
    pub leaks: Vec<Suspect>,
    /// The columns that nearly do, and those that are kept although they do.
    pub suspects: Vec<Suspect>,
}

/// A column that predicts the label suspiciously well.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Suspect {
    /// Its name.
    pub column: String,
    /// The ROC-AUC that it reaches alone.
    pub roc_auc: f64,
    /// The class taken for goodware, if the figure is for that class against all the others.
    pub goodware: Option<String>,
}

/// A column of the data's source that is not a feature, for [`Audit::including`].
#[derive(Clone, Debug, PartialEq)]
pub struct OtherColumn {
    /// Its name.
    pub name: String,
    /// Each row's value, or NaN if it has none. So are the rows past its end.
    pub values: Vec<f64>,
    /// Whether the values are codes whose order means nothing.
    pub is_categorical: bool,
}

/// Columns give the label away.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "the label is given away by {}; leave out such a column with {DROP}, or name it in {KEEP} if \
     it is known before the label is ({KEEP_LEAKS} keeps them all){}",
    listed(leaks),
    if suspects.is_empty() { String::new() } else { format!(". Also suspect: {}", listed(suspects)) }
)]
#[non_exhaustive]
pub struct LeakError {
    /// The columns that do.
    pub leaks: Vec<Suspect>,
    /// The columns that nearly do.
    pub suspects: Vec<Suspect>,
}

/// A suspect, before it is known whether the user keeps it.
#[derive(Clone, Debug)]
struct Finding {
    suspect: Suspect,
    is_leak: bool,
}

/// What the audit found in a data set's features, once it has run. It is no part of equality.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings(Arc<OnceLock<Vec<Finding>>>);

impl PartialEq for Findings {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Audit {
    /// Judges the features. The indicators of one categorical column are judged as one column.
    pub fn of(data: &Dataset) -> Self {
        Self::including(data, &[])
    }

    /// Judges the features, and `others` against the label alone.
    pub fn including(data: &Dataset, others: &[OtherColumn]) -> Self {
        let remembered = &data.findings().0;
        let targets = match remembered.get() {
            Some(_) if others.is_empty() => Vec::new(),
            _ => Target::all_of(data),
        };
        // Not `get_or_init`, which could deadlock if rayon ran another audit inside this one.
        let mut findings = remembered.get().cloned().unwrap_or_else(|| {
            let findings = judge_features(data, &targets);
            remembered.get_or_init(|| findings).clone()
        });
        // A second label beside the families is meant to tell goodware from them.
        let label = &targets[..targets.len().min(1)];
        findings.par_extend(others.par_iter().filter_map(|other| judge_other(other, label)));
        findings.sort_by(|left, right| right.suspect.roc_auc.total_cmp(&left.suspect.roc_auc));

        let mut audit = Self::default();
        for Finding { suspect, is_leak } in findings {
            let stops = is_leak && !data.keeps(&suspect.column);
            if stops { &mut audit.leaks } else { &mut audit.suspects }.push(suspect);
        }
        audit
    }

    /// Fails if there are leaks. A caller that should only warn can print the error.
    pub fn check(&self) -> Result<(), LeakError> {
        if self.leaks.is_empty() {
            return Ok(());
        }
        Err(LeakError { leaks: self.leaks.clone(), suspects: self.suspects.clone() })
    }
}

fn judge_features(data: &Dataset, targets: &[Target<'_>]) -> Vec<Finding> {
    if targets.is_empty() {
        return Vec::new();
    }
    let (features, columns) = (data.features(), data.columns());
    let mut is_common = vec![false; columns.len()];
    targets.iter().for_each(|target| target.mark_common_features(&mut is_common));
    let mut findings: Vec<_> = (0..columns.len())
        .into_par_iter()
        .filter(|&feature| is_common[feature] && columns[feature].level().is_none())
        .filter_map(|feature| {
            judge(columns[feature].name(), &|row| features.row(row).get(feature), false, targets)
        })
        .collect();
    let categorical = categorical_columns(data);
    findings.par_extend(categorical.par_iter().filter_map(|column| judge_other(column, targets)));
    findings
}

/// The columns that indicators were made from. A row's value is the position of its indicator.
fn categorical_columns(data: &Dataset) -> Vec<OtherColumn> {
    if data.columns().iter().all(|column| column.level().is_none()) {
        return Vec::new();
    }
    let (mut found, mut places) = (Vec::new(), HashMap::default());
    let mut place_of = vec![None; data.ncols()];
    for (feature, column) in data.columns().iter().enumerate() {
        if column.level().is_some() {
            place_of[feature] = Some(*places.entry(column.name()).or_insert_with(|| {
                let (name, values) = (column.name().into(), vec![f64::NAN; data.nrows()]);
                found.push(OtherColumn { name, values, is_categorical: true });
                found.len() - 1
            }));
        }
    }
    for (row, values) in data.features().rows().enumerate() {
        for (feature, _) in values.non_zeros() {
            place_of[feature].inspect(|&place| found[place].values[row] = feature as f64);
        }
    }
    found
}

fn judge_other(column: &OtherColumn, targets: &[Target<'_>]) -> Option<Finding> {
    let value_of = |row: usize| column.values.get(row).copied().unwrap_or(f64::NAN);
    judge(&column.name, &value_of, column.is_categorical, targets)
}

/// A column's first leak, or else the strongest suspicion.
fn judge(
    name: &str,
    value_of: &dyn Fn(usize) -> f64,
    is_categorical: bool,
    targets: &[Target<'_>],
) -> Option<Finding> {
    let findings = targets.iter().filter_map(|target| {
        let (roc_auc, is_leak) = target.judge(value_of, is_categorical)?;
        let suspect = Suspect { column: name.into(), roc_auc, goodware: target.goodware.clone() };
        Some(Finding { suspect, is_leak })
    });
    let is_worse = |next: &Finding, worst: &Finding| {
        !worst.is_leak && (next.is_leak || next.suspect.roc_auc > worst.suspect.roc_auc)
    };
    findings.reduce(|worst, next| if is_worse(&next, &worst) { next } else { worst })
}

impl SettingError for LeakError {
    fn settings(&self) -> Vec<Setting> {
        vec![DROP, KEEP, KEEP_LEAKS]
    }
}

impl From<LeakError> for Error {
    fn from(error: LeakError) -> Self {
        Self::of_settings(error)
    }
}

impl fmt::Display for Suspect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Names come from files, and their control characters would steer a terminal.
        let shown = |name: &str| format!("{name:.120}").replace(char::is_control, "\u{fffd}");
        write!(out, "`{}` (ROC-AUC {:.3} alone", shown(&self.column), self.roc_auc)?;
        if let Some(class) = &self.goodware {
            write!(out, ", for `{}` against the other classes", shown(class))?;
        }
        out.write_str(")")
    }
}

fn listed(suspects: &[Suspect]) -> String {
    const SHOWN: usize = 30;
    let mut parts: Vec<_> = suspects.iter().take(SHOWN).map(Suspect::to_string).collect();
    if suspects.len() > SHOWN {
        parts.push(format!("and {} more", suspects.len() - SHOWN));
    }
    parts.join(", ")
}
