//! The training loss as a function of one vector: the circuits' weights, and then the head's.

use ndarray::{ArrayView2, Axis};
use qmal_core::{Context, Error, Result, Seed};
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

use super::design::Circuits;
use super::head::Head;
use crate::optimiser::Objective;

/// The loss includes this times `ln(1 + (scale / FREE_SCALE)^2)`. Without it the signals shrink
/// and the scale grows, until no number of shots could read the model.
const SCALE_PENALTY: f64 = 0.004;
const FREE_SCALE: f64 = 20.0;

/// Some of the distinct rows, with weights that sum to 1.
pub(super) struct Rows {
    pub(super) rows: Vec<usize>,
    pub(super) weights: Vec<f64>,
}

impl Rows {
    pub(super) fn new(rows: Vec<usize>, all_weights: &[f64]) -> Self {
        let total: f64 = rows.iter().map(|&row| all_weights[row]).sum();
        Self { weights: rows.iter().map(|&row| all_weights[row] / total).collect(), rows }
    }

    /// `size` draws by weight, each distinct row once; all the rows if they are no more.
    pub(super) fn batch(&self, size: usize, seed: Seed) -> Result<Self> {
        if size >= self.rows.len() {
            return Ok(Self { rows: self.rows.clone(), weights: self.weights.clone() });
        }
        let by_weight = WeightedIndex::new(&self.weights).map_err(Error::other)?;
        let mut drawn: Vec<_> = by_weight.sample_iter(seed.rng()).take(size).collect();
        drawn.sort_unstable();
        let share = |alike: &[usize]| (self.rows[alike[0]], alike.len() as f64 / size as f64);
        let (rows, weights) = drawn.chunk_by(|a, b| a == b).map(share).unzip();
        Ok(Self { rows, weights })
    }
}

/// The head's parameters are `ln(scale / unit)` and each class's logit at its centre. Signals can
/// be tiny and far from 0, and in these terms a step of the head does about what a weight's does.
pub(super) struct Coordinates {
    unit: f64,
    centres: Vec<f64>,
}

impl Coordinates {
    /// From the first signals, whose spread is taken to be `least_spread` or more.
    pub(super) fn new(signals: ArrayView2<'_, f64>, least_spread: f64) -> Self {
        let spread = signals.var_axis(Axis(0), 0.0).mean().unwrap_or(0.0).sqrt();
        let centres = signals.sum_axis(Axis(0)) / signals.nrows() as f64;
        Self { unit: 0.5 / spread.max(least_spread), centres: centres.to_vec() }
    }

    /// Whether the signals spread so widely that an error in a parity's sixth digit does not matter.
    pub(super) fn suit_single_precision(&self) -> bool {
        self.centres.iter().all(|centre| (centre - 0.5).abs() * self.unit < 1e3)
    }

    /// The parameters of `head`, or those to start from.
    pub(super) fn of(&self, head: Option<&Head>) -> Vec<f64> {
        let Some(Head::Trained { scale, biases }) = head else {
            return vec![0.0; 1 + self.centres.len()];
        };
        let logits = biases.iter().zip(&self.centres).map(|(bias, centre)| bias + scale * centre);
        [(scale / self.unit).ln()].into_iter().chain(logits).collect()
    }

    fn head(&self, parameters: &[f64]) -> Head {
        let scale = self.unit * parameters[0].clamp(-30.0, 30.0).exp();
        let biases =
            parameters[1..].iter().zip(&self.centres).map(|(at, centre)| at - scale * centre);
        Head::Trained { scale, biases: biases.collect() }
    }
}

pub(super) struct Loss<'a> {
    pub(super) circuits: &'a Circuits<'a>,
    /// Each distinct row's position among the classes that get a signal.
    pub(super) labels: &'a [usize],
    pub(super) rows: Rows,
    pub(super) batch: usize,
    /// None for the bare probabilities.
    pub(super) coordinates: Option<Coordinates>,
    /// The least that a signal counts as.
    pub(super) floor: f64,
    /// Stands for the design and the rows in a checkpoint.
    pub(super) key: Option<Seed>,
    pub(super) context: &'a Context,
}

impl Loss<'_> {
    pub(super) fn split<'p>(&self, point: &'p [f64]) -> (&'p [f64], Head) {
        let Some(coordinates) = &self.coordinates else { return (point, Head::Born) };
        let (weights, head) = point.split_at(point.len() - 1 - coordinates.centres.len());
        (weights, coordinates.head(head))
    }

    /// The loss on these rows, followed by its gradient if that is wanted.
    pub(super) fn on(&self, rows: &Rows, point: &[f64], with_gradient: bool) -> Result<Vec<f64>> {
        let (weights, head) = self.split(point);
        let entropy = |at: usize, signals: &[f64]| {
            head.entropy(signals, self.labels[rows.rows[at]], self.floor)
        };
        let slopes = |at: usize, signals: &[f64]| {
            entropy(at, signals)
                .by_signal
                .into_iter()
                .map(|slope| rows.weights[at] * slope)
                .collect()
        };
        let (signals, gradient) = match with_gradient {
            true => self.circuits.gradient(&rows.rows, weights, &slopes, self.context)?,
            false => (self.circuits.signals(&rows.rows, weights, self.context)?, Vec::new()),
        };

        let (mut loss, mut by_head) = (0.0, vec![0.0; point.len() - weights.len()]);
        for (at, (signals, weight)) in signals.outer_iter().zip(&rows.weights).enumerate() {
            let entropy = entropy(at, &signals.to_vec());
            loss += weight * entropy.loss;
            let centres = self.coordinates.iter().flat_map(|coordinates| &coordinates.centres);
            for (class, centre) in centres.enumerate() {
                by_head[0] += weight * entropy.by_signal[class] * (signals[class] - centre);
                by_head[1 + class] += weight * entropy.by_logit[class];
            }
        }
        if let Head::Trained { scale, .. } = head {
            let excess = (scale / FREE_SCALE).powi(2);
            loss += SCALE_PENALTY * excess.ln_1p();
            by_head[0] += SCALE_PENALTY * 2.0 * excess / (1.0 + excess);
        }
        Ok([vec![loss], gradient, if with_gradient { by_head } else { Vec::new() }].concat())
    }

    fn at_step(&self, point: &[f64], step: usize, with_gradient: bool) -> Result<Vec<f64>> {
        let rows = self.rows.batch(self.batch, self.context.seed().child("batches").nth(step))?;
        let key = self.key.map(|key| {
            let rows = rows.rows.iter().map(|&row| row as f64).chain(rows.weights.iter().copied());
            key.of_numbers(rows).of_numbers(point.iter().copied()).nth(with_gradient.into())
        });
        crate::checkpointed(key, self.context, || self.on(&rows, point, with_gradient))
    }
}

impl Objective for Loss<'_> {
    fn loss(&self, point: &[f64], step: usize) -> Result<f64> {
        Ok(self.at_step(point, step, false)?[0])
    }

    fn loss_and_gradient(&self, point: &[f64], step: usize) -> Result<(f64, Vec<f64>)> {
        let mut values = self.at_step(point, step, true)?;
        Ok((values.remove(0), values))
    }
}
