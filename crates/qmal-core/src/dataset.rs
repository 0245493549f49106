//! Features with all that is known of each row.

use std::hash::Hash;
use std::sync::Arc;

use crate::audit::Findings;
use crate::split::join;
use crate::{
    Classes, Column, Context, DistinctRows, Error, Families, Features, Labels, MemoryBudget, Names,
    Period, Result, ensure,
};

/// About what a row's label and other facts take, with the lists of rows that work on it makes.
const BYTES_PER_ROW: usize = 64;

/// [`Features`] with column names and, where known, each row's label, weight, time, group and id.
///
/// It is immutable, and clones share their storage.
///
/// ```
/// use ndarray::array;
/// use qmal_core::Dataset;
///
/// let data = Dataset::labelled(array![[0.0, 9.5], [1.0, 2.0], [1.0, 0.5]], [0, 1, 1])?
///     .with_columns(["signed", "entropy"])?
///     .with_weights([2.0, 1.0, 1.0])?;
/// assert_eq!(data.select_rows(&[1, 2]).class_counts(), [0, 2]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    features: Features,
    columns: Arc<[Column]>,
    labels: Labels,
    weights: Option<Arc<[f64]>>,
    times: Option<Arc<[Period]>>,
    groups: Option<Arc<[usize]>>,
    ids: Option<Arc<[usize]>>,
    families: Option<Families>,
    kept_columns: Arc<[String]>,
    keeps_leaks: bool,
    /// Whatever changes the audit's input must replace this.
    findings: Findings,
}

impl Dataset {
    /// Unlabelled rows, whose columns are named `x0`, `x1` and so on.
    pub fn new(features: impl Into<Features>) -> Self {
        let features = features.into();
        let columns = Column::all(Names::numbered("x", features.ncols())).collect();
        Self::unlabelled(features, columns)
    }

    /// Unlabelled rows with these columns, one for each feature.
    pub fn named(features: Features, columns: impl Into<Arc<[Column]>>) -> Result<Self> {
        Self::unlabelled(features.clone(), Arc::default()).with_features(features, columns)
    }

    fn unlabelled(features: Features, columns: Arc<[Column]>) -> Self {
        Self {
            columns,
            labels: Labels::unlabelled(features.nrows()),
            features,
            weights: None,
            times: None,
            groups: None,
            ids: None,
            families: None,
            kept_columns: Arc::default(),
            keeps_leaks: false,
            findings: Findings::default(),
        }
    }

    /// Rows that all have a label, numbered by [`Labels::from_names`].
    pub fn labelled(
        features: impl TryInto<Features, Error: Into<Error>>,
        labels: impl IntoIterator<Item = impl ToString>,
    ) -> Result<Self> {
        let features: Features = features.try_into().map_err(Into::into)?;
        match Labels::from_names(labels.into_iter().map(Some), None) {
            Err(Error::AmbiguousPositive { classes }) => Err(Error::UnnamedPositive { classes }),
            labels => Self::new(features).with_labels(labels?),
        }
    }

    /// Rows of two classes, of which `positive` is malware, whatever they are called.
    ///
    /// ```
    /// let rows = ndarray::array![[0.5], [9.5]];
    /// let data = qmal_core::Dataset::labelled_with_positive(rows, [1, 2], 1)?;
    /// assert_eq!(data.classes().names(), ["2", "1"]);
    /// # Ok::<(), qmal_core::Error>(())
    /// ```
    pub fn labelled_with_positive(
        features: impl TryInto<Features, Error: Into<Error>>,
        labels: impl IntoIterator<Item = impl ToString>,
        positive: impl ToString,
    ) -> Result<Self> {
        let features: Features = features.try_into().map_err(Into::into)?;
        let labels = Labels::from_names(labels.into_iter().map(Some), Some(&positive.to_string()))?;
        Self::new(features).with_labels(labels)
    }

    /// Names the columns.
    pub fn with_columns(
        self,
        columns: impl IntoIterator<Item = impl Into<Column>>,
    ) -> Result<Self> {
        let features = self.features.clone();
        self.with_features(features, Column::packed(columns.into_iter().map(Into::into)))
    }

