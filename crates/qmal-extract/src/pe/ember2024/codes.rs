//! The categories of EMBER2024's headers. A category's value is its position here.

use crate::pe::flags::Named;

pub(super) const MACHINE_PREFIX: &str = "IMAGE_FILE_MACHINE_";
pub(super) const SUBSYSTEM_PREFIX: &str = "IMAGE_SUBSYSTEM_";

/// Processors.
#[rustfmt::skip]
pub(super) const MACHINES: &[Named] = &[
    ("UNKNOWN", 0x0), ("I386", 0x14c), ("R3000", 0x162), ("R4000", 0x166), ("R10000", 0x168),
    ("WCEMIPSV2", 0x169), ("ALPHA", 0x184), ("SH3", 0x1a2), ("SH3DSP", 0x1a3), ("SH3E", 0x1a4),
    ("SH4", 0x1a6), ("SH5", 0x1a8), ("ARM", 0x1c0), ("THUMB", 0x1c2), ("ARMNT", 0x1c4),
    ("AM33", 0x1d3), ("POWERPC", 0x1f0), ("POWERPCFP", 0x1f1), ("IA64", 0x200), ("MIPS16", 0x266),
    ("ALPHA64", 0x284), ("AXP64", 0x284), ("MIPSFPU", 0x366), ("MIPSFPU16", 0x466),
    ("TRICORE", 0x520), ("CEF", 0xcef), ("EBC", 0xebc), ("RISCV32", 0x5032), ("RISCV64", 0x5064),
    ("RISCV128", 0x5128), ("LOONGARCH32", 0x6232), ("LOONGARCH64", 0x6264), ("AMD64", 0x8664),
    ("M32R", 0x9041), ("ARM64", 0xaa64), ("CEE", 0xc0ee),
];

/// What a program runs under.
#[rustfmt::skip]
pub(super) const SUBSYSTEMS: &[Named] = &[
    ("UNKNOWN", 0x0), ("NATIVE", 0x1), ("WINDOWS_GUI", 0x2), ("WINDOWS_CUI", 0x3), ("OS2_CUI", 0x5),
    ("POSIX_CUI", 0x7), ("NATIVE_WINDOWS", 0x8), ("WINDOWS_CE_GUI", 0x9), ("EFI_APPLICATION", 0xa),
    ("EFI_BOOT_SERVICE_DRIVER", 0xb), ("EFI_RUNTIME_DRIVER", 0xc), ("EFI_ROM", 0xd), ("XBOX", 0xe),
    ("WINDOWS_BOOT_APPLICATION", 0x10),
];

/// Each is a column. The records spell `AGGRESIVE` so.
#[rustfmt::skip]
pub(super) const FILE_FLAGS: &[Named] = &[
    ("RELOCS_STRIPPED", 0x1), ("EXECUTABLE_IMAGE", 0x2), ("LINE_NUMS_STRIPPED", 0x4),
    ("LOCAL_SYMS_STRIPPED", 0x8), ("AGGRESIVE_WS_TRIM", 0x10), ("LARGE_ADDRESS_AWARE", 0x20),
    ("16BIT_MACHINE", 0x40), ("BYTES_REVERSED_LO", 0x80), ("32BIT_MACHINE", 0x100),
    ("DEBUG_STRIPPED", 0x200), ("REMOVABLE_RUN_FROM_SWAP", 0x400), ("NET_RUN_FROM_SWAP", 0x800),
    ("SYSTEM", 0x1000), ("DLL", 0x2000), ("UP_SYSTEM_ONLY", 0x4000), ("BYTES_REVERSED_HI", 0x8000),
];

/// In the order of the PE format.
#[rustfmt::skip]
pub(super) const DIRECTORIES: [&str; 16] = [
    "export", "import", "resource", "exception", "certificate", "relocation", "debug",
    "architecture", "global_ptr", "tls", "load_config", "bound_import", "iat", "delay_import",
    "clr_header", "reserved",
];
