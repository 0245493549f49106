//! The four kinds of step that every gate is rewritten into.

use crate::Angle;
use crate::circuit::Controls;
use crate::kernels::{Entries, MAX_TILE_TARGETS};

/// An action, with the qubits that decide what it commutes with.
#[derive(Debug)]
pub(super) struct Step {
    pub(super) footprint: Footprint,
    pub(super) action: Action,
}

#[derive(Debug)]
pub(super) enum Action {
    /// `exp(i angle Z...Z)` on the qubits that are read.
    Phase(Angle),
    /// X on the flipped qubit, controlled by the qubit that is read, if there is one.
    Not,
    /// The real matrix `[[cos, -sin], [sin, cos]]` on the flipped qubit.
    Rotate(Angle),
    Matrix(Box<Matrix>),
}

/// Any matrix with any controls.
#[derive(Clone, Debug)]
pub(super) struct Matrix {
    pub(super) entries: Entries<Angle>,
    pub(super) targets: Vec<usize>,
    pub(super) controls: Controls,
}

impl Step {
    /// Whether this is a matrix too large to be held in registers.
    pub(super) fn is_wide(&self) -> bool {
        matches!(&self.action, Action::Matrix(matrix) if matrix.targets.len() > MAX_TILE_TARGETS)
    }
}

/// The qubits that one or more steps involve.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Footprint {
    /// Those whose 0 and 1 are mixed or exchanged.
    pub(super) flips: u64,
    /// Those on which the step is diagonal.
    pub(super) reads: u64,
}

impl Footprint {
    pub(super) fn qubits(self) -> u64 {
        self.flips | self.reads
    }

    /// Whether the order of the two may matter.
    pub(super) fn conflicts_with(self, other: Self) -> bool {
        self.flips & other.qubits() | self.reads & other.flips != 0
    }

    pub(super) fn add(&mut self, other: Self) {
        self.flips |= other.flips;
        self.reads |= other.reads;
    }
}
