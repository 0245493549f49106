//! The tests of `qmal-data`.

mod batches;
mod columns;
mod ember;
mod formats;
mod ids;
mod inspection;
mod labels;
mod large_files;
mod leaks;
mod limits;
mod mutations;
mod ordinary_files;
mod output;
mod real_data;
mod scipy;
mod single_precision;
mod spellings;
mod synthetic;
mod times;

use qmal_core::{Column, Context, Setting, SettingError};
use qmal_data::{Batches, Result, Table, TableOptions, TableSource};
use tempfile::NamedTempFile;

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

fn read_with(bytes: impl AsRef<[u8]>, options: &TableOptions) -> Result<Table> {
    Table::read(file(bytes), options, &Context::default())
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Table> {
    read_with(bytes, &TableOptions::default())
}

/// The values of `columns`, row by row, as prediction reads them.
fn streamed(
    source: impl TableSource,
    columns: &[Column],
    options: &TableOptions,
) -> Result<Vec<f64>> {
    let batches = Batches::open(source, columns, options, &Context::default())?;
    let batches = batches.collect::<Result<Vec<_>>>()?;
    Ok(batches.iter().flat_map(|batch| batch.features.stored_values().to_vec()).collect())
}

/// A header and `rows` lines.
fn lines(header: &str, rows: usize, line: impl FnMut(usize) -> String) -> String {
    std::iter::once(header.to_owned()).chain((0..rows).map(line)).map(|line| line + "\n").collect()
}

fn names(list: &str) -> Vec<String> {
    list.split(',').map(String::from).collect()
}

fn feature_names(table: &Table) -> Vec<String> {
    table.dataset.columns().iter().map(ToString::to_string).collect()
}

/// The message, with its settings spelled as flags, has all the `parts`.
#[track_caller]
fn assert_refused<T>(result: Result<T>, parts: &[&str]) {
    let as_flag = |setting: &Setting| {
        let value = setting.value.as_ref().map_or(String::new(), |value| format!(" {value}"));
        format!("--{}{value}", setting.name.replace('_', "-"))
    };
    let message = result.err().expect("the input should be refused").spelled(&as_flag);
    assert!(!message.contains("the setting"), "`settings` lacks one of: {message}");
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in: {message}");
}
