//! The names that EMBER's records have for the flags and codes in a PE file's headers.

/// A name, and its code or its bits.
pub(super) type Named = (&'static str, u32);

pub(super) const EXECUTABLE: &str = "MEM_EXECUTE";
pub(super) const READABLE: &str = "MEM_READ";
pub(super) const WRITABLE: &str = "MEM_WRITE";

/// An alignment is a number and not a flag, yet thrember lists each that shares a bit with it.
#[rustfmt::skip]
pub(super) const SECTION_FLAGS: &[Named] = &[
    ("TYPE_DSECT", 0x1), ("TYPE_NOLOAD", 0x2), ("TYPE_GROUP", 0x4), ("TYPE_NO_PAD", 0x8),
    ("TYPE_COPY", 0x10), ("CNT_CODE", 0x20), ("CNT_INITIALIZED_DATA", 0x40),
    ("CNT_UNINITIALIZED_DATA", 0x80), ("LNK_OTHER", 0x100), ("LNK_INFO", 0x200),
    ("LNK_OVER", 0x400), ("LNK_REMOVE", 0x800), ("LNK_COMDAT", 0x1000), ("MEM_PROTECTED", 0x4000),
    ("NO_DEFER_SPEC_EXC", 0x4000), ("GPREL", 0x8000), ("MEM_FARDATA", 0x8000),
    ("MEM_SYSHEAP", 0x1_0000), ("MEM_PURGEABLE", 0x2_0000), ("MEM_16BIT", 0x2_0000),
    ("MEM_LOCKED", 0x4_0000), ("MEM_PRELOAD", 0x8_0000), ("ALIGN_1BYTES", 0x10_0000),
    ("ALIGN_2BYTES", 0x20_0000), ("ALIGN_4BYTES", 0x30_0000), ("ALIGN_8BYTES", 0x40_0000),
    ("ALIGN_16BYTES", 0x50_0000), ("ALIGN_32BYTES", 0x60_0000), ("ALIGN_64BYTES", 0x70_0000),
    ("ALIGN_128BYTES", 0x80_0000), ("ALIGN_256BYTES", 0x90_0000), ("ALIGN_512BYTES", 0xa0_0000),
    ("ALIGN_1024BYTES", 0xb0_0000), ("ALIGN_2048BYTES", 0xc0_0000), ("ALIGN_4096BYTES", 0xd0_0000),
    ("ALIGN_8192BYTES", 0xe0_0000), ("ALIGN_MASK", 0xf0_0000), ("LNK_NRELOC_OVFL", 0x100_0000),
    ("MEM_DISCARDABLE", 0x200_0000), ("MEM_NOT_CACHED", 0x400_0000), ("MEM_NOT_PAGED", 0x800_0000),
    ("MEM_SHARED", 0x1000_0000), ("MEM_EXECUTE", 0x2000_0000), ("MEM_READ", 0x4000_0000),
    ("MEM_WRITE", 0x8000_0000),
];

/// The DLL characteristics, which programs have too.
#[rustfmt::skip]
pub(super) const DLL_FLAGS: &[Named] = &[
    ("HIGH_ENTROPY_VA", 0x20), ("DYNAMIC_BASE", 0x40), ("FORCE_INTEGRITY", 0x80),
    ("NX_COMPAT", 0x100), ("NO_ISOLATION", 0x200), ("NO_SEH", 0x400), ("NO_BIND", 0x800),
    ("APPCONTAINER", 0x1000), ("WDM_DRIVER", 0x2000), ("GUARD_CF", 0x4000),
    ("TERMINAL_SERVER_AWARE", 0x8000),
];

/// The names of all flags that have one of these `bits`.
pub(super) fn names_of(flags: impl IntoIterator<Item = Named>, bits: u32) -> Vec<String> {
    flags.into_iter().filter(|flag| flag.1 & bits != 0).map(|flag| flag.0.into()).collect()
}

/// Of two names for one code, the later counts. An unknown code has the empty name.
pub(super) fn name_of(codes: impl IntoIterator<Item = Named>, code: u16) -> &'static str {
    codes.into_iter().filter(|named| named.1 == u32::from(code)).last().map_or("", |named| named.0)
}

pub(super) fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|found| found == name)
}
