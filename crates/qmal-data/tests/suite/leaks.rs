//! Columns that give the label away.

use qmal_core::metrics::roc_auc;
use qmal_core::{Audit, Seed};
use qmal_data::{Error, Result, Table, TableOptions};
use rand::RngExt;

use crate::{assert_refused, lines, names, read, read_with};

fn leaks(result: Result<Table>) -> Vec<String> {
    match result {
        Err(Error::Leak { cause, .. }) => cause.leaks.into_iter().map(|leak| leak.column).collect(),
        other => other.map(|_| Vec::new()).unwrap(),
    }
}

fn two_classes(rows: usize) -> String {
    lines("up,down,gap,near,noise,label", rows, |row| {
        let class = row % 2;
        let near = if row % 25 == 0 { 1 - class } else { class };
        format!(
            "{class},{},{},{near},{},{class}",
            9 - 5 * class + row % 3,
            ["", "4"][class],
            row % 7
        )
    })
}

#[test]
fn leaks_in_either_direction_or_by_absence_stop_the_read() {
    assert_eq!(leaks(read(two_classes(200))), ["up", "down", "gap"]);
    assert_refused(
        read(two_classes(200)),
        &["`up`", "`down`", "--drop", "--keep", "suspect: `near`"],
    );
    assert!(leaks(read(two_classes(199))).is_empty());
}

#[test]
fn a_dropped_leak_is_gone_and_a_kept_one_is_listed() {
    let options =
        TableOptions { drop: names("up,gap"), keep: names("down"), ..TableOptions::default() };
    let suspects = read_with(two_classes(200), &options).unwrap().summary.suspects;
    let listed: Vec<_> = suspects.iter().map(ToString::to_string).collect();
    assert_eq!(listed, ["`down` (ROC-AUC 1.000 alone)", "`near` (ROC-AUC 0.960 alone)"]);
}

#[test]
fn what_is_kept_passes_every_later_audit() {
    let by_name = TableOptions { keep: names("UP,down,gap"), ..TableOptions::default() };
    for options in [by_name, TableOptions { keep_leaks: true, ..TableOptions::default() }] {
        let data = read_with(two_classes(400), &options).unwrap().dataset;
        let audit = Audit::of(&data.select_rows(&Vec::from_iter(0..300)));
        assert_eq!((data.ncols(), audit.leaks.len(), audit.suspects.len()), (5, 0, 4));
    }
}

#[test]
fn a_second_label_may_tell_goodware_from_the_families_but_a_feature_may_not() {
    let with_flag = |name: &str| {
        lines(&format!("{name},size,family"), 300, |row| {
            let family = ["benign", "zbot", "benign", "emotet"][row % 4];
            format!("{},{},{family}", row % 2, row % 7)
        })
    };
    let options = TableOptions { label: Some("family".into()), ..TableOptions::default() };
    assert_eq!(leaks(read_with(with_flag("is_bad"), &options)), ["is_bad"]);
    assert!(leaks(read_with(with_flag("label"), &options)).is_empty());
}

#[test]
fn the_figure_is_the_roc_auc_of_all_rows() {
    let mut rng = Seed::new(2).rng();
    let mut draw = |malware: bool| f64::from(rng.random_range(-6..4) + 7 * i32::from(malware));
    let rows: Vec<_> = (0..5_000).map(|row| (draw(row % 9 == 0), row % 9 == 0)).collect();
    let table =
        read(lines("x,label", rows.len(), |row| format!("{},{}", rows[row].0, rows[row].1)))
            .unwrap();
    assert!((table.summary.suspects[0].roc_auc - roc_auc(rows).unwrap()).abs() < 1e-12);
}

#[test]
fn codes_and_categories_leak_many_classes_but_distinct_names_do_not() {
    let text = lines("code,one,alias,name,label", 600, |row| {
        let class = row % 6;
        format!("{},{},a{class},n{row},c{class}", class * 5 % 6, u8::from(class == 0))
    });
    let options = TableOptions { categorical: names("alias,name"), ..TableOptions::default() };
    let mut found = leaks(read_with(text, &options));
    found.sort();
    assert_eq!(found, ["alias", "code"]);
}
