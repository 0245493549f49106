//! Planned runs against the naive simulator, on every instruction set, precision and tile size.

use std::f64::consts::PI;

use num_complex::Complex;
use qmal_sim::circuit::{Controls, Gate, Operation};
use qmal_sim::{
    Circuit, Complex64, Error, MemoryBudget, Parameter, Plan, Real, Seed, SimdLevel, Statevector,
    Tuning,
};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::{naive, random};

/// Every instruction set with its smallest tile, a middling one and its default.
fn tunings() -> impl Iterator<Item = Tuning> {
    SimdLevel::available().flat_map(|simd| {
        let small = |tile_bytes| Tuning { simd, tile_bytes, run_bytes: 0 };
        [small(0), small(4096), Tuning::for_level(simd)]
    })
}

fn planned<T: Real>(
    circuit: &Circuit,
    values: &[f64],
    start: Option<&[Complex64]>,
    tuning: Tuning,
) -> Vec<Complex64> {
    let narrow = |a: &Complex64| Complex::new(T::from_f64(a.re), T::from_f64(a.im));
    let mut state = match start {
        Some(start) => Statevector::from_amplitudes(&start.iter().map(narrow).collect::<Vec<_>>()),
        None => Statevector::zero(circuit.qubit_count(), MemoryBudget::default()),
    }
    .unwrap();
    Plan::<T>::tuned(circuit, tuning).unwrap().run(&mut state, values).unwrap();
    state.amplitudes().map(|a| Complex::new(a.re.into(), a.im.into())).collect()
}

/// Holds `circuit` to the naive simulator, from all zeros and from a random state.
fn check(circuit: &Circuit, values: &[f64]) {
    let random = random::state(circuit.qubit_count(), &mut Seed::new(5).rng());
    let from_random = naive::run_from(random.clone(), circuit, values);
    for (start, expected) in [(None, naive::run(circuit, values)), (Some(&random[..]), from_random)]
    {
        for tuning in tunings() {
            naive::assert_close(&planned::<f64>(circuit, values, start, tuning), &expected, 1e-13);
            naive::assert_close(&planned::<f32>(circuit, values, start, tuning), &expected, 1e-5);
        }
    }
}

/// Few kinds of gate, so that long runs fuse and cancel: rotations, phases, X, CX and swaps.
fn fusable_circuit(qubit_count: usize, gate_count: usize, seed: u64) -> Circuit {
    let rng = &mut Seed::new(seed).rng();
    let mut circuit = Circuit::new(qubit_count);
    let mut qubits: Vec<_> = (0..qubit_count).collect();
    for _ in 0..gate_count {
        if rng.random_bool(0.6) {
            qubits.shuffle(rng);
        }
        let (a, b) = (qubits[0], qubits[1]);
        // Whole half turns have no tangent.
        let angle = [rng.random_range(-7.0..7.0), PI * f64::from(rng.random_range(-2..3))]
            [rng.random_range(0..2)];
        match rng.random_range(0..12) {
            0 => circuit.h(a),
            1 => circuit.x(b),
            2 => circuit.u(angle, rng.random::<f64>(), rng.random::<f64>(), a),
            3 => circuit.ry(angle, qubits[2]),
            4 => circuit.rz(angle, b),
            5 => circuit.cp(angle, a, qubits[2]),
            6 => circuit.swap(a, b),
            7 => circuit.rx(angle, a),
            _ => circuit.cx(a, b),
        };
    }
    circuit
}

#[test]
fn every_gate_matches_at_every_small_width() {
    for seed in 0..44 {
        let (circuit, values) =
            random::circuit(1 + seed as usize % 11, [3, 20, 80][seed as usize % 3], seed);
        check(&circuit, &values);
    }
}

#[test]
fn fused_and_cancelled_gates_match() {
    for seed in 0..27 {
        check(&fusable_circuit(3 + seed as usize % 9, 250, seed), &[]);
    }
}

#[test]
fn circuits_longer_than_the_planner_looks_ahead_match() {
    let rng = &mut Seed::new(3).rng();
    let mut circuit = fusable_circuit(8, 600, 1);
    for _ in 0..5000 {
        let qubits = qmal_sim::PauliString::from_masks(0, rng.random_range(0..256));
        circuit.rotate(Parameter(rng.random_range(0..20)) * 0.01, qubits);
    }
    circuit.h(7).h(0);
    check(&circuit, &[0.7; 20]);
}

#[test]
fn wide_matrices_and_many_controls_match() {
    let rng = &mut Seed::new(2).rng();
    for target_count in 0..=6 {
        let (mut circuit, values) = random::circuit(11, 10, target_count as u64);
        let mut qubits: Vec<_> = (0..11).collect();
        for control_count in [0, 1, 5] {
            qubits.shuffle(rng);
            let (targets, others) = qubits.split_at(target_count);
            let (zeros, ones) = others[..control_count].split_at(control_count / 2);
            let controls = Controls::new(ones, zeros).unwrap();
            let gate = Gate::Matrix(random::unitary(target_count, rng), targets.into());
            circuit
                .rzz(0.3, qubits[0], qubits[10])
                .push(Operation { gate, controls: controls.clone() });
            circuit.push(Operation {
                gate: Gate::Phase(Parameter(1).into()),
                controls: controls.clone(),
            });
        }
        check(&circuit, &values);
    }
}

