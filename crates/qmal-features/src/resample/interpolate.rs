//! New rows between two old ones.

use ndarray::{Array2, s};
use qmal_core::{Dataset, Features, Result, Seed, SparseMatrix};
use qmal_learn::pair_cells;
use rand::RngExt;

use super::rows::Census;

/// What interpolation does to a 0/1 column in which the two rows differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bits {
    /// It becomes a fraction, like any other column. imbalanced-learn does this to floats.
    #[default]
    Fractional,
    /// It takes the nearer row's bit. If all columns are 0/1, each new row copies an old one.
    Rounded,
    /// It is 1 with the fraction as its chance. Rows stay 0/1, are new, and keep their density.
    Drawn,
}

/// The census's rows, then for each `[row, partner]` a new one at a uniform step between the two.
pub(super) fn with_new_rows(
    census: &Census<'_>,
    pairs: &[[usize; 2]],
    bits: Bits,
    seed: Seed,
) -> Result<Dataset> {
    let old = census.data.features();
    let (rows, width) = (old.nrows(), old.ncols());
    let stays_a_bit = if bits == Bits::Fractional { Vec::new() } else { bit_columns(old) };
    let mut rng = seed.rng();
    let mut cells = Vec::new();
    let mut between = |[row, partner]: [usize; 2], cells: &mut Vec<(usize, f64)>| {
        let step: f64 = rng.random();
        cells.extend(pair_cells(old.row(row), old.row(partner)).map(|(column, from, to)| {
            let value = match bits {
                _ if from == to => from,
                // Unlike `from + step * (to - from)`, this cannot overflow.
                _ if stays_a_bit.get(column) != Some(&true) => (1.0 - step) * from + step * to,
                Bits::Drawn if rng.random_bool(step) => to,
                Bits::Rounded if step > 0.5 => to,
                _ => from,
            };
            (column, value)
        }));
    };

    let features: Features = if let Some(dense) = old.as_dense() {
        let mut table = Array2::zeros((rows + pairs.len(), width));
        table.slice_mut(s![..rows, ..]).assign(&dense);
        for (mut new, &pair) in table.slice_mut(s![rows.., ..]).outer_iter_mut().zip(pairs) {
            between(pair, &mut cells);
            cells.drain(..).for_each(|(column, value)| new[column] = value);
        }
        table.into()
    } else {
        let mut table = SparseMatrix::new(width);
        for &pair in pairs {
            between(pair, &mut cells);
            table.push_row(cells.drain(..))?;
        }
        old.stack(&table.into())?
    };
    let sources: Vec<_> = (0..rows).chain(pairs.iter().map(|pair| pair[0])).collect();
    census.derived(&sources, features)
}

/// Whether each column holds only 0 and 1.
fn bit_columns(features: &Features) -> Vec<bool> {
    let mut is_bit = vec![true; features.ncols()];
    let cells = features.rows().flat_map(|row| row.non_zeros());
    cells.for_each(|(column, value)| is_bit[column] &= value == 1.0);
    is_bit
}
