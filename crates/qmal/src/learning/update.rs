//! Training a saved model again, on its old rows and new labels.

use std::collections::HashSet;

use qmal_core::active::{NEW_LABEL_WEIGHT, PseudoLabels, update_context};
use qmal_core::{
    Classifier, Context, Dataset, Error, Labels, Model, Result, Setting, SettingError, ensure,
};

use super::pool::rearranged;
use super::{ChangedVerdict, Pool, SplitBy, TrainingRecord};
use crate::pipeline::beside_fold;
use crate::{Recipe, SavedModel};

const FORGET: Setting = Setting::named("forget");
/// What finding a column by its name takes, with its place in a new list.
const BYTES_PER_COLUMN: usize = 48;

/// How [`SavedModel::update`] learns. The defaults are those of a timeline with a label budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UpdateOptions {
    /// How many times each new label counts, in this update and in all later ones.
    pub label_weight: f64,
    /// Whether to learn nothing from the pool.
    pub no_pseudo_labels: bool,
    /// Whether old rows may be left out, as in a sliding window.
    pub forget: bool,
    /// Whether the new model may be [no better than one answer](crate::TrivialModel).
    pub allow_trivial: bool,
}

impl Default for UpdateOptions {
    fn default() -> Self {
        Self {
            label_weight: NEW_LABEL_WEIGHT,
            no_pseudo_labels: false,
            forget: false,
            allow_trivial: false,
        }
    }
}

/// The result of [`SavedModel::update`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Update {
    /// The new model.
    pub model: SavedModel,
    /// The labelled rows that the old model had too.
    pub old_rows: usize,
    /// The labelled rows that are new to it.
    pub new_rows: usize,
    /// The labelled rows that only the old model had.
    pub forgotten_rows: usize,
    /// The rows of the pool that the fit got with the old model's label.
    pub pseudo_labels: usize,
    /// The rows of the pool, or without one of the labelled table, whose verdict has changed.
    pub changes: Vec<ChangedVerdict>,
}

/// Why a model was not updated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UpdateError {
    /// It does not know its settings and rows.
    #[error(
        "the model does not record its settings, since it was first saved in format 1 or was not \
         built from a recipe; train it again, and it can be updated from then on"
    )]
    NoSettings,
    /// The table lacks old rows.
    #[error(
        "the table lacks {missing} of the {rows} labelled rows that the model was trained on{}; give \
         all the old rows with the new ones, read in the same way, or allow this with {FORGET}",
        and_columns(absent_columns)
    )]
    MissingRows {
        /// How many.
        missing: usize,
        /// How many the model had.
        rows: usize,
        /// The model's columns that are no features of the table, so that old rows may look new.
        absent_columns: Vec<String>,
    },
    /// The table lacks the groups, ids or times that shaped the first training's splits.
    #[error(
        "the model was trained on rows with {facts}, which these lack, so its probabilities or \
         thresholds would be set on other splits; give {setting} again, or train a new model"
    )]
    MissingFacts {
        /// Which, in words.
        facts: &'static str,
        /// The setting that gives them.
        setting: Setting,
    },
    /// A model of goodware and malware is given a third label, which is most likely another spelling.
    #[error("the label `{}` is neither of the model's two classes, `{}`", label.escape_debug(), classes.join("` and `"))]
    UnknownLabel {
        /// That label.
        label: String,
        /// The model's classes.
        classes: Vec<String>,
    },
}

impl SettingError for UpdateError {
    fn settings(&self) -> Vec<Setting> {
        match self {
            Self::MissingFacts { setting, .. } => vec![setting.clone()],
            _ => vec![FORGET],
        }
    }
}

fn and_columns(names: &[String]) -> String {
    let shown = Vec::from_iter(names.iter().take(5).map(|name| name.escape_debug().to_string()));
    match names.len() {
        0 => String::new(),
        count => format!(", and {count} of its features, such as `{}`", shown.join("`, `")),
    }
}