#[test]
fn a_huge_angle_does_not_swallow_a_small_one() {
    let mut circuit = Circuit::new(2);
    circuit.ry(1e15, 0).ry(0.1, 0).rz(1e14, 0).rz(0.1, 0).cp(-3e12, 0, 1).cp(0.1, 0, 1);
    check(&circuit, &[]);
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let (mut circuit, values) = random::circuit(17, 30, 9);
    circuit.unitary(&random::unitary(4, &mut Seed::new(1).rng()), &[16, 2, 9, 0]);
    (0..17).for_each(|qubit| _ = circuit.ry(0.4, qubit).cx(qubit, (qubit + 5) % 17));
    let expected = naive::run(&circuit, &values);
    let pools =
        [1, 3].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for tuning in SimdLevel::available().map(Tuning::for_level) {
        for (run, tolerance) in
            [(planned::<f64> as fn(_, _, _, _) -> _, 1e-13), (planned::<f32>, 1e-5)]
        {
            let [one, many] =
                pools.each_ref().map(|pool| pool.install(|| run(&circuit, &values, None, tuning)));
            assert!(one == many);
            naive::assert_close(&one, &expected, tolerance);
        }
    }
}

#[test]
fn cnots_around_phases_cost_no_stage() {
    let mut circuit = Circuit::new(30);
    for (a, b) in (0..30).flat_map(|a| (0..a).map(move |b| (a, b))) {
        circuit.cx(a, b).p(0.1, b).cx(a, b);
    }
    assert_eq!(Plan::<f64>::new(&circuit).unwrap().stage_count(), 1);
}

#[test]
fn a_run_checks_its_state_and_values_first() {
    let mut circuit = Circuit::new(2);
    circuit.h(0).rx(Parameter(0) * 1e300, 1);
    let plan = Plan::<f64>::new(&circuit).unwrap();
    let zero = |qubit_count| Statevector::zero(qubit_count, MemoryBudget::default()).unwrap();
    assert_eq!(plan.run(&mut zero(3), &[1.0]), Err(Error::QubitCount { expected: 2, found: 3 }));
    let mut state = zero(2);
    assert_eq!(plan.run(&mut state, &[]), Err(Error::ParameterCount { expected: 1, found: 0 }));
    assert!(matches!(plan.run(&mut state, &[1e300]), Err(Error::NotFinite { .. })));
    assert_eq!(state, zero(2));
    assert!(matches!(Plan::<f32>::new(&Circuit::new(64)), Err(Error::OverBudget(_))));
}

#[test]
fn dense_runs_on_a_pair_become_one_matrix_and_keep_the_state() {
    for seed in 0..30 {
        let mut circuit = Circuit::new(5);
        for block in 0..6 {
            let (gates, values) = random::circuit(2, 14, 10 * seed + block as u64);
            circuit.append_on(
                &gates.bind(&values).unwrap(),
                &[block % 5, (block + 1 + seed as usize % 4) % 5],
            );
        }
        let found = qmal_sim::Simulator::default().state(&circuit, &[]).unwrap();
        naive::assert_close(&Vec::from_iter(found.amplitudes()), &naive::run(&circuit, &[]), 1e-12);
    }
    let mut dense = Circuit::new(2);
    (0..10).fold(&mut dense, |circuit, _| circuit.u(1.0, 2.0, 3.0, 0).u(0.5, 0.2, 0.1, 1).cx(0, 1));
    assert_eq!(Plan::<f64>::new(&dense).unwrap().products_per_amplitude(), 16.0);
}

#[test]
fn a_run_from_zero_equals_one_that_cannot_start_in_halves() {
    // Gates of every kind on both halves, with a few across the middle and more at the end.
    let (mut circuit, mut values) = (Circuit::new(20), Vec::new());
    for (seed, first) in [(1, 0), (2, 10), (3, 0), (4, 10)] {
        let part;
        (part, values) = random::circuit(10, 25, seed);
        circuit.append_on(&part, &Vec::from_iter(first..first + 10)).h(9).h(10).rxx(0.4, 9, 10);
    }
    circuit.cp(0.3, 2, 15).swap(1, 18).h(1).h(2);
    let plan = Plan::<f32>::new(&circuit).unwrap();
    assert!(format!("{plan:?}").contains("opening: Some"));
    let [mut quick, mut plain] = [(); 2].map(|()| {
        let mut state = Statevector::zero(20, MemoryBudget::default()).unwrap();
        Plan::new(Circuit::new(20).global_phase(1.0)).unwrap().run(&mut state, &[]).unwrap();
        state
    });
    // A state that may have been written to is no longer known to be zero.
    plain.planes_mut();
    [&mut quick, &mut plain].into_iter().for_each(|state| plan.run(state, &values).unwrap());
    assert!((quick.inner_product(&plain).unwrap() - 1.0).norm() < 1e-4);
    assert!((quick.norm_sqr() - 1.0).abs() < 1e-4);
}
