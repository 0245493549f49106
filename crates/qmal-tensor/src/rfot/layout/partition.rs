//! Labelled rows in cells, and what one more cut would gain.

use crate::rfot::cells::renumber;
use crate::rfot::labelled::LabelledRows;

/// A smoothing weight that is added to every cell, so that a pure cell of very few rows scores
/// little.
const PRIOR_WEIGHT: f64 = 1.0;

/// Some rows' summed weight, and the sum over classes of the square of each one's.
#[derive(Clone, Copy, Default)]
struct Tally {
    weight: f64,
    squares: f64,
}

impl Tally {
    /// Adds the weight `by` to a class whose weight was `held`.
    fn add(&mut self, held: f64, by: f64) {
        self.weight += by;
        self.squares += by * (2.0 * held + by);
    }

    /// Gini's measure of agreement, which is 0 for an even mix.
    fn agreement(self, classes: f64) -> f64 {
        (self.squares - self.weight * self.weight / classes) / (self.weight + PRIOR_WEIGHT)
    }
}

/// Where a row is: its cell, and its group among the pairs of a cell and a class.
#[derive(Clone, Copy)]
struct Place {
    cell: usize,
    group: usize,
    weight: f64,
}

/// Weighted rows in the cells that the cuts so far make.
pub(super) struct Partition<'a> {
    known: &'a LabelledRows,
    places: Vec<Place>,
    cells: Vec<Tally>,
    /// Each group's cell and weight.
    groups: Vec<(usize, f64)>,
}

impl<'a> Partition<'a> {
    /// All the rows in one cell.
    pub(super) fn new(known: &'a LabelledRows, weights: impl Iterator<Item = f64>) -> Self {
        let places = weights.map(|weight| Place { cell: 0, group: 0, weight }).collect();
        let mut whole = Self { known, places, cells: vec![Tally::default()], groups: Vec::new() };
        whole.cut(&[]);
        whole
    }

    /// Splits every cell into these rows and the others.
    pub(super) fn cut(&mut self, side: &[usize]) {
        let mut keys: Vec<_> = self.places.iter().map(|place| 2 * place.cell).collect();
        side.iter().for_each(|&row| keys[row] += 1);
        let cells = renumber(keys, 2 * self.cells.len());
        let classes = self.known.classes;
        let pairs = cells.group_of.iter().zip(&self.known.rows);
        let pairs = pairs.map(|(cell, known)| cell * classes + known.class).collect();
        let groups = renumber(pairs, cells.first.len() * classes);

        self.groups = groups.first.iter().map(|&row| (cells.group_of[row], 0.0)).collect();
        for (row, place) in self.places.iter_mut().enumerate() {
            (place.cell, place.group) = (cells.group_of[row], groups.group_of[row]);
            self.groups[place.group].1 += place.weight;
        }
        self.cells = vec![Tally::default(); cells.first.len()];
        self.groups.iter().for_each(|&(cell, weight)| self.cells[cell].add(0.0, weight));
    }

    /// How well the cells would agree after [`Self::cut`].
    pub(super) fn agreement_after(&self, side: &[usize]) -> f64 {
        let mut moved = vec![0.0; self.groups.len()];
        side.iter().map(|&row| self.places[row]).for_each(|at| moved[at.group] += at.weight);
        let mut halves: Vec<_> = self.cells.iter().map(|&cell| [cell, Tally::default()]).collect();
        for (&(cell, held), moved) in self.groups.iter().zip(moved) {
            halves[cell][0].add(held, -moved);
            halves[cell][1].add(0.0, moved);
        }
        halves.as_flattened().iter().map(|half| half.agreement(self.known.classes as f64)).sum()
    }

    /// For each row, by how much the other rows of its cell favour its class, from -1 to 1.
    pub(super) fn support(&self) -> impl Iterator<Item = f64> {
        self.places.iter().map(|place| {
            let others = self.cells[place.cell].weight - place.weight;
            let alike = self.groups[place.group].1 - place.weight;
            (2.0 * alike - others) / (others + PRIOR_WEIGHT)
        })
    }
}
