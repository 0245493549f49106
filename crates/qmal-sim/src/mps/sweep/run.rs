//! The compiled contraction, run on many states at once.

use ndarray::{Array2, ArrayViewMut2, Axis};
use qmal_runtime::Buffer;
use rayon::prelude::*;

use super::Source;
use super::steps::Angles;
use crate::error::require_finite;
use crate::kernels::{SweepJob, Turn, TurnProgram, Turns, kernels_for};
use crate::{Context, Error, Real, Result};

/// The widest vector.
const VECTOR_BYTES: usize = 64;
/// Fewer plane rotations than this take less time than waking a thread.
const TURNS_PER_PIECE: usize = 1 << 14;
/// Below this many bytes the allocator reuses an earlier tape, which is cheaper than any new page.
const HUGE_PAGES_FROM: usize = 16 << 20;

/// The plane rotations of one gate. Without a source, cosine and sine are both 1, which copies a
/// value.
#[derive(Clone, Debug)]
pub(super) struct Layer {
    pub(super) source: Option<Source>,
    pub(super) turns: Vec<Turn>,
}

/// The memory of one thread, which remembers the results of `taped_turns` for the backward sweep.
pub(super) fn bytes(slots: u128, taped_turns: u128) -> u128 {
    2 * (slots + taped_turns) * VECTOR_BYTES as u128
}

/// A compiled [`Sweep`](super::Sweep).
#[derive(Clone, Debug)]
pub struct Contraction {
    /// Its angles are the shared ones, then the own ones, and last that of a copy.
    program: TurnProgram,
    /// The expectation is this times the program's result.
    sign: f64,
    angles: Angles,
    own_count: usize,
    shared_count: usize,
}

/// Given a state's number, sets the values that are its own.
pub type OwnAngles<'a> = dyn Fn(usize, &mut [f64]) + Sync + 'a;

/// States of which each joins some own values with one of several sets of shared ones.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// For each state, the number that `own` is given and a position in `shared`. Neighbours with
    /// the same number take its sines once.
    pub states: &'a [(usize, usize)],
    /// Sets own values.
    pub own: &'a OwnAngles<'a>,
    /// The sets of shared values, which are equally long.
    pub shared: &'a [&'a [f64]],
    /// Whether derivatives are taken too.
    pub with_gradients: bool,
}

impl Contraction {
    pub(super) fn new(layers: Vec<Layer>, (output, sign): (u32, f64), angles: Angles) -> Self {
        let (shared, own) = (angles.shared.len(), angles.own.len());
        let gate = |Layer { source, turns }| {
            let (angle, is_taped) = match source {
                Some(Source::Shared(at)) => (at, true),
                Some(Source::Tracked(at)) => (shared + at, true),
                Some(Source::Own(at)) => (shared + at, false),
                None => (shared + own, false),
            };
            Turns { angle, is_taped, turns }
        };
        let program = TurnProgram::new(layers.into_iter().map(gate).collect(), output);
        let count = |last: Option<usize>| last.map_or(0, |last| last.saturating_add(1));
        let own_count = count(angles.own.iter().map(|angle| angle.0).max());
        let shared_count = count(angles.shared.iter().filter_map(|angle| angle.0).max());
        Self { program, sign, angles, own_count, shared_count }
    }

    /// The plane rotations that one state takes. A gradient takes twice as many.
    pub fn turns(&self) -> usize {
        self.program.turn_counts().0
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
        let states = &Vec::from_iter((0..count).map(|state| (state, 0)));
        let batch = Batch { states, own, shared: &[shared], with_gradients: false };
        Ok(self.run::<f64>(batch, context)?.column(0).to_vec())
    }

