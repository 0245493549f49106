//! How much a model's verdicts depend on some of its columns.
//!
//! The training rows are gone, so rows are drawn by each column's frequency and range in training. The
//! model classifies them twice, with the columns and without. That works for any kind of model.

use qmal_core::{Context, Features, Model, Predictions, Result, Seed, SparseMatrix};

use crate::input::ENOUGH_VALUES;
use crate::{ColumnProfile, InputProfile};

const ROWS: usize = 2_000;
/// With fewer rows of the rarer verdicts, the scores are better evidence than the verdicts.
const ENOUGH_VERDICTS: usize = 50;

/// Positions among a model's columns, each list ascending.
pub(super) struct Columns<'a> {
    pub width: usize,
    pub used: &'a [usize],
    /// Those that become 0.
    pub lacking: &'a [usize],
    /// Those of them that become missing cells instead.
    pub missing: &'a [usize],
}

/// The verdicts that change, as a share of those that are not the commonest one; at most 1.
pub(super) fn effect(
    model: &dyn Model,
    profile: &InputProfile,
    columns: &Columns<'_>,
    context: &Context,
) -> Result<f64> {
    let mut rows = vec![Vec::new(); ROWS];
    for &column in columns.used {
        for (row, value) in draw(column, &profile.column(column), profile.rows) {
            rows[row].push((column, value));
        }
    }
    let predict = |rows: &[Vec<(usize, f64)>]| {
        let mut matrix = SparseMatrix::new(columns.width);
        rows.iter().try_for_each(|row| matrix.push_row(row.iter().copied()))?;
        model.predict(&Features::from(matrix), context)
    };
    let whole = predict(&rows)?;
    for row in &mut rows {
        row.retain(|(column, _)| columns.lacking.binary_search(column).is_err());
        row.extend(columns.missing.iter().map(|&column| (column, f64::NAN)));
        row.sort_by_key(|&(column, _)| column);
    }
    Ok(difference(&whole, &predict(&rows)?).min(1.0))
}

/// The rows in which a column is not 0, with its values. It costs only as much as there are of those.
fn draw(column: usize, seen: &ColumnProfile, training_rows: usize) -> Vec<(usize, f64)> {
    let share = match seen.non_zeros {
        // The profile leaves out a rare column, which had anything up to that many values.
        0 => (ENOUGH_VALUES as f64 / 2.0 / training_rows as f64).min(0.5),
        count => (count as f64 / training_rows as f64).min(1.0),
    };
    let (seed, mut draws) = (Seed::new(0).nth(column), 0);
    let mut uniform = || {
        draws += 1;
        ((seed.nth(draws).value() >> 12) as f64 + 0.5) / (1_u64 << 52) as f64
    };
    let (mut cells, mut row) = (Vec::new(), 0_usize);
    loop {
        row = row.saturating_add((uniform().ln() / (-share).ln_1p()) as usize);
        if row >= ROWS {
            return cells;
        }
        let value = match seen.ones == seen.non_zeros {
            true => 1.0,
            false => seen.smallest * (seen.largest / seen.smallest).powf(uniform()),
        };
        cells.push((row, if seen.fractions == 0 { value.round() } else { value }));
        row += 1;
    }
}

fn difference(whole: &Predictions, without: &Predictions) -> f64 {
    let mut verdicts = whole.labels().to_vec();
    verdicts.sort_unstable();
    let rarer = ROWS - verdicts.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap_or(0);
    let changed = whole.labels().iter().zip(without.labels()).filter(|(a, b)| a != b).count();
    if rarer.max(changed) >= ENOUGH_VERDICTS {
        return changed as f64 / rarer.max(1) as f64;
    }
    let (whole, without) = (whole.scores(), without.scores());
    let mean = whole.sum_axis(ndarray::Axis(0)) / ROWS as f64;
    let (moved, spread) = ((&whole - &without).abs().sum(), (&whole - &mean).abs().sum());
    if moved == 0.0 { 0.0 } else { moved / spread }
}
