//! The types of an array's entries.

use crate::read::Content;
use crate::read::content::NANOSECONDS_IN_A_DAY;

#[derive(Clone, Copy)]
pub(super) struct Element {
    kind: Kind,
    /// In bytes, and at least 1.
    pub size: usize,
    is_big_endian: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Unsigned,
    Signed,
    Float,
    Bytes,
    Unicode,
    Years,
    Months,
    /// A time since 1970, in units of this many nanoseconds.
    Ticks(i128),
}

impl Element {
    /// From a type such as `<f4`, `|b1`, `<U12` or `<M8[D]`.
    pub(super) fn parse(description: &str) -> Option<Self> {
        let (order, rest) = description.split_at_checked(1)?;
        let (letter, rest) = rest.split_at_checked(1)?;
        let (count, unit) = rest.split_once('[').unwrap_or((rest, ""));
        let count = usize::from(count.parse::<u16>().ok()?);
        let kind = match (letter, count, unit) {
            ("b" | "u", 1 | 2 | 4 | 8, _) => Kind::Unsigned,
            ("i", 1 | 2 | 4 | 8, _) => Kind::Signed,
            ("f", 2 | 4 | 8, _) => Kind::Float,
            ("S", 1.., _) => Kind::Bytes,
            ("U", 1.., _) => Kind::Unicode,
            ("M", 8, "Y]") => Kind::Years,
            ("M", 8, "M]") => Kind::Months,
            ("M", 8, "D]") => Kind::Ticks(NANOSECONDS_IN_A_DAY),
            ("M", 8, "s]") => Kind::Ticks(1_000_000_000),
            ("M", 8, "ms]") => Kind::Ticks(1_000_000),
            ("M", 8, "us]") => Kind::Ticks(1_000),
            ("M", 8, "ns]") => Kind::Ticks(1),
            _ => return None,
        };
        let size = if kind == Kind::Unicode { 4 * count } else { count };
        Some(Self { kind, size, is_big_endian: order == ">" })
    }

    /// Whether it is `f32`, in the usual order of bytes.
    pub(super) fn is_single(self) -> bool {
        matches!((self.kind, self.size, self.is_big_endian), (Kind::Float, 4, false))
    }

    /// Whether an entry whose bytes are all 0 is the number 0.
    pub(super) fn is_number(self) -> bool {
        matches!(self.kind, Kind::Unsigned | Kind::Signed | Kind::Float)
    }

    #[inline]
    pub(super) fn content(self, bytes: &[u8]) -> Content<'static> {
        let signed = || {
            let unused = 64 - 8 * self.size;
            (self.bits(bytes) << unused) as i64 >> unused
        };
        match self.kind {
            Kind::Unsigned => Content::integer(self.bits(bytes).into()),
            Kind::Signed => Content::integer(signed().into()),
            Kind::Float if self.size == 8 => f64::from_bits(self.bits(bytes)).into(),
            Kind::Float if self.size == 4 => {
                f64::from(f32::from_bits(self.bits(bytes) as u32)).into()
            }
            Kind::Float => Content::half(self.bits(bytes) as u16),
            Kind::Bytes => String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned().into(),
            Kind::Unicode => {
                let codes = bytes.chunks(4).map(|code| self.bits(code) as u32);
                let letter = |code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
                codes.take_while(|&code| code != 0).map(letter).collect::<String>().into()
            }
            _ if signed() == i64::MIN => Content::MISSING,
            Kind::Years => Content::integer(1970 + i128::from(signed())),
            Kind::Months => {
                format!("{}-{:02}", 1970 + signed().div_euclid(12), 1 + signed().rem_euclid(12))
                    .into()
            }
            Kind::Ticks(nanoseconds) => Content::instant(i128::from(signed()) * nanoseconds),
        }
    }

    /// Appends each entry as an index. What is none becomes larger than `isize::MAX`.
    pub(super) fn indices(self, bytes: &[u8], indices: &mut Vec<usize>) {
        match (self.kind, self.size, self.is_big_endian) {
            (Kind::Signed, 4, false) => {
                indices
                    .extend(bytes.as_chunks().0.iter().map(|&it| i32::from_le_bytes(it) as usize));
            }
            _ => indices.extend(bytes.chunks_exact(self.size).map(|it| match self.content(it) {
                Content::Number(value) if value as usize as f64 == value => value as usize,
                _ => usize::MAX,
            })),
        }
    }

    /// Appends each entry that is a number.
    pub(super) fn numbers(self, bytes: &[u8], numbers: &mut Vec<f64>) {
        match (self.kind, self.size, self.is_big_endian) {
            (Kind::Float, 8, false) => {
                numbers.extend(bytes.as_chunks().0.iter().map(|&it| f64::from_le_bytes(it)));
            }
            _ => numbers.extend(bytes.chunks_exact(self.size).filter_map(
                |it| match self.content(it) {
                    Content::Number(value) => Some(value),
                    Content::Word(text) => text.parse().ok(),
                },
            )),
        }
    }

    #[inline]
    fn bits(self, bytes: &[u8]) -> u64 {
        let little_endian = match *bytes {
            [a] => u64::from(a),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => bytes.first_chunk().copied().map_or(0, u64::from_le_bytes),
        };
        if self.is_big_endian {
            little_endian.swap_bytes() >> (64 - 8 * bytes.len())
        } else {
            little_endian
        }
    }
}
