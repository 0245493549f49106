//! The adjoint method: every derivative from one backward sweep.

use std::fmt;

use super::Gradient;
use super::generators::Generators;
use super::stages::stages;
use crate::circuit::check_values;
use crate::{Circuit, Context, PauliSum, Plan, Real, Result, Statevector};

/// A unitary circuit, compiled for exact gradients.
///
/// A gradient takes two states, a run of the circuit and two runs of its inverse, however many
/// parameters it has.
///
/// The circuit is undone a stage at a time, and a stage is as many gates as commute, such as
/// a layer of rotations: each is one [`Plan`], and its derivatives share their passes.
///
/// ```
/// use qmal_sim::gradient::Adjoint;
/// use qmal_sim::{Circuit, Context, MemoryBudget, Parameter, Statevector};
///
/// let adjoint = Adjoint::<f64>::new(Circuit::new(1).ry(Parameter(0), 0))?;
/// let mut state = Statevector::zero(1, MemoryBudget::default())?;
/// let mut scratch = state.clone();
/// for angle in [0.1, 0.2, 0.3] {
///     state.reset();
///     let gradient =
///         adjoint.gradient(&mut state, &mut scratch, &[angle], &"Z".parse()?, &Context::default())?;
///     assert!((gradient.derivatives[0] + angle.sin()).abs() < 1e-12);
/// }
/// # Ok::<(), qmal_sim::Error>(())
/// ```
pub struct Adjoint<T: Real = f64> {
    qubit_count: usize,
    parameter_count: usize,
    forward: Plan<T>,
    /// From the circuit's end. The last stage need not be undone.
    stages: Vec<(Generators, Option<Plan<T>>)>,
}

impl<T: Real> Adjoint<T> {
    /// Compiles `circuit`, which must be unitary.
    pub fn new(circuit: &Circuit) -> Result<Self> {
        let (qubit_count, parameter_count) = (circuit.qubit_count(), circuit.parameter_count());
        let forward = Plan::new(circuit)?;
        let stages = stages(circuit.operations()?, qubit_count);
        let compiled = stages.iter().enumerate().map(|(index, operations)| {
            let undo = (index + 1 < stages.len()).then(|| {
                let inverses: Vec<_> =
                    operations.iter().map(|operation| operation.inverse()).collect();
                Plan::from_operations(qubit_count, parameter_count, &inverses)
            });
            Ok((Generators::new(operations), undo.transpose()?))
        });
        Ok(Self { qubit_count, parameter_count, forward, stages: compiled.collect::<Result<_>>()? })
    }

    /// The circuit's own plan.
    pub fn forward(&self) -> &Plan<T> {
        &self.forward
    }

    /// The expectation of `observable` after the circuit has run on `state`, and its derivatives.
    /// Both `state` and `scratch`, which has the same width, are overwritten.
    pub fn gradient(
        &self,
        state: &mut Statevector<T>,
        scratch: &mut Statevector<T>,
        values: &[f64],
        observable: &PauliSum,
        context: &Context,
    ) -> Result<Gradient> {
        observable.check(self.qubit_count)?;
        self.forward.run_with(state, values, context)?;
        scratch.set_to_product(observable, state)?;
        let value = state.inner_product(scratch)?.re;
        Ok(Gradient { value, derivatives: self.backward(state, scratch, values, context)? })
    }

    /// The backward sweep alone, for any observable or loss: `2 Re <costate| d state / d θ>` for
    /// each parameter `θ`. Both states are overwritten.
    ///
    /// `state` is the result of [`forward`](Self::forward) at `values`. For the expectation of
    /// `O`, `costate` is `O |state>`.
    pub fn backward(
        &self,
        state: &mut Statevector<T>,
        costate: &mut Statevector<T>,
        values: &[f64],
        context: &Context,
    ) -> Result<Vec<f64>> {
        state.require_qubits(self.qubit_count)?;
        costate.require_qubits(self.qubit_count)?;
        check_values(self.parameter_count, values)?;
        let mut derivatives = vec![0.0; self.parameter_count];
        for (generators, undo) in &self.stages {
            context.check_cancelled()?;
            generators.accumulate(state, costate, &mut derivatives);
            if let Some(undo) = undo {
                undo.run(state, values)?;
                undo.run(costate, values)?;
            }
        }
        Ok(derivatives)
    }
}

impl<T: Real> fmt::Debug for Adjoint<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Adjoint of {} qubits in {} stages", self.qubit_count, self.stages.len())
    }
}
