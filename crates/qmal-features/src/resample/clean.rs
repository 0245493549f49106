//! Dropping the rows that lie among another class.

use qmal_core::{Context, Dataset, Resampled, Resampler, Result};
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::rows::{Class, ClassRows};

/// Edited nearest neighbours (Wilson, 1972): drops each row that its k nearest rows disagree with,
/// in one pass. A class that would lose every row is left whole. It costs one neighbour search.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Context, Dataset, Resampler};
/// use qmal_features::Enn;
///
/// let rows = array![[0.0], [1.0], [2.0], [3.0], [8.0], [9.0], [10.0]];
/// let data = Dataset::labelled(rows, [0, 0, 0, 0, 1, 0, 1])?;
/// let cleaned = Enn::default().resample(&data, &Context::default())?;
/// assert_eq!(cleaned.data.class_counts(), [4, 2]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Enn {
    /// The number of neighbours; 3 by default.
    pub k: usize,
    /// How many of them must agree with a row.
    pub keep: Keep,
    /// The classes that may lose rows.
    pub classes: Cleaned,
}

/// Which rows [`Enn`] keeps.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Keep {
    /// Those whose neighbours are all of their class: imbalanced-learn's `all`. It keeps fewer.
    #[default]
    Unanimous,
    /// Those whose class is the commonest among their neighbours: imbalanced-learn's `mode`.
    /// A tie goes to the lowest class number.
    Majority,
}

/// The classes that cleaning may take rows from.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Cleaned {
    /// All but the smallest.
    #[default]
    Larger,
    /// All.
    All,
}

/// Drops the ends of Tomek links: two rows of different classes that are each other's nearest.
/// A class that would lose every row is left whole. It costs one neighbour search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tomek {
    /// The classes that may lose rows.
    pub classes: Cleaned,
}

impl Default for Enn {
    fn default() -> Self {
        Self { k: 3, keep: Keep::default(), classes: Cleaned::default() }
    }
}

impl Cleaned {
    fn of<'a, 'b>(self, by_class: &'a ClassRows<'b>) -> impl Iterator<Item = &'a Class<'b>> {
        let spared = (self == Self::Larger).then(|| by_class.smallest().number);
        by_class.classes.iter().filter(move |class| Some(class.number) != spared)
    }

    /// The data without those rows of these classes that are `doubtful`.
    fn drop_rows(
        self,
        by_class: &ClassRows<'_>,
        notes: &mut Vec<String>,
        doubtful: impl Fn(usize) -> bool,
    ) -> Dataset {
        let mut dropped = Vec::new();
        for Class { name, rows, .. } in self.of(by_class) {
            let before = dropped.len();
            dropped.extend(rows.iter().copied().filter(|&row| doubtful(row)));
            if dropped.len() - before == rows.len() {
                dropped.truncate(before);
                notes.push(format!(
                    "`{name}` is left whole, as it would lose all {} rows",
                    rows.len()
                ));
            }
        }
        by_class.data.select_rows(&by_class.others(dropped))
    }
}

impl Resampler for Enn {
    fn resample(&self, data: &Dataset, context: &Context) -> Result<Resampled> {
        let data = &data.clone().widened(context.budget())?;
        let (by_class, mut notes) = (ClassRows::of_complete(data)?, Vec::new());
        let rows: Vec<_> =
            self.classes.of(&by_class).flat_map(|class| &class.rows).copied().collect();
        let near = by_class.neighbourhoods(&rows, self.k, &mut notes, context)?;
        let labels = data.labels();
        let cleaned = self.classes.drop_rows(&by_class, &mut notes, |row| {
            let voters = near.of(row);
            let standing = |label| {
                let votes = voters.iter().filter(|&&voter| labels[voter] == label).count();
                (votes, std::cmp::Reverse(label))
            };
            let mut rivals =
                voters.iter().map(|&voter| labels[voter]).filter(|&label| label != labels[row]);
            rivals.any(|rival| {
                self.keep == Keep::Unanimous || standing(rival) > standing(labels[row])
            })
        });
        Ok(Resampled::new("enn", cleaned, notes))
    }
}

impl Resampler for Tomek {
    fn resample(&self, data: &Dataset, context: &Context) -> Result<Resampled> {
        let data = &data.clone().widened(context.budget())?;
        let (by_class, mut notes) = (ClassRows::of_complete(data)?, Vec::new());
        let near = by_class.neighbourhoods(&by_class.labelled, 1, &mut notes, context)?;
        let cleaned = self.classes.drop_rows(&by_class, &mut notes, |row| {
            let other = near.of(row)[0];
            data.labels()[other] != data.labels()[row] && near.of(other)[0] == row
        });
        Ok(Resampled::new("tomek", cleaned, notes))
    }
}
