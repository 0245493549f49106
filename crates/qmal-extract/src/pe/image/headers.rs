//! The numbers in the DOS header and the optional header, under the names in EMBER's records.

use object::LittleEndian as LE;
use object::pe::{self, ImageDosHeader, ImageOptionalHeader32, ImageOptionalHeader64};
use object::read::pe::ImageOptionalHeader;

use super::padded;
use crate::pe::columns::part;

macro_rules! dos_header {
    ($($field:ident)*) => {
        part!(Dos { $($field),* });

        impl Dos {
            pub(super) fn of(header: &ImageDosHeader) -> Self {
                Self { $($field: header.$field.get(LE).into()),* }
            }
        }
    };
}
dos_header!(
    e_magic e_cblp e_cp e_crlc e_cparhdr e_minalloc e_maxalloc e_ss e_sp e_csum e_ip e_cs e_lfarlc
    e_ovno e_oemid e_oeminfo e_lfanew
);

part!(
    /// What every version of EMBER takes from the optional header.
    Versions {
        major_image_version, minor_image_version, major_linker_version, minor_linker_version,
        major_operating_system_version, minor_operating_system_version, major_subsystem_version,
        minor_subsystem_version, sizeof_code, sizeof_headers
    }
);
part!(
    /// What EMBER2024 takes besides.
    Loading {
        sizeof_image, sizeof_initialized_data, sizeof_uninitialized_data, sizeof_stack_reserve,
        sizeof_stack_commit, sizeof_heap_reserve, sizeof_heap_commit, address_of_entrypoint,
        base_of_code, image_base, section_alignment, checksum, number_of_rvas_and_sizes
    }
);

pub(in crate::pe) struct Optional {
    pub versions: Versions,
    pub loading: Loading,
    pub magic: u16,
    pub subsystem: u16,
    pub dll_flags: u32,
    pub file_alignment: u64,
    /// 8 in PE32+, and else 4.
    pub pointer_bytes: u64,
    /// The bytes before the data directories.
    pub length: u64,
}

impl Optional {
    /// Reads the header whatever size it is said to have. The smallest programs end in `subsystem`.
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        if bytes.len() <= std::mem::offset_of!(ImageOptionalHeader32, subsystem) {
            return None;
        }
        Some(match u16::from_le_bytes(padded(bytes)) {
            pe::IMAGE_NT_OPTIONAL_HDR64_MAGIC => {
                Self::of(padded::<ImageOptionalHeader64>(bytes), 8)
            }
            _ => Self::of(padded::<ImageOptionalHeader32>(bytes), 4),
        })
    }

    fn of(header: impl ImageOptionalHeader, pointer_bytes: u64) -> Self {
        Self {
            versions: Versions {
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
            },
            loading: Loading {
                sizeof_image: header.size_of_image().into(),
                sizeof_initialized_data: header.size_of_initialized_data().into(),
                sizeof_uninitialized_data: header.size_of_uninitialized_data().into(),
                sizeof_stack_reserve: header.size_of_stack_reserve() as f64,
                sizeof_stack_commit: header.size_of_stack_commit() as f64,
                sizeof_heap_reserve: header.size_of_heap_reserve() as f64,
                sizeof_heap_commit: header.size_of_heap_commit() as f64,
                address_of_entrypoint: header.address_of_entry_point().into(),
                base_of_code: header.base_of_code().into(),
                image_base: header.image_base() as f64,
                section_alignment: header.section_alignment().into(),
                checksum: header.check_sum().into(),
                number_of_rvas_and_sizes: header.number_of_rva_and_sizes().into(),
            },
            magic: header.magic(),
            subsystem: header.subsystem().0,
            dll_flags: header.dll_characteristics().0.into(),
            file_alignment: header.file_alignment().into(),
            pointer_bytes,
            length: size_of_val(&header) as u64,
        }
    }
}
