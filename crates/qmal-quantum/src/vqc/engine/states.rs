//! Any circuit and readout on whole statevectors, with adjoint gradients.

use std::sync::OnceLock;

use ndarray::Array2;
use qmal_core::{Context, Error, Features, MemoryBudget, Result};
use qmal_sim::Statevector;
use qmal_sim::gradient::Adjoint;

use super::{Engine, Factors, whole_circuit, whole_values};
use crate::map::{Encoding, Simulator};
use crate::measurement::stacked;
use crate::share_out;
use crate::vqc::Ansatz;
use crate::vqc::design::Design;

/// Past this size, kept states come from main memory about as slowly as they are encoded.
const LARGEST_STORE: usize = 2 << 30;

/// What one thread holds: the map's simulator, a state and a costate.
fn workspace_bytes(encoding: &Encoding<'_>) -> u128 {
    Statevector::<f64>::bytes(encoding.qubit_count())
        .saturating_mul(2)
        .saturating_add(Simulator::bytes(encoding))
}

/// The time for a row's gradient, or the refusal of a width that does not fit.
pub(super) fn seconds_per_row(
    design: &Design,
    (encoding, ansatz): (&Encoding<'_>, &Ansatz),
    budget: MemoryBudget,
) -> Result<f64> {
    let (qubits, needed) = (design.qubits, workspace_bytes(encoding));
    let fits = budget.require(format_args!("training on {qubits} qubits"), needed);
    fits.map_err(|refusal| Error::TooWide {
        columns: design.width(),
        reason: refusal.to_string(),
    })?;
    let of_map = if encoding.weights().is_empty() { 2 * qubits } else { encoding.angle_count() };
    Ok((ansatz.weight_count(qubits) + of_map) as f64 * (3e-10 * (qubits as f64).exp2() + 2e-7))
}

pub(super) struct StateEngine<'a> {
    encoding: Encoding<'a>,
    rows: &'a Features,
    /// That of the ansatz; or of the whole circuit, if the map has weights too.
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
    /// `None` if the map has weights.
    map: Option<Simulator<'a>>,
    /// Those of the adjoint's parameters.
    values: Vec<f64>,
    state: Statevector,
    costate: Statevector,
}

impl<'a> StateEngine<'a> {
    pub(super) fn new(
        seconds: f64,
        design: &'a Design,
        (encoding, ansatz): (Encoding<'a>, &Ansatz),
        rows: &'a Features,
        repeat: bool,
        budget: MemoryBudget,
    ) -> Result<Self> {
        let (is_fixed, mut circuit) =
            (encoding.weights().is_empty(), ansatz.circuit(design.qubits)?);
        if !is_fixed {
            circuit = whole_circuit(&encoding, &circuit)?;
        }
        let state_bytes = Statevector::<f64>::bytes(design.qubits) as usize;
        let spare = budget.as_bytes() - workspace_bytes(&encoding) as usize;
        let stored = ((spare / 2).min(LARGEST_STORE) / state_bytes)
            .min(rows.nrows() * usize::from(repeat && is_fixed));
        Ok(Self {
            adjoint: Adjoint::new(&circuit)?,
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
        let zero = || {
            Statevector::zero(self.encoding.qubit_count(), self.workspace)
                .map_err(qmal_core::Error::from)
        };
        let start = || {
            let is_fixed = self.encoding.weights().is_empty();
            let map =
                is_fixed.then(|| Simulator::new(&self.encoding, self.workspace)).transpose()?;
            Ok(Workspace { map, values: weights.to_vec(), state: zero()?, costate: zero()? })
        };
        let each = |space: &mut Workspace<'_>, position: usize| {
            context.check_cancelled()?;
            let (row, kept) = (self.rows.row(rows[position]), self.store.get(rows[position]));
            if let Some(map) = &mut space.map {
                let encoded = match kept.and_then(OnceLock::get) {
                    Some(state) => state,
                    None => map.run(row)?,
                };
                if let Some(slot) = kept.filter(|slot| slot.get().is_none()) {
                    _ = slot.set(encoded.clone());
                }
                space.state.copy_from(encoded)?;
            } else {
                space.state.reset();
                space.values = whole_values(&self.encoding, row, weights)?;
            }
            self.adjoint.forward().run(&mut space.state, &space.values)?;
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
        let backward = |position: usize, probabilities: Vec<f64>, space: &mut Workspace<'_>| {
            let factors = factors(position, &probabilities);
            let (from, to) = (space.state.planes(), space.costate.planes_mut());
            for (from, to) in [(from.0, to.0), (from.1, to.1)] {
                for ((to, from), &outcome) in to.iter_mut().zip(from).zip(&self.outcomes) {
                    *to = from * factors[usize::from(outcome)];
                }
            }
            let Workspace { state, costate, values, .. } = space;
            let by_value = self.adjoint.backward(state, costate, values, context)?;
            let of_map = &weights[..self.encoding.weights().len()];
            let (by_angle, by_ansatz) =
                by_value.split_at(by_value.len() + of_map.len() - weights.len());
            let (row, mut derivatives) = (self.rows.row(rows[position]), vec![0.0; of_map.len()]);
            self.encoding.add_gradient(row, of_map, by_angle.iter().copied(), &mut derivatives);
            derivatives.extend(by_ansatz);
            Ok((probabilities, derivatives))
        };
        let (probabilities, derivatives): (Vec<_>, Vec<_>) =
            self.run(rows, weights, context, backward)?.into_iter().unzip();
        let gradient = stacked(&derivatives, weights.len())?.sum_axis(ndarray::Axis(0));
        Ok((stacked(&probabilities, self.outcome_count)?, gradient.to_vec()))
    }
}
