//! Parameters, then `fit`, then an immutable model.

use qmal_runtime::Context;

use crate::split::Split;
use crate::{Column, Dataset, Diagnostics, Features, Predictions, Resampled, Result};

/// The parameters of a classifier. Only [`name`](Self::name) and [`fit`](Self::fit) are required.
///
/// ```
/// use ndarray::{Array2, array};
/// use qmal_core::{Classifier, Context, Dataset, Features, Model, Predictions, Result};
///
/// /// Always answers with the class shares of the training rows.
/// #[derive(Clone)]
/// struct Prior;
/// struct Shares(Vec<f64>);
///
/// impl Classifier for Prior {
///     type Model = Shares;
///
///     fn name(&self) -> String {
///         "prior".into()
///     }
///
///     fn fit(&self, data: &Dataset, _: &Context) -> Result<Shares> {
///         let share = |count| count as f64 / data.nrows() as f64;
///         Ok(Shares(data.class_counts().into_iter().map(share).collect()))
///     }
/// }
///
/// impl Model for Shares {
///     fn predict(&self, rows: &Features, _: &Context) -> Result<Predictions> {
///         let shape = (rows.nrows(), self.0.len());
///         Ok(Predictions::from_scores(Array2::from_shape_fn(shape, |(_, class)| self.0[class])))
///     }
/// }
///
/// let (data, context) = (Dataset::labelled(array![[1.], [2.], [3.]], [1, 1, 0])?, Context::default());
/// let predictions = Prior.fit(&data, &context)?.predict(data.features(), &context)?;
/// assert_eq!(predictions.labels(), [Some(1); 3]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
pub trait Classifier: Clone + Send + Sync {
    /// What a fit produces.
    type Model: Model;

    /// A short name for reports, such as `qsvm`.
    fn name(&self) -> String;

    /// Learns from `data`, whose rows may be weighted or unlabelled.
    ///
    /// The model scores every class of [`Dataset::classes`], even one that has no row here.
    fn fit(&self, data: &Dataset, context: &Context) -> Result<Self::Model>;

    /// Like [`fit`](Self::fit), but may start from a model that was fitted on similar data.
    fn refit(
        &self,
        _previous: &Self::Model,
        data: &Dataset,
        context: &Context,
    ) -> Result<Self::Model> {
        self.fit(data, context)
    }

    /// The settings among which tuning should choose for `data`, the simplest first.
    ///
    /// A value that the user gave is the same in all of them. Fewer than two mean no tuning.
    fn candidates(&self, _data: &Dataset) -> Vec<Self> {
        Vec::new()
    }

    /// Fits each of `candidates` on `training` and predicts `validation`.
    ///
    /// Override this to share work among them, such as a Gram matrix among values of C.
    fn predict_grid(
        candidates: &[Self],
        training: &Dataset,
        validation: &Features,
        context: &Context,
    ) -> Result<Vec<Predictions>> {
        let task = context.task("candidates", candidates.len());
        let predict = |candidate: &Self| {
            let part = task.part(1)?;
            candidate.fit(training, &part)?.predict(validation, &part)
        };
        candidates.iter().map(predict).collect()
    }

    /// Whether [`predict_folds`](Self::predict_folds) shares work among the folds. Tuning then gives
    /// it together all those whose preparation makes the same rows.
    fn shares_folds(&self) -> bool {
        false
    }

    /// [`predict_grid`](Self::predict_grid) on each of the `folds` of `data`.
    ///
    /// Override this to share work that needs no labels, such as a Gram matrix.
    fn predict_folds(
        candidates: &[Self],
        data: &Dataset,
        folds: &[Split],
        context: &Context,
    ) -> Result<Vec<Vec<Predictions>>> {
        predict_each_fold(candidates, data, folds, context)
    }

    /// Whether a pipeline should scale columns by default. A model that only looks at the order of
    /// a column's values says no, and then describes itself in the table's own units.
    fn needs_scaling(&self) -> bool {
        true
    }

    /// Whether it reads [rows of `f32`](Features::is_single) where they are. For any other
    /// classifier a pipeline [widens](Features::widened) them first, within the memory budget.
    fn reads_single_precision(&self) -> bool {
        false
    }

    /// Whether it learns from [goodware](Dataset::goodware) alone. A pipeline then needs no malware,
    /// and keeps the columns that never vary in training, since a change there marks a new kind of row.
    fn is_one_class(&self) -> bool {
        false
    }

