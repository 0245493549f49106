//! Novelty grows as a row looks like no training class.

use ndarray::{Array2, array};
use qmal_core::metrics::roc_auc;
use qmal_core::{Dataset, Features, Predictions, Prototypes, Seed};
use rand::RngExt;

const WIDTH: usize = 6;

/// Rows around each of these points, 200 for each.
fn clusters(centres: &[[f64; WIDTH]], seed: u64) -> Array2<f64> {
    let mut rng = Seed::new(seed).rng();
    Array2::from_shape_fn((200 * centres.len(), WIDTH), |(row, column)| {
        centres[row / 200][column] + rng.random_range(-1.0..1.0)
    })
}

fn fitted(rows: impl Into<Features>) -> Prototypes {
    let rows = rows.into();
    let (count, columns) = (rows.nrows(), Vec::from_iter(0..rows.ncols()));
    let data = Dataset::labelled(rows, (0..count).map(|row| 2 * row / count)).unwrap();
    Prototypes::fit(&data, &columns).unwrap()
}

/// The novelty under a model that gives every row this highest score.
fn novelty(prototypes: &Prototypes, rows: impl Into<Features>, best: f64) -> Vec<f64> {
    let rows = rows.into();
    let scores = Array2::from_shape_fn((rows.nrows(), 2), |(_, class)| [best, 1.0 - best][class]);
    prototypes.novelty(&rows, &Predictions::from_scores(scores)).unwrap()
}

#[test]
fn a_new_cluster_is_told_from_the_known_ones_even_if_the_model_is_sure_of_it() {
    let known = [[0.0; WIDTH], [5.0, 5.0, 5.0, 0.0, 0.0, 0.0]];
    let prototypes = fitted(clusters(&known, 0));
    let between = [2.5, 2.5, 2.5, 0.0, 0.0, 0.0];
    let (beyond, below) = ([20.0, 20.0, 20.0, 0.0, 0.0, 0.0], [-6.0; WIDTH]);
    let elsewhere = [5.0, 5.0, 5.0, 30.0, 30.0, 30.0];
    for new in [between, beyond, below, elsewhere] {
        let found = novelty(&prototypes, clusters(&[known[0], known[1], new], 1), 1.0);
        let auc = roc_auc(Vec::from_iter(found.into_iter().zip((0..).map(|row| row >= 400))));
        assert!(auc.unwrap() > 0.95, "{new:?}: {auc:?}");
    }
}

#[test]
fn on_flags_it_follows_jaccards_distances_and_the_models_doubt() {
    let prototypes = fitted(array![[1., 1., 1., 0., 0.], [0., 0., 0., 1., 1.]]);
    let rows = array![[1., 1., 1., 0., 0.], [1., 1., 0., 1., 0.]];
    let (first, second) = (1.0 - 2.0 / 4.0, 1.0 - 1.0 / 4.0);
    for best in [1.0, 0.5] {
        let found = novelty(&prototypes, rows.clone(), best);
        assert!(found[0] < 1e-9 && (found[1] - first * first / second / best).abs() < 1e-6);
    }
}

#[test]
fn storage_units_and_a_round_trip_change_nothing() {
    let positive = |rows: Array2<f64>| rows.mapv(|value| value.max(0.0));
    let known = [[0.0; WIDTH], [2.0; WIDTH]];
    let (training, new) = (positive(clusters(&known, 2)), positive(clusters(&known, 3)));
    let prototypes = fitted(training.clone());
    let expected = novelty(&prototypes, new.clone(), 0.9);

    let sparse = |rows: &Array2<f64>| Features::from(rows.clone()).to_sparse();
    assert_eq!(novelty(&fitted(sparse(&training)), sparse(&new), 0.9), expected);
    assert_eq!(novelty(&fitted(training * 1024.0), &new * 1024.0, 0.9), expected);
    let text = serde_json::to_string(&prototypes).unwrap();
    assert_eq!(serde_json::from_str::<Prototypes>(&text).unwrap(), prototypes);
    let damaged = text.replace("\"centres\":[[[", "\"centres\":[[[0,");
    assert!(serde_json::from_str::<Prototypes>(&damaged).is_err());
}

#[test]
fn missing_huge_and_constant_values_give_a_finite_novelty() {
    let (nan, huge) = (f64::NAN, f64::MAX);
    let rows = array![[nan, -huge, 1.], [2., 1e-300, 1.], [nan, huge, 1.], [3., 0., 1.]];
    let new = array![[nan, nan, nan], [huge, -huge, 0.], [f64::INFINITY, 0., 5.]];
    for prototypes in [fitted(rows), fitted(Array2::<f64>::ones((4, 3)))] {
        assert!(novelty(&prototypes, new.clone(), 0.5).iter().all(|value| value.is_finite()));
        serde_json::from_str::<Prototypes>(&serde_json::to_string(&prototypes).unwrap()).unwrap();
    }
}
