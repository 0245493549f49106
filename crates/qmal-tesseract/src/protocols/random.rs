//! Random splits of a data set.

use qmal_core::split::{Split, Together, stratified_folds, stratified_holdout};
use qmal_core::{Dataset, Error, Result, Seed, ensure};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::ProtocolError;

/// Repeated stratified hold-out. The rows of one [group](Dataset::with_groups) or
/// [id](Dataset::with_ids) stay on one side.
///
/// ```
/// use qmal_core::{Dataset, Seed};
/// use qmal_tesseract::Holdout;
///
/// let data = Dataset::labelled(ndarray::Array2::<f64>::zeros((10, 1)), (0..10).map(|row| row % 2))?;
/// let splits = Holdout { test_size: 0.4, repeats: 3 }.splits(&data, Seed::new(1))?;
/// assert!(splits.len() == 3 && splits.iter().all(|split| split.test.len() == 4));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holdout {
    /// The share of rows that each split tests on; 0.3 by default.
    pub test_size: f64,
    /// The number of splits; 5 by default.
    pub repeats: usize,
}

impl Default for Holdout {
    fn default() -> Self {
        Self { test_size: 0.3, repeats: 5 }
    }
}

impl Holdout {
    /// The splits that `seed` draws.
    pub fn splits(&self, data: &Dataset, seed: Seed) -> Result<Vec<Split>> {
        ensure::at_least("the number of repeats", self.repeats, 1)?;
        let groups = groups_of(data)?;
        let split = |repeat| {
            stratified_holdout(data.labels(), groups.as_deref(), self.test_size, seed.nth(repeat))
        };
        (0..self.repeats).map(split).collect()
    }
}

/// Stratified k-fold cross-validation. The rows of one [group](Dataset::with_groups) or
/// [id](Dataset::with_ids) share a fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KFold {
    /// The number of folds, which a class with fewer rows lowers; 10 by default.
    pub folds: usize,
    /// How often the rows are dealt into folds; once by default.
    pub repeats: usize,
}

impl Default for KFold {
    fn default() -> Self {
        Self { folds: 10, repeats: 1 }
    }
}

impl KFold {
    /// The splits that `seed` draws, one for each fold of each repeat.
    pub fn splits(&self, data: &Dataset, seed: Seed) -> Result<Vec<Split>> {
        ensure::at_least("the number of repeats", self.repeats, 1)?;
        let (groups, mut splits) = (groups_of(data)?, Vec::new());
        for repeat in 0..self.repeats {
            splits.extend(stratified_folds(
                data.labels(),
                groups.as_deref(),
                self.folds,
                seed.nth(repeat),
            )?);
        }
        Ok(splits)
    }
}

/// A few labels, and every other row to label: the model trains on all the rows, and is scored on
/// those whose labels it was not shown.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SemiSupervised {
    /// The share of each class that keeps its label.
    pub labelled_share: f64,
    /// How often the labelled rows are drawn.
    pub repeats: usize,
}

impl SemiSupervised {
    /// The splits that `seed` draws; a split's training rows are those that keep their labels.
    pub fn splits(&self, data: &Dataset, seed: Seed) -> Result<Vec<Split>> {
        let labelled = (self.labelled_share * data.nrows() as f64).round() as usize;
        if !(2..data.nrows()).contains(&labelled) {
            let expected =
                format!("a share that labels at least 2 of the {} rows, and not all", data.nrows());
            return Err(Error::parameter("the labelled share", self.labelled_share, expected));
        }
        Holdout { test_size: 1.0 - self.labelled_share, repeats: self.repeats }.splits(data, seed)
    }
}

/// A repeated hold-out in which only a few training rows of each class keep their labels. The model
/// sees the other training rows without them, and never sees a test row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FewLabels {
    /// How many rows of each class keep their label. A smaller class keeps all of them.
    pub labels_per_class: usize,
    /// The splits.
    pub holdout: Holdout,
}

impl FewLabels {
    /// Leaves in `training` the rows that keep their labels, and returns the others.
    pub(super) fn take_labels(
        &self,
        data: &Dataset,
        training: &mut Vec<usize>,
        seed: Seed,
    ) -> Result<Vec<usize>> {
        ensure::at_least("the number of labels for each class", self.labels_per_class, 1)?;
        training.shuffle(&mut seed.rng());
        let mut drawn = vec![0; data.classes().count()];
        let is_unlabelled = |row: &mut usize| {
            data.labels()[*row].filter(|_| data.weight(*row) > 0.0).is_none_or(|class| {
                drawn[class] += 1;
                drawn[class] > self.labels_per_class
            })
        };
        let unlabelled = training.extract_if(.., is_unlabelled).collect();
        training.sort_unstable();
        Ok(unlabelled)
    }
}

/// K-fold cross-validation in which each [family](qmal_core::Families) of malware lies in one fold,
/// so that a model meets only families that it was not trained on.
///
/// Goodware is dealt out row by row, as are rows without a family and, of many classes, a class that
/// has a single family. A class with fewer families than folds lowers their number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FamilyFolds(pub KFold);

impl FamilyFolds {
    /// The splits that `seed` draws, one for each fold of each repeat.
    pub fn splits(&self, data: &Dataset, seed: Seed) -> Result<Vec<Split>> {
        let families = data.families().ok_or(ProtocolError::NoFamilies)?;
        let classes = data.classes().count();
        let member = |row| families.of(row).zip(data.labels()[row]);
        let (mut first_family, mut has_several) = (vec![None; classes], vec![false; classes]);
        for (family, class) in (0..data.nrows()).filter_map(member) {
            let is_goodware = classes == 2 && class == 0;
            has_several[class] |=
                *first_family[class].get_or_insert(family) != family && !is_goodware;
        }
        if !has_several.contains(&true) {
            return Err(ProtocolError::TooFewFamilies { column: families.column().into() }.into());
        }
        let tied =
            |row| member(row).filter(|&(_, class)| has_several[class]).map(|(family, _)| family);
        self.0.splits(&data.clone().with_ids((0..data.nrows()).map(tied))?, seed)
    }
}

/// Which rows stay together. It fails unless two classes can each be on both sides of a split.
fn groups_of(data: &Dataset) -> Result<Option<Vec<usize>>> {
    let Some(groups) = Together::Groups.of(data) else { return Ok(None) };
    let counts = data.class_counts();
    let (mut first_group, mut is_divisible) = (vec![None; counts.len()], vec![false; counts.len()]);
    for (&group, label) in groups.iter().zip(data.labels()) {
        if let Some(class) = *label {
            is_divisible[class] |= *first_group[class].get_or_insert(group) != group;
        }
    }
    // Among many families, one that training lacks is counted as such, and the rest can be scored.
    let whole = (0..counts.len()).filter(|&class| counts[class] > 1 && !is_divisible[class]);
    match whole.max_by_key(|&class| counts[class]) {
        Some(class) if is_divisible.iter().filter(|&&divisible| divisible).count() < 2 => {
            let (rows, by_group) = (counts[class], data.groups().is_some());
            let class = data.classes().names()[class].clone();
            Err(ProtocolError::ClassInOneGroup { class, rows, by_group }.into())
        }
        _ => Ok(Some(groups)),
    }
}
