//! Reading and writing `.tns` files.

use std::io::Write;

use flate2::write::GzEncoder;
use qmal_runtime::{Context, MemoryBudget, Seed};
use qmal_tensor::{SparseTensor, tns};
use rand::RngExt;

use crate::inputs::random_sparse;

fn read(text: impl AsRef<[u8]>) -> Result<SparseTensor, String> {
    let context = Context::default().with_budget(MemoryBudget::bytes(1 << 24));
    tns::read_from(text.as_ref(), &context).map_err(|error| error.to_string())
}

fn written(tensor: &SparseTensor) -> String {
    let mut text = Vec::new();
    tns::write(tensor, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_spelling_gives_the_same_tensor() {
    let expected = SparseTensor::new(vec![2, 3], vec![vec![0, 1], vec![2, 0]], vec![0.5, -4.0]);
    let expected = expected.unwrap();
    for text in [
        "1 3 0.5\n2 1 -4\n",
        "1 3 .5\r\n2 1 -4e0",
        "# old\r1 3 0.5\r2 1 -4\r",
        "\u{feff}# title\n\n  2\t1\t-4 # note\n \t\n1   3 +0.5#\n",
        "1 3 0.25\n2 1 -4\n1 3 0.25\n",
        "1.000e+00 3.000e+00 5.000e-01\n2.0 01 -4.0\n",
    ] {
        assert_eq!(read(text).as_ref(), Ok(&expected), "{text:?}");
        assert_eq!(read(gzip(text)).as_ref(), Ok(&expected), "{text:?}");
    }
}

#[test]
fn a_fault_names_its_line() {
    for (text, start) in [
        ("# none\n\n", "the file holds no cell"),
        ("1 1 1\r\n\r\n1 0 1\r\n", "line 3: the index `0` is not a whole number from 1"),
        ("1 -2 1", "line 1: the index `-2`"),
        ("1 2.5 1", "line 1: the index `2.5`"),
        ("1 4294967296 1", "line 1: the index `4294967296`"),
        ("1 1 1\n1 4000000000 1", "line 2: a factor for the index 4000000000 needs 29.8 GiB"),
        ("1 1 nan", "line 1: the value `nan`"),
        ("1 1 1,5", "line 1: the value `1,5`"),
        ("1 1 1\n1 1\n", "line 2: expected 3 fields, as in the first cell, but found 2"),
        ("1,1,1\n", "line 1: a cell is 1 to 32 indices and a value"),
        ("i j value\n1 1 1\n", "line 1: a cell is 1 to 32 indices and a value"),
        (&"1 ".repeat(34), "line 1: a cell is 1 to 32 indices and a value"),
        (&format!("1 1 1\n{}", "7".repeat(1 << 20)), "line 2: the line is longer than"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.starts_with(start), "{error}");
    }
    // These lines lie among plain ones, which have a path of their own.
    for (line, start) in [
        ("1 0 1", "line 10: the index `0`"),
        ("1 99999999 1", "line 10: a factor for the index 99999999"),
        ("1 1 1e999", "line 10: the value `1e999`"),
        ("1 1 1x", "line 10: the value `1x`"),
        ("1 1 1 1", "line 10: expected 3 fields"),
        (" 1 1", "line 10: expected 3 fields"),
    ] {
        let error = read(format!("{0}{line}\n{0}", "1 1 1\n".repeat(9))).unwrap_err();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn a_file_of_many_blocks_is_read_whole_and_its_lines_are_counted() {
    let tensor = random_sparse(&[900, 80, 700], 60_000, 1);
    for ending in ["\n", "\r\n", "\r"] {
        let text = written(&tensor).replace('\n', ending);
        assert!(read(&text).unwrap() == tensor);
        let line = tensor.values().len() + 1;
        assert!(read(text + "1 1").unwrap_err().starts_with(&format!("line {line}: expected 4")));
    }
}

#[test]
fn too_many_cells_and_a_cut_archive_are_refused() {
    assert!(read("1 1 1\n".repeat(400_000)).unwrap_err().contains("but the memory budget is"));
    let archive = gzip("1 1 1\n2 2 2\n");
    assert!(read(&archive[..archive.len() - 6]).is_err());
}

#[test]
fn writing_keeps_the_shape_and_every_bit() {
    let values = vec![0.1 + 0.2, -1e-300];
    let tensor = SparseTensor::new(vec![5, 2], vec![vec![0, 1]; 2], values.clone()).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    tns::write(&tensor, &file).unwrap();
    let back = tns::read(file.path(), &Context::default()).unwrap();
    assert_eq!((back.shape(), &back.values()[..2]), (tensor.shape(), &values[..]));
}

#[test]
fn mutated_files_are_refused_or_read_as_they_are_written_back() {
    let pieces: Vec<_> =
        " ~\t~\n~\r~#~0~-~.~e999~nan~4294967295~99999999999~\u{e9}~".split('~').collect();
    let (mut rng, mut accepted) = (Seed::new(3).rng(), 0);
    for round in 0..3_000 {
        let clean = "# calls\n1 2 3 0.5\n4 1 1 -2e3\n2 2 2 7\n";
        let mut bytes = if round % 10 == 0 { gzip(clean) } else { clean.into() };
        for _ in 0..rng.random_range(1..4) {
            let start = rng.random_range(0..=bytes.len());
            let end = bytes.len().min(start + rng.random_range(0..3));
            bytes.splice(start..end, pieces[rng.random_range(0..pieces.len())].bytes());
        }
        let Ok(tensor) = read(bytes) else { continue };
        assert_eq!(read(written(&tensor)), Ok(tensor));
        accepted += 1;
    }
    assert!((100..2_900).contains(&accepted), "{accepted}");
}
