//! Scoring one row at a time, by the names of its features.

use std::borrow::Borrow;
use std::collections::{HashMap, HashSet};

use qmal_core::{Column, Context, Error, Features, Model, Result, SparseMatrix, Transform};
use qmal_features::Reduction;
use serde::Serialize;

use crate::input::{RowCheck, without_unfit_rows};
use crate::{AnyModel, Explanation, FittedPipeline, NoVerdict, Pool};

/// A trained pipeline for a service: it scores single rows, and can be shared between threads.
///
/// The pipeline may hold any [`Model`], your own included. A categorical column's value is the
/// feature `column=value`. Names match in another letter case, unless that is ambiguous.
///
/// ```
/// use qmal::core::{Classifier, Context, Dataset};
/// use qmal::{ModelKind, Recipe, Scorer};
///
/// let rows = qmal::ndarray::array![[0.0, 1.0], [0.0, 0.0], [1.0, 1.0], [1.0, 0.0]];
/// let data = Dataset::labelled(rows, ["benign", "benign", "malware", "malware"])?;
/// let data = data.with_columns(["SEND_SMS", "INTERNET"])?;
/// let scorer = Scorer::new(Recipe::default().pipeline(ModelKind::Tree).fit(&data, &Context::default())?);
///
/// assert_eq!(scorer.score([("INTERNET", 1.0), ("SEND_SMS", 0.0)])?.label, Some("benign"));
/// assert_eq!(scorer.score_present(["SEND_SMS", "CAMERA"])?.label, Some("malware"));
/// assert_eq!(scorer.score_present(["CAMERA"])?.label, None);
/// assert!(scorer.score([("INTERNET", 1.0)]).is_err());
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scorer<M = AnyModel, S = Reduction> {
    model: FittedPipeline<M, S>,
    positions: HashMap<String, usize>,
    /// The names that have capitals, in lower case; `None` where several share one.
    lowered: HashMap<String, Option<usize>>,
    /// The names of the categorical columns, in lower case.
    categorical: HashSet<String>,
    /// The numeric columns that the classifier depends on, ascending.
    needed: Vec<usize>,
    row_check: RowCheck,
    context: Context,
}

/// What a [`Scorer`] says of a row.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Verdict<'a> {
    /// The class; `None` if the row has nothing usable or is rejected, or if the model abstains.
    pub label: Option<&'a str>,
    /// The score of that class or, without a label, of the best.
    pub score: f64,
    /// The score of each of [the model's classes](FittedPipeline::classes). They are equal if the
    /// row has nothing usable.
    pub scores: Vec<f64>,
    /// The probability that the label is right, if the model is [calibrated](crate::Pipeline::train).
    pub probability: Option<f64>,
    /// How little the row [looks like any training class](qmal_core::Prototypes).
    pub novelty: Option<f64>,
    /// Why the row has nothing usable or is rejected, if so.
    pub reason: Option<NoVerdict>,
    /// The missing cells among those that the model uses.
    pub missing_cells: usize,
    /// The names `column=value` whose value training never saw.
    pub new_categories: usize,
    /// The other names that the model does not know. They are ignored.
    pub unknown_names: usize,
}

/// A row's values by the model's columns.
#[derive(Default)]
struct Matched {
    /// By ascending column.
    entries: Vec<(usize, f64)>,
    new_categories: usize,
    unknown_names: usize,
    /// Why the names alone allow no verdict, if so.
    reason: Option<NoVerdict>,
}

impl Matched {
    fn has(&self, column: usize) -> bool {
        self.entries.binary_search_by_key(&column, |&(column, _)| column).is_ok()
    }
}

