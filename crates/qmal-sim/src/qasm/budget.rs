//! What a program may still expand to.

use super::lexer::{Parsed, Token};
use super::{MAX_EXPANSION_STEPS, MAX_INSTRUCTIONS, MAX_TEMPLATE_STEPS};

/// So many qubits or bits in a list take about the memory of one instruction.
const WIRES_PER_INSTRUCTION: u64 = 8;

/// What an expansion takes: memory, in instructions, and time, in steps.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub(super) instructions: u64,
    /// Counts calls of empty gates and long expressions too, which add no instruction.
    pub(super) steps: u64,
}

impl Cost {
    pub(super) const LIMIT: Self =
        Self { instructions: MAX_INSTRUCTIONS, steps: MAX_EXPANSION_STEPS };

    pub(super) fn instructions(count: u64) -> Self {
        Self { instructions: count, steps: count }
    }

    pub(super) fn steps(count: usize) -> Self {
        Self { instructions: 0, steps: count as u64 }
    }

    /// That of a list of qubits or bits, as a barrier or a condition holds.
    pub(super) fn wires(count: usize) -> Self {
        Self { instructions: count as u64 / WIRES_PER_INSTRUCTION, steps: count as u64 }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            instructions: self.instructions.saturating_add(other.instructions),
            steps: self.steps.saturating_add(other.steps),
        }
    }

    pub(super) fn times(self, count: u64) -> Self {
        Self {
            instructions: self.instructions.saturating_mul(count),
            steps: self.steps.saturating_mul(count),
        }
    }

    /// What is left of this after `spent`.
    pub(super) fn minus(self, spent: Self) -> Result<Self, Refusal> {
        let instructions = self.instructions.checked_sub(spent.instructions);
        Ok(Self {
            instructions: instructions.ok_or(Refusal::Limit(MAX_INSTRUCTIONS, "instructions"))?,
            steps: (self.steps.checked_sub(spent.steps))
                .ok_or(Refusal::Limit(MAX_EXPANSION_STEPS, "steps"))?,
        })
    }
}

/// Why a statement cannot be expanded.
pub(super) enum Refusal {
    /// It passes this limit, in this unit.
    Limit(u64, &'static str),
    /// The angles that depend on inputs have grown too long.
    LongAngles,
    Other(String),
}

impl Refusal {
    #[cold]
    pub(super) fn at<T>(self, statement: Token<'_>) -> Parsed<T> {
        statement.fault(match self {
            Self::Limit(limit, unit) => {
                format!("{statement} expands the program past the limit of {limit} {unit}")
            }
            Self::LongAngles => format!(
                "{statement} takes the angles past the limit of {MAX_TEMPLATE_STEPS} steps of arithmetic"
            ),
            Self::Other(message) => message,
        })
    }
}
