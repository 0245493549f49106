//! Text encodings, which are named and never guessed.

use std::io::Read;
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// A text encoding. It parses from the labels of the WHATWG Encoding Standard, such as `latin1`,
/// `windows-1251`, `shift_jis`, `gbk` and `utf-16le`, with or without their hyphens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(&'static encoding_rs::Encoding);

/// A name that is no [`Encoding`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is no known encoding; try latin1, windows-1251, shift_jis, gbk or utf-16le")]
pub struct UnknownEncoding(String);

impl FromStr for Encoding {
    type Err = UnknownEncoding;

    fn from_str(name: &str) -> Result<Self, UnknownEncoding> {
        let find = |name: &str| encoding_rs::Encoding::for_label_no_replacement(name.as_bytes());
        let found = find(name).or_else(|| find(&name.replace('-', "")));
        found.map(Self).ok_or_else(|| UnknownEncoding(name.into()))
    }
}

/// A stream as UTF-8, without a byte-order mark. Such a mark overrules `encoding`.
///
/// UTF-8, the default, passes unchecked, so that the caller can name the line of a fault.
pub fn decoded(input: impl Read, encoding: Option<Encoding>) -> impl Read {
    let other = encoding.map(|encoding| encoding.0).filter(|&named| named != encoding_rs::UTF_8);
    let mut builder = DecodeReaderBytesBuilder::new();
    builder
        .encoding(other)
        .bom_override(true)
        .utf8_passthru(other.is_none())
        .strip_bom(true)
        .build(input)
}

/// Where the text begins in a stream with this `start`, if [`decoded`] would pass the rest unchanged.
///
/// ```
/// assert_eq!(qmal_io::start_of_plain_text("\u{feff}size".as_bytes(), None), Some(3));
/// assert_eq!(qmal_io::start_of_plain_text(b"\xff\xfes\0", None), None);
/// ```
pub fn start_of_plain_text(start: &[u8], encoding: Option<Encoding>) -> Option<usize> {
    let (marked, length) = encoding_rs::Encoding::for_bom(start).unwrap_or((encoding_rs::UTF_8, 0));
    let is_plain = marked == encoding_rs::UTF_8 && encoding.is_none_or(|named| named.0 == marked);
    is_plain.then_some(length)
}
