//! The methods whose cost follows a row's features, and not the number of qubits.

use ndarray::{ArrayViewMut2, Axis};
use qmal_core::{Context, Features, MemoryBudget, Result, Row};
use qmal_learn::svm::GramParts;
use qmal_runtime::Task;
use qmal_sim::chain::{Chain, SparseStates};
use rayon::prelude::*;

use super::accelerator::Place;
use super::chain::SITE_OPERATIONS;
use super::tiles::{Backend, Rows, Shape};
use crate::kernel::counts::{Counts, Ones};
use crate::map::{Pairwise, TwoValues};
use crate::{FeatureMap, KernelCache, Method};

/// Below this width a whole chain, or a statevector, costs about as little.
const LEAST_SPARSE_WIDTH: usize = 16;
/// What preparing one feature of a row costs, in the operations of a matrix product.
const ENTRY_OPERATIONS: f64 = 1500.0;
/// The most rows on which the share of differing features is estimated.
const SAMPLE: usize = 64;
/// The columns of a block that are computed as rows at a time.
const TURNED_ROWS: usize = 256;
/// The least rows whose features one thread lists.
const ROWS_PER_JOB: usize = 256;
/// The least values that one thread turns back.
const VALUES_PER_JOB: usize = 1 << 15;

pub(super) enum Shortcut<'a> {
    Counts(Counts),
    /// The chain, contracted only where two rows differ.
    Differences(Pairwise<'a>, Chain, KernelCache),
}

impl<'a> Shortcut<'a> {
    /// The short cut that `method` allows for a matrix of the rows of `sides`, if one is quickest.
    pub(super) fn choose(
        map: Pairwise<'a>,
        (method, cache): (Method, &KernelCache),
        sides: &[&Features],
        shape: Shape,
    ) -> Option<Self> {
        let allows = |wanted| method == wanted || method == Method::Automatic;
        if let Some(counts) =
            allows(Method::Counts).then(|| Counts::new(map, sides, cache)).flatten()
        {
            return Some(Self::Counts(counts));
        }
        let chain = map.chain().filter(|_| allows(Method::Chain))?;
        is_sparse_quicker(map, chain, sides, shape)
            .then(|| Self::Differences(map, chain, cache.clone()))
    }

    /// Whether `method` allows one that serves this map at any width, if the rows suit it.
    pub(super) fn may_serve(map: Pairwise<'_>, method: Method) -> bool {
        match method {
            Method::Automatic => Counts::suit(map) || map.chain().is_some(),
            Method::Counts => Counts::suit(map),
            Method::Chain => map.chain().is_some(),
            Method::States | Method::Halves | Method::Mps => false,
        }
    }

    pub(super) fn method(&self) -> Method {
        match self {
            Self::Counts(_) => Method::Counts,
            Self::Differences(..) => Method::Chain,
        }
    }

    /// Prepares `rows` for any part of their Gram matrix, with a cache of its own.
    pub(super) fn on_demand(mut self, rows: &Features) -> Result<Prepared<'a>> {
        if let Self::Differences(.., cache) = &mut self {
            *cache = KernelCache::default();
        }
        self.prepare(rows.rows(), rows.nrows())
    }

    /// The first `guides` of `rows` are those that later matrices are likely to have too.
    fn prepare<'r>(
        &self,
        rows: impl Iterator<Item = Row<'r>>,
        guides: usize,
    ) -> Result<Prepared<'a>> {
        Ok(match *self {
            Self::Counts(ref counts) => Prepared::Counts(counts.clone(), counts.ones(rows)),
            Self::Differences(map, chain, ref cache) => {
                let angles = move |feature, next| map.chain_angles(feature, next);
                let rows = Vec::from_iter(rows).into_par_iter().with_min_len(ROWS_PER_JOB);
                let entries: Vec<Vec<_>> = rows.map(|row| map.entries(row).collect()).collect();
                let states = chain.prepare_sparse(entries, guides, angles);
                Prepared::Differences(Box::new(states?), map, cache.clone())
            }
        })
    }
}

