//! An APK's zip archive, read as leniently as Android reads it.
//!
//! Malware sets fields that Android ignores to values that stop other tools. So only the central
//! directory is believed, and its encryption flags and checksums are not read.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use flate2::bufread::DeflateDecoder;
use memchr::memmem;
use qmal_core::MemoryBudget;

use super::bytes::{u16_at, u32_at, u64_at};
use crate::limits::{self, Allowance};
use crate::{Error, Result};

const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
const DIRECTORY_ENTRY: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";
const END_64_LOCATOR: &[u8] = b"PK\x06\x07";
/// The end record, the longest comment after it, and the locator before it.
const LONGEST_TAIL: u64 = 22 + 0xffff + 20;
const STORED: usize = 0;
const DEFLATED: usize = 8;

/// A file, or bytes in memory.
pub(crate) trait Source: Read + Seek {}

impl<S: Read + Seek> Source for S {}

/// An entry that features come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Manifest,
    /// From 1.
    Dex(u32),
}

impl Part {
    fn named(name: &[u8]) -> Option<Self> {
        if name == b"AndroidManifest.xml" {
            return Some(Self::Manifest);
        }
        let digits = name.strip_prefix(b"classes")?.strip_suffix(b".dex")?;
        let number =
            if digits.is_empty() { 1 } else { str::from_utf8(digits).ok()?.parse().ok()? };
        (dex_name(number).as_bytes() == name).then_some(Self::Dex(number))
    }

    fn allowance(self) -> Allowance {
        match self {
            Self::Manifest => Allowance::new(limits::MANIFEST_BYTES, "bytes in the manifest"),
            Self::Dex(_) => Allowance::new(limits::DEX_BYTES, "bytes in a DEX file"),
        }
    }
}

pub(crate) fn dex_name(number: u32) -> String {
    if number == 1 { "classes.dex".into() } else { format!("classes{number}.dex") }
}

#[derive(Clone, Copy)]
struct Entry {
    method: usize,
    unpacked_size: u64,
    packed_size: u64,
    offset: u64,
}

pub(super) struct Archive<'a> {
    source: BufReader<&'a mut dyn Source>,
    length: u64,
    entries: BTreeMap<Part, Entry>,
    total: Allowance,
    budget: MemoryBudget,
}

impl<'a> Archive<'a> {
    /// Reads the central directory. Of two entries with one name, the first counts.
    pub(super) fn open(source: &'a mut dyn Source, budget: MemoryBudget) -> Result<Self> {
        let mut archive = Self {
            length: source.seek(SeekFrom::End(0))?,
            source: BufReader::with_capacity(64 << 10, source),
            entries: BTreeMap::new(),
            total: Allowance::new(limits::UNPACKED_BYTES, "bytes in the manifest and the code"),
            budget,
        };
        let start = archive.find_directory()?;
        archive.source.seek(SeekFrom::Start(start))?;
        archive.read_directory()?;
        Ok(archive)
    }

    pub(super) fn has(&self, part: Part) -> bool {
        self.entries.contains_key(&part)
    }

