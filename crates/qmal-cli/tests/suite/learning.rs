//! `qmal suggest` and `qmal update`.

use std::collections::{BTreeMap, HashSet};

use qmal::data::Synthetic;

use crate::sandbox::Sandbox;

fn cells(output: &str, column: usize) -> Vec<&str> {
    output.lines().skip(1).map(|line| line.split(',').nth(column).unwrap()).collect()
}

fn rows(output: &str) -> Vec<usize> {
    cells(output, 0).iter().map(|cell| cell.parse().unwrap()).collect()
}

#[test]
fn the_loop_by_hand_gives_the_timelines_predictions() {
    let (sandbox, _) =
        Sandbox::with_table(Synthetic { rows: 600, months: Some(5), ..Default::default() });
    let table = sandbox.read("apps.csv");
    let (header, mut months) = (table.lines().next().unwrap(), BTreeMap::<_, Vec<_>>::new());
    for line in table.lines().skip(1) {
        months.entry(&line.rsplit(',').next().unwrap()[..7]).or_default().push(line);
    }
    let months = Vec::from_iter(months.into_values());
    let write = |name: &str, lines: &[&str]| {
        sandbox.write(name, format!("{header}\n{}\n", lines.join("\n")))
    };
    write("old.csv", &months[0]);
    for model in ["boosted --trees 12", "forest --trees 9 --select chi2:8", "logistic --c 3"] {
        let settings = format!("--model {model} --seed 4");
        sandbox.output(&format!(
            "evaluate apps.csv {settings} --train-months 1 --label-budget 8 --repeats 1 --predictions timeline.csv"
        ));
        sandbox.output(&format!("train old.csv {settings} --out model"));
        let (mut labelled, mut by_hand) = (Vec::new(), Vec::<f64>::new());
        for month in &months[1..] {
            write("month.csv", month);
            let before = sandbox.output("predict model month.csv");
            by_hand.extend(cells(&before, 4).iter().map(|score| score.parse::<f64>().unwrap()));
            let suggested = rows(&sandbox.output("suggest model month.csv --count 8"));
            labelled.extend(suggested.iter().map(|&row| month[row]));
            write("labels.csv", &labelled);
            let changed =
                sandbox.output("update model old.csv labels.csv --pool month.csv --out model");
            let after = sandbox.output("predict model month.csv");
            let differs = |&row: &usize| cells(&before, 1)[row] != cells(&after, 1)[row];
            assert_eq!(rows(&changed), Vec::from_iter((0..month.len()).filter(differs)), "{model}");
        }
        let timeline = sandbox.read("timeline.csv");
        let score = timeline.lines().next().unwrap().split(',').position(|name| name == "score");
        let simulated = cells(&timeline, score.unwrap());
        assert_eq!(simulated.len(), by_hand.len());
        for (row, (simulated, by_hand)) in simulated.iter().zip(by_hand).enumerate() {
            assert!(
                (simulated.parse::<f64>().unwrap() - by_hand).abs() < 1e-9,
                "{model}, row {row}"
            );
        }
    }
}

const HEADER: &str = "name,size,packer,notes,verdict\n";

/// A model of which `--positive`, `--categorical` and `--drop` were given.
fn trained() -> Sandbox {
    let sandbox = Sandbox::new();
    let row = |row: usize| {
        let verdict = if row < 20 { "fine" } else { "evil" };
        format!("app{row},{},{},{},{verdict}\n", row * 10, row % 3, row * 7 % 5)
    };
    sandbox.write("old.csv", HEADER.to_owned() + &String::from_iter((0..40).map(row)));
    sandbox.output(
        "train old.csv --model forest --label verdict --positive evil --categorical packer --id name \
         --drop notes --keep size --reject confidence:0.55 --out model",
    );
    sandbox
}

