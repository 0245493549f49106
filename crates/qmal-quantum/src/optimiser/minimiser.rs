//! The optimisers on a user's own function.

use std::cell::RefCell;

use qmal_core::{Context, Error, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Objective, Optimiser, Run, StopReason};

/// The step of a central difference, relative to the parameter: about the cube root of the precision.
const DIFFERENCE_STEP: f64 = 6e-6;

/// Minimises any function of some parameters, such as the energy of VQE or QAOA.
///
/// The minimum is a local one. Step lengths suit parameters of order 1, as angles are.
///
/// ```
/// use qmal_core::Context;
/// use qmal_quantum::{Minimiser, Optimiser};
///
/// let bowl = |x: &[f64]| Ok((x[0] - 1.0).powi(2) + (x[1] + 0.5).powi(2));
/// let minimiser = Minimiser { optimiser: Optimiser::NelderMead, iterations: 200 };
/// let minimum = minimiser.minimise(bowl, [0.0, 0.0], &Context::default())?;
/// assert!((minimum.point[0] - 1.0).abs() < 1e-2 && minimum.value < 1e-5);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(alias = "Minimizer")]
pub struct Minimiser {
    /// The method; L-BFGS by default. For a noisy function, such as one of shots, choose SPSA.
    pub optimiser: Optimiser,
    /// The most steps; 500 by default.
    pub iterations: usize,
}

impl Default for Minimiser {
    fn default() -> Self {
        Self { optimiser: Optimiser::Lbfgs, iterations: 500 }
    }
}

/// Where a [`Minimiser`] ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Minimum {
    /// The parameters.
    pub point: Vec<f64>,
    /// The function's value there.
    pub value: f64,
    /// Its value at each step.
    pub history: Vec<f64>,
    /// Why the steps ended.
    pub stop: StopReason,
}

impl Minimiser {
    /// Minimises a function that has no gradient, from `start`.
    ///
    /// L-BFGS and Adam estimate one by central differences, at two calls for each parameter.
    #[doc(alias = "minimize")]
    pub fn minimise(
        self,
        function: impl FnMut(&[f64]) -> Result<f64>,
        start: impl AsRef<[f64]>,
        context: &Context,
    ) -> Result<Minimum> {
        self.run(&Values(RefCell::new(function)), start.as_ref(), context)
    }

    /// Minimises a function that returns its value and its derivative by each parameter.
    pub fn minimise_with_gradient(
        self,
        function: impl FnMut(&[f64]) -> Result<(f64, Vec<f64>)>,
        start: impl AsRef<[f64]>,
        context: &Context,
    ) -> Result<Minimum> {
        self.run(&Gradients(RefCell::new(function)), start.as_ref(), context)
    }

    fn run(self, objective: &dyn Objective, start: &[f64], context: &Context) -> Result<Minimum> {
        ensure::at_least("the number of parameters", start.len(), 1)?;
        start.iter().try_for_each(|&value| finite("a starting parameter", value).map(drop))?;
        let run =
            Run { name: "minimising", optimiser: self.optimiser, iterations: self.iterations };
        let end = run.minimise(objective, start.to_vec(), &mut |_| Ok(true), context)?;
        let value = objective.loss(&end.point, 0)?;
        Ok(Minimum { point: end.point, value, history: end.history, stop: end.stop })
    }
}

/// A function that returns only its value.
struct Values<F>(RefCell<F>);

impl<F: FnMut(&[f64]) -> Result<f64>> Objective for Values<F> {
    fn loss(&self, point: &[f64], _: usize) -> Result<f64> {
        finite("the function's value", self.0.borrow_mut()(point)?)
    }

    fn loss_and_gradient(&self, point: &[f64], step: usize) -> Result<(f64, Vec<f64>)> {
        let mut moved = point.to_vec();
        let derivative = |axis: usize| {
            let reach = DIFFERENCE_STEP * point[axis].abs().max(1.0);
            let mut value_at = |offset: f64| {
                moved[axis] = point[axis] + offset;
                self.loss(&moved, step)
            };
            let difference = value_at(reach)? - value_at(-reach)?;
            moved[axis] = point[axis];
            Ok(difference / (2.0 * reach))
        };
        Ok((self.loss(point, step)?, (0..point.len()).map(derivative).collect::<Result<_>>()?))
    }
}

/// A function that returns its gradient too.
struct Gradients<F>(RefCell<F>);

impl<F: FnMut(&[f64]) -> Result<(f64, Vec<f64>)>> Objective for Gradients<F> {
    fn loss(&self, point: &[f64], step: usize) -> Result<f64> {
        Ok(self.loss_and_gradient(point, step)?.0)
    }

    fn loss_and_gradient(&self, point: &[f64], _: usize) -> Result<(f64, Vec<f64>)> {
        let (value, gradient) = self.0.borrow_mut()(point)?;
        ensure::length("derivatives", point.len(), gradient.len())?;
        gradient.iter().try_for_each(|&slope| finite("a derivative", slope).map(drop))?;
        Ok((finite("the function's value", value)?, gradient))
    }
}

fn finite(name: &'static str, value: f64) -> Result<f64> {
    if value.is_finite() {
        Ok(value)
    } else {
        Err(Error::parameter(name, value, "a finite number"))
    }
}
