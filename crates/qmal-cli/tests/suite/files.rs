//! Each format through the commands, and what happens at a limit.

use std::fs;

use ndarray::Array1;
use qmal::data::write_npy;

use crate::sandbox::Sandbox;

#[test]
fn every_format_gives_the_results_of_the_csv_file() {
    let (sandbox, data) = Sandbox::with_apps(200);
    let labels: Vec<_> = data.labels().iter().map(|label| label.unwrap() as u8).collect();
    let rows = |cell: fn(usize, f64) -> String, separator| -> Vec<_> {
        let cells = |row: usize| {
            (0..data.ncols())
                .map(|at| cell(at, data.features().row(row).get(at)))
                .collect::<Vec<_>>()
        };
        (0..data.nrows()).map(|row| cells(row).join(separator)).collect()
    };
    let pairs = rows(|at, value| format!("{}:{value}", at + 1), " ");
    sandbox.write(
        "apps.svm",
        labels.iter().zip(pairs).map(|(label, row)| format!("{label} {row}\n")).collect::<String>(),
    );
    sandbox.write(
        "apps-X.json",
        format!("[{{{}}}]", rows(|at, value| format!("\"n{at}\":{value}"), ",").join("},{")),
    );
    sandbox.write("apps-y.json", format!("{labels:?}"));
    write_npy(sandbox.path("X.npy"), &data.features().as_dense().unwrap()).unwrap();
    write_npy(sandbox.path("y.npy"), &Array1::from(labels)).unwrap();

    let results = |name: &str| {
        let metrics =
            sandbox.json(&format!("evaluate {name} --model tree --json"))["metrics"].take();
        sandbox.output(&format!("train {name} --model tree --out apps.qmal"));
        let verdicts = sandbox.output(&format!("predict apps.qmal {name}"));
        (metrics, verdicts.replace("benign", "0").replace("malware", "1"))
    };
    let expected = results("apps.csv");
    for name in ["apps.svm", "apps-X.json", "X.npy"] {
        assert_eq!(results(name), expected, "{name}");
    }
    sandbox.refuses("predict apps.qmal apps.svm", 1, "lacks columns that the model needs: `x0`");
}

#[test]
fn inspect_reports_what_evaluate_refuses() {
    let sandbox = Sandbox::new();
    let rows: String =
        (0..200).map(|row| format!("{},{},{}\n", row % 7, row % 2 * 30, row % 2)).collect();
    sandbox.write("apps.csv", format!("size,scans,label\n{rows}"));
    sandbox.refuses("evaluate apps.csv --model tree", 1, "given away by `scans`");
    assert!(sandbox.output("inspect apps.csv").contains("give the label away\n  `scans`"));
    let found = sandbox.json("inspect apps.csv --drop scans --json");
    assert_eq!((&found["duplicate_rows"], &found["conflicting_rows"]), (&193.into(), &200.into()));
    assert_eq!(found["columns"][1]["kind"], "dropped");
}

/// The header of an `.npy` file, with no entries after it.
fn npy_header(dictionary: &str) -> Vec<u8> {
    let length = (dictionary.len() as u16 + 1).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], dictionary.as_bytes(), b"\n"].concat()
}

#[test]
#[cfg(target_os = "linux")]
fn input_past_a_limit_is_refused_within_a_cap_on_memory_and_time() {
    let sandbox = Sandbox::new();
    let array = |order, shape| {
        npy_header(&format!("{{'descr': '<f8', 'fortran_order': {order}, 'shape': {shape}}}"))
    };
    let many_names: String = (0..2_100_000).map(|index| format!(" {index}:1")).collect();
    for (contents, cause) in [
        (b"[[".repeat(1 << 20), "nesting is limited"),
        (format!("1{many_names}").into(), "2000000 columns"),
        (b",a".repeat(2_100_000), "2000000 columns"),
        (array("False", "(2, 900000000000)"), "2000000 columns"),
        (array("False", "(900000000000, 2)"), "bytes after decompression"),
        (array("True", "(900000000, 2)"), "memory budget"),
        (array("False", "(900000000, 2)"), "cut short"),
        (npy_header(&"{".repeat(5_000)), "nested"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(), "the limit 10000"),
    ] {
        sandbox.write("large", contents);
        let (status, messages) = sandbox.limited(
            "ulimit -v 1500000; ulimit -t 20",
            "inspect large --memory 500MiB --threads 2",
        );
        assert!(status == Some(1) && messages.contains(cause), "{cause}: {status:?} {messages}");
    }
    let (status, messages) =
        sandbox.limited("ulimit -v 1500000; ulimit -t 20", "inspect /dev/zero --threads 2");
    assert!(status == Some(1) && messages.contains("bytes in a line"), "{messages}");
}

/// Past the limit on a file's size a write fails, as on a full disk, or else a signal kills.
#[test]
#[cfg(unix)]
fn a_full_disk_or_a_kill_during_a_write_leaves_the_old_file_whole() {
    let (sandbox, _) = Sandbox::with_apps(200);
    sandbox.write("apps.qmal", "old");
    let train = "train apps.csv --model forest --out apps.qmal";
    let (status, messages) = sandbox.limited("trap '' XFSZ; ulimit -f 4", train);
    assert!(status == Some(1) && messages.contains("cannot write apps.qmal"), "{messages}");
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 2);
    assert_eq!(sandbox.limited("ulimit -c 0; ulimit -f 4", train).0, None);
    assert_eq!(sandbox.read("apps.qmal"), "old");
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn ember_records_are_evaluated_trained_on_and_predicted() {
    let name = "ember2017_head10.jsonl";
    let sandbox = crate::real_data::with_table(name);
    // All ten are benign, so half are given the other label, and one has none.
    sandbox.write(
        name,
        sandbox.read(name).replacen("\"label\": 0", "\"label\": -1", 1).replacen(
            "\"label\": 0",
            "\"label\": 1",
            4,
        ),
    );
    let outcome = sandbox.json(&format!("evaluate {name} --model tree --protocol holdout --json"));
    assert_eq!(outcome["class_counts"], serde_json::json!([5, 4]));
    sandbox.output(&format!("train {name} --model tree --out ember.qmal"));
    let verdicts = sandbox.output(&format!("predict ember.qmal {name} --id sha256"));
    let labels: String =
        verdicts.lines().skip(2).map(|line| line.split(',').nth(1).unwrap()).collect();
    assert_eq!(labels, "111100000");
}

