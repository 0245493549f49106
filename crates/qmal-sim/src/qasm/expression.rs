//! Reading expressions: angles, whole numbers and conditions.

use std::f64::consts::{E, PI, TAU};

use super::MAX_NESTING;
use super::budget::Cost;
use super::lexer::{Kind, Parsed, Token};
use super::parser::Parser;
use super::registers::Wire;
use super::term::{MAX_EXACT, Step, Term};
use crate::Bits;
use crate::circuit::expression::Function;

/// How tightly a sign binds: `-2 ** 2` is -4.
const SIGN_BINDING: u8 = 11;

/// Where an expression stands, which decides what `/`, `^` and a name mean.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// In an angle or an exponent `1 / 2` is a half, as every exporter means it, and `^` a power.
    Angle,
    /// In a size, an index, a range or a condition `1 / 2` is 0, and `^` is exclusive or.
    Classical,
}

/// How tightly a binary operator binds.
fn binding(symbol: &str) -> Option<u8> {
    Some(match symbol {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | "<=" | ">" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        "**" => 12,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self, place: Place) -> Parsed<Term> {
        self.operators(place, 0)
    }

    /// Reads an angle, and appends its steps.
    pub(super) fn angle(&mut self, steps: &mut Vec<Step>) -> Parsed<()> {
        if let Some(value) = self.lexer.lone_number::<f64>() {
            steps.push(Step::Value(value.into()));
            return Ok(());
        }
        let first = self.lexer.peek();
        let pushed = self.expression(Place::Angle)?.push_steps(steps);
        pushed.map_or_else(|| first.unexpected("an angle"), Ok)
    }

    /// Reads a number that is known before the circuit runs.
    pub(super) fn constant(&mut self, place: Place) -> Parsed<f64> {
        let first = self.lexer.peek();
        let number = self.expression(place)?.number();
        number
            .map_or_else(|| first.fault(format!("the expression at {first} must be constant")), Ok)
    }

    /// Reads a constant whole number. One that is past the range of `i64` becomes its end.
    pub(super) fn whole(&mut self) -> Parsed<i64> {
        if let Some(value) = self.lexer.lone_number() {
            return Ok(value);
        }
        let first = self.lexer.peek();
        match self.constant(Place::Classical)? {
            value if value.fract() == 0.0 => Ok(value as i64),
            value => first.fault(format!("expected a whole number, found {value:?}")),
        }
    }

    /// Reads operators that bind at least as tightly as `least`, by precedence climbing.
    fn operators(&mut self, place: Place, least: u8) -> Parsed<Term> {
        if self.expression_depth > MAX_NESTING {
            let message = format!("the expression nests deeper than the limit of {MAX_NESTING}");
            return self.lexer.peek().fault(message);
        }
        self.expression_depth += 1;
        let mut left = self.operand(place)?;
        loop {
            let token = self.lexer.peek();
            let symbol = if token.text == "^" && place == Place::Angle { "**" } else { token.text };
            let Some(power) = binding(symbol).filter(|&power| power >= least) else { break };
            self.lexer.take();
            let right = self.operators(place, power + u8::from(symbol != "**"))?;
            self.spend(token, Cost::wires(left.bits_to_test(symbol, &right)))?;
            left = applied(token, left.join(symbol, right, place == Place::Classical))?;
        }
        self.expression_depth -= 1;
        Ok(left)
    }

    fn operand(&mut self, place: Place) -> Parsed<Term> {
        let token = self.lexer.take();
        match (token.kind, token.text) {
            (Kind::Number | Kind::String, _) => self.literal(token),
            (Kind::Name, _) => self.named(token, place),
            (_, "(") => self.rest_of_group(place),
            (_, "+") => self.operators(place, SIGN_BINDING),
            (_, "-") => {
                applied(token, self.operators(place, SIGN_BINDING)?.apply(Function::Negate))
            }
            (_, "!" | "~") => {
                applied(token, self.operators(place, SIGN_BINDING)?.inverted(token.text))
            }
            _ => token.unexpected("an expression"),
        }
    }

    fn rest_of_group(&mut self, place: Place) -> Parsed<Term> {
        let term = self.expression(place)?;
        self.lexer.expect(")").and(Ok(term))
    }

    fn named(&mut self, name: Token<'a>, place: Place) -> Parsed<Term> {
        if let Some(term) = self.values.get(name.text) {
            return Ok(term.clone());
        }
        if place == Place::Classical && self.registers.holds(name, Wire::Bit) {
            let bits = self.wires_of(name, Wire::Bit)?.wires;
            return self.spend(name, Cost::wires(bits.len())).and(Ok(Term::Register(bits)));
        }
        Ok(match (name.text, Function::named(name.text)) {
            ("pi" | "π", _) => Term::Real(PI),
            ("tau" | "τ", _) => Term::Real(TAU),
            ("euler" | "ℇ", _) => Term::Real(E),
            ("true", _) => Term::Whole(1.0),
            ("false", _) => Term::Whole(0.0),
            (_, Some(function)) => {
                self.lexer.expect("(")?;
                applied(name, self.rest_of_group(Place::Angle)?.apply(function))?
            }
            _ if self.lexer.peek().text == "(" => {
                return name.fault(format!("the function {name} is not supported"));
            }
            _ if place == Place::Classical => {
                return name.fault(format!("{name} is not a constant or a classical register"));
            }
            _ => Term::Steps(vec![Step::Value(self.free_name(name)?)]),
        })
    }

    /// A number in any base, or a string of bits.
    fn literal(&mut self, token: Token<'_>) -> Parsed<Term> {
        let is_digits = |text: &str| text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'_'));
        let (digits, radix) = match (token.text.parse::<f64>(), token.text.split_at_checked(2)) {
            (Ok(value), _) if !is_digits(token.text) => return Ok(Term::Real(value)),
            (Ok(value), _) if value < MAX_EXACT => return Ok(Term::Whole(value)),
            (_, Some(("0x" | "0X", digits))) => (digits, 16),
            (_, Some(("0o", digits))) => (digits, 8),
            (_, Some(("0b" | "0B", digits))) => (digits, 2),
            _ if token.kind == Kind::String => (token.text.trim_matches(['"', '\'']), 2),
            _ if is_digits(token.text) => (token.text, 10),
            _ => {
                let real = token.text.replace('_', "").parse().map(Term::Real);
                return real.or_else(|_| token.unexpected("a number"));
            }
        };
        // Converting the digits takes a time that is quadratic in their words.
        self.spend(token, Cost::steps(digits.len() / 64).times(digits.len() as u64 / 64))?;
        let Some(bits) = Bits::parse(digits, radix) else { return token.unexpected("a number") };
        Ok(match bits.ones().fold(0.0, |value, bit| value + (bit as f64).exp2()) {
            value if value < MAX_EXACT => Term::Whole(value),
            value => Term::Wide(bits, value),
        })
    }
}

fn applied(operator: Token<'_>, result: Option<Term>) -> Parsed<Term> {
    result
        .map_or_else(|| operator.fault(format!("{operator} is not supported on such operands")), Ok)
}
