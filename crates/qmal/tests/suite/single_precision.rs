//! Features of `f32` against the same values as `f64`.

use ndarray::Array2;
use qmal::core::{Classifier, Context, Dataset, Error, MemoryBudget, Model};
use qmal::{ModelKind, Service};

use crate::{quick_recipe, supervised_kinds};

/// The second column is constant, and the third has missing cells.
fn cells(rows: usize, width: usize) -> Array2<f32> {
    Array2::from_shape_fn((rows, width), |(row, column)| match column {
        0 => (row % 2) as f32 + (row * 7 % 11) as f32 / 7.0,
        1 => 3.0,
        2 if row % 9 == 0 => f32::NAN,
        _ => (row * column % 13) as f32 / 10.0,
    })
}

fn labelled(features: impl Into<qmal::core::Features>) -> Dataset {
    let features = features.into();
    Dataset::labelled(&features, (0..features.nrows()).map(|row| row % 2)).unwrap()
}

#[test]
fn every_model_is_the_same_as_from_double_precision() {
    let (cells, context) = (cells(40, 4), Context::default());
    let [single, double] = [labelled(cells.view()), labelled(cells.mapv(f64::from))];
    assert!(single.features().is_single());
    for kind in supervised_kinds().filter(|&kind| kind != ModelKind::HhlSvm) {
        let outcome = |data: &Dataset| {
            let pipeline = quick_recipe().pipeline(kind);
            let model = pipeline.train(data, &Service::default(), &context).unwrap();
            (
                model.to_bytes().unwrap(),
                model.predict_checked(data.features(), false, &context).unwrap(),
            )
        };
        assert!(outcome(&single) == outcome(&double), "{kind}");
    }
}

#[test]
fn trees_get_a_view_and_other_models_a_copy_that_must_fit() {
    let (data, context) = (labelled(cells(400, 100)), Context::default());
    for kind in [ModelKind::Boosted, ModelKind::Forest, ModelKind::Tree] {
        let fit = quick_recipe().pipeline(kind).begin(&data, &context).unwrap();
        assert!(fit.training.features().is_single() && fit.training.ncols() < 100, "{kind}");
        let model = fit.classifier.fit(&fit.training.select_rows(&[0, 1, 2, 3]), &context);
        assert!(model.unwrap().reads_single_precision(), "{kind}");
    }
    let context = context.with_budget(MemoryBudget::bytes(6 * 400 * 100));
    let refusal = quick_recipe().pipeline(ModelKind::Logistic).fit(&data, &context);
    assert!(matches!(refusal, Err(Error::OverBudget(over)) if over.what.contains("as f64")));
}
