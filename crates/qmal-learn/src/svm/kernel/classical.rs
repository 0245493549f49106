//! The RBF and polynomial kernels.

use foldhash::{HashMap, HashMapExt};
use ndarray::Array2;
use qmal_core::{Context, Diagnostics, Error, Features, Result, ensure};

use super::pairwise::{Formula, Pairwise};
use super::{GramParts, KERNEL_CANDIDATES, Kernel};

/// The Gaussian kernel `exp(-gamma * |x - y|^2)`.
///
/// A value costs O(columns) for dense rows, O(columns / 64) for rows of 0 and 1, and O(shared
/// non-zeros) for sparse ones.
///
/// ```
/// use ndarray::array;
/// use qmal_core::Context;
/// use qmal_learn::svm::{Kernel, Rbf};
///
/// let gram = Rbf { gamma: Some(0.5) }.gram(&array![[0.0], [2.0]].into(), &Context::default())?;
/// assert!((gram[[0, 1]] - f64::exp(-2.0)).abs() < 1e-15);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rbf {
    /// The inverse squared width. `None` is open to tuning; a plain fit then takes 1 over the
    /// summed variance of the columns, and the grid runs from 1/9 to 81 times that.
    pub gamma: Option<f64>,
}

/// The kernel `(gamma * x'y + offset)^degree`; by default cubic, with offset 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Polynomial {
    /// The power, from 1.
    pub degree: u8,
    /// The scale of the inner product. `None` is open to tuning; a plain fit then takes 1 over the
    /// mean squared length of the rows, and the grid runs from 1/16 to 4 times that.
    pub gamma: Option<f64>,
    /// The constant term, 0 or more.
    pub offset: f64,
}

impl Default for Polynomial {
    fn default() -> Self {
        Self { degree: 3, gamma: None, offset: 1.0 }
    }
}

impl Polynomial {
    /// The plain inner product `x'y`.
    pub const LINEAR: Self = Self { degree: 1, gamma: Some(1.0), offset: 0.0 };
}

/// What sets one of these kernels apart; the rest of [`Kernel`] is the same for all.
trait Classical: Copy + std::fmt::Debug + PartialEq + Send + Sync {
    /// The grid's first multiple of the usual gamma, and the ratio of one to the next.
    const GRID: (f64, f64);

    fn name(&self) -> &'static str;
    fn gamma(&self) -> Option<f64>;
    fn with_gamma(self, gamma: f64) -> Self;
    /// The usual size of what gamma multiplies.
    fn spread(rows: &Features) -> f64;
    fn formula(&self, gamma: f64) -> Formula;

    fn gamma_for(&self, rows: &Features) -> f64 {
        let usual = || Some(Self::spread(rows).recip()).filter(|gamma| gamma.is_normal());
        self.gamma().or_else(usual).unwrap_or(1.0)
    }
}

impl Classical for Rbf {
    const GRID: (f64, f64) = (1.0 / 9.0, 3.0);

    fn name(&self) -> &'static str {
        "rbf-svm"
    }

    fn gamma(&self) -> Option<f64> {
        self.gamma
    }

    fn with_gamma(self, gamma: f64) -> Self {
        Self { gamma: Some(gamma) }
    }

    fn spread(rows: &Features) -> f64 {
        summed_variance(rows)
    }

    fn formula(&self, gamma: f64) -> Formula {
        Formula::Gaussian { gamma }
    }
}

impl Classical for Polynomial {
    const GRID: (f64, f64) = (1.0 / 16.0, 2.0);

    fn name(&self) -> &'static str {
        "polynomial-svm"
    }

    fn gamma(&self) -> Option<f64> {
        self.gamma
    }

    fn with_gamma(self, gamma: f64) -> Self {
        Self { gamma: Some(gamma), ..self }
    }

    fn spread(rows: &Features) -> f64 {
        rows.stored_values().iter().map(|value| value * value).sum::<f64>() / rows.nrows() as f64
    }

    fn formula(&self, gamma: f64) -> Formula {
        Formula::Polynomial { gamma, offset: self.offset, degree: self.degree }
    }
}

impl<K: Classical> Kernel for K {
    fn svm_name(&self) -> String {
        self.name().to_owned()
    }

    fn block(&self, left: &Features, right: &Features, context: &Context) -> Result<Array2<f64>> {
        self.check(left.ncols(), context)?;
        let both = left.stack(right)?;
        // A gamma taken from these rows would not be that of the training rows' Gram matrix.
        let open = || {
            Error::unsuitable("gamma is not set; give it, or resolve the kernel on training rows")
        };
        let formula = self.formula(self.gamma().ok_or_else(open)?);
        Pairwise::new(&both, formula).block(0..left.nrows(), left.nrows()..both.nrows(), context)
    }

    fn gram(&self, rows: &Features, context: &Context) -> Result<Array2<f64>> {
        self.check(rows.ncols(), context)?;
        let all = 0..rows.nrows();
        Pairwise::new(rows, self.formula(self.gamma_for(rows))).block(all.clone(), all, context)
    }

    fn on_demand<'a>(&'a self, rows: &Features) -> Box<dyn GramParts + 'a> {
        Box::new(Pairwise::new(rows, self.formula(self.gamma_for(rows))))
    }

    fn resolve(&self, rows: &Features) -> Self {
        self.with_gamma(self.gamma_for(rows))
    }

    fn candidates(&self, rows: &Features) -> Vec<Self> {
        if self.gamma().is_some() {
            return vec![*self];
        }
        let (first, ratio) = Self::GRID;
        let gammas =
            std::iter::successors(Some(first * self.gamma_for(rows)), |last| Some(last * ratio));
        gammas.take(KERNEL_CANDIDATES).map(|gamma| self.with_gamma(gamma)).collect()
    }

    fn check(&self, _: usize, _: &Context) -> Result<()> {
        let gamma = self.gamma().unwrap_or(1.0);
        if let Formula::Polynomial { offset, degree, .. } = self.formula(gamma) {
            ensure::non_negative("the offset", offset)?;
            ensure::at_least("the degree", degree.into(), 1)?;
        }
        ensure::positive("gamma", gamma)
    }

    fn diagnostics(&self, _: &Features) -> Diagnostics {
        let mut facts = Diagnostics::default();
        if let Formula::Polynomial { offset, degree, .. } = self.formula(1.0) {
            facts = facts.with("degree", usize::from(degree)).with("offset", offset);
        }
        self.gamma().into_iter().fold(facts, |facts, gamma| facts.with("gamma", gamma))
    }
}

/// The sum of the columns' variances: half the mean squared distance between two rows.
fn summed_variance(rows: &Features) -> f64 {
    let count = rows.nrows() as f64;
    if let Some(matrix) = rows.as_dense().filter(|matrix| !matrix.is_empty()) {
        let means = matrix.sum_axis(ndarray::Axis(0)) / count;
        let squares = |row: ndarray::ArrayView1<'_, f64>| {
            ndarray::Zip::from(row)
                .and(&means)
                .fold(0.0, |sum, value, mean| sum + (value - mean).powi(2))
        };
        return matrix.outer_iter().map(squares).sum::<f64>() / count;
    }
    let entries = || rows.rows().flat_map(|row| row.non_zeros());
    let mut means = HashMap::new();
    entries().for_each(|(column, value)| *means.entry(column).or_insert(0.0) += value / count);
    // Over a column, value * (value - mean) sums to count * variance, and is 0 at every zero.
    entries().map(|(column, value)| value * (value - means[&column])).sum::<f64>() / count
}
