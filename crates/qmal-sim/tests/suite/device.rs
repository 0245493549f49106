//! Simulated devices and their compiler.

use qmal_sim::circuit::Operation;
use qmal_sim::device::Device;
use qmal_sim::noise::{NoisyCircuit, UniformNoise};
use qmal_sim::{Circuit, Context, Error, Parameter, qasm};
use serde_json::{Value, json};

use crate::noise::{assert_close, numbers};
use crate::{naive, random};

/// IBM's form, for a machine with this two-qubit gate on these pairs.
fn properties(qubits: usize, gate: &str, pairs: &[[usize; 2]]) -> Value {
    let figure =
        |name: &str, unit: &str, value: f64| json!({ "name": name, "unit": unit, "value": value });
    let qubit = json!([
        figure("T1", "us", 90.0),
        figure("T2", "us", 70.0),
        figure("readout_error", "", 0.02)
    ]);
    let calibrated = |gate: &str, qubits: &[usize]| {
        let parameters = [figure("gate_error", "", 0.01), figure("gate_length", "ns", 100.0)];
        json!({ "gate": gate, "qubits": qubits, "parameters": parameters })
    };
    let singles = (0..qubits).flat_map(|qubit| ["sx", "x"].map(|gate| calibrated(gate, &[qubit])));
    let gates: Vec<_> = singles.chain(pairs.iter().map(|pair| calibrated(gate, pair))).collect();
    json!({ "backend_name": "test", "qubits": vec![qubit; qubits], "gates": gates })
}

fn read(properties: &Value) -> Result<Device, Error> {
    Device::from_ibm_json(properties.to_string().as_bytes())
}

fn two_qubit_gates(circuit: &Circuit) -> usize {
    let unitary = circuit.unitary_part().unwrap();
    unitary.operations().unwrap().filter(|gate: &&Operation| gate.qubits().count() == 2).count()
}

fn device_cases() -> Vec<(Device, Value)> {
    let file: Value = serde_json::from_str(include_str!("../reference/noise.json")).unwrap();
    let cases = file["device_cases"].as_array().unwrap().iter();
    cases.map(|case| (case["name"].as_str().unwrap().parse().unwrap(), case.clone())).collect()
}

#[test]
fn the_built_in_devices_have_the_reference_noise() {
    for (device, case) in device_cases() {
        let circuit =
            NoisyCircuit::new(&qasm::parse(case["qasm"].as_str().unwrap()).unwrap(), &device);
        let found = circuit.unwrap().probabilities(&[], &Context::default()).unwrap();
        assert_close(&found, &numbers(&case["probabilities_asymmetric_readout"]), 1e-10);
    }
}

#[test]
fn compiling_keeps_every_probability_and_uses_only_the_devices_gates() {
    let ring: Vec<_> = (0..8).map(|qubit| [qubit, (qubit + 1) % 8]).collect();
    let devices = [
        Device::manila(),
        Device::quito(),
        read(&properties(5, "ecr", &[[1, 0], [1, 2], [3, 2], [4, 3]])).unwrap(),
        read(&properties(8, "cz", &ring)).unwrap(),
    ];
    for seed in 0..24 {
        let (device, qubits) = (&devices[seed % 4], 1 + seed % 5);
        let (circuit, values) = random::circuit(qubits, 8, seed as u64);
        let compiled = device.compile(&circuit).unwrap();
        NoisyCircuit::new(&compiled, device).unwrap();

        let expected: Vec<_> = naive::run(&circuit, &values).iter().map(|a| a.norm_sqr()).collect();
        let mut found = vec![0.0; expected.len()];
        let measured = compiled.instructions().unwrap().iter().filter_map(|step| match *step {
            qmal_sim::circuit::Instruction::Measure { qubit, bit } => Some((qubit, bit)),
            _ => None,
        });
        let measured: Vec<_> = measured.collect();
        let state = qmal_sim::Simulator::default().state(&compiled, &values).unwrap();
        for (index, probability) in state.probabilities().enumerate() {
            let outcome: usize =
                measured.iter().map(|&(qubit, bit)| (index >> qubit & 1) << bit).sum();
            found[outcome] += probability;
        }
        assert_close(&found, &expected, 1e-10);
    }
}

