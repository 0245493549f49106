//! The search for a node's best split.

use qmal_core::Seed;

use super::column::{Bin, with_bins};
use super::criterion::Criterion;
use super::histogram::{Histograms, most_bins};
use super::table::{Layout, Table};

/// Rows go left if their bin in `column` is at most `last_left`.
#[derive(Clone, Copy)]
pub(super) struct Split {
    pub(super) column: usize,
    pub(super) last_left: usize,
}

/// Memory that serves one search after another, and that each leaves as it found it.
pub(super) struct Scratch {
    /// The histogram of one column, at zero.
    cells: Vec<f64>,
    /// A bit per cell, at zero.
    occupied: Vec<u64>,
    /// The columns in order.
    columns: Vec<u32>,
    /// Where the columns drawn so far were swapped from.
    draws: Vec<usize>,
}

impl Scratch {
    pub(super) fn new(table: &Table<'_>, histograms: &Histograms<'_>, width: usize) -> Self {
        let bins = most_bins(&table.columns[histograms.column_count..]);
        Self {
            cells: vec![0.0; bins * width],
            occupied: vec![0; bins.div_ceil(64)],
            columns: (0..table.columns.len() as u32).collect(),
            draws: Vec::new(),
        }
    }
}

/// The rows of a node and their sums.
pub(super) struct Search<'a, C: Criterion> {
    pub(super) table: &'a Table<'a>,
    pub(super) rows: &'a [u32],
    /// The histogram of the first `covered` columns. Others are summed when they are tried.
    pub(super) histogram: &'a mut [f64],
    pub(super) covered: usize,
    /// The seed of random cuts, if columns that are not covered offer those.
    pub(super) cut_seed: Option<Seed>,
    pub(super) best: Best<'a, C>,
}

impl<C: Criterion> Search<'_, C> {
    pub(super) fn among_all(mut self, scratch: &mut Scratch) -> Option<Split> {
        for flag in 0..self.table.flag_count {
            self.best.sweep(flag, self.histogram, [(flag, 0)], false);
        }
        for column in self.table.flag_count..self.table.columns.len() {
            self.try_column(column, scratch);
        }
        self.best.split
    }

    /// Tries `count` random columns and, if `persistent`, then more until one has a split.
    pub(super) fn among_random(
        mut self,
        count: usize,
        persistent: bool,
        seed: Seed,
        scratch: &mut Scratch,
    ) -> Option<Split> {
        let width = self.table.columns.len();
        for drawn in 0..width {
            if drawn >= count && (self.best.split.is_some() || !persistent) {
                break;
            }
            let random = seed.nth(drawn).value() >> 32;
            let place = drawn + ((random * (width - drawn) as u64) >> 32) as usize;
            scratch.columns.swap(drawn, place);
            scratch.draws.push(place);
            match scratch.columns[drawn] as usize {
                flag if flag < self.table.flag_count => {
                    self.best.sweep(flag, self.histogram, [(flag, 0)], false);
                }
                column => self.try_column(column, scratch),
            }
        }
        while let Some(place) = scratch.draws.pop() {
            scratch.columns.swap(scratch.draws.len(), place);
        }
        self.best.split
    }

    fn try_column(&mut self, column: usize, scratch: &mut Scratch) {
        let cells = self.table.columns[column].cells.clone();
        let numbered = |bin| (cells.start + bin, bin);
        match &self.table.columns[column].layout {
            // Sweeping from both ends towards the most common bin avoids needing that bin's sums.
            Layout::Sparse { common, .. } => {
                self.best.sweep(column, self.histogram, (0..*common).map(numbered), false);
                let above = (*common..cells.len()).rev();
                self.best.sweep(column, self.histogram, above.map(numbered), false);
            }
            Layout::Dense(_) if column < self.covered => {
                self.best.sweep(column, self.histogram, (0..cells.len()).map(numbered), false);
            }
            Layout::Dense(list) => with_bins!(list, bins => match self.cut_seed {
                Some(seed) => self.try_random_cut(column, bins, seed.nth(column), scratch),
                None => self.sum_and_sweep(column, bins, cells.len(), scratch),
            }),
        }
    }

    /// Tries one cut, drawn evenly from between the lowest and the highest bin of the node's rows.
    fn try_random_cut(
        &mut self,
        column: usize,
        bins: &[impl Bin],
        seed: Seed,
        scratch: &mut Scratch,
    ) {
        let of_rows = self.rows.iter().map(|&row| bins[row as usize].number());
        let (low, high) =
            of_rows.fold((usize::MAX, 0), |(low, high), bin| (low.min(bin), high.max(bin)));
        if low == high {
            return;
        }
        let last_left = low + (seed.value() % (high - low) as u64) as usize;
        let criterion = self.best.criterion;
        for &row in self.rows.iter().filter(|&&row| bins[row as usize].number() <= last_left) {
            criterion.add(criterion.sample(row, 1.0), &mut scratch.cells, 0);
        }
        self.best.sweep(column, &mut scratch.cells, [(0, last_left)], true);
    }

    /// Sums a dense column over the node's rows, and visits only the bins that they may fall in.
    fn sum_and_sweep(
        &mut self,
        column: usize,
        bins: &[impl Bin],
        count: usize,
        scratch: &mut Scratch,
    ) {
        let criterion = self.best.criterion;
        let cells = scratch.cells.as_mut_slice();
        let mut add = |row: u32| {
            let bin = bins[row as usize].number();
            criterion.add(criterion.sample(row, 1.0), cells, bin);
            bin
        };
        if self.rows.len() >= count {
            self.rows.iter().for_each(|&row| _ = add(row));
            return self.best.sweep(column, cells, (0..count).map(|bin| (bin, bin)), true);
        }
        let occupied = &mut scratch.occupied[..count.div_ceil(64)];
        self.rows.iter().map(|&row| add(row)).for_each(|bin| occupied[bin / 64] |= 1 << (bin % 64));
        self.best.sweep(column, cells, drain_bits(occupied).map(|bin| (bin, bin)), true);
    }
}

