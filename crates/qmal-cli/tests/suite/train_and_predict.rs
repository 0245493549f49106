use qmal::core::{Classifier, Context, Model};
use qmal::{ModelKind, Recipe};

use crate::sandbox::Sandbox;

#[test]
fn every_saved_model_predicts_in_a_new_process_as_it_did_in_memory() {
    let (sandbox, data) = Sandbox::with_apps(100);
    let recipe = Recipe { select: "tree:4".parse().unwrap(), ..Recipe::default() };
    let context = Context::default().with_seed(3);
    for &kind in ModelKind::ALL {
        sandbox.output(&format!(
            "train apps.csv --model {kind} --select tree:4 --allow-trivial --seed 3 --threads 1 --out model"
        ));
        let output = sandbox.output("predict model apps.csv");
        let model = recipe.pipeline(kind).fit(&data, &context).unwrap();
        let expected = model.predict(data.features(), &context).unwrap();

        assert!(output.starts_with("row,label,score,"));
        assert_eq!(output.lines().count(), 101);
        for (row, line) in output.lines().skip(1).enumerate() {
            let cells: Vec<_> = line.split(',').collect();
            let label = expected.labels()[row].map_or("", |class| &data.classes().names()[class]);
            assert_eq!(
                (cells[1], cells[2].parse()),
                (label, Ok(expected.confidence(row))),
                "{kind}"
            );
        }
    }
}

fn trained() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("train.csv", "size,sms,class\n1,0,B\n2,0,B\n?,1,S\n4,1,S\n5,1,\n");
    sandbox.output("train train.csv --model tree --out model");
    sandbox
}

#[test]
fn columns_are_matched_by_name() {
    let sandbox = trained();
    sandbox.write("new.csv", "note,sms,size\nx,1,9\ny,0,1\n");
    let output = sandbox.output("predict model new.csv");
    let labels: Vec<_> = output.lines().map(|line| line.split(',').nth(1).unwrap()).collect();
    assert_eq!(labels, ["label", "S", "B"]);

    sandbox.write("narrow.csv", "size\n1\n");
    sandbox.refuses("predict model narrow.csv", 1, "sms");
}

#[test]
fn a_fault_in_a_late_row_leaves_no_partial_list() {
    let sandbox = trained();
    sandbox.write("late.csv", format!("size,sms\n{}oops,1\n", "1,0\n".repeat(200_000)));
    sandbox.refuses("predict model late.csv", 1, "oops");
}

#[test]
fn a_damaged_model_file_is_refused_by_name() {
    let sandbox = trained();
    let whole = sandbox.read("model");
    for (damaged, cause) in [
        (whole[..whole.len() / 2].to_owned(), "not a whole qmal model"),
        (whole.replace("\"S\"", "\"T\""), "altered"),
        (
            whole.replacen(&format!("\"version\":{}", qmal::FORMAT_VERSION), "\"version\":99", 1),
            "version 99",
        ),
        (sandbox.read("train.csv"), "not a whole qmal model"),
    ] {
        sandbox.write("damaged", damaged);
        sandbox.refuses("predict damaged train.csv", 1, cause);
    }
    sandbox.refuses("predict absent.qmal train.csv", 1, "absent.qmal");
}

#[test]
fn a_failed_training_leaves_the_old_model_and_the_data() {
    let sandbox = trained();
    let before = sandbox.read("model");
    sandbox.write("one_class.csv", "size,class\n1,B\n2,B\n");
    sandbox.refuses("train one_class.csv --out model", 1, "two classes");
    sandbox.refuses("train absent.csv --out model", 1, "absent.csv");
    sandbox.refuses("train train.csv --label verdict --out model", 1, "verdict");
    sandbox.refuses("train train.csv --out nowhere/model", 1, "nowhere");
    sandbox.refuses("train train.csv --out ./train.csv", 2, "destroy the input");
    assert_eq!(sandbox.read("model"), before);
}

#[test]
fn a_model_that_never_says_malware_is_scored_but_not_saved() {
    let sandbox = Sandbox::new();
    let line = |row: usize| {
        format!(
            "{},{},2020-0{}\n",
            u8::from(row % 2 == 1 || row.is_multiple_of(5)),
            row % 2,
            1 + row / 100
        )
    };
    sandbox
        .write("apps.csv", format!("flag,label,date\n{}", String::from_iter((0..600).map(line))));
    let options = "apps.csv --model tree --target-fpr 0.05";
    sandbox.refuses(&format!("train {options} --out apps.qmal"), 1, "catches no malware");
    let result = sandbox.json(&format!("evaluate {options} --train-months 4 --json"));
    assert_eq!(result["metrics"]["recall"], 0.0);
}

#[test]
fn names_from_a_file_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("apps.csv", "x\u{1b}[2J,label\n1,a\u{1b}[31mb\n2,c\n3,d\n");
    let messages = sandbox.messages("train apps.csv --model tree --out apps.qmal");
    assert!(messages.contains("[31mb (1)") && !messages.contains('\u{1b}'), "{messages}");
}
