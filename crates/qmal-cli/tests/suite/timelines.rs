//! The published figures over time, on the tables in the folder that `QMAL_DATA` names.

use crate::real_data::{evaluate, with_table};

fn aut_on_apigraph(options: &str) -> f64 {
    evaluate("apigraph_2012_2018.csv.gz", options)["aut"]["f1"].as_f64().unwrap()
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn the_linear_svm_decays_as_scikit_learns_does() {
    let aut = aut_on_apigraph("--model linear-svm --c 1");
    assert!((aut - 0.652).abs() < 0.01, "{aut}");
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn a_few_labels_a_month_keep_boosted_trees_sharp() {
    for (labels, least) in [(50, 0.928), (200, 0.935)] {
        let aut = aut_on_apigraph(&format!("--model boosted --label-budget {labels} --repeats 1"));
        assert!(aut >= least, "{aut} with {labels} labels");
    }
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn kronodroids_leak_stops_the_run_and_its_misaligned_classes_are_reported() {
    let table = "kronodroid_2019_2020_subset.csv.gz";
    let (sandbox, command) =
        (with_table(table), format!("evaluate {table} --model forest --time Highest-date"));
    sandbox.refuses(&command, 1, "Detection_Ratio");
    let result = sandbox.json(&format!("{command} --drop Detection_Ratio --json"));
    assert_eq!(result["violations"][0]["constraint"], "C2");
}
