//! Nyström's approximation: a kernel through its values at a few rows (Williams and Seeger, 2001).

use ndarray::{Array2, Axis, aview1, s};
use qmal_core::{Context, Error, Features, Result, Supervised};
use qmal_linalg::{Update, multiply, symmetric_eigen};

use super::kernel::row_major;
use super::{Kernel, Machine};
use crate::linear::{LinearSvm, Problem, SquaredHinge};

/// A direction whose eigenvalue is below this share of the largest is rounding, or noise.
const NEGLIGIBLE: f64 = 1e-10;
/// The rows whose kernel values are held at a time.
const TILE_ROWS: usize = 8192;

/// All training rows as vectors whose inner products approximate the kernel.
pub(super) struct Embedding {
    /// The training rows that are landmarks, ascending.
    pub(super) landmarks: Vec<usize>,
    /// `V / sqrt(eigenvalues)` of the landmarks' Gram matrix: from kernel values to vectors.
    whitening: Array2<f64>,
    vectors: Features,
}

impl Embedding {
    /// Draws `count` landmarks evenly from the merged rows, or takes all if they are fewer.
    pub(super) fn new(
        kernel: &impl Kernel,
        data: &Supervised,
        count: usize,
        context: &Context,
    ) -> Result<Self> {
        let (rows, count) = (data.labels.len(), count.min(data.labels.len()));
        let held = rows as u128 + 4 * count as u128 + rows.min(TILE_ROWS) as u128;
        let what = format_args!("a table of {rows} rows x {count} landmarks");
        context.budget().require(what, held * (count * size_of::<f64>()) as u128)?;
        let mut rng = context.seed().child("landmarks").rng();
        let mut landmarks = rand::seq::index::sample(&mut rng, rows, count).into_vec();
        landmarks.sort_unstable();
        let points = data.features.select_rows(&landmarks);

        let gram = row_major(kernel.gram(&points, context)?, count, count)?;
        let eigen = symmetric_eigen(gram.view()).map_err(Error::other)?;
        let least = NEGLIGIBLE * eigen.values[count - 1].max(0.0);
        let first = eigen.values.iter().position(|&value| value > least);
        let first = first.ok_or_else(|| Error::other("the kernel is 0 at every landmark"))?;
        let whitening =
            &eigen.vectors.slice(s![.., first..]) / &eigen.values.slice(s![first..]).sqrt();

        let mut vectors = Array2::zeros((rows, whitening.ncols()));
        let (task, all) = (context.task("landmarks", rows), Vec::from_iter(0..rows));
        for (tile, out) in
            all.chunks(TILE_ROWS).zip(vectors.axis_chunks_iter_mut(Axis(0), TILE_ROWS))
        {
            let values = kernel.block(&points, &data.features.select_rows(tile), context)?;
            multiply(out, Update::Overwrite, values.t(), whitening.view()).map_err(Error::other)?;
            task.advance(tile.len())?;
        }
        Ok(Self { landmarks, whitening, vectors: vectors.into() })
    }

    /// The machine of two `classes` for each of `c_values`, each starting from the one before.
    /// A member is a row, its side and its weight.
    pub(super) fn machines(
        &self,
        classes: [usize; 2],
        members: &[(usize, f64, f64)],
        c_values: &[f64],
        context: &Context,
    ) -> Result<Vec<Machine>> {
        let (mut start, tolerance) = (None, LinearSvm::default().tolerance);
        let solve = |c: &f64| {
            let costed = members.iter().map(|&(row, sign, weight)| (row, sign, c * weight));
            let problem = Problem::new(&self.vectors, costed.collect());
            let solution = problem.solve::<SquaredHinge>(start.take(), tolerance, context)?;
            let (weights, intercept) =
                start.insert(solution.plane).split_at(self.whitening.ncols());
            Ok(Machine {
                classes,
                support: self.landmarks.clone(),
                coefficients: self.whitening.dot(&aview1(weights)).to_vec(),
                intercept: intercept[0],
                steps: solution.steps,
                stop: solution.stop,
            })
        };
        c_values.iter().map(solve).collect()
    }
}
