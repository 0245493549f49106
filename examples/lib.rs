//! What several examples share.

#[cfg(doctest)]
mod manual;

use qmal::core::{Context, Dataset};
use qmal::data::{Synthetic, Table, TableOptions};

/// The table that the first argument names, or else a synthetic one, which it says.
pub fn named_or_synthetic(context: &Context) -> Result<Dataset, Box<dyn std::error::Error>> {
    let Some(path) = std::env::args().nth(1) else {
        println!("No file was named, so this table is synthetic.");
        return Ok(Synthetic::default().generate(context)?);
    };
    Ok(Table::read(path, &TableOptions::default(), context)?.dataset)
}
