//! A model in service: its probabilities, the predictions that it rejects, and its monitor.

mod calibration;
mod curve;
#[cfg(feature = "evaluation")]
pub(crate) mod monitor;
mod novelty;
mod reference;
mod rule;
mod schema;
mod verdicts;

use qmal_core::{
    Classifier, Context, Dataset, Diagnostics, Error, Model, Rejection, Result, Transform,
    Transformer, ensure,
};
use serde::{Deserialize, Serialize};

use self::calibration::{Calibration, LEAST_CLASS_ROWS};
use self::novelty::Novelty;
use self::reference::Reference;
pub use self::verdicts::Verdicts;
use crate::input::RowCheck;
use crate::pipeline::{HeldOut, beside_fold};
use crate::{FittedPipeline, Pipeline};

/// How [`Pipeline::train`] readies a model for service.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    /// Which predictions get a reason in place of a label; none by default.
    pub rejection: Option<Rejection>,
    /// The share of malware that the probabilities assume; by default that of the training rows.
    pub malware_share: Option<f64>,
    /// Answers "unknown" for rows of high [novelty](qmal_core::Prototypes), with this share of false
    /// alarms among new rows of the known classes; by default it never does.
    pub unknown: Option<f64>,
    /// Saves the fits on parts of the rows. The model then has no probabilities.
    pub no_calibration: bool,
}

/// What a model has learned from held-out rows. It is empty after a plain fit.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct InService {
    held_out_rows: usize,
    calibration: Option<Calibration>,
    malware_share: Option<f64>,
    rejection: Option<Rejection>,
    /// By predicted class, the least score that the rule keeps.
    thresholds: Vec<f64>,
    /// The share of the held-out rows that the rule rejects, if they are enough to tell.
    rejected_share: Option<f64>,
    /// The classes with too few held-out rows for a conformal rule ever to reject them.
    never_rejected: Vec<usize>,
    novelty: Option<Novelty>,
    reference: Option<Reference>,
    /// Whether the held-out rows leave no doubt that the model is better than one answer.
    pub(crate) is_clearly_better: bool,
}

impl<C: Classifier + 'static, S: Transformer> Pipeline<C, S> {
    /// A [fit](Classifier::fit) on all the rows, which is then [calibrated](Self::calibrate). Its
    /// labels and scores are those of the plain fit.
    ///
    /// ```
    /// use qmal::core::{Context, Dataset};
    /// use qmal::ndarray::Array2;
    /// use qmal::{ModelKind, Recipe, Scorer, Service};
    ///
    /// let rows = Array2::from_shape_fn((200, 1), |(row, _)| row as f64);
    /// let data = Dataset::labelled(rows, (0..200).map(|row| row >= 100))?;
    /// let service = Service { rejection: Some("confidence:0.6".parse()?), ..Service::default() };
    /// let pipeline = Recipe::default().pipeline(ModelKind::Logistic);
    /// let scorer = Scorer::new(pipeline.train(&data, &service, &Context::default())?);
    ///
    /// assert!(scorer.score([("x0", 190.0)])?.probability > Some(0.9));
    /// # Ok::<(), qmal::core::Error>(())
    /// ```
    pub fn train(
        &self,
        data: &Dataset,
        service: &Service,
        context: &Context,
    ) -> Result<FittedPipeline<C::Model, S::Fitted>> {
        service.validate()?;
        // Calibration's fits together cost about one more, but are not tuned.
        let calibration = usize::from(!service.no_calibration);
        let context = &context.given(data.bytes());
        let task = context.task("training", 2 + calibration);
        let model = match service.no_calibration {
            true => self.fit(data, &*task.part(2)?)?,
            false => self.fit(data, &beside_fold(data, &*task.part(2)?)?)?,
        };
        self.calibrate(model, data, service, &*task.part(calibration)?)
    }

    /// Gives `model`, which this pipeline fitted on `data` with `context`, its probabilities and any
    /// rejection rule. It fails if [the threshold catches nothing](FittedPipeline::check_threshold).
    ///
    /// Both are set on the answers of fits that did not see the rows: two on half of them each or,
    /// for a large table, one on most of them. The model has no probabilities unless two classes
    /// have ten such rows.
    pub fn calibrate(
        &self,
        mut model: FittedPipeline<C::Model, S::Fitted>,
        data: &Dataset,
        service: &Service,
        context: &Context,
    ) -> Result<FittedPipeline<C::Model, S::Fitted>> {
        service.validate()?;
        model.check_threshold()?;
        let context = &context.given(data.bytes()).holding(model.bytes());
        let data = &if self.is_one_class() { data.with_malware_class()? } else { data.clone() };
        let held_out = match service.no_calibration {
            true => HeldOut::empty(data.classes().count()),
            false => self.hold_out(&model, data, context)?,
        };
        let unseen = held_out.unseen(data);
        model.in_service = InService::of(&held_out, &unseen, data, &RowCheck::of(&model), context)?;
        if let Some(rule) = service.rejection {
            model.set_rule(rule, &unseen, data, context)?;
        }
        let novelty = Novelty::fit(&unseen, data, &model.used_columns(), service.unknown);
        model.in_service.novelty = Some(novelty?);
        model.with_malware_share(service.malware_share)
    }
}

