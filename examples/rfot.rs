//! The random forest of tensors beside a random forest and its own controls, on public tables.
//!
//! `QMAL_DATA=folder cargo run --release --example rfot [NAME...]` prints the figures of
//! `docs/results/accuracy.md`, for all the tables or for those whose file names start with a `NAME`.

#![allow(clippy::print_stdout)]

use std::cmp::Reverse;
use std::path::Path;

use qmal::core::active::most_worth_labelling;
use qmal::core::metrics::Confusion;
use qmal::core::split::{Split, stratified_holdout, stratified_sample};
use qmal::core::{Classifier, Context, Dataset, Labels, Model, Predictions};
use qmal::data::{Table, TableOptions, TimeColumn};
use qmal::learn::trees::RandomForest;
use qmal::tensor::rfot::{Part, Rfot};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Each table's file, label, and columns that are no features. The defaults were chosen on the first six.
const TABLES: [(&str, &str, &[&str]); 11] = [
    ("drebin215.csv.gz", "class", &[]),
    ("apigraph_2012_2018.csv.gz", "label", &["family"]),
    ("clamp_raw.csv.gz", "class", &[]),
    ("big2015_asm.csv.gz", "class", &["ID"]),
    ("malmem2022_part.csv.gz", "label_L3", &["label_L1", "label_L2"]),
    ("pe_section_headers.csv.gz", "malware", &["hash"]),
    ("clamp_integrated.csv.gz", "class", &[]),
    ("ember2018_mini.csv", "label", &["hidden"]),
    (
        "kronodroid_2019_2020_subset.csv.gz",
        "Malware",
        &["Detection_Ratio", "MalFamily", "Categories", "TimesSubmitted"],
    ),
    ("lamda_families.csv.gz", "family", &["sha256", "split", "vt_count"]),
    ("pdfmal2022.csv.gz", "Class", &[]),
];
const SEEDS: u64 = 5;
const LABELLED_SHARE: f64 = 0.02;
/// The most rows that are scored.
const TEST_ROWS: usize = 5_000;
/// The batches in which a model chooses its labels.
const ROUNDS: usize = 5;

fn main() -> Result {
    let names: Vec<_> = std::env::args().skip(1).collect();
    println!("With 2% of the labels: the forest's 1 - F1, and each other's as a multiple of it.");
    println!(
        "forest | RFoT | no decomposition | no unlabelled rows | RFoT choosing at once | in rounds | forest in rounds"
    );
    let mut ratios = Vec::new();
    for (file, label, dropped) in TABLES {
        if !names.is_empty() && !names.iter().any(|name| file.starts_with(name)) {
            continue;
        }
        let data = read(file, label, dropped)?;
        let [answered, forest, errors @ ..] = mean(|context| few_labels(&data, context))?;
        let own = errors.map(|error| error / forest);
        println!("{file}: {forest:.4} {own:.3?}; RFoT answers {answered:.3} by default");
        ratios.push(own);
        if file.starts_with("malmem") || file.starts_with("big") {
            let [forest, rfot, answered, usual] = mean(|context| all_labels(&data, context))?;
            println!(
                "  all labels: F1 {forest:.4} for the forest, {rfot:.4} for RFoT, and {usual:.4} by default, answering {answered:.3}"
            );
        }
    }
    let geometric = |at: usize| {
        (ratios.iter().map(|own| own[at].ln()).sum::<f64>() / ratios.len() as f64).exp()
    };
    println!("geometric mean: {:.3?}", std::array::from_fn::<_, 6, _>(geometric));
    Ok(())
}

/// The share that RFoT answers, and then each model's 1 - F1 on rows that none could choose.
fn few_labels(data: &Dataset, context: &Context) -> Result<[f64; 8]> {
    let Split { train, test: hidden } =
        stratified_holdout(data.labels(), data.groups(), 1.0 - LABELLED_SHARE, context.seed())?;
    let hidden_rows = data.select_rows(&hidden);
    let size = TEST_ROWS.min(data.nrows() / 3);
    let scored = stratified_sample(hidden_rows.labels(), size, context.seed().child("test"));
    let (test, rfot) = (hidden_rows.select_rows(&scored), Rfot::default());

    let drawn = data.clone().without_labels_of(hidden.iter().copied());
    let control = |part| Rfot { without: Some(part), ..Rfot::default() };
    let said = predict(&rfot, &drawn, &test, context)?;

    let others = (0..hidden.len()).filter(|at| scored.binary_search(at).is_err());
    let pool: Vec<_> = train.iter().copied().chain(others.map(|at| hidden[at])).collect();
    let (pool, budget) = (data.select_rows(&pool), train.len());
    let first = budget.div_ceil(ROUNDS);
    let typical = |count| Rfot::representatives(pool.features(), count, context);
    let at_random = stratified_sample(&pool.labels()[..budget], first, context.seed());
    let forest = RandomForest::default();
    let all = [
        predict(&forest, &drawn, &test, context)?,
        said.clone(),
        predict(&control(Part::Decomposition), &drawn, &test, context)?,
        predict(&control(Part::UnlabelledRows), &drawn, &test, context)?,
        choose(&rfot, &pool, typical(budget)?, budget, &test, context)?,
        choose(&rfot, &pool, typical(first)?, budget, &test, context)?,
        choose(&forest, &pool, at_random, budget, &test, context)?,
    ];
    let mut figures = [answered(&said); 8];
    for (figure, said) in figures[1..].iter_mut().zip(all) {
        *figure = 1.0 - f1(&test, &answering_all(&said))?;
    }
    Ok(figures)
}

