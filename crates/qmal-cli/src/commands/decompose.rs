//! `qmal decompose`

use std::io;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use qmal::core::Context;
use qmal::data::write_npy;
use qmal::tensor::{CpAls, CpApr, Decomposition, SparseTensor, Summary, tns};
use rayon::prelude::*;

use crate::failure::Result;
use crate::options::count;
use crate::output::{print, print_json};

#[derive(Args)]
#[command(after_help = "Example:\n  qmal decompose calls.tns.gz --rank 8 --out factors")]
pub(crate) struct Decompose {
    /// A FROSTT file, plain or compressed: a line for each cell, with its indices from 1 and its value
    file: PathBuf,
    /// The number of components
    #[arg(long, value_name = "R", value_parser = count)]
    rank: usize,
    /// What the model is fitted to
    #[arg(long, default_value = "als")]
    method: Method,
    /// The most sweeps over all modes
    #[arg(long, value_name = "N", value_parser = count, default_value_t = CpAls::default().max_sweeps)]
    sweeps: usize,
    /// When to stop early; 0 never does [default: 1e-6 for als, 1e-4 for apr]
    #[arg(long, value_name = "T", value_parser = non_negative, allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// Write weights.npy, and mode1.npy, mode2.npy, ... with a row for each index, in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the fit, the weights and, without --out, the factors as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// Least squares
    Als,
    /// The Poisson likelihood of counts, with non-negative factors
    Apr,
}

impl Decompose {
    pub(super) fn run(self, context: &Context) -> Result {
        let tensor = tns::read(&self.file, context)
            .map_err(|error| io::Error::other(format!("{}: {error}", self.file.display())))?;
        if self.json && self.out.is_none() {
            Summary::check_factors(tensor.shape(), self.rank, context.budget())?;
        }
        self.out.iter().try_for_each(qmal::data::create_folder)?;
        let found = self.fit(&tensor, context)?;
        drop(tensor);
        if let Some(folder) = &self.out {
            write_npy(folder.join("weights.npy"), &found.model.weights())?;
            found.model.factors().par_iter().enumerate().try_for_each(|(mode, factor)| {
                write_npy(folder.join(format!("mode{}.npy", mode + 1)), factor)
            })?;
        }
        match (self.json, self.out) {
            (false, _) => print(found)?,
            (true, Some(_)) => print_json(&found.summary())?,
            (true, None) => print_json(&found.summary().with_factors(context.budget())?)?,
        }
        Ok(())
    }

    fn fit(&self, tensor: &SparseTensor, context: &Context) -> qmal::core::Result<Decomposition> {
        let (rank, max_sweeps) = (self.rank, self.sweeps);
        match self.method {
            Method::Als => {
                let tolerance = self.tolerance.unwrap_or(CpAls::default().tolerance);
                CpAls { rank, max_sweeps, tolerance }.fit(tensor, context)
            }
            Method::Apr => {
                let tolerance = self.tolerance.unwrap_or(CpApr::default().tolerance);
                CpApr { rank, max_sweeps, tolerance, ..CpApr::default() }.fit(tensor, context)
            }
        }
    }
}

fn non_negative(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.parse().ok().filter(|&value: &f64| value >= 0.0 && value.is_finite());
    number.ok_or("expected a number, 0 or more")
}
