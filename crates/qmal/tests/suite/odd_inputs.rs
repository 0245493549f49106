//! Every model gives a right answer or a clear error on degenerate tables.

use ndarray::Array2;
use qmal::core::{Classifier, Context, Dataset, Error, Features, Model, Result};
use qmal::{ModelKind, SavedModel};

use crate::{quick_recipe, small_table};

fn each_kind(check: impl Fn(ModelKind, &dyn Fn(&Dataset) -> Result<SavedModel>)) {
    for kind in crate::supervised_kinds() {
        check(kind, &|data| quick_recipe().pipeline(kind).fit(data, &Context::default()));
    }
}

fn changed(data: &Dataset, change: impl Fn(usize, usize, f64) -> f64) -> Dataset {
    let cells = data.features().as_dense().unwrap();
    let cells = Array2::from_shape_fn(cells.dim(), |(row, column)| {
        change(row, column, cells[[row, column]])
    });
    data.clone().with_features(cells.into(), data.columns()).unwrap()
}

#[test]
fn missing_cells_constant_columns_and_huge_values_are_learned_from() {
    let data = changed(&small_table(90, 3), |row, column, value| match column {
        1 => 4.0,
        2 if row % 4 == 0 => f64::NAN,
        _ => value * 1e300,
    });
    each_kind(|kind, fit| {
        let reopened = SavedModel::from_bytes(&fit(&data).unwrap().to_bytes().unwrap()).unwrap();
        let said = reopened.predict(data.features(), &Context::default()).unwrap();
        let view = data.features().as_dense().unwrap();
        assert_eq!(reopened.predict_view(view, &Context::default()).unwrap(), said);
        let right = said.labels().iter().zip(data.labels()).filter(|(said, truth)| said == truth);
        assert!(right.count() >= 55, "{kind}");
        assert!(
            said.scores().outer_iter().all(|scores| (scores.sum() - 1.0).abs() < 1e-9),
            "{kind}"
        );
    });
}

#[test]
fn a_table_with_nothing_to_learn_or_an_infinity_is_refused() {
    let data = small_table(20, 2);
    let infinite = changed(
        &data,
        |row, column, value| if (row, column) == (3, 2) { f64::INFINITY } else { value },
    );
    each_kind(|kind, fit| {
        for rows in [&[][..], &[0], &[0, 2, 4]] {
            assert!(
                matches!(fit(&data.select_rows(rows)), Err(Error::TooFewClasses { .. })),
                "{kind}"
            );
        }
        assert!(matches!(fit(&changed(&data, |_, _, _| 1.0)), Err(Error::NoFeatures)), "{kind}");
        assert!(
            matches!(fit(&infinite), Err(Error::NotFinite { row: 3, column: 2, .. })),
            "{kind}"
        );
        let said = fit(&data).unwrap().predict(infinite.features(), &Context::default());
        assert!(matches!(said, Err(Error::NotFinite { row: 3, column: 2, .. })), "{kind}");
    });
}

#[test]
fn two_rows_train_and_one_or_no_row_is_predicted() {
    let (data, context) = (small_table(2, 2), Context::default());
    each_kind(|kind, fit| {
        let model = fit(&data).unwrap_or_else(|error| panic!("{kind}: {error}"));
        for rows in [0, 1] {
            let said = model.predict(&Features::from(Array2::<f64>::zeros((rows, 3))), &context);
            assert_eq!(
                said.unwrap_or_else(|error| panic!("{kind}: {error}")).scores().dim(),
                (rows, 2)
            );
        }
    });
}

#[test]
fn a_one_class_model_takes_any_goodware_and_no_malware_reaches_its_steps() {
    let (data, context) = (small_table(40, 2), Context::default());
    let fit = |data: &Dataset| quick_recipe().pipeline(ModelKind::OneClassSvm).fit(data, &context);
    let scores =
        |training: &Dataset| fit(training).unwrap().predict(data.features(), &context).unwrap();
    assert_eq!(scores(&data), scores(&data.goodware().unwrap()));
    for tiny in [data.select_rows(&[0]), changed(&data, |_, _, _| f64::NAN)] {
        assert!(scores(&tiny).scores().iter().all(|score| (0.0..=1.0).contains(score)));
    }
    assert!(fit(&data.select_rows(&[])).is_err() && fit(&data.select_rows(&[1])).is_err());
    let infinite = changed(&data, |row, _, value| if row == 6 { f64::INFINITY } else { value });
    assert!(matches!(fit(&infinite), Err(Error::NotFinite { row: 6, .. })));
}

#[test]
fn a_one_class_model_notices_a_change_in_a_constant_column() {
    let row = |size: f64, alignment: f64| vec![size, alignment];
    let goodware = Vec::from_iter((0..60).map(|at| row(f64::from(at), 4096.0)));
    let (data, context) =
        (Dataset::labelled(goodware, ["benign"; 60]).unwrap(), Context::default());
    let model =
        qmal::Recipe::default().pipeline(ModelKind::OneClassSvm).fit(&data, &context).unwrap();
    let new = ndarray::array![[30.0, 4096.0], [30.0, 512.0], [30.0, 4608.0], [30.0, 0.0]];
    let scores = model.predict(&new.into(), &context).unwrap().scores().column(1).to_vec();
    assert!(scores[1..].iter().all(|&changed| changed > scores[0].max(0.5)), "{scores:?}");
}
