//! Boosted trees that suit their depth, rounds, columns and rows to the table.

use ndarray::{Array2, ArrayView1};
use qmal_core::{Classifier, Context, Dataset, Model, Seed, Value};
use qmal_learn::trees::{Adaptive, BoostedTrees, BoostedTreesModel};
use rand::RngExt;

use super::{accuracy, labelled, mixed, sparse};

/// Training rows and 1,000 test rows of uniform values. `class` also gets a value of noise.
fn uniform(rows: usize, width: usize, class: fn(ArrayView1<'_, f64>, f64) -> bool) -> [Dataset; 2] {
    let mut rng = Seed::new(1).rng();
    [rows, 1000].map(|rows| {
        let table = Array2::from_shape_fn((rows, width), |_| rng.random_range(-1.0..1.0));
        let label = |row| usize::from(class(row, rng.random_range(-1.0..1.0)));
        let labels = Vec::from_iter(table.outer_iter().map(label));
        labelled(table, &labels, 2)
    })
}

fn with_rounds(rounds: usize) -> BoostedTrees {
    let usual = BoostedTrees::detector();
    let adaptive = Adaptive { rounds: false, ..usual.adaptive };
    BoostedTrees { rounds: Some(rounds), adaptive, ..usual }
}

fn fit(boosted: &BoostedTrees, data: &Dataset) -> BoostedTreesModel {
    boosted.fit(data, &Context::default()).unwrap()
}

fn count(model: &BoostedTreesModel, name: &str) -> usize {
    match model.diagnostics().get(name) {
        Some(&Value::Count(count)) => count,
        other => panic!("{name} is {other:?}"),
    }
}

#[test]
fn a_noisy_signal_gets_shallow_trees_and_a_sharp_one_deep_trees() {
    let [noisy, _] = uniform(3000, 8, |row, noise| row[0] + row[1] + 3.0 * noise > 0.0);
    let [sharp, _] = uniform(3000, 2, |row, _| (9.0 * row[0]).sin() > row[1]);
    let boosted = with_rounds(50);
    let (shallow, deep) = (fit(&boosted, &noisy), fit(&boosted, &sharp));
    assert_eq!([count(&shallow, "max_depth"), count(&deep, "max_depth")], [10, 16]);
    assert!(count(&shallow, "leaves") < 50 * 20);

    let too_few_to_tell = noisy.select_rows(&Vec::from_iter(0..500));
    assert_eq!(count(&fit(&boosted, &too_few_to_tell), "max_depth"), 16);
    let refitted = boosted.refit(&shallow, &too_few_to_tell, &Context::default()).unwrap();
    assert_eq!(count(&refitted, "max_depth"), 10);
    let fixed = BoostedTrees { adaptive: Adaptive::default(), ..boosted };
    assert_eq!(count(&fit(&fixed, &noisy), "max_depth"), 16);
}

#[test]
fn flags_get_the_settings_as_they_are() {
    let [data, _] = uniform(2100, 12, |row, noise| row[0] + 3.0 * noise > 0.0);
    let flags = data.features().map(|_, value| f64::from(value > 0.0));
    let (data, boosted) =
        (data.clone().with_features(flags, data.columns()).unwrap(), with_rounds(5));
    let fixed = BoostedTrees { adaptive: Adaptive::default(), ..boosted };
    assert!(fit(&boosted, &data) == fit(&fixed, &data));
}

#[test]
fn a_shortlist_finds_the_columns_that_matter_on_any_threads() {
    let [data, test] = uniform(1500, 200, |row, _| row[7] + row[70] - row[170] > 0.0);
    let (boosted, context) = (with_rounds(40), Context::default());
    let on_threads = |data, threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| fit(&boosted, data))
    };
    let (model, as_sparse) = (on_threads(&data, 1), sparse(&data));
    assert!(model == on_threads(&as_sparse, 3));
    assert!(model.importances().iter().filter(|&&share| share > 0.0).count() < 70);
    assert!(accuracy(&model, &test) > 0.92);
    assert!(accuracy(&boosted.refit(&model, &data, &context).unwrap(), &test) > 0.92);
}

#[test]
fn a_sample_of_the_rows_finds_the_splits_and_all_rows_set_the_leaves() {
    let (data, test) = (mixed(3000, 3, 1), mixed(1000, 3, 2));
    let all = BoostedTrees { rounds: Some(20), ..Default::default() };
    let sampled = fit(&BoostedTrees { row_share: Some(0.3), ..all }, &data);
    assert!(sampled != fit(&all, &data));
    assert!(accuracy(&sampled, &test) > accuracy(&fit(&all, &data), &test) - 0.03);

    let stump = BoostedTrees { rounds: Some(1), max_depth: Some(1), ..all };
    let labels = Vec::from_iter((0..900).map(|row| usize::from(row % 2 == 0 || row % 7 == 0)));
    let cell = |(row, column): (usize, usize)| [row % 2, row][column] as f64;
    let data = labelled(Array2::from_shape_fn((900, 2), cell), &labels, 2);
    assert!(fit(&BoostedTrees { row_share: Some(0.3), ..stump }, &data) == fit(&stump, &data));
}

#[test]
fn many_classes_get_fewer_rounds() {
    let labels = Vec::from_iter((0..200).map(|row| row % 50));
    let flags = Array2::from_shape_fn((200, 50), |(row, flag)| f64::from(row % 50 == flag));
    let data = labelled(flags, &labels, 50);
    let model = fit(&BoostedTrees { min_child_weight: 0.0, ..BoostedTrees::detector() }, &data);
    assert_eq!((count(&model, "rounds"), accuracy(&model, &data)), (120, 1.0));
}
