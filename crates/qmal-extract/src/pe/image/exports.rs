//! The functions that a file offers.

use std::ops::Range;

use object::LittleEndian as LE;
use object::pe::{IMAGE_DIRECTORY_ENTRY_EXPORT, ImageExportDirectory};

use super::Image;

/// The three lists of the export directory, each cut to what the file holds.
#[derive(Default)]
pub(in crate::pe) struct Exports<'a> {
    /// The ordinal of the first function.
    pub base: u64,
    /// A function at one of these addresses is forwarded to another library.
    pub directory: Range<u64>,
    /// Whether a list is shorter than it is said to be.
    pub is_damaged: bool,
    functions: &'a [[u8; 4]],
    names: &'a [[u8; 4]],
    positions: &'a [[u8; 2]],
}

impl<'a> Exports<'a> {
    pub(in crate::pe) fn of(image: &Image<'a>) -> Self {
        let Some(place) = image.directory(IMAGE_DIRECTORY_ENTRY_EXPORT) else {
            return Self::default();
        };
        let Some(header) = image.read::<ImageExportDirectory>(place.address) else {
            return Self { is_damaged: true, ..Self::default() };
        };
        let [function_count, name_count] = [header.number_of_functions, header.number_of_names]
            .map(|count| count.get(LE) as usize);
        let functions = list(image, header.address_of_functions.get(LE), function_count);
        let names = list(image, header.address_of_names.get(LE), name_count);
        let positions = list(image, header.address_of_name_ordinals.get(LE), name_count);
        Self {
            base: header.base.get(LE).into(),
            directory: place.address..place.address + place.size,
            is_damaged: functions.len() < function_count
                || names.len().min(positions.len()) < name_count,
            functions,
            names,
            positions,
        }
    }

    /// The address of each function, which is 0 for an unused ordinal.
    pub(in crate::pe) fn functions(&self) -> impl Iterator<Item = u64> {
        self.functions.iter().map(number)
    }

    pub(in crate::pe) fn function(&self, position: usize) -> Option<u64> {
        self.functions.get(position).map(number)
    }

    /// The address of each name, with the position of its function.
    pub(in crate::pe) fn names(&self) -> impl Iterator<Item = (u64, usize)> {
        let positions = self.positions.iter().map(|&bytes| u16::from_le_bytes(bytes).into());
        self.names.iter().map(number).zip(positions)
    }
}

fn list<'a, const WIDTH: usize>(
    image: &Image<'a>,
    address: u32,
    count: usize,
) -> &'a [[u8; WIDTH]] {
    let (entries, _) = image.stored_at(address.into()).as_chunks();
    &entries[..count.min(entries.len())]
}

fn number(bytes: &[u8; 4]) -> u64 {
    u32::from_le_bytes(*bytes).into()
}
