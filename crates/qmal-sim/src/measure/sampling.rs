//! Drawing shots, by splitting them down a tree of probabilities.

use rand::{Rng, RngExt};
use rand_distr::{Binomial, Distribution};

use super::Counts;
use super::probabilities::weights;
use crate::kernels::kernels_for;
use crate::state::blocks::{BLOCK, block, for_each};
use crate::{Error, Real, Result, Seed, Statevector};

impl<T: Real> Statevector<T> {
    /// Measures every qubit of `shots` copies of the state.
    ///
    /// Shots are shared out between blocks of amplitudes and then within each, by binomial
    /// draws. So it takes at most two parallel passes however many shots there are, and no table
    /// of all probabilities. The state need not have length 1.
    ///
    /// ```
    /// # use qmal_sim::{Complex64, Statevector};
    /// let state = Statevector::from_amplitudes(&[0.6, 0.0, 0.0, 0.8].map(Complex64::from))?;
    /// let counts = state.sample(1000, 7)?;
    /// assert_eq!(counts.get(0b00) + counts.get(0b11), 1000);
    /// # Ok::<(), qmal_sim::Error>(())
    /// ```
    pub fn sample(&self, shots: u64, seed: impl Into<Seed>) -> Result<Counts> {
        Ok(Counts::new(self.qubit_count(), self.draw(shots, seed.into())?))
    }

    /// The same as `(index, count)` pairs.
    pub(crate) fn draw(&self, shots: u64, seed: Seed) -> Result<Vec<(u64, u64)>> {
        let (length, planes) = (self.dimension(), self.complex_planes());
        let mut drawn = Vec::new();
        SumTree::new(self.block_weights().into_iter()).checked()?.share(
            1,
            shots,
            &mut seed.rng(),
            &mut |index, shots| {
                drawn.push((index, shots, Vec::new()));
            },
        );
        for_each(length, drawn.iter_mut(), |(index, shots, counts)| {
            let (start, rng) = (*index * BLOCK, &mut seed.nth(*index).rng());
            SumTree::new(weights(block(planes, start))).share(
                1,
                *shots,
                rng,
                &mut |offset, count| {
                    counts.push(((start + offset) as u64, count));
                },
            );
        });
        Ok(drawn.into_iter().flat_map(|(_, _, counts)| counts).collect())
    }

    /// The squared length of each block.
    pub(super) fn block_weights(&self) -> Vec<f64> {
        let (length, kernels) = (self.dimension(), kernels_for::<T>(self.dimension()));
        let mut weights = vec![0.0; length.div_ceil(BLOCK)];
        for_each(length, weights.iter_mut().enumerate(), |(index, weight)| {
            let values = block(self.complex_planes(), index * BLOCK);
            *weight = kernels.overlap(values, values, 0, 0).re;
        });
        weights
    }
}

impl Counts {
    /// Draws `shots` outcomes, each of which is a position among `weights`, in O(weights).
    pub fn draw(weights: &[f64], shots: u64, seed: impl Into<Seed>) -> Result<Self> {
        if shots == 0 {
            return Err(Error::NoShots);
        }
        let size = weights.len().next_power_of_two();
        let padded = (0..size).map(|at| weights.get(at).map_or(0.0, |weight| weight.max(0.0)));
        let mut drawn = Vec::new();
        let mut keep = |outcome, count| drawn.push((outcome as u64, count));
        SumTree::new(padded).checked()?.share(1, shots, &mut seed.into().rng(), &mut keep);
        Ok(Self::new(size.ilog2() as usize, drawn))
    }
}

/// How many of `shots` fall on the second of two outcomes with these weights.
pub(crate) fn binomial(shots: u64, [first, second]: [f64; 2], rng: &mut impl Rng) -> u64 {
    /// Below this, a draw for each shot is quicker than setting up the distribution.
    const FEW: u64 = 16;
    let probability = if second > 0.0 { second / (first + second) } else { 0.0 };
    if shots < FEW {
        return (0..shots).filter(|_| rng.random::<f64>() < probability).count() as u64;
    }
    Binomial::new(shots, probability).map_or(0, |distribution| distribution.sample(rng))
}

/// Node `k` holds the sum of nodes `2k` and `2k + 1`. The root is node 1.
struct SumTree(Vec<f64>);

impl SumTree {
    /// The tree over a power of two of `leaves`.
    fn new(leaves: impl ExactSizeIterator<Item = f64>) -> Self {
        let mut width = leaves.len();
        let mut nodes = Vec::with_capacity(2 * width);
        nodes.resize(width, 0.0);
        nodes.extend(leaves);
        while width > 1 {
            let (parents, children) = nodes[width / 2..].split_at_mut(width / 2);
            for (parent, [left, right]) in parents.iter_mut().zip(children.as_chunks().0) {
                *parent = left + right;
            }
            width /= 2;
        }
        Self(nodes)
    }

    fn checked(self) -> Result<Self> {
        let norm_sqr = self.0[1];
        if norm_sqr.is_normal() { Ok(self) } else { Err(Error::NoProbabilities { norm_sqr }) }
    }

    /// Shares out `shots` below `node`, and reports each leaf that gets any, in order.
    fn share(
        &self,
        node: usize,
        shots: u64,
        rng: &mut impl Rng,
        report: &mut impl FnMut(usize, u64),
    ) {
        if shots == 0 {
            return;
        }
        let Some(&[left, right]) = self.0.get(2 * node..2 * node + 2) else {
            return report(node - self.0.len() / 2, shots);
        };
        let to_the_right = binomial(shots, [left, right], rng);
        self.share(2 * node, shots - to_the_right, rng, report);
        self.share(2 * node + 1, to_the_right, rng, report);
    }
}
