//! The random forest of tensors beside a random forest, with few labels, on public tables.
//!
//! `QMAL_DATA=folder cargo run --release --example rfot [NAME...]` prints the figures of
//! `docs/rfot.md`. The names are `ember` and `clamp` (the default), `drebin`, `apigraph`, `lamda`
//! and `kronodroid`.

#![allow(clippy::print_stdout)]

use std::cmp::Reverse;
use std::error::Error;
use std::path::Path;

use qmal::core::{Context, Dataset, Labels};
use qmal::data::{Table, TableOptions, TimeColumn};
use qmal::tensor::rfot::{Abstention, Rfot};
use qmal::tesseract::{Answered, Evaluation, Protocol, SemiSupervised};
use qmal::{Experiment, ModelKind, Recipe};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const REPEATS: usize = 5;
/// The original's tensors have a cell for nearly every row, and take far longer.
const MOST_ROWS_FOR_THE_ORIGINAL: usize = 1_000;

fn main() -> Result {
    let mut names: Vec<_> = std::env::args().skip(1).collect();
    if names.is_empty() {
        names = vec!["ember".into(), "clamp".into()];
    }
    for name in names {
        match &*name {
            "ember" => ember()?,
            "clamp" => {
                let raw = read("clamp_raw.csv.gz", labelled_by("class", &[]))?.dataset;
                hide_labels("ClaMP raw", &raw, 0.1)?;
                hide_labels("ClaMP raw", &raw, 0.02)?;
                let integrated = read("clamp_integrated.csv.gz", labelled_by("class", &[]))?;
                hide_labels("ClaMP integrated", &integrated.dataset, 0.1)?;
            }
            "drebin" => {
                let table = read("drebin215.csv.gz", labelled_by("class", &[]))?;
                hide_labels("Drebin-215", &table.dataset, 0.02)?;
            }
            "apigraph" => {
                let data = read("apigraph_2012_2018.csv.gz", TableOptions::default())?.dataset;
                let times = data.times().ok_or("the table has no times")?;
                let rows: Vec<_> =
                    (0..times.len()).filter(|&row| times[row].start().year() == 2012).collect();
                hide_labels("APIGraph 2012", &data.select_rows(&rows), 0.02)?;
            }
            "lamda" => {
                let table = read("lamda_families.csv.gz", labelled_by("family", &[]))?;
                hide_labels("LAMDA, ten families", &largest_classes(&table.dataset, 10)?, 0.05)?;
            }
            "kronodroid" => {
                let leaks = ["Detection_Ratio", "MalFamily", "Categories", "TimesSubmitted"];
                let table =
                    read("kronodroid_2019_2020_subset.csv.gz", labelled_by("Malware", &leaks))?;
                hide_labels("KronoDroid", &table.dataset, 0.1)?;
            }
            _ => return Err(format!("there is no experiment named `{name}`").into()),
        }
    }
    Ok(())
}

fn labelled_by(label: &str, dropped: &[&str]) -> TableOptions {
    TableOptions {
        label: Some(label.into()),
        drop: dropped.iter().map(ToString::to_string).collect(),
        time: TimeColumn::None,
        ..TableOptions::default()
    }
}

fn read(file: &str, options: TableOptions) -> Result<Table> {
    let folder = std::env::var_os("QMAL_DATA").ok_or("set QMAL_DATA to the folder of tables")?;
    Ok(Table::read(Path::new(&folder).join(file), &options, &Context::default())?)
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

/// The table's own split, each repeat with another seed for the models.
fn ember() -> Result {
    let options = TableOptions { split: Some("hidden".into()), ..labelled_by("label", &[]) };
    let table = read("ember2018_mini.csv", options)?;
    let split = table.split.ok_or("the table has no split")?;
    let protocol =
        Protocol::Given { splits: vec![split], transductive: true, repeats: Some(REPEATS) };
    compare("Mini EMBER, its own split", &table.dataset, protocol)
}

fn hide_labels(title: &str, data: &Dataset, labelled_share: f64) -> Result {
    let title = format!("{title}, {}% labelled", 100.0 * labelled_share);
    compare(&title, data, SemiSupervised { labelled_share, repeats: REPEATS }.into())
}

fn compare(title: &str, data: &Dataset, protocol: Protocol) -> Result {
    let evaluate = |kind, rfot| -> Result<Evaluation> {
        let experiment = Experiment::new(Recipe { rfot, ..Recipe::default() }.pipeline(kind));
        Ok(experiment.protocol(protocol.clone()).run(data, &Context::default())?.model)
    };
    // The same scores as the default's, with an answer for every row that has a vote.
    let answering = Rfot { abstention: Abstention::Coverage(1.0), ..Rfot::default() };
    let ranked = evaluate(ModelKind::Rfot, answering)?;
    let forest = evaluate(ModelKind::Forest, Rfot::default())?;
    let f1 = |answered: &Answered| answered.scores.metrics.f1.unwrap_or(f64::NAN);
    let print = |name: &str, ours: Answered| {
        let least = ours.class_coverage.iter().flatten().fold(1.0, |least, share| share.min(least));
        let [all, least] = [ours.coverage, least].map(|share| 100.0 * share);
        let [ours, theirs] = [&ours, &forest.at_coverage(ours.coverage)].map(f1);
        println!("  {name:14} {all:>7.1}% {least:>11.1}% {ours:>8.3} {theirs:>10.3}");
    };

    println!("{title}\n{:17}answered  least class  rfot F1  forest F1", "");
    for coverage in [0.7, 0.8, 0.9, 1.0] {
        print("most confident", ranked.at_coverage(coverage));
    }
    print("default", evaluate(ModelKind::Rfot, Rfot::default())?.at_coverage(1.0));
    if data.nrows() <= MOST_ROWS_FOR_THE_ORIGINAL {
        print("original", evaluate(ModelKind::Rfot, Rfot::original())?.at_coverage(1.0));
    }
    for model in [&ranked, &forest] {
        let mut curve =
            (1..=100).rev().map(|percent| model.at_coverage(f64::from(percent) / 100.0));
        match curve.find(|answered| f1(answered) >= 0.97) {
            Some(found) => {
                println!("  {} has F1 0.97 at {:.0}%", model.model, 100.0 * found.coverage)
            }
            None => println!("  {} never has F1 0.97", model.model),
        }
    }
    Ok(())
}
