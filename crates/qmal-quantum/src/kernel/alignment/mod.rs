//! Kernel-target alignment, and training a kernel for it.

mod alignable;
mod objective;

use ndarray::{Array2, ArrayView2, Axis};
use qmal_core::split::stratified_sample;
use qmal_core::{Classifier, Context, Dataset, Features, Predictions, Result, Supervised, ensure};
use serde::{Deserialize, Serialize};

pub use self::alignable::{Alignable, KernelParameters};
use self::objective::Misalignment;
use crate::optimiser::Run;
use crate::{AnyKernel, Optimiser, Qsvm, ScaledRbf};

/// The centred alignment `<K, Y> / (|K| |Y|)` of a Gram matrix with the matrix `Y` that is 1 where
/// two rows share a class: 1 for an ideal kernel, and 0 if either is constant. It costs O(rows^2).
///
/// ```
/// let gram = ndarray::array![[1.0, 0.9, 0.1], [0.9, 1.0, 0.1], [0.1, 0.1, 1.0]];
/// assert!(qmal_quantum::target_alignment(gram.view(), &[0, 0, 1])? > 0.99);
/// # Ok::<(), qmal_core::Error>(())
/// ```
pub fn target_alignment(gram: ArrayView2<'_, f64>, labels: &[impl PartialEq]) -> Result<f64> {
    ensure::length("rows of kernel values", labels.len(), gram.nrows())?;
    ensure::length("columns of kernel values", labels.len(), gram.ncols())?;
    let (gram, ideal) = (centred(gram.to_owned()), ideal_kernel(labels));
    let norms = (gram.pow2().sum() * ideal.pow2().sum()).sqrt();
    Ok(if norms > 0.0 { (gram * ideal).sum() / norms } else { 0.0 })
}

/// `matrix` less the means of its rows and of its columns.
fn centred(mut matrix: Array2<f64>) -> Array2<f64> {
    for axis in [Axis(0), Axis(1)] {
        matrix -= &(matrix.sum_axis(axis).insert_axis(axis) / matrix.nrows() as f64);
    }
    matrix
}

/// The centred matrix of which rows share a class.
fn ideal_kernel(labels: &[impl PartialEq]) -> Array2<f64> {
    let shape = (labels.len(), labels.len());
    centred(Array2::from_shape_fn(shape, |(a, b)| f64::from(labels[a] == labels[b])))
}

/// Trains a kernel's scale for each feature, and its circuit's weights, to raise its
/// [`target_alignment`].
///
/// A gradient costs one Gram matrix of the sample, and one more for each weight. With the user's own
/// circuit, or any map of up to 12 features, it also costs one for each feature. An SPSA step costs two in all.
///
/// ```
/// use qmal_core::{Context, Dataset};
/// use qmal_quantum::{Alignment, FidelityKernel};
///
/// // The first feature is the label, and the second is noise.
/// let rows = ndarray::Array2::from_shape_fn((40, 2), |(row, column)| [row % 2, row / 2 % 2][column] as f64);
/// let data = Dataset::labelled(rows, (0..40).map(|row| row % 2))?;
/// let trained = Alignment::default().train(&FidelityKernel::default(), &data, &Context::default())?;
/// assert!(trained.map.feature_scales[0] > 2.0 * trained.map.feature_scales[1]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alignment {
    /// L-BFGS by default.
    pub optimiser: Optimiser,
    /// The most steps; 25 by default.
    pub iterations: usize,
    /// The size of the stratified sample that is aligned; 256 by default.
    pub rows: usize,
}

impl Default for Alignment {
    fn default() -> Self {
        Self { optimiser: Optimiser::Lbfgs, iterations: 25, rows: 256 }
    }
}

impl Alignment {
    /// A kernel, or a machine that has one, with its parameters trained on `data`, which must hold
    /// training rows only. A common scale or a gamma that was open stays open.
    pub fn train<A: Alignable>(&self, kernel: &A, data: &Dataset, context: &Context) -> Result<A> {
        Ok(kernel.with_parameters(&self.parameters(kernel.any_kernel(), data, context)?))
    }

