//! One fit: the optimiser that suits its size, the start, and early stopping.

use qmal_core::split::stratified_holdout;
use qmal_core::{Context, Error, Result, Seed, Supervised, ensure};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::design::{Circuits, Design};
use super::loss::{Coordinates, Loss, Rows};
use super::model::{Parts, Training};
use super::{Readout, Vqc, VqcModel};
use crate::Optimiser;
use crate::optimiser::Run;

/// The time of one core, by the engine's estimate, that a default fit aims to stay within.
const AIM_SECONDS: f64 = 120.0;
/// A fit that would take longer is refused.
const MOST_SECONDS: f64 = 8.0 * 3600.0;
/// The least and most rows in a mini-batch that the user left open.
const BATCH: (usize, usize) = (16, 256);
/// Weights start this near to the map's own, or to 0. There the default ansatz leaves the map's parity alone, which is
/// of order 1 on any number of qubits; after random weights it would be exponentially small.
const START_WIDTH: f64 = 0.05;
/// The steps between two looks at the held-out rows.
const LOOK_EVERY: usize = 5;

/// Ends training when the loss on held-out rows stops falling, and keeps the best weights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EarlyStopping {
    /// The share of the distinct training rows that is held out; 0.1 by default.
    pub share: f64,
    /// The steps without a new best after which to stop; 50 by default.
    pub patience: usize,
}

impl Default for EarlyStopping {
    fn default() -> Self {
        Self { share: 0.1, patience: 50 }
    }
}

impl Vqc {
    /// The optimiser, its steps and its batch, for rows that each take `seconds`.
    pub(super) fn schedule(
        &self,
        qubits: usize,
        rows: usize,
        seconds: f64,
    ) -> Result<(Run, usize)> {
        let steps = |optimiser| {
            self.iterations.unwrap_or(match optimiser {
                Optimiser::Lbfgs => 200,
                Optimiser::Adam => 600,
                _ => 1000,
            })
        };
        let is_quick = (steps(Optimiser::Lbfgs) * rows) as f64 * seconds < AIM_SECONDS;
        let optimiser = self.optimiser.unwrap_or(match self.measurement.is_exact() {
            false => Optimiser::Spsa,
            true if is_quick && self.batch.is_none() => Optimiser::Lbfgs,
            true => Optimiser::Adam,
        });
        let iterations = steps(optimiser);
        let affordable = (AIM_SECONDS / (iterations as f64 * seconds)) as usize;
        let batch = match (optimiser.is_stochastic(), self.batch) {
            (true, given) => given.unwrap_or(affordable.clamp(BATCH.0, BATCH.1)),
            (false, None) => rows,
            (false, Some(batch)) => {
                return Err(Error::unsuitable(format_args!(
                    "a batch of {batch} rows needs the optimiser adam or spsa; {optimiser} trains on all rows"
                )));
            }
        };
        ensure::at_least("the batch", batch, 1)?;
        let total = iterations as f64 * batch.min(rows) as f64 * seconds;
        if total > MOST_SECONDS {
            let reason = format!("training would take one core about {:.0} hours", total / 3600.0);
            return Err(Error::TooWide { columns: qubits, reason });
        }
        Ok((Run { name: "vqc: training", optimiser, iterations }, batch))
    }

