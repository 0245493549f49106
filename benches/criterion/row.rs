//! The latency of scoring one row by its features' names, as a service does.

use criterion::Criterion;
use qmal::core::{Classifier, Context};
use qmal::data::Synthetic;
use qmal::{ModelKind, Recipe, Scorer};

fn one_row(criterion: &mut Criterion) {
    let context = Context::default();
    let data = Synthetic::default().generate(&context).unwrap();
    let names: Vec<_> = data.columns().iter().map(ToString::to_string).collect();
    let row = || {
        names.iter().enumerate().map(|(at, name)| (name.as_str(), data.features().row(0).get(at)))
    };
    let mut recipe =
        Recipe { select: "xgboost:20".parse().unwrap(), c: Some(8.0), ..Recipe::default() };
    recipe.quantum.vqc.iterations = Some(5);
    for &kind in ModelKind::ALL {
        let scorer = Scorer::new(recipe.pipeline(kind).fit(&data, &context).unwrap());
        criterion.bench_function(&format!("one row/{kind}"), |bencher| {
            bencher.iter(|| scorer.score(row()).unwrap())
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    one_row(&mut criterion);
    criterion.final_summary();
}
