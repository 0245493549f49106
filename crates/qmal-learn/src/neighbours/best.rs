//! The nearest rows so far.

use super::Neighbour;

/// A list of fixed length, ascending by distance and then by row.
pub(super) struct Best<'a>(pub(super) &'a mut [Neighbour]);

impl Best<'_> {
    /// What an empty place holds. Any row comes before it, even at a distance that overflows.
    pub(super) const NOBODY: Neighbour =
        Neighbour { row: usize::MAX, squared_distance: f64::INFINITY };

    /// The squared distance past which no row enters.
    #[inline]
    pub(super) fn reach(&self) -> f64 {
        self.0[self.0.len() - 1].squared_distance
    }

    #[inline]
    pub(super) fn offer(&mut self, row: usize, squared_distance: f64) {
        let mut place = self.0.len();
        while place > 0 {
            let held = self.0[place - 1];
            if (held.squared_distance, held.row) <= (squared_distance, row) {
                break;
            }
            if let Some(next) = self.0.get_mut(place) {
                *next = held;
            }
            place -= 1;
        }
        if let Some(slot) = self.0.get_mut(place) {
            *slot = Neighbour { row, squared_distance };
        }
    }
}
