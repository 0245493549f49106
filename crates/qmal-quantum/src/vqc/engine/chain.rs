//! Parity by an exact matrix-product state, in time linear in the qubits.

use std::sync::OnceLock;

use ndarray::{Array2, ArrayView1, aview_mut1, s};
use qmal_core::{Context, Features, MemoryBudget, Result};
use qmal_sim::mps::{Batch, Contraction, Source, Sweep};
use qmal_sim::{Parameter, Pauli, PauliString};

use super::{Engine, Factors, Term, whole_circuit};
use crate::map::Encoding;
use crate::vqc::design::Design;
use crate::vqc::{Ansatz, Readout};

/// What the method must be where the contraction does not apply.
pub(super) const CONDITION: &str =
    "the chain method needs a parity readout, and a shallow map and ansatz between neighbours";

/// The time of one plane rotation, forward and back.
const SECONDS_PER_TURN: f64 = 0.8e-9;
/// About this share of the possible rotations is left after pruning.
const KEPT_SHARE: f64 = 0.5;
/// The rows whose derivatives are held at once.
const ROWS_PER_PASS: usize = 1024;

pub(super) struct ChainEngine<'a> {
    encoding: Encoding<'a>,
    rows: &'a Features,
    contraction: &'a Contraction,
    is_single_precision: bool,
}

