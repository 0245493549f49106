//! The main kernel: phases and several real rotations for one load and store of each vector.
//!
//! A rotation is `cos * [[1, -tan], [tan, 1]]`. With the cosine left to the tile's scale, it takes
//! one fused multiply-add for each real number; a general one-qubit matrix would take four.

use std::hint::black_box;

use bytemuck::Zeroable;
use num_complex::Complex;

use super::registers::{GROUP, Group, IM, RE, Registers};
use super::{Tile, span};
use crate::Real;
use crate::kernels::lanes::{Complexes, Lanes};
use crate::kernels::program::{Cursor, MAX_TABLE_RANK, MAX_TABLES, Rotation, RotationPass, SLOTS};
use crate::kernels::walk::Walk;

/// One for each slot, and one for each bit of a lane's number.
const MAX_ROTATIONS: usize = SLOTS + 4;
/// Below this scale a rotation multiplies it out, long before `f32` could overflow.
const MIN_SCALE: f64 = 1e-9;
/// The value of `TABLES` for the sweep that can run any pass.
const ANY: usize = usize::MAX;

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
        let (between, within) = coefficients[..pass.rotations.len()].split_at(pass.slots_used);
        let moved = pass.slots.iter().fold(0, |bits, slot| bits | slot.position());
        self.support |= moved as u64;
        self.support |= pass.rotations.iter().fold(0, |bits, rotation| bits | rotation.direction);

        // The usual passes get loops without branches, which keeps their vectors in registers.
        let is_usual = between.len() == SLOTS
            && within.is_empty()
            && between.iter().all(|rotation| rotation.diagonal.is_none());
        match (moved % L::LANES != 0, is_usual.then_some(pass.tables.len())) {
            (false, Some(0)) => self.sweep::<false, 0>(pass, between, within),
            (false, Some(1)) => self.sweep::<false, 1>(pass, between, within),
            (true, Some(1)) => self.sweep::<true, 1>(pass, between, within),
            (false, _) => self.sweep::<false, ANY>(pass, between, within),
            (true, _) => self.sweep::<true, ANY>(pass, between, within),
        }
    }

    #[inline(always)]
    fn coefficients(&mut self, rotation: &Rotation) -> Coefficients<L> {
        let Complex { re: cos, im: sin } = self.turns[rotation.angle];
        let (diagonal, off_diagonal, scale) = if (self.scale * cos).abs() < MIN_SCALE {
            (Some(Real::from_f64(self.scale * cos)), self.scale * sin, 1.0)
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
    /// Unless `TABLES` is [`ANY`], the pass has that many, and just a tangent in each slot.
    #[inline(always)]
    fn sweep<const EXCHANGE: bool, const TABLES: usize>(
        &mut self,
        pass: &RotationPass,
        between: &[Coefficients<L>],
        within: &[Coefficients<L>],
    ) {
        let (lanes, support) = (self.lanes, self.support as usize);
        let (between, within) =
            if TABLES == ANY { (between, within) } else { (&between[..SLOTS], &[][..]) };
        let members = span::<GROUP>(|slot| pass.slots[slot].0).map(Cursor);
        let offsets = members.map(|member| offset_of::<L>(member.position() / L::LANES));
        let exchanges = members.map(|member| self.exchanges[member.position() % L::LANES]);
        let entries: [_; MAX_TABLES] =
            std::array::from_fn(|table| members.map(|member| offset_of::<L>(member.index(table))));
        // Opaque, or the compiler redoes the work above at each access.
        let (offsets, entries) = (*black_box(&offsets), *black_box(&entries));
        let entries = &entries[..if TABLES == ANY { pass.tables.len() } else { TABLES }];
        let steps = pass.steps.iter().filter(|step| step.position() & support != 0);

        // Every XOR of offsets below a power of two is below it too.
        let reach =
            pass.steps.iter().chain(&pass.slots).fold(0, |bits, step| bits | step.position());
        assert!(self.vectors.len().is_power_of_two() && reach / L::LANES < self.vectors.len());
        assert!(self.tables.len() >= MAX_TABLES << MAX_TABLE_RANK);
        let (vectors, tables) = (self.vectors.as_mut_ptr(), self.tables.as_ptr());

        for cursor in Walk::new(0, steps.map(|step| step.0)).map(Cursor) {
            let base = offset_of::<L>(cursor.position() / L::LANES);
            let mut places = [vectors.cast(); GROUP];
            for member in 0..GROUP {
                places[member] = vectors.wrapping_byte_add(base ^ offsets[member]).cast();
            }
            // SAFETY: within `vectors`, by the first assertion, and nothing else refers to them.
            let mut group = unsafe { Registers::<L, EXCHANGE>::load(lanes, places, &exchanges) };
            for (table, entries) in entries.iter().enumerate() {
                let row = offset_of::<L>(table << MAX_TABLE_RANK | cursor.index(table));
                for member in 0..GROUP {
                    // SAFETY: an index is below the length of one table; see the second assertion.
                    group.multiply(member, unsafe { *tables.byte_add(row ^ entries[member]) });
                }
            }
            if L::REGISTERS > 2 * GROUP {
                rotate_group::<L, TABLES>(lanes, &mut group.values[RE], between, within, cursor);
                rotate_group::<L, TABLES>(lanes, &mut group.values[IM], between, within, cursor);
                group.store([RE, IM]);
            } else {
                // With few registers, the imaginary parts wait in the tile for their turn.
                group.park(IM);
                rotate_group::<L, TABLES>(lanes, &mut group.values[RE], between, within, cursor);
                group.store([RE]);
                group.resume(IM);
                rotate_group::<L, TABLES>(lanes, &mut group.values[IM], between, within, cursor);
                group.store([IM]);
            }
        }
    }
}

/// Offsets are kept in bytes, which saves a shift at each access.
#[inline(always)]
fn offset_of<L: Lanes>(vector: usize) -> usize {
    vector * size_of::<Complexes<L>>()
}

#[inline(always)]
fn rotate_group<L: Lanes, const TABLES: usize>(
    lanes: L,
    group: &mut Group<L>,
    between: &[Coefficients<L>],
    within: &[Coefficients<L>],
    cursor: Cursor,
) {
    rotate_between::<L, TABLES, 0>(lanes, group, between, cursor);
    rotate_between::<L, TABLES, 1>(lanes, group, between, cursor);
    rotate_between::<L, TABLES, 2>(lanes, group, between, cursor);
    for (number, rotation) in (between.len()..).zip(within) {
        let (off_diagonal, before) = (rotation.off_diagonal[cursor.sign(number)], *group);
        scale::<L>(lanes, group, rotation.diagonal);
        for member in 0..GROUP {
            let partner = lanes.permute(before[member], rotation.partner);
            group[member] = lanes.mul_sub(off_diagonal, partner, group[member]);
        }
    }
}

#[inline(always)]
fn rotate_between<L: Lanes, const TABLES: usize, const SLOT: usize>(
    lanes: L,
    group: &mut Group<L>,
    between: &[Coefficients<L>],
    cursor: Cursor,
) {
    let Some(rotation) = between.get(SLOT) else { return };
    let (off_diagonal, before) = (rotation.off_diagonal[cursor.sign(SLOT)], *group);
    if TABLES == ANY {
        scale::<L>(lanes, group, rotation.diagonal);
    }
    for member in 0..GROUP {
        let partner = before[member ^ 1 << SLOT];
        group[member] = match member >> SLOT & 1 {
            0 => lanes.mul_sub(off_diagonal, partner, group[member]),
            _ => lanes.mul_add(off_diagonal, partner, group[member]),
        };
    }
}

#[inline(always)]
fn scale<L: Lanes>(lanes: L, group: &mut Group<L>, diagonal: Option<L::Real>) {
    if let Some(diagonal) = diagonal {
        for vector in group {
            *vector = lanes.mul(lanes.splat(diagonal), *vector);
        }
    }
}
