use qmal::data::Synthetic;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// A dated `apps.csv` with families, a column `kind` of five classes, and ids that repeat.
fn with_families() -> Sandbox {
    let table =
        Synthetic { rows: 500, months: Some(20), malware_share: 0.4, ..Synthetic::default() };
    let (sandbox, data) = Sandbox::with_table(table);
    let cells = |row: usize| {
        let is_late = data.times().unwrap()[row].start().year() > 2020;
        let family = data.labels()[row].unwrap() * (1 + row % (3 + usize::from(is_late)));
        format!("{family},k{family},{:032x}", 0xabcdef + row / 8 * 8 + family)
    };
    let more = ["family,kind,md5".to_owned()].into_iter().chain((0..500).map(cells));
    let text = sandbox.read("apps.csv");
    let lines = text.lines().zip(more).map(|(line, more)| format!("{line},{more}\n"));
    sandbox.write("apps.csv", String::from_iter(lines));
    sandbox
}

/// Without what only the model or the training rows can say.
fn figures(value: &mut Value) {
    const OTHERS: &[&str] = &[
        "table",
        "columns",
        "class_counts",
        "protocol",
        "diagnostics",
        "evasion",
        "moved_features",
    ];
    match value {
        Value::Object(keys) => {
            keys.retain(|key, _| !OTHERS.contains(&&**key));
            keys.values_mut().for_each(figures);
        }
        Value::Array(values) => values.iter_mut().for_each(figures),
        _ => {}
    }
}

#[test]
fn predictions_that_are_written_and_read_back_give_identical_figures() {
    let sandbox = with_families();
    for options in [
        "--slot quarter --reject share:0.2 --label-budget 4 --labelling random --repeats 2",
        "--time none --samples 300 --repeats 3",
        "--time none --repeats 1 --positive benign",
        "--time none --protocol families",
        "--time none --labels-per-class 9 --repeats 2",
        "--label kind --drop label --slot quarter --reject share:0.2 --repeats 2",
    ] {
        let models = "--model forest --trees 5 --baseline forest --by family --seed 3";
        let mut direct = sandbox
            .json(&format!("evaluate apps.csv {models} {options} --json --predictions p.csv"));
        direct["baseline"]["model"] = "forest (2)".into();
        let named = "--label truth --predicted label --score score --time time";
        for columns in ["", named] {
            let mut scored = sandbox.json(&format!("score p.csv {columns} --seed 3 --json"));
            // Its sentence has the model's name.
            for side in [&mut direct, &mut scored] {
                side["baseline"]["one_answer"].take();
                figures(side);
            }
            for (key, value) in direct.as_object().unwrap() {
                assert_eq!(&scored[key], value, "{key} with {options}");
            }
        }
    }
}

#[test]
fn a_line_names_its_row_in_the_table_even_in_a_sample() {
    let (sandbox, data) = Sandbox::with_apps(200);
    sandbox.output("evaluate apps.csv --model tree --samples 100 --repeats 2 --predictions p.csv");
    let text = sandbox.read("p.csv");
    assert!(text.starts_with("model,run,row,time,truth,label,score,labelled,rejected,"));
    assert_eq!(text.lines().count(), 1 + 2 * 30);
    for cells in text.lines().skip(1).map(|line| Vec::from_iter(line.split(','))) {
        let class = data.labels()[cells[2].parse::<usize>().unwrap()].unwrap();
        assert_eq!(cells[4], data.classes().names()[class]);
    }
    sandbox.refuses(
        "evaluate apps.csv --model tree --predictions apps.csv",
        2,
        "destroy the input",
    );
}

#[test]
fn numbered_families_are_neither_a_feature_nor_a_leak() {
    let sandbox = with_families();
    sandbox.refuses("evaluate apps.csv --model tree", 1, "family");
    let run = |options| sandbox.json(&format!("evaluate apps.csv --model tree --json {options}"));
    let (by, dropped) = (run("--by family"), run("--drop family"));
    assert_eq!((&by["aut"], &by["columns"]), (&dropped["aut"], &dropped["columns"]));
    assert_eq!(by["by"]["values"].as_array().unwrap().len(), 5);
    assert!(by["by"]["new"]["malware"].as_f64() > Some(0.0) && dropped["by"].is_null());
    assert_eq!(run("--by family --drop family")["by"], by["by"]);
    sandbox.refuses("evaluate apps.csv --by colour", 1, "colour");
}

/// Four malware rows and four benign ones: the true class, the predicted one, and a probability.
const ROWS: [(usize, usize, f64); 8] = [
    (1, 1, 0.9),
    (1, 1, 0.8),
    (1, 1, 0.6),
    (1, 0, 0.3),
    (0, 1, 0.7),
    (0, 0, 0.4),
    (0, 0, 0.2),
    (0, 0, 0.1),
];

/// From a probability of malware to the score that a program writes.
type Spelling = fn(f64) -> f64;

