//! The published figures, on the tables in the folder that `QMAL_DATA` names.

use std::path::Path;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// `qmal evaluate --json` on one of the real tables.
pub(crate) fn evaluate(table: &str, options: &str) -> Value {
    let sandbox = with_table(table);
    sandbox.json(&format!("evaluate {table} {options} --json"))
}

/// A sandbox that holds a copy of one of the real tables.
pub(crate) fn with_table(table: &str) -> Sandbox {
    let folder = std::env::var_os("QMAL_DATA").expect("QMAL_DATA names the folder of real tables");
    let sandbox = Sandbox::new();
    std::fs::copy(Path::new(&folder).join(table), sandbox.path(table)).unwrap();
    sandbox
}

fn accuracy(scores: &Value) -> f64 {
    scores["metrics"]["accuracy"].as_f64().unwrap()
}

fn assert_qsvm_on_drebin(select: &str, least_accuracy: f64) {
    let options =
        format!("--model qsvm --select {select} --samples 10000 --test-size 0.5 --repeats 5");
    let result = evaluate("drebin215.csv.gz", &options);
    let gap = &result["difference"];
    assert!(accuracy(&result) >= least_accuracy, "{}", result["metrics"]);
    assert!(accuracy(gap) >= -0.003 && accuracy(&gap["unseen"]) >= -0.005, "{gap}");
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn the_qsvm_matches_the_rbf_svm_on_20_drebin_features() {
    assert_qsvm_on_drebin("xgboost:20", 0.96);
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn the_qsvm_matches_the_rbf_svm_on_215_qubits() {
    assert_qsvm_on_drebin("all", 0.983);
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn the_qsvm_matches_the_rbf_svm_on_continuous_features() {
    let result = evaluate("clamp_raw.csv.gz", "--model qsvm --select xgboost:8 --test-size 0.5");
    assert!(accuracy(&result["difference"]) >= -0.005, "{}", result["difference"]);
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn the_collapse_on_apigraph_is_explained_without_an_option() {
    let result = evaluate("apigraph_2012_2018.csv.gz", "--model linear-svm --c 1");
    let worst = &result["worst_slots"][0];
    assert_eq!(worst["start"], "2015-11-01");
    let families = &worst["families"].as_array().unwrap()[..3];
    let mut names =
        Vec::from_iter(families.iter().map(|family| family["family"].as_str().unwrap()));
    names.sort_unstable();
    assert_eq!(names, ["fusob", "lockscreen", "ransomware"]);
    assert!(worst["moved_features"][0]["effect"].as_f64() > Some(0.01), "{worst}");
    let recall = |added: usize| result["evasion"]["steps"][added]["recall"].as_f64().unwrap();
    assert!(recall(10) < recall(0) / 2.0);
}
