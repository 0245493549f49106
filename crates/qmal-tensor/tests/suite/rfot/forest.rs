use qmal_core::SparseMatrix;
use qmal_tensor::rfot::{Abstention, Clustering, Grove, Method, Part, RfotModel, Solver};
use serde_json::{Value, json};

use super::*;

fn few_labels() -> Dataset {
    with_labels_only_at(&two_classes(400, 1.0, 1), |row| row < 40)
}

#[test]
fn flags_heavy_tails_rare_malware_and_many_classes_need_no_settings() {
    let check = |name: &str, make: &dyn Fn(u64) -> Dataset| {
        let f1 = f1(&small(), &with_labels_only_at(&make(1), |row| row < 200), &make(2));
        assert!(f1 > 0.88, "{name}: {f1}");
    };
    let changed = |seed, change: fn(f64) -> f64| {
        let data = two_classes(400, 0.9, seed);
        with_values(&data, data.features().map(|_, value| change(value)))
    };
    check("flags", &|seed| changed(seed, |value| f64::from(value > 0.9)));
    check("heavy tails", &|seed| changed(seed, |value| (300.0 * value).exp()));
    check("10% malware", &|seed| table((0..400).map(|row| usize::from(row % 10 == 0)), 0.9, seed));
    check("five classes", &|seed| table((0..400).map(|row| row % 5), 1.0, seed));
}

#[test]
fn a_wide_sparse_table_is_never_made_dense() {
    let mut matrix = SparseMatrix::new(300_000);
    (0..2000).for_each(|row| matrix.push_row([(row % 2, 1.0), (100 * row + 9, 1.0)]).unwrap());
    let data = Dataset::labelled(matrix, (0..2000).map(|row| row % 2)).unwrap();
    let context = Context::default().with_budget(qmal_core::MemoryBudget::bytes(1 << 27));
    let model = small().fit(&with_labels_only_at(&data, |row| row < 30), &context).unwrap();
    assert_eq!(model.predict(data.features(), &context).unwrap().labels(), data.labels());
}

#[test]
fn unlabelled_rows_shape_the_model_and_rows_of_no_weight_do_not() {
    let fit = |data: &Dataset| small().fit(data, &Context::default()).unwrap();
    let labelled_alone = fit(&few_labels().select_rows(&Vec::from_iter(0..40)));
    assert_ne!(fit(&few_labels()), labelled_alone);
    let weights = (0..400).map(|row| f64::from(row < 40));
    assert_eq!(fit(&few_labels().with_weights(weights).unwrap()), labelled_alone);
    let control = Rfot { without: Some(Part::UnlabelledRows), ..small() };
    assert_eq!(control.fit(&few_labels(), &Context::default()).unwrap(), labelled_alone);
}

#[test]
fn threads_and_storage_do_not_change_the_model() {
    let (rfot, data) = (Rfot { tensors: 30, ..small() }, few_labels());
    let fit = |threads, data: &Dataset| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| rfot.fit(data, &Context::default()).unwrap())
    };
    assert_eq!(fit(1, &data), fit(3, &with_values(&data, data.features().to_sparse())));
}

#[test]
fn groves_sent_as_json_merge_into_the_model_of_a_plain_fit() {
    let (data, context) = (few_labels(), Context::default());
    for abstention in [small().abstention, Abstention::Coverage(0.7), Abstention::Precision(0.9)] {
        let rfot = Rfot { tensors: 30, abstention, ..small() };
        let sent = |number: usize| -> Vec<Grove> {
            let groves = rfot.fit_groves(&data, number..number + 1, &context).unwrap();
            serde_json::from_str(&serde_json::to_string(&groves).unwrap()).unwrap()
        };
        let groves: Vec<_> = (0..rfot.grove_count()).rev().flat_map(sent).collect();
        assert!(rfot.merge(&data, groves[1..].to_vec(), &context).is_err());
        assert!(rfot.merge(&data, groves.clone(), &context.nth(1)).is_err());
        assert_eq!(
            rfot.merge(&data, groves, &context).unwrap(),
            rfot.fit(&data, &context).unwrap()
        );
    }
}

#[test]
fn a_saved_model_answers_each_row_as_before_whatever_is_beside_it() {
    let (context, test) = (Context::default(), two_classes(50, 0.5, 2));
    for rfot in [small(), Rfot { tensors: 5, ..Rfot::original() }] {
        let model = rfot.fit(&few_labels(), &context).unwrap();
        let opened: RfotModel =
            serde_json::from_str(&serde_json::to_string(&model).unwrap()).unwrap();
        let together = model.predict(test.features(), &context).unwrap();
        for rows in [&[][..], &[7], &[30, 2]] {
            let alone = opened.predict(&test.features().select_rows(rows), &context).unwrap();
            assert_eq!(alone, together.select_rows(rows));
        }
    }
}

