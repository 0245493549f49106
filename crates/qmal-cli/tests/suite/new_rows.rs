//! `predict`, `explain` and `export` check new rows against what training saw.

use crate::sandbox::Sandbox;

const HEADER: &str = "SEND_SMS,INTERNET,entropy,size_kb";

/// Malware is in the odd rows, and its entropy is mostly higher.
fn values(row: usize) -> [f64; 4] {
    let entropy = 4.125 + (row % 2) as f64 * 1.5 + (row % 7) as f64 / 2.0;
    [
        f64::from(row % 5 < 1 + row % 2),
        f64::from(row % 11 < 8),
        entropy,
        (200 + row * 37 % 900) as f64,
    ]
}

fn lines(rows: usize, line: impl Fn(usize, [f64; 4]) -> String) -> String {
    (0..rows).map(|row| line(row, values(row)) + "\n").collect()
}

fn json(rows: usize, object: impl Fn([f64; 4]) -> String) -> String {
    format!(
        "[{}]",
        Vec::from_iter((0..rows).map(|row| format!("{{{}}}", object(values(row))))).join(",")
    )
}

/// The table has a constant `period` and a categorical `packer` as well.
fn trained(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let packers = ["UPX", "none", "MEW"];
    let rows = lines(300, |row, [a, b, c, d]| {
        format!("{a},{b},{c},{d},2012,{},{}", packers[row % 3], row % 2)
    });
    sandbox.write("apps.csv", format!("{HEADER},period,packer,label\n{rows}"));
    sandbox.write(
        "new.csv",
        format!("{HEADER}\n{}", lines(40, |_, [a, b, c, d]| format!("{a},{b},{c},{d}"))),
    );
    sandbox.output(&format!("train apps.csv --out model {options}"));
    sandbox
}

/// The cells of a column, by its place from the end.
fn column(output: &str, from_end: usize) -> Vec<&str> {
    output.lines().skip(1).map(|line| line.rsplit(',').nth(from_end).unwrap()).collect()
}

#[test]
fn an_empty_row_gets_a_line_with_a_reason() {
    let sandbox = trained("--model logistic");
    let reason = "every cell that the model uses is missing or new";
    sandbox.write("rows.csv", format!("{HEADER}\n0,1,4,300\n\n,,,\n1,1,9,300\n,,,\n\n,,,\n"));
    let output = sandbox.output("predict model rows.csv");
    assert_eq!(output.lines().nth(2).unwrap(), format!("1,,,,,,,{reason}"));
    assert_eq!((column(&output, 7), column(&output, 6)), (vec!["0", "1", "2"], vec!["0", "", "1"]));
    assert_eq!(column(&sandbox.output("explain model rows.csv --top 1"), 0), ["", reason, ""]);

    sandbox.write("named.csv", format!("app,{HEADER}\na,,,,\nb,1,1,9,\n"));
    sandbox.refuses("predict model named.csv --id app", 1, "`size_kb` is empty");
    let output = sandbox.output("predict model named.csv --id app --accept-changes");
    assert_eq!((column(&output, 3), column(&output, 0)), (vec!["a", "b"], vec![reason, ""]));
}

