//! The main kernel: phases and several real rotations for one load and store of each vector.
//!
//! A rotation is `cos * [[1, -tan], [tan, 1]]`. With the cosine left to the tile's scale, it takes
//! one fused multiply-add for each real number; a general one-qubit matrix would take four.

use bytemuck::Zeroable;
use num_complex::Complex;

use super::{Tile, span};
use crate::kernels::lanes::{Complexes, Lanes};
use crate::kernels::program::{Cursor, MAX_TABLE_RANK, MAX_TABLES, Rotation, RotationPass, SLOTS};
use crate::kernels::walk::Walk;

const GROUP: usize = 1 << SLOTS;
/// One for each slot, and one for each bit of a lane's number.
const MAX_ROTATIONS: usize = SLOTS + 4;
/// Below this scale a rotation multiplies it out, long before `f32` could overflow.
const MIN_SCALE: f64 = 1e-6;

type Group<L> = [Complexes<L>; GROUP];

/// `x' = diagonal x - off_diagonal partner`, for one rotation.
#[derive(Clone, Copy)]
struct Coefficients<L: Lanes> {
    /// `None` stands for 1.
    diagonal: Option<L::Real>,
    /// For a vector whose [`Cursor::sign`] is 0, and 1.
    off_diagonal: [L::Vector; 2],
    /// The permutation that brings the partner, if that is in the same vector.
    partner: L::Vector,
}

impl<L: Lanes> Tile<'_, L> {
    #[inline(always)]
    pub(super) fn rotate(&mut self, pass: &RotationPass) {
        for (number, table) in pass.tables.iter().enumerate() {
            self.build_table(number, table);
        }
        let zero = L::Vector::zeroed();
        let unused = Coefficients { diagonal: None, off_diagonal: [zero; 2], partner: zero };
        let mut coefficients = [unused; MAX_ROTATIONS];
        for (coefficients, rotation) in coefficients.iter_mut().zip(&pass.rotations) {
            *coefficients = self.coefficients(rotation);
        }
        let coefficients = &coefficients[..pass.rotations.len()];
        let moved = pass.slots.iter().fold(0, |bits, slot| bits | slot.position());
        self.support |= moved as u64;
        if moved % L::LANES == 0 {
            self.sweep::<false>(pass, coefficients);
        } else {
            self.sweep::<true>(pass, coefficients);
        }
    }

    #[inline(always)]
    fn coefficients(&mut self, rotation: &Rotation) -> Coefficients<L> {
        let Complex { re: cos, im: sin } = self.turns[rotation.angle];
        let (diagonal, off_diagonal, scale) = if (self.scale * cos).abs() < MIN_SCALE {
            (Some(crate::Real::from_f64(self.scale * cos)), self.scale * sin, 1.0)
        } else {
            (None, sin / cos, self.scale * cos)
        };
        self.scale = scale;
        let off_diagonal = [
            self.signed(rotation.parity, off_diagonal),
            self.signed(rotation.parity, -off_diagonal),
        ];
        Coefficients {
            diagonal,
            off_diagonal,
            partner: self.exchanges[rotation.direction as usize % L::LANES],
        }
    }

    /// With `EXCHANGE`, a slot's direction moves lanes too, so vectors are permuted to line up.
    #[inline(always)]
    fn sweep<const EXCHANGE: bool>(
        &mut self,
        pass: &RotationPass,
        coefficients: &[Coefficients<L>],
    ) {
        let (lanes, support) = (self.lanes, self.support as usize);
        let between = pass
            .rotations
            .iter()
            .filter(|rotation| rotation.direction as usize >= L::LANES)
            .count();
        let members = span::<GROUP>(|slot| pass.slots[slot].0).map(Cursor);
        let offsets = members.map(|member| offset_of::<L>(member.position() / L::LANES));
        let exchanges = members.map(|member| self.exchanges[member.position() % L::LANES]);
        let entries: [_; MAX_TABLES] =
            std::array::from_fn(|table| members.map(|member| offset_of::<L>(member.index(table))));
        let entries = &entries[..pass.tables.len()];
        let steps = pass.steps.iter().filter(|step| step.position() & support != 0);

        // Every XOR of offsets below a power of two is below it too.
        let reach =
            pass.steps.iter().chain(&pass.slots).fold(0, |bits, step| bits | step.position());
        assert!(self.vectors.len().is_power_of_two() && reach / L::LANES < self.vectors.len());
        assert!(self.tables.len() >= MAX_TABLES << MAX_TABLE_RANK);
        let (vectors, tables) = (self.vectors.as_mut_ptr(), self.tables.as_ptr());

        for cursor in Walk::new(0, steps.map(|step| step.0)).map(Cursor) {
            let base = offset_of::<L>(cursor.position() / L::LANES);
            let mut group: Group<L> = Zeroable::zeroed();
            for member in 0..GROUP {
                // SAFETY: within `vectors`, by the first assertion.
                group[member] = unsafe { *vectors.byte_add(base ^ offsets[member]) };
                if EXCHANGE && member != 0 {
                    group[member] = lanes.complex_permute(group[member], exchanges[member]);
                }
            }
            for (table, entries) in entries.iter().enumerate() {
                let row = offset_of::<L>(table << MAX_TABLE_RANK | cursor.index(table));
                for member in 0..GROUP {
                    // SAFETY: an index is below the length of one table; see the second assertion.
                    let phase = unsafe { *tables.byte_add(row ^ entries[member]) };
                    group[member] = lanes.complex_mul(group[member], phase);
                }
            }
            if between > 0 {
                rotate_between::<L, 0>(lanes, &mut group, &coefficients[0], cursor);
            }
            if between > 1 {
                rotate_between::<L, 1>(lanes, &mut group, &coefficients[1], cursor);
            }
            if between > 2 {
                rotate_between::<L, 2>(lanes, &mut group, &coefficients[2], cursor);
            }
            for (number, coefficients) in coefficients.iter().enumerate().skip(between) {
                rotate_within(lanes, &mut group, coefficients, cursor.sign(number));
            }
            for member in 0..GROUP {
                if EXCHANGE && member != 0 {
                    group[member] = lanes.complex_permute(group[member], exchanges[member]);
                }
                // SAFETY: where it was read from.
                unsafe { *vectors.byte_add(base ^ offsets[member]) = group[member] };
            }
        }
    }
}

