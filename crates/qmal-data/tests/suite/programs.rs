//! Harmless PE files, built byte by byte. Their code is one `ret`, and nothing runs them.

/// What may differ between two of them.
#[derive(Clone, Copy)]
pub(crate) struct Program {
    pub is_64_bit: bool,
    /// A writable section called `UPX0`, full of varied bytes, in place of `.text`.
    pub looks_packed: bool,
    pub imports: u32,
    pub link_time: u32,
}

impl Program {
    pub(crate) fn bytes(self) -> Vec<u8> {
        let mut file = vec![0; 0x600];
        let mut put = |at: usize, bytes: &[u8]| file[at..at + bytes.len()].copy_from_slice(bytes);
        let words =
            |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
        let (machine, magic, pointer) =
            if self.is_64_bit { (0x8664, 0x20b, 8) } else { (0x14c, 0x10b, 4) };
        let (optional, directories) = (0x58, 0x58 + 80 + 4 * pointer);
        let sections = directories + 16 * 8;

        put(0, b"MZ");
        put(0x3c, &words(&[0x40]));
        // The signature, two sections, and the flags of an executable DLL.
        let optional_size = (sections - optional) as u32;
        put(
            0x40,
            &words(&[
                0x4550,
                2 << 16 | machine,
                self.link_time,
                0,
                0,
                0x2002 << 16 | optional_size,
            ]),
        );
        // Linker 14.2, the size of the code, and the entry point.
        put(optional, &words(&[0x020e << 16 | magic, 0x200, 0, 0, 0x1000]));
        // The sizes of the image and headers, a console program, and NX_COMPAT.
        put(optional + 56, &words(&[0x3000, 0x200, 0, 0x100 << 16 | 3]));
        put(directories - 4, &words(&[16, 0, 0, 0x2000, 40]));

        let (name, flags) = if self.looks_packed {
            (&b"UPX0"[..], 0xe000_0020)
        } else {
            (&b".text"[..], 0x6000_0020)
        };
        put(sections, name);
        put(sections + 8, &words(&[0x200, 0x1000, 0x200, 0x200, 0, 0, 0, flags]));
        put(sections + 40, b".idata");
        put(sections + 48, &words(&[0x200, 0x2000, 0x200, 0x400, 0, 0, 0, 0x4000_0040]));
        // From 0xc3, which is `ret`, each byte twice.
        let code: Vec<_> =
            (0xc3..0x2c3).map(|byte| if self.looks_packed { byte as u8 } else { 0xc3 }).collect();
        put(0x200, &code);

        put(0x400, &words(&[0x2100, 0, 0, 0x2040, 0x2100]));
        put(0x440, b"KERNEL32.dll\0HTTPS://example.invalid\0C:\\x");
        (0..self.imports as usize)
            .for_each(|import| put(0x500 + import * pointer, &words(&[0x203e])));
        file
    }
}
