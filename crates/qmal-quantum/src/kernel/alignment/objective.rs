//! One minus the alignment, as a function of a kernel's parameters.

use std::collections::BTreeMap;

use ndarray::{Array2, Axis, Zip};
use qmal_core::{Context, Error, Result, Supervised};
use qmal_learn::svm::Kernel;

use super::{Alignable, KernelParameters, centred, ideal_kernel, target_alignment};
use crate::map::Encoding;
use crate::optimiser::Objective;
use crate::{AnyKernel, Measurement};

/// The step of the finite differences.
const STEP: f64 = 1e-6;
/// Keeps the parameters from following the luck of a small sample.
const PENALTY: f64 = 1e-2;
/// Up to this width, a map's scales can afford a Gram matrix each.
const FEW_FEATURES: usize = 12;
/// A squared distance below this share of the rows' squared lengths is rounding.
const LEAST_DISTANCE: f64 = 1e-10;

/// A point has the change of the logarithm of each of `columns`' scales, and then that of each weight.
pub(super) struct Misalignment<'a> {
    kernel: AnyKernel,
    start: KernelParameters,
    sample: Supervised,
    /// The features that are not always 0 in the sample, each with its rows and values.
    columns: Vec<(usize, Vec<(usize, f64)>)>,
    /// Whether the scales take finite differences, as the weights do.
    by_differences: bool,
    context: &'a Context,
}

impl<'a> Misalignment<'a> {
    /// The kernel is aligned exactly, however it will be measured.
    pub(super) fn new(
        kernel: Option<AnyKernel>,
        sample: Supervised,
        context: &'a Context,
    ) -> Result<Self> {
        let refusal =
            || Error::unsuitable("only a fidelity, a projected or an RBF kernel can be aligned");
        let mut kernel = kernel.ok_or_else(refusal)?;
        let width = sample.features.ncols();
        let (mut feature_scales, map) = match &mut kernel {
            AnyKernel::Fidelity(kernel) => {
                kernel.measurement = Measurement::default();
                (kernel.map.feature_scales.clone(), Some(kernel.map.clone()))
            }
            AnyKernel::Projected(kernel) => {
                (kernel.map.feature_scales.clone(), Some(kernel.map.clone()))
            }
            AnyKernel::ScaledRbf(kernel) => (kernel.feature_scales.clone(), None),
            AnyKernel::Rbf(_) => (Vec::new(), None),
            AnyKernel::Amplitude(_) | AnyKernel::Polynomial(_) => return Err(refusal()),
        };
        kernel.check(width, context)?;
        feature_scales.resize(width, 1.0);
        // In the user's own circuit, a feature may enter the kernel in any way.
        let by_differences =
            map.as_ref().is_some_and(|map| map.template().is_some() || width <= FEW_FEATURES);
        let weights = match map.filter(|map| map.weight_count(width) > 0) {
            Some(map) => Encoding::new(&map, width, 1.0)?.weights().to_vec(),
            None => Vec::new(),
        };
        let mut columns = BTreeMap::<_, Vec<_>>::new();
        for (at, row) in sample.features.rows().enumerate() {
            row.non_zeros()
                .for_each(|(column, x)| columns.entry(column).or_default().push((at, x)));
        }
        Ok(Self {
            kernel: kernel.resolve(&sample.features),
            start: KernelParameters { feature_scales, weights },
            columns: columns.into_iter().collect(),
            sample,
            by_differences,
            context,
        })
    }

    pub(super) fn origin(&self) -> Vec<f64> {
        vec![0.0; self.columns.len() + self.start.weights.len()]
    }

    pub(super) fn at(&self, point: &[f64]) -> KernelParameters {
        let (mut parameters, (scales, weights)) =
            (self.start.clone(), point.split_at(self.columns.len()));
        for ((column, _), change) in self.columns.iter().zip(scales) {
            parameters.feature_scales[*column] *= change.clamp(-20.0, 20.0).exp();
        }
        parameters.weights.iter_mut().zip(weights).for_each(|(weight, change)| *weight += change);
        parameters
    }

