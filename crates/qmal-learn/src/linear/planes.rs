//! The weights of a linear model, and what they say of one row.

use qmal_core::{Result, Row, ensure};

use super::newton::margin;
use crate::columns::gathered;
use crate::scores::MAX_CLASSES;

/// A plane for each class that had training rows. Two classes share one, with opposite signs.
#[derive(Clone, Debug, PartialEq)]
pub struct Planes {
    pub(crate) class_count: usize,
    /// The classes that had training rows, ascending.
    pub(crate) classes: Vec<usize>,
    /// Each is a weight for every column, then the intercept.
    pub(crate) planes: Vec<Vec<f64>>,
}

/// One feature's part in a row's margin.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contribution {
    /// The feature's position.
    pub column: usize,
    /// Its value in the row.
    pub value: f64,
    /// The value times the feature's weight. Above 0 it speaks for the class.
    pub margin: f64,
}

impl Planes {
    pub(crate) fn new(
        class_count: usize,
        classes: Vec<usize>,
        planes: Vec<Vec<f64>>,
    ) -> Result<Self> {
        let holds = |invariant, reason| ensure::well_formed("linear model", invariant, reason);
        let ascend = classes.len() >= 2 && classes.is_sorted_by(|left, right| left < right);
        let exist = class_count <= MAX_CLASSES && classes.iter().all(|&class| class < class_count);
        holds(ascend && exist, "it needs two or more known classes, in order")?;
        ensure::length("planes", Self::sides(&classes).len(), planes.len())?;
        let is_whole = |plane: &Vec<f64>| plane.len() > 1 && plane.len() == planes[0].len();
        holds(planes.iter().all(is_whole), "each plane needs a weight for every column")?;
        holds(planes.iter().flatten().all(|weight| weight.is_finite()), "a weight is not finite")?;
        Ok(Self { class_count, classes, planes })
    }

    /// Those of `classes` that get a plane of their own.
    pub(super) fn sides(classes: &[usize]) -> &[usize] {
        &classes[usize::from(classes.len() == 2)..]
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.planes[0].len() - 1
    }

    pub(super) fn class_count(&self) -> usize {
        self.class_count
    }

    /// A class's plane, with the sign that makes it speak for the class.
    fn signed(&self, class: usize) -> Option<(&[f64], f64)> {
        let position = self.classes.binary_search(&class).ok()?;
        Some(match &self.planes[..] {
            [shared] => (shared, if position == 0 { -1.0 } else { 1.0 }),
            planes => (&planes[position], 1.0),
        })
    }

    /// A class's weight for each column and then its intercept, if it had training rows.
    pub fn weights(&self, class: usize) -> Option<Vec<f64>> {
        let (plane, sign) = self.signed(class)?;
        Some(plane.iter().map(|weight| sign * weight).collect())
    }

    /// Where a fit of `class` on `width` columns can start.
    pub(super) fn start(&self, class: usize, width: usize) -> Option<Vec<f64>> {
        self.weights(class).filter(|_| self.width() == width)
    }

    /// With the weights of the columns at `sources`, and 0 for a column that has none.
    pub(super) fn on_columns(&self, sources: &[Option<usize>]) -> Option<Self> {
        let moved = |plane: &Vec<f64>| {
            let (intercept, weights) = plane.split_last()?;
            Some([gathered(weights, sources)?, vec![*intercept]].concat())
        };
        let planes = self.planes.iter().map(moved).collect::<Option<_>>()?;
        Self::new(self.class_count, self.classes.clone(), planes).ok()
    }

    /// Each trained class with its margin, for a row of the right width.
    pub(super) fn margins(&self, row: Row<'_>) -> impl Iterator<Item = (usize, f64)> {
        let is_shared = self.planes.len() == 1;
        let own = Self::sides(&self.classes).iter().zip(&self.planes);
        own.flat_map(move |(&class, plane)| {
            let margin = margin(row, plane);
            [(class, margin)].into_iter().chain(is_shared.then_some((self.classes[0], -margin)))
        })
    }

    /// Drebin's explanation: what each feature present in `row` adds to the margin of `class`, the
    /// largest first. With the intercept they sum to that margin.
    pub fn explain(&self, row: Row<'_>, class: usize) -> Vec<Contribution> {
        let Some((plane, sign)) = self.signed(class) else { return Vec::new() };
        let present = row.non_zeros().take_while(|&(column, _)| column < self.width());
        let part =
            |(column, value)| Contribution { column, value, margin: sign * plane[column] * value };
        let mut parts: Vec<_> = present.map(part).collect();
        parts.sort_by(|left, right| right.margin.total_cmp(&left.margin));
        parts
    }

    /// Each column's share of the summed magnitudes of the weights.
    pub fn importances(&self) -> Vec<f64> {
        let size = |column: usize| self.planes.iter().map(|plane| plane[column].abs()).sum();
        crate::scores::normalised(&(0..self.width()).map(size).collect::<Vec<f64>>())
    }
}
