//! Which columns become features, labels and the rest.

use qmal_core::Context;
use qmal_core::split::Split;
use qmal_data::{Table, TableOptions};

use crate::{assert_refused, feature_names, file, lines, names, read, read_with};

#[test]
fn options_give_columns_their_roles() {
    let text = "sha,Size,packer,vendor,Set,junk,note,kind\n\
                a,1,UPX,x,train,?!,hi,evil\nb,2,upx,x,TEST,3,ho,fine\nc,3,,,train,4,ha,\nd,4,none,,test,5,he,Evil\n";
    let options = TableOptions {
        label: Some(" KIND".into()),
        positive: Some("evil".into()),
        id: Some("sha".into()),
        group: Some("vendor".into()),
        split: Some("set".into()),
        categorical: names("packer"),
        drop: names("junk"),
        ..TableOptions::default()
    };
    let table = read_with(text, &options).unwrap();
    assert_eq!(feature_names(&table), ["Size", "packer=none", "packer=UPX"]);
    assert_eq!(
        table.dataset.features().stored_values(),
        [1., 0., 1., 2., 0., 1., 3., 0., 0., 4., 1., 0.]
    );
    assert_eq!(table.dataset.labels(), [Some(1), Some(0), None, Some(1)]);
    assert_eq!(table.dataset.groups().unwrap(), [0, 0, 1, 2]);
    assert_eq!(table.ids.unwrap(), ["a", "b", "c", "d"]);
    assert_eq!(table.split.unwrap(), Split { train: vec![0, 2], test: vec![1, 3] });
    assert_eq!((table.summary.text_columns, table.summary.missing_cells), (names("note"), 1));

    assert_refused(
        read_with(text.replace("TEST", "dev"), &options),
        &["line 3", "`dev`", "--split"],
    );
    assert_refused(
        read_with(text, &TableOptions { positive: None, ..options.clone() }),
        &["`fine`", "--positive"],
    );
    assert_refused(
        read_with(text, &TableOptions { keep: names("junk"), ..options }),
        &["--drop and --keep"],
    );
}

#[test]
fn unknown_columns_list_the_choices() {
    let options = TableOptions { drop: names("entropi"), ..TableOptions::default() };
    assert_refused(
        read_with("a,b,label\n1,2,0\n", &options),
        &["`entropi` for --drop", "`a`, `b`, `label`"],
    );
    let wide: String = (0..100).map(|column| format!("f{column},")).collect();
    assert_refused(read_with(format!("{wide}entropy,label\n"), &options), &["from `entropy`, "]);
    assert_refused(read("a,b\n1,2\n"), &["--label", "`a`, `b`"]);
    assert_refused(read("a,class,label\n1,0,1\n"), &["--label", "from `class`, `label`"]);
}

#[test]
fn spellings_of_a_label_are_one_class() {
    let table = read("x,family,Label\n5,a,1\n6,b,1.0\n7,c,0.0\n8,d,NA\n").unwrap();
    assert_eq!(table.dataset.classes().names(), ["0", "1"]);
    assert_eq!(table.dataset.labels(), [Some(1), Some(1), Some(0), None]);
}

#[test]
fn zero_is_malware_in_a_column_that_flags_goodware() {
    assert_eq!(read("x,legitimate\n5,1\n6,0\n").unwrap().dataset.classes().names(), ["1", "0"]);
}

#[test]
fn a_word_among_numbers_is_refused() {
    assert_refused(read("x,label\noops,0\n1,1\n0,0\n"), &["line 2", "`x`", "`oops`", "--drop"]);
    assert_refused(read("x,label\nword,0\n"), &["no column of numbers"]);
}

#[test]
fn row_numbers_and_hashes_are_left_out_unless_kept() {
    let text = lines("n,ID,file_hash,md5,size,label", 50, |row| {
        let md5 = if row == 0 { "123e4567".into() } else { format!("ab{row}") };
        format!("{},{},{},{md5},{},{}", row * 7 % 50, row / 2, row * 1_000_003, row * row, row % 2)
    });
    let table = read(&text).unwrap();
    assert_eq!(feature_names(&table), ["size"]);
    assert_eq!(table.summary.identifier_columns, ["n", "ID", "file_hash"]);
    assert_eq!(table.summary.text_columns, ["md5"]);
    let options = TableOptions { keep: names("n"), ..TableOptions::default() };
    assert_eq!(feature_names(&read_with(&text, &options).unwrap()), ["n", "size"]);
}

#[test]
fn repeated_names_stay_apart() {
    assert_eq!(feature_names(&read("a,A,a,label\n1,2,3,0\n").unwrap()), ["a", "A", "a.1"]);
}

#[test]
fn an_unlabelled_read_sets_any_label_aside() {
    for text in ["a,b\n1,2\n3,4\n", "a,class,b\n1,1,2\n3,2,4\n"] {
        let table =
            Table::read_unlabelled(file(text), &TableOptions::default(), &Context::default())
                .unwrap();
        assert_eq!(table.dataset.features().stored_values(), [1.0, 2.0, 3.0, 4.0]);
    }
}

#[test]
fn a_large_table_of_zeros_is_sparse() {
    let width = 5_000;
    let header: String = (0..width).map(|column| format!("f{column},")).collect();
    let text = lines(&format!("kind,{header}label"), 1_000, |row| {
        format!("k{},{}3,{}{}", row % 3, "0,".repeat(row), "0,".repeat(width - 1 - row), row % 2)
    });
    let table =
        read_with(text, &TableOptions { categorical: names("kind"), ..TableOptions::default() })
            .unwrap();
    assert!(table.dataset.features().as_sparse().is_some());
    for (row, values) in table.dataset.features().rows().enumerate() {
        assert_eq!(values.non_zeros().collect::<Vec<_>>(), [(row, 3.0), (width + row % 3, 1.0)]);
    }
}

#[test]
fn a_stray_third_label_is_no_class() {
    let labels = |cells: [&str; 3]| {
        let table = read(lines("x,label", 3, |row| format!("{row},{}", cells[row])));
        table.unwrap().dataset.labels().to_vec()
    };
    assert_eq!(labels(["malware", "Unknown", "benign"]), [Some(1), None, Some(0)]);
    assert_eq!(labels(["-1", "2", "3"]), [Some(0), Some(1), Some(2)]);

    let with = |rare: &'static str| {
        let name = |row: usize| if row == 9 { rare } else { ["benign", "malware"][row % 2] };
        read(lines("x,label", 40, |row| format!("{},{}", row % 3, name(row))))
    };
    assert_refused(with("malwre"), &["line 11", "`malwre`", "`malware`"]);
    assert_refused(with("<b>benign</b>"), &["line 11", "beside `benign`"]);
    assert_eq!(with("adware").unwrap().dataset.classes().count(), 3);
}

#[test]
fn another_label_column_is_no_feature() {
    let options = TableOptions { label: Some("verdict".into()), ..TableOptions::default() };
    let table = read_with("x,label,verdict\n5,0,0\n6,1,1\n", &options).unwrap();
    assert_eq!(
        (feature_names(&table), table.summary.bookkeeping_columns),
        (names("x"), names("label"))
    );
}
