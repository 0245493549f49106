//! Input that is too large, or damaged.

use qmal_core::{Context, MemoryBudget, Seed};
use qmal_data::{Batches, Table, TableOptions, limits};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::{assert_refused, file, gzip, lines, names, read};

#[test]
fn input_past_a_limit_is_refused() {
    let endless_line = [gzip(b"x,label\n"), gzip(&[b'7'; 1 << 20]).repeat(1_000)].concat();
    assert_refused(read(endless_line), &["limit", "bytes in a line"]);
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

#[test]
fn mutated_files_never_panic() {
    let pieces: Vec<_> = "\"~\"\"~,~;~\t~\n~\r~ ~.~-~:~/~T~%~0,0,0,0,0,0,0,0,0,~e999~\u{e9}~\u{a0}~\u{1a}~sep=;\n~9999~?~Jan".split('~').collect();
    let clean = lines("seen,kind,a,b,label", 4, |row| {
        format!("2020-01-1{row} 10:00+01:00,\"k {row}\",0,{row}.5,{}", row % 2)
    });
    let (mut rng, context) = (Seed::new(3).rng(), Context::default());
    let options = TableOptions { categorical: names("kind"), ..TableOptions::default() };
    let mut accepted = 0;
    for _ in 0..3_000 {
        let mut bytes = clean.clone().into_bytes();
        for _ in 0..rng.random_range(1..5) {
            let start = rng.random_range(0..=bytes.len());
            let end = bytes.len().min(start + [0, 0, 1, 3, 30].choose(&mut rng).unwrap());
            bytes.splice(start..end, pieces.choose(&mut rng).unwrap().bytes());
        }
        let file = file(bytes);
        if let Ok(table) = Table::read(&file, &options, &context) {
            // What training read, prediction must read alike.
            let mut batches =
                Batches::open(&file, table.dataset.columns(), &options, &context).unwrap();
            let features = batches.next().unwrap().unwrap().features;
            assert_eq!(format!("{features:?}"), format!("{:?}", table.dataset.features()));
            accepted += 1;
        }
    }
    assert!((100..2_900).contains(&accepted), "{accepted}");
}
