//! Helpers that the tests of `qmal-gpu` use too.

use ndarray::Array2;
use qmal_core::{Context, MemoryBudget, Seed};
use qmal_quantum::{FeatureMap, FidelityKernel, Method};
use rand::RngExt;
use serde_json::Value;

pub(crate) fn within(bytes: usize) -> Context {
    Context::default().with_budget(MemoryBudget::bytes(bytes))
}

pub(crate) fn reference(name: &str) -> Value {
    let path =
        format!("{}/../qmal-quantum/tests/reference/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

pub(crate) fn read<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

pub(crate) fn matrix(rows: &Value) -> Array2<f64> {
    let rows: Vec<Vec<f64>> = read(rows);
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

pub(crate) fn map(paulis: &str, entanglement: &str, repetitions: usize) -> FeatureMap {
    let (paulis, entanglement) = (paulis.parse().unwrap(), entanglement.parse().unwrap());
    FeatureMap { paulis, entanglement, repetitions, ..FeatureMap::default() }
}

pub(crate) fn reference_map(case: &Value) -> FeatureMap {
    let paulis = read::<Vec<String>>(&case["paulis"]).join(",");
    let named = map(&paulis, case["entanglement"].as_str().unwrap(), read(&case["reps"]));
    FeatureMap { alpha: read(&case["alpha"]), ..named }
}

pub(crate) fn kernel_of(map: FeatureMap, scale: f64, method: Method) -> FidelityKernel {
    FidelityKernel { map, scale: Some(scale), method, ..FidelityKernel::default() }
}

pub(crate) fn uniform(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = Seed::new(seed).rng();
    Array2::from_shape_simple_fn((rows, columns), || rng.random())
}

pub(crate) fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[track_caller]
pub(crate) fn assert_close(found: &Array2<f64>, expected: &Array2<f64>) {
    assert_eq!(found.dim(), expected.dim());
    assert!((found - expected).iter().all(|gap| gap.abs() < 1e-11), "{found}\n{expected}");
}
