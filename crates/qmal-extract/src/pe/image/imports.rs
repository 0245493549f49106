//! The libraries and functions that Windows looks up when it loads a file.

use object::LittleEndian as LE;
use object::pe::{IMAGE_DIRECTORY_ENTRY_IMPORT, ImageImportDescriptor};

use super::Image;

/// Libraries may share one long list of functions, so the work on them is bounded.
const MOST_LIBRARIES: usize = 4_096;
const MOST_FUNCTIONS: usize = 1 << 20;

#[derive(Default)]
pub(in crate::pe) struct Imports<'a> {
    /// As many as could be read.
    pub libraries: Vec<Library<'a>>,
    /// Whether a part that Windows loads could not be read, or passes the bounds.
    pub is_damaged: bool,
}

pub(in crate::pe) struct Library<'a> {
    pub name: &'a [u8],
    pub functions: Vec<Import>,
    /// Whether the file lists the functions twice: to look them up, and to hold their addresses.
    pub has_two_lists: bool,
    /// Windows stops at the first library without a name or a list of addresses. pefile reads on.
    pub is_loaded: bool,
}

#[derive(Clone, Copy)]
pub(in crate::pe) enum Import {
    /// The address of the name.
    Named(u64),
    Ordinal(u16),
}

impl<'a> Imports<'a> {
    /// Like Windows, it ignores the directory's size.
    pub(in crate::pe) fn of(image: &Image<'a>) -> Self {
        let mut imports = Self::default();
        let Some(table) = image.directory(IMAGE_DIRECTORY_ENTRY_IMPORT) else { return imports };
        let (mut allowance, mut is_loaded) = (MOST_FUNCTIONS, true);
        let addresses = (table.address..).step_by(size_of::<ImageImportDescriptor>());
        let entries = addresses.map_while(|address| image.read::<ImageImportDescriptor>(address));
        for entry in entries.take(MOST_LIBRARIES + 1) {
            let [name, lookups, addresses] =
                [entry.name, entry.original_first_thunk, entry.first_thunk]
                    .map(|field| u64::from(field.get(LE)));
            is_loaded &= name != 0 && addresses != 0;
            if lookups == 0 && addresses == 0 {
                break;
            }
            let mut list = |first| (first != 0).then(|| functions(image, first, &mut allowance))?;
            let looked_up = list(lookups).filter(|functions| !functions.is_empty());
            let (name, has_two_lists) = (image.name_at(name), looked_up.is_some());
            match looked_up.or_else(|| list(addresses)).filter(|_| !name.is_empty()) {
                Some(functions) => {
                    imports.libraries.push(Library { name, functions, has_two_lists, is_loaded });
                }
                None => imports.is_damaged |= is_loaded,
            }
        }
        // The table had no end.
        imports.is_damaged |= is_loaded;
        imports
    }
}

/// A list that ends in 0. An entry whose highest bit is set is an ordinal.
fn functions(image: &Image<'_>, first: u64, allowance: &mut usize) -> Option<Vec<Import>> {
    /// A name follows the position at which the library is likely to have it.
    const HINT_BYTES: u64 = 2;
    let (width, mut functions) = (image.optional.pointer_bytes, Vec::new());
    loop {
        functions.push(match image.read_pointer(first + width * functions.len() as u64)? {
            0 => return Some(functions),
            entry if entry >> (8 * width - 1) == 1 => Import::Ordinal(entry as u16),
            entry => {
                image.read::<[u8; HINT_BYTES as usize]>(entry)?;
                Import::Named(entry + HINT_BYTES)
            }
        });
        *allowance = allowance.checked_sub(1)?;
    }
}
