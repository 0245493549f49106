//! What each class looked like in training, for the monitor to compare new rows with.

use std::cmp::Reverse;

use qmal_core::{ColumnSummary, ColumnSums, Dataset, Result, Row, ensure};
use rayon::prelude::*;

/// The most columns that are watched, and the most for all the classes together.
const MOST_COLUMNS: usize = 2048;
const MOST_SUMMARIES: usize = 20_000;
/// The rows are summed in parts of about this many stored values, but in no more parts than this.
const VALUES_PER_PART: usize = 1 << 22;
const MOST_PARTS: usize = 64;

/// It is kept by class, so that it can be mixed to any share of malware.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Reference {
    /// The positions of the watched columns, ascending: those that the model uses, or the commonest.
    pub(super) columns: Vec<usize>,
    pub(super) classes: Vec<ClassReference>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct ClassReference {
    pub(super) rows: usize,
    /// By watched column.
    pub(super) summaries: Vec<ColumnSummary>,
    pub(super) held_out_rows: usize,
    /// Of those rows' [`doubt`].
    pub(super) doubt: ColumnSummary,
}

/// The chance that even the likeliest class is wrong.
pub(super) fn doubt<'a>(probabilities: impl IntoIterator<Item = &'a f64>) -> f64 {
    1.0 - probabilities.into_iter().copied().fold(0.0, f64::max)
}

/// Picks the watched cells out of rows. A missing cell counts as 0, so more of them are a change too.
#[derive(Clone, Debug)]
pub(super) struct Watched {
    /// By the model's column, its place among the watched ones.
    places: Vec<Option<u32>>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Watched {
    pub(super) fn new(watched: &[usize], width: usize) -> Self {
        let place = |column| watched.binary_search(&column).ok().map(|place| place as u32);
        Self { places: (0..width).map(place).collect(), columns: Vec::new(), values: Vec::new() }
    }

    pub(super) fn of(&mut self, row: Row<'_>) -> Row<'_> {
        self.columns.clear();
        self.values.clear();
        for (column, value) in row.non_zeros().filter(|(_, value)| value.is_finite()) {
            if let Some(place) = self.places[column] {
                self.columns.push(place);
                self.values.push(value);
            }
        }
        Row::Sparse { columns: &self.columns, values: &self.values }
    }
}

impl Reference {
    /// `doubts` has the true class and the doubt of each held-out row. It costs two passes over the
    /// non-zero values.
    pub(super) fn of(data: &Dataset, mut columns: Vec<usize>, doubts: &[(usize, f64)]) -> Self {
        let (rows, count) = (data.labelled_rows(), data.classes().count());
        let most = MOST_COLUMNS.min(MOST_SUMMARIES / count.max(1));
        let parts = (data.features().stored_count() / VALUES_PER_PART).clamp(1, MOST_PARTS);
        let parts = rows.par_chunks(rows.len().div_ceil(parts).max(1));
        if columns.len() > most {
            let non_zeros = parts.clone().map(|rows| count_non_zeros(data, rows));
            let add = |left: Vec<_>, right| left.iter().zip(right).map(|(a, b)| a + b).collect();
            let non_zeros = non_zeros.reduce(|| vec![0; data.ncols()], add);
            columns.sort_by_key(|&column| Reverse(non_zeros[column]));
            columns.truncate(most);
        }
        columns.sort_unstable();

        let no_rows = vec![(0, ColumnSums::new(columns.len())); count];
        let sum = |rows: &[usize]| {
            let (mut watched, mut sums) = (Watched::new(&columns, data.ncols()), no_rows.clone());
            for (row, class) in rows.iter().filter_map(|&row| Some((row, data.labels()[row]?))) {
                sums[class].0 += 1;
                sums[class].1.add(watched.of(data.features().row(row)));
            }
            sums
        };
        // Adding the parts in order rounds the same way on any number of threads.
        let mut sums = no_rows.clone();
        for part in parts.map(sum).collect::<Vec<_>>() {
            for (class, more) in sums.iter_mut().zip(part) {
                class.0 += more.0;
                class.1.merge(&more.1);
            }
        }
        let of_class = |(class, (rows, sums)): (usize, (usize, ColumnSums))| {
            let own = doubts.iter().filter(|&&(truth, _)| truth == class);
            let as_rows = own.clone().map(|(_, doubt)| Row::Dense(std::slice::from_ref(doubt)));
            let (held_out_rows, doubt) = (own.count(), ColumnSummary::of_rows(1, as_rows)[0]);
            ClassReference { rows, summaries: sums.summaries(), held_out_rows, doubt }
        };
        Self { classes: sums.into_iter().enumerate().map(of_class).collect(), columns }
    }

    pub(super) fn check(&self) -> Result<()> {
        let rises = self.columns.is_sorted_by(|left, right| left < right);
        ensure::well_formed("reference", rises, "its columns do not rise")?;
        self.classes.iter().try_for_each(|class| {
            ensure::length("summaries of columns", self.columns.len(), class.summaries.len())
        })
    }
}

/// By column, among these rows.
fn count_non_zeros(data: &Dataset, rows: &[usize]) -> Vec<usize> {
    let mut counts = vec![0; data.ncols()];
    for &row in rows {
        data.features().row(row).non_zeros().for_each(|(column, _)| counts[column] += 1);
    }
    counts
}
