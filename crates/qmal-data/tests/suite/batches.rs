//! Reading a model's columns.

use qmal_core::{Column, Context};
use qmal_data::{Batch, Batches, Result, TableOptions};

use crate::{assert_refused, file, lines};

fn batches(text: &str, columns: &[Column], id: Option<&str>) -> Result<Vec<Batch>> {
    let options = TableOptions { id: id.map(String::from), ..TableOptions::default() };
    let file = file(text);
    Batches::open(&file, columns, &options, &Context::default())?.collect()
}

#[test]
fn columns_are_found_by_name_and_levels_by_value() {
    let columns = [
        Column::indicator("packer", "UPX"),
        "b".into(),
        Column::indicator("packer", "2"),
        "a".into(),
    ];
    let text = "A,junk,packer,b,sha\n1,inf,upx,2,x\n3,,2.0,?,y\n5,!,new,6,z\n";
    let batch = batches(text, &columns, Some("sha")).unwrap().remove(0);
    let values = format!("{:?}", batch.features.stored_values());
    assert_eq!(values, "[1.0, 2.0, 0.0, 1.0, 0.0, NaN, 1.0, 3.0, 0.0, 6.0, 0.0, 5.0]");
    assert_eq!(batch.ids.unwrap(), ["x", "y", "z"]);
}

#[test]
fn missing_columns_and_words_are_named() {
    let columns = ["reboot", "REBOOT", "size"].map(Column::from);
    assert_refused(batches("REBOOT,other\n1,2\n", &columns, None), &["needs: `reboot`, `size`"]);
    assert_refused(batches("size\n1\nbig\n", &columns[2..], None), &["line 3", "`size`", "`big`"]);
}

#[test]
fn a_long_file_comes_in_order_in_several_batches() {
    let (rows, padding) = (10_000, "x".repeat(1_000));
    let text = lines("note,n", rows, |row| format!("{padding},{row}"));
    let batches = batches(&text, &["n".into()], None).unwrap();
    assert!(batches.len() > 1);
    let values = batches.iter().flat_map(|batch| batch.features.stored_values());
    assert!(values.map(|&value| value as usize).eq(0..rows));
}

#[test]
fn empty_rows_are_placed_across_batches_but_not_at_the_end() {
    let padding = "x".repeat(1_000);
    let line = |row| if row % 3 == 0 { format!("{padding},{row}") } else { ",\n".into() };
    let batches = batches(&lines("note,n", 30_000, line), &["n".into()], None).unwrap();
    assert!(batches.len() > 1);
    let (mut places, mut rows) = (Vec::new(), 0);
    for batch in batches {
        places.extend(batch.empty_rows.iter().map(|before| rows + before));
        rows += batch.features.nrows();
    }
    assert!(places.into_iter().eq((1..10_000).flat_map(|before| [before; 2])));
}

#[test]
fn json_names_match_in_another_letter_case_unless_that_is_ambiguous() {
    let columns = ["Size", "reboot", "REBOOT"].map(Column::from);
    let text = r#"[{"SIZE": 3, "Reboot": 1}, {"size": 4, "Size": 5, "label": 1}, {"ID": "c"}]"#;
    let batch = batches(text, &columns, Some("id")).unwrap().remove(0);
    assert_eq!(batch.features.stored_values(), [3.0, 0.0, 0.0, 5.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(batch.ids.unwrap(), ["", "", "c"]);
    let counts = batch.names.unwrap().into_iter().map(|names| (names.known, names.unknown));
    assert!(counts.eq([(1, 1), (1, 0), (0, 0)]));
}

#[test]
fn the_models_names_may_come_late_in_a_file() {
    let other = format!("[\"{}\"],", "x".repeat(1_000)).repeat(10_000);
    assert!(batches(&format!("[{other}[\"sms\"]]"), &["sms".into()], None).unwrap().len() > 1);
    assert_refused(batches(&format!("[{other}[]]"), &["sms".into()], None), &["needs: `sms`"]);
}
