//! Probabilities, samples, collapse and expectations, against their definitions.

use qmal_sim::{Complex32, Complex64, Counts, Error, Seed, Statevector};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::naive::{self, assert_close};
use crate::random;

/// Within one block, across blocks, and across threads.
const WIDTHS: [usize; 6] = [0, 1, 3, 7, 13, 17];

fn random_state(qubit_count: usize) -> (Statevector, Vec<Complex64>) {
    let amplitudes = random::state(qubit_count, &mut Seed::new(qubit_count as u64).rng());
    (Statevector::from_amplitudes(&amplitudes).unwrap(), amplitudes)
}

fn outcome_of(index: usize, qubits: &[usize]) -> usize {
    qubits.iter().enumerate().map(|(bit, qubit)| (index >> qubit & 1) << bit).sum()
}

/// Pearson's test at five standard deviations; and an impossible outcome never occurs.
#[track_caller]
pub(crate) fn assert_drawn_from(counts: &Counts, probabilities: &[f64]) {
    let shots = counts.shots() as f64;
    assert!(
        counts.iter().all(|(bits, _)| probabilities[bits.to_u64().unwrap() as usize] > 1e-20),
        "{counts}"
    );
    let cells = (0..).zip(probabilities).filter(|&(_, probability)| probability * shots > 5.0);
    let squares: Vec<f64> = cells
        .map(|(outcome, p)| (counts.get(outcome) as f64 - p * shots).powi(2) / (p * shots))
        .collect();
    let (statistic, freedom) = (squares.iter().sum::<f64>(), squares.len() as f64);
    let allowed = 5.0 * (2.0 * freedom).sqrt() + 5.0;
    assert!(freedom > 0.0 && (statistic - freedom).abs() < allowed, "{statistic} on {freedom}");
}

pub(crate) fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[test]
fn marginals_and_postselection_follow_their_definitions() {
    let rng = &mut Seed::new(1).rng();
    for width in WIDTHS {
        let (state, amplitudes) = random_state(width);
        for count in [0, 1, width / 2, width].map(|count| count.min(width)) {
            let mut qubits: Vec<usize> = (0..width).collect();
            qubits.shuffle(rng);
            qubits.truncate(count);
            let mut expected = vec![0.0; 1 << count];
            for (index, amplitude) in amplitudes.iter().enumerate() {
                expected[outcome_of(index, &qubits)] += amplitude.norm_sqr();
            }
            let marginal = state.marginal(&qubits).unwrap();
            assert_eq!(marginal.len(), expected.len());
            assert!(marginal.iter().zip(&expected).all(|(found, sum)| (found - sum).abs() < 1e-12));

            let (mut collapsed, outcome) = (state.clone(), rng.random_range(0..1 << count));
            let probability = collapsed.postselect(&qubits, outcome as u64).unwrap();
            assert!((probability - expected[outcome]).abs() < 1e-12);
            let scale =
                |index| f64::from(outcome_of(index, &qubits) == outcome) / probability.sqrt();
            let kept: Vec<_> = amplitudes.iter().enumerate().map(|(i, a)| a * scale(i)).collect();
            assert_close(&collapsed.amplitudes().collect::<Vec<_>>(), &kept, 1e-12);
        }
    }
}

#[test]
fn samples_follow_the_probabilities() {
    for (width, shots) in [(3, 1000), (7, 1 << 40), (7, u64::MAX), (13, 1_000_000), (17, 1 << 32)] {
        let (mut state, _) = random_state(width);
        state.postselect(&[1], 1).unwrap();
        let counts = state.sample(shots, 1).unwrap();
        assert_eq!(counts.shots(), shots);
        assert_drawn_from(&counts, &state.probabilities().collect::<Vec<_>>());
        assert_ne!(counts, state.sample(shots, 2).unwrap());
    }
}

#[test]
fn single_measurements_follow_the_marginal_and_repeat() {
    let (state, _) = random_state(4);
    let outcomes = (0..3000).map(|seed| {
        let mut collapsed = state.clone();
        let outcome = collapsed.measure(&[3, 0], seed).unwrap();
        assert_eq!(collapsed.measure(&[3, 0], seed + 1), Ok(outcome));
        (outcome, 1)
    });
    assert_drawn_from(&Counts::new(2, outcomes), &state.marginal(&[3, 0]).unwrap());
}

#[test]
fn observables_agree_with_the_naive_ones_in_both_precisions() {
    for width in [1, 3, 7, 14] {
        let (state, amplitudes) = random_state(width);
        let observable = random::observable(width, 12, &mut Seed::new(1).rng());
        let expected = naive::expectation(&amplitudes, &observable);
        assert!((state.expectation(&observable).unwrap() - expected).abs() < 1e-12);

        let rounded = amplitudes.iter().map(|a| Complex32::new(a.re as f32, a.im as f32));
        let single = Statevector::from_amplitudes(&rounded.collect::<Vec<_>>()).unwrap();
        assert!((single.expectation(&observable).unwrap() - expected).abs() < 1e-5);
        assert!((single.fidelity(&single).unwrap() - single.norm_sqr()).abs() < 1e-5);

        let mut product = state.clone();
        product.set_to_product(&observable, &state).unwrap();
        let product: Vec<_> = product.amplitudes().collect();
        assert_close(&product, &naive::apply_observable(&amplitudes, &observable), 1e-12);
    }
}

#[test]
fn no_result_depends_on_the_number_of_threads() {
    let (state, _) = random_state(18);
    let observable = random::observable(18, 6, &mut Seed::new(1).rng());
    let read = || {
        let mut collapsed = state.clone();
        let outcome = collapsed.measure(&[17, 2], 1);
        (
            state.marginal(&[15, 3]),
            state.sample(5000, 1),
            state.expectation(&observable),
            outcome,
            collapsed,
        )
    };
    assert_eq!(on_threads(1, read), on_threads(3, read));
}

#[test]
fn impossible_requests_are_refused() {
    let mut state = Statevector::from_amplitudes(&[Complex64::ONE, Complex64::ZERO]).unwrap();
    assert!(matches!(state.postselect(&[0], 1), Err(Error::ImpossibleOutcome { .. })));
    assert!(matches!(state.postselect(&[0], 2), Err(Error::ImpossibleOutcome { .. })));
    assert!(state.marginal(&[0, 0]).is_err() && state.measure(&[1], 0).is_err());
    assert!(state.expectation(&"ZZ".parse().unwrap()).is_err());
    for amplitude in [0.0, f64::NAN] {
        let state = Statevector::from_amplitudes(&[Complex64::from(amplitude); 2]).unwrap();
        assert!(matches!(state.sample(1, 0), Err(Error::NoProbabilities { .. })));
    }
}
