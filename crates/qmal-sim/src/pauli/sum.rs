//! Real combinations of Pauli strings.

use std::fmt;
use std::ops::{Add, Mul};
use std::str::FromStr;

use crate::error::require_finite;
use crate::{Error, PauliString, Result, bits};

/// An observable: a sum of Pauli strings with real weights. The default is zero.
///
/// As text, terms are joined by `+` or `-`, and all have the same number of letters. An
/// observable read from text fits only states of that many qubits, so that a label that is one
/// letter short cannot silently land on the wrong qubits.
///
/// ```
/// use qmal_sim::PauliSum;
///
/// let energy: PauliSum = "ZZ - 0.5*XI - 0.5 IX".parse()?;
/// assert_eq!(energy.terms()[1], (-0.5, "XI".parse()?));
/// # Ok::<(), qmal_sim::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PauliSum {
    terms: Vec<(f64, PauliString)>,
    letters: Option<usize>,
}

impl PauliSum {
    /// The weights and strings, in the order given.
    pub fn terms(&self) -> &[(f64, PauliString)] {
        &self.terms
    }

    /// Fails unless this can be measured on a state of `qubit_count` qubits.
    pub fn check(&self, qubit_count: usize) -> Result<()> {
        if let Some(letters) = self.letters.filter(|&letters| letters != qubit_count) {
            return Err(Error::PauliSyntax {
                text: self.to_string(),
                reason: format!("it needs {qubit_count} letters, one a qubit, but has {letters}"),
            });
        }
        self.terms.iter().try_for_each(|&(weight, ref string)| {
            bits::require_distinct(string.qubits(), qubit_count)?;
            require_finite("the weight of a Pauli string", weight)
        })
    }
}

impl From<PauliString> for PauliSum {
    fn from(string: PauliString) -> Self {
        Self::from_iter([(1.0, string)])
    }
}

impl FromIterator<(f64, PauliString)> for PauliSum {
    fn from_iter<I: IntoIterator<Item = (f64, PauliString)>>(terms: I) -> Self {
        Self { terms: terms.into_iter().collect(), letters: None }
    }
}

impl Add for PauliSum {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.terms.extend(other.terms);
        Self { letters: self.letters.max(other.letters), ..self }
    }
}

impl Mul<PauliSum> for f64 {
    type Output = PauliSum;

    fn mul(self, mut sum: PauliSum) -> PauliSum {
        sum.terms.iter_mut().for_each(|(weight, _)| *weight *= self);
        sum
    }
}

impl FromStr for PauliSum {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let fault = |reason: String| Error::PauliSyntax { text: text.to_owned(), reason };
        let is_letter = |character| matches!(character, 'I' | 'X' | 'Y' | 'Z');
        let mut sum = Self::default();
        let mut rest = text.trim();
        while !rest.is_empty() || sum.terms.is_empty() {
            let start = rest
                .find(is_letter)
                .ok_or_else(|| fault(format!("expected letters I, X, Y or Z in {rest:?}")))?;
            let (prefix, tail) = rest.split_at(start);
            let (label, tail) = tail.split_at(tail.find(|c| !is_letter(c)).unwrap_or(tail.len()));
            let weight = read_weight(prefix, sum.terms.is_empty()).ok_or_else(|| {
                fault(format!("expected a sign and a weight before {label}, found {prefix:?}"))
            })?;
            if *sum.letters.get_or_insert(label.len()) != label.len() {
                return Err(fault(format!("{label} differs in length from the first term")));
            }
            sum.terms.push((weight, label.parse()?));
            rest = tail;
        }
        Ok(sum)
    }
}

/// Reads what stands before a label: signs (optional in the first term), a number and a `*`.
fn read_weight(prefix: &str, is_first: bool) -> Option<f64> {
    let number = prefix.trim_start_matches(|c: char| c == '+' || c == '-' || c.is_whitespace());
    let signs = &prefix[..prefix.len() - number.len()];
    let magnitude = match number.trim_end() {
        "" => 1.0,
        number => number.strip_suffix('*').unwrap_or(number).trim_end().parse().ok()?,
    };
    let sign = if signs.matches('-').count() % 2 == 1 { -1.0 } else { 1.0 };
    (f64::is_finite(magnitude) && (is_first || signs.contains(['+', '-'])))
        .then_some(sign * magnitude)
}

impl fmt::Display for PauliSum {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths = self.terms.iter().map(|(_, string)| string.width());
        let letters = widths.chain(self.letters).max().unwrap_or(1);
        if self.terms.is_empty() {
            return formatter.write_str("0*I");
        }
        for (position, (weight, string)) in self.terms.iter().enumerate() {
            let signs = if position == 0 { ["", "-"] } else { [" + ", " - "] };
            formatter.write_str(signs[usize::from(*weight < 0.0)])?;
            if weight.abs() != 1.0 {
                write!(formatter, "{}*", weight.abs())?;
            }
            string.write(letters, formatter)?;
        }
        Ok(())
    }
}
