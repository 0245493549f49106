//! Plain files of many blocks, which the threads read in any order. A compressed copy is read in order.

use super::*;

const ROWS: usize = 60_000;

/// About 3 MB, whose rows have the `note`s.
fn text(note: impl Fn(usize) -> String) -> String {
    lines("label,note,size,entropy", ROWS, |row| {
        let size = (row as f64 * 0.7).sin();
        format!("{},{},{size},{:e}", row / 3 % 2, note(row), (row as f64).cos() * 1e-7)
    })
}

#[test]
fn every_row_is_read_once_whatever_the_line_endings_and_quotes() {
    let plain = text(|_| "some".into());
    let table = read(gzip(plain.as_bytes())).unwrap();
    for (row, values) in table.dataset.features().rows().enumerate() {
        let expected = [(row as f64 * 0.7).sin(), (row as f64).cos() * 1e-7];
        assert_eq!([values.get(0), values.get(1)], expected);
    }
    let spanning = |row| if row > 25_000 { "\"a\n1,b,2,3\n1,b,2,3\n1,b,2,3\n\"" } else { "some" };
    for other in [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        plain.replace('\n', "\r"),
        text(|row| spanning(row).into()),
        text(|row| "x".repeat(if row == 20_000 { 1_200_000 } else { 1 })),
        plain,
    ] {
        assert!(read(other).unwrap().dataset == table.dataset);
    }
}

#[test]
fn a_fault_names_its_line_in_any_block() {
    let ragged = text(|row| if row == 30_000 || row == 45_000 { "a,b" } else { "a" }.into());
    assert_refused(read(ragged), &["line 30002"]);
    let plain = text(|_| "a".into());
    let word = plain.replace(&format!(",{},", (25_000.0_f64 * 0.7).sin()), ",oops,");
    assert_refused(read(word), &["line 25002", "oops"]);
    assert_refused(read(plain.clone() + "0,Total,1,1\n"), &["line 60002"]);
    let small = Context::default().with_budget(qmal_core::MemoryBudget::bytes(4 << 20));
    assert_refused(Table::read(file(plain), &TableOptions::default(), &small), &["memory budget"]);
}
