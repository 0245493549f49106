//! Any circuit and readout on whole statevectors, with adjoint gradients.

use std::sync::OnceLock;

use ndarray::Array2;
use qmal_core::{Context, Error, Features, MemoryBudget, Result};
use qmal_sim::Statevector;
use qmal_sim::gradient::Adjoint;

use super::{Engine, Factors};
use crate::map::{Encoding, Simulator};
use crate::measurement::stacked;
use crate::vqc::Ansatz;
use crate::vqc::design::Design;
use crate::{from_simulator, share_out};

/// Past this size, kept states come from main memory about as slowly as they are encoded.
const LARGEST_STORE: usize = 2 << 30;

/// What one thread holds: the map's simulator, a state and a costate.
fn workspace_bytes(encoding: &Encoding<'_>) -> u128 {
    Statevector::<f64>::bytes(encoding.qubit_count)
        .saturating_mul(2)
        .saturating_add(Simulator::bytes(encoding))
}

/// The time for a row's gradient, or the refusal of a width that does not fit.
pub(super) fn seconds_per_row(
    design: &Design,
    ansatz: &Ansatz,
    budget: MemoryBudget,
) -> Result<f64> {
    let (qubits, needed) = (design.qubits, workspace_bytes(&design.encoding()?));
    let fits = budget.require(format_args!("training on {qubits} qubits"), needed);
    fits.map_err(|refusal| Error::TooWide { columns: qubits, reason: refusal.to_string() })?;
    Ok((ansatz.weight_count(qubits) + 2 * qubits) as f64 * (3e-10 * (qubits as f64).exp2() + 2e-7))
}

pub(super) struct StateEngine<'a> {
    encoding: Encoding<'a>,
    rows: &'a Features,
    adjoint: Adjoint,
    /// The outcome of each basis state.
    outcomes: Vec<u16>,
    outcome_count: usize,
    /// The encoded states of the first rows.
    store: Vec<OnceLock<Statevector>>,
    workspace: MemoryBudget,
    seconds: f64,
}

struct Workspace<'a> {
    map: Simulator<'a>,
    state: Statevector,
    costate: Statevector,
}

impl<'a> StateEngine<'a> {
    pub(super) fn new(
        seconds: f64,
        design: &'a Design,
        ansatz: &Ansatz,
        rows: &'a Features,
        repeat: bool,
        budget: MemoryBudget,
    ) -> Result<Self> {
        let encoding = design.encoding()?;
        let state_bytes = Statevector::<f64>::bytes(design.qubits) as usize;
        let spare = budget.as_bytes() - workspace_bytes(&encoding) as usize;
        let stored =
            ((spare / 2).min(LARGEST_STORE) / state_bytes).min(rows.nrows() * usize::from(repeat));
        Ok(Self {
            adjoint: Adjoint::new(&ansatz.circuit(design.qubits)?).map_err(from_simulator)?,
            outcomes: (0..1 << design.qubits).map(|bits| design.outcome(bits) as u16).collect(),
            outcome_count: design.outcome_count(),
            store: (0..stored).map(|_| OnceLock::new()).collect(),
            workspace: MemoryBudget::bytes(budget.as_bytes() - stored * state_bytes),
            encoding,
            rows,
            seconds,
        })
    }

    /// Runs the circuit on each row, and gives `then` its position, probabilities and final state.
    fn run<T: Send>(
        &self,
        rows: &[usize],
        weights: &[f64],
        context: &Context,
        then: impl Fn(usize, Vec<f64>, &mut Workspace<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let zero =
            || Statevector::zero(self.encoding.qubit_count, self.workspace).map_err(from_simulator);
        let start = || {
            let map = Simulator::new(&self.encoding, self.workspace)?;
            Ok(Workspace { map, state: zero()?, costate: zero()? })
        };
        let each = |space: &mut Workspace<'_>, position: usize| {
            context.check_cancelled()?;
            let (row, kept) = (self.rows.row(rows[position]), self.store.get(rows[position]));
            let encoded = match kept.and_then(OnceLock::get) {
                Some(state) => state,
                None => space.map.run(row)?,
            };
            if let Some(slot) = kept.filter(|slot| slot.get().is_none()) {
                _ = slot.set(encoded.clone());
            }
            space.state.copy_from(encoded).map_err(from_simulator)?;
            self.adjoint.forward().run(&mut space.state, weights).map_err(from_simulator)?;
            then(position, self.measure(&space.state), space)
        };
        share_out(rows.len(), workspace_bytes(&self.encoding), self.workspace, start, each)
    }

    fn measure(&self, state: &Statevector) -> Vec<f64> {
        // Neighbours often share an outcome, and one sum for all would make each wait for the last.
        let mut sums = vec![[0.0; 4]; self.outcome_count];
        for (index, (probability, &outcome)) in
            state.probabilities().zip(&self.outcomes).enumerate()
        {
            sums[usize::from(outcome)][index % 4] += probability;
        }
        sums.iter().map(|parts| parts.iter().sum()).collect()
    }
}

impl Engine for StateEngine<'_> {
    fn name(&self) -> &'static str {
        "statevector"
    }

    fn seconds_per_row(&self) -> f64 {
        self.seconds
    }

    fn probabilities(
        &self,
        rows: &[usize],
        weights: &[f64],
        context: &Context,
    ) -> Result<Array2<f64>> {
        stacked(&self.run(rows, weights, context, |_, found, _| Ok(found))?, self.outcome_count)
    }

    fn gradient(
        &self,
        rows: &[usize],
        weights: &[f64],
        factors: &Factors<'_>,
        context: &Context,
    ) -> Result<(Array2<f64>, Vec<f64>)> {
        let backward = |position, probabilities: Vec<f64>, space: &mut Workspace<'_>| {
            let factors = factors(position, &probabilities);
            let (from, to) = (space.state.planes(), space.costate.planes_mut());
            for (from, to) in [(from.0, to.0), (from.1, to.1)] {
                for ((to, from), &outcome) in to.iter_mut().zip(from).zip(&self.outcomes) {
                    *to = from * factors[usize::from(outcome)];
                }
            }
            let derivatives =
                self.adjoint.backward(&mut space.state, &mut space.costate, weights, context);
            Ok((probabilities, derivatives.map_err(from_simulator)?))
        };
        let (probabilities, derivatives): (Vec<_>, Vec<_>) =
            self.run(rows, weights, context, backward)?.into_iter().unzip();
        let gradient = stacked(&derivatives, weights.len())?.sum_axis(ndarray::Axis(0));
        Ok((stacked(&probabilities, self.outcome_count)?, gradient.to_vec()))
    }
}
