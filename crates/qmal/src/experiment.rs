//! A classifier beside its baseline.

use std::cell::Cell;
use std::fmt;

use qmal_core::split::stratified_sample;
use qmal_core::{
    Audit, Classes, Classifier, Context, Dataset, Error, PredictionTable, Result, ensure,
};
use qmal_quantum::Usage;
use qmal_tesseract::{
    Comparison, Evaluation, Evaluator, KFold, Probes, Protocol, Summary, TestRatio,
};
use serde::Serialize;

use crate::{Control, Omitted};

/// The folds of the reference that shows how much a random split flatters a timeline.
const REFERENCE_FOLDS: usize = 5;

/// One classifier, and perhaps a baseline, evaluated on the same rows, splits and seed.
///
/// ```
/// use qmal::core::Context;
/// use qmal::{Experiment, ModelKind, Recipe};
///
/// let context = Context::default();
/// let data = qmal::data::Synthetic { rows: 300, ..Default::default() }.generate(&context)?;
/// let recipe = Recipe::default();
/// let outcome = Experiment::new(recipe.pipeline(ModelKind::Tree))
///     .baseline(recipe.pipeline(ModelKind::Forest))
///     .run(&data, &context)?;
/// assert!(outcome.to_string().contains("On F1, tree"));
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Experiment<C, B = C> {
    /// The classifier in question.
    pub model: C,
    /// What it is compared with.
    pub baseline: Option<B>,
    /// The classifier with one part left out at a time, which shows what each contributes.
    pub controls: Vec<(Omitted, C)>,
    /// How rows are divided; by default the timeline if they have times, and otherwise a hold-out.
    pub protocol: Option<Protocol>,
    /// The share of malware that test sets should have.
    pub test_ratio: TestRatio,
    /// The size of a seeded, stratified sample to use in place of all the rows.
    pub samples: Option<usize>,
    /// Whether a timeline is set beside 5-fold cross-validation, on a sample of all times whose
    /// folds train on as many rows as the timeline's first window has. It costs five more fits.
    pub kfold_reference: bool,
    /// How the classifier and the baseline are questioned after their test; `None` for not at all.
    pub probes: Option<Probes>,
}

/// What an [`Experiment`] found. It prints as tables, and serialises as the JSON of `qmal evaluate`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The classifier's results.
    #[serde(flatten)]
    pub model: Evaluation,
    /// The baseline's, and the difference.
    #[serde(flatten)]
    pub baseline: Option<Baseline>,
    /// The first control's, and the difference.
    pub control: Option<Control>,
    /// The same for the other controls.
    pub further_controls: Vec<Control>,
    /// Further models, in predictions that were [made elsewhere](crate::ScoreRecipe).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<FurtherModel>,
    /// The classifier's results under k-fold, if that reference was asked for.
    pub kfold: Option<Evaluation>,
    /// The names of the classes; of two, the second is malware.
    pub classes: Classes,
    /// The number of rows of each class that the experiment used.
    pub class_counts: Vec<usize>,
    /// The number of feature columns before selection.
    pub columns: usize,
    /// The protocol and the expected share of malware.
    #[serde(flatten)]
    pub evaluator: Evaluator,
    /// The seed.
    pub seed: u64,
    /// What the adapter computed, if the context had one; see [`Backend`](crate::Backend).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backend: Option<Usage>,
    /// The rows that the experiment used, if it drew a sample.
    #[serde(skip)]
    pub(crate) sample: Option<Vec<usize>>,
}

/// A model of an [`Outcome`] that is neither the classifier nor its baseline.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FurtherModel {
    /// Its own results.
    #[serde(flatten)]
    pub evaluation: Evaluation,
    /// The classifier's figures minus its, if the two were tested on the same rows.
    pub difference: Option<Comparison>,
}

/// The baseline's side of an [`Outcome`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Baseline {
    /// The baseline's own results.
    #[serde(rename = "baseline")]
    pub evaluation: Evaluation,
    /// The classifier's figures minus the baseline's.
    pub difference: Comparison,
}

