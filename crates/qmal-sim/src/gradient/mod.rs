//! Derivatives of expectations by a circuit's parameters.
//!
//! [`Simulator::gradient`](crate::Simulator::gradient) is the short way. The types here are for
//! training loops, which prepare a circuit once and differentiate it at many values.

mod adjoint;
mod generators;
mod shift;
mod stages;

pub use adjoint::Adjoint;
pub use shift::ParameterShift;

use crate::circuit::Operation;
use crate::{Angle, Parameter};

/// An expectation and its derivatives.
#[derive(Clone, Debug, PartialEq)]
pub struct Gradient {
    /// The expectation.
    pub value: f64,
    /// Its derivative by each parameter.
    pub derivatives: Vec<f64>,
}

/// The angle of an operation that depends on parameters.
fn symbolic_angle(operation: &Operation) -> Option<&Angle> {
    operation.gate.angle().filter(|angle| angle.constant().is_none())
}

/// The chain rule: passes the derivative by `angle` on to its parameters.
fn distribute(by_angle: f64, angle: &Angle, derivatives: &mut [f64]) {
    for &(Parameter(index), slope) in angle.terms() {
        derivatives[index] += slope * by_angle;
    }
}
