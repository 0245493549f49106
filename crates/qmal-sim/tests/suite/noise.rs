//! Noisy circuits, against Aer's density matrices and against each other.

use ndarray::Array2;
use qmal_sim::noise::{NoisyCircuit, ReadoutError, Relaxation, UniformNoise};
use qmal_sim::{Circuit, Context, Error, MemoryBudget, Parameter, qasm};
use serde_json::Value;

use crate::reference;

pub(crate) fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[track_caller]
pub(crate) fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let agree = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance);
    assert!(agree, "{found:?}\n{expected:?}");
}

fn reference_circuits() -> impl Iterator<Item = (NoisyCircuit, Vec<f64>)> {
    reference::cases("noise.json").into_iter().map(|case| {
        let model = &case["model"];
        let figure = |name: &str| model[name].as_f64().unwrap();
        let flips = numbers(&model["readout_p1_given_0"]).into_iter();
        let flips = flips.zip(numbers(&model["readout_p0_given_1"]));
        let noise = UniformNoise {
            one_qubit_depolarising: figure("depolarizing_1q"),
            two_qubit_depolarising: figure("depolarizing_2q"),
            relaxation: Relaxation { damping: figure("amplitude_damping"), dephasing: 0.0 },
            readout: flips
                .map(|(one_for_zero, zero_for_one)| ReadoutError { one_for_zero, zero_for_one })
                .collect(),
        };
        let circuit = qasm::parse(case["qasm"].as_str().unwrap()).unwrap();
        (NoisyCircuit::new(&circuit, &noise).unwrap(), numbers(&case["probabilities"]))
    })
}

fn heavy_noise() -> UniformNoise {
    UniformNoise {
        one_qubit_depolarising: 0.05,
        two_qubit_depolarising: 0.1,
        relaxation: Relaxation { damping: 0.15, dephasing: 0.1 },
        readout: vec![ReadoutError { one_for_zero: 0.02, zero_for_one: 0.2 }; 2],
    }
}

fn with_parameters() -> Circuit {
    let (mut circuit, [a, b]) = (Circuit::new(3), [0, 1].map(Parameter));
    circuit
        .h(0)
        .ry(a, 1)
        .cx(0, 2)
        .rzz(2.0 * b - a, 1, 2)
        .cp(b + 0.3, 0, 1)
        .ccx(0, 1, 2)
        .h(1)
        .rx(b, 0);
    circuit
}

#[test]
fn the_density_matrix_matches_the_reference() {
    for (circuit, expected) in reference_circuits() {
        assert_close(&circuit.probabilities(&[], &Context::default()).unwrap(), &expected, 1e-10);
    }
}

#[test]
fn trajectories_have_the_exact_distribution_on_any_number_of_threads() {
    let (values, context) = ([0.7, -1.1], Context::default());
    let circuit = NoisyCircuit::new(&with_parameters(), &heavy_noise()).unwrap();
    let counts = circuit.trajectories(&values, 10_000, &context).unwrap();
    let found: Vec<_> = (0..8).map(|outcome| counts.frequency(outcome)).collect();
    assert_close(&found, &circuit.probabilities(&values, &context).unwrap(), 0.015);

    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| circuit.trajectories(&values, 100, &context).unwrap())
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn many_runs_at_once_equal_each_bound_circuit() {
    let values = Array2::from_shape_fn((21, 2), |(run, at)| (run * (at + 1)) as f64 * 0.37);
    let (circuit, context) = (with_parameters(), Context::default());
    let noisy = |circuit: &Circuit| NoisyCircuit::new(circuit, &heavy_noise()).unwrap();
    let all = noisy(&circuit).probabilities_at(values.view(), &context).unwrap();
    for (found, values) in all.outer_iter().zip(values.outer_iter()) {
        let alone = noisy(&circuit.bind(&values.to_vec()).unwrap()).probabilities(&[], &context);
        assert_close(&found.to_vec(), &alone.unwrap(), 1e-12);
    }
}

#[test]
fn mitigation_undoes_a_readout_error() {
    let (truth, error) =
        ([0.1, 0.2, 0.3, 0.4], ReadoutError { one_for_zero: 0.1, zero_for_one: 0.3 });
    let mut read = truth;
    error.distort(&mut read, 1);
    assert_close(&read, &[0.18, 0.3, 0.22, 0.3], 1e-15);
    error.mitigate(&mut read, 1);
    assert_close(&read, &truth, 1e-15);
}

#[test]
fn a_wide_circuit_is_sampled_without_a_density_matrix() {
    let mut ghz = Circuit::new(14);
    (1..14).fold(ghz.h(0), |circuit, qubit| circuit.cx(qubit - 1, qubit));
    let noise = UniformNoise { two_qubit_depolarising: 0.05, ..UniformNoise::default() };
    let circuit = NoisyCircuit::new(&ghz, &noise).unwrap();
    let context = Context::default().with_budget(MemoryBudget::bytes(64 << 20));
    assert!(matches!(circuit.probabilities(&[], &context), Err(Error::OverBudget(_))));
    let counts = circuit.sample(&[], 200, &context).unwrap();
    assert!((90..150).contains(&(counts.get(0) + counts.get((1 << 14) - 1))), "{counts}");
}

#[test]
fn a_chance_past_one_is_refused() {
    let noise = UniformNoise { one_qubit_depolarising: 2.0, ..UniformNoise::default() };
    assert!(matches!(NoisyCircuit::new(&with_parameters(), &noise), Err(Error::Noise { .. })));
}

#[test]
fn a_wide_circuit_has_the_noise_of_its_parts() {
    let (values, context, part) = ([0.7, -1.1], Context::default(), with_parameters());
    let mut wide = Circuit::new(42);
    (0..14).for_each(|copy| _ = wide.append_on(&part, &[copy, copy + 14, copy + 28]));
    let noise = UniformNoise { readout: Vec::new(), ..heavy_noise() };
    let counts = NoisyCircuit::new(&wide, &noise).unwrap().sample(&values, 500, &context).unwrap();
    let mut found = [0.0; 8];
    for (bits, count) in counts.iter() {
        for copy in 0..14 {
            let outcome: usize = (0..3).map(|at| usize::from(bits.get(copy + 14 * at)) << at).sum();
            found[outcome] += count as f64 / 7000.0;
        }
    }
    let exact = NoisyCircuit::new(&part, &noise).unwrap().probabilities(&values, &context);
    assert_close(&found, &exact.unwrap(), 0.018);
}
