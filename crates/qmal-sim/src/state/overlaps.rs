//! `<bra|P|ket>` for many Pauli strings in one sweep.

use num_complex::{Complex, Complex64};
use rayon::prelude::*;

use super::blocks::{BLOCK, PARALLEL_LENGTH, block};
use super::{Buffer, Statevector};
use crate::bits::is_odd;
use crate::kernels::{Kernels, Planes, kernels_for};
use crate::{PauliString, Real};

/// From this many strings with the same flips, one transform beats a sum for each.
const TRANSFORM_FROM: usize = 5;
/// The most pieces that the state is shared out in. Each has its own sums.
const MAX_PIECES: usize = 256;

/// `<bra|P|ket>` for each string. The states have the same width, and the strings lie within it.
///
/// Strings that flip the same qubits differ only in signs, so a Walsh-Hadamard transform of the
/// products of amplitudes gives them all.
pub(crate) fn pauli_overlaps<T: Real>(
    bra: &Statevector<T>,
    ket: &Statevector<T>,
    strings: &[PauliString],
) -> Vec<Complex64> {
    let length = ket.dimension();
    let kernels = kernels_for::<T>(length);
    let mut sorted: Vec<_> = strings.iter().cloned().zip(0..).collect();
    sorted.sort_unstable_by_key(|(string, _)| string.x_mask());
    let piece_length =
        if length < PARALLEL_LENGTH { length } else { BLOCK.max(length / MAX_PIECES) };
    let piece = |start: usize| {
        let mut sums = Sums {
            kernels: &*kernels,
            values: vec![Complex64::ZERO; strings.len()],
            products: None,
        };
        for start in (start..start + piece_length).step_by(BLOCK) {
            for alike in
                sorted.chunk_by(|(first, _), (second, _)| first.x_mask() == second.x_mask())
            {
                let partner = (start ^ alike[0].0.x_mask() as usize) / BLOCK * BLOCK;
                sums.add(
                    block(bra.complex_planes(), partner),
                    block(ket.complex_planes(), start),
                    start,
                    alike,
                );
            }
        }
        sums.values
    };
    let pieces: Vec<_> = match length / piece_length {
        1 => vec![piece(0)],
        _ => (0..length).into_par_iter().step_by(piece_length).map(piece).collect(),
    };
    let total = |index: usize| pieces.iter().map(|sums| sums[index]).sum::<Complex64>();
    strings.iter().enumerate().map(|(index, string)| string.phase_on(0) * total(index)).collect()
}

struct Sums<'a, T> {
    kernels: &'a dyn Kernels<T>,
    values: Vec<Complex64>,
    products: Option<Buffer<T>>,
}

impl<T: Real> Sums<'_, T> {
    /// Adds the share of the block of `ket` at `start`, for numbered strings with the same flips.
    fn add(
        &mut self,
        bra: Planes<T>,
        ket: Planes<T>,
        start: usize,
        strings: &[(PauliString, usize)],
    ) {
        let length = ket.re.len();
        let flips = strings[0].0.x_mask() as usize % length;
        let spectrum = (strings.len() >= TRANSFORM_FROM).then(|| {
            let (re, im) = self
                .products
                .get_or_insert_with(|| Buffer::zeroed(2 * length))
                .split_at_mut(length);
            self.kernels.products(bra, ket, flips, Complex::new(re, im));
            self.kernels.hadamard(re, T::one());
            self.kernels.hadamard(im, T::one());
            (re, im)
        });
        for &(ref string, index) in strings {
            let signs = string.z_mask() as usize % length;
            let sum = match &spectrum {
                Some((re, im)) => Complex::new(re[signs].into(), im[signs].into()),
                None => self.kernels.overlap(bra, ket, flips, signs),
            };
            self.values[index] += if is_odd(string.z_mask() & start as u64) { -sum } else { sum };
        }
    }
}
