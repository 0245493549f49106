//! The linear system of a least-squares fit.

use ndarray::{Array1, Array2, ArrayView2, s};
use qmal_core::split::stratified_sample;
use qmal_core::{Context, Dataset, Error, Features, Result, Supervised, ensure};

use super::LsSvmModel;
use super::model::Parts;
use crate::svm::Kernel;
use crate::svm::kernel::check_shape;

/// The symmetric system `[[0, r'], [r, R K R + I / C]] (b, beta) = (0, R y)`.
///
/// Equal rows are merged, and `R = diag(r)` holds the square root of each one's weight. That keeps
/// the solution and the extreme eigenvalues of the system with every row; `alpha = R beta`. One
/// eigenvalue is negative.
#[derive(Clone, Debug)]
pub struct LsSystem<K> {
    matrix: Array2<f64>,
    right_sides: Array2<f64>,
    /// The diagonal of `R K R`.
    diagonal: Array1<f64>,
    parts: Parts<K>,
}

impl<K: Kernel> LsSystem<K> {
    pub(super) fn new(
        kernel: &K,
        c: f64,
        max_rows: usize,
        data: &Dataset,
        context: &Context,
    ) -> Result<Self> {
        let labelled = data.select_rows(&data.labelled_rows());
        let seed = context.seed_if(labelled.nrows() > max_rows).child("subset");
        let subset = stratified_sample(labelled.labels(), max_rows, seed);
        let all = Supervised::new(&labelled.select_rows(&subset))?;
        let Supervised { features, labels, weights, class_count, .. } = all.merge_duplicates();
        let mut classes = labels.clone();
        classes.sort_unstable();
        classes.dedup();

        let size = labels.len() + 1;
        let what = format_args!("a least-squares system of {size} equations");
        context.budget().require(what, 3 * 8 * (size as u128).pow(2))?;
        let (kernel, roots) = (kernel.resolve(&all.features), Array1::from(weights).sqrt());
        let matrix = bordered(&kernel, &features, &roots, context)?;
        let positives = &classes[usize::from(classes.len() == 2)..];
        let right_sides = Array2::from_shape_fn((size, positives.len()), |(row, side)| {
            let sign = |row: usize| if labels[row] == positives[side] { 1.0 } else { -1.0 };
            row.checked_sub(1).map_or(0.0, |row| sign(row) * roots[row])
        });
        let parts = Parts {
            kernel,
            c,
            class_count,
            classes,
            rows: features,
            roots: roots.to_vec(),
            solutions: Array2::zeros((0, 0)),
            rows_used: all.rows.len(),
            rows_given: labelled.nrows(),
        };
        let mut system = Self { diagonal: matrix.diag().to_owned(), matrix, right_sides, parts };
        system.set_c(c).map(|()| system)
    }

    /// Changes C, in time linear in the rows.
    pub fn set_c(&mut self, c: f64) -> Result<()> {
        ensure::positive("C", c)?;
        self.parts.c = c;
        self.matrix.diag_mut().assign(&(&self.diagonal + c.recip()));
        self.matrix[[0, 0]] = 0.0;
        Ok(())
    }

    /// The matrix, with one more row than there are distinct training rows.
    pub fn matrix(&self) -> ArrayView2<'_, f64> {
        self.matrix.view()
    }

    /// One column for two classes, and otherwise one for each class that has rows.
    pub fn right_sides(&self) -> ArrayView2<'_, f64> {
        self.right_sides.view()
    }

    /// The direct solution, with a column for each right side.
    pub fn solve(&self) -> Result<Array2<f64>> {
        qmal_linalg::solve(self.matrix(), self.right_sides()).map_err(Error::other)
    }

    /// The model with these solutions, however they were found.
    pub fn model(&self, solutions: Array2<f64>) -> Result<LsSvmModel<K>> {
        Parts { solutions, ..self.parts.clone() }.try_into()
    }
}

fn bordered(
    kernel: &impl Kernel,
    rows: &Features,
    roots: &Array1<f64>,
    context: &Context,
) -> Result<Array2<f64>> {
    let gram = kernel.gram(rows, context)?;
    check_shape(gram.view(), roots.len(), roots.len())?;
    let mut matrix = Array2::zeros((roots.len() + 1, roots.len() + 1));
    matrix.slice_mut(s![0, 1..]).assign(roots);
    matrix.slice_mut(s![1.., 0]).assign(roots);
    ndarray::Zip::indexed(matrix.slice_mut(s![1.., 1..]))
        .and(&gram)
        .for_each(|(row, column), entry, value| *entry = value * (roots[row] * roots[column]));
    Ok(matrix)
}
