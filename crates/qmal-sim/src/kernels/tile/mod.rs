//! Runs a [`Program`] on one tile: gather, passes, scatter.
#![allow(unsafe_code)]
#![expect(
    clippy::needless_range_loop,
    reason = "counted loops unroll, so their arrays stay in registers"
)]

mod matrix;
mod registers;
mod rotation;
mod table;
mod transfer;

use bytemuck::{Zeroable, cast_slice_mut};
use num_complex::Complex64;

use super::SharedPlanes;
use super::lanes::{Complexes, Lanes, MAX_LANES};
use super::program::{MAX_TABLE_RANK, MAX_TABLES, Pass, Program};
use crate::bits::{extract, is_odd, lowest};

/// One tile of one run.
pub(crate) struct TileJob<'a, T> {
    pub(crate) state: &'a SharedPlanes<'a, T>,
    pub(crate) program: &'a Program,
    /// `e^{i angle}` for each of the plan's angles.
    pub(crate) turns: &'a [Complex64],
    /// A factor for every amplitude.
    pub(crate) phase: Complex64,
    /// The qubits that may be 1 before the stage.
    pub(crate) support: u64,
    /// The values of the qubits outside the tile.
    pub(crate) base: u64,
}

impl Program {
    /// The numbers in a tile and its tables.
    pub(crate) fn scratch_length(&self) -> usize {
        let tables = MAX_TABLES << MAX_TABLE_RANK << self.shape.lane_qubits;
        2 * ((1 << self.shape.padded_qubits()) + tables)
    }
}

/// A tile in scratch memory, and what its passes share.
struct Tile<'a, L: Lanes> {
    lanes: L,
    vectors: &'a mut [Complexes<L>],
    tables: &'a mut [Complexes<L>],
    turns: &'a [Complex64],
    /// The bits that all its positions share.
    outer: u64,
    /// The bits that may be set in the position of an amplitude that is not zero.
    support: u64,
    /// The true amplitudes are this multiple of those in `vectors`.
    scale: f64,
    /// [`Lanes::signs`] of each mask.
    signs: [L::Vector; MAX_LANES],
    /// For each mask, the permutation that XORs a lane's number with it.
    exchanges: [L::Vector; MAX_LANES],
}

/// # Safety
///
/// No other thread may be using this tile of the state.
#[inline(always)]
pub(super) unsafe fn run<L: Lanes>(lanes: L, job: &TileJob<L::Real>, scratch: &mut [L::Real]) {
    let TileJob { program, turns, support, base, .. } = *job;
    // The kernels XOR offsets in bytes, which stays on vectors only if their size is a power of two.
    const { assert!(size_of::<Complexes<L>>().is_power_of_two()) };
    // A vector that reached outside the tile would share amplitudes with another thread's.
    let lane_bits = L::LANES as u64 - 1;
    assert!(program.tile & lane_bits == lane_bits && base & lane_bits == 0);
    let scratch = cast_slice_mut(&mut scratch[..program.scratch_length()]);
    let (vectors, tables) = scratch.split_at_mut((1 << program.shape.padded_qubits()) / L::LANES);
    let start = program.scatter.origin ^ program.scatter.direction(base);
    let mut tile = Tile {
        lanes,
        vectors,
        tables,
        turns,
        outer: start & !lowest(program.shape.tile_qubits),
        support: extract(support, program.tile),
        scale: 1.0,
        signs: Zeroable::zeroed(),
        exchanges: Zeroable::zeroed(),
    };
    for mask in 0..L::LANES {
        tile.signs[mask] = lanes.signs(mask);
        tile.exchanges[mask] = lanes.order(|lane| lane ^ mask);
    }
    // SAFETY: passed on to the caller.
    unsafe { tile.gather(job) };
    for pass in &program.passes {
        match pass {
            Pass::Rotations(pass) => tile.rotate(pass),
            Pass::Matrix(pass) => tile.multiply(pass),
        }
    }
    // SAFETY: passed on to the caller.
    unsafe { tile.scatter(job, start ^ tile.outer) };
}

impl<L: Lanes> Tile<'_, L> {
    /// `value` in the lanes of the tile's first vector where `parity` is even, else `-value`.
    #[inline(always)]
    fn signed(&self, parity: u64, value: f64) -> L::Vector {
        let value = if is_odd(parity & self.outer) { -value } else { value };
        self.lanes.mul(self.signs[parity as usize % L::LANES], self.lanes.constant(value))
    }
}

/// The XOR of each subset of `directions`; bit `k` of an index stands for the `k`th.
#[inline(always)]
fn span<const N: usize>(mut direction: impl FnMut(usize) -> u64) -> [u64; N] {
    let mut sums = [0; N];
    for index in 1..N {
        sums[index] = sums[index & (index - 1)] ^ direction(index.trailing_zeros() as usize);
    }
    sums
}
