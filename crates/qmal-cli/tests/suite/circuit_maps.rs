//! Maps from files, alignment, and the one-class model.

use crate::sandbox::Sandbox;

const MAP: &str = "include \"qelib1.inc\";\nqreg q[2];\nry(w[0] * x[0]) q[0];\nry(x[1] + x[2]) q[1];\ncx q[0], q[1];\nrx(x[2]) q[0];\n";

/// `sms` tells the class. `root` is never set, and `size` is noise.
fn table(rows: usize, label: impl Fn(usize) -> &'static str) -> String {
    let line =
        |row: usize| format!("0,{},{}{}\n", row * 7 % 31, 20 * (row % 2) + row % 5, label(row));
    let head = if label(0).is_empty() { "root,size,sms\n" } else { "root,size,sms,class\n" };
    head.to_owned() + &String::from_iter((0..rows).map(line))
}

fn labels(predictions: &str) -> Vec<&str> {
    predictions.lines().skip(1).map(|line| line.split(',').nth(1).unwrap()).collect()
}

#[test]
fn a_map_from_a_file_is_aligned_and_lives_on_in_the_model() {
    let sandbox = Sandbox::new();
    sandbox.write("apps.csv", table(60, |row| [",B", ",S"][row % 2]));
    for model in ["qsvm --align", "projected-qsvm", "ls-svm --kernel fidelity --align", "vqc"] {
        sandbox.write("map.qasm", MAP);
        sandbox.output(&format!(
            "train apps.csv --keep-leaks --map map.qasm --model {model} --out model"
        ));
        sandbox.write("map.qasm", MAP.replace("x[1]", "y[1]"));
        let said = sandbox.output("predict model apps.csv");
        let right =
            labels(&said).into_iter().zip(["B", "S"].repeat(30)).filter(|pair| pair.0 == pair.1);
        assert!(right.count() >= 54, "{model}");
    }
    sandbox.refuses("train apps.csv --map map.qasm --out model", 2, "map.qasm: line 4, column 4");
}

#[test]
fn the_baseline_and_the_control_are_aligned_too() {
    let (sandbox, _) = Sandbox::with_apps(80);
    let results = sandbox
        .output("evaluate apps.csv --map iqp --select tree:3 --align --c 2 --repeats 1 --json");
    assert!(results.contains("aligned-qsvm") && results.contains("aligned-rbf-svm"));
    assert!(results.matches("feature_scales").count() >= 3, "{results}");
}

#[test]
fn a_one_class_model_needs_no_malware_and_no_labels() {
    let sandbox = Sandbox::new();
    sandbox.write("new.csv", "root,size,sms\n0,15,4\n1,15,4\n");
    for (label, expected) in
        [("", ["goodware", "malware"]), (",benign", ["benign", "malware"]), (",0", ["0", "1"])]
    {
        sandbox.write("good.csv", table(300, |_| label));
        for options in [
            "--nu 0.2 --gamma 1",
            "--kernel fidelity --map angle --scale 2",
            "--target-fpr 0.1 --gamma 1",
        ] {
            sandbox.output(&format!("train good.csv --model one-class-svm {options} --out model"));
            assert_eq!(labels(&sandbox.output("predict model new.csv")), expected, "{options}");
        }
    }
    sandbox.write("bad.csv", table(20, |_| ",malware"));
    sandbox.refuses("train bad.csv --model one-class-svm --out model", 1, "which means malware");
}
