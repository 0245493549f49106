//! The parameters of a support vector machine, and their grid.

use qmal_core::split::Split;
use qmal_core::{Classifier, Context, Dataset, Features, Predictions, Result, Supervised, ensure};
use serde::{Deserialize, Serialize};

use super::training::{Training, at_most};
use super::{Kernel, Smo, SvmModel, folds};

/// The values of C among which tuning chooses, for every kernel.
pub const C_CANDIDATES: [f64; 5] = [0.5, 2.0, 8.0, 32.0, 128.0];

/// The C of a plain fit when none is given.
const USUAL_C: f64 = 1.0;

/// A soft-margin support vector classifier over any [`Kernel`], one against one beyond two classes.
///
/// Rows that are equal in features and label are merged, and their weights summed into the bound
/// of their coefficient. A fit computes about `distinct rows x support vectors` kernel values and
/// keeps as many as the memory budget allows.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Classifier, Context, Dataset, Model};
/// use qmal_learn::svm::{Rbf, Svm};
///
/// let data = Dataset::labelled(array![[0., 0.], [0., 1.], [1., 0.], [1., 1.]], [0, 1, 1, 0])?;
/// let context = Context::default();
/// let model = Svm { c: Some(10.0), ..Svm::new(Rbf::default()) }.fit(&data, &context)?;
/// assert_eq!(model.predict(data.features(), &context)?.labels(), data.labels());
/// assert_eq!(model.support_rows(), [0, 1, 2, 3]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Svm<K> {
    /// The kernel.
    pub kernel: K,
    /// The cost of a row on the wrong side of the margin. `None` is open to tuning among
    /// [`C_CANDIDATES`], and means 1 in a plain fit.
    pub c: Option<f64>,
    /// Factors on C, by class.
    #[serde(default)]
    pub class_weights: ClassWeights,
    /// The tolerance and the step limit.
    #[serde(default)]
    pub solver: Smo,
    /// Approximates the kernel by its values at this many random rows (Nyström), for tables too large
    /// to solve exactly. The machines then have the loss and the solver of a
    /// [`LinearSvm`](crate::linear::LinearSvm), and the landmarks are their support vectors. A fit
    /// costs `rows x landmarks²` operations, and holds `rows x landmarks` numbers.
    pub landmarks: Option<usize>,
}

/// What the weights of each class's rows are multiplied by.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ClassWeights {
    /// 1.
    #[default]
    Equal,
    /// `total weight / (classes * the class's weight)`, so that all classes weigh the same.
    Balanced,
    /// A factor above 0 for each class number.
    Given(Vec<f64>),
}

impl ClassWeights {
    /// The weight of each row of `data`, times the factor of its class.
    pub fn apply(&self, data: &Supervised) -> Result<Vec<f64>> {
        self.check(data.class_count)?;
        let rows = || data.labels.iter().zip(&data.weights);
        let factors = match self {
            Self::Equal => vec![1.0; data.class_count],
            Self::Given(factors) => factors.clone(),
            Self::Balanced => {
                let mut totals = vec![0.0; data.class_count];
                rows().for_each(|(&class, weight)| totals[class] += weight);
                let present = totals.iter().filter(|&&total| total > 0.0).count();
                let mean = totals.iter().sum::<f64>() / present as f64;
                totals.iter().map(|total| mean / total).collect()
            }
        };
        Ok(rows().map(|(&class, weight)| weight * factors[class]).collect())
    }

    pub(crate) fn check(&self, class_count: usize) -> Result<()> {
        let Self::Given(factors) = self else { return Ok(()) };
        ensure::length("class weights", class_count, factors.len())?;
        factors.iter().try_for_each(|&factor| ensure::positive("a class weight", factor))
    }
}

impl<K: Kernel> Svm<K> {
    /// This kernel with the default settings.
    pub fn new(kernel: K) -> Self {
        Self {
            kernel,
            c: None,
            class_weights: ClassWeights::Equal,
            solver: Smo::default(),
            landmarks: None,
        }
    }

    pub(super) fn c_or_usual(&self) -> f64 {
        self.c.unwrap_or(USUAL_C)
    }

    fn differs_only_in_c(&self, other: &Self) -> bool {
        *self == Self { c: self.c, ..other.clone() }
    }
}

impl<K: Kernel> Classifier for Svm<K> {
    type Model = SvmModel<K>;

    fn name(&self) -> String {
        self.kernel.svm_name()
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<SvmModel<K>> {
        self.check(data, context)?;
        Training::new(data)?.fit(self, context)
    }

    /// The kernel's grid times [`C_CANDIDATES`]: the smoothest kernel first, then the smallest C.
    fn candidates(&self, data: &Dataset) -> Vec<Self> {
        let c_values = self.c.map_or(C_CANDIDATES.to_vec(), |c| vec![c]);
        let with_each_c = |kernel: K| {
            c_values.iter().map(move |&c| Self {
                kernel: kernel.clone(),
                c: Some(c),
                ..self.clone()
            })
        };
        self.kernel.candidates(data.features()).into_iter().flat_map(with_each_c).collect()
    }

    /// Neighbours that differ only in C share their kernel values, and each solution starts from
    /// the last. It agrees with a plain fit within the solver's tolerance.
    fn predict_grid(
        candidates: &[Self],
        training: &Dataset,
        validation: &Features,
        context: &Context,
    ) -> Result<Vec<Predictions>> {
        candidates.iter().try_for_each(|candidate| candidate.check(training, context))?;
        validation.check_complete(training.ncols())?;
        let training = Training::new(training)?;
        let paths: Vec<_> = candidates.chunk_by(Self::differs_only_in_c).collect();
        let together = training.paths_at_once(paths.iter().map(|path| &path[0].kernel), context);
        let context = &context.clone().with_budget(context.budget().split(together));
        let predict = |path: &&[Self]| training.predict_path(path, validation, context);
        let predictions = at_most(together, &paths, predict)?;
        Ok(predictions.concat())
    }

    fn shares_folds(&self) -> bool {
        self.kernel.is_worth_sharing()
    }

    /// A kernel's Gram matrix is computed once, on all of `data`.
    fn predict_folds(
        candidates: &[Self],
        data: &Dataset,
        folds: &[Split],
        context: &Context,
    ) -> Result<Vec<Vec<Predictions>>> {
        // A few landmarks need fewer values in all folds than a Gram matrix has.
        let is_few = |landmarks: usize| landmarks.saturating_mul(2 * folds.len()) < data.nrows();
        if candidates.iter().any(|svm| svm.landmarks.is_some_and(is_few)) {
            return qmal_core::predict_each_fold(candidates, data, folds, context);
        }
        let on_known = |svm: &Self, kernel| {
            let Self { c, class_weights, solver, landmarks, .. } = svm.clone();
            Svm { kernel, c, class_weights, solver, landmarks }
        };
        folds::predict_folds(candidates, (|own| &own.kernel, on_known), data, folds, context)
    }

    fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        ensure::positive("C", self.c_or_usual())?;
        self.class_weights.check(data.classes().count())?;
        ensure::at_least("the number of landmarks", self.landmarks.unwrap_or(1), 1)?;
        self.solver.check(data.nrows(), context)?;
        self.kernel.check_rows(data.features(), context)
    }
}
