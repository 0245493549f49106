//! Tiles by the chain contraction. The host takes the sines, and the adapter does the pairs.

use std::cell::RefCell;
use std::collections::HashMap;

use cubecl::server::Handle;
use qmal_core::{MemoryBudget, Result};
use qmal_quantum::{ChainEncoding, Encoding, Method, Rows, Shape};

use crate::Gpu;
use crate::check::Check;
use crate::kernels::{self, Size};
use crate::tiles::{Commands, Tiles};

/// What the host spends on one qubit of one row, in the adapter's operations.
const SITE_OPERATIONS: f64 = 3000.0;
/// One matrix may keep its rows in one part in this many of the memory. Others may run beside it.
const KEPT_SHARE: usize = 32;
/// The copies of a side that the host may hold at once, on their way to the adapter.
const HOST_COPIES: usize = 2;

pub(crate) struct ChainTiles<'a> {
    gpu: Gpu,
    encoding: ChainEncoding<'a>,
    budget: MemoryBudget,
    /// The sites that are on the adapter, by the key of their rows.
    kept: RefCell<HashMap<(usize, usize), Handle>>,
}

impl<'a> ChainTiles<'a> {
    /// `None` unless the map is a chain that the kernel can take.
    pub(crate) fn new(gpu: &Gpu, encoding: &'a Encoding<'a>, budget: MemoryBudget) -> Option<Self> {
        let encoding = ChainEncoding::new(encoding).filter(|it| kernels::takes(it.chain()))?;
        Some(Self { gpu: gpu.clone(), encoding, budget, kept: RefCell::default() })
    }

    fn sites(&self, rows: Rows<'_>) -> Result<Handle> {
        if let Some(sites) = self.kept.borrow().get(&rows.key()) {
            return Ok(sites.clone());
        }
        let sites = self.gpu.device.client.upload(self.encoding.prepare(rows)?.into_sites());
        let mut kept = self.kept.borrow_mut();
        let bytes: u64 = kept.values().chain([&sites]).map(Handle::size).sum();
        if bytes <= (self.gpu.limits.memory / KEPT_SHARE) as u64 {
            kept.insert(rows.key(), sites.clone());
        }
        Ok(sites)
    }
}

impl Tiles for ChainTiles<'_> {
    const METHOD: Method = Method::Chain;
    // This fills any card, and leaves a large matrix enough tiles to hide the host's work behind.
    const LARGEST_SIDE: usize = 2048;

    fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    fn operations(&self, tile: Shape) -> Option<f64> {
        let chain = self.encoding.chain();
        let bytes = chain.bytes_per_state() * tile.states();
        // The sites are in CubeCL's own pool, for which only a small part of the memory is left.
        let fits = bytes * HOST_COPIES <= self.budget.as_bytes()
            && bytes <= self.gpu.device.memory / KEPT_SHARE;
        let sites = (tile.states() * chain.qubit_count()) as f64 * SITE_OPERATIONS;
        fits.then_some(sites + tile.pairs() as f64 * chain.operations_per_pair())
    }

    fn buffers(&self, size: Size) -> Vec<usize> {
        size.sides().map(|rows| rows * self.encoding.chain().bytes_per_state()).collect()
    }

    fn checks(&self, _: Size) -> Vec<Check> {
        vec![Check::of_chain(self.encoding.chain())]
    }

    fn prepare(&self, rows: Rows<'_>, columns: Option<Rows<'_>>) -> Result<Commands> {
        let (chain, size) = (self.encoding.chain(), Size::of(Shape::of(rows, columns)));
        let bras = self.sites(rows)?;
        let kets = columns.map_or_else(|| Ok(bras.clone()), |columns| self.sites(columns))?;
        Ok(Box::new(move |client, loan| {
            let values = loan.scratch(size.value_bytes())?;
            kernels::contract(client, chain, size, [&bras, &kets], &values);
            Ok(values)
        }))
    }
}