    /// Replaces the features and their columns, and keeps all else that is known of each row.
    pub fn with_features(
        self,
        features: Features,
        columns: impl Into<Arc<[Column]>>,
    ) -> Result<Self> {
        let columns = columns.into();
        ensure::length("rows of features", self.nrows(), features.nrows())?;
        ensure::length("column names", features.ncols(), columns.len())?;
        Ok(Self { features, columns, ..self.unaudited() })
    }

    /// The same data set, with its features [stored as `f64`](Features::widened).
    pub fn widened(self, budget: MemoryBudget) -> Result<Self> {
        Ok(Self { features: self.features.widened(budget)?, ..self })
    }

    /// Sets the labels.
    pub fn with_labels(self, labels: Labels) -> Result<Self> {
        ensure::length("labels", self.nrows(), labels.numbers().len())?;
        Ok(Self { labels, ..self.unaudited() })
    }

    /// Makes these rows unlabelled, and forgets all families, which would give the labels away.
    /// Panics if a row does not exist, as indexing does.
    #[must_use]
    pub fn without_labels_of(self, rows: impl IntoIterator<Item = usize>) -> Self {
        Self { labels: self.labels.without(rows), families: None, ..self.unaudited() }
    }

    /// Sets how much each row counts in a fit: weight 2 is like the row twice, 0 like its absence.
    pub fn with_weights(self, weights: impl IntoIterator<Item = f64>) -> Result<Self> {
        let weights = self.per_row("weights", weights)?;
        weights.iter().try_for_each(|&weight| ensure::non_negative("a row's weight", weight))?;
        Ok(Self { weights: Some(weights), ..self.unaudited() })
    }

    /// Sets when each row appeared.
    pub fn with_times(self, times: impl IntoIterator<Item = Period>) -> Result<Self> {
        Ok(Self { times: Some(self.per_row("times", times)?), ..self })
    }

    /// Sets each row's group. Random splits keep a group's rows on one side.
    pub fn with_groups(self, groups: impl IntoIterator<Item = impl Hash + Eq>) -> Result<Self> {
        let keys: Vec<_> = groups.into_iter().collect();
        let groups = self.per_row("groups", DistinctRows::of(keys.iter()).group_of)?;
        Ok(Self { groups: Some(groups), ..self.unaudited() })
    }

    /// Says which sample each row is about, by a hash or another id. Rows that share one stay on one
    /// side of a random split, and a model that trained on one has seen the others.
    ///
    /// `None` ties a row to no other. A second call adds to the first, so rows that share either id
    /// are one sample.
    pub fn with_ids(self, ids: impl IntoIterator<Item = Option<impl Hash + Eq>>) -> Result<Self> {
        let keys: Vec<_> = ids.into_iter().enumerate().map(|(row, id)| id.ok_or(row)).collect();
        ensure::length("ids", self.nrows(), keys.len())?;
        let mut ids = DistinctRows::of(keys.iter()).group_of;
        if let Some(earlier) = self.ids() {
            ids = join(ids.len(), [earlier, &ids].into_iter()).group_of;
        }
        Ok(Self { ids: Some(ids.into()), ..self.unaudited() })
    }

    /// Sets each row's family, by which an evaluation breaks its figures down.
    pub fn with_families(self, families: Families) -> Result<Self> {
        ensure::length("families", self.nrows(), families.rows())?;
        Ok(Self { families: Some(families), ..self })
    }

    /// Names the columns that stay features although the [audit](crate::Audit) finds that they give
    /// the label away. A name matches exactly, or else ignoring letter case.
    pub fn keeping(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let find = |name: &str| {
            let names = || self.columns.iter().map(Column::name);
            let found = (names().find(|known| *known == name))
                .or_else(|| names().find(|known| known.eq_ignore_ascii_case(name)));
            found.map(str::to_owned).ok_or_else(|| Error::UnknownKept { name: name.into() })
        };
        let kept_columns =
            names.into_iter().map(|name| find(name.as_ref())).collect::<Result<_>>()?;
        Ok(Self { kept_columns, ..self })
    }

    /// Keeps every column that the [audit](crate::Audit) would refuse.
    #[must_use]
    pub fn keeping_leaks(self) -> Self {
        Self { keeps_leaks: true, ..self }
    }

    pub(crate) fn keeps(&self, column: &str) -> bool {
        self.keeps_leaks || self.kept_columns.iter().any(|kept| kept == column)
    }

