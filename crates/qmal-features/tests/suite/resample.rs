//! What went wrong for users of other resampling libraries, and awkward tables.

use ndarray::Array2;
use qmal_core::{Context, Dataset, Error, MemoryBudget, Period, Resampler, Seed};
use qmal_features::Resampling;
use rand::RngExt;

use crate::{resample, sources};

const METHODS: [&str; 9] =
    ["smote", "adasyn", "centroids", "enn", "tomek", "smote-enn", "smote-tomek", "over", "under"];

/// Two columns of noise; the first `minority` rows are class 1, and are moved by `gap`.
fn blobs(rows: usize, minority: usize, gap: f64) -> Dataset {
    let mut rng = Seed::new(1).rng();
    let cell = |(row, _)| rng.random::<f64>() + if row < minority { gap } else { 0.0 };
    let labels = (0..rows).map(|row| usize::from(row < minority));
    Dataset::labelled(Array2::from_shape_fn((rows, 2), cell), labels).unwrap()
}

#[test]
fn adasyn_spreads_rows_evenly_over_a_separate_class_and_says_so() {
    let resampled = resample("adasyn", &blobs(100, 10, 50.0));
    assert!(resampled.stages[0].notes[0].contains("no row of `1` is near another class"));
    let sources = sources(&resampled);
    assert!((0..10).all(|row| sources.iter().filter(|&&source| source == row).count() == 9));
}

#[test]
fn adasyn_meets_a_target_at_which_every_share_rounds_to_zero() {
    let data = blobs(203, 100, 0.1);
    assert_eq!(resample("adasyn:total=rounded", &data).stages[0].counts, [103, 100]);
    assert_eq!(resample("adasyn", &data).stages[0].counts, [103, 103]);
}

#[test]
fn a_small_class_lowers_the_k_of_the_stage_that_it_limits() {
    let resampled = resample("smote:k=7+enn:k=99,keep=majority,classes=all", &blobs(20, 4, 50.0));
    let [smote, enn] = &resampled.stages[..] else { panic!("two stages") };
    assert_eq!((&*smote.name, &smote.counts[..]), ("smote", &[16, 16][..]));
    assert_eq!(smote.notes, ["k lowered from 7 to 3, as `1` has 4 rows"]);
    assert_eq!(
        (&*enn.name, &*enn.notes[0]),
        ("enn", "k lowered from 99 to 31, as the table has 32 rows")
    );

    let alone = resample("smote", &blobs(5, 1, 0.0));
    assert_eq!(alone.stages[0].notes, ["`1` has 1 row, which is copied"]);
    assert_eq!(alone.data.features().distinct_rows().first.len(), 5);
}

#[test]
fn cleaning_reports_its_counts_and_never_empties_a_class() {
    let resampled = resample("smote-enn", &blobs(200, 30, 0.2));
    assert_eq!(resampled.stages[0].counts, [170, 170]);
    assert_eq!(resampled.stages[1].counts, resampled.data.class_counts());
    assert!(resampled.stages[1].counts.iter().all(|&count| count < 170));

    let scattered = resample("enn:classes=all", &blobs(200, 3, 0.0));
    assert_eq!(scattered.stages[0].counts[1], 3);
    assert_eq!(scattered.stages[0].notes, ["`1` is left whole, as it would lose all 3 rows"]);
}

#[test]
fn a_unanimous_vote_keeps_a_subset_of_what_a_majority_does() {
    let data = blobs(300, 100, 0.3);
    let [few, many] = ["enn", "enn:keep=majority"].map(|how| sources(&resample(how, &data)));
    assert!(few.len() < many.len() && few.iter().all(|row| many.contains(row)));
}

#[test]
fn a_centroid_gives_way_only_to_a_row_of_its_own_class() {
    let data = blobs(300, 40, 0.0);
    let resampled = resample("centroids:rows=real", &data);
    let original = data.select_rows(&sources(&resampled));
    assert_eq!(
        (original.features(), original.labels()),
        (resampled.data.features(), resampled.data.labels())
    );
    assert_eq!(original.features().distinct_rows().first.len(), 80);
}

