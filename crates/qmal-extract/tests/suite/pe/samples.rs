//! Real files, against the values that EMBER's own extractors gave. `QMAL_SAMPLES` names a folder
//! with `pe_reference.json`, and the files in `pe`.

use std::fs;
use std::path::PathBuf;

use qmal_extract::pe::Layout;
use serde_json::{Value, json};

/// Calls `check` with each file's name, bytes and reference values, and the groups of the vector.
fn for_each_sample(check: impl Fn(&str, &[u8], &Value, &Value)) {
    let folder =
        PathBuf::from(std::env::var_os("QMAL_SAMPLES").expect("QMAL_SAMPLES should be set"));
    let reference: Value =
        serde_json::from_slice(&fs::read(folder.join("pe_reference.json")).unwrap()).unwrap();
    let files = reference["files"].as_object().unwrap();
    assert!(!files.is_empty());
    for (name, values) in files {
        check(
            name,
            &fs::read(folder.join("pe").join(name)).unwrap(),
            values,
            &reference["v3"]["groups"],
        );
    }
}

fn numbers(list: &Value) -> impl Iterator<Item = f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap())
}

#[track_caller]
fn assert_agrees(layout: Layout, file: &str, bytes: &[u8], expected: Vec<f64>) {
    assert!(expected.len() >= layout.names().len());
    for ((name, found), expected) in
        layout.names().iter().zip(layout.extract(bytes).unwrap()).zip(expected)
    {
        let is_close = (found - expected).abs() <= 1e-6 * expected.abs();
        // A reference has no list of libraries, which makes their number a missing value.
        assert!(is_close || name == "num_libraries", "{file}, {name}: {found} against {expected}");
    }
}

#[test]
#[ignore = "needs QMAL_SAMPLES"]
fn every_value_of_version_3_is_thrembers() {
    for_each_sample(|file, bytes, values, groups| {
        let groups = groups
            .as_array()
            .unwrap()
            .iter()
            .map(|group| &values["v3"][group[0].as_str().unwrap()]);
        assert_agrees(Layout::Ember2024, file, bytes, groups.flat_map(numbers).collect());
    });
}

#[test]
#[ignore = "needs QMAL_SAMPLES"]
fn the_99_columns_are_those_of_embers_record() {
    for_each_sample(|file, bytes, values, _| {
        let (mut record, vector) = (values["v2_raw"].clone(), &values["v2"]);
        let keys =
            ["numstrings", "avlength", "printables", "entropy", "paths", "urls", "registry", "MZ"];
        let strings: Vec<_> = numbers(&vector["strings"]).collect();
        record["strings"] =
            keys.into_iter().zip([&strings[..3], &strings[99..]].concat()).collect();
        record["datadirectories"] = numbers(&vector["datadirectories"])
            .step_by(2)
            .map(|size| json!({ "size": size }))
            .collect();
        let expected = Layout::Summary.read_record(&record.to_string()).unwrap().values;
        assert_agrees(Layout::Summary, file, bytes, expected);
    });
}
