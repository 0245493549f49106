//! New rows between two old ones.

use ndarray::Array2;
use qmal_core::{Dataset, Error, Features, Result, Seed, SparseMatrix};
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
    let steps: Vec<f64> = pairs.iter().map(|_| rng.random()).collect();
    let mut between = |step: f64, column: usize, from: f64, to: f64| match bits {
        _ if from == to => from,
        // Unlike `from + step * (to - from)`, this cannot overflow.
        _ if stays_a_bit.get(column) != Some(&true) => (1.0 - step) * from + step * to,
        Bits::Drawn if rng.random_bool(step) => to,
        Bits::Rounded if step > 0.5 => to,
        _ => from,
    };

    let features: Features = if old.as_dense().is_some() {
        let row = |row: usize| &old.stored_values()[row * width..][..width];
        let mut table = Vec::with_capacity((rows + pairs.len()) * width);
        table.extend_from_slice(old.stored_values());
        for (&[own, partner], step) in pairs.iter().zip(steps) {
            let cells = row(own).iter().zip(row(partner)).enumerate();
            table.extend(cells.map(|(column, (&from, &to))| between(step, column, from, to)));
        }
        Array2::from_shape_vec((rows + pairs.len(), width), table).map_err(Error::other)?.into()
    } else {
        let mut table = SparseMatrix::new(width);
        for (&[own, partner], step) in pairs.iter().zip(steps) {
            let cells = pair_cells(old.row(own), old.row(partner));
            table.push_row(
                cells.map(|(column, from, to)| (column, between(step, column, from, to))),
            )?;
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
