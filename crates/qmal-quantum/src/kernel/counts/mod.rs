//! Kernels of two-valued rows, from three counts.
//!
//! Call a row's high values its *ones*, and their number its *weight*. If a map treats all qubits
//! alike, the kernel of two rows depends only on their weights and on the ones that they share. So a
//! matrix is a count and a look-up for each pair, in a table whose cost follows the weights that occur.

mod cache;
mod hadamard;
mod sectors;
mod shared;
mod state;

use std::collections::BTreeMap;
use std::sync::Arc;

use qmal_core::{Diagnostics, Error, Features, MemoryBudget, Result, Row};
use qmal_runtime::Task;

pub use self::cache::KernelCache;
use self::cache::Tables;
use self::sectors::Sectors;
pub(super) use self::shared::{Ones, Part};
use self::state::{Layers, State};
use crate::map::{Pairwise, TwoValues};
use crate::vectorised;

/// The most qubits of an entangling map. A state's time grows with their square.
const MAX_QUBITS: usize = 16_384;
/// A value below this is 0, so that it never becomes a slow subnormal number.
const NEGLIGIBLE: f64 = 1e-130;

/// The refusal where the method does not apply.
pub(super) const CONDITION: &str = "the counts need features that share two values, and a fully \
    entangled map with words such as Z, ZZ and YY and no scale for each feature";

/// A map that treats all qubits alike, on rows of two values.
#[derive(Clone)]
pub(super) struct Counts {
    values: TwoValues,
    is_entangling: bool,
    tables: Arc<Tables>,
}

impl Counts {
    /// Whether the method serves this map, given rows of two values.
    pub(super) fn suit(map: Pairwise<'_>) -> bool {
        map.is_symmetric() && (map.qubit_count <= MAX_QUBITS || !map.is_entangling())
    }

    /// The values of `sides`, if the method serves them.
    fn values(map: Pairwise<'_>, sides: &[&Features]) -> Option<TwoValues> {
        let is_countable = |side: &&Features| {
            let is_short = |row: Row<'_>| row.non_zeros().nth(Ones::MAX_WEIGHT).is_none();
            side.ncols() <= Ones::MAX_WEIGHT || side.rows().all(is_short)
        };
        let values = Self::suit(map).then(|| TwoValues::of(sides).ok())??;
        let TwoValues { low, high } = values;
        // A user's own phi may tell the two qubits of a pair apart.
        let is_even = !map.is_entangling() || map.angle([low, high]) == map.angle([high, low]);
        (is_even && sides.iter().all(is_countable)).then_some(values)
    }

    /// `None` unless the method serves this map on the rows of all `sides`.
    pub(super) fn new(map: Pairwise<'_>, sides: &[&Features], cache: &KernelCache) -> Option<Self> {
        let values = Self::values(map, sides)?;
        let tables = cache.tables(Layers::new(map, values)?);
        Some(Self { values, is_entangling: map.is_entangling(), tables })
    }

    /// What a model's report says of the method.
    pub(super) fn diagnostics() -> Diagnostics {
        let why = "yes, on this data: the kernel depends only on how many features each of two rows \
            has, and how many they share";
        Diagnostics::default().with("method", "counts").with("classical", why)
    }

    /// Adds to a refusal of a map that only a third value keeps from this method.
    pub(super) fn explain(refusal: Error, map: Option<Pairwise<'_>>, sides: &[&Features]) -> Error {
        let suits = map.is_some_and(Self::suit);
        let (Error::TooWide { columns, reason }, true, Err(mut values)) =
            (&refusal, suits, TwoValues::of(sides))
        else {
            return refusal;
        };
        let entries = || sides.iter().flat_map(|side| side.rows()).flat_map(Row::non_zeros);
        let holders = |value: f64| entries().filter(move |entry| entry.1 == value);
        values.sort_by_cached_key(|&value| (value == 0.0, holders(value).count()));
        let [rarest, second, first] = values;
        let column = holders(rarest).next().map_or(0, |entry| entry.0);
        let reason = format!(
            "at this width the map needs features that share two values, but the one at index \
             {column} has {rarest} beside {first} and {second}, and so {reason}"
        );
        Error::TooWide { columns: *columns, reason }
    }

