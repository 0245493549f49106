//! Changing the malware share by leaving rows out. No row is ever made up.

use qmal_core::{Dataset, Seed};
use rand::seq::IndexedRandom;

/// The malware rows and the goodware rows among `rows`, of a data set with two classes.
pub(crate) fn by_class(data: &Dataset, rows: &[usize]) -> [Vec<usize>; 2] {
    [1, 0].map(|class| {
        rows.iter().copied().filter(|&row| data.labels()[row] == Some(class)).collect()
    })
}

/// `rows`, less a random part of the class that there is too much of for a malware `share`.
///
/// Unlabelled rows stay, a class keeps at least one row, and rows that lack a class stay whole.
pub(crate) fn thin(data: &Dataset, rows: &[usize], share: f64, seed: Seed) -> Vec<usize> {
    let [malware, goodware] = by_class(data, rows);
    if malware.is_empty() || goodware.is_empty() {
        return rows.to_vec();
    }
    let odds = share / (1.0 - share);
    let quotas = [goodware.len() as f64 * odds, malware.len() as f64 / odds];
    let mut rng = seed.rng();
    let mut kept: Vec<_> =
        rows.iter().copied().filter(|&row| data.labels()[row].is_none()).collect();
    for (class, quota) in [malware, goodware].iter().zip(quotas) {
        kept.extend(class.sample(&mut rng, (quota.round() as usize).max(1)));
    }
    kept.sort_unstable();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thinned(malware: usize, goodware: usize, share: f64) -> [usize; 2] {
        let rows: Vec<_> = (0..malware + goodware).collect();
        let labels = rows.iter().map(|&row| u8::from(row < malware));
        let data =
            Dataset::labelled(ndarray::Array2::<f64>::zeros((rows.len(), 1)), labels).unwrap();
        by_class(&data, &thin(&data, &rows, share, Seed::new(0))).map(|class| class.len())
    }

    #[test]
    fn the_class_in_excess_is_cut() {
        assert_eq!(thinned(50, 45, 0.1), [5, 45]);
        assert_eq!(thinned(5, 95, 0.1), [5, 45]);
        assert_eq!(thinned(30, 270, 0.25), [30, 90]);
    }

    #[test]
    fn a_small_slot_keeps_its_malware_and_a_slot_without_any_its_rows() {
        assert_eq!(thinned(2, 3, 0.1), [1, 3]);
        assert_eq!(thinned(0, 7, 0.1), [0, 7]);
    }
}
