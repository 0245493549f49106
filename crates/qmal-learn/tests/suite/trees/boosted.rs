//! Softmax, weights, grids and refits of boosted trees.

use ndarray::Array2;
use qmal_core::{Classifier, Context, Model};
use qmal_learn::trees::BoostedTrees;

use super::{accuracy, labelled, mixed, scores};

fn with_rounds(rounds: usize) -> BoostedTrees {
    BoostedTrees { rounds: Some(rounds), ..Default::default() }
}

#[test]
fn softmax_takes_newton_steps() {
    // One flag, so each tree has the two groups as its leaves.
    let counts = [[30, 10, 5], [4, 20, 41]];
    let cells = (0..2).flat_map(|flag| (0..3).map(move |class| (flag, class)));
    let (flags, labels): (Vec<_>, Vec<_>) =
        cells.flat_map(|(flag, class)| vec![(flag as f64, class); counts[flag][class]]).unzip();
    let data = labelled(Array2::from_shape_vec((110, 1), flags).unwrap(), &labels, 3);
    let scores = scores(&with_rounds(3).fit(&data, &Context::default()).unwrap(), &data);

    for (counts, row) in counts.into_iter().zip([0, 109]) {
        let rows = counts.iter().sum::<usize>() as f64;
        let mut p = ndarray::arr1(&[34.0, 30.0, 46.0]) / 110.0_f64;
        for _ in 0..3 {
            for (p, count) in p.iter_mut().zip(counts) {
                let (g, h) = (rows * *p - count as f64, 2.0 * rows * *p * (1.0 - *p));
                *p *= (-0.3 * g / (h + 1.0)).exp();
            }
            p /= p.sum();
        }
        assert!((p - scores.row(row)).iter().all(|gap| gap.abs() < 1e-10));
    }
}

#[test]
fn a_weight_of_two_is_the_row_twice() {
    let (data, context) = (mixed(300, 3, 1), Context::default());
    let repeated: Vec<_> = (0..300).flat_map(|row| vec![row; row % 3]).collect();
    let weighted = data.clone().with_weights((0..300).map(|row| f64::from(row % 3))).unwrap();
    let boosted = BoostedTrees { max_bins: 16, ..with_rounds(10) };
    let fit = |data| boosted.fit(data, &context).unwrap();
    assert!(fit(&weighted) == fit(&data.select_rows(&repeated)));
}

#[test]
fn a_grid_predicts_what_its_candidates_do() {
    let (training, test, context) = (mixed(150, 3, 2), mixed(50, 3, 3), Context::default());
    let candidates = BoostedTrees { column_share: 0.5, ..Default::default() }.candidates(&training);
    let grid = BoostedTrees::predict_grid(&candidates, &training, test.features(), &context);
    let alone = candidates.iter().map(|candidate| {
        candidate.fit(&training, &context).unwrap().predict(test.features(), &context).unwrap()
    });
    assert_eq!(grid.unwrap(), alone.collect::<Vec<_>>());
    assert!(candidates.iter().all(|given| given.candidates(&training) == [given.clone()]));
}

#[test]
fn a_refit_on_the_same_rows_changes_nothing() {
    let (data, context, boosted) = (mixed(500, 3, 4), Context::default(), with_rounds(12));
    let model = boosted.fit(&data, &context).unwrap();
    let refitted = boosted.refit(&model, &data, &context).unwrap();
    assert_eq!(scores(&refitted, &data), scores(&model, &data));
    assert_eq!(refitted.importances(), model.importances());
}

#[test]
fn refits_forget_other_data_and_keep_their_size() {
    let (context, boosted) = (Context::default(), with_rounds(20));
    let (training, test) = (mixed(2000, 2, 5), mixed(1000, 2, 6));
    let reversed = training.features().select_columns(&[8, 7, 6, 5, 4, 3, 2, 1, 0]).unwrap();
    let stale = training.clone().with_features(reversed, training.columns()).unwrap();
    let mut model = boosted.fit(&stale, &context).unwrap();
    assert!(accuracy(&model, &test) < 0.6);
    for _ in 0..4 {
        model = boosted.refit(&model, &training, &context).unwrap();
    }
    let fresh = boosted.fit(&training, &context).unwrap();
    assert!(accuracy(&model, &test) > accuracy(&fresh, &test) - 0.02);
    assert_eq!(model.diagnostics().get("rounds"), fresh.diagnostics().get("rounds"));

    let other_classes = mixed(200, 3, 7);
    let refitted = boosted.refit(&model, &other_classes, &context).unwrap();
    assert!(refitted == boosted.fit(&other_classes, &context).unwrap());
}

#[test]
fn scores_stay_finite_without_any_restraint() {
    let boosted =
        BoostedTrees { learning_rate: 1.0, lambda: 0.0, min_child_weight: 0.0, ..with_rounds(50) };
    for data in [mixed(200, 2, 8), mixed(200, 8, 8)] {
        let model = boosted.fit(&data, &Context::default()).unwrap();
        assert!(scores(&model, &data).iter().chain(&model.importances()).all(|x| x.is_finite()));
    }
}

#[test]
fn balance_is_a_weight_on_the_rarer_class() {
    let labels: Vec<_> = (0..100).map(|row| usize::from(row % 5 == 0)).collect();
    let table = ndarray::Array2::from_shape_fn((100, 1), |(row, _)| (row % 7) as f64);
    let (data, context) = (super::labelled(table, &labels, 2), Context::default());
    let weighted = data.clone().with_weights(labels.iter().map(|&class| [1.0, 2.0][class]));
    let expected = BoostedTrees::default().fit(&weighted.unwrap(), &context).unwrap();
    assert_eq!(
        BoostedTrees { balance: 0.5, ..Default::default() }.fit(&data, &context).unwrap(),
        expected
    );
}
