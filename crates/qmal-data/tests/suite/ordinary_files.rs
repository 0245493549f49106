//! Files as other tools write them, against the clean CSV file of the same table.

use std::io::Write;

use qmal_core::{Context, Seed};
use qmal_data::{Files, Result, SummaryRows, Table, TableOptions};
use rand::RngExt;
use zip::write::SimpleFileOptions;

use crate::formats::fixture;
use crate::{assert_refused, feature_names, file, gzip, lines, names, read, read_with, streamed};

const HEADER: &str = "sms,entropy,size,label";

/// Seeded rows: a flag, a fraction, a count and a label.
fn rows(count: usize) -> Vec<[String; 4]> {
    let mut rng = Seed::new(5).rng();
    let row = |row: usize| {
        let entropy = f64::from(rng.random_range(1..800)) / 100.0;
        let label = ["benign", "malware"][row % 2];
        [
            (row % 3 % 2).to_string(),
            entropy.to_string(),
            rng.random_range(1..40).to_string(),
            label.into(),
        ]
    };
    (0..count).map(row).collect()
}

fn spelled(header: &str, line: impl Fn(usize, &[String; 4]) -> String) -> String {
    let rows = rows(30);
    lines(header, rows.len(), |row| line(row, &rows[row]))
}

fn clean() -> String {
    spelled(HEADER, |_, row| row.join(","))
}

fn body() -> String {
    clean().split_once('\n').unwrap().1.into()
}

/// Training and prediction both see the clean table.
#[track_caller]
fn assert_is_clean(bytes: impl AsRef<[u8]>, options: &TableOptions) {
    let (file, expected) = (file(bytes), read(clean()).unwrap().dataset);
    let found = Table::read(&file, options, &Context::default()).unwrap().dataset;
    assert_eq!((found.features(), found.labels()), (expected.features(), expected.labels()));
    assert_eq!(
        streamed(&file, found.columns(), options).unwrap(),
        expected.features().stored_values()
    );
}

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_first_row_of_data_is_refused_unless_the_option_says_so() {
    let hash = "ab".repeat(16);
    for text in [
        body(),
        "0,1,2,benign\n1,0,5,benign\n".into(),
        "malware,0.5,?\nbenign,2,7\n".into(),
        "app.exe,2(1),3,4,benign\nb.exe,1,1,1,benign\n".into(),
        format!("{hash},malware\n{hash},benign\n"),
    ] {
        assert_refused(read(text), &["line 1", "--header no", "--header yes"]);
    }
    let table = read_with(body(), &TableOptions { header: Some(false), ..TableOptions::default() })
        .unwrap();
    assert_eq!(table.dataset.features(), read(clean()).unwrap().dataset.features());
    assert_eq!(
        (feature_names(&table), table.summary.label),
        (names("x0,x1,x2"), Some("x3".into()))
    );

    for header in ["0,1,2,kind", "101,205,307,label", "size,2019,entropy,malware"] {
        assert_is_clean(format!("{header}\n{}", body()), &TableOptions::default());
    }
    let numbers = format!("7,5,9,kind\n{}", body());
    assert_refused(read(&numbers), &["--header yes"]);
    assert_is_clean(numbers, &TableOptions { header: Some(true), ..TableOptions::default() });
}

