//! A fitted least-squares machine.

use ndarray::{Array2, ArrayView2, Axis, s};
use qmal_core::{
    Context, Dataset, Diagnostics, Error, Features, Model, Predictions, Result, ensure,
};
use qmal_linalg::{Update, multiply};
use serde::{Deserialize, Serialize};

use crate::scores::MAX_CLASSES;
use crate::svm::Kernel;
use crate::svm::kernel::check_shape;

/// The most queries whose kernel values are held at once.
const QUERIES_PER_TILE: usize = 4096;

/// A fitted [`LsSvm`](super::LsSvm). A row's margin is `b + sum alpha_i K(x_i, x)`, and a class
/// scores in proportion to `1 + m / (1 + |m|)` at margin `m`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts<K>")]
#[serde(bound(serialize = "K: Kernel + Serialize", deserialize = "K: Kernel + Deserialize<'de>"))]
pub struct LsSvmModel<K>(Parts<K>);

/// A model's numbers, before they are checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Parts<K> {
    pub(crate) kernel: K,
    pub(crate) c: f64,
    pub(crate) class_count: usize,
    /// Those that had rows, ascending.
    pub(crate) classes: Vec<usize>,
    pub(crate) rows: Features,
    pub(crate) roots: Vec<f64>,
    pub(crate) solutions: Array2<f64>,
    pub(crate) rows_used: usize,
    pub(crate) rows_given: usize,
}

impl<K: Kernel> LsSvmModel<K> {
    /// The kernel, with every setting resolved.
    pub fn kernel(&self) -> &K {
        &self.0.kernel
    }

    /// The same model with its kernel as another type, such as an enum of kernels.
    pub fn convert<L: From<K>>(self) -> LsSvmModel<L> {
        let Parts {
            kernel,
            c,
            class_count,
            classes,
            rows,
            roots,
            solutions,
            rows_used,
            rows_given,
        } = self.0;
        let kernel = kernel.into();
        LsSvmModel(Parts {
            kernel,
            c,
            class_count,
            classes,
            rows,
            roots,
            solutions,
            rows_used,
            rows_given,
        })
    }

    /// The columns `(b, beta)` that solve the [system](super::LsSystem).
    pub fn solutions(&self) -> ArrayView2<'_, f64> {
        self.0.solutions.view()
    }

    /// For each row `x` the vector `(1, r_i K(x_i, x))`, whose product with a solution is a margin.
    pub fn queries(&self, rows: &Features, context: &Context) -> Result<Array2<f64>> {
        let Parts { kernel, rows: training, roots, .. } = &self.0;
        rows.check_complete(training.ncols())?;
        kernel.check(rows.ncols(), context)?;
        let values = kernel.block(rows, training, context)?;
        check_shape(values.view(), rows.nrows(), roots.len())?;
        let mut queries = Array2::ones((rows.nrows(), roots.len() + 1));
        queries.slice_mut(s![.., 1..]).assign(&(values * ndarray::aview1(roots)));
        Ok(queries)
    }

    /// The `queries x solutions` margins of some [`queries`](Self::queries).
    pub fn margins_of(&self, queries: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
        let mut margins = Array2::zeros((queries.nrows(), self.solutions().ncols()));
        multiply(margins.view_mut(), Update::Overwrite, queries, self.solutions())
            .map_err(Error::other)?;
        let is_finite = margins.iter().all(|margin| margin.is_finite());
        ensure::well_formed("kernel values", is_finite, "a row's margin is not finite")?;
        Ok(margins)
    }

    /// The `rows x solutions` margins, of which `measure` may make estimates: it is given some
    /// distinct rows, their queries and their exact margins.
    pub fn margins(
        &self,
        rows: &Features,
        context: &Context,
        measure: impl Fn(&Features, ArrayView2<'_, f64>, Array2<f64>) -> Result<Array2<f64>>,
    ) -> Result<Array2<f64>> {
        rows.check_complete(self.0.rows.ncols())?;
        let distinct = rows.distinct_rows();
        let fitting = context.budget().as_bytes() / (32 * self.solutions().nrows());
        let mut margins = Array2::zeros((0, self.solutions().ncols()));
        for tile in distinct.first.chunks(fitting.clamp(1, QUERIES_PER_TILE)) {
            let tile = rows.select_rows(tile);
            let queries = self.queries(&tile, context)?;
            let measured = measure(&tile, queries.view(), self.margins_of(queries.view())?)?;
            margins.append(Axis(0), measured.view()).map_err(Error::other)?;
        }
        Ok(margins.select(Axis(0), &distinct.group_of))
    }

    /// The predictions at these `rows x solutions` margins. Panics if a column is missing.
    pub fn decide(&self, margins: ArrayView2<'_, f64>) -> Predictions {
        let squash = |margin: f64| (1.0 + margin / (1.0 + margin.abs())).max(f64::MIN_POSITIVE);
        let mut scores = Array2::zeros((margins.nrows(), self.0.class_count));
        for (mut scores, margins) in scores.outer_iter_mut().zip(margins.outer_iter()) {
            for (position, &class) in self.0.classes.iter().enumerate() {
                scores[class] = squash(match self.0.classes.len() {
                    2 => [-margins[0], margins[0]][position],
                    _ => margins[position],
                });
            }
            scores /= scores.sum();
        }
        Predictions::from_scores(scores)
    }
}

impl<K: Kernel> Model for LsSvmModel<K> {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        Ok(self.decide(self.margins(features, context, |_, _, exact| Ok(exact))?.view()))
    }

    fn diagnostics(&self) -> Diagnostics {
        let Parts { kernel, c, rows, rows_used, rows_given, .. } = &self.0;
        let facts = kernel.diagnostics(rows).with("c", *c);
        let facts = facts.with("equations", self.solutions().nrows()).with("rows_used", *rows_used);
        if rows_used == rows_given {
            return facts;
        }
        facts.with("subset", format!("trained on a stratified {rows_used} of {rows_given} rows"))
    }

    fn examine(&self, training: &Dataset, context: &Context) -> Result<Diagnostics> {
        self.kernel().examine(training, context)
    }
}

impl<K: Kernel> TryFrom<Parts<K>> for LsSvmModel<K> {
    type Error = Error;

    fn try_from(parts: Parts<K>) -> Result<Self> {
        let Parts { kernel, class_count, classes, rows, roots, solutions, .. } = &parts;
        let require = |holds, reason| ensure::well_formed("least-squares machine", holds, reason);
        let are_known = classes.last() < Some(class_count) && *class_count <= MAX_CLASSES;
        let are_ordered = classes.len() >= 2 && classes.is_sorted_by(|a, b| a < b);
        require(are_known && are_ordered, "its classes are not two or more, ascending")?;
        require(rows.nrows() > 0 && rows.ncols() > 0, "it has no training row")?;
        rows.check_complete(rows.ncols())?;
        ensure::length("weights", rows.nrows(), roots.len())?;
        let sides = if classes.len() == 2 { 1 } else { classes.len() };
        require(solutions.dim() == (roots.len() + 1, sides), "its solutions have another shape")?;
        require(solutions.iter().chain(roots).all(|x| x.is_finite()), "a number is not finite")?;
        require(kernel.resolve(rows) == *kernel, "a setting of its kernel is open")?;
        Ok(Self(parts))
    }
}
