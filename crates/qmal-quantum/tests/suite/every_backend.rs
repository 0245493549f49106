//! The values of the fidelity kernel. `qmal-gpu` runs this file too, with an `on_backend` of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use ndarray::{Array2, s};
use qmal_core::{Context, Error, Features, MemoryBudget, Seed};
use qmal_quantum::{FeatureMap, FidelityKernel, Kernel, Method, Phi};
use qmal_runtime::{Observer, TaskId};
use qmal_sim::Pauli::{X, Y, Z};
use qmal_sim::circuit::{Controls, Gate, OneQubit, Operation, Unitary};
use qmal_sim::{Angle, Complex64, Expression, PauliString, Template};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::common::*;
use crate::on_backend;

fn gram(kernel: &FidelityKernel, rows: &Features) -> Array2<f64> {
    on_backend(&Context::default(), |context| kernel.gram(rows, context)).unwrap()
}

fn block(kernel: &FidelityKernel, rows: &Features, columns: &Features) -> Array2<f64> {
    on_backend(&Context::default(), |context| kernel.block(rows, columns, context)).unwrap()
}

fn pair_by_pair(map: &FeatureMap, rows: &Array2<f64>) -> Array2<f64> {
    let state = |row: usize| map.state(&rows.row(row).to_vec(), MemoryBudget::default()).unwrap();
    let states: Vec<_> = (0..rows.nrows()).map(state).collect();
    let fidelity = |(i, j): (usize, usize)| states[i].inner_product(&states[j]).unwrap().norm_sqr();
    Array2::from_shape_fn((states.len(), states.len()), fidelity)
}

#[track_caller]
fn assert_exact(map: FeatureMap, width: usize, method: Method, context: &Context) {
    let rows = uniform(23, width, width as u64);
    let expected = pair_by_pair(&map, &(&rows * 0.2));
    let (kernel, rows) = (kernel_of(map, 0.2, method), Features::from(rows));
    on_backend(context, |context| {
        assert_close(&kernel.gram(&rows, context).unwrap(), &expected);
        let block = kernel.block(&rows.select_rows(&[20, 21, 22]).to_sparse(), &rows, context);
        assert_close(&block.unwrap(), &expected.slice(s![20.., ..]).to_owned());
    });
}

#[test]
fn the_chain_matches_states() {
    for paulis in ["z", "zz", "ZZ", "ZZ,Z,Z"] {
        for entanglement in ["linear", "circular"] {
            for (repetitions, width) in [(1, 7), (2, 2), (2, 3), (2, 8), (3, 5)] {
                let map = map(paulis, entanglement, repetitions);
                assert_exact(map, width, Method::Chain, &Context::default());
            }
        }
    }
}

#[test]
fn every_budget_gives_the_same_values() {
    for kibibytes in [45, 70, 200, 10_000] {
        let context = within(kibibytes << 10);
        assert_exact(map("zz", "full", 2), 10, Method::States, &context);
        assert_exact(map("zz", "circular", 2), 9, Method::States, &context);
        assert_exact(map("Z,ZZZ", "linear", 3), 9, Method::States, &context);
        assert_exact(map("Y,XZ", "linear", 2), 8, Method::States, &context);
    }
    assert_exact(map("zz", "linear", 2), 10, Method::Chain, &within(9 << 10));
    assert_exact(map("zz", "full", 2), 15, Method::States, &within(2 << 20));
}

