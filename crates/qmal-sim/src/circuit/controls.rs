//! The qubits that decide whether a gate acts.

use crate::Result;
use crate::bits::Flags;

/// The values that some qubits must have for a gate to act. The default is no controls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Controls(Flags);

impl Controls {
    /// Each of `ones` must be 1, and each of `zeros`, the open controls, must be 0.
    pub fn new(ones: &[usize], zeros: &[usize]) -> Result<Self> {
        let ones = ones.iter().map(|&qubit| (qubit, true));
        Self::of(ones.chain(zeros.iter().map(|&qubit| (qubit, false))))
    }

    /// Each of these distinct qubits must have the value beside it.
    pub fn of(controls: impl IntoIterator<Item = (usize, bool)>) -> Result<Self> {
        Flags::new(controls.into_iter().map(|(qubit, value)| (qubit, [true, value]))).map(Self)
    }

    /// The qubits of `mask` must have the bits that `values` has there.
    pub const fn from_masks(mask: u64, values: u64) -> Self {
        Self(Flags::from_masks([mask, values & mask]))
    }

    /// The controlling qubits, ascending, each with the value that it must have.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, bool)> + Clone {
        self.0.iter().map(|(qubit, [_, value])| (qubit, value))
    }

    /// The controlling qubits, ascending.
    pub fn qubits(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.iter().map(|(qubit, _)| qubit)
    }

    /// Those that must be 1.
    pub fn ones(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.iter().filter_map(|(qubit, value)| value.then_some(qubit))
    }

    /// Those that must be 0.
    pub fn zeros(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.iter().filter_map(|(qubit, value)| (!value).then_some(qubit))
    }

    /// The number of controlling qubits.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether the gate always acts.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether all must be 1.
    pub fn are_closed(&self) -> bool {
        self.zeros().next().is_none()
    }

    /// Whether the gate acts on the basis state `index`, in which qubits from 64 on are 0.
    pub fn hold(&self, index: u64) -> bool {
        index & self.mask() == self.values() && self.ones().next_back() < Some(crate::bits::WIDTH)
    }

    /// Both sets of controls, which must share no qubit.
    pub fn and(&self, other: &Self) -> Result<Self> {
        Self::of(self.iter().chain(other.iter()))
    }

    /// The mask of the controlling qubits, for a circuit no wider than a statevector.
    pub(crate) const fn mask(&self) -> u64 {
        self.0.masks[0]
    }

    /// The same of those that must be 1.
    pub(crate) const fn values(&self) -> u64 {
        self.0.masks[1]
    }

    pub(super) fn moved(&self, place: &dyn Fn(usize) -> usize) -> Self {
        Self(self.0.moved(place))
    }
}
