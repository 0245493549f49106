//! Fits and predictions of the random forest of tensors, with a tenth of the labels.

use criterion::{Criterion, SamplingMode};
use qmal_benches::sparsely_labelled;
use qmal_core::{Classifier, Context, Model};
use qmal_tensor::rfot::Rfot;

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let context = Context::default();
    for (name, rfot, sizes) in [
        ("rfot", Rfot::default(), &[5_000, 100_000, 1_000_000][..]),
        ("rfot original", Rfot::original(), &[5_000]),
    ] {
        for &rows in sizes {
            // Lazy, so that a filter on the command line spares the large tables.
            let data = std::cell::LazyCell::new(|| sparsely_labelled(rows));
            let fit = || rfot.fit(&data, &context).expect("the data is valid");
            let model = std::cell::LazyCell::new(fit);
            let mut group = criterion.benchmark_group(format!("{name}/{rows} rows"));
            group.sampling_mode(SamplingMode::Flat);
            group.bench_function("fit", |bencher| bencher.iter(fit));
            group.bench_function("predict", |bencher| {
                let model = &*model;
                bencher
                    .iter(|| model.predict(data.features(), &context).expect("the columns match"));
            });
        }
    }
    criterion.final_summary();
}
