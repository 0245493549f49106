//! One array, read from front to back. No declared size is allocated before its bytes arrive.

use std::collections::VecDeque;
use std::fmt::Display;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use ndarray_npy::npy::header::Header;
use qmal_core::Context;

use super::Cells;
use super::element::Element;
use crate::error::shown;
use crate::read::Content;
use crate::read::singles::{CELLS_IN_A_BLOCK, Transposer};
use crate::{Error, Result, limits};

/// NumPy's own limit.
const HEADER_BYTES: usize = 10_000;

pub(super) struct Array {
    path: PathBuf,
    /// What messages call it.
    name: String,
    /// The entries' type, or the description of an unsupported one, which fails only when it is read.
    element: Result<Element, String>,
    pub shape: Vec<usize>,
    is_by_column: bool,
    pub bytes_left: u128,
    input: BufReader<Box<dyn Read + Send>>,
    buffer: Vec<u8>,
}

impl Array {
    pub(super) fn open(path: &Path, name: &str, input: Box<dyn Read + Send>) -> Result<Self> {
        let mut input = BufReader::with_capacity(64 << 10, input);
        let header = header(&mut input).map_err(|fault| {
            Error::malformed(
                path,
                format_args!("{name} has no valid header: {}", shown(&fault.to_string())),
            )
        })?;
        let description = header.type_descriptor.as_string().cloned().unwrap_or_default();
        let element = Element::parse(&description).ok_or(description);
        let size = element.as_ref().map_or(0, |element| element.size as u128);
        Ok(Self {
            path: path.into(),
            name: name.into(),
            element,
            bytes_left: header
                .shape
                .iter()
                .fold(size, |bytes, &side| bytes.saturating_mul(side as u128)),
            is_by_column: header.layout.is_fortran(),
            shape: header.shape,
            input,
            buffer: Vec::new(),
        })
    }

    pub(super) fn fault(&self, predicate: impl Display) -> Error {
        Error::malformed(&self.path, format_args!("{} {predicate}", self.name))
    }

    /// The number of entries of a vector, or of a matrix with one column.
    pub(super) fn length(&self) -> Option<usize> {
        match self.shape[..] {
            [length] | [length, 1] => Some(length),
            _ => None,
        }
    }

    pub(super) fn element(&self) -> Result<Element> {
        self.element.clone().map_err(|description| match &*description {
            "|O" => Error::UnreadableColumn {
                path: self.path.clone(),
                reason: format!("{} holds pickled objects, which are never loaded (.astype(str) or .astype(float) avoids them)", self.name),
            },
            other => self.fault(format_args!("has the type `{}`, which is not a real number, text or a date", shown(other))),
        })
    }

    /// Transposes a matrix in Fortran's order, for which it must be held whole.
    pub(super) fn arrange_by_row(&mut self, context: &Context) -> Result<()> {
        let (rows, columns) = match self.shape[..] {
            [rows, columns] if self.is_by_column && rows > 1 && columns > 1 => (rows, columns),
            _ => return Ok(()),
        };
        let (size, bytes) = (self.element()?.size, self.bytes_left);
        self.require_whole(2, context)?;
        self.fill(bytes as usize)?;
        let by_column = std::mem::take(&mut self.buffer);
        let by_column = ndarray::ArrayView3::from_shape((columns, rows, size), &by_column);
        let by_row = by_column.map_err(qmal_core::Error::other)?.permuted_axes([1, 0, 2]);
        let by_row = by_row.as_standard_layout().into_owned().into_raw_vec_and_offset().0;
        self.input = BufReader::new(Box::new(Cursor::new(by_row)));
        self.bytes_left = bytes;
        Ok(())
    }

    /// The rows of a matrix of `f32` in blocks if it is in Fortran's order, and otherwise none.
    pub(super) fn transposed_blocks(&mut self, context: &Context) -> Result<VecDeque<Vec<f32>>> {
        let (&[rows @ 1..=usize::MAX, columns], true) = (&self.shape[..], self.is_by_column) else {
            return Ok(VecDeque::new());
        };
        self.require_whole(1, context)?;
        let mut transposer = Transposer::new(rows, columns);
        for column in 0..columns {
            context.check_cancelled()?;
            transposer.add(column, self.singles(rows)?);
        }
        Ok(transposer.into_blocks())
    }

    fn require_whole(&self, copies: u128, context: &Context) -> Result<()> {
        let what = format_args!("{}, which is stored by column,", self.path.display());
        Ok(context.budget().require(what, self.bytes_left.saturating_mul(copies))?)
    }