#[test]
fn measurements_follow_their_qubits_through_swaps() {
    let mut circuit = Circuit::new(5);
    circuit.x(0).cx(0, 4).cx(0, 2).cx(4, 2).cx(0, 3).cx(1, 4).cx(3, 4).swap(0, 1);
    circuit.measure(1, 5).measure(0, 0).measure(3, 2);
    let compiled = Device::manila().compile(&circuit).unwrap();
    let ideal = NoisyCircuit::new(&compiled, &UniformNoise::default()).unwrap();
    assert_eq!(ideal.sample(&[], 10, &Context::default()).unwrap().get(0b100100), 10);
}

#[test]
fn a_kernel_circuit_has_fewer_cx_gates_than_qiskits() {
    for (device, case) in device_cases() {
        let map = |x: &[f64]| {
            let mut map = Circuit::new(3);
            for _ in 0..2 {
                (0..3).fold(&mut map, |map, qubit| map.h(qubit).p(2.0 * x[qubit], qubit));
                for (a, b) in [(0, 1), (0, 2), (1, 2)] {
                    let product = (std::f64::consts::PI - x[a]) * (std::f64::consts::PI - x[b]);
                    map.cx(a, b).p(2.0 * product, b).cx(a, b);
                }
            }
            map
        };
        let mut circuit = map(&numbers(&case["x"]));
        circuit.append(&map(&numbers(&case["z"])).inverse().unwrap());
        let compiled = device.compile(&circuit).unwrap();
        let ideal = NoisyCircuit::new(&compiled, &UniformNoise::default()).unwrap();
        let found = ideal.probabilities(&[], &Context::default()).unwrap();
        assert_close(&found, &numbers(&case["probabilities_ideal"]), 1e-10);
        let qiskit = qasm::parse(case["qasm"].as_str().unwrap()).unwrap();
        assert!(two_qubit_gates(&compiled) <= 21 && two_qubit_gates(&qiskit) > 21);
    }
}

#[test]
fn an_expectation_shrinks_under_noise_and_keeps_its_sign() {
    let mut bell = Circuit::new(2);
    bell.h(0).cx(0, 1);
    let of = |text: &str| {
        Device::manila()
            .expectation(&bell, &[], &text.parse().unwrap(), &Context::default())
            .unwrap()
    };
    assert!((0.85..0.99).contains(&of("XX")) && (0.85..0.99).contains(&-of("YY")));
    assert!((of("2*II") - 2.0).abs() < 1e-12);
}

#[test]
fn what_does_not_fit_is_refused_by_name() {
    let message = |error: Error| error.to_string();
    let too_wide = Device::quito().compile(&Circuit::new(6)).map_err(message).unwrap_err();
    assert_eq!(
        too_wide,
        "6 qubits are needed, but the simulated ibmq_quito has 5 that working links join"
    );
    let dynamic = Device::quito().compile(Circuit::new(1).h(0).reset(0)).map_err(message);
    assert!(dynamic.unwrap_err().contains("is a reset, which cannot be compiled for ibmq_quito"));
    assert!("manilla".parse::<Device>().map_err(message).unwrap_err().contains("manilla"));

    let mut old = properties(2, "cx", &[[0, 1]]).to_string().replace("\"sx\"", "\"u2\"");
    old = Device::from_ibm_json(old.as_bytes()).map_err(message).unwrap_err();
    assert!(old.contains("older basis"));
    assert!(read(&properties(2, "cx", &[[0, 2]])).is_err() && read(&json!([1])).is_err());
}

fn line(qubits: usize, gate: &str) -> Value {
    properties(qubits, gate, &Vec::from_iter((1..qubits).map(|qubit| [qubit, qubit - 1])))
}

fn chances(device: &Device, circuit: &Circuit) -> Vec<f64> {
    device.run(circuit).unwrap().probabilities(&[], &Context::default()).unwrap()
}

#[test]
fn a_circuit_that_fits_runs_as_written() {
    for (device, case) in device_cases() {
        let circuit = qasm::parse(case["qasm"].as_str().unwrap()).unwrap();
        let expected = numbers(&case["probabilities_asymmetric_readout"]);
        assert_close(&chances(&device, &circuit), &expected, 1e-10);
    }
    let (device, mut idle) = (Device::manila(), Circuit::new(5));
    (0..40).fold(&mut idle, |circuit, _| circuit.cx(1, 2));
    let parity = device.expectation(&idle, &[], &"IIZZI".parse().unwrap(), &Context::default());
    let found = chances(&device, idle.measure(1, 0).measure(2, 1));
    assert!(found[0] < 0.84, "compiling would cancel the gates, and leave {found:?}");
    assert_close(&[parity.unwrap()], &[found[0] - found[1] - found[2] + found[3]], 1e-12);
    assert!(!device.fits(Circuit::new(3).cx(0, 2)) && !device.fits(Circuit::new(1).h(0)));
}

