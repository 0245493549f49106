//! Gram matrices of the fidelity kernel, by the chain contraction and by statevectors.

use criterion::{Criterion, Throughput};
use qmal_benches::uniform_rows;
use qmal_core::{Context, Features};
use qmal_quantum::{FeatureMap, FidelityKernel, Kernel, Method};

/// The method, the map, its entanglement and repetitions, the qubits and the rows.
const CASES: [(Method, &str, &str, usize, usize, usize); 10] = [
    (Method::Chain, "zz", "linear", 2, 20, 1000),
    (Method::Chain, "zz", "linear", 2, 215, 1000),
    (Method::Chain, "zz", "linear", 2, 2000, 300),
    (Method::Chain, "zz", "circular", 2, 215, 300),
    (Method::Chain, "zz", "linear", 3, 215, 300),
    (Method::Chain, "z", "linear", 2, 215, 2000),
    (Method::States, "zz", "full", 2, 8, 2000),
    (Method::States, "zz", "full", 2, 12, 1000),
    (Method::States, "zz", "full", 2, 16, 200),
    (Method::States, "Z,YY", "linear", 2, 12, 300),
];

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("gram");
    for (method, paulis, entanglement, repetitions, qubits, rows) in CASES {
        let map = FeatureMap {
            paulis: paulis.parse().expect("the map is valid"),
            entanglement: entanglement.parse().expect("the entanglement is valid"),
            repetitions,
            ..FeatureMap::default()
        };
        let kernel = FidelityKernel { map, scale: Some(0.05), method, ..FidelityKernel::default() };
        let (table, context) = (Features::from(uniform_rows(rows, qubits, 1)), Context::default());
        let name = format!("{method:?}/{paulis} {entanglement} x{repetitions}/{qubits} qubits");
        group.throughput(Throughput::Elements((rows * (rows + 1) / 2) as u64));
        group.bench_function(name, |bencher| {
            bencher.iter(|| kernel.gram(&table, &context).expect("the matrix fits"));
        });
    }
    group.finish();
    criterion.final_summary();
}
