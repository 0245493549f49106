//! A protocol from a handful of settings.

use jiff::civil::Date;
use qmal_core::split::Split;
use qmal_core::{Setting, choices};
use qmal_tesseract::{
    Budget, FamilyFolds, FewLabels, Holdout, KFold, Labelling, Length, Protocol, Rejection,
    SemiSupervised, Timeline, TrainingRatio, Unit, Updates,
};
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use crate::settings::values::{
    Values, at_least, choice, custom, flag, one_of, positive, share, text, whole,
};
use crate::settings::{Declaration, SettingsError, field, section};

const PROTOCOL: Setting = Setting::named("protocol");
const SPLIT: Setting = Setting::named("split");

/// How an experiment divides its rows. Each that is `None` has its default.
///
/// ```
/// use qmal::ProtocolRecipe;
///
/// let recipe = ProtocolRecipe { test_size: Some(0.5), ..ProtocolRecipe::default() };
/// assert_eq!(recipe.protocol(false, None)?.to_string(), "stratified hold-out, 50% for testing");
/// assert!(recipe.protocol(true, None).is_err()); // Rows with times get a timeline.
/// # Ok::<(), qmal::SettingsError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProtocolRecipe {
    /// By default a timeline if the rows have times or it has a setting, and otherwise a hold-out.
    pub name: Option<ProtocolName>,
    /// The share of rows that a hold-out tests on.
    pub test_size: Option<f64>,
    /// How often rows are drawn, or a timeline or a given split is fitted with a new seed.
    pub repeats: Option<usize>,
    /// The number of folds.
    pub folds: Option<usize>,
    /// Makes the protocol semi-supervised, with this share of the labels.
    pub labelled_share: Option<f64>,
    /// Makes a hold-out keep the labels of only this many training rows of each class.
    pub labels_per_class: Option<usize>,
    /// Whether training sees a given split's test rows, without their labels.
    pub transductive: bool,
    /// The settings of a timeline.
    pub timeline: TimelineRecipe,
}

/// The settings of a [`Timeline`] and its [`Updates`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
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
    /// Whether boosted trees learn from labelled rows alone.
    pub no_pseudo_labels: bool,
    /// Which predictions are set aside.
    pub rejection: Option<Rejection>,
    /// The share of malware that the training window is thinned to.
    pub training_ratio: Option<TrainingRatio>,
}

/// The protocols that are chosen by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ProtocolName {
    /// [`Holdout`].
    Holdout,
    /// [`KFold`].
    KFold,
    /// [`Timeline`].
    Timeline,
    /// [`FamilyFolds`].
    Families,
}

/// Which rows a model trains on as time passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Window {
    /// The first ones alone.
    Fixed,
    /// All that have a label by now.
    Growing,
    /// Those of them that are no older than the first window is long.
    Sliding,
}

choices!(ProtocolName, "the protocol");
choices!(Window, "the window");

pub(super) fn declarations() -> impl Iterator<Item = Declaration<ProtocolRecipe>> {
    type Declared = Declaration<ProtocolRecipe>;
    let all = vec![
        Declared::optional("protocol", choice(), field!(name))
            .help("How rows are divided")
            .otherwise("timeline if the rows have times, and otherwise holdout"),
        Declared::optional("test_size", share(), field!(test_size))
            .help("The share of rows that a hold-out tests on")
            .otherwise("0.3"),
        Declared::optional("repeats", at_least(1), field!(repeats))
            .help("How often rows are drawn, or a timeline or a given split is fitted with a new seed")
            .otherwise("5; 1 for folds, and for fixed rows if the fit is not random"),
        Declared::optional("folds", at_least(2), field!(folds))
            .help("The number of folds of kfold, or of families")
            .otherwise("10"),
        Declared::new("transductive", flag(), field!(transductive))
            .help("With a split of your own, let training see the test rows without their labels"),
        Declared::optional("labelled_share", share(), field!(labelled_share))
            .help("Train on all rows with this share of their labels, and score the rest")
            .excludes("protocol"),
        Declared::optional("labels_per_class", at_least(1), field!(labels_per_class))
            .help("In a hold-out, label only this many training rows of each class")
            .excludes("labelled_share"),
    ];
    let timeline =
        section("Timeline", timeline()).map(|each| each.within::<ProtocolRecipe>(field!(timeline)));
    section("Protocol", all).chain(timeline)
}

