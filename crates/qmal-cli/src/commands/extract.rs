//! `qmal extract`

use std::io;
use std::path::PathBuf;

use clap::Args;
use qmal::core::{Context, Diagnostics};
use qmal::data::{Extraction, write_atomically};

use crate::failure::Result;
use crate::output::{check_destination, note};

#[derive(Args)]
#[command(after_help = "Example:
  qmal extract samples --labels known.csv --out samples.csv
  qmal train samples.csv --model rfot --out samples.qmal
  qmal predict samples.qmal samples.csv --id path > verdicts.csv")]
pub(crate) struct Extract {
    /// The folder of Windows executables, searched to any depth; links are not followed
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The labels that are known: a table with the columns label and sha256, path or file
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The table to write: path, sha256, label and the features
    #[arg(long, value_name = "FILE.csv")]
    out: PathBuf,
}

impl Extract {
    pub(super) fn run(self, context: &Context) -> Result {
        let labels = self.labels.as_deref();
        check_destination(&self.out, labels.into_iter().chain([&*self.folder]))?;
        let found = Extraction::of(&self.folder, labels, context)?;
        found.skipped.iter().for_each(|file| note(format_args!("Skipped {file}")));
        if found.rows().len() == 0 {
            let folder = self.folder.display();
            return Err(io::Error::other(format!("{folder} holds no readable PE file")).into());
        }
        check_destination(&self.out, found.rows().map(|(path, ..)| path))?;
        write_atomically(&self.out, |file| found.write_csv(file))?;
        let facts = Diagnostics::default()
            .with("executables", found.rows().len())
            .with("labelled", found.rows().filter(|(.., label)| label.is_some()).count())
            .with("skipped", found.skipped.len())
            .with("labels_without_a_file", found.unmatched_labels.clone());
        note(format_args!("{facts}Saved the table to {}", self.out.display()));
        Ok(())
    }
}
