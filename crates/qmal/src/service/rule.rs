//! Setting a model's rule of rejection, and refusing one that is of no use.

use qmal_core::{
    Context, Dataset, Error, Model, Rejection, Result, Setting, SettingError, Transform,
};

use crate::FittedPipeline;
use crate::pipeline::HeldOut;

/// A rule that is set on held-out rows needs this many.
const LEAST_REJECTION_ROWS: usize = 20;
/// With fewer held-out rows, a rule is tried on about this many training rows.
const TRIAL_ROWS: usize = 200;
const NO_CALIBRATION: Setting = Setting::named("no_calibration");

#[derive(Debug, thiserror::Error)]
#[error(
    "rejection by {0} is set on held-out rows, and with {NO_CALIBRATION} there are none; leave that \
     out, or reject by confidence"
)]
struct NeedsCalibration(Rejection);

impl SettingError for NeedsCalibration {
    fn settings(&self) -> Vec<Setting> {
        vec![NO_CALIBRATION]
    }
}

/// What can be refused before any fit.
pub(super) fn check(rule: Rejection, no_calibration: bool) -> Result<()> {
    rule.validate()?;
    match rule {
        Rejection::Confidence(score) if score > 1.0 => {
            Err(Error::parameter("the least confidence", score, "a score from 0 to 1"))
        }
        Rejection::Confidence(_) => Ok(()),
        _ if no_calibration => Err(Error::of_settings(NeedsCalibration(rule))),
        _ => Ok(()),
    }
}

/// With fewer held-out rows of a class, no p-value of it is below `level`.
fn rows_for(level: f64) -> usize {
    (1.0 / level) as usize
}

impl<M: Model, S: Transform> FittedPipeline<M, S> {
    /// A warning that names the classes whose verdicts the [rule](crate::Service::rejection) can
    /// never reject, because training had too few rows of them.
    pub fn rejection_warning(&self) -> Option<String> {
        let rule @ Rejection::Conformal(level) = self.in_service.rejection? else { return None };
        let classes = self.in_service.never_rejected.iter();
        let names = classes.filter_map(|&class| self.classes().names().get(class));
        let names = Vec::from_iter(names.map(|name| name.escape_debug().to_string()));
        (!names.is_empty()).then(|| {
            format!(
                "Warning: {rule} can never reject the label `{}`, since that takes {} distinct \
                 held-out rows of the class. Label more rows, or raise the level.",
                names.join("` or `"),
                rows_for(level)
            )
        })
    }

    /// Sets the rule's thresholds on the `unseen` rows of `data`. It refuses a rule that so few rows
    /// could never make reject anything, and one that rejects everything.
    pub(super) fn set_rule(
        &mut self,
        rule: Rejection,
        unseen: &HeldOut,
        data: &Dataset,
        context: &Context,
    ) -> Result<()> {
        let (truth, classes) = (unseen.truth(data), data.classes().count());
        let mut counts = vec![0; classes];
        truth.iter().for_each(|&class| counts[class] += 1);
        let (found, needed, rows) = match rule {
            Rejection::Confidence(_) => (0, 0, ""),
            Rejection::Conformal(level) => {
                let is_rare = |&class: &usize| counts[class] < rows_for(level);
                self.in_service.never_rejected = (0..classes).filter(is_rare).collect();
                let commonest = counts.iter().copied().max().unwrap_or(0);
                (commonest, rows_for(level), "held-out rows of a class")
            }
            _ => (truth.len(), LEAST_REJECTION_ROWS, "held-out rows"),
        };
        if found < needed {
            return Err(Error::unsuitable(format!(
                "rejection by {rule} needs {needed} distinct {rows}, but there are {found}"
            )));
        }
        let thresholds = rule.thresholds(classes, &truth, &unseen.said);

        let (said, rows) = if truth.len() >= LEAST_REJECTION_ROWS {
            let rejected = Rejection::under(&thresholds, &unseen.said).count();
            self.in_service.rejected_share = Some(rejected as f64 / truth.len() as f64);
            (&unseen.said, "held-out")
        } else {
            let some = Vec::from_iter((0..data.nrows()).step_by(data.nrows() / TRIAL_ROWS + 1));
            (&self.predict(&data.features().select_rows(&some), context)?, "training")
        };
        let answered = said.labels().iter().flatten().count();
        if answered > 0 && rule.rejected(&thresholds, said).len() == answered {
            let best = (0..said.labels().len()).map(|row| said.confidence(row)).fold(0.0, f64::max);
            return Err(Error::unsuitable(format!(
                "{rule} rejects all {answered} {rows} rows that it was tried on, whose highest score \
                 is {best:.3}; choose a milder rule, such as share:0.1"
            )));
        }
        (self.in_service.rejection, self.in_service.thresholds) = (Some(rule), thresholds);
        Ok(())
    }
}
