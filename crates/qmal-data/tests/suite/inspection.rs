//! What is said of a table, whatever is wrong with it.

use qmal_core::Context;
use qmal_data::{ColumnKind, Inspection, TableOptions};

use crate::{assert_refused, feature_names, file, lines, names, read, read_with};

fn inspect(text: &str) -> Inspection {
    Inspection::of(file(text), &TableOptions::default(), &Context::default()).unwrap()
}

#[test]
fn kinds_repeats_times_and_leaks_are_found() {
    let found = inspect(&lines("id,seen,flag,size,same,none,note,scans,fold,label", 400, |row| {
        let (label, size) = (row % 2, if row == 7 { "?".into() } else { (row / 4).to_string() });
        let note = ["clean", "trojan"][label];
        format!(
            "{row},2020-{:02},{},{size},5,,{note},{},{},{label}",
            1 + row % 12,
            row / 2 % 2,
            9 * label,
            row % 5
        )
    }));
    let kinds: Vec<_> = found.columns.iter().map(|column| column.kind).collect();
    use ColumnKind::*;
    assert_eq!(
        kinds,
        [Id, Time, Binary, Numeric, Constant, Empty, Text, Numeric, Bookkeeping, Label]
    );
    assert_eq!((found.columns[3].missing, found.columns[3].range), (1, Some([0.0, 99.0])));
    assert_eq!((found.missing_cells, found.classes[1].rows, found.duplicate_rows), (401, 200, 0));
    assert!(found.leaks.iter().map(|leak| &leak.column).eq(["scans", "note"]));
    assert!(found.to_string().contains("2020-01 to 2020-12"));
    assert_eq!((found.malware_class.as_deref(), found.problems.len()), (Some("1"), 1));
    let problem = &found.spelled(&|setting| format!("<{}>", setting.name)).problems[0];
    assert!(problem.contains("`scans`") && problem.contains("<keep_leaks>"), "{problem}");
}

#[test]
fn what_stops_training_is_listed() {
    let found =
        inspect("a,b,seen,label\n1,2,01/02/2020,cat\n1,x,03/04/2020,dog\n1,3,03/04/2020,\n");
    for (problem, cause) in
        found.problems.iter().zip(["`x` is not a number", "`positive`", "`date_order"])
    {
        assert!(problem.contains(cause), "{problem}");
    }
    assert_eq!((found.problems.len(), found.classes.len(), found.unlabelled_rows), (3, 2, 1));
    assert_eq!((found.duplicate_rows, found.conflicting_rows, found.malware_class), (2, 2, None));
    assert_eq!(inspect("name,kind\na,b\n").problems.len(), 2);
}

#[test]
fn bookkeeping_is_left_out_unless_kept_and_may_not_leak() {
    let text = "size,hidden,VT count,label\n1,0,4,0\n2,1,9,1\n3,1,2,0\n";
    let table = read(text).unwrap();
    assert_eq!(
        (feature_names(&table), table.summary.bookkeeping_columns),
        (names("size"), names("hidden,VT count"))
    );
    let options = TableOptions {
        keep: names("vt count"),
        split: Some("hidden".into()),
        ..TableOptions::default()
    };
    let table = read_with(text, &options).unwrap();
    assert_eq!(
        (feature_names(&table), table.split.unwrap().test),
        (names("size,VT count"), vec![1, 2])
    );
    let leaky =
        lines("size,vt_count,label", 200, |row| format!("{},{},{}", row / 2, row % 2 * 9, row % 2));
    assert_refused(read(leaky), &["given away by `vt_count`"]);
}

#[test]
fn names_that_differ_only_in_unicode_form_are_one() {
    let options = TableOptions {
        label: Some("cat\u{e9}gorie".into()),
        positive: Some("infecte\u{301}".into()),
        ..TableOptions::default()
    };
    let text =
        "x,cate\u{301}gorie\n1,infect\u{e9}\n2,sain\n3,INFECTE\u{301}\n4,\u{ff49}nfecte\u{301}\n";
    let data = read_with(text, &options).unwrap().dataset;
    assert_eq!((data.classes().count(), data.labels()), (2, &[1, 0, 1, 1].map(Some)[..]));
}
