//! Fidelities whose cost follows the qubits where two states differ, and not the length of the chain.
//!
//! With `r` repetitions, `U(y)^H U(x)` is the identity more than `r` qubits from any difference. So a
//! fidelity is a product over *clusters* of differences, which are more than `2r` qubits apart.
//!
//! The chain is also cut into *blocks*, where few rows have an entry. A row's entries form
//! *segments*, which end at the cuts that no entry is near. A fidelity is then that of each row with
//! the empty row, times a correction for each two segments that share a block. Rows have far fewer
//! distinct segments than entries, and each correction is computed once.

mod blocks;
mod clusters;
mod memo;
mod patterns;
mod segments;

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use qmal_runtime::{MemoryBudget, Task};
use rayon::prelude::*;

use self::blocks::Blocks;
use self::clusters::Clusters;
pub use self::memo::SparseMemo;
use self::patterns::Patterns;
use self::segments::{Lists, Segments};
use super::{Angles, Chain, Links};
use crate::Result;
use crate::error::require_finite;

/// A factor is raised to this, so that it has a logarithm.
const LEAST_FACTOR: f64 = 1e-300;
/// A fidelity whose logarithm is below this is 0, so that it never becomes a slow subnormal number.
const LEAST_LOGARITHM: f64 = -300.0;
/// The most corrections that are held at once; more would save little.
const MOST_CORRECTIONS: usize = 1 << 23;
/// The least pairs that one thread finishes.
const PAIRS_PER_JOB: usize = 512;

/// A qubit and the bits of its value; or, for [`Patterns`], a word's number and its 64 qubits.
type Entry = (u32, u64);

/// States of one [`Chain`] whose angles follow from sparse rows, from [`Chain::prepare_sparse`].
pub struct SparseStates<'a> {
    pairs: Pairs<'a>,
    rows: Lists<Entry>,
    segments: Segments,
    /// The logarithm of each segment's fidelity with the empty row.
    segment_logs: Vec<f64>,
    /// The same of each row; NaN if it has an entry near where a ring closes.
    row_logs: Vec<f64>,
}

/// How the fidelity of two lists of entries is computed.
enum Pairs<'a> {
    /// For entries that all have the value with these bits.
    Patterns(Patterns, u64),
    Clusters(Clusters<'a>),
}

/// The memory that a thread reuses from one pair to the next.
#[derive(Default)]
struct Scratch {
    patterns: patterns::Scratch,
    clusters: clusters::Scratch,
    joined: [Vec<Entry>; 2],
    /// For one row: from a [`LinkedSegments::history`] and the next meeting, the new history and the
    /// joint correction. Columns that are alike have the same.
    joint: HashMap<(u32, u32), (u32, f64)>,
}

/// The latest segments of a row and a column that are linked by the blocks which they share.
#[derive(Clone, Copy, Default)]
struct LinkedSegments {
    /// Where the first of them starts, and the block after the last that they share.
    start: u32,
    end: u32,
    /// Stands for these segments. For two it numbers their meeting, counting up; for more it counts down.
    history: u32,
    /// The logarithm of the pair's fidelity without these segments' corrections.
    log_before: f64,
}

impl Pairs<'_> {
    fn fidelity(&self, first: &[Entry], second: &[Entry], scratch: &mut Scratch) -> f64 {
        match self {
            Self::Patterns(patterns, _) => patterns.fidelity(first, second, &mut scratch.patterns),
            Self::Clusters(clusters) => clusters.fidelity(first, second, &mut scratch.clusters),
        }
    }

    fn log_fidelity(&self, first: &[Entry], second: &[Entry], scratch: &mut Scratch) -> f64 {
        self.fidelity(first, second, scratch).clamp(LEAST_FACTOR, 1.0).ln()
    }

    /// The entries in the form that [`Self::fidelity`] takes.
    fn encode(&self, lists: Lists<Entry>) -> Lists<Entry> {
        match self {
            Self::Patterns(..) => patterns::words(&lists),
            Self::Clusters(_) => lists,
        }
    }
}