    fn parameters(
        &self,
        kernel: Option<AnyKernel>,
        data: &Dataset,
        context: &Context,
    ) -> Result<KernelParameters> {
        data.check_two_classes()?;
        let labelled = data.select_rows(&data.labelled_rows());
        let sample =
            stratified_sample(labelled.labels(), self.rows, context.seed().child("sample"));
        let sample = Supervised::new(&labelled.select_rows(&sample))?;
        let misalignment = Misalignment::new(kernel, sample, context)?;
        let mut point = misalignment.origin();
        if !point.is_empty() {
            let run =
                Run { name: "alignment", optimiser: self.optimiser, iterations: self.iterations };
            point = run.minimise(&misalignment, point, &mut |_| Ok(true), context)?.point;
        }
        Ok(misalignment.at(&point))
    }
}

/// A kernel machine whose kernel is first [aligned](Alignment) on the rows that it is fitted on, so
/// that a pipeline or an evaluation can use it without a leak.
///
/// The kernel is aligned at its usual width. The machine's own scale or gamma, given or tuned, then
/// acts on top of the trained scales.
///
/// ```
/// use qmal_core::{Classifier, Context, Dataset};
/// use qmal_learn::svm::Svm;
/// use qmal_quantum::{Aligned, ScaledRbf};
///
/// let rows = ndarray::Array2::from_shape_fn((40, 2), |(row, column)| [row % 2, row / 2 % 2][column] as f64);
/// let data = Dataset::labelled(rows, (0..40).map(|row| row % 2))?;
/// let model = Aligned::<Svm<ScaledRbf>>::default().fit(&data, &Context::default())?;
/// assert!(model.kernel().feature_scales[0] > model.kernel().feature_scales[1]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[serde(bound(deserialize = "C: Default + Deserialize<'de>"))]
pub struct Aligned<C> {
    /// How the kernel is trained.
    pub alignment: Alignment,
    /// The machine, whose open settings are tuned as usual.
    pub svm: C,
}

/// A [`Qsvm`] that is [`Aligned`].
pub type AlignedQsvm = Aligned<Qsvm>;

impl<C: Alignable> Aligned<C> {
    /// The same for every candidate, as the kernel's width is left open.
    fn train(&self, data: &Dataset, context: &Context) -> Result<KernelParameters> {
        let mut kernel = self.svm.any_kernel();
        match &mut kernel {
            Some(AnyKernel::Fidelity(kernel)) => kernel.scale = None,
            Some(AnyKernel::Projected(kernel)) => (kernel.scale, kernel.gamma) = (None, None),
            Some(AnyKernel::Rbf(rbf) | AnyKernel::ScaledRbf(ScaledRbf { rbf, .. })) => {
                rbf.gamma = None;
            }
            _ => {}
        }
        self.alignment.parameters(kernel, data, context)
    }
}

impl<C: Alignable + Classifier> Classifier for Aligned<C> {
    type Model = C::Model;

    fn name(&self) -> String {
        format!("aligned-{}", self.svm.name())
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<C::Model> {
        self.svm.with_parameters(&self.train(data, context)?).fit(data, context)
    }

    fn candidates(&self, data: &Dataset) -> Vec<Self> {
        let with = |svm| Self { svm, alignment: self.alignment };
        self.svm.candidates(data).into_iter().map(with).collect()
    }

    fn predict_grid(
        candidates: &[Self],
        training: &Dataset,
        validation: &Features,
        context: &Context,
    ) -> Result<Vec<Predictions>> {
        let Some(first) = candidates.first() else { return Ok(Vec::new()) };
        let trained = first.train(training, context)?;
        let machines =
            Vec::from_iter(candidates.iter().map(|one| one.svm.with_parameters(&trained)));
        C::predict_grid(&machines, training, validation, context)
    }

    fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        self.svm.check(data, context)
    }
}
