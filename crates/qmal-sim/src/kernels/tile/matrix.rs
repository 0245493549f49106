//! A matrix on up to three qubits, applied only to the vectors in which its controls can hold.

use bytemuck::Zeroable;
use num_complex::{Complex, Complex64};

use super::{Tile, span};
use crate::Real;
use crate::bits::is_odd;
use crate::kernels::lanes::{Complexes, Lanes, MAX_LANES};
use crate::kernels::program::MatrixPass;
use crate::kernels::walk::Walk;

impl<L: Lanes> Tile<'_, L> {
    #[inline(always)]
    pub(super) fn multiply(&mut self, pass: &MatrixPass) {
        let unmet = pass
            .targets
            .iter()
            .chain(&pass.controls)
            .filter(|condition| is_odd(condition.parity & self.outer));
        let start = unmet.fold(0, |position, condition| position ^ condition.direction);
        // A control outside the tile that is not met sends the start to another tile.
        if start as usize >= self.vectors.len() * L::LANES {
            return;
        }
        self.support |= pass.targets.iter().fold(0, |bits, target| bits | target.direction);
        let directions = pass.targets.iter().map(|target| &target.direction).chain(&pass.steps);
        let moves_lanes = !(directions.fold(start, |bits, direction| bits | direction) as usize)
            .is_multiple_of(L::LANES);
        match pass.targets.len() {
            0 => self.multiply_groups::<1, true>(pass, start),
            1 => self.multiply_groups::<2, true>(pass, start),
            2 if moves_lanes => self.multiply_groups::<4, true>(pass, start),
            2 => self.multiply_groups::<4, false>(pass, start),
            _ => self.multiply_groups::<8, true>(pass, start),
        }
    }

    /// Each vector is permuted so that its first lane meets every condition. All groups then look
    /// alike, and one matrix of vectors serves them. Without `EXCHANGE`, none needs that.
    #[inline(always)]
    fn multiply_groups<const N: usize, const EXCHANGE: bool>(
        &mut self,
        pass: &MatrixPass,
        start: u64,
    ) {
        let (lanes, matrix, distinct) = (self.lanes, self.lane_matrix::<N>(pass), pass.distinct);
        let members = span::<N>(|target| pass.targets[target].direction);
        // The length is a power of two, so a mask stands in for the check of an index.
        let last = self.vectors.len() - 1;
        let (vectors, exchanges) = (&mut self.vectors[..=last], &self.exchanges);
        for base in Walk::new(start, pass.steps.iter().copied()) {
            let mut group: [Complexes<L>; N] = [Zeroable::zeroed(); N];
            for member in 0..N {
                let position = (base ^ members[member]) as usize;
                group[member] = vectors[(position / L::LANES) & last];
                if EXCHANGE && !position.is_multiple_of(L::LANES) {
                    group[member] =
                        lanes.complex_permute(group[member], exchanges[position % L::LANES]);
                }
            }
            for member in 0..N {
                if EXCHANGE && member & !distinct != 0 {
                    continue;
                }
                let mut sum = lanes.complex_mul(matrix[member][0], group[0]);
                for column in 1..N {
                    sum = lanes.complex_mul_add(matrix[member][column], group[column], sum);
                }
                let position = (base ^ members[member]) as usize;
                if EXCHANGE && !position.is_multiple_of(L::LANES) {
                    sum = lanes.complex_permute(sum, exchanges[position % L::LANES]);
                }
                vectors[(position / L::LANES) & last] = sum;
            }
        }
    }

    /// The matrix as each lane sees it: with some targets flipped, or the identity where a control
    /// does not hold.
    #[inline(always)]
    fn lane_matrix<const N: usize>(&self, pass: &MatrixPass) -> [[Complexes<L>; N]; N] {
        let mut flips = [None; MAX_LANES];
        for (lane, flips) in flips[..L::LANES].iter_mut().enumerate() {
            let is_unmet = |parity: u64| is_odd(parity & lane as u64);
            let holds = !pass.controls.iter().any(|control| is_unmet(control.parity));
            let targets = pass.targets.iter().rev();
            *flips = holds.then(|| {
                targets.fold(0, |bits, target| bits << 1 | usize::from(is_unmet(target.parity)))
            });
        }
        let entries: [[Complex64; N]; N] = std::array::from_fn(|row| {
            std::array::from_fn(|column| pass.entries.get(row, column, self.turns))
        });
        // Lanes fall into few kinds, so the matrix is a short sum of masks times constants.
        let (lanes, mut matrix) = (self.lanes, [[Complexes::<L>::zeroed(); N]; N]);
        for kind in (0..N).map(Some).chain([None]).filter(|kind| flips[..L::LANES].contains(kind)) {
            let mask = lanes.build(|lane| Real::from_f64(f64::from(flips[lane] == kind)));
            for row in 0..N {
                for column in 0..N {
                    let identity = Complex64::from(f64::from(row == column));
                    let entry = kind.map_or(identity, |flips| entries[row ^ flips][column ^ flips]);
                    let entry = Complex::new(lanes.constant(entry.re), lanes.constant(entry.im));
                    matrix[row][column] = lanes.scale_add(mask, entry, matrix[row][column]);
                }
            }
        }
        matrix
    }
}
