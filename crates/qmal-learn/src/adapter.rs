//! smartcore's classifiers as qmal's.

use std::fmt;
use std::sync::Arc;

use qmal_core::{
    Classifier, Context, Dataset, Error, Features, Model, Predictions, Result, Supervised, ensure,
};
use smartcore::api::Predictor;
use smartcore::error::Failed;
use smartcore::linalg::basic::matrix::DenseMatrix;

use crate::scores::tabulate;

type Fit<M> = dyn Fn(&DenseMatrix<f64>, &Vec<u32>) -> Result<M, Failed> + Send + Sync;

/// Any smartcore classifier as a [`Classifier`], so that pipelines and protocols take it.
///
/// smartcore takes dense rows and no weights. So sparse rows are made dense within the memory budget,
/// and unequal weights are an error. Its common interface gives labels alone, so the predicted class
/// scores 1 and the others 0. The model cannot go in a model file.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Classifier, Context, Dataset, Model};
/// use qmal_learn::{Smartcore, smartcore::naive_bayes::gaussian::GaussianNB};
///
/// let bayes = Smartcore::new("bayes", |x, y| GaussianNB::fit(x, y, Default::default()));
/// let data = Dataset::labelled(array![[0.0], [1.0], [8.0], [9.0]], [0, 0, 1, 1])?;
/// let context = Context::default();
/// let predictions = bayes.fit(&data, &context)?.predict(data.features(), &context)?;
/// assert_eq!(predictions.labels(), data.labels());
/// # Ok::<(), qmal_core::Error>(())
/// ```
pub struct Smartcore<M> {
    name: String,
    fit: Arc<Fit<M>>,
}

/// A fitted [`Smartcore`].
#[derive(Debug)]
pub struct SmartcoreModel<M> {
    model: M,
    width: usize,
    class_count: usize,
    /// The class behind each of the numbers that smartcore saw, which have no gaps.
    classes: Vec<usize>,
}

impl<M> Smartcore<M> {
    /// The classifier that `fit` trains, given rows and their class numbers.
    pub fn new(
        name: impl Into<String>,
        fit: impl Fn(&DenseMatrix<f64>, &Vec<u32>) -> Result<M, Failed> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), fit: Arc::new(fit) }
    }
}

impl<M> Clone for Smartcore<M> {
    fn clone(&self) -> Self {
        Self { name: self.name.clone(), fit: self.fit.clone() }
    }
}

impl<M> fmt::Debug for Smartcore<M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Smartcore").field(&self.name).finish()
    }
}

impl<M: Predictor<DenseMatrix<f64>, Vec<u32>> + Send + Sync> Classifier for Smartcore<M> {
    type Model = SmartcoreModel<M>;

    fn name(&self) -> String {
        self.name.clone()
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<SmartcoreModel<M>> {
        let Supervised { features, labels, weights, class_count, .. } = Supervised::new(data)?;
        if let Some(weight) = weights.iter().find(|&&weight| weight != weights[0]) {
            return Err(Error::unsuitable(format_args!(
                "smartcore takes no weights, but the rows have unequal ones: {} and {weight}",
                weights[0]
            )));
        }
        let mut classes = labels.clone();
        classes.sort_unstable();
        classes.dedup();
        let number = |&label| classes.partition_point(|&class| class < label) as u32;
        let model = (self.fit)(&matrix(&features, context)?, &labels.iter().map(number).collect());
        let (model, width) = (model.map_err(Error::other)?, features.ncols());
        Ok(SmartcoreModel { model, width, class_count, classes })
    }
}

impl<M> SmartcoreModel<M> {
    /// smartcore's own model.
    pub fn inner(&self) -> &M {
        &self.model
    }
}

impl<M: Predictor<DenseMatrix<f64>, Vec<u32>> + Send + Sync> Model for SmartcoreModel<M> {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        features.check_complete(self.width)?;
        let numbers = match features.nrows() {
            0 => Vec::new(),
            _ => self.model.predict(&matrix(features, context)?).map_err(Error::other)?,
        };
        ensure::length("predicted labels", features.nrows(), numbers.len())?;
        let known = numbers.iter().all(|&number| (number as usize) < self.classes.len());
        ensure::well_formed("predictions", known, "a label is not one that training had")?;
        tabulate(numbers.len(), self.class_count, context, |row, scores| {
            scores[self.classes[numbers[row] as usize]] = 1.0;
        })
    }
}

fn matrix(features: &Features, context: &Context) -> Result<DenseMatrix<f64>> {
    let (cells, _) = features.to_dense(context.budget())?.into_owned().into_raw_vec_and_offset();
    DenseMatrix::new(features.nrows(), features.ncols(), cells, false).map_err(Error::other)
}
