//! How rows are divided between training and testing, and the loop over random splits.

mod random;
mod repeats;

use std::fmt;
use std::time::Instant;

use qmal_core::split::Split;
use qmal_core::{Classifier, Context, Dataset, Error, Model, Predictions, Result, ensure};
use serde::Serialize;

pub use random::{FamilyFolds, FewLabels, Holdout, KFold, SemiSupervised};
pub use repeats::DEFAULT_REPEATS;
pub(crate) use repeats::{Pass, over_seeds};

use crate::constraints::last_time;
use crate::percent;
use crate::probes::FirstFit;
use crate::results::{Evaluation, Record, Run, SeenRows, Setup};
use crate::{Length, Probes, ProtocolError, TestRatio, Timeline, Verdicts};

/// How rows are divided between training and testing.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "name", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Protocol {
    /// Repeated random splits.
    Holdout(Holdout),
    /// Random folds.
    KFold(KFold),
    /// Random labels for a few rows, and the rest to label.
    #[serde(rename = "semi-supervised")]
    SemiSupervised(SemiSupervised),
    /// Random splits in which a few rows of each class keep their labels.
    #[serde(rename = "few-labels")]
    FewLabels(FewLabels),
    /// Folds that leave whole families out.
    #[serde(rename = "families")]
    FamilyFolds(FamilyFolds),
    /// The user's own splits.
    Given {
        /// The rows on each side.
        #[serde(skip)]
        splits: Vec<Split>,
        /// Whether training also sees the test rows, without their labels.
        transductive: bool,
        /// How often each split is fitted, each time under another seed. By default a single split
        /// runs [`DEFAULT_REPEATS`] times if the fit is random, and every other case once.
        repeats: Option<usize>,
    },
    /// The past for training, and each later slot of time for testing.
    Timeline(Timeline),
    /// The predictions were made elsewhere, and [scored](crate::Scoring) here. It cannot be run.
    Scored {
        /// The length of a slot, if they were scored over time.
        slot: Option<Length>,
    },
}

macro_rules! protocol_from {
    ($($variant:ident),*) => {$(
        impl From<$variant> for Protocol {
            fn from(protocol: $variant) -> Self {
                Self::$variant(protocol)
            }
        }
    )*};
}

protocol_from!(Holdout, KFold, SemiSupervised, FewLabels, FamilyFolds, Timeline);

impl From<Split> for Protocol {
    fn from(split: Split) -> Self {
        Self::Given { splits: vec![split], transductive: false, repeats: None }
    }
}

impl Protocol {
    /// The honest default: the [`Timeline`] if the rows have times, and otherwise a [`Holdout`].
    pub fn default_for(data: &Dataset) -> Self {
        match data.times() {
            Some(_) => Timeline::default().into(),
            None => Holdout::default().into(),
        }
    }

    /// This protocol for a data set that keeps only `rows`, which ascend. Given splits are renumbered.
    #[must_use]
    pub fn restricted_to(mut self, rows: &[usize]) -> Self {
        if let Self::Given { splits, .. } = &mut self {
            for side in splits.iter_mut().flat_map(|split| [&mut split.train, &mut split.test]) {
                *side = side.iter().filter_map(|row| rows.binary_search(row).ok()).collect();
            }
        }
        self
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Holdout(Holdout { test_size, .. }) => {
                write!(formatter, "stratified hold-out, {}% for testing", percent(*test_size))
            }
            Self::KFold(KFold { folds, .. }) => write!(formatter, "stratified {folds}-fold"),
            Self::SemiSupervised(SemiSupervised { labelled_share, .. }) => {
                write!(formatter, "semi-supervised, {}% of rows labelled", percent(*labelled_share))
            }
            Self::FewLabels(FewLabels { labels_per_class, holdout }) => {
                let holdout = Self::Holdout(*holdout);
                write!(
                    formatter,
                    "{holdout}, with labels for {labels_per_class} rows of each class"
                )
            }
            Self::FamilyFolds(_) => write!(formatter, "folds that leave whole families out"),
            Self::Scored { slot: None } => write!(formatter, "predictions made elsewhere"),
            Self::Scored { slot: Some(slot) } => {
                write!(formatter, "predictions made elsewhere, tested in slots of {slot}")
            }
            Self::Given { transductive: false, .. } => write!(formatter, "the given split"),
            Self::Given { .. } => {
                write!(formatter, "the given split, test rows shown without labels")
            }
            Self::Timeline(timeline) => timeline.fmt(formatter),
        }
    }
}