impl<C: Classifier> Experiment<C> {
    /// The classifier alone, on all rows, by the default protocol.
    pub fn new(model: C) -> Self {
        Self {
            model,
            baseline: None,
            controls: Vec::new(),
            protocol: None,
            test_ratio: TestRatio::default(),
            samples: None,
            kfold_reference: false,
            probes: Some(Probes::default()),
        }
    }
}

impl<C: Classifier, B: Classifier> Experiment<C, B> {
    /// Sets the baseline.
    pub fn baseline<N: Classifier>(self, baseline: N) -> Experiment<C, N> {
        let Self {
            model, controls, protocol, test_ratio, samples, kfold_reference, probes, ..
        } = self;
        Experiment {
            model,
            baseline: Some(baseline),
            controls,
            protocol,
            test_ratio,
            samples,
            kfold_reference,
            probes,
        }
    }

    /// Sets the protocol.
    #[must_use]
    pub fn protocol(self, protocol: impl Into<Protocol>) -> Self {
        Self { protocol: Some(protocol.into()), ..self }
    }

    /// Sets the size of the sample.
    #[must_use]
    pub fn samples(self, samples: usize) -> Self {
        Self { samples: Some(samples), ..self }
    }

    /// Evaluates the classifier and the baseline.
    ///
    /// It first [audits](Audit) the data, and stops at a column that gives the label away unless the
    /// data set [keeps](Dataset::keeping) it.
    pub fn run(&self, data: &Dataset, context: &Context) -> Result<Outcome> {
        let (outcome, backend) = Usage::watch(context, |context| self.evaluate(data, context));
        Ok(Outcome { backend, ..outcome? })
    }

    fn evaluate(&self, data: &Dataset, context: &Context) -> Result<Outcome> {
        Audit::of(data).check()?;
        let (sample, context) = (self.sample(data, context)?, &context.given(data.bytes()));
        let context = &match &sample {
            Some(rows) => data.features().reserve_rows(rows, context)?,
            None => context.clone(),
        };
        let (evaluator, data) = self.evaluator_and_rows(data, sample.as_deref());

        let probes = self.probes.as_ref();
        // The classifier is usually the costliest.
        let others = usize::from(self.baseline.is_some()) + self.controls.len();
        let task = context.task("evaluation", 3 + others + usize::from(self.kfold_reference));
        let finished = Cell::new(0);
        let evaluate = |steps, work: &dyn Fn(&Context) -> Result<Evaluation>| {
            let evaluation = work(&task.part(steps)?.holding(finished.get()))?;
            finished.update(|bytes| bytes + evaluation.bytes());
            Ok::<_, Error>(evaluation)
        };
        let mut model =
            evaluate(3, &|part| evaluator.evaluate_with_probes(&self.model, &data, probes, part))?;
        let baseline = self.baseline.as_ref().map(|other| {
            evaluate(1, &|part| evaluator.evaluate_with_probes(other, &data, probes, part))
        });
        let mut baseline = baseline.transpose()?;
        let controls = (self.controls.iter())
            .map(|(_, other)| evaluate(1, &|part| evaluator.evaluate(other, &data, part)));
        let mut controls = controls.collect::<Result<Vec<_>>>()?;
        let all = [&mut model].into_iter().chain(&mut baseline).chain(&mut controls);
        Evaluation::share_unseen_rows(&mut Vec::from_iter(all));

        let compare = |other| Comparison::new(&model, &other).map(|difference| (difference, other));
        let baseline = baseline.map(compare).transpose()?;
        let controls = self.controls.iter().zip(controls).map(|(&(without, _), evaluation)| {
            compare(evaluation).map(|(difference, evaluation)| Control {
                without,
                evaluation,
                difference,
            })
        });
        let mut controls = controls.collect::<Result<Vec<_>>>()?.into_iter();
        Ok(Outcome {
            baseline: baseline.map(|(difference, evaluation)| Baseline { evaluation, difference }),
            control: controls.next(),
            further_controls: controls.collect(),
            kfold: self.kfold_reference(
                &model,
                &data,
                &task.part(self.kfold_reference.into())?.holding(finished.get()),
            )?,
            ..Outcome::alone(model, evaluator, &data, sample, context)
        })
    }

