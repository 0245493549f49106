//! Parity by an exact matrix-product state, in time linear in the qubits.

use std::sync::OnceLock;

use ndarray::{Array2, aview_mut1, s};
use qmal_core::{Context, Features, MemoryBudget, Result};
use qmal_sim::mps::{Contraction, OwnAngles, Source, Sweep};
use qmal_sim::{Parameter, Pauli, PauliString};

use super::{Engine, Factors, whole_circuit};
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
    contraction: Contraction,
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
        Some(Self { contraction: sweep.compile(budget).ok()?, encoding: encoding.clone(), rows })
    }

    fn seconds_per_angle(&self) -> f64 {
        if self.encoding.weights().is_empty() { 5e-8 } else { 2e-7 }
    }

    /// Has `contract` use the angles of `rows` at the map's `weights`.
    fn on_rows<T>(
        &self,
        rows: &[usize],
        weights: &[f64],
        contract: impl FnOnce(&OwnAngles<'_>) -> qmal_sim::Result<T>,
    ) -> Result<T> {
        let failure = OnceLock::new();
        let result = contract(&|position, angles| {
            let row = self.rows.row(rows[position]);
            let set = |(angle, value): (&mut f64, f64)| *angle = value;
            if let Some(paulis) = self.encoding.as_paulis() {
                return angles.iter_mut().zip(paulis.angles(row)).for_each(set);
            }
            match self.encoding.angles_at(row, weights) {
                Ok(values) => angles.iter_mut().zip(values).for_each(set),
                Err(error) => _ = failure.set(error),
            }
        });
        failure.into_inner().map_or_else(|| Ok(result?), Err)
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
        let (of_map, shared) = weights.split_at(self.encoding.weights().len());
        let parities = self.on_rows(rows, of_map, |own| {
            self.contraction.expectations(rows.len(), own, shared, context)
        })?;
        Ok(parities.into_iter().map(outcomes).collect::<Vec<_>>().into())
    }

    fn gradient(
        &self,
        rows: &[usize],
        weights: &[f64],
        factors: &Factors<'_>,
        context: &Context,
    ) -> Result<(Array2<f64>, Vec<f64>)> {
        let (of_map, shared) = weights.split_at(self.encoding.weights().len());
        let (mut probabilities, mut gradient) = (Vec::new(), vec![0.0; weights.len()]);
        let (by_map, by_shared) = gradient.split_at_mut(of_map.len());
        for rows in rows.chunks(ROWS_PER_PASS) {
            let results = self.on_rows(rows, of_map, |own| {
                self.contraction.gradients(rows.len(), own, shared, context)
            })?;
            for (&row, result) in rows.iter().zip(results.outer_iter()) {
                let outcomes = outcomes(result[0]);
                let factors = factors(probabilities.len(), &outcomes);
                let factor = (factors[0] - factors[1]) / 2.0;
                aview_mut1(by_shared).scaled_add(factor, &result.slice(s![1..=shared.len()]));
                let by_angle = result.slice(s![1 + shared.len()..]);
                let by_angle = by_angle.iter().map(|slope| factor * slope);
                self.encoding.add_gradient(self.rows.row(row), of_map, by_angle, by_map);
                probabilities.push(outcomes);
            }
        }
        Ok((probabilities.into(), gradient))
    }
}
