//! The values that each column takes.

use std::ops::Range;

use qmal_core::{Context, Dataset, Features, Result, Row};
use rayon::prelude::*;

/// The strips of a dense table that all threads hold at once have one in this many of its columns.
const DENSE_SHARE: usize = 32;
/// But a strip may always have this many cells, and gains nothing from more columns than this.
const LEAST_CELLS: usize = 1 << 18;
const MOST_DENSE_COLUMNS: usize = 32;
/// A sparse table is cut into strips of this many columns, as long as searching every row for each
/// strip costs little.
const SPARSE_COLUMNS: usize = 1 << 13;
const CHEAP_SEARCHES: usize = 16;
/// What a strip holds for a column, and for a cell while the column is sorted and described.
const BYTES_PER_COLUMN: usize = 128;
const BYTES_PER_CELL: usize = 32;
/// A strip may take this much whatever the budget, so that there are never very many.
const LEAST_STRIP_BYTES: usize = 8 << 20;

/// One column's values in no order, each with the weight of one or more rows that have it.
#[derive(Clone, Default)]
pub(crate) struct Values {
    weighted: Vec<(f64, f64)>,
    pub(crate) missing_cells: usize,
    /// The number and total weight of the rows that are non-zero or missing.
    listed: (usize, f64),
}

impl Values {
    /// What `describe` makes of each column. Only a few strips of columns are held at a time.
    pub(crate) fn of_columns<T: Send>(
        data: &Dataset,
        context: &Context,
        describe: impl Fn(Self) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (features, width) = (data.features(), data.ncols());
        if !features.is_finite() {
            features.check_values(|value| !value.is_infinite())?;
        }
        let what = format_args!("describing {width} columns");
        let room = context.reserve(what, size_of::<T>() * width)?.budget().as_bytes();
        let (strips, at_once) = strips(features, room);
        let of_strip = |strip: &Range<usize>| -> Vec<T> {
            Self::of_strip(data, strip.clone()).into_par_iter().map(&describe).collect()
        };
        let groups = strips.par_chunks(strips.len().div_ceil(at_once).max(1));
        let strips: Vec<_> = groups.flat_map_iter(|group| group.iter().map(of_strip)).collect();
        let mut all = Vec::with_capacity(width);
        strips.into_iter().for_each(|strip| all.extend(strip));
        Ok(all)
    }

    fn of_strip(data: &Dataset, strip: Range<usize>) -> Vec<Self> {
        let mut all = vec![Self::default(); strip.len()];
        let (mut rows, mut total_weight, mut cells) = (0, 0.0, Vec::new());
        for (row, values) in data.features().rows().enumerate() {
            let weight = data.weight(row);
            if weight <= 0.0 {
                continue;
            }
            (rows, total_weight) = (rows + 1, total_weight + weight);
            if let Row::Sparse { columns, values } = values {
                let start = columns.partition_point(|&column| (column as usize) < strip.start);
                for (&column, &value) in columns[start..].iter().zip(&values[start..]) {
                    let Some(column) = all.get_mut(column as usize - strip.start) else { break };
                    column.add(value, weight);
                }
            } else {
                cells.resize(strip.len(), 0.0);
                values.copy_columns_to(strip.start, &mut cells);
                all.iter_mut().zip(&cells).for_each(|(column, &value)| column.add(value, weight));
            }
        }
        for column in all.iter_mut().filter(|column| column.listed.0 < rows) {
            column.weighted.push((0.0, (total_weight - column.listed.1).max(0.0)));
        }
        all
    }

    /// Zeros are passed over, and counted at the end.
    #[inline]
    fn add(&mut self, value: f64, weight: f64) {
        if value == 0.0 {
            return;
        }
        self.listed = (self.listed.0 + 1, self.listed.1 + weight);
        match self.weighted.last_mut() {
            _ if value.is_nan() => self.missing_cells += 1,
            // This keeps a 0/1 column at one entry.
            Some(last) if last.0 == value => last.1 += weight,
            _ => self.weighted.push((value, weight)),
        }
    }

    /// Whether there are two different values.
    pub(crate) fn vary(&self) -> bool {
        self.weighted.windows(2).any(|pair| pair[0].0 != pair[1].0)
    }

    /// The lower median, which is always a value that occurs, by selection in linear time.
    pub(crate) fn median(&mut self) -> Option<f64> {
        let weight_of = |values: &[(f64, f64)]| values.iter().map(|value| value.1).sum::<f64>();
        let (mut wanted, mut rest) = (weight_of(&self.weighted) / 2.0, &mut self.weighted[..]);
        loop {
            let middle = rest.len().checked_sub(1)? / 2;
            let (lower, &mut (value, weight), higher) =
                rest.select_nth_unstable_by(middle, |left, right| left.0.total_cmp(&right.0));
            let below = weight_of(lower);
            if below >= wanted && !lower.is_empty() {
                rest = lower;
            } else if below + weight >= wanted || higher.is_empty() {
                return Some(value);
            } else {
                (rest, wanted) = (higher, wanted - below - weight);
            }
        }
    }

