//! The kinds of term in a feature map.

use std::fmt;
use std::str::FromStr;

use qmal_core::{Error, Result};
use qmal_sim::Pauli;
use serde::{Deserialize, Serialize};

/// Words of the letters X, Y and Z. A word's rightmost letter acts on the first of its qubits.
///
/// As text it is a list such as `Z,YY,ZXZ`, or `zz` in lower case, which is short for `Z,ZZ`.
///
/// ```
/// use qmal_quantum::Paulis;
///
/// assert_eq!("Z,ZZ".parse::<Paulis>()?, Paulis::zz());
/// assert_eq!("z, yy".parse::<Paulis>()?.to_string(), "Z,YY");
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Paulis(Vec<Vec<Pauli>>);

impl Paulis {
    /// The most letters in a word.
    pub const MAX_LETTERS: usize = 16;

    /// `Z` alone, which entangles nothing.
    pub fn z() -> Self {
        Self(vec![vec![Pauli::Z]])
    }

    /// `Z,ZZ`: the map of Havlicek et al.
    pub fn zz() -> Self {
        Self(vec![vec![Pauli::Z], vec![Pauli::Z; 2]])
    }

    /// The words of one letter, which entangle nothing; `Z` if there are none.
    #[must_use]
    pub fn single_letters(&self) -> Self {
        let words: Vec<_> = self.0.iter().filter(|word| word.len() == 1).cloned().collect();
        if words.is_empty() { Self::z() } else { Self(words) }
    }

    /// Each word's letters, in the order of its qubits.
    pub(super) fn words(&self) -> impl Iterator<Item = &[Pauli]> {
        self.0.iter().map(Vec::as_slice)
    }
}

impl FromStr for Paulis {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim() == "zz" {
            return Ok(Self::zz());
        }
        let words: Option<_> = text.split(',').map(|word| parse_word(word.trim())).collect();
        words.map(Self).ok_or_else(|| {
            let expected = format!(
                "zz, z, or words of 1 to {} letters X, Y and Z, as in Z,YY",
                Self::MAX_LETTERS
            );
            Error::parameter("the feature map", format_args!("`{text}`"), expected)
        })
    }
}

fn parse_word(word: &str) -> Option<Vec<Pauli>> {
    let letters = word.chars().rev().map(|letter| match letter.to_ascii_uppercase() {
        'X' => Some(Pauli::X),
        'Y' => Some(Pauli::Y),
        'Z' => Some(Pauli::Z),
        _ => None,
    });
    (1..=Paulis::MAX_LETTERS).contains(&word.len()).then(|| letters.collect())?
}

impl fmt::Display for Paulis {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::zz() {
            return formatter.write_str("zz");
        }
        let spell =
            |word: &[Pauli]| word.iter().rev().map(|letter| format!("{letter:?}")).collect();
        formatter.write_str(&self.words().map(spell).collect::<Vec<String>>().join(","))
    }
}

impl TryFrom<String> for Paulis {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Paulis> for String {
    fn from(paulis: Paulis) -> Self {
        paulis.to_string()
    }
}
