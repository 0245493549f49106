//! Arithmetic on a gate's arguments, compiled to postfix so that evaluating it never recurses.

use std::collections::HashMap;
use std::f64::consts::PI;

use super::MAX_NESTING;
use super::lexer::{Kind, Lexer, Parsed};

/// The position of each name in a definition's list of parameters or qubits.
pub(super) type Scope<'a> = HashMap<&'a str, usize>;

#[derive(Clone, Copy)]
enum Step {
    Number(f64),
    Argument(usize),
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
}

/// The expressions between the parentheses of a call.
#[derive(Default)]
pub(super) struct Arguments {
    steps: Vec<Step>,
    count: usize,
}

impl Arguments {
    /// Replaces these by the list that `lexer` is at, which may be absent.
    pub(super) fn read(&mut self, lexer: &mut Lexer<'_>, scope: &Scope<'_>) -> Parsed<()> {
        self.steps.clear();
        self.count = 0;
        if !lexer.accept("(") {
            return Ok(());
        }
        lexer.list(")", |lexer| {
            self.count += 1;
            Reader { lexer, scope, steps: &mut self.steps }.expression(0, 0)
        })
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    pub(super) fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// Pushes the values on `stack`, where the enclosing gate's own arguments start at `frame`.
    pub(super) fn evaluate(&self, stack: &mut Vec<f64>, frame: usize) {
        for step in &self.steps {
            let mut pop = || stack.pop().expect("an operator follows its operands");
            let value = match *step {
                Step::Number(value) => value,
                Step::Argument(position) => stack[frame + position],
                Step::Unary(function) => function(pop()),
                Step::Binary(function) => {
                    let right = pop();
                    function(pop(), right)
                }
            };
            stack.push(value);
        }
    }
}

struct Reader<'r, 'a> {
    lexer: &'r mut Lexer<'a>,
    scope: &'r Scope<'r>,
    steps: &'r mut Vec<Step>,
}

/// A sign binds tighter than a product and looser than a power: `-2^2` is -4.
const SIGN_POWER: u8 = 3;

impl Reader<'_, '_> {
    /// Reads operators that bind at least as tightly as `least_power`, by precedence climbing.
    fn expression(&mut self, least_power: u8, depth: usize) -> Parsed<()> {
        if depth > MAX_NESTING {
            let message = format!("the expression nests deeper than the limit of {MAX_NESTING}");
            return self.lexer.peek().fault(message);
        }
        self.operand(depth + 1)?;
        loop {
            let (power, right_power, function): (u8, u8, fn(f64, f64) -> f64) =
                match self.lexer.peek().text {
                    "+" => (1, 2, |left, right| left + right),
                    "-" => (1, 2, |left, right| left - right),
                    "*" => (2, 3, |left, right| left * right),
                    "/" => (2, 3, |left, right| left / right),
                    "^" => (4, 4, f64::powf),
                    _ => return Ok(()),
                };
            if power < least_power {
                return Ok(());
            }
            self.lexer.take();
            self.expression(right_power, depth + 1)?;
            self.steps.push(Step::Binary(function));
        }
    }

    fn operand(&mut self, depth: usize) -> Parsed<()> {
        let token = self.lexer.take();
        let step = match (token.kind, token.text) {
            (Kind::Number, text) => {
                Step::Number(text.parse().or_else(|_| token.unexpected("a number"))?)
            }
            (_, "pi") => Step::Number(PI),
            (_, "(") => return self.rest_of_group(depth),
            (_, "+") => return self.expression(SIGN_POWER, depth),
            (_, "-") => {
                self.expression(SIGN_POWER, depth)?;
                Step::Unary(|value| -value)
            }
            (Kind::Name, name) => match (self.scope.get(name), function(name)) {
                (Some(&position), _) => Step::Argument(position),
                (None, Some(function)) => {
                    self.lexer.expect("(")?;
                    self.rest_of_group(depth)?;
                    Step::Unary(function)
                }
                (None, None) => return token.fault(format!("{token} is not a parameter here")),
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

fn function(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "exp" => f64::exp,
        "ln" => f64::ln,
        "sqrt" => f64::sqrt,
        _ => return None,
    })
}
