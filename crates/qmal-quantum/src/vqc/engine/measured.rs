//! Probabilities from shots or a simulated device, with gradients by the parameter-shift rule.

use ndarray::Array2;
use qmal_core::{Context, Error, Features, Result};
use qmal_sim::Counts;
use qmal_sim::gradient::ParameterShift;
use rayon::prelude::*;

use super::{Engine, Factors, whole_circuit, whole_values};
use crate::map::Encoding;
use crate::measurement::{OnDevice, Outcomes, stacked};
use crate::vqc::Ansatz;
use crate::vqc::design::Design;

pub(super) struct MeasuredEngine<'a> {
    design: &'a Design,
    rows: &'a Features,
    encoding: Encoding<'a>,
    shift: ParameterShift,
    /// The rule for the gates of a map that has weights.
    map_shift: Option<ParameterShift>,
    source: Source<'a>,
}

/// Either takes the map's weights, a shift for each of its angles if it has a rule, and then an angle
/// for each symbolic gate of the ansatz.
enum Source<'a> {
    Sampled(Box<dyn Engine + 'a>, u64),
    Device(Box<(Encoding<'a>, OnDevice)>),
}

impl<'a> MeasuredEngine<'a> {
    pub(super) fn new(
        design: &'a Design,
        rows: &'a Features,
        exact: impl Fn(Encoding<'a>, &Ansatz) -> Result<Box<dyn Engine + 'a>>,
    ) -> Result<Self> {
        let shift = ParameterShift::new(&design.ansatz.circuit(design.qubits)?)?;
        let ansatz = match design.ansatz.is_own() {
            true => shift.circuit().clone().into(),
            false => design.ansatz.clone(),
        };
        let encoding = design.encoding()?;
        let (map_shift, shifted) = match encoding.clone() {
            Encoding::Circuit(map) if !map.weights.is_empty() => {
                (Some(ParameterShift::new(&map.circuit)?), Encoding::Circuit(map.with_shifts()))
            }
            fixed => (None, fixed),
        };
        let source = match &design.measurement.device {
            Some(device) => {
                let circuit = whole_circuit(&shifted, &ansatz.circuit(design.qubits)?)?;
                let circuit = OnDevice::new(&circuit, device, &design.measurement)?;
                Source::Device(Box::new((shifted, circuit)))
            }
            None => {
                Source::Sampled(exact(shifted, &ansatz)?, design.measurement.shots.unwrap_or(1))
            }
        };
        Ok(Self { design, rows, encoding, shift, map_shift, source })
    }

    /// The three parts of what a [`Source`] takes at these weights, with no gate shifted.
    fn values(&self, weights: &[f64]) -> Result<[Vec<f64>; 3]> {
        let (of_map, of_ansatz) = weights.split_at(self.encoding.weights().len());
        let shifts = self.map_shift.as_ref().map_or(0, |_| self.encoding.angle_count());
        Ok([of_map.to_vec(), vec![0.0; shifts], self.shift.angles(of_ansatz)?])
    }

    fn measure(&self, rows: &[usize], values: &[f64], context: &Context) -> Result<Array2<f64>> {
        // The values are in the seed, so that no two runs of a training share their luck.
        let seed = context.seed().of_numbers(values.iter().copied());
        let seeds: Vec<_> = rows.iter().map(|&row| self.rows.row(row).seed(seed)).collect();
        let count = self.design.outcome_count();
        match &self.source {
            Source::Sampled(engine, shots) => {
                let exact = engine.probabilities(rows, values, context)?;
                let sampled = exact.outer_iter().zip(seeds).map(|(exact, seed)| {
                    let counts = Counts::draw(&exact.to_vec(), *shots, seed)?;
                    Ok((0..count as u64).map(|outcome| counts.frequency(outcome)).collect())
                });
                stacked(&sampled.collect::<Result<Vec<_>>>()?, count)
            }
            Source::Device(parts) => {
                let (encoding, circuit) = &**parts;
                let runs =
                    rows.iter().map(|&row| whole_values(encoding, self.rows.row(row), values));
                let width = encoding.angle_count() + values.len() - encoding.weights().len();
                let runs = stacked(&runs.collect::<Result<Vec<_>>>()?, width)?;
                let outcomes = Outcomes { count, of: &|bits| self.design.outcome(bits) };
                circuit.shares(runs.view(), &seeds, outcomes, context)
            }
        }
    }
}

impl Engine for MeasuredEngine<'_> {
    fn name(&self) -> &'static str {
        match &self.source {
            Source::Sampled(engine, _) => engine.name(),
            Source::Device(..) => "density matrix",
        }
    }

    fn seconds_per_row(&self) -> f64 {
        match &self.source {
            Source::Sampled(engine, _) => engine.seconds_per_row(),
            Source::Device(..) => 5e-8 * (2.0 * self.design.qubits as f64).exp2(),
        }
    }

    fn probabilities(
        &self,
        rows: &[usize],
        weights: &[f64],
        context: &Context,
    ) -> Result<Array2<f64>> {
        self.measure(rows, &self.values(weights)?.concat(), context)
    }

    fn gradient(
        &self,
        rows: &[usize],
        weights: &[f64],
        factors: &Factors<'_>,
        context: &Context,
    ) -> Result<(Array2<f64>, Vec<f64>)> {
        let probabilities = self.probabilities(rows, weights, context)?;
        let by_row = probabilities.outer_iter().enumerate();
        let factors: Vec<_> =
            by_row.map(|(position, found)| factors(position, &found.to_vec())).collect();
        let factors = stacked(&factors, probabilities.ncols())?;
        let [of_map, no_shifts, angles] = self.values(weights)?;
        let mut gradient = vec![0.0; of_map.len()];
        // An angle's derivative by a weight differs from row to row, so each row is shifted alone.
        if let Some(rule) = &self.map_shift {
            let by_angle = rows.par_iter().enumerate().map(|(position, &row)| {
                rule.derivatives(&no_shifts, |_, shifts| {
                    let found =
                        self.measure(&[row], &[&of_map[..], shifts, &angles].concat(), context)?;
                    Ok(found.row(0).dot(&factors.row(position)))
                })
            });
            for (&row, by_angle) in rows.iter().zip(by_angle.collect::<Result<Vec<_>>>()?) {
                self.encoding.add_gradient(self.rows.row(row), &of_map, by_angle, &mut gradient);
            }
        }
        gradient.extend(self.shift.derivatives(&weights[of_map.len()..], |_, angles| {
            let found = self.measure(rows, &[&of_map[..], &no_shifts, angles].concat(), context)?;
            Ok::<_, Error>((found * &factors).sum())
        })?);
        Ok((probabilities, gradient))
    }
}
