//! HHL as a linear solver, and then as a least-squares SVM beside the direct solution.
//!
//! `cargo run --release --example hhl [drebin215.csv.gz]`

use qmal::core::Context;
use qmal::quantum::{Hhl, HhlSvm};
use qmal::tesseract::Holdout;
use qmal::{Experiment, Pipeline};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = Context::default().with_seed(7);
    let matrix = ndarray::array![[2.0, 1.0, 0.0], [1.0, -3.0, 1.0], [0.0, 1.0, 4.0]];
    let solver = Hhl::default().prepare(matrix.view(), &context)?;
    let found = solver.solve(&[4.0, -2.0, 14.0], &context)?;
    let solution: Vec<_> = found.state.iter().map(|amplitude| found.norm * amplitude.re).collect();
    println!("On {} qubits, x = {solution:.2?}; exactly, it is [1, 2, 3].", solver.qubit_count());

    let data = qmal_examples::named_or_synthetic(&context)?;
    let (svm, top_20) = (HhlSvm::default(), "xgboost:20".parse()?);
    let outcome = Experiment::new(Pipeline::new(svm.clone()).select(top_20))
        .baseline(Pipeline::new(svm.machine).select(top_20))
        .protocol(Holdout { test_size: 0.5, repeats: 3 })
        .run(&data, &context)?;
    println!("{outcome}");
    Ok(())
}
