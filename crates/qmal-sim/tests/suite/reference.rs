//! Circuits whose states Qiskit, Braket, Cirq and PennyLane computed.

use qmal_sim::{Circuit, Complex64, Simulator, qasm};
use serde_json::Value;

use crate::naive::{self, assert_close, assert_close_up_to_phase};

/// The cases of a file in `tests/reference`.
pub(crate) fn cases(file: &str) -> Vec<Value> {
    let path = format!("{}/tests/reference/{file}", env!("CARGO_MANIFEST_DIR"));
    let file: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    file["cases"].as_array().unwrap().clone()
}

fn amplitudes(planes: &Value) -> Vec<Complex64> {
    let plane = |name: &str| planes[name].as_array().unwrap().iter().map(|x| x.as_f64().unwrap());
    plane("re").zip(plane("im")).map(|(re, im)| Complex64::new(re, im)).collect()
}

fn circuit(case: &Value) -> Circuit {
    qasm::parse(case["qasm"].as_str().unwrap()).unwrap()
}

#[test]
fn reference_circuits_agree_in_state_and_expectations() {
    for case in cases("circuits.json") {
        let (circuit, expected) = (circuit(&case), amplitudes(&case["statevector"]));
        assert_close(&naive::run(&circuit, &[]), &expected, 1e-12);
        let state = Simulator::default().state(&circuit, &[]).unwrap();
        assert_close(&state.amplitudes().collect::<Vec<_>>(), &expected, 1e-12);
        for expected in case["expectations"].as_array().unwrap() {
            let observable = expected["pauli"].as_str().unwrap().parse().unwrap();
            let found = state.expectation(&observable).unwrap();
            assert!((found - expected["value"].as_f64().unwrap()).abs() < 1e-12, "{expected}");
        }
    }
}

#[test]
fn the_fourier_transform_agrees() {
    let mut transforms = cases("circuits.json");
    transforms.retain(|case| case.get("qft_input").is_some());
    assert_eq!(transforms.len(), 2);
    for case in transforms {
        let input = amplitudes(&case["qft_input"]);
        let qft = Circuit::qft(input.len().ilog2() as usize);
        assert_close(&naive::run_from(input, &qft, &[]), &amplitudes(&case["statevector"]), 1e-12);
    }
}

#[test]
fn exports_of_other_libraries_give_their_states() {
    for case in ["openqasm.json", "openqasm3.json"].into_iter().flat_map(cases) {
        let check =
            if case["exact_phase"] == true { assert_close } else { assert_close_up_to_phase };
        check(&naive::run(&circuit(&case), &[]), &amplitudes(&case["statevector"]), 1e-12);
    }
}