impl<M: Model, S: Transform> FittedPipeline<M, S> {
    /// The settings with which it was [readied for service](Pipeline::train).
    pub fn service(&self) -> Service {
        let InService { rejection, malware_share, .. } = self.in_service;
        let unknown = self.in_service.unknown_rate();
        Service { rejection, malware_share, unknown, no_calibration: false }
    }

    /// Whether its [`Verdicts`] have probabilities.
    pub fn is_calibrated(&self) -> bool {
        self.in_service.calibration.is_some()
    }

    /// The same model, with probabilities for rows of which this share is malware, or for rows like
    /// its training rows. Labels and scores do not change. It needs two classes, and a calibration.
    pub fn with_malware_share(mut self, share: Option<f64>) -> Result<Self> {
        if let Some(share) = share {
            check_share(share)?;
            ensure::length("classes for a share of malware", 2, self.classes().count())?;
            self.in_service.calibration("take a share of malware")?;
        }
        self.in_service.malware_share = share;
        Ok(self)
    }
}

impl Service {
    fn validate(&self) -> Result<()> {
        self.rejection.iter().try_for_each(|&rule| rule::check(rule, self.no_calibration))?;
        if let Some(rate) = self.unknown.filter(|rate| !(*rate > 0.0 && *rate < 1.0)) {
            return Err(Error::parameter(
                "the rate of false \"unknown\" answers",
                rate,
                "above 0 and below 1",
            ));
        }
        self.malware_share.iter().try_for_each(|&share| check_share(share))
    }
}

fn check_share(share: f64) -> Result<()> {
    match share > 0.0 && share < 1.0 {
        true => Ok(()),
        false => Err(Error::parameter("the share of malware", share, "above 0 and below 1")),
    }
}

impl InService {
    fn of(
        held_out: &HeldOut,
        unseen: &HeldOut,
        data: &Dataset,
        row_check: &RowCheck,
        context: &Context,
    ) -> Result<Self> {
        let (calibration, doubts) = Calibration::fit(held_out, data, row_check, context)?.unzip();
        let doubts =
            Vec::from_iter(held_out.truth(data).into_iter().zip(doubts.unwrap_or_default()));
        Ok(Self {
            held_out_rows: held_out.rows().count(),
            reference: Some(Reference::of(data, row_check.used().collect(), &doubts)),
            calibration,
            is_clearly_better: unseen.is_clearly_better(data)?,
            ..Self::default()
        })
    }

    /// The calibration, without which the model cannot do this `task`.
    fn calibration(&self, task: &str) -> Result<&Calibration> {
        self.calibration.as_ref().ok_or_else(|| {
            Error::unsuitable(format!(
                "the model has no probabilities, so it cannot {task}; train it again with \
                 calibration, on at least {LEAST_CLASS_ROWS} rows of each of two classes"
            ))
        })
    }

    fn unknown_rate(&self) -> Option<f64> {
        Some(self.novelty.as_ref()?.unknown?.false_alarm_rate)
    }

    pub(crate) fn diagnostics(&self) -> Diagnostics {
        let mut facts = Diagnostics::default();
        if self.calibration.is_some() {
            facts = facts.with("calibration_rows", self.held_out_rows);
        } else if self.held_out_rows > 0 {
            let why = format!("none, as no two classes have {LEAST_CLASS_ROWS} held-out rows each");
            facts = facts.with("probabilities", why);
        }
        if let Some(share) = self.malware_share {
            facts = facts.with("malware_share", share);
        }
        if let Some(unknown) = self.novelty.as_ref().and_then(|novelty| novelty.unknown) {
            facts = facts
                .with("unknown", unknown.false_alarm_rate)
                .with("unknown_above", unknown.threshold);
        }
        if let Some(rule) = self.rejection {
            facts = facts.with("reject", rule.to_string());
        }
        if let Some(share) = self.rejected_share {
            facts = facts.with("rejected_share", share);
        }
        facts
    }
}
