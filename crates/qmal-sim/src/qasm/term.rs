//! The values of expressions, and what each operator makes of them.

use std::ops::Range;

use crate::circuit::Condition;
use crate::circuit::expression::{Function, Operator};
use crate::{Bits, Expression};

/// Up to here, `f64` holds every whole number.
pub(super) const MAX_EXACT: f64 = (1_u64 << 53) as f64;

/// What is known of an expression when it is read.
#[derive(Clone)]
pub(super) enum Term {
    Real(f64),
    /// An integer, or a truth value as 0 or 1.
    Whole(f64),
    /// An integer whose digits `f64` would round, with that rounded value.
    Wide(Bits, f64),
    /// An angle that depends on inputs or on a gate's arguments.
    Steps(Vec<Step>),
    /// Classical bits, read as a number.
    Register(Range<usize>),
    Test(Condition),
}

/// A step of arithmetic. Steps are in postfix order, so that evaluating them never recurses.
#[derive(Clone)]
pub(super) enum Step {
    Value(Expression),
    /// The argument at this position of the gate that is being defined.
    Argument(usize),
    Unary(Function),
    Binary(Operator),
}

impl Term {
    pub(super) fn number(&self) -> Option<f64> {
        match *self {
            Self::Real(value) | Self::Whole(value) | Self::Wide(_, value) => Some(value),
            _ => None,
        }
    }

    /// Appends the steps of an angle. Classical bits have none.
    pub(super) fn push_steps(self, steps: &mut Vec<Step>) -> Option<()> {
        match self {
            Self::Steps(own) if steps.is_empty() => *steps = own,
            Self::Steps(own) => steps.extend(own),
            _ => steps.push(Step::Value(self.number()?.into())),
        }
        Some(())
    }

    /// The test that it is not zero.
    pub(super) fn into_test(self) -> Option<Condition> {
        Some(match self {
            Self::Test(test) => test,
            Self::Register(bits) => not(equals(bits, &Bits::default())),
            _ if self.number()? == 0.0 => Condition::Any(Vec::new()),
            _ => Condition::All(Vec::new()),
        })
    }

    pub(super) fn apply(self, function: Function) -> Option<Self> {
        match (self, function) {
            (Self::Steps(mut steps), _) => {
                steps.push(Step::Unary(function));
                Some(Self::Steps(steps))
            }
            (Self::Whole(value), Function::Negate) => Some(Self::Whole(-value)),
            (term, _) => Some(Self::Real(function.at(term.number()?))),
        }
    }

    /// `!`, or `~` of a single bit.
    pub(super) fn inverted(self, symbol: &str) -> Option<Self> {
        match self.number() {
            Some(value) => (symbol == "!").then(|| truth(value == 0.0)),
            None if symbol == "!" || self.is_one_bit() => Some(Self::Test(not(self.into_test()?))),
            None => None,
        }
    }

    /// The result of a binary operator, if it applies to such operands. With `truncates`, a
    /// quotient of integers is an integer.
    pub(super) fn join(self, symbol: &str, right: Self, truncates: bool) -> Option<Self> {
        match (self.number(), right.number(), Operator::named(symbol)) {
            (Some(first), Some(second), Some(operator)) => {
                let value = operator.at(first, second);
                Some(match (self, right) {
                    (Self::Whole(_), Self::Whole(_)) if truncates => Self::Whole(value.trunc()),
                    _ => Self::Real(value),
                })
            }
            (Some(first), Some(second), None) => of_numbers(first, symbol, second),
            (.., Some(operator)) => {
                let mut steps = Vec::new();
                self.push_steps(&mut steps).and(right.push_steps(&mut steps))?;
                steps.push(Step::Binary(operator));
                Some(Self::Steps(steps))
            }
            _ => self.tested(symbol, right).map(Self::Test),
        }
    }

    /// At most how many bits the condition that [`join`](Self::join) makes will list.
    pub(super) fn bits_to_test(&self, symbol: &str, right: &Self) -> usize {
        let width = |term: &Self| if let Self::Register(bits) = term { bits.len() } else { 0 };
        let parts = |term: &Self| match symbol {
            "<" | "<=" | ">" | ">=" => term.bits().map_or(0, |value| value.ones().count()),
            _ => 0,
        };
        (width(self) + width(right)).saturating_mul(1 + parts(self) + parts(right))
    }

