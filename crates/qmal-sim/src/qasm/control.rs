//! `if` and `for`.

use super::budget::Cost;
use super::expression::Place;
use super::lexer::{Parsed, Token};
use super::parser::Parser;
use super::term::Term;
use crate::circuit::{Branch, Condition, Instruction};

/// What a round of a loop takes beyond a step for each byte of its body.
const ROUND_STEPS: usize = 8;

impl<'a> Parser<'a> {
    pub(super) fn conditional(&mut self, keyword: Token<'a>) -> Parsed<()> {
        self.lexer.expect("(")?;
        let first = self.lexer.peek();
        let Some(condition) = self.expression(Place::Classical)?.into_test() else {
            return first.fault("a condition cannot depend on an input");
        };
        self.lexer.expect(")")?;
        let known = match &condition {
            Condition::All(parts) if parts.is_empty() => Some(true),
            Condition::Equals(tests) if tests.is_empty() => Some(true),
            Condition::Any(parts) if parts.is_empty() => Some(false),
            _ => None,
        };
        let then = self.arm(known)?;
        let otherwise = match self.lexer.accept("else") {
            true => self.arm(known.map(|holds| !holds))?,
            false => Vec::new(),
        };
        if known.is_none() {
            // Adding the branch checks each instruction again, at every level of nesting.
            let checks = Cost::steps(then.len() + otherwise.len());
            self.spend(keyword, Cost::instructions(1).plus(checks))?;
            self.expansion.circuit.push(Branch { condition, then, otherwise });
        }
        Ok(())
    }

    /// The instructions of an arm. If it is known whether it `runs`, it is added or passed over.
    fn arm(&mut self, runs: Option<bool>) -> Parsed<Vec<Instruction>> {
        let start = self.expansion.circuit.len();
        match runs {
            Some(true) => self.body().and(Ok(Vec::new())),
            Some(false) => self.skip_body().and(Ok(Vec::new())),
            None => self.body().map(|()| self.expansion.circuit.split_off(start)),
        }
    }

    /// Unrolls a loop, by reading its body once for each value.
    pub(super) fn for_loop(&mut self, keyword: Token<'a>) -> Parsed<()> {
        let mut ahead = self.lexer.clone();
        ahead.take();
        // Early exporters leave out the type.
        let place = if ahead.accept("in") { Place::Classical } else { self.number_type()? };
        let name = self.new_name()?;
        self.lexer.expect("in")?;
        if self.lexer.accept("{") {
            let mut values = Vec::new();
            self.list("}", |parser| parser.typed_constant(place).map(|value| values.push(value)))?;
            self.lexer.expect("}")?;
            let count = values.len() as u64;
            return self.rounds(keyword, name, count, &|round| values[round as usize].clone());
        }
        let (start, step, count) = self.range()?;
        self.rounds(keyword, name, count, &|round| Term::Whole(start + step * round as f64))
    }

    /// Reads `[first:last]` or `[first:step:last]` as the first value, the step and the count.
    fn range(&mut self) -> Parsed<(f64, f64, u64)> {
        let open = self.lexer.peek();
        self.lexer.expect("[")?;
        let first = i128::from(self.whole()?);
        self.lexer.expect(":")?;
        let (mut step, mut last) = (1, i128::from(self.whole()?));
        if self.lexer.accept(":") {
            (step, last) = (last, self.whole()?.into());
        }
        self.lexer.expect("]")?;
        if step == 0 {
            return open.fault("the step of a range cannot be 0");
        }
        let count = ((last - first + step) / step).clamp(0, u64::MAX.into());
        Ok((first as f64, step as f64, count as u64))
    }

    fn rounds(
        &mut self,
        keyword: Token<'a>,
        name: Token<'a>,
        count: u64,
        value: &dyn Fn(u64) -> Term,
    ) -> Parsed<()> {
        if count == 0 {
            return self.skip_body();
        }
        let start = self.lexer.clone();
        for round in 0..count {
            let before = self.expansion.left;
            self.lexer = start.clone();
            self.in_block(&mut |parser| {
                parser.bind(name, value(round)).and_then(|()| parser.body())
            })?;
            let bytes = self.lexer.peek().offset - start.peek().offset;
            self.spend(keyword, Cost::steps(ROUND_STEPS + bytes))?;
            // The first round may be special, but the second shows what the others will take.
            if round == 1 {
                let left = self.expansion.left;
                let rest = before.minus(left).and_then(|each| left.minus(each.times(count - 2)));
                rest.map(drop).or_else(|refusal| refusal.at(keyword))?;
            }
        }
        Ok(())
    }

    /// Passes over a body that never runs, and whose indices may therefore be out of range.
    fn skip_body(&mut self) -> Parsed<()> {
        self.in_block(&mut |parser| match parser.lexer.take().text {
            ";" => Ok(()),
            "{" => parser.lexer.skip_past("}"),
            "if" => {
                parser.lexer.expect("(")?;
                parser.lexer.skip_past(")")?;
                parser.skip_body()?;
                if parser.lexer.accept("else") { parser.skip_body() } else { Ok(()) }
            }
            "for" => {
                parser.lexer.skip_past("in")?;
                let end = if parser.lexer.take().text == "{" { "}" } else { "]" };
                parser.lexer.skip_past(end).and_then(|()| parser.skip_body())
            }
            "box" => parser.skip_duration().and_then(|()| parser.skip_body()),
            _ => parser.lexer.skip_past(";"),
        })
    }
}
