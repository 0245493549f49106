//! The fields of a record of EMBER 2017 or 2018 that become features, which a PE file can fill too.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::pe::Record;
use crate::pe::columns::{Columns, part};
use crate::pe::flags::{DLL_FLAGS, EXECUTABLE, WRITABLE, has};
use crate::pe::image::{Section, Versions};

/// A feature, the name that EMBER has for its flag or code, and that number in a PE file.
pub(super) type Coded = (&'static str, &'static str, u32);

pub(super) const MACHINES: &[Coded] = &[
    ("machine_i386", "I386", 0x14c),
    ("machine_amd64", "AMD64", 0x8664),
    ("machine_armnt", "ARMNT", 0x1c4),
    ("machine_arm64", "ARM64", 0xaa64),
];
pub(super) const MAGICS: &[Coded] = &[("is_64_bit", "PE32_PLUS", 0x20b)];
pub(super) const SUBSYSTEMS: &[Coded] = &[
    ("subsystem_native", "NATIVE", 1),
    ("subsystem_gui", "WINDOWS_GUI", 2),
    ("subsystem_console", "WINDOWS_CUI", 3),
];
pub(super) const FILE_FLAGS: &[Coded] = &[
    ("relocs_stripped", "RELOCS_STRIPPED", 0x1),
    ("executable_image", "EXECUTABLE_IMAGE", 0x2),
    ("line_nums_stripped", "LINE_NUMS_STRIPPED", 0x4),
    ("local_syms_stripped", "LOCAL_SYMS_STRIPPED", 0x8),
    ("aggressive_ws_trim", "AGGRESSIVE_WS_TRIM", 0x10),
    ("large_address_aware", "LARGE_ADDRESS_AWARE", 0x20),
    ("bytes_reversed_lo", "BYTES_REVERSED_LO", 0x80),
    ("machine_32_bit", "CHARA_32BIT_MACHINE", 0x100),
    ("debug_stripped", "DEBUG_STRIPPED", 0x200),
    ("removable_run_from_swap", "REMOVABLE_RUN_FROM_SWAP", 0x400),
    ("net_run_from_swap", "NET_RUN_FROM_SWAP", 0x800),
    ("is_system", "SYSTEM", 0x1000),
    ("is_dll", "DLL", 0x2000),
    ("bytes_reversed_hi", "BYTES_REVERSED_HI", 0x8000),
];
/// The feature counts the sections that have the flag.
const SECTION_COUNTS: [(&str, &str); 5] = [
    ("code_sections", "CNT_CODE"),
    ("uninitialized_sections", "CNT_UNINITIALIZED_DATA"),
    ("shared_sections", "MEM_SHARED"),
    ("executable_sections", EXECUTABLE),
    ("writable_sections", WRITABLE),
];
/// In the order of the PE format. EMBER has them from 2018.
pub(super) const DIRECTORY_SIZES: [&str; 15] = [
    "export_table_size",
    "import_table_size",
    "resource_table_size",
    "exception_table_size",
    "certificate_table_size",
    "relocation_table_size",
    "debug_size",
    "architecture_size",
    "global_ptr_size",
    "tls_table_size",
    "load_config_size",
    "bound_import_size",
    "iat_size",
    "delay_import_size",
    "clr_header_size",
];

part!(General {
    #[serde(rename = "size")]
    file_size,
    #[serde(rename = "vsize")]
    virtual_size,
    #[serde(rename = "exports")]
    num_exports,
    #[serde(rename = "imports")]
    num_imports,
    #[serde(rename = "symbols")]
    num_symbols,
    has_debug,
    has_relocations,
    has_resources,
    has_signature,
    has_tls
});
part!(Coff {
    #[serde(rename = "timestamp")] link_time;
    machine: String, characteristics: Vec<String>
});
part!(Optional {
    sizeof_heap_commit;
    #[serde(flatten)] versions: Versions,
    subsystem: String, magic: String, dll_characteristics: Vec<String>
});
part!(Strings {
    #[serde(rename = "numstrings")]
    num_strings,
    #[serde(rename = "avlength")]
    strings_mean_length,
    #[serde(rename = "printables")]
    strings_letters,
    #[serde(rename = "entropy")]
    strings_entropy,
    #[serde(rename = "paths")]
    num_paths,
    #[serde(rename = "urls")]
    num_urls,
    #[serde(rename = "registry")]
    num_registry_keys,
    #[serde(rename = "MZ")]
    num_mz
});

