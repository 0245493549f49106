//! `qmal prepare`, `--resample` and `qmal explain`.

use qmal::data::Synthetic;

use crate::sandbox::Sandbox;

#[test]
fn prepare_writes_a_table_that_qmal_reads_back() {
    let table = Synthetic { rows: 300, months: Some(3), ..Synthetic::default() };
    let (sandbox, data) = Sandbox::with_table(table);
    sandbox.output("prepare apps.csv --select mrmr:4 --resample smote --out out.csv");
    let (text, largest) = (sandbox.read("out.csv"), data.class_counts()[0]);
    assert!(text.lines().next().unwrap().ends_with(",label,month"));
    assert_eq!(text.matches(",malware,2020-0").count(), largest);

    let result = sandbox.json("evaluate out.csv --model tree --train-months 1 --json");
    assert_eq!((&result["columns"], &result["class_counts"][1]), (&4.into(), &largest.into()));
    sandbox.refuses("prepare apps.csv --out apps.csv", 2, "destroy the input");
    sandbox.refuses("prepare apps.csv --resample smite --out new.csv", 2, "smote-enn");
}

#[test]
fn prepare_keeps_values_and_ids_and_writes_no_formula() {
    let sandbox = Sandbox::new();
    sandbox.write("apps.csv", "name,=size,same,label\n@a,0.1,7,0\nb,?,7,1\nc,-2.5,7,\n");
    sandbox.output("prepare apps.csv --id name --out out.csv");
    assert_eq!(sandbox.read("out.csv"), "'=size,label,name\n0.1,0,'@a\n-2.5,1,b\n-2.5,,c\n");
}

#[test]
fn evaluate_reports_each_stage_and_scores_only_real_rows() {
    let (sandbox, _) = Sandbox::with_apps(200);
    let options = "--model knn --select pca:5 --test-size 0.5 --repeats 1 --json";
    let result = sandbox.json(&format!("evaluate apps.csv --resample smote:k=90+tomek {options}"));
    let facts = &result["runs"][0]["diagnostics"];
    let benign = facts["rows_given"][0].as_str().unwrap();
    assert_eq!(facts["rows_after_smote"][1], benign.replace("benign", "malware"));
    assert!(facts["rows_after_tomek"].is_array() && facts["features"][4] == "pc5");
    assert!(facts["resampling_notes"][0].as_str().unwrap().starts_with("smote: k lowered from 90"));
    assert_eq!(result["rows"], 100.0);
}

#[test]
fn explain_lists_the_features_behind_each_verdict() {
    let sandbox = Sandbox::new();
    let rows = "1,0,1,malware\n1,1,0,malware\n0,1,1,benign\n0,1,0,benign\n0,0,0,benign\n";
    sandbox.write("apps.csv", format!("SEND_SMS,CAMERA,INTERNET,label\n{}", rows.repeat(4)));
    sandbox.output("train apps.csv --model linear-svm --c 1 --out svm.qmal");
    let reasons = sandbox.output("explain svm.qmal apps.csv --top 1");
    let lines: Vec<_> = reasons.lines().collect();
    let header = "row,label,feature,value,contribution,class,base,rest,total,unit,reason";
    assert_eq!((lines.len(), lines[0]), (21, header));
    assert!(
        lines[1].starts_with("0,malware,SEND_SMS,1,1.")
            && lines[5].starts_with("4,benign,,,,benign,"),
        "{reasons}"
    );

    sandbox.output("train apps.csv --model tree --out tree.qmal");
    let reasons = sandbox.output("explain tree.qmal apps.csv --all");
    let cells: Vec<_> = reasons.lines().nth(1).unwrap().split(',').collect();
    assert_eq!(cells[..4], ["0", "malware", "SEND_SMS", "1"]);
    assert_eq!(cells[5..], ["malware", "0.4", "0", "1", "score", ""]);
    assert!((cells[4].parse::<f64>().unwrap() - 0.6).abs() < 1e-12);
}

#[test]
fn prepare_keeps_the_names_of_groups() {
    let sandbox = Sandbox::new();
    sandbox.write("apps.csv", "vendor,size,label\nx,1,0\ny,2,1\n");
    sandbox.output("prepare apps.csv --id vendor --group vendor --out out.csv");
    assert_eq!(sandbox.read("out.csv"), "size,label,vendor\n1,0,x\n2,1,y\n");
}

#[test]
fn no_output_replaces_a_file_of_labels() {
    let sandbox = Sandbox::new();
    sandbox.write("apps-X.json", r#"[["a"], ["b"]]"#);
    for (file, option) in [("apps-y.json", ""), ("known.json", "--labels known.json")] {
        sandbox.write(file, "[0, 1]");
        for command in
            ["train --out", "prepare --out", "evaluate --report", "kernel --scale 1 --out"]
        {
            sandbox.refuses(
                &format!("{command} {file} apps-X.json {option}"),
                2,
                "destroy the input",
            );
        }
    }
}

#[test]
fn kfold_is_compared_with_a_timeline_that_rejects_nothing() {
    let table = Synthetic { rows: 600, months: Some(4), ..Synthetic::default() };
    let (sandbox, _) = Sandbox::with_table(table);
    let run = "evaluate apps.csv --model logistic --c 1 --kfold-reference";
    let plain = sandbox.json(&format!("{run} --train-months 2 --start 2020-01 --json"));
    let text = sandbox.output(&format!("{run} --train-months 2 --reject share:0.3"));
    let aut = 100.0 * plain["aut"]["f1"].as_f64().unwrap();
    assert!(text.contains(&format!("over time, its AUT(F1) would be {aut:.2}")), "{text}");
    sandbox.refuses(&format!("{run} --protocol holdout"), 2, "needs --protocol timeline");
}
