//! Seeded damage to a file of each format: an answer or an error, and never a panic.
//!
//! `QMAL_MUTATIONS` multiplies the number of files, for a longer run.

use std::fs;

use qmal_core::{Context, MemoryBudget, Seed};
use qmal_data::{Batches, Inspection, Table, TableOptions};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::ember::{of_2017, of_2024};
use crate::formats::fixture;
use crate::{file, gzip, lines, names};

const TEXT_PIECES: &str = "\"~\"\"~,~;~\t~\n~\r~ ~.~-~:~/~T~%~0,0,0,0,0,0,0,0,0,~e999~\u{e9}~\u{a0}~\u{1a}~sep=;\n~9999~?~Jan~[~]~{~}~\\~null~#~(~99999999999999999999";
const EDGE_BYTES: [u8; 8] = [0, 1, 2, 0x7f, 0x80, 0xff, b'9', b'0'];

/// Tries `count` damaged copies, of which `accepts` must take some and refuse some.
fn mutate(clean: &[u8], count: usize, mut accepts: impl FnMut(&[u8]) -> bool) {
    let factor = std::env::var("QMAL_MUTATIONS").map_or(1, |factor| factor.parse().unwrap());
    let (pieces, is_text): (Vec<_>, _) =
        (TEXT_PIECES.split('~').collect(), str::from_utf8(clean).is_ok());
    let (mut rng, mut accepted) = (Seed::new(3).rng(), 0);
    assert!(accepts(clean));
    for _ in 0..count * factor {
        let mut bytes = clean.to_vec();
        for _ in 0..rng.random_range(1..4) {
            let start = rng.random_range(0..=bytes.len());
            let end = bytes.len().min(start + [0, 1, 1, 1, 4, 30].choose(&mut rng).unwrap());
            match rng.random_range(0..20) {
                0 => bytes.truncate(start),
                1..=3 => bytes[start..end].fill_with(|| rng.random()),
                kind if is_text || kind == 4 => {
                    drop(bytes.splice(start..end, pieces.choose(&mut rng).unwrap().bytes()))
                }
                _ => bytes[start..end].fill(*EDGE_BYTES.choose(&mut rng).unwrap()),
            }
        }
        accepted += usize::from(accepts(&bytes));
    }
    assert!((1..count * factor).contains(&accepted), "{accepted}");
}

/// What training reads, inspection and prediction must read alike.
fn reads(bytes: &[u8], options: &TableOptions) -> bool {
    let (file, context) =
        (file(bytes), Context::default().with_budget(MemoryBudget::bytes(1 << 26)));
    let inspection = Inspection::of(&file, options, &context);
    let Ok(Table { dataset, .. }) = Table::read(&file, options, &context) else {
        _ = Batches::open(&file, &["x1".into()], options, &context)
            .map(|rows| rows.take(3).count());
        return false;
    };
    assert_eq!(inspection.unwrap().rows, dataset.nrows());
    let batches = Batches::open(&file, dataset.columns(), options, &context).unwrap();
    let features =
        batches.map(|batch| batch.unwrap().features).reduce(|all, next| all.stack(&next).unwrap());
    assert_eq!(
        format!("{:?}", features.unwrap()),
        format!("{:?}", dataset.features()),
        "{}",
        bytes.escape_ascii()
    );
    true
}

fn mutate_table(clean: impl AsRef<[u8]>, count: usize, options: &TableOptions) {
    mutate(clean.as_ref(), count, |bytes| reads(bytes, options));
}

#[test]
fn csv() {
    let clean = lines("seen,kind,a,b,label", 4, |row| {
        format!("2020-01-1{row} 10:00+01:00,\"k {row}\",0,{row}.5,{}", row % 2)
    });
    let options = TableOptions { categorical: names("kind"), ..TableOptions::default() };
    mutate_table(&clean, 1_500, &options);
    mutate_table(gzip(clean.as_bytes()), 300, &options);
}

#[test]
fn libsvm_json_and_ember() {
    let options = TableOptions::default();
    mutate_table("1 qid:1 1:0.5 30:2 # a\n-1 2:1e3\n1 7:1 8:-1\n", 700, &options);
    let json = r#"[{"features": ["a", "b\"c"], "label": 1, "n": 2.5}, {"label": 0, "features": {"a": true}}]"#;
    mutate_table(json, 700, &options);
    mutate_table(format!("{}\n{}\n", of_2017(0), of_2017(1)), 700, &options);
    mutate_table(format!("{}\n{}\n", of_2024(0), of_2024(1)), 100, &options);
}

#[test]
fn numpy_and_the_files_beside_it() {
    let with_labels = |path| TableOptions { labels: Some(path), ..TableOptions::default() };
    for name in [
        "plain-X.npy",
        "by-column.npy",
        "stored.npz",
        "deflated.npz",
        "csr.npz",
        "csc.npz",
        "coo.npz",
    ] {
        let label = TableOptions { label: Some("x0".into()), ..TableOptions::default() };
        mutate_table(fs::read(fixture(name)).unwrap(), 250, &label);
    }
    let rows = fs::read(fixture("plain-X.npy")).unwrap();
    let facts =
        br#"[{"label": 0, "dex_date": "2020-01", "m": [{}]}, {"label": 1, "dex_date": 2021},
        {"dex_date": 2022}, {"dex_date": "2023-05-01"}]"#;
    for clean in [fs::read(fixture("plain-y.npy")).unwrap(), facts.into()] {
        mutate(&clean, 500, |bytes| {
            let beside = file(bytes);
            reads(&rows, &with_labels(beside.path().into()))
        });
    }
}

#[test]
#[cfg(feature = "parquet")]
fn parquet() {
    for name in ["none.parquet", "zstd.parquet", "pandas.parquet"] {
        mutate_table(fs::read(fixture(name)).unwrap(), 1_000, &TableOptions::default());
    }
}

#[test]
fn arff_json_lines_and_each_compression() {
    let options = TableOptions::default();
    let arff =
        "@relation r\n@attribute 'a b' real\n@attribute label {0,1}\n@data\n2.5,1 % a\n{0 3}\n";
    mutate_table(arff, 700, &options);
    mutate_table(
        "{\"a\": 2.5, \"label\": 1}\n{\"features\": [\"b\"], \"label\": 0}\n",
        400,
        &options,
    );
    for name in ["table.csv.bz2", "table.csv.xz", "table.csv.zst"] {
        mutate_table(fs::read(fixture(name)).unwrap(), 300, &options);
    }
}
