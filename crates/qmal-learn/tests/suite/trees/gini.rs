//! The decision tree against a naive one, and what is particular to the forest.

use ndarray::array;
use qmal_core::{Classifier, Context, Dataset, Seed};
use qmal_learn::trees::{DecisionTree, RandomForest};
use rand::RngExt;

use super::{accuracy, labelled, mixed, scores};

fn class_weights(data: &Dataset, rows: &[usize]) -> Vec<f64> {
    let mut weights = vec![0.0; data.classes().count()];
    rows.iter().for_each(|&row| weights[data.labels()[row].unwrap()] += data.weight(row));
    weights
}

fn impurity(data: &Dataset, rows: &[usize]) -> f64 {
    let weights = class_weights(data, rows);
    let total: f64 = weights.iter().sum();
    total - weights.iter().map(|weight| weight * weight / total).sum::<f64>()
}

/// The rows of each leaf, from trying every value of every column.
fn naive_leaves(data: &Dataset, rows: Vec<usize>, depth: usize) -> Vec<Vec<usize>> {
    let value = |row, column| data.features().row(row).get(column);
    let cuts = rows.iter().flat_map(|&row| (0..data.ncols()).map(move |column| (row, column)));
    let best = cuts
        .filter(|_| depth > 0)
        .map(|(cut, column)| {
            rows.iter().partition(|&&row| value(row, column) <= value(cut, column))
        })
        .filter(|(_, right): &(Vec<usize>, Vec<usize>)| !right.is_empty())
        .map(|(left, right)| (impurity(data, &left) + impurity(data, &right), [left, right]))
        .min_by(|one, other| one.0.total_cmp(&other.0));
    match best {
        Some((_, sides)) => sides.map(|side| naive_leaves(data, side, depth - 1)).concat(),
        None => vec![rows],
    }
}

#[test]
fn the_tree_is_the_naive_one() {
    for (seed, classes) in (0..8).zip([2, 5].into_iter().cycle()) {
        let mut rng = Seed::new(seed).rng();
        let weights = (0..120).map(|_| rng.random_range(0.1..3.0));
        let data = mixed(120, classes, seed).with_weights(weights).unwrap();
        let tree = DecisionTree { max_depth: 4, ..Default::default() };
        let scores = scores(&tree.fit(&data, &Context::default()).unwrap(), &data);
        for leaf in naive_leaves(&data, (0..120).collect(), 4) {
            let weights = class_weights(&data, &leaf);
            let shares = ndarray::arr1(&weights) / weights.iter().sum::<f64>();
            for row in leaf {
                assert!((&scores.row(row) - &shares).iter().all(|gap| gap.abs() < 1e-10));
            }
        }
    }
}

#[test]
fn a_split_without_gain_opens_the_way_to_xor() {
    let data = labelled(array![[0., 0.], [0., 1.], [1., 0.], [1., 1.]], &[0, 1, 1, 0], 2);
    let model = DecisionTree::default().fit(&data, &Context::default()).unwrap();
    assert_eq!(accuracy(&model, &data), 1.0);
}

#[test]
fn the_forest_beats_its_trees_and_follows_the_seed() {
    let (training, test, context) = (mixed(3000, 2, 1), mixed(2000, 2, 2), Context::default());
    let forest = RandomForest::default().fit(&training, &context).unwrap();
    let tree = DecisionTree::default().fit(&training, &context).unwrap();
    assert!(accuracy(&forest, &test) > accuracy(&tree, &test) + 0.03);
    assert_eq!(forest.importances()[5], 0.0);
    assert!((forest.importances().iter().sum::<f64>() - 1.0).abs() < 1e-12);
    assert!(forest != RandomForest::default().fit(&training, &context.with_seed(1)).unwrap());
}
