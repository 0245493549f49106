//! Input that is too large, or damaged.

use qmal_core::{Context, MemoryBudget};
use qmal_data::{Table, TableOptions, limits};

use crate::{assert_refused, file, gzip, read};

#[test]
fn input_past_a_limit_is_refused() {
    let endless_line = [gzip(b"x,label\n"), gzip(&[b'7'; 1 << 20]).repeat(1_000)].concat();
    assert_refused(read(endless_line), &["limit", "bytes in a line"]);
    let blank_lines = [gzip(b"x,label\n1,0\n"), gzip(&[b'\n'; 1 << 20]).repeat(1_000)].concat();
    assert_refused(read(blank_lines), &["limit", "blank lines"]);
    assert_refused(read("a,".repeat(limits::COLUMNS) + "label\n"), &["limit", "columns"]);
}

#[test]
fn a_table_past_the_budget_is_refused() {
    let context = Context::default().with_budget(MemoryBudget::bytes(1 << 20));
    let bomb = [gzip(b"x,label\n"), gzip(&b"1,0\n".repeat(1 << 18)).repeat(1_000)].concat();
    assert_refused(
        Table::read(file(bomb), &TableOptions::default(), &context),
        &["memory budget is 1.0 MiB"],
    );
}

#[test]
fn a_missing_file_is_named() {
    let result = Table::read("no-such-table.csv", &TableOptions::default(), &Context::default());
    assert_refused(result, &["cannot read no-such-table.csv"]);
}
