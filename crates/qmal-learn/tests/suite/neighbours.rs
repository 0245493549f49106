//! The neighbour search, its classifier and k-means: against naive versions and smartcore.

use ndarray::{Array2, array};
use qmal_core::{Classifier, Context, Error, Features, MemoryBudget, Model, Seed};
use qmal_learn::Smartcore;
use qmal_learn::clustering::KMeans;
use qmal_learn::neighbours::{Knn, Neighbours};
use rand::RngExt;
use smartcore::neighbors::knn_classifier::{KNNClassifier, KNNClassifierParameters};

use crate::svm::{assert_close, bands, uniform};
use crate::trees::{contract, labelled, scores, sparse};

/// Tables for each method of search. Values are multiples of 1/8, so distances are exact and tie.
fn tables(rows: usize, seed: u64) -> [Array2<f64>; 6] {
    let eighths = |draw: f64| (draw * 64.0).floor() / 8.0;
    let table = |columns, cell: &dyn Fn(f64) -> f64| uniform(rows, columns, seed).mapv(cell);
    [
        table(5, &|draw| f64::from(draw < 0.3)),
        table(130, &|draw| f64::from(draw < 0.1)),
        table(70, &|draw| {
            if draw < 0.02 { eighths(draw * 40.0) - 2.0 } else { f64::from(draw < 0.2) }
        }),
        table(2, &eighths),
        table(11, &|draw| 1e9 + eighths(draw)),
        table(300, &|draw| if draw < 0.01 { 2.0 + eighths(draw * 50.0) } else { 0.0 }),
    ]
}

fn naive(rows: &Array2<f64>, query: &[f64], skip: Option<usize>, k: usize) -> Vec<(f64, usize)> {
    let distance = |row| rows.row(row).iter().zip(query).map(|(a, b)| (a - b) * (a - b)).sum();
    let others = (0..rows.nrows()).filter(|&row| Some(row) != skip);
    let mut all: Vec<(f64, usize)> = others.map(|row| (distance(row), row)).collect();
    all.sort_by(|left, right| left.partial_cmp(right).unwrap());
    all[..k].to_vec()
}

#[test]
fn every_method_finds_what_sorting_all_distances_does() {
    let context = Context::default();
    for (count, k) in [(2, 1), (33, 32), (65, 3), (401, 7)] {
        for (rows, queries) in tables(count, 1).into_iter().zip(tables(37, 2)) {
            let stored = [&rows, &queries].map(|table| Features::from(table.clone()));
            let asked: Vec<_> = (0..count).rev().step_by(3).collect();
            for [searched, new] in [stored.each_ref().map(Features::to_sparse), stored] {
                let index = Neighbours::new(&searched, &context).unwrap();
                let own = index.nearest_others(&asked, k, &context).unwrap();
                let own = own.outer_iter().zip(asked.iter().map(|&row| (rows.row(row), Some(row))));
                let new = index.nearest(&new, k, &context).unwrap();
                let new = new.outer_iter().zip(queries.outer_iter().map(|row| (row, None)));
                for (found, (query, skip)) in own.chain(new) {
                    let found: Vec<_> =
                        found.iter().map(|one| (one.squared_distance, one.row)).collect();
                    assert_eq!(found, naive(&rows, &query.to_vec(), skip, k), "{:?}", rows.dim());
                }
            }
        }
    }
}

#[test]
fn a_search_needs_no_table_of_all_distances() {
    let context = Context::default().with_budget(MemoryBudget::bytes(8 << 20));
    let index = Neighbours::new(&uniform(20_000, 2, 3).into(), &context).unwrap();
    assert_eq!(
        index.nearest_others(&Vec::from_iter(0..20_000), 3, &context).unwrap().nrows(),
        20_000
    );
}

#[test]
fn extreme_rows_are_searched_and_bad_requests_refused() {
    let context = Context::default();
    let index = Neighbours::new(&array![[f64::MAX], [f64::MIN], [0.0]].into(), &context).unwrap();
    assert_eq!(index.nearest_others(&[1], 2, &context).unwrap().map(|one| one.row), array![[0, 2]]);
    for k in [0, 3] {
        assert!(matches!(
            index.nearest_others(&[0], k, &context),
            Err(Error::InvalidParameter { .. })
        ));
    }
    let missing = array![[f64::NAN]].into();
    assert!(matches!(index.nearest(&missing, 1, &context), Err(Error::NotFinite { .. })));
    assert!(matches!(Neighbours::new(&missing, &context), Err(Error::NotFinite { .. })));
}

