//! The user's class names, and the numbers that stand for them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{DistinctRows, Error, Result, ensure};

const MALWARE_NAMES: &[&str] = &[
    "1",
    "1.0",
    "+1",
    "true",
    "yes",
    "y",
    "s",
    "m",
    "mw",
    "mal",
    "malware",
    "malicious",
    "suspicious",
    "infected",
    "virus",
    "bad",
    "attack",
    "positive",
];
const GOODWARE_NAMES: &[&str] = &[
    "0",
    "0.0",
    "-1",
    "false",
    "no",
    "n",
    "b",
    "gw",
    "benign",
    "goodware",
    "clean",
    "legit",
    "legitimate",
    "normal",
    "safe",
    "good",
    "negative",
];

/// The names of the classes; a class's number is its position here.
///
/// Of exactly two classes, number 1 is the positive one: malware.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Classes(Arc<[String]>);

impl Classes {
    /// Classes numbered in the given order.
    pub fn new(names: impl IntoIterator<Item = impl ToString>) -> Self {
        Self(names.into_iter().map(|name| name.to_string()).collect())
    }

    /// The names, by class number.
    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// The number of classes.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The number of the malware class, if there are exactly two classes.
    pub fn positive(&self) -> Option<usize> {
        (self.count() == 2).then_some(1)
    }
}

/// A class number, or none, for each row.
///
/// ```
/// use qmal_core::Labels;
///
/// let labels = Labels::from_names([Some("evil"), None, Some("fine")], Some("evil"))?;
/// assert_eq!(labels.classes().names(), ["fine", "evil"]);
/// assert_eq!(labels.numbers(), [Some(1), None, Some(0)]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    classes: Classes,
    numbers: Arc<[Option<usize>]>,
}

impl Labels {
    /// Labels that are already numbers into `classes`.
    pub fn new(classes: Classes, numbers: impl IntoIterator<Item = Option<usize>>) -> Result<Self> {
        let numbers: Arc<[_]> = numbers.into_iter().collect();
        let known = numbers.iter().flatten().all(|&number| number < classes.count());
        ensure::well_formed("labels", known, "a class number is past the last class")?;
        Ok(Self { classes, numbers })
    }

    /// Numbers the user's own strings or integers: integers by value, then the rest as text.
    ///
    /// Of two classes, `positive` (in any letter case) comes second. Without it, usual names such
    /// as `malware`, `benign`, `1` and `0` decide, and other names are an error.
    pub fn from_names(
        names: impl IntoIterator<Item = Option<impl ToString>>,
        positive: Option<&str>,
    ) -> Result<Self> {
        let names: Vec<_> = names.into_iter().map(|name| Some(name?.to_string())).collect();
        let distinct = DistinctRows::of(names.iter());
        let mut classes: Vec<_> =
            distinct.first.iter().filter_map(|&row| names[row].clone()).collect();
        classes.sort_by_cached_key(|name| (name.parse().unwrap_or(i128::MAX), name.clone()));
        put_positive_second(&mut classes, positive)?;

        let number_of: foldhash::HashMap<_, _> = classes.iter().zip(0..).collect();
        let numbers = names.iter().map(|name| Some(number_of[name.as_ref()?])).collect();
        Ok(Self { classes: Classes(classes.into()), numbers })
    }

    pub(crate) fn unlabelled(rows: usize) -> Self {
        Self { classes: Classes::default(), numbers: vec![None; rows].into() }
    }

    pub(crate) fn without(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut numbers = self.numbers.to_vec();
        rows.into_iter().for_each(|row| numbers[row] = None);
        Self { classes: self.classes.clone(), numbers: numbers.into() }
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let numbers = rows.iter().map(|&row| self.numbers[row]).collect();
        Self { classes: self.classes.clone(), numbers }
    }

    /// The names behind the numbers.
    pub fn classes(&self) -> &Classes {
        &self.classes
    }

    /// Each row's class number, or `None` if it is unlabelled.
    pub fn numbers(&self) -> &[Option<usize>] {
        &self.numbers
    }
}

fn put_positive_second(classes: &mut [String], positive: Option<&str>) -> Result<()> {
    let unknown = |positive: &str, classes: &[String]| Error::UnknownPositive {
        positive: positive.to_owned(),
        classes: classes.to_vec(),
    };
    let place = match (&*classes, positive) {
        // Training names the lack of a second class, which is the real fault.
        ([] | [_], _) => return Ok(()),
        ([_, _], Some(positive)) => classes
            .iter()
            .position(|name| name == positive)
            .or_else(|| classes.iter().position(|name| name.eq_ignore_ascii_case(positive)))
            .ok_or_else(|| unknown(positive, classes))?,
        ([first, second], None) => usual_positive(first, second)
            .ok_or_else(|| Error::AmbiguousPositive { classes: [first.clone(), second.clone()] })?,
        (_, Some(positive)) => return Err(unknown(positive, classes)),
        (_, None) => return Ok(()),
    };
    classes.swap(place, 1);
    Ok(())
}

/// Whether one of many classes is goodware by its first word. Numbers and initials do not say so.
pub(crate) fn says_goodware(name: &str) -> bool {
    let word = name.split(|letter: char| !letter.is_alphabetic()).find(|word| !word.is_empty());
    let is_usual = |word: &str| GOODWARE_NAMES.iter().any(|usual| usual.eq_ignore_ascii_case(word));
    word.is_some_and(|word| word.len() > 2 && is_usual(word))
}

/// The place of the name that sounds more like malware.
fn usual_positive(first: &str, second: &str) -> Option<usize> {
    let leaning = |name: &str| {
        let among = |names: &[&str]| names.iter().any(|usual| usual.eq_ignore_ascii_case(name));
        i8::from(among(MALWARE_NAMES)) - i8::from(among(GOODWARE_NAMES))
    };
    // In classes numbered 1 and 2, the 1 says nothing of which is malware.
    let both_numbers = first.parse::<f64>().is_ok() && second.parse::<f64>().is_ok();
    let margin = leaning(second) - leaning(first);
    (margin.abs() > i8::from(both_numbers)).then_some(usize::from(margin > 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classes(names: &[&str], positive: Option<&str>) -> Result<Vec<String>> {
        Ok(Labels::from_names(names.iter().map(Some), positive)?.classes().names().to_vec())
    }

    #[test]
    fn usual_names_put_malware_second() {
        for pair in [["B", "S"], ["safe", "Malicious"], ["benign", "Adware"], ["-1", "1"]] {
            assert_eq!(classes(&pair, None).unwrap(), pair);
            assert_eq!(classes(&[pair[1], pair[0]], None).unwrap(), pair);
        }
    }

    #[test]
    fn other_names_need_the_positive_class() {
        for pair in [["cat", "dog"], ["1", "2"]] {
            assert!(matches!(classes(&pair, None), Err(Error::AmbiguousPositive { .. })));
        }
        assert_eq!(classes(&["cat", "dog"], Some("CAT")).unwrap(), ["dog", "cat"]);
        assert!(matches!(
            classes(&["cat", "dog"], Some("cow")),
            Err(Error::UnknownPositive { .. })
        ));
    }

    #[test]
    fn integers_sort_by_value() {
        assert_eq!(classes(&["10", "9", "x", "-3"], None).unwrap(), ["-3", "9", "10", "x"]);
    }
}
