//! The training rows, binned and stored by column, with each distinct row once.

use qmal_core::{Context, Dataset, DistinctRows, Error, Result, Seed, Supervised};
use rayon::prelude::*;

use super::bins::{bin_columns, binning_bytes};
use super::column::BinnedColumn;
use super::criterion::Rounding;

/// Bins are numbered in 16 bits.
pub(crate) const MOST_BINS: usize = 1 << 16;
/// What a fit holds for each row beside its bins: labels, weights, gradients and the like.
const BYTES_PER_ROW: usize = 128;

/// The labelled rows of a data set. Trees grow on a [`Table`](super::Table) of its columns.
pub(crate) struct Binned {
    /// The columns that vary: flags (two bins) first, then other sparse columns, then dense ones.
    pub(super) columns: Vec<BinnedColumn>,
    /// The number of features, constant ones included.
    pub(crate) width: usize,
    /// Each row's class.
    pub(crate) labels: Vec<usize>,
    /// Each row's weight, with that of its duplicates.
    pub(crate) weights: Vec<f64>,
    /// For each labelled row of the data set, the row that stands for it and its own weight.
    pub(crate) originals: Vec<(usize, f64)>,
    pub(crate) class_count: usize,
}

impl Binned {
    /// Refuses a number of bins or a data set that [`Binned::new`] cannot take.
    pub(crate) fn check(data: &Dataset, max_bins: usize, context: &Context) -> Result<()> {
        if !(2..=MOST_BINS).contains(&max_bins) {
            return Err(Error::parameter("max_bins", max_bins, format!("from 2 to {MOST_BINS}")));
        }
        let listed = data.features().as_sparse().map_or(0, |matrix| matrix.columns().len());
        let most = listed.max(data.nrows()).max(data.ncols());
        if most >= 1 << 31 {
            let what = "the number of rows, columns or values of a sparse table";
            return Err(Error::parameter(what, most, "below 2^31"));
        }
        // The cube of a sum of weights must stay within the range of f64.
        let labelled = data.labelled_rows();
        let total: f64 = labelled.iter().map(|&row| data.weight(row)).sum();
        if total > 0.0 && !(1e-50..=1e50).contains(&total) {
            let total = format!("{total:e}");
            return Err(Error::parameter("the sum of the weights", total, "from 1e-50 to 1e50"));
        }
        let is_copied = labelled.len() < data.nrows() && !data.features().is_single();
        let copy =
            if is_copied { data.features().bytes() / data.nrows() * labelled.len() } else { 0 };
        let bytes = binning_bytes(data.features(), max_bins)
            + (copy + data.nrows() * BYTES_PER_ROW) as u128;
        Ok(context.budget().require("the binned table of a tree model", bytes)?)
    }

    /// Bins the labelled rows of `data`, which has passed [`Binned::check`].
    pub(crate) fn new(data: &Dataset, max_bins: usize) -> Result<Self> {
        let Supervised { features, labels, weights, class_count, .. } = Supervised::new(data)?;
        let mut columns = bin_columns(&features, &weights, max_bins);
        columns.sort_by_key(|column| (column.is_dense(), !column.is_flag()));

        let (kept, row_of) = distinct_rows(&columns, &labels);
        let mut places = vec![None; labels.len()];
        kept.iter().zip(0..).for_each(|(&row, place)| places[row] = Some(place));
        columns.par_iter_mut().for_each(|column| column.keep(&kept, &places));

        let rounding = Rounding::for_total(weights.iter().sum());
        let rounded = weights.iter().map(|&weight| rounding.positive(weight));
        let originals: Vec<_> = row_of.into_iter().zip(rounded).collect();
        let mut weights = vec![0.0; kept.len()];
        originals.iter().for_each(|&(row, weight)| weights[row] += weight);
        let labels = kept.iter().map(|&row| labels[row]).collect();
        Ok(Self { columns, width: features.ncols(), labels, weights, originals, class_count })
    }

    /// The number of distinct rows.
    pub(crate) fn nrows(&self) -> usize {
        self.labels.len()
    }

    /// The number of features that vary.
    pub(crate) fn varying_width(&self) -> usize {
        self.columns.len()
    }

    /// The number of columns in which histograms sum every row.
    pub(crate) fn dense_count(&self) -> usize {
        self.columns.len() - self.columns.partition_point(|column| !column.is_dense())
    }

    /// The mean number of places at which a column can be cut.
    pub(crate) fn cuts_per_column(&self) -> f64 {
        let cuts: usize = self.columns.iter().map(|column| column.ranges.len() - 1).sum();
        cuts.max(1) as f64 / self.columns.len().max(1) as f64
    }

    pub(crate) fn bytes(&self) -> usize {
        let columns: usize = self.columns.iter().map(BinnedColumn::bytes).sum();
        columns + self.originals.len() * BYTES_PER_ROW
    }
}

/// One of each set of rows with equal bins and label, and each row's place among those kept.
///
/// Rows are told apart by a sum of 128 random bits for each of their bins, which can be taken
/// column by column. Among 2^31 rows, two different ones share it with probability 2^-67.
fn distinct_rows(columns: &[BinnedColumn], labels: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let (mut sums, mut lengths) = (vec![0_u128; labels.len()], vec![0_u32; labels.len()]);
    let (mut seed, mut bits) = (Seed::default(), Vec::new());
    for column in columns {
        bits.clear();
        bits.extend(column.ranges.iter().map(|_| {
            seed = seed.nth(0);
            u128::from(seed.value()) << u64::BITS | u128::from(seed.nth(1).value())
        }));
        column.for_each_uncommon(|row, bin| sums[row] = sums[row].wrapping_add(bits[bin]));
        if !column.is_dense() {
            column.for_each_uncommon(|row, _| lengths[row] += 1);
        }
    }
    let DistinctRows { first, group_of } = DistinctRows::of(labels.iter().zip(&sums));
    // With rows in order of length, the branch that ends each row's loop is predictable.
    let mut kept = first;
    kept.sort_by_key(|&row| lengths[row]);
    let mut place_of = vec![0; kept.len()];
    kept.iter().enumerate().for_each(|(place, &row)| place_of[group_of[row]] = place);
    (kept, group_of.into_iter().map(|group| place_of[group]).collect())
}
