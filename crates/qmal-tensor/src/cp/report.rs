//! A decomposition for people and for other programs.

use std::fmt;

use ndarray::{Array2, ArrayView1};
use qmal_core::Result;
use qmal_runtime::MemoryBudget;
use serde::Serialize;

use super::{Decomposition, Stop};

/// The entries of each column that the text shows.
const SHOWN: usize = 5;
/// What an entry takes as a list item and then as indented text.
const BYTES_PER_LISTED_ENTRY: u128 = 128;

/// A [`Decomposition`] as plain numbers and lists, to serialise for other programs.
#[derive(Clone, Debug, Serialize)]
pub struct Summary<'a> {
    fit: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    log_likelihood: Option<f64>,
    sweeps: usize,
    stop: Stop,
    shape: Vec<usize>,
    weights: Vec<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    factors: Vec<Vec<Vec<f64>>>,
    #[serde(skip)]
    matrices: &'a [Array2<f64>],
}

impl Decomposition {
    /// The fit, why it stopped, the shape and the weights.
    pub fn summary(&self) -> Summary<'_> {
        Summary {
            fit: self.fit,
            log_likelihood: self.log_likelihood,
            sweeps: self.sweeps,
            stop: self.stop,
            shape: self.model.shape(),
            weights: self.model.weights().to_vec(),
            factors: Vec::new(),
            matrices: self.model.factors(),
        }
    }
}

impl Summary<'_> {
    /// Adds each factor as a list of rows.
    pub fn with_factors(self, budget: MemoryBudget) -> Result<Self> {
        let entries: usize = self.matrices.iter().map(Array2::len).sum();
        budget.require("listing the factors as text", entries as u128 * BYTES_PER_LISTED_ENTRY)?;
        let rows = |factor: &Array2<f64>| factor.outer_iter().map(|row| row.to_vec()).collect();
        Ok(Self { factors: self.matrices.iter().map(rows).collect(), ..self })
    }
}

/// The fit, and each component's largest entries. Modes and indices count from 1, as in a file.
impl fmt::Display for Decomposition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { model, fit, sweeps, stop, .. } = self;
        writeln!(formatter, "Rank {} on a tensor of shape {:?}", model.rank(), model.shape())?;
        let plural = if *sweeps == 1 { "" } else { "s" };
        writeln!(formatter, "fit {fit:.6} after {sweeps} sweep{plural} ({stop})")?;
        if let Some(log_likelihood) = self.log_likelihood {
            writeln!(formatter, "log-likelihood {log_likelihood:.4}")?;
        }
        writeln!(formatter, "\nEach mode's largest entries, as index (entry):")?;
        for (component, weight) in model.weights().iter().enumerate() {
            writeln!(formatter, "component {}, weight {weight:.5e}", component + 1)?;
            for (mode, factor) in (1..).zip(model.factors()) {
                write!(formatter, "  mode {mode}:")?;
                for (index, entry) in largest(factor.column(component)) {
                    write!(formatter, " {index} ({entry:.3})")?;
                }
                writeln!(formatter)?;
            }
        }
        Ok(())
    }
}

/// The entries of largest magnitude, with their indices from 1; zeros are left out.
fn largest(column: ArrayView1<'_, f64>) -> Vec<(usize, f64)> {
    let mut kept: Vec<(usize, f64)> = Vec::new();
    for (index, &entry) in (1..).zip(column).filter(|(_, entry)| **entry != 0.0) {
        kept.insert(kept.partition_point(|(_, other)| other.abs() >= entry.abs()), (index, entry));
        kept.truncate(SHOWN);
    }
    kept
}