impl Chain {
    /// Prepares a state for each of `rows`, which lists `(qubit, value)` by ascending qubit. Every
    /// other qubit has the value 0. `angles(value, next)` gives a qubit's angles from its own value
    /// and that of the next qubit.
    ///
    /// Time and memory follow the number of entries. The chain is cut to suit the first `guides` rows.
    /// A [`SparseMemo`] serves other states only if they have the same guides.
    ///
    /// ```
    /// use qmal_sim::chain::{Angles, Chain, Links};
    /// use qmal_sim::Context;
    ///
    /// let rows = [vec![(7, 0.3)], vec![(7, 0.3), (900_000_000, 0.2)]];
    /// let angles = |value, _| Angles { field: value, coupling: 0.7 };
    /// let states = Chain::new(1_000_000_000, 1, Links::Line)?.prepare_sparse(rows, 2, angles)?;
    ///
    /// let (mut fidelity, context) = ([0.0], Context::default());
    /// let task = context.task("pairs", 1);
    /// let (memo, budget) = (&mut Default::default(), context.budget());
    /// states.fidelities(&[0], Some(&[1]), &mut [&mut fidelity], memo, budget, &task)?;
    /// assert!((fidelity[0] - 0.2_f64.cos().powi(2)).abs() < 1e-12);
    /// # Ok::<(), qmal_sim::Error>(())
    /// ```
    pub fn prepare_sparse<'a>(
        self,
        rows: impl IntoIterator<Item: IntoIterator<Item = (usize, f64)>>,
        guides: usize,
        angles: impl Fn(f64, f64) -> Angles + Sync + 'a,
    ) -> Result<SparseStates<'a>> {
        let entry = |(qubit, value): (usize, f64)| {
            (u32::try_from(qubit).unwrap_or(u32::MAX), value.to_bits())
        };
        let mut lists = Lists::default();
        rows.into_iter().for_each(|row| lists.push(row.into_iter().map(entry)));
        SparseStates::new(Clusters::new(self, Box::new(angles)), lists, guides)
    }

    /// About the floating-point operations that [`SparseStates`] take to set up, and then for a pair
    /// that differs on this many qubits. `is_binary` says that all entries have one value.
    pub fn sparse_operations(self, differences: f64, is_binary: bool) -> (f64, f64) {
        if is_binary && Patterns::suit(self) {
            return (6e7, 600.0 + 100.0 * differences);
        }
        let per_qubit = Self { qubit_count: 1, links: self.open_links(), ..self };
        let contraction = 3.0 * (2 * self.reach() + 1) as f64 * per_qubit.operations_per_pair();
        (0.0, 600.0 + differences * (2000.0 + contraction))
    }

    /// How many qubits to either side a difference is felt.
    fn reach(self) -> usize {
        if self.links == Links::None { 0 } else { self.repetitions }
    }

    /// The links of a stretch of this chain.
    fn open_links(self) -> Links {
        if self.links == Links::Ring { Links::Line } else { self.links }
    }
}

impl<'a> SparseStates<'a> {
    fn new(clusters: Clusters<'a>, rows: Lists<Entry>, guides: usize) -> Result<Self> {
        let chain = clusters.chain;
        let (width, reach) = (chain.qubit_count, chain.reach());
        let limit = width.min(u32::MAX as usize);
        let is_ordered = |row: &[Entry]| {
            row.is_sorted_by(|left, right| left.0 < right.0)
                && row.last().is_none_or(|last| (last.0 as usize) < limit)
        };
        if let Some(row) = rows.iter().position(|row| !is_ordered(row)) {
            return Err(crate::Error::ChainRow { row, limit });
        }
        let shared_value = (rows.items.first().map(|entry| entry.1))
            .filter(|&value| Patterns::suit(chain) && rows.items.iter().all(|e| e.1 == value));
        let pairs = match shared_value {
            Some(value) => Pairs::Patterns(Patterns::new(&clusters, f64::from_bits(value)), value),
            None => Pairs::Clusters(clusters),
        };

        let mut segments = Segments::new(&rows, guides, reach);
        segments.entries = pairs.encode(segments.entries);
        let segment_logs: Vec<_> = (0..segments.spans.len())
            .into_par_iter()
            .map_init(Scratch::default, |scratch, segment| {
                pairs.log_fidelity(segments.entries.get(segment), &[], scratch)
            })
            .collect();
        let wraps =
            |&(qubit, _): &Entry| !(reach..width.saturating_sub(reach)).contains(&(qubit as usize));
        let row_log = |(entries, own): (&[Entry], &[u32])| {
            if chain.links == Links::Ring && entries.iter().any(wraps) {
                return f64::NAN;
            }
            own.iter().map(|&segment| segment_logs[segment as usize]).sum()
        };
        let row_logs = rows.iter().zip(segments.of_rows.iter()).map(row_log).collect();
        Ok(Self { rows: pairs.encode(rows), pairs, segments, segment_logs, row_logs })
    }

