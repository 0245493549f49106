//! Probabilities from shots or a simulated device, with gradients by the parameter-shift rule.

use ndarray::Array2;
use qmal_core::{Context, Error, Features, Result};
use qmal_sim::gradient::ParameterShift;
use qmal_sim::{Circuit, Counts, Parameter};

use super::{Engine, Factors};
use crate::from_simulator;
use crate::map::Encoding;
use crate::measurement::{OnDevice, Outcomes, stacked};
use crate::vqc::Ansatz;
use crate::vqc::design::Design;

/// The map and then `ansatz`. The parameters are the map's angles and then the ansatz's.
pub(in crate::vqc) fn whole_circuit(encoding: &Encoding<'_>, ansatz: &Circuit) -> Result<Circuit> {
    let weights = (0..ansatz.parameter_count()).map(|at| Parameter(encoding.terms.len() + at));
    let mut circuit = encoding.template(0)?;
    circuit.append(&ansatz.substitute(weights).map_err(from_simulator)?);
    Ok(circuit)
}

pub(super) struct MeasuredEngine<'a> {
    design: &'a Design,
    rows: &'a Features,
    /// None past the width of a [`Circuit`], where each weight is one gate's angle anyway.
    shift: Option<ParameterShift>,
    source: Source<'a>,
}

/// Either takes an angle for each symbolic gate.
enum Source<'a> {
    Sampled(Box<dyn Engine + 'a>, u64),
    Device(Encoding<'a>, Box<OnDevice>),
}

/// The error of a shifted run, or of the rule.
struct Failure(Error);

impl From<qmal_sim::Error> for Failure {
    fn from(error: qmal_sim::Error) -> Self {
        Self(from_simulator(error))
    }
}

impl<'a> MeasuredEngine<'a> {
    pub(super) fn new(
        design: &'a Design,
        rows: &'a Features,
        exact: impl Fn(&Ansatz) -> Result<Box<dyn Engine + 'a>>,
    ) -> Result<Self> {
        let circuit = design.ansatz.circuit(design.qubits).ok();
        let shift =
            circuit.as_ref().map(ParameterShift::new).transpose().map_err(from_simulator)?;
        let ansatz = match &shift {
            Some(shift) if design.ansatz.is_own() => shift.circuit().clone().into(),
            _ => design.ansatz.clone(),
        };
        let source = match &design.measurement.device {
            Some(device) => {
                let encoding = design.encoding()?;
                let circuit = whole_circuit(&encoding, &ansatz.circuit(design.qubits)?)?;
                Source::Device(
                    encoding,
                    Box::new(OnDevice::new(&circuit, device, &design.measurement)?),
                )
            }
            None => Source::Sampled(exact(&ansatz)?, design.measurement.shots.unwrap_or(1)),
        };
        Ok(Self { design, rows, shift, source })
    }

    fn measure(&self, rows: &[usize], angles: &[f64], context: &Context) -> Result<Array2<f64>> {
        // The angles are in the seed, so that no two runs of a training share their luck.
        let seed = context.seed().of_numbers(angles.iter().copied());
        let seeds: Vec<_> = rows.iter().map(|&row| self.rows.row(row).seed(seed)).collect();
        let count = self.design.outcome_count();
        match &self.source {
            Source::Sampled(engine, shots) => {
                let exact = engine.probabilities(rows, angles, context)?;
                let sampled = exact.outer_iter().zip(seeds).map(|(exact, seed)| {
                    let counts =
                        Counts::draw(&exact.to_vec(), *shots, seed).map_err(from_simulator)?;
                    Ok((0..count as u64).map(|outcome| counts.frequency(outcome)).collect())
                });
                stacked(&sampled.collect::<Result<Vec<_>>>()?, count)
            }
            Source::Device(encoding, circuit) => {
                let values = |&row: &usize| {
                    encoding.angles(self.rows.row(row)).chain(angles.iter().copied()).collect()
                };
                let values: Vec<_> = rows.iter().map(values).collect();
                let values = stacked(&values, encoding.terms.len() + angles.len())?;
                let outcomes = Outcomes { count, of: &|bits| self.design.outcome(bits) };
                circuit.shares(values.view(), &seeds, outcomes, context)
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
        let angles =
            self.shift.as_ref().map_or_else(|| Ok(weights.to_vec()), |shift| shift.angles(weights));
        self.measure(rows, &angles.map_err(from_simulator)?, context)
    }

    fn gradient(
        &self,
        rows: &[usize],
        weights: &[f64],
        factors: &Factors<'_>,
        context: &Context,
    ) -> Result<(Array2<f64>, Vec<f64>)> {
        let shift = self.shift.as_ref().ok_or_else(|| Error::TooWide {
            columns: self.design.qubits,
            reason: "gradients from shots need at most 64 qubits, while SPSA needs none".into(),
        })?;
        let probabilities = self.probabilities(rows, weights, context)?;
        let by_row = probabilities.outer_iter().enumerate();
        let factors: Vec<_> =
            by_row.map(|(position, found)| factors(position, &found.to_vec())).collect();
        let factors = stacked(&factors, probabilities.ncols())?;
        let gradient = shift.derivatives(weights, |_, angles| {
            Ok((self.measure(rows, angles, context).map_err(Failure)? * &factors).sum())
        });
        Ok((probabilities, gradient.map_err(|Failure(error)| error)?))
    }
}
