//! The `qmal` command line: it parses, calls the library, and prints.

mod allocator;
mod commands;
mod failure;
mod interrupt;
mod memory;
mod options;
mod output;
mod progress;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::options::RunOptions;

/// Quantum and tensor classifiers for malware, beside fair classical baselines.
///
/// Results go to standard output, and progress and messages to standard error. The exit status is 0
/// when done, 1 on failure and 2 on wrong usage.
#[derive(Parser)]
#[command(name = "qmal", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    run: RunOptions,
}

const EXAMPLES: &str = "Examples:
  qmal demo
  qmal evaluate apps.csv --model qsvm --select xgboost:20
  qmal train apps.csv --model qsvm --select xgboost:20 --out apps.qmal
  qmal predict apps.qmal new.csv > verdicts.csv";

fn main() -> ExitCode {
    // A panic that the reader turns into an error would otherwise be printed as well.
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !qmal::data::is_catching_panics() {
            usual_hook(panic);
        }
    }));
    let Arguments { command, run } = Arguments::parse();
    let result = run.context().and_then(|context| command.run(&context));
    progress::without_bar(|| ());
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
