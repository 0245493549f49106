//! Matrix-product states, against whole statevectors and against what wide circuits must give.

use std::num::NonZeroUsize;

use ndarray::Array2;
use qmal_sim::mps::{self, Batch, Source, Sweep};
use qmal_sim::{
    Bits, Circuit, Complex64, Context, Error, MemoryBudget, Method, Parameter, Pauli, PauliString,
    PauliSum, Seed, Simulator,
};
use rand::RngExt;

use crate::measurement::assert_drawn_from;
use crate::noise::assert_close;
use crate::{naive, random};

fn by_mps() -> Simulator {
    Simulator::default().with_method(Method::Mps)
}

fn amplitudes(state: &mps::Mps) -> Vec<Complex64> {
    (0..1 << state.qubit_count()).map(|index| state.amplitude(index).unwrap()).collect()
}

/// Short ones leave several chains and lone qubits, and long ones a single chain.
fn random_circuit(seed: u64) -> Circuit {
    let (qubits, gates) = (1 + seed as usize % 8, [3, 8, 20, 60, 5][seed as usize % 5]);
    let (gates, values) = random::circuit(qubits, gates, seed);
    let mut circuit = Circuit::new(qubits);
    (0..qubits)
        .fold(&mut circuit, |circuit, qubit| circuit.ry(((seed + qubit as u64) % 4) as f64, qubit));
    circuit.append(&gates).bind(&values).unwrap()
}

/// Layers of random rotations and CXs between neighbours. The bond doubles with every two.
fn brickwork(qubits: usize, layers: usize) -> Circuit {
    let (mut circuit, rng) = (Circuit::new(qubits), &mut Seed::new(1).rng());
    for layer in 0..layers {
        for qubit in 0..qubits {
            circuit.ry(rng.random_range(0.0..3.0), qubit).rz(rng.random_range(0.0..3.0), qubit);
        }
        (layer % 2..qubits - 1).step_by(2).fold(&mut circuit, |circuit, at| circuit.cx(at, at + 1));
    }
    circuit
}

#[test]
fn all_that_is_read_from_a_state_equals_that_of_the_statevector() {
    for seed in 0..160 {
        let (circuit, other) = (random_circuit(seed), random_circuit(seed + 168));
        let (state, exact) = (by_mps().mps(&circuit, &[]).unwrap(), naive::run(&circuit, &[]));
        naive::assert_close(&amplitudes(&state), &exact, 1e-12);
        assert_eq!(state.truncation_error(), 0.0);
        let chances = Vec::from_iter(exact.iter().map(Complex64::norm_sqr));
        assert_drawn_from(&state.sample(1 << 30, seed).unwrap(), &chances);

        let observable = random::observable(circuit.qubit_count(), 4, &mut Seed::new(seed).rng());
        let (mean, overlap) = (
            naive::expectation(&exact, &observable),
            naive::overlap(&naive::run(&other, &[]), &exact),
        );
        assert_close(&[state.expectation(&observable).unwrap()], &[mean], 1e-12);
        for simulator in [by_mps(), Simulator::default()] {
            assert_close(
                &[simulator.expectation(&circuit, &[], &observable).unwrap()],
                &[mean],
                1e-12,
            );
            naive::assert_close(&[simulator.overlap(&other, &circuit).unwrap()], &[overlap], 1e-12);
        }
    }
}

#[test]
fn gates_with_many_controls_act_where_those_hold() {
    let matrix = random::unitary(2, &mut Seed::new(1).rng());
    let mut circuit = brickwork(8, 2);
    circuit.controlled(&[7, 0], &[3], |body| body.unitary(&matrix, &[5, 1]).swap(2, 6));
    circuit.controlled(&[6, 2, 4], &[0, 1], |body| body.global_phase(1.0).rxx(0.5, 3, 7).h(5));
    let state = by_mps().mps(&circuit, &[]).unwrap();
    naive::assert_close(&amplitudes(&state), &naive::run(&circuit, &[]), 1e-12);
}

#[test]
fn fidelities_of_many_states_equal_those_of_pairs() {
    let circuits = Vec::from_iter((0..11).map(|at| random_circuit(4 + 8 * at)));
    let ordered = |circuit| by_mps().mps(circuit, &[]).unwrap().into_ordered().unwrap();
    let (states, context) = (Vec::from_iter(circuits.iter().map(ordered)), Context::default());
    for columns in [None, Some(&states[..])] {
        let mut found = Array2::zeros((11, 11));
        mps::fidelities(&states, columns, found.view_mut(), &context.task("", 0)).unwrap();
        for ((row, column), &found) in found.indexed_iter().filter(|(at, _)| at.0 >= at.1) {
            let [row, column] = [row, column].map(|at| naive::run(&circuits[at], &[]));
            assert_close(&[found], &[naive::overlap(&row, &column).norm_sqr()], 1e-12);
        }
    }
}

