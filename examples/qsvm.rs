//! A quantum SVM beside an equally tuned RBF SVM, on a CSV file or on a synthetic table.
//!
//! `cargo run --release --example qsvm [drebin215.csv.gz]`

use qmal::core::{Classifier, Context, Model};
use qmal::data::{Synthetic, Table, TableOptions};
use qmal::features::{Ranking, Selector};
use qmal::learn::svm::{Rbf, Svm};
use qmal::quantum::Qsvm;
use qmal::tesseract::Holdout;
use qmal::{Experiment, Pipeline};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = Context::default().with_seed(7);
    let data = if let Some(path) = std::env::args().nth(1) {
        Table::read(path, &TableOptions::default(), &context)?.dataset
    } else {
        println!("No file was named, so this table is synthetic.");
        Synthetic::default().generate(&context)?
    };

    let top_20 = Selector::Top(Ranking::Xgboost, 20);
    let qsvm = Pipeline::new(Qsvm::default()).select(top_20);
    let outcome = Experiment::new(qsvm.clone())
        .baseline(Pipeline::new(Svm::new(Rbf::default())).select(top_20))
        .protocol(Holdout { test_size: 0.5, repeats: 5 })
        .samples(10_000)
        .run(&data, &context)?;
    println!("{outcome}");

    let model = qsvm.fit(&data, &context)?;
    let verdict = model.predict(&data.features().select_rows(&[0]), &context)?;
    if let Some(class) = verdict.labels()[0] {
        println!("Row 0 is {} ({:.2}).", model.classes().names()[class], verdict.confidence(0));
    }
    Ok(())
}
