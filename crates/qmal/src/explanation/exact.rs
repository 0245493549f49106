//! The models whose output can be taken apart exactly.

use ndarray::Array1;
use qmal_core::{Context, Features, Model, Result};
use qmal_learn::linear::Planes;
use qmal_learn::trees::TreeShap;
use qmal_tensor::rfot::{Evidence, Explanation, RfotModel};

use super::{Breakdown, Part, Unit};
use crate::AnyModel;

/// The parts of each prepared row's output for `class`, unless the model has no exact method.
pub(super) fn breakdowns(
    model: &AnyModel,
    rows: &Features,
    class: usize,
    context: &Context,
) -> Result<Option<Vec<Breakdown>>> {
    let scores = || Ok(model.predict(rows, context)?.scores().column(class).to_owned());
    match model {
        AnyModel::Tree(tree) => of_trees(tree.shap(class), rows, &scores, Unit::Score, context),
        AnyModel::Forest(trees) => of_trees(trees.shap(class), rows, &scores, Unit::Score, context),
        AnyModel::Boosted(trees) => {
            let margins = || {
                let margins = trees.margins(rows, context)?;
                Ok(match margins.ncols() {
                    1 => &margins.column(0) * if class == 0 { -1.0 } else { 1.0 },
                    _ => margins.column(class).to_owned(),
                })
            };
            of_trees(trees.shap(class), rows, &margins, Unit::Margin, context)
        }
        AnyModel::LinearSvm(linear) => Ok(of_planes(linear.planes(), rows, class)),
        AnyModel::Logistic(linear) => Ok(of_planes(linear.planes(), rows, class)),
        AnyModel::Rfot(forest) => of_votes(forest, rows, class, context).map(Some),
        _ => Ok(None),
    }
}

fn of_trees(
    shap: Option<TreeShap<'_>>,
    rows: &Features,
    totals: &dyn Fn() -> Result<Array1<f64>>,
    unit: Unit,
    context: &Context,
) -> Result<Option<Vec<Breakdown>>> {
    let Some(shap) = shap else { return Ok(None) };
    let values = shap.values(rows, context)?;
    let breakdowns = values.outer_iter().zip(totals()?).map(|(values, total)| {
        let parts = shap.columns().iter().zip(values).map(|(&at, &value)| Part::new(at, value));
        Breakdown { base: shap.base(), parts: parts.collect(), total, unit }
    });
    Ok(Some(breakdowns.collect()))
}

fn of_planes(planes: &Planes, rows: &Features, class: usize) -> Option<Vec<Breakdown>> {
    let base = planes.weights(class)?.pop()?;
    let breakdown = |row| {
        let parts = planes.explain(row, class).into_iter();
        let parts = Vec::from_iter(parts.map(|part| Part::new(part.column, part.margin)));
        let total = parts.iter().fold(base, |sum, part| sum + part.amount);
        Breakdown { base, parts, total, unit: Unit::Margin }
    };
    Some(rows.rows().map(breakdown).collect())
}

fn of_votes(
    forest: &RfotModel,
    rows: &Features,
    class: usize,
    context: &Context,
) -> Result<Vec<Breakdown>> {
    let breakdown = |row: &Explanation| {
        // A threshold can give a row the one of two classes that does not lead.
        let sign = if row.leader == Some(class) { 1.0 } else { -1.0 };
        let part = |&Evidence { condition, weight, .. }: &Evidence| Part {
            column: condition.column,
            bin: condition.bin,
            amount: sign * weight,
        };
        let parts = row.evidence.iter().chain(&row.against).map(part).collect();
        Breakdown { base: sign * row.base, parts, total: sign * row.lead, unit: Unit::Votes }
    };
    Ok(forest.explain(rows, usize::MAX, context)?.iter().map(breakdown).collect())
}
