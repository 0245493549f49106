//! `qmal extract`

use std::path::PathBuf;

use clap::Args;
use qmal::core::Context;
use qmal::data::{Encoding, Files, TimeColumn};
use qmal::extract::FeatureSet;
use qmal::{ExtractOptions, Extraction};

use crate::failure::Result;
use crate::options::choice;
use crate::output::{check_destination, note, note_skipped};

#[derive(Args)]
#[command(after_help = "Examples:
  qmal extract apps --features drebin --labels known.csv --out apps.json
  qmal extract programs --features ember --labels known.csv --out programs.csv")]
pub(crate) struct Extract {
    /// APKs or Windows executables, or folders of them, searched to any depth; links in those are not followed
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// What to extract [default: drebin if most executables are APKs, otherwise pe]
    #[arg(long, value_name = "SET", value_parser = choice::<FeatureSet>())]
    features: Option<FeatureSet>,
    /// Android's methods with their permissions, for Drebin's restricted calls and used permissions
    #[arg(long, value_name = "FILE")]
    permission_map: Option<PathBuf>,
    /// What is known: a table with the columns label and sha256, path or file, and any dates and families
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The label column of that table [default: the one with a usual name]
    #[arg(long, value_name = "COL", requires = "labels")]
    label: Option<String>,
    /// Its column of times, or none [default: all its columns of dates]
    #[arg(long, value_name = "COL", requires = "labels")]
    time: Option<String>,
    /// Its encoding, such as latin1 [default: UTF-8]
    #[arg(long, value_name = "NAME", requires = "labels")]
    encoding: Option<Encoding>,
    /// The table to write: CSV, or for .json and .jsonl an object for each file, which suits Drebin
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Extract {
    pub(super) fn run(self, context: &Context) -> Result {
        let Self { folders, features, permission_map, labels, label, time, encoding, out } = self;
        let sample = FeatureSet::usual_for(&out).map(|_| &out);
        check_destination(
            &out,
            folders.iter().chain(&labels).chain(&permission_map).chain(sample),
        )?;
        let time = TimeColumn::of(time.as_deref());
        let options = ExtractOptions { features, permission_map, labels, label, time, encoding };
        let extraction = Extraction::of(Files::new(folders), &options, context)?;
        let summary = extraction.write(&out, context, &mut note_skipped)?;
        note(format_args!("{}Saved the table to {}", summary.diagnostics(), out.display()));
        Ok(())
    }
}
