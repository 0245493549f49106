use qmal::data::Synthetic;

use crate::sandbox::Sandbox;

#[test]
fn a_quantum_model_stands_beside_its_baseline_with_intervals() {
    let (sandbox, _) = Sandbox::with_apps(400);
    let result = sandbox.json(
        "evaluate apps.csv --select xgboost:8 --samples 300 --test-size 0.5 --repeats 2 --json",
    );
    assert_eq!(
        (&result["model"], &result["baseline"]["model"]),
        (&"qsvm".into(), &"rbf-svm".into())
    );
    assert_eq!(result["rows"], 150.0);
    for side in [&result, &result["baseline"], &result["unseen"]] {
        let f1 = side["metrics"]["f1"].as_f64().unwrap();
        assert!(f1 > 0.7 && side["intervals"]["f1"]["low"].as_f64().unwrap() < f1);
    }
    let candidates =
        |side: &serde_json::Value| side["runs"][0]["diagnostics"]["tuning_candidates"].as_u64();
    assert_eq!((candidates(&result), candidates(&result["baseline"])), (Some(35), Some(35)));
}

#[test]
fn a_value_that_is_given_is_not_tuned() {
    let (sandbox, _) = Sandbox::with_apps(100);
    let result =
        sandbox.json("evaluate apps.csv --scale 0.25 --c 3 --repeats 1 --baseline none --json");
    let fitted = &result["runs"][0]["diagnostics"];
    assert_eq!((fitted["scale"].as_f64(), fitted["c"].as_f64()), (Some(0.25), Some(3.0)));
    assert!(fitted["tuning_candidates"].is_null() && result["baseline"].is_null());
}

#[test]
fn the_seed_fixes_the_result_whatever_the_threads() {
    let (sandbox, _) = Sandbox::with_apps(200);
    let run = |options| {
        sandbox.output(&format!(
            "evaluate apps.csv --select xgboost:6 --repeats 1 --baseline forest --json {options}"
        ))
    };
    assert_eq!(run("--seed 1 --threads 1"), run("--seed 1 --threads 3"));
    let sandbox_metrics = |options| {
        serde_json::from_str::<serde_json::Value>(&run(options)).unwrap()["roc_auc"].take()
    };
    assert_ne!(sandbox_metrics("--seed 1"), sandbox_metrics("--seed 2"));
}

#[test]
fn a_dated_table_gets_the_timeline_and_a_random_split_of_it_breaks_c1() {
    let (sandbox, _) =
        Sandbox::with_table(Synthetic { rows: 900, months: Some(18), ..Synthetic::default() });
    let result = sandbox.json("evaluate apps.csv --model tree --label-budget 5 --json");
    assert_eq!(
        (result["slots"].as_array().unwrap().len(), &result["labelled_rows"]),
        (6, &30.into())
    );
    assert_eq!(result["slots"][0]["start"], "2021-01-01");
    assert!(result["aut"]["f1"].is_f64() && result["slots"][0]["f1"].is_f64());
    assert_eq!(result["violations"][0]["constraint"], "C3");

    let random = sandbox.json("evaluate apps.csv --model tree --protocol holdout --json");
    assert_eq!(random["violations"][0]["constraint"], "C1");
    sandbox.refuses("evaluate apps.csv --model tree --test-size 0.5", 2, "--protocol holdout");
}

#[test]
fn a_users_own_split_survives_sampling() {
    let sandbox = Sandbox::new();
    let row = |row: usize| {
        format!("{},{},{}\n", row % 7, row % 2, if row < 75 { "train" } else { "test" })
    };
    sandbox
        .write("own.csv", "size,label,side\n".to_owned() + &(0..100).map(row).collect::<String>());
    assert_eq!(sandbox.json("evaluate own.csv --model tree --split side --json")["rows"], 25.0);
    let sampled = sandbox.json("evaluate own.csv --model tree --split side --samples 50 --json");
    assert_eq!(
        sampled["rows"].as_f64().unwrap() + sampled["runs"][0]["training_rows"].as_f64().unwrap(),
        50.0
    );
}

#[test]
fn bad_input_gets_its_cause_and_no_partial_output() {
    let (sandbox, _) = Sandbox::with_apps(50);
    sandbox.write("one_class.csv", "size,class\n1,B\n2,B\n3,B\n");
    sandbox.refuses("evaluate absent.csv", 1, "absent.csv");
    sandbox.refuses("evaluate apps.csv --drop colour", 1, "colour");
    sandbox.refuses("evaluate one_class.csv", 1, "two classes");
    sandbox.refuses("evaluate apps.csv --protocol timeline", 1, "no times");
    sandbox.refuses("evaluate apps.csv --select best", 2, "xgboost:N");
    sandbox.refuses("evaluate apps.csv --test-size 30", 2, "between 0 and 1");
}

#[test]
fn the_demo_says_that_it_is_synthetic_and_tells_the_whole_story() {
    let sandbox = Sandbox::new();
    let (output, page) = (sandbox.output("demo --report demo.html"), sandbox.read("demo.html"));
    for part in ["synthetic", "qsvm", "vqc", "hhl-svm", "rfot", "rbf-svm", "k-fold", "C3 holds"] {
        assert!(output.contains(part) && page.contains(part), "{part}");
    }
    assert!(page.contains("The kernel on a sample") && page.contains("The loss while training"));
}

#[test]
fn a_report_has_the_k_fold_line_and_what_it_takes_to_repeat_the_run() {
    let (sandbox, _) =
        Sandbox::with_table(Synthetic { rows: 600, months: Some(18), ..Synthetic::default() });
    let command =
        "evaluate apps.csv --model logistic --label-budget 5 --seed 7 --json --report page.html";
    let (result, page) = (sandbox.json(command), sandbox.read("page.html"));
    for part in
        [command, result["table"]["hash"].as_str().unwrap(), "logistic, k-fold", "30 rows labelled"]
    {
        assert!(page.contains(part), "{part}");
    }
    sandbox.refuses("evaluate apps.csv --model tree --report apps.csv", 2, "destroy the input");
    sandbox.refuses("evaluate apps.csv --model tree --report nowhere/page.html", 1, "nowhere");
}
