//! Parity by an exact matrix-product state, in time linear in the qubits.

use ndarray::{Array1, Array2, s};
use qmal_core::{Context, Features, MemoryBudget, Result};
use qmal_sim::Pauli;
use qmal_sim::mps::{Contraction, Mps, Step};

use super::{Engine, Factors};
use crate::from_simulator;
use crate::map::Encoding;
use crate::vqc::design::Design;
use crate::vqc::{Ansatz, Links, Readout};

/// What the method must be where the contraction does not apply.
pub(super) const CONDITION: &str = "the chain method needs a parity readout, a shallow map and a built-in ansatz between neighbours";

/// The time of one plane rotation, forward and back.
const SECONDS_PER_TURN: f64 = 0.8e-9;
/// About this share of the possible rotations is left after pruning.
const KEPT_SHARE: f64 = 0.5;
/// The rows whose derivatives are held at once.
const ROWS_PER_PASS: usize = 1024;

pub(super) struct ChainEngine<'a> {
    encoding: Encoding<'a>,
    rows: &'a Features,
    contraction: Contraction,
}

impl<'a> ChainEngine<'a> {
    /// The engine, if it applies and would take less than `seconds` a row.
    pub(super) fn within(
        seconds: f64,
        design: &'a Design,
        ansatz: &Ansatz,
        rows: &'a Features,
        budget: MemoryBudget,
    ) -> Result<Option<Self>> {
        let (encoding, qubits) = (design.encoding()?, design.qubits);
        let Some(layers) = ansatz.steps(qubits).filter(|_| design.readout == Readout::Parity)
        else {
            return Ok(None);
        };
        // The sweep runs the way that the links do. Diagonal terms commute, so they can too.
        let mut terms: Vec<_> = encoding
            .terms
            .iter()
            .enumerate()
            .map(|(at, term)| term.step(at, |qubit| qubit))
            .collect();
        let mut observations: Vec<_> =
            (0..qubits).map(|qubit| Step::Observe(qubit, Pauli::Z)).collect();
        if ansatz.links == Links::ReverseLinear && encoding.is_diagonal() {
            terms.reverse();
            observations.reverse();
        }
        let repetition = (0..qubits).map(Step::H).chain(terms);
        let map = std::iter::repeat_n(repetition, design.map.repetitions).flatten();
        let mps = Mps::new(qubits, map.chain(layers).chain(observations).collect()).ok();
        let mps = mps.filter(|mps| KEPT_SHARE * SECONDS_PER_TURN * mps.turns() < seconds);
        let contraction = mps.and_then(|mps| mps.compile(budget).ok());
        Ok(contraction.map(|contraction| Self { encoding, rows, contraction }))
    }

    fn own_angles(&self, rows: &[usize]) -> impl Fn(usize, &mut [f64]) + Sync {
        move |position, angles| {
            let turns = self.encoding.turns(self.rows.row(rows[position]));
            angles.iter_mut().zip(turns).for_each(|(angle, turn)| *angle = turn);
        }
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
        SECONDS_PER_TURN * self.contraction.turns() as f64 + 5e-8 * self.encoding.terms.len() as f64
    }

    fn probabilities(
        &self,
        rows: &[usize],
        weights: &[f64],
        context: &Context,
    ) -> Result<Array2<f64>> {
        let parities =
            self.contraction.expectations(rows.len(), &self.own_angles(rows), weights, context);
        Ok(parities.map_err(from_simulator)?.into_iter().map(outcomes).collect::<Vec<_>>().into())
    }

    fn gradient(
        &self,
        rows: &[usize],
        weights: &[f64],
        factors: &Factors<'_>,
        context: &Context,
    ) -> Result<(Array2<f64>, Vec<f64>)> {
        let (mut probabilities, mut gradient) = (Vec::new(), Array1::zeros(weights.len()));
        for rows in rows.chunks(ROWS_PER_PASS) {
            let results =
                self.contraction.gradients(rows.len(), &self.own_angles(rows), weights, context);
            for result in results.map_err(from_simulator)?.outer_iter() {
                let outcomes = outcomes(result[0]);
                let factors = factors(probabilities.len(), &outcomes);
                gradient.scaled_add((factors[0] - factors[1]) / 2.0, &result.slice(s![1..]));
                probabilities.push(outcomes);
            }
        }
        Ok((probabilities.into(), gradient.to_vec()))
    }
}
