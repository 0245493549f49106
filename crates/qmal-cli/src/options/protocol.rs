//! How rows are divided between training and testing.

use clap::{Args, ValueEnum};
use jiff::civil::Date;
use qmal::data::Table;
use qmal::tesseract::{
    Budget, Holdout, KFold, Labelling, Length, Protocol, Rejection, SemiSupervised, TestRatio,
    Timeline, TrainingRatio, Unit, Updates,
};

use super::{count, positive, share};
use crate::failure::{Failure, Result};

#[derive(Args)]
#[command(next_help_heading = "Protocol")]
pub(crate) struct ProtocolOptions {
    /// [default: timeline if the rows have times, and otherwise holdout]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["split", "labelled_share"])]
    protocol: Option<Name>,
    /// Use a seeded, stratified sample of this many rows
    #[arg(long, value_name = "N", value_parser = count)]
    pub(crate) samples: Option<usize>,
    /// The share of rows that a hold-out tests on [default: 0.3]
    #[arg(long, value_name = "X", value_parser = share)]
    test_size: Option<f64>,
    /// How often rows are drawn [default: 5; 1 for kfold]
    #[arg(long, value_name = "N", value_parser = count)]
    repeats: Option<usize>,
    /// The number of folds of kfold [default: 10]
    #[arg(long, value_name = "N", value_parser = count)]
    folds: Option<usize>,
    /// Split by this column, which says train or test, or is a flag such as is_test
    #[arg(long, value_name = "COL", conflicts_with = "labelled_share")]
    pub(crate) split: Option<String>,
    /// With --split, let training see the test rows without their labels
    #[arg(long, requires = "split")]
    transductive: bool,
    /// Train on all rows with this share of their labels, and score the rest
    #[arg(long, value_name = "X", value_parser = share)]
    labelled_share: Option<f64>,
    /// The share of malware that C3 expects in a test set
    #[arg(long, value_name = "X", value_parser = share, default_value_t = TestRatio::default().malware_share)]
    test_ratio: f64,
    /// Leave test rows out until they have that share
    #[arg(long)]
    thin: bool,
    #[command(flatten)]
    timeline: TimelineOptions,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Timeline")]
struct TimelineOptions {
    /// The months to train on [default: 12]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    train_months: Option<u16>,
    /// The time to train on, in any unit, such as "6 weeks"
    #[arg(long, value_name = "LENGTH", conflicts_with = "train_months")]
    train_window: Option<Length>,
    /// The length of a test slot: day, week, month, quarter, year, or "2 weeks" [default: month]
    #[arg(long, value_name = "LENGTH")]
    slot: Option<Length>,
    /// The first day of training, as YYYY-MM-DD [default: the month of the earliest row]
    #[arg(long, value_name = "DATE")]
    start: Option<Date>,
    /// Which rows the model trains on as time passes [default: fixed; growing with a budget]
    #[arg(long, value_name = "KIND")]
    window: Option<Window>,
    /// How many rows of each slot get a label, such as 50 or 5% [default: all]
    #[arg(long, value_name = "N")]
    label_budget: Option<Budget>,
    /// Which rows the budget is spent on [default: uncertainty]
    #[arg(long, value_name = "HOW", requires = "label_budget")]
    labelling: Option<Spending>,
    /// How many slots pass before new labels arrive [default: 0]
    #[arg(long, value_name = "N")]
    label_delay: Option<usize>,
    /// How many times a newly labelled row counts [default: 10 with a budget, else 1]
    #[arg(long, value_name = "X", value_parser = positive)]
    label_weight: Option<f64>,
    /// Quarantine predictions by confidence:SCORE, share:SHARE, quartile or conformal:LEVEL
    #[arg(long, value_name = "RULE")]
    reject: Option<Rejection>,
    /// Thin the training window to this share of malware, or search, search:recall, search:precision
    #[arg(long, value_name = "X")]
    train_ratio: Option<TrainingRatio>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Name {
    Holdout,
    Kfold,
    Timeline,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Window {
    Fixed,
    Growing,
    Sliding,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Spending {
    Uncertainty,
    Random,
}

impl ProtocolOptions {
    pub(crate) fn test_ratio(&self) -> TestRatio {
        TestRatio { malware_share: self.test_ratio, thin: self.thin, ..TestRatio::default() }
    }

    pub(crate) fn protocol(&self, table: &Table) -> Result<Protocol> {
        let repeats = |usual| self.repeats.unwrap_or(usual);
        let over_time =
            table.dataset.times().is_some() || self.timeline != TimelineOptions::default();
        let name = self.protocol.unwrap_or(if over_time { Name::Timeline } else { Name::Holdout });
        let (holdout, kfold) = (Holdout::default(), KFold::default());
        let protocol = match (&table.split, self.labelled_share, name) {
            (Some(split), ..) => {
                Protocol::Given { splits: vec![split.clone()], transductive: self.transductive }
            }
            (_, Some(labelled_share), _) => {
                SemiSupervised { labelled_share, repeats: repeats(holdout.repeats) }.into()
            }
            (.., Name::Holdout) => Holdout {
                test_size: self.test_size.unwrap_or(holdout.test_size),
                repeats: repeats(holdout.repeats),
            }
            .into(),
            (.., Name::Kfold) => {
                KFold { folds: self.folds.unwrap_or(kfold.folds), repeats: repeats(kfold.repeats) }
                    .into()
            }
            (.., Name::Timeline) => self.timeline.timeline()?.into(),
        };
        self.check_all_used(&protocol)?;
        Ok(protocol)
    }

    /// An option that was silently ignored would leave the user believing in another experiment.
    fn check_all_used(&self, protocol: &Protocol) -> Result {
        let is_timeline = matches!(protocol, Protocol::Timeline(_));
        let is_random = !is_timeline && !matches!(protocol, Protocol::Given { .. });
        let unused = [
            (
                "--test-size",
                "holdout",
                self.test_size.is_some() && !matches!(protocol, Protocol::Holdout(_)),
            ),
            ("--folds", "kfold", self.folds.is_some() && !matches!(protocol, Protocol::KFold(_))),
            (
                "--repeats",
                "holdout or kfold",
                self.repeats.is_some_and(|repeats| repeats > 1) && !is_random,
            ),
            (
                "a timeline's option",
                "timeline",
                self.timeline != TimelineOptions::default() && !is_timeline,
            ),
        ];
        match unused.into_iter().find(|&(.., unused)| unused) {
            Some((option, needed, _)) => Err(Failure::Usage(format!(
                "{option} needs --protocol {needed}, but this run is: {protocol}"
            ))),
            None => Ok(()),
        }
    }
}

impl TimelineOptions {
    fn timeline(&self) -> Result<Timeline> {
        let usual = Timeline::default();
        let months = self.train_months.map(|count| Length { count, unit: Unit::Month });
        Ok(Timeline {
            training: self.train_window.or(months).unwrap_or(usual.training),
            slot: self.slot.unwrap_or(usual.slot),
            start: self.start,
            updates: self.updates()?,
            rejection: self.reject,
            training_ratio: self.train_ratio,
        })
    }

    fn updates(&self) -> Result<Option<Updates>> {
        let window = self.window.unwrap_or(if self.label_budget.is_some() {
            Window::Growing
        } else {
            Window::Fixed
        });
        if window == Window::Fixed {
            if self.label_budget.is_some()
                || self.label_delay.is_some()
                || self.label_weight.is_some()
            {
                return Err(Failure::Usage(
                    "new labels need --window growing or --window sliding".into(),
                ));
            }
            return Ok(None);
        }
        let usual = Updates::new(match (self.label_budget, self.labelling) {
            (None, _) => Labelling::All,
            (Some(budget), Some(Spending::Random)) => Labelling::Random(budget),
            (Some(budget), _) => Labelling::Uncertain(budget),
        });
        Ok(Some(Updates {
            delay: self.label_delay.unwrap_or(usual.delay),
            weight: self.label_weight.unwrap_or(usual.weight),
            sliding: window == Window::Sliding,
            ..usual
        }))
    }
}