#[test]
fn an_altered_model_is_refused() {
    let saved = |rfot: Rfot| {
        serde_json::to_value(rfot.fit(&few_labels(), &Context::default()).unwrap()).unwrap()
    };
    let wide = saved(small());
    let clustered = saved(Rfot { tensors: 5, solver: Solver::Apr, ..Rfot::original() });
    for (place, value) in [
        ("/columns", json!(0)),
        ("/thresholds", json!([])),
        ("/tensors/0/factors", json!([])),
        ("/tensors/0/factors/0/values/0", json!(-0.5)),
        ("/tensors/0/modes/0/cuts", json!([])),
        ("/tensors/0/entry/value/unit", json!(0.0)),
        ("/tensors/0/clusters/0/component", json!(999)),
        ("/tensors/0/clusters/0/class", json!(2)),
        ("/tensors/0/clusters/0/weight", json!(1e300)),
        ("/least_lead", json!(-1.0)),
        ("/groves/0/intercepts", json!([0.5])),
        ("/groves/0/tree_weight", json!(2.0)),
        ("/groves/0/tensors/0/cuts/0/column", json!(6)),
        ("/groves/0/tensors/0/base/0", json!(5.0)),
        ("/groves/0/tensors/0/ratios/values/0", json!(-1.0)),
        ("/groves/0/tensors/0/weights/values/0", json!(1e30)),
    ] {
        let mut altered: Value =
            if place.starts_with("/tensors") { clustered.clone() } else { wide.clone() };
        *altered.pointer_mut(place).unwrap() = value;
        assert!(serde_json::from_value::<RfotModel>(altered).is_err(), "{place}");
    }
}

#[test]
fn a_target_coverage_is_met_with_and_without_unlabelled_rows() {
    let rfot = Rfot { abstention: Abstention::Coverage(0.6), ..small() };
    let (data, test) = (two_classes(500, 0.4, 1), two_classes(1000, 0.4, 2));
    for training in [with_labels_only_at(&data, |row| row < 100), data] {
        let coverage = answered(&predict(&rfot, &training, &test)).len() as f64 / 1000.0;
        assert!((0.5..0.7).contains(&coverage), "{coverage}");
    }
}

#[test]
fn a_target_precision_holds_on_new_rows() {
    let (training, test) = (two_classes(600, 0.4, 1), two_classes(2000, 0.4, 2));
    let precision = |abstention| {
        let said = predict(&Rfot { abstention, ..small() }, &training, &test);
        assert!(answered(&said).len() > 600);
        confusion(&test, &said, &answered(&said)).macro_metrics().precision.unwrap()
    };
    assert!(precision(Abstention::Below(0.0)) < 0.88);
    assert!(precision(Abstention::Precision(0.95)) > 0.93);
}

#[test]
fn neither_a_row_nor_its_copies_vouch_for_it() {
    let noise = two_classes(100, 0.0, 1).select_rows(&Vec::from_iter((0..400).map(|row| row / 4)));
    let context = Context::default();
    let rfot = Rfot { abstention: Abstention::Precision(0.99), ..small() };
    assert!(f1(&small(), &noise, &noise) > 0.9, "the forest can learn the noise by heart");
    assert_eq!(rfot.fit(&noise, &context).unwrap().thresholds(), [None, None]);
}

#[test]
fn an_explanation_names_the_features_that_tell_the_classes_apart() {
    let (context, test) = (Context::default(), two_classes(20, 1.0, 2));
    let model = small().fit(&few_labels(), &context).unwrap();
    for (row, explanation) in
        model.explain(test.features(), 3, &context).unwrap().iter().enumerate()
    {
        assert_eq!(explanation.leader, test.labels()[row]);
        assert!([1, 2].contains(&explanation.evidence[0].condition.column));
        for condition in explanation.evidence.iter().map(|part| &part.condition) {
            assert!(condition.bin.above.or(condition.bin.at_most).is_some());
            assert!(condition.bin.contains(test.features().row(row).get(condition.column)));
        }
    }
}

#[test]
fn parameters_out_of_range_are_refused() {
    for rfot in [
        Rfot { tensors: 0, ..small() },
        Rfot { order: 1..=3, ..small() },
        Rfot { rank: 1..=usize::MAX, ..small() },
        Rfot { cluster_purity: Some(f64::NAN), ..Rfot::original() },
        Rfot { order: 2..=64, ..Rfot::of(Method::Poster) },
        Rfot { without: Some(Part::Decomposition), ..Rfot::original() },
        Rfot { clustering: Some(Clustering::Component), ..small() },
        Rfot { solver: Solver::Als, ..small() },
        Rfot { abstention: Abstention::Coverage(0.0), ..small() },
    ] {
        assert!(rfot.fit(&few_labels(), &Context::default()).is_err(), "{rfot:?}");
    }
}

#[test]
fn a_class_of_one_row_does_not_stop_a_target() {
    let data = table((0..60).map(|row| usize::from(row == 7)), 1.0, 4);
    let said = predict(&Rfot { abstention: Abstention::Coverage(0.5), ..small() }, &data, &data);
    assert!(!answered(&said).is_empty());
}
