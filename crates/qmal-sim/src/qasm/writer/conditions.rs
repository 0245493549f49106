//! The classical registers of a text, and its conditions.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Version;
use crate::Bits;
use crate::circuit::{Branch, Condition, Instruction};

/// The classical bits, cut at the ends of each tested range, since readers test whole registers.
pub(super) struct Registers(Vec<(String, Range<usize>)>);

impl Registers {
    pub(super) fn new(instructions: &[Instruction], bit_count: usize, version: Version) -> Self {
        let mut cuts = BTreeSet::from([0, bit_count]);
        // Version 3 can test a single bit where it is.
        let shortest = if version == Version::Two { 1 } else { 2 };
        let mut cut = |instruction: &Instruction| {
            if let Instruction::If(branch) = instruction
                && let Some((bits, _)) = branch.condition.as_range()
                && bits.len() >= shortest
            {
                cuts.extend([bits.start, bits.end]);
            }
        };
        instructions.iter().for_each(|instruction| instruction.walk(&mut cut));
        let name = |index| if cuts.len() == 2 { "c".to_owned() } else { format!("c{index}") };
        let ranges = cuts.iter().zip(cuts.iter().skip(1)).map(|(&start, &end)| start..end);
        Self(ranges.enumerate().map(|(index, bits)| (name(index), bits)).collect())
    }

    /// The name and the size of each.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.iter().map(|(name, bits)| (&name[..], bits.len()))
    }

    pub(super) fn bit(&self, bit: usize) -> String {
        let (name, bits) = self.holding(bit);
        format!("{name}[{}]", bit - bits.start)
    }

    /// A condition in version 3.
    pub(super) fn test(&self, condition: &Condition) -> String {
        let bracketed = |parts: &[Condition]| -> Vec<_> {
            let part = |part| match self.test(part) {
                text if text.contains(' ') => format!("({text})"),
                text => text,
            };
            parts.iter().map(part).collect()
        };
        let (parts, joint, of_none) = match (condition, self.whole_register(condition)) {
            (_, Some((name, bits, value))) if bits.len() > 1 => {
                return format!("{name} == {value}");
            }
            (Condition::Not(inner), _) => return format!("!({})", self.test(inner)),
            (Condition::Equals(tests), _) => {
                let test =
                    |&(bit, value)| format!("{}{}", if value { "" } else { "!" }, self.bit(bit));
                (tests.iter().map(test).collect(), " && ", "true")
            }
            (Condition::All(parts), _) => (bracketed(parts), " && ", "true"),
            (Condition::Any(parts), _) => (bracketed(parts), " || ", "false"),
            (Condition::Odd(parts), _) => (bracketed(parts), " ^ ", "false"),
        };
        if parts.is_empty() { of_none.to_owned() } else { parts.join(joint) }
    }

    /// What stands before each statement of the two arms in version 2, which tests anew each time.
    pub(super) fn prefixes(&self, branch: &Branch) -> Result<[String; 2], String> {
        let needs_3 = |what: &str| Err(format!("{what} needs version 3"));
        let Some((name, bits, value)) = self.whole_register(&branch.condition) else {
            return match branch.condition.as_range() {
                Some((bits, _)) => {
                    Err(format!("the tested bits {bits:?} overlap those of another condition"))
                }
                None => needs_3("a condition that is not an equality of consecutive bits"),
            };
        };
        if bits.len() > 1 && !branch.otherwise.is_empty() {
            return needs_3("'else' after a test of several bits");
        }
        let mut all_but_last = branch.then.iter().chain(&branch.otherwise).rev().skip(1);
        if all_but_last
            .any(|step| matches!(step, Instruction::Measure { bit, .. } if bits.contains(bit)))
        {
            return needs_3("a branch that overwrites the bits that it tests");
        }
        let opposite = Bits::from(u64::from(!value.get(0)));
        Ok([value, opposite].map(|value| format!("if ({name} == {value}) ")))
    }

    /// The name, the bits and the value, if `condition` says what one register equals.
    fn whole_register(&self, condition: &Condition) -> Option<(&str, Range<usize>, Bits)> {
        let (bits, value) = condition.as_range()?;
        let (name, register) = self.holding(bits.start);
        (*register == bits).then_some((name, bits, value))
    }

    fn holding(&self, bit: usize) -> &(String, Range<usize>) {
        &self.0[self.0.partition_point(|(_, bits)| bits.end <= bit)]
    }
}