    fn gram(&self, point: &[f64]) -> Result<Array2<f64>> {
        self.kernel.with_parameters(&self.at(point)).gram(&self.sample.features, self.context)
    }

    /// One minus the alignment of `gram`.
    fn of(&self, gram: &Array2<f64>) -> Result<f64> {
        Ok(1.0 - target_alignment(gram.view(), &self.sample.labels)?)
    }

    /// The derivatives by all the scales from one Gram matrix, in O(rows^2) for each feature.
    ///
    /// Each pair's `-ln K` is taken to be a sum over the features, in proportion to their squared
    /// scaled differences. That is exact for the Gaussian kernel, and right to first order for a map
    /// that treats all features alike.
    fn by_scales(&self, gram: &Array2<f64>, alignment: f64, scales: &[f64]) -> Vec<f64> {
        let (own, ideal) = (centred(gram.clone()), ideal_kernel(&self.sample.labels));
        let [own_norm, ideal_norm] = [&own, &ideal].map(|matrix| matrix.pow2().sum().sqrt());
        if own_norm * ideal_norm == 0.0 {
            return vec![0.0; self.columns.len()];
        }
        let mut products = Array2::<f64>::zeros(gram.dim());
        for (column, entries) in &self.columns {
            for &(row, x) in entries {
                let (mut products, x) = (products.row_mut(row), x * scales[*column].powi(2));
                entries.iter().for_each(|&(other, y)| products[other] += x * y);
            }
        }
        // The loss's derivative by each value, and then by the logarithm of a unit of distance.
        let mut slopes = own * (alignment / own_norm.powi(2)) - ideal / (own_norm * ideal_norm);
        Zip::indexed(&mut slopes).and(gram).for_each(|(a, b), slope, &value| {
            let lengths = products[[a, a]] + products[[b, b]];
            let distance = lengths - 2.0 * products[[a, b]];
            let counts = value > 0.0 && distance > LEAST_DISTANCE * lengths;
            *slope *= if counts { 2.0 * value * value.ln() / distance } else { 0.0 };
        });
        let totals = slopes.sum_axis(Axis(1));
        let of_column = |(column, entries): &(usize, Vec<(usize, f64)>)| {
            let of_row = |&(row, x): &(usize, f64)| {
                let slopes = slopes.row(row);
                x * (x * totals[row]
                    - entries.iter().map(|&(other, y)| slopes[other] * y).sum::<f64>())
            };
            2.0 * scales[*column].powi(2) * entries.iter().map(of_row).sum::<f64>()
        };
        self.columns.iter().map(of_column).collect()
    }
}

fn penalty(point: &[f64]) -> f64 {
    PENALTY * point.iter().map(|x| x * x).sum::<f64>() / point.len() as f64
}

impl Objective for Misalignment<'_> {
    fn loss(&self, point: &[f64], _: usize) -> Result<f64> {
        Ok(self.of(&self.gram(point)?)? + penalty(point))
    }

    fn loss_and_gradient(&self, point: &[f64], _: usize) -> Result<(f64, Vec<f64>)> {
        let gram = self.gram(point)?;
        let loss = self.of(&gram)?;
        let mut gradient = match self.by_differences {
            true => Vec::new(),
            false => self.by_scales(&gram, 1.0 - loss, &self.at(point).feature_scales),
        };
        for at in gradient.len()..point.len() {
            let mut moved = point.to_vec();
            moved[at] += STEP;
            gradient.push((self.of(&self.gram(&moved)?)? - loss) / STEP);
        }
        for (slope, x) in gradient.iter_mut().zip(point) {
            *slope += 2.0 * PENALTY * x / point.len() as f64;
        }
        Ok((loss + penalty(point), gradient))
    }
}
