use crate::sandbox::Sandbox;

#[test]
fn a_saved_forest_of_tensors_abstains_and_gives_its_reasons() {
    let (sandbox, data) = Sandbox::with_apps(300);
    sandbox
        .output("train apps.csv --model rfot --tensors 20 --target-coverage 0.5 --out apps.qmal");
    let verdicts = sandbox.output("predict apps.qmal apps.csv");
    let labels: Vec<_> =
        verdicts.lines().skip(1).map(|line| line.split(',').nth(1).unwrap()).collect();
    assert!(labels.contains(&"") && labels.contains(&"malware"));

    let reasons = sandbox.output("explain apps.qmal apps.csv --top 1");
    assert_eq!(reasons.lines().count(), 301);
    for (line, label) in reasons.lines().skip(1).zip(labels) {
        let cells: Vec<_> = line.split(',').collect();
        let names_a_column = data.columns().iter().any(|column| cells[2].contains(column.name()));
        let names_a_bin = names_a_column && cells[2].contains(['<', '>']);
        assert_eq!((cells[1], names_a_bin), (label, !label.is_empty()), "{line}");
    }
}

#[test]
fn a_forest_of_trees_is_the_baseline_and_two_controls_run() {
    let (sandbox, _) = Sandbox::with_apps(400);
    let outcome = sandbox.json(
        "evaluate apps.csv --model rfot --tensors 20 --labelled-share 0.2 --repeats 2 --json",
    );
    assert_eq!(outcome["baseline"]["model"], "forest");
    assert!(outcome["answered"]["metrics"]["f1"].as_f64().unwrap() > 0.8);
    assert_eq!(outcome["control"]["without"], "decomposition");
    assert_eq!(outcome["further_controls"][0]["without"], "unlabelled_rows");

    let text = sandbox.output("evaluate apps.csv --model rfot --tensors 5 --repeats 2");
    assert!(text.contains("Without the decomposition") && !text.contains("unlabelled data"));
}

#[test]
fn the_first_rows_to_label_need_no_model() {
    let (sandbox, _) = Sandbox::with_apps(300);
    let output = sandbox.output("suggest apps.csv --count 12");
    let mut lines = output.lines();
    assert_eq!(lines.next(), Some("row"));
    let rows =
        std::collections::BTreeSet::from_iter(lines.map(|row| row.parse::<usize>().unwrap()));
    assert!(rows.len() == 12 && rows.last() < Some(&300), "{output}");
}
