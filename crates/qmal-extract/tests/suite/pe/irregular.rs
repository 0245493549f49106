//! Files that Windows reads although they break the rules, and files that nothing reads.
//!
//! `QMAL_MUTATIONS` multiplies the number of damaged files, for a longer run.

use qmal_core::Seed;
use qmal_extract::pe::{Error, Layout};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::programs::{CODE, DATA, DATA_ADDRESS, FILE_HEADER, OPTIONAL_HEADER, Program, words};
use super::{Values, signatures};

fn imports(bytes: &[u8]) -> [f64; 2] {
    let values = Values::of(bytes);
    [values.get("num_imports"), values.get("imports_count")]
}

#[test]
fn only_a_file_without_whole_headers_is_refused() {
    let program = Program::full(false);
    let cut = |part| Error::CutShort { part };
    for (length, error) in [
        (1, Error::NoDosSignature),
        (63, cut("DOS header")),
        (0x102, Error::NoPeSignature { offset: 0x100 }),
        (FILE_HEADER + 19, cut("file header")),
        (OPTIONAL_HEADER + 68, cut("optional header")),
        (program.section(2) - 1, cut("section table")),
    ] {
        assert_eq!(Layout::Ember2024.extract(&program.bytes()[..length]), Err(error));
    }
    let [summary, ember2024] = imports(&program.bytes()[..DATA + 8]);
    assert!(summary.is_nan() && ember2024 == 0.0);
}

#[test]
fn imports_are_found_behind_irregular_headers() {
    let program = Program::full(false);
    let (size, data) = (program.bytes().len(), program.section(1));
    let first_library = size - 80;
    for (what, at, number) in [
        ("too many directories", program.directory(0) - 4, u32::MAX),
        ("two directories", program.directory(0) - 4, 2),
        ("a table of size 0", program.directory(1) + 4, 0),
        ("too many sections", FILE_HEADER, 0xffff_014c),
        ("an offset that Windows rounds down", data + 20, DATA as u32 + 0x1ff),
        ("a virtual size of 0", data + 8, 0),
        ("a raw size past the end", data + 16, 0xffff_0000),
        ("a last entry that only memory has", data + 16, (size - 20 - DATA) as u32),
        ("a last entry with a name", size - 8, DATA_ADDRESS),
        ("no list of lookups", first_library, 0),
        ("a list of lookups outside the image", first_library, 0x7000_0000),
    ] {
        assert_eq!(imports(&program.clone().set(at, &[number]).bytes()), [3.0, 5.0], "{what}");
    }
}

#[test]
fn a_table_that_the_file_lacks_is_absent_and_one_that_windows_ends_is_read_on_for_thrember() {
    let mut program = Program::full(false);
    let (relocations, second_library) = (program.directory(5), program.bytes().len() - 60);
    Values::of(&program.bytes()).assert(&[("has_relocations", 1.0)]);
    program.set(relocations, &[0x7000_0000]).set(second_library + 16, &[0]);
    Values::of(&program.bytes())
        .assert(&[("has_relocations", 0.0), ("directory_has_relocations", 0.0)]);
    assert_eq!(imports(&program.bytes()), [2.0, 5.0]);
}

#[test]
fn a_tiny_file_may_overlap_its_headers_and_keep_its_tables_there() {
    let mut tiny = Program::new(false);
    let directory = tiny.directory(1);
    // No sections, and an optional header that is said to have no bytes.
    tiny.set(FILE_HEADER, &[0x14c, 0, 0, 0, 0x2_0000]).set(directory, &[0x40]);
    tiny.set(0x40, &[0, 0, 0, 0x70, 0x80]).put(0x70, b"a.dll\0\0\0Run").set(0x80, &[0x76]);
    let bytes = &tiny.bytes()[..directory + 1];
    assert_eq!(imports(bytes), [1.0, 1.0]);
    Values::of(bytes).assert(&[("num_sections", 0.0), ("header_sizeof_optional_header", 0.0)]);
}

/// Read naively, the sections would be 8 GB and the imports 400 million.
#[test]
fn overlapping_sections_and_shared_lists_cost_little() {
    let mut program = Program::new(false);
    let name = program.store(b"a.dll\0");
    let list = program.store_functions(&"1 ".repeat(100_000));
    program.store_table(1, &words(&[[list, 0, 0, name, list]; 4_000].concat()));
    program.store(&vec![7; 4 << 20]);
    // The optional header's size moves the section table to the middle of the file.
    let (table, bytes) = (OPTIONAL_HEADER + 0xf000, program.bytes());
    program.put(table, &bytes[program.section(1)..][..40].repeat(3_000));
    program.set(FILE_HEADER, &[3_000 << 16 | 0x14c]).put(FILE_HEADER + 16, &[0, 0xf0]);
    let values = Values::of(&program.bytes());
    values.assert(&[("num_sections", 2_048.0), ("section_count", 2_048.0)]);
    assert!(values.get("num_imports").is_nan());

    let shared = Values::of(&bytes);
    assert!(shared.get("num_imports").is_nan() && shared.get("imports_count") == 8_193.0);
}

#[test]
fn damaged_files_give_values_or_an_error_and_never_a_panic() {
    let factor = std::env::var("QMAL_MUTATIONS").map_or(1, |factor| factor.parse().unwrap());
    let (count, mut rng, mut accepted) = (4_000 * factor, Seed::new(3).rng(), 0);
    let clean =
        [false, true].map(|is_64_bit| Program::full(is_64_bit).sign(&signatures::double()).bytes());
    for _ in 0..count {
        let mut bytes = clean.choose(&mut rng).unwrap().clone();
        for _ in 0..rng.random_range(1..8) {
            let places = if rng.random() { 0x3c..0x260 } else { DATA..bytes.len() - 8 };
            let (at, near) = (rng.random_range(places), rng.random_range(0..0x400));
            let numbers =
                [0, 1, 0x7fff_ffff, 0x8000_0000, u32::MAX, near, DATA_ADDRESS + near, rng.random()];
            let number = numbers.choose(&mut rng).unwrap().to_le_bytes().repeat(2);
            let width = *[1, 2, 4, 4, 8].choose(&mut rng).unwrap();
            bytes[at - at % width.min(4)..][..width].copy_from_slice(&number[..width]);
        }
        if rng.random_ratio(1, 8) {
            bytes.truncate(rng.random_range(0..CODE + bytes.len()));
        }
        let (summary, vector) =
            (Layout::Summary.extract(&bytes), Layout::Ember2024.extract(&bytes));
        assert_eq!(summary.err(), vector.as_ref().err().copied());
        accepted += usize::from(vector.is_ok());
        assert!(vector.iter().flatten().all(|value| value.is_finite()), "{}", bytes.escape_ascii());
    }
    assert!((count / 2..count).contains(&accepted), "{accepted}");
}
