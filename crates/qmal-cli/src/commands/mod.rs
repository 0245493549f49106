//! One module for each command.

mod evaluate;
mod predict;
mod train;

use clap::Subcommand;
use qmal::core::Context;

use crate::failure::Result;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Score a model with intervals, beside a classical baseline
    Evaluate(Box<evaluate::Evaluate>),
    /// Train a model and save it; rows with an empty label are unlabelled
    Train(Box<train::Train>),
    /// Classify rows with a saved model, as CSV: row, label, score, and a score for each class
    Predict(predict::Predict),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        match self {
            Self::Evaluate(command) => command.run(context),
            Self::Train(command) => command.run(context),
            Self::Predict(command) => command.run(context),
        }
    }
}
