//! The names of a template's features and weights.

use std::collections::HashMap;

use super::definition::new_name;
use super::lexer::{Lexer, Parsed, Token};
use crate::{Expression, Template};

/// What a free name starts with if it is a weight.
const WEIGHT_STEMS: [&str; 3] = ["w", "theta", "θ"];

#[derive(Default)]
pub(super) struct Inputs<'a> {
    declared: HashMap<&'a str, Expression>,
    weight_count: usize,
    has_free_names: bool,
}

impl<'a> Inputs<'a> {
    /// Reads what follows `input`.
    pub(super) fn declare(&mut self, lexer: &mut Lexer<'a>) -> Parsed<()> {
        let kind = lexer.take();
        if !matches!(kind.text, "float" | "angle") {
            return kind.unexpected("'float' or 'angle'");
        }
        if lexer.accept("[") {
            lexer.integer()?;
            lexer.expect("]")?;
        }
        let name = new_name(lexer)?;
        if self.has_free_names {
            return name.fault(format!("{name} is declared after a gate that uses a free name"));
        }
        let input = match stem_and_number(name) {
            ("x", number) => Expression::feature(index(name, number.unwrap_or(0))?),
            _ => {
                self.weight_count += 1;
                Expression::weight(self.weight_count - 1)
            }
        };
        if self.declared.insert(name.text, input).is_some() {
            return name.fault(format!("{name} is already declared"));
        }
        lexer.expect(";")
    }

    /// The feature or weight that starts with `name`, which was just taken.
    pub(super) fn read(&mut self, name: Token<'_>, lexer: &mut Lexer<'_>) -> Parsed<Expression> {
        if !self.declared.is_empty() {
            let input = self.declared.get(name.text).cloned();
            return input.map_or_else(|| name.fault(format!("{name} is not a declared input")), Ok);
        }
        let (stem, mut number) = stem_and_number(name);
        if number.is_none() && lexer.accept("[") {
            number = Some(lexer.integer()?.0);
            lexer.expect("]")?;
        }
        self.has_free_names = true;
        match number {
            Some(number) if stem == "x" => index(name, number).map(Expression::feature),
            Some(number) if WEIGHT_STEMS.contains(&stem) => {
                index(name, number).map(Expression::weight)
            }
            _ => name.fault(format!(
                "{name} is neither a feature, as x[0] is, nor a weight, as w[0] is"
            )),
        }
    }
}

/// `x3`, `x_3` and Qiskit's `_x_3_` are all `x` and 3.
fn stem_and_number(name: Token<'_>) -> (&str, Option<u64>) {
    let name = name.text.trim_matches('_');
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let number = (stem != name).then(|| name[stem.len()..].parse().unwrap_or(u64::MAX));
    (stem.trim_end_matches('_'), number)
}

fn index(name: Token<'_>, number: u64) -> Parsed<usize> {
    if number >= Template::MAX_INPUTS as u64 {
        return name.fault(format!("the index of {name} must be below {}", Template::MAX_INPUTS));
    }
    Ok(number as usize)
}