impl<M: Model, S: Transform> Scorer<M, S> {
    /// Indexes the model's columns by name.
    pub fn new(model: FittedPipeline<M, S>) -> Self {
        let positions: HashMap<_, _> =
            model.columns().iter().map(Column::to_string).zip(0..).collect();
        let mut lowered = HashMap::new();
        for (name, &at) in positions.iter().filter(|(name, _)| name.contains(char::is_uppercase)) {
            lowered.entry(name.to_lowercase()).and_modify(|only| *only = None).or_insert(Some(at));
        }
        let indicators = model.columns().iter().filter(|column| column.level().is_some());
        let categorical = indicators.map(|column| column.name().to_lowercase()).collect();
        let row_check = RowCheck::of(&model);
        let (needed, context) = (row_check.numbers().collect(), Context::default());
        Self { model, positions, lowered, categorical, needed, row_check, context }
    }

    /// The model.
    pub fn model(&self) -> &FittedPipeline<M, S> {
        &self.model
    }

    /// Scores a row from its `(name, value)` pairs, such as those of a `&HashMap<String, f64>`.
    ///
    /// Every numeric feature that the classifier uses must be given; NaN says that it is missing.
    pub fn score(
        &self,
        row: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<f64>)>,
    ) -> Result<Verdict<'_>> {
        self.verdict(self.complete(row)?)
    }

    fn complete(
        &self,
        row: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<f64>)>,
    ) -> Result<Matched> {
        let matched = self.matched(row);
        if let Some(&absent) = self.needed.iter().find(|&&column| !matched.has(column)) {
            let column = &self.model.columns()[absent];
            return Err(Error::malformed("row", format_args!("it has no value for `{column}`")));
        }
        Ok(matched)
    }

    /// Scores a row in which these features are 1 and all others 0, as Drebin describes an app.
    ///
    /// A feature that was never 0 in training, such as a size, counts as missing.
    pub fn score_present(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Verdict<'_>> {
        self.verdict(self.present(names))
    }

    fn present(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Matched {
        let mut matched = self.matched(names.into_iter().map(|name| (name, 1.0)));
        let unknown = matched.unknown_names + matched.new_categories;
        matched.reason = self.row_check.check_names(matched.entries.len(), unknown);
        self.with_missing(matched)
    }

    /// The `(name, value)` pairs as a row of the model's columns, such as a monitor takes. A feature
    /// that is left out is 0, or missing if it never was 0 in training.
    pub fn row(
        &self,
        row: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<f64>)>,
    ) -> Result<Features> {
        let mut matrix = SparseMatrix::new(self.model.columns().len());
        matrix.push_row(self.with_missing(self.matched(row)).entries).map(|()| matrix.into())
    }

    fn with_missing(&self, mut matched: Matched) -> Matched {
        let absent = self.row_check.never_zero.iter().filter(|&&column| !matched.has(column));
        let missing: Vec<_> = absent.map(|&column| (column, f64::NAN)).collect();
        matched.entries.extend(missing);
        matched.entries.sort_by_key(|&(column, _)| column);
        matched
    }

    /// Scores the bytes of an APK or a PE file, with the model's [extractor](FittedPipeline::extractor).
    /// A file that cannot be read gets a reason and no label.
    ///
    /// ```no_run
    /// let scorer = qmal::Scorer::new(qmal::SavedModel::load("drebin.qmal")?);
    /// let extractor = scorer.model().extractor(None, false, &Default::default())?;
    /// let verdict = scorer.score_bytes(&extractor, &std::fs::read("app.apk")?)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg(feature = "extract")]
    pub fn score_bytes(
        &self,
        extractor: &crate::ModelExtractor,
        file: &[u8],
    ) -> Result<Verdict<'_>> {
        let (entries, reason) =
            extractor.row(&extractor.extractor().extract(file), &self.row_check);
        self.verdict(Matched { entries, reason, ..Matched::default() })
    }

    /// Of two values for one column, an exact name wins, and then the first.
    fn matched(
        &self,
        row: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<f64>)>,
    ) -> Matched {
        let (mut matched, mut recased) = (Matched::default(), Vec::new());
        for (name, value) in row {
            let (name, value) = (name.as_ref(), *value.borrow());
            if let Some(&column) = self.positions.get(name) {
                matched.entries.push((column, value));
                continue;
            }
            let name = name.trim().to_lowercase();
            let is_category = |(at, _): (usize, &str)| self.categorical.contains(&name[..at]);
            match (self.positions.get(&name), self.lowered.get(&name)) {
                (Some(&column), None) | (None, Some(&Some(column))) => {
                    recased.push((column, value))
                }
                _ if name.match_indices('=').any(is_category) => matched.new_categories += 1,
                _ => matched.unknown_names += 1,
            }
        }
        matched.entries.extend(recased);
        matched.entries.sort_by_key(|&(column, _)| column);
        matched.entries.dedup_by_key(|&mut (column, _)| column);
        matched
    }

    fn verdict(&self, matched: Matched) -> Result<Verdict<'_>> {
        let Matched { entries, new_categories, unknown_names, reason } = matched;
        let mut row = SparseMatrix::new(self.model.columns().len());
        row.push_row(entries)?;
        let checked = self.row_check.check(row.row(0));
        let (row, mut reasons) = (Features::from(row), vec![reason.or(checked.reason)]);
        let said = without_unfit_rows(&self.model, (&row).into(), &mut reasons, &self.context)?;
        let verdicts = self.model.judge((&row).into(), said, reasons, &self.row_check)?;
        let said = &verdicts.predictions;
        let empty_categories = checked.unset_categories.saturating_sub(new_categories);
        Ok(Verdict {
            label: said.labels()[0].map(|class| self.model.classes().names()[class].as_str()),
            score: said.confidence(0),
            scores: said.scores().row(0).to_vec(),
            probability: verdicts.probability(0),
            novelty: verdicts.novelty(0),
            reason: verdicts.reasons[0],
            missing_cells: checked.missing_cells + empty_categories,
            new_categories,
            unknown_names,
        })
    }
}

