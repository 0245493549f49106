//! Matrix-product states, for circuits of any width whose entanglement stays small.
//!
//! An [`Mps`] keeps each group of entangled qubits as a *chain* of small tensors, one for each qubit.
//! The size of the index between two neighbours is their *bond*, and a gate costs O(bond^3). Chains are
//! joined when a gate spans them, qubits are moved along a chain to meet, and a qubit that is no
//! longer entangled leaves its chain. Where that order needs a large bond, the natural order is tried too.
//! [`Simulator`](crate::Simulator) makes these states, and takes
//! them by itself where they are cheaper than a statevector.
//!
//! Two functions serve one circuit at many values: [`fidelities`] compares many states, and a
//! [`Sweep`] gives expectations with their gradients.
//!
//! ```
//! use qmal_sim::{Circuit, Simulator};
//!
//! let mut cat = Circuit::new(500);
//! (1..500).fold(cat.h(0), |cat, qubit| cat.cx(qubit - 1, qubit));
//! let state = Simulator::default().mps(&cat, &[])?;
//! assert_eq!(state.largest_bond(), 2);
//! assert!((state.expectation(&"X".repeat(500).parse()?)? - 1.0).abs() < 1e-12);
//! assert_eq!(state.sample(100, 7)?.iter().len(), 2);
//! # Ok::<(), qmal_sim::Error>(())
//! ```

mod blocks;
mod chains;
mod gram;
mod limits;
mod matrix;
mod overlap;
mod read;
mod sweep;
mod update;

use num_complex::Complex64;

use self::chains::{Chain, Place, Site};
pub use self::gram::{Ordered, fidelities};
use self::limits::Account;
pub(crate) use self::limits::Limits;
use self::matrix::Matrix;
pub use self::sweep::{Batch, Contraction, OwnAngles, Source, Sweep};

/// The amplitudes of a qubit that is 0.
const ZERO: [Complex64; 2] = [Complex64::ONE, Complex64::ZERO];

/// A state as a product of chains of tensors. It takes O(qubits x bond^2) memory.
///
/// It is exact unless truncation was asked for: a factorisation drops only what is shorter than 1e-13,
/// which is rounding noise. Its numbers are always `f64`.
#[derive(Clone, Debug)]
pub struct Mps {
    places: Vec<Place>,
    chains: Vec<Chain>,
    /// The chains that are empty.
    unused: Vec<usize>,
    phase: Complex64,
    account: Account,
}

impl Mps {
    /// `|0...0>`.
    pub(crate) fn zero(qubit_count: usize, limits: Limits) -> Self {
        let mut state = Self {
            places: vec![Place::Alone(ZERO); qubit_count],
            chains: Vec::new(),
            unused: Vec::new(),
            phase: Complex64::ONE,
            account: Account::new(limits),
        };
        if limits.keeps_order {
            let chain = state.new_chain();
            state.splice(chain, 0..0, &Vec::from_iter(0..qubit_count));
            let zero = Matrix { rows: 1, entries: ZERO.into() };
            (0..qubit_count).for_each(|qubit| state.put_tensor(chain, qubit, zero.clone()));
        }
        state
    }

    /// Returns to `|0...0>`.
    pub(crate) fn reset(&mut self) {
        *self = Self::zero(self.qubit_count(), self.account.limits);
    }

    /// The number of qubits.
    pub fn qubit_count(&self) -> usize {
        self.places.len()
    }

    /// The largest bond, which is 1 for a product state.
    pub fn largest_bond(&self) -> usize {
        let sites = self.chains.iter().flat_map(|chain| &chain.sites);
        sites.map(|site| site.tensor.rows).max().unwrap_or(1)
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> u128 {
        let each = size_of::<Place>() + size_of::<Site>();
        (self.account.entries * size_of::<Complex64>() + self.qubit_count() * each) as u128
    }

    /// `1 - Π(1 - w)` over the weight `w` that each truncation dropped: an estimate of one minus the
    /// fidelity with the exact state. It is 0 if nothing was truncated.
    pub fn truncation_error(&self) -> f64 {
        1.0 - self.account.kept
    }
}
