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

/// Rows with a crowded start, runs, lone entries and entries at the end.
fn sparse_rows(width: usize, values: &[f64]) -> Vec<Vec<(usize, f64)>> {
    let mut rng = Seed::new(width as u64).rng();
    let mut row = |row: usize| {
        let mut entry = |qubit: usize| {
            let is_crowded = (qubit < 12 && row.is_multiple_of(2))
                || (qubit + 3 >= width && row.is_multiple_of(3))
                || qubit.abs_diff(row * 5) < row % 9;
            let value = values[rng.random_range(0..values.len())];
            rng.random_bool(if is_crowded { 0.4 } else { 0.006 }).then_some((qubit, value))
        };
        (0..width).filter_map(&mut entry).collect()
    };
    (0..70).map(&mut row).collect()
}

#[test]
fn sparse_states_match_whole_chains() {
    let angles = |value: f64, next: f64| Angles {
        field: 0.2 + value,
        coupling: (3.1 - value) * (3.0 - 0.9 * next),
    };
    let lines = [14, 63, 64, 65, 66, 70, 128, 129, 330].map(|width| (width, 2, Links::Line));
    let others = [(90, 1, Links::Line), (70, 3, Links::Line), (90, 2, Links::None)];
    let rings = [(4, 2, Links::Ring), (11, 2, Links::Ring), (90, 2, Links::Ring)];
    let context = Context::default();
    for (width, repetitions, links) in lines.into_iter().chain(others).chain(rings) {
        for values in [&[0.05][..], &[0.02, -0.07]] {
            let chain = Chain::new(width, repetitions, links).unwrap();
            let rows = sparse_rows(width, values);
            let whole = chain.prepare(rows.len(), |row, qubits| {
                let mut dense = vec![0.0; width];
                rows[row].iter().for_each(|&(qubit, value)| dense[qubit] = value);
                for (at, qubit) in qubits.iter_mut().enumerate() {
                    *qubit = angles(dense[at], dense[(at + 1) % width]);
                }
            });
            let (whole, task) = (whole.unwrap(), context.task("pairs", 0));
            let mut expected = Array2::zeros((rows.len(), rows.len()));
            whole.fidelities(&whole, expected.view_mut(), &task).unwrap();

            let sparse = chain.prepare_sparse(rows.clone(), 50, angles).unwrap();
            let all = Vec::from_iter(0..rows.len());
            let (mut memo, every) = (Default::default(), Some(&all[..]));
            for (columns, bytes) in
                [(None, 1 << 20), (every, 4000), (every, 1 << 20), (every, 1 << 20)]
            {
                let mut found = expected.clone();
                found
                    .indexed_iter_mut()
                    .filter(|((i, j), _)| j <= i)
                    .for_each(|cell| *cell.1 = 9.0);
                let mut out =
                    Vec::from_iter(found.outer_iter_mut().filter_map(|row| row.into_slice()));
                let budget = MemoryBudget::bytes(bytes);
                sparse.fidelities(&all, columns, &mut out, &mut memo, budget, &task).unwrap();
                let gaps = found - &expected;
                assert!(gaps.iter().all(|gap| gap.abs() < 1e-12), "{width}, {links:?}, {values:?}");
            }
        }
    }
    let chain = Chain::new(5, 2, Links::Line).unwrap();
    assert!(chain.prepare_sparse([[(5, 1.0)]], 1, angles).is_err());
    assert!(chain.prepare_sparse([[(2, 1.0), (1, 1.0)]], 1, angles).is_err());
}
