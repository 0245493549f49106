//! A Python model, or one of qmal's own, behind the classifier trait.

use std::sync::Arc;

use pyo3::prelude::*;
use qmal::core::{Classifier, Context, Dataset, Diagnostics, Features, Model, Predictions, Result};
use qmal::{AnyClassifier, Pipeline, SavedModel};

use crate::aligned::{Matrix, Vector};
use crate::arrays::{Data, to_python};
use crate::call::{Caller, raise};

#[derive(Clone)]
pub(crate) enum Learner {
    /// A pipeline, and how many of the first features it sees.
    Own(Box<Pipeline<AnyClassifier>>, usize),
    /// A name, and a function from a [`Data`] and a seed to a function from rows to class numbers and scores.
    Foreign(String, Callback),
}

#[derive(Clone)]
pub(crate) struct Callback {
    pub(crate) function: Arc<Py<PyAny>>,
    pub(crate) caller: Caller,
}

pub(crate) enum Learned {
    Own(Box<SavedModel>),
    Foreign(Callback),
}

impl From<Pipeline<AnyClassifier>> for Learner {
    fn from(pipeline: Pipeline<AnyClassifier>) -> Self {
        Self::Own(Box::new(pipeline), usize::MAX)
    }
}

impl Learner {
    /// Hides from qmal's own models the later features, which are codes for a Python model's text.
    pub(crate) fn limit_to(&mut self, features: usize) {
        if let Self::Own(_, width) = self {
            *width = features;
        }
    }
}

fn first_features(features: &Features, width: usize) -> Result<Features> {
    features.select_columns(&Vec::from_iter(0..width.min(features.ncols())))
}

fn first_columns(data: &Dataset, width: usize) -> Result<Dataset> {
    if width >= data.ncols() {
        return Ok(data.clone());
    }
    data.clone().with_features(first_features(data.features(), width)?, &data.columns()[..width])
}

impl Classifier for Learner {
    type Model = Learned;

    fn name(&self) -> String {
        match self {
            Self::Own(pipeline, _) => pipeline.name(),
            Self::Foreign(name, _) => name.clone(),
        }
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Learned> {
        let Callback { function, caller } = match self {
            Self::Own(pipeline, width) => {
                return Ok(Learned::Own(Box::new(
                    pipeline.fit(&first_columns(data, *width)?, context)?,
                )));
            }
            Self::Foreign(_, callback) => callback.clone(),
        };
        let labelled = Data(data.select_rows(&data.labelled_rows()));
        // A model may take the seed and not use it, so a second fit shows whether it is random.
        let seed = context.seed_if(false).value();
        let predict = caller.ask(move |py| function.call1(py, (labelled, seed)))?;
        Ok(Learned::Foreign(Callback { function: Arc::new(predict), caller }))
    }

    fn reads_single_precision(&self) -> bool {
        true
    }

    fn is_fixed_by_seed(&self) -> bool {
        matches!(self, Self::Own(pipeline, _) if pipeline.is_fixed_by_seed())
    }

    fn learns_from_pseudo_labels(&self) -> bool {
        matches!(self, Self::Own(pipeline, _) if pipeline.learns_from_pseudo_labels())
    }

    fn refit(&self, previous: &Learned, data: &Dataset, context: &Context) -> Result<Learned> {
        match (self, previous) {
            (Self::Own(pipeline, width), Learned::Own(previous)) => Ok(Learned::Own(Box::new(
                pipeline.refit(previous, &first_columns(data, *width)?, context)?,
            ))),
            _ => self.fit(data, context),
        }
    }
}

impl Learned {
    fn own(&self) -> Option<&SavedModel> {
        if let Self::Own(model) = self { Some(model) } else { None }
    }
}

impl Model for Learned {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        let Callback { function, caller } = match self {
            Self::Own(model) => {
                return model.predict(&first_features(features, model.columns().len())?, context);
            }
            Self::Foreign(callback) => callback.clone(),
        };
        let features = features.clone();
        caller.ask(move |py| {
            let said = function.bind(py).call1((to_python(py, &features)?,))?;
            let (labels, scores): (Vector<'_, i64>, Matrix<'_>) = said.extract()?;
            let labels = labels.as_array().iter().map(|&label| label.try_into().ok()).collect();
            Predictions::new(labels, scores.as_array().to_owned()).map_err(raise)
        })
    }

    fn reads_single_precision(&self) -> bool {
        true
    }

    fn columns_in_use(&self) -> Option<Vec<usize>> {
        self.own()?.columns_in_use()
    }

    fn diagnostics(&self) -> Diagnostics {
        self.own().map(Model::diagnostics).unwrap_or_default()
    }

    fn examine(&self, training: &Dataset, context: &Context) -> Result<Diagnostics> {
        self.own().map_or(Ok(Diagnostics::default()), |model| {
            model.examine(&first_columns(training, model.columns().len())?, context)
        })
    }
}
