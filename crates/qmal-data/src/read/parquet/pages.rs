//! Parquet's gzip and Zstandard pages, through the codecs that all other files use.
//!
//! The library's own Zstandard needs a C compiler, and its gzip feature would move the whole program
//! to a slower back end of flate2. So it is told that these pages are not compressed.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

/// The pages of one column in a group of this many `rows`.
pub(super) fn open(
    file: &Arc<File>,
    column: &ColumnChunkMetaData,
    rows: usize,
) -> Result<Box<dyn PageReader>> {
    let stored = |column| SerializedPageReader::new(file.clone(), column, rows, None);
    if !matches!(column.compression(), Compression::GZIP(_) | Compression::ZSTD(_)) {
        return Ok(Box::new(stored(column)?));
    }
    let as_plain =
        column.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
    let most_bytes = column.uncompressed_size().try_into()?;
    Ok(Box::new(Decompressed { pages: stored(&as_plain)?, most_bytes }))
}

struct Decompressed {
    pages: SerializedPageReader<File>,
    /// The size that the column declares, which was checked against the memory budget.
    most_bytes: u64,
}

impl PageReader for Decompressed {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.pages.get_next_page()? else { return Ok(None) };
        // The second kind of data page starts with levels, which are never compressed.
        let (bytes, levels) = match &mut page {
            Page::DataPageV2 { is_compressed: false, .. } => return Ok(Some(page)),
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
        };
        let damaged = || ParquetError::General("a page is not of the declared size".into());
        let (levels, values) = bytes.split_at_checked(levels).ok_or_else(damaged)?;
        let mut plain = levels.to_vec();
        let read =
            qmal_io::decompressed(values)?.take(self.most_bytes + 1).read_to_end(&mut plain)?;
        if read as u64 > self.most_bytes {
            return Err(damaged());
        }
        *bytes = plain.into();
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}

impl Iterator for Decompressed {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
