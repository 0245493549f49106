//! Tiny made-up APKs, built from the formats' specifications. They do nothing.

#![allow(dead_code, reason = "several crates' tests each use a part")]

use std::io::Write;

use flate2::{Compression, write::DeflateEncoder};

/// What an app declares and does.
#[derive(Clone, Debug, Default)]
pub(crate) struct App {
    /// Each element's tag and `android:name`.
    pub elements: Vec<(&'static str, String)>,
    /// Each DEX file's classes.
    pub code: Vec<Vec<Class>>,
}

/// A class with one method.
#[derive(Clone, Debug, Default)]
pub(crate) struct Class {
    pub name: String,
    /// As `Lpkg/Class;->name(Larguments;)V`, with at most one argument.
    pub calls: Vec<String>,
    pub strings: Vec<String>,
    /// Code units that come before the calls.
    pub preamble: Vec<u16>,
}

impl Class {
    pub(crate) fn new(name: &str, calls: &[&str], strings: &[&str]) -> Self {
        let owned = |texts: &[&str]| texts.iter().map(ToString::to_string).collect();
        Self { name: name.into(), calls: owned(calls), strings: owned(strings), preamble: vec![] }
    }
}

impl App {
    /// An app with an activity, which sends text messages or does not.
    pub(crate) fn numbered(number: usize, sends: bool) -> Self {
        let (permission, call) = match sends {
            true => ("SEND_SMS", "Landroid/telephony/SmsManager;->sendTextMessage()V"),
            false => ("INTERNET", "Ljava/net/URL;->openStream()V"),
        };
        let calls = [call, "Ljava/lang/Object;-><init>()V"];
        let mut elements = vec![("activity", format!(".Screen{number}"))];
        // Some apps do not ask, so that no single feature is the label.
        if number % 5 != 4 {
            elements.push(("uses-permission", format!("android.permission.{permission}")));
        }
        let calls = &calls[usize::from(number % 5 == 3)..];
        Self { elements, code: vec![vec![Class::new("Lcom/example/Main;", calls, &[])]] }
    }

    pub(crate) fn manifest(&self) -> Vec<u8> {
        manifest(&self.elements, "name", false)
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        let dex_files = self.code.iter().zip(1..).map(|(classes, number)| {
            let number = if number == 1 { String::new() } else { number.to_string() };
            Entry::deflated(&format!("classes{number}.dex"), &dex(classes))
        });
        [Entry::deflated("AndroidManifest.xml", &self.manifest())]
            .into_iter()
            .chain(dex_files)
            .collect()
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        archive(&self.entries())
    }
}

pub(crate) fn halves(numbers: &[usize]) -> Vec<u8> {
    numbers.iter().flat_map(|&number| (number as u16).to_le_bytes()).collect()
}

pub(crate) fn words(numbers: &[usize]) -> Vec<u8> {
    numbers.iter().flat_map(|&number| (number as u32).to_le_bytes()).collect()
}

/// The position of `item` in `list`, at whose end it goes if it is new.
fn intern<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

pub(crate) fn chunk(kind: usize, header: &[u8], body: &[u8]) -> Vec<u8> {
    let sizes = [halves(&[kind, 8 + header.len()]), words(&[8 + header.len() + body.len()])];
    [&sizes.concat(), header, body].concat()
}

/// A manifest in which `android:name` is spelled as `attribute`.
pub(crate) fn manifest(elements: &[(&str, String)], attribute: &str, is_utf8: bool) -> Vec<u8> {
    const NONE: usize = u32::MAX as usize;
    let mut strings = vec![attribute, "package"];
    let mut element = |tag, attribute, value| {
        let (tag, value) = (intern(&mut strings, tag), intern(&mut strings, value));
        let attribute = words(&[NONE, attribute, value, 0x0300_0008, value]);
        let body = [words(&[NONE, tag]), halves(&[20, 20, 1, 0, 0, 0]), attribute].concat();
        [
            chunk(0x102, &words(&[1, NONE]), &body),
            chunk(0x103, &words(&[1, NONE]), &words(&[NONE, tag])),
        ]
    };
    let [start, end] = element("manifest", 1, "com.example");
    let inner: Vec<_> =
        elements.iter().flat_map(|(tag, name)| element(tag, 0, name)).flatten().collect();

    let (mut offsets, mut text) = (Vec::new(), Vec::new());
    for string in &strings {
        offsets.push(text.len());
        let units: Vec<_> = string.encode_utf16().map(usize::from).collect();
        let long = |length: usize| [0x80 | (length >> 8) as u8, length as u8];
        text.extend(match is_utf8 {
            true => [&long(units.len()), &long(string.len()), string.as_bytes(), &[0]].concat(),
            false => [halves(&[units.len()]), halves(&units), vec![0, 0]].concat(),
        });
    }
    text.resize(text.len().next_multiple_of(4), 0);
    let header = words(&[strings.len(), 0, usize::from(is_utf8) << 8, 28 + 4 * strings.len(), 0]);
    let pool = chunk(1, &header, &[words(&offsets), text].concat());
    chunk(3, &[], &[pool, chunk(0x180, &[], &words(&[0x0101_0003])), start, inner, end].concat())
}

fn leb128(mut number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

/// A DEX file. Its data follow the header, and its tables come last, with the classes' at the very end.
pub(crate) fn dex(classes: &[Class]) -> Vec<u8> {
    let (mut strings, mut types, mut prototypes, mut methods) = (vec![], vec![], vec![], vec![]);
    let (mut file, mut definitions) = (vec![0; 0x70], Vec::new());
    for class in classes {
        let mut code: Vec<_> = class.preamble.iter().map(|&unit| usize::from(unit)).collect();
        for call in &class.calls {
            let (owner, rest) = call.split_once("->").unwrap();
            let (name, rest) = rest.split_once('(').unwrap();
            let (argument, result) = rest.split_once(')').unwrap();
            let mut of = |name| intern(&mut types, intern(&mut strings, name));
            let (owner, prototype) =
                (of(owner), (of(result), (!argument.is_empty()).then(|| of(argument))));
            let method = [owner, intern(&mut prototypes, prototype), intern(&mut strings, name)];
            code.extend([0x71, intern(&mut methods, method), 0]);
        }
        class.strings.iter().for_each(|text| code.extend([0x1a, intern(&mut strings, text)]));
        let code_at = file.len();
        file.extend([words(&[1, 0, 0, code.len() + 1]), halves(&code), halves(&[0x0e])].concat());
        let name = intern(&mut types, intern(&mut strings, &class.name));
        definitions.extend(words(&[name, 1, 0, 0, 0, 0, file.len(), 0]));
        // One field and one method.
        file.extend([&[1, 0, 1, 0, 0, 9, 0, 9][..], &leb128(code_at)].concat());
    }
    let mut append = |bytes: Vec<u8>| {
        file.extend(&bytes);
        file.len() - bytes.len()
    };
    let string = |text: &&str| append([&leb128(text.len()), text.as_bytes(), &[0]].concat());
    let offsets: Vec<_> = strings.iter().map(string).collect();
    let prototype = |&(result, argument): &(usize, Option<usize>)| {
        words(&[0, result, argument.map_or(0, |it| append([words(&[1]), halves(&[it])].concat()))])
    };
    let prototype_ids = prototypes.iter().flat_map(prototype).collect();
    let method_ids = methods.iter().flat_map(|it| [halves(&it[..2]), words(&it[2..])].concat());
    let tables = [
        (strings.len(), words(&offsets)),
        (types.len(), words(&types)),
        (prototypes.len(), prototype_ids),
        (0, Vec::new()),
        (methods.len(), method_ids.collect()),
        (classes.len(), definitions),
    ];
    let places = tables.map(|(count, table)| words(&[count, append(table)])).concat();
    let size = words(&[file.len(), 0x70, 0x1234_5678]);
    file[..8].copy_from_slice(b"dex\n035\0");
    file[32..44].copy_from_slice(&size);
    file[56..104].copy_from_slice(&places);
    file
}

/// A file in an archive, with what the directory says of it.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub name: String,
    pub data: Vec<u8>,
    pub flags: usize,
    pub method: usize,
    pub packed_size: usize,
    pub unpacked_size: usize,
    /// Whether the sizes and the offset are in a Zip64 field.
    pub is_wide: bool,
}

impl Entry {
    pub(crate) fn stored(name: &str, bytes: &[u8]) -> Self {
        let (name, data, size) = (name.into(), bytes.into(), bytes.len());
        Self {
            name,
            data,
            flags: 0,
            method: 0,
            packed_size: size,
            unpacked_size: size,
            is_wide: false,
        }
    }

