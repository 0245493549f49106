//! `qmal decompose`

use ndarray::Array2;
use serde_json::json;

use crate::sandbox::Sandbox;

/// Two components of weights 7 and 3, which share no index.
fn two_cells() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("cells.tns", "# counts\r\n1\t1\t2\t3\r\n2 3 1 7\r\n");
    sandbox
}

#[test]
fn both_methods_find_the_components() {
    for method in ["als", "apr"] {
        let found =
            two_cells().json(&format!("decompose cells.tns --rank 2 --method {method} --json"));
        assert!(found["fit"].as_f64().unwrap() > 0.999);
        assert_eq!((&found["shape"], &found["stop"]), (&json!([2, 3, 2]), &json!("converged")));
        assert!((found["weights"][0].as_f64().unwrap() - 7.0).abs() < 1e-2);
        assert!((found["factors"][1][2][0].as_f64().unwrap().abs() - 1.0).abs() < 1e-2);
    }
}

#[test]
fn the_text_names_the_largest_entries_and_why_it_stopped() {
    let text = two_cells().output("decompose cells.tns --rank 1 --sweeps 30 --tolerance 0");
    assert!(text.contains("after 30 sweeps (reached the limit of sweeps)"), "{text}");
    assert!(text.contains("mode 2: 3 (1.000)"), "{text}");
}

#[test]
fn the_seed_fixes_the_start() {
    let sandbox = two_cells();
    let run =
        |seed| sandbox.json(&format!("decompose cells.tns --rank 1 --sweeps 1 --json {seed}"));
    assert_eq!(run("--seed 1 --threads 1"), run("--seed 1 --threads 3"));
    assert_ne!(run("--seed 1"), run("--seed 2"));
}

#[test]
fn the_written_factors_are_the_printed_ones() {
    let sandbox = two_cells();
    let printed = sandbox.json("decompose cells.tns --rank 2 --json");
    let summary = sandbox.json("decompose cells.tns --rank 2 --json --out factors");
    assert!(summary.get("factors").is_none() && sandbox.path("factors/weights.npy").exists());
    let factor: Array2<f64> = ndarray_npy::read_npy(sandbox.path("factors/mode2.npy")).unwrap();
    let rows: Vec<_> = factor.rows().into_iter().map(|row| row.to_vec()).collect();
    assert_eq!(printed["factors"][1], json!(rows));
}

#[test]
fn bad_files_and_options_are_refused() {
    let sandbox = two_cells();
    sandbox.write("zero.tns", "1 1 1\n0 1 1\n");
    sandbox.write("huge.tns", "1 4000000000 1\n");
    sandbox.write("long.tns", "1 5000000 1\n");
    sandbox.write("negative.tns", "1 1 -1\n");
    sandbox.refuses("decompose absent.tns --rank 1", 1, "absent.tns");
    sandbox.refuses("decompose zero.tns --rank 1 --out factors", 1, "zero.tns: line 2");
    sandbox.refuses("decompose huge.tns --rank 1 --memory 1GiB", 1, "line 1: a factor for");
    sandbox.refuses("decompose long.tns --rank 99 --memory 1GiB", 1, "memory budget");
    sandbox.refuses("decompose long.tns --rank 4 --memory 1GiB --json", 1, "the factors as text");
    sandbox.refuses("decompose negative.tns --rank 1 --method apr", 1, "is -1.0");
    sandbox.refuses("decompose cells.tns --rank 0", 2, "--rank");
    sandbox.refuses("decompose cells.tns --rank 1 --tolerance -1", 2, "0 or more");
}
