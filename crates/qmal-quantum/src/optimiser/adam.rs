//! Adam (Kingma and Ba), as an argmin solver.

use std::f64::consts::PI;

use argmin::core::{CostFunction, Error, Gradient, KV, Problem, Solver, State as _};

use super::State;

/// The largest change of a parameter in a step, about.
const RATE: f64 = 0.04;
/// The steps over which the rate rises, while the moments are still unsure.
const WARM_UP: f64 = 20.0;
const DECAYS: [f64; 2] = [0.9, 0.99];

#[derive(Default)]
pub(super) struct Adam {
    /// For each parameter, the running means of its slope and of that slope's square.
    moments: Vec<[f64; 2]>,
}

impl<O> Solver<O, State<()>> for Adam
where
    O: CostFunction<Param = Vec<f64>, Output = f64>
        + Gradient<Param = Vec<f64>, Gradient = Vec<f64>>,
{
    fn name(&self) -> &str {
        "Adam"
    }

    fn next_iter(
        &mut self,
        problem: &mut Problem<O>,
        mut state: State<()>,
    ) -> Result<(State<()>, Option<KV>), Error> {
        let mut point = state.take_param().unwrap_or_default();
        let (gradient, loss) = (problem.gradient(&point)?, problem.cost(&point)?);
        let (done, count) = (state.get_iter() as f64, state.get_iter() as f64 + 1.0);
        let annealed = (1.0 + (PI * done / state.get_max_iters() as f64).cos()) / 2.0;
        let rate = RATE * annealed * (count / WARM_UP).min(1.0);
        self.moments.resize(point.len(), [0.0; 2]);
        for ((value, moments), slope) in point.iter_mut().zip(&mut self.moments).zip(gradient) {
            let [mean, square] = [0, 1].map(|order| {
                let decay = DECAYS[order];
                moments[order] =
                    decay * moments[order] + (1.0 - decay) * slope.powi(order as i32 + 1);
                moments[order] / (1.0 - decay.powf(count))
            });
            *value -= rate * mean / (square.sqrt() + 1e-12);
        }
        Ok((state.param(point).cost(loss), None))
    }
}
