//! A PE file as a record of EMBER2024, which was made with thrember and the pefile library.

mod codes;
mod patterns;
mod record;
mod signatures;
mod symbols;
mod vector;

use object::LittleEndian as LE;
use object::pe;

use self::codes::{FILE_FLAGS, MACHINE_PREFIX, MACHINES, SUBSYSTEM_PREFIX, SUBSYSTEMS};
use self::patterns::Matches;
pub(super) use self::record::Raw;
use self::record::{Coff, Directory, General, Headers, Optional, Overlay, Sections, Strings};
use super::bytes::{Census, Text, byte_entropy_histogram};
use super::flags::{DLL_FLAGS, EXECUTABLE, has, name_of, names_of};
use super::image::{Image, Mapped, Section};

pub(super) fn of_file(image: &Image<'_>) -> Raw {
    let (bytes, census) = (image.bytes, Census::of(image.bytes));
    let histogram = census.histogram(0..u64::MAX);
    Raw {
        general: General {
            size: bytes.len() as f64,
            entropy: histogram.entropy(),
            is_pe: 1.0,
            start_bytes: bytes.first_chunk().copied().unwrap_or_default(),
        },
        histogram: histogram.0.map(f64::from).into(),
        byteentropy: byte_entropy_histogram(bytes),
        strings: strings(bytes),
        header: headers(image),
        section: sections(image, &census),
        imports: symbols::imports(image),
        exports: symbols::exports(image),
        datadirectories: directories(image),
        richheader: rich_header(image).unwrap_or_default(),
        authenticode: signatures::signatures(image),
        ..Raw::default()
    }
}

fn strings(bytes: &[u8]) -> Strings {
    let mut matches = Matches::new();
    let text = Text::of(bytes, |string| matches.add(string));
    Strings {
        numstrings: text.strings,
        avlength: text.mean_length(),
        printables: text.letters.total(),
        printabledist: text.letters.0[Text::LETTERS].iter().map(|&count| count.into()).collect(),
        entropy: text.letters.entropy(),
        string_counts: matches.by_key(),
    }
}

fn headers(Image { dos, file, optional, .. }: &Image<'_>) -> Headers {
    let machine = name_of(MACHINES.iter().copied(), file.machine.get(LE).0);
    let subsystem = name_of(SUBSYSTEMS.iter().copied(), optional.subsystem);
    let flags = file.characteristics.get(LE).0.into();
    Headers {
        coff: Some(Coff {
            link_time: file.time_date_stamp.get(LE).into(),
            number_of_sections: file.number_of_sections.get(LE).into(),
            number_of_symbols: file.number_of_symbols.get(LE).into(),
            sizeof_optional_header: file.size_of_optional_header.get(LE).into(),
            pointer_to_symbol_table: file.pointer_to_symbol_table.get(LE).into(),
            machine: [MACHINE_PREFIX, machine].concat(),
            characteristics: names_of(FILE_FLAGS.iter().copied(), flags),
        }),
        optional: Some(Optional {
            versions: optional.versions.clone(),
            loading: optional.loading.clone(),
            subsystem: [SUBSYSTEM_PREFIX, subsystem].concat(),
            dll_characteristics: names_of(DLL_FLAGS.iter().copied(), optional.dll_flags),
        }),
        dos: Some(dos.clone()),
    }
}

fn sections(image: &Image<'_>, census: &Census<'_>) -> Sections {
    let describe = |Mapped { header, stored, .. }: &Mapped<'_>| {
        let name = String::from_iter(header.name.utf8_chunks().map(|part| part.valid()));
        let end = stored.end.min(stored.start + u64::from(header.size_of_raw_data.get(LE)));
        let entropy = census.histogram(stored.start..end).entropy();
        Section::of(header, name.trim_matches('\0').to_lowercase(), entropy)
    };
    let sections: Vec<_> = image.sections().iter().map(describe).collect();
    // If no section with a name holds the entry point, the first executable one stands in.
    let point = image.optional.loading.address_of_entrypoint as u64;
    let holder = image.sections().iter().rposition(|section| section.addresses.contains(&point));
    let executable = sections.iter().filter(|section| has(&section.props, EXECUTABLE));
    let candidates = holder.map(|at| &sections[at]).into_iter().chain(executable);
    let entry = candidates.map(|section| &section.name).find(|name| !name.is_empty());
    Sections {
        entry: Some(entry.cloned().unwrap_or_default()),
        overlay: overlay(image, census),
        sections,
    }
}

