//! The section table, and which section an address falls in.

use std::ops::Range;

use object::LittleEndian as LE;
use object::pe::ImageSectionHeader;
use object::pod;
use serde::Deserialize;

use super::Optional;
use crate::pe::Error;
use crate::pe::flags::{SECTION_FLAGS, names_of};

/// As in pefile, further sections are ignored.
const MOST_SECTIONS: usize = 2048;
/// Windows reads a section from the start of a sector, whatever the file's alignment.
const SECTOR: u64 = 512;
/// With a smaller alignment of sections, Windows maps the file as it is.
const PAGE: u64 = 4096;

/// A section in one of EMBER's records.
#[derive(Deserialize)]
pub(in crate::pe) struct Section {
    pub name: String,
    pub size: f64,
    pub vsize: f64,
    pub entropy: f64,
    pub props: Vec<String>,
}

impl Section {
    /// EMBER's versions differ in how they read the name, and in what the entropy covers.
    pub(in crate::pe) fn of(header: &ImageSectionHeader, name: String, entropy: f64) -> Self {
        Self {
            name,
            size: header.size_of_raw_data.get(LE).into(),
            vsize: header.virtual_size.get(LE).into(),
            entropy,
            props: names_of(SECTION_FLAGS.iter().copied(), header.characteristics.get(LE).0),
        }
    }
}

/// The headers at the start of `bytes`. A count that overstates them ends at a blank one.
pub(super) fn table(bytes: &[u8], count: u16) -> Result<&[ImageSectionHeader], Error> {
    let count = usize::from(count).min(MOST_SECTIONS);
    let held = count.min(bytes.len() / size_of::<ImageSectionHeader>());
    let headers = pod::slice_from_bytes(bytes, held).map_or(&[][..], |found| found.0);
    let length = if held == count { Some(count) } else { headers.iter().position(is_blank) };
    length.map(|length| &headers[..length]).ok_or(Error::CutShort { part: "section table" })
}

fn is_blank(header: &ImageSectionHeader) -> bool {
    pod::bytes_of(header).iter().all(|&byte| byte == 0)
}

/// A section's place in memory and in the file.
pub(in crate::pe) struct Mapped<'a> {
    pub header: &'a ImageSectionHeader,
    pub addresses: Range<u64>,
    /// It may pass the end of the file.
    pub stored: Range<u64>,
}

impl<'a> Mapped<'a> {
    fn new(header: &'a ImageSectionHeader, optional: &Optional, file_size: u64) -> Self {
        let [address, virtual_size, offset, size] = [
            header.virtual_address,
            header.virtual_size,
            header.pointer_to_raw_data,
            header.size_of_raw_data,
        ]
        .map(|field| u64::from(field.get(LE)));
        let alignment = optional.loading.section_alignment as u64;
        let is_flat = alignment < PAGE;
        let alignment = if is_flat { optional.file_alignment.max(1) } else { alignment };
        let start = address - address % alignment;
        let first = if is_flat && offset == address { offset } else { offset - offset % SECTOR };
        let length = if first + size > file_size { virtual_size } else { size.max(virtual_size) };
        Self { header, addresses: start..start + length, stored: first..offset + size }
    }

    /// Whether the header is so far from making sense that pefile takes the table to have ended.
    fn is_noise(&self, optional: &Optional, file_size: u64) -> bool {
        const VAST: u64 = 1 << 28;
        let offset = u64::from(self.header.pointer_to_raw_data.get(LE));
        let faults = [
            self.stored.end > file_size,
            self.stored.start > file_size,
            u64::from(self.header.virtual_size.get(LE)) > VAST,
            self.addresses.start > VAST,
            !offset.is_multiple_of(optional.file_alignment.max(1)),
        ];
        is_blank(self.header) || faults.into_iter().filter(|&fault| fault).count() >= 3
    }

    pub(in crate::pe) fn stated_address(&self) -> u64 {
        self.header.virtual_address.get(LE).into()
    }

    pub(super) fn offset_of(&self, address: u64) -> u64 {
        address - self.addresses.start + self.stored.start
    }
}

pub(super) struct Map<'a> {
    /// By address.
    pub sections: Vec<Mapped<'a>>,
    /// The highest end of each section and those before it. Where two overlap, the first counts.
    ends: Vec<u64>,
}

impl<'a> Map<'a> {
    pub(super) fn new(
        table: &'a [ImageSectionHeader],
        optional: &Optional,
        file_size: u64,
    ) -> Self {
        let all = table.iter().map(|header| Mapped::new(header, optional, file_size));
        let mut sections: Vec<_> =
            all.take_while(|one| !one.is_noise(optional, file_size)).collect();
        sections.sort_by_key(Mapped::stated_address);
        for next in 1..sections.len() {
            let (limit, section) = (sections[next].stated_address(), &mut sections[next - 1]);
            if limit > section.stated_address() {
                section.addresses.end = section.addresses.end.min(limit);
            }
        }
        let ends = sections.iter().scan(0, |highest, section| {
            *highest = section.addresses.end.max(*highest);
            Some(*highest)
        });
        Self { ends: ends.collect(), sections }
    }

    pub(super) fn section_at(&self, address: u64) -> Option<&Mapped<'a>> {
        let first = self.sections.get(self.ends.partition_point(|&end| end <= address));
        first.filter(|section| section.addresses.contains(&address))
    }
}
