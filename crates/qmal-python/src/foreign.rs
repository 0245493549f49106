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
    Own(Box<Pipeline<AnyClassifier>>),
    /// A name, and a function from a [`Data`] to a function from rows to class numbers and scores.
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

impl Classifier for Learner {
    type Model = Learned;

    fn name(&self) -> String {
        match self {
            Self::Own(pipeline) => pipeline.name(),
            Self::Foreign(name, _) => name.clone(),
        }
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Learned> {
        let Callback { function, caller } = match self {
            Self::Own(pipeline) => return Ok(Learned::Own(Box::new(pipeline.fit(data, context)?))),
            Self::Foreign(_, callback) => callback.clone(),
        };
        let labelled = Data(data.select_rows(&data.labelled_rows()));
        let predict = caller.ask(move |py| function.call1(py, (labelled,)))?;
        Ok(Learned::Foreign(Callback { function: Arc::new(predict), caller }))
    }

    fn refit(&self, previous: &Learned, data: &Dataset, context: &Context) -> Result<Learned> {
        match (self, previous) {
            (Self::Own(pipeline), Learned::Own(previous)) => {
                Ok(Learned::Own(Box::new(pipeline.refit(previous, data, context)?)))
            }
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
            Self::Own(model) => return model.predict(features, context),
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

    fn diagnostics(&self) -> Diagnostics {
        self.own().map(Model::diagnostics).unwrap_or_default()
    }

    fn examine(&self, training: &Dataset, context: &Context) -> Result<Diagnostics> {
        self.own().map_or(Ok(Diagnostics::default()), |model| model.examine(training, context))
    }
}
