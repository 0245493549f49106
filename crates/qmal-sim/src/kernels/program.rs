//! What the planner hands to the kernels.
//!
//! A tile is the amplitudes in which only some qubits vary, copied into a thread's scratch
//! memory. A *position* names one amplitude: its low bits are the lane, the next the vector within
//! the tile, and the rest are the same throughout the tile. A *direction* is XORed with a position
//! to flip a qubit, and a *parity* is ANDed with one to read a qubit or a product of Zs. Angles are
//! indices into the list of `e^{i angle}` that a run is given.

use num_complex::Complex64;

use crate::bits::{is_odd, lowest, ones};
use crate::circuit::{Controls, Unitary};

/// A rotation pass holds `2^SLOTS` complex vectors in registers.
pub(crate) const SLOTS: usize = 3;
/// The most targets of a matrix that is applied within a tile.
pub(crate) const MAX_TILE_TARGETS: usize = 3;
/// The most phase tables of one pass.
pub(crate) const MAX_TABLES: usize = 4;
/// The largest tile.
pub(crate) const MAX_TILE_QUBITS: usize = 20;
/// The largest table has `2^MAX_TABLE_RANK` entries.
pub(super) const MAX_TABLE_RANK: usize = 7;

/// How the bits of a position divide.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) lane_qubits: usize,
    pub(crate) tile_qubits: usize,
}

impl Shape {
    /// Which vector of the tile holds `position`.
    pub(crate) fn vector(self, position: u64) -> u32 {
        ((position & lowest(self.padded_qubits())) >> self.lane_qubits) as u32
    }

    /// Tiles too small to fill the registers are padded with qubits that stay 0.
    pub(super) fn padded_qubits(self) -> usize {
        self.tile_qubits.max(self.lane_qubits + SLOTS)
    }

    /// The rank of a table that costs much less to build than to apply.
    pub(crate) fn table_rank(self) -> usize {
        (self.padded_qubits() - self.lane_qubits).saturating_sub(3).clamp(4, MAX_TABLE_RANK)
    }
}

/// What is done to every tile in one stage.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub(crate) shape: Shape,
    /// The qubits that vary within a tile.
    pub(crate) tile: u64,
    /// Those of them that the stage can change.
    pub(crate) flipped: u64,
    pub(crate) passes: Vec<Pass>,
    pub(crate) scatter: Scatter,
}

/// One sweep over a tile.
#[derive(Clone, Debug)]
pub(crate) enum Pass {
    Rotations(RotationPass),
    Matrix(MatrixPass),
}

impl Pass {
    /// Real multiplications for each amplitude.
    pub(crate) fn products(&self) -> f64 {
        match self {
            Self::Rotations(pass) => (4 * pass.tables.len() + 2 * pass.rotations.len()) as f64,
            Self::Matrix(pass) => matrix_products(pass.targets.len(), pass.controls.len()),
        }
    }
}

fn matrix_products(target_count: usize, control_count: usize) -> f64 {
    4.0 * (target_count as f64 - control_count as f64).exp2()
}

/// Phase tables, then rotations on distinct qubits.
#[derive(Clone, Debug)]
pub(crate) struct RotationPass {
    pub(super) tables: Vec<Table>,
    /// Those between vectors come first, in the order of `slots`; then those within vectors.
    pub(super) rotations: Vec<Rotation>,
    /// How many of them are between vectors.
    pub(super) slots_used: usize,
    /// The directions that span the vectors which are in registers together.
    pub(super) slots: [Cursor; SLOTS],
    /// Single bits that lead to every other such group.
    pub(super) steps: Vec<Cursor>,
}

impl RotationPass {
    /// The bits outside `pivots` and the `directions` must span the vectors of a tile.
    pub(crate) fn new(
        shape: Shape,
        directions: [u64; SLOTS],
        pivots: u64,
        tables: Vec<Table>,
        rotations: Vec<Rotation>,
    ) -> Self {
        let cursor = |position| Cursor::new(position, &tables, &rotations);
        let free = lowest(shape.padded_qubits()) & !lowest(shape.lane_qubits) & !pivots;
        let mut steps = Vec::with_capacity(shape.padded_qubits());
        steps.extend(ones(free).map(|bit| cursor(1 << bit)));
        let slots_used =
            rotations.partition_point(|rotation| shape.vector(rotation.direction) != 0);
        Self { slots_used, slots: directions.map(cursor), steps, tables, rotations }
    }
}

/// A position within a tile, with a sign for each rotation and an index into each table. All are
/// linear in the position, so one XOR moves them together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor(pub(super) u64);

impl Cursor {
    const SIGNS: usize = MAX_TILE_QUBITS;
    const INDICES: usize = 32;

