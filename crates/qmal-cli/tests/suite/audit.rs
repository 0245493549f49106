//! What keeps a score from being too good.

use qmal::core::Seed;

use crate::sandbox::Sandbox;

/// A fixed random number from 0 to 999.
fn draw(key: usize) -> u64 {
    Seed::new(1).nth(key).value() % 1000
}

fn with_rows(header: &str, rows: usize, line: impl Fn(usize) -> String) -> Sandbox {
    let sandbox = Sandbox::new();
    let lines = String::from_iter((0..rows).map(|row| line(row) + "\n"));
    sandbox.write("apps.csv", format!("{header}\n{lines}"));
    sandbox
}

#[test]
fn a_code_stops_the_run_until_it_is_kept() {
    let line = |row: usize| format!("{},{},{}", row % 3, draw(row), u8::from(row % 3 != 1));
    let sandbox = with_rows("kind,size,label", 300, line);
    sandbox.refuses("evaluate apps.csv --model tree", 1, "--keep-leaks");
    for option in ["--keep kind", "--keep-leaks"] {
        let result = sandbox.json(&format!("evaluate apps.csv --model tree --json {option}"));
        assert_eq!(result["metrics"]["f1"], 1.0);
    }
}

#[test]
fn traces_of_one_file_score_at_chance() {
    let line = |row: usize| {
        let file = row / 5;
        format!("{:064x},{}.{row},{}", Seed::new(2).nth(file).value(), draw(file), file % 2)
    };
    let sandbox = with_rows("sha256,size,label", 500, line);
    let result = sandbox.json("evaluate apps.csv --model tree --json");
    assert!(result["metrics"]["accuracy"].as_f64().unwrap() < 0.7, "{}", result["metrics"]);
}

#[test]
fn a_model_of_one_answer_is_saved_only_if_asked() {
    let sandbox =
        with_rows("size,label", 300, |row| format!("{},{}", draw(row), u8::from(row % 20 != 0)));
    sandbox.refuses("train apps.csv --model logistic --out model", 1, "--allow-trivial");
    assert!(!sandbox.path("model").exists());
    sandbox.output("train apps.csv --model logistic --out model --allow-trivial");
    assert!(sandbox.path("model").exists());
}

#[test]
fn inspect_lists_the_protocols_refusal_and_names_the_malware_class() {
    let line = |row: usize| {
        let class = if row >= 120 && row % 2 == 1 { "Trojan" } else { "benign" };
        format!("{},{}-{:02},{class}", draw(row), 2015 + row / 120, 1 + row / 10 % 12)
    };
    let sandbox = with_rows("size,date,label", 360, line);
    let found = sandbox.json("inspect apps.csv --json");
    assert_eq!(found["malware_class"], "Trojan");
    let problem = found["problems"][0].as_str().unwrap();
    assert!(problem.contains("--start"), "{problem}");
    sandbox.refuses("evaluate apps.csv --model tree", 1, problem);
    assert!(sandbox.json("inspect apps.csv --start 2016 --json")["problems"][0].is_null());
}