#[test]
fn suggestions_have_no_copies_and_training_rows_come_last() {
    let sandbox = trained();
    sandbox.write("new.csv", "name,size,packer\na,200,2\n,,\nb,194,1\nc,194,1\nd,3,0\n");
    let output = sandbox.output("suggest model new.csv --count 9 --id name");
    assert!(output.starts_with("row,label,score,copies,name\n"));
    assert_eq!((rows(&output), cells(&output, 3)), (vec![2, 4, 0], vec!["2", "1", "1"]));
    assert_eq!(cells(&output, 4), ["b", "d", "a"]);
    assert_eq!(
        HashSet::<usize>::from_iter(rows(&sandbox.output("suggest model old.csv --count 7"))).len(),
        7
    );
    sandbox.refuses("suggest model new.csv --count 0", 2, "above 0");
}

#[test]
fn an_update_keeps_what_the_model_was_told_and_needs_its_old_rows() {
    let sandbox = trained();
    let update = "update model --label verdict --id name --keep size --out new";
    sandbox.write("new.csv", format!("{HEADER}x,55,7,1,evil\ny,56,7,1,evil\nz,400,0,1,\n"));
    let changed = sandbox.output(&format!("{update} old.csv new.csv"));
    assert!(changed.starts_with("row,before,after,name\n") && changed.contains("40,fine,evil,x\n"));
    let model = qmal::SavedModel::load(sandbox.path("new")).unwrap();
    let columns = Vec::from_iter(model.columns().iter().map(ToString::to_string));
    assert_eq!(columns, ["size", "packer=0", "packer=1", "packer=2", "packer=7"]);
    assert_eq!(model.classes().names(), ["fine", "evil"]);
    assert!(model.is_calibrated() && model.service().rejection.is_some());
    assert_eq!(model.input_profile().unwrap().rows, 42);

    let old = sandbox.read("old.csv");
    sandbox.write("part.csv", old.replace("app3,30,0,1,fine\n", ""));
    sandbox.refuses(&format!("{update} part.csv new.csv"), 1, "lacks 1 of the 40");
    sandbox.output(&format!("{update} part.csv new.csv --forget"));
    sandbox.write("respelled.csv", old.replace("fine", "good"));
    sandbox.refuses(&format!("{update} respelled.csv"), 1, "`good` is neither");
    sandbox.refuses(&format!("{update} old.csv --label-weight 0"), 1, "weight of new labels");
    sandbox.write("model", include_bytes!("../../../qmal/tests/models/v1/forest.qmal"));
    sandbox.refuses(&format!("{update} old.csv --positive evil"), 1, "format 1");
}

#[test]
fn an_update_reads_the_table_as_the_training_did_or_says_what_differs() {
    let sandbox = Sandbox::new();
    let write = |name: &str, rows: std::ops::Range<usize>, period: usize, note: usize| {
        let line = |row: usize| {
            let (size, ads, label) = (row * 37 % 100 + row % 2 * 60, row / 2 % 2, row % 2);
            format!("{period},{size},{ads},{note},v{},{label}\n", row / 4)
        };
        let lines = String::from_iter(rows.map(line));
        sandbox.write(name, format!("period,size,ads,note,vendor,label\n{lines}"));
    };
    write("old.csv", 0..80, 2012, 0);
    write("new.csv", 80..90, 2013, 1);
    sandbox.output(
        "train old.csv --model logistic --c 1 --drop NOTE --group vendor --keep size --out model",
    );

    let update = "update model old.csv new.csv --keep size --out new";
    sandbox.refuses(update, 1, "give --group again");
    sandbox.refuses(&format!("{update} --group vendor --drop ads"), 1, "such as `ads`;");
    // `period` was a constant feature, and is now the time.
    sandbox.output(&format!("{update} --group vendor"));
    sandbox.output("update new old.csv new.csv --group vendor --keep size --out new");
    let model = qmal::SavedModel::load(sandbox.path("new")).unwrap();
    assert_eq!(Vec::from_iter(model.columns().iter().map(ToString::to_string)), ["size", "ads"]);
}