#[test]
fn a_large_machine_has_all_its_qubits_and_ecr_as_it_is() {
    let device = read(&line(127, "ecr")).unwrap();
    let text = "OPENQASM 3.0; gate ecr a, b { s a; sx b; cx a, b; x a; } bit[2] c;
        sx $126; ecr $126, $125; c[0] = measure $126; c[1] = measure $125;";
    let native = qasm::parse(text).unwrap();
    assert!(device.fits(&native) && !device.fits(Circuit::new(2).ecr(0, 1)));
    assert!(device.fits(&qasm::parse(&qasm::write(&native).unwrap()).unwrap()));
    assert_close(&chances(&device, &native), &chances(&Device::manila(), &native), 0.05);

    let mut ghz = Circuit::new(70);
    (1..70).fold(ghz.h(0), |circuit, qubit| circuit.cx(qubit - 1, qubit));
    let compiled = device.compile(&ghz).unwrap();
    assert!(device.fits(&compiled) && compiled.active_qubits().unwrap().len() >= 70);

    let mut flipped = Circuit::new(127);
    (0..127).fold(&mut flipped, Circuit::x);
    let counts = device.run(&flipped).unwrap().sample(&[], 200, &Context::default()).unwrap();
    let ones: u64 = counts.iter().map(|(bits, count)| bits.ones().count() as u64 * count).sum();
    assert_close(&[ones as f64 / (127.0 * 200.0)], &[0.97], 0.005);
}

#[test]
fn qubits_that_are_out_of_order_are_passed_over() {
    let breakages: [fn(&mut Value); 4] = [
        |file| file["qubits"][2][0]["name"] = "other".into(),
        |file| file["qubits"][2][0]["value"] = Value::Null,
        |file| file["qubits"][2][1] = json!({ "name": "operational", "value": 0 }),
        |file| file["gates"][4]["parameters"][0]["value"] = 1.into(),
    ];
    for breakage in breakages {
        let mut file = line(6, "cz");
        breakage(&mut file);
        let device = read(&file).unwrap();
        let placed = device.prepare(Circuit::new(3).x(2).cz(0, 1)).map(|c| c.active_qubits());
        assert_eq!(placed.unwrap().unwrap(), [3, 4, 5]);
        assert!(device.fits(Circuit::new(3).cz(0, 1)));
        assert_eq!(serde_json::from_value::<Device>(json!(device)).unwrap(), device);
    }
}

#[test]
fn a_native_circuit_may_measure_along_the_way() {
    let mut reset = Circuit::new(1);
    reset.x(0).measure(0, 0).when(0..1, 1, |body| body.x(0)).measure(0, 1).reset(0).measure(0, 2);
    let counts = Device::manila().run(&reset).unwrap().sample(&[], 20_000, &Context::default());
    // Qubit 0 reads 1 for 0, and 0 for 1, by these chances.
    let (rise, fall) = (0.0158, 0.0548);
    let counts = counts.unwrap();
    let found = [0b001, 0b010].map(|outcome| counts.frequency(outcome) / (1.0 - rise));
    assert_close(&found, &[(1.0 - fall) * (1.0 - rise), fall * (1.0 - fall)], 0.006);
}

#[test]
fn a_gradient_on_a_device_is_the_slope_of_its_expectation() {
    let mut circuit = Circuit::new(3);
    circuit.ry(Parameter(0), 0).crx(2.0 * Parameter(1), 0, 2).rzz(Parameter(0), 1, 2);
    let (device, observable) = (Device::quito(), "ZIX - 0.5*YIZ + III".parse().unwrap());
    let at =
        |a, b| device.expectation(&circuit, &[a, b], &observable, &Context::default()).unwrap();
    let slopes = [at(0.7001, 0.4) - at(0.6999, 0.4), at(0.7, 0.4001) - at(0.7, 0.3999)];
    let found = device.gradient(&circuit, &[0.7, 0.4], &observable, &Context::default()).unwrap();
    assert_close(&found.derivatives, &slopes.map(|rise| rise / 2e-4), 1e-7);
}
