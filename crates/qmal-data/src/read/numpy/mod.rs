//! NumPy's `.npy` and `.npz` files, and SciPy's sparse matrices in the latter.

mod archive;
mod array;
mod compressed;
mod element;
mod sparse;

use std::collections::VecDeque;
use std::path::Path;

use qmal_core::Context;

use self::archive::Archive;
use self::array::Array;
use self::element::Element;
use self::sparse::Sparse;
use super::singles::{Cells, chunk_of_singles, rows_in_a_block};
use super::zip::Member;
use super::{Chunk, ChunkBuilder, Header, Input, Need, Opened, Reading, Request, Rows};
use crate::{Error, Place, Result, limits};

/// Which of several matrices in an archive is the table.
const MATRIX_NAMES: [&str; 3] = ["X", "x", "features"];
/// The array that names the columns.
const COLUMN_NAMES: [&str; 2] = ["feature_names", "columns"];
/// The cells of a dense matrix that make a batch, however many are zeros.
const CELLS_IN_A_BATCH: usize = 1 << 22;

/// A matrix, whose columns are `x0`, `x1` and so on, or a vector of labels.
pub(super) fn open_array(input: Input, need: Need<'_>, context: &Context) -> Result<Opened> {
    let array = Array::open(&input.path, "the array", input.bytes)?;
    let names = match (need, array.length()) {
        (Need::Metadata(name), Some(_)) => Some(vec![name.into()]),
        _ => None,
    };
    open(&input.path, Matrix::dense(array, context)?, names, Vec::new())
}

/// A matrix, with a column more for each vector that has an entry for every row.
pub(super) fn open_archive(path: &Path, members: Vec<Member>, context: &Context) -> Result<Opened> {
    let mut archive = Archive::open(path, members)?;
    let matrix = match Sparse::open(&mut archive, context)? {
        Some(sparse) => Matrix::Sparse(Box::new(sparse)),
        None => Matrix::dense(archive.only_matrix(&MATRIX_NAMES)?, context)?,
    };
    let (rows, columns) = matrix.shape();
    let names = match COLUMN_NAMES.iter().find_map(|name| archive.take(name)) {
        Some(mut names) if columns <= limits::COLUMNS => Some(names.words(columns, context)?),
        _ => None,
    };
    let mut vectors = archive.into_arrays();
    vectors.retain(|(_, array)| array.length() == Some(rows));
    open(path, matrix, names, vectors)
}

fn open(
    path: &Path,
    matrix: Matrix,
    names: Option<Vec<String>>,
    vectors: Vec<(String, Array)>,
) -> Result<Opened> {
    let width = matrix.shape().1;
    if width > limits::COLUMNS {
        return Err(limits::too_many_columns(path));
    }
    if width == 0 {
        return Err(Error::malformed(path, "the matrix has no columns"));
    }
    let mut header = match names {
        Some(names) => Header::new(path, names, Place::Row),
        None => Header::positional(path, width, Place::Row),
    };
    let (vector_names, vectors): (Vec<_>, _) = vectors.into_iter().unzip();
    header.extend(vector_names);
    Ok(Opened::new(header, Numpy { matrix, vectors, row: 0 }))
}

enum Matrix {
    Dense(Box<Array>, (usize, usize)),
    /// Of `f32`, with the blocks of rows that had to be read ahead.
    Single(Box<Array>, (usize, usize), VecDeque<Vec<f32>>),
    Sparse(Box<Sparse>),
}

impl Matrix {
    fn dense(mut array: Array, context: &Context) -> Result<Self> {
        let shape = match array.shape[..] {
            [rows] => (rows, 1),
            [rows, columns] => (rows, columns),
            _ => {
                return Err(array.fault(format_args!(
                    "has the shape {:?}, but a table has two axes",
                    array.shape
                )));
            }
        };
        if (2..=limits::COLUMNS).contains(&shape.1) && array.element().is_ok_and(Element::is_single)
        {
            let blocks = array.transposed_blocks(context)?;
            return Ok(Self::Single(Box::new(array), shape, blocks));
        }
        array.arrange_by_row(context)?;
        Ok(Self::Dense(Box::new(array), shape))
    }

    fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dense(_, shape) | Self::Single(_, shape, _) => *shape,
            Self::Sparse(sparse) => sparse.shape,
        }
    }

    /// Appends the cells of `row`, which is the next, and says how many it read.
    fn next_row(&mut self, row: usize, cells: &mut Cells) -> Result<usize> {
        match self {
            Self::Dense(array, (_, width)) | Self::Single(array, (_, width), _) => {
                array.non_zeros(*width, cells).map(|()| *width)
            }
            Self::Sparse(sparse) => {
                cells.extend(sparse.next_row(row)?.map(|(column, value)| (column, value.into())));
                Ok(cells.len())
            }
        }
    }
}

struct Numpy {
    matrix: Matrix,
    vectors: Vec<Array>,
    row: usize,
}

impl Rows for Numpy {
    fn read_some(&mut self, request: &Request<'_>) -> Result<Vec<Chunk>> {
        let (rows, width) = self.matrix.shape();
        if self.row == rows {
            return Ok(Vec::new());
        }
        if let Matrix::Single(array, _, blocks) = &mut self.matrix {
            let count = width * rows_in_a_block(width).min(rows - self.row);
            let singles = blocks.pop_front().map_or_else(|| array.singles(count), Ok)?;
            let mut others = |cells: &mut Cells| {
                self.row += 1;
                next_entries(&mut self.vectors, width, request, cells).map(|()| self.row)
            };
            return Ok(vec![chunk_of_singles(singles, width, request, &mut others)?]);
        }
        let wants_numbers = |all, &reading: &Reading| all & (reading == Reading::Numbers);
        if let Matrix::Sparse(sparse) = &mut self.matrix
            && self.vectors.is_empty()
            && request.readings.iter().fold(true, wants_numbers)
            && let Some(chunk) = sparse.next_chunk(self.row)?
        {
            self.row += chunk.lines.len();
            return Ok(vec![chunk]);
        }
        let (mut builder, mut cells, mut read) = (ChunkBuilder::new(request, "0"), Cells::new(), 0);
        while self.row < rows && read < CELLS_IN_A_BATCH && !builder.is_full() {
            read += self.matrix.next_row(self.row, &mut cells)?;
            next_entries(&mut self.vectors, width, request, &mut cells)?;
            self.row += 1;
            builder.row(self.row, cells.drain(..))?;
        }
        Ok(builder.into_batch())
    }

    fn can_read(&self, column: usize) -> bool {
        let vector = column.checked_sub(self.matrix.shape().1).and_then(|at| self.vectors.get(at));
        vector.is_none_or(|vector| vector.element().is_ok())
    }

    fn declared_bytes(&self) -> u128 {
        let of_matrix = match &self.matrix {
            Matrix::Dense(array, _) | Matrix::Single(array, ..) => array.bytes_left,
            Matrix::Sparse(sparse) => sparse.bytes_left(),
        };
        self.vectors.iter().map(|vector| vector.bytes_left).fold(of_matrix, u128::saturating_add)
    }
}

/// Appends the next entry of each of the `vectors` that is wanted. Their columns start at `first`.
fn next_entries(
    vectors: &mut [Array],
    first: usize,
    request: &Request<'_>,
    cells: &mut Cells,
) -> Result<()> {
    for (column, vector) in (first..).zip(vectors) {
        if request.readings[column] != Reading::Nothing {
            cells.extend(vector.contents(1)?.map(|content| (column, content)));
        }
    }
    Ok(())
}
