//! A data set as a supervised learner needs it.

use crate::{Context, Dataset, DistinctRows, Error, Features, Result};

/// The labelled rows of a [`Dataset`], checked: finite features, at least one column, at least two
/// classes, and weights above 0.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Dataset, Supervised};
///
/// let data = Dataset::labelled(array![[1.0], [2.0], [1.0]], [0, 1, 0])?;
/// let merged = Supervised::new(&data)?.merge_duplicates();
/// assert_eq!((merged.labels, merged.weights), (vec![0, 1], vec![2.0, 1.0]));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Supervised {
    /// The rows' features.
    pub features: Features,
    /// The rows' class numbers.
    pub labels: Vec<usize>,
    /// The rows' weights.
    pub weights: Vec<f64>,
    /// Where each row is in the data set.
    pub rows: Vec<usize>,
    /// The number of classes of the data set. Some may have no row here.
    pub class_count: usize,
}

impl Supervised {
    /// Checks `data` and leaves out the rows that have no label or no weight.
    pub fn new(data: &Dataset) -> Result<Self> {
        data.check_two_classes()?;
        if data.ncols() == 0 {
            return Err(Error::NoFeatures);
        }
        data.features().check_complete(data.ncols())?;
        let rows = data.labelled_rows();
        Ok(Self {
            features: data.features().select_rows(&rows),
            labels: rows.iter().filter_map(|&row| data.labels()[row]).collect(),
            weights: rows.iter().map(|&row| data.weight(row)).collect(),
            class_count: data.classes().count(),
            rows,
        })
    }

    /// [`new`](Self::new) and then [`merge_duplicates`](Self::merge_duplicates) if their copies fit
    /// the budget, with the context for work while the result is kept.
    pub fn merged(data: &Dataset, context: &Context) -> Result<(Self, Context)> {
        let labelled = data.features().reserve_rows(&data.labelled_rows(), context)?;
        let all = Self::new(data)?;
        let distinct = all.duplicates();
        all.features.reserve_rows(&distinct.first, &labelled)?;
        if all.features.is_single() {
            all.features.require_copy(labelled.budget())?;
        }
        let merged = all.merge(distinct);
        let context = context.holding(merged.features.bytes_beside(data.features()));
        Ok((merged, context))
    }

    /// Makes one row of all that are equal in features and label, with the sum of their weights.
    /// The rows are then stored as `f64`.
    #[must_use]
    pub fn merge_duplicates(&self) -> Self {
        self.merge(self.duplicates())
    }

    fn duplicates(&self) -> DistinctRows {
        DistinctRows::of(self.features.distinct_rows().group_of.iter().zip(&self.labels))
    }

    fn merge(&self, DistinctRows { first, group_of }: DistinctRows) -> Self {
        let mut weights = vec![0.0; first.len()];
        for (group, weight) in group_of.into_iter().zip(&self.weights) {
            weights[group] += weight;
        }
        Self {
            features: self.features.select_rows(&first).widened_without_budget(),
            labels: first.iter().map(|&row| self.labels[row]).collect(),
            weights,
            rows: first.iter().map(|&row| self.rows[row]).collect(),
            class_count: self.class_count,
        }
    }
}