    /// Sets `output[i][j]` to the fidelity of the states `rows[i]` and `columns[j]`, and advances
    /// `task` by one for each pair. Without `columns` they are the rows, and `j` stops at `i`.
    ///
    /// Fidelities below 1e-130 may come out as 0. The other states can change the last digits.
    /// Panics if a state or a place in `output` does not exist, as indexing does.
    pub fn fidelities(
        &self,
        rows: &[usize],
        columns: Option<&[usize]>,
        output: &mut [&mut [f64]],
        memo: &mut SparseMemo,
        budget: MemoryBudget,
        task: &Task<'_>,
    ) -> Result<()> {
        let part = Part::new(self, rows, columns);
        let most = MOST_CORRECTIONS.min(budget.as_bytes() / 2 / size_of::<f64>());
        let remembers = columns.is_some_and(|columns| memo.adopt(self, columns));
        let entries = |segment: u32| self.segments.entries.get(segment as usize);
        let rows_per_job = PAIRS_PER_JOB.div_ceil(part.columns.len().max(1));
        let mut top = 0;
        while top < rows.len() {
            let (bottom, last_rows) = part.band(top, most);
            let corrections = (last_rows.into_par_iter())
                .map_init(Scratch::default, |scratch, (segment, last_row)| {
                    task.advance(0)?;
                    let known = remembers.then(|| memo.get(entries(segment))).flatten();
                    let compute = || part.corrections(segment, last_row, scratch).into();
                    Ok((segment, known.unwrap_or_else(compute)))
                })
                .collect::<Result<HashMap<_, _>>>()?;
            for (&segment, corrections) in corrections.iter().filter(|_| remembers) {
                memo.keep(entries(segment), corrections, budget);
            }
            let band =
                output[top..bottom].par_iter_mut().zip(top..bottom).with_min_len(rows_per_job);
            band.try_for_each_init(Default::default, |(scratch, meetings), (output, row)| {
                let output = &mut output[..part.length(row)];
                part.add_logs(row, &corrections, output, meetings, scratch);
                part.finish(row, output, scratch)?;
                Result::<()>::Ok(task.advance(output.len())?)
            })?;
            top = bottom;
        }
        Ok(())
    }
}

/// The pairs of one call to [`SparseStates::fidelities`]. Rows and columns count within it.
struct Part<'a> {
    states: &'a SparseStates<'a>,
    rows: &'a [usize],
    columns: &'a [usize],
    is_triangle: bool,
    column_logs: Vec<f64>,
    blocks: Blocks,
}

impl<'a> Part<'a> {
    fn new(states: &'a SparseStates<'a>, rows: &'a [usize], columns: Option<&'a [usize]>) -> Self {
        let (is_triangle, columns) = (columns.is_none(), columns.unwrap_or(rows));
        let column_logs = columns.iter().map(|&state| states.row_logs[state]).collect();
        let blocks = Blocks::new(&states.segments, rows, columns);
        Self { states, rows, columns, is_triangle, column_logs, blocks }
    }

    /// The number of columns that a row needs.
    fn length(&self, row: usize) -> usize {
        if self.is_triangle { row + 1 } else { self.columns.len() }
    }