#[test]
fn equal_rows_give_exactly_one() {
    let distinct = Features::from(uniform(4, 6, 1));
    let (down, across) = ([2, 2, 0, 1, 2, 0, 3], [3, 1, 1, 2]);
    let (rows, columns) = (distinct.select_rows(&down), distinct.select_rows(&across).to_sparse());
    for method in [Method::Chain, Method::States] {
        let kernel = kernel_of(FeatureMap::default(), 0.3, method);
        let (expected, square) = (gram(&kernel, &distinct), gram(&kernel, &rows));
        assert_eq!(square, square.t());
        for (found, across) in [(square, &down[..]), (block(&kernel, &rows, &columns), &across[..])]
        {
            for ((i, j), &value) in found.indexed_iter() {
                assert_eq!(value == 1.0, down[i] == across[j]);
                assert!((value - expected[[down[i], across[j]]]).abs() < 1e-13);
            }
        }
        assert_eq!(block(&kernel, &rows, &rows.select_rows(&[])).dim(), (7, 0));
        assert!(gram(&kernel, &rows.select_rows(&[])).is_empty());
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let rows = uniform(50, 13, 2).into();
    for method in [Method::Chain, Method::States] {
        let kernel = kernel_of(FeatureMap::default(), 0.1, method);
        let work = || on_backend(&within(4 << 20), |context| kernel.gram(&rows, context));
        let on = |threads| on_threads(threads, work).unwrap();
        assert_eq!(on(1), on(5));
    }
}

/// Counts the steps that were announced and not yet done.
struct Outstanding {
    steps: Arc<AtomicI64>,
    cancels: bool,
}

impl Observer for Outstanding {
    fn started(&self, _: TaskId, _: &str, steps: u64) {
        self.steps.fetch_add(steps as i64, Ordering::Relaxed);
    }

    fn advanced(&self, _: TaskId, steps: u64) {
        self.steps.fetch_sub(steps as i64, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.cancels
    }
}

#[test]
fn progress_adds_up_and_can_be_cancelled() {
    let rows = uniform(41, 8, 3).into();
    for method in [Method::Chain, Method::States] {
        for cancels in [false, true] {
            let steps = Arc::default();
            let observer = Outstanding { steps: Arc::clone(&steps), cancels };
            let context = within(40 << 10).with_observer(observer);
            let kernel = kernel_of(FeatureMap::default(), 0.1, method);
            let result = on_backend(&context, |context| kernel.gram(&rows, context));
            assert_eq!(matches!(result, Err(Error::Cancelled(_))), cancels);
            assert_eq!(steps.load(Ordering::Relaxed).signum(), i64::from(cancels));
        }
    }
}

#[test]
fn gram_matrices_match_qiskit_and_the_paper() {
    for case in reference("feature_maps")["cases"].as_array().unwrap() {
        let (qiskit, rows) = (reference_map(case), matrix(&case["inputs"]).into());
        let paper = FeatureMap { alpha: -qiskit.alpha, ..qiskit.clone() };
        for (map, expected) in [(qiskit, "gram"), (paper, "gram_paper_sign")] {
            for method in [Method::Automatic, Method::States] {
                let found = gram(&kernel_of(map.clone(), 1.0, method), &rows);
                assert_close(&found, &matrix(&case[expected]));
            }
        }
    }
}

#[test]
fn kernels_match_pennylane_and_a_program_that_qiskit_wrote() {
    let known = reference("circuit_maps");
    let rows = matrix(&known["rows"]).into();
    for (name, expected) in known["kernels"].as_object().unwrap() {
        for method in [Method::States, Method::Automatic] {
            assert_close(
                &gram(&kernel_of(name.parse().unwrap(), 1.0, method), &rows),
                &matrix(expected),
            );
        }
    }
    let mut map: FeatureMap = known["qiskit"]["program"].as_str().unwrap().parse().unwrap();
    map.circuit.as_mut().unwrap().weights = read(&known["qiskit"]["weights"]);
    let stored = serde_json::to_string(&kernel_of(map, 1.0, Method::Automatic)).unwrap();
    let kernel: FidelityKernel = serde_json::from_str(&stored).unwrap();
    assert_close(&gram(&kernel, &rows), &matrix(&known["qiskit"]["gram"]));
}

/// Gates of every kind, on random qubits and with random controls.
fn random_map(qubits: usize, seed: u64) -> FeatureMap {
    let mut rng = Seed::new(seed).rng();
    let fourier = Array2::from_shape_fn((8, 8), |(i, j)| {
        Complex64::cis((i * j) as f64 * std::f64::consts::FRAC_PI_4 + i as f64) / 8f64.sqrt()
    });
    let template = Template::build(qubits, |circuit, angle| {
        let mut order = Vec::from_iter(0..qubits);
        for number in 0..40 {
            order.shuffle(&mut rng);
            let x = Angle::from(angle(Expression::feature(number % qubits) + rng.random::<f64>()));
            let word = |length| {
                let letters = [X, Y, Z, Y, X, X, Y].into_iter().cycle().skip(number).take(length);
                PauliString::new(order.iter().copied().zip(letters)).unwrap()
            };
            let gate = match number % 10 {
                0 | 5 => Gate::OneQubit(OneQubit::H, order[0]),
                1 => Gate::OneQubit(OneQubit::U(0.3, 1.1, -2.0), order[0]),
                2 => Gate::OneQubit(OneQubit::T, order[0]),
                3 => Gate::Rotation(word(1), x),
                4 => Gate::Swap(order[0], order[1]),
                6 => Gate::Phase(x),
                7 => Gate::Matrix(Unitary::new(fourier.clone()).unwrap(), order[..3].into()),
                8 => Gate::Rotation(word(2), x),
                _ => Gate::Rotation(word(qubits - 2), x),
            };
            let controls = order[qubits - rng.random_range(0..3)..].iter();
            let controls = Controls::of(controls.map(|&qubit| (qubit, rng.random()))).unwrap();
            circuit.push(Operation { gate, controls });
            circuit.ry(angle(Expression::feature(order[0])), order[0]);
        }
    });
    template.unwrap().into()
}

#[test]
fn any_circuit_matches_its_states() {
    for (qubits, seed) in [(5, 1), (6, 2), (14, 3)] {
        let (map, rows) = (random_map(qubits, seed), uniform(3, qubits, seed));
        let expected = pair_by_pair(&map, &(&rows * 0.3));
        assert!((0.01..0.99).contains(&expected[[0, 1]]));
        assert_close(&gram(&kernel_of(map, 0.3, Method::States), &rows.into()), &expected);
    }
}

#[test]
fn large_angles_keep_their_digits() {
    let map = FeatureMap { phi: Some(Phi::new(|x| 1e9 * x[0])), ..map("z", "linear", 1) };
    let rows = uniform(2, 1, 1);
    let [first, second] = [0, 1].map(|row| Complex64::cis(1e9 * rows[[row, 0]]));
    for method in [Method::Chain, Method::States] {
        let found = gram(&kernel_of(map.clone(), 1.0, method), &rows.clone().into())[[0, 1]];
        assert!((found - (first * second.conj()).re.powi(2)).abs() < 1e-11);
    }
}