/// It follows the last header, section or table that ends within the file, and includes the signatures.
fn overlay(image: &Image<'_>, census: &Census<'_>) -> Overlay {
    let file_size = image.bytes.len() as u64;
    let header =
        image.optional_offset as u64 + u64::from(image.file.size_of_optional_header.get(LE));
    let sections = image.sections().iter().map(|section| section.stored.end);
    let tables = (image.directories.iter().enumerate())
        .filter(|&(index, _)| index != pe::IMAGE_DIRECTORY_ENTRY_SECURITY)
        .map(|(_, table)| image.offset_of(table.address) + table.size);
    let ends = sections.chain(tables).chain([header]).filter(|&end| end <= file_size);
    let counts = census.histogram(ends.max().unwrap_or_default()..file_size);
    let size = counts.total();
    Overlay { size, size_ratio: size / file_size as f64, entropy: counts.entropy() }
}

fn directories(image: &Image<'_>) -> Vec<Directory> {
    let flags = Directory {
        has_relocs: has_relocations(image).unwrap_or_default().into(),
        has_dynamic_relocs: has_dynamic_relocations(image).unwrap_or_default().into(),
        ..Directory::default()
    };
    let places = image.directories.iter().map(|table| Directory {
        size: table.size as f64,
        virtual_address: table.address as f64,
        ..Directory::default()
    });
    std::iter::once(flags).chain(places).collect()
}

/// Whether the address and the size of the first block of relocations fit the image.
fn has_relocations(image: &Image<'_>) -> Option<bool> {
    let table = image.directory(pe::IMAGE_DIRECTORY_ENTRY_BASERELOC)?;
    let block: &pe::ImageBaseRelocation =
        object::pod::from_bytes(image.stored_at(table.address)).ok()?.0;
    let greater = block.virtual_address.get(LE).max(block.size_of_block.get(LE));
    Some(table.size > 0 && f64::from(greater) <= image.optional.loading.sizeof_image)
}

/// The load configuration names a section and an offset in it. A table of version 1 stands there,
/// whose entries each have a kind, a size and contents. pefile passes over the kinds below 3.
fn has_dynamic_relocations(image: &Image<'_>) -> Option<bool> {
    let (start, width) = (
        image.directory(pe::IMAGE_DIRECTORY_ENTRY_LOAD_CONFIG)?.address,
        image.optional.pointer_bytes,
    );
    let field = match width {
        8 => std::mem::offset_of!(pe::ImageLoadConfigDirectory64, dynamic_value_reloc_table_offset),
        _ => std::mem::offset_of!(pe::ImageLoadConfigDirectory32, dynamic_value_reloc_table_offset),
    } as u64;
    let offset =
        image.read_u32(start + field).filter(|_| image.read_u32(start) > Some(field + 4))?;
    let number = usize::from(u16::from_le_bytes(image.read(start + field + 4)?));
    let table = image.sections().get(number.checked_sub(1)?)?.stated_address() + offset;
    if offset == 0 || image.read_u32(table)? != 1 {
        return None;
    }
    let length = (8 + image.read_u32(table + 4)?).min(image.stored_at(table).len() as u64);
    let mut entry = table + 8;
    while entry < table + length && image.read_pointer(entry)? < 3 {
        entry += width + 4 + image.read_u32(entry + width)?;
    }
    Some(entry < table + length)
}

/// Microsoft's linker lists its tools after the usual DOS program, masked by a key that follows `Rich`.
fn rich_header(image: &Image<'_>) -> Option<Vec<u32>> {
    const START: usize = 128;
    const WORDS_BEFORE_TOOLS: usize = 4;
    let (words, _) = image.bytes.get(START..image.optional_offset)?.as_chunks::<4>();
    let end = words.iter().position(|word| word == b"Rich")?;
    let key = u32::from_le_bytes(*words.get(end + 1)?);
    let tools = words.get(WORDS_BEFORE_TOOLS..end.next_multiple_of(2))?;
    Some(tools.iter().map(|&word| u32::from_le_bytes(word) ^ key).collect())
}
