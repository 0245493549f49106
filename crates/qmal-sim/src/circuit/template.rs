//! Circuits whose angles are expressions of features and weights.

use std::cell::RefCell;

use super::{Angle, Circuit, Controls, Expression, Gate, Operation, Parameter};
use crate::error::require_finite;
use crate::{Error, PauliString, Result, qasm};

/// A unitary circuit whose angles are [`Expression`]s of a row's features and of trainable weights.
///
/// Build one here, or [read it from OpenQASM](qasm::parse_template).
///
/// ```
/// use qmal_sim::{Expression, Template};
///
/// let (x, w) = (Expression::feature, Expression::weight);
/// let template = Template::build(2, |circuit, angle| {
///     circuit.ry(angle(w(0) * x(0)), 0).cx(0, 1).rz(angle(x(1) * x(2)), 1);
/// })?;
/// assert_eq!((template.feature_count(), template.weight_count()), (3, 1));
/// assert_eq!(template.bind(&[0.1, 0.2, 0.3], &[2.0])?.parameter_count(), 0);
/// # Ok::<(), qmal_sim::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    circuit: Circuit,
    angles: Vec<Expression>,
}

impl Template {
    /// The most features, and the most weights.
    pub const MAX_INPUTS: usize = 1 << 20;

    /// `circuit`, which must be unitary, with parameter `k` standing for the `k`th of `angles`.
    pub fn new(circuit: &Circuit, angles: impl IntoIterator<Item = Expression>) -> Result<Self> {
        let given = Vec::from_iter(angles);
        if given.len() < circuit.parameter_count() {
            let (expected, found) = (circuit.parameter_count(), given.len());
            return Err(Error::ParameterCount { expected, found });
        }
        let mut template =
            Self { circuit: Circuit::new(circuit.qubit_count()), angles: Vec::new() };
        let mut steps = 0;
        for mut operation in circuit.operations()?.cloned() {
            if let Some(angle) = operation.gate.angle_mut() {
                let lengths = angle.terms().iter().map(|&(Parameter(index), _)| given[index].len());
                steps += lengths.sum::<usize>();
                if steps > qasm::MAX_TEMPLATE_STEPS {
                    return Err(Error::TemplateSize);
                }
                *angle = template.add(in_full(angle, &given))?;
            }
            template.circuit.push(operation);
        }
        template.circuit.instructions()?;
        Ok(template)
    }

    /// What `gates` adds to an empty circuit. Its second argument makes an angle of an expression.
    pub fn build(
        qubit_count: usize,
        gates: impl FnOnce(&mut Circuit, &dyn Fn(Expression) -> Parameter),
    ) -> Result<Self> {
        let (mut circuit, angles) = (Circuit::new(qubit_count), RefCell::new(Vec::new()));
        gates(&mut circuit, &|angle| {
            let mut angles = angles.borrow_mut();
            angles.push(angle);
            Parameter(angles.len() - 1)
        });
        Self::new(&circuit, angles.into_inner())
    }

    /// The gates. Each one whose angle is not constant has a parameter to itself, in order.
    pub fn circuit(&self) -> &Circuit {
        &self.circuit
    }

    /// What each parameter of the [`circuit`](Self::circuit) stands for.
    pub fn angles(&self) -> &[Expression] {
        &self.angles
    }

    /// One more than the highest index of a feature.
    pub fn feature_count(&self) -> usize {
        self.angles.iter().flat_map(Expression::features).max().map_or(0, |last| last + 1)
    }

    /// One more than the highest index of a weight.
    pub fn weight_count(&self) -> usize {
        self.angles.iter().flat_map(Expression::weights).max().map_or(0, |last| last + 1)
    }

    /// The circuit at these features and weights.
    pub fn bind(&self, features: &[f64], weights: &[f64]) -> Result<Circuit> {
        let values = self.angles.iter().map(|angle| angle.value(features, weights));
        self.circuit.bind(&Vec::from_iter(values))
    }

    /// The same with no gate on several qubits. A constant one is left out. One whose angle is an
    /// expression acts on its last qubit alone, so that every feature and weight still counts.
    #[must_use]
    pub fn without_entanglement(&self) -> Self {
        let mut circuit = Circuit::new(self.circuit.qubit_count());
        for operation in self.circuit.instructions.iter().filter_map(|step| step.operation()) {
            let Some(last) = operation.qubits().skip(1).last() else {
                circuit.push(operation.clone());
                continue;
            };
            let Operation { gate, controls } = operation;
            let (gate, kept) = match gate {
                _ if gate.angle().and_then(|angle| angle.terms().first()).is_none() => continue,
                Gate::Rotation(string, angle) => {
                    let letter = PauliString::single(last, string.get(last));
                    (Gate::Rotation(letter, angle.clone()), None)
                }
                _ => (gate.clone(), controls.iter().next_back()),
            };
            let controls = Controls::of(kept).expect("one qubit of a circuit");
            circuit.push(Operation { gate, controls });
        }
        Self { circuit, angles: self.angles.clone() }
    }

    /// The angle that stands for `expression`.
    fn add(&mut self, expression: Expression) -> Result<Angle> {
        expression
            .numbers()
            .try_for_each(|number| require_finite("a number in an angle", number))?;
        if let Some(value) = expression.constant() {
            return Ok(value.into());
        }
        if expression.features().chain(expression.weights()).any(|at| at >= Self::MAX_INPUTS) {
            return Err(Error::TemplateSize);
        }
        // An angle is stored as text, which must not nest too deeply to be read again.
        if 2 * expression.len() > qasm::MAX_NESTING {
            expression.to_string().parse::<Expression>().map_err(|_| Error::TemplateSize)?;
        }
        self.angles.push(expression);
        Ok(Parameter(self.angles.len() - 1).into())
    }
}

/// `angle` with each parameter replaced by its expression.
fn in_full(angle: &Angle, expressions: &[Expression]) -> Expression {
    let term = |&(Parameter(index), factor): &(Parameter, f64)| match expressions[index].clone() {
        expression if factor == 1.0 => expression,
        expression => factor * expression,
    };
    let offset = (angle.offset() != 0.0).then(|| angle.offset().into());
    angle
        .terms()
        .iter()
        .map(term)
        .chain(offset)
        .reduce(|sum, term| sum + term)
        .unwrap_or(0.0.into())
}
