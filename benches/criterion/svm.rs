//! The solver on a precomputed Gram matrix, and whole fits of the RBF support vector machine.

use criterion::Criterion;
use qmal_benches::uniform_rows;
use qmal_core::{Classifier, Context, Dataset};
use qmal_learn::svm::{C_CANDIDATES, Kernel, Rbf, Smo, Svm};

/// Two classes on either side of a wavy boundary.
fn waves(rows: usize) -> Dataset {
    let table = uniform_rows(rows, 10, 1);
    let is_above =
        |row| 2.0 * table[[row, 0]] - 1.0 > (9.0 * table[[row, 1]]).sin() * table[[row, 2]];
    let labels: Vec<_> = (0..rows).map(is_above).collect();
    Dataset::labelled(table, labels).expect("one label a row")
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let context = Context::default();

    let data = waves(2000);
    let gram = Rbf::default().gram(data.features(), &context).expect("the matrix fits");
    let is_positive: Vec<_> = data.labels().iter().map(|&label| label == Some(1)).collect();
    let weights = vec![1.0; data.nrows()];
    for (name, c_values) in [("C=1", &[1.0][..]), ("C=1000", &[1000.0]), ("grid", &C_CANDIDATES)] {
        let solve =
            || Smo::default().solve_path(gram.view(), &is_positive, &weights, c_values, &context);
        criterion.bench_function(&format!("smo/2000 rows/{name}"), |bencher| {
            bencher.iter(|| solve().expect("the problem is valid"));
        });
    }
    for data in [1000, 10_000].map(waves) {
        criterion.bench_function(&format!("rbf-svm/{} rows", data.nrows()), |bencher| {
            bencher.iter(|| Svm::<Rbf>::default().fit(&data, &context).expect("the data is valid"));
        });
    }
    criterion.final_summary();
}
