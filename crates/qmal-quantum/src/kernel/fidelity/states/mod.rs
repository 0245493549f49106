//! Tiles as matrix products of statevectors, one slice of the amplitudes at a time.

mod overlaps;
mod partial;

use std::ops::Range;

use ndarray::{ArrayViewMut2, Axis, s};
use qmal_core::{Error, MemoryBudget, Result, Row};
use qmal_runtime::Task;
use qmal_sim::Buffer;
use rayon::prelude::*;

use self::overlaps::{Overlaps, PLANES, Side};
use self::partial::PartialSimulator;
use super::tiles::{Backend, Rows, Shape};
use crate::Method;
use crate::map::{Encoding, PauliEncoding, Simulator};

/// The amplitudes that are multiplied between two reports of progress.
const STEP: usize = 1 << 14;
/// Numbers added to each stored row, so that the rows do not all fall into the same cache sets.
const PADDING: usize = 8;
/// What the first touch of a byte costs, in the operations of a matrix product.
const PAGE_OPERATIONS: f64 = 60.0;
/// The simulators may take one part in this many of the memory, if that is enough for one.
const SIMULATOR_SHARE: usize = 16;

pub(super) struct StateBackend<'a> {
    encoding: &'a Encoding<'a>,
    memory: MemoryBudget,
    /// The map, if a slice can be had without the rest of its state.
    sliced: Option<&'a PauliEncoding<'a>>,
}

/// How a tile is computed. It does not depend on the number of threads.
#[derive(Clone, Copy)]
struct Slicing<'a> {
    /// The amplitudes of each state that are held at once.
    length: usize,
    source: Source<'a>,
    /// The most simulators that there is memory for.
    simulators: usize,
    operations: f64,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    /// Each state is simulated whole, again for every slice.
    Whole,
    /// Only the slice is simulated, which spans this many qubits.
    Partial(&'a PauliEncoding<'a>, usize),
}

impl<'a> StateBackend<'a> {
    /// `memory` must hold one [`Simulator`].
    pub(super) fn new(encoding: &'a Encoding<'a>, memory: MemoryBudget) -> Self {
        let sliced = encoding.as_paulis().filter(|paulis| PartialSimulator::suits(paulis));
        Self { encoding, memory, sliced }
    }

    fn quickest_slicing(&self, tile: Shape) -> Option<Slicing<'a>> {
        let partial = |span| Some(Source::Partial(self.sliced?, span));
        let sources = (1..self.encoding.qubit_count()).filter_map(partial).chain([Source::Whole]);
        let slicings = sources.filter_map(|source| self.slicing(tile, source));
        slicings.min_by(|left, right| left.operations.total_cmp(&right.operations))
    }

    fn slicing(&self, tile: Shape, source: Source<'a>) -> Option<Slicing<'a>> {
        let (encoding, dimension) = (self.encoding, 1_usize << self.encoding.qubit_count());
        let (simulator_bytes, simulation) = match source {
            Source::Whole => (Simulator::bytes(encoding) as usize, Simulator::operations(encoding)),
            Source::Partial(paulis, span) => PartialSimulator::needs(paulis, span),
        };
        let simulators = (self.memory.as_bytes() / SIMULATOR_SHARE / simulator_bytes).max(1);
        let taken = simulators * simulator_bytes + Overlaps::bytes(tile);
        let numbers = self.memory.as_bytes().checked_sub(taken)? / size_of::<f64>() / tile.states();
        let longest = Some(numbers.saturating_sub(PADDING) / PLANES).filter(|&most| most > 0)?;
        let length = match source {
            Source::Whole => dimension.div_ceil(dimension.div_ceil(longest)),
            Source::Partial(_, span) => Some(1 << span).filter(|&length| length <= longest)?,
        };
        let per_state = dimension.div_ceil(length) as f64 * simulation
            + (length * PLANES * size_of::<f64>()) as f64 * PAGE_OPERATIONS;
        let products = Overlaps::operations(tile) * dimension as f64;
        let operations = tile.states() as f64 * per_state + products;
        Some(Slicing { length, source, simulators, operations })
    }

    /// Stores the `slice` of each of `rows`' states in a row of `stored`.
    fn simulate(
        &self,
        slicing: Slicing<'a>,
        slice: Range<usize>,
        rows: &[(Row<'_>, Side)],
        stored: &mut ArrayViewMut2<'_, f64>,
        task: &Task<'_>,
    ) -> Result<()> {
        let share = rows.len().div_ceil(slicing.simulators.min(rayon::current_num_threads()));
        let shares = stored.axis_chunks_iter_mut(Axis(0), share).into_par_iter();
        shares.zip(rows.par_chunks(share)).try_for_each(|(mut stored, rows)| {
            let mut jobs = rows.iter().zip(stored.rows_mut());
            match slicing.source {
                Source::Whole => {
                    let mut simulator = Simulator::new(self.encoding, self.memory)?;
                    jobs.try_for_each(|(&(row, side), planes)| {
                        let (re, im) = simulator.run(row)?.planes();
                        side.store(&re[slice.clone()], &im[slice.clone()], planes);
                        Ok(task.advance(0)?)
                    })
                }
                Source::Partial(paulis, span) => {
                    let mut simulator = PartialSimulator::new(paulis, span, self.memory)?;
                    jobs.try_for_each(|(&(row, side), planes)| {
                        let (re, im) = simulator.run(row, slice.start >> span)?.planes();
                        side.store(re, im, planes);
                        Ok(task.advance(0)?)
                    })
                }
            }
        })
    }
}

impl Backend for StateBackend<'_> {
    fn method(&self) -> Method {
        Method::States
    }

    fn operations(&self, tile: Shape) -> Option<f64> {
        Some(self.quickest_slicing(tile)?.operations)
    }

    fn fill(
        &self,
        rows: Rows<'_>,
        columns: Option<Rows<'_>>,
        output: ArrayViewMut2<'_, f64>,
        task: &Task<'_>,
    ) -> Result<()> {
        let (tile, dimension) = (Shape::of(rows, columns), 1_usize << self.encoding.qubit_count());
        let slicing = self.quickest_slicing(tile).expect("tiles are no larger than one that fits");
        let mut all: Vec<_> = rows.iter().map(|row| (row, Side::Row)).collect();
        all.extend(columns.into_iter().flat_map(Rows::iter).map(|row| (row, Side::Column)));

        let size = (all.len(), PLANES * slicing.length + PADDING);
        let mut buffer = Buffer::zeroed(size.0 * size.1);
        let mut stored = ArrayViewMut2::from_shape(size, &mut buffer).map_err(Error::other)?;
        let mut overlaps = Overlaps::new(tile, output);
        let pairs_by =
            |done: usize| (tile.pairs() as u128 * done as u128 / dimension as u128) as usize;
        for slice in pieces(0..dimension, slicing.length) {
            self.simulate(slicing, slice.clone(), &all, &mut stored, task)?;
            for step in pieces(slice.clone(), STEP) {
                let planes = std::array::from_fn(|plane| {
                    let start = plane * slice.len() + step.start - slice.start;
                    stored.slice(s![.., start..start + step.len()])
                });
                overlaps.add(planes)?;
                task.advance(pairs_by(step.end) - pairs_by(step.start))?;
            }
        }
        overlaps.finish();
        Ok(())
    }
}

fn pieces(whole: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    whole.clone().step_by(length).map(move |start| start..whole.end.min(start + length))
}
