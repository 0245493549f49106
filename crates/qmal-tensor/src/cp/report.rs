//! A decomposition for people and for other programs.

use std::fmt;

use ndarray::{Array2, ArrayView2, Axis};
use qmal_core::Result;
use qmal_runtime::MemoryBudget;
use serde::Serialize;

use super::{Decomposition, Stop};
use crate::items_per_thread;

/// The entries of each column that the text shows.
const SHOWN: usize = 5;
/// What an entry, or the row around some, takes as a list item and then as indented text.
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
    /// Fails if the factors of a tensor of this shape are too many to [list](Self::with_factors).
    pub fn check_factors(shape: &[usize], rank: usize, budget: MemoryBudget) -> Result<()> {
        let rows: u128 = shape.iter().map(|&size| size as u128).sum();
        let bytes = (rows * BYTES_PER_LISTED_ENTRY).saturating_mul(rank as u128 + 1);
        Ok(budget.require("listing the factors as text", bytes)?)
    }

    /// Adds each factor as a list of rows.
    pub fn with_factors(self, budget: MemoryBudget) -> Result<Self> {
        Self::check_factors(&self.shape, self.weights.len(), budget)?;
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
        let factors = model.factors().iter();
        let largest: Vec<_> = factors.map(|factor| largest(factor.view(), 1)).collect();
        for (component, weight) in model.weights().iter().enumerate() {
            writeln!(formatter, "component {}, weight {weight:.5e}", component + 1)?;
            for (mode, columns) in (1..).zip(&largest) {
                write!(formatter, "  mode {mode}:")?;
                for (index, entry) in &columns[component] {
                    write!(formatter, " {index} ({entry:.3})")?;
                }
                writeln!(formatter)?;
            }
        }
        Ok(())
    }
}

/// Each column's entries of largest magnitude, with their indices from `first`; zeros are left out.
fn largest(factor: ArrayView2<'_, f64>, first: usize) -> Vec<Vec<(usize, f64)>> {
    let (height, rank) = factor.dim();
    if height > items_per_thread(rank) {
        let (top, bottom) = factor.split_at(Axis(0), height / 2);
        let (mut columns, rest) =
            rayon::join(|| largest(top, first), || largest(bottom, first + height / 2));
        for (kept, rest) in columns.iter_mut().zip(rest) {
            rest.into_iter().for_each(|(index, entry)| keep(kept, index, entry));
        }
        return columns;
    }
    let of_column = |column| {
        let (mut kept, mut least) = (Vec::new(), 0.0);
        for (index, &entry) in (first..).zip(factor.column(column)) {
            if entry.abs() > least {
                keep(&mut kept, index, entry);
                least = kept.get(SHOWN - 1).map_or(0.0, |last| last.1.abs());
            }
        }
        kept
    };
    (0..rank).map(of_column).collect()
}

/// Puts an entry in its place among the largest, after any that it equals.
fn keep(kept: &mut Vec<(usize, f64)>, index: usize, entry: f64) {
    kept.insert(kept.partition_point(|(_, other)| other.abs() >= entry.abs()), (index, entry));
    kept.truncate(SHOWN);
}