    fn segments_of(&self, row: usize) -> &'a [u32] {
        self.states.segments.of_rows.get(self.rows[row])
    }

    /// The end of the rows from `top` that have about `most` corrections, and each of their segments
    /// with the last row that has it.
    fn band(&self, top: usize, most: usize) -> (usize, HashMap<u32, usize>) {
        let (mut bottom, mut corrections, mut last_rows) = (top, 0, HashMap::new());
        while bottom < self.rows.len() && corrections <= most {
            for &segment in self.segments_of(bottom) {
                if last_rows.insert(segment, bottom).is_none() {
                    let blocks = self.states.segments.blocks(segment);
                    corrections += blocks.map(|at| self.blocks.segments(at).len()).sum::<usize>();
                }
            }
            bottom += 1;
        }
        (bottom, last_rows)
    }

    /// For each block of `segment`, and each of the columns' segments there, what their meeting adds
    /// to the logarithm of a fidelity. It counts in the first block that they share.
    fn corrections(&self, segment: u32, last_row: usize, scratch: &mut Scratch) -> Vec<f64> {
        let SparseStates { pairs, segments, segment_logs, .. } = self.states;
        let own = segment as usize;
        let (blocks, mut corrections) = (segments.blocks(segment), Vec::new());
        for block in blocks.clone() {
            for &(other, first_column) in self.blocks.segments(block) {
                let other = other as usize;
                let is_needed = (first_column as usize) < self.length(last_row)
                    && block == blocks.start.max(segments.spans[other].start);
                let (first, second) = (segments.entries.get(own), segments.entries.get(other));
                let apart = segment_logs[own] + segment_logs[other];
                corrections.push(match is_needed {
                    true => pairs.log_fidelity(first, second, scratch) - apart,
                    false => 0.0,
                });
            }
        }
        corrections
    }

    /// Writes the logarithms of a row's fidelities.
    fn add_logs(
        &self,
        row: usize,
        corrections: &HashMap<u32, Arc<[f64]>>,
        output: &mut [f64],
        meetings: &mut Vec<LinkedSegments>,
        scratch: &mut Scratch,
    ) {
        let own_log = self.states.row_logs[self.rows[row]];
        output.iter_mut().zip(&self.column_logs).for_each(|(log, other)| *log = own_log + other);
        meetings.clear();
        meetings.resize(output.len(), LinkedSegments::default());
        scratch.joint.clear();
        let mut earlier_meetings = 0;
        for &segment in self.segments_of(row) {
            let (blocks, mut corrections) =
                (self.states.segments.blocks(segment), &corrections[&segment][..]);
            for block in blocks.clone() {
                for posting in self.blocks.postings(block) {
                    let column = posting.column as usize;
                    let Some(log) = output.get_mut(column) else { break };
                    let (meeting, start) =
                        (&mut meetings[column], posting.first_block.min(blocks.start));
                    let number = earlier_meetings + posting.segment;
                    if meeting.end <= start {
                        (meeting.start, meeting.history, meeting.log_before) =
                            (start, number, *log);
                        *log += corrections[posting.segment as usize];
                    } else if block == posting.first_block.max(blocks.start) {
                        // A segment meets a second one, so corrections no longer add up.
                        let (key, linked) = ((meeting.history, number), meeting.start..block + 1);
                        let (history, correction) = match scratch.joint.get(&key) {
                            Some(&known) => known,
                            None => {
                                let correction =
                                    self.joint_correction(row, column, &linked, scratch);
                                let found = (u32::MAX - scratch.joint.len() as u32, correction);
                                *scratch.joint.entry(key).or_insert(found)
                            }
                        };
                        (meeting.history, *log) = (history, meeting.log_before + correction);
                    }
                    meeting.end = block + 1;
                }
                let count = self.blocks.segments(block).len();
                (corrections, earlier_meetings) =
                    (&corrections[count..], earlier_meetings + count as u32);
            }
        }
    }

    /// The correction of all segments that a row and a column have in `blocks`, taken together.
    #[inline(never)]
    fn joint_correction(
        &self,
        row: usize,
        column: usize,
        blocks: &Range<u32>,
        scratch: &mut Scratch,
    ) -> f64 {
        let SparseStates { pairs, segments, segment_logs, .. } = self.states;
        let (own, others) = (
            segments.within(self.rows[row], blocks),
            segments.within(self.columns[column], blocks),
        );
        let [mut first, mut second] = std::mem::take(&mut scratch.joined);
        segments.join(own, &mut first);
        segments.join(others, &mut second);
        let together = pairs.log_fidelity(&first, &second, scratch);
        scratch.joined = [first, second];
        together - own.iter().chain(others).map(|&at| segment_logs[at as usize]).sum::<f64>()
    }

    /// Turns logarithms into fidelities, and computes from the whole rows those that are NaN.
    fn finish(&self, row: usize, output: &mut [f64], scratch: &mut Scratch) -> Result<()> {
        let SparseStates { pairs, rows, .. } = self.states;
        for (value, &column) in output.iter_mut().zip(self.columns) {
            if value.is_nan() {
                let fidelity = pairs.fidelity(rows.get(self.rows[row]), rows.get(column), scratch);
                require_finite("an angle", fidelity)?;
                *value = fidelity.min(1.0);
            } else {
                *value = if *value < LEAST_LOGARITHM { 0.0 } else { value.exp().min(1.0) };
            }
        }
        Ok(())
    }
}