    /// The outcome in which the model, alone, has this evaluation on `data`.
    pub(crate) fn outcome_of(
        &self,
        model: Evaluation,
        data: &Dataset,
        context: &Context,
    ) -> Result<Outcome> {
        let sample = self.sample(data, context)?;
        let (evaluator, data) = self.evaluator_and_rows(data, sample.as_deref());
        Ok(Outcome::alone(model, evaluator, &data, sample, context))
    }

    /// Fails where [`run`](Self::run) would refuse to divide the rows. It fits nothing.
    pub fn check_protocol(&self, data: &Dataset, context: &Context) -> Result<()> {
        let (evaluator, data) =
            self.evaluator_and_rows(data, self.sample(data, context)?.as_deref());
        evaluator.check(&data, context)
    }

    fn sample(&self, data: &Dataset, context: &Context) -> Result<Option<Vec<usize>>> {
        let Some(samples) = self.samples else { return Ok(None) };
        ensure::at_least("the number of samples", samples, 2)?;
        Ok(Some(stratified_sample(data.labels(), samples, context.seed().child("samples"))))
    }

    fn evaluator_and_rows(&self, data: &Dataset, sample: Option<&[usize]>) -> (Evaluator, Dataset) {
        let protocol = self.protocol.clone().unwrap_or_else(|| Protocol::default_for(data));
        let (protocol, data) = match sample {
            Some(rows) => (protocol.restricted_to(rows), data.select_rows(rows)),
            None => (protocol, data.clone()),
        };
        (Evaluator { protocol, test_ratio: self.test_ratio }, data)
    }

    fn kfold_reference(
        &self,
        model: &Evaluation,
        data: &Dataset,
        context: &Context,
    ) -> Result<Option<Evaluation>> {
        let Some(timeline) = model.timeline.as_ref().filter(|_| self.kfold_reference) else {
            return Ok(None);
        };
        let size = timeline.slots[0].training_rows * REFERENCE_FOLDS / (REFERENCE_FOLDS - 1);
        let rows = stratified_sample(data.labels(), size, context.seed().child("reference"));
        let (sample, context) = &data.select_rows_within(&rows, context)?;
        let protocol = KFold { folds: REFERENCE_FOLDS, repeats: 1 }.into();
        Evaluator { protocol, test_ratio: self.test_ratio }
            .evaluate(&self.model, sample, context)
            .map(Some)
    }
}

impl Outcome {
    /// That of a model alone. `data` holds only the rows of any `sample`.
    fn alone(
        model: Evaluation,
        evaluator: Evaluator,
        data: &Dataset,
        sample: Option<Vec<usize>>,
        context: &Context,
    ) -> Self {
        Self {
            baseline: None,
            control: None,
            further_controls: Vec::new(),
            kfold: None,
            classes: data.classes().clone(),
            class_counts: data.class_counts(),
            columns: data.ncols(),
            seed: context.seed().value(),
            backend: None,
            others: Vec::new(),
            sample,
            evaluator,
            model,
        }
    }