    fn new(position: u64, tables: &[Table], rotations: &[Rotation]) -> Self {
        let append = |bits: u64, parity: u64| bits << 1 | u64::from(is_odd(parity & position));
        let signs = rotations.iter().rev().map(|rotation| rotation.parity).fold(0, append);
        let indices = tables.iter().rev().fold(0, |indices, table| {
            indices << u8::BITS
                | table.parities.iter().rev().map(|&parity| parity.into()).fold(0, append)
        });
        Self(position | signs << Self::SIGNS | indices << Self::INDICES)
    }

    #[inline(always)]
    pub(super) fn position(self) -> usize {
        self.0 as usize % (1 << MAX_TILE_QUBITS)
    }

    #[inline(always)]
    pub(super) fn sign(self, rotation: usize) -> usize {
        (self.0 >> (Self::SIGNS + rotation)) as usize % 2
    }

    #[inline(always)]
    pub(super) fn index(self, table: usize) -> usize {
        (self.0 >> (Self::INDICES + u8::BITS as usize * table)) as usize % (1 << MAX_TABLE_RANK)
    }
}

/// `[[cos, -sin], [sin, cos]]` on one qubit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rotation {
    pub(crate) direction: u64,
    pub(crate) parity: u64,
    pub(crate) angle: usize,
}

/// A product of phases, looked up by a few parities of the position.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    /// The bits of an index.
    pub(crate) parities: Vec<u32>,
    /// Sorted by `index`.
    pub(crate) terms: Vec<Term>,
}

/// `e^{i angle}` where `parity` is even, and its conjugate elsewhere.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    /// The bits of the table's index that add up to `parity`, from one vector to another.
    pub(crate) index: usize,
    pub(crate) parity: u64,
    pub(crate) angle: usize,
}

/// A small matrix with any controls.
#[derive(Clone, Debug)]
pub(crate) struct MatrixPass {
    pub(crate) entries: Entries<usize>,
    /// That each target is 0.
    pub(crate) targets: Vec<Condition>,
    pub(crate) controls: Vec<Condition>,
    /// A bit for each target whose direction reaches a vector that earlier targets do not.
    pub(crate) distinct: usize,
    /// Directions that keep every condition and lead to each other group of vectors.
    pub(crate) steps: Vec<u64>,
}

/// That `parity` is even. Where it is not, `direction` makes it so and changes no other condition.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Condition {
    pub(crate) parity: u64,
    pub(crate) direction: u64,
}

/// The entries of a matrix, which may depend on an angle `A`.
#[derive(Clone, Debug)]
pub(crate) enum Entries<A> {
    /// `[[e^{i angle}]]`.
    Phase(A),
    /// `[[cos, -sin], [sin, cos]]`.
    Rotation(A),
    OneQubit([[Complex64; 2]; 2]),
    Unitary(Unitary),
}

impl<A> Entries<A> {
    pub(crate) fn map<B>(self, convert: impl FnOnce(A) -> B) -> Entries<B> {
        match self {
            Self::Phase(angle) => Entries::Phase(convert(angle)),
            Self::Rotation(angle) => Entries::Rotation(convert(angle)),
            Self::OneQubit(matrix) => Entries::OneQubit(matrix),
            Self::Unitary(unitary) => Entries::Unitary(unitary),
        }
    }
}

impl Entries<usize> {
    pub(super) fn get(&self, row: usize, column: usize, turns: &[Complex64]) -> Complex64 {
        match self {
            &Self::Phase(angle) => turns[angle],
            &Self::Rotation(angle) => {
                let Complex64 { re: cos, im: sin } = turns[angle];
                [[cos, -sin], [sin, cos]][row][column].into()
            }
            Self::OneQubit(matrix) => matrix[row][column],
            Self::Unitary(unitary) => unitary.matrix()[[row, column]],
        }
    }
}

/// Where each amplitude is at the end of a stage.
#[derive(Clone, Debug)]
pub(crate) struct Scatter {
    /// The position of the basis state 0.
    pub(crate) origin: u64,
    /// The direction of each qubit.
    pub(crate) directions: Vec<u64>,
    /// Sets of the tile's qubits, in the order in which to flip them to visit each vector.
    pub(crate) steps: Vec<u64>,
}

impl Scatter {
    pub(super) fn direction(&self, qubits: u64) -> u64 {
        ones(qubits).fold(0, |direction, qubit| direction ^ self.directions[qubit])
    }
}

/// A matrix on too many qubits for a [`MatrixPass`]. It has a stage to itself.
#[derive(Clone, Debug)]
pub(crate) struct WideMatrix {
    pub(crate) unitary: Unitary,
    pub(crate) targets: Vec<usize>,
    pub(crate) controls: Controls,
}

impl WideMatrix {
    /// Real multiplications for each amplitude.
    pub(crate) fn products(&self) -> f64 {
        matrix_products(self.targets.len(), self.controls.mask().count_ones() as usize)
    }
}
