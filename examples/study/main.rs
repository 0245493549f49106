//! Does feature engineering help quantum classifiers detect malware? The experiments of Liu, Eren
//! and Nicholas on Drebin-215, with intervals. `docs/results/drebin-study.md` has the results.
//!
//! `cargo run --release --example study drebin215.csv.gz [vqc|small|full|map|device|time]...`

mod figure;
mod full_size;
mod twenty_rows;

use std::f64::consts::TAU;

use qmal::core::{Context, Dataset, Result};
use qmal::features::Scaler;
use qmal::quantum::Vqc;
use qmal::{QuantumRecipe, Recipe};

type Part = fn(&Dataset, &Context) -> Result<()>;

const PARTS: [(&str, Part); 6] = [
    ("vqc", full_size::vqc),
    ("small", twenty_rows::resampling),
    ("full", full_size::resampling),
    ("map", full_size::papers_map),
    ("device", twenty_rows::device),
    ("time", full_size::training_time),
];

/// Each way of resampling, with the accuracy that was published for it.
const RESAMPLINGS: [(&str, &str); 6] = [
    ("none", "74 ± 11.35"),
    ("smote", "80.15"),
    ("adasyn", "78.06"),
    ("centroids", "78.62"),
    ("enn", "77.26"),
    ("smote-enn", "83.78"),
];

/// Inputs from 0 to 2 pi, the bare parity, and no tuning.
fn paper_like(recipe: &Recipe) -> Recipe {
    let vqc = Vqc { trained_head: false, ..Vqc::default() };
    let quantum = QuantumRecipe { scale: Some(TAU), vqc, ..recipe.quantum.clone() };
    Recipe { scaler: Some(Scaler::MinMax), c: Some(1.0), quantum, ..recipe.clone() }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let wanted: Vec<_> = std::env::args().skip(2).collect();
    if let Some(unknown) = wanted.iter().find(|word| PARTS.iter().all(|(name, _)| name != word)) {
        return Err(format!("`{unknown}` is not vqc, small, full, map, device or time").into());
    }
    let context = Context::default();
    let data = qmal_examples::named_or_synthetic(&context)?;
    for (name, part) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            part(&data, &context)?;
        }
    }
    Ok(())
}