#[test]
fn several_files_are_one_table_for_every_command() {
    let (sandbox, _) = Sandbox::with_apps(120);
    let whole = sandbox.read("apps.csv");
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    sandbox.write("a.csv", lines[..50].concat());
    sandbox.write("b.csv", lines[0].to_owned() + &lines[50..].concat());
    sandbox.output("train a.csv b.csv --model logistic --out apps.qmal");
    for command in ["inspect", "predict apps.qmal", "explain apps.qmal"] {
        let of = |files| sandbox.output(&format!("{command} {files}"));
        assert_eq!(of("a.csv b.csv"), of("apps.csv"), "{command}");
    }
    sandbox.refuses("prepare a.csv b.csv --out b.csv", 2, "would destroy the input");
}

#[test]
#[cfg(unix)]
fn a_dash_is_standard_input_even_for_a_format_that_is_read_from_its_end() {
    let (sandbox, _) = Sandbox::with_apps(60);
    let (status, messages) = sandbox.limited("exec < apps.csv > found", "inspect -");
    assert_eq!(
        (status, sandbox.read("found")),
        (Some(0), sandbox.output("inspect apps.csv")),
        "{messages}"
    );
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/../qmal-data/tests/fixtures/deflated.npz");
    let (status, messages) = sandbox.limited(&format!("exec < '{archive}'"), "inspect -");
    assert_eq!(status, Some(0), "{messages}");
    let (_, messages) = sandbox.limited("exec < /dev/null", "inspect -");
    assert!(messages.contains("standard input has no rows"), "{messages}");
}

#[test]
#[cfg(all(unix, feature = "parquet"))]
fn a_damaged_parquet_file_gets_an_error_and_no_panic_is_printed() {
    let sandbox = Sandbox::new();
    let mut bytes = include_bytes!("../../../qmal-data/tests/fixtures/none.parquet").to_vec();
    sandbox.write("apps.parquet", &bytes);
    assert_eq!(sandbox.json("inspect apps.parquet --json")["rows"], 4);
    let caught = (4..200).any(|at| {
        let sound = std::mem::take(&mut bytes[at]);
        sandbox.write("apps.parquet", &bytes);
        bytes[at] = sound;
        let (status, messages) = sandbox.limited(":", "inspect apps.parquet --threads 1");
        assert!(matches!(status, Some(0 | 1)) && !messages.contains("panicked"), "{messages}");
        messages.contains("is damaged")
    });
    assert!(caught, "no change made the Parquet library panic");
}

#[test]
fn no_output_or_error_carries_a_terminal_escape() {
    let sandbox = Sandbox::new();
    let row = |row: usize| {
        format!(
            "\u{1b}]0;{row}\u{7},{},{}\u{1b}[2J\n",
            row % 2 * 4 + row % 5,
            ["a", "b\u{9b}"][row % 2]
        )
    };
    sandbox.write(
        "apps.csv",
        format!("name,x\u{1b}[1m,label\n{}", String::from_iter((0..60).map(row))),
    );
    let train = "train apps.csv --model logistic --positive a\u{fffd}[2J --out apps.qmal";
    sandbox.refuses("train apps.csv --out apps.qmal", 1, "`a\u{fffd}[2J`");
    let outputs = [
        sandbox.messages(train),
        sandbox.output("inspect apps.csv"),
        sandbox.output("evaluate apps.csv --model tree --positive a\u{fffd}[2J"),
        sandbox.output("predict apps.qmal apps.csv --id name"),
        sandbox.output("explain apps.qmal apps.csv --id name"),
    ];
    for output in outputs {
        assert!(
            !output.contains(|letter: char| letter.is_control() && letter != '\n'),
            "{output:?}"
        );
    }
}

#[test]
fn one_of_several_files_cannot_hide_its_fault() {
    let sandbox = Sandbox::new();
    let table = |size: &dyn Fn(usize) -> String, labels: [&str; 2]| {
        let row = |row: usize| format!("{},{},{}\n", size(row), row % 3, labels[row % 2]);
        "size,kind,label\n".to_owned() + &(0..60).map(row).collect::<String>()
    };
    let size = |row: usize| (row % 2 * 10 + row % 7).to_string();
    sandbox.write("words.csv", table(&size, ["benign", "malware"]));
    sandbox.write("digits.csv", table(&size, ["0", "1"]));
    sandbox.write("empty.csv", table(&|_| String::new(), ["0", "1"]));
    sandbox.write("mean.csv", sandbox.read("words.csv") + "8,1,Average\n");
    sandbox.refuses("evaluate words.csv digits.csv --model tree", 1, "in two ways");
    sandbox.refuses("evaluate mean.csv --model tree", 1, "--summary-rows skip");
    sandbox.output("train words.csv --model tree --out m.qmal");
    for files in ["words.csv empty.csv", "empty.csv words.csv"] {
        sandbox.refuses(&format!("predict m.qmal {files}"), 1, "size");
    }
}
