//! The sizes and the instruction set that a plan is compiled for.

use crate::kernels::{MAX_TILE_QUBITS, MAX_TILE_TARGETS, Shape};
use crate::{Real, SimdLevel};

/// How a [`Plan`](super::Plan) uses the machine. It changes results by rounding only.
///
/// The default suits current processors. Sizes that cannot work are moved to the nearest that can.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The instruction set.
    pub simd: SimdLevel,
    /// The part of the state that a thread works on at a time: about half of a core's L2 cache.
    pub tile_bytes: usize,
    /// The shortest run of neighbouring numbers that is fetched from memory.
    pub run_bytes: usize,
}

impl Tuning {
    /// The default sizes for an instruction set.
    pub fn for_level(simd: SimdLevel) -> Self {
        // Processors with 512-bit vectors have at least 1 MiB of L2 a core; others may have half.
        let has_large_cache = simd.lanes::<f32>() >= 16;
        Self {
            simd,
            tile_bytes: if has_large_cache { 512 << 10 } else { 256 << 10 },
            run_bytes: 512,
        }
    }

    /// The shape of a tile, and how many of the lowest qubits every tile has.
    pub(super) fn shape<T: Real>(&self, qubit_count: usize) -> (Shape, usize) {
        let qubits_in = |bytes: usize| (bytes / size_of::<T>()).max(1).ilog2() as usize;
        let lane_qubits = self.simd.lanes::<T>().ilog2() as usize;
        let tile_qubits =
            qubits_in(self.tile_bytes / 2).clamp(lane_qubits + MAX_TILE_TARGETS, MAX_TILE_QUBITS);
        let run_qubits =
            qubits_in(self.run_bytes).clamp(lane_qubits, tile_qubits - MAX_TILE_TARGETS);
        (Shape { lane_qubits, tile_qubits: tile_qubits.min(qubit_count) }, run_qubits)
    }
}

impl Default for Tuning {
    fn default() -> Self {
        Self::for_level(SimdLevel::default())
    }
}
