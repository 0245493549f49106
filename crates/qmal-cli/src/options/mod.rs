//! Groups of options that several commands share.

mod declared;
mod pipeline;
mod run;
mod table;

use clap::builder::{PossibleValuesParser, TypedValueParser};

pub(crate) use declared::{
    Flags, OfCells, OfExperiment, OfFeatures, OfGrid, OfKernel, OfMeasurement, OfPipeline,
    OfProtocol, OfScoring,
};
pub(crate) use pipeline::{PipelineOptions, model_kind, recipe_of};
pub(crate) use run::RunOptions;
pub(crate) use table::{SpellingOptions, TableOptions, TimeOptions, choice, describe};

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

/// Parses a whole number above 0.
pub(crate) fn count(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("expected a whole number above 0")
}
