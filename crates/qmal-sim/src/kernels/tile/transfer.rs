//! Copies a tile out of the state, and back in index order.

use bytemuck::Zeroable;
use num_complex::Complex;

use super::{Tile, TileJob, span};
use crate::Real;
use crate::bits::ones;
use crate::kernels::lanes::{Complexes, Lanes, MAX_LANES};
use crate::kernels::walk::Walk;

impl<L: Lanes> Tile<'_, L> {
    /// # Safety
    ///
    /// No other thread may be writing to this tile of the state.
    #[inline(always)]
    pub(super) unsafe fn gather(&mut self, job: &TileJob<L::Real>) {
        let lane_bits = L::LANES as u64 - 1;
        let steps = ones(job.program.tile & !lane_bits).map(|qubit| 1 << qubit);
        let (state, support) = (*job.state, job.support);
        let mut vectors = self.vectors.iter_mut();
        for (index, vector) in Walk::new(job.base, steps).zip(&mut vectors) {
            *vector = match index & !support {
                // SAFETY: the walk flips only the tile's qubits.
                0 => unsafe { state.read(index as usize) },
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
        let directions = &job.program.scatter.directions;
        let places = span(|qubit| if 1 << qubit < L::LANES { directions[qubit] } else { 0 });
        // The lanes of one vector of the state may lie in 1, 2, 4, 8 or 16 vectors of the tile.
        let in_first = places[..L::LANES].iter().filter(|&&place| place < L::LANES as u64).count();
        // SAFETY: passed on to the caller.
        unsafe {
            match L::LANES / in_first {
                2 if L::LANES >= 2 => self.scatter_from::<2>(job, start, places),
                4 if L::LANES >= 4 => self.scatter_from::<4>(job, start, places),
                8 if L::LANES >= 8 => self.scatter_from::<8>(job, start, places),
                16 if L::LANES >= 16 => self.scatter_from::<16>(job, start, places),
                _ => self.scatter_from::<1>(job, start, places),
            }
        }
    }

    /// `places` has the direction from the first lane of a vector of the state to each other.
    #[inline(always)]
    unsafe fn scatter_from<const SOURCES: usize>(
        &self,
        job: &TileJob<L::Real>,
        start: u64,
        places: [u64; MAX_LANES],
    ) {
        let (lanes, state, vectors) = (self.lanes, *job.state, &*self.vectors);
        let source_of = |lane: usize| places[lane] as usize / L::LANES;
        let firsts = (0..L::LANES)
            .filter(|&lane| (0..lane).all(|other| source_of(other) != source_of(lane)));
        let (mut offsets, mut takes) = ([0; SOURCES], [L::Vector::zeroed(); SOURCES]);
        for (source, lane) in firsts.enumerate() {
            offsets[source] = source_of(lane);
            takes[source] =
                lanes.build(|other| Real::from_f64(f64::from(source_of(other) == source_of(lane))));
        }
        let mut orders = [L::Vector::zeroed(); MAX_LANES];
        for (lane, order) in orders[..L::LANES].iter_mut().enumerate() {
            *order = lanes.order(|other| (places[other] as usize ^ lane) % L::LANES);
        }
        let factor = job.phase * self.scale;
        let factor = Complex::new(lanes.constant(factor.re), lanes.constant(factor.im));
        assert!(
            vectors.len().is_power_of_two() && offsets.iter().all(|&offset| offset < vectors.len())
        );
        let offsets = offsets.map(|offset| offset * size_of::<Complexes<L>>());

        let pack =
            |index: u64, position: u64| u128::from(index) << u64::BITS | u128::from(position);
        let scatter = &job.program.scatter;
        let steps = scatter.steps.iter().map(|&qubits| qubits & job.program.tile);
        for cursor in Walk::new(
            pack(job.base, start),
            steps.map(|qubits| pack(qubits, scatter.direction(qubits))),
        ) {
            let (index, position) = ((cursor >> u64::BITS) as usize, cursor as usize);
            let base = ((position / L::LANES) & (vectors.len() - 1)) * size_of::<Complexes<L>>();
            let order = orders[position % L::LANES];
            let mut sum = Complexes::<L>::zeroed();
            for source in 0..SOURCES {
                // SAFETY: both offsets are below the length, a power of two, so their XOR is too.
                let vector = unsafe { *vectors.as_ptr().byte_add(base ^ offsets[source]) };
                let vector = lanes.complex_permute(vector, order);
                sum =
                    if SOURCES == 1 { vector } else { lanes.scale_add(takes[source], vector, sum) };
            }
            // SAFETY: the walk flips only the tile's qubits.
            unsafe { state.write(index, lanes.complex_mul(sum, factor)) };
        }
    }
}
