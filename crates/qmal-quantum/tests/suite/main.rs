//! The quantum classifiers' tests, as one binary.

mod circuit_maps;
mod diagnosis;
mod hhl;
mod kernel;
mod map;
mod measured;
mod minimiser;
mod qsvm;
mod repair;
mod shortcuts;
mod vqc;

use ndarray::Array2;
use qmal_core::{Context, Dataset, Model, Seed};
use qmal_quantum::{FeatureMap, FidelityKernel, Method};
use rand::RngExt;
use serde_json::Value;

fn reference(name: &str) -> Value {
    let path = format!("{}/tests/reference/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

fn read<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn matrix(rows: &Value) -> Array2<f64> {
    let rows: Vec<Vec<f64>> = read(rows);
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

fn map(paulis: &str, entanglement: &str, repetitions: usize) -> FeatureMap {
    let (paulis, entanglement) = (paulis.parse().unwrap(), entanglement.parse().unwrap());
    FeatureMap { paulis, entanglement, repetitions, ..FeatureMap::default() }
}

fn reference_map(case: &Value) -> FeatureMap {
    let paulis = read::<Vec<String>>(&case["paulis"]).join(",");
    let named = map(&paulis, case["entanglement"].as_str().unwrap(), read(&case["reps"]));
    FeatureMap { alpha: read(&case["alpha"]), ..named }
}

fn kernel_of(map: FeatureMap, scale: f64, method: Method) -> FidelityKernel {
    FidelityKernel { map, scale: Some(scale), method, ..FidelityKernel::default() }
}

fn uniform(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = Seed::new(seed).rng();
    Array2::from_shape_simple_fn((rows, columns), || rng.random())
}

/// Uniform rows but for the first feature, whose band is the class.
fn banded(rows: usize, columns: usize, classes: usize) -> Dataset {
    let mut features = uniform(rows, columns, 7);
    for (row, value) in features.column_mut(0).iter_mut().enumerate() {
        *value = 2.0 * ((row % classes) as f64 + 0.7 * *value) / classes as f64;
    }
    Dataset::labelled(features, (0..rows).map(|row| row % classes)).unwrap()
}

fn accuracy(model: &impl Model, data: &Dataset) -> f64 {
    let said = model.predict(data.features(), &Context::default()).unwrap();
    let right = said.labels().iter().zip(data.labels()).filter(|(said, truth)| said == truth);
    right.count() as f64 / data.nrows() as f64
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[track_caller]
fn assert_close(found: &Array2<f64>, expected: &Array2<f64>) {
    assert_eq!(found.dim(), expected.dim());
    assert!((found - expected).iter().all(|gap| gap.abs() < 1e-11), "{found}\n{expected}");
}
