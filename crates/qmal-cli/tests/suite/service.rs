//! Probabilities, rejection and `monitor`.

use crate::sandbox::Sandbox;

fn column<'a>(output: &'a str, name: &str) -> Vec<&'a str> {
    let mut lines = output.lines().map(|line| Vec::from_iter(line.split(',')));
    let at = lines.next().unwrap().iter().position(|&heading| heading == name).unwrap();
    lines.map(|cells| cells[at]).collect()
}

#[test]
fn predict_gives_probabilities_for_a_share_of_malware_and_never_a_raw_score() {
    let (sandbox, _) = Sandbox::with_apps(400);
    sandbox.output("train apps.csv --model logistic --out own");
    sandbox.output("train apps.csv --model logistic --malware-share 0.01 --out rare");
    sandbox.output("train apps.csv --model logistic --no-calibration --out plain");
    let [own, rare, plain] =
        ["own", "rare", "plain"].map(|model| sandbox.output(&format!("predict {model} apps.csv")));
    assert_eq!(sandbox.output("predict own apps.csv --malware-share 0.01"), rare);
    assert_eq!(
        [&own, &rare].map(|it| column(it, "score")),
        [&plain; 2].map(|it| column(it, "score"))
    );
    assert_ne!(column(&own, "probability"), column(&rare, "probability"));
    assert_eq!(column(&plain, "probability"), [""; 400]);
    sandbox.refuses("predict plain apps.csv --malware-share 0.01", 1, "no probabilities");
}

#[test]
fn a_rejected_row_has_scores_and_a_reason() {
    let (sandbox, _) = Sandbox::with_apps(400);
    sandbox.output("train apps.csv --model logistic --c 0.1 --reject confidence:0.9 --out model");
    let output = sandbox.output("predict model apps.csv");
    let [labels, scores, reasons] = ["label", "score", "reason"].map(|name| column(&output, name));
    for row in 0..400 {
        let is_low = scores[row].parse::<f64>().unwrap() < 0.9;
        assert_eq!([labels[row].is_empty(), reasons[row].starts_with("rejected")], [is_low; 2]);
    }
    assert!(labels.contains(&"") && reasons.contains(&""));
    sandbox.refuses("train apps.csv --reject sometimes --out other", 2, "conformal:LEVEL");
}

#[test]
fn monitor_reads_times_in_any_order_and_format_and_needs_no_labels() {
    let sandbox = Sandbox::new();
    let size = |row: usize| row * 37 % 100 + row % 2 * 60;
    let lines = |line: &dyn Fn(usize) -> String| String::from_iter((0..600).map(line));
    let training = lines(&|row| format!("{},{},{}\n", size(row), row / 2 % 2, row % 2));
    sandbox.write("apps.csv", format!("size,ads,label\n{training}"));
    sandbox.output("train apps.csv --model logistic --out model");

    // In March every app has ads.
    let cells = |row: usize| (size(row), (row / 2 % 2).max(row % 3 / 2), 1 + row % 3);
    let csv = lines(&|row| {
        let (size, ads, month) = cells(row);
        format!("{size},{ads},{}/{month}/2024\n", 1 + row % 28)
    });
    let json = lines(&|row| {
        let (size, ads, month) = cells(row);
        format!("{{\"size\":{size},\"ads\":{ads},\"when\":\"2024-0{month}\"}}\n")
    });
    sandbox.write("new.csv", format!("size,ads,first_seen\n{csv}"));
    sandbox.write("new.jsonl", json);
    let found = sandbox.json("monitor model new.csv --json");
    assert_eq!(sandbox.json("monitor model new.jsonl --time when --json"), found);
    let slots = found["slots"].as_array().unwrap();
    assert_eq!(Vec::from_iter(slots.iter().map(|slot| &slot["drifted"])), [false, false, true]);
    assert!(slots[2]["start"] == "2024-03-01" && slots[0]["estimated_f1"].is_f64());

    let table = sandbox.output("monitor model new.csv");
    assert!(table.contains("ads 0.50 to 1.00") && table.contains("optimistic under drift"));
    assert_eq!(sandbox.json("monitor model new.csv --time none --json")["slots"][0]["rows"], 600);
    sandbox.refuses("monitor model new.csv --time size", 1, "--time");
    sandbox.write("bad.csv", "size,ads,date\n1,1,2024-01\n2,0,soon\n3,1,2024-02\n");
    sandbox.refuses("monitor model bad.csv", 1, "`soon`");
}
