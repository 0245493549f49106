//! A map's states as matrix-product states, where its bonds stay small.

use std::num::NonZeroUsize;

use qmal_core::{Context, MemoryBudget, Result, Row, Seed};
use qmal_sim::mps::Mps;
use qmal_sim::{Circuit, Simulator};
use rand::RngExt;

use super::Encoding;

/// A map that needs a larger bond is too slow for a table's rows.
const MAX_BOND: NonZeroUsize = NonZeroUsize::new(32).unwrap();
/// A circuit with more gates across one cut is taken to need a larger bond, without a trial.
const MAX_CROSSINGS: isize = 16;
/// Below this width statevectors are quick enough that no other way is looked for.
pub(crate) const LEAST_QUBITS: usize = 18;

pub(crate) struct MpsMap<'a> {
    encoding: &'a Encoding<'a>,
    circuit: Circuit,
    simulator: Simulator,
    /// The bonds on both sides of each qubit, which no row exceeds but by rounding.
    pub(crate) bonds: Vec<(usize, usize)>,
}

impl<'a> MpsMap<'a> {
    /// `circuit` has the encoding's angles as its parameters. It is run once at random angles, which
    /// entangle as much as any. `None` if that needs a bond above [`MAX_BOND`], or too much memory.
    pub(crate) fn new(
        encoding: &'a Encoding<'a>,
        circuit: Circuit,
        budget: MemoryBudget,
    ) -> Option<Self> {
        let mut changes = vec![0_isize; circuit.qubit_count()];
        for operation in circuit.operations().ok()? {
            if let Some((first, last)) = operation.qubits().min().zip(operation.qubits().max()) {
                changes[first] += 1;
                changes[last] -= 1;
            }
        }
        let add = |crossings: isize, change: isize| {
            Some(crossings + change).filter(|&sum| sum <= MAX_CROSSINGS)
        };
        changes.into_iter().try_fold(0, add)?;
        let (simulator, rng) =
            (Simulator::new(Context::default().with_budget(budget)), &mut Seed::default().rng());
        let angles =
            Vec::from_iter((0..circuit.parameter_count()).map(|_| rng.random_range(0.3..1.3)));
        let probe = simulator.clone().with_max_bond(MAX_BOND).mps(&circuit, &angles).ok()?;
        let bonds = probe.into_ordered().ok()?.bonds().collect();
        Some(Self { encoding, circuit, simulator, bonds })
    }

    /// The memory of one state.
    pub(crate) fn bytes(&self) -> usize {
        self.bonds.iter().map(|(left, right)| 32 * left * right + 64).sum()
    }

    /// What one row costs, in the operations that a matrix product does in the same time.
    pub(crate) fn operations(&self) -> f64 {
        let gates = self.circuit.instructions().map_or(0, <[_]>::len) as f64;
        let cubes = self.bonds.iter().map(|&(left, _)| left.pow(3)).sum::<usize>() as f64;
        gates * (5e4 + 300.0 * cubes / self.bonds.len() as f64)
    }

    pub(crate) fn state(&self, row: Row<'_>) -> Result<Mps> {
        Ok(self.simulator.mps(&self.circuit, &self.encoding.angles(row)?)?)
    }
}
