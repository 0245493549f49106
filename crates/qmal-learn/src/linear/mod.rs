//! Linear classifiers, as LIBLINEAR defines them: Drebin's [`LinearSvm`], and [`Logistic`] regression.

mod loss;
mod model;
mod newton;
mod planes;

use qmal_core::{Classifier, Context, Dataset, Features, Model, Predictions, Result};
use qmal_core::{Supervised, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::loss::{LogLoss, Loss, SquaredHinge};
pub use self::model::LinearModel;
pub(crate) use self::newton::Problem;
pub use self::planes::{Contribution, Planes};
use crate::svm::{ClassWeights, StopReason};

/// The values of C among which tuning chooses.
const C_CANDIDATES: [f64; 7] = [1.0 / 64.0, 1.0 / 16.0, 0.25, 1.0, 4.0, 16.0, 64.0];

/// Drebin's classifier, and scikit-learn's `LinearSVC`.
pub type LinearSvm = Linear<SquaredHinge>;

/// Logistic regression, as scikit-learn's `liblinear` solver fits it.
pub type Logistic = Linear<LogLoss>;

/// Minimises `(|w|² + b²) / 2 + C Σ weight · loss(y (w·x + b))`, for each class against the rest.
///
/// The solver is a truncated Newton method. A step costs a few dozen passes over the stored values
/// of the rows that have a loss, and [`refit`](Classifier::refit) starts from the previous weights.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Classifier, Context, Dataset};
/// use qmal_learn::linear::LinearSvm;
///
/// let apps = array![[1.0, 1.0], [1.0, 0.0], [0.0, 1.0], [0.0, 0.0]];
/// let data = Dataset::labelled(apps, ["malware", "malware", "benign", "benign"])?;
/// let model = LinearSvm::default().fit(&data, &Context::default())?;
/// let reasons = model.planes().explain(data.features().row(0), 1);
/// assert_eq!(reasons[0].column, 0);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, bound(deserialize = "L: Loss + Deserialize<'de>"))]
pub struct Linear<L> {
    /// What a row costs at each margin.
    pub loss: L,
    /// The factor on the loss. `None` is 1, and open to tuning from 1/64 to 64.
    pub c: Option<f64>,
    /// Factors on C, by class.
    pub class_weights: ClassWeights,
    /// The solver stops at this share of the gradient at 0, times the smaller side's share of the
    /// weight, as LIBLINEAR's does. 0.0001 by default.
    pub tolerance: f64,
}

impl<L: Loss> Default for Linear<L> {
    fn default() -> Self {
        Self { loss: L::default(), c: None, class_weights: ClassWeights::Equal, tolerance: 1e-4 }
    }
}

impl<L: Loss> Linear<L> {
    fn c_or_usual(&self) -> f64 {
        self.c.unwrap_or(1.0)
    }

    fn train(
        &self,
        previous: Option<&Planes>,
        data: &Supervised,
        context: &Context,
    ) -> Result<LinearModel<L>> {
        let mut classes = data.labels.clone();
        classes.sort_unstable();
        classes.dedup();
        let (width, c) = (data.features.ncols(), self.c_or_usual());
        let sides = Planes::sides(&classes);
        let fitting = planes_at_once(&data.features, sides.len(), context)?;
        // Each group of planes is solved one after another.
        let group = sides.len().div_ceil(fitting);

        let costs: Vec<_> = self.class_weights.apply(data)?.iter().map(|each| c * each).collect();
        let task = context.task("linear weights", sides.len());
        let solve = |&class: &usize| {
            let sign = |(row, &label)| (row, if label == class { 1.0 } else { -1.0 }, costs[row]);
            let problem =
                Problem::new(&data.features, data.labels.iter().enumerate().map(sign).collect());
            let start = previous.and_then(|planes| planes.start(class, width));
            let solution = problem.solve::<L>(start, self.tolerance, context)?;
            task.advance(1)?;
            Ok(solution)
        };
        let solved = sides.par_chunks(group).flat_map_iter(|sides| sides.iter().map(solve));
        let solutions: Vec<_> = solved.collect::<Result<_>>()?;
        let steps = solutions.iter().map(|solution| solution.steps).sum();
        let stop = solutions.iter().map(|each| each.stop).fold(StopReason::Converged, Ord::max);
        let planes = solutions.into_iter().map(|solution| solution.plane).collect();
        Ok(LinearModel::new(Planes::new(data.class_count, classes, planes)?, c, steps, stop))
    }
}

/// How many of this many `planes` can be solved at the same time, unless not even one can.
fn planes_at_once(features: &Features, planes: usize, context: &Context) -> Result<usize> {
    let (width, budget) = (features.ncols(), context.budget());
    let (each, kept) = (newton::working_bytes(features), 8 * planes as u128 * width as u128);
    budget.require(format_args!("a linear model of {width} columns"), kept + each)?;
    Ok(((budget.as_bytes() as u128 - kept) / each).min(planes as u128) as usize)
}

impl<L: Loss> Classifier for Linear<L> {
    type Model = LinearModel<L>;

    fn name(&self) -> String {
        L::CLASSIFIER.into()
    }

    fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        let classes = data.class_counts().iter().filter(|&&rows| rows > 0).count();
        if classes > 1 {
            planes_at_once(data.features(), if classes == 2 { 1 } else { classes }, context)?;
        }
        ensure::positive("C", self.c_or_usual())?;
        ensure::share("the tolerance", self.tolerance)?;
        self.class_weights.check(data.classes().count())
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<LinearModel<L>> {
        self.check(data, context)?;
        let (data, context) = Supervised::merged(data, context)?;
        self.train(None, &data, &context)
    }

    fn refit(
        &self,
        previous: &LinearModel<L>,
        data: &Dataset,
        context: &Context,
    ) -> Result<LinearModel<L>> {
        self.check(data, context)?;
        let (data, context) = Supervised::merged(data, context)?;
        self.train(Some(previous.planes()), &data, &context)
    }

    fn candidates(&self, _data: &Dataset) -> Vec<Self> {
        let c_values = self.c.map_or(C_CANDIDATES.to_vec(), |c| vec![c]);
        c_values.into_iter().map(|c| Self { c: Some(c), ..self.clone() }).collect()
    }

    /// Each candidate starts from the weights of the one before.
    fn predict_grid(
        candidates: &[Self],
        training: &Dataset,
        validation: &Features,
        context: &Context,
    ) -> Result<Vec<Predictions>> {
        let (data, context) = &Supervised::merged(training, context)?;
        let mut last: Option<LinearModel<L>> = None;
        let predict = |candidate: &Self| {
            candidate.check(training, context)?;
            let model = candidate.train(last.as_ref().map(LinearModel::planes), data, context)?;
            last.insert(model).predict(validation, context)
        };
        candidates.iter().map(predict).collect()
    }
}
