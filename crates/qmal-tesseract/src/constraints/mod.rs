//! TESSERACT's three constraints on an experiment.

mod alignment;

use std::fmt;

use qmal_core::{Dataset, Error, Period, Result, Seed, Setting, ensure};
use serde::{Deserialize, Serialize};

use self::alignment::misaligned;
use crate::error::THIN;
use crate::thinning::{by_class, thin};
use crate::{ProtocolError, percent};

/// A condition without which a malware classifier's score is inflated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Constraint {
    /// Every training row is strictly earlier than every test row. It needs times.
    C1,
    /// In training and in each test set, every row has one of the other class within a month, and
    /// the classes are spread alike over the months, so that a model cannot tell them apart by their
    /// age. It needs times and two classes.
    C2,
    /// Each test set has a realistic [share of malware](TestRatio). It needs two classes.
    C3,
}

/// The share of malware that a realistic test set has.
///
/// ```
/// use qmal_core::Dataset;
/// use qmal_tesseract::{Constraint, TestRatio};
///
/// let data = Dataset::labelled(ndarray::Array2::<f64>::zeros((100, 1)), (0..100).map(|row| row % 2))?;
/// let rows: Vec<_> = (0..100).collect();
/// let verdicts = TestRatio::default().check(&data, &rows[..50], [("my test".into(), &rows[50..])]);
/// assert_eq!(verdicts.violations[0].constraint, Constraint::C3);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRatio {
    /// The share in the wild; by default 0.1, TESSERACT's estimate for Android.
    pub malware_share: f64,
    /// How far a test set may be from it; 0.02 by default.
    pub tolerance: f64,
    /// Whether test sets are thinned to that share, by leaving rows out; not by default.
    pub thin: bool,
}

impl Default for TestRatio {
    fn default() -> Self {
        Self { malware_share: 0.1, tolerance: 0.02, thin: false }
    }
}

/// Which constraints were checked, and where they fail.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdicts {
    /// The constraints that the data set has the times and the classes for.
    #[serde(rename = "constraints_checked")]
    pub checked: Vec<Constraint>,
    /// One for each constraint that fails anywhere.
    pub violations: Vec<Violation>,
}

/// A constraint that fails, with every place where it does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Violation {
    /// The constraint.
    pub constraint: Constraint,
    /// What is wrong, in a phrase.
    pub message: String,
    /// The slots or splits where it fails.
    pub places: Vec<Place>,
}

/// A slot or split that breaks a constraint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// Its name, such as `2013-01` or `training`.
    pub slot: String,
    /// The number of its rows that are at fault or, for C3, that are malware.
    pub count: usize,
    /// The number of its rows.
    pub rows: usize,
    /// The counts in words.
    pub detail: String,
}

impl TestRatio {
    /// Checks C1, C2 and C3 for one training set and its named test sets; empty ones pass.
    ///
    /// It costs a sort of each set's times. Panics if a row does not exist, as indexing does.
    pub fn check<'a>(
        &self,
        data: &Dataset,
        training: &[usize],
        tests: impl IntoIterator<Item = (String, &'a [usize])>,
    ) -> Verdicts {
        let mut verdicts = Verdicts::default();
        self.check_into(
            &mut verdicts,
            data,
            ("training".into(), training),
            tests.into_iter().collect(),
        );
        verdicts
    }

    pub(crate) fn check_into(
        &self,
        verdicts: &mut Verdicts,
        data: &Dataset,
        training: (String, &[usize]),
        tests: Vec<(String, &[usize])>,
    ) {
        let last = last_time(data, training.1);
        let sets: Vec<_> = [training].into_iter().chain(tests).collect();
        self.check_sets(verdicts, data, last, &sets, &sets[1..]);
    }

    /// Checks C2 on all the `sets`, and on the `tests` C3 and, if the `last` time of training is
    /// known, C1.
    pub(crate) fn check_sets(
        &self,
        verdicts: &mut Verdicts,
        data: &Dataset,
        last: Option<Period>,
        sets: &[(String, &[usize])],
        tests: &[(String, &[usize])],
    ) {
        let two_classes = data.classes().positive().is_some();
        if let Some((times, last)) = data.times().zip(last) {
            let message = "test rows are not all later than the training rows";
            verdicts.record(Constraint::C1, message, tests, |rows| too_early(times, last, rows));
        }
        if let Some(times) = data.times().filter(|_| two_classes) {
            let message = "malware and goodware come from different times";
            verdicts.record(Constraint::C2, message, sets, |rows| misaligned(data, times, rows));
        }
        if two_classes {
            let (share, tolerance) = (percent(self.malware_share), percent(self.tolerance));
            let message = format!("the share of malware in testing is not {share}% +- {tolerance}");
            verdicts.record(Constraint::C3, &message, tests, |rows| self.unrealistic(data, rows));
        }
    }