impl<M: Model + 'static, S: Transform + 'static> Scorer<M, S> {
    /// [Explains](FittedPipeline::explain) a row that is given as to [`score`](Self::score), by up to
    /// `most` columns. A row with nothing usable has no class.
    pub fn explain(
        &self,
        row: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<f64>)>,
        most: usize,
    ) -> Result<Explanation> {
        self.explanation(self.complete(row)?, most)
    }

    /// [`explain`](Self::explain) for a row that is given as to [`score_present`](Self::score_present).
    pub fn explain_present(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        most: usize,
    ) -> Result<Explanation> {
        self.explanation(self.present(names), most)
    }

    /// Holds rows that are given as to [`score`](Self::score), for the [model](Self::model) to
    /// [suggest](FittedPipeline::suggest) from and be [updated](FittedPipeline::update) with.
    pub fn pool(
        &self,
        rows: impl IntoIterator<Item: IntoIterator<Item = (impl AsRef<str>, impl Borrow<f64>)>>,
    ) -> Result<Pool> {
        self.gathered(&mut rows.into_iter().map(|row| self.complete(row)))
    }

    /// [`pool`](Self::pool) for rows that are given as to [`score_present`](Self::score_present).
    pub fn pool_present(
        &self,
        rows: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
    ) -> Result<Pool> {
        self.gathered(&mut rows.into_iter().map(|names| Ok(self.present(names))))
    }

    fn explanation(&self, matched: Matched, most: usize) -> Result<Explanation> {
        let usable =
            self.gathered(&mut std::iter::once(Ok(matched)))?.features(self.model.columns())?;
        Ok(self.model.explain(&usable, most, &self.context)?.pop().unwrap_or_default())
    }

    fn gathered(&self, rows: &mut dyn Iterator<Item = Result<Matched>>) -> Result<Pool> {
        let (mut all, mut reasons) = (SparseMatrix::new(self.model.columns().len()), Vec::new());
        for matched in rows {
            let Matched { entries, reason, .. } = matched?;
            all.push_row(entries)?;
            reasons.push(reason.or(self.row_check.check(all.row(reasons.len())).reason));
        }
        Ok(Pool::new(&self.model.columns, &all.into(), &reasons, Default::default()))
    }
}