    pub(crate) fn findings(&self) -> &Findings {
        &self.findings
    }

    fn unaudited(self) -> Self {
        Self { findings: Findings::default(), ..self }
    }

    fn per_row<T>(
        &self,
        what: &'static str,
        values: impl IntoIterator<Item = T>,
    ) -> Result<Arc<[T]>> {
        let values: Arc<[T]> = values.into_iter().collect();
        ensure::length(what, self.nrows(), values.len())?;
        Ok(values)
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.features.nrows()
    }

    /// The number of features.
    pub fn ncols(&self) -> usize {
        self.features.ncols()
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.features.bytes() + Column::bytes_of(self.columns()) + BYTES_PER_ROW * self.nrows()
    }

    /// The memory that its features and columns take beside the `source` that it was made from.
    pub fn bytes_beside(&self, source: &Self) -> usize {
        let has_own_columns = !Arc::ptr_eq(&self.columns, &source.columns);
        self.features.bytes_beside(&source.features)
            + usize::from(has_own_columns) * size_of_val(self.columns())
    }

    /// The feature matrix.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// What each feature is called.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The same list, to keep without a copy.
    pub fn shared_columns(&self) -> Arc<[Column]> {
        self.columns.clone()
    }

    /// The classes. A subset of the rows keeps them all, even those that it lacks.
    pub fn classes(&self) -> &Classes {
        self.labels.classes()
    }

    /// Each row's class number, or `None` if it is unlabelled.
    pub fn labels(&self) -> &[Option<usize>] {
        self.labels.numbers()
    }

    /// A row's weight, which is 1 unless weights were set.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// When each row appeared, if that is known.
    pub fn times(&self) -> Option<&[Period]> {
        self.times.as_deref()
    }

    /// A number for each row's group, if groups were set.
    pub fn groups(&self) -> Option<&[usize]> {
        self.groups.as_deref()
    }

    /// A number for each row's sample, if ids were set. A subset of the rows keeps their numbers.
    pub fn ids(&self) -> Option<&[usize]> {
        self.ids.as_deref()
    }

    /// Each row's family, if families were set.
    pub fn families(&self) -> Option<&Families> {
        self.families.as_ref()
    }

    /// The number of rows in each class.
    pub fn class_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.classes().count()];
        self.labels().iter().flatten().for_each(|&class| counts[class] += 1);
        counts
    }

    /// The rows that have a label and a weight above 0: those that a learner learns from.
    pub fn labelled_rows(&self) -> Vec<usize> {
        let counts = |&row: &usize| self.labels()[row].is_some() && self.weight(row) > 0.0;
        (0..self.nrows()).filter(counts).collect()
    }

    /// Fails unless the [labelled rows](Self::labelled_rows) hold at least two classes.
    pub fn check_two_classes(&self) -> Result<()> {
        let mut classes = self.labelled_rows().into_iter().filter_map(|row| self.labels()[row]);
        let first = classes.next();
        if classes.any(|class| Some(class) != first) {
            return Ok(());
        }
        Err(Error::TooFewClasses {
            found: first.map(|class| self.classes().names()[class].clone()),
        })
    }

    /// [`select_rows`](Self::select_rows) if the copy fits the budget, with the context for work
    /// while it is kept.
    pub fn select_rows_within(&self, rows: &[usize], context: &Context) -> Result<(Self, Context)> {
        let context = self.features.reserve_rows(rows, context)?;
        Ok((self.select_rows(rows), context.holding(BYTES_PER_ROW * rows.len())))
    }

    /// These rows, in this order. Panics if one does not exist, as indexing does.
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy>(values: Option<&[T]>, rows: &[usize]) -> Option<Arc<[T]>> {
            values.map(|values| rows.iter().map(|&row| values[row]).collect())
        }
        Self {
            features: self.features.select_rows(rows),
            columns: self.columns.clone(),
            labels: self.labels.select(rows),
            weights: pick(self.weights.as_deref(), rows),
            times: pick(self.times(), rows),
            groups: pick(self.groups(), rows),
            ids: pick(self.ids(), rows),
            families: self.families().map(|families| families.select_rows(rows)),
            kept_columns: self.kept_columns.clone(),
            keeps_leaks: self.keeps_leaks,
            findings: Findings::default(),
        }
    }
}
