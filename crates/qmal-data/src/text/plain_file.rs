//! A file whose bytes are its text, so that any thread can read any block of it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use memchr::memchr;

use super::source::BLOCK_BYTES;

/// The bytes that are searched at a time for the end of a line.
const SEARCHED_AT_ONCE: usize = 4 << 10;

/// The rest of a file that is neither compressed nor in another encoding than UTF-8.
pub(crate) struct PlainFile {
    pub(super) file: File,
    /// The position of the first line that has not been read.
    pub(super) start: u64,
    pub(super) size: u64,
}

impl PlainFile {
    /// The number of blocks. The file's last rows are in none of them.
    pub(crate) fn blocks(&self) -> usize {
        (self.size.saturating_sub(self.start) / BLOCK_BYTES as u64).saturating_sub(1) as usize
    }

    /// Puts the whole lines of a block in `bytes`, unless reading fails or a line is longer than a
    /// block. They begin where those of the block before end.
    pub(crate) fn read_block(&self, number: usize, bytes: &mut Vec<u8>) -> Option<()> {
        let Range { start, end } = self.start_of(number)?..self.start_of(number + 1)?;
        bytes.resize(end.checked_sub(start)? as usize, 0);
        At(&self.file, start).read_exact(bytes).ok()
    }

    /// The text from `bytes` after the start on.
    pub(super) fn into_rest(mut self, bytes: u64) -> io::Result<File> {
        self.file.seek(SeekFrom::Start(self.start + bytes))?;
        Ok(self.file)
    }

    fn start_of(&self, block: usize) -> Option<u64> {
        if block == 0 {
            return Some(self.start);
        }
        let (first, mut bytes) =
            (self.start + block as u64 * BLOCK_BYTES as u64, [0; SEARCHED_AT_ONCE]);
        for position in (first..first + BLOCK_BYTES as u64).step_by(SEARCHED_AT_ONCE) {
            At(&self.file, position).read_exact(&mut bytes).ok()?;
            if let Some(end) = memchr(b'\n', &bytes) {
                return Some(position + end as u64 + 1);
            }
        }
        None
    }
}

/// Reads a file from a position of its own, which other threads do not disturb.
struct At<'a>(&'a File, u64);

impl Read for At<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(self.0, buffer, self.1)?;
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(self.0, buffer, self.1)?;
        self.1 += read as u64;
        Ok(read)
    }
}
