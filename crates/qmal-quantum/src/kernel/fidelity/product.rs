//! Tiles from matrix-product states, for any map whose bonds stay small.

use ndarray::ArrayViewMut2;
use qmal_core::{MemoryBudget, Result};
use qmal_runtime::Task;
use qmal_sim::mps::{self, Ordered};
use rayon::prelude::*;

use super::tiles::{Backend, Rows, Shape};
use crate::Method;
use crate::map::{Encoding, MpsMap};

/// The refusal where the bonds grow too large.
pub(super) const CONDITION: &str =
    "matrix-product states need a shallow map between near qubits, whose bonds stay within 32";

/// What one site of one pair costs, in the operations of a matrix product: once, and for each product.
const OPERATIONS: (f64, f64) = (150.0, 25.0);

pub(super) struct MpsBackend<'a> {
    map: MpsMap<'a>,
    memory: MemoryBudget,
}

impl<'a> MpsBackend<'a> {
    pub(super) fn new(encoding: &'a Encoding<'a>, memory: MemoryBudget) -> Option<Self> {
        let map = MpsMap::new(encoding, encoding.for_fidelities().ok()?, memory)?;
        Some(Self { map, memory })
    }

    fn prepare(&self, rows: Rows<'_>, task: &Task<'_>) -> Result<Vec<Ordered>> {
        let prepare = |row| {
            task.advance(0)?;
            Ok(self.map.state(rows.get(row))?.into_ordered()?)
        };
        (0..rows.len()).into_par_iter().map(prepare).collect()
    }
}

impl Backend for MpsBackend<'_> {
    fn method(&self) -> Method {
        Method::Mps
    }

    fn operations(&self, tile: Shape) -> Option<f64> {
        let products = |&(left, right): &(usize, usize)| (2 * left * right * (left + right)) as f64;
        let sites =
            self.map.bonds.iter().map(|bonds| OPERATIONS.0 + OPERATIONS.1 * products(bonds));
        // As much again is left for the threads, each of which packs a few rows into vectors.
        (self.map.bytes().checked_mul(2 * tile.states())? <= self.memory.as_bytes()).then(|| {
            tile.states() as f64 * self.map.operations() + tile.pairs() as f64 * sites.sum::<f64>()
        })
    }

    fn fill(
        &self,
        rows: Rows<'_>,
        columns: Option<Rows<'_>>,
        output: ArrayViewMut2<'_, f64>,
        task: &Task<'_>,
    ) -> Result<()> {
        let columns = columns.map(|columns| self.prepare(columns, task)).transpose()?;
        Ok(mps::fidelities(&self.prepare(rows, task)?, columns.as_deref(), output, task)?)
    }
}
