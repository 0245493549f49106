//! Exact overlaps of states whose qubits touch only their neighbours, without a statevector.
//!
//! The states are `(D H)^r |0...0>`, where `H` acts on every qubit and
//! `D = exp(i sum_q h_q Z_q + i sum_q J_q Z_q Z_{q+1})`. The overlap of two is a sum over `2r - 1`
//! layers of spins, so a vector of `2^(2r-1)` numbers carried along the qubits gives it in time
//! linear in their number. For sparse rows, [`SparseStates`] visits only the qubits where two differ.
//!
//! ```
//! use ndarray::Array2;
//! use qmal_sim::Context;
//! use qmal_sim::chain::{Angles, Chain, Links};
//!
//! let chain = Chain::new(1000, 1, Links::Line)?;
//! let states = chain.prepare(2, |state, qubits| {
//!     qubits[500] = Angles { field: 0.3 * state as f64, coupling: 0.7 };
//! })?;
//! let (mut fidelities, context) = (Array2::zeros((2, 2)), Context::default());
//! states.fidelities(&states, fidelities.view_mut(), &context.task("pairs", 4))?;
//! assert!((fidelities[[0, 1]] - 0.3_f64.cos().powi(2)).abs() < 1e-12);
//! # Ok::<(), qmal_sim::Error>(())
//! ```

mod contraction;
mod site;
mod sparse;

use ndarray::{ArrayViewMut2, Axis};
use qmal_runtime::Task;
use rayon::prelude::*;

use self::contraction::Tile;
use self::site::Site;
pub use self::sparse::{SparseMemo, SparseStates};
use crate::error::require_finite;
use crate::{Error, Result};

/// The rows of one thread's tile: a whole number of vectors on every instruction set.
const TILE_ROWS: usize = 8;
/// The columns of a tile, over which the cost of packing its rows into vectors is spread.
const TILE_COLUMNS: usize = 256;

/// Which neighbours are coupled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Links {
    /// None, so that the state is a product of single qubits.
    None,
    /// Each qubit and the next.
    Line,
    /// Each qubit and the next, and the last and the first.
    Ring,
}

/// The angles of one qubit `q`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Angles {
    /// The `h` of `exp(i h Z_q)`.
    pub field: f64,
    /// The `J` of `exp(i J Z_q Z_{q+1})`. It is ignored where [`Links`] has no such link.
    pub coupling: f64,
}

/// The shape that a family of states has in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chain {
    qubit_count: usize,
    repetitions: usize,
    links: Links,
}

impl Chain {
    /// The most repetitions of a linked chain. Each one quadruples the carried vector.
    pub const MAX_REPETITIONS: usize = 8;

    /// A chain of at least one qubit and one repetition.
    pub fn new(qubit_count: usize, repetitions: usize, links: Links) -> Result<Self> {
        let too_deep = links != Links::None && repetitions > Self::MAX_REPETITIONS;
        if qubit_count == 0 || repetitions == 0 || too_deep {
            return Err(Error::ChainSize { qubit_count, repetitions });
        }
        Ok(Self { qubit_count, repetitions, links })
    }

    /// The number of qubits.
    pub fn qubit_count(self) -> usize {
        self.qubit_count
    }

    /// How often `D H` is applied.
    pub fn repetitions(self) -> usize {
        self.repetitions
    }

    /// Which neighbours are coupled.
    pub fn links(self) -> Links {
        self.links
    }

    /// About the floating-point operations for one pair of states: 180 a qubit for a line of two
    /// repetitions. A ring takes a trace, which is one line for each entry of the carried vector.
    pub fn operations_per_pair(self) -> f64 {
        let line = || (self.carried() * (7 * self.layers() + 2)) as f64;
        let per_qubit = match self.links {
            Links::None => 8.0,
            Links::Line => line(),
            Links::Ring => line() * self.carried() as f64,
        };
        per_qubit * self.qubit_count as f64
    }

    /// The memory of one prepared state: 48 bytes a qubit.
    pub fn bytes_per_state(self) -> usize {
        self.qubit_count.saturating_mul(size_of::<Site>())
    }

    /// Prepares `count` states in parallel. `angles(state, qubits)` sets angles that start at 0.
    ///
    /// All sines are taken here, and none for a pair.
    pub fn prepare(
        self,
        count: usize,
        angles: impl Fn(usize, &mut [Angles]) + Sync,
    ) -> Result<ChainStates> {
        let mut sites = vec![Site::default(); count * self.qubit_count];
        sites.par_chunks_mut(self.qubit_count).enumerate().try_for_each(|(state, sites)| {
            let mut qubits = vec![Angles::default(); self.qubit_count];
            angles(state, &mut qubits);
            self.fill_sites(&mut qubits, sites)
        })?;
        Ok(ChainStates { chain: self, sites })
    }

