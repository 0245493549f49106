//! Copies a tile out of the state, and back in index order.

use bytemuck::Zeroable;
use num_complex::Complex;

use super::{Tile, TileJob, span};
use crate::Real;
use crate::bits::ones;
use crate::kernels::lanes::{Complexes, Lanes, MAX_LANES};
use crate::kernels::program::MAX_TILE_QUBITS;
use crate::kernels::walk::Walk;

impl<L: Lanes> Tile<'_, L> {
    /// # Safety
    ///
    /// No other thread may be writing to this tile of the state.
    #[inline(always)]
    pub(super) unsafe fn gather(&mut self, job: &TileJob<L::Real>) {
        let lane_bits = L::LANES as u64 - 1;
        let steps = ones(job.program.tile & !lane_bits).map(|qubit| 1 << qubit);
        let mut vectors = self.vectors.iter_mut();
        for (index, vector) in Walk::new(job.base, steps).zip(&mut vectors) {
            *vector = match index & !job.support {
                // SAFETY: the walk flips only the tile's qubits.
                0 => unsafe { job.state.read(index as usize) },
                _ => Zeroable::zeroed(),
            };
        }
        vectors.for_each(|padding| *padding = Zeroable::zeroed());
    }

    /// Carries out the NOTs and the scale. `start` is the position of the tile's first basis state.
    ///
    /// # Safety
    ///
    /// No other thread may be using this tile of the state.
    #[inline(always)]
    pub(super) unsafe fn scatter(&self, job: &TileJob<L::Real>, start: u64) {
        let (lanes, scatter) = (self.lanes, &job.program.scatter);
        // The lanes of one vector of the state may lie in several vectors of the tile.
        let places =
            span::<MAX_LANES>(
                |qubit| if 1 << qubit < L::LANES { scatter.directions[qubit] } else { 0 },
            );
        let source_of = |lane: usize| places[lane] as usize / L::LANES;
        let (mut sources, mut count) = ([(0, L::Vector::zeroed()); MAX_LANES], 0);
        let mut orders = [L::Vector::zeroed(); MAX_LANES];
        for (lane, order) in orders[..L::LANES].iter_mut().enumerate() {
            *order = lanes.order(|other| (places[other] as usize ^ lane) % L::LANES);
            if (0..lane).all(|earlier| source_of(earlier) != source_of(lane)) {
                let takes = |other| Real::from_f64(f64::from(source_of(other) == source_of(lane)));
                sources[count] = (source_of(lane), lanes.build(takes));
                count += 1;
            }
        }
        let factor = job.phase * self.scale;
        let factor = Complex::new(lanes.constant(factor.re), lanes.constant(factor.im));
        let pack = |index: u64, position: u64| {
            u128::from(index) << u64::BITS | u128::from(position % (1 << MAX_TILE_QUBITS))
        };
        let steps = scatter.steps.iter().map(|&qubits| qubits & job.program.tile);
        let steps = steps.map(|qubits| pack(qubits, scatter.direction(qubits)));
        for cursor in Walk::new(pack(job.base, start), steps) {
            let (index, position) = ((cursor >> u64::BITS) as usize, cursor as usize);
            let order = orders[position % L::LANES];
            let mut sum = Complexes::<L>::zeroed();
            for &(offset, takes) in &sources[..count] {
                let source =
                    lanes.complex_permute(self.vectors[position / L::LANES ^ offset], order);
                sum = lanes.scale_add(takes, source, sum);
            }
            // SAFETY: the walk flips only the tile's qubits.
            unsafe { job.state.write(index, lanes.complex_mul(sum, factor)) };
        }
    }
}
