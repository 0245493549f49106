//! The columns in which novelty is measured, each on a scale from 0 to 1.

use rayon::prelude::*;

use super::Class;
use crate::Row;
use crate::drift::asinh;

const MOST_AXES: usize = 512;
/// The axes are chosen on about this many cells that are not 0, at most.
const MOST_CELLS: usize = 1 << 21;
/// The columns that are judged at once, of which only the best are kept.
const COLUMNS_AT_ONCE: usize = 1 << 14;
/// The squared weight of a column that tells no class from another. A new class may differ there.
const LEAST_WEIGHT: f64 = 0.02;

/// A column as `asinh((x - least) / unit)`, stretched so that training's values span 0 to 1.
///
/// That tames counts with long tails, and still grows beyond the values that training had.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Axis {
    pub(crate) column: usize,
    pub(crate) least: f64,
    /// The median step from `least`, among the values above it.
    pub(crate) unit: f64,
    pub(crate) greatest: f64,
    /// Where a missing cell lies.
    pub(crate) mean: f32,
    pub(crate) weight: f32,
}

impl Axis {
    pub(super) fn is_sound(&self) -> bool {
        let numbers = [self.least, self.greatest, self.unit, self.mean.into(), self.weight.into()];
        numbers.iter().all(|number| number.is_finite())
            && self.unit > 0.0
            && self.greatest > self.least
    }

    fn position(&self, value: f64) -> f32 {
        // Halves keep the difference of two huge values finite.
        let stretched = |value: f64| asinh((value / 2.0 - self.least / 2.0) / self.unit * 2.0);
        match value {
            _ if value == self.least => 0.0,
            _ if value == self.greatest => 1.0,
            _ if value.is_nan() => self.mean,
            _ => match stretched(value) / stretched(self.greatest) {
                position if position.is_nan() => 1.0,
                position => position.clamp(-1e3, 1e3) as f32,
            },
        }
    }

    /// The axis of a column, from the class and the value of each of its cells that is not 0, with
    /// how much it adds to the distances between rows. A constant column has none.
    fn of(column: usize, cells: &[(usize, f64)], classes: &[Class<'_>]) -> Option<(Self, f64)> {
        let rows: usize = classes.iter().map(|class| class.rows.len()).sum();
        let zeros = rows - cells.len();
        let mut values: Vec<_> =
            cells.iter().map(|cell| cell.1).filter(|value| value.is_finite()).collect();
        values.extend((zeros > 0).then_some(0.0));
        values.sort_unstable_by(f64::total_cmp);
        let (least, greatest) = (*values.first()?, *values.last()?);
        let above = &values[values.partition_point(|&value| value == least)..];
        let unit = (above.get(above.len() / 2)? - least).min(f64::MAX);
        let axis = Self { column, least, unit, greatest, mean: 0.0, weight: 1.0 };

        // Each class's count, sum and sum of squares. Every row starts out as a 0.
        let zero = if zeros > 0 { f64::from(axis.position(0.0)) } else { 0.0 };
        let start =
            |class: &Class<'_>| [1.0, zero, zero * zero].map(|x| x * class.rows.len() as f64);
        let mut sums: Vec<_> = classes.iter().map(start).collect();
        for &(class, value) in cells {
            let (count, position) =
                if value.is_finite() { (1.0, axis.position(value).into()) } else { (0.0, 0.0) };
            let [rows, sum, squares] = &mut sums[class];
            *rows += count - 1.0;
            *sum += position - zero;
            *squares += position * position - zero * zero;
        }
        let seen = || sums.iter().zip(classes).filter(|(sums, _)| sums[0] > 0.0);
        let average = |of: fn(&[f64; 3]) -> f64| {
            let total: f64 = seen().map(|(sums, class)| class.share * of(sums)).sum();
            total / seen().map(|(_, class)| class.share).sum::<f64>()
        };
        let mean = average(|[rows, sum, _]| sum / rows);
        let between = (average(|[rows, sum, _]| (sum / rows).powi(2)) - mean * mean).max(0.0);
        let total = (average(|[rows, _, squares]| squares / rows) - mean * mean).max(f64::EPSILON);
        // The share of the variance that the classes explain.
        let weight = between / total + LEAST_WEIGHT;
        Some((Self { mean: mean as f32, weight: weight.sqrt() as f32, ..axis }, weight * total))
    }
}

/// Those of `columns` that add most to the distances between the rows of the `classes`.
pub(super) fn choose(classes: &[Class<'_>], columns: &[usize]) -> Vec<Axis> {
    let rows = classes.iter().flat_map(|class| &class.rows);
    let step = rows.map(|row| row.non_zeros().count()).sum::<usize>().div_ceil(MOST_CELLS).max(1);
    let thinned = classes
        .iter()
        .map(|class| Class { rows: class.rows.iter().step_by(step).copied().collect(), ..*class });
    let classes = &Vec::from_iter(thinned);

    let (starts, cells) = by_column(classes, columns.iter().max().map_or(0, |last| last + 1));
    let axis = |&column: &usize| match &cells[starts[column]..starts[column + 1]] {
        [] => None,
        cells => Axis::of(column, cells, classes),
    };
    let mut best: Vec<(Axis, f64)> = Vec::new();
    for columns in columns.chunks(COLUMNS_AT_ONCE) {
        best.par_extend(columns.par_iter().filter_map(axis));
        best.sort_unstable_by(|left, right| {
            right.1.total_cmp(&left.1).then(left.0.column.cmp(&right.0.column))
        });
        best.dedup_by_key(|(axis, _)| axis.column);
        best.truncate(MOST_AXES);
    }
    let mut axes: Vec<_> = best.into_iter().map(|(axis, _)| axis).collect();
    axes.sort_unstable_by_key(|axis| axis.column);
    axes
}

/// Where each of the first `width` columns starts, and the class and value of each of their cells.
fn by_column(classes: &[Class<'_>], width: usize) -> (Vec<usize>, Vec<(usize, f64)>) {
    let each_cell = |visit: &mut dyn FnMut(usize, (usize, f64))| {
        for (number, class) in classes.iter().enumerate() {
            let cells = class.rows.iter().flat_map(|row| row.non_zeros());
            cells.filter(|cell| cell.0 < width).for_each(|cell| visit(cell.0, (number, cell.1)));
        }
    };
    // Each start is one place late until the cells have been placed.
    let mut starts = vec![0; width + 2];
    each_cell(&mut |column, _| starts[column + 2] += 1);
    (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    let mut cells = vec![(0, 0.0); starts[width + 1]];
    each_cell(&mut |column, cell| {
        cells[starts[column + 1]] = cell;
        starts[column + 1] += 1;
    });
    (starts, cells)
}

/// Overwrites `point` with the row's weighted position on each axis.
pub(super) fn place(row: Row<'_>, axes: &[Axis], point: &mut Vec<f32>) {
    point.clear();
    let mut cells = row.non_zeros().peekable();
    point.extend(axes.iter().map(|axis| {
        let value = match row {
            Row::Dense(_) | Row::Single(_) => row.get(axis.column),
            Row::Sparse { .. } => {
                while cells.next_if(|cell| cell.0 < axis.column).is_some() {}
                cells.next_if(|cell| cell.0 == axis.column).map_or(0.0, |cell| cell.1)
            }
        };
        // A value beyond all of training's is new, whatever the column says of the classes.
        let position = axis.position(value);
        position - position.clamp(0.0, 1.0) * (1.0 - axis.weight)
    }));
}