impl SavedModel {
    /// Trains again with this model's settings and seed, on `data`: all its old rows, and new ones.
    ///
    /// The model knows its old rows by their features, and each keeps the weight that it had. Labels
    /// are taken from `data`, so old ones can be corrected. New rows without a label are left out.
    /// The `pool` is the one that the new rows were [suggested](Self::suggest) from: boosted trees also
    /// learn its [`PseudoLabels`], and its verdicts are compared. Probabilities and any
    /// rejection rule are set afresh.
    ///
    /// ```
    /// use qmal::core::{Classifier, Context, Dataset};
    /// use qmal::ndarray::array;
    /// use qmal::{ModelKind, Recipe, UpdateOptions};
    ///
    /// let context = Context::default();
    /// let data = Dataset::labelled(array![[1.0], [2.0], [8.0], [9.0], [3.0]], [0, 0, 1, 1, 1])?;
    /// let old = data.select_rows(&[0, 1, 2, 3]);
    /// let model = Recipe::default().pipeline(ModelKind::Forest).fit(&old, &context)?;
    ///
    /// let update = model.update(&data, None, &UpdateOptions::default(), &context)?;
    /// assert_eq!((update.old_rows, update.new_rows), (4, 1));
    /// assert_eq!(update.changes.last().map(|change| change.row), Some(4));
    /// # Ok::<(), qmal::core::Error>(())
    /// ```
    pub fn update(
        &self,
        data: &Dataset,
        pool: Option<&Pool>,
        options: &UpdateOptions,
        context: &Context,
    ) -> Result<Update> {
        ensure::positive("the weight of new labels", options.label_weight)?;
        let record = self.record.as_ref().filter(|_| self.settings().iter().next().is_some());
        let record = record.ok_or_else(|| Error::of_settings(UpdateError::NoSettings))?;
        let pipeline = Recipe::from_settings(self.settings())?.pipeline(self.model().kind());
        let data = if pipeline.is_one_class() { data.with_malware_class()? } else { data.clone() };
        let data = self.with_own_classes(data)?;

        let kept = self.bytes_with_columns() + pool.map_or(0, Pool::bytes);
        let context = context.given(data.bytes() + kept);
        // The rows are put into the model's columns, and then lose those that it left out.
        let copy = match data.columns() == self.columns() {
            true => 0,
            false => data.features().bytes() + BYTES_PER_COLUMN * data.ncols(),
        };
        let context = context.reserve("the rows in the model's columns", copy)?;
        let as_before = rearranged(data.features(), data.columns(), self.columns())?;
        let mut batches = record.recognise(&as_before, data.labels());
        drop(as_before);
        let old = &batches[..record.batches.len()];
        let data = self.without_columns_left_out(data, old, &record.left_out)?;
        // As on a timeline, so that the order in which they were written down changes no fit.
        for batch in batches.iter_mut().skip(1) {
            batch.sort_by_cached_key(|&row| data.features().row(row).fingerprint());
        }
        let mut new_record = record.extended(&data, &batches, options.label_weight);
        let (rows, new_rows) = (record.labelled_rows(), batches[record.batches.len()].len());
        let old_rows = new_record.labelled_rows() - new_rows;
        if old_rows < rows && !options.forget {
            let (missing, absent_columns) = (rows - old_rows, self.absent_columns(&data, record));
            return Err(Error::of_settings(UpdateError::MissingRows {
                missing,
                rows,
                absent_columns,
            }));
        }
        self.check_split_facts(&data, record, old_rows == rows)?;

        let (labelled, context) = &data.select_rows_within(&batches.concat(), &context)?;
        let weights = batches
            .iter()
            .zip(&new_record.batches)
            .flat_map(|(rows, batch)| rows.iter().map(|&row| batch.weight * data.weight(row)));
        let weighed = labelled.clone().with_weights(weights)?;
        let learns = pipeline.learns_from_pseudo_labels() && !options.no_pseudo_labels;
        let guess = |pool| self.pseudo_labels(pool, &data, &new_record, context);
        let guessed = pool.filter(|_| learns).map(guess).transpose()?.flatten();
        let copy = guessed.as_ref().map_or(0, |_| weighed.bytes() + pool.map_or(0, Pool::bytes));
        let context = context.reserve("the rows with pseudo-labels", copy)?;
        let training = guessed.as_ref().map_or(Ok(weighed.clone()), |it| it.added_to(&weighed))?;

        let context = &update_context(&context.with_seed(record.seed), record.batches.len());
        let task = context.task("updating", 2);
        let mut model =
            pipeline.refit(self, &training, &beside_fold(labelled, &*task.part(1)?)?)?;
        drop(training);
        new_record.background = TrainingRecord::background(labelled, &model.preparation, context)?;
        model.record = Some(new_record);
        // Old rows from an earlier extraction are still among the training rows.
        if let Some((new, old)) = model.input.as_mut().zip(self.input.as_ref()) {
            new.has_current_definitions = old.has_current_definitions;
        }
        // Doubtful rows are no fair sample, so they count once here.
        let model = pipeline.calibrate(model, labelled, &self.service(), &*task.part(1)?)?;
        if !options.allow_trivial {
            pipeline.check_not_trivial(&model, labelled, context)?;
        }

        let labels = |model: &Self| match pool {
            Some(pool) => pool.labels(model, context),
            None => {
                let rows = rearranged(data.features(), data.columns(), model.columns())?;
                model.pool(&rows, true)?.labels(model, context)
            }
        };
        let changes = ChangedVerdict::between(labels(self)?, labels(&model)?);
        let (forgotten_rows, pseudo_labels) = (rows - old_rows, guessed.map_or(0, |it| it.count()));
        Ok(Update { model, old_rows, new_rows, forgotten_rows, pseudo_labels, changes })
    }

    /// The options with which to read a table for an [update](Self::update): the `given` ones, and
    /// what the model knows of which class is malware and which columns are categories.
    #[cfg(feature = "data")]
    pub fn table_options(&self, mut given: qmal_data::TableOptions) -> qmal_data::TableOptions {
        let malware = self.classes().positive().map(|class| self.classes().names()[class].clone());
        let has_malware = self.model().kind() != crate::ModelKind::OneClassSvm;
        given.positive = given.positive.or(malware.filter(|_| has_malware));
        for levels in crate::input::categorical_columns(self.columns()) {
            given.categorical.push(self.columns()[levels.start].name().to_owned());
        }
        given
    }