    pub(super) fn ones<'a>(&self, rows: impl Iterator<Item = Row<'a>>) -> Ones {
        Ones::new(rows.map(|row| self.values.ones(row)))
    }

    /// Sets `out[i][j]` to the fidelity of row `i` and column `j` of `part`.
    pub(super) fn fidelities(
        &self,
        part: Part<'_>,
        out: &mut [&mut [f64]],
        budget: MemoryBudget,
        task: &Task<'_>,
    ) -> Result<()> {
        if !self.is_entangling {
            return self.products(part, out, task);
        }
        let table = self.tables.fidelities(&part.pairs_of_weights(), |missing| {
            let weights = Vec::from_iter(missing.iter().flat_map(|&(a, b)| [a, b]));
            let sectors = self.tables.sectors(&weights, budget, task)?;
            Ok(move |(a, b)| Sectors::fidelities(&sectors[&a], &sectors[&b]))
        })?;
        part.fill(&|a, b| &table[&(a.min(b), a.max(b))], out, task)
    }

    /// Without entanglement, each feature that differs multiplies the fidelity by the same factor.
    fn products(&self, part: Part<'_>, out: &mut [&mut [f64]], task: &Task<'_>) -> Result<()> {
        let layers = Layers { qubit_count: 2, ..self.tables.layers.clone() };
        let [low, high] = State::new(&layers, 1)?.bloch_vectors();
        let factor = 1.0 - squared_distance(low, high) / 4.0;
        // Rows of weights a and b that share c ones differ in a + b - 2c features.
        let most = 2 * part.largest_weight() + 1;
        let powers = [most, most - 1].map(|first| {
            let power = |count: usize| factor.max(0.0).powi(count as i32);
            let powers = (0..=first).rev().step_by(2).map(power);
            Vec::from_iter(powers.map(|power| if power < NEGLIGIBLE { 0.0 } else { power }))
        });
        part.fill(&|a, b| &powers[(most - a - b) % 2][(most - a - b) / 2..], out, task)
    }

    /// [`Self::fidelities`] for the projected kernel, `exp(-gamma sum_k |rho_k(x) - rho_k(y)|^2)`.
    pub(super) fn projected(
        &self,
        gamma: f64,
        part: Part<'_>,
        out: &mut [&mut [f64]],
        budget: MemoryBudget,
        task: &Task<'_>,
    ) -> Result<()> {
        let pairs = part.pairs_of_weights();
        let weights = Vec::from_iter(pairs.iter().flat_map(|&(a, b)| [a, b]));
        let qubits = self.tables.bloch_vectors(&weights, budget, task)?;
        let width = self.tables.layers.qubit_count;
        let values = |&(a, b): &(usize, usize)| {
            let kinds = [(0, 0), (1, 0), (0, 1), (1, 1)];
            let gaps = kinds.map(|(x, y)| squared_distance(qubits[&a][x], qubits[&b][y]) / 2.0);
            let value = |c: usize| {
                let counts = [(width + c).saturating_sub(a + b), a - c, b - c, c];
                let distance: f64 = counts.iter().zip(gaps).map(|(&n, gap)| n as f64 * gap).sum();
                Some((-gamma * distance).exp()).filter(|&value| value >= NEGLIGIBLE).unwrap_or(0.0)
            };
            ((a, b), Vec::from_iter((0..=a).map(value)))
        };
        let table: BTreeMap<_, _> = pairs.iter().map(values).collect();
        part.fill(&|a, b| &table[&(a.min(b), a.max(b))], out, task)
    }

    /// For each row, the expectations of X, Y and Z on qubit 0, then on qubit 1, and so on.
    pub(super) fn projections(
        &self,
        rows: &Features,
        budget: MemoryBudget,
        task: &Task<'_>,
    ) -> Result<ndarray::Array2<f64>> {
        let weights = Vec::from_iter(rows.rows().map(|row| self.values.ones(row).count()));
        let qubits = self.tables.bloch_vectors(&weights, budget, task)?;
        let mut projections = Vec::with_capacity(3 * rows.nrows() * rows.ncols());
        for (row, weight) in rows.rows().zip(&weights) {
            let kind = |column| usize::from(row.get(column) == self.values.high);
            projections.extend((0..rows.ncols()).flat_map(|column| qubits[weight][kind(column)]));
        }
        task.advance(rows.nrows())?;
        ndarray::Array2::from_shape_vec((rows.nrows(), 3 * rows.ncols()), projections)
            .map_err(Error::other)
    }
}

fn squared_distance(first: [f64; 3], second: [f64; 3]) -> f64 {
    first.iter().zip(second).map(|(first, second)| (first - second).powi(2)).sum()
}
