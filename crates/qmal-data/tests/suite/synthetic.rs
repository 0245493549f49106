//! The synthetic table.

use std::ops::Range;

use qmal_core::{Context, Dataset};
use qmal_data::Synthetic;

use crate::assert_refused;

fn generate(table: &Synthetic, seed: u64) -> Dataset {
    table.generate(&Context::default().with_seed(seed)).unwrap()
}

/// The accuracy of the vote of the seven nearest of the first 1,000 rows, by permissions.
fn accuracy(data: &Dataset, test: Range<usize>) -> f64 {
    let bits = |row| {
        (0..20).map(|column| (data.features().row(row).get(column) as u32) << column).sum::<u32>()
    };
    let mut known: Vec<_> =
        (0..1_000).map(|row| (bits(row), data.labels()[row].unwrap())).collect();
    let right = test.clone().filter(|&row| {
        let own = bits(row);
        let (nearest, ..) =
            known.select_nth_unstable_by_key(7, |(other, _)| (own ^ other).count_ones());
        Some(nearest.iter().map(|&(_, class)| class).sum::<usize>() / 4) == data.labels()[row]
    });
    right.count() as f64 / test.len() as f64
}

#[test]
fn the_seed_fixes_a_table_that_is_learnable_but_not_perfectly() {
    let table = Synthetic::default();
    assert_eq!(generate(&table, 1), generate(&table, 1));
    assert_ne!(generate(&table, 1), generate(&table, 2));
    for seed in 0..5 {
        let data = generate(&table, seed);
        assert!((620..780).contains(&data.class_counts()[1]));
        let accuracy = accuracy(&data, 1_000..2_000);
        assert!((0.92..0.98).contains(&accuracy), "{accuracy}");
    }
}

#[test]
fn drift_wears_a_model_down() {
    let data = generate(&Synthetic { rows: 6_000, months: Some(36), ..Synthetic::default() }, 0);
    assert!(accuracy(&data, 1_000..2_000) > accuracy(&data, 5_000..6_000) + 0.05);
}

#[test]
fn parameters_are_checked() {
    let context = Context::default();
    assert_refused(
        Synthetic { malware_share: 1.5, ..Synthetic::default() }.generate(&context),
        &["malware_share is 1.5"],
    );
    assert_refused(
        Synthetic { months: Some(0), ..Synthetic::default() }.generate(&context),
        &["months is 0"],
    );
    assert_refused(
        Synthetic { rows: usize::MAX, ..Synthetic::default() }.generate(&context),
        &["budget"],
    );
}
