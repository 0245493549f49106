//! The compiled contraction, vectorised across states.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use ndarray::{Array2, ArrayViewMut2, Axis};
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::Source;
use super::steps::Angles;
use crate::error::require_finite;
use crate::{Context, Error, Result};

/// The slot that holds 0. The backward sweep writes unneeded results here.
pub(super) const ZERO: u32 = 0;
/// The slot for unneeded results, which holds 0 in the backward sweep.
pub(super) const UNUSED: u32 = 1;
/// The slot that starts with 1.
pub(super) const ONE: u32 = 2;
/// The most lanes in a vector.
const LANES: usize = 8;

/// A plane rotation: `to = (cos a - sin b, sin a + cos b)`, where `(a, b) = from`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Turn {
    pub(super) from: [u32; 2],
    pub(super) to: [u32; 2],
}

/// The plane rotations of one gate. Without a source, cosine and sine are both 1, which copies a
/// value.
#[derive(Clone, Debug)]
pub(super) struct Layer {
    pub(super) source: Option<Source>,
    pub(super) turns: Vec<Turn>,
}

/// The memory of one thread, which remembers the results of `taped_turns` for the backward sweep.
pub(super) fn bytes(slots: u128, taped_turns: u128) -> u128 {
    2 * (slots + taped_turns) * size_of::<[f64; LANES]>() as u128
}

/// A compiled [`Sweep`](super::Sweep).
#[derive(Clone, Debug)]
pub struct Contraction {
    layers: Vec<Layer>,
    /// The slot and sign of the expectation.
    output: (u32, f64),
    slot_count: usize,
    angles: Angles,
    own_count: usize,
    shared_count: usize,
    taped_turns: usize,
}

/// Given a state's number, sets the values that are its own.
pub type OwnAngles<'a> = dyn Fn(usize, &mut [f64]) + Sync + 'a;

impl Contraction {
    pub(super) fn new(
        layers: Vec<Layer>,
        output: (u32, f64),
        slot_count: usize,
        angles: Angles,
    ) -> Self {
        let is_taped =
            |layer: &&Layer| matches!(layer.source, Some(Source::Shared(_) | Source::Tracked(_)));
        let taped_turns = layers.iter().filter(is_taped).map(|layer| layer.turns.len()).sum();
        let count = |last: Option<usize>| last.map_or(0, |last| last.saturating_add(1));
        let own_count = count(angles.own.iter().map(|angle| angle.0).max());
        let shared_count = count(angles.shared.iter().filter_map(|angle| angle.0).max());
        Self { layers, output, slot_count, angles, own_count, shared_count, taped_turns }
    }

    /// The plane rotations that one state takes. A gradient takes twice as many.
    pub fn turns(&self) -> usize {
        self.layers.iter().map(|layer| layer.turns.len()).sum()
    }

    /// The expectations of `count` states, in parallel. A state's result depends on no other
    /// state, and not on the number of threads.
    pub fn expectations(
        &self,
        count: usize,
        own: &OwnAngles<'_>,
        shared: &[f64],
        context: &Context,
    ) -> Result<Vec<f64>> {
        Ok(self.run(Array2::zeros((count, 1)), own, shared, context)?.column(0).to_vec())
    }

    /// A row for each state: its expectation, the derivative by each shared value, and then that by
    /// each own value up to the last [tracked](Source::Tracked) one, or 0 if it is not tracked.
    pub fn gradients(
        &self,
        count: usize,
        own: &OwnAngles<'_>,
        shared: &[f64],
        context: &Context,
    ) -> Result<Array2<f64>> {
        self.run(
            Array2::zeros((count, 1 + shared.len() + self.angles.tracked_count)),
            own,
            shared,
            context,
        )
    }

