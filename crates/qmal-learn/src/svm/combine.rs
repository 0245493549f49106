//! Weighted sums of kernel rows, which update residuals in a fit and give margins in a prediction.

/// Runs an `#[inline(always)]` closure with the widest instructions that the processor has.
///
/// The bound matters: any other kind of closure is called through a shim that lacks them.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Adds `weight * row` for each of `count` terms to `sums`, strictly in order, so that the result does
/// not depend on how the terms are split among calls. Rows are at least as long as `sums`.
///
/// Call it within [`vectorised`].
#[inline(always)]
pub(super) fn add_rows<'a>(
    sums: &mut [f64],
    count: usize,
    term: impl Fn(usize) -> (f64, &'a [f64]),
) {
    let length = sums.len();
    for first in (0..count / 4).map(|four| 4 * four) {
        let four = [term(first), term(first + 1), term(first + 2), term(first + 3)];
        let weights = four.map(|(weight, _)| weight);
        let rows = four.map(|(_, row)| &row[..length]);
        for (at, sum) in sums.iter_mut().enumerate() {
            *sum = (0..4).fold(*sum, |sum, term| sum + weights[term] * rows[term][at]);
        }
    }
    for (weight, row) in (count - count % 4..count).map(term) {
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
    }
}
