//! EMBER's records as tables. qmal-extract tests their values.

use qmal_extract::pe::Layout;
use serde_json::{Value, json};

use crate::{assert_refused, feature_names, read};

fn zeros(keys: &str) -> Value {
    keys.split_whitespace().map(|key| (key, 0)).collect()
}

pub(crate) fn of_2017(label: i8) -> Value {
    let mut optional = zeros(
        "major_image_version minor_image_version major_linker_version minor_linker_version
        major_operating_system_version minor_operating_system_version major_subsystem_version
        minor_subsystem_version sizeof_code sizeof_headers sizeof_heap_commit",
    );
    (optional["subsystem"], optional["magic"]) = (json!("WINDOWS_CUI"), json!("PE32"));
    optional["dll_characteristics"] = json!(["NX_COMPAT"]);
    json!({
        "sha256": "ab", "appeared": "2017-03", "label": label, "histogram": [1, 2], "exports": [],
        "imports": { "KERNEL32.dll": ["A", "B", "C"] },
        "strings": zeros("numstrings avlength printables entropy paths urls registry MZ"),
        "general": zeros("size vsize exports imports symbols has_debug has_relocations has_resources has_signature has_tls"),
        "header": { "coff": { "timestamp": 9, "machine": "I386", "characteristics": ["DLL"] }, "optional": optional },
        "section": { "entry": ".text", "sections": [{ "name": ".text", "size": 512, "vsize": 9, "entropy": 1.5, "props": [] }] },
    })
}

/// The record of a PDF file, in which the parts of a PE file are empty.
pub(crate) fn of_2024(label: i8) -> Value {
    json!({
        "md5": "cd", "sha256": "ab", "first_submission_date": 1_704_706_843, "label": label,
        "file_type": "PDF", "family": null, "behavior": [], "week_id": 15,
        "histogram": vec![1; 256], "byteentropy": vec![2; 256],
        "general": { "size": 256, "entropy": 8.0, "is_pe": 0, "start_bytes": [37, 80, 68, 70] },
        "strings": {
            "numstrings": 1, "avlength": 96, "printables": 96, "printabledist": vec![1; 96],
            "entropy": 6.5, "string_counts": { "/URI": 3 },
        },
        "header": {}, "section": {}, "imports": {}, "exports": [], "datadirectories": [],
        "richheader": [], "authenticode": {}, "pefilewarnings": [],
    })
}

#[test]
fn records_of_2017_and_2018_are_one_table() {
    let mut of_2018 = of_2017(1);
    of_2018["avclass"] = json!("zbot");
    of_2018["datadirectories"] = json!(vec![json!({ "size": 40 }); 15]);
    let table = read(format!("{}\r\n\n{of_2018}\n{}", of_2017(0), of_2017(-1))).unwrap();
    assert_eq!(feature_names(&table), Layout::Summary.names());
    assert_eq!(table.dataset.labels(), [Some(0), Some(1), None]);
    assert_eq!(table.dataset.times().unwrap()[0].to_string(), "2017-03");
    assert_eq!(table.summary.missing_cells, 2 * 15);
    assert_refused(
        read(format!("{of_2018}\n{{\"label\": 1}}\n")),
        &["line 2", "EMBER", "`general`"],
    );
}

#[test]
fn records_of_2024_are_a_table_with_or_without_times() {
    let mut records = [of_2024(0), of_2024(1)];
    let table = read(format!("{}\n{}\n", records[0], records[1])).unwrap();
    let names = feature_names(&table);
    assert_eq!(names, Layout::Ember2024.names());
    assert!(table.dataset.features().is_single());
    assert_eq!(table.dataset.labels(), [Some(0), Some(1)]);
    assert!(table.dataset.times().unwrap()[0].to_string().starts_with("2024-01"));
    let row = table.dataset.features().row(1);
    let value = |name| row.get(names.iter().position(|own| own == name).unwrap());
    assert_eq!(
        ["histogram_ff", "strings_with_pdf_uri", "section_entry_bucket_0"].map(value),
        [1.0 / 256.0, 3.0, 0.0]
    );

    for record in &mut records {
        record.as_object_mut().unwrap().remove("first_submission_date");
    }
    assert!(read(format!("{}\n{}\n", records[0], records[1])).unwrap().dataset.times().is_none());
}

#[test]
fn a_faulty_record_of_2024_is_refused_with_its_line() {
    for (place, value, reason) in [
        ("/histogram", json!([1, 2]), "`histogram` has 2 counts"),
        ("/strings/string_counts", json!({ "new": 1 }), "`new`"),
        ("/general/is_pe", json!(1), "`coff`"),
    ] {
        let mut faulty = of_2024(1);
        *faulty.pointer_mut(place).unwrap() = value;
        assert_refused(
            read(format!("{}\n{faulty}\n", of_2024(0))),
            &["line 2", "EMBER2024", reason],
        );
    }
}
