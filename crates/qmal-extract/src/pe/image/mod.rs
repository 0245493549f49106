//! A PE file as Windows maps it into memory.
//!
//! The `object` crate gives the layout of each header. Its own reader refuses files that Windows
//! runs, such as those whose optional header is shorter than its fields, so it is not used.

mod exports;
mod headers;
mod imports;
mod sections;

use object::LittleEndian as LE;
use object::pe::{self, ImageDataDirectory, ImageDosHeader, ImageFileHeader, ImageSectionHeader};
use object::pod::{self, Pod};

pub(super) use self::exports::Exports;
pub(super) use self::headers::{Dos, Loading, Optional, Versions};
pub(super) use self::imports::{Import, Imports};
use self::sections::Map;
pub(super) use self::sections::{Mapped, Section};
use super::{Error, MOST_BYTES, is_pe};

/// As in pefile, a longer name of a library or a function is cut.
const LONGEST_NAME: usize = 512;

pub(super) struct Image<'a> {
    pub bytes: &'a [u8],
    pub dos: Dos,
    pub file: &'a ImageFileHeader,
    pub optional: Optional,
    /// Where the optional header starts in the file.
    pub optional_offset: usize,
    /// At most the 16 that have a meaning.
    pub directories: Vec<Directory>,
    /// The section table, in the file's order.
    pub table: &'a [ImageSectionHeader],
    map: Map<'a>,
}

/// Where a table is in memory. Addresses are relative to the image's base.
#[derive(Clone, Copy)]
pub(super) struct Directory {
    pub address: u64,
    pub size: u64,
}

impl<'a> Image<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        if !is_pe(bytes) {
            return Err(Error::NoDosSignature);
        }
        if bytes.len() as u64 > MOST_BYTES {
            return Err(Error::TooLarge);
        }
        let cut = |part| move |()| Error::CutShort { part };
        let (dos, _) = pod::from_bytes::<ImageDosHeader>(bytes).map_err(cut("DOS header"))?;
        let offset = dos.e_lfanew.get(LE);
        let rest = from(bytes, offset.into()).strip_prefix(b"PE\0\0");
        let rest = rest.ok_or(Error::NoPeSignature { offset })?;
        let (file, rest) = pod::from_bytes::<ImageFileHeader>(rest).map_err(cut("file header"))?;
        let optional = Optional::parse(rest).ok_or(Error::CutShort { part: "optional header" })?;

        let directories = from(rest, optional.length).chunks(size_of::<ImageDataDirectory>());
        let count = (optional.loading.number_of_rvas_and_sizes as usize)
            .min(pe::IMAGE_NUMBEROF_DIRECTORY_ENTRIES);
        let directories = directories.take(count).map(|entry| {
            let ImageDataDirectory { virtual_address, size } = padded(entry);
            Directory { address: virtual_address.get(LE).into(), size: size.get(LE).into() }
        });
        let after_optional = from(rest, file.size_of_optional_header.get(LE).into());
        let table = sections::table(after_optional, file.number_of_sections.get(LE))?;
        Ok(Self {
            bytes,
            dos: Dos::of(dos),
            file,
            optional_offset: bytes.len() - rest.len(),
            directories: directories.collect(),
            table,
            map: Map::new(table, &optional, bytes.len() as u64),
            optional,
        })
    }

    /// The directory of this index, if the file has it.
    pub(super) fn directory(&self, index: usize) -> Option<Directory> {
        self.directories.get(index).copied().filter(|directory| directory.address != 0)
    }

    /// The rest of the file from where a directory's table starts.
    pub(super) fn stored_table(&self, index: usize) -> &'a [u8] {
        match self.directory(index) {
            // Signatures are not mapped, so their address is an offset in the file.
            Some(table) if index == pe::IMAGE_DIRECTORY_ENTRY_SECURITY => {
                from(self.bytes, table.address)
            }
            Some(table) => from(self.bytes, self.offset_of(table.address)),
            None => &[],
        }
    }

    /// The sections that are mapped, by address.
    pub(super) fn sections(&self) -> &[Mapped<'a>] {
        &self.map.sections
    }

    /// Where an address is in the file. Outside the sections, as in the headers, the two are equal.
    pub(super) fn offset_of(&self, address: u64) -> u64 {
        self.map.section_at(address).map_or(address, |section| section.offset_of(address))
    }

    /// What the file holds from an address to the end of its section.
    pub(super) fn stored_at(&self, address: u64) -> &'a [u8] {
        let end = self.map.section_at(address).map_or(u64::MAX, |section| section.stored.end);
        let end = end.min(self.bytes.len() as u64) as usize;
        from(&self.bytes[..end], self.offset_of(address))
    }

    /// Windows fills a section with zeros beyond its stored bytes. A file that is cut short has no value there.
    pub(super) fn read<T: Pod>(&self, address: u64) -> Option<T> {
        let stored = self.stored_at(address);
        let is_whole = |section: &Mapped<'_>| section.stored.end <= self.bytes.len() as u64;
        (stored.len() >= size_of::<T>() || self.map.section_at(address).is_some_and(is_whole))
            .then(|| padded(stored))
    }

    pub(super) fn read_u32(&self, address: u64) -> Option<u64> {
        self.read(address).map(|bytes| u32::from_le_bytes(bytes).into())
    }

    /// A number of [`Optional::pointer_bytes`].
    pub(super) fn read_pointer(&self, address: u64) -> Option<u64> {
        match self.optional.pointer_bytes {
            8 => self.read(address).map(u64::from_le_bytes),
            _ => self.read_u32(address),
        }
    }

    pub(super) fn name_at(&self, address: u64) -> &'a [u8] {
        let stored = self.stored_at(address);
        before_nul(&stored[..stored.len().min(LONGEST_NAME)])
    }
}

/// The bytes from `offset` on, which are none if it is past the end.
pub(super) fn from(bytes: &[u8], offset: u64) -> &[u8] {
    usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..)).unwrap_or_default()
}

pub(super) fn before_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// A header from the start of `bytes`, with zeros for what they lack.
fn padded<T: Pod>(bytes: &[u8]) -> T {
    const ZEROS: [u8; size_of::<pe::ImageOptionalHeader64>()] = [0; _];
    const { assert!(size_of::<T>() <= ZEROS.len() && align_of::<T>() == 1) };
    let (mut copy, length) = (ZEROS, bytes.len().min(size_of::<T>()));
    copy[..length].copy_from_slice(&bytes[..length]);
    *pod::from_bytes(&copy).expect("the size and the alignment are asserted").0
}
