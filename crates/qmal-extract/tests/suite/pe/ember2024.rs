//! EMBER2024's vector. The buckets are those that scikit-learn gives for thrember's keys.

use qmal_core::Seed;
use qmal_extract::pe::Layout;
use rand::RngExt;
use serde_json::{Value, json};

use super::Values;
use super::programs::{DATA, Program};

#[test]
fn tables_fill_thrembers_buckets() {
    for is_64_bit in [false, true] {
        let values = Values::of(&Program::full(is_64_bit).bytes());
        values.assert(&[
            ("header_machine", if is_64_bit { 32.0 } else { 1.0 }),
            ("header_subsystem", 3.0),
            ("header_dll", 1.0),
            ("header_nx_compat", 1.0),
            ("dos_e_lfanew", 256.0),
            ("imports_count", 5.0),
            ("exports_present", 128.0),
            ("directory_import_size", 80.0),
            ("directory_has_relocations", 1.0),
            ("directory_has_dynamic_relocations", 1.0),
            ("rich_count", 2.0),
        ]);
        assert_eq!(values.buckets("imports_library"), [(117, 1.0), (237, 1.0), (240, 1.0)]);
        assert_eq!(
            values.buckets("imports_function"),
            [(350, 1.0), (557, 1.0), (653, 1.0), (960, 1.0), (985, 1.0)]
        );
        assert_eq!(values.buckets("exports_name"), [(48, 1.0), (89, -1.0)]);
        assert_eq!(values.buckets("rich_tool"), [(4, 31.0), (21, 3.0)]);
        assert_eq!(values.buckets("section_entry"), [(1, -1.0)]);
    }
}

#[test]
fn a_file_and_its_record_have_the_same_values() {
    let bytes = Program::new(false).put(DATA, b"tokentoken").bytes();
    let counts = |bytes: &[u8], range: std::ops::RangeInclusive<u8>| {
        Vec::from_iter(range.map(|byte| bytes.iter().filter(|&&other| other == byte).count()))
    };
    let measured = |name| Values::of(&bytes).get(name);
    let zeros = |names: &str| Value::from_iter(names.split_whitespace().map(|name| (name, 0)));
    let with = |mut object: Value, more: Value| {
        object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        object
    };
    let dos = "e_cblp e_cp e_crlc e_cparhdr e_minalloc e_maxalloc e_ss e_sp e_csum e_ip e_cs e_lfarlc e_ovno e_oemid e_oeminfo";
    let optional = "major_image_version minor_image_version major_operating_system_version checksum
        minor_operating_system_version major_subsystem_version minor_subsystem_version base_of_code
        sizeof_initialized_data sizeof_uninitialized_data sizeof_stack_reserve sizeof_stack_commit
        sizeof_heap_reserve sizeof_heap_commit";
    let mut byteentropy = vec![0; 256];
    bytes.iter().for_each(|byte| byteentropy[3 * 16 + usize::from(byte >> 4)] += 1);
    let record = json!({
        "general": { "size": 1546, "entropy": measured("general_entropy"), "is_pe": 1, "start_bytes": [77, 90, 0, 0] },
        "histogram": counts(&bytes, 0..=255), "byteentropy": byteentropy,
        "strings": {
            "numstrings": 3, "avlength": 7, "printables": 21, "entropy": measured("strings_entropy"),
            "printabledist": counts(b".text`.datatokentoken", 0x20..=0x7f), "string_counts": { "token": 1 },
        },
        "header": {
            "coff": with(zeros("number_of_symbols pointer_to_symbol_table"), json!({
                "timestamp": 9, "machine": "IMAGE_FILE_MACHINE_I386", "number_of_sections": 2,
                "sizeof_optional_header": 224, "characteristics": ["EXECUTABLE_IMAGE", "DLL"],
            })),
            "optional": with(zeros(optional), json!({
                "subsystem": "IMAGE_SUBSYSTEM_WINDOWS_CUI", "dll_characteristics": ["NX_COMPAT"],
                "major_linker_version": 14, "minor_linker_version": 2, "sizeof_code": 512,
                "sizeof_headers": 1024, "sizeof_image": 12288, "address_of_entrypoint": 4096,
                "image_base": 65536, "section_alignment": 4096, "number_of_rvas_and_sizes": 16,
            })),
            "dos": with(zeros(dos), json!({ "e_magic": 23117, "e_lfanew": 256 })),
        },
        "section": {
            "entry": ".text", "overlay": { "size": 10, "size_ratio": 10.0 / 1546.0, "entropy": 5_f64.log2() },
            "sections": [
                { "name": ".text", "size": 512, "vsize": 256, "entropy": 1, "props": ["CNT_CODE", "MEM_EXECUTE", "MEM_READ"] },
                { "name": ".data", "size": 0, "vsize": 0, "entropy": 0, "props": ["CNT_INITIALIZED_DATA", "MEM_READ", "MEM_WRITE"] },
            ],
        },
        "imports": {}, "exports": [], "datadirectories": [], "richheader": [], "authenticode": {},
    });
    let (read, extracted) =
        (Layout::Ember2024.read_record(&record.to_string()), Layout::Ember2024.extract(&bytes));
    let pairs = read.unwrap().values.into_iter().zip(extracted.unwrap());
    pairs
        .zip(Layout::Ember2024.names())
        .for_each(|((read, extracted), name)| assert_eq!(read, extracted, "{name}"));
}