/// A [`Protocol`] with the share of malware that its test sets should have.
///
/// The rows on each side depend on the seed and the data alone, so classifiers that are evaluated
/// with one context can be [compared](crate::Comparison).
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evaluator {
    /// How rows are divided.
    pub protocol: Protocol,
    /// What C3 expects, and whether test sets are thinned to meet it.
    pub test_ratio: TestRatio,
}

impl Evaluator {
    /// This protocol with the default [`TestRatio`].
    pub fn new(protocol: impl Into<Protocol>) -> Self {
        Self { protocol: protocol.into(), test_ratio: TestRatio::default() }
    }

    /// Trains `classifier` and scores it on labelled test rows, and checks the constraints.
    ///
    /// A fit never sees the label of a row that it will be scored on, so all that it does (imputing,
    /// selecting, tuning) is free of leaks.
    pub fn evaluate<C: Classifier>(
        &self,
        classifier: &C,
        data: &Dataset,
        context: &Context,
    ) -> Result<Evaluation> {
        self.evaluate_with_probes(classifier, data, None, context)
    }

    /// [`evaluate`](Self::evaluate), and then any [`Probes`] of the first model that was fitted.
    pub fn evaluate_with_probes<C: Classifier>(
        &self,
        classifier: &C,
        data: &Dataset,
        probes: Option<&Probes>,
        context: &Context,
    ) -> Result<Evaluation> {
        let context = &context.given(data.bytes());
        let (record, first_fit) = self.predict(classifier, data, context)?;
        let mut evaluation = Evaluation::new(record)?;
        if let Some((probes, FirstFit { model, training, served })) = probes.zip(first_fit) {
            let context = &context.holding(evaluation.bytes() + model.bytes());
            probes.ask(
                FirstFit { model: &model, training, served },
                &mut evaluation,
                data,
                context,
            )?;
        }
        Ok(evaluation)
    }

    fn predict<C: Classifier>(
        &self,
        classifier: &C,
        data: &Dataset,
        context: &Context,
    ) -> Result<(Record, Option<FirstFit<C::Model>>)> {
        self.validate(data)?;
        if let Protocol::Timeline(timeline) = &self.protocol {
            return timeline.predict(classifier, data, &self.test_ratio, context);
        }
        let splits = self.splits(data, context)?;
        let mut verdicts = Verdicts::default();
        for (number, Division { split, .. }) in splits.iter().enumerate() {
            let name = |side| format!("split {}, {side}", number + 1);
            let tests = vec![(name("testing"), &split.test[..])];
            self.test_ratio.check_into(
                &mut verdicts,
                data,
                (name("training"), &split.train),
                tests,
            );
        }

        let (mut seen, mut first_fit) = (SeenRows::new(data), None);
        let mut pass = |pass, seeded: &Context| {
            let splits = if pass == Pass::Probe { &splits[..1] } else { &splits[..] };
            let examining = (pass == Pass::First).then_some(context);
            run_splits(classifier, data, splits, &mut seen, &mut first_fit, examining, seeded)
        };
        let runs = match self.protocol {
            Protocol::Given { repeats, .. } => {
                let repeats = repeats.or((splits.len() > 1).then_some(1));
                let (passes, is_random) =
                    over_seeds(classifier, repeats, context, pass, |runs| &runs[0])?;
                (passes.into_iter().flatten().collect(), is_random)
            }
            _ => (pass(Pass::First, context)?, true),
        };
        Ok((
            Record::new(classifier.name(), runs, verdicts, Setup::of(data, None, context)),
            first_fit,
        ))
    }

