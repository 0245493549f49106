//! The ways to run one variational circuit on many rows, and the choice among them.

mod chain;
mod measured;
mod states;

use ndarray::Array2;
use qmal_core::{Context, Error, Features, Result, Row};
use qmal_sim::{Circuit, Parameter};

use self::chain::ChainEngine;
use self::measured::MeasuredEngine;
use self::states::StateEngine;
use super::Ansatz;
use super::design::Design;
use crate::Method;
use crate::map::Encoding;

/// From a row's position in a call and its probabilities, a factor for each of them.
pub(super) type Factors<'a> = dyn Fn(usize, &[f64]) -> Vec<f64> + Sync + 'a;

/// One part of a gradient: a factor times that of the probability of an odd parity.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub(super) row: usize,
    pub(super) circuit: usize,
    pub(super) factor: f64,
}

/// Results do not depend on the number of threads. Weights are the map's and then the ansatz's.
pub(super) trait Engine: Sync {
    fn name(&self) -> &'static str;

    /// About how long one core takes for a row's probabilities and gradient.
    fn seconds_per_row(&self) -> f64;

    /// The `rows x outcomes` probabilities.
    fn probabilities(
        &self,
        rows: &[usize],
        weights: &[f64],
        context: &Context,
    ) -> Result<Array2<f64>>;

    /// The same, and the sum over rows and outcomes of a factor times the probability's gradient.
    fn gradient(
        &self,
        rows: &[usize],
        weights: &[f64],
        factors: &Factors<'_>,
        context: &Context,
    ) -> Result<(Array2<f64>, Vec<f64>)>;

    /// The probabilities at the weights of each of several circuits.
    fn probabilities_of_each(
        &self,
        rows: &[usize],
        circuits: &[&[f64]],
        context: &Context,
    ) -> Result<Vec<Array2<f64>>> {
        let run =
            |(at, weights): (usize, &&[f64])| self.probabilities(rows, weights, &context.nth(at));
        circuits.iter().enumerate().map(run).collect()
    }

    /// The sum of `terms`, by the weights of one circuit after another.
    fn gradient_of(
        &self,
        terms: &[Term],
        circuits: &[&[f64]],
        context: &Context,
    ) -> Result<Vec<f64>> {
        let mut gradient = Vec::new();
        for (at, weights) in circuits.iter().enumerate() {
            let own = terms.iter().filter(|term| term.circuit == at);
            let (rows, factors): (Vec<_>, Vec<_>) = own.map(|term| (term.row, term.factor)).unzip();
            let factors = |position: usize, _: &[f64]| vec![0.0, factors[position]];
            gradient.extend(match rows.is_empty() {
                true => vec![0.0; weights.len()],
                false => self.gradient(&rows, weights, &factors, &context.nth(at))?.1,
            });
        }
        Ok(gradient)
    }

    /// From now on, six digits are enough.
    fn allow_single_precision(&mut self) {}
}

/// The map and then `ansatz`. The parameters are the map's angles and then the ansatz's.
pub(super) fn whole_circuit(encoding: &Encoding<'_>, ansatz: &Circuit) -> Result<Circuit> {
    let weights = (0..ansatz.parameter_count()).map(|at| Parameter(encoding.angle_count() + at));
    let mut circuit = encoding.template(0)?;
    circuit.append(&ansatz.substitute(weights)?);
    Ok(circuit)
}

/// The values of the [`whole_circuit`]'s parameters for a row.
pub(super) fn whole_values(
    encoding: &Encoding<'_>,
    row: Row<'_>,
    weights: &[f64],
) -> Result<Vec<f64>> {
    let (of_map, of_ansatz) = weights.split_at(encoding.weights().len());
    let mut values = encoding.angles_at(row, of_map)?;
    values.extend(of_ansatz);
    Ok(values)
}

pub(super) fn choose<'a>(
    design: &'a Design,
    rows: &'a Features,
    repeat: bool,
    context: &Context,
) -> Result<Box<dyn Engine + 'a>> {
    let exact =
        |encoding, ansatz: &Ansatz| exact(design, (encoding, ansatz), rows, repeat, context);
    if design.measurement.is_exact() {
        return exact(design.encoding()?, &design.ansatz);
    }
    Ok(Box::new(MeasuredEngine::new(design, rows, exact)?))
}

/// The quicker of the exact engines that the method allows.
fn exact<'a>(
    design: &'a Design,
    (encoding, ansatz): (Encoding<'a>, &Ansatz),
    rows: &'a Features,
    repeat: bool,
    context: &Context,
) -> Result<Box<dyn Engine + 'a>> {
    let by_states = states::seconds_per_row(design, (&encoding, ansatz), context.budget());
    let limit = match (design.method, &by_states) {
        (Method::Counts | Method::Halves, _) => {
            return Err(Error::unsuitable("counts and halves serve kernels, and not a VQC"));
        }
        (Method::States, _) => 0.0,
        (Method::Automatic, Ok(seconds)) => *seconds,
        _ => f64::INFINITY,
    };
    if let Some(chain) =
        ChainEngine::within(limit, design, (&encoding, ansatz), rows, context.budget())
    {
        return Ok(Box::new(chain));
    }
    if matches!(design.method, Method::Chain | Method::Mps) {
        return Err(Error::unsuitable(chain::CONDITION));
    }
    Ok(Box::new(StateEngine::new(
        by_states?,
        design,
        (encoding, ansatz),
        rows,
        repeat,
        context.budget(),
    )?))
}
