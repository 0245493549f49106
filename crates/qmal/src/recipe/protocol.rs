//! A protocol from a handful of settings.

use jiff::civil::Date;
use qmal_core::split::Split;
use qmal_tesseract::{
    Budget, Holdout, KFold, Labelling, Length, Protocol, Rejection, SemiSupervised, Timeline,
    TrainingRatio, Updates,
};

/// The protocol options of the command line and of Python. Each that is `None` has its default.
///
/// ```
/// use qmal::ProtocolRecipe;
///
/// let recipe = ProtocolRecipe { test_size: Some(0.5), ..ProtocolRecipe::default() };
/// assert_eq!(recipe.protocol(false, None)?.to_string(), "stratified hold-out, 50% for testing");
/// assert!(recipe.protocol(true, None).is_err()); // Rows with times get a timeline.
/// # Ok::<(), qmal::ProtocolConflict>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProtocolRecipe {
    /// By default a timeline if the rows have times or it has a setting, and otherwise a hold-out.
    pub name: Option<ProtocolName>,
    /// The share of rows that a hold-out tests on.
    pub test_size: Option<f64>,
    /// How often rows are drawn.
    pub repeats: Option<usize>,
    /// The number of folds.
    pub folds: Option<usize>,
    /// Makes the protocol semi-supervised, with this share of the labels.
    pub labelled_share: Option<f64>,
    /// Whether training sees a given split's test rows, without their labels.
    pub transductive: bool,
    /// The settings of a timeline.
    pub timeline: TimelineRecipe,
}

/// The settings of a [`Timeline`] and its [`Updates`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TimelineRecipe {
    /// The length of the training window.
    pub training: Option<Length>,
    /// The length of a test slot.
    pub slot: Option<Length>,
    /// The first day of training.
    pub start: Option<Date>,
    /// By default growing if there is a budget, and otherwise fixed.
    pub window: Option<Window>,
    /// How many rows of each slot get a label; by default all.
    pub label_budget: Option<Budget>,
    /// Whether the budget is spent at random, and not on the least certain rows.
    pub label_at_random: bool,
    /// How many slots pass before new labels arrive.
    pub label_delay: Option<usize>,
    /// How many times a newly labelled row counts.
    pub label_weight: Option<f64>,
    /// Which predictions are set aside.
    pub rejection: Option<Rejection>,
    /// The share of malware that the training window is thinned to.
    pub training_ratio: Option<TrainingRatio>,
}

/// The protocols that are chosen by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProtocolName {
    /// [`Holdout`].
    Holdout,
    /// [`KFold`].
    KFold,
    /// [`Timeline`].
    Timeline,
}

/// Which rows a model trains on as time passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    /// The first ones alone.
    Fixed,
    /// All that have a label by now.
    Growing,
    /// Those of them that are no older than the first window is long.
    Sliding,
}

impl ProtocolName {
    /// Each, with its name.
    pub const ALL: [(&str, Self); 3] =
        [("holdout", Self::Holdout), ("kfold", Self::KFold), ("timeline", Self::Timeline)];
}

impl Window {
    /// Each, with its name.
    pub const ALL: [(&str, Self); 3] =
        [("fixed", Self::Fixed), ("growing", Self::Growing), ("sliding", Self::Sliding)];
}

/// A setting that the protocol would ignore, which would leave its user believing in another
/// experiment. The message spells settings as the command line does.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ProtocolConflict(String);

impl ProtocolRecipe {
    /// The protocol for rows with or without times, and perhaps with a split of their own.
    pub fn protocol(
        &self,
        has_times: bool,
        split: Option<&Split>,
    ) -> Result<Protocol, ProtocolConflict> {
        let repeats = |usual| self.repeats.unwrap_or(usual);
        let over_time = has_times || self.timeline != TimelineRecipe::default();
        let usual = if over_time { ProtocolName::Timeline } else { ProtocolName::Holdout };
        let (holdout, kfold) = (Holdout::default(), KFold::default());
        let protocol = match (split, self.labelled_share, self.name.unwrap_or(usual)) {
            (Some(split), ..) => {
                Protocol::Given { splits: vec![split.clone()], transductive: self.transductive }
            }
            (_, Some(labelled_share), _) => {
                SemiSupervised { labelled_share, repeats: repeats(holdout.repeats) }.into()
            }
            (.., ProtocolName::Holdout) => {
                let test_size = self.test_size.unwrap_or(holdout.test_size);
                Holdout { test_size, repeats: repeats(holdout.repeats) }.into()
            }
            (.., ProtocolName::KFold) => {
                KFold { folds: self.folds.unwrap_or(kfold.folds), repeats: repeats(kfold.repeats) }
                    .into()
            }
            (.., ProtocolName::Timeline) => self.timeline.timeline()?.into(),
        };
        self.check_all_used(&protocol).map(|()| protocol)
    }

    fn check_all_used(&self, protocol: &Protocol) -> Result<(), ProtocolConflict> {
        let is_timeline = matches!(protocol, Protocol::Timeline(_));
        let is_random = !is_timeline && !matches!(protocol, Protocol::Given { .. });
        let (option, needed) = match protocol {
            _ if self.test_size.is_some() && !matches!(protocol, Protocol::Holdout(_)) => {
                ("--test-size", "holdout")
            }
            _ if self.folds.is_some() && !matches!(protocol, Protocol::KFold(_)) => {
                ("--folds", "kfold")
            }
            _ if self.repeats > Some(1) && !is_random => ("--repeats", "holdout or kfold"),
            _ if self.timeline != TimelineRecipe::default() && !is_timeline => {
                ("a timeline's option", "timeline")
            }
            _ => return Ok(()),
        };
        Err(ProtocolConflict(format!(
            "{option} needs --protocol {needed}, but this run is: {protocol}"
        )))
    }
}

impl TimelineRecipe {
    fn timeline(&self) -> Result<Timeline, ProtocolConflict> {
        let usual = Timeline::default();
        Ok(Timeline {
            training: self.training.unwrap_or(usual.training),
            slot: self.slot.unwrap_or(usual.slot),
            start: self.start,
            updates: self.updates()?,
            rejection: self.rejection,
            training_ratio: self.training_ratio,
        })
    }

    fn updates(&self) -> Result<Option<Updates>, ProtocolConflict> {
        let has_budget = self.label_budget.is_some();
        let window =
            self.window.unwrap_or(if has_budget { Window::Growing } else { Window::Fixed });
        if window == Window::Fixed {
            if has_budget || self.label_delay.is_some() || self.label_weight.is_some() {
                return Err(ProtocolConflict(
                    "new labels need --window growing or --window sliding".into(),
                ));
            }
            return Ok(None);
        }
        let usual = Updates::new(match self.label_budget {
            None => Labelling::All,
            Some(budget) if self.label_at_random => Labelling::Random(budget),
            Some(budget) => Labelling::Uncertain(budget),
        });
        Ok(Some(Updates {
            delay: self.label_delay.unwrap_or(usual.delay),
            weight: self.label_weight.unwrap_or(usual.weight),
            sliding: window == Window::Sliding,
            ..usual
        }))
    }
}
