//! Explanations, suggestions and updates of a trained pipeline.

use pyo3::prelude::*;
use qmal::core::{Column, Features, SettingError};
use qmal::tensor::rfot::Rfot;
use qmal::{Explanation, Pool, Reason, UpdateOptions};

use crate::arrays::{Data, Rows};
use crate::call::{Run, raise, usage};
use crate::model::Model;
use crate::settings;

/// The class, each reason's feature, value and contribution, the base, rest and total, and their unit.
type Explained = (usize, Vec<(String, f64, f64)>, f64, f64, f64, String);

/// The numbers of old, new, forgotten and pseudo-labelled rows, and each changed row with its labels.
type Updated = ([usize; 4], Vec<(usize, Option<String>, Option<String>)>);

fn checked(py: Python<'_>, model: &Model, rows: &Features, accept_changes: bool) -> PyResult<Pool> {
    let pool = py.detach(|| model.0.pool(rows, accept_changes)).map_err(raise)?;
    if let Some(changes) = &pool.report.accepted {
        settings::warn(py, changes.spelled(&settings::spell))?;
    }
    Ok(pool)
}

/// The name and any level of each of the model's columns.
#[pyfunction]
pub(crate) fn all_columns(model: &Model) -> Vec<(String, Option<String>)> {
    let parts = |column: &Column| (column.name().into(), column.level().map(Into::into));
    model.0.columns().iter().map(parts).collect()
}

/// `None` for a row without a verdict. Without `top`, every contribution is listed.
#[pyfunction]
pub(crate) fn explain(
    py: Python<'_>,
    model: &Model,
    rows: Rows<'_>,
    top: Option<usize>,
    accept_changes: bool,
    run: Run,
) -> PyResult<Vec<Option<Explained>>> {
    let rows = rows.features()?;
    let pool = checked(py, model, &rows, accept_changes)?;
    model.0.explanation_note().map(|note| settings::warn(py, note.to_owned())).transpose()?;
    let explanations = run.call(py, |context, _| match top {
        Some(top) => model.0.explain(&rows, top, context),
        None => model.0.explain_all(&rows, context),
    })?;
    let plain = |(row, Explanation { class, reasons, base, rest, total, unit, .. })| {
        let reason = |reason: &Reason| (reason.to_string(), reason.value, reason.margin);
        let class = class.filter(|_| pool.is_usable(row))?;
        Some((
            class,
            Vec::from_iter(reasons.iter().map(reason)),
            base,
            rest,
            total,
            unit.to_string(),
        ))
    };
    Ok(explanations.into_iter().enumerate().map(plain).collect())
}

#[pyfunction]
pub(crate) fn suggest(
    py: Python<'_>,
    model: &Model,
    rows: Rows<'_>,
    count: usize,
    accept_changes: bool,
    run: Run,
) -> PyResult<Vec<usize>> {
    let pool = checked(py, model, &rows.features()?, accept_changes)?;
    let suggestions = run.call(py, |context, _| model.0.suggest(&pool, count, context))?;
    Ok(suggestions.iter().map(|suggestion| suggestion.row).collect())
}

#[pyfunction]
pub(crate) fn representatives(
    py: Python<'_>,
    rows: Rows<'_>,
    count: usize,
    run: Run,
) -> PyResult<Vec<usize>> {
    let rows = rows.features()?;
    run.call(py, |context, _| Rfot::representatives(&rows, count, context))
}

#[pyfunction]
pub(crate) fn update(
    py: Python<'_>,
    model: &Model,
    data: &Data,
    pool: Option<Rows<'_>>,
    options: (Option<f64>, bool, bool, bool),
    accept_changes: bool,
    run: Run,
) -> PyResult<(Model, Updated, String)> {
    let (label_weight, no_pseudo_labels, forget, allow_trivial) = options;
    let label_weight = label_weight.unwrap_or(UpdateOptions::default().label_weight);
    let options = UpdateOptions { label_weight, no_pseudo_labels, forget, allow_trivial };
    let pool =
        pool.map(|rows| checked(py, model, &rows.features()?, accept_changes)).transpose()?;
    // These parameters hold a value for each row, and do not name a column.
    let spell = |setting: &qmal::core::Setting| match setting.name {
        name @ ("id" | "time") => format!("the parameter `{name}s`"),
        _ => settings::spell(setting),
    };
    let respelled = |error: qmal::core::Error| match error.inner::<qmal::UpdateError>() {
        Some(cause) => qmal::core::Error::unsuitable(cause.spelled(&spell)),
        None => error,
    };
    let (update, usage) = run.call(py, |context, _| {
        let update = model.0.update(&data.0, pool.as_ref(), &options, context);
        Ok((update.map_err(respelled)?, usage(context)))
    })?;
    let counts = [update.old_rows, update.new_rows, update.forgotten_rows, update.pseudo_labels];
    let changes = update.changes.into_iter().map(|each| (each.row, each.before, each.after));
    Ok((Model(update.model), (counts, changes.collect()), usage))
}
