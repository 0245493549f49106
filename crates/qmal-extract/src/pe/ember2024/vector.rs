//! A record as thrember's vector. Its oddities are kept, since published models learnt them.

use std::collections::BTreeSet;

use super::codes::{
    DIRECTORIES, FILE_FLAGS, MACHINE_PREFIX, MACHINES, SUBSYSTEM_PREFIX, SUBSYSTEMS,
};
use super::patterns::PATTERNS;
use super::record::{Directory, Headers, Raw, Sections, Strings};
use crate::pe::Record;
use crate::pe::bytes::Text;
use crate::pe::columns::{Columns, Signs};
use crate::pe::flags::{DLL_FLAGS, EXECUTABLE, Named, READABLE, WRITABLE, has};
use crate::pe::image::Section;

impl Raw {
    pub(in crate::pe) fn into_record(self) -> Record {
        let mut values = Columns::values(|all| self.add_to(all));
        values.iter_mut().for_each(|value| *value = (*value as f32).into());
        let Self { sha256, label, family, first_submission_date, file_type, .. } = self;
        Record { values, sha256, label, family, first_submission_date, file_type, appeared: None }
    }

    pub(in crate::pe) fn add_to(&self, all: &mut Columns) {
        all.add_all("general_", self.general.numbers());
        for (at, byte) in self.general.start_bytes.into_iter().enumerate() {
            all.add(format_args!("general_start_byte_{at}"), byte);
        }
        for (byte, share) in (0..256).zip(shares(&self.histogram, self.histogram.iter().sum())) {
            all.add(format_args!("histogram_{byte:02x}"), share);
        }
        for (at, share) in (0..256).zip(shares(&self.byteentropy, self.byteentropy.iter().sum())) {
            all.add(format_args!("byteentropy_bin_{}_bytes_{:x}x", at / 16, at % 16), share);
        }
        self.strings.add_to(all);
        self.header.add_to(all);
        self.section.add_to(all, self.general.size);
        self.add_imports_and_exports(all);
        self.add_directories(all);

        let (tools, _) = self.richheader.as_chunks();
        all.add("rich_count", tools.len() as f64);
        let uses = tools.iter().map(|&[tool, count]| (tool.to_string(), count.into()));
        all.add_hashed("rich_tool", 32, Signs::OfHash, uses);
        all.add_all("signature_", self.authenticode.numbers());
    }

    fn add_imports_and_exports(&self, all: &mut Columns) {
        const EXPORT_BUCKETS: usize = 128;
        let libraries: BTreeSet<_> = self.imports.keys().map(|name| name.to_lowercase()).collect();
        let functions = self.imports.iter().flat_map(|(library, functions)| {
            let library = library.to_lowercase();
            functions.iter().map(move |function| [&library, ":", function].concat())
        });
        all.add("imports_count", self.imports.values().map(Vec::len).sum::<usize>() as f64);
        all.add("imports_libraries", libraries.len() as f64);
        all.add_hashed("imports_library", 256, Signs::Kept, libraries.iter().map(once));
        all.add_hashed("imports_function", 1024, Signs::Kept, functions.map(once));
        // thrember counts the buckets where it means the exports.
        all.add("exports_present", (EXPORT_BUCKETS * self.exports.len().min(1)) as f64);
        all.add_hashed(
            "exports_name",
            EXPORT_BUCKETS,
            Signs::OfHash,
            self.exports.iter().map(once),
        );
    }

    fn add_directories(&self, all: &mut Columns) {
        let absent = Directory::default();
        // thrember leaves out a file's last directory.
        let (flags, directories) = match &self.datadirectories[..] {
            [flags, directories @ .., _] => (flags, directories),
            other => (other.first().unwrap_or(&absent), &[][..]),
        };
        for (at, name) in DIRECTORIES.into_iter().enumerate() {
            let directory = directories.get(at).unwrap_or(&absent);
            all.add(format_args!("directory_{name}_size"), directory.size);
            all.add(format_args!("directory_{name}_address"), directory.virtual_address);
        }
        all.add("directory_has_relocations", flags.has_relocs);
        all.add("directory_has_dynamic_relocations", flags.has_dynamic_relocs);
    }
}

