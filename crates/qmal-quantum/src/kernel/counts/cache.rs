//! What a kernel keeps from one matrix to the next.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use qmal_core::{Features, MemoryBudget, Result};
use qmal_runtime::Task;
use qmal_sim::chain::SparseMemo;
use rayon::prelude::*;

use super::sectors::Sectors;
use super::state::{Layers, State};
use crate::FeatureMap;
use crate::map::Pairwise;

/// By pair of weights, the fidelity for each number of shared ones.
type Fidelities = BTreeMap<(usize, usize), Arc<[f64]>>;

/// What a kernel has computed and will need again: the tables of [`Method::Counts`](crate::Method),
/// what the chain of sparse rows has found against a model's support vectors, or their projections.
///
/// Leave it at its default. It changes no value, is not saved, and equals every other. Clones share
/// it, and it empties itself when the map, the scale or the width changes.
#[derive(Clone, Default)]
pub struct KernelCache {
    tables: Arc<Mutex<Option<Arc<Tables>>>>,
    chain: Arc<Mutex<Option<(Key, SparseMemo)>>>,
    projections: Arc<Mutex<Option<Projected>>>,
}

/// The map, the width and the scale.
type Key = (FeatureMap, usize, f64);

/// Some rows, and their projections.
type Projected = (Key, Features, Features);

impl KernelCache {
    /// Lends the chain's memo to `work`. A call that comes meanwhile starts one of its own.
    pub(in crate::kernel) fn with_memo<T>(
        &self,
        map: Pairwise<'_>,
        work: impl FnOnce(&mut SparseMemo) -> T,
    ) -> T {
        let key = (map.map.clone(), map.qubit_count, map.scale);
        let kept = lock(&self.chain).take().filter(|kept| kept.0 == key);
        let mut memo = kept.map(|kept| kept.1).unwrap_or_default();
        let result = work(&mut memo);
        *lock(&self.chain) = Some((key, memo));
        result
    }

    /// The projections of `rows`, which `project` computes unless they were the latest.
    pub(in crate::kernel) fn projections(
        &self,
        (map, scale): (&FeatureMap, f64),
        rows: &Features,
        project: impl FnOnce() -> Result<Features>,
    ) -> Result<Features> {
        let (key, kept) = ((map.clone(), rows.ncols(), scale), lock(&self.projections).clone());
        if let Some((.., projections)) = kept.filter(|kept| kept.0 == key && kept.1 == *rows) {
            return Ok(projections);
        }
        let projections = project()?;
        *lock(&self.projections) = Some((key, rows.clone(), projections.clone()));
        Ok(projections)
    }

    pub(super) fn tables(&self, layers: Layers) -> Arc<Tables> {
        let mut kept = lock(&self.tables);
        kept.take_if(|tables| tables.layers != layers);
        Arc::clone(kept.get_or_insert_with(|| Arc::new(Tables { layers, ..Tables::default() })))
    }
}

impl PartialEq for KernelCache {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for KernelCache {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("KernelCache")
    }
}

/// What is known of one circuit, by the weight of a row, or by those of two in ascending order.
#[derive(Default)]
pub(super) struct Tables {
    pub(super) layers: Layers,
    sectors: Known<usize, Arc<Sectors>>,
    bloch_vectors: Known<usize, [[f64; 3]; 2]>,
    fidelities: Known<(usize, usize), Arc<[f64]>>,
}

type Known<K, V> = Mutex<BTreeMap<K, V>>;

impl Tables {
    /// The states of these weights. Others are kept while all fit half of the budget.
    pub(super) fn sectors(
        &self,
        weights: &[usize],
        budget: MemoryBudget,
        task: &Task<'_>,
    ) -> Result<BTreeMap<usize, Arc<Sectors>>> {
        let found = recall(&self.sectors, weights, |missing| {
            self.require(missing, missing.len(), budget)?;
            Ok(|weight| {
                task.advance(0)?;
                Ok(Arc::new(Sectors::new(&State::new(&self.layers, weight)?)?))
            })
        })?;
        let mut kept = lock(&self.sectors);
        if self.bytes(kept.keys()) > budget.as_bytes() as u128 / 2 {
            kept.clear();
        }
        Ok(found)
    }

    /// The Bloch vectors of a qubit whose feature is low, and of one whose feature is high.
    pub(super) fn bloch_vectors(
        &self,
        weights: &[usize],
        budget: MemoryBudget,
        task: &Task<'_>,
    ) -> Result<BTreeMap<usize, [[f64; 3]; 2]>> {
        recall(&self.bloch_vectors, weights, |missing| {
            self.require(missing, 0, budget)?;
            Ok(|weight| {
                task.advance(0)?;
                Ok(State::new(&self.layers, weight)?.bloch_vectors())
            })
        })
    }

    /// The fidelities of two weights, by the number of ones that are shared. Given the pairs that are
    /// missing, `prepare` returns what computes one.
    pub(super) fn fidelities<F: Fn((usize, usize)) -> Arc<[f64]> + Sync>(
        &self,
        pairs: &[(usize, usize)],
        prepare: impl FnOnce(&[(usize, usize)]) -> Result<F>,
    ) -> Result<Fidelities> {
        recall(&self.fidelities, pairs, |missing| {
            prepare(missing).map(|compute| move |pair| Ok(compute(pair)))
        })
    }

    fn bytes<'a>(&self, weights: impl IntoIterator<Item = &'a usize>) -> u128 {
        weights.into_iter().map(|&weight| State::bytes(self.layers.qubit_count, weight)).sum()
    }

    /// Refuses to compute the states of `weights`, of which the first `kept` stay in memory.
    fn require(&self, weights: &[usize], kept: usize, budget: MemoryBudget) -> Result<()> {
        let largest = weights.iter().map(|weight| self.bytes([weight])).max().unwrap_or(0);
        let working = 4 * largest + self.layers.hadamard_bytes();
        let (count, width) = (weights.len(), self.layers.qubit_count);
        let what = format_args!("the states of {count} weights on {width} qubits");
        Ok(budget.require(what, self.bytes(&weights[..kept]) + working)?)
    }
}

/// The values of `keys`. Given those that are missing, `prepare` returns what computes one.
///
/// No lock is held meanwhile, because a thread that waits for parallel work may take up another
/// call. Two calls may then compute one value, with the same result.
fn recall<K, V, F>(
    known: &Known<K, V>,
    keys: &[K],
    prepare: impl FnOnce(&[K]) -> Result<F>,
) -> Result<BTreeMap<K, V>>
where
    K: Ord + Copy + Send + Sync,
    V: Clone + Send,
    F: Fn(K) -> Result<V> + Sync,
{
    let mut missing = keys.to_vec();
    missing.sort_unstable();
    missing.dedup();
    let mut found: BTreeMap<_, _> = {
        let known = lock(known);
        missing.iter().filter_map(|key| Some((*key, known.get(key)?.clone()))).collect()
    };
    missing.retain(|key| !found.contains_key(key));
    if !missing.is_empty() {
        let compute = prepare(&missing)?;
        let computed = missing.par_iter().with_max_len(1).map(|&key| Ok((key, compute(key)?)));
        let computed = computed.collect::<Result<Vec<_>>>()?;
        lock(known).extend(computed.iter().cloned());
        found.extend(computed);
    }
    Ok(found)
}

/// Entries are only ever added whole, so a panic elsewhere leaves nothing broken.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