#[test]
fn other_layouts_give_the_clean_table() {
    let quoted = |cells: &[String]| format!("\"{}\"", cells.join("\" \""));
    for text in [
        format!("{HEADER}\n{}", clean()),
        spelled(HEADER, |row, cells| {
            format!("{}{}", ["", "\u{feff}\"sms\",entropy,size,label\n"][row % 2], cells.join(","))
        }),
        spelled(HEADER, |row, cells| format!("{},{}", 3 * row + 1, cells.join(","))),
        spelled(&quoted(&names(HEADER)), |row, cells| format!("\"app {row}\" {}", quoted(cells))),
        spelled("", |_, [a, b, c, label]| {
            format!(r#"{{"sms":{a},"entropy":{b},"size":{c},"label":"{label}"}}"#)
        }),
        spelled("", |row, [a, b, c, _]| format!("{} 1:{a} 2:{b} 3:{c} -1", [-1, 1][row % 2])),
    ] {
        assert_is_clean(text, &TableOptions::default());
    }
    let lists = file("[\"a\", \"b\"]\n[\"b\"]\n");
    let table =
        Table::read_unlabelled(lists, &TableOptions::default(), &Context::default()).unwrap();
    assert_eq!(table.dataset.features().stored_values(), [1.0, 1.0, 0.0, 1.0]);
    assert_refused(read("{\"a\": 1}\n\n{\"a\": }\n"), &["line 3", "JSON"]);
    assert_refused(read("// note\n{\"a\": 1, \"label\": 0}\n"), &["line 1", "JSON Lines"]);
    assert_eq!(read("-1 -1\n1 2:5 -1\n").unwrap().dataset.features().stored_values(), [0.0, 5.0]);
    // A header that lacks a name is not R's.
    assert_refused(read("name,label\na,1,0\nb,2,1\n"), &["line 2", "3 cells"]);
}

#[test]
fn dense_and_sparse_arff_give_the_clean_table() {
    let header = "% a, b\n@RELATION 'made up'\n\n@attribute sms {0,1}\n@ATTRIBUTE\t\"entropy\" REAL % note\n\
                  @attribute 'size, in \\'kB\\'' integer\n@attribute label{'benign', malware}\n@DATA\n% rows";
    let dense = spelled(header, |_, [a, b, c, label]| format!("{a}, {b},{c},'{label}'"));
    let sparse = spelled(header, |_, [a, b, c, label]| {
        format!("{{0 {a}, 1 {b},2 {c}, 3 {label}}}").replace("0 0, ", "").replace(", 3 benign", "")
    });
    for text in [&dense, &sparse, &sparse.replace('\n', "\r\n")] {
        assert_is_clean(text, &TableOptions::default());
    }
    assert_eq!(feature_names(&read(&dense).unwrap())[2], "size, in 'kB'");
    assert_eq!(read(format!("{dense}?,1,1,?\n")).unwrap().summary.missing_cells, 1);
    for (row, cause) in [
        ("1,2,benign", "3 cells"),
        ("{2 1, 1 1}", "rising index"),
        ("{4 1}", "below 4"),
        ("1,1,1,benign,{5}", "weight"),
        ("1,1,1,'x", "quote"),
    ] {
        assert_refused(read(format!("{dense}{row}\n")), &["line 40", cause]);
    }
    assert_refused(read("@relation r\n@attribute bag relational\n"), &["line 2", "bag"]);
    assert_refused(read("@relation r\n@attribute a real\n"), &["@data"]);
}

#[test]
fn every_compression_is_read_to_the_end_and_checked() {
    let table = "x,label\n1.5,malware\n0,benign\n";
    for name in ["table.csv.bz2", "table.csv.xz", "table.csv.zst"] {
        let packed = std::fs::read(fixture(name)).unwrap();
        assert_eq!(read(&packed).unwrap(), read(table).unwrap(), "{name}");
        assert_eq!(read(packed.repeat(2)).unwrap(), read(table.repeat(2)).unwrap(), "{name}");
        assert_refused(read(&packed[..packed.len() - 5]), &["cannot read"]);
        let mut altered = packed.clone();
        altered[packed.len() / 2] ^= 1;
        assert_refused(read(altered), &["cannot read"]);
    }
    assert_eq!(feature_names(&read("BZ,label\n1,0\n").unwrap()), ["BZ"]);
    let npz = std::fs::read(fixture("deflated.npz")).unwrap();
    assert_eq!(read(gzip(&npz)).unwrap(), read(npz).unwrap());
}

#[test]
fn a_zip_archive_of_one_table_is_that_table() {
    let (clean, plain) = (clean(), TableOptions::default());
    assert_is_clean(
        zipped(&[("d/apps.csv", clean.as_bytes()), ("__MACOSX/d/._apps.csv", b"x")]),
        &plain,
    );
    assert_is_clean(zipped(&[("apps.csv.gz", &gzip(clean.as_bytes()))]), &plain);
    assert_refused(read(zipped(&[("a.csv", b"x"), ("b.csv", b"y")])), &["`a.csv`, `b.csv`"]);
}

#[test]
fn an_encoding_is_named_and_never_guessed() {
    let bytes = b"gr\xf6\xdfe,label\n1,0\n";
    assert_refused(read(bytes), &["line 1", "--encoding"]);
    let with = |name: &str| TableOptions {
        encoding: Some(name.parse().unwrap()),
        ..TableOptions::default()
    };
    assert_eq!(feature_names(&read_with(bytes, &with("latin-1")).unwrap()), ["größe"]);
    assert_eq!(
        feature_names(&read_with("\u{feff}größe,label\n1,0\n", &with("gbk")).unwrap()),
        ["größe"]
    );
    assert_refused(read_with(bytes, &with("utf-8")), &["line 1", "UTF-8"]);
}

#[test]
fn a_git_lfs_pointer_is_named() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";
    assert_refused(read(pointer), &["Git LFS pointer"]);
}

#[test]
fn an_infinity_is_missing_and_so_is_a_word_on_request() {
    let with = |cell: &str| format!("x,label\n{cell},0\n2,1\n3,1\n");
    let coerce = TableOptions { coerce: true, ..TableOptions::default() };
    for (cell, options) in [
        ("inf", &TableOptions::default()),
        ("-Infinity", &coerce),
        ("1e999", &coerce),
        ("2(1)", &coerce),
    ] {
        let table = read_with(with(cell), options).unwrap();
        assert_eq!(
            (table.summary.missing_cells, table.summary.hash),
            (1, read(with("?")).unwrap().summary.hash)
        );
        assert_eq!(
            format!("{:?}", streamed(file(with(cell)), &["x".into()], options).unwrap()),
            "[NaN, 2.0, 3.0]"
        );
    }
    assert_refused(read(with("2(1)")), &["line 2", "`2(1)`", "--coerce"]);
    assert_refused(
        streamed(file(with("2(1)")), &["x".into()], &TableOptions::default()),
        &["--coerce"],
    );
    assert_refused(read_with(with("\"1,234\""), &coerce), &["--decimal"]);
}

