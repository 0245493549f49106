//! A PE file's headers as a record. Only the headers and the section table must be sound.

use std::collections::BTreeMap;

use object::LittleEndian as LE;
use object::pe::{self, ImageSectionHeader};
use object::read::coff::SectionTable;
use object::read::pe::{
    DataDirectories, ImageNtHeaders, ImageOptionalHeader, optional_header_magic,
};
use serde::de::IgnoredAny;

use super::record::{
    Coff, DIRECTORY_SIZES, DLL_FLAGS, Directory, EXECUTABLE, FILE_FLAGS, General, Headers,
    MACHINES, MAGICS, Named, Optional, Record, SECTION_FLAGS, SUBSYSTEMS, Section, Sections, has,
};
use super::strings::{entropy, strings};

/// Sections and import lists may overlap, so the work on them is bounded: at this many times the
/// file's bytes, and at these counts.
const MOST_OVERLAP: usize = 16;
const MOST_LIBRARIES: usize = 4_096;
const MOST_IMPORTS: usize = 1 << 20;

pub(super) fn record(bytes: &[u8]) -> Result<Record, String> {
    let unreadable = |fault: object::Error| format!("not a readable PE file: {fault}");
    let parsed = match optional_header_magic(bytes).map_err(unreadable)? {
        pe::IMAGE_NT_OPTIONAL_HDR64_MAGIC => parse::<pe::ImageNtHeaders64>(bytes),
        _ => parse::<pe::ImageNtHeaders32>(bytes),
    };
    parsed
        .map_err(unreadable)?
        .ok_or_else(|| format!("its sections cover it more than {MOST_OVERLAP} times"))
}

fn parse<Pe: ImageNtHeaders>(bytes: &[u8]) -> object::Result<Option<Record>> {
    let mut offset = pe::ImageDosHeader::parse(bytes)?.nt_headers_offset().into();
    let (headers, directories) = Pe::parse(bytes, &mut offset)?;
    let (file, optional, table) =
        (headers.file_header(), headers.optional_header(), headers.sections(bytes, offset)?);
    if table.iter().map(|section| stored(section, bytes).len()).sum::<usize>()
        > MOST_OVERLAP * bytes.len()
    {
        return Ok(None);
    }
    let imports = imports::<Pe>(bytes, &directories, &table);
    let exports = directories.export_directory(bytes, &table);
    let holds = |directory| f64::from(directories.get(directory).is_some());
    let sizes =
        directories.iter().map(|directory| directory.size.get(LE)).chain(std::iter::repeat(0));
    Ok(Some(Record {
        general: General {
            file_size: bytes.len() as f64,
            virtual_size: optional.size_of_image().into(),
            num_exports: exports.map_or(f64::NAN, |table| {
                table.map_or(0, |table| table.number_of_names.get(LE)).into()
            }),
            num_imports: imports.as_ref().map_or(f64::NAN, |&(_, functions)| functions as f64),
            num_symbols: file.number_of_symbols.get(LE).into(),
            has_debug: holds(pe::IMAGE_DIRECTORY_ENTRY_DEBUG),
            has_relocations: holds(pe::IMAGE_DIRECTORY_ENTRY_BASERELOC),
            has_resources: holds(pe::IMAGE_DIRECTORY_ENTRY_RESOURCE),
            has_signature: holds(pe::IMAGE_DIRECTORY_ENTRY_SECURITY),
            has_tls: holds(pe::IMAGE_DIRECTORY_ENTRY_TLS),
        },
        header: Headers {
            coff: Coff {
                link_time: file.time_date_stamp.get(LE).into(),
                machine: name(MACHINES, file.machine.get(LE).0),
                characteristics: flags(FILE_FLAGS, file.characteristics.get(LE).0.into()),
            },
            optional: optional_header(optional),
        },
        section: sections(bytes, &table, optional.address_of_entry_point()),
        strings: strings(bytes),
        imports: imports.map(|(libraries, _)| libraries),
        datadirectories: sizes
            .take(DIRECTORY_SIZES.len())
            .map(|size| Directory { size: size.into() })
            .collect(),
        ..Record::default()
    }))
}

