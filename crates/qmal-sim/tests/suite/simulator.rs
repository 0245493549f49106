//! Whole runs: shots with measurements along the way, and tests of vectors.

use qmal_sim::circuit::{Condition, Gate, Instruction, OneQubit};
use qmal_sim::{
    Bits, Circuit, Complex64, Context, Error, MemoryBudget, Method, Seed, Simulator, Statevector,
};
use rand::RngExt;

use crate::measurement::{assert_drawn_from, on_threads};
use crate::{naive, random};

const BITS: usize = 3;

/// Gates, measurements, resets and conditions in any order.
fn dynamic_circuit(qubit_count: usize, seed: u64) -> (Circuit, Vec<f64>) {
    let (gates, values) = random::circuit(qubit_count, 24, seed);
    let rng = &mut Seed::new(seed).child("measurements").rng();
    let mut circuit = Circuit::new(qubit_count);
    for qubit in 0..qubit_count {
        circuit.ry(1.0 + qubit as f64, qubit);
    }
    values.iter().for_each(|_| _ = circuit.parameter());
    for gate in gates.operations().unwrap().cloned() {
        let (qubit, bit) = (rng.random_range(0..qubit_count), rng.random_range(0..BITS));
        let instruction = match rng.random_range(0..10) {
            0..3 => Instruction::Measure { qubit, bit },
            3 => Instruction::Reset(qubit),
            _ => gate.into(),
        };
        match rng.random_range(0..8) {
            value @ 0..2 => circuit.when(bit / 2..bit + 1, value, |body| body.push(instruction)),
            2 => circuit.if_else(
                Condition::equals(bit..bit + 1, 1).unwrap(),
                |then| then.ry(1.0, qubit).measure(qubit, bit).push(instruction),
                |otherwise| otherwise.when(0..1, 0, |body| body.h(qubit)),
            ),
            _ => circuit.push(instruction),
        };
    }
    circuit.measure(0, BITS - 1);
    (circuit, values)
}

/// Adds the probability of each final memory, by following every outcome.
fn follow(
    steps: &[Instruction],
    values: &[f64],
    state: &[Complex64],
    memory: u64,
    sums: &mut [f64],
) {
    let Some((step, rest)) = steps.split_first() else {
        return sums[memory as usize] += naive::overlap(state, state).re;
    };
    if let Instruction::If(branch) = step {
        let (bits, value) = branch.condition.as_range().unwrap();
        let spelled = memory % (1 << bits.end) / (1 << bits.start);
        let arm = if value == spelled.into() { &branch.then } else { &branch.otherwise };
        return follow(&[arm, rest].concat(), values, state, memory, sums);
    }
    let projected = |qubit: usize, outcome: u64| -> Vec<_> {
        (0..).zip(state).map(|(i, a): (u64, _)| a * f64::from(i >> qubit & 1 == outcome)).collect()
    };
    match *step {
        Instruction::Gate(ref gate) => {
            follow(rest, values, &naive::apply(state, gate, values), memory, sums)
        }
        Instruction::Measure { qubit, bit } => {
            follow(rest, values, &projected(qubit, 0), memory & !(1 << bit), sums);
            follow(rest, values, &projected(qubit, 1), memory | 1 << bit, sums);
        }
        Instruction::Reset(qubit) => {
            let flipped =
                naive::apply(&projected(qubit, 1), &Gate::OneQubit(OneQubit::X, qubit).into(), &[]);
            follow(rest, values, &projected(qubit, 0), memory, sums);
            follow(rest, values, &flipped, memory, sums);
        }
        _ => follow(rest, values, state, memory, sums),
    }
}

#[test]
fn counts_of_dynamic_circuits_follow_the_exact_distribution() {
    for seed in 0..40 {
        let (circuit, values) = dynamic_circuit(2 + seed as usize % 4, seed);
        let zeros = naive::run(&Circuit::new(circuit.qubit_count()), &[]);
        let mut exact = [0.0; 1 << BITS];
        follow(circuit.instructions().unwrap(), &values, &zeros, 0, &mut exact);
        for method in [Method::Statevector, Method::Mps] {
            let simulator = Simulator::default().with_seed(seed).with_method(method);
            let counts = simulator.sample(&circuit, &values, 1 << 30).unwrap();
            assert_eq!(counts.shots(), 1 << 30);
            assert_drawn_from(&counts, &exact);
        }
    }
}

