//! The quantum models beside the QSVM, devices, and bundles.

use qmal::quantum::BundleCounts;
use qmal::sim::{Simulator, qasm};

use crate::real_data::evaluate;
use crate::sandbox::Sandbox;

/// Runs an exported folder on the simulator, and writes `counts.json`.
fn run_bundle(sandbox: &Sandbox, folder: &str) {
    let manifest = qmal::BundleFolder::open(&sandbox.path(folder)).unwrap().manifest;
    let mut counts = BundleCounts::new(&manifest);
    for name in &manifest.circuits {
        let circuit = qasm::read(sandbox.path(&format!("{folder}/{name}.qasm"))).unwrap();
        counts.insert(name, &Simulator::default().sample(&circuit, &[], 1 << 36).unwrap());
    }
    sandbox.write("counts.json", serde_json::to_string(&counts).unwrap());
}

fn labels(csv: &str) -> Vec<&str> {
    csv.lines().map(|line| line.split(',').nth(1).unwrap()).collect()
}

#[test]
fn evaluate_diagnoses_the_kernel_and_runs_a_control() {
    let (sandbox, _) = Sandbox::with_apps(200);
    let command = "evaluate apps.csv --select xgboost:4 --repeats 1 --c 4";
    let result = sandbox.json(&format!("{command} --json"));
    for fact in ["kernel_spread", "shots_to_resolve", "geometric_difference"] {
        assert!(result["runs"][0]["diagnostics"][fact].as_f64().unwrap() > 0.0, "{fact}");
    }
    assert_eq!(result["control"]["runs"][0]["diagnostics"]["map"], "Z");
    assert!(sandbox.output(command).contains("Without entanglement F1 is"));
    assert!(sandbox.json(&format!("{command} --map z --json"))["control"].is_null());
}

#[test]
fn a_device_is_called_a_simulation_and_limits_the_width() {
    let (sandbox, _) = Sandbox::with_apps(60);
    let command = "evaluate apps.csv --device quito --shots 500 --c 4 --scale 0.2 --repeats 1";
    assert!(
        sandbox
            .output(&format!("{command} --select xgboost:3"))
            .contains("a simulation of ibmq_quito")
    );
    sandbox.refuses(&format!("{command} --select xgboost:6"), 1, "--select");

    sandbox.write(
        "flip.qasm",
        "OPENQASM 2.0; include \"qelib1.inc\"; qreg q[2]; x q[1]; cx q[1],q[0];",
    );
    let counts = sandbox.json("simulate flip.qasm --device manila --shots 1000");
    assert!((850..1000).contains(&counts["11"].as_u64().unwrap()));
    sandbox.refuses("simulate flip.qasm --device nowhere", 2, "nowhere");
}

#[test]
fn exported_circuits_and_their_counts_finish_the_job() {
    let (sandbox, _) = Sandbox::with_apps(60);
    sandbox.output("train apps.csv --model vqc --select xgboost:3 --iterations 10 --target-fpr 0.7 --out vqc.qmal");
    sandbox.output("export vqc.qmal apps.csv --out job --device quito");
    sandbox.refuses("export vqc.qmal apps.csv --out job", 1, "already exists");
    run_bundle(&sandbox, "job");
    let (imported, predicted) =
        (sandbox.output("import job counts.json"), sandbox.output("predict vqc.qmal apps.csv"));
    // The row that set the threshold lies exactly on it, so shots can tip it.
    let differing = labels(&imported).into_iter().zip(labels(&predicted)).filter(|(a, b)| a != b);
    assert!(differing.count() <= 1 && imported.lines().count() == 61, "{imported}");

    let table = sandbox.read("apps.csv");
    let (header, rows) = table.split_once('\n').unwrap();
    sandbox.write("gap.csv", format!("{header}\n,,\n{rows}"));
    sandbox.output("export vqc.qmal gap.csv --out gap");
    run_bundle(&sandbox, "gap");
    let imported = sandbox.output("import gap counts.json");
    assert!(
        imported.contains("\n0,,,,,,,every cell") && imported.lines().count() == 62,
        "{imported}"
    );

    sandbox.write("rows.csv", "a,b\n0.5,1\n1,0.25\n0.5,1\n");
    sandbox.output("kernel rows.csv --scale 0.2 --export pairs");
    sandbox.refuses("import pairs counts.json --out found.npy", 1, "they are of bundle");
    run_bundle(&sandbox, "pairs");
    sandbox.output("import pairs counts.json --out found.npy");
    sandbox.output("kernel rows.csv --scale 0.2 --out exact.npy");
    let read = |name| ndarray_npy::read_npy::<_, ndarray::Array2<f64>>(sandbox.path(name)).unwrap();
    assert!((read("found.npy") - read("exact.npy")).abs().sum() < 1e-3);
}

fn on_drebin(options: &str) -> serde_json::Value {
    evaluate(
        "drebin215.csv.gz",
        &format!("{options} --samples 10000 --test-size 0.5 --baseline none"),
    )
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn the_vqc_reaches_its_accuracy_on_drebin() {
    for (options, least) in
        [("xgboost:10", 0.925), ("xgboost:20 --repeats 1", 0.94), ("tree:20 --repeats 1", 0.94)]
    {
        let result = on_drebin(&format!("--model vqc --select {options}"));
        assert!(
            result["metrics"]["accuracy"].as_f64().unwrap() >= least,
            "{options}: {}",
            result["metrics"]
        );
    }
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn hhl_reaches_its_fidelity_and_accuracy_on_drebin() {
    let result = on_drebin("--model hhl-svm --select xgboost:20 --repeats 2");
    let facts = &result["runs"][0]["diagnostics"];
    assert!(facts["rows_used"] == 1023 && facts["fidelity"].as_f64().unwrap() >= 0.99, "{facts}");
    assert!(result["metrics"]["accuracy"].as_f64().unwrap() >= 0.935, "{}", result["metrics"]);
}

#[test]
fn an_export_keeps_what_it_is_not_told_to_change() {
    let (sandbox, _) = Sandbox::with_apps(30);
    sandbox.output("train apps.csv --model vqc --select xgboost:2 --iterations 2 --device quito --out vqc.qmal");
    sandbox.output("export vqc.qmal apps.csv --out job --shots 77 --mitigate readout");
    let manifest = qmal::BundleFolder::open(&sandbox.path("job")).unwrap().manifest;
    assert_eq!((manifest.shots, manifest.compiled_for.as_deref()), (77, Some("ibmq_quito")));
}
