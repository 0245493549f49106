//! Rows with a value that the model cannot take, such as a third one for a kernel of two.

use ndarray::Array2;
use qmal_core::{Context, Error, Features, Model, Predictions, Result, Transform};

use super::{InputRows, NoVerdict};
use crate::FittedPipeline;

/// What the model says of `rows`. If it refuses them, they are halved until each row at fault is found
/// and gets a reason, which takes O(log rows) predictions for each.
pub(crate) fn without_unfit_rows<M: Model, S: Transform>(
    model: &FittedPipeline<M, S>,
    rows: InputRows<'_>,
    reasons: &mut [Option<NoVerdict>],
    context: &Context,
) -> Result<Predictions> {
    let outcome = match rows {
        InputRows::Features(features) => model.predict(features, context),
        InputRows::View(view) => model.predict_view(view, context),
    };
    if !outcome.as_ref().is_err_and(is_refusal) {
        return outcome;
    }
    let rows = match rows {
        InputRows::Features(features) => features.clone(),
        InputRows::View(view) => view.to_owned().into(),
    };
    let count = reasons.len();
    let said = by_halves(model, &rows, reasons, model.classes().count(), context)?;
    // A model that takes none of the rows, and no row of training's medians either, has another fault.
    let medians = || Array2::from_elem((1, rows.ncols()), f64::NAN).into();
    let takes_none = reasons.iter().flatten().count() == count;
    if takes_none && model.predict(&medians(), context).is_err() { outcome } else { Ok(said) }
}

fn is_refusal(error: &Error) -> bool {
    matches!(error, Error::TooWide { .. } | Error::Unsuitable(_))
}

fn by_halves(
    model: &dyn Model,
    refused: &Features,
    reasons: &mut [Option<NoVerdict>],
    classes: usize,
    context: &Context,
) -> Result<Predictions> {
    let blank = |rows| Predictions::from_scores(Array2::zeros((rows, classes)));
    if let [reason] = reasons {
        reason.get_or_insert(NoVerdict::UnfitValue);
        return Ok(blank(1));
    }
    let (mut said, middle) = (blank(0), reasons.len() / 2);
    for half in [0..middle, middle..reasons.len()].into_iter().filter(|half| !half.is_empty()) {
        let rows = refused.select_rows(&Vec::from_iter(half.clone()));
        said.append(&match model.predict(&rows, context) {
            Err(error) if is_refusal(&error) => {
                by_halves(model, &rows, &mut reasons[half], classes, context)?
            }
            outcome => outcome?,
        })?;
    }
    Ok(said)
}