#[test]
fn a_lattice_needs_no_more_than_the_bond_of_its_natural_order() {
    let lattice = |qubits: usize| {
        let mut circuit = Circuit::new(qubits);
        (0..qubits).for_each(|at| _ = circuit.ry(1.0 + at as f64, at));
        (2..qubits).for_each(|at| _ = circuit.cx(at - 2, at));
        (1..qubits).for_each(|at| _ = circuit.cx(at - 1, at).ry(0.3, at));
        circuit
    };
    let simulator = by_mps().with_max_bond(NonZeroUsize::new(8).unwrap());
    let state = simulator.mps(&lattice(11), &[]).unwrap();
    naive::assert_close(&amplitudes(&state), &naive::run(&lattice(11), &[]), 1e-12);
    let mut measured = lattice(60);
    measured.measure(30, 0).when(0..1, 0, |body| body.x(30)).measure(30, 1);
    let counts = simulator.sample(&measured, &[], 100).unwrap();
    assert_eq!(counts.get(0b10) + counts.get(0b11), 100);
}

#[test]
fn a_swap_test_of_wide_entangled_registers_gives_their_fidelity() {
    let (first, mut second) = (brickwork(40, 2), brickwork(40, 2));
    second.rx(1.0, 7);
    let fidelity = Simulator::default().overlap(&first, &second).unwrap().norm_sqr();
    let ancilla = PauliString::new([(80, Pauli::Z)]).unwrap().into();
    let found =
        Simulator::default().expectation(&Circuit::swap_test(&first, &second), &[], &ancilla);
    assert_close(&[found.unwrap()], &[fidelity], 1e-11);
    assert!((0.5..0.999).contains(&fidelity));
}

#[test]
fn a_state_is_teleported_along_a_wide_register() {
    let mut circuit = Circuit::new(201);
    circuit.ry(1.0, 0);
    for at in (0..200).step_by(2) {
        circuit
            .h(at + 1)
            .cx(at + 1, at + 2)
            .cx(at, at + 1)
            .h(at)
            .measure(at, at)
            .measure(at + 1, at + 1);
        circuit
            .when(at + 1..at + 2, 1, |body| body.x(at + 2))
            .when(at..at + 1, 1, |body| body.z(at + 2));
    }
    let counts = Simulator::default()
        .sample(circuit.ry(-1.0, 200).x(200).measure(200, 200), &[], 20)
        .unwrap();
    assert!(counts.iter().len() == 20 && counts.iter().all(|(bits, _)| bits.get(200)));
}

#[test]
fn idle_qubits_cost_nothing_for_expectations_and_gradients() {
    let mut circuit = Circuit::new(5000);
    circuit.ry(Parameter(0), 4999).cx(4999, 64).rx(Parameter(1), 7);
    let term = |weight: f64, factors: &[_]| (weight, PauliString::new(factors.to_vec()).unwrap());
    let observable = PauliSum::from_iter([
        term(1.0, &[(64, Pauli::X), (4999, Pauli::X), (100, Pauli::Z)]),
        term(2.0, &[(64, Pauli::Z), (100, Pauli::X)]),
        term(3.0, &[(200, Pauli::Z)]),
    ]);
    for method in [Method::Statevector, Method::Mps] {
        let small = Context::default().with_budget(MemoryBudget::bytes(1000));
        let simulator = Simulator::new(small).with_method(method);
        let found = simulator.gradient(&circuit, &[0.3, 1.0], &observable).unwrap();
        let mean = simulator.expectation(&circuit, &[0.3, 1.0], &observable).unwrap();
        assert_close(&[found.value, mean], &[0.3f64.sin() + 3.0; 2], 1e-12);
        assert_close(&found.derivatives, &[0.3f64.cos(), 0.0], 1e-12);
    }
}