/// Offsets are kept in bytes, which saves a shift at each access.
#[inline(always)]
fn offset_of<L: Lanes>(vector: usize) -> usize {
    vector * size_of::<Complexes<L>>()
}

/// `diagonal * value - off_diagonal * partner`.
#[inline(always)]
fn combine<L: Lanes>(
    lanes: L,
    diagonal: Option<L::Real>,
    value: Complexes<L>,
    off_diagonal: L::Vector,
    partner: Complexes<L>,
) -> Complexes<L> {
    let Complex { mut re, mut im } = value;
    if let Some(diagonal) = diagonal {
        (re, im) = (lanes.mul(lanes.splat(diagonal), re), lanes.mul(lanes.splat(diagonal), im));
    }
    Complex::new(
        lanes.mul_sub(off_diagonal, partner.re, re),
        lanes.mul_sub(off_diagonal, partner.im, im),
    )
}

#[inline(always)]
fn rotate_between<L: Lanes, const SLOT: usize>(
    lanes: L,
    group: &mut Group<L>,
    coefficients: &Coefficients<L>,
    cursor: Cursor,
) {
    let (sign, before) = (cursor.sign(SLOT), *group);
    let off_diagonal = [coefficients.off_diagonal[sign], coefficients.off_diagonal[sign ^ 1]];
    macro_rules! each_member {
        ($diagonal:expr) => {
            for member in 0..GROUP {
                let (factor, partner) =
                    (off_diagonal[member >> SLOT & 1], before[member ^ 1 << SLOT]);
                group[member] = combine(lanes, $diagonal, before[member], factor, partner);
            }
        };
    }
    match coefficients.diagonal {
        None => each_member!(None),
        Some(diagonal) => each_member!(Some(diagonal)),
    }
}

#[inline(always)]
fn rotate_within<L: Lanes>(
    lanes: L,
    group: &mut Group<L>,
    coefficients: &Coefficients<L>,
    sign: usize,
) {
    let diagonal = Some(coefficients.diagonal.unwrap_or(num_traits::one()));
    for value in group {
        let partner = lanes.complex_permute(*value, coefficients.partner);
        *value = combine(lanes, diagonal, *value, coefficients.off_diagonal[sign], partner);
    }
}
