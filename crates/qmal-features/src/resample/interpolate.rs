//! New rows between two old ones.

use ndarray::Array2;
use qmal_core::{Dataset, Error, Features, Result, Seed, SparseMatrix};
use qmal_learn::pair_cells;
use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::rows::ClassRows;

/// What interpolation does to a 0/1 column in which the two rows differ.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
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

/// The existing rows, then for each `[row, partner]` a new one at a uniform step between the two.
pub(super) fn with_new_rows(
    by_class: &ClassRows<'_>,
    pairs: &[[usize; 2]],
    bits: Bits,
    seed: Seed,
) -> Result<Dataset> {
    let old = by_class.data.features();
    let (rows, width) = (old.nrows(), old.ncols());
    let stays_a_bit = if bits == Bits::Fractional { Vec::new() } else { bit_columns(old) };
    let mut rng = seed.rng();
    let steps: Vec<f64> = pairs.iter().map(|_| rng.random()).collect();
    let stays_a_bit = &stays_a_bit;
    let interpolator = |new: usize| {
        let (step, mut draws) = (steps[new], None);
        move |column: usize, from: f64, to: f64| match bits {
            _ if from == to => from,
            // Unlike `from + step * (to - from)`, this cannot overflow.
            _ if stays_a_bit.get(column) != Some(&true) => (1.0 - step) * from + step * to,
            Bits::Drawn if draws.get_or_insert_with(|| seed.nth(new).rng()).random_bool(step) => to,
            Bits::Rounded if step > 0.5 => to,
            _ => from,
        }
    };

    let features: Features = if old.as_dense().is_some() && width > 0 {
        let row = |row: usize| &old.stored_values()[row * width..][..width];
        let mut table = vec![0.0; (rows + pairs.len()) * width];
        table.par_chunks_mut(width).with_min_len(256).enumerate().for_each(|(at, out)| {
            let Some(new) = at.checked_sub(rows) else { return out.copy_from_slice(row(at)) };
            let ([own, partner], mut between) = (pairs[new].map(row), interpolator(new));
            (0..width)
                .for_each(|column| out[column] = between(column, own[column], partner[column]));
        });
        Array2::from_shape_vec((rows + pairs.len(), width), table).map_err(Error::other)?.into()
    } else {
        let mut table = SparseMatrix::new(width);
        for (new, &[own, partner]) in pairs.iter().enumerate() {
            let (cells, mut between) =
                (pair_cells(old.row(own), old.row(partner)), interpolator(new));
            table.push_row(cells.map(|(column, from, to)| (column, between(column, from, to))))?;
        }
        old.stack(&table.into())?
    };
    let sources: Vec<_> = (0..rows).chain(pairs.iter().map(|pair| pair[0])).collect();
    by_class.derived(&sources, features)
}

/// Whether each column holds only 0 and 1.
fn bit_columns(features: &Features) -> Vec<bool> {
    let mut is_bit = vec![true; features.ncols()];
    let cells = features.rows().flat_map(|row| row.non_zeros());
    cells.for_each(|(column, value)| is_bit[column] &= value == 1.0);
    is_bit
}
