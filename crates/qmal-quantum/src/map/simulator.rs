//! Whole states of one row after another, in the same memory.

use qmal_core::{MemoryBudget, Result, Row};
use qmal_sim::{Plan, Statevector, ZEvolution};

use super::{Encoding, PauliEncoding};

pub(crate) struct Simulator<'a> {
    encoding: &'a Encoding<'a>,
    state: Statevector,
    way: Way<'a>,
}

enum Way<'a> {
    /// A table of phases between layers of H.
    Diagonal(&'a PauliEncoding<'a>, ZEvolution<f64>),
    /// A plan for each row, which can merge gates as their angles are known.
    EachRow,
    /// One plan for all rows.
    Template(Plan),
}

impl<'a> Simulator<'a> {
    /// The memory that one holds.
    pub(crate) fn bytes(encoding: &Encoding<'_>) -> u128 {
        let states =
            if encoding.as_paulis().is_some_and(PauliEncoding::is_diagonal) { 2 } else { 1 };
        Statevector::<f64>::bytes(encoding.qubit_count()).saturating_mul(states)
    }

    /// What one row costs, in the operations that a matrix product does in the same time.
    pub(crate) fn operations(encoding: &Encoding<'_>) -> f64 {
        let (qubits, terms) = (encoding.qubit_count() as f64, encoding.angle_count() as f64);
        match encoding {
            Encoding::Paulis(paulis) if paulis.is_diagonal() => {
                paulis.repetitions() as f64 * qubits.exp2() * (100.0 + 5.0 * qubits) + terms * 5e3
            }
            Encoding::Paulis(paulis) => {
                paulis.repetitions() as f64 * (qubits + terms) * (qubits.exp2() * 15.0 + 1e5)
            }
            Encoding::Circuit(circuit) => Self::of_plan(circuit.gate_count(), circuit.qubit_count),
        }
    }

    /// The same for one run of a compiled circuit.
    pub(crate) fn of_plan(gates: usize, qubits: usize) -> f64 {
        gates as f64 * ((qubits as f64).exp2() * 10.0 + 3e3)
    }

    pub(crate) fn new(encoding: &'a Encoding<'a>, budget: MemoryBudget) -> Result<Self> {
        let qubits = encoding.qubit_count();
        budget.require(format_args!("simulating {qubits} qubits"), Self::bytes(encoding))?;
        let way = match encoding {
            Encoding::Paulis(paulis) if paulis.is_diagonal() => {
                Way::Diagonal(paulis, ZEvolution::identity(qubits, budget)?)
            }
            Encoding::Paulis(_) => Way::EachRow,
            Encoding::Circuit(circuit) => Way::Template(Plan::new(&circuit.circuit)?),
        };
        Ok(Self { encoding, state: Statevector::zero(qubits, budget)?, way })
    }

    pub(crate) fn run(&mut self, row: Row<'_>) -> Result<&Statevector> {
        let Self { encoding, state, way } = self;
        match way {
            Way::Diagonal(paulis, phases) => {
                repeat_diagonal(&paulis.diagonal(row), paulis.repetitions(), phases, state)?;
            }
            Way::EachRow => {
                state.reset();
                Plan::new(&encoding.circuit(row)?)?.run(state, &[])?;
            }
            Way::Template(plan) => {
                state.reset();
                plan.run(state, &encoding.angles(row)?)?;
            }
        }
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
