//! Drawing the rows among which a tree looks for its splits.

use qmal_core::Seed;

use crate::trees::grow::Rounding;

/// A round that would put this many values into its first histograms looks at every row.
const ROUND_VALUES: usize = 1 << 21;
/// However large a round is, it looks at one row in this many, and each tree at this many rows.
const LARGEST_THINNING: usize = 8;
const LEAST_ROWS: usize = 1000;

/// The rows that each of a round's `trees` should draw, if each row falls in so many `cells`.
pub(super) fn usual_size(rows: usize, cells: usize, trees: usize) -> usize {
    let of_round = (ROUND_VALUES / cells.max(1)).max(rows / LARGEST_THINNING);
    (of_round / trees).max(LEAST_ROWS)
}

/// Draws at most `size` rows, each with a probability in proportion to its gradient or else 1, and
/// divides its pair by that. Sums over the sample then estimate those over all rows, and rows that
/// are already well fitted cost little.
///
/// Returns the rows, and their pairs as they were.
pub(super) fn draw(
    pairs: &mut [[f64; 2]],
    size: usize,
    rounding: Rounding,
    seed: Seed,
) -> (Vec<u32>, Vec<[f64; 2]>) {
    // Sums of rounded values are exact in any order, so four can run side by side.
    let (fours, rest) = pairs.as_chunks::<4>();
    let add = |sums: [f64; 4], four: &[[f64; 2]; 4]| {
        std::array::from_fn(|at| sums[at] + four[at][0].abs())
    };
    let total: f64 =
        fours.iter().fold([0.0; 4], add).into_iter().chain(rest.iter().map(|[g, _]| g.abs())).sum();
    let (mut rows, mut originals) = (Vec::with_capacity(size), Vec::with_capacity(size));
    if total == 0.0 {
        return (rows, originals);
    }
    // The rows lie along a line, each as long as its gradient, and those at equal steps are drawn.
    let step = total / size as f64;
    let mut left = step * (seed.value() >> 11) as f64 / (1_u64 << 53) as f64;
    for (row, pair) in (0..).zip(pairs) {
        let length = if pair[0].abs() < step { pair[0].abs() } else { step };
        left -= length;
        if left < 0.0 {
            left += step;
            rows.push(row);
            originals.push(*pair);
            let [g, h] = pair.map(|value| value * (step / length));
            *pair = [rounding.nearest(g), rounding.positive(h)];
        }
    }
    (rows, originals)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_has_the_large_gradients_and_estimates_the_sums() {
        let pair = |row: u32| {
            if row.is_multiple_of(500) { [-64.0, 1.0] } else { [f64::from(row % 7) / 8.0, 0.25] }
        };
        let all = Vec::from_iter((0..5000).map(pair));
        let mut pairs = all.clone();
        let (rows, originals) = draw(&mut pairs, 400, Rounding::for_total(1e4), Seed::new(1));
        assert!((250..=400).contains(&rows.len()));
        assert!((0..5000).step_by(500).all(|row| rows.contains(&row)));
        assert_eq!(originals, Vec::from_iter(rows.iter().map(|&row| pair(row))));
        let estimate: f64 = rows.iter().map(|&row| pairs[row as usize][0]).sum();
        assert!((estimate - all.iter().map(|[g, _]| g).sum::<f64>()).abs() < 7.0);
    }
}
