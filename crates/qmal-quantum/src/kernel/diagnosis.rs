//! Is the quantum part doing anything?

use ndarray::{Array2, ArrayView2, s};
use qmal_core::split::stratified_sample;
use qmal_core::{Context, Dataset, Diagnostics, Error, Features, Result, ensure};
use qmal_learn::svm::{Kernel, Rbf};
use qmal_linalg::symmetric_eigen;

use super::{nearest_positive_semidefinite_with, target_alignment};

/// The most distinct rows that an evaluation's diagnosis looks at.
const SAMPLE: usize = 192;
/// The most rows of a heat map.
const HEAT_MAP: usize = 64;
/// Added to the diagonal of the classical kernel. The geometric difference grows as this shrinks.
const RIDGE: f64 = 0.01;
/// Values are resolved when their sampling error is this share of their spread.
const RESOLUTION: f64 = 0.1;

/// What a Gram matrix of distinct rows says of its kernel.
///
/// ```
/// use qmal_core::{Context, Dataset};
/// use qmal_quantum::{Diagnosis, FidelityKernel, Kernel};
///
/// let data = Dataset::labelled(ndarray::Array2::<f64>::eye(40), (0..40).map(|row| row % 2))?;
/// let (kernel, context) = (FidelityKernel { scale: Some(1.0), ..Default::default() }, Context::default());
/// let diagnosis = Diagnosis::new(kernel.gram(data.features(), &context)?.view(), &data, &context)?;
/// assert!(diagnosis.median < 0.1); // At scale 1 no two rows look alike.
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The median entry off the diagonal. Near 0, the kernel can only memorise.
    pub median: f64,
    /// The standard deviation of those entries.
    pub spread: f64,
    /// The shots for each entry at which sampling error is a tenth of the spread:
    /// `100 mean(K (1 - K)) / spread^2`.
    pub shots_to_resolve: f64,
    /// The [`target_alignment`] with the labels.
    pub alignment: f64,
    /// The least [`geometric_difference`] from an RBF kernel of the tuning grid, at a ridge of 0.01.
    /// Only if it nears the square root of the rows could some labels favour this kernel.
    pub geometric_difference: f64,
    /// The sum of the negative eigenvalues, as a share of the trace: what a repair removes.
    pub negative_share: f64,
}

impl Diagnosis {
    /// Diagnoses the Gram matrix of `data`, which has two rows at least, in O(rows^3).
    pub fn new(gram: ArrayView2<'_, f64>, data: &Dataset, context: &Context) -> Result<Self> {
        ensure::at_least("the number of rows", data.nrows(), 2)?;
        let alignment = target_alignment(gram, data.labels())?;
        let above = gram.indexed_iter().filter(|((row, column), _)| row < column);
        let mut entries: Vec<_> = above.map(|(_, &value)| value).collect();
        entries.sort_by(f64::total_cmp);
        let entries = ndarray::Array1::from(entries);
        let variance = entries.var(0.0);
        let per_shot = entries.mapv(|value| value * (1.0 - value)).mean().unwrap_or(0.0);

        let repaired = nearest_positive_semidefinite_with(gram, context)?;
        let mut least = f64::INFINITY;
        for rbf in Rbf::default().candidates(data.features()) {
            let classical = rbf.gram(data.features(), context)?;
            least = least.min(geometric_difference(repaired.view(), classical.view(), RIDGE)?);
        }
        Ok(Self {
            median: entries[entries.len() / 2],
            spread: variance.sqrt(),
            shots_to_resolve: (per_shot / (RESOLUTION.powi(2) * variance)).ceil(),
            alignment,
            geometric_difference: least,
            negative_share: repaired.diag().sum() / gram.diag().sum() - 1.0,
        })
    }

    /// The diagnosis and the heat map of a sample of the distinct training rows, sorted by class.
    pub(super) fn examine(
        training: &Dataset,
        gram: impl Fn(&Features) -> Result<Array2<f64>>,
        context: &Context,
    ) -> Result<Diagnostics> {
        let labelled = training.select_rows(&training.labelled_rows());
        let distinct = labelled.select_rows(&labelled.features().distinct_rows().first);
        let mut rows =
            stratified_sample(distinct.labels(), SAMPLE, context.seed().child("diagnosis"));
        if rows.len() < 3 {
            return Ok(Diagnostics::default());
        }
        rows.sort_by_key(|&row| distinct.labels()[row]);
        let sample = distinct.select_rows(&rows);
        let gram = gram(sample.features())?;
        let found = Self::new(gram.view(), &sample, context)?;
        let (step, bound) = (rows.len().div_ceil(HEAT_MAP), (rows.len() as f64).sqrt());
        let verdict = match found.geometric_difference {
            difference if difference < bound / 2.0 => "an RBF kernel can learn what this one can",
            _ => "some labels could favour this kernel, which does not show that these do",
        };
        let mut facts = Diagnostics::default()
            .with("diagnosis_rows", rows.len())
            .with("kernel_median", found.median)
            .with("kernel_spread", found.spread)
            .with("shots_to_resolve", found.shots_to_resolve)
            .with("target_alignment", found.alignment)
            .with("geometric_difference", found.geometric_difference)
            .with("geometric_verdict", format!("against a bound of {bound:.1}, {verdict}"))
            .with("kernel_matrix", gram.slice(s![..;step, ..;step]).to_owned());
        if found.negative_share > 1e-9 {
            facts = facts.with("negative_eigenvalues", found.negative_share);
        }
        Ok(facts)
    }
}

/// The geometric difference of Huang et al., `sqrt(|Q^(1/2) (C + ridge I)^-1 Q^(1/2)|)` in the
/// spectral norm, once both matrices are scaled to a trace of their size `N`. It costs O(N^3).
///
/// If it is far below `sqrt(N)`, the classical kernel does about as well on any labels.
///
/// ```
/// let same = ndarray::array![[1.0, 0.5], [0.5, 1.0]];
/// assert!((qmal_quantum::geometric_difference(same.view(), same.view(), 0.0)? - 1.0).abs() < 1e-12);
/// # Ok::<(), qmal_core::Error>(())
/// ```
pub fn geometric_difference(
    quantum: ArrayView2<'_, f64>,
    classical: ArrayView2<'_, f64>,
    ridge: f64,
) -> Result<f64> {
    ensure::non_negative("the ridge", ridge)?;
    ensure::at_least("the number of rows", classical.nrows(), 1)?;
    [quantum.nrows(), quantum.ncols()].into_iter().try_for_each(|found| {
        ensure::length("rows and columns of a kernel", classical.nrows(), found)
    })?;
    let [quantum, classical] = [quantum.view(), classical.view()]
        .map(|gram| &gram * (gram.nrows() as f64 / gram.diag().sum()));
    let eigen = symmetric_eigen(classical.view()).map_err(Error::other)?;
    let whitening = eigen.vectors / eigen.values.mapv(|value| (value.max(0.0) + ridge).sqrt());
    let seen = whitening.t().dot(&quantum).dot(&whitening);
    let values = symmetric_eigen(seen.view()).map_err(Error::other)?.values;
    Ok(values[values.len() - 1].max(0.0).sqrt())
}
