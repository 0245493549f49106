//! Which column is the label, what its values mean, and how a file of labels is joined.

use qmal_data::{Result, Table, TableOptions};

use crate::{assert_refused, feature_names, file, lines, names, read, read_with};

const ROWS: usize = 40;

fn classes(table: &Table) -> &[String] {
    table.dataset.classes().names()
}

#[test]
fn a_flag_for_goodware_is_turned_round_and_a_doubtful_one_is_refused() {
    assert_eq!(classes(&read("x,is_goodware\n5,1\n6,0\n").unwrap()), ["1", "0"]);
    let options = TableOptions { label: Some("not_malware".into()), ..TableOptions::default() };
    assert_refused(
        read_with("x,not_malware\n5,1\n6,0\n", &options),
        &["`not_malware`", "--positive"],
    );
}

#[test]
fn minus_one_zero_and_one_are_read_as_the_option_says() {
    for text in ["x,label\n5,-1\n6,0\n7,1.0\n", "-1 1:5\n0 1:6\n+1 1:7\n"] {
        assert_refused(read(text), &["--unlabelled -1", "--unlabelled 0", "--unlabelled none"]);
        for (value, labels) in [
            ("-1", [None, Some(0), Some(1)]),
            ("0", [Some(0), None, Some(1)]),
            ("none", [Some(0), Some(1), Some(2)]),
        ] {
            let options = TableOptions { unlabelled: value.into(), ..TableOptions::default() };
            assert_eq!(read_with(text, &options).unwrap().dataset.labels(), labels);
        }
    }
}

#[test]
fn the_only_column_of_benign_and_malware_is_the_label() {
    let table =
        read("x,signed,packer,Kind\n5,yes,UPX,Malicious\n6,no,none,benign\n7,no,UPX,\n").unwrap();
    assert_eq!(table.summary.label.as_deref(), Some("Kind"));
    assert_eq!(table.dataset.labels(), [Some(1), Some(0), None]);
    assert_eq!(
        (feature_names(&table), table.summary.text_columns),
        (names("x,signed"), names("packer"))
    );
    assert_refused(
        read("x,a,b\n5,malware,clean\n6,benign,infected\n"),
        &["--label", "from `a`, `b`,"],
    );
    assert_refused(read("x,rating\n5,good\n6,bad\n"), &["--label"]);
}

#[test]
fn class_names_cannot_steer_a_terminal() {
    let text = "x,label\n5,a\u{1b}[2Jb\n6,c\u{9b}1md\n";
    assert_refused(read(text), &["`a\u{fffd}[2Jb`", "`c\u{fffd}1md`"]);
    let table = read(format!("{text}7,e\n")).unwrap();
    assert!(!classes(&table).concat().contains(char::is_control));
}

/// A table of `key(row)` under `name`, and a file of labels under `other` for the rows in `order`.
fn joined(
    [name, other]: [&str; 2],
    [key, other_key]: [fn(usize) -> String; 2],
    order: fn(usize) -> usize,
    options: TableOptions,
) -> Result<Table> {
    let table = lines(&format!("{name},x"), ROWS, |row| format!("{},{}", key(row), row % 7));
    let label = |row| format!("{},{}", other_key(order(row)), u8::from(order(row) < 10));
    let labels = file(lines(&format!("{other},label"), ROWS, label));
    read_with(table, &TableOptions { labels: Some(labels.path().into()), ..options })
}

#[track_caller]
fn assert_joined(table: Result<Table>) {
    let expected: Vec<_> = (0..ROWS).map(|row| Some(usize::from(row < 10))).collect();
    assert_eq!(table.unwrap().dataset.labels(), expected);
}

#[test]
fn labels_are_joined_by_values_that_both_files_have() {
    let (plain, shuffled) = (TableOptions::default, |row| row * 7 % ROWS);
    let hash: fn(usize) -> String = |row| match row {
        // These two look like numbers.
        0 => format!("{}e12", "7".repeat(29)),
        1 => format!("77e{}", "1".repeat(29)),
        _ => format!("{:032x}", u128::MAX / 1_001 * row as u128),
    };
    assert_joined(joined(["sha256", "id"], [hash, hash], shuffled, plain()));
    assert_joined(joined(
        ["Probe", "muestra"],
        [|row| format!("a{row}"), |row| format!("A{row}")],
        shuffled,
        plain(),
    ));
    assert_joined(joined(["nr", "key"], [|row| (row * 1_000).to_string(); 2], shuffled, plain()));
    assert_joined(joined(["nr", "key"], [|row| row.to_string(); 2], shuffled, plain()));
    assert_joined(joined(
        ["md5", "id"],
        [hash, hash],
        shuffled,
        TableOptions { drop: names("md5"), ..plain() },
    ));
}

#[test]
fn keys_that_do_not_match_need_the_option_to_go_by_order() {
    let (plain, same) = (TableOptions::default, |row| row);
    let unlike: [fn(usize) -> String; 2] = [|row| format!("a{row}"), |row| format!("a{row}.apk")];
    assert_refused(
        joined(["app", "file"], unlike, same, plain()),
        &["`app`", "`file`", "--labels-in-order"],
    );
    assert_joined(joined(
        ["app", "file"],
        unlike,
        same,
        TableOptions { labels_in_order: true, ..plain() },
    ));
    // Row numbers from 0 and from 1 are no keys, and an index that only one file kept may be none.
    assert_joined(joined(
        ["n", "id"],
        [|row| row.to_string(), |row| (row + 1).to_string()],
        same,
        plain(),
    ));
    let one_reset = joined(
        ["", ""],
        [|row| (row * 7 % ROWS).to_string(), |row| row.to_string()],
        same,
        plain(),
    );
    assert_refused(one_reset, &["--id", "--labels-in-order"]);
}
