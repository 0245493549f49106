//! Observables: their expectations, and their action on a state.

use std::collections::BTreeMap;

use num_complex::Complex;

use crate::kernels::kernels_for;
use crate::state::blocks::{BLOCK, block, blocks_mut, for_each};
use crate::state::{Buffer, pauli_overlaps};
use crate::{PauliSum, Real, Result, Statevector};

impl<T: Real> Statevector<T> {
    /// `<self| observable |self>`, with no copy of the state.
    pub fn expectation(&self, observable: &PauliSum) -> Result<f64> {
        observable.check(self.qubit_count())?;
        let (weights, strings): (Vec<f64>, Vec<_>) = observable.terms().iter().cloned().unzip();
        let overlaps = pauli_overlaps(self, self, &strings);
        Ok(weights
            .iter()
            .zip(overlaps)
            .fold(0.0, |sum, (weight, overlap)| sum + weight * overlap.re))
    }

    /// `|<self|other>|^2`.
    pub fn fidelity(&self, other: &Self) -> Result<f64> {
        Ok(self.inner_product(other)?.norm_sqr())
    }

    /// Becomes `observable |source>`, which need not have length 1.
    ///
    /// Strings that flip the same qubits share a pass: their signs add up to one diagonal, which
    /// is the Walsh-Hadamard transform of their weights.
    pub fn set_to_product(&mut self, observable: &PauliSum, source: &Self) -> Result<()> {
        self.require_qubits(source.qubit_count())?;
        observable.check(self.qubit_count())?;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &(weight, ref string) in observable.terms() {
            let is_imaginary = string.phase_on(0).re == 0.0;
            groups
                .entry((string.x_mask() as usize, is_imaginary))
                .or_default()
                .push((weight, string));
        }
        let (length, width) = (self.dimension(), self.dimension().min(BLOCK));
        let kernels = kernels_for::<T>(length);
        for_each(length, blocks_mut(self.complex_planes_mut()).enumerate(), |(index, target)| {
            target.re.fill(T::zero());
            target.im.fill(T::zero());
            let mut diagonal = Buffer::<T>::zeroed(width);
            for (&(flips, is_imaginary), terms) in &groups {
                diagonal.fill(T::zero());
                for (weight, string) in terms {
                    let phase = string.phase_on(((index * BLOCK) ^ flips) as u64);
                    let signs = string.z_mask() as usize % width;
                    diagonal[signs] += T::from_f64(weight * (phase.re + phase.im));
                }
                kernels.hadamard(&mut diagonal, T::one());
                let Complex { re, im } =
                    block(source.complex_planes(), (index * BLOCK) ^ (flips & !(width - 1)));
                let (re, im, sign) =
                    if is_imaginary { (im, re, -T::one()) } else { (re, im, T::one()) };
                add_flipped(target.re, sign, &diagonal, re, flips % width);
                add_flipped(target.im, T::one(), &diagonal, im, flips % width);
            }
        });
        Ok(())
    }
}

/// `target[i] += sign * diagonal[i] * source[i ^ flips]`.
fn add_flipped<T: Real>(target: &mut [T], sign: T, diagonal: &[T], source: &[T], flips: usize) {
    const SHORTEST_RUN: usize = 8;
    let run = 1 << (flips | target.len()).trailing_zeros();
    if run < SHORTEST_RUN {
        for (index, (sum, &factor)) in target.iter_mut().zip(diagonal).enumerate() {
            *sum += sign * factor * source[index ^ flips];
        }
        return;
    }
    for (index, (sums, factors)) in target.chunks_mut(run).zip(diagonal.chunks(run)).enumerate() {
        for ((sum, &factor), &value) in
            sums.iter_mut().zip(factors).zip(&source[(index * run) ^ flips..])
        {
            *sum += sign * factor * value;
        }
    }
}
