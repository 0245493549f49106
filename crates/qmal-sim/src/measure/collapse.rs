//! Measurement that changes the state.

use super::probabilities::weights;
use crate::state::blocks::{BLOCK, block, for_each, sum_blocks};
use crate::{Error, Real, Result, Seed, Statevector, bits};

impl<T: Real> Statevector<T> {
    /// Measures `qubits` and collapses the state. Bit `k` of the outcome is `qubits[k]`.
    ///
    /// ```
    /// # use qmal_sim::{Complex64, Statevector};
    /// let mut state = Statevector::from_amplitudes(&[0.6, 0.0, 0.0, 0.8].map(Complex64::from))?;
    /// assert_eq!(state.measure(&[0], 7)?, state.measure(&[1], 8)?);
    /// # Ok::<(), qmal_sim::Error>(())
    /// ```
    pub fn measure(&mut self, qubits: &[usize], seed: impl Into<Seed>) -> Result<u64> {
        bits::mask_of(qubits, self.qubit_count())?;
        let index = self.draw(1, seed.into())?[0].0;
        let outcome = bits::gather(index, qubits);
        self.postselect(qubits, outcome)?;
        Ok(outcome)
    }

    /// Collapses the state as if `qubits` had been measured as `outcome`, and returns the
    /// probability of that. If it has none, this fails and leaves the state as it was.
    pub fn postselect(&mut self, qubits: &[usize], outcome: u64) -> Result<f64> {
        let mask = bits::mask_of(qubits, self.qubit_count())?;
        let values = bits::scatter(outcome & bits::lowest(qubits.len()), qubits);
        let probability = self.probability_of(mask, values);
        if outcome > bits::lowest(qubits.len()) || !probability.is_normal() {
            return Err(Error::ImpossibleOutcome { qubits: qubits.to_vec(), outcome });
        }
        self.project(mask, values, probability);
        Ok(probability)
    }

    /// Keeps the amplitudes whose indices have `values` under `mask`, which have `probability`,
    /// and scales them to length 1.
    pub(crate) fn project(&mut self, mask: u64, values: u64, probability: f64) {
        let (length, scale) = (self.dimension(), T::from_f64(probability.sqrt().recip()));
        let selection = Selection::new(length, mask, values, scale);
        let support = self.support();
        let (re, im) = self.planes_mut();
        let blocks = [re, im].into_iter().flat_map(|plane| plane.chunks_mut(BLOCK).enumerate());
        let blocks = blocks.filter(|(index, _)| (index * BLOCK) as u64 & !support == 0);
        for_each(length, blocks, |(index, block)| match selection.factors(index * BLOCK) {
            Some(factors) => block.iter_mut().zip(factors).for_each(|(value, &by)| *value *= by),
            None => block.fill(T::zero()),
        });
        self.narrow_support(support & (values | !mask));
    }

    fn probability_of(&self, mask: u64, values: u64) -> f64 {
        let selection = Selection::new(self.dimension(), mask, values, 1.0);
        sum_blocks(self.dimension(), |start| {
            let may_count = start as u64 & !self.support() == 0;
            selection.factors(start).filter(|_| may_count).map_or(0.0, |factors| {
                let weights = weights(block(self.complex_planes(), start));
                weights.zip(factors).map(|(weight, factor)| weight * factor).sum()
            })
        })
    }
}

/// A factor for the amplitudes whose indices have given bits, and zero for the others.
struct Selection<T> {
    /// The mask and the values of the bits that tell blocks apart.
    across_blocks: (u64, u64),
    within_a_block: Vec<T>,
}

impl<T: Real> Selection<T> {
    fn new(length: usize, mask: u64, values: u64, factor: T) -> Self {
        let within = mask & (BLOCK as u64 - 1);
        let select = |index: u64| if (index ^ values) & within == 0 { factor } else { T::zero() };
        Self {
            across_blocks: (mask ^ within, values),
            within_a_block: (0..length.min(BLOCK) as u64).map(select).collect(),
        }
    }

    /// The factors of the block at `start`, unless all are zero.
    fn factors(&self, start: usize) -> Option<&[T]> {
        let (mask, values) = self.across_blocks;
        ((start as u64 ^ values) & mask == 0).then_some(&self.within_a_block)
    }
}
