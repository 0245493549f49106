//! The classical kernel with the freedom that alignment gives a quantum one.

use ndarray::Array2;
use qmal_core::{Context, Diagnostics, Features, Result, ensure};
use qmal_learn::svm::{GramParts, Kernel, Rbf};

/// The Gaussian kernel with a width for each feature: `exp(-gamma sum_k s_k^2 (x_k - y_k)^2)`.
///
/// It costs what [`Rbf`] does on rows that are not 0 and 1.
///
/// ```
/// use qmal_quantum::{Kernel, ScaledRbf};
///
/// let kernel = ScaledRbf { feature_scales: vec![1.0, 1e-9], ..ScaledRbf::default() };
/// let gram = kernel.gram(&ndarray::array![[0.0, 0.0], [0.0, 1.0], [1.0, 0.0]].into(), &Default::default())?;
/// assert!(gram[[0, 1]] > 0.999 && gram[[0, 2]] < 0.1);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScaledRbf {
    /// The kernel of the scaled rows.
    pub rbf: Rbf,
    /// A factor `s_k` for each feature, as [`Alignment`](crate::Alignment) trains them; or none.
    pub feature_scales: Vec<f64>,
}

impl ScaledRbf {
    fn scaled(&self, rows: &Features) -> Features {
        rows.map(|column, value| value * self.feature_scales.get(column).unwrap_or(&1.0))
    }

    fn with(&self, rbf: Rbf) -> Self {
        Self { rbf, ..self.clone() }
    }
}

impl Kernel for ScaledRbf {
    fn svm_name(&self) -> String {
        self.rbf.svm_name()
    }

    fn block(&self, left: &Features, right: &Features, context: &Context) -> Result<Array2<f64>> {
        self.check(left.ncols(), context)?;
        self.rbf.block(&self.scaled(left), &self.scaled(right), context)
    }

    fn gram(&self, rows: &Features, context: &Context) -> Result<Array2<f64>> {
        self.check(rows.ncols(), context)?;
        self.rbf.gram(&self.scaled(rows), context)
    }

    fn on_demand<'a>(&'a self, rows: &Features) -> Box<dyn GramParts + 'a> {
        self.rbf.on_demand(&self.scaled(rows))
    }

    fn resolve(&self, rows: &Features) -> Self {
        self.with(self.rbf.resolve(&self.scaled(rows)))
    }

    fn candidates(&self, rows: &Features) -> Vec<Self> {
        self.rbf.candidates(&self.scaled(rows)).into_iter().map(|rbf| self.with(rbf)).collect()
    }

    fn check(&self, width: usize, context: &Context) -> Result<()> {
        if !self.feature_scales.is_empty() {
            ensure::length("scales of features", width, self.feature_scales.len())?;
        }
        let mut scales = self.feature_scales.iter();
        scales.try_for_each(|&scale| ensure::positive("a feature's scale", scale))?;
        self.rbf.check(width, context)
    }

    fn diagnostics(&self, rows: &Features) -> Diagnostics {
        self.rbf.diagnostics(rows).with("feature_scales", self.feature_scales.clone())
    }
}
