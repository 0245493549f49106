//! The state and its whole-state transforms against their formulas.

use num_complex::Complex;
use qmal_sim::{Complex64, Error, MemoryBudget, Real, Seed, Statevector, ZEvolution};
use rand::RngExt;

fn widen<T: Real>(amplitude: Complex<T>) -> Complex64 {
    Complex::new(amplitude.re.into(), amplitude.im.into())
}

fn sign(bits: usize) -> f64 {
    if bits.count_ones().is_multiple_of(2) { 1.0 } else { -1.0 }
}

fn check_transforms<T: Real>(tolerance: f64) {
    let mut rng = Seed::from(1).rng();
    for qubit_count in (0..=14).chain([18]) {
        let dimension = 1_usize << qubit_count;
        let terms: Vec<_> = (0..12)
            .map(|_| (rng.random_range(0..dimension), rng.random_range(-3.0..3.0)))
            .collect();
        let phases: Vec<_> = (0..dimension)
            .map(|x| Complex64::cis(terms.iter().map(|(subset, phi)| phi * sign(x & subset)).sum()))
            .collect();
        let mut evolution =
            ZEvolution::<T>::identity(qubit_count, MemoryBudget::default()).unwrap();
        evolution.set(&terms).unwrap();
        let mut state = Statevector::zero(qubit_count, MemoryBudget::default()).unwrap();
        evolution.prepare_uniform(&mut state).unwrap();
        let first = state.clone();
        state.apply_hadamard_layer();
        evolution.apply(&mut state).unwrap();
        for index in (0..16).map(|_| rng.random_range(0..dimension)) {
            let sum: Complex64 = (0..dimension).map(|x| phases[x] * sign(x & index)).sum();
            let expected = phases[index] * sum / dimension as f64;
            assert!((widen(state.amplitude(index).unwrap()) - expected).norm() < tolerance);
        }
        let pairs = first.amplitudes().zip(state.amplitudes());
        let overlap: Complex64 = pairs.map(|(a, b)| widen(a).conj() * widen(b)).sum();
        assert!((first.inner_product(&state).unwrap() - overlap).norm() < tolerance);
        state.reset();
        assert_eq!(state, Statevector::zero(qubit_count, MemoryBudget::default()).unwrap());
    }
}

#[test]
fn phases_hadamards_and_overlaps_match_their_formulas() {
    check_transforms::<f64>(1e-12);
    check_transforms::<f32>(1e-6);
}

#[test]
fn a_state_that_cannot_fit_is_refused() {
    let budget = MemoryBudget::bytes(1 << 13);
    assert!(Statevector::<f32>::zero(10, budget).is_ok());
    for qubit_count in [10, 64, usize::MAX] {
        assert!(matches!(Statevector::<f64>::zero(qubit_count, budget), Err(Error::OverBudget(_))));
    }
}

#[test]
fn widths_that_do_not_match_are_errors() {
    let budget = MemoryBudget::default();
    let mut evolution = ZEvolution::<f64>::identity(2, budget).unwrap();
    let outside = evolution.set(&[(0b101, 1.0)]);
    assert_eq!(outside, Err(Error::NoSuchQubit { qubit: 2, qubit_count: 2 }));
    let wider = evolution.apply(&mut Statevector::zero(3, budget).unwrap());
    assert_eq!(wider, Err(Error::QubitCount { expected: 2, found: 3 }));
    let three = Statevector::from_amplitudes(&[Complex64::ONE; 3]);
    assert_eq!(three, Err(Error::NotPowerOfTwo { length: 3 }));
}
