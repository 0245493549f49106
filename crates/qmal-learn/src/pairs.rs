//! Two rows side by side.

use qmal_core::Row;

/// `(column, left value, right value)` wherever one of two rows is not 0, by ascending column.
///
/// ```
/// use qmal_core::Row;
///
/// let cells = qmal_learn::pair_cells(Row::Dense(&[1.0, 0.0, 0.0]), Row::Dense(&[2.0, 0.0, 3.0]));
/// assert_eq!(cells.collect::<Vec<_>>(), [(0, 1.0, 2.0), (2, 0.0, 3.0)]);
/// ```
pub fn pair_cells<'a>(left: Row<'a>, right: Row<'a>) -> impl Iterator<Item = (usize, f64, f64)> {
    let (mut left, mut right) = (left.non_zeros().peekable(), right.non_zeros().peekable());
    std::iter::from_fn(move || {
        let column = left.peek().into_iter().chain(right.peek()).map(|cell| cell.0).min()?;
        let here = |cell: &(usize, f64)| cell.0 == column;
        let value = |cell: Option<(usize, f64)>| cell.map_or(0.0, |cell| cell.1);
        Some((column, value(left.next_if(here)), value(right.next_if(here))))
    })
}