/// Labels the `chosen` rows, then batches of those that `qmal suggest` would pick, up to the `budget`,
/// and predicts the `test` rows.
fn choose(
    model: &impl Classifier,
    pool: &Dataset,
    mut chosen: Vec<usize>,
    budget: usize,
    test: &Dataset,
    context: &Context,
) -> Result<Predictions> {
    loop {
        chosen.sort_unstable();
        let has_label = |row: usize| chosen.binary_search(&row).is_ok();
        let known =
            pool.clone().without_labels_of((0..pool.nrows()).filter(|&row| !has_label(row)));
        // Labels of one class train no model, and leave every row equally in doubt.
        let say = |rows: &Dataset| match known.check_two_classes() {
            Ok(()) => predict(model, &known, rows, context),
            Err(_) => {
                let counts = known.class_counts();
                let share = |(_, class): (usize, usize)| counts[class] as f64 / chosen.len() as f64;
                let scores =
                    qmal::ndarray::Array2::from_shape_fn((rows.nrows(), counts.len()), share);
                Ok(Predictions::from_scores(scores))
            }
        };
        let count = budget.div_ceil(ROUNDS).min(budget - chosen.len());
        if count == 0 {
            return say(test);
        }
        let picks = most_worth_labelling(pool.features(), &say(pool)?, &has_label, count);
        chosen.extend(picks.iter().map(|pick| pick.row));
    }
}

/// On a quarter of the rows: the forest's F1, RFoT's, the share that it answers by default, and its F1 then.
fn all_labels(data: &Dataset, context: &Context) -> Result<[f64; 4]> {
    let split = stratified_holdout(data.labels(), data.groups(), 0.25, context.seed())?;
    let [training, test] = [split.train, split.test].map(|rows| data.select_rows(&rows));
    let forest = predict(&RandomForest::default(), &training, &test, context)?;
    let said = predict(&Rfot::default(), &training, &test, context)?;
    Ok([f1(&test, &forest)?, f1(&test, &answering_all(&said))?, answered(&said), f1(&test, &said)?])
}

fn predict(
    model: &impl Classifier,
    training: &Dataset,
    test: &Dataset,
    context: &Context,
) -> Result<Predictions> {
    Ok(model.fit(training, context)?.predict(test.features(), context)?)
}

fn answering_all(said: &Predictions) -> Predictions {
    Predictions::from_scores(said.scores().to_owned())
}

fn answered(said: &Predictions) -> f64 {
    said.labels().iter().flatten().count() as f64 / said.labels().len() as f64
}

/// For malware, or the macro average of more than two classes.
fn f1(test: &Dataset, said: &Predictions) -> Result<f64> {
    let confusion = Confusion::new(test.classes().count(), test.labels(), said.labels())?;
    Ok(confusion.metrics().f1.unwrap_or(0.0))
}

fn mean<const N: usize>(figures: impl Fn(&Context) -> Result<[f64; N]>) -> Result<[f64; N]> {
    let mut means = [0.0; N];
    for seed in 0..SEEDS {
        let figures = figures(&Context::default().with_seed(seed))?;
        means.iter_mut().zip(figures).for_each(|(mean, figure)| *mean += figure / SEEDS as f64);
    }
    Ok(means)
}

/// A table with 0 in its missing cells. Of APIGraph it takes 2012, and of LAMDA the ten largest families.
fn read(file: &str, label: &str, dropped: &[&str]) -> Result<Dataset> {
    let folder = std::env::var_os("QMAL_DATA").ok_or("set QMAL_DATA to the folder of tables")?;
    let is_apigraph = file.starts_with("apigraph");
    let options = TableOptions {
        label: Some(label.into()),
        drop: dropped.iter().map(ToString::to_string).collect(),
        time: if is_apigraph { TimeColumn::Automatic } else { TimeColumn::None },
        coerce: true,
        ..TableOptions::default()
    };
    let mut data =
        Table::read(Path::new(&folder).join(file), &options, &Context::default())?.dataset;
    if let Some(times) = data.times() {
        let rows = (0..times.len()).filter(|&row| times[row].start().year() == 2012);
        data = data.select_rows(&Vec::from_iter(rows));
    }
    if file.starts_with("lamda") {
        data = largest_classes(&data, 10)?;
    }
    let filled = data.features().map(|_, value| if value.is_nan() { 0.0 } else { value });
    let columns = data.columns().to_vec();
    Ok(data.with_features(filled, columns)?)
}

fn largest_classes(data: &Dataset, count: usize) -> Result<Dataset> {
    let sizes = data.class_counts();
    let mut largest: Vec<_> = (0..sizes.len()).map(Some).collect();
    largest.sort_by_key(|class| class.map(|class| Reverse(sizes[class])));
    largest.truncate(count);
    let rows: Vec<_> =
        (0..data.nrows()).filter(|&row| largest.contains(&data.labels()[row])).collect();
    let names =
        rows.iter().map(|&row| data.labels()[row].map(|class| &data.classes().names()[class]));
    Ok(data.select_rows(&rows).with_labels(Labels::from_names(names, None)?)?)
}