#[test]
fn rows_of_units_or_totals_are_refused_or_skipped() {
    let sum =
        |column: usize| rows(30).iter().map(|row| row[column].parse::<f64>().unwrap()).sum::<f64>();
    let sums = format!("{},{:.2},{}", sum(0), sum(1), sum(2));
    let under_header = |row: &str| format!("{HEADER}\n{row}\n{}", body());
    let skip = TableOptions { summary_rows: SummaryRows::Skip, ..TableOptions::default() };
    let columns = read(clean()).unwrap().dataset.columns().to_vec();
    for (text, line) in [
        (under_header("-,-,-,"), "line 2"),
        (under_header(",bits,kB,class"), "line 2"),
        (under_header(&format!("{sums},Total")), "line 2"),
        (format!("{}{sums},Summe\n", clean()), "line 32"),
        (format!("{}{sums},\n\n,,,\n", clean()), "line 32"),
        (format!("{},,30,TOTAL:\n", clean()), "line 32"),
        (format!("{}{sums},\nAverage,4,20,\n", clean()), "line 33"),
    ] {
        assert_refused(read(&text), &[line, "--summary-rows skip"]);
        assert_refused(streamed(file(&text), &columns, &TableOptions::default()), &[line]);
        assert_is_clean(text, &skip);
    }
    let keep = TableOptions { summary_rows: SummaryRows::Keep, ..TableOptions::default() };
    assert_eq!(
        read_with(format!("{}{sums},benign\n", clean()), &keep).unwrap().dataset.nrows(),
        31
    );
    assert_eq!(read(under_header("-,-,-,benign")).unwrap().dataset.nrows(), 31);
}

#[test]
fn totals_are_found_after_many_batches() {
    let (count, padding) = (12_000, "x".repeat(1_000));
    let text = lines("note,n", count, |row| format!("{padding},{}", 2 + row % 2)) + ",30000\n";
    assert_refused(streamed(file(&text), &["n".into()], &TableOptions::default()), &["line 12002"]);
    let skip = TableOptions { summary_rows: SummaryRows::Skip, ..TableOptions::default() };
    assert_eq!(streamed(file(&text), &["n".into()], &skip).unwrap().len(), count);
}

fn stacked(texts: &[&str], options: &TableOptions) -> Result<Table> {
    let files: Vec<_> = texts.iter().map(file).collect();
    let paths = Files::new(files.iter().map(|file| file.path()));
    let table = Table::read(&paths, options, &Context::default())?;
    let values = streamed(&paths, table.dataset.columns(), &TableOptions::default())?;
    assert_eq!(values, table.dataset.features().stored_values());
    Ok(table)
}

#[test]
fn several_files_are_one_table() {
    let plain = TableOptions::default();
    let parts =
        ["a,b,label\n1,2.5,0\n", "Label;B;a\n1;4,5;3\n", "a,b,label\n", "{\"b\": 6, \"label\": 1}"];
    let whole = read("a,b,label\n1,2.5,0\n3,4.5,1\n0,6,1\n").unwrap();
    assert_eq!(stacked(&parts, &plain).unwrap(), whole);
    assert_eq!(
        stacked(&["1 3:1\n", "0 1:2 3:4\n"], &plain).unwrap(),
        read("1 3:1\n0 1:2 3:4\n").unwrap()
    );

    let unequal = [parts[0], "a,b,c,label\n1,2,3,1\n"];
    assert_refused(stacked(&unequal, &plain), &["lacks `c`", "--drop"]);
    assert_eq!(
        stacked(&unequal, &TableOptions { drop: names("c"), ..plain.clone() })
            .unwrap()
            .dataset
            .ncols(),
        2
    );
    assert_refused(stacked(&[], &plain), &["no file"]);

    let (first, second) = (file("x,label\n1,0\n2,1\n"), file("x,label\n\n3,0\noops,1\n"));
    let result =
        Table::read(Files::new([first.path(), second.path()]), &plain, &Context::default());
    assert_refused(result, &[&format!("{}, line 4", second.path().display())]);

    let labels = file("label,name\n1,b\n0,a\n");
    let options = TableOptions { labels: Some(labels.path().into()), ..plain };
    let joined = stacked(&["app,x\na,1\n", "x,app\n2,b\n"], &options).unwrap();
    assert_eq!(joined.dataset.labels(), [Some(0), Some(1)]);
}
