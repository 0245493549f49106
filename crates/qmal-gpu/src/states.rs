//! Tiles from statevectors, which are made and multiplied on the adapter and never leave it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use qmal_core::{MemoryBudget, Result};
use qmal_quantum::{Encoding, Method, Rows, Shape};
use rayon::prelude::*;

use crate::Gpu;
use crate::check::Check;
use crate::client::Client;
use crate::kernels::{self, AMPLITUDE_BYTES, Operands, Product, Size};
use crate::program::Program;
use crate::tiles::{Commands, Tiles};

/// What one stage costs for one amplitude, in the operations of the product.
const STAGE_OPERATIONS: f64 = 500.0;
/// Up to this many rows, ZHERK is slower than a ZGEMM of twice the work.
const MOST_ROWS_FOR_ZGEMM: usize = 500;
/// The copies of a tile's angles that the host may hold at once, with the next tile's.
const HOST_COPIES: usize = 3;

pub(crate) struct StateTiles<'a> {
    gpu: Gpu,
    encoding: &'a Encoding<'a>,
    program: Arc<Program>,
    budget: MemoryBudget,
    /// Tells its states from those of other matrices.
    matrix: u64,
    /// Whether even a small tile takes the product for large ones, so as to check that.
    pub(crate) is_always_large: bool,
}

impl<'a> StateTiles<'a> {
    /// `None` if the circuit is too large for a [`Program`].
    pub(crate) fn new(
        gpu: &Gpu,
        encoding: &'a Encoding<'a>,
        budget: MemoryBudget,
    ) -> Result<Option<Self>> {
        static MATRICES: AtomicU64 = AtomicU64::new(0);
        Ok(Program::new(encoding)?.map(|program| Self {
            gpu: gpu.clone(),
            encoding,
            program: Arc::new(program),
            budget,
            matrix: MATRICES.fetch_add(1, Ordering::Relaxed),
            is_always_large: false,
        }))
    }

    /// Whether a tile takes ZHERK, or else the portable product's large blocks.
    fn is_large(&self, size: Size) -> bool {
        match self.gpu.device.client {
            Client::Cuda(_) => {
                size.is_triangle && (self.is_always_large || size.height > MOST_ROWS_FOR_ZGEMM)
            }
            Client::Vulkan(_) => self.is_always_large || !Product::small_blocks_suit(size),
        }
    }

    /// How the portable product divides a tile, unless cuBLAS does it.
    fn product(&self, size: Size) -> Option<Product> {
        let (length, slice) = (self.program.length, self.gpu.limits.slice);
        let is_portable = matches!(self.gpu.device.client, Client::Vulkan(_));
        is_portable.then(|| Product::new(size, self.is_large(size), length, slice))
    }

    fn overlap_bytes(&self, size: Size) -> usize {
        self.product(size).map_or(1, Product::parts) * size.height * size.width * AMPLITUDE_BYTES
    }

    /// The angles of each row in turn, as the program takes them.
    fn turns(&self, rows: Rows<'_>) -> Result<Vec<f64>> {
        let (encoding, program) = (self.encoding, &*self.program);
        let mut turns = vec![0.0; rows.len() * program.angle_count()];
        let of_rows = turns.par_chunks_mut(program.angle_count().max(1)).enumerate();
        of_rows
            .try_for_each(|(at, turns)| program.turns(&encoding.angles(rows.get(at))?, turns))?;
        Ok(turns)
    }
}

impl Tiles for StateTiles<'_> {
    const METHOD: Method = Method::States;
    const LARGEST_SIDE: usize = 8192;

    fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    fn operations(&self, tile: Shape) -> Option<f64> {
        let Self { program, budget, gpu, .. } = self;
        let angles = tile.states() * program.angle_count() * size_of::<f64>();
        let fits = angles * HOST_COPIES <= budget.as_bytes() && angles <= gpu.device.memory / 32;
        let states = (tile.states() * program.stages.len()) as f64 * STAGE_OPERATIONS;
        let amplitudes = (self.encoding.qubit_count() as f64).exp2();
        fits.then_some(amplitudes * (states + 8.0 * tile.pairs() as f64))
    }

    fn buffers(&self, size: Size) -> Vec<usize> {
        let of_row = [self.program.length * AMPLITUDE_BYTES, self.program.angle_count() * 8];
        let sides = size.sides().flat_map(|rows| of_row.map(|bytes| rows * bytes));
        sides.chain([self.overlap_bytes(size)]).collect()
    }

    fn checks(&self, size: Size) -> Vec<Check> {
        [Check::States]
            .into_iter()
            .chain(self.is_large(size).then_some(Check::LargeProduct))
            .collect()
    }

    fn prepare(&self, rows: Rows<'_>, columns: Option<Rows<'_>>) -> Result<Commands> {
        // Whether the adapter will still have a side's states is not known yet, and angles are cheap.
        let side = |rows: Rows<'_>| {
            self.turns(rows).map(|turns| ((self.matrix, rows.key()), rows.len(), turns))
        };
        let size = Size::of(Shape::of(rows, columns));
        let (rows, columns) = (side(rows)?, columns.map(side).transpose()?);
        let (program, product) = (self.program.clone(), self.product(size));
        let (is_large, overlap_bytes) = (self.is_large(size), self.overlap_bytes(size));
        Ok(Box::new(move |client, loan| {
            let mut states = |(contents, count, turns)| {
                loan.holding(contents, count * program.length * AMPLITUDE_BYTES, |states| {
                    kernels::simulate(client, &program, count, turns, states);
                })
            };
            let rows = states(rows)?;
            let columns = columns.map_or_else(|| Ok(rows.clone()), states)?;
            let (overlaps, values) =
                (loan.scratch(overlap_bytes)?, loan.scratch(size.value_bytes())?);
            let operands = Operands { size, length: program.length, rows, columns, overlaps };
            match (product, client) {
                (Some(product), _) => product.launch(client, &operands),
                (None, Client::Cuda(cuda)) => cuda.multiply(&operands, is_large)?,
                (None, Client::Vulkan(_)) => unreachable!("Vulkan has the portable product"),
            }
            kernels::square(client, &operands, product.map_or(1, Product::parts), &values);
            Ok(values)
        }))
    }
}

impl Drop for StateTiles<'_> {
    fn drop(&mut self) {
        self.gpu.device.buffers().forget(self.matrix);
    }
}