fn optional_header(header: &impl ImageOptionalHeader) -> Optional {
    Optional {
        major_image_version: header.major_image_version().into(),
        minor_image_version: header.minor_image_version().into(),
        major_linker_version: header.major_linker_version().into(),
        minor_linker_version: header.minor_linker_version().into(),
        major_operating_system_version: header.major_operating_system_version().into(),
        minor_operating_system_version: header.minor_operating_system_version().into(),
        major_subsystem_version: header.major_subsystem_version().into(),
        minor_subsystem_version: header.minor_subsystem_version().into(),
        sizeof_code: header.size_of_code().into(),
        sizeof_headers: header.size_of_headers().into(),
        sizeof_heap_commit: header.size_of_heap_commit() as f64,
        subsystem: name(SUBSYSTEMS, header.subsystem().0),
        magic: name(MAGICS, header.magic()),
        dll_characteristics: flags(DLL_FLAGS, header.dll_characteristics().0.into()),
    }
}

fn name(table: &[Named], code: u16) -> String {
    table.iter().find(|named| named.2 == u32::from(code)).map_or("", |named| named.1).into()
}

fn flags(table: &[Named], bits: u32) -> Vec<String> {
    table.iter().filter(|named| named.2 & bits != 0).map(|named| named.1.into()).collect()
}

/// As much of a section as the file holds.
fn stored<'a>(section: &ImageSectionHeader, bytes: &'a [u8]) -> &'a [u8] {
    let rest = bytes.get(section.pointer_to_raw_data.get(LE) as usize..).unwrap_or_default();
    &rest[..rest.len().min(section.size_of_raw_data.get(LE) as usize)]
}

/// If no section holds the entry point, the first executable one stands in, as in EMBER.
fn sections(bytes: &[u8], table: &SectionTable<'_>, entry_point: u32) -> Sections {
    let describe = |section: &ImageSectionHeader| Section {
        name: String::from_utf8_lossy(section.raw_name()).into(),
        size: section.size_of_raw_data.get(LE).into(),
        vsize: section.virtual_size.get(LE).into(),
        entropy: entropy(stored(section, bytes)),
        props: flags(SECTION_FLAGS, section.characteristics.get(LE).0),
    };
    let sections: Vec<_> = table.iter().map(describe).collect();
    let entry = table.iter().position(|section| section.contains_rva(entry_point));
    let entry =
        entry.or_else(|| sections.iter().position(|section| has(&section.props, EXECUTABLE)));
    Sections { entry: entry.map(|at| sections[at].name.clone()).unwrap_or_default(), sections }
}

/// The libraries and the number of functions, unless the table is damaged or passes the bounds.
fn imports<Pe: ImageNtHeaders>(
    bytes: &[u8],
    directories: &DataDirectories<'_>,
    sections: &SectionTable<'_>,
) -> Option<(BTreeMap<String, IgnoredAny>, usize)> {
    const LONGEST_NAME: usize = 260;
    let (mut libraries, mut functions) = (BTreeMap::new(), 0);
    let Some(table) = directories.import_table(bytes, sections).ok()? else {
        return Some((libraries, functions));
    };
    let mut descriptors = table.descriptors().ok()?;
    for _ in 0..=MOST_LIBRARIES {
        let Some(library) = descriptors.next().ok()? else { return Some((libraries, functions)) };
        let name =
            table.name(library.name.get(LE)).ok().filter(|name| name.len() <= LONGEST_NAME)?;
        libraries.insert(String::from_utf8_lossy(name).into(), IgnoredAny);
        let lookup = Some(library.original_first_thunk.get(LE)).filter(|&address| address != 0);
        let mut thunks = table.thunks(lookup.unwrap_or(library.first_thunk.get(LE))).ok()?;
        while thunks.next::<Pe>().ok()?.is_some() {
            functions = Some(functions + 1).filter(|&count| count <= MOST_IMPORTS)?;
        }
    }
    None
}