    /// Whether a refit with a few new labels gains from [pseudo-labels](crate::active::PseudoLabels) too.
    fn learns_from_pseudo_labels(&self) -> bool {
        false
    }

    /// Whether every random choice, if there is any, is drawn from the context's seed.
    ///
    /// An evaluation repeats a fit that reads the seed. If the seed goes unread, it fits once more
    /// to look for other randomness; saying yes here saves that fit.
    fn is_fixed_by_seed(&self) -> bool {
        false
    }

    /// Refuses parameters or a size that [`fit`](Self::fit) would refuse, before tuning starts.
    fn check(&self, _data: &Dataset, _context: &Context) -> Result<()> {
        Ok(())
    }
}

/// [`Classifier::predict_folds`] without sharing: one fold after another.
pub fn predict_each_fold<C: Classifier>(
    candidates: &[C],
    data: &Dataset,
    folds: &[Split],
    context: &Context,
) -> Result<Vec<Vec<Predictions>>> {
    let task = context.task("folds", folds.len());
    let predict = |(number, Split { train, test }): (usize, &Split)| {
        let part = task.part(1)?;
        let (training, context) = data.select_rows_within(train, &part.nth(number))?;
        let (validation, context) = data.features().select_rows_within(test, &context)?;
        C::predict_grid(candidates, &training, &validation, &context)
    };
    folds.iter().enumerate().map(predict).collect()
}

/// A fitted classifier.
pub trait Model: Send + Sync {
    /// Classifies rows whose columns are those of the training data, in the same order.
    ///
    /// Pipelines and evaluations pass the result through [`Predictions::checked`].
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions>;

    /// As [`Classifier::reads_single_precision`].
    fn reads_single_precision(&self) -> bool {
        false
    }

    /// About the memory that it takes, which counts against the budget of work beside it. The
    /// default of 0 suits a model that is small beside its table.
    fn bytes(&self) -> usize {
        0
    }

    /// The settings that were used, and what the fit found.
    fn diagnostics(&self) -> Diagnostics {
        Diagnostics::default()
    }

    /// Facts that take some work on the `training` rows, such as the spread of a kernel. An
    /// evaluation asks for them once.
    fn examine(&self, _training: &Dataset, _context: &Context) -> Result<Diagnostics> {
        Ok(Diagnostics::default())
    }

    /// The positions of the columns on which its answers depend, unless that may be all of them.
    fn columns_in_use(&self) -> Option<Vec<usize>> {
        None
    }

    /// This model on other columns, for a [refit](Classifier::refit) to start from, if it can move.
    ///
    /// Each of the `sources` is the position that a new column had in training, if it had one.
    fn on_columns(&self, _sources: &[Option<usize>]) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }
}

/// The parameters of a step that changes columns and keeps rows, such as scaling or selection.
pub trait Transformer: Clone + Send + Sync {
    /// What a fit produces.
    type Fitted: Transform;

    /// Learns the change from training rows.
    fn fit(&self, data: &Dataset, context: &Context) -> Result<Self::Fitted>;

    /// As [`Classifier::is_fixed_by_seed`].
    fn is_fixed_by_seed(&self) -> bool {
        false
    }
}

/// A fitted [`Transformer`].
pub trait Transform: Send + Sync {
    /// Changes rows whose columns are those of the training data, in the same order.
    fn transform(&self, features: &Features, context: &Context) -> Result<Features>;

    /// The columns that come out, given those that go in.
    fn columns(&self, input: &[Column]) -> Vec<Column>;

    /// The positions of the input columns on which the output depends, unless that is all of them.
    /// New rows need not have the others.
    fn used_columns(&self) -> Option<&[usize]> {
        None
    }

    /// [`transform`](Self::transform) for a whole data set, whose rows keep their labels.
    fn transform_dataset(&self, data: &Dataset, context: &Context) -> Result<Dataset> {
        let features = self.transform(data.features(), context)?;
        match self.columns(data.columns()) {
            same if same == data.columns() => {
                data.clone().with_features(features, data.shared_columns())
            }
            columns => data.clone().with_features(features, columns),
        }
    }
}

/// A step that adds or removes training rows. It is never applied to validation or test rows.
pub trait Resampler: Send + Sync {
    /// The rows to train on in place of `data`'s, and what each stage did.
    fn resample(&self, data: &Dataset, context: &Context) -> Result<Resampled>;
}
