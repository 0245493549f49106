//! Rows that share a hash or an id.

use qmal_data::TableOptions;

use crate::{feature_names, lines, read_with};

fn hash(number: usize) -> String {
    format!("{:032x}", (number as u128 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835))
}

/// The number of samples among 60 rows that have these columns too.
fn samples(header: &str, id: Option<&str>, cells: impl Fn(usize) -> String) -> usize {
    let line = |row| format!("{},0.{row},{}", cells(row), row / 30);
    let options = TableOptions { id: id.map(Into::into), ..TableOptions::default() };
    let table = read_with(lines(&format!("{header},x,label"), 60, line), &options).unwrap();
    assert_eq!(feature_names(&table), ["x"]);
    assert_eq!(table.dataset.ids().is_some(), !table.summary.repeated_ids.is_empty());
    table.dataset.ids().map_or(60, |ids| ids.iter().max().unwrap() + 1)
}

#[test]
fn ids_are_found_by_name_or_by_their_form() {
    for name in ["id", "Sample ID", "apk_id", "file_hash", "SHA-256", "md5_hash"] {
        assert_eq!(samples(name, None, |row| (row / 3).to_string()), 20, "{name}");
        assert_eq!(samples(name, None, |row| format!("app{}", row / 3)), 20, "{name}");
    }
    let in_either_case = |row: usize| match row % 2 {
        0 => hash(row / 3).to_uppercase(),
        _ => format!("VirusShare_{}.exe", hash(row / 3)),
    };
    assert_eq!(samples("Datei", None, in_either_case), 20);
    assert_eq!(samples("package", Some("package"), |row| format!("com.app{}", row / 3)), 20);
    assert_eq!(samples("row,id,sha256", None, |row| format!("{row},{row},{}", hash(row / 3))), 20);
}

#[test]
fn what_different_samples_share_is_no_id() {
    assert_eq!(samples("packer", None, |row| format!("upx{}", row / 3)), 60);
    for header in ["imphash,sha256", "imphash,digest"] {
        assert_eq!(samples(header, None, |row| format!("{},{}", hash(row / 10), hash(row))), 60);
    }
}

#[test]
fn a_placeholder_joins_nothing() {
    for placeholder in ["", "?", "-", "unknown", "not found", "0", "-1", &"0".repeat(32)] {
        for real in [hash, |number: usize| (number + 1).to_string()] {
            let cell = |row: usize| if row < 20 { placeholder.into() } else { real(row / 2) };
            assert_eq!(samples("key", Some("key"), cell), 40, "{placeholder}");
        }
    }
}
