//! How often two equally good models are told apart, under each protocol.
//!
//! `cargo run --release -p qmal-tesseract --example equal_models [TRIALS]`
//!
//! Each trial draws a new table. The two models of a pair differ only in which of two
//! interchangeable columns they read, or in their random stream, so neither is better.
#![expect(clippy::print_stdout, reason = "the table is this program's result")]

use ndarray::Array2;
use qmal_core::split::Split;
use qmal_core::{Classifier, Context, Dataset, Features, Model, Period, Predictions, Result, Seed};
use qmal_tesseract::{
    Comparison, Evaluator, Holdout, KFold, Protocol, SemiSupervised, Timeline, Winner,
};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

const ROWS: usize = 600;
const MONTHS: usize = 6;
const MALWARE_SHARE: f64 = 0.3;
/// By how many standard deviations malware is higher in each column. The last is the weak one.
const SHIFTS: [f64; 4] = [1.5, 1.5, 1.5, 0.5];

/// How the two models of a pair differ.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Pair {
    /// Each cuts its own column midway between the class means.
    OwnColumn,
    /// The same, where every sample is five rows with one id.
    RepeatedIds,
    /// Both cut one column, to which each adds a little of its own. They disagree on few rows.
    NearlySame,
    /// Each answers with the nearest training row in its own column.
    NearestRow,
    /// Both cut one column, between the means of ten rows that each draws at random.
    RandomRows,
    /// Each draws lots for a strong or a weak column, as a tuning on a sample can.
    LuckyTuning,
    /// The second has the weak column. This pair should be told apart.
    Unequal,
}

impl Pair {
    const EQUAL: [Self; 6] = [
        Self::OwnColumn,
        Self::RepeatedIds,
        Self::NearlySame,
        Self::NearestRow,
        Self::RandomRows,
        Self::LuckyTuning,
    ];
}

/// The first or the second model of a pair.
#[derive(Clone)]
struct Learner(Pair, usize);

/// Labelled points on a line. A row gets the class of the nearest to its weighted sum.
struct Nearest {
    weights: [f64; 4],
    points: Vec<(f64, usize)>,
}

impl Nearest {
    fn project(&self, features: &Features, row: usize) -> f64 {
        (0..4).map(|column| self.weights[column] * features.row(row).get(column)).sum()
    }
}

impl Classifier for Learner {
    type Model = Nearest;

