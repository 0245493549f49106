//! APIGraph over six years: how fast detectors decay, and what a few labels a month win back.
//!
//! `cargo run --release --example apigraph apigraph_2012_2018.csv.gz [FOLDER]`

use qmal::core::Context;
use qmal::data::{Table, TableOptions};
use qmal::tesseract::Budget;
use qmal::{Grid, ModelKind, Recipe};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("name APIGraph's table, or another with dates")?;
    let context = Context::default();
    let table = Table::read(path, &TableOptions::default(), &context)?;

    let recipe = Recipe { c: Some(1.0), ..Recipe::default() };
    let grid = Grid {
        label_budgets: [0, 50, 200].map(Budget::Rows).into(),
        kfold_reference: true,
        ..Grid::new([ModelKind::LinearSvm, ModelKind::Boosted].map(|kind| recipe.grid_model(kind)))
    };
    let outcome = grid.run(&table.dataset, &context)?;
    println!("{outcome}");
    Ok(arguments.next().map_or(Ok(()), |folder| outcome.save(folder))?)
}
