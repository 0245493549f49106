//! Folders of PE files.

use std::fs;

use qmal_core::Context;
use qmal_data::{Executable, Extraction, Result, Table, TableOptions};
use tempfile::TempDir;

use crate::programs::Program;
use crate::{assert_refused, file};

const PLAIN: Program = Program { is_64_bit: false, looks_packed: false, imports: 3, link_time: 9 };
const PACKED: Program = Program { is_64_bit: true, looks_packed: true, imports: 1, link_time: 7 };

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