#[derive(Default, Deserialize)]
pub(in crate::pe) struct Raw {
    pub(super) sha256: Option<String>,
    pub(super) appeared: Option<String>,
    pub(super) label: Option<f64>,
    pub(super) avclass: Option<String>,
    pub(super) general: General,
    pub(super) header: Headers,
    pub(super) section: Sections,
    pub(super) strings: Strings,
    /// By library.
    pub(super) imports: Option<BTreeMap<String, IgnoredAny>>,
    #[serde(default)]
    pub(super) datadirectories: Vec<Directory>,
}

#[derive(Default, Deserialize)]
pub(super) struct Headers {
    pub coff: Coff,
    pub optional: Optional,
}

#[derive(Default, Deserialize)]
pub(super) struct Sections {
    /// The name of the section in which execution starts.
    pub entry: String,
    pub sections: Vec<Section>,
}

#[derive(Deserialize)]
pub(super) struct Directory {
    pub size: f64,
}

impl Raw {
    pub(in crate::pe) fn into_record(self) -> Record {
        let values = Columns::values(|all| self.add_to(all));
        let Self { sha256, appeared, label, avclass: family, .. } = self;
        Record { values, sha256, appeared, label, family, ..Record::default() }
    }

    /// Every record has the same names, in the same order. NaN is a value that it lacks.
    pub(in crate::pe) fn add_to(&self, all: &mut Columns) {
        let Headers { coff, optional } = &self.header;
        all.add_all("", self.general.numbers().chain(coff.numbers()));
        all.add_all("", optional.versions.numbers().chain(optional.numbers()));
        for (table, present) in [
            (MACHINES, std::slice::from_ref(&coff.machine)),
            (MAGICS, std::slice::from_ref(&optional.magic)),
            (SUBSYSTEMS, std::slice::from_ref(&optional.subsystem)),
            (FILE_FLAGS, &coff.characteristics),
        ] {
            table.iter().for_each(|(feature, name, _)| all.add(feature, has(present, name)));
        }
        DLL_FLAGS
            .iter()
            .for_each(|(name, _)| all.add(name, has(&optional.dll_characteristics, name)));
        all.add("num_libraries", self.imports.as_ref().map_or(f64::NAN, |all| all.len() as f64));
        let size = |at: usize| self.datadirectories.get(at).map_or(f64::NAN, |found| found.size);
        all.add_all("", DIRECTORY_SIZES.into_iter().zip((0..).map(size)));
        self.section.add_to(all);
        all.add_all("", self.strings.numbers());
    }
}

impl Sections {
    fn add_to(&self, all: &mut Columns) {
        let sections = || self.sections.iter();
        let count =
            |test: &dyn Fn(&Section) -> bool| sections().filter(|one| test(one)).count() as f64;
        let greatest = |value: fn(&Section) -> f64| sections().map(value).fold(f64::NAN, f64::max);
        let total = |value: fn(&Section) -> f64| sections().map(value).sum::<f64>();
        let entry = sections().find(|section| section.name == self.entry);
        let of_entry = |value: fn(&Section) -> f64| entry.map_or(f64::NAN, value);
        all.add_all(
            "",
            [
                ("num_sections", self.sections.len() as f64),
                ("empty_sections", count(&|one| one.size == 0.0)),
                ("unnamed_sections", count(&|one| one.name.is_empty())),
                ("undotted_sections", count(&|one| !one.name.starts_with('.'))),
                (
                    "writable_code_sections",
                    count(&|one| has(&one.props, WRITABLE) && has(&one.props, EXECUTABLE)),
                ),
                ("least_section_entropy", -greatest(|one| -one.entropy)),
                ("mean_section_entropy", total(|one| one.entropy) / self.sections.len() as f64),
                ("greatest_section_entropy", greatest(|one| one.entropy)),
                ("greatest_section_size", greatest(|one| one.size)),
                ("total_section_size", total(|one| one.size)),
                ("total_section_virtual_size", total(|one| one.vsize)),
                ("entry_section_entropy", of_entry(|one| one.entropy)),
                ("entry_section_size", of_entry(|one| one.size)),
                ("entry_section_is_text", of_entry(|one| f64::from(one.name == ".text"))),
                ("entry_section_is_writable", of_entry(|one| f64::from(has(&one.props, WRITABLE)))),
            ],
        );
        for (feature, flag) in SECTION_COUNTS {
            all.add(feature, count(&|one| has(&one.props, flag)));
        }
    }
}