    pub(crate) fn deflated(name: &str, bytes: &[u8]) -> Self {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).unwrap();
        let packed = Self::stored(name, &encoder.finish().unwrap());
        Self { method: 8, unpacked_size: bytes.len(), ..packed }
    }

    /// An entry that inflates to this many MiB of zeros, and declares a single byte.
    pub(crate) fn bomb(name: &str, mebibytes: usize) -> Self {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&vec![0; 1 << 20]).and_then(|()| encoder.flush()).unwrap();
        let data = [encoder.get_ref().repeat(mebibytes), vec![3, 0]].concat();
        Self { method: 8, unpacked_size: 1, ..Self::stored(name, &data) }
    }
}

/// A zip archive. Its local headers disagree with its directory, since they have only zeros.
pub(crate) fn archive(entries: &[Entry]) -> Vec<u8> {
    let (mut file, mut directory) = (Vec::new(), Vec::new());
    for entry in entries {
        let (name, mut numbers) =
            (entry.name.as_bytes(), [entry.unpacked_size, entry.packed_size, file.len()]);
        file.extend(
            [b"PK\x03\x04", &[0; 22][..], &halves(&[name.len(), 2]), name, &[0; 2], &entry.data]
                .concat(),
        );
        let mut extra = halves(&[0xcafe, 0]);
        if entry.is_wide {
            extra.extend(
                halves(&[1, 24]).into_iter().chain(numbers.iter().flat_map(|&it| words(&[it, 0]))),
            );
            numbers.fill(u32::MAX as usize);
        }
        directory.extend(b"PK\x01\x02");
        directory.extend(halves(&[20, 20, entry.flags, entry.method, 0, 0]));
        directory.extend(words(&[0, numbers[1], numbers[0]]));
        directory.extend(halves(&[name.len(), extra.len(), 0, 0, 0]));
        directory.extend([&words(&[0, numbers[2]]), name, &extra].concat());
    }
    let counts = halves(&[0, 0, entries.len(), entries.len()]);
    let end =
        [&b"PK\x05\x06"[..], &counts, &words(&[directory.len(), file.len()]), &[0; 2]].concat();
    [file, directory, end].concat()
}