/// A day, or the first day of a month or a year.
pub(super) fn first_day() -> Values<Date> {
    let parse = |text: &str| match qmal_data::parse_times(&[text]) {
        Ok(times) => Ok(times[0].start().date()),
        Err(_) => Err("write it as 2024, 2024-01 or 2024-01-31"),
    };
    custom("DATE", parse, Date::to_string)
}

fn timeline() -> Vec<Declaration<TimelineRecipe>> {
    type Declared = Declaration<TimelineRecipe>;
    let at_random = one_of([("uncertainty", false), ("random", true)]);
    vec![
        Declared::optional("train_window", text("LENGTH"), field!(training))
            .help("The time to train on, in any unit, such as \"6 weeks\"")
            .otherwise("12 months"),
        Declared::shorthand("train_months", whole(1..=u16::MAX), |recipe, count| {
            recipe.training = Some(Length { count, unit: Unit::Month });
        })
        .help("The same, in months")
        .excludes("train_window"),
        Declared::optional("slot", text("LENGTH"), field!(slot))
            .help("The length of a test slot: day, week, month, quarter, year, or \"2 weeks\"")
            .otherwise("month"),
        Declared::optional("start", first_day(), field!(start))
            .help("The first day of training, or its month or year")
            .otherwise("the month of the earliest row"),
        Declared::optional("window", choice(), field!(window))
            .help("Which rows the model trains on as time passes")
            .otherwise("fixed; growing with a budget"),
        Declared::optional("label_budget", text("N"), field!(label_budget))
            .help("How many rows of each slot get a label, such as 50 or 5%")
            .otherwise("all"),
        Declared::new("labelling", at_random, field!(label_at_random))
            .help("Which rows the budget is spent on")
            .needs("label_budget"),
        Declared::optional("label_delay", at_least(0), field!(label_delay))
            .help("How many slots pass before new labels arrive")
            .otherwise("0"),
        Declared::optional("label_weight", positive(), field!(label_weight))
            .help("How many times a newly labelled row counts")
            .otherwise("10 with a budget, else 1"),
        Declared::new("no_pseudo_labels", flag(), field!(no_pseudo_labels))
            .help("Do not let boosted trees learn the unlabelled rows that they are sure of")
            .needs("label_budget"),
        Declared::optional("reject", text("RULE"), field!(rejection))
            .help("Quarantine predictions by confidence:SCORE, share:SHARE, quartile or conformal:LEVEL"),
        Declared::optional("train_ratio", text("X"), field!(training_ratio))
            .help("Thin the training window to this share of malware, or search, search:recall, search:precision"),
    ]
}

impl ProtocolRecipe {
    /// The protocol for rows with or without times, and perhaps with a split of their own.
    pub fn protocol(
        &self,
        has_times: bool,
        split: Option<&Split>,
    ) -> Result<Protocol, SettingsError> {
        let repeats = |usual| self.repeats.unwrap_or(usual);
        let over_time = (has_times && self.labels_per_class.is_none())
            || self.timeline != TimelineRecipe::default();
        let usual = if over_time { ProtocolName::Timeline } else { ProtocolName::Holdout };
        let (holdout, kfold) = (Holdout::default(), KFold::default());
        let kfold =
            KFold { folds: self.folds.unwrap_or(kfold.folds), repeats: repeats(kfold.repeats) };
        let protocol = match (split, self.labelled_share, self.name.unwrap_or(usual)) {
            (Some(split), ..) => Protocol::Given {
                splits: vec![split.clone()],
                transductive: self.transductive,
                repeats: self.repeats,
            },
            (_, Some(labelled_share), _) => {
                SemiSupervised { labelled_share, repeats: repeats(holdout.repeats) }.into()
            }
            (.., ProtocolName::Holdout) => {
                let test_size = self.test_size.unwrap_or(holdout.test_size);
                let holdout = Holdout { test_size, repeats: repeats(holdout.repeats) };
                let few = |labels_per_class| FewLabels { labels_per_class, holdout }.into();
                self.labels_per_class.map_or(holdout.into(), few)
            }
            (.., ProtocolName::KFold) => kfold.into(),
            (.., ProtocolName::Families) => FamilyFolds(kfold).into(),
            (.., ProtocolName::Timeline) => {
                Timeline { repeats: self.repeats, ..self.timeline.timeline()? }.into()
            }
        };
        self.check_all_used(&protocol).map(|()| protocol)
    }

