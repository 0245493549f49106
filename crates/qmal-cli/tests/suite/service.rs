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