    /// The two evaluations and their difference, as the text and the report take them.
    pub fn summary(&self) -> Summary<'_> {
        let baseline =
            self.baseline.as_ref().map(|baseline| (&baseline.evaluation, &baseline.difference));
        Summary { classes: &self.classes, model: &self.model, baseline }
    }

    /// All the controls.
    pub fn controls(&self) -> impl DoubleEndedIterator<Item = &Control> {
        self.control.iter().chain(&self.further_controls)
    }

    /// Every test row's prediction by the classifier, the baseline and the controls, given the `data`
    /// that the experiment ran on. [`write_predictions`](crate::data::write_predictions) writes them.
    pub fn predictions(&self, data: &Dataset) -> Result<PredictionTable> {
        let controls = self.controls().map(|control| &control.evaluation);
        let baseline = self.baseline.iter().map(|baseline| &baseline.evaluation);
        let all = Vec::from_iter([&self.model].into_iter().chain(baseline).chain(controls));
        let mut table = self.predictions_of(&all, data)?;
        for (name, control) in table.models.iter_mut().rev().zip(self.controls().rev()) {
            *name = format!("{} without {}", self.model.model, control.without);
        }
        Ok(table)
    }

    /// The same for any evaluations of this experiment's rows.
    pub(crate) fn predictions_of(
        &self,
        all: &[&Evaluation],
        data: &Dataset,
    ) -> Result<PredictionTable> {
        let rows = self.sample.as_deref();
        let fits = rows.is_none_or(|rows| rows.last() < Some(&data.nrows()));
        ensure::well_formed("data set", fits, "the experiment ran on other rows")?;
        let used = rows.map_or(data.clone(), |rows| data.select_rows(rows));
        let mut table = Evaluation::predictions(all, &used)?;
        if let Some(rows) = rows {
            table.lines.iter_mut().for_each(|line| line.row = rows[line.row]);
        }
        Ok(table)
    }

    /// The sentences that follow the verdict of the [summary](Self::summary).
    pub(crate) fn conclusions(&self) -> impl Iterator<Item = String> {
        let others = self.others.iter().map(|other| {
            let own = other.evaluation.headline();
            let value =
                own.value.map_or("undefined".into(), |share| format!("{:.1}%", 100.0 * share));
            format!("{} of {} is {value}.", own.name, other.evaluation.model)
        });
        self.controls().map(ToString::to_string).chain(others)
    }

    /// A line on the data, a line on the protocol, and one on any adapter.
    pub(crate) fn introduce(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.introduce_design(out)?;
        introduce_adapters(&self.backend, out)
    }

    /// A line on the data and a line on the protocol.
    pub(crate) fn introduce_design(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows: usize = self.class_counts.iter().sum();
        match self.evaluator.protocol {
            Protocol::Scored { .. } => write!(out, "Data: {rows} test rows, ")?,
            _ => write!(out, "Data: {rows} labelled rows, {} columns, ", self.columns)?,
        }
        match self.classes.positive() {
            Some(malware) => writeln!(
                out,
                "{} malware (`{}`)",
                self.class_counts[malware],
                self.classes.names()[malware]
            )?,
            None => writeln!(out, "{} classes (figures are macro averages)", self.classes.count())?,
        }
        write!(out, "Protocol: {}", self.evaluator.protocol)?;
        let runs = self.model.runs.len();
        match self.evaluator.protocol {
            Protocol::Timeline(_) | Protocol::Given { .. } => {
                let runs = self
                    .baseline
                    .as_ref()
                    .map_or(runs, |baseline| runs.max(baseline.evaluation.runs.len()));
                if runs > 1 {
                    write!(out, "; {runs} runs with different seeds")?;
                }
            }
            Protocol::Scored { .. } if runs > 1 => write!(out, "; {runs} runs")?,
            _ if runs > 1 => write!(out, "; {runs} splits")?,
            _ => {}
        }
        writeln!(out, "; seed {}", self.seed)
    }
}

/// A line on each adapter among `usages`.
pub(crate) fn introduce_adapters<'a>(
    usages: impl IntoIterator<Item = &'a Usage>,
    out: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    Usage::totals(usages).iter().try_for_each(|usage| writeln!(out, "Back end: {usage}"))
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = self.summary();
        let kfold = self.kfold.as_ref().and_then(|kfold| summary.kfold_sentence(kfold));
        for sentence in summary.verdict().into_iter().chain(self.conclusions()).chain(kfold) {
            writeln!(out, "{sentence}")?;
        }
        writeln!(out)?;
        self.introduce(out)?;
        writeln!(out, "Figures are percentages, with 95% intervals.")?;
        write!(out, "{}", summary.tables())
    }
}
