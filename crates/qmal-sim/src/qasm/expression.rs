//! Arithmetic on a gate's arguments, compiled to postfix so that evaluating it never recurses.

use std::collections::HashMap;
use std::f64::consts::PI;

use super::MAX_NESTING;
use super::inputs::Inputs;
use super::lexer::{Kind, Lexer, Parsed};
use crate::Expression;
use crate::circuit::expression::{Function, Operator, SIGN_BINDING};

/// The position of each name in a definition's list of parameters or qubits.
pub(super) type Scope<'a> = HashMap<&'a str, usize>;

enum Step {
    Value(Expression),
    Argument(usize),
    Unary(Function),
    Binary(Operator),
}

/// The expressions of a template have grown past [their limit](super::MAX_TEMPLATE_STEPS).
pub(super) struct TooLong;

/// The angles of the calls that are being expanded, innermost last.
#[derive(Default)]
pub(super) struct Angles {
    pub(super) stack: Vec<Expression>,
    /// The steps that were copied. Each nested definition can double them.
    copied: usize,
}

impl Angles {
    #[inline]
    pub(super) fn copy(&mut self, position: usize) -> Result<Expression, TooLong> {
        self.copied += self.stack[position].len();
        (self.copied <= super::MAX_TEMPLATE_STEPS)
            .then(|| self.stack[position].clone())
            .ok_or(TooLong)
    }
}

/// The expressions between the parentheses of a call.
#[derive(Default)]
pub(super) struct Arguments {
    steps: Vec<Step>,
    count: usize,
}

impl Arguments {
    /// Replaces these by the list that `lexer` is at, which may be absent. With `inputs`, they may
    /// name features and weights.
    pub(super) fn read<'a>(
        &mut self,
        lexer: &mut Lexer<'a>,
        scope: &Scope<'_>,
        mut inputs: Option<&mut Inputs<'a>>,
    ) -> Parsed<()> {
        self.steps.clear();
        self.count = 0;
        if !lexer.accept("(") {
            return Ok(());
        }
        lexer.list(")", |lexer| {
            self.count += 1;
            Reader { lexer, scope, inputs: inputs.as_deref_mut(), steps: &mut self.steps }
                .expression(0, 0)
        })
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    pub(super) fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// Pushes the values on `angles`, where the enclosing gate's own arguments start at `frame`.
    pub(super) fn evaluate(&self, angles: &mut Angles, frame: usize) -> Result<(), TooLong> {
        for step in &self.steps {
            let mut pop = || angles.stack.pop().expect("an operator follows its operands");
            let value = match *step {
                Step::Value(ref value) => {
                    angles.copied += value.len();
                    value.clone()
                }
                Step::Argument(position) => angles.copy(frame + position)?,
                Step::Unary(function) => pop().apply(function),
                Step::Binary(operator) => {
                    let right = pop();
                    pop().join(operator, right)
                }
            };
            angles.copied += usize::from(value.constant().is_none());
            angles.stack.push(value);
        }
        Ok(())
    }
}

/// Reads a text that is one expression of free names.
pub(super) fn parse(text: &str) -> Parsed<Expression> {
    let (lexer, mut steps) = (&mut Lexer::new(text), Vec::new());
    let mut free_names = Inputs::default();
    let inputs = Some(&mut free_names);
    Reader { lexer, scope: &Scope::new(), inputs, steps: &mut steps }.expression(0, 0)?;
    let mut angles = Angles::default();
    match (lexer.peek().kind, Arguments { steps, count: 1 }.evaluate(&mut angles, 0)) {
        (Kind::End, Ok(())) => Ok(angles.stack.remove(0)),
        _ => lexer.peek().unexpected("an operator"),
    }
}

struct Reader<'r, 'a> {
    lexer: &'r mut Lexer<'a>,
    scope: &'r Scope<'r>,
    inputs: Option<&'r mut Inputs<'a>>,
    steps: &'r mut Vec<Step>,
}

impl Reader<'_, '_> {
    /// Reads operators that bind at least as tightly as `least_power`, by precedence climbing.
    fn expression(&mut self, least_power: u8, depth: usize) -> Parsed<()> {
        if depth > MAX_NESTING {
            let message = format!("the expression nests deeper than the limit of {MAX_NESTING}");
            return self.lexer.peek().fault(message);
        }
        self.operand(depth + 1)?;
        loop {
            let Some(operator) = Operator::named(self.lexer.peek().text) else { return Ok(()) };
            let (power, right_power) = operator.binding();
            if power < least_power {
                return Ok(());
            }
            self.lexer.take();
            self.expression(right_power, depth + 1)?;
            self.steps.push(Step::Binary(operator));
        }
    }

    fn operand(&mut self, depth: usize) -> Parsed<()> {
        let token = self.lexer.take();
        let step = match (token.kind, token.text) {
            (Kind::Number, text) => {
                Step::Value(text.parse::<f64>().or_else(|_| token.unexpected("a number"))?.into())
            }
            (_, "pi" | "π") => Step::Value(PI.into()),
            (_, "(") => return self.rest_of_group(depth),
            (_, "+") => return self.expression(SIGN_BINDING, depth),
            (_, "-") => {
                self.expression(SIGN_BINDING, depth)?;
                Step::Unary(Function::Negate)
            }
            (Kind::Name, name) => match (self.scope.get(name), Function::named(name)) {
                (Some(&position), _) => Step::Argument(position),
                (None, Some(function)) => {
                    self.lexer.expect("(")?;
                    self.rest_of_group(depth)?;
                    Step::Unary(function)
                }
                (None, None) => match &mut self.inputs {
                    Some(inputs) => Step::Value(inputs.read(token, self.lexer)?),
                    None => return token.fault(format!("{token} is not a parameter here")),
                },
            },
            _ => return token.unexpected("an expression"),
        };
        self.steps.push(step);
        Ok(())
    }

    fn rest_of_group(&mut self, depth: usize) -> Parsed<()> {
        self.expression(0, depth)?;
        self.lexer.expect(")")
    }
}
