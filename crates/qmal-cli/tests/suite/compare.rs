//! `qmal compare`

use qmal::data::Synthetic;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

#[test]
fn each_result_has_the_keys_and_figures_of_evaluate_and_the_folder_has_a_papers_files() {
    let (sandbox, _) =
        Sandbox::with_table(Synthetic { rows: 600, months: Some(16), ..Synthetic::default() });
    let json = |command: &str| serde_json::from_str::<Value>(&sandbox.output(command)).unwrap();
    let shared = "apps.csv --c 1 --labelling random --repeats 2 --json";
    let found = json(&format!(
        "compare {shared} --models tree --baseline logistic --label-budgets 0,10% --out paper"
    ));
    let results = found["results"].as_array().unwrap();
    let cells = results.iter().map(|cell| json!([cell["model"], cell["label_budget"]]));
    assert_eq!(
        Value::from_iter(cells),
        json!([["tree", 0], ["logistic", 0], ["tree", "10%"], ["logistic", "10%"]])
    );
    let alone = json(&format!("evaluate {shared} --model logistic --label-budget 10%"));
    for (key, value) in alone.as_object().unwrap() {
        // A row is unseen only if no model of the budget has learned it.
        assert!(key == "unseen" || results[3][key] == *value, "{key}");
    }
    assert_eq!(sandbox.read("paper/table.csv").lines().count(), 5);
    assert!(sandbox.read("paper/table.tex").contains("logistic & 10\\%"));
    assert!(sandbox.read("paper/report.html").contains("Paired differences"));
    for plot in ["headline", "decay-0", "roc-10-percent"] {
        assert!(sandbox.read(&format!("paper/{plot}.svg")).starts_with("<svg"));
    }
}

#[test]
fn it_refuses_before_any_fit_what_cannot_be_compared() {
    let (sandbox, _) = Sandbox::with_apps(100);
    sandbox.refuses("compare apps.csv --models tree,tree", 1, "`tree` is listed twice");
    sandbox.refuses("compare apps.csv --models tree --baseline best", 1, "one of the models");
    sandbox.refuses("compare apps.csv --models tree --label-budgets 0,x", 2, "--label-budgets");
    sandbox.refuses(
        "compare apps.csv --models tree --label-budgets 5 --label-budget 5",
        2,
        "--label-budgets",
    );
    assert!(
        sandbox
            .output("compare apps.csv --models tree,knn --format markdown")
            .starts_with("| Model |")
    );
}

#[test]
fn the_baseline_is_spelled_as_in_evaluate() {
    let (sandbox, _) = Sandbox::with_apps(100);
    for (given, baseline) in [("none", json!(null)), ("KNN", json!("knn"))] {
        let command = format!("compare apps.csv --models tree,knn --baseline {given} --json");
        assert_eq!(sandbox.json(&command)["baseline"], baseline);
    }
}

#[test]
fn it_says_what_each_budget_ran_what_it_could_not_give_and_why_the_model_decayed() {
    let (sandbox, _) =
        Sandbox::with_table(Synthetic { rows: 600, months: Some(16), ..Synthetic::default() });
    let options = "--label-budgets 0,5 --window sliding --aut-from 2090 --report page.html";
    let text = sandbox.output(&format!("compare apps.csv --models tree {options}"));
    assert!(text.contains("Also run: sliding window") && text.contains("no AUT from 2090"));
    assert!(sandbox.read("page.html").contains("Its worst slot is"));
}