    fn tested(self, symbol: &str, right: Self) -> Option<Condition> {
        let are_single = self.is_one_bit() && right.is_one_bit();
        match (&self, &right, symbol) {
            (_, _, "&&" | "||") => {}
            (Self::Register(bits), value, _) | (value, Self::Register(bits), _)
                if value.number().is_some() && !matches!(symbol, "&" | "|" | "^") =>
            {
                return compared(bits.clone(), symbol, &value.bits()?, self.number().is_some());
            }
            _ if are_single => {}
            _ => return None,
        }
        let (left, right) = (self.into_test()?, right.into_test()?);
        // A chain stays one list, so that its length is no depth.
        let extended = |mut parts: Vec<Condition>, last| {
            parts.push(last);
            parts
        };
        Some(match (left, symbol) {
            (Condition::All(parts), "&&" | "&") => Condition::All(extended(parts, right)),
            (left, "&&" | "&") => Condition::All(vec![left, right]),
            (Condition::Any(parts), "||" | "|") => Condition::Any(extended(parts, right)),
            (left, "||" | "|") => Condition::Any(vec![left, right]),
            (Condition::Odd(parts), "^" | "!=") => Condition::Odd(extended(parts, right)),
            (left, "^" | "!=") => Condition::Odd(vec![left, right]),
            (Condition::Odd(parts), "==") => Condition::Odd(extended(parts, not(right))),
            (left, "==") => Condition::Odd(vec![left, not(right)]),
            _ => return None,
        })
    }

    fn is_one_bit(&self) -> bool {
        match self {
            Self::Register(bits) => bits.len() == 1,
            Self::Test(_) => true,
            _ => matches!(self.number(), Some(0.0 | 1.0)),
        }
    }

    /// The digits of a natural number.
    fn bits(&self) -> Option<Bits> {
        if let Self::Wide(bits, _) = self {
            return Some(bits.clone());
        }
        u64::try_from(integer(self.number()?)?).ok().map(Bits::from)
    }
}

fn integer(value: f64) -> Option<i64> {
    (value.fract() == 0.0 && value.abs() < MAX_EXACT).then_some(value as i64)
}

fn truth(holds: bool) -> Term {
    Term::Whole(f64::from(holds))
}

/// The operators that only constants and classical bits have.
fn of_numbers(left: f64, symbol: &str, right: f64) -> Option<Term> {
    let bitwise = |operator: fn(i64, i64) -> i64| {
        Some(Term::Whole(operator(integer(left)?, integer(right)?) as f64))
    };
    match symbol {
        "%" if left.fract() == 0.0 && right.fract() == 0.0 => Some(Term::Whole(left % right)),
        "%" => Some(Term::Real(left % right)),
        "<<" => Some(Term::Whole((left * right.exp2()).floor())),
        ">>" => Some(Term::Whole((left / right.exp2()).floor())),
        "&" => bitwise(|left, right| left & right),
        "|" => bitwise(|left, right| left | right),
        "^" => bitwise(|left, right| left ^ right),
        "&&" => Some(truth(left != 0.0 && right != 0.0)),
        "||" => Some(truth(left != 0.0 || right != 0.0)),
        "==" => Some(truth(left == right)),
        "!=" => Some(truth(left != right)),
        "<" => Some(truth(left < right)),
        "<=" => Some(truth(left <= right)),
        ">" => Some(truth(left > right)),
        ">=" => Some(truth(left >= right)),
        _ => None,
    }
}

/// `bits symbol value`, or with `is_mirrored` `value symbol bits`.
fn compared(
    bits: Range<usize>,
    symbol: &str,
    value: &Bits,
    is_mirrored: bool,
) -> Option<Condition> {
    let at_most =
        |bits: Range<usize>| Condition::Any(vec![below(&bits, value), equals(bits, value)]);
    Some(match (symbol, is_mirrored) {
        ("==", _) => equals(bits, value),
        ("!=", _) => not(equals(bits, value)),
        ("<", false) | (">", true) => below(&bits, value),
        (">=", false) | ("<=", true) => not(below(&bits, value)),
        ("<=", false) | (">=", true) => at_most(bits),
        (">", false) | ("<", true) => not(at_most(bits)),
        _ => return None,
    })
}

fn equals(bits: Range<usize>, value: &Bits) -> Condition {
    match value.width() > bits.len() {
        true => Condition::Any(Vec::new()),
        false => {
            Condition::Equals(bits.enumerate().map(|(at, bit)| (bit, value.get(at))).collect())
        }
    }
}

/// A smaller number has a 0 where `value` has a 1, and agrees with it from there up.
fn below(bits: &Range<usize>, value: &Bits) -> Condition {
    if value.width() > bits.len() {
        return Condition::All(Vec::new());
    }
    let parting_at = |first: usize| {
        let test = |at: usize| (bits.start + at, at != first && value.get(at));
        Condition::Equals((first..bits.len()).map(test).collect())
    };
    Condition::Any(value.ones().map(parting_at).collect())
}

fn not(test: Condition) -> Condition {
    match test {
        Condition::Not(inner) => *inner,
        Condition::Equals(tests) if tests.len() == 1 => {
            Condition::Equals(vec![(tests[0].0, !tests[0].1)])
        }
        test => Condition::Not(Box::new(test)),
    }
}
