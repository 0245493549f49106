//! How well one column tells classes apart.

use crate::metrics::roc_auc;

pub(super) const FOLDS: usize = 10;

/// Fewer pairs of neighbours than this agree by chance.
const LEAST_PAIRS: usize = 5;

#[derive(Clone, Copy)]
struct Cell {
    value: f64,
    class: usize,
    row: usize,
}

impl Cell {
    fn ties(&self, other: &Self) -> bool {
        self.value.to_bits() == other.value.to_bits()
    }
}

/// A column's cells by ascending value, with the missing ones last. Ties keep their order.
pub(super) struct SortedColumn(Vec<Cell>);

impl SortedColumn {
    /// Takes each cell's value, class and row.
    pub(super) fn new(cells: impl Iterator<Item = (f64, usize, usize)>) -> Self {
        // Equal values get equal bits: adding 0 turns -0 into 0.
        let canonical = |value: f64| if value.is_nan() { f64::NAN.abs() } else { value + 0.0 };
        let cell = |(value, class, row)| Cell { value: canonical(value), class, row };
        let mut cells: Vec<_> = cells.map(cell).collect();
        cells.sort_by(|left, right| left.value.total_cmp(&right.value));
        Self(cells)
    }

    pub(super) fn distinct_values(&self) -> usize {
        self.0.chunk_by(Cell::ties).count()
    }

    /// Whether neighbouring cells, or just the equal ones, differ in class at most `most` times as
    /// often as by chance. The rows must have come in random order. Copies prove nothing.
    pub(super) fn has_like_neighbours(&self, copies: &[usize], classes: usize, most: f64) -> bool {
        let mut shares = vec![0.0; classes];
        self.0.iter().for_each(|cell| shares[cell.class] += 1.0 / self.0.len() as f64);
        let by_chance = 1.0 - shares.iter().map(|share| share * share).sum::<f64>();
        [false, true].into_iter().any(|only_ties| {
            let (mut pairs, mut changes) = (0, 0.0);
            for (cell, next) in self.0.iter().zip(self.0.iter().skip(1)) {
                if copies[cell.row] != copies[next.row] && (!only_ties || cell.ties(next)) {
                    pairs += 1;
                    changes += f64::from(cell.class != next.class);
                }
            }
            pairs >= LEAST_PAIRS && changes <= most * by_chance * pairs as f64
        })
    }

    /// The ROC-AUC of each pair of classes, averaged by the pairs of rows that classes of `sizes` make.
    ///
    /// Each pair takes its better direction, with missing cells lowest, highest or, if few, left out.
    pub(super) fn roc_auc_in_order(&self, sizes: &[usize]) -> f64 {
        let classes = sizes.len();
        let (cells, blank) = self.0.split_at(self.0.partition_point(|cell| !cell.value.is_nan()));
        let (mut present, mut missing) = (vec![0.0; classes], vec![0.0; classes]);
        blank.iter().for_each(|cell| missing[cell.class] += 1.0);
        let mut wins = vec![vec![0.0; classes]; classes];
        for tie in cells.chunk_by(Cell::ties) {
            // A cell beats all that are below it, and half of those that it ties with.
            tie.iter().for_each(|cell| present[cell.class] += 0.5);
            for cell in tie {
                wins[cell.class].iter_mut().zip(&present).for_each(|(wins, below)| *wins += below);
            }
            tie.iter().for_each(|cell| present[cell.class] += 0.5);
        }

        let (mut sum, mut weights) = (0.0, 0.0);
        for (one, other) in (0..classes).flat_map(|one| (0..one).map(move |other| (one, other))) {
            let pairs = (present[one] + missing[one]) * (present[other] + missing[other]);
            let with_ties = wins[one][other] + missing[one] * missing[other] / 2.0;
            let few_missing = present[one] > missing[one] && present[other] > missing[other];
            let areas: [f64; 3] = [
                (with_ties + present[one] * missing[other]) / pairs,
                (with_ties + present[other] * missing[one]) / pairs,
                if few_missing { wins[one][other] / (present[one] * present[other]) } else { 0.5 },
            ];
            let weight = sizes[one] as f64 * sizes[other] as f64;
            sum += weight * areas.into_iter().map(|area| area.max(1.0 - area)).fold(0.5, f64::max);
            weights += weight;
        }
        sum / weights
    }

    /// The ROC-AUC of each class against the rest, averaged by class size, where a cell's score is the
    /// class's share of its range of values. Each range has about `range_rows` cells, or one value.
    ///
    /// Shares come from the other folds: otherwise any column of distinct values would be perfect.
    pub(super) fn roc_auc_in_any_order(
        &self,
        range_rows: usize,
        fold_of: &[usize],
        classes: usize,
    ) -> f64 {
        let ranges = self.ranges(range_rows);
        let area_and_size = |class: usize| {
            let whole = Counts::of(&self.0, class, fold_of);
            let mut scored: [Vec<_>; FOLDS] = Default::default();
            for cells in &ranges {
                let counts = Counts::of(cells, class, fold_of);
                for cell in *cells {
                    let fold = fold_of[cell.row];
                    let score = counts.share_outside(fold, whole.share_outside(fold, 0.0));
                    scored[fold].push((score, cell.class == class));
                }
            }
            // Scores of different folds come from different rows, and are not compared.
            let (mut area, mut all_pairs) = (0.0, 0.0);
            for (fold, rows) in scored.into_iter().enumerate() {
                let pairs = whole.in_class[fold] * (whole.cells[fold] - whole.in_class[fold]);
                area += pairs * roc_auc(rows).unwrap_or(0.5);
                all_pairs += pairs;
            }
            (if all_pairs > 0.0 { area / all_pairs } else { 0.5 }, whole.in_class[FOLDS])
        };
        if classes == 2 {
            return area_and_size(0).0;
        }
        let weighted = (0..classes).map(area_and_size).map(|(area, size)| area * size);
        weighted.sum::<f64>() / self.0.len() as f64
    }

    /// Runs of at most `most` cells. A value with more, and the missing cells, make a run alone.
    fn ranges(&self, most: usize) -> Vec<&[Cell]> {
        let (mut ranges, mut start, mut end) = (Vec::new(), 0, 0);
        for tie in self.0.chunk_by(Cell::ties) {
            if end > start && (end - start + tie.len() > most || tie[0].value.is_nan()) {
                ranges.push(&self.0[start..end]);
                start = end;
            }
            end += tie.len();
        }
        ranges.push(&self.0[start..]);
        ranges
    }
}

/// Cells, and those of one class, in each fold and then in all.
#[derive(Default)]
struct Counts {
    cells: [f64; FOLDS + 1],
    in_class: [f64; FOLDS + 1],
}

impl Counts {
    fn of(cells: &[Cell], class: usize, fold_of: &[usize]) -> Self {
        let mut counts = Self::default();
        for cell in cells {
            for place in [fold_of[cell.row], FOLDS] {
                counts.cells[place] += 1.0;
                counts.in_class[place] += f64::from(cell.class == class);
            }
        }
        counts
    }

    /// The class's share of the other folds' cells, and of one more cell whose share is `prior`.
    fn share_outside(&self, fold: usize, prior: f64) -> f64 {
        (self.in_class[FOLDS] - self.in_class[fold] + prior)
            / (self.cells[FOLDS] - self.cells[fold] + 1.0)
    }
}