#[test]
fn knn_labels_rows_as_smartcores_does() {
    let (data, test, context) = (bands(300, 2, 1), bands(200, 2, 2), Context::default());
    let oracle = Smartcore::new("oracle", |x, y| {
        KNNClassifier::fit(x, y, KNNClassifierParameters::default().with_k(5))
    });
    let theirs = oracle.fit(&sparse(&data), &context).unwrap().predict(test.features(), &context);
    let ours = Knn::default().fit(&data, &context).unwrap().predict(test.features(), &context);
    assert_eq!(ours.unwrap().labels(), theirs.unwrap().labels());

    let weighted = data.with_weights((0..300).map(|row| f64::from(1 + row % 2))).unwrap();
    assert!(oracle.fit(&weighted, &context).unwrap_err().to_string().contains("takes no weights"));
}

#[test]
fn a_weight_counts_as_copies_and_equal_rows_vote_together() {
    let data = labelled(array![[0.0], [1.0], [1.0], [5.0]], &[0, 1, 2, 0], 4);
    let data = data.with_weights([2.0, 3.0, 1.0, 9.0]).unwrap();
    let context = Context::default();
    let found = scores(&Knn { k: Some(4) }.fit(&data, &context).unwrap(), &data);
    assert_close(found.row(0), &[0.5, 0.375, 0.125, 0.0], 1e-12);

    let grid = Knn::default().candidates(&data);
    let shared = Knn::predict_grid(&grid, &data, data.features(), &context).unwrap();
    for (knn, shared) in grid.iter().zip(shared) {
        assert_eq!(scores(&knn.fit(&data, &context).unwrap(), &data), shared.scores());
    }
}

#[test]
fn knn_is_saved_and_stays_sparse_like_the_trees() {
    contract::a_row_scores_the_same_in_any_company(&Knn::default());
    contract::a_saved_model_is_the_same(&Knn::default());
    contract::an_altered_file_is_refused_or_harmless(&Knn::default());
    contract::a_wide_table_stays_sparse(&Knn::default());
}

#[test]
fn k_means_ends_with_each_row_at_the_nearest_weighted_mean() {
    let (context, mut rng) = (Context::default(), Seed::new(4).rng());
    let weights: Vec<_> = (0..200).map(|_| f64::from(rng.random_range(1..4))).collect();
    for rows in tables(200, 5) {
        let (features, k_means) =
            (Features::from(rows.clone()), KMeans { tolerance: 0.0, ..KMeans::new(12) });
        let clusters = k_means.fit(&features, &weights, &context).unwrap();
        let stored_sparsely = k_means.fit(&features.to_sparse(), &weights, &context).unwrap();
        assert_eq!(stored_sparsely.centres, clusters.centres.to_sparse());

        let centres = clusters.centres.as_dense().unwrap().to_owned();
        assert_eq!(centres.nrows(), 12);
        let mut offsets = Array2::<f64>::zeros(centres.dim());
        for (row, &cluster) in clusters.cluster_of.iter().enumerate() {
            let offset = &rows.row(row) - &centres.row(cluster);
            let least = naive(&centres, &rows.row(row).to_vec(), None, 1)[0].0;
            assert!(offset.dot(&offset) <= least + 1e-9);
            offsets.row_mut(cluster).scaled_add(weights[row], &offset);
        }
        assert!(offsets.iter().all(|offset| offset.abs() < 1e-4));
    }
}

#[test]
fn k_means_finds_separate_blobs_and_no_more_clusters_than_distinct_rows() {
    let blobs =
        uniform(400, 2, 6) + Array2::from_shape_fn((400, 1), |(row, _)| (row % 8) as f64 * 1e3);
    let clusters = KMeans::new(8).fit(&blobs.into(), &[1.0; 400], &Context::default()).unwrap();
    assert!((8..400).all(|row| clusters.cluster_of[row] == clusters.cluster_of[row % 8]));

    let twice = array![[1.0], [2.0], [1.0]].into();
    let clusters = KMeans::new(3).fit(&twice, &[1.0; 3], &Context::default()).unwrap();
    assert_eq!(clusters.cluster_of, [0, 1, 0]);
}
