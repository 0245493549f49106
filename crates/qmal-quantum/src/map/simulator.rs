//! Whole states of one row after another, in the same memory.

use qmal_core::{MemoryBudget, Result, Row};
use qmal_sim::{Plan, Statevector, ZEvolution};

use super::Encoding;
use crate::from_simulator;

pub(crate) struct Simulator<'a> {
    encoding: &'a Encoding<'a>,
    state: Statevector,
    /// The table of a diagonal map. Other maps run as circuits.
    phases: Option<ZEvolution<f64>>,
}

impl<'a> Simulator<'a> {
    /// The memory that one holds.
    pub(crate) fn bytes(encoding: &Encoding<'_>) -> u128 {
        let states = if encoding.is_diagonal() { 2 } else { 1 };
        Statevector::<f64>::bytes(encoding.qubit_count).saturating_mul(states)
    }

    /// What one row costs, in the operations that a matrix product does in the same time.
    pub(crate) fn operations(encoding: &Encoding<'_>) -> f64 {
        let (qubits, terms) = (encoding.qubit_count as f64, encoding.terms.len() as f64);
        let repetitions = encoding.map.repetitions as f64;
        if encoding.is_diagonal() {
            repetitions * qubits.exp2() * (100.0 + 5.0 * qubits) + terms * 5e3
        } else {
            repetitions * (qubits + terms) * (qubits.exp2() * 15.0 + 1e5)
        }
    }

    pub(crate) fn new(encoding: &'a Encoding<'a>, budget: MemoryBudget) -> Result<Self> {
        let qubits = encoding.qubit_count;
        budget.require(format_args!("simulating {qubits} qubits"), Self::bytes(encoding))?;
        let state = Statevector::zero(qubits, budget).map_err(from_simulator)?;
        let phases = encoding.is_diagonal().then(|| ZEvolution::identity(qubits, budget));
        Ok(Self { encoding, state, phases: phases.transpose().map_err(from_simulator)? })
    }

    pub(crate) fn run(&mut self, row: Row<'_>) -> Result<&Statevector> {
        let Self { encoding, state, phases } = self;
        let outcome = match phases {
            Some(phases) => {
                repeat_diagonal(&encoding.diagonal(row), encoding.map.repetitions, phases, state)
            }
            None => {
                state.reset();
                Plan::new(&encoding.circuit(row)?).and_then(|plan| plan.run(state, &[]))
            }
        };
        outcome.map_err(from_simulator)?;
        Ok(state)
    }

    pub(super) fn into_state(self) -> Statevector {
        self.state
    }
}

fn repeat_diagonal(
    terms: &[(usize, f64)],
    repetitions: usize,
    phases: &mut ZEvolution<f64>,
    state: &mut Statevector,
) -> qmal_sim::Result<()> {
    phases.set(terms)?;
    phases.prepare_uniform(state)?;
    (1..repetitions).try_for_each(|_| {
        state.apply_hadamard_layer();
        phases.apply(state)
    })
}
