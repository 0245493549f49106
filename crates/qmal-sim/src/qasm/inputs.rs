//! The names of a program's inputs, and of a template's features and weights.

use super::lexer::{Parsed, Token};
use super::parser::Parser;
use super::term::{Step, Term};
use crate::{Expression, Template};

/// What a free name starts with if it is a weight.
const WEIGHT_STEMS: [&str; 3] = ["w", "theta", "θ"];

#[derive(Default)]
pub(super) struct Inputs<'a> {
    /// The declared inputs that are weights, in order. Outside a template, all are.
    pub(super) weights: Vec<&'a str>,
    is_template: bool,
    has_declared_names: bool,
    has_free_names: bool,
}

impl Inputs<'_> {
    pub(super) fn of_template() -> Self {
        Self { is_template: true, ..Self::default() }
    }

    pub(super) fn is_template(&self) -> bool {
        self.is_template
    }
}

impl Parser<'_> {
    /// Reads what follows `input`.
    pub(super) fn declare_input(&mut self) -> Parsed<()> {
        let kind = self.lexer.take();
        if !matches!(kind.text, "float" | "angle") {
            return kind.unexpected("'float' or 'angle' as the type of an 'input'");
        }
        self.size()?;
        let (name, inputs) = (self.new_name()?, &mut self.inputs);
        if inputs.has_free_names {
            return name.fault(format!("{name} is declared after a gate that uses a free name"));
        }
        inputs.has_declared_names = true;
        let input = match stem_and_number(name) {
            ("x", number) if inputs.is_template => {
                Expression::feature(index(name, number.unwrap_or(0))?)
            }
            _ => {
                inputs.weights.push(name.text);
                Expression::weight(inputs.weights.len() - 1)
            }
        };
        self.bind(name, Term::Steps(vec![Step::Value(input)]))?;
        self.lexer.expect(";")
    }

    /// The feature or weight that starts with `name`, which was just taken and is not declared.
    pub(super) fn free_name(&mut self, name: Token<'_>) -> Parsed<Expression> {
        if self.inputs.has_declared_names {
            return name.fault(format!("{name} is not a declared input"));
        }
        if !self.inputs.is_template || self.draft.is_some() {
            return name.fault(format!("{name} is not a parameter here"));
        }
        let (stem, number) = match stem_and_number(name) {
            (stem, None) => (stem, self.size()?.map(|number| number as u64)),
            numbered => numbered,
        };
        self.inputs.has_free_names = true;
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
