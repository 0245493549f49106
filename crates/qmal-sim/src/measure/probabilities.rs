//! Probabilities of basis states, and of the values of some qubits.

use crate::kernels::Planes;
use crate::state::blocks::{BLOCK, block, for_each};
use crate::{Real, Result, Statevector, bits};

/// A marginal is summed in at least `2^6` parts, where the state has as many blocks.
const PART_BITS: usize = 6;
/// The parts whose sums are held at once.
const BATCH: usize = 256;

impl<T: Real> Statevector<T> {
    /// The squared length, which gates keep at 1.
    pub fn norm_sqr(&self) -> f64 {
        self.block_weights().into_iter().sum()
    }

    /// The probability of each basis state, in index order.
    pub fn probabilities(&self) -> impl ExactSizeIterator<Item = f64> {
        weights(self.complex_planes())
    }

    /// The probability of each value of `qubits`, where bit `k` of a value is `qubits[k]`.
    ///
    /// It takes one parallel pass, and little memory beyond the result.
    ///
    /// ```
    /// # use qmal_sim::{Complex64, Statevector};
    /// let state = Statevector::from_amplitudes(&[0.0, 1.0, 0.0, 0.0].map(Complex64::from))?;
    /// assert_eq!(state.marginal(&[1, 0])?, [0.0, 0.0, 1.0, 0.0]);
    /// # Ok::<(), qmal_sim::Error>(())
    /// ```
    pub fn marginal(&self, qubits: &[usize]) -> Result<Vec<f64>> {
        let kept = bits::mask_of(qubits, self.qubit_count())?;
        let within = (self.dimension().min(BLOCK) - 1) as u64;
        let across = bits::lowest(self.qubit_count()) & !within;
        // A part is the blocks that agree on the kept qubits, and on a few more, so that there are
        // enough parts for the threads.
        let extra = PART_BITS.saturating_sub((kept & across).count_ones() as usize);
        let split = kept & across | bits::of(bits::ones(across & !kept).rev().take(extra));
        let position = |index: u64| bits::gather(index, qubits) as usize;
        let offsets: Vec<usize> = bits::subsets(kept & within).map(position).collect();

        let mut marginal = vec![0.0; 1 << qubits.len()];
        let mut parts: Vec<(u64, Vec<f64>)> =
            bits::subsets(split).map(|part| (part, Vec::new())).collect();
        for batch in parts.chunks_mut(BATCH) {
            for_each(self.dimension(), batch.iter_mut(), |(part, sums)| {
                *sums = vec![0.0; within as usize + 1];
                for rest in bits::subsets(across & !split) {
                    let weights = weights(block(self.complex_planes(), (*part | rest) as usize));
                    sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight);
                }
                bits::ones(within & !kept).rev().for_each(|qubit| sum_out(sums, qubit));
            });
            for (part, sums) in batch {
                let base = position(*part);
                for (offset, sum) in offsets.iter().zip(std::mem::take(sums)) {
                    marginal[base | offset] += sum;
                }
            }
        }
        Ok(marginal)
    }
}

/// The squared size of each amplitude.
pub(super) fn weights<T: Real>(planes: Planes<'_, T>) -> impl ExactSizeIterator<Item = f64> {
    planes.re.iter().zip(planes.im).map(|(&re, &im)| (re * re + im * im).into())
}

/// Halves `sums` by adding the entries whose indices differ only in `bit`.
fn sum_out(sums: &mut Vec<f64>, bit: usize) {
    let half = sums.len() / 2;
    for index in 0..half {
        let source = index + (index >> bit << bit);
        sums[index] = sums[source] + sums[source + (1 << bit)];
    }
    sums.truncate(half);
}
