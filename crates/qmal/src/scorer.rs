//! Scoring one row at a time, by the names of its features.

use std::collections::HashMap;

use qmal_core::{Column, Context, Error, Model, Result, SparseMatrix};

use crate::SavedModel;

/// A trained model for a service: it scores single rows, and can be shared between threads.
///
/// A categorical column's value is the feature `column=value`.
///
/// ```
/// use qmal::core::{Classifier, Context, Dataset};
/// use qmal::{ModelKind, Recipe, Scorer};
///
/// let rows = ndarray::array![[0.0, 1.0], [0.0, 0.0], [1.0, 1.0], [1.0, 0.0]];
/// let data = Dataset::labelled(rows, ["benign", "benign", "malware", "malware"])?;
/// let data = data.with_columns(["SEND_SMS", "INTERNET"])?;
/// let scorer = Scorer::new(Recipe::default().pipeline(ModelKind::Tree).fit(&data, &Context::default())?);
///
/// assert_eq!(scorer.score([("INTERNET", 1.0), ("SEND_SMS", 0.0)])?.label, Some("benign"));
/// assert_eq!(scorer.score_present(["SEND_SMS", "CAMERA"])?.label, Some("malware"));
/// assert!(scorer.score([("INTERNET", 1.0)]).is_err());
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scorer {
    model: SavedModel,
    positions: HashMap<String, usize>,
    /// The numeric columns that the classifier depends on, ascending.
    needed: Vec<usize>,
    context: Context,
}

/// What a [`Scorer`] says of a row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict<'a> {
    /// The class, or `None` for an abstention.
    pub label: Option<&'a str>,
    /// The score of that class or, for an abstention, of the best.
    pub score: f64,
    /// The score of each of [the model's classes](crate::FittedPipeline::classes).
    pub scores: Vec<f64>,
}

impl Scorer {
    /// Indexes the model's columns by name.
    pub fn new(model: SavedModel) -> Self {
        let positions: HashMap<_, _> =
            model.columns().iter().map(Column::to_string).zip(0..).collect();
        let selected = model
            .selected_columns()
            .into_iter()
            .map(|column| positions.get(&column.to_string()).copied());
        // Principal components are no column of the table, and depend on them all.
        let mut needed =
            selected.collect::<Option<Vec<_>>>().unwrap_or_else(|| (0..positions.len()).collect());
        needed.retain(|&at| model.columns()[at].level.is_none());
        needed.sort_unstable();
        Self { model, positions, needed, context: Context::default() }
    }

    /// The model.
    pub fn model(&self) -> &SavedModel {
        &self.model
    }

    /// Scores a row from its `(name, value)` pairs. Unknown names are ignored. Every numeric
    /// feature that the classifier uses must be given; NaN says that it is missing.
    pub fn score<'n>(&self, row: impl IntoIterator<Item = (&'n str, f64)>) -> Result<Verdict<'_>> {
        let entries = self.entries(row);
        let is_absent =
            |at: &&usize| entries.binary_search_by_key(*at, |&(column, _)| column).is_err();
        if let Some(&absent) = self.needed.iter().find(is_absent) {
            let column = &self.model.columns()[absent];
            return Err(Error::malformed("row", format_args!("it has no value for `{column}`")));
        }
        self.verdict(entries)
    }

    /// Scores a row in which these features are 1 and all others 0, as Drebin describes an app.
    pub fn score_present<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Result<Verdict<'_>> {
        self.verdict(self.entries(names.into_iter().map(|name| (name, 1.0))))
    }

    /// By column; of two values for one name, the first.
    fn entries<'n>(&self, row: impl IntoIterator<Item = (&'n str, f64)>) -> Vec<(usize, f64)> {
        let known =
            row.into_iter().filter_map(|(name, value)| Some((*self.positions.get(name)?, value)));
        let mut entries: Vec<_> = known.collect();
        entries.sort_by_key(|&(column, _)| column);
        entries.dedup_by_key(|&mut (column, _)| column);
        entries
    }

    fn verdict(&self, entries: Vec<(usize, f64)>) -> Result<Verdict<'_>> {
        let mut row = SparseMatrix::new(self.model.columns().len());
        row.push_row(entries)?;
        let said = self.model.predict(&row.into(), &self.context)?;
        Ok(Verdict {
            label: said.labels()[0].map(|class| self.model.classes().names()[class].as_str()),
            score: said.confidence(0),
            scores: said.scores().row(0).to_vec(),
        })
    }
}
