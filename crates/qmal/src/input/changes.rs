//! Columns that no longer hold what they held in training.
//!
//! Drift moves a column's values and makes features commoner or rarer, and must pass. So a column
//! counts as changed only if it is empty, or holds values of another kind.

use std::fmt;

use qmal_core::{Column, Error, Setting, SettingError, printable};

use super::profile::{ColumnProfile, ColumnTally, ENOUGH_VALUES, InputProfile, Tally};
use super::row::{RowCheck, Use};

const ACCEPT_CHANGES: Setting = Setting::named("accept_changes");
/// Fewer new values than this may be odd by chance.
const ENOUGH_NEW_VALUES: usize = 10;
/// A count that was never above 1 in this many rows is taken for a 0/1 column.
const SURELY_A_FLAG: usize = 100;
/// How many times beyond the training range a column's typical value lies in another unit.
const FAR: f64 = 10.0;

/// How a column differs from training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Change {
    /// Every cell is missing, whereas at most 1% were.
    #[error("is empty or absent in every row, but training had it")]
    Empty,
    /// Every value is 0, whereas none was.
    #[error("is 0 in every row, but never was in training")]
    Zero,
    /// Most values are fractions, whereas it held only 0 and 1, or larger whole numbers.
    #[error("holds fractions, but held only whole numbers in training")]
    Fractions,
    /// Most of the non-zero values are not 1, whereas all were.
    #[error("holds other numbers, but held only 0 and 1 in training")]
    NoLongerFlags,
    /// All the non-zero values are 1, whereas none was.
    #[error("holds only 0 and 1, but held other numbers in training")]
    Flags,
    /// The typical value is over ten times the greatest that it held.
    #[error("holds numbers far larger than any in training")]
    Larger,
    /// The typical value is under a tenth of the least that it held.
    #[error("holds numbers far smaller than any in training")]
    Smaller,
}

/// New rows are not what the model was trained on. [`Error::inner`] finds it in qmal's error.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputError {
    /// Columns that the model uses have changed, each given by its name.
    Changed(Vec<(String, Change)>),
    /// Numbered columns each hold what their neighbour held in training.
    Shifted {
        /// One of those columns.
        column: String,
        /// Its neighbour.
        trained_as: String,
    },
}

impl InputError {
    /// The message without the remedy.
    pub(super) fn cause(&self) -> String {
        const SHOWN: usize = 5;
        match self {
            Self::Changed(columns) => {
                let describe =
                    |(name, change): &(String, Change)| format!("column {} {change}", quoted(name));
                let mut parts: Vec<_> = columns.iter().take(SHOWN).map(describe).collect();
                if columns.len() > SHOWN {
                    parts.push(format!("{} more columns differ", columns.len() - SHOWN));
                }
                parts.join("; ")
            }
            Self::Shifted { column, trained_as } => format!(
                "the columns hold other kinds of value than in training, and seem to be shifted by \
                 one: {} looks like training's {}, as when one table counts its columns from 0 and \
                 the other from 1",
                quoted(column),
                quoted(trained_as)
            ),
        }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = self.cause();
        write!(out, "{cause}; correct the rows, or predict them as they are with {ACCEPT_CHANGES}")
    }
}

impl std::error::Error for InputError {}

impl SettingError for InputError {
    fn settings(&self) -> Vec<Setting> {
        vec![ACCEPT_CHANGES]
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        Self::of_settings(error)
    }
}

/// A name from a file, cut short and without the control characters that would steer a terminal.
pub(super) fn quoted(name: &str) -> String {
    format!("`{:.120}`", printable(name))
}

/// All the new rows beside the training rows.
pub(super) struct Comparison<'a> {
    pub columns: &'a [Column],
    pub row_check: &'a RowCheck,
    pub training: &'a InputProfile,
    pub new: &'a Tally,
    /// The columns that a file lacks, ascending.
    pub absent: &'a [usize],
    pub unknown_names: &'a [String],
}