fn once<Key>(key: Key) -> (Key, f64) {
    (key, 1.0)
}

/// Each count's share, and then zeros without end.
fn shares(counts: &[f64], total: f64) -> impl Iterator<Item = f64> {
    counts.iter().map(move |count| count / total.max(1.0)).chain(std::iter::repeat(0.0))
}

impl Strings {
    fn add_to(&self, all: &mut Columns) {
        all.add("strings_count", self.numstrings);
        all.add("strings_mean_length", self.avlength);
        all.add("strings_letters", self.printables);
        for (letter, share) in Text::LETTERS.zip(shares(&self.printabledist, self.printables)) {
            all.add(format_args!("strings_letter_{letter:02x}"), share);
        }
        all.add("strings_entropy", self.entropy);
        for pattern in PATTERNS.iter() {
            let count = self.string_counts.get(pattern.key).copied().unwrap_or_default();
            all.add(format_args!("strings_with_{}", pattern.name), count);
        }
    }
}

impl Headers {
    fn add_to(&self, all: &mut Columns) {
        let absent = Default::default();
        let optional = self.optional.as_ref().unwrap_or(&absent);
        let (coff, dos) =
            (self.coff.clone().unwrap_or_default(), self.dos.clone().unwrap_or_default());
        let category = |table: &[Named], name: Option<&str>| {
            table.iter().position(|known| Some(known.0) == name).unwrap_or_default() as f64
        };
        all.add_all("header_", coff.numbers());
        all.add("header_machine", category(MACHINES, coff.machine.strip_prefix(MACHINE_PREFIX)));
        let subsystem = optional.subsystem.strip_prefix(SUBSYSTEM_PREFIX);
        all.add("header_subsystem", category(SUBSYSTEMS, subsystem));
        all.add_all("header_", optional.versions.numbers().chain(optional.loading.numbers()));
        for (table, set) in
            [(FILE_FLAGS, &coff.characteristics), (DLL_FLAGS, &optional.dll_characteristics)]
        {
            all.add_all("header_", table.iter().map(|&(name, _)| (name, has(set, name).into())));
        }
        all.add_all("dos_", dos.numbers());
    }
}

impl Sections {
    fn add_to(&self, all: &mut Columns, file_size: f64) {
        let sections = || self.sections.iter();
        let count = |test: fn(&Section) -> bool| sections().filter(|one| test(one)).count() as f64;
        all.add_all(
            "section_",
            [
                ("count", count(|_| true)),
                ("empty", count(|one| one.size == 0.0)),
                ("unnamed", count(|one| one.name.is_empty())),
                (
                    "readable_code",
                    count(|one| has(&one.props, READABLE) && has(&one.props, EXECUTABLE)),
                ),
                ("writable", count(|one| has(&one.props, WRITABLE))),
            ],
        );
        let mut add_extremes = |name, of_overlay, value: &dyn Fn(&Section) -> f64| {
            all.add(
                format_args!("section_greatest_{name}"),
                sections().map(value).fold(of_overlay, f64::max),
            );
            // thrember puts a 0 among the values.
            all.add(format_args!("section_least_{name}"), 0);
        };
        add_extremes("entropy", self.overlay.entropy, &|one| one.entropy);
        add_extremes("size_ratio", self.overlay.size_ratio, &|one| one.size / file_size);
        add_extremes("vsize_ratio", 0.0, &|one| one.size / one.vsize.max(1.0));

        let by_name =
            |value: fn(&Section) -> f64| sections().map(move |one| (&one.name, value(one)));
        all.add_hashed("section_size", 50, Signs::OfHash, by_name(|one| one.size));
        all.add_hashed("section_vsize", 50, Signs::OfHash, by_name(|one| one.vsize));
        all.add_hashed("section_entropy", 50, Signs::OfHash, by_name(|one| one.entropy));
        let flags =
            sections().flat_map(|one| one.props.iter().map(|flag| [&one.name, ":", flag].concat()));
        all.add_hashed("section_flag", 50, Signs::OfHash, flags.map(once));
        all.add_hashed("section_entry", 10, Signs::OfHash, self.entry.iter().map(once));
        all.add_all("overlay_", self.overlay.numbers());
    }
}
