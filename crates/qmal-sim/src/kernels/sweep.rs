//! Lists of plane rotations and their derivatives, for one state in each lane.
//!
//! Every slot that a [`TurnProgram`] names is below its slot count, which its constructor finds. So
//! one check of the length of the slots stands for the four checks of each turn.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::lanes::Lanes;

/// The slot that holds 0. The backward sweep writes unneeded results here.
pub(crate) const ZERO: u32 = 0;
/// The slot for unneeded results, which holds 0 in the backward sweep.
pub(crate) const UNUSED: u32 = 1;
/// The slot that starts with 1.
pub(crate) const ONE: u32 = 2;
/// A program counts slots in quarters, which the processor scales to an address at no cost.
const QUARTERS: u32 = 4;

/// A plane rotation: `to = (cos a - sin b, sin a + cos b)`, where `(a, b) = from`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    pub(crate) from: [u32; 2],
    pub(crate) to: [u32; 2],
}

/// The plane rotations of one gate.
#[derive(Clone, Debug)]
pub(crate) struct Turns {
    /// The position of its sine and cosine among a job's angles.
    pub(crate) angle: usize,
    /// Whether the derivative by that angle is taken.
    pub(crate) is_taped: bool,
    pub(crate) turns: Vec<Turn>,
}

/// Gates that leave a result in one slot.
#[derive(Clone, Debug)]
pub(crate) struct TurnProgram {
    gates: Vec<Turns>,
    output: u32,
    slot_count: usize,
}

impl TurnProgram {
    pub(crate) fn new(mut gates: Vec<Turns>, output: u32) -> Self {
        let mut last = output.max(ONE);
        for Turn { from, to } in gates.iter_mut().flat_map(|gate| &mut gate.turns) {
            for slot in from.iter_mut().chain(to) {
                last = last.max(*slot);
                *slot *= QUARTERS;
            }
        }
        assert!(last <= u32::MAX / QUARTERS, "a window has far fewer slots");
        Self { gates, output, slot_count: last as usize + 1 }
    }

    pub(crate) fn slot_count(&self) -> usize {
        self.slot_count
    }

    /// The number of all turns, and of those that are taped.
    pub(crate) fn turn_counts(&self) -> (usize, usize) {
        self.gates.iter().fold((0, 0), |(all, taped), Turns { is_taped, turns, .. }| {
            (all + turns.len(), taped + usize::from(*is_taped) * turns.len())
        })
    }
}

/// One run of a program. Each slice is whole vectors.
pub(crate) struct SweepJob<'a, T> {
    pub(crate) program: &'a TurnProgram,
    /// The sine and the cosine of each angle.
    pub(crate) angles: &'a [T],
    pub(crate) slots: &'a mut [T],
    /// Room for both results of each taped turn; empty if no derivative is wanted.
    pub(crate) tape: &'a mut [T],
    /// Receives the result and then, if there is a tape, its derivative by each angle.
    pub(crate) results: &'a mut [T],
}

#[inline(always)]
pub(super) fn run<L: Lanes>(lanes: L, job: SweepJob<'_, L::Real>) {
    let TurnProgram { gates, output, slot_count } = job.program;
    let angles: &[[L::Vector; 2]] = cast_slice(job.angles).as_chunks().0;
    let tape: &mut [[L::Vector; 2]] = cast_slice_mut(job.tape).as_chunks_mut().0;
    let results: &mut [L::Vector] = cast_slice_mut(job.results);
    let slots = &mut cast_slice_mut(job.slots)[..*slot_count];
    let (zero, one) = (L::Vector::zeroed(), lanes.constant(1.0));

    (slots[ZERO as usize], slots[ONE as usize]) = (zero, one);
    let mut taped = 0;
    for Turns { angle, is_taped, turns } in gates {
        let angle = angles[*angle];
        if *is_taped && !tape.is_empty() {
            for (turn, entry) in turns.iter().zip(&mut tape[taped..]) {
                // SAFETY: these are the program's turns and as many slots as it has.
                *entry = unsafe { rotate(lanes, angle, slots, turn.from, turn.to)[1] };
            }
            taped += turns.len();
        } else {
            for turn in turns {
                // SAFETY: as above.
                unsafe { rotate(lanes, angle, slots, turn.from, turn.to) };
            }
        }
    }
    results[0] = slots[*output as usize];
    if tape.is_empty() {
        return;
    }

    // The slots now hold the derivatives by the values, which are carried back to the start.
    let derivatives = &mut results[1..];
    derivatives.fill(zero);
    slots.fill(zero);
    slots[*output as usize] = one;
    for Turns { angle, is_taped, turns } in gates.iter().rev() {
        let [sin, cos] = angles[*angle];
        let back = [lanes.sub(zero, sin), cos];
        if !is_taped {
            for turn in turns.iter().rev() {
                // SAFETY: as above.
                unsafe { rotate(lanes, back, slots, turn.to, turn.from) };
            }
            continue;
        }
        taped -= turns.len();
        let (mut rising, mut falling) = (derivatives[*angle], zero);
        for (turn, &[a, b]) in turns.iter().zip(&tape[taped..][..turns.len()]).rev() {
            // SAFETY: as above.
            let [by_a, by_b] = unsafe { rotate(lanes, back, slots, turn.to, turn.from)[0] };
            rising = lanes.mul_add(by_b, a, rising);
            falling = lanes.mul_add(by_a, b, falling);
        }
        derivatives[*angle] = lanes.sub(rising, falling);
    }
}

/// Returns the two values before the rotation, and after it.
///
/// # Safety
///
/// `from` and `to` are places among `slots`, in [`QUARTERS`].
#[inline(always)]
unsafe fn rotate<L: Lanes>(
    lanes: L,
    [sin, cos]: [L::Vector; 2],
    slots: &mut [L::Vector],
    from: [u32; 2],
    to: [u32; 2],
) -> [[L::Vector; 2]; 2] {
    let (first, quarter) = (slots.as_mut_ptr(), size_of::<L::Vector>() / QUARTERS as usize);
    let slot = |place: u32| first.wrapping_byte_add(place as usize * quarter);
    // SAFETY: the caller promises that all four are slots.
    unsafe {
        let (a, b) = (slot(from[0]).read(), slot(from[1]).read());
        let turned =
            [lanes.mul_sub(sin, b, lanes.mul(cos, a)), lanes.mul_add(sin, a, lanes.mul(cos, b))];
        slot(to[0]).write(turned[0]);
        slot(to[1]).write(turned[1]);
        [[a, b], turned]
    }
}
