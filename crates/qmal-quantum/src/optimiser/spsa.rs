//! Simultaneous perturbation stochastic approximation (Spall), as an argmin solver.

use argmin::core::{CostFunction, Error, KV, Problem, Solver, State as _};
use qmal_core::Seed;
use rand::RngExt;

use super::State;

/// The lengths of the first step and of the first perturbation.
const STEP: f64 = 0.5;
const PERTURBATION: f64 = 0.6;
/// Spall's exponents, by which they shrink.
const SHRINKING: [f64; 2] = [0.602, 0.101];

pub(super) struct Spsa {
    seed: Seed,
    /// The running mean of the squared slope, which makes steps independent of the loss's unit.
    square: f64,
}

impl Spsa {
    pub(super) fn new(seed: Seed) -> Self {
        Self { seed, square: 0.0 }
    }
}

impl<O: CostFunction<Param = Vec<f64>, Output = f64>> Solver<O, State<()>> for Spsa {
    fn name(&self) -> &str {
        "SPSA"
    }

    fn next_iter(
        &mut self,
        problem: &mut Problem<O>,
        mut state: State<()>,
    ) -> Result<(State<()>, Option<KV>), Error> {
        let point = state.take_param().unwrap_or_default();
        let mut rng = self.seed.nth(state.get_iter() as usize).rng();
        let each = (point.len() as f64).sqrt().recip();
        let direction: Vec<_> =
            point.iter().map(|_| if rng.random() { each } else { -each }).collect();
        let moved = |by: f64| point.iter().zip(&direction).map(|(x, d)| x + by * d).collect();

        let (done, delay) = (state.get_iter() as f64, 1.0 + state.get_max_iters() as f64 / 10.0);
        let reach = PERTURBATION / (1.0 + done).powf(SHRINKING[1]);
        let (ahead, behind) = (problem.cost(&moved(reach))?, problem.cost(&moved(-reach))?);
        let slope = (ahead - behind) / (2.0 * reach);
        self.square += (slope * slope - self.square) / (1.0 + done).min(50.0);
        let step = STEP / (1.0 + done / delay).powf(SHRINKING[0]);
        let next = moved(-step * slope / (self.square.sqrt() + 1e-12));
        Ok((state.param(next).cost((ahead + behind) / 2.0), None))
    }
}