    fn run(
        &self,
        mut results: Array2<f64>,
        own: &OwnAngles<'_>,
        shared: &[f64],
        context: &Context,
    ) -> Result<Array2<f64>> {
        if shared.len() < self.shared_count {
            return Err(Error::ParameterCount { expected: self.shared_count, found: shared.len() });
        }
        let angle =
            |&(index, factor): &(Option<usize>, f64)| factor * index.map_or(1.0, |at| shared[at]);
        let shared =
            &self.angles.shared.iter().map(angle).map(sin_cos).collect::<Result<Vec<_>>>()?;
        let each = bytes(self.slot_count as u128, self.taped_turns as u128) as usize;
        let pieces =
            (context.budget().as_bytes() / each).clamp(1, 2 * rayon::current_num_threads());
        let length = results.nrows().div_ceil(pieces).max(1).next_multiple_of(LANES);
        let pieces = results.axis_chunks_iter_mut(Axis(0), length).into_par_iter().enumerate();
        pieces.try_for_each(|(piece, results)| {
            let first = piece * length;
            let piece = Piece { contraction: self, first, own, shared, results, context };
            pulp::Arch::new().dispatch(piece)
        })?;
        Ok(results)
    }
}

fn sin_cos(angle: f64) -> Result<[f64; 2]> {
    require_finite("an angle", angle).map(|()| angle.sin_cos().into())
}

/// The states of one thread, from number `first` on. A row of results ends with the derivatives.
struct Piece<'a, 'b> {
    contraction: &'a Contraction,
    first: usize,
    own: &'a OwnAngles<'a>,
    shared: &'a [[f64; 2]],
    results: ArrayViewMut2<'b, f64>,
    context: &'a Context,
}

impl WithSimd for Piece<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> Result<()> {
        let Contraction { layers, output, slot_count, own_count, angles, .. } = self.contraction;
        let (sign, has_derivatives) = (simd.splat_f64s(output.1), self.results.ncols() > 1);
        let (zero, lanes) = (S::f64s::zeroed(), S::F64_LANES);
        let mut interpreter = Interpreter {
            simd,
            slots: vec![zero; slot_count.next_power_of_two()],
            own: vec![[zero; 2]; angles.own.len()],
            shared: self.shared,
            tape: vec![[zero; 2]; usize::from(has_derivatives) * self.contraction.taped_turns],
        };
        let (mut values, mut columns) = (vec![0.0; *own_count], vec![zero; self.results.ncols()]);
        let tracked = if angles.tracked_count > 0 { &angles.own[..] } else { &[] };
        let mut by_angle = vec![zero; angles.shared.len() + tracked.len()];
        for (group, mut results) in self.results.axis_chunks_iter_mut(Axis(0), lanes).enumerate() {
            self.context.check_cancelled()?;
            let states = (self.first + group * lanes..).take(results.nrows());
            for (lane, state) in states.enumerate() {
                (self.own)(state, &mut values);
                for (vectors, &(index, factor)) in interpreter.own.iter_mut().zip(&angles.own) {
                    let numbers: &mut [f64] = cast_slice_mut(vectors);
                    [numbers[lane], numbers[lanes + lane]] = sin_cos(factor * values[index])?;
                }
            }
            interpreter.forward(layers);
            columns[0] = simd.mul_f64s(interpreter.slots[output.0 as usize], sign);
            if has_derivatives {
                interpreter.slots.fill(zero);
                interpreter.slots[output.0 as usize] = sign;
                interpreter.backward(layers, &mut by_angle);
                columns[1..].fill(zero);
                let shared_count = columns.len() - 1 - angles.tracked_count;
                let own =
                    tracked.iter().map(|&(index, factor)| (Some(shared_count + index), factor));
                for ((index, factor), &slope) in
                    angles.shared.iter().copied().chain(own).zip(&by_angle)
                {
                    if let Some(sum) = index.and_then(|index| columns.get_mut(1 + index)) {
                        *sum = simd.mul_add_e_f64s(simd.splat_f64s(factor), slope, *sum);
                    }
                }
            }
            let numbers: &[f64] = cast_slice(&columns);
            for (lane, mut row) in results.outer_iter_mut().enumerate() {
                for (result, vector) in row.iter_mut().zip(numbers.chunks_exact(lanes)) {
                    *result = vector[lane];
                }
            }
        }
        Ok(())
    }
}