    pub(crate) fn sorted(self) -> Distribution {
        let mut weighted_values = self.weighted;
        weighted_values.sort_by(|left, right| left.0.total_cmp(&right.0));
        weighted_values.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 += next.1;
            }
            same
        });
        Distribution { weighted_values }
    }
}

/// The strips of columns, and how many of them fit into `room` bytes at once.
fn strips(features: &Features, room: usize) -> (Vec<Range<usize>>, usize) {
    let (width, most_columns) = (features.ncols(), strip_width(features));
    // By column, the cells that it keeps, unless all fit anyway.
    let mut cells = Vec::new();
    match features.as_sparse() {
        _ if BYTES_PER_COLUMN * width + BYTES_PER_CELL * features.stored_count() <= room => {}
        None => cells = vec![features.nrows(); width],
        // Runs of equal values are one cell.
        Some(_) if features.all_stored(|value| value == 1.0) => {}
        Some(matrix) => {
            cells = vec![0; width];
            matrix.columns().iter().for_each(|&column| cells[column as usize] += 1);
        }
    }
    let most_bytes = (room / 2).max(LEAST_STRIP_BYTES);
    let (mut strips, mut bytes, mut largest) = (Vec::<Range<usize>>::new(), 0, 1);
    for column in 0..width {
        let own = BYTES_PER_COLUMN + BYTES_PER_CELL * cells.get(column).unwrap_or(&0);
        match strips.last_mut() {
            Some(last) if last.len() < most_columns && bytes + own <= most_bytes => last.end += 1,
            _ => {
                strips.push(column..column + 1);
                bytes = 0;
            }
        }
        bytes += own;
        largest = largest.max(bytes);
    }
    (strips, (room / largest).max(1))
}

/// The number of columns that are gathered in one pass over the rows. It changes no result.
fn strip_width(features: &Features) -> usize {
    let (rows, width) = (features.nrows().max(1), features.ncols());
    if features.as_sparse().is_some() {
        let most_strips = CHEAP_SEARCHES.max(features.stored_count() / rows / 2);
        return SPARSE_COLUMNS.max(width.div_ceil(most_strips));
    }
    let share = width / (DENSE_SHARE * rayon::current_num_threads());
    share.max(LEAST_CELLS / rows).clamp(1, MOST_DENSE_COLUMNS)
}

/// One column's distinct values, ascending, each with the weight of the rows that have it.
pub(crate) struct Distribution {
    pub(crate) weighted_values: Vec<(f64, f64)>,
}

impl Distribution {
    /// Each value with the weight of all the values up to and including it.
    pub(crate) fn cumulative(&self) -> impl Iterator<Item = (f64, f64)> {
        self.weighted_values.iter().scan(0.0, |so_far, &(value, weight)| {
            *so_far += weight;
            Some((value, *so_far))
        })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use qmal_core::{MemoryBudget, Seed};
    use rand::RngExt;

    use super::*;

    #[test]
    fn every_strip_and_storage_gives_the_medians_of_a_sort() {
        let (mut rng, width) = (Seed::new(1).rng(), SPARSE_COLUMNS + 50);
        let cells = Array2::from_shape_fn((12, width), |_| rng.random_range(-3..6_i8).into());
        let cells = cells.mapv(|value: f32| if value > 4.0 { f32::NAN } else { value });
        let weights = Vec::from_iter((0..12).map(|_| rng.random_range(0..4_u8)));
        let median_of = |column: ndarray::ArrayView1<'_, f32>| {
            let copies = |(&value, &weight): (&f32, &u8)| vec![f64::from(value); weight.into()];
            let mut values = Vec::from_iter(column.iter().zip(&weights).flat_map(copies));
            values.retain(|value| !value.is_nan());
            values.sort_by(f64::total_cmp);
            values.get(values.len().saturating_sub(1) / 2).copied()
        };
        let expected = Vec::from_iter(cells.columns().into_iter().map(median_of));
        let single = Features::from(cells);
        for features in [single.to_sparse(), single] {
            let data = Dataset::new(features).with_weights(weights.iter().map(|&it| it.into()));
            let (data, tight) = (data.unwrap(), MemoryBudget::bytes(20 * width));
            for context in [Context::default(), Context::default().with_budget(tight)] {
                let medians = Values::of_columns(&data, &context, |mut values| values.median());
                assert_eq!(medians.unwrap(), expected);
            }
        }
    }
}
