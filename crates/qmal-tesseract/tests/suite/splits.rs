use ndarray::Array2;
use qmal_core::split::Split;
use qmal_core::{Context, Dataset, Seed, Setting, SettingError};
use qmal_tesseract::statistics::Interval;
use qmal_tesseract::{Comparison, Evaluation, Evaluator, Holdout, KFold, Protocol, SemiSupervised};

use crate::memoriser::Memoriser;

/// One feature, the key; the class is the key modulo `classes`.
fn keyed(keys: impl IntoIterator<Item = usize>, classes: usize) -> Dataset {
    let keys: Vec<_> = keys.into_iter().collect();
    let features = Array2::from_shape_fn((keys.len(), 1), |(row, _)| keys[row] as f64);
    Dataset::labelled(features, keys.iter().map(|key| key % classes)).unwrap()
}

fn run(fallback: Option<usize>, data: &Dataset, splits: &[Split]) -> Evaluation {
    let given = Protocol::Given { splits: splits.to_vec(), transductive: false, repeats: None };
    Evaluator::new(given).evaluate(&Memoriser::saying(fallback), data, &Context::default()).unwrap()
}

#[test]
fn memorised_rows_do_not_flatter_the_unseen_scores() {
    let data = keyed([0, 1, 0, 1, 1, 2, 3, 5], 2);
    let result = run(Some(0), &data, &[Split::by(8, |row| row >= 2)]);
    assert_eq!((result.all.metrics.accuracy, result.all.rows), (Some(4.0 / 6.0), 6.0));
    assert_eq!((result.unseen.metrics.recall, result.unseen.rows), (Some(0.0), 3.0));
    assert_eq!(result.unseen.malware_share, Some(2.0 / 3.0));
    assert_eq!(result.all.intervals.accuracy, Interval::wilson(4, 6));
    assert!(result.answered.is_none());
}

#[test]
fn abstained_malware_is_missed_and_coverage_is_by_class() {
    let data = keyed([0, 1, 0, 1, 3, 5, 7], 2);
    let result = run(None, &data, &[Split::by(7, |row| row >= 2)]);
    assert_eq!(result.all.metrics.recall, Some(0.25));
    let answered = result.answered.unwrap();
    assert_eq!((answered.scores.metrics.recall, answered.coverage), (Some(1.0), 0.4));
    assert_eq!(answered.class_coverage, [Some(1.0), Some(0.25)]);
}

#[test]
fn a_class_that_training_lacks_is_an_error_and_is_counted() {
    let result = run(Some(0), &keyed([0, 1, 0, 2], 3), &[Split::by(4, |row| row >= 2)]);
    assert_eq!(result.known_classes.unwrap().metrics.accuracy, Some(1.0));
    assert_eq!((result.runs[0].novel_class_rows, result.all.metrics.accuracy), (1, Some(0.5)));
}

#[test]
fn intervals_over_repeats_allow_for_the_overlap() {
    let data = keyed((0..400).map(|row| row / 2), 2);
    // The variance grows by 1 + repeats x test rows / training rows, with that ratio at most 1.
    for (test_size, growth) in [(0.2, 2.25), (0.5, 6.0), (0.9, 6.0_f64)] {
        let splits = Holdout { test_size, repeats: 5 }.splits(&data, Seed::new(3)).unwrap();
        let result = run(Some(0), &data, &splits);
        let accuracies: Vec<_> =
            result.all.splits.iter().map(|split| split.accuracy.unwrap()).collect();
        let naive = Interval::over_splits(&accuracies, 0.0).unwrap();
        let ours = result.all.intervals.accuracy.unwrap();
        // The upper end may be cut off at 1.
        let mean = result.all.metrics.accuracy.unwrap();
        assert!((mean - ours.low) / (mean - naive.low) > growth.sqrt() - 1e-9);
        let of_rows = Interval::wilson((400.0 * mean) as usize, 400).unwrap();
        assert!(ours.low < of_rows.low && ours.low > mean - 0.25);
    }
}

#[test]
fn perfect_scores_on_few_rows_still_have_a_wide_interval() {
    let data = keyed((0..20).map(|row| row % 2), 2);
    let splits = KFold { folds: 4, repeats: 2 }.splits(&data, Seed::new(0)).unwrap();
    let result = run(None, &data, &splits);
    assert_eq!((splits.len(), result.all.metrics.f1), (8, Some(1.0)));
    assert!(result.all.intervals.f1.unwrap().low < 0.85);
    assert_eq!((result.unseen.metrics.f1, result.unseen.intervals.f1), (None, None));
}