struct Interpreter<'a, S: Simd> {
    simd: S,
    /// A power of two of them, so that a mask stands in for the check of an index.
    slots: Vec<S::f64s>,
    own: Vec<[S::f64s; 2]>,
    shared: &'a [[f64; 2]],
    /// The results of the turns whose derivative is taken; empty if none is wanted.
    tape: Vec<[S::f64s; 2]>,
}

impl<S: Simd> Interpreter<'_, S> {
    #[inline(always)]
    fn sin_cos(&self, source: Option<Source>) -> [S::f64s; 2] {
        let [sin, cos] = match source {
            Some(Source::Own(index) | Source::Tracked(index)) => return self.own[index],
            Some(Source::Shared(index)) => self.shared[index],
            None => [1.0; 2],
        };
        [self.simd.splat_f64s(sin), self.simd.splat_f64s(cos)]
    }

    #[inline(always)]
    fn forward(&mut self, layers: &[Layer]) {
        let (simd, mut taped) = (self.simd, 0);
        self.slots[ZERO as usize] = Zeroable::zeroed();
        self.slots[ONE as usize] = simd.splat_f64s(1.0);
        for Layer { source, turns } in layers {
            let (angle, slots) = (self.sin_cos(*source), &mut self.slots[..]);
            if matches!(source, Some(Source::Shared(_) | Source::Tracked(_)))
                && !self.tape.is_empty()
            {
                for (turn, entry) in turns.iter().zip(&mut self.tape[taped..]) {
                    *entry = rotate(simd, angle, slots, turn.from, turn.to);
                }
                taped += turns.len();
            } else {
                for turn in turns {
                    rotate(simd, angle, slots, turn.from, turn.to);
                }
            }
        }
    }

    /// Carries the derivatives by the values, which the slots now hold, back to the start.
    #[inline(always)]
    fn backward(&mut self, layers: &[Layer], derivatives: &mut [S::f64s]) {
        let (simd, zero, mut taped) = (self.simd, S::f64s::zeroed(), self.tape.len());
        derivatives.fill(zero);
        for Layer { source, turns } in layers.iter().rev() {
            let ([sin, cos], slots) = (self.sin_cos(*source), &mut self.slots[..]);
            let angle = [simd.neg_f64s(sin), cos];
            let index = match *source {
                Some(Source::Shared(index)) => index,
                Some(Source::Tracked(index)) => self.shared.len() + index,
                _ => {
                    for turn in turns.iter().rev() {
                        rotate(simd, angle, slots, turn.to, turn.from);
                    }
                    continue;
                }
            };
            taped -= turns.len();
            let (mut rising, mut falling) = (derivatives[index], zero);
            for (turn, &[a, b]) in turns.iter().zip(&self.tape[taped..][..turns.len()]).rev() {
                let [by_a, by_b] = read(slots, turn.to);
                rising = simd.mul_add_e_f64s(by_b, a, rising);
                falling = simd.mul_add_e_f64s(by_a, b, falling);
                rotate(simd, angle, slots, turn.to, turn.from);
            }
            derivatives[index] = simd.sub_f64s(rising, falling);
        }
    }
}

#[inline(always)]
fn read<V: Copy>(slots: &[V], at: [u32; 2]) -> [V; 2] {
    let mask = slots.len() - 1;
    [slots[at[0] as usize & mask], slots[at[1] as usize & mask]]
}

#[inline(always)]
fn rotate<S: Simd>(
    simd: S,
    [sin, cos]: [S::f64s; 2],
    slots: &mut [S::f64s],
    from: [u32; 2],
    to: [u32; 2],
) -> [S::f64s; 2] {
    let ([a, b], mask) = (read(slots, from), slots.len() - 1);
    let turned = [
        simd.negate_mul_add_e_f64s(sin, b, simd.mul_f64s(cos, a)),
        simd.mul_add_e_f64s(sin, a, simd.mul_f64s(cos, b)),
    ];
    slots[to[0] as usize & mask] = turned[0];
    slots[to[1] as usize & mask] = turned[1];
    turned
}
