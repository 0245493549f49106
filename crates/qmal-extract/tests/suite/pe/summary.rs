//! The 99 columns, by the definitions of EMBER 2017 and 2018.

use qmal_extract::pe::Layout;
use serde_json::json;

use super::Values;
use super::programs::{CODE, FILE_HEADER, OPTIONAL_HEADER, Program};

#[test]
fn a_file_and_its_record_have_the_same_values() {
    let mut program = Program::new(false);
    program.store(b"MZ c:\\ HKEY_ http://");
    let bytes = program.bytes();
    let measured = |name| Values::of(&bytes).get(name);
    let record = json!({
        "sha256": "ab", "appeared": "2017-03", "label": 1, "avclass": "zbot", "imports": {},
        "strings": {
            "numstrings": 3, "avlength": 31.0 / 3.0, "printables": 31, "entropy": measured("strings_entropy"),
            "paths": 1, "urls": 1, "registry": 1, "MZ": 2,
        },
        "general": {
            "size": 1556, "vsize": 12288, "has_debug": 0, "exports": 0, "imports": 0, "symbols": 0,
            "has_relocations": 0, "has_resources": 0, "has_signature": 0, "has_tls": 0,
        },
        "header": {
            "coff": { "timestamp": 9, "machine": "I386", "characteristics": ["DLL", "EXECUTABLE_IMAGE"] },
            "optional": {
                "subsystem": "WINDOWS_CUI", "dll_characteristics": ["NX_COMPAT"], "magic": "PE32",
                "major_image_version": 0, "minor_image_version": 0, "major_linker_version": 14,
                "minor_linker_version": 2, "major_operating_system_version": 0,
                "minor_operating_system_version": 0, "major_subsystem_version": 0,
                "minor_subsystem_version": 0, "sizeof_code": 512, "sizeof_headers": 1024,
                "sizeof_heap_commit": 0,
            },
        },
        "section": { "entry": ".text", "sections": [
            { "name": ".text", "size": 512, "vsize": 256, "entropy": -0.0, "props": ["CNT_CODE", "MEM_EXECUTE"] },
            { "name": ".data", "size": 20, "vsize": 20, "entropy": measured("greatest_section_entropy"), "props": ["MEM_WRITE"] },
        ] },
        "datadirectories": vec![json!({ "size": 0 }); 15],
    });
    let record = Layout::Summary.read_record(&record.to_string()).unwrap();
    assert_eq!(record.values, Layout::Summary.extract(&bytes).unwrap());
    assert_eq!((record.label, record.family.as_deref()), (Some(1.0), Some("zbot")));
}

#[test]
fn entropy_covers_the_smaller_of_the_raw_and_virtual_sizes() {
    let mut program = Program::new(true);
    let size = program.section(0) + 8;
    // Half of the raw bytes are `ret`, and the others are padding.
    for (virtual_size, entropy) in [(0x100, 0.0), (0x200, 1.0), (0x800, 1.0), (0, 1.0)] {
        Values::of(&program.set(size, &[virtual_size]).bytes())
            .assert(&[("entry_section_entropy", entropy), ("section_greatest_entropy", 1.0)]);
    }
}

#[test]
fn only_the_ordinals_that_lief_names_are_imports() {
    for is_64_bit in [false, true] {
        Values::of(&Program::full(is_64_bit).bytes()).assert(&[
            ("num_imports", 3.0),
            ("num_libraries", 3.0),
            ("num_exports", 1.0),
            ("is_64_bit", is_64_bit.into()),
        ]);
    }
}

#[test]
fn an_export_without_a_name_counts_only_if_it_is_forwarded() {
    let mut program = Program::new(false);
    let (size, forwarded) = (program.directory(0) + 4, 0x2800);
    program.export(&[forwarded, 0x1000, forwarded], &["Start"]).set(size, &[0x1000]);
    Values::of(&program.bytes()).assert(&[("num_exports", 2.0)]);
}

#[test]
fn the_entry_section_is_the_first_executable_one() {
    let mut packed = Program::new(false);
    packed.store(&Vec::from_iter(0..=255));
    let (first, second) = (packed.section(0), packed.section(1));
    packed.put(first, b"UPX0\0").set(first + 16, &[0]).set(second + 36, &[0xe000_0020]);
    Values::of(&packed.set(OPTIONAL_HEADER + 16, &[0x2000]).bytes()).assert(&[
        ("entry_section_size", 0.0),
        ("entry_section_is_text", 0.0),
        ("greatest_section_entropy", 8.0),
        ("writable_code_sections", 1.0),
    ]);
}

#[test]
fn symbols_and_the_virtual_size_are_measured_and_not_taken_from_the_header() {
    let mut program = Program::new(false);
    // Five entries, of which two belong to the first symbol.
    program.set(FILE_HEADER + 8, &[CODE as u32 + 0x100, 5]).put(CODE + 0x100 + 17, &[2]);
    program.set(OPTIONAL_HEADER + 56, &[0x9999]).store(b"x");
    Values::of(&program.bytes()).assert(&[("num_symbols", 3.0), ("virtual_size", 12_288.0)]);
}
