//! One module for each command.

mod bundle;
mod compare;
mod completions;
mod decompose;
mod demo;
mod evaluate;
mod explain;
mod extract;
mod inspect;
mod kernel;
mod monitor;
mod predict;
mod prepare;
mod score;
mod simulate;
mod suggest;
mod train;
mod update;

use clap::Subcommand;
use qmal::core::Context;
use qmal::quantum::Usage;

use crate::failure::Result;
use crate::output::note;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run the main job on a built-in synthetic table
    Demo(demo::Demo),
    /// Score a model with intervals, beside a classical baseline
    Evaluate(Box<evaluate::Evaluate>),
    /// Rank several models, under several label budgets, in one table
    Compare(Box<compare::Compare>),
    /// Give the figures of evaluate for predictions that any program made
    Score(Box<score::Score>),
    /// Train a model and save it; rows with an empty label are unlabelled
    Train(Box<train::Train>),
    /// Classify rows with a saved model, as CSV: row, label, score, a score for each class, probability, novelty and reason
    Predict(predict::Predict),
    /// List the features behind the verdicts of a saved model, as CSV: a line for each row and feature
    Explain(explain::Explain),
    /// Pick the rows most worth labelling, as CSV: the best first, and never two copies
    Suggest(suggest::Suggest),
    /// Train a saved model again with new labels, and list the verdicts that changed, as CSV
    Update(Box<update::Update>),
    /// Watch a saved model on new rows, without labels: estimated F1, an alarm and the features that moved
    Monitor(monitor::Monitor),
    /// Write a table with its features imputed and selected, and its rows resampled
    Prepare(Box<prepare::Prepare>),
    /// Make a table of the APKs or PE files in a folder, without running any
    Extract(extract::Extract),
    /// Say what is in a table, and what is suspect
    Inspect(Box<inspect::Inspect>),
    /// Write the quantum kernel's Gram matrix of a table's rows
    Kernel(Box<kernel::GramMatrix>),
    /// Write a trained VQC's circuits for some rows as OpenQASM, to run on any back end
    Export(bundle::Export),
    /// Finish an exported job from its circuits' counts
    Import(bundle::Import),
    /// Run an OpenQASM 2 or 3 file, for an expectation, the state or counts
    Simulate(simulate::Simulate),
    /// Find the CP factors of a sparse tensor in a .tns file
    Decompose(decompose::Decompose),
    /// Print the script that completes qmal's commands in a shell
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        let names_adapter = matches!(self, Self::Demo(_) | Self::Evaluate(_) | Self::Compare(_));
        self.dispatch(context)?;
        Usage::of(context).filter(|_| !names_adapter).inspect(|usage| note(usage));
        Ok(())
    }

    fn dispatch(self, context: &Context) -> Result {
        match self {
            Self::Demo(command) => command.run(context),
            Self::Kernel(command) => command.run(context),
            Self::Evaluate(command) => command.run(context),
            Self::Score(command) => command.run(context),
            Self::Compare(command) => command.run(context),
            Self::Train(command) => command.run(context),
            Self::Predict(command) => command.run(context),
            Self::Explain(command) => command.run(context),
            Self::Suggest(command) => command.run(context),
            Self::Update(command) => command.run(context),
            Self::Monitor(command) => command.run(context),
            Self::Prepare(command) => command.run(context),
            Self::Export(command) => command.run(context),
            Self::Import(command) => command.run(context),
            Self::Extract(command) => command.run(context),
            Self::Inspect(command) => command.run(context),
            Self::Completions(command) => command.run(),
            Self::Simulate(command) => command.run(context),
            Self::Decompose(command) => command.run(context),
        }
    }
}
