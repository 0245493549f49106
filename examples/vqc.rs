//! A variational classifier: trained exactly, saved, and then run on a simulated device.
//!
//! `cargo run --release --example vqc [drebin215.csv.gz]`

use qmal::core::metrics::Confusion;
use qmal::core::split::stratified_holdout;
use qmal::core::{Classifier, Context, Model};
use qmal::quantum::{Measurement, Vqc};
use qmal::sim::device::Device;
use qmal::{Pipeline, SavedModel};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = Context::default().with_seed(7);
    let data = qmal_examples::named_or_synthetic(&context)?;
    let split = stratified_holdout(data.labels(), None, 0.5, context.seed())?;
    let (training, test) = (data.select_rows(&split.train), data.select_rows(&split.test));

    let model =
        Pipeline::new(Vqc::default()).select("xgboost:5".parse()?).fit(&training, &context)?;
    print!("{}", model.diagnostics());
    let saved: SavedModel = model.clone().convert();
    println!("Its model file has {} bytes.", saved.to_bytes()?.len());

    let rows = model.prepare(test.features(), &context)?;
    let shots = Measurement { shots: Some(1024), ..Measurement::default() };
    let noisy = Measurement { device: Some(Device::manila()), ..shots.clone() };
    for (name, how) in
        [("exact", Measurement::default()), ("1,024 shots", shots), ("simulated Manila", noisy)]
    {
        let said = model.model().measured_by(how)?.predict(&rows, &context)?;
        let confusion = Confusion::new(data.classes().count(), test.labels(), said.labels())?;
        println!("{name:>16}: {} of {} right", confusion.correct(), confusion.total());
    }
    Ok(())
}
