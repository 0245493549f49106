//! The names in a binary `AndroidManifest.xml`.
//!
//! The file is a run of chunks, each with a type, the size of its header and its whole size. As in
//! Android, those sizes alone lead from one to the next, and unknown chunks are passed over.

use std::collections::{BTreeMap, BTreeSet};

use strum::{EnumString, IntoStaticStr, VariantArray};

use super::bytes::{items_at, u16_at, u32_at};
use crate::limits::Allowance;
use crate::{Error, Result};

const STRING_POOL: usize = 0x0001;
const RESOURCE_MAP: usize = 0x0180;
const START_ELEMENT: usize = 0x0102;
const END_ELEMENT: usize = 0x0103;
/// The resource id of `android:name`.
const NAME_ID: usize = 0x0101_0003;
const ATTRIBUTE_BYTES: usize = 20;
const REFERENCE: u8 = 0x01;
const STRING: u8 = 0x03;
/// No tag or attribute that is read has a longer name, in bytes of UTF-16.
const LONGEST_KEYWORD: usize = 64;

/// An element of the manifest whose `android:name` is read.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the element of that name")]
pub enum Tag {
    UsesPermission,
    #[strum(serialize = "uses-permission-sdk-23")]
    UsesPermissionSdk23,
    UsesFeature,
    Activity,
    ActivityAlias,
    Service,
    Receiver,
    Provider,
    Action,
    Category,
}

/// The names in an app's manifest, as they are written: `.Main` is not completed with the package.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    package: String,
    names: BTreeMap<Tag, BTreeSet<String>>,
}

impl Manifest {
    /// The app's package, which is empty if the manifest has none.
    pub fn package(&self) -> &str {
        &self.package
    }

    /// The distinct names of the elements with this tag, at any depth, in order.
    pub fn names(&self, tag: Tag) -> impl Iterator<Item = &str> {
        self.names.get(&tag).into_iter().flatten().map(String::as_str)
    }

    pub(super) fn parse(file: &[u8]) -> Result<Self> {
        let (Some(mut at @ 8..), Some(size)) = (u16_at(file, 2), u32_at(file, 4)) else {
            return Err(Error::Manifest("it is not binary XML"));
        };
        let file = &file[..size.min(file.len())];
        let (mut manifest, mut strings) = (Self::default(), Strings::default());
        let (mut depth, mut has_root, mut allowance) = (0_usize, false, Allowance::for_names());
        while at < file.len() && (depth > 0 || !has_root) {
            let chunk = Chunk::at(file, at).ok_or(Error::Manifest("a chunk has a false size"))?;
            at += chunk.bytes.len();
            match chunk.kind {
                STRING_POOL if !has_root => strings.set_pool(&chunk),
                RESOURCE_MAP if !has_root => strings.resource_ids = chunk.body,
                END_ELEMENT => depth = depth.saturating_sub(1),
                START_ELEMENT => {
                    let element = Element { body: chunk.body, strings: &strings };
                    manifest.add(&element, !has_root, &mut allowance)?;
                    (depth, has_root) = (depth + 1, true);
                }
                _ => {}
            }
        }
        if depth > 0 && size > file.len() {
            return Err(Error::Manifest("it is cut short"));
        }
        if has_root { Ok(manifest) } else { Err(Error::Manifest("it has no element")) }
    }

    fn add(&mut self, element: &Element<'_>, is_root: bool, names: &mut Allowance) -> Result<()> {
        let tag = u32_at(element.body, 4).and_then(|name| element.strings.keyword(name));
        if is_root {
            if tag.as_deref() != Some("manifest") {
                return Err(Error::Manifest("its first element is not `manifest`"));
            }
            self.package = element.value_by_name("package").unwrap_or_default();
        } else if let Some(tag) = tag.and_then(|tag| tag.parse().ok())
            && let Some(name) = element.android_name()
        {
            names.spend_on(&name)?;
            self.names.entry(tag).or_default().insert(name);
        }
        Ok(())
    }
}

struct Chunk<'a> {
    kind: usize,
    bytes: &'a [u8],
    /// What follows the header.
    body: &'a [u8],
}

impl<'a> Chunk<'a> {
    fn at(file: &'a [u8], at: usize) -> Option<Self> {
        let bytes = items_at(file, at, u32_at(file, at + 4)?, 1)?;
        let header_size = u16_at(bytes, 2).filter(|&size| size >= 8)?;
        Some(Self { kind: u16_at(bytes, 0)?, bytes, body: bytes.get(header_size..)? })
    }
}