impl<'a> ChainEngine<'a> {
    /// The engine, if it applies and would take less than `seconds` a row.
    pub(super) fn within(
        seconds: f64,
        design: &'a Design,
        (encoding, ansatz): (&Encoding<'a>, &Ansatz),
        rows: &'a Features,
        budget: MemoryBudget,
    ) -> Option<Self> {
        (design.readout == Readout::Parity && seconds > 0.0).then_some(())?;
        let engine = |contraction| Self {
            contraction,
            encoding: encoding.clone(),
            rows,
            is_single_precision: false,
        };
        if let Some(contraction) = design.compiled.0.get() {
            return Some(engine(contraction));
        }
        let circuit = whole_circuit(encoding, &ansatz.circuit(design.qubits).ok()?).ok()?;
        let parity = PauliString::new((0..design.qubits).map(|qubit| (qubit, Pauli::Z))).ok()?;
        let source =
            |Parameter(at): Parameter| match (at.checked_sub(encoding.angle_count()), encoding) {
                (Some(weight), _) => Source::Shared(weight),
                (_, Encoding::Circuit(map)) if map.angles[at].weights().next().is_some() => {
                    Source::Tracked(at)
                }
                _ => Source::Own(at),
            };
        let sweep = Sweep::new(&circuit, &parity, &source).ok();
        let sweep =
            sweep.filter(|sweep| KEPT_SHARE * SECONDS_PER_TURN * sweep.turns() < seconds)?;
        let contraction = sweep.compile(budget).ok()?;
        Some(engine(design.compiled.0.get_or_init(|| contraction)))
    }

    fn seconds_per_angle(&self) -> f64 {
        if self.encoding.weights().is_empty() { 5e-8 } else { 2e-7 }
    }

    /// The [results](Contraction::run) of `states`, each of which is a row and one of `circuits`.
    fn run(
        &self,
        states: impl Iterator<Item = (usize, usize)>,
        circuits: &[&[f64]],
        with_gradients: bool,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let of_map = self.encoding.weights().len();
        // Unless the map has weights, a row has the same angles in every circuit.
        let variants = if of_map == 0 { 1 } else { circuits.len() };
        let numbered = |(row, circuit)| (row * variants + circuit % variants, circuit);
        let failure = OnceLock::new();
        let own = |number: usize, angles: &mut [f64]| {
            let row = self.rows.row(number / variants);
            let set = |(angle, value): (&mut f64, f64)| *angle = value;
            if let Some(paulis) = self.encoding.as_paulis() {
                return angles.iter_mut().zip(paulis.angles(row)).for_each(set);
            }
            match self.encoding.angles_at(row, &circuits[number % variants][..of_map]) {
                Ok(values) => angles.iter_mut().zip(values).for_each(set),
                Err(error) => _ = failure.set(error),
            }
        };
        let batch = Batch {
            states: &Vec::from_iter(states.map(numbered)),
            own: &own,
            shared: &Vec::from_iter(circuits.iter().map(|weights| &weights[of_map..])),
            with_gradients,
        };
        let results = match self.is_single_precision {
            true => self.contraction.run::<f32>(batch, context),
            false => self.contraction.run::<f64>(batch, context),
        };
        failure.into_inner().map_or_else(|| Ok(results?), Err)
    }

    /// Adds `factor` times the gradient of a row's parity, which its `result` holds.
    fn add_gradient(
        &self,
        (row, weights): (usize, &[f64]),
        factor: f64,
        result: ArrayView1<'_, f64>,
        gradient: &mut [f64],
    ) {
        let (by_map, by_shared) = gradient.split_at_mut(self.encoding.weights().len());
        let by_angle = result.slice(s![1 + by_shared.len()..]);
        let by_angle = by_angle.iter().map(|slope| factor * slope);
        self.encoding.add_gradient(self.rows.row(row), &weights[..by_map.len()], by_angle, by_map);
        let slopes = result.slice(s![1..=by_shared.len()]);
        aview_mut1(by_shared).scaled_add(factor, &slopes);
    }
}

/// The probabilities of even and odd.
fn outcomes(parity: f64) -> [f64; 2] {
    [1.0 + parity, 1.0 - parity].map(|twice| (twice / 2.0).clamp(0.0, 1.0))
}

impl Engine for ChainEngine<'_> {
    fn name(&self) -> &'static str {
        "matrix-product state"
    }

    fn seconds_per_row(&self) -> f64 {
        SECONDS_PER_TURN * self.contraction.turns() as f64
            + self.seconds_per_angle() * self.encoding.angle_count() as f64
    }

    fn probabilities(
        &self,
        rows: &[usize],
        weights: &[f64],
        context: &Context,
    ) -> Result<Array2<f64>> {
        Ok(self.probabilities_of_each(rows, &[weights], context)?.remove(0))
    }

    fn gradient(
        &self,
        rows: &[usize],
        weights: &[f64],
        factors: &Factors<'_>,
        context: &Context,
    ) -> Result<(Array2<f64>, Vec<f64>)> {
        let (mut probabilities, mut gradient) = (Vec::new(), vec![0.0; weights.len()]);
        for rows in rows.chunks(ROWS_PER_PASS) {
            let results = self.run(rows.iter().map(|&row| (row, 0)), &[weights], true, context)?;
            for (&row, result) in rows.iter().zip(results.outer_iter()) {
                let outcomes = outcomes(result[0]);
                let factors = factors(probabilities.len(), &outcomes);
                let factor = (factors[0] - factors[1]) / 2.0;
                self.add_gradient((row, weights), factor, result, &mut gradient);
                probabilities.push(outcomes);
            }
        }
        Ok((probabilities.into(), gradient))
    }

    fn probabilities_of_each(
        &self,
        rows: &[usize],
        circuits: &[&[f64]],
        context: &Context,
    ) -> Result<Vec<Array2<f64>>> {
        let count = circuits.len();
        let states = rows.iter().flat_map(|&row| (0..count).map(move |circuit| (row, circuit)));
        let parities = self.run(states, circuits, false, context)?;
        let of_circuit = |circuit| {
            Vec::from_iter((0..rows.len()).map(|at| outcomes(parities[[at * count + circuit, 0]])))
        };
        Ok((0..count).map(|circuit| of_circuit(circuit).into()).collect())
    }

    fn gradient_of(
        &self,
        terms: &[Term],
        circuits: &[&[f64]],
        context: &Context,
    ) -> Result<Vec<f64>> {
        let each = circuits[0].len();
        let mut gradient = vec![0.0; circuits.len() * each];
        for terms in terms.chunks(ROWS_PER_PASS) {
            let states = terms.iter().map(|term| (term.row, term.circuit));
            let results = self.run(states, circuits, true, context)?;
            for (&Term { row, circuit, factor }, result) in terms.iter().zip(results.outer_iter()) {
                let gradient = &mut gradient[circuit * each..][..each];
                self.add_gradient((row, circuits[circuit]), -factor / 2.0, result, gradient);
            }
        }
        Ok(gradient)
    }

    fn allow_single_precision(&mut self) {
        self.is_single_precision = true;
    }
}
