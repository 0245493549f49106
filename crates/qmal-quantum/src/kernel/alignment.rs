//! Kernel-target alignment, and training a map's scales for it.

use ndarray::{Array2, ArrayView2, Axis};
use qmal_core::split::stratified_sample;
use qmal_core::{Classifier, Context, Dataset, Features, Predictions, Result, Supervised, ensure};
use qmal_learn::svm::Kernel;
use serde::{Deserialize, Serialize};

use super::FidelityKernel;
use crate::optimiser::{Objective, Run};
use crate::{Optimiser, Qsvm, QsvmModel};

/// The step of the finite differences, in the logarithm of a scale.
const STEP: f64 = 1e-6;
/// Keeps the scales from following the luck of a small sample.
const PENALTY: f64 = 1e-2;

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
    let ideal = Array2::from_shape_fn(gram.dim(), |(a, b)| f64::from(labels[a] == labels[b]));
    let [gram, ideal] = [gram.to_owned(), ideal].map(|mut matrix| {
        for axis in [Axis(0), Axis(1)] {
            matrix -= &(matrix.sum_axis(axis).insert_axis(axis) / labels.len() as f64);
        }
        matrix
    });
    let norms = (gram.pow2().sum() * ideal.pow2().sum()).sqrt();
    Ok(if norms > 0.0 { (gram * ideal).sum() / norms } else { 0.0 })
}

/// Trains a scale for each feature of a [`FidelityKernel`], to raise its [`target_alignment`].
///
/// An L-BFGS step costs one Gram matrix of the sample for each feature; an SPSA step costs two.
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
    /// `kernel` with its map's [`feature_scales`](crate::FeatureMap::feature_scales) trained on
    /// `data`, which must hold training rows only. A common scale that was open stays open.
    pub fn train(
        &self,
        kernel: &FidelityKernel,
        data: &Dataset,
        context: &Context,
    ) -> Result<FidelityKernel> {
        let labelled = data.select_rows(&data.labelled_rows());
        let sample =
            stratified_sample(labelled.labels(), self.rows, context.seed().child("sample"));
        let sample = Supervised::new(&labelled.select_rows(&sample))?;
        let exact = FidelityKernel { measurement: Default::default(), ..kernel.clone() };
        let misalignment =
            Misalignment { kernel: exact.resolve(&sample.features), sample, context };
        let run = Run { name: "alignment", optimiser: self.optimiser, iterations: self.iterations };
        let best =
            run.minimise(&misalignment, vec![0.0; data.ncols()], &mut |_| Ok(true), context)?;
        Ok(FidelityKernel { map: misalignment.at(&best.point).map, ..kernel.clone() })
    }
}

/// A [`Qsvm`] whose feature scales are first [aligned](Alignment) on the rows that it is fitted
/// on, so that a pipeline or an evaluation can use it without a leak.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlignedQsvm {
    /// How the scales are trained.
    pub alignment: Alignment,
    /// The machine, whose open settings are tuned as usual.
    pub svm: Qsvm,
}

impl AlignedQsvm {
    fn aligned(svm: &Qsvm, trained: &FidelityKernel) -> Qsvm {
        let kernel = FidelityKernel { map: trained.map.clone(), ..svm.kernel.clone() };
        Qsvm { kernel, ..svm.clone() }
    }

    /// The same for every candidate, as the common scale is left open.
    fn train(&self, data: &Dataset, context: &Context) -> Result<FidelityKernel> {
        self.alignment.train(
            &FidelityKernel { scale: None, ..self.svm.kernel.clone() },
            data,
            context,
        )
    }
}

impl Classifier for AlignedQsvm {
    type Model = QsvmModel;

    fn name(&self) -> String {
        "aligned-qsvm".to_owned()
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<QsvmModel> {
        Self::aligned(&self.svm, &self.train(data, context)?).fit(data, context)
    }

    fn candidates(&self, data: &Dataset) -> Vec<Self> {
        self.svm.candidates(data).into_iter().map(|svm| Self { svm, ..*self }).collect()
    }

    fn predict_grid(
        candidates: &[Self],
        training: &Dataset,
        validation: &Features,
        context: &Context,
    ) -> Result<Vec<Predictions>> {
        let Some(first) = candidates.first() else { return Ok(Vec::new()) };
        let trained = first.train(training, context)?;
        let machines: Vec<_> =
            candidates.iter().map(|one| Self::aligned(&one.svm, &trained)).collect();
        Qsvm::predict_grid(&machines, training, validation, context)
    }

    fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        self.svm.check(data, context)
    }
}

struct Misalignment<'a> {
    kernel: FidelityKernel,
    sample: Supervised,
    context: &'a Context,
}

impl Misalignment<'_> {
    fn at(&self, logarithms: &[f64]) -> FidelityKernel {
        let mut kernel = self.kernel.clone();
        let start = |feature| self.kernel.map.feature_scales.get(feature).unwrap_or(&1.0);
        let scales =
            logarithms.iter().enumerate().map(|(at, x)| start(at) * x.clamp(-20.0, 20.0).exp());
        kernel.map.feature_scales = scales.collect();
        kernel
    }
}

impl Objective for Misalignment<'_> {
    fn loss(&self, point: &[f64], _: usize) -> Result<f64> {
        let gram = self.at(point).gram(&self.sample.features, self.context)?;
        let mean_square = point.iter().map(|x| x * x).sum::<f64>() / point.len() as f64;
        Ok(1.0 - target_alignment(gram.view(), &self.sample.labels)? + PENALTY * mean_square)
    }

    fn loss_and_gradient(&self, point: &[f64], step: usize) -> Result<(f64, Vec<f64>)> {
        let loss = self.loss(point, step)?;
        let slope = |at: usize| {
            let mut moved = point.to_vec();
            moved[at] += STEP;
            Ok((self.loss(&moved, step)? - loss) / STEP)
        };
        Ok((loss, (0..point.len()).map(slope).collect::<Result<_>>()?))
    }
}