    /// The next entries, which must be of `f32`.
    pub(super) fn singles(&mut self, count: usize) -> Result<Vec<f32>> {
        const PIECE: usize = 1 << 15;
        let mut singles = Vec::with_capacity(count.min(CELLS_IN_A_BLOCK));
        while singles.len() < count {
            self.advance(PIECE.min(count - singles.len()))?;
            singles.extend(self.buffer.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)));
        }
        Ok(singles)
    }

    fn fill(&mut self, bytes: usize) -> Result<()> {
        self.buffer.clear();
        let wanted = self.bytes_left.min(bytes as u128) as u64;
        let read = self.input.by_ref().take(wanted).read_to_end(&mut self.buffer);
        if read.map_err(Error::reading(&self.path))? < bytes {
            return Err(self.fault("is cut short"));
        }
        self.bytes_left -= bytes as u128;
        // A checksum is compared only when the end is read.
        if self.bytes_left == 0 {
            _ = self.input.read(&mut [0]).map_err(Error::reading(&self.path))?;
        }
        Ok(())
    }

    /// Reads the bytes of the next entries, which are at most a row.
    fn advance(&mut self, count: usize) -> Result<Element> {
        let element = self.element()?;
        if count > limits::LINE_BYTES / element.size {
            return Err(limits::row_too_long(&self.path));
        }
        self.fill(count * element.size).map(|()| element)
    }

    pub(super) fn contents(
        &mut self,
        count: usize,
    ) -> Result<impl Iterator<Item = Content<'static>>> {
        let element = self.advance(count)?;
        Ok(self.buffer.chunks_exact(element.size).map(move |bytes| element.content(bytes)))
    }

    /// Appends those of the next entries that are not 0, each with its position among them.
    pub(super) fn non_zeros(&mut self, count: usize, cells: &mut Cells) -> Result<()> {
        const STRIDE: usize = 16;
        let element = self.advance(count)?;
        for (stretch, bytes) in self.buffer.chunks(STRIDE * element.size).enumerate() {
            if element.is_number() && bytes.iter().fold(0, |any, byte| any | byte) == 0 {
                continue;
            }
            let contents = bytes.chunks_exact(element.size).map(|bytes| element.content(bytes));
            let placed = (STRIDE * stretch..).zip(contents);
            cells.extend(placed.filter(|(_, content)| !matches!(content, Content::Number(0.0))));
        }
        Ok(())
    }

    /// Appends the next entries, which must be whole numbers below `bound`.
    pub(super) fn indices(
        &mut self,
        count: usize,
        bound: usize,
        indices: &mut Vec<usize>,
    ) -> Result<()> {
        let (element, start) = (self.advance(count)?, indices.len());
        element.indices(&self.buffer, indices);
        let bound = bound.min(isize::MAX as usize);
        if indices[start..].iter().fold(false, |any, &index| any | (index >= bound)) {
            return Err(self.fault("holds an index that is out of range"));
        }
        Ok(())
    }

    /// Appends the next entries, which must be numbers.
    pub(super) fn numbers(&mut self, count: usize, numbers: &mut Vec<f64>) -> Result<()> {
        let wanted = numbers.len() + count;
        self.advance(count)?.numbers(&self.buffer, numbers);
        if numbers.len() < wanted {
            return Err(self.fault("must hold numbers"));
        }
        Ok(())
    }

    /// The whole array, which must have `count` entries, as text.
    pub(super) fn words(&mut self, count: usize, context: &Context) -> Result<Vec<String>> {
        if self.length().unwrap_or(usize::from(self.shape.is_empty())) != count {
            return Err(self
                .fault(format_args!("has the shape {:?}, but needs {count} entries", self.shape)));
        }
        context.budget().require(&self.name, self.bytes_left)?;
        let mut words = Vec::new();
        for _ in 0..count {
            words.extend(self.contents(1)?.map(|content| match content {
                Content::Word(text) => text.into_owned(),
                Content::Number(value) => value.to_string(),
            }));
        }
        Ok(words)
    }
}

/// The library's parser allocates any declared length and backtracks over brackets, so both are
/// checked first.
fn header(input: &mut impl Read) -> io::Result<Header> {
    let mut bytes = vec![0; 12];
    input.read_exact(&mut bytes)?;
    let end = match bytes[6] {
        1 => 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]])),
        _ => 12 + u32::from_le_bytes([bytes[8], bytes[9], bytes[10], bytes[11]]) as usize,
    };
    if !(bytes.len()..=HEADER_BYTES).contains(&end) {
        return Err(io::Error::other(format!("its length is {end}, and the limit {HEADER_BYTES}")));
    }
    bytes.resize(end, 0);
    input.read_exact(&mut bytes[12..])?;
    // The dictionary, the shape, and a date's unit; a byte of the length may look like one more.
    if bytes[10..].iter().filter(|byte| b"{([".contains(byte)).count() > 4 {
        return Err(io::Error::other(
            "it is nested, as a structured array's is; save a plain matrix",
        ));
    }
    Header::from_reader(&mut &bytes[..]).map_err(io::Error::other)
}