#[test]
fn a_bond_past_its_limit_is_refused_or_left_to_a_statevector() {
    let small = |simulator: Simulator| simulator.with_max_bond(NonZeroUsize::new(8).unwrap());
    let sample = |simulator, qubits| small(simulator).sample(&brickwork(qubits, 12), &[], 10);
    assert_eq!(sample(by_mps(), 17), Err(Error::Bond { limit: 8 }));
    assert!(matches!(sample(Simulator::default(), 1000), Err(Error::NoMethod { limit: 8, .. })));
    let whole = Simulator::default().with_method(Method::Statevector);
    assert_eq!(sample(Simulator::default(), 17).unwrap(), sample(whole, 17).unwrap());

    let tight = Simulator::new(Context::default().with_budget(MemoryBudget::bytes(20_000)));
    assert!(matches!(tight.mps(&brickwork(100, 6), &[]), Err(Error::OverBudget(_))));
    let uniform = (0..100).fold(&mut Circuit::new(100), Circuit::h).clone();
    assert!(matches!(tight.sample(&uniform, &[], 1 << 40), Err(Error::OverBudget(_))));
}

#[test]
fn truncation_reports_about_the_fidelity_that_it_loses() {
    let (mut circuit, simulator) = (brickwork(10, 10), Simulator::default());
    // Otherwise sampling would skip the last phases, and truncate another state.
    (0..10).fold(&mut circuit, Circuit::h);
    let simulator = simulator.with_max_bond(NonZeroUsize::new(6).unwrap());
    let state = simulator.truncating(true).mps(&circuit, &[]).unwrap();
    let found = amplitudes(&state);
    let lost = 1.0 - naive::overlap(&found, &naive::run(&circuit, &[])).norm_sqr();
    assert_close(&[naive::overlap(&found, &found).re], &[1.0], 1e-12);
    assert!(state.largest_bond() == 6 && lost > 1e-3);
    assert!((0.7..1.4).contains(&(state.truncation_error() / lost)), "{lost}");
    let counts = simulator.truncating(true).sample(&circuit, &[], 10).unwrap();
    assert_close(&[counts.error], &[state.truncation_error()], 1e-12);
    assert!(state.amplitude(Bits::from_iter([10])).is_err());
}

#[test]
fn a_sweep_gives_the_expectations_and_derivatives_of_any_gates() {
    let context = Context::default();
    let sources = [Source::Shared(1), Source::Shared(0), Source::Tracked(0), Source::Own(1)];
    for seed in 0..30 {
        let (qubits, rng) = (1 + seed as usize % 4, &mut Seed::new(seed).rng());
        let (circuit, _) = random::circuit(qubits, 12, seed);
        let string = random::observable(qubits, 1, rng).terms()[0].1.clone();
        let sweep = Sweep::new(&circuit, &string, &|Parameter(at)| sources[at]).unwrap();
        let contraction = sweep.compile(context.budget()).unwrap();
        let (shared, own) = ([0.3, -1.2], |state: usize| [state as f64, 0.7]);
        let set = |state, values: &mut [f64]| values.copy_from_slice(&own(state)[..values.len()]);
        let sets = [&shared[..], &[2.0, 0.1]];
        let states = &Vec::from_iter((0..22).map(|at| (at / 2, at % 2)));
        let batch = Batch { states, own: &set, shared: &sets, with_gradients: true };
        let found = contraction.run::<f64>(batch, &context).unwrap();
        let means = contraction.expectations(11, &set, &shared, &context).unwrap();
        assert_eq!(means, Vec::from_iter(found.column(0).iter().copied().step_by(2)));
        let rough = contraction.run::<f32>(batch, &context).unwrap();
        assert_close(rough.as_slice().unwrap(), found.as_slice().unwrap(), 1e-4);
        for (&(state, set), found) in states.iter().zip(found.outer_iter()) {
            let shared = sets[set];
            let values = [shared[1], shared[0], own(state)[0], own(state)[1]];
            let exact =
                Simulator::default().gradient(&circuit, &values, &string.clone().into()).unwrap();
            let expected =
                [exact.value, exact.derivatives[1], exact.derivatives[0], exact.derivatives[2]];
            assert_close(&found.to_vec(), &expected[..found.len()], 1e-11);
        }
    }
}

#[test]
fn a_sweep_runs_from_the_end_that_suits_the_circuit() {
    let (mut ladder, mut full) = (Circuit::new(12), Circuit::new(12));
    (1..12).rev().fold(&mut ladder, |ladder, at| ladder.cx(at, at - 1));
    (0..12).for_each(|a| (0..a).for_each(|b| _ = full.cx(a, b)));
    let sweep =
        |circuit| Sweep::new(circuit, &"Z".repeat(12).parse().unwrap(), &|_| Source::Own(0));
    assert!(sweep(&ladder).unwrap().turns() < 100.0);
    assert_eq!(sweep(&full).unwrap_err(), Error::WindowTooWide);
}
