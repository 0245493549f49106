//! How rows are divided between training and testing.

use clap::{Args, ValueEnum};
use jiff::civil::Date;
use qmal::data::{Table, parse_times};
use qmal::tesseract::{Budget, Length, Protocol, Rejection, TestRatio, TrainingRatio, Unit};
use qmal::{ProtocolName, ProtocolRecipe, TimelineRecipe, Window};

use super::{count, one_of, positive, share};
use crate::failure::{Failure, Result};

#[derive(Args)]
#[command(next_help_heading = "Protocol")]
pub(crate) struct ProtocolOptions {
    /// [default: timeline if the rows have times, and otherwise holdout]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["split", "labelled_share"])]
    #[arg(value_parser = one_of(ProtocolName::ALL))]
    protocol: Option<ProtocolName>,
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

#[derive(Args)]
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
    /// The first day of training, or its month or year [default: the month of the earliest row]
    #[arg(long, value_name = "DATE", value_parser = first_day)]
    start: Option<Date>,
    /// Which rows the model trains on as time passes [default: fixed; growing with a budget]
    #[arg(long, value_name = "KIND")]
    #[arg(value_parser = one_of(Window::ALL))]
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
enum Spending {
    Uncertainty,
    Random,
}

fn first_day(text: &str) -> std::result::Result<Date, &'static str> {
    let times = parse_times(&[text]).map_err(|_| "write it as 2024, 2024-01 or 2024-01-31")?;
    Ok(times[0].start().date())
}

impl ProtocolOptions {
    pub(crate) fn test_ratio(&self) -> TestRatio {
        TestRatio { malware_share: self.test_ratio, thin: self.thin, ..TestRatio::default() }
    }

    pub(crate) fn protocol(&self, table: &Table) -> Result<Protocol> {
        let recipe = ProtocolRecipe {
            name: self.protocol,
            test_size: self.test_size,
            repeats: self.repeats,
            folds: self.folds,
            labelled_share: self.labelled_share,
            transductive: self.transductive,
            timeline: self.timeline.recipe(),
        };
        let protocol = recipe.protocol(table.dataset.times().is_some(), table.split.as_ref());
        protocol.map_err(|conflict| Failure::Usage(conflict.to_string()))
    }
}

impl TimelineOptions {
    fn recipe(&self) -> TimelineRecipe {
        let months = self.train_months.map(|count| Length { count, unit: Unit::Month });
        TimelineRecipe {
            training: self.train_window.or(months),
            slot: self.slot,
            start: self.start,
            window: self.window,
            label_budget: self.label_budget,
            label_at_random: self.labelling == Some(Spending::Random),
            label_delay: self.label_delay,
            label_weight: self.label_weight,
            rejection: self.reject,
            training_ratio: self.train_ratio,
        }
    }
}
