//! Every resampler and selector, on continuous and on sparse 0/1 columns.

use criterion::Criterion;
use qmal_benches::uniform_rows;
use qmal_core::{Context, Dataset, Features, Resampler, Transformer};
use qmal_features::{Resampling, Selector};

const ROWS: usize = 5000;
const RESAMPLERS: [&str; 9] =
    ["smote", "adasyn", "centroids", "enn", "tomek", "smote-enn", "smote-tomek", "over", "under"];
const SELECTORS: [&str; 5] = ["chi2:10", "mutual-info:10", "variance:10", "mrmr:10", "pca:10"];

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let context = Context::default();
    let flags = Features::from(uniform_rows(ROWS, 200, 2).mapv(|draw| f64::from(draw < 0.15)));
    for (table, features) in
        [("20 continuous", uniform_rows(ROWS, 20, 1).into()), ("200 flags", flags.to_sparse())]
    {
        let labels = (0..ROWS).map(|row| row % 10 == 0);
        let data = Dataset::labelled(features, labels).expect("one label a row");
        let mut group = criterion.benchmark_group(format!("{ROWS} x {table}"));
        for name in RESAMPLERS {
            let resampling: Resampling = name.parse().expect("the name is known");
            let run = || resampling.resample(&data, &context).expect("the data is valid");
            group.bench_function(name, |bencher| bencher.iter(run));
        }
        for name in SELECTORS {
            let selector: Selector = name.parse().expect("the name is known");
            let run = || selector.fit(&data, &context).expect("the data is valid");
            group.bench_function(name, |bencher| bencher.iter(run));
        }
    }
    criterion.final_summary();
}