impl Comparison<'_> {
    pub(super) fn check(&self) -> Result<(), InputError> {
        // The zeros of a column that was not read are no evidence.
        if self.absent.iter().all(|&column| self.row_check.uses[column] != Use::Unused) {
            [1, -1].into_iter().try_for_each(|shift| self.check_shift(shift))?;
        }
        let used = (0..self.columns.len()).filter(|&at| self.row_check.uses[at] != Use::Unused);
        let changed = used.filter_map(|at| self.change(at).map(|change| (at, change)));
        let named = Vec::from_iter(
            changed.map(|(at, change)| (self.columns[at].name().to_owned(), change)),
        );
        if named.is_empty() { Ok(()) } else { Err(InputError::Changed(named)) }
    }

    /// The change in a used column, if there are enough new rows to be sure of it.
    fn change(&self, column: usize) -> Option<Change> {
        let rows = self.new.rows;
        // One row can lack any cell.
        if rows < 2 {
            return None;
        }
        let (new, trained) = (&self.new.column(column), self.training.column(column));
        if new.missing == rows {
            let is_sure = trained.missing == 0
                || (rows >= ENOUGH_NEW_VALUES && trained.missing <= self.training.rows / 100);
            return is_sure.then_some(Change::Empty);
        }
        if self.row_check.uses[column] == Use::Level {
            return None;
        }
        if self.absent.binary_search(&column).is_ok() {
            let expected = self.training.share(trained.non_zeros) * rows as f64;
            return (expected >= ENOUGH_NEW_VALUES as f64).then_some(Change::Empty);
        }
        let change = self.kind_change(new, &trained)?;
        let evidence = if change == Change::Zero { rows - new.missing } else { new.non_zeros };
        (evidence >= ENOUGH_NEW_VALUES).then_some(change)
    }

    /// How the `new` values differ in kind from those of a training column, however few they are.
    fn kind_change(&self, new: &ColumnTally, trained: &ColumnProfile) -> Option<Change> {
        let given = self.new.rows - new.missing;
        if trained.non_zeros < ENOUGH_VALUES || given == 0 {
            return None;
        }
        if new.non_zeros == 0 {
            return trained.is_never_zero(self.training.rows).then_some(Change::Zero);
        }
        let is_most = |count: usize| 2 * count > new.non_zeros;
        let typical = new.typical();
        let is_out_of_place = typical < trained.smallest || trained.ones == trained.non_zeros;
        let was_flag = trained.ones == trained.non_zeros && trained.ones >= SURELY_A_FLAG;
        // A rare column's few values say little of its range.
        let is_common = trained.non_zeros >= self.training.rows / 2 && 2 * new.non_zeros >= given;
        let rules = [
            (was_flag && is_most(new.non_zeros - new.ones()), Change::NoLongerFlags),
            (
                trained.fractions == 0 && is_most(new.fractions) && is_out_of_place,
                Change::Fractions,
            ),
            (is_common && trained.ones == 0 && new.ones() == new.non_zeros, Change::Flags),
            (is_common && typical > FAR * trained.largest, Change::Larger),
            (is_common && typical < trained.smallest / FAR, Change::Smaller),
        ];
        rules.into_iter().find_map(|(holds, change)| holds.then_some(change))
    }

    /// Fails if the numbered columns, such as LIBSVM's, fit training's far better `shift` places on.
    ///
    /// A column speaks for the shift if it is unlike itself in training and like its neighbour, and
    /// against it in the opposite case. Drift gives about as much evidence against as for. This
    /// also finds a shift among 0/1 columns, whose values are all of one kind.
    fn check_shift(&self, shift: isize) -> Result<(), InputError> {
        let (mut evidence_for, mut evidence_against, mut example) = (0, 0, None);
        // A rare column beside a rare one fits both ways.
        let common = self.training.columns.iter().map(|each| each.column);
        let mut telling: Vec<_> =
            common.flat_map(|at| [Some(at), at.checked_add_signed(-shift)]).flatten().collect();
        telling.sort_unstable();
        telling.dedup();
        for &at in &telling {
            let Some(name) = self.columns.get(at).and_then(|own| renumbered(own, shift)) else {
                continue;
            };
            let neighbour = (at.checked_add_signed(shift))
                .filter(|&next| self.columns.get(next).is_some_and(|next| next.name() == name))
                .map_or_else(ColumnProfile::default, |next| self.training.column(next));
            let new = &self.new.column(at);
            match (
                self.unlikeness(new, &self.training.column(at)),
                self.unlikeness(new, &neighbour),
            ) {
                (0, weight) => evidence_against += weight,
                (weight, 0) => {
                    evidence_for += weight;
                    if new.non_zeros > 0 && example.is_none() {
                        example = Some((self.columns[at].name().to_owned(), name));
                    }
                }
                _ => {}
            }
        }
        // A shift pushes one column past the end of the model's.
        let end = if shift > 0 { self.columns.first() } else { self.columns.last() };
        let past_end = end.and_then(|end| renumbered(end, -shift));
        evidence_for +=
            2 * usize::from(past_end.is_some_and(|name| self.unknown_names.contains(&name)));
        match example.filter(|_| is_decisive(evidence_for, evidence_against, telling.len())) {
            Some((column, trained_as)) => Err(InputError::Shifted { column, trained_as }),
            None => Ok(()),
        }
    }

    /// 2 if the values are of another kind, 1 if they are non-zero in a clearly other share of the
    /// rows, and otherwise 0.
    fn unlikeness(&self, new: &ColumnTally, trained: &ColumnProfile) -> usize {
        if self.kind_change(new, trained).is_some() {
            return 2;
        }
        let given = (self.new.rows - new.missing) as f64;
        let share = new.non_zeros as f64 / given;
        // A column that is not listed had up to `ENOUGH_VALUES` non-zero values.
        let least = self.training.share(trained.non_zeros);
        let most = self
            .training
            .share(trained.non_zeros.saturating_add(trained.missing).max(ENOUGH_VALUES));
        let nearest = share.min(most).max(least);
        let mean = (share + nearest) / 2.0;
        let standard_error = (mean * (1.0 - mean) / given).sqrt();
        usize::from((share - nearest).abs() > 0.05 + 3.0 * standard_error)
    }
}

/// Whether the evidence for a shift, from this many columns, is more than drift gives by chance.
fn is_decisive(evidence_for: usize, against: usize, columns: usize) -> bool {
    if evidence_for < 4 + 2 * against {
        return false;
    }
    // A sign test at about 3.5 standard deviations, which a narrow table has too few columns to pass.
    let is_significant = (evidence_for - against).pow(2) >= 12 * (evidence_for + against);
    is_significant || (evidence_for >= 4 + 4 * against && 2 * evidence_for >= columns)
}

/// The name `shift` places on from one such as `f7` or `x7`, which formats without names give.
fn renumbered(column: &Column, shift: isize) -> Option<String> {
    let (letter, number) = column.name().split_at_checked(1)?;
    let number = number.parse::<usize>().ok().filter(|_| matches!(letter, "f" | "x"))?;
    Some(format!("{letter}{}", number as i128 + shift as i128))
}