#[test]
fn a_column_that_training_always_had_is_needed_in_every_format() {
    let sandbox = trained("--model logistic");
    sandbox.write(
        "empty.csv",
        format!("{HEADER}\n{}", lines(40, |_, [a, b, _, d]| format!("{a},{b},,{d}"))),
    );
    let no_entropy =
        |[a, b, _, d]: [f64; 4]| format!(r#""SEND_SMS":{a},"INTERNET":{b},"size_kb":{d}"#);
    sandbox.write("absent.json", json(40, no_entropy));
    for command in
        ["predict model empty.csv", "predict model absent.json", "explain model absent.json"]
    {
        sandbox.refuses(command, 1, "`entropy` is empty or absent");
        sandbox.refuses(command, 1, "--accept-changes");
    }
    sandbox.write(
        "flag.json",
        json(40, |[a, _, c, d]| format!(r#""SEND_SMS":{a},"entropy":{c},"size_kb":{d}"#)),
    );
    sandbox.refuses("predict model flag.json", 1, "`INTERNET` is empty or absent");

    sandbox.write("one.json", json(1, no_entropy));
    assert_eq!(sandbox.messages("predict model one.json"), "Missing cells: 1\n");
    sandbox.write("sparse.json", json(40, |[.., c, d]| format!(r#""entropy":{c},"size_kb":{d}"#)));
    assert_eq!(sandbox.messages("predict model sparse.json"), "");
}

#[test]
fn letter_case_and_unused_columns_change_nothing() {
    let sandbox = trained("--model logistic");
    let expected = sandbox.output("predict model new.csv");
    let recased = |[a, b, c, d]: [f64; 4]| {
        format!(r#""send_sms":{a},"Internet":{b},"Entropy":{c},"SIZE_KB":{d}"#)
    };
    sandbox.write("recased.json", json(40, recased));
    let rows = lines(40, |_, [a, b, c, d]| format!("{a},{b},{c},{d},2013-01"));
    sandbox.write("next_year.csv", format!("{HEADER},period\n{rows}"));
    for name in ["recased.json", "next_year.csv", "next_year.csv --drop period"] {
        assert_eq!(sandbox.output(&format!("predict model {name}")), expected, "{name}");
    }
    let by_period = sandbox.output("predict model next_year.csv --id period");
    assert_eq!(column(&by_period, 3), ["2013-01"; 40]);
}

#[test]
fn missing_cells_new_categories_and_unknown_names_are_counted() {
    let sandbox = trained("--model logistic --categorical packer");
    let rows = "1,1,,300,upx,a\n1,1,5,300,Themida,b\n1,1,5,300,,c\n,,,,Themida,d\n";
    sandbox.write("rows.csv", format!("{HEADER},packer,note\n{rows}"));
    let expected = "Missing cells: 6\nCells with a new category: 2\n\
                    Unknown names, ignored: 1 (`note`)\nRows with nothing usable: 1 of 4\n";
    assert_eq!(sandbox.messages("predict model rows.csv"), expected);
    sandbox.write("unpacked.csv", format!("{HEADER},packer\n1,1,5,300,\n0,1,6,200,\n"));
    sandbox.refuses("predict model unpacked.csv", 1, "`packer` is empty");
}

#[test]
fn an_app_needs_a_known_name_unless_training_had_an_app_without_any() {
    let sandbox = Sandbox::new();
    sandbox.write("new.json", r#"[["CAMERA"], [], ["sms", "CAMERA"]]"#);
    sandbox.write("one.json", r#"[["CAMERA"]]"#);
    let unknown = "the model knows none of the row's features";
    for (benign, reason) in [("0,0", ""), ("0,1", "the row has no features")] {
        sandbox.write(
            "apps.csv",
            format!(
                "SMS,ADS,label\n{}",
                format!("1,0,1\n1,1,1\n0,1,1\n0,1,0\n0,1,0\n{benign},0\n").repeat(20)
            ),
        );
        sandbox.output("train apps.csv --model tree --keep SMS --out model");
        assert_eq!(column(&sandbox.output("predict model new.json"), 0), [unknown, reason, ""]);
        assert_eq!(column(&sandbox.output("predict model one.json"), 0), [unknown]);
    }
}

#[test]
fn libsvm_files_must_count_their_columns_alike() {
    let sandbox = Sandbox::new();
    for first in [0, 1] {
        let line = |row: usize, values: [f64; 4]| {
            let pairs = (first..).zip(values).filter(|pair| pair.1 != 0.0);
            pairs.fold((row % 2).to_string(), |line, (at, value)| format!("{line} {at}:{value}"))
        };
        sandbox.write(&format!("{first}.svm"), lines(300, line));
        sandbox.write(&format!("{first}-short.svm"), lines(1, line));
        sandbox
            .output(&format!("train {first}.svm --model tree --select tree:1 --out {first}.qmal"));
    }
    for (own, other) in [(0, 1), (1, 0)] {
        for ending in [".svm", "-short.svm"] {
            assert_eq!(sandbox.messages(&format!("predict {own}.qmal {own}{ending}")), "");
            sandbox.refuses(
                &format!("predict {own}.qmal {other}{ending}"),
                1,
                "from 0 and the other from 1",
            );
        }
    }
}