#[test]
fn centroids_hold_no_table_of_rows_by_clusters() {
    // That table would take 64 MB.
    let context = Context::default().with_budget(MemoryBudget::bytes(2 << 20));
    let resampled =
        "centroids".parse::<Resampling>().unwrap().resample(&blobs(6000, 2000, 0.0), &context);
    assert_eq!(resampled.unwrap().stages[0].counts, [2000, 2000]);
}

#[test]
fn bits_keep_their_density_under_every_rule() {
    let mut rng = Seed::new(2).rng();
    let bits = Array2::from_shape_simple_fn((1060, 60), || f64::from(rng.random_bool(0.3)));
    let data = Dataset::labelled(bits, (0..1060).map(|row| row < 60)).unwrap();
    for (rule, are_bits, are_new) in
        [("fractional", false, true), ("rounded", true, false), ("drawn", true, true)]
    {
        let table = resample(&format!("smote:bits={rule}"), &data).data.features().clone();
        let new = &table.stored_values()[1060 * 60..];
        assert!((new.iter().sum::<f64>() / new.len() as f64 - 0.29).abs() < 0.03, "{rule}");
        assert!(new.iter().all(|value| (0.0..=1.0).contains(value)));
        assert_eq!(new.iter().all(|value| value.fract() == 0.0), are_bits, "{rule}");
        assert_eq!(table.distinct_rows().first.len() > 1060, are_new, "{rule}");
    }
}

#[test]
fn rows_keep_their_weight_and_time_and_unlabelled_ones_pass_through() {
    let times = (0..80).map(|row| Period::year(1900 + row).unwrap());
    let data = blobs(80, 20, 0.3).with_times(times).unwrap().without_labels_of([5, 50]);
    let data = data.with_weights((0..80).map(f64::from)).unwrap();
    for method in METHODS {
        let resampled = resample(method, &data);
        let sources = sources(&resampled);
        for (row, &source) in sources.iter().enumerate() {
            assert_eq!(resampled.data.weight(row), data.weight(source));
            assert_eq!(resampled.data.times().unwrap()[row], data.times().unwrap()[source]);
        }
        for passing in [0, 5, 50] {
            assert_eq!(sources.iter().filter(|&&source| source == passing).count(), 1, "{method}");
        }
    }
}

#[test]
fn awkward_tables_get_an_answer_or_an_error() {
    let context = Context::default();
    let same = Dataset::labelled(Array2::<f64>::ones((9, 3)), (0..9).map(|row| row < 3)).unwrap();
    let missing =
        same.clone().with_features(Array2::from_elem((9, 3), f64::NAN).into(), same.columns());
    for method in METHODS {
        for data in [&same, &blobs(2, 1, 0.0)] {
            assert!(resample(method, data).stages.iter().all(|stage| !stage.counts.contains(&0)));
        }
        let run = |data: &Dataset| method.parse::<Resampling>().unwrap().resample(data, &context);
        assert!(matches!(run(&same.select_rows(&[0])), Err(Error::TooFewClasses { .. })));
        let measures = !["over", "under"].contains(&method);
        assert_eq!(
            matches!(run(missing.as_ref().unwrap()), Err(Error::NotFinite { .. })),
            measures
        );
    }
    assert_eq!(resample("centroids", &same).stages[0].counts, [3, 3]);
}

#[test]
fn a_wrong_name_or_setting_lists_the_right_ones() {
    for (text, hint) in [
        ("smite", "one of none, smote, adasyn"),
        ("smote+", "one of none"),
        ("smote:2", "at most 1"),
        ("smote:k=0", "above 0"),
        ("enn:0.5", "k, keep or classes"),
        ("enn:keep=all", "unanimous, majority"),
        ("none:1", "absent"),
    ] {
        let message = text.parse::<Resampling>().unwrap_err().to_string();
        assert!(message.contains(hint), "{text}: {message}");
    }
}
