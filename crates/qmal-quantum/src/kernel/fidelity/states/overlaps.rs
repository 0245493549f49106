//! Complex inner products from three real matrix products, in place of four.
//!
//! For rows `A + iB` and columns `C + iD`, take `P = A C'`, `Q = B D'` and `R = (A + B)(C - D)'`.
//! The overlaps have the real part `P + Q` and the imaginary part `R - P + Q`. For rows against
//! themselves, `M = A B'` and the symmetric `S = (A + B)(A + B)'` give `S - M - M'` and `M' - M`.

use ndarray::{Array2, ArrayView2, ArrayViewMut1, ArrayViewMut2, Axis, Zip};
use qmal_core::{Error, Result};
use qmal_linalg::{Update, multiply, rank_update};

use crate::kernel::fidelity::tiles::Shape;

/// A state is stored as its real parts, its imaginary parts, and their sums or differences.
pub(super) const PLANES: usize = 3;

/// The side of a tile that a state is on.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Row,
    Column,
}

impl Side {
    /// Writes the planes of some amplitudes one after another, from the start of `planes`.
    pub(super) fn store(self, re: &[f64], im: &[f64], planes: ArrayViewMut1<'_, f64>) {
        let planes = planes.into_slice().expect("stored states are contiguous");
        let (first, rest) = planes.split_at_mut(re.len());
        let (second, third) = rest.split_at_mut(re.len());
        first.copy_from_slice(re);
        second.copy_from_slice(im);
        let sign = if matches!(self, Self::Row) { 1.0 } else { -1.0 };
        for ((mixed, re), im) in third.iter_mut().zip(re).zip(im) {
            *mixed = re + sign * im;
        }
    }
}

/// The running sums of a tile. `R` or `S` is kept where the result will be.
pub(super) struct Overlaps<'a> {
    output: ArrayViewMut2<'a, f64>,
    /// `P`, or `M`.
    first: Array2<f64>,
    /// `Q`; a Gram tile has none.
    second: Option<Array2<f64>>,
    update: Update,
}

impl<'a> Overlaps<'a> {
    /// The memory beside the output.
    pub(super) fn bytes(tile: Shape) -> usize {
        tile.rows * tile.columns.map_or(tile.rows, |columns| 2 * columns) * size_of::<f64>()
    }

    /// The floating-point operations for each amplitude.
    pub(super) fn operations(tile: Shape) -> f64 {
        6.0 * tile.pairs() as f64
    }

    pub(super) fn new(tile: Shape, output: ArrayViewMut2<'a, f64>) -> Self {
        let sums = || Array2::zeros(output.dim());
        let (first, second) = (sums(), tile.columns.map(|_| sums()));
        Self { output, first, second, update: Update::Overwrite }
    }

    /// Takes in more amplitudes. Each plane has the tile's rows, and below them its columns.
    pub(super) fn add(&mut self, planes: [ArrayView2<'_, f64>; PLANES]) -> Result<()> {
        let [(a, c), (b, d), (sum, difference)] =
            planes.map(|plane| plane.split_at(Axis(0), self.output.nrows()));
        let (output, first, update) = (self.output.view_mut(), self.first.view_mut(), self.update);
        let outcomes = match &mut self.second {
            None => rayon::join(
                || multiply(first, update, a, b.t()),
                || rank_update(output, update, sum),
            ),
            Some(second) => rayon::join(
                || {
                    multiply(first, update, a, c.t()).and(multiply(
                        second.view_mut(),
                        update,
                        b,
                        d.t(),
                    ))
                },
                || multiply(output, update, sum, difference.t()),
            ),
        };
        self.update = Update::Add;
        outcomes.0.and(outcomes.1).map_err(Error::other)
    }

    /// Turns the sums into fidelities.
    pub(super) fn finish(self) {
        let fidelity = |re: f64, im: f64| (re * re + im * im).min(1.0);
        let entries = Zip::from(self.output).and(&self.first);
        match &self.second {
            Some(second) => {
                entries.and(second).par_for_each(|r, p, q| *r = fidelity(p + q, *r - p + q));
            }
            None => (entries.and(self.first.t()))
                .par_for_each(|s, m, mirrored| *s = fidelity(*s - m - mirrored, mirrored - m)),
        }
    }
}
