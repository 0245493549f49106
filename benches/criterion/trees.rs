//! Fits and predictions of the three tree models, on continuous and on sparse 0/1 columns.

use criterion::Criterion;
use qmal_benches::uniform_rows;
use qmal_core::{Classifier, Context, Dataset, Features, Model};
use qmal_learn::trees::{BoostedTrees, DecisionTree, RandomForest};

/// The class is whether the first ten columns have an above-average sum.
fn labelled(features: Features, mean: f64) -> Dataset {
    let is_high = |row| (0..10).map(|at| features.row(row).get(at) - mean).sum::<f64>() > 0.0;
    let labels: Vec<_> = (0..features.nrows()).map(is_high).collect();
    Dataset::labelled(features, labels).expect("one label a row")
}

fn bench(criterion: &mut Criterion, classifier: &impl Classifier, table: &str, data: &Dataset) {
    let context = Context::default();
    let mut group = criterion.benchmark_group(format!("{}/{table}", classifier.name()));
    let fit = || classifier.fit(data, &context).expect("the data is valid");
    group.bench_function("fit", |bencher| bencher.iter(fit));
    let model = fit();
    let one_row = data.features().select_rows(&[0]);
    for (name, rows) in [("predict", data.features()), ("predict one row", &one_row)] {
        group.bench_function(name, |bencher| {
            bencher.iter(|| model.predict(rows, &context).expect("the columns match"));
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let flags = Features::from(uniform_rows(10_000, 1000, 2).mapv(|draw| f64::from(draw < 0.03)));
    for (table, data) in [
        ("10000 x 20 continuous", labelled(uniform_rows(10_000, 20, 1).into(), 0.5)),
        ("10000 x 1000 flags", labelled(flags.to_sparse(), 0.03)),
    ] {
        bench(&mut criterion, &DecisionTree::default(), table, &data);
        bench(&mut criterion, &RandomForest::default(), table, &data);
        bench(&mut criterion, &BoostedTrees::default(), table, &data);
    }
    criterion.final_summary();
}
