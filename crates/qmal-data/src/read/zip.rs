//! The files in a zip archive, all open at once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::read::ZipFile;
use zip::result::{ZipError, ZipResult};
use zip::{CompressionMethod, ZipArchive};

use super::input::{Input, Seekable};
use crate::error::{listed, shown};
use crate::{Error, Result, limits};

pub(super) struct Member {
    pub name: String,
    size: u64,
    pub bytes: Box<dyn Read + Send>,
}

/// All but the folders and the hidden files that macOS adds.
pub(super) fn members(archive: &Seekable) -> Result<Vec<Member>> {
    let damaged = |fault: ZipError| Error::malformed(&archive.path, shown(&fault.to_string()));
    let mut zip = ZipArchive::new(io::BufReader::new(archive.open()?)).map_err(damaged)?;
    if zip.len() > limits::ARRAYS {
        return Err(limits::past(&archive.path, limits::ARRAYS, "arrays or files in an archive"));
    }
    let mut members = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?.into_owned();
        if !name.ends_with('/') && !name.starts_with("__MACOSX/") && !name.ends_with(".DS_Store") {
            let bytes = contents(&entry, archive.open()?).map_err(damaged)?;
            members.push(Member { name, size: entry.size(), bytes });
        }
    }
    Ok(members)
}

/// The table in an archive that holds nothing else.
pub(super) fn only_file(path: &Path, mut members: Vec<Member>) -> Result<Input> {
    let names: Vec<_> = members.iter().map(|member| member.name.clone()).collect();
    match members.pop().filter(|_| members.is_empty()) {
        Some(only) => Input::new(path, only.bytes, only.size),
        None if names.is_empty() => Err(Error::NoRows { path: path.into() }),
        None => Err(Error::malformed(
            path,
            format_args!(
                "this zip archive or workbook holds several files: {}; unpack it, or save the sheet as CSV",
                listed(&names)
            ),
        )),
    }
}

/// The library lends one member at a time, so each is read through a `file` of its own.
fn contents(entry: &ZipFile<'_, impl Read>, mut file: File) -> ZipResult<Box<dyn Read + Send>> {
    if entry.encrypted() {
        return Err(ZipError::UnsupportedArchive("it has a password; unpack it"));
    }
    file.seek(SeekFrom::Start(entry.data_start().ok_or(ZipError::FileNotFound)?))?;
    let stored = file.take(entry.compressed_size());
    let bytes: Box<dyn Read + Send> = match entry.compression() {
        CompressionMethod::STORE => Box::new(stored),
        CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(stored)),
        CompressionMethod::BZIP2 | CompressionMethod::XZ | CompressionMethod::ZSTD => {
            Box::new(qmal_io::decompressed(stored)?)
        }
        _ => return Err(ZipError::UnsupportedArchive("its compression is not read; unpack it")),
    };
    Ok(Box::new(Checked(CrcReader::new(bytes), entry.crc32())))
}

/// Fails at the end unless the bytes had this checksum.
struct Checked(CrcReader<Box<dyn Read + Send>>, u32);

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() && self.0.crc().sum() != self.1 => {
                Err(io::Error::other("the archive is damaged: a checksum does not match"))
            }
            read => Ok(read),
        }
    }
}
