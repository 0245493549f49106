//! PE files, EMBER's records of them, and folders of them.

use std::fs;

use qmal_core::Context;
use qmal_data::{Executable, Extraction, Result, Table, TableOptions};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::programs::Program;
use crate::{assert_refused, file, read};

pub(crate) const PLAIN: Program =
    Program { is_64_bit: false, looks_packed: false, imports: 3, link_time: 9 };
const PACKED: Program = Program { is_64_bit: true, looks_packed: true, imports: 1, link_time: 7 };

fn feature(bytes: &[u8], name: &str) -> f64 {
    let at = Executable::feature_names().iter().position(|found| *found == name).unwrap();
    Executable::parse("a.exe", bytes).unwrap().features[at]
}

/// [`PLAIN`] in EMBER's layout of 2017.
pub(crate) fn ember_record(label: i8) -> Value {
    let measured = |name| feature(&PLAIN.bytes(), name);
    json!({
        "sha256": "ab", "appeared": "2017-03", "label": label, "histogram": [1, 2], "exports": [],
        "imports": { "KERNEL32.dll": ["A", "B", "C"] },
        "strings": {
            "numstrings": 4, "avlength": 11.75, "printables": 47, "printabledist": [0], "paths": 1,
            "entropy": measured("strings_entropy"), "urls": 1, "registry": 0, "MZ": 1,
        },
        "general": {
            "size": 1536, "vsize": 12288, "has_debug": 0, "exports": 0, "imports": 3, "symbols": 0,
            "has_relocations": 0, "has_resources": 0, "has_signature": 0, "has_tls": 0,
        },
        "header": {
            "coff": { "timestamp": 9, "machine": "I386", "characteristics": ["DLL", "EXECUTABLE_IMAGE"] },
            "optional": {
                "subsystem": "WINDOWS_CUI", "dll_characteristics": ["NX_COMPAT"], "magic": "PE32",
                "major_image_version": 0, "minor_image_version": 0, "major_linker_version": 14,
                "minor_linker_version": 2, "major_operating_system_version": 0,
                "minor_operating_system_version": 0, "major_subsystem_version": 0,
                "minor_subsystem_version": 0, "sizeof_code": 512, "sizeof_headers": 512,
                "sizeof_heap_commit": 0,
            },
        },
        "section": { "entry": ".text", "sections": [
            { "name": ".text", "size": 512, "vsize": 512, "entropy": -0.0, "props": ["CNT_CODE", "MEM_EXECUTE", "MEM_READ"] },
            { "name": ".idata", "size": 512, "vsize": 512, "entropy": measured("greatest_section_entropy"), "props": ["MEM_READ"] },
        ] },
    })
}

#[test]
fn a_file_and_its_ember_record_have_the_same_features() {
    let mut of_2018 = ember_record(1);
    of_2018["avclass"] = json!("zbot");
    of_2018["datadirectories"] =
        (0..15).map(|at| json!({ "size": if at == 1 { 40 } else { 0 } })).collect();
    let table = read(format!("{}\r\n\n{of_2018}\n{}", ember_record(0), ember_record(-1))).unwrap();
    let expected = Executable::parse("a.exe", &PLAIN.bytes()).unwrap().features;
    for (at, name) in Executable::feature_names().iter().enumerate() {
        assert_eq!(table.dataset.features().row(1).get(at), expected[at], "{name}");
    }
    assert_eq!(table.dataset.labels(), [Some(0), Some(1), None]);
    assert_eq!(table.dataset.times().unwrap()[0].to_string(), "2017-03");
    assert_eq!(table.summary.missing_cells, 2 * 15);
    assert_refused(
        read(format!("{of_2018}\n{{\"label\": 1}}\n")),
        &["line 2", "EMBER", "`general`"],
    );
}

#[test]
fn a_packed_look_shows_in_the_features() {
    for (name, value) in [
        ("is_64_bit", 1.0),
        ("machine_amd64", 1.0),
        ("num_imports", 1.0),
        ("entry_section_entropy", 8.0),
        ("entry_section_is_text", 0.0),
        ("writable_code_sections", 1.0),
    ] {
        assert_eq!(feature(&PACKED.bytes(), name), value, "{name}");
    }
}

#[test]
fn a_damaged_import_table_is_a_missing_cell_and_a_damaged_header_an_error() {
    assert!(feature(&PLAIN.bytes()[..0x408], "num_imports").is_nan());
    assert_refused(
        Executable::parse("a.exe", &PLAIN.bytes()[..0x100]),
        &["a.exe", "not a readable PE"],
    );
}

fn samples() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("deep")).unwrap();
    for (name, bytes) in [
        ("a.exe", PLAIN.bytes()),
        ("copy", PLAIN.bytes()),
        ("cut.exe", b"MZ".into()),
        ("deep/b.exe", PACKED.bytes()),
        ("deep/copy", Program { link_time: 1, ..PLAIN }.bytes()),
        ("notes.txt", b"text".into()),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

fn extract(folder: &TempDir, labels: &str) -> Result<Extraction> {
    Extraction::of(folder, Some(file(labels).path()), &Context::default())
}

#[test]
fn labels_find_their_files_by_hash_path_or_name() {
    let (folder, hash) = (samples(), Executable::parse("", &PACKED.bytes()).unwrap().sha256);
    for (column, plain, packed) in [
        ("File", "a.exe", "b.exe"),
        ("path", "./copy", "deep\\b.exe"),
        ("SHA-256", "a.exe", &hash.to_uppercase()),
    ] {
        let text =
            format!("{column};Class\n{plain};=good\n{packed};bad\ngone.exe;bad\nnotes.txt;\n");
        let found = extract(&folder, &text).unwrap();
        let labels: Vec<_> = found.rows().map(|(.., label)| label).collect();
        assert_eq!(labels, [Some("=good"), Some("=good"), Some("bad"), None]);
        assert_eq!(found.unmatched_labels, ["gone.exe"]);
        assert!(
            found
                .skipped
                .iter()
                .map(|file| file.path.file_name().unwrap())
                .eq(["cut.exe", "notes.txt"])
        );

        let written = file("");
        found.write_csv(&written).unwrap();
        let table = Table::read(&written, &TableOptions::default(), &Context::default()).unwrap();
        assert_eq!(table.dataset.classes().names(), ["'=good", "bad"]);
        assert_eq!(table.dataset.ncols(), Executable::feature_names().len());
    }
}

#[test]
fn labels_that_contradict_or_name_no_column_are_refused() {
    let folder = samples();
    let by_either = extract(&folder, "sha256,file,label\n,a.exe,1\n").unwrap();
    assert_eq!(by_either.rows().next().unwrap().2, Some("1"));
    assert_refused(extract(&folder, "file,label\n,1\n"), &["line 2", "names no file"]);
    assert_refused(extract(&folder, "file,label\na.exe,1\ncopy,0\n"), &["line 3", "another label"]);
    assert_refused(
        extract(&folder, "a.exe,malware\nb.exe,benign\n"),
        &["header needs", "`sha256`"],
    );
    fs::copy(folder.path().join("deep/copy"), folder.path().join("deep/a.exe")).unwrap();
    fs::create_dir(folder.path().join("top")).unwrap();
    fs::rename(folder.path().join("a.exe"), folder.path().join("top/a.exe")).unwrap();
    assert_refused(
        extract(&folder, "file,label\na.exe,1\n"),
        &["line 2", "several different files"],
    );
}
