//! The faults of the original package. The choice of a mixture's size is tested with the mixtures,
//! and ties and repeated tensors beside their code.

use qmal_core::Error;
use qmal_tensor::rfot::{Clustering, Method, Solver};

use super::*;

fn original() -> Rfot {
    Rfot { tensors: 20, max_sweeps: 10, ..Rfot::original() }
}

/// Whole numbers, so that rows share bins.
fn coarse(seed: u64) -> Dataset {
    let data = two_classes(200, 1.0, seed);
    with_values(&data, data.features().map(|_, value| (2.0 * value).ceil()))
}

fn refusal(rfot: &Rfot, data: &Dataset) -> Error {
    rfot.fit(data, &Context::default()).unwrap_err()
}

#[test]
fn entries_may_be_negative_tiny_or_huge_under_either_solver() {
    for (solver, scale) in
        [(Solver::Als, -1.0), (Solver::Apr, -1.0), (Solver::Als, 1e-300), (Solver::Apr, 4e307)]
    {
        let scaled = |seed| {
            with_values(&coarse(seed), coarse(seed).features().map(|_, value| scale * value))
        };
        let training = with_labels_only_at(&scaled(1), |row| row < 100);
        assert!(
            f1(&Rfot { solver, ..original() }, &training, &scaled(2)) > 0.9,
            "{solver:?}, {scale}"
        );
    }
}

#[test]
fn labels_may_be_any_names_but_not_all_one() {
    let named = |data: Dataset| {
        let name = |row: usize| Some(["-7", "40"][row % 2]);
        data.with_labels(Labels::from_names((0..200).map(name), Some("40")).unwrap()).unwrap()
    };
    assert!(f1(&original(), &named(coarse(1)), &named(coarse(2))) > 0.9);
    let one_class = with_labels_only_at(&coarse(1), |row| row % 2 == 0);
    assert!(matches!(refusal(&original(), &one_class), Error::TooFewClasses { .. }));
}

#[test]
fn a_missing_value_is_named_even_in_the_last_row() {
    let mut values = coarse(1).features().as_dense().unwrap().to_owned();
    values[[199, 3]] = f64::NAN;
    let error = refusal(&original(), &with_values(&coarse(1), values.into()));
    assert!(matches!(error, Error::NotFinite { row: 199, column: 3, .. }));
}

#[test]
fn a_table_of_zeros_or_of_too_few_features_is_explained() {
    let zeros = with_values(&coarse(1), coarse(1).features().map(|_, _| 0.0));
    assert!(matches!(refusal(&original(), &zeros), Error::NoFeatures));
    let narrow = with_values(&coarse(1), coarse(1).features().select_columns(&[1]).unwrap());
    assert!(refusal(&original(), &narrow).to_string().contains("number of features, which is 1"));
    assert!(f1(&small(), &narrow, &narrow) > 0.99);
}

#[test]
fn one_labelled_row_of_each_class_is_enough() {
    let training = with_labels_only_at(&coarse(1), |row| row < 2);
    for rfot in [original(), small()] {
        assert!(!answered(&predict(&rfot, &training, &coarse(1))).is_empty());
    }
}

#[test]
fn the_posters_method_labels_new_rows_and_names_its_votes() {
    let rfot = Rfot { tensors: 20, max_sweeps: 10, ..Rfot::of(Method::Poster) };
    let (training, test) = (with_labels_only_at(&coarse(1), |row| row < 100), coarse(2));
    let model = rfot.fit(&training, &Context::default()).unwrap();
    let said = model.predict(test.features(), &Context::default()).unwrap();
    assert!(answered(&said).len() > 100);
    assert!(confusion(&test, &said, &answered(&said)).metrics().f1.unwrap() > 0.9);

    let explanations = model.explain(test.features(), usize::MAX, &Context::default()).unwrap();
    for explanation in explanations {
        let votes = explanation.votes.iter();
        let lead =
            votes.map(|vote| if Some(vote.class) == explanation.leader { 1.0 } else { -1.0 });
        assert!((explanation.lead - lead.sum::<f64>()).abs() < 1e-9);
    }
}

#[test]
fn an_impure_component_has_no_vote() {
    let noise = table((0..200).map(|row| usize::from(row % 3 == 0)), 0.0, 1);
    let noise = with_values(&noise, noise.features().map(|_, value| (2.0 * value).ceil()));
    let answers = |component_purity| {
        let rfot = Rfot {
            clustering: Some(Clustering::Component),
            cluster_purity: Some(0.0),
            component_purity: Some(component_purity),
            ..original()
        };
        answered(&predict(&rfot, &noise, &noise)).len()
    };
    assert!(answers(0.0) > 100);
    assert_eq!(answers(1.0), 0);
}
