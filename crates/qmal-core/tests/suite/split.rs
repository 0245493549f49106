use qmal_core::split::{forward_folds, stratified_folds, stratified_holdout, stratified_sample};
use qmal_core::{Period, Seed};
use rand::RngExt;

fn random_labels(seed: u64) -> Vec<Option<usize>> {
    let mut rng = Seed::new(seed).rng();
    (0..rng.random_range(60..200))
        .map(|_| rng.random_range(0..7_usize).checked_ilog2())
        .map(|class| class.map(|class| class as usize))
        .collect()
}

fn count(labels: &[Option<usize>], rows: &[usize], label: Option<usize>) -> f64 {
    rows.iter().filter(|&&row| labels[row] == label).count() as f64
}

fn assert_stratified(labels: &[Option<usize>], rows: &[usize], share: f64) {
    let all: Vec<_> = (0..labels.len()).collect();
    for label in [None, Some(0), Some(1), Some(2)] {
        assert!((count(labels, rows, label) - share * count(labels, &all, label)).abs() < 1.0);
    }
}

#[test]
fn a_sample_has_its_size_and_every_class_its_share() {
    for seed in 0..50 {
        let labels = random_labels(seed);
        let sample = stratified_sample(&labels, 37, Seed::new(seed));
        assert_eq!(sample.len(), 37);
        assert!(sample.is_sorted_by(|a, b| a < b));
        assert_stratified(&labels, &sample, 37.0 / labels.len() as f64);
        assert_ne!(sample, stratified_sample(&labels, 37, Seed::new(seed + 1)));
    }
}

#[test]
fn folds_test_every_row_once_and_are_stratified() {
    for seed in 0..50 {
        let labels = random_labels(seed);
        let folds = stratified_folds(&labels, None, 4, Seed::new(seed)).unwrap();
        let mut tested: Vec<_> = folds.iter().flat_map(|fold| fold.test.clone()).collect();
        tested.sort_unstable();
        assert!(tested.into_iter().eq(0..labels.len()));
        for fold in &folds {
            assert_stratified(&labels, &fold.test, 1.0 / folds.len() as f64);
        }
    }
}

#[test]
fn no_split_divides_a_group() {
    for seed in 0..50 {
        let labels = random_labels(seed);
        let groups: Vec<_> = (0..labels.len()).map(|row| row * row % 23).collect();
        let mut splits = stratified_folds(&labels, Some(&groups), 3, Seed::new(seed)).unwrap();
        splits.push(stratified_holdout(&labels, Some(&groups), 0.3, Seed::new(seed)).unwrap());
        for split in splits {
            assert!(!split.test.is_empty() && !split.train.is_empty());
            assert!(
                split.train.iter().all(|&a| split.test.iter().all(|&b| groups[a] != groups[b]))
            );
        }
    }
}

#[test]
fn a_test_size_that_empties_a_side_is_refused() {
    for share in [0.0, 0.01, 1.0, -1.0, 30.0, f64::NAN] {
        assert!(stratified_holdout(&[Some(0); 10], None, share, Seed::new(0)).is_err());
    }
}

#[test]
fn forward_folds_put_no_boundary_inside_a_year() {
    let mut times = vec![Period::year(2012).unwrap(); 30];
    times.push(Period::month(2012, 6).unwrap());
    times.extend((1..=4).map(|month| Period::month(2013, month).unwrap()));
    let folds = forward_folds(&times, 3);
    assert!(!folds.is_empty());
    for fold in folds {
        assert!(
            fold.train.iter().all(|&a| fold.test.iter().all(|&b| times[a].is_before(times[b])))
        );
    }
    assert!(forward_folds(&times[..30], 3).is_empty());
}
