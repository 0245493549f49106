//! The user's class names, and the numbers that stand for them.

mod meaning;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::meaning::names_malware;
pub(crate) use self::meaning::says_goodware;
use self::meaning::{usual_no_label, usual_positive};
use crate::{DistinctRows, Error, Result, ensure};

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

/// Which value of a label column marks a row without a label. An empty cell always does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Unlabelled {
    /// `unknown` or the like, beside two usual classes. The labels -1, 0 and 1 are an error: EMBER
    /// leaves -1 unlabelled, SVMlight leaves 0, and LIBSVM takes three classes.
    #[default]
    Automatic,
    /// This value, in any letter case.
    Value(String),
    /// Every value is a class.
    None,
}

/// The word `none`, or else the value.
impl From<&str> for Unlabelled {
    fn from(text: &str) -> Self {
        if text == "none" { Self::None } else { Self::Value(text.into()) }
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
        Self::from_column("", names, positive, &Unlabelled::None)
    }

    /// As [`from_names`](Self::from_names), for the cells of a table's `column`.
    ///
    /// Where the cells answer yes or no, the column's name says which answer is malware. A name that
    /// leaves it open, such as `is_ok` or `not_malware`, needs `positive`.
    ///
    /// ```
    /// use qmal_core::{Labels, Unlabelled};
    ///
    /// let cells = [1, 0, -1].map(Some);
    /// let labels = Labels::from_column("is_goodware", cells, None, &Unlabelled::from("-1"))?;
    /// assert_eq!(labels.numbers(), [Some(0), Some(1), None]);
    /// # Ok::<(), qmal_core::Error>(())
    /// ```
    pub fn from_column(
        column: &str,
        names: impl IntoIterator<Item = Option<impl ToString>>,
        positive: Option<&str>,
        unlabelled: &Unlabelled,
    ) -> Result<Self> {
        let names: Vec<_> = names.into_iter().map(|name| Some(name?.to_string())).collect();
        let distinct = DistinctRows::of(names.iter());
        let mut classes: Vec<_> =
            distinct.first.iter().filter_map(|&row| names[row].clone()).collect();
        classes.sort_by_cached_key(|name| (name.parse().unwrap_or(i128::MAX), name.clone()));
        remove_unlabelled(&mut classes, unlabelled)?;
        put_positive_second(&mut classes, column, positive)?;

        let number_of: foldhash::HashMap<_, _> = classes.iter().zip(0..).collect();
        let numbers = names.iter().map(|name| number_of.get(name.as_ref()?).copied()).collect();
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

fn remove_unlabelled(classes: &mut Vec<String>, unlabelled: &Unlabelled) -> Result<()> {
    let number = |name: &String| name.parse::<f64>().ok();
    match unlabelled {
        Unlabelled::None => {}
        Unlabelled::Automatic => match usual_no_label(classes) {
            Some(_) if classes.iter().all(|name| number(name).is_some()) => {
                return Err(Error::AmbiguousUnlabelled);
            }
            Some(place) => _ = classes.remove(place),
            None => {}
        },
        Unlabelled::Value(value) => {
            let is_value = |name: &String| {
                name.eq_ignore_ascii_case(value)
                    || number(name).is_some() && number(name) == number(value)
            };
            // Of two classes, one file may simply have no unlabelled row.
            if classes.len() > 2 && !classes.iter().any(is_value) {
                let (value, classes) = (value.clone(), classes.clone());
                return Err(Error::UnknownUnlabelled { value, classes });
            }
            classes.retain(|name| !is_value(name));
        }
    }
    Ok(())
}

fn put_positive_second(classes: &mut [String], column: &str, positive: Option<&str>) -> Result<()> {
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
        ([first, second], None) => usual_positive(column, first, second)
            .ok_or_else(|| Error::AmbiguousPositive { classes: [first.clone(), second.clone()] })?,
        (_, Some(positive)) => return Err(unknown(positive, classes)),
        (_, None) => return Ok(()),
    };
    classes.swap(place, 1);
    Ok(())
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

    fn malware_of(column: &str, names: &[&str], unlabelled: &Unlabelled) -> Result<String> {
        let labels = Labels::from_column(column, names.iter().map(Some), None, unlabelled)?;
        Ok(labels.classes().names()[1..].join(","))
    }

    #[test]
    fn the_name_of_a_flag_says_which_answer_is_malware_or_is_refused() {
        for [no, yes] in [["0", "1"], ["-1", "1"], ["FALSE", "TRUE"], ["no", "yes"]] {
            let malware = |column| malware_of(column, &[yes, no], &Unlabelled::Automatic);
            for column in ["is_goodware", "IsBenign", "legitimate", "Safe", "is clean"] {
                assert_eq!(malware(column).unwrap(), no, "{column}");
            }
            for column in ["", "label", "Result", "is_malware", "is_ransomware", "issue"] {
                assert_eq!(malware(column).unwrap(), yes, "{column}");
            }
            for column in
                ["not_malware", "non-malicious", "clean_label", "unsafe", "isOk", "trusted"]
            {
                assert!(
                    matches!(malware(column), Err(Error::AmbiguousPositive { .. })),
                    "{column}"
                );
            }
        }
        let named = malware_of("is_goodware", &["malware", "benign"], &Unlabelled::Automatic);
        assert_eq!(named.unwrap(), "malware");
    }

    #[test]
    fn minus_one_zero_and_one_need_the_setting() {
        let (numbers, automatic) = (["1", "-1", "0"], Unlabelled::Automatic);
        assert!(matches!(malware_of("", &numbers, &automatic), Err(Error::AmbiguousUnlabelled)));
        for (setting, after_the_first) in [("-1", "1"), ("0.0", "1"), ("none", "0,1")] {
            assert_eq!(malware_of("", &numbers, &setting.into()).unwrap(), after_the_first);
        }
        assert!(matches!(
            malware_of("", &numbers, &"2".into()),
            Err(Error::UnknownUnlabelled { .. })
        ));
        assert_eq!(malware_of("", &["bad", "Unknown", "good"], &automatic).unwrap(), "bad");
    }

    #[test]
    fn a_data_set_of_ones_and_twos_names_the_call_that_works() {
        let rows = ndarray::array![[0.5], [1.5]];
        let message = crate::Dataset::labelled(rows.clone(), [1, 2]).unwrap_err().to_string();
        assert!(message.contains("Dataset::labelled_with_positive"), "{message}");
        let data = crate::Dataset::labelled_with_positive(rows, [1, 2], 1).unwrap();
        assert_eq!(data.labels(), [Some(1), Some(0)]);
    }

    #[test]
    fn integers_sort_by_value() {
        assert_eq!(classes(&["10", "9", "x", "-3"], None).unwrap(), ["-3", "9", "10", "x"]);
    }
}
