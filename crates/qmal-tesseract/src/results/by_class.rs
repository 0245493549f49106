//! The figures of each class.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use qmal_core::Classes;
use qmal_core::metrics::Confusion;
use serde::Serialize;

use super::Run;

/// One class against the rest, on the test rows of all runs together.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClassResult {
    /// Its name.
    pub class: String,
    /// The number of its test rows, per run.
    pub rows: f64,
    /// How many of them came while training lacked the class.
    pub new_rows: f64,
    /// The share of its predictions that were right.
    pub precision: Option<f64>,
    /// The share of its rows that were given it.
    pub recall: Option<f64>,
    /// The harmonic mean of the two.
    pub f1: Option<f64>,
    /// The other class that its rows were given most often.
    pub mistaken_for: Option<String>,
}

impl ClassResult {
    /// By class number.
    pub(super) fn of_each(runs: &[Run], classes: &Classes) -> Vec<Self> {
        let mut confusion = Confusion::empty(classes.count());
        let mut new_rows = vec![0.0; classes.count()];
        let mut mistakes = vec![BTreeMap::<usize, usize>::new(); classes.count()];
        for run in runs {
            for (at, (&truth, &said)) in run.truth.iter().zip(run.predictions.labels()).enumerate()
            {
                run.count(at, &mut confusion);
                new_rows[truth] += f64::from(run.novel[at]);
                if let Some(other) = said.filter(|&said| said != truth) {
                    *mistakes[truth].entry(other).or_default() += 1;
                }
            }
        }
        let outcomes = confusion.outcomes();
        let result = |(class, name): (usize, &String)| {
            let commonest = mistakes[class].iter().min_by_key(|&(_, &rows)| Reverse(rows));
            Self {
                class: name.clone(),
                rows: outcomes[class].support() as f64 / runs.len() as f64,
                new_rows: new_rows[class] / runs.len() as f64,
                precision: outcomes[class].precision(),
                recall: outcomes[class].recall(),
                f1: outcomes[class].f1(),
                mistaken_for: commonest.map(|(&other, _)| classes.names()[other].clone()),
            }
        };
        classes.names().iter().enumerate().map(result).collect()
    }
}