fn write_theirs(sandbox: &Sandbox, truth: [&str; 2], said: [&str; 2], score: Spelling) {
    let line = |(row, (class, guess, chance)): (usize, (usize, usize, f64))| {
        format!(
            "{row},{},{},{},2024-0{}-15\n",
            truth[class],
            said[guess],
            score(chance),
            1 + row % 2
        )
    };
    let lines = String::from_iter(ROWS.into_iter().enumerate().map(line));
    sandbox.write("theirs.csv", format!(",y,guess,p,seen\n{lines}"));
}

#[test]
fn other_programs_may_spell_classes_and_scores_their_own_way() {
    let sandbox = Sandbox::new();
    let (words, digits) = (["benign", "malware"], ["0", "1"]);
    let cases: [(_, _, Spelling); 7] = [
        (digits, ["0.0", "1.0"], |chance| chance),
        (words, digits, |chance| 1000.0 * (chance - 0.5)),
        (digits, ["Goodware", "Malicious"], |chance| 100.0 * chance),
        (["B", "S"], ["False", "True"], |chance| 1.0 - chance),
        (digits, ["-1", "1"], f64::ln),
        (words, ["BENIGN", "Malware"], |chance| chance.max(1.0 - chance)),
        (words, words, |chance| 100.0 * chance.max(1.0 - chance)),
    ];
    for (truth, said, score) in cases {
        write_theirs(&sandbox, truth, said, score);
        let result = sandbox.json("score theirs.csv --label y --predicted guess --score p --json");
        assert_eq!((&result["metrics"]["f1"], &result["roc_auc"]), (&json!(0.75), &json!(0.8125)));
    }
}

#[test]
fn without_scores_or_training_nothing_is_claimed_about_them() {
    let sandbox = Sandbox::new();
    write_theirs(&sandbox, ["0", "1"], ["0", "1"], |chance| chance);
    let command = "score theirs.csv --label y --predicted guess --time seen";
    let result = sandbox.json(&format!("{command} --json --report page.html"));
    assert!(result["roc_auc"].is_null() && result["unseen"]["metrics"]["f1"].is_null());
    assert_eq!(result["constraints_checked"], json!(["C2", "C3"]));
    let f1 = result["slots"].as_array().unwrap().iter().map(|slot| slot["f1"].as_f64().unwrap());
    assert_eq!(Vec::from_iter(f1), [0.8, 2.0 / 3.0]);
    let page = sandbox.read("page.html");
    assert!(page.contains("malware (1)") && !page.contains("false positive rate"));
    assert!(sandbox.output(command).starts_with("AUT(F1) of theirs is 73.3%"));
}

#[test]
fn a_column_that_is_not_what_it_should_be_is_named() {
    let sandbox = Sandbox::new();
    write_theirs(&sandbox, ["0", "1"], ["0", "1"], |chance| chance);
    for (columns, cause) in [
        ("--label y --predicted p", "is not one of the true classes"),
        ("--label y --predicted guess --score seen", "line 2, column `seen`"),
        ("--label y --predicted y", "cannot serve both --label and --predicted"),
        ("--label y --predicted guess --score guess", "cannot serve both --predicted and --score"),
        ("--label y --predicted guess --slot month", "name its column with --time"),
        ("--label y", "for --predicted"),
    ] {
        sandbox.refuses(&format!("score theirs.csv {columns}"), 1, cause);
    }
    sandbox.refuses("score theirs.csv --label y --predicted guess --group p", 2, "--group");
}

#[test]
fn predictions_whose_meaning_is_open_are_not_scored_in_silence() {
    let sandbox = Sandbox::new();
    let command = "score theirs.csv --label y --predicted guess";
    write_theirs(&sandbox, ["1", "0"], ["True", "False"], |chance| chance);
    sandbox.refuses(&format!("{command} --positive 0"), 1, "is not one of the true classes");
    write_theirs(&sandbox, ["1", "0"], ["benign", "malware"], |chance| chance);
    assert_eq!(sandbox.json(&format!("{command} --positive 0 --json"))["metrics"]["f1"], 0.75);

    write_theirs(&sandbox, ["0", "1"], ["0", "1"], |chance| (chance - 0.5).abs());
    assert!(sandbox.messages(&format!("{command} --score p")).contains("labels differ from them"));

    sandbox.write("theirs.csv", "y,guess\nbenign,benign\njoker,malware\nfusob,malware\n");
    sandbox.refuses(command, 1, "`malware` is not one of the true classes");
}

#[test]
fn the_verdict_says_where_a_recall_is_not_the_mean_of_the_runs() {
    let text =
        with_families().output("evaluate apps.csv --model tree --protocol families --by family");
    assert!(text.contains("With all splits counted together, recall is"), "{text}");
}

#[test]
fn a_long_name_stays_apart_from_the_heading_before_it() {
    let sandbox = Sandbox::new();
    sandbox.write("a_rather_long_name.csv", "truth,label,t\n1,1,2024-01-05\n0,0,2024-02-05\n");
    assert!(sandbox.output("score a_rather_long_name.csv --time t").contains("malware  a_rather"));
}