    fn unrealistic(&self, data: &Dataset, rows: &[usize]) -> Option<(usize, String)> {
        let [malware, goodware] = by_class(data, rows).map(|class| class.len());
        let total = (malware + goodware) as f64;
        // A count can only come within half a row of a share.
        let allowed = (self.tolerance * total).max(0.5) + 1e-9;
        ((malware as f64 - self.malware_share * total).abs() > allowed).then(|| {
            (malware, format!("{malware} of {total} rows, {:.1}%", 100.0 * malware as f64 / total))
        })
    }

    pub(crate) fn validate(&self, data: &Dataset) -> Result<()> {
        check_malware_share("the expected share of malware", self.malware_share)?;
        ensure::non_negative("the tolerance of the malware share", self.tolerance)?;
        if self.thin { check_binary(THIN, data) } else { Ok(()) }
    }

    /// The labelled ones of `rows`, thinned if that was asked for.
    pub(crate) fn test_rows(&self, data: &Dataset, rows: &[usize], seed: Seed) -> Vec<usize> {
        let labelled: Vec<_> =
            rows.iter().copied().filter(|&row| data.labels()[row].is_some()).collect();
        if self.thin { thin(data, &labelled, self.malware_share, seed) } else { labelled }
    }
}

pub(crate) fn check_malware_share(name: &'static str, share: f64) -> Result<()> {
    if share > 0.0 && share < 1.0 {
        Ok(())
    } else {
        Err(Error::parameter(name, share, "between 0 and 1"))
    }
}

pub(crate) fn check_binary(setting: Setting, data: &Dataset) -> Result<()> {
    match data.classes().count() {
        2 => Ok(()),
        classes => Err(ProtocolError::NeedsTwoClasses { setting, classes }.into()),
    }
}

/// The time of the last of `rows` to end.
pub(crate) fn last_time(data: &Dataset, rows: &[usize]) -> Option<Period> {
    let times = data.times()?;
    rows.iter().map(|&row| times[row]).max_by_key(|time| time.end())
}

fn too_early(times: &[Period], last_training: Period, rows: &[usize]) -> Option<(usize, String)> {
    let early = rows.iter().filter(|&&row| !last_training.is_before(times[row])).count();
    (early > 0)
        .then(|| (early, format!("{early} of {} rows are not after {last_training}", rows.len())))
}

impl Verdicts {
    fn record(
        &mut self,
        constraint: Constraint,
        message: &str,
        sets: &[(String, &[usize])],
        fault: impl Fn(&[usize]) -> Option<(usize, String)>,
    ) {
        if !self.checked.contains(&constraint) {
            self.checked.push(constraint);
        }
        for (slot, rows) in sets {
            let Some((count, detail)) = fault(rows) else { continue };
            let place = Place { slot: slot.clone(), count, rows: rows.len(), detail };
            match self.violations.iter_mut().find(|violation| violation.constraint == constraint) {
                Some(violation) => violation.places.push(place),
                None => self.violations.push(Violation {
                    constraint,
                    message: message.into(),
                    places: vec![place],
                }),
            }
        }
    }

    /// Each constraint without a violation, with whether it holds or was not checked, in words.
    pub(crate) fn unbroken(&self) -> impl Iterator<Item = (Constraint, &'static str)> {
        let is_unbroken =
            |&which: &Constraint| self.violations.iter().all(|found| found.constraint != which);
        let state = |constraint| match constraint {
            _ if self.checked.contains(&constraint) => "holds",
            Constraint::C1 => "not checked: it needs times, of the training rows too",
            Constraint::C2 => "not checked: it needs times and two classes",
            Constraint::C3 => "not checked: it needs two classes",
        };
        let all = [Constraint::C1, Constraint::C2, Constraint::C3].into_iter();
        all.filter(is_unbroken).map(move |constraint| (constraint, state(constraint)))
    }
}

impl fmt::Display for Verdicts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 3;
        self.unbroken()
            .try_for_each(|(which, state)| writeln!(formatter, "  {which:?} {state}"))?;
        for violation in &self.violations {
            let constraint = violation.constraint;
            writeln!(formatter, "  {constraint:?} VIOLATED: {}", violation.message)?;
            for place in violation.places.iter().take(SHOWN) {
                writeln!(formatter, "     {}: {}", place.slot, place.detail)?;
            }
            if violation.places.len() > SHOWN {
                writeln!(formatter, "     and {} more", violation.places.len() - SHOWN)?;
            }
        }
        Ok(())
    }
}