#[test]
fn a_difference_is_paired_and_needs_the_same_rows() {
    let data = keyed((0..400).map(|row| row / 2), 2);
    let splits =
        |seed| Holdout { test_size: 0.5, repeats: 1 }.splits(&data, Seed::new(seed)).unwrap();
    let (alarmist, trusting) = (run(Some(1), &data, &splits(0)), run(Some(0), &data, &splits(0)));
    let gap = Comparison::new(&alarmist, &trusting).unwrap();
    assert_eq!(gap.unseen.metrics.recall, Some(1.0));
    assert!(gap.all.intervals.recall.unwrap().low > 0.3);
    assert!(gap.all.intervals.accuracy.unwrap().contains(0.0));
    assert!(Comparison::new(&alarmist, &run(Some(0), &data, &splits(1))).is_err());
}

#[test]
fn a_split_that_tests_a_training_row_is_refused() {
    for test in [vec![1, 2], vec![9]] {
        let evaluator = Evaluator::new(Split { train: vec![0, 1], test });
        assert!(
            evaluator
                .evaluate(&Memoriser::default(), &keyed(0..4, 2), &Context::default())
                .is_err()
        );
    }
}

#[test]
fn a_semi_supervised_fit_sees_every_row_but_no_label_that_is_scored() {
    let (classifier, data) = (Memoriser::default(), keyed(0..100, 2));
    let evaluator = Evaluator::new(SemiSupervised { labelled_share: 0.1, repeats: 1 });
    let result = evaluator.evaluate(&classifier, &data, &Context::default()).unwrap();
    let (training, _) = &classifier.fits.lock().unwrap()[0];
    assert_eq!((training.nrows(), training.class_counts()), (100, vec![5, 5]));
    assert!(result.runs[0].test_rows.iter().all(|&row| training.labels()[row].is_none()));
    assert_eq!(result.unseen.rows, 90.0);
}

#[test]
fn a_baseline_stands_beside_an_abstaining_model_at_its_coverage() {
    let (data, splits) = (keyed([0, 1, 0, 1, 2, 3], 2), [Split::by(6, |row| row >= 2)]);
    let gap = Comparison::new(&run(None, &data, &splits), &run(Some(0), &data, &splits)).unwrap();
    let [ours, theirs] = &gap.equal_coverage[0];
    assert_eq!((ours.coverage, theirs.coverage, theirs.scores.metrics.f1), (0.5, 0.5, Some(1.0)));
    assert_eq!((gap.mcnemar.only_model, gap.mcnemar.only_baseline), (0, 1));
}

#[test]
fn roc_auc_is_of_the_malware_score() {
    let result = run(None, &keyed([0, 1, 0, 1, 0], 2), &[Split::by(5, |row| row >= 2)]);
    assert_eq!((result.other.roc_auc, result.other.mcc), (Some(1.0), Some(1.0)));
}

#[test]
fn the_rows_of_an_id_stay_on_one_side_and_count_as_seen() {
    let id = |row: usize| row % 20;
    let data = keyed(0..200, 2).with_ids((0..200).map(|row| Some(id(row)))).unwrap();
    let few_labels = SemiSupervised { labelled_share: 0.3, repeats: 2 };
    let splits = [
        Holdout::default().splits(&data, Seed::new(1)),
        KFold::default().splits(&data, Seed::new(1)),
        few_labels.splits(&data, Seed::new(1)),
    ];
    for Split { train, test } in splits.into_iter().flat_map(Result::unwrap) {
        assert!(
            !test.is_empty()
                && test.iter().all(|&row| train.iter().all(|&other| id(other) != id(row)))
        );
    }
    let result = run(Some(0), &data, &[Split::by(200, |row| row >= 10)]);
    assert_eq!((result.all.rows, result.unseen.rows), (190.0, 100.0));
    // Ten samples of ten rows each are ten trials.
    assert_eq!(result.unseen.intervals.accuracy, Interval::wilson(5, 10));
}

#[test]
fn a_class_that_is_one_group_is_named_as_the_cause() {
    let families = (0..100).map(|row| if row % 2 == 0 { 0 } else { 1 + row % 7 });
    let data = keyed(0..100, 2).with_groups(families).unwrap();
    for protocol in [Protocol::from(Holdout::default()), KFold::default().into()] {
        let error = Evaluator::new(protocol).check(&data, &Context::default()).unwrap_err();
        assert!(error.to_string().starts_with("all 50 rows of the class `0` are in one group"));
        assert_eq!(error.settings(), [Setting::named("group")]);
    }
}
