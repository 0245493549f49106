//! H on every qubit of a group whose state is symmetric: a Krawtchouk transform.

use std::f64::consts::LN_2;

use ndarray::{Array2, ArrayView2, s};
use qmal_core::{Error, Result};
use qmal_linalg::{Update, multiply};
use statrs::function::factorial::ln_binomial;

use super::vectorised;

/// An entry that would underflow is held this many powers of two too large, once or several times.
const LIFT: i32 = 500;
/// The rows between two looks at the lifted entries, which cannot overflow so soon.
const ROWS_PER_LOOK: usize = 8;

/// Transforms each row of `amplitudes`. Its columns are those of `first`, `first + 1` and more ones
/// among `size` qubits, and the rest are 0. The result has a column for each number of ones.
pub(super) fn hadamard(
    size: usize,
    first: usize,
    amplitudes: ArrayView2<'_, f64>,
) -> Result<Array2<f64>> {
    // The matrix's second half mirrors its first, but for the sign of the odd inputs.
    let half = size / 2 + 1;
    let of_parity = |parity: usize| {
        let skipped = ((first + parity) % 2).min(amplitudes.ncols());
        let inputs = Vec::from_iter((first + skipped..first + amplitudes.ncols()).step_by(2));
        let mut output = Array2::zeros((amplitudes.nrows(), half));
        if !inputs.is_empty() {
            let (part, matrix) = (amplitudes.slice(s![.., skipped..;2]), first_half(size, &inputs));
            multiply(output.view_mut(), Update::Overwrite, part, matrix.t())
                .map_err(Error::other)?;
        }
        Result::<_>::Ok(output.into_raw_vec_and_offset().0)
    };
    let (even, odd) = (of_parity(0)?, of_parity(1)?);
    let mut result = Vec::with_capacity(amplitudes.nrows() * (size + 1));
    for (even, odd) in even.chunks(half).zip(odd.chunks(half)) {
        result.extend((0..half).map(|at| even[at] + odd[at]));
        result.extend((0..size + 1 - half).rev().map(|at| even[at] - odd[at]));
    }
    Array2::from_shape_vec((amplitudes.nrows(), size + 1), result).map_err(Error::other)
}

/// The matrix's rows up to the middle, in the columns `inputs`.
///
/// Column `j` is the eigenvector of the total X with the eigenvalue `size - 2j`. Its recurrence is
/// stable towards the middle, where the entries are largest.
fn first_half(size: usize, inputs: &[usize]) -> Array2<f64> {
    let eigenvalues = Vec::from_iter(inputs.iter().map(|&ones| size as f64 - 2.0 * ones as f64));
    let first_entry = |&ones: &usize| {
        let exponent = (ln_binomial(size as u64, ones as u64) / LN_2 - size as f64) / 2.0;
        let lifts = (-exponent / f64::from(LIFT)) as i32;
        ((exponent + f64::from(lifts * LIFT)).exp2(), lifts)
    };
    let (mut here, mut lifts): (Vec<_>, Vec<_>) = inputs.iter().map(first_entry).unzip();
    let mut before = vec![0.0; inputs.len()];
    let mut matrix = Array2::zeros((size / 2 + 1, inputs.len()));
    let link = |row: usize| ((row * (size + 1 - row)) as f64).sqrt();
    vectorised(
        #[inline(always)]
        || {
            for (row, out) in matrix.outer_iter_mut().filter_map(|out| out.into_slice()).enumerate()
            {
                if row % ROWS_PER_LOOK == 0 {
                    for ((here, before), lifts) in here.iter_mut().zip(&mut before).zip(&mut lifts)
                    {
                        if *here > 1e30 || *here < -1e30 {
                            let drop = 0.5_f64.powi(LIFT);
                            (*here, *before, *lifts) = (*here * drop, *before * drop, *lifts - 1);
                        }
                    }
                }
                for ((out, &here), &lifts) in out.iter_mut().zip(&here).zip(&lifts) {
                    *out = if lifts == 0 { here } else { 0.0 };
                }
                let (back, forward) = (link(row), link(row + 1).recip());
                for ((before, here), eigenvalue) in before.iter_mut().zip(&here).zip(&eigenvalues) {
                    *before = (eigenvalue * here - back * *before) * forward;
                }
                std::mem::swap(&mut here, &mut before);
            }
        },
    );
    matrix
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::hadamard;

    #[test]
    fn twice_is_the_identity_even_where_first_entries_underflow() {
        for (size, first) in [(0, 0), (1, 1), (6, 2), (7, 0), (2600, 0), (2601, 2599)] {
            let there = hadamard(size, first, Array2::ones((1, 1)).view()).unwrap();
            let back = hadamard(size, 0, there.view()).unwrap();
            for (ones, value) in back.iter().enumerate() {
                assert!(
                    (value - f64::from(ones == first)).abs() < 1e-10,
                    "{size}, {ones}: {value}"
                );
            }
        }
    }
}
