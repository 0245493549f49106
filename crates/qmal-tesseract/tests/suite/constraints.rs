use ndarray::Array2;
use qmal_core::{Dataset, Period, Seed};
use qmal_tesseract::{Constraint, TestRatio, Verdicts};
use rand::RngExt;

/// `(rows, class, year, month)` for each stretch of rows; the first `training` rows train.
fn check(stretches: &[(usize, u8, i16, i8)], training: usize) -> Verdicts {
    let each = || stretches.iter().flat_map(|&stretch| std::iter::repeat_n(stretch, stretch.0));
    let rows: Vec<_> = (0..each().count()).collect();
    let data =
        Dataset::labelled(Array2::<f64>::zeros((rows.len(), 1)), each().map(|row| row.1)).unwrap();
    let data = data.with_times(each().map(|row| Period::month(row.2, row.3).unwrap())).unwrap();
    TestRatio::default().check(&data, &rows[..training], [("test".into(), &rows[training..])])
}

fn broken(verdicts: &Verdicts) -> Vec<(Constraint, &str, usize)> {
    let places = verdicts.violations.iter().flat_map(|violation| {
        violation
            .places
            .iter()
            .map(|place| (violation.constraint, place.slot.as_str(), place.count))
    });
    places.collect()
}

#[test]
fn a_sound_experiment_passes_all_three() {
    let verdicts = check(&[(1, 1, 2014, 1), (1, 0, 2014, 2), (1, 1, 2014, 3), (9, 0, 2014, 3)], 2);
    assert_eq!((verdicts.checked.len(), broken(&verdicts)), (3, vec![]));
}

#[test]
fn c1_refuses_equal_times() {
    let verdicts = check(&[(1, 1, 2014, 1), (1, 0, 2014, 1), (1, 1, 2014, 1), (9, 0, 2014, 2)], 2);
    assert_eq!(broken(&verdicts), [(Constraint::C1, "test", 1)]);
}

#[test]
fn c2_looks_both_ways() {
    for (malware_year, goodware_year) in [(2010, 2020), (2020, 2010)] {
        let test = [(1, 1, 2021, 1), (9, 0, 2021, 1)];
        let verdicts =
            check(&[(2, 1, malware_year, 1), (3, 0, goodware_year, 1), test[0], test[1]], 5);
        assert_eq!(broken(&verdicts), [(Constraint::C2, "training", 5)]);
    }
}

#[test]
fn c2_finds_a_gap_between_aligned_ends_and_a_missing_class() {
    let ends = [(1, 1, 2014, 1), (1, 0, 2014, 1), (1, 1, 2014, 12), (1, 0, 2014, 12)];
    let verdicts = check(&[&ends[..], &[(7, 0, 2014, 3), (2, 0, 2015, 1)]].concat(), 11);
    assert_eq!(broken(&verdicts), [(Constraint::C2, "training", 7), (Constraint::C2, "test", 2)]);
}

#[test]
fn c3_accepts_the_very_edge_of_its_band() {
    for (malware, holds) in [(7, false), (8, true), (12, true), (13, false)] {
        let training = [(1, 1, 2014, 1), (1, 0, 2014, 1)];
        let verdicts = check(
            &[training[0], training[1], (malware, 1, 2015, 1), (100 - malware, 0, 2015, 1)],
            2,
        );
        assert_eq!(
            broken(&verdicts),
            if holds { vec![] } else { vec![(Constraint::C3, "test", malware)] }
        );
    }
}

/// Whether C2 holds for a year of training with these rows of goodware and malware in each month.
fn c2_holds(rows: impl Fn(i8) -> [usize; 2]) -> bool {
    let month = |month| [0, 1].map(|class| (rows(month)[usize::from(class)], class, 2014, month));
    let stretches: Vec<_> = (1..=12).flat_map(month).collect();
    check(&stretches, stretches.iter().map(|stretch| stretch.0).sum()).violations.is_empty()
}

#[test]
fn c2_fails_where_both_classes_are_present_but_spread_differently() {
    assert!(!c2_holds(|month| [
        if month == 1 { 1500 } else { 20 },
        if month == 12 { 170 } else { 2 }
    ]));
    assert!(!c2_holds(|month| [100, if (5..=7).contains(&month) { 60 } else { 2 }]));
    assert!(!c2_holds(|month| if month % 2 == 0 { [200, 3] } else { [20, 40] }));
    // One spread, however uneven; and a slow rise in the share of malware, however certain.
    assert!(c2_holds(|month| if month == 3 { [900, 100] } else { [9, 1] }));
    assert!(c2_holds(|month| [5000, 400 + 40 * month as usize]));
}

#[test]
fn classes_of_one_spread_do_not_fail_c2_by_chance() {
    let mut rng = Seed::new(0).rng();
    for rows in [30, 100, 1000].repeat(100) {
        // Each class has a row in every month, so that only the spread is in question.
        let mut counts = [[1; 2]; 12];
        for _ in 0..rows {
            counts[rng.random_range(0..12)][usize::from(rng.random_bool(0.1))] += 1;
        }
        assert!(c2_holds(|month| counts[month as usize - 1]), "{counts:?}");
    }
}
