//! Weighted sums of kernel rows, which update residuals in a fit and give margins in a prediction.

/// Runs an `#[inline(always)]` closure with the widest instructions that the processor has.
///
/// The bound matters: any other kind of closure is called through a shim that lacks them.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Adds `weight * row` for each of `terms` to `sums`, strictly in order, so that the result does
/// not depend on how the terms are split among calls. Rows are at least as long as `sums`.
pub(super) fn add_rows<'a>(sums: &mut [f64], terms: impl Iterator<Item = (f64, &'a [f64])>) {
    let length = sums.len();
    let terms: Vec<_> = terms.collect();
    let (fours, rest) = terms.as_chunks::<4>();
    vectorised(
        #[inline(always)]
        || {
            for four in fours {
                let weights = four.map(|(weight, _)| weight);
                let rows = four.map(|(_, row)| &row[..length]);
                for (at, sum) in sums.iter_mut().enumerate() {
                    *sum = (0..4).fold(*sum, |sum, term| sum + weights[term] * rows[term][at]);
                }
            }
            for &(weight, row) in rest {
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
            }
        },
    );
}
