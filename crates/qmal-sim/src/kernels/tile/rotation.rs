//! The main kernel: phases and several real rotations for one load and store of each vector.
//!
//! A rotation is `cos * [[1, -tan], [tan, 1]]`. With the cosine left to the tile's scale, it takes
//! one fused multiply-add for each real number; a general one-qubit matrix would take four.

use std::hint::black_box;

use bytemuck::Zeroable;
use num_complex::Complex;

use super::registers::{GROUP, Group, IM, Places, RE, each};
use super::{Tile, span};
use crate::Real;
use crate::kernels::lanes::{Complexes, Lanes};
use crate::kernels::program::{Cursor, MAX_TABLE_RANK, MAX_TABLES, Rotation, RotationPass, SLOTS};
use crate::kernels::walk::Walk;

/// One for each slot, and one for each bit of a lane's number.
const MAX_ROTATIONS: usize = SLOTS + 4;
/// Below this scale a rotation multiplies it out, long before `f32` could overflow.
const MIN_SCALE: f64 = 1e-9;
/// The value of `TABLES` for the sweep that can take any number.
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

        // The usual passes get loops without branches. Each sweep is a function, with registers of its own.
        let is_usual = between.len() == SLOTS
            && within.is_empty()
            && between.iter().all(|rotation| rotation.diagonal.is_none());
        let lanes = self.lanes;
        macro_rules! sweep {
            ($($kind:tt),*) => { vectorized!(lanes, self.sweep::<$($kind),*>(pass, between, within)) };
        }
        match (moved % L::LANES != 0, pass.tables.len(), is_usual) {
            (false, 0, true) => sweep!(false, 0, true),
            (false, 1, true) => sweep!(false, 1, true),
            (true, 1, true) => sweep!(true, 1, true),
            (false, 1, false) => sweep!(false, 1, false),
            (false, _, _) => sweep!(false, ANY, false),
            (true, _, _) => sweep!(true, ANY, false),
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
    /// Unless `TABLES` is [`ANY`], the pass has that many. A `USUAL` one has just a tangent in each slot.
    #[inline(always)]
    fn sweep<const EXCHANGE: bool, const TABLES: usize, const USUAL: bool>(
        &mut self,
        pass: &RotationPass,
        between: &[Coefficients<L>],
        within: &[Coefficients<L>],
    ) {
        let (lanes, support) = (self.lanes, self.support as usize);
        let (between, within) =
            if USUAL { (&between[..SLOTS], &[][..]) } else { (between, within) };
        let members = span::<GROUP>(|slot| pass.slots[slot].0).map(Cursor);
        let offsets = members.map(|member| offset_of::<L>(member.position() / L::LANES));
        let exchanges = members.map(|member| self.exchanges[member.position() % L::LANES]);
        let entries: [_; MAX_TABLES] =
            std::array::from_fn(|table| members.map(|member| offset_of::<L>(member.index(table))));
        // Opaque, or the compiler redoes the work above at each access.
        let (offsets, entries) = (*black_box(&offsets), *black_box(&entries));
        let table_count = if TABLES == ANY { pass.tables.len().min(MAX_TABLES) } else { TABLES };
        let steps = pass.steps.iter().filter(|step| step.position() & support != 0);

        // Every XOR of offsets below a power of two is below it too.
        let reach =
            pass.steps.iter().chain(&pass.slots).fold(0, |bits, step| bits | step.position());
        assert!(self.vectors.len().is_power_of_two() && reach / L::LANES < self.vectors.len());
        assert!(self.tables.len() >= MAX_TABLES << MAX_TABLE_RANK);
        let (vectors, tables) = (self.vectors.as_mut_ptr(), self.tables.as_ptr());

        for cursor in Walk::new(0, steps.map(|step| step.0)) {
            let cursor = Cursor(cursor);
            let base = offset_of::<L>(cursor.position() / L::LANES);
            let pointers =
                each!(member => vectors.wrapping_byte_add(base ^ offsets[member]).cast());
            // SAFETY: within `vectors`, by the first assertion, and nothing else refers to them.
            let places = unsafe { Places::<L, EXCHANGE>::new(lanes, pointers, &exchanges) };
            // With few registers, the imaginary parts wait in the tile for their turn.
            let waits = L::REGISTERS <= 2 * GROUP;
            let group = each!(member => {
                let mut value = Complex::new(places.load(member, RE), places.load(member, IM));
                for table in 0..table_count {
                    let row = offset_of::<L>(table << MAX_TABLE_RANK | cursor.index(table));
                    // SAFETY: an index is below the length of one table; see the second assertion.
                    let factor = unsafe { *tables.byte_add(row ^ entries[table][member]) };
                    value = lanes.complex_mul(value, factor);
                }
                if waits && (EXCHANGE || TABLES != 0) {
                    places.park(member, IM, value.im);
                }
                value
            });
            let re = each!(member => group[member].re);
            let re = rotate_group::<L, USUAL>(lanes, re, between, within, cursor);
            each!(member => places.store(member, RE, re[member]));
            let im =
                each!(member => if waits { places.resume(member, IM) } else { group[member].im });
            let im = rotate_group::<L, USUAL>(lanes, im, between, within, cursor);
            each!(member => places.store(member, IM, im[member]));
        }
    }
}

/// Offsets are kept in bytes, which saves a shift at each access.
#[inline(always)]
fn offset_of<L: Lanes>(vector: usize) -> usize {
    vector * size_of::<Complexes<L>>()
}

#[inline(always)]
fn rotate_group<L: Lanes, const USUAL: bool>(
    lanes: L,
    group: Group<L>,
    between: &[Coefficients<L>],
    within: &[Coefficients<L>],
    cursor: Cursor,
) -> Group<L> {
    let group = rotate_between::<L, USUAL, 0>(lanes, group, between, cursor);
    let group = rotate_between::<L, USUAL, 1>(lanes, group, between, cursor);
    let mut group = rotate_between::<L, USUAL, 2>(lanes, group, between, cursor);
    for number in 0..within.len() {
        let Coefficients { diagonal, ref off_diagonal, partner } = within[number];
        let off_diagonal = off_diagonal[cursor.sign(between.len() + number)];
        let diagonal = lanes.splat(diagonal.unwrap_or(L::Real::from_f64(1.0)));
        group = each!(member => {
            let partner = lanes.permute(group[member], partner);
            lanes.mul_sub(off_diagonal, partner, lanes.mul(diagonal, group[member]))
        });
    }
    group
}

#[inline(always)]
fn rotate_between<L: Lanes, const USUAL: bool, const SLOT: usize>(
    lanes: L,
    group: Group<L>,
    between: &[Coefficients<L>],
    cursor: Cursor,
) -> Group<L> {
    let Some(rotation) = between.get(SLOT) else { return group };
    let off_diagonal = rotation.off_diagonal[cursor.sign(SLOT)];
    macro_rules! turned {
        ($member:ident => $own:expr) => {
            each!($member => match $member >> SLOT & 1 {
                0 => lanes.mul_sub(off_diagonal, group[$member ^ 1 << SLOT], $own),
                _ => lanes.mul_add(off_diagonal, group[$member ^ 1 << SLOT], $own),
            })
        };
    }
    match rotation.diagonal {
        Some(diagonal) if !USUAL => {
            turned!(member => lanes.mul(lanes.splat(diagonal), group[member]))
        }
        _ => turned!(member => group[member]),
    }
}