fn is_sparse_quicker(map: Pairwise<'_>, chain: Chain, sides: &[&Features], shape: Shape) -> bool {
    let width = map.qubit_count as f64;
    if width * map.word_counts.iter().sum::<f64>() > FeatureMap::MAX_TERMS as f64 {
        return true;
    }
    if map.qubit_count < LEAST_SPARSE_WIDTH {
        return false;
    }
    let mean_entries = |side: &&Features| {
        let sample = (0..side.nrows()).step_by(side.nrows().div_ceil(SAMPLE).max(1));
        let count = sample.len().max(1) as f64;
        sample.map(|row| side.row(row).non_zeros().count()).sum::<usize>() as f64 / count
    };
    let entries = sides.iter().map(mean_entries).sum::<f64>() / sides.len() as f64;
    let is_binary = map.map.feature_scales.is_empty()
        && TwoValues::of(sides).is_ok_and(|values| values.low == 0.0);
    // Two features that are both present agree only if there are two values.
    let both = entries * entries / width;
    let differences = 2.0 * entries - if is_binary { 2.0 * both } else { both };
    let (setting_up, per_pair) = chain.sparse_operations(differences, is_binary);
    let (pairs, states) = (shape.pairs() as f64, shape.states() as f64);
    setting_up + pairs * per_pair + states * (per_pair + entries * ENTRY_OPERATIONS)
        < pairs * chain.operations_per_pair() + states * width * SITE_OPERATIONS
}

pub(super) enum Prepared<'a> {
    Counts(Counts, Ones),
    Differences(Box<SparseStates<'a>>, Pairwise<'a>, KernelCache),
}

impl Prepared<'_> {
    /// Without `columns` they are the rows, and each row of `out` ends at the diagonal.
    fn fidelities(
        &self,
        rows: &[usize],
        columns: Option<&[usize]>,
        out: &mut [&mut [f64]],
        budget: MemoryBudget,
        task: &Task<'_>,
    ) -> Result<()> {
        match self {
            Self::Counts(counts, ones) => {
                counts.fidelities(ones.part(rows, columns.unwrap_or(rows)), out, budget, task)
            }
            Self::Differences(states, map, cache) => Ok(cache.with_memo(*map, |memo| {
                states.fidelities(rows, columns, out, memo, budget, task)
            })?),
        }
    }
}

impl GramParts for Prepared<'_> {
    fn fill(
        &self,
        rows: &[usize],
        columns: &[usize],
        out: &mut [&mut [f64]],
        context: &Context,
    ) -> Result<()> {
        let task = context.task("quantum kernel", rows.len() * columns.len());
        let method = if matches!(self, Self::Counts(..)) { Method::Counts } else { Method::Chain };
        Place::of_shortcut(method).record(rows.len() * columns.len(), context);
        self.fidelities(rows, Some(columns), out, context.budget(), &task)
    }
}

pub(super) struct ShortcutBackend<'a>(pub(super) Shortcut<'a>, pub(super) MemoryBudget);

impl Backend for ShortcutBackend<'_> {
    fn method(&self) -> Method {
        self.0.method()
    }

    /// A short cut has been chosen already, so this only favours large tiles.
    fn operations(&self, tile: Shape) -> Option<f64> {
        Some(tile.states() as f64)
    }

    fn fill(
        &self,
        rows: Rows<'_>,
        columns: Option<Rows<'_>>,
        mut output: ArrayViewMut2<'_, f64>,
        task: &Task<'_>,
    ) -> Result<()> {
        let prepared = self
            .0
            .prepare(rows.iter().chain(columns.into_iter().flat_map(Rows::iter)), rows.len())?;
        let all = Vec::from_iter(0..Shape::of(rows, columns).states());
        let (down, across) = all.split_at(rows.len());
        if columns.is_some() && matches!(prepared, Prepared::Differences(..)) {
            // A model's support vectors are the rows of each block, and the memo keeps to columns.
            let mut turned = vec![0.0; TURNED_ROWS.min(across.len()) * down.len()];
            let bands = output.axis_chunks_iter_mut(Axis(1), TURNED_ROWS);
            for (across, mut output) in across.chunks(TURNED_ROWS).zip(bands) {
                let mut out = Vec::from_iter(turned.chunks_mut(down.len()).take(across.len()));
                prepared.fidelities(across, Some(down), &mut out, self.1, task)?;
                let rows = output.outer_iter_mut().into_par_iter().enumerate();
                rows.with_min_len(VALUES_PER_JOB / across.len()).for_each(|(at, mut row)| {
                    row.iter_mut().zip(&out).for_each(|(value, turned)| *value = turned[at]);
                });
            }
            return Ok(());
        }
        let out = output.outer_iter_mut().filter_map(|row| row.into_slice()).enumerate();
        let mut out = Vec::from_iter(
            out.map(|(at, row)| if columns.is_some() { row } else { &mut row[..=at] }),
        );
        prepared.fidelities(down, columns.map(|_| across), &mut out, self.1, task)
    }
}
