//! The choice of rows to label, against a naive greedy search.

use ndarray::{Array2, array};
use qmal_core::active::{PseudoLabels, most_worth_labelling};
use qmal_core::{Dataset, Features, Predictions, Seed};

fn saying(malware: impl IntoIterator<Item = f64>) -> Predictions {
    let scores = Vec::from_iter(malware.into_iter().map(|score| [1.0 - score, score]));
    Predictions::from_scores(Array2::from(scores))
}

fn picked(rows: &Features, said: &Predictions, known: &[usize], count: usize) -> Vec<usize> {
    let picks = most_worth_labelling(rows, said, &|row| known.contains(&row), count);
    picks.iter().map(|pick| pick.row).collect()
}

#[test]
fn the_picks_are_those_of_a_naive_search() {
    for seed in (0..5).map(Seed::new) {
        let flags = Vec::from_iter((0..80).map(|row| seed.nth(row).value() & 0xf | 0x3f0));
        let score = |row: usize| (seed.nth(flags[row] as usize).value() % 9973) as f64 / 9973.0;
        let rows = Array2::from_shape_fn((80, 10), |(row, bit)| (flags[row] >> bit & 1) as f64);
        let mut expected: Vec<usize> = Vec::new();
        for _ in 0..6 {
            let worth = |row: usize| {
                let jaccard = |&pick: &usize| {
                    let (both, either) = (flags[pick] & flags[row], flags[pick] | flags[row]);
                    f64::from(both.count_ones()) / f64::from(either.count_ones())
                };
                let nearest = expected.iter().map(jaccard).fold(0.0, f64::max);
                let copies = flags.iter().filter(|&&other| other == flags[row]).count();
                score(row).min(1.0 - score(row)) * copies as f64 * (1.0 - nearest.powi(8))
            };
            expected.extend((0..80).rev().max_by(|&a, &b| worth(a).total_cmp(&worth(b))));
        }
        let (rows, said) = (Features::from(rows), saying((0..80).map(score)));
        assert_eq!(picked(&rows, &said, &[], 6), expected);
        assert_eq!(picked(&rows.to_sparse(), &said, &[], 6), expected);
    }
}

#[test]
fn a_variant_waits_a_known_row_comes_last_and_a_copy_never() {
    let nan = f64::NAN;
    let rows = array![[1e6, nan], [1.001e6, nan], [5.0, -3.0], [1e6, -nan], [7.0, 7.0], [0.0, 0.0]];
    let said = saying([0.5, 0.49, 0.1, 0.5, 0.5, 0.0]);
    assert_eq!(picked(&rows.clone().into(), &said, &[4], usize::MAX), [0, 2, 1, 5, 4]);
    assert_eq!(picked(&rows.into(), &said.abstaining_on([5]), &[0, 3], 1), [5]);
}

#[test]
fn ties_do_not_follow_the_order_of_the_rows() {
    let (rows, said) = (Features::from(Array2::<f64>::eye(40)), saying([1.0; 40]));
    let backwards = rows.select_rows(&Vec::from_iter((0..40).rev()));
    let mirrored = Vec::from_iter(picked(&backwards, &said, &[], 3).iter().map(|row| 39 - row));
    assert_eq!(picked(&rows, &said, &[], 3), mirrored);
}

#[test]
fn only_sure_and_unknown_rows_are_pseudo_labelled() {
    let rows = Features::from(array![[1.0], [2.0], [3.0], [3.0], [4.0], [5.0]]);
    let said = saying([0.15, 0.7, 0.85, 0.85, 1.0, 0.05]);
    let labelled = Dataset::labelled(array![[8.0], [8.0], [8.0], [9.0]], [0, 0, 1, 1]).unwrap();
    let labelled = labelled.with_weights([1.0, 1.0, 1.0, 10.0]).unwrap();
    let all = PseudoLabels::of(&rows, &said, &|row| row == 4).unwrap().added_to(&labelled).unwrap();
    let row = |at| (all.features().row(at).get(0), all.labels()[at].unwrap(), all.weight(at));
    let mut found = Vec::from_iter((0..all.nrows()).map(row));
    found[4..].sort_by_key(|row| row.1);
    assert_eq!(found[..4], [(8.0, 0, 0.5), (8.0, 0, 0.5), (8.0, 1, 1.0), (9.0, 1, 10.0)]);
    assert_eq!(found[4..], [(5.0, 0, 1.0), (3.0, 1, 3.0)]);
}
