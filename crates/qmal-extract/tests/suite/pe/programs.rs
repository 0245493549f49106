//! Harmless PE files, built byte by byte. Their code is only `ret`, and nothing runs them.

pub(crate) const FILE_HEADER: usize = 0x104;
pub(crate) const OPTIONAL_HEADER: usize = 0x118;
/// Where `.text` and `.data` start in the file, and `.data` in memory.
pub(crate) const CODE: usize = 0x400;
pub(crate) const DATA: usize = 0x600;
pub(crate) const DATA_ADDRESS: u32 = 0x2000;

pub(crate) fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A console DLL with the sections `.text` and `.data`. The second holds all the tables.
#[derive(Clone)]
pub(crate) struct Program {
    file: Vec<u8>,
    pointer: usize,
}

impl Program {
    pub(crate) fn new(is_64_bit: bool) -> Self {
        let (machine, magic, pointer) =
            if is_64_bit { (0x8664, 0x20b, 8) } else { (0x14c, 0x10b, 4) };
        let mut new = Self { file: vec![0; DATA], pointer };
        let optional_size = (new.section(0) - OPTIONAL_HEADER) as u32;
        new.put(0, b"MZ").set(0x3c, &[0x100]).put(0x100, b"PE");
        // Two sections, linked at second 9, and the flags of an executable DLL.
        new.set(FILE_HEADER, &[2 << 16 | machine, 9, 0, 0, 0x2002 << 16 | optional_size]);
        // Linker 14.2, the size of the code, the entry point, a base, and the alignments.
        new.set(
            OPTIONAL_HEADER,
            &[0x020e << 16 | magic, 0x200, 0, 0, 0x1000, 0, 0, 0x10000, 0x1000, 0x200],
        );
        // The sizes of the image and headers, a console program, and NX_COMPAT.
        new.set(OPTIONAL_HEADER + 56, &[0x3000, 0x400, 0, 0x100 << 16 | 3]);
        let (count, text, data) = (new.directory(0) - 4, new.section(0), new.section(1));
        new.set(count, &[16]).put(CODE, &[0xc3; 0x100]);
        new.put(text, b".text")
            .set(text + 8, &[0x100, 0x1000, 0x200, CODE as u32, 0, 0, 0, 0x6000_0020]);
        new.put(data, b".data")
            .set(data + 8, &[0, DATA_ADDRESS, 0, DATA as u32, 0, 0, 0, 0xc000_0040]);
        new
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.file.clone()
    }

    /// Where a data directory's entry is.
    pub(crate) fn directory(&self, index: usize) -> usize {
        OPTIONAL_HEADER + 80 + 4 * self.pointer + 8 * index
    }

    /// Where a section's header is.
    pub(crate) fn section(&self, index: usize) -> usize {
        self.directory(16) + 40 * index
    }

    pub(crate) fn put(&mut self, at: usize, bytes: &[u8]) -> &mut Self {
        self.file.resize(self.file.len().max(at + bytes.len()), 0);
        self.file[at..at + bytes.len()].copy_from_slice(bytes);
        self
    }

    pub(crate) fn set(&mut self, at: usize, numbers: &[u32]) -> &mut Self {
        self.put(at, &words(numbers))
    }

    /// Adds to `.data`, and returns the address.
    pub(crate) fn store(&mut self, bytes: &[u8]) -> u32 {
        let (start, header) = (self.file.len(), self.section(1));
        let size = (start + bytes.len() - DATA) as u32;
        self.put(start, bytes).set(header + 8, &[size, DATA_ADDRESS, size]);
        DATA_ADDRESS + (start - DATA) as u32
    }

    pub(crate) fn store_table(&mut self, directory: usize, bytes: &[u8]) -> &mut Self {
        let address = self.store(bytes);
        self.set(self.directory(directory), &[address, bytes.len() as u32])
    }

    /// Stores a list of imports, in which a number is an ordinal, and returns its address.
    pub(crate) fn store_functions(&mut self, functions: &str) -> u32 {
        let (pointer, mut list) = (self.pointer, Vec::new());
        for function in functions.split_whitespace() {
            let entry = match function.parse::<u64>() {
                Ok(ordinal) => ordinal | 1 << (8 * pointer - 1),
                Err(_) => self.store(format!("\0\0{function}\0").as_bytes()).into(),
            };
            list.extend(&entry.to_le_bytes()[..pointer]);
        }
        list.resize(list.len() + pointer, 0);
        self.store(&list)
    }

    /// Each library with its functions. The table of libraries comes last in `.data`.
    pub(crate) fn import(&mut self, libraries: &[(&str, &str)]) -> &mut Self {
        let mut table = Vec::new();
        for (library, functions) in libraries {
            let (name, list) =
                (self.store(format!("{library}\0").as_bytes()), self.store_functions(functions));
            table.extend([list, 0, 0, name, list]);
        }
        table.extend([0; 5]);
        self.store_table(1, &words(&table))
    }

    /// Functions from ordinal 5 on, of which the first have these names.
    pub(crate) fn export(&mut self, functions: &[u32], names: &[&str]) -> &mut Self {
        let count = names.len() as u32;
        let names: Vec<_> =
            names.iter().map(|name| self.store(format!("{name}\0").as_bytes())).collect();
        let positions: Vec<_> = (0..count as u16).flat_map(u16::to_le_bytes).collect();
        let lists = [words(functions), words(&names), positions].map(|list| self.store(&list));
        self.store_table(
            0,
            &words(&[&[0, 0, 0, 0, 5, functions.len() as u32, count], &lists[..]].concat()),
        )
    }

    /// Appends a certificate table of one entry, outside the sections.
    pub(crate) fn sign(&mut self, signature: &[u8]) -> &mut Self {
        let (start, length) = (self.file.len(), 8 + signature.len() as u32);
        self.set(start, &[length, 0x0002_0200]).put(start + 8, signature);
        self.set(self.directory(4), &[start as u32, length])
    }

    /// One with a table of every kind but signatures.
    pub(crate) fn full(is_64_bit: bool) -> Self {
        let mut full = Self::new(is_64_bit);
        let key = 0x1234_5678;
        let tools = [u32::from_le_bytes(*b"DanS"), 0, 0, 0, 65_536, 3, 17_134_930, 31];
        full.set(0x80, &tools.map(|word| word ^ key)).put(0xa0, b"Rich").set(0xa4, &[key]);
        full.store(b"HTTPS://example.invalid/File\0C:\\x\0");
        full.export(&[0x1000, 0, 0x1001], &["Start"]).store_table(5, &words(&[0x1000, 8]));

        // A table of dynamic relocations with one entry of kind 6, and the configuration that leads to it.
        let table = full.store(&words(&[1, 12, 6, 0, 0]));
        let mut configuration = vec![0; if is_64_bit { 56 } else { 34 }];
        configuration.extend([table - DATA_ADDRESS, 2]);
        configuration[0] = 4 * configuration.len() as u32;
        full.store_table(10, &words(&configuration));
        full.import(&[
            ("KERNEL32.dll", "Sleep ExitProcess"),
            ("OLEAUT32.dll", "2 999"),
            ("own.dll", "7"),
        ]);
        full
    }
}
