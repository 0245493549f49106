//! The experiments on 10,000 rows, half of them for testing.

use qmal::core::{Context, Dataset, Result};
use qmal::quantum::Entanglement;
use qmal::tesseract::Holdout;
use qmal::{Experiment, ModelKind, Outcome, Recipe};

use crate::figure::{Figure, heading};
use crate::{RESAMPLINGS, paper_like};

const REPEATS: usize = 5;

fn run(
    recipe: &Recipe,
    kind: ModelKind,
    repeats: usize,
    data: &Dataset,
    context: &Context,
) -> Result<Outcome> {
    let experiment = Experiment::new(recipe.pipeline(kind)).samples(10_000);
    experiment.protocol(Holdout { test_size: 0.5, repeats }).run(data, context)
}

fn accuracy(recipe: &Recipe, kind: ModelKind, data: &Dataset, context: &Context) -> Result<Figure> {
    let splits = run(recipe, kind, REPEATS, data, context)?.model.all.splits;
    Ok(Figure { values: splits.iter().filter_map(|split| split.accuracy).collect(), overlap: 1.0 })
}

/// The paper-like preset, the defaults, and the RBF SVM, on the same splits.
fn three_ways(
    recipe: &Recipe,
    kind: ModelKind,
    data: &Dataset,
    context: &Context,
) -> Result<[Figure; 3]> {
    Ok([
        accuracy(&paper_like(recipe), kind, data, context)?,
        accuracy(recipe, kind, data, context)?,
        accuracy(recipe, ModelKind::RbfSvm, data, context)?,
    ])
}

pub(crate) fn vqc(data: &Dataset, context: &Context) -> Result<()> {
    heading("VQC, 10,000 rows", &["Selection", "Published", "Paper-like", "Defaults", "RBF SVM"]);
    for (select, published) in [("xgboost:20", "78.91"), ("tree:20", "62.41")] {
        let recipe = Recipe { select: select.parse()?, ..Recipe::default() };
        let [paper, ours, classical] = three_ways(&recipe, ModelKind::Vqc, data, context)?;
        println!("| `{select}` | {published} | {paper} | {ours} | {classical} |");
    }
    Ok(())
}

pub(crate) fn resampling(data: &Dataset, context: &Context) -> Result<()> {
    heading(
        "QSVM, 10,000 rows",
        &["Resampling", "Paper-like", "Defaults", "Gain over none", "RBF SVM"],
    );
    let mut plain = None;
    for (resample, _) in RESAMPLINGS {
        let recipe = Recipe {
            select: "xgboost:20".parse()?,
            resample: resample.parse()?,
            ..Recipe::default()
        };
        let [paper, ours, classical] = three_ways(&recipe, ModelKind::Qsvm, data, context)?;
        let gain = ours.minus(plain.get_or_insert_with(|| ours.clone()));
        println!("| `{resample}` | {paper} | {ours} | {gain} | {classical} |");
    }
    Ok(())
}

/// The fully entangled map of Havlicek et al., which at 215 qubits needs features of 0 and 1.
pub(crate) fn papers_map(data: &Dataset, context: &Context) -> Result<()> {
    heading(
        "The fully entangled map, 10,000 rows",
        &["Features", "Paper-like", "Tuned", "Gain over linear", "RBF SVM"],
    );
    for select in ["xgboost:20", "all"] {
        let linear = Recipe { select: select.parse()?, ..Recipe::default() };
        let mut full = linear.clone();
        full.quantum.map.entanglement = Entanglement::Full;
        let [paper, ours, classical] = three_ways(&full, ModelKind::Qsvm, data, context)?;
        let gain = ours.minus(&accuracy(&linear, ModelKind::Qsvm, data, context)?);
        println!("| `{select}` | {paper} | {ours} | {gain} | {classical} |");
    }
    Ok(())
}

pub(crate) fn training_time(data: &Dataset, context: &Context) -> Result<()> {
    heading(
        "Seconds to train on 5,000 rows, and accuracy",
        &["Features", "QSVM", "VQC", "RBF SVM"],
    );
    for count in [5, 10, 20, 50, data.ncols()] {
        let recipe = Recipe { select: format!("xgboost:{count}").parse()?, ..Recipe::default() };
        print!("| {count} |");
        for kind in [ModelKind::Qsvm, ModelKind::Vqc, ModelKind::RbfSvm] {
            let found = run(&recipe, kind, 1, data, context)?.model;
            let accuracy = 100.0 * found.all.metrics.accuracy.unwrap_or(f64::NAN);
            print!(" {:.1} s, {accuracy:.1} |", found.runs[0].training_time.as_secs_f64());
        }
        println!();
    }
    Ok(())
}
