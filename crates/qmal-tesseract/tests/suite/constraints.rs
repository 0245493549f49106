use ndarray::Array2;
use qmal_core::{Dataset, Period};
use qmal_tesseract::{Constraint, TestRatio, Verdicts};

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
