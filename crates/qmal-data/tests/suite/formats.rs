//! Every format but CSV, against the CSV file of the same table.

use std::fs;
use std::path::{Path, PathBuf};

use qmal_core::{Column, Context, Dataset};
use qmal_data::{Batch, Batches, Result, Table, TableOptions};
use tempfile::TempDir;

use crate::{assert_refused, feature_names, file, gzip, lines, read, read_with};

/// The table of `fixtures/make.py`.
const CSV: &str = "x0,x1,x2,label,seen\n0,2,-3,benign,2020-01-05\n1,0,0,malware,2020-02-01\n\
                   0,0,0,benign,2021-12-31\n1,100,7,malware,2022-03-04\n";

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn read_path(path: impl AsRef<Path>, options: &TableOptions) -> Result<Table> {
    Table::read(path, options, &Context::default())
}

fn batches(
    path: impl AsRef<Path>,
    columns: &[Column],
    options: &TableOptions,
) -> Result<Vec<Batch>> {
    Batches::open(path, columns, options, &Context::default())?.collect()
}

fn with_id(id: &str) -> TableOptions {
    TableOptions { id: Some(id.into()), ..TableOptions::default() }
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// Both training and prediction see the rows of [`CSV`].
#[track_caller]
fn assert_is_the_table(path: &Path, options: &TableOptions, has_times: bool) {
    let (found, expected) = (read_path(path, options).unwrap().dataset, read(CSV).unwrap().dataset);
    let parts = |data: &Dataset| (data.features().clone(), data.labels().to_vec());
    assert_eq!(parts(&found), parts(&expected), "{path:?}");
    assert_eq!(found.times(), expected.times().filter(|_| has_times), "{path:?}");
    let streamed = batches(path, found.columns(), &TableOptions::default()).unwrap();
    let values = streamed.iter().flat_map(|batch| batch.features.stored_values());
    assert!(values.eq(expected.features().stored_values()), "{path:?}");
}

#[test]
fn numpy_and_scipy_files_give_the_table() {
    assert_is_the_table(&fixture("plain-X.npy"), &TableOptions::default(), false);
    for name in ["stored.npz", "deflated.npz"] {
        assert_is_the_table(&fixture(name), &TableOptions::default(), true);
    }
    let options = TableOptions { labels: Some(fixture("plain-y.npy")), ..TableOptions::default() };
    for name in ["by-column.npy", "half.npy", "bytes.npy", "csr.npz", "csc.npz", "coo.npz"] {
        assert_is_the_table(&fixture(name), &options, false);
    }
}

#[test]
fn a_column_of_a_sparse_matrix_can_be_the_label() {
    let options = TableOptions { label: Some("x0".into()), ..TableOptions::default() };
    let table = read_path(fixture("csr.npz"), &options).unwrap();
    assert_eq!(table.dataset.labels(), [0, 1, 0, 1].map(Some));
    assert_refused(read_path(fixture("csr.npz"), &TableOptions::default()), &["--labels"]);
}

#[test]
fn pickled_cut_and_altered_arrays_are_refused() {
    assert_refused(
        read_path(fixture("pickled.npz"), &TableOptions::default()),
        &["`y`", "pickled"],
    );
    let options = TableOptions { label: Some("x0".into()), ..TableOptions::default() };
    let plain = fs::read(fixture("plain-X.npy")).unwrap();
    assert_refused(read_with(&plain[..plain.len() - 1], &options), &["cut short"]);
    let mut archive = fs::read(fixture("stored.npz")).unwrap();
    let hundred = archive.windows(8).position(|bytes| bytes == 100_f64.to_le_bytes()).unwrap();
    archive[hundred] = 1;
    assert_refused(read(archive), &["checksum"]);
}

#[test]
#[cfg(feature = "parquet")]
fn parquet_files_give_the_table() {
    for name in ["pandas", "zstd", "gzip", "none", "zstd-v2"] {
        assert_is_the_table(&fixture(&format!("{name}.parquet")), &TableOptions::default(), true);
    }
    let nested = fixture("nested.parquet");
    assert_refused(read_path(&nested, &TableOptions::default()), &["`calls` is nested", "--drop"]);
    let options = TableOptions { drop: vec!["calls".into()], ..TableOptions::default() };
    let table = read_path(&nested, &options).unwrap();
    assert_eq!((table.summary.missing_cells, table.dataset.labels()), (1, &[None, Some(0)][..]));
}

#[test]
#[cfg(not(feature = "parquet"))]
fn parquet_names_its_feature() {
    let result = read_path(fixture("zstd.parquet"), &TableOptions::default());
    assert_refused(result, &["`parquet` feature"]);
}

#[test]
fn libsvm_gives_the_table_however_it_is_spelled() {
    for text in [
        "0 1:2 2:-3\n1 0:1\n0\n1 0:1 1:100 2:7\n",
        "\u{feff}# made up\r\n-1 3:-3 2:2e0 # note\r\n\r\n+1\t01:1 2:0\r\n-1 \r\n+1 1:1 2:100 3:7",
        "0 20:2 4000000000:-3\r1 9:1\r0\r1 9:1 20:100 4000000000:7\r",
    ] {
        assert_is_the_table(file(text).path(), &TableOptions::default(), false);
        assert_is_the_table(file(gzip(text.as_bytes())).path(), &TableOptions::default(), false);
    }
    let table = read("1 qid:4 10:1 9:2\n9:1\n0 qid:5\n").unwrap();
    assert_eq!(feature_names(&table), ["f9", "f10"]);
    assert_eq!(table.dataset.labels(), [Some(1), None, Some(0)]);
    let options = TableOptions { id: Some("f1".into()), ..TableOptions::default() };
    assert_eq!(read_with("1 1:5 2:1\n0 1:6\n", &options).unwrap().ids.unwrap(), ["5", "6"]);
}

#[test]
fn a_fault_in_libsvm_names_its_line() {
    assert_refused(read("1 1:1\n\n0 2:x\n"), &["line 3", "`2:x`"]);
    assert_refused(read("1 1:1\n0 -2:1\n"), &["line 2", "`-2:1`"]);
    assert_refused(read("1 1:1\n0 2:1 2:3\n"), &["line 2", "`f2` has two values"]);
    assert_eq!(read("1 1:1\n0 1:inf\n").unwrap().summary.missing_cells, 1);
}

#[test]
fn a_name_that_is_never_given_is_zero_unless_all_are() {
    let columns = ["f2", "f7"].map(Column::from);
    let found = batches(file("1 2:5 3:1\n0 9:1\n"), &columns, &TableOptions::default()).unwrap();
    assert_eq!(found[0].features.stored_values(), [5.0, 0.0, 0.0, 0.0]);
    assert_refused(batches(file("1 3:1\n"), &columns, &TableOptions::default()), &["`f2`, `f7`"]);
    assert_refused(batches(file("1 2:1\n"), &columns, &with_id("sha")), &["no column `sha`"]);
}

#[test]
fn json_rows_may_be_lists_or_objects_with_their_facts_inside_or_beside() {
    let objects = r#" [{"x0": 0, "x1": 2, "x2": -3.0, "sha256": "a,]\""}, {"x0": true, "sha256": "b"},
        {"sha256": "c"}, {"x2": "7", "features": {"x1": 100}, "x0": 1, "sha256": "d"}]"#;
    let meta = r#"[{"dex_date": "2020-01-05T00:00:00", "vt_detection": 0, "added": "2019-01-01",
        "markets": ["play"], "sha256": "a,]\""}, {"dex_date": 1580515200, "added": "2019-01-02"},
        {"dex_date": "2021-12-31 00:00:00"}, {"dex_date": "2022-03-04 00:00:00"}]"#;
    for labels in
        [("apps-y.json", "[0, 1, 0, 1]"), ("apps-Y.json", r#"[[0], [1, "kuguo"], [0], [1]]"#)]
    {
        let folder = folder(&[("apps-X.json", objects), labels, ("apps-meta.json", meta)]);
        assert_is_the_table(&folder.path().join("apps-X.json"), &TableOptions::default(), true);
    }

    let inside =
        read(r#"[{"features": ["\u00e9", "a", "e\u0301"], "label": 1}, {"features": []}]"#)
            .unwrap();
    assert_eq!(inside.dataset.features().stored_values(), [1.0, 1.0, 0.0, 0.0]);
    assert_eq!(inside.dataset.labels(), [Some(0), None]);
}

#[test]
fn a_long_json_list_streams_with_the_ids_beside_it() {
    let (rows, padding) = (9_000, "],\\\"".repeat(250));
    let list = |row: &dyn Fn(usize) -> String| {
        format!("[{}]", Vec::from_iter((0..rows).map(row)).join(","))
    };
    let folder = folder(&[
        ("X.json", &list(&|row| format!(r#"["n{}", "{padding}"]"#, row % 3))),
        ("meta.json", &list(&|row| format!(r#"{{"sha256": "h{row}", "note": "{padding}"}}"#))),
    ]);
    let found = batches(folder.path().join("X.json"), &["n0".into()], &with_id("sha256")).unwrap();
    assert!(found.len() > 1);
    let values = found.iter().flat_map(|batch| batch.features.stored_values());
    let ids = found.iter().flat_map(|batch| batch.ids.clone().unwrap());
    assert!(
        values
            .copied()
            .zip(ids)
            .eq((0..rows).map(|row| (f64::from(row % 3 == 0), format!("h{row}"))))
    );
}

#[test]
fn faults_in_json_and_in_the_files_beside_it_are_named() {
    assert_refused(read(r#"[["a"], ["b", 7]]"#), &["row 2", "the name of a feature"]);
    assert_refused(read(r#"[["a"], ["b"],"#), &["row 3", "EOF"]);
    assert_refused(read(r#"[{"a": {"b": 1}}]"#), &["row 1", "limited to 3 levels"]);
    assert_refused(read("[]"), &["no rows"]);
    for (labels, count) in [("[0]", "only 1 rows"), ("[0, 1, 1]", "more than 2 rows")] {
        let folder = folder(&[("X.json", r#"[["a"], ["b"]]"#), ("y.json", labels)]);
        let result = read_path(folder.path().join("X.json"), &TableOptions::default());
        assert_refused(result, &["y.json", count, "X.json"]);
    }
}

#[test]
fn a_file_of_labels_joins_any_table_and_adds_no_feature() {
    let labels = file(lines("seen;score;Label", 4, |row| {
        let cells: Vec<_> = CSV.lines().nth(row + 1).unwrap().split(',').collect();
        format!("{};{row},5;{}", cells[4], cells[3])
    }));
    let options = TableOptions { labels: Some(labels.path().into()), ..TableOptions::default() };
    assert_is_the_table(file("x0,x1,x2\n0,2,-3\n1,0,0\n0,0,0\n1,100,7\n").path(), &options, true);
    assert_is_the_table(file(CSV.replace("malware", "benign")).path(), &options, true);
}

#[test]
fn a_million_columns_stay_sparse() {
    let row = |row: usize| {
        (0..1_000)
            .fold((row % 2).to_string(), |line, at| line + &format!(" {}:1", 1_000 * at + row))
    };
    let file = file(lines("# wide", 1_000, row));
    let data = read_path(&file, &TableOptions::default()).unwrap().dataset;
    assert_eq!((data.ncols(), data.features().stored_values().len()), (1_000_000, 1_000_000));
    assert_eq!(data.features().row(7).get(999_007), 1.0);
}

#[test]
fn a_file_of_labels_is_matched_by_a_shared_key() {
    let table = "SHA256,x\naa,1\n00,2\ncc,3\nAA,4\n";
    let joined = |labels: &str, options: TableOptions| {
        let labels = file(labels);
        read_with(table, &TableOptions { labels: Some(labels.path().into()), ..options })
    };
    let dropping = TableOptions { drop: vec!["sha256".into()], ..TableOptions::default() };
    for options in [TableOptions::default(), with_id("sha256"), dropping] {
        let found = joined("label,sha256\n0,00\n1,ee\n1,aa\n", options).unwrap();
        assert_eq!(found.dataset.labels(), [Some(1), Some(0), None, Some(1)]);
        assert_eq!(feature_names(&found), ["x"]);
    }
    let labels = |text| joined(text, TableOptions::default()).unwrap().dataset.labels().to_vec();
    assert_eq!(labels("hash,label\ncc,1\n00,0\n"), [None, Some(0), Some(1), None]);
    assert_eq!(labels("sha256,label\naa,1\n00,1\ncc,1\nAA,0\n"), [1, 1, 1, 0].map(Some));
    let refused = |labels, parts| assert_refused(joined(labels, TableOptions::default()), parts);
    refused("sha256,label\naa,1\naa,0\n", &["line 3", "`aa` has other values"][..]);
    refused("sha256,label\nee,1\n", &["its `sha256` does not match `SHA256`"]);
    refused("sha256,label,date\naa,1,2020-01-01\n00,0,\n", &["line 3", "`date`", "empty"]);
}

#[test]
fn keys_order_the_files_beside_json_in_prediction_too() {
    let facts = r#"[{"apk_name": "b", "size": 2}, {"apk_name": "a", "size": 1}]"#;
    let rows = r#"[{"apk_name": "a", "x": 5}, {"apk_name": "b", "x": 6}]"#;
    let folder = folder(&[("X.json", rows), ("meta.json", facts)]);
    let (path, columns) = (folder.path().join("X.json"), ["x", "size"].map(Column::from));
    let unnamed = batches(&path, &columns, &TableOptions::default());
    assert_refused(unnamed, &["meta.json, row 1", "`b` stands beside `a`"]);
    let labels = Some(folder.path().join("meta.json"));
    let named = batches(&path, &columns, &TableOptions { labels, ..TableOptions::default() });
    assert_eq!(named.unwrap()[0].features.stored_values(), [5.0, 1.0, 6.0, 2.0]);
}

#[test]
fn a_matrix_without_names_may_not_be_wider_than_the_model() {
    let (path, columns) = (fixture("plain-X.npy"), ["x0", "x1"].map(Column::from));
    assert_refused(batches(&path, &columns, &TableOptions::default()), &["3 columns", "`x2`"]);
    let leading = TableOptions { drop: vec!["x0".into()], ..TableOptions::default() };
    assert_refused(batches(&path, &columns, &leading), &["`x0` cannot serve both"]);
    let options = TableOptions { drop: vec!["x2".into()], ..TableOptions::default() };
    assert_eq!(batches(&path, &columns, &options).unwrap()[0].features.ncols(), 2);
}
