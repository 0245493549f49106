//! Groups of options that several commands share.

mod features;
mod map;
mod measurement;
mod pipeline;
mod protocol;
mod quantum;
mod rfot;
mod run;
mod table;

use clap::builder::{PossibleValuesParser, TypedValueParser};

pub(crate) use features::FeatureOptions;
pub(crate) use map::MapOptions;
pub(crate) use measurement::MeasurementOptions;
pub(crate) use pipeline::PipelineOptions;
pub(crate) use protocol::ProtocolOptions;
pub(crate) use quantum::QuantumOptions;
pub(crate) use run::RunOptions;
pub(crate) use table::{SpellingOptions, TableOptions};

/// Parses one of a fixed list of names, which `--help` shows.
pub(crate) fn one_of<T: Clone + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> impl TypedValueParser<Value = T> {
    let choices: Vec<_> = choices.into_iter().collect();
    PossibleValuesParser::new(choices.iter().map(|&(name, _)| name)).map(move |given| {
        let chosen = choices.iter().find(|(name, _)| *name == given);
        chosen.expect("clap lets only the listed names through").1.clone()
    })
}

/// Parses a finite number above 0.
pub(crate) fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&value: &f64| value > 0.0 && value.is_finite())
        .ok_or("expected a number above 0")
}

/// Parses a number between 0 and 1.
pub(crate) fn share(text: &str) -> Result<f64, &'static str> {
    positive(text)
        .ok()
        .filter(|&value| value < 1.0)
        .ok_or("expected a share between 0 and 1, such as 0.25")
}

/// Parses a whole number above 0.
pub(crate) fn count(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("expected a whole number above 0")
}
