//! What only the default method does.

use qmal_tensor::rfot::{Abstention, Part};

use super::*;

/// Eight 0/1 columns. The class is whether the first two differ, which no sum over bins can tell.
fn parity(rows: usize, seed: u64) -> Dataset {
    let mut rng = Seed::new(seed).rng();
    let values = Array2::from_shape_simple_fn((rows, 8), || f64::from(rng.random::<bool>()));
    let classes = Vec::from_iter(values.outer_iter().map(|row| usize::from(row[0] != row[1])));
    Dataset::labelled(values, classes).unwrap()
}

#[test]
fn the_decomposition_sees_what_the_bins_alone_cannot() {
    let (training, test) = (with_labels_only_at(&parity(500, 1), |row| row < 100), parity(200, 2));
    let mean_score = |without| {
        let said = predict(&Rfot { without, ..small() }, &training, &test);
        (0..200).map(|row| said.scores()[[row, test.labels()[row].unwrap()]]).sum::<f64>() / 200.0
    };
    let [whole, control] = [None, Some(Part::Decomposition)].map(mean_score);
    assert!(whole > control + 0.05, "{whole}, {control}");
}

#[test]
fn the_control_has_the_same_cuts_and_trees() {
    let data = with_labels_only_at(&two_classes(200, 1.0, 1), |row| row < 30);
    let [whole, control] = [None, Some(Part::Decomposition)].map(|without| {
        let model = Rfot { without, ..small() }.fit(&data, &Context::default()).unwrap();
        serde_json::to_value(model).unwrap()["groves"][0].take()
    });
    assert_eq!(whole["trees"], control["trees"]);
    assert!((0..20).all(|at| whole["tensors"][at]["cuts"] == control["tensors"][at]["cuts"]));
    assert_ne!(whole["tensors"][0]["ratios"], control["tensors"][0]["ratios"]);
}

#[test]
fn the_default_answers_most_rows_and_the_better_ones_for_any_number_of_classes() {
    for classes in [2, 5, 20] {
        let make = |seed| {
            let mut rng = Seed::new(seed).rng();
            let value = |(row, _)| (row % classes) as f64 + 4.0 * rng.random::<f64>();
            let values = Array2::from_shape_fn((1000, 3), value);
            Dataset::labelled(values, (0..1000).map(|row| row % classes)).unwrap()
        };
        let (training, test) = (with_labels_only_at(&make(1), |row| row < 300), make(2));
        let right = |said: &Predictions| {
            let right = (0..1000).filter(|&row| said.labels()[row] == test.labels()[row]);
            right.count() as f64 / answered(said).len() as f64
        };
        let usual = predict(&small(), &training, &test);
        let all =
            predict(&Rfot { abstention: Abstention::Coverage(1.0), ..small() }, &training, &test);
        assert!((750..1000).contains(&answered(&usual).len()), "{classes}");
        assert!(answered(&all).len() == 1000 && right(&usual) > right(&all), "{classes}");
    }
}

#[test]
fn the_parts_of_an_explanation_add_up_to_the_lead_behind_the_scores() {
    let (data, context) = (table((0..300).map(|row| row % 3), 0.6, 1), Context::default());
    let data = with_values(&data, data.features().map(|_, value| value - 0.5));
    let model = Rfot { tensors: 30, ..small() }
        .fit(&with_labels_only_at(&data, |row| row < 60), &context)
        .unwrap();
    let said = model.predict(data.features(), &context).unwrap();
    for (row, why) in
        model.explain(data.features(), usize::MAX, &context).unwrap().iter().enumerate()
    {
        // The scores are 18 to the power of the votes, scaled, and the votes sum to 1.
        let logs = said.scores().row(row).mapv(|score| score.log(18.0));
        let votes = logs[why.leader.unwrap()] + (1.0 - logs.sum()) / 3.0;
        let parts: f64 = why.evidence.iter().chain(&why.against).map(|part| part.weight).sum();
        assert!((why.base + parts - (2.0 * votes - 1.0)).abs() < 1e-3, "{row}");
        assert!((why.base + parts - why.lead).abs() < 1e-9);
    }
}

#[test]
fn the_first_labels_cover_every_kind_of_row_and_no_copy() {
    // Five kinds, of 400 rows down to 25, each with ten columns of its own that are mostly 1.
    let kinds = Vec::from_iter((0..5).flat_map(|kind| vec![kind; 400 >> kind]));
    let mut rng = Seed::new(1).rng();
    let value = |(row, column): (usize, usize)| {
        f64::from(rng.random_bool(if column / 10 == kinds[row] { 0.95 } else { 0.01 }))
    };
    let rows = Features::from(Array2::from_shape_fn((kinds.len(), 50), value));
    let choose = |count| Rfot::representatives(&rows, count, &Context::default()).unwrap();
    let chosen = choose(15);
    assert!((0..5).all(|kind| chosen.iter().any(|&row| kinds[row] == kind)), "{chosen:?}");

    let distinct = rows.distinct_rows().first.len();
    for count in [0, 15, distinct - 1, usize::MAX] {
        let chosen = rows.select_rows(&choose(count));
        assert_eq!([chosen.nrows(), chosen.distinct_rows().first.len()], [count.min(distinct); 2]);
    }
}

#[test]
fn a_row_has_the_same_scores_alone_and_among_dense_or_sparse_rows() {
    let (data, context) = (table((0..205).map(|row| row % 3), 0.6, 1), Context::default());
    let centred = |_, value: f64| if value < 0.3 { 0.0 } else { value - 0.8 };
    let data = with_values(&data, data.features().map(centred));
    let model = small().fit(&data, &context).unwrap();
    let mut sparse = qmal_core::SparseMatrix::new(data.ncols());
    data.features().rows().for_each(|row| sparse.push_row(row.non_zeros()).unwrap());
    let together = model.predict(data.features(), &context).unwrap();
    assert_eq!(model.predict(&sparse.into(), &context).unwrap(), together);
    for row in (0..205).step_by(17) {
        let alone = model.predict(&data.features().select_rows(&[row]), &context).unwrap();
        assert_eq!(alone.scores().row(0), together.scores().row(row));
    }
}