    fn check_all_used(&self, protocol: &Protocol) -> Result<(), SettingsError> {
        let is_given = matches!(protocol, Protocol::Given { .. });
        let choices =
            [("protocol", self.name.is_some()), ("labelled_share", self.labelled_share.is_some())];
        if let Some((name, _)) = choices.into_iter().find(|&(_, is_set)| is_set && is_given) {
            return Err(SettingsError::Conflict { setting: Setting::named(name), other: SPLIT });
        }
        let is_timeline = matches!(protocol, Protocol::Timeline(_));
        let (name, needed) = match protocol {
            _ if self.test_size.is_some()
                && !matches!(protocol, Protocol::Holdout(_) | Protocol::FewLabels(_)) =>
            {
                ("test_size", PROTOCOL.set_to("holdout"))
            }
            _ if self.folds.is_some()
                && !matches!(protocol, Protocol::KFold(_) | Protocol::FamilyFolds(_)) =>
            {
                ("folds", PROTOCOL.set_to("kfold"))
            }
            _ if self.labels_per_class.is_some() && !matches!(protocol, Protocol::FewLabels(_)) => {
                ("labels_per_class", PROTOCOL.set_to("holdout"))
            }
            _ if self.transductive && !is_given => ("transductive", SPLIT),
            _ if !is_timeline && let Some(name) = self.timeline.first_given() => {
                (name, PROTOCOL.set_to("timeline"))
            }
            _ => return Ok(()),
        };
        Err(SettingsError::OtherProtocol {
            setting: Setting::named(name),
            needed,
            protocol: protocol.to_string(),
        })
    }
}

impl TimelineRecipe {
    /// The name of a setting that differs from its default.
    fn first_given(&self) -> Option<&'static str> {
        let is_given = |each: &Declaration<Self>| each.value(self) != each.value(&Self::default());
        timeline().into_iter().find(is_given).map(|each| each.about.name)
    }

    fn timeline(&self) -> Result<Timeline, SettingsError> {
        let usual = Timeline::default();
        Ok(Timeline {
            training: self.training.unwrap_or(usual.training),
            slot: self.slot.unwrap_or(usual.slot),
            start: self.start,
            updates: self.updates()?,
            rejection: self.rejection,
            training_ratio: self.training_ratio,
            repeats: None,
        })
    }

    fn updates(&self) -> Result<Option<Updates>, SettingsError> {
        let has_budget = self.label_budget.is_some();
        let window =
            self.window.unwrap_or(if has_budget { Window::Growing } else { Window::Fixed });
        if window == Window::Fixed {
            let of_new_labels = [
                ("label_budget", has_budget),
                ("label_delay", self.label_delay.is_some()),
                ("label_weight", self.label_weight.is_some()),
            ];
            if let Some((name, _)) = of_new_labels.into_iter().find(|&(_, is_set)| is_set) {
                let needed = Setting::named("window").set_to("growing");
                return Err(SettingsError::Needs { setting: Setting::named(name), needed });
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
            pseudo_labels: usual.pseudo_labels && !self.no_pseudo_labels,
            ..usual
        }))
    }
}