    /// `data` has no duplicates, and `previous` has this design.
    pub(super) fn train(
        &self,
        design: Design,
        data: &Supervised,
        previous: Option<&Parts>,
        context: &Context,
    ) -> Result<VqcModel> {
        let mut circuits = Circuits::new(&design, &data.features, true, context)?;
        let (rows, held_out) = self.divide(data, context.seed().child("held out"))?;
        let seconds = circuits.engine.seconds_per_row() * design.circuit_count() as f64;
        let (run, batch) = self.schedule(design.width(), rows.rows.len(), seconds)?;

        let mut rng = context.seed().child("weights").rng();
        let of_map = design.encoding()?.weights().to_vec();
        let each = design.weight_count() / design.circuit_count();
        let fresh = (0..design.weight_count()).map(|at| {
            of_map.get(at % each).unwrap_or(&0.0) + rng.random_range(-START_WIDTH..START_WIDTH)
        });
        let mut start = previous.map_or_else(|| fresh.collect(), |model| model.weights.clone());
        let shots = design.measurement.shots.map(|shots| shots as f64);
        let mut coordinates = None;
        if self.trained_head {
            let sample = rows.batch(batch.max(64), context.seed().child("first signals"))?;
            let signals = circuits.signals(&sample.rows, &start, context)?;
            let found =
                Coordinates::new(signals.view(), shots.map_or(1e-9, |shots| shots.powf(-0.5)));
            start.extend(found.of(previous.map(|model| &model.head)));
            coordinates = Some(found);
        }
        // A mini-batch's gradient is an estimate anyway.
        if run.optimiser == Optimiser::Adam {
            circuits.thins_gradients = true;
            if coordinates.as_ref().is_none_or(Coordinates::suit_single_precision) {
                circuits.engine.allow_single_precision();
            }
        }
        let labels = design.positions_of(&data.labels);
        let loss = Loss {
            key: context.checkpoint().and_then(|_| key_of(&design, data, &start, context.seed())),
            circuits: &circuits,
            labels: &labels,
            floor: shots.map_or(1e-12, |shots| 0.5 / shots),
            rows,
            batch,
            coordinates,
            context,
        };

        let (mut step, mut best) = (0, None::<(f64, usize, Vec<f64>)>);
        let mut watch = |point: &[f64]| {
            step += 1;
            let Some((rule, held_out)) = self.early_stopping.zip(held_out.as_ref()) else {
                return Ok(true);
            };
            if step % LOOK_EVERY == 0 {
                let found = loss.on(held_out, point, false)?[0];
                if best.as_ref().is_none_or(|(least, ..)| found < *least) {
                    best = Some((found, step, point.to_vec()));
                }
            }
            Ok(best.as_ref().is_none_or(|&(_, at, _)| step - at <= rule.patience))
        };
        let minimum = run.minimise(&loss, start, &mut watch, context)?;
        let point = best.map_or(minimum.point, |(.., point)| point);
        let (weights, head) = loss.split(&point);
        let training = Training {
            optimiser: run.optimiser,
            simulation: circuits.engine.name().to_owned(),
            loss_history: minimum.history,
            stop: minimum.stop,
        };
        Parts { design: design.clone(), weights: weights.to_vec(), head, training }.try_into()
    }

    /// The rows to train on, and those that early stopping holds out.
    fn divide(&self, data: &Supervised, seed: Seed) -> Result<(Rows, Option<Rows>)> {
        let weights = self.class_weights.apply(data)?;
        let Some(rule) = self.early_stopping else {
            return Ok((Rows::new((0..weights.len()).collect(), &weights), None));
        };
        let labels: Vec<_> = data.labels.iter().copied().map(Some).collect();
        let split = stratified_holdout(&labels, None, rule.share, seed).map_err(|_| {
            Error::unsuitable(format_args!(
                "early stopping cannot hold out {} of {} distinct rows: one side would be empty",
                rule.share,
                labels.len()
            ))
        })?;
        Ok((Rows::new(split.train, &weights), Some(Rows::new(split.test, &weights))))
    }
}

/// All that a loss depends on besides its point and batch; None if some of that is the user's code.
fn key_of(design: &Design, data: &Supervised, start: &[f64], seed: Seed) -> Option<Seed> {
    let is_data = design.map.phi.is_none() && !matches!(design.readout, Readout::Own(_));
    let key =
        seed.child(&format!("{design:?} {:?}", data.labels)).of_numbers(start.iter().copied());
    let key = key.of_numbers(data.weights.iter().copied());
    is_data.then(|| data.features.rows().fold(key, |key, row| row.seed(key).nth(0)))
}
