//! SciPy's matrices that are too large for a fixture, and so are read in several pieces.

use std::io::{Cursor, Write};

use ndarray::Array1;
use ndarray_npy::{WritableElement, WriteNpyExt};
use qmal_core::{Features, SparseMatrix};
use qmal_data::TableOptions;
use zip::ZipWriter;

use crate::{assert_refused, feature_names, file, lines, read_with};

const ROWS: usize = 70_000;
const WIDTH: usize = 1_000;

fn npy<T: WritableElement>(values: impl IntoIterator<Item = T>) -> Vec<u8> {
    let mut bytes = Vec::new();
    Array1::from_iter(values).write_npy(&mut bytes).unwrap();
    bytes
}

/// An archive with each row's cells as they are given, and `more` arrays.
fn csr(rows: &[Vec<(usize, f64)>], more: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let ends = rows.iter().scan(0, |end, row| {
        *end += row.len() as i64;
        Some(*end)
    });
    let header = "{'descr': '|S3', 'fortran_order': False, 'shape': (), }\n";
    let arrays = [
        (
            "format",
            [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes(), b"csr"].concat(),
        ),
        ("shape", npy([rows.len() as i64, WIDTH as i64])),
        ("indptr", npy([0].into_iter().chain(ends))),
        ("indices", npy(rows.iter().flatten().map(|cell| cell.0 as i32))),
        ("data", npy(rows.iter().flatten().map(|cell| cell.1))),
    ];
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays.iter().chain(more) {
        archive
            .start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn rows_are_put_in_order_and_summed_across_pieces() {
    let cells = |row: usize| (0..row % 5).map(move |at| (row % 7 + 200 * at, 1.5 + at as f64));
    let mut expected = SparseMatrix::new(WIDTH);
    (0..ROWS).for_each(|row| expected.push_row(cells(row)).unwrap());
    let untidy = |row: usize| match row % 3 {
        0 => cells(row).collect(),
        1 => cells(row).chain([(WIDTH - 1, 0.0)]).collect(),
        _ => cells(row).rev().flat_map(|(column, value)| [(column, value / 2.0); 2]).collect(),
    };
    let labels = file(lines("label", ROWS, |row| (row % 2).to_string()));
    let options = TableOptions { labels: Some(labels.path().into()), ..TableOptions::default() };
    let data =
        read_with(csr(&Vec::from_iter((0..ROWS).map(untidy)), &[]), &options).unwrap().dataset;
    assert_eq!(*data.features(), Features::from(expected));
    assert!(data.labels().iter().enumerate().all(|(row, &label)| label == Some(row % 2)));
}

#[test]
fn batches_that_need_no_copy_fit_beside_those_that_do() {
    // The rows make three batches, and only the second has a stored zero.
    let value = |row: usize, at: usize| if row == 60_000 { at as f64 } else { 0.5 + at as f64 };
    let cells = |row: usize| (0..10).map(move |at| (row % 7 + 90 * at, value(row, at)));
    let mut expected = SparseMatrix::new(WIDTH);
    (0..ROWS).for_each(|row| expected.push_row(cells(row)).unwrap());
    let labels = file(lines("label", ROWS, |row| (row % 2).to_string()));
    let options = TableOptions { labels: Some(labels.path().into()), ..TableOptions::default() };
    let rows = Vec::from_iter((0..ROWS).map(|row| cells(row).collect()));
    let data = read_with(csr(&rows, &[]), &options).unwrap().dataset;
    assert_eq!(*data.features(), Features::from(expected));
    assert!(data.labels().iter().enumerate().all(|(row, &label)| label == Some(row % 2)));
}

#[test]
fn numbered_columns_are_found_and_never_repeated() {
    let (rows, labels) = ([vec![(7, 2.0)], vec![(12, 3.0)]], ("y", npy([0_u8, 1])));
    let dropping = |name: &str| TableOptions { drop: vec![name.into()], ..Default::default() };
    let archive = csr(&rows, std::slice::from_ref(&labels));
    let names = feature_names(&read_with(&archive, &dropping(" X12")).unwrap());
    assert!(names.into_iter().eq((0..WIDTH).filter(|&at| at != 12).map(|at| format!("x{at}"))));
    for unknown in ["x012", "x+12", "x1000"] {
        assert_refused(read_with(&archive, &dropping(unknown)), &[unknown]);
    }
    let archive = csr(&rows, &[labels, ("x7", npy([4.0, 5.0]))]);
    let table = read_with(archive, &TableOptions::default()).unwrap();
    assert_eq!(table.summary.bookkeeping_columns, ["x7.1"]);
}

#[test]
fn an_index_out_of_range_is_refused() {
    let options = TableOptions { label: Some("x0".into()), ..TableOptions::default() };
    for column in [WIDTH, usize::MAX - 1] {
        assert_refused(read_with(csr(&[vec![(column, 1.0)]], &[]), &options), &["out of range"]);
    }
}