/// The pool of strings. Its declared number of them is often false, and is not needed.
#[derive(Default)]
struct Strings<'a> {
    offsets: &'a [u8],
    text: &'a [u8],
    is_utf8: bool,
    /// Of the first strings, which name attributes.
    resource_ids: &'a [u8],
}

impl<'a> Strings<'a> {
    fn set_pool(&mut self, chunk: &Chunk<'a>) {
        let text = u32_at(chunk.bytes, 20).and_then(|start| chunk.bytes.get(start..));
        (self.offsets, self.text) = (chunk.body, text.unwrap_or_default());
        self.is_utf8 = u32_at(chunk.bytes, 16).is_some_and(|flags| flags & 0x100 != 0);
    }

    fn encoded(&self, index: usize) -> Option<&'a [u8]> {
        let start = self.text.get(u32_at(self.offsets, index.checked_mul(4)?)?..)?;
        if self.is_utf8 {
            // The length in characters comes before that in bytes.
            let (length, text) = split_length::<1>(split_length::<1>(start)?.1)?;
            text.get(..length)
        } else {
            let (length, text) = split_length::<2>(start)?;
            items_at(text, 0, length, 2)
        }
    }

    fn decode(&self, encoded: &[u8]) -> String {
        if self.is_utf8 {
            return String::from_utf8_lossy(encoded).into();
        }
        let units = encoded.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit));
        String::from_utf16_lossy(&units.collect::<Vec<_>>())
    }

    /// A string that is short enough to be the name of a tag or an attribute.
    fn keyword(&self, index: usize) -> Option<String> {
        self.encoded(index).filter(|it| it.len() <= LONGEST_KEYWORD).map(|it| self.decode(it))
    }

    fn resource_id(&self, index: usize) -> Option<usize> {
        u32_at(self.resource_ids, index.checked_mul(4)?)
    }
}

/// A length and what follows it. It takes one unit, or two if the first has its top bit set.
fn split_length<const UNIT: usize>(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let unit = |at: usize| {
        if UNIT == 1 { bytes.get(at).map(|&byte| byte.into()) } else { u16_at(bytes, at) }
    };
    let (first, top): (usize, usize) = (unit(0)?, 1 << (8 * UNIT - 1));
    Some(match first & top {
        0 => (first, &bytes[UNIT..]),
        _ => ((first - top) << (8 * UNIT) | unit(UNIT)?, &bytes[2 * UNIT..]),
    })
}

struct Element<'a> {
    body: &'a [u8],
    strings: &'a Strings<'a>,
}

impl Element<'_> {
    /// The first attribute whose name, as a position in the pool, passes the test.
    fn attribute(&self, test: impl Fn(usize) -> bool) -> Option<&[u8]> {
        let [start, stride, count] =
            [8, 10, 12].map(|at| u16_at(self.body, at).unwrap_or_default());
        (0..count.min(self.body.len() / ATTRIBUTE_BYTES))
            .map_while(|number| items_at(self.body, start + number * stride, 1, ATTRIBUTE_BYTES))
            .find(|attribute| u32_at(attribute, 4).is_some_and(&test))
    }

    /// Android knows `android:name` by its resource id, so its spelling may be anything.
    fn android_name(&self) -> Option<String> {
        match self.attribute(|name| self.strings.resource_id(name) == Some(NAME_ID)) {
            Some(attribute) => self.value(attribute),
            None => self.value_by_name("name"),
        }
    }

    fn value_by_name(&self, wanted: &str) -> Option<String> {
        self.value(self.attribute(|name| self.strings.keyword(name).as_deref() == Some(wanted))?)
    }

    /// A reference to a resource is written as its number, as androguard does.
    fn value(&self, attribute: &[u8]) -> Option<String> {
        let (raw, data) = (u32_at(attribute, 8)?, u32_at(attribute, 16)?);
        let string = |index| self.strings.encoded(index).map(|it| self.strings.decode(it));
        match attribute[15] {
            STRING => string(data),
            REFERENCE if data >> 24 == 1 => Some(format!("@android:{data:08X}")),
            REFERENCE => Some(format!("@{data:08X}")),
            _ => string(raw),
        }
    }
}
