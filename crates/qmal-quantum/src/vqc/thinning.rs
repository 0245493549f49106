//! A gradient of many circuits from a few of its terms.
//!
//! Each row adds a term for each class. Once a model has learned a little, nearly all of them are
//! close to 0, because a row has few likely classes. Yet each costs as much as any other.

use qmal_core::Seed;
use rand::RngExt;

use super::engine::Term;

/// One term in this many is kept, unless that would be fewer than the rows.
const KEPT_ONE_IN: usize = 8;

/// Keeps each term with a chance in proportion to its factor, or surely if that is large, and divides
/// it by that chance. So the expected sum stays the same.
pub(super) fn thin(terms: &mut Vec<Term>, rows: usize, seed: Seed) {
    let most = rows.max(terms.len() / KEPT_ONE_IN);
    let sure = terms.iter().map(|term| term.factor.abs()).sum::<f64>() / most as f64;
    // Evenly spaced draws along one circuit after another give each circuit its due share.
    terms.sort_by_key(|term| term.circuit);
    let mut due: f64 = seed.rng().random();
    terms.retain_mut(|term| {
        let chance = if term.factor == 0.0 { 0.0 } else { (term.factor.abs() / sure).min(1.0) };
        due += chance;
        let is_kept = due >= 1.0;
        if is_kept {
            (due, term.factor) = (due - 1.0, term.factor / chance);
        }
        is_kept
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_terms_are_kept_and_each_keeps_its_expected_factor() {
        let factors = [5.0, -0.4, 0.0, 0.1, -0.02, 0.7, 0.3, -0.5, 0.01];
        let term = |at: usize| Term { row: at / 3, circuit: at % 3, factor: factors[at] };
        let mut means = [0.0; 9];
        for seed in 0..20_000 {
            let mut terms = Vec::from_iter((0..9).map(term));
            thin(&mut terms, 3, Seed::new(seed));
            assert!(terms.len() <= 3 && terms[0].factor == 5.0);
            terms.iter().for_each(|term| means[3 * term.row + term.circuit] += term.factor / 2e4);
        }
        assert!(means.iter().zip(factors).all(|(mean, factor)| (mean - factor).abs() < 0.03));
    }
}