    fn name(&self) -> String {
        format!("model {}", self.1)
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Nearest> {
        let Self(pair, side) = *self;
        let rng = || context.seed().nth(side).rng();
        let (mut weights, mut rows) = ([0.0; 4], data.labelled_rows());
        match pair {
            Pair::OwnColumn | Pair::RepeatedIds | Pair::NearestRow => weights[side] = 1.0,
            Pair::NearlySame => (weights[2], weights[side]) = (1.0, 0.03),
            Pair::RandomRows => {
                weights[2] = 1.0;
                rand::seq::SliceRandom::shuffle(&mut rows[..], &mut rng());
            }
            Pair::LuckyTuning => weights[2 + usize::from(rng().random_bool(0.5))] = 1.0,
            Pair::Unequal => weights[2 + side] = 1.0,
        }
        let mut model = Nearest { weights, points: Vec::new() };
        for class in 0..2 {
            let own = rows.iter().filter(|&&row| data.labels()[row] == Some(class));
            let own = own.take(if pair == Pair::RandomRows { 5 } else { ROWS });
            let mut values: Vec<_> = own.map(|&row| model.project(data.features(), row)).collect();
            if pair != Pair::NearestRow {
                values = vec![values.iter().sum::<f64>() / values.len() as f64];
            }
            model.points.extend(values.into_iter().map(|value| (value, class)));
        }
        Ok(model)
    }
}

impl Model for Nearest {
    fn predict(&self, features: &Features, _: &Context) -> Result<Predictions> {
        let mut scores = Array2::zeros((features.nrows(), 2));
        for row in 0..features.nrows() {
            let value = self.project(features, row);
            let distances =
                self.points.iter().map(|&(point, class)| ((point - value).abs(), class));
            let nearest = distances.min_by(|left, right| left.0.total_cmp(&right.0));
            scores[[row, nearest.map_or(0, |(_, class)| class)]] = 1.0;
        }
        Ok(Predictions::from_scores(scores))
    }
}

/// Rows in order of time, in which each sample has `copies` rows.
fn table(copies: usize, seed: Seed) -> Result<Dataset> {
    let mut rng = seed.rng();
    let labels: Vec<_> = (0..ROWS).map(|_| u8::from(rng.random_bool(MALWARE_SHARE))).collect();
    let features = Array2::from_shape_fn((ROWS, 4), |(row, column)| {
        rng.sample::<f64, _>(StandardNormal) + SHIFTS[column] * f64::from(labels[row])
    });
    let samples: Vec<_> = (0..ROWS).map(|row| row / copies).collect();
    let months = (0..ROWS).map(|row| Period::month(2020, (1 + row * MONTHS / ROWS) as i8));
    Dataset::labelled(features, labels)?
        .select_rows(&samples)
        .with_ids(samples.iter().map(Some))?
        .with_times(months.collect::<Result<Vec<_>>>()?)
}

fn protocols() -> Result<[(&'static str, Protocol); 5]> {
    Ok([
        ("Hold-out", Holdout::default().into()),
        ("k-fold", KFold::default().into()),
        ("Semi-supervised", SemiSupervised { labelled_share: 0.15, repeats: 5 }.into()),
        ("Given split", Split::by(ROWS, |row| row >= ROWS / 2).into()),
        ("Timeline", Timeline { training: "month".parse()?, ..Timeline::default() }.into()),
    ])
}

/// The trials in which the verdict names a winner, and those in which McNemar's p is below 0.05.
fn told_apart(pair: Pair, protocol: &Protocol, trials: usize) -> Result<[usize; 2]> {
    let trial = |number| {
        let context = Context::default().child(&format!("{pair:?}")).nth(number);
        let data = table(if pair == Pair::RepeatedIds { 5 } else { 1 }, context.seed())?;
        let evaluate =
            |side| Evaluator::new(protocol.clone()).evaluate(&Learner(pair, side), &data, &context);
        let gap = Comparison::new(&evaluate(0)?, &evaluate(1)?)?;
        Ok([gap.winner != Winner::Tie, gap.mcnemar.p_value < 0.05].map(usize::from))
    };
    let add = |[winners, tests]: [usize; 2], [winner, test]: [usize; 2]| {
        Ok([winners + winner, tests + test])
    };
    (0..trials).into_par_iter().map(trial).try_reduce(|| [0; 2], add)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let trials: usize = std::env::args().nth(1).map_or(Ok(400), |trials| trials.parse())?;
    println!("Percent of {trials} trials that name a winner (and that have McNemar's p < 0.05)");
    print!("{:<14}", "");
    protocols()?.iter().for_each(|(name, _)| print!("{name:>17}"));
    for pair in Pair::EQUAL.into_iter().chain([Pair::Unequal]) {
        print!("\n{:<14}", format!("{pair:?}"));
        for (_, protocol) in protocols()? {
            let [winners, tests] = told_apart(pair, &protocol, trials)?
                .map(|count| 100.0 * count as f64 / trials as f64);
            print!("{:>17}", format!("{winners:.1} ({tests:.1})"));
        }
    }
    println!();
    Ok(())
}

#[test]
fn equal_models_are_seldom_told_apart_and_unequal_ones_mostly_are() -> Result<()> {
    const TRIALS: usize = 15;
    for (name, protocol) in protocols()? {
        let mut total = [0; 2];
        for pair in Pair::EQUAL {
            let counts = told_apart(pair, &protocol, TRIALS)?;
            assert!(counts.iter().all(|&count| count <= 3), "{name}, {pair:?}: {counts:?}");
            total = [total[0] + counts[0], total[1] + counts[1]];
        }
        // A rate of 5% passes 9 of 90 trials about one time in 70.
        assert!(total.iter().all(|&count| count <= 9), "{name}: {total:?}");
        assert!(told_apart(Pair::Unequal, &protocol, 10)?[0] >= 7, "{name}");
    }
    Ok(())
}
