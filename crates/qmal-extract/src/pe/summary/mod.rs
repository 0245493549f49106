//! A PE file as a record of EMBER 2017 and 2018, which were made with the LIEF library.

mod ordinals;
mod record;

use foldhash::HashSet;
use memchr::memmem::find_iter;
use object::LittleEndian as LE;
use object::pe::{self, ImageSectionHeader};
use serde::de::IgnoredAny;

pub(super) use self::record::Raw;
use self::record::{
    Coded, Coff, DIRECTORY_SIZES, Directory, FILE_FLAGS, General, Headers, MACHINES, MAGICS,
    Optional, SUBSYSTEMS, Sections, Strings,
};
use super::bytes::{Census, Text};
use super::flags::{DLL_FLAGS, EXECUTABLE, Named, has, name_of, names_of};
use super::image::{Exports, Image, Import, Imports, Section, before_nul, from};

pub(super) fn of_file(image: &Image<'_>) -> Raw {
    let mut imports = Imports::of(image);
    imports.libraries.retain(|library| library.is_loaded);
    let imports = Some(imports).filter(|imports| !imports.is_damaged);
    let holds = |index| f64::from(!image.stored_table(index).is_empty());
    let size = |index: usize| image.directories.get(index).map_or(0, |found| found.size);
    Raw {
        general: General {
            file_size: image.bytes.len() as f64,
            virtual_size: virtual_size(image),
            num_exports: export_count(&Exports::of(image)),
            num_imports: imports.as_ref().map_or(f64::NAN, import_count),
            num_symbols: symbol_count(image),
            has_debug: holds(pe::IMAGE_DIRECTORY_ENTRY_DEBUG),
            has_relocations: holds(pe::IMAGE_DIRECTORY_ENTRY_BASERELOC),
            has_resources: holds(pe::IMAGE_DIRECTORY_ENTRY_RESOURCE),
            has_signature: holds(pe::IMAGE_DIRECTORY_ENTRY_SECURITY),
            has_tls: holds(pe::IMAGE_DIRECTORY_ENTRY_TLS),
        },
        header: headers(image),
        section: sections(image),
        strings: strings(image.bytes),
        imports: imports.map(|imports| {
            let names =
                imports.libraries.iter().map(|library| String::from_utf8_lossy(library.name));
            names.map(|name| (name.into(), IgnoredAny)).collect()
        }),
        datadirectories: (0..DIRECTORY_SIZES.len())
            .map(|index| Directory { size: size(index) as f64 })
            .collect(),
        ..Raw::default()
    }
}

fn headers(Image { file, optional, .. }: &Image<'_>) -> Headers {
    fn named(table: &[Coded]) -> impl Iterator<Item = Named> {
        table.iter().map(|&(_, name, code)| (name, code))
    }
    Headers {
        coff: Coff {
            link_time: file.time_date_stamp.get(LE).into(),
            machine: name_of(named(MACHINES), file.machine.get(LE).0).into(),
            characteristics: names_of(named(FILE_FLAGS), file.characteristics.get(LE).0.into()),
        },
        optional: Optional {
            versions: optional.versions.clone(),
            sizeof_heap_commit: optional.loading.sizeof_heap_commit,
            subsystem: name_of(named(SUBSYSTEMS), optional.subsystem).into(),
            magic: name_of(named(MAGICS), optional.magic).into(),
            dll_characteristics: names_of(DLL_FLAGS.iter().copied(), optional.dll_flags),
        },
    }
}

/// The aligned end of the last section, whatever size the header states.
fn virtual_size(image: &Image<'_>) -> f64 {
    let ends = image.table.iter().map(|section| {
        u64::from(section.virtual_address.get(LE)) + u64::from(section.virtual_size.get(LE))
    });
    let end = ends.fold(image.optional_offset as u64 + image.optional.length, u64::max);
    end.next_multiple_of((image.optional.loading.section_alignment as u64).max(1)) as f64
}

fn import_count(imports: &Imports<'_>) -> f64 {
    let counts = imports.libraries.iter().map(|library| {
        let named = ordinals::named_in(library.name);
        let has_name = |import: &&Import| match import {
            Import::Named(_) => true,
            Import::Ordinal(ordinal) => named.iter().any(|range| range.contains(ordinal)),
        };
        library.functions.iter().filter(has_name).count()
    });
    counts.sum::<usize>() as f64
}

/// The names. A forwarded function that has none takes that of its target.
fn export_count(exports: &Exports<'_>) -> f64 {
    if exports.is_damaged {
        return f64::NAN;
    }
    let named: HashSet<_> = exports.names().map(|(_, position)| position).collect();
    let forwarded = exports.functions().enumerate().filter(|(position, address)| {
        exports.directory.contains(address) && !named.contains(position)
    });
    (exports.names().count() + forwarded.count()) as f64
}

/// The header's count includes the further entries that some symbols have.
fn symbol_count(image: &Image<'_>) -> f64 {
    let start = image.file.pointer_to_symbol_table.get(LE);
    let (entries, _) = from(image.bytes, start.into()).as_chunks::<{ pe::IMAGE_SIZEOF_SYMBOL }>();
    let stated = if start == 0 { 0 } else { image.file.number_of_symbols.get(LE) as usize };
    let (mut entries, mut count) = (&entries[..stated.min(entries.len())], 0.0);
    while let [[.., further], rest @ ..] = entries {
        entries = rest.get(usize::from(*further)..).unwrap_or_default();
        count += 1.0;
    }
    count
}

fn sections(image: &Image<'_>) -> Sections {
    let census = Census::of(image.bytes);
    let stored = |header: &ImageSectionHeader, most: u32| {
        let start = u64::from(header.pointer_to_raw_data.get(LE));
        start..start + u64::from(header.size_of_raw_data.get(LE).min(most))
    };
    let describe = |header: &ImageSectionHeader| {
        // A virtual size of 0 stands for the raw size.
        let used = Some(header.virtual_size.get(LE)).filter(|&size| size > 0).unwrap_or(u32::MAX);
        let name = String::from_utf8_lossy(before_nul(&header.name));
        Section::of(header, name.into(), census.histogram(stored(header, used)).entropy())
    };
    let sections: Vec<_> = image.table.iter().map(describe).collect();
    // EMBER looks for the entry point's absolute address among offsets in the file. That nearly
    // always fails, and the first executable section stands in.
    let loading = &image.optional.loading;
    let point = (loading.image_base + loading.address_of_entrypoint) as u64;
    let entry = (image.table.iter().position(|header| stored(header, u32::MAX).contains(&point)))
        .or_else(|| sections.iter().position(|section| has(&section.props, EXECUTABLE)));
    Sections { entry: entry.map(|at| sections[at].name.clone()).unwrap_or_default(), sections }
}

fn strings(bytes: &[u8]) -> Strings {
    let text = Text::of(bytes, |_| {});
    let following = |mark: &[u8], starts: &[&str]| {
        let ends = |text: &[u8], start: &str| {
            text[text.len().saturating_sub(start.len())..].eq_ignore_ascii_case(start.as_bytes())
        };
        find_iter(bytes, mark)
            .filter(|&at| starts.iter().any(|start| ends(&bytes[..at], start)))
            .count() as f64
    };
    Strings {
        num_strings: text.strings,
        strings_mean_length: text.mean_length(),
        strings_letters: text.letters.total(),
        strings_entropy: text.letters.entropy(),
        num_paths: following(b":\\", &["c"]),
        num_urls: following(b"://", &["http", "https"]),
        num_registry_keys: following(b"HKEY_", &[""]),
        num_mz: following(b"MZ", &[""]),
    }
}
