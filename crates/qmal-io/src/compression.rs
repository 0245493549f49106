//! Compressed streams, known by their first bytes.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::MultiGzDecoder;
use lzma_rust2::XzReader;

use crate::zstandard::MultiZstdDecoder;

/// Four times what `xz -9` needs.
const XZ_KIBIBYTES: u32 = 256 << 10;

/// The contents of a gzip, bzip2, xz or Zstandard stream, or any other stream as it is.
///
/// Streams that were joined with `cat` are read to the end, and checksums are compared. The memory
/// does not grow with the stream.
pub fn decompressed(input: impl Read) -> io::Result<impl Read> {
    let (start, input) = peek(input, 6)?;
    let input = BufReader::with_capacity(64 << 10, input);
    Ok(match start[..] {
        [0x1f, 0x8b, ..] => Decoder::Gzip(Box::new(MultiGzDecoder::new(input))),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Decoder::Bzip2(MultiBzDecoder::new(input)),
        [0xfd, b'7', b'z', b'X', b'Z', 0] => {
            Decoder::Xz(Box::new(XzReader::new_mem_limit(input, true, XZ_KIBIBYTES)))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Decoder::Zstandard(Box::new(MultiZstdDecoder::new(input)))
        }
        _ => Decoder::Plain(input),
    })
}

/// Up to `count` of a stream's first bytes, and the whole stream. It serves a pipe too.
///
/// ```
/// let (start, whole) = qmal_io::peek(&b"abc"[..], 2)?;
/// assert_eq!((&*start, &*std::io::read_to_string(whole)?), (&b"ab"[..], "abc"));
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn peek(mut input: impl Read, count: u64) -> io::Result<(Vec<u8>, impl Read)> {
    let mut start = Vec::new();
    input.by_ref().take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(input)))
}

/// Unlike a trait object, it is `Send` exactly when its input is.
enum Decoder<R: BufRead> {
    Plain(R),
    Gzip(Box<MultiGzDecoder<R>>),
    Bzip2(MultiBzDecoder<R>),
    Xz(Box<XzReader<R>>),
    Zstandard(Box<MultiZstdDecoder<R>>),
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(input) => input.read(buffer),
            Self::Gzip(decoder) => decoder.read(buffer),
            Self::Bzip2(decoder) => decoder.read(buffer),
            Self::Xz(decoder) => decoder.read(buffer),
            Self::Zstandard(decoder) => decoder.read(buffer),
        }
    }
}
