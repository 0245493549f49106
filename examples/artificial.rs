//! Havlicek's artificial data: labels that are made for a quantum kernel, on which it should win.
//!
//! `cargo run --release --example artificial`

use qmal::core::Context;
use qmal::features::Scaler;
use qmal::quantum::ArtificialData;
use qmal::{Experiment, ModelKind, QuantumRecipe, Recipe};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = Context::default().with_seed(7);
    let data = ArtificialData::default().generate(&context)?;
    // The features are the very angles that define the labels, so they must not be scaled.
    let quantum = QuantumRecipe { scale: Some(1.0), ..QuantumRecipe::default() };
    let recipe = Recipe { scaler: Some(Scaler::None), quantum, ..Recipe::default() };
    let experiment = Experiment {
        controls: recipe.controls(ModelKind::Qsvm),
        ..Experiment::new(recipe.pipeline(ModelKind::Qsvm))
            .baseline(recipe.pipeline(ModelKind::RbfSvm))
    };
    println!("This table is synthetic.\n{}", experiment.run(&data, &context)?);
    Ok(())
}