    /// A row for each state, which starts with its expectation. With gradients, the derivative by each
    /// shared value follows, and then that by each own value up to the last [tracked](Source::Tracked)
    /// one, or 0 if it is not tracked.
    ///
    /// In `f32` it is twice as quick, and good to about six digits. Panics if a state names a set that
    /// does not exist, as indexing does.
    pub fn run<T: Real>(&self, batch: Batch<'_>, context: &Context) -> Result<Array2<f64>> {
        let given = batch.shared.first().map_or(self.shared_count, |set| set.len());
        let expected = given.max(self.shared_count);
        let sines = |set: &&[f64]| {
            if set.len() != expected {
                return Err(Error::ParameterCount { expected, found: set.len() });
            }
            let angle =
                |&(index, factor): &(Option<usize>, f64)| factor * index.map_or(1.0, |at| set[at]);
            self.angles.shared.iter().map(angle).map(sin_cos).collect()
        };
        let shared = batch.shared.iter().map(sines).collect::<Result<Vec<Vec<[T; 2]>>>>()?;
        let derivatives = usize::from(batch.with_gradients) * (given + self.angles.tracked_count);
        let mut results = Array2::zeros((batch.states.len(), 1 + derivatives));

        let (turns, taped) = self.program.turn_counts();
        let taped = usize::from(batch.with_gradients) * taped;
        let each = bytes(self.program.slot_count() as u128, taped as u128) as usize;
        let worthwhile = batch.states.len().saturating_mul(turns) / TURNS_PER_PIECE;
        let pieces = (context.budget().as_bytes() / each).min(worthwhile);
        let pieces = pieces.clamp(1, 2 * rayon::current_num_threads());
        let lanes = kernels_for::<T>(usize::MAX).lanes();
        let length = results.nrows().div_ceil(pieces).max(1).next_multiple_of(lanes);
        let pieces = batch.states.chunks(length).zip(results.axis_chunks_iter_mut(Axis(0), length));
        Vec::from_iter(pieces).into_par_iter().try_for_each(|(states, results)| {
            self.run_piece(Batch { states, ..batch }, &shared, taped, results, context)
        })?;
        Ok(results)
    }

    /// Runs the states of one thread, as many at a time as a vector has lanes.
    fn run_piece<T: Real>(
        &self,
        batch: Batch<'_>,
        shared: &[Vec<[T; 2]>],
        taped: usize,
        mut results: ArrayViewMut2<'_, f64>,
        context: &Context,
    ) -> Result<()> {
        let Self { program, sign, angles, .. } = self;
        let kernels = kernels_for::<T>(usize::MAX);
        let (lanes, angle_count) = (kernels.lanes(), angles.shared.len() + angles.own.len() + 1);
        let vectors = |count| Buffer::zeroed_with_huge_pages_from(HUGE_PAGES_FROM, count * lanes);
        let [mut sines, mut slots, mut tape, mut found] =
            [2 * angle_count, program.slot_count(), 2 * taped, 1 + angle_count].map(vectors);
        let (mut values, mut own, mut latest) = (vec![0.0; self.own_count], Vec::new(), None);

        // The column of the derivative by each angle, if it has one, and the factor on it.
        let first_own = results.ncols().saturating_sub(angles.tracked_count);
        let of_shared = angles.shared.iter().map(|&(at, factor)| (at.map(|at| 1 + at), factor));
        let is_tracked = |at: &usize| *at < angles.tracked_count;
        let of_own = (angles.own.iter())
            .map(|&(at, factor)| (Some(at).filter(is_tracked).map(|at| first_own + at), factor));
        let columns = Vec::from_iter(of_shared.chain(of_own).take_while(|_| taped > 0));

        for (states, mut results) in
            batch.states.chunks(lanes).zip(results.axis_chunks_iter_mut(Axis(0), lanes))
        {
            context.check_cancelled()?;
            for (lane, &(number, set)) in states.iter().enumerate() {
                if latest.replace(number) != Some(number) {
                    (batch.own)(number, &mut values);
                    let of_own =
                        angles.own.iter().map(|&(at, factor)| sin_cos(factor * values[at]));
                    own = of_own.chain([Ok([T::one(); 2])]).collect::<Result<_>>()?;
                }
                let (of_shared, of_own) = sines.split_at_mut(2 * lanes * angles.shared.len());
                for (vectors, pairs) in [(of_shared, &shared[set]), (of_own, &own)] {
                    for (vectors, pair) in vectors.chunks_exact_mut(2 * lanes).zip(pairs) {
                        [vectors[lane], vectors[lanes + lane]] = *pair;
                    }
                }
            }
            let (slots, tape) = (&mut *slots, &mut *tape);
            kernels.sweep(SweepJob { program, angles: &sines, slots, tape, results: &mut found });
            for (lane, mut row) in results.outer_iter_mut().enumerate() {
                let number = |at: usize| sign * found[at * lanes + lane].into();
                row[0] = number(0);
                for (angle, &(column, factor)) in columns.iter().enumerate() {
                    if let Some(column) = column {
                        row[column] += factor * number(1 + angle);
                    }
                }
            }
        }
        Ok(())
    }
}

fn sin_cos<T: Real>(angle: f64) -> Result<[T; 2]> {
    require_finite("an angle", angle)?;
    Ok(<[f64; 2]>::from(angle.sin_cos()).map(T::from_f64))
}