#[test]
fn patterns_count_strings_and_keep_thrembers_slips() {
    let wallet = format!("1{}", "a".repeat(25));
    for (pattern, matching, others) in [
        ("password", "PassWord password|a password", "passwor d"),
        ("crypt", "encrypt", "CRYPT32"),
        ("click", "a.CLICK|onclick", "click"),
        ("ipv4_address", "at 10.0.0.255", "256.1.1.1|a1.2.3.4"),
        ("ipv6_address", "fe80::1|1:2:3:4:5:6:7:8", "std::vector|fe80:: "),
        ("email_address", "00-1a-2B-3c-4d-5e", "a@example.invalid"),
        ("registry_key", "HKCU\\a|KHEY_a", "HKEY_USERS"),
        ("file_path", "in C:/a", "C:\\a.exe"),
        ("url", "ftp://a", "http:///|xhttp://a"),
        ("btc_wallet", &wallet, &format!("{}|{}0a", &wallet[..25], &wallet[..25])),
    ] {
        let count = |strings: &str| {
            let bytes =
                Program::new(false).put(DATA, strings.replace('|', "\0").as_bytes()).bytes();
            Values::of(&bytes).get(&format!("strings_with_{pattern}"))
        };
        assert_eq!(
            [count(matching), count(others)],
            [matching.split('|').count() as f64, 0.0],
            "{pattern}"
        );
    }
}

#[test]
fn byte_statistics_equal_naive_ones() {
    let entropy = |counts: &[f64], total: f64| -> f64 {
        counts
            .iter()
            .filter(|&&count| count > 0.0)
            .map(|count| -count / total * (count / total).log2())
            .sum()
    };
    let counts = |bytes: &[u8], shift: u8| {
        let mut counts = vec![0.0; 256 >> shift];
        bytes.iter().for_each(|byte| counts[usize::from(byte >> shift)] += 1.0);
        counts
    };
    let mut rng = Seed::new(1).rng();
    for length in [512, 1_535, 1_536, 14_848, 16_384, 70_001] {
        let data: Vec<u8> = (0..length).map(|at| rng.random_range(0..=(at / 61) as u8)).collect();
        let mut program = Program::new(true);
        program.store(&data);
        let (bytes, mut joint) = (program.bytes(), [0.0; 256]);
        for window in bytes.windows(2_048).step_by(1_024).map(|window| counts(window, 4)) {
            let bin = ((4.0 * entropy(&window, 2_048.0)) as usize).min(15);
            joint[16 * bin..].iter_mut().zip(window).for_each(|(sum, count)| *sum += count);
        }
        let (values, total) = (Values::of(&bytes), joint.iter().sum::<f64>());
        let found = values.0.iter().filter(|column| column.0.starts_with("byteentropy_"));
        assert!(found.map(|column| column.1 as f32).eq(joint.map(|count| (count / total) as f32)));
        let strings = bytes.split(|byte| !(0x20..0x80).contains(byte)).filter(|run| run.len() >= 5);
        values.assert(&[("strings_count", strings.count() as f64)]);
        for (name, part) in [("general_entropy", &bytes), ("greatest_section_entropy", &data)] {
            assert!(
                (values.get(name) - entropy(&counts(part, 0), part.len() as f64)).abs() < 1e-6,
                "{name}"
            );
        }
    }
}

#[test]
fn long_lists_end_where_pefile_ends_them() {
    let ordinals = Vec::from_iter((1..=3_000).map(|ordinal| ordinal.to_string())).join(" ");
    let mut program = Program::new(false);
    program.import(&[("a.dll", &ordinals), ("b.dll", &ordinals), ("c.dll", "1")]);
    Values::of(&program.bytes()).assert(&[("imports_count", 5_191.0), ("imports_libraries", 2.0)]);

    let exports = |count| {
        Values::of(&Program::new(false).export(&vec![0x1000; count], &[]).bytes())
            .buckets("exports_name")
    };
    assert_eq!(exports(200), exports(120));
    assert_ne!(exports(120), exports(119));
}

#[test]
fn a_repeated_library_replaces_the_earlier_and_a_garbled_name_is_skipped() {
    let of = |libraries| {
        Values::of(&Program::new(true).import(libraries).bytes()).buckets("imports_function")
    };
    assert_eq!(of(&[("a.dll", "One"), ("a.dll", "Two T*ree")]), of(&[("A.DLL", "Two")]));
}
