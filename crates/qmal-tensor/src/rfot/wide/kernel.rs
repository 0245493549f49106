//! The vector loops over a wide tensor's cells. A cell's result does not depend on those beside it.

use ndarray::Array2;

use super::MAX_WIDE_ORDER;

/// So many of a cell's numbers stay in registers while its modes pass. It is the default rank.
const LANES: usize = 24;
/// So many cells pass their modes side by side, so that none waits for its own last product.
const ABREAST: usize = 4;

/// A row of terms for each mode, and a last one for a cell that has run out of far modes.
#[repr(align(64))]
struct Terms([[f32; LANES]; MAX_WIDE_ORDER + 1]);

/// Writes into `all`, for one cell after another, `start` joined with the rows of `by_mode` of the
/// modes in whose far bin the cell is. Joining with `neutral` must change nothing.
pub(super) fn fold_far_modes(
    cells: &[u64],
    (start, by_mode): (&[f32], &Array2<f32>),
    (neutral, join): (f32, impl Fn(f32, f32) -> f32),
    all: &mut Vec<f32>,
) {
    let (rank, by_mode) = (start.len(), by_mode.as_standard_layout());
    let by_mode = by_mode.as_slice().expect("the layout is standard");
    all.resize(cells.len() * rank, 0.0);
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for first in (0..rank).step_by(LANES) {
                let count = LANES.min(rank - first);
                let (mut terms, mut begun) =
                    (Terms([[neutral; LANES]; MAX_WIDE_ORDER + 1]), [neutral; LANES]);
                copy_lanes(&start[first..], &mut begun, count);
                for (terms, row) in terms.0.iter_mut().zip(by_mode.chunks_exact(rank)) {
                    copy_lanes(&row[first..], terms, count);
                }
                for (cells, all) in cells.chunks(ABREAST).zip(all.chunks_mut(ABREAST * rank)) {
                    let mut far: [u64; ABREAST] =
                        std::array::from_fn(|at| cells.get(at).copied().unwrap_or(0));
                    let mut held = [begun; ABREAST];
                    while far.iter().fold(0, |any, far| any | far) != 0 {
                        for (held, far) in held.iter_mut().zip(&mut far) {
                            let terms = &terms.0[far.trailing_zeros() as usize];
                            for lane in 0..LANES {
                                held[lane] = join(held[lane], terms[lane]);
                            }
                            *far &= far.wrapping_sub(1);
                        }
                    }
                    // A copy, so that the running numbers never need an address.
                    for (at, held) in { held }.iter().enumerate().take(cells.len()) {
                        copy_lanes(held, &mut all[at * rank + first..], count);
                    }
                }
            }
        },
    );
}

/// Copies `count` numbers; all the lanes take a few moves, and not a call.
#[inline(always)]
fn copy_lanes(from: &[f32], to: &mut [f32], count: usize) {
    match (from.first_chunk::<LANES>(), to.first_chunk_mut()) {
        (Some(from), Some(to)) if count == LANES => *to = *from,
        _ => to[..count].copy_from_slice(&from[..count]),
    }
}

/// Adds each cell's `loadings` times each class's `weights` to its `votes`. All are stored by rows.
pub(super) fn add_products(loadings: &[f32], weights: &Array2<f32>, votes: &mut [f64]) {
    let ((classes, rank), weights) = (weights.dim(), weights.as_standard_layout());
    let weights = weights.as_slice().expect("the layout is standard");
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || match rank {
            LANES => add_of_rank(loadings, weights, votes, classes, LANES),
            _ => add_of_rank(loadings, weights, votes, classes, rank),
        },
    );
}

#[inline(always)]
fn add_of_rank(loadings: &[f32], weights: &[f32], votes: &mut [f64], classes: usize, rank: usize) {
    for class in 0..classes {
        let weights = &weights[class * rank..][..rank];
        for (loadings, votes) in loadings.chunks_exact(rank).zip(votes.chunks_exact_mut(classes)) {
            votes[class] += f64::from(dot(weights, loadings));
        }
    }
}

/// The inner product, in eight partial sums so that it runs in vector registers.
#[inline(always)]
fn dot(left: &[f32], right: &[f32]) -> f32 {
    let [(left, left_rest), (right, right_rest)] = [left.as_chunks::<8>(), right.as_chunks::<8>()];
    let mut sums = [0.0; 8];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..8 {
            sums[lane] += left[lane] * right[lane];
        }
    }
    // Otherwise the compiler, seeing that the sums are added one by one, also makes them so.
    let sums = std::hint::black_box(sums);
    let rest: f32 = left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum();
    sums.iter().sum::<f32>() + rest
}

#[cfg(test)]
mod tests {
    use qmal_core::Seed;
    use rand::RngExt;

    use super::*;

    #[test]
    fn each_cell_gets_the_product_of_its_far_modes_in_their_order() {
        let (mut rng, mut found) = (Seed::new(1).rng(), Vec::new());
        for (rank, count) in [(1, 1), (24, 9), (23, 4), (25, 6), (48, 3), (63, 7)] {
            let ratios = Array2::from_shape_simple_fn((63, rank), || rng.random_range(0.5..2.0));
            let cells = Vec::from_iter((0..count).map(|at| rng.random::<u64>() >> (1 + 7 * at)));
            let start = ratios.row(5).to_vec();
            fold_far_modes(
                &cells,
                (&start, &ratios),
                (1.0, |left, right| left * right),
                &mut found,
            );
            let expected = Array2::from_shape_fn((count, rank), |(at, component)| {
                let far = (0..63).filter(|mode| cells[at] >> mode & 1 == 1);
                far.fold(start[component], |product, mode| product * ratios[[mode, component]])
            });
            assert_eq!(found, expected.as_slice().unwrap(), "{rank}");
        }
    }
}
