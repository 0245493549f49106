//! Run with `QMAL_DATA=folder cargo test -p qmal-tensor -- --ignored`.

use std::path::Path;

use qmal_core::split::stratified_holdout;
use qmal_data::{Table, TableOptions};

use super::*;

const SEEDS: u64 = 5;

fn read(name: &str, options: &TableOptions) -> Table {
    let path = Path::new(&std::env::var_os("QMAL_DATA").unwrap()).join(name);
    Table::read(path, options, &Context::default()).unwrap()
}

/// The mean over the seeds of a figure on the rows of ClaMP whose labels were hidden.
fn on_clamp(labelled_share: f64, figures: impl Fn(&Dataset, &Predictions) -> [f64; 3]) -> [f64; 3] {
    let data = read("clamp_raw.csv.gz", &TableOptions::default()).dataset;
    let data = with_values(
        &data,
        data.features().map(|_, value| if value.is_nan() { 0.0 } else { value }),
    );
    let mut means = [0.0; 3];
    for seed in 0..SEEDS {
        let split =
            stratified_holdout(data.labels(), None, 1.0 - labelled_share, seed.into()).unwrap();
        let training = with_labels_only_at(&data, |row| split.train.binary_search(&row).is_ok());
        let hidden = data.select_rows(&split.test);
        let figures = figures(&hidden, &predict(&Rfot::default(), &training, &hidden));
        means.iter_mut().zip(figures).for_each(|(mean, figure)| *mean += figure / SEEDS as f64);
    }
    means
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn a_tenth_of_the_labels_of_clamp() {
    let [f1, benign, malware] = on_clamp(0.1, |hidden, said| {
        let counts = hidden.select_rows(&answered(said)).class_counts();
        let coverage = |class: usize| counts[class] as f64 / hidden.class_counts()[class] as f64;
        [confusion(hidden, said, &answered(said)).metrics().f1.unwrap(), coverage(0), coverage(1)]
    });
    assert!(f1 >= 0.97 && benign >= 0.8 && malware >= 0.8, "{f1} at {benign} and {malware}");
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn a_fiftieth_of_the_labels_of_clamp() {
    let [surest, most, all] = on_clamp(0.02, |hidden, said| {
        [70, 90, 100].map(|percent| f1_of_the_most_confident(hidden, said, percent))
    });
    assert!(surest >= 0.97 && surest > most && most > all, "{surest}, {most}, {all}");
}

#[test]
#[ignore = "reads QMAL_DATA"]
fn the_hidden_rows_of_mini_ember() {
    let options = TableOptions { split: Some("hidden".into()), ..TableOptions::default() };
    let Table { dataset, split, .. } = read("ember2018_mini.csv", &options);
    let hidden = split.unwrap().test;
    let (training, test) =
        (dataset.clone().without_labels_of(hidden.clone()), dataset.select_rows(&hidden));
    let f1 = |seed| {
        let context = Context::default().with_seed(seed);
        let model = Rfot::default().fit(&training, &context).unwrap();
        f1_of_the_most_confident(&test, &model.predict(test.features(), &context).unwrap(), 90)
    };
    let mean = (0..SEEDS).map(f1).sum::<f64>() / SEEDS as f64;
    assert!(mean >= 0.86, "{mean}");
}

/// Counts the leading class as the answer, whatever its score.
fn f1_of_the_most_confident(test: &Dataset, said: &Predictions, percent: usize) -> f64 {
    let said = Predictions::from_scores(said.scores().to_owned());
    confusion(test, &said, &said.by_confidence()[..test.nrows() * percent / 100])
        .metrics()
        .f1
        .unwrap()
}