    /// Remembers which columns these `options` made no features of the training table, so that an
    /// [update](Self::update) leaves them out too.
    #[cfg(feature = "data")]
    #[must_use]
    pub fn with_columns_left_out_by(mut self, options: &qmal_data::TableOptions) -> Self {
        if let Some(record) = &mut self.record {
            let roles = [&options.id, &options.group, &options.split].into_iter().flatten();
            record.left_out.extend(options.drop.iter().chain(roles).cloned());
            record.left_out.sort_unstable();
            record.left_out.dedup();
        }
        self
    }

    /// The names of the columns that the fingerprints cover and `data` lacks.
    fn absent_columns(&self, data: &Dataset, record: &TrainingRecord) -> Vec<String> {
        let mut seen: HashSet<_> = data.columns().iter().map(|column| column.name()).collect();
        let hashed = (self.columns().iter().zip(0..))
            .filter(|(_, at)| record.unhashed_columns.binary_search(at).is_err());
        hashed
            .map(|(column, _)| column.name())
            .filter(|&name| seen.insert(name))
            .map(Into::into)
            .collect()
    }

    /// Fails if `data` would be split without the groups, ids or times of the first training.
    fn check_split_facts(
        &self,
        data: &Dataset,
        record: &TrainingRecord,
        has_all_old_rows: bool,
    ) -> Result<()> {
        for fact in &record.split_by {
            let (facts, name) = match fact {
                SplitBy::Group if data.groups().is_none() => ("groups", "group"),
                // A table has ids only where one repeats, which forgotten rows may have ended.
                SplitBy::Id if data.ids().is_none() && has_all_old_rows => ("repeated ids", "id"),
                // An update tunes nothing, so times shape only a threshold's split.
                SplitBy::Time if data.times().is_none() && self.threshold.is_some() => {
                    ("times", "time")
                }
                _ => continue,
            };
            let setting = Setting::named(name);
            return Err(Error::of_settings(UpdateError::MissingFacts { facts, setting }));
        }
        Ok(())
    }

    /// Two classes keep their numbers, so that malware stays malware. More may gain a new one.
    fn with_own_classes(&self, data: Dataset) -> Result<Dataset> {
        let own = self.classes().names();
        if own.len() != 2 {
            return Ok(data);
        }
        let number = |label: &String| {
            own.iter().position(|name| name == label).ok_or_else(|| {
                let (label, classes) = (label.clone(), own.to_vec());
                Error::of_settings(UpdateError::UnknownLabel { label, classes })
            })
        };
        let numbers = data.classes().names().iter().map(number).collect::<Result<Vec<_>>>()?;
        let labels = data.labels().iter().map(|label| label.map(|class| numbers[class]));
        let labels = Labels::new(self.classes().clone(), labels)?;
        data.with_labels(labels)
    }

    /// A column that the `old` rows have and the model has not was left out of its training, and stays
    /// out, as do the `named` ones. Any other that only new rows have, such as a new permission, comes in.
    fn without_columns_left_out(
        &self,
        data: Dataset,
        old: &[Vec<usize>],
        named: &[String],
    ) -> Result<Dataset> {
        if data.columns() == self.columns() {
            let features = data.features().clone();
            return data.with_features(features, self.columns.clone());
        }
        let own: HashSet<_> = self.columns().iter().collect();
        let folded = |name: &str| name.trim().to_lowercase();
        let named: HashSet<_> = named.iter().map(|name| folded(name)).collect();
        let is_own = Vec::from_iter(data.columns().iter().map(|column| own.contains(column)));
        let may_stay =
            |at: usize| is_own[at] || !named.contains(&folded(data.columns()[at].name()));
        let mut stays = Vec::from_iter((0..data.ncols()).map(may_stay));
        for (column, _) in
            old.iter().flatten().flat_map(|&row| data.features().row(row).non_zeros())
        {
            stays[column] = is_own[column];
        }
        let kept = Vec::from_iter((0..stays.len()).filter(|&column| stays[column]));
        let columns = Vec::from_iter(kept.iter().map(|&column| data.columns()[column].clone()));
        let features = data.features().select_columns(&kept)?;
        data.with_features(features, columns)
    }

    /// The pool's pseudo-labelled rows in the columns of `data`, whose rows `record` lists.
    fn pseudo_labels(
        &self,
        pool: &Pool,
        data: &Dataset,
        record: &TrainingRecord,
        context: &Context,
    ) -> Result<Option<PseudoLabels>> {
        let said = self.predict(&pool.features(self.columns())?, context)?;
        let rows = pool.features(data.columns())?;
        let known = record.has_labels(&rows);
        Ok(PseudoLabels::of(&rows, &said, &|row| known[row]))
    }
}