    /// Fails where [`evaluate`](Self::evaluate) would refuse to divide the rows. It fits nothing.
    pub fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        self.validate(data)?;
        match &self.protocol {
            Protocol::Timeline(timeline) => {
                timeline.divide(data, &self.test_ratio, context).map(drop)
            }
            _ => self.splits(data, context).map(drop),
        }
    }

    fn validate(&self, data: &Dataset) -> Result<()> {
        data.check_two_classes()?;
        self.test_ratio.validate(data)
    }

    /// The splits of any protocol but a timeline, with the labelled rows to test on.
    fn splits(&self, data: &Dataset, context: &Context) -> Result<Vec<Division>> {
        let seed = context.seed().child("splits");
        let splits = match &self.protocol {
            Protocol::Holdout(holdout) => holdout.splits(data, seed)?,
            Protocol::KFold(folds) => folds.splits(data, seed)?,
            Protocol::SemiSupervised(few_labels) => few_labels.splits(data, seed)?,
            Protocol::FewLabels(few_labels) => few_labels.holdout.splits(data, seed)?,
            Protocol::FamilyFolds(folds) => folds.splits(data, seed)?,
            Protocol::Given { splits, .. } => splits.clone(),
            Protocol::Timeline(_) | Protocol::Scored { .. } => Vec::new(),
        };
        ensure::at_least("the number of splits", splits.len(), 1)?;
        let divide = |(number, mut split): (usize, Split)| {
            check_split(&split, data.nrows())?;
            if let Err(found) = two_classes_among(data, &split.train) {
                return Err(ProtocolError::TooFewClassesInSplit { split: number + 1, found }.into());
            }
            split.test =
                self.test_ratio.test_rows(data, &split.test, seed.child("thinning").nth(number));
            ensure::at_least("the number of labelled test rows", split.test.len(), 1)?;
            let unlabelled = match &self.protocol {
                Protocol::SemiSupervised(_) | Protocol::Given { transductive: true, .. } => {
                    split.test.clone()
                }
                Protocol::FewLabels(few_labels) => few_labels.take_labels(
                    data,
                    &mut split.train,
                    seed.child("labels").nth(number),
                )?,
                _ => Vec::new(),
            };
            Ok(Division { split, unlabelled })
        };
        splits.into_iter().enumerate().map(divide).collect()
    }
}

/// A split, and the further rows that training sees without their labels.
struct Division {
    split: Split,
    unlabelled: Vec<usize>,
}

/// Fails, with the name of their only class if they have one, unless `rows` hold two to learn from.
pub(crate) fn two_classes_among(data: &Dataset, rows: &[usize]) -> Result<(), Option<String>> {
    let weighted = rows.iter().filter(|&&row| data.weight(row) > 0.0);
    let mut classes = weighted.filter_map(|&row| data.labels()[row]);
    let first = classes.next();
    if classes.any(|class| Some(class) != first) {
        return Ok(());
    }
    Err(first.map(|class| data.classes().names()[class].clone()))
}

/// Fits and tests on each split. The first model is examined in the context `examining`, if there is
/// one: what that draws from the seed changes no prediction.
fn run_splits<C: Classifier>(
    classifier: &C,
    data: &Dataset,
    splits: &[Division],
    seen: &mut SeenRows<'_>,
    first_fit: &mut Option<FirstFit<C::Model>>,
    mut examining: Option<&Context>,
    context: &Context,
) -> Result<Vec<Run>> {
    let task = context.task(&format!("{}: splits", classifier.name()), splits.len());
    let mut runs = Vec::new();
    for (number, Division { split, unlabelled: hidden }) in splits.iter().enumerate() {
        let part = task.part(1)?;
        let first_model = first_fit.as_ref().map_or(0, |first| first.model.bytes());
        let finished: usize = runs.iter().map(Run::bytes).sum();
        let context = part.child("fits").nth(number).holding(first_model + finished);
        // The table's order often follows the labels, but at least it does not follow the split.
        let mut shown = [&split.train[..], hidden].concat();
        shown.sort_unstable();
        let known = data.clone().without_labels_of(hidden.iter().copied());
        let (training, context) = known.select_rows_within(&shown, &context)?;

        let start = Instant::now();
        let model = classifier.fit(&training, &context)?;
        let training_time = start.elapsed();
        let context = context.holding(model.bytes());
        let predictions = {
            let (test, context) = data.features().select_rows_within(&split.test, &context)?;
            Predictions::of(&model, &test, data.classes().count(), &context)?
        };
        seen.set_training(&split.train, &model)?;
        let mut facts = model.diagnostics();
        if let Some(examining) = examining.take() {
            let context = examining.child("fits").nth(0).with_budget(context.budget());
            facts = facts.and(model.examine(&training, &context)?);
        }
        let run = seen.run(&split.test, predictions).of_model(facts, training_time);
        runs.push(Run { trained_until: last_time(data, &split.train), ..run });
        let served = split.test.len();
        first_fit.get_or_insert_with(|| FirstFit { model, training: split.train.clone(), served });
    }
    Ok(runs)
}

fn check_split(split: &Split, rows: usize) -> Result<()> {
    let fault = |row, what| Error::malformed("split", format!("row index {row} {what}"));
    if let Some(row) = split.train.iter().chain(&split.test).find(|&&row| row >= rows) {
        return Err(fault(row, "is past the end of the data set"));
    }
    let mut in_training = vec![false; rows];
    split.train.iter().for_each(|&row| in_training[row] = true);
    match split.test.iter().find(|&&row| in_training[row]) {
        Some(row) => Err(fault(row, "is for both training and testing")),
        None => Ok(()),
    }
}
