//! `qmal simulate`

use ndarray::Array1;
use ndarray_npy::read_npy;
use qmal::sim::{Complex32, Complex64};
use serde_json::json;

use crate::sandbox::Sandbox;

/// Amplitudes `cos(1/2)` on 100 and `-i sin(1/2)` on 111.
const ENTANGLED: &str = "rx(1) q[0]; cx q[0], q[1]; x q[2];";

fn sandbox_with(statements: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let header = "OPENQASM 2.0; include \"qelib1.inc\"; qreg q[3]; creg c[2];";
    sandbox.write("a.qasm", format!("{header}\n{statements}"));
    sandbox
}

#[test]
fn the_expectation_and_state_precede_the_final_measurements() {
    let sandbox = sandbox_with(&format!("{ENTANGLED} measure q[0] -> c[0];"));
    for (precision, tolerance) in [("f64", 1e-12), ("f32", 1e-5)] {
        let options =
            format!("--expect -IXY+2*ZII --state {precision}.npy --precision {precision}");
        let value = sandbox.json(&format!("simulate a.qasm {options}")).as_f64().unwrap();
        assert!((value - (1f64.sin() - 2.0)).abs() < tolerance, "{value}");
    }
    let double: Array1<Complex64> = read_npy(sandbox.path("f64.npy")).unwrap();
    let single: Array1<Complex32> = read_npy(sandbox.path("f32.npy")).unwrap();
    assert_eq!((double.len(), single.len()), (8, 8));
    assert!((double[4] - 0.5f64.cos()).norm() < 1e-12);
    assert!((single[7] + Complex32::I * 0.5f32.sin()).norm() < 1e-6);
}

#[test]
fn shots_follow_the_seed_and_read_the_qubits_if_none_is_measured() {
    let sandbox = sandbox_with(ENTANGLED);
    let counts = sandbox.json("simulate a.qasm");
    assert_eq!(counts["100"].as_u64().unwrap() + counts["111"].as_u64().unwrap(), 1024);
    let seeded = |options| sandbox.output(&format!("simulate a.qasm --shots 1000000 {options}"));
    assert_eq!(seeded("--seed 1"), seeded("--seed 1 --threads 1"));
    assert_ne!(seeded("--seed 1"), seeded("--seed 2"));
}

#[test]
fn a_circuit_with_feedback_has_counts_but_no_state() {
    let sandbox = sandbox_with(
        "h q[0]; measure q[0] -> c[0]; if (c == 0) x q[0]; measure q[0] -> c[1];
         reset q[0]; measure q[0] -> c[0];",
    );
    assert_eq!(sandbox.json("simulate a.qasm --shots 50"), json!({"10": 50}));
    sandbox.refuses("simulate a.qasm --state a.npy", 1, "no single final state");
}

#[test]
fn faults_are_named() {
    let sandbox = sandbox_with(ENTANGLED);
    sandbox.refuses("simulate a.qasm --expect ZZ --state a.npy", 1, "needs 3 letters");
    sandbox.refuses("simulate a.qasm --expect ZQZ", 2, "Pauli");
    sandbox.refuses("simulate a.qasm --shots 0", 2, "--shots");
    sandbox.refuses("simulate a.qasm --state a.qasm", 2, "destroy the input");
    sandbox.refuses("simulate missing.qasm", 1, "missing.qasm");
    sandbox_with("h q[3];").refuses("simulate a.qasm", 1, "a.qasm: line 2, column 5");
    sandbox_with("qreg r[47];").refuses("simulate a.qasm --state a.npy", 1, "--memory");
}

#[test]
fn inputs_take_values_by_name_and_have_derivatives() {
    let sandbox = Sandbox::new();
    sandbox.write("a.qasm", "OPENQASM 3; input float a; input float b; qubit q; ry(a * b) q;");
    let printed = sandbox.output("simulate a.qasm --parameter b=3,a=0.5 --expect Z --gradient");
    let slopes: serde_json::Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    assert!((slopes["a"].as_f64().unwrap() + 3.0 * 1.5f64.sin()).abs() < 1e-12);
    sandbox.refuses("simulate a.qasm --parameter a=1", 1, "\"b\" needs a value");
    sandbox.refuses("simulate a.qasm --parameter a", 2, "a name and a number");
    sandbox.output("simulate a.qasm --parameter a=2,b=2 --export b.qasm --qasm-version 3");
    let exported = std::fs::read_to_string(sandbox.path("b.qasm")).unwrap();
    assert!(exported.ends_with("qubit[1] q;\nry(4.0) q[0];\n"), "{exported}");
}

#[test]
fn wide_circuits_are_exact_refused_or_truncated_by_request() {
    let sandbox = sandbox_with("qreg r[97]; ry(0.2) q[0]; cx q[0], r;");
    let [zeros, ones] = ["0".repeat(100), format!("{}001", "1".repeat(97))];
    let counts = sandbox.json("simulate a.qasm --shots 10000");
    assert_eq!(counts[&zeros].as_u64().unwrap() + counts[&ones].as_u64().unwrap(), 10_000);
    let mean = sandbox.json(&format!("simulate a.qasm --expect {}IIX", "X".repeat(97)));
    assert!((mean.as_f64().unwrap() - 0.2f64.sin()).abs() < 1e-12);
    sandbox.write("b.qasm", "OPENQASM 2.0; qreg q[100];");
    let overlap = sandbox.json("simulate a.qasm --overlap b.qasm");
    assert!((overlap["real"].as_f64().unwrap() - 0.1f64.cos()).abs() < 1e-12);

    sandbox.refuses("simulate a.qasm --method statevector", 1, "--memory");
    sandbox.refuses("simulate a.qasm --max-bond 1", 1, "--truncate");
    assert_eq!(sandbox.json("simulate a.qasm --max-bond 1 --truncate"), json!({zeros: 1024}));
}