#[test]
fn counts_depend_on_neither_threads_nor_spare_memory() {
    for seed in 0..5 {
        let (circuit, values) = dynamic_circuit(4, seed);
        let sample = |states: usize| {
            let budget = MemoryBudget::bytes(states * Statevector::<f64>::bytes(4) as usize);
            Simulator::new(Context::default().with_budget(budget))
                .sample(&circuit, &values, 500)
                .unwrap()
        };
        let expected = on_threads(1, || sample(1));
        assert_eq!(on_threads(1, || sample(3)), expected);
        assert_eq!(on_threads(3, || sample(10_000)), expected);
    }
}

#[test]
fn without_measurements_every_qubit_is_read() {
    let counts = Simulator::default().sample(Circuit::new(3).x(0), &[], 5).unwrap();
    assert_eq!(serde_json::to_string(&counts).unwrap(), r#"{"001":5}"#);
}

#[test]
fn qubits_that_no_measurement_depends_on_take_no_memory() {
    let mut circuit = Circuit::new(60);
    circuit.x(59).cx(59, 20).h(3).measure(20, 1).x(20);
    assert_eq!(Simulator::default().sample(&circuit, &[], 5).unwrap().get(0b10), 5);
    assert!(matches!(
        Simulator::default().state(Circuit::new(60).x(0), &[]),
        Err(Error::OverBudget(_))
    ));
}

#[test]
fn qubits_and_bits_go_past_64_and_idle_ones_cost_nothing() {
    let mut circuit = Circuit::new(100_000);
    circuit.h(99_999).cx(99_999, 70).measure(70, 200).when(200..300, 1, |body| body.x(3));
    let counts = Simulator::default().sample(circuit.measure_all(), &[], 100).unwrap();
    // The last measurements write 0 over bit 200.
    let ones = Bits::from_iter([3, 70, 99_999]);
    assert!(counts.get(0) + counts.get(&ones) == 100 && (20..80).contains(&counts.get(0)));
    assert_eq!(counts.to_string().matches(['0', '1']).count() / 100_000, 2);
}

#[test]
fn a_state_exists_only_if_no_outcome_matters() {
    let state = |circuit: &Circuit| Simulator::default().state(circuit, &[]);
    let measured = state(Circuit::new(2).reset(0).h(0).measure(0, 0).barrier().x(1).measure_all());
    assert_eq!(measured.unwrap(), state(Circuit::new(2).h(0).barrier().x(1)).unwrap());
    for refused in [
        state(Circuit::new(2).h(0).measure(0, 0).cx(0, 1)),
        state(Circuit::new(2).h(0).cx(0, 1).reset(1)),
        state(Circuit::new(2).h(0).measure(0, 0).when(0..1, 1, |body| body.x(1))),
    ] {
        assert!(matches!(refused, Err(Error::NoSingleState { position: 2, .. })));
    }
}

#[test]
fn vectors_are_compared_exactly_or_from_shots() {
    let (a, b) = ([1.0, -2.0, 0.0, 2.0, 0.0], [0.0, 3.0, 0.0, 0.0, 4.0]);
    let simulator = Simulator::default();
    for (shots, tolerance) in [(None, 1e-12), (Some(1 << 30), 3e-3)] {
        assert!((simulator.inner_product(&a, &b, shots).unwrap() + 6.0).abs() < tolerance);
        assert!((simulator.squared_cosine(&a, &b, shots).unwrap() - 0.16).abs() < tolerance);
        assert!((simulator.distance(&a, &b, shots).unwrap() - 46f64.sqrt()).abs() < tolerance);
    }
    assert_eq!(simulator.distance(&[0.0; 5], &b, None), Ok(5.0));
    assert_eq!(simulator.inner_product(&a, &b, Some(0)), Err(Error::NoShots));
    assert!(simulator.inner_product(&a, &b[1..], None).is_err());
}