    /// As many of these bytes as the file has.
    fn read_at(&mut self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.source.seek(SeekFrom::Start(offset.min(self.length)))?;
        self.source.get_mut().take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The offset in the last end record that points at a directory; a comment may hold false ones.
    fn find_directory(&mut self) -> Result<u64> {
        let tail = self.read_at(self.length.saturating_sub(LONGEST_TAIL), LONGEST_TAIL)?;
        for end in memmem::rfind_iter(&tail, END) {
            let locator =
                tail[..end].last_chunk::<20>().filter(|it| it.starts_with(END_64_LOCATOR));
            let wide = match locator.and_then(|locator| u64_at(locator, 8)) {
                Some(offset) => u64_at(&self.read_at(offset, 56)?, 48),
                None => None,
            };
            for offset in wide.into_iter().chain(u32_at(&tail, end + 16).map(|at| at as u64)) {
                if self.read_at(offset, 4)? == DIRECTORY_ENTRY {
                    return Ok(offset);
                }
            }
        }
        Err(match self.read_at(0, 4)? == LOCAL_HEADER {
            true => Error::Archive("it has no directory, as when a download is cut short"),
            false => Error::NotAnApk("it is no zip archive"),
        })
    }

    /// The entries end where their signatures do, whatever number the end record declares.
    fn read_directory(&mut self) -> Result<()> {
        let mut entries = Allowance::new(limits::ENTRIES, "entries in the archive");
        let mut dex_files = Allowance::new(limits::DEX_FILES, "DEX files");
        let (mut header, mut rest) = ([0; 46], Vec::new());
        while self.source.read_exact(&mut header).is_ok() && header.starts_with(DIRECTORY_ENTRY) {
            entries.spend(1)?;
            let [method, name, extra, comment] =
                [10, 28, 30, 32].map(|at| u16_at(&header, at).unwrap_or_default());
            rest.resize(name + extra + comment, 0);
            (self.source.read_exact(&mut rest))
                .map_err(|_| Error::Archive("its directory is cut short"))?;
            let Some(part) = Part::named(&rest[..name]) else { continue };
            dex_files.spend(usize::from(part != Part::Manifest))?;
            let mut wide = wide_numbers(&rest[name..name + extra]);
            let [unpacked_size, packed_size, offset] = [24, 20, 42].map(|at| {
                let narrow = u32_at(&header, at).unwrap_or_default() as u64;
                if narrow == u64::from(u32::MAX) { wide.next().unwrap_or(narrow) } else { narrow }
            });
            self.entries.entry(part).or_insert(Entry {
                method,
                unpacked_size,
                packed_size,
                offset,
            });
        }
        Ok(())
    }

    /// Replaces `bytes` with the part's, and says whether the archive has it.
    pub(super) fn unpack(&mut self, part: Part, bytes: &mut Vec<u8>) -> Result<bool> {
        let Some(&entry) = self.entries.get(&part) else { return Ok(false) };
        let local = self.read_at(entry.offset, 30)?;
        let lengths = u16_at(&local, 26).zip(u16_at(&local, 28));
        let (name, extra) = (lengths.filter(|_| local.starts_with(LOCAL_HEADER)))
            .ok_or(Error::Archive("an entry is not where the directory says"))?;
        let start = entry.offset + (30 + name + extra) as u64;

        // Android takes an unknown method for stored in some places, and for deflated in others.
        if entry.method != STORED {
            let packed_size = self.inflate(part, start, entry.unpacked_size, bytes)?;
            let fits =
                |size| size == entry.packed_size || bytes.len() as u64 == entry.unpacked_size;
            // A stored manifest starts with the two bytes of an empty stream.
            let is_deflated = |size| entry.method == DEFLATED || (!bytes.is_empty() && fits(size));
            if packed_size.is_some_and(is_deflated) {
                return Ok(true);
            } else if entry.method == DEFLATED {
                return Err(Error::Archive("an entry does not inflate"));
            }
        }
        // Either size may be false, and both formats say where they end.
        let size =
            entry.unpacked_size.max(entry.packed_size).min(self.length.saturating_sub(start));
        self.make_room(part, size, bytes)?;
        self.total.spend(size as usize)?;
        self.source.seek(SeekFrom::Start(start))?;
        (&mut self.source).take(size).read_to_end(bytes)?;
        Ok(true)
    }

    /// The packed size of the deflate stream at `start`, if one is there. It may pass both declared sizes.
    fn inflate(
        &mut self,
        part: Part,
        start: u64,
        size: u64,
        bytes: &mut Vec<u8>,
    ) -> Result<Option<u64>> {
        let most = part.allowance().left().min(self.budget.as_bytes()) as u64;
        self.make_room(part, size.min(most), bytes)?;
        self.source.seek(SeekFrom::Start(start))?;
        let packed: &mut dyn BufRead = &mut self.source;
        let mut stream = DeflateDecoder::new(packed.take(self.total.left() as u64 + 1));
        let outcome = stream.by_ref().take(most + 1).read_to_end(bytes);
        let packed_size = stream.total_in() as usize;
        self.check_size(part, bytes.len() as u64)?;
        self.total.spend(bytes.len().max(packed_size))?;
        match outcome {
            Err(fault) if fault.kind() == io::ErrorKind::OutOfMemory => Err(Error::OverBudget),
            outcome => Ok(outcome.is_ok().then_some(packed_size as u64)),
        }
    }

    fn check_size(&self, part: Part, size: u64) -> Result<()> {
        part.allowance().spend(size.try_into().unwrap_or(usize::MAX))?;
        self.budget.require("", size.into()).map_err(|_| Error::OverBudget)
    }

    fn make_room(&self, part: Part, size: u64, bytes: &mut Vec<u8>) -> Result<()> {
        self.check_size(part, size)?;
        bytes.clear();
        // One byte more shows that a stream passes its size, without doubling the buffer.
        let size = size as usize + 1;
        if size > bytes.capacity() {
            // Growing would copy the old part, and hold both at once.
            *bytes = Vec::new();
        }
        bytes.try_reserve_exact(size).map_err(|_| Error::OverBudget)
    }
}

/// The numbers in an entry's Zip64 field, which stand for those that are all ones in its header.
fn wide_numbers(mut extra: &[u8]) -> impl Iterator<Item = u64> {
    while let Some((id, size)) = u16_at(extra, 0).zip(u16_at(extra, 2))
        && id != 1
    {
        extra = extra.get(4 + size..).unwrap_or_default();
    }
    (0..3).filter_map(move |number| u64_at(extra, 4 + 8 * number))
}