/// The places of the set bits, which are cleared on the way.
fn drain_bits(words: &mut [u64]) -> impl Iterator<Item = usize> {
    let (mut word, mut next) = (0_u64, 0);
    std::iter::from_fn(move || {
        while word == 0 {
            word = std::mem::take(words.get_mut(next)?);
            next += 1;
        }
        let place = (next - 1) * 64 + word.trailing_zeros() as usize;
        word &= word - 1;
        Some(place)
    })
}

/// The best split so far. Of equal ones it keeps the first.
pub(super) struct Best<'a, C: Criterion> {
    criterion: &'a C,
    total: &'a C::Sums,
    min_cover: f64,
    part: C::Sums,
    score: f64,
    split: Option<Split>,
}

impl<'a, C: Criterion> Best<'a, C> {
    /// No split yet. One must score above `score`, with `min_cover` on each side.
    pub(super) fn new(criterion: &'a C, total: &'a C::Sums, min_cover: f64, score: f64) -> Self {
        Self { criterion, total, min_cover, part: total.clone(), score, split: None }
    }

    /// Moves one cell after another to one side; each step gives the cell and the `last_left` then.
    #[inline(always)]
    fn sweep(
        &mut self,
        column: usize,
        histogram: &mut [f64],
        steps: impl IntoIterator<Item = (usize, usize)>,
        clears_cells: bool,
    ) {
        let mut part = std::mem::take(&mut self.part);
        C::clear(&mut part);
        for (cell, last_left) in steps {
            self.criterion.collect(&mut part, histogram, cell, clears_cells);
            self.offer(&part, Split { column, last_left });
        }
        self.part = part;
    }

    /// Keeps the split that sets this `part` apart, if it is the best so far.
    #[inline(always)]
    fn offer(&mut self, part: &C::Sums, split: Split) {
        let [one, other] = self.criterion.sides(part, self.total);
        // The sum of the two scores, as a fraction: only a likely winner pays for a division.
        let numerator = one.square * other.mass + other.square * one.mass;
        let denominator = one.mass * other.mass;
        if numerator > self.score * denominator
            && one.cover >= self.min_cover
            && other.cover >= self.min_cover
            && numerator / denominator > self.score
        {
            self.score = numerator / denominator;
            self.split = Some(split);
        }
    }
}
