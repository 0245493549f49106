use std::f64::consts::FRAC_PI_2;

use ndarray::Array2;
use qmal_sim::chain::{Angles, Chain, Links};
use qmal_sim::{Context, Error, MemoryBudget, Seed, Statevector, ZEvolution};
use rand::RngExt;

/// Half of the angles are multiples of a right angle, where a tangent is 0 or enormous.
fn random_angles(states: usize, qubits: usize, seed: u64) -> Array2<Angles> {
    let mut rng = Seed::new(seed).rng();
    let mut angle = || match rng.random_range(0..8) {
        turns @ 0..4 => f64::from(turns) * FRAC_PI_2,
        _ => rng.random_range(-10.0..10.0),
    };
    Array2::from_shape_simple_fn((states, qubits), || Angles { field: angle(), coupling: angle() })
}

fn fidelities(angles: &Array2<Angles>, repetitions: usize, links: Links) -> Array2<f64> {
    let (count, context) = (angles.nrows(), Context::default());
    let chain = Chain::new(angles.ncols(), repetitions, links).unwrap();
    let states = chain.prepare(count, |state, qubits| angles.row(state).assign_to(qubits)).unwrap();
    let mut whole = Array2::zeros((count, count));
    let mut lower = whole.clone();
    states.fidelities(&states, whole.view_mut(), &context.task("pairs", 0)).unwrap();
    states.lower_fidelities(lower.view_mut(), &context.task("pairs", 0)).unwrap();
    assert!(whole.indexed_iter().all(|((i, j), &value)| j > i || lower[[i, j]] == value));
    whole
}

fn simulate(angles: &[Angles], repetitions: usize, links: Links) -> Statevector {
    let (count, budget) = (angles.len(), MemoryBudget::default());
    let mut terms = Vec::new();
    for (qubit, angles) in angles.iter().enumerate() {
        terms.push((1 << qubit, angles.field));
        if links == Links::Ring || links == Links::Line && qubit + 1 < count {
            terms.push(((1 << qubit) ^ (1 << ((qubit + 1) % count)), angles.coupling));
        }
    }
    let mut phases = ZEvolution::identity(count, budget).unwrap();
    phases.set(&terms).unwrap();
    let mut state = Statevector::zero(count, budget).unwrap();
    for _ in 0..repetitions {
        state.apply_hadamard_layer();
        phases.apply(&mut state).unwrap();
    }
    state
}

#[test]
fn chains_match_statevectors() {
    for links in [Links::None, Links::Line, Links::Ring] {
        let deepest = if links == Links::Ring { 4 } else { 6 };
        for (repetitions, qubits) in (1..=deepest).flat_map(|r| [1, 2, 3, 6].map(|n| (r, n))) {
            let angles = random_angles(9, qubits, (10 * repetitions + qubits) as u64);
            let state = |row: usize| simulate(&angles.row(row).to_vec(), repetitions, links);
            for ((i, j), found) in fidelities(&angles, repetitions, links).indexed_iter() {
                let expected = state(i).inner_product(&state(j)).unwrap().norm_sqr();
                assert!((found - expected).abs() < 1e-12, "{links:?} {repetitions} {qubits}");
            }
        }
    }
}

#[test]
fn thousands_of_qubits_neither_overflow_nor_underflow() {
    for (repetitions, links) in [(2, Links::Line), (3, Links::Line), (2, Links::Ring)] {
        // The second state differs from the first in one qubit, so a window around it suffices.
        let mut angles = random_angles(3, 5000, 1);
        let first = angles.row(0).to_owned();
        angles.row_mut(1).assign(&first);
        angles[[1, 2500]].field += 0.4;
        let window = angles.slice(ndarray::s![..2, 2490..2510]).to_owned();
        let expected = fidelities(&window, repetitions, Links::Line)[[0, 1]];
        let found = fidelities(&angles, repetitions, links);
        assert!(found.diag().iter().all(|value| (value - 1.0).abs() < 1e-10));
        assert!(expected < 0.999 && (found[[0, 1]] - expected).abs() < 1e-10);
        assert!(found[[0, 2]] < 1e-200);
    }
}

#[test]
fn tiles_join_up() {
    let angles = random_angles(300, 2, 2);
    let found = fidelities(&angles, 2, Links::Line);
    let corner = fidelities(&angles.slice(ndarray::s![250.., ..]).to_owned(), 2, Links::Line);
    assert_eq!(found.slice(ndarray::s![250.., 250..]), corner);
}

#[test]
fn bad_chains_are_refused() {
    assert!(matches!(Chain::new(3, 9, Links::Line), Err(Error::ChainSize { .. })));
    let chain = Chain::new(3, 2, Links::Line).unwrap();
    let infinite = chain.prepare(1, |_, qubits| qubits[1].field = f64::INFINITY);
    assert!(matches!(infinite, Err(Error::NotFinite { .. })));
    let (states, context) = (chain.prepare(2, |_, _| ()).unwrap(), Context::default());
    let result = states.lower_fidelities(Array2::zeros((2, 3)).view_mut(), &context.task("", 0));
    assert!(matches!(result, Err(Error::ChainMismatch { .. })));
}