    fn fill_sites(self, qubits: &mut [Angles], sites: &mut [Site]) -> Result<()> {
        if self.links == Links::Line {
            qubits[self.qubit_count - 1].coupling = 0.0;
        }
        // Sparse rows give long runs of equal angles, which then share their sines.
        let mut sites = sites.iter_mut();
        for run in qubits.chunk_by(PartialEq::eq) {
            require_finite("an angle", run[0].field)?;
            require_finite("an angle", run[0].coupling)?;
            let site = self.site(run[0]);
            sites.by_ref().take(run.len()).for_each(|slot| *slot = site);
        }
        Ok(())
    }

    fn site(self, angles: Angles) -> Site {
        match self.links {
            Links::None => site::bloch_vector(angles.field, self.repetitions),
            _ => site::linked(angles, self.repetitions),
        }
    }

    fn layers(self) -> usize {
        2 * self.repetitions - 1
    }

    /// The length of the vector that is carried along a linked chain.
    fn carried(self) -> usize {
        1 << self.layers()
    }
}

/// States of one [`Chain`], from [`Chain::prepare`].
#[derive(Clone, Debug)]
pub struct ChainStates {
    chain: Chain,
    sites: Vec<Site>,
}

impl ChainStates {
    /// Sets `output[[i, j]]` to `|<self_i|other_j>|^2`, and advances `task` by one for each pair.
    ///
    /// A value depends on its two states alone. Fidelities below 1e-130 may come out as 0.
    pub fn fidelities(&self, other: &Self, output: ArrayViewMut2<f64>, task: &Task) -> Result<()> {
        self.fill(other, output, task, |_| usize::MAX)
    }

    /// [`fidelities`](Self::fidelities) with itself at half the cost: the lower triangle and the
    /// diagonal, which are the pairs that `task` counts. Entries above may be overwritten.
    pub fn lower_fidelities(&self, output: ArrayViewMut2<f64>, task: &Task) -> Result<()> {
        self.fill(self, output, task, |row| row + 1)
    }

    /// The six numbers of each qubit of each state, for a contraction on other hardware.
    ///
    /// With links they are `tan h`, `tan J`, `exp(-2 i h)`, and `exp(i J)` times a share of the
    /// normalisation. Without, they are the Bloch vector over `sqrt 2`, and three zeros.
    pub fn into_sites(self) -> Vec<[f64; 6]> {
        self.sites
    }

    fn count(&self) -> usize {
        self.sites.len() / self.chain.qubit_count
    }

    /// `wanted(row)` is the number of columns that a row needs, and never falls.
    fn fill(
        &self,
        other: &Self,
        mut output: ArrayViewMut2<f64>,
        task: &Task,
        wanted: fn(usize) -> usize,
    ) -> Result<()> {
        let (chain, expected) = (self.chain, (self.count(), other.count()));
        if other.chain != chain || output.dim() != expected {
            return Err(Error::ChainMismatch { expected, found: output.dim() });
        }
        let bands = output.axis_chunks_iter_mut(Axis(0), TILE_ROWS).into_par_iter().enumerate();
        bands.with_max_len(1).try_for_each(|(band, mut output)| {
            let rows = band * TILE_ROWS..band * TILE_ROWS + output.nrows();
            let columns = wanted(rows.end - 1).min(output.ncols());
            output.slice_axis_inplace(Axis(1), (..columns).into());
            let tiles = output.axis_chunks_iter_mut(Axis(1), TILE_COLUMNS).into_par_iter();
            tiles.enumerate().try_for_each(|(tile, output)| {
                let (first, width) = (tile * TILE_COLUMNS, output.ncols());
                let bras = self.sites_from(rows.start, rows.len());
                let kets = other.sites_from(first, width);
                pulp::Arch::new().dispatch(Tile { chain, bras, kets, output });
                let pairs = rows.clone().map(|row| wanted(row).saturating_sub(first).min(width));
                Ok(task.advance(pairs.sum())?)
            })
        })
    }

    fn sites_from(&self, first: usize, count: usize) -> &[Site] {
        &self.sites[first * self.chain.qubit_count..][..count * self.chain.qubit_count]
    }
}
