//! How little a row looks like any training class.

pub(crate) mod axes;
mod centres;

use ndarray::ArrayView1;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use self::axes::Axis;
use crate::{Dataset, Features, Predictions, Result, Row, Seed, ensure};

/// The centres that all classes share. Each class has at least one.
const CENTRES: f64 = 512.0;
/// A class is sampled down to this many rows for each of its centres.
const MOST_ROWS_PER_CENTRE: usize = 32;
/// A small class gets fewer centres, so that they do not just repeat its rows.
const LEAST_ROWS_PER_CENTRE: usize = 4;
/// A centre's coordinates are kept in this many steps from 0 to 1.
const LEVELS: f32 = u8::MAX as f32;

/// Typical rows of each class, against which the novelty of any model's verdicts is measured.
///
/// A row's novelty is `d1 (d1 / d2) / s`. Here `d1` and `d2` are its distances from the nearest centres
/// of the two nearest classes, and `s` is the model's highest score for it. So it is 0 at a centre,
/// and grows as the row lies far from every class, between two, or where the model is unsure.
///
/// The distance is Tanimoto's, `1 - x.c / (x.x + c.c - x.c)`, which is Jaccard's on rows of 0 and 1. It
/// uses up to 512 columns, each weighted by how well it tells the classes apart.
///
/// A fit reads about 16,000 rows at most, and depends on them alone. A new row costs 512 products for
/// each of those columns in which it is above training's least value.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Dataset, Predictions, Prototypes};
///
/// let rows = array![[1., 1., 0., 0.], [1., 0., 0., 0.], [0., 0., 1., 1.], [0., 0., 0., 1.]];
/// let data = Dataset::labelled(rows, ["benign", "benign", "malware", "malware"])?;
/// let prototypes = Prototypes::fit(&data, &[0, 1, 2, 3])?;
///
/// let new = array![[1., 1., 0., 0.], [0., 1., 1., 0.]].into();
/// let said = Predictions::from_scores(array![[0.9, 0.1], [0.9, 0.1]]);
/// let novelty = prototypes.novelty(&new, &said)?;
/// assert!(novelty[1] > 10.0 * novelty[0]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Prototypes {
    /// By ascending column.
    pub(crate) axes: Vec<Axis>,
    /// For each class that has rows, each of its centres, in [`LEVELS`].
    pub(crate) classes: Vec<Vec<Vec<u8>>>,
    /// Each centre's weighted coordinate, axis by axis.
    by_axis: Vec<f32>,
    squared_lengths: Vec<f32>,
}

impl Prototypes {
    /// Finds them among the labelled rows of `data`, in these `columns`.
    pub fn fit(data: &Dataset, columns: &[usize]) -> Result<Self> {
        let is_known = columns.iter().all(|&column| column < data.ncols());
        ensure::well_formed("columns", is_known, "one is past the end of the data set")?;
        let mut members = vec![Vec::new(); data.classes().count()];
        for row in data.labelled_rows().into_iter().filter(|&row| data.weight(row) > 0.0) {
            data.labels()[row].iter().for_each(|&class| members[class].push(row));
        }
        members.retain(|rows| !rows.is_empty());
        ensure::at_least("the number of classes with a labelled row", members.len(), 1)?;

        // By the root of its size, so that a large class does not crowd out the others.
        let root = |rows: &Vec<usize>| (rows.len() as f64).sqrt();
        let total: f64 = members.iter().map(root).sum();
        let sample = |(number, rows): (usize, &Vec<usize>)| {
            let (share, seed) = (root(rows) / total, Seed::default().nth(number));
            let most = rows.len() / LEAST_ROWS_PER_CENTRE;
            let centres = ((CENTRES * share).round() as usize).min(most).max(1);
            let drawn = rows.sample(&mut seed.child("rows").rng(), MOST_ROWS_PER_CENTRE * centres);
            Class {
                rows: drawn.map(|&row| data.features().row(row)).collect(),
                share,
                centres,
                seed,
            }
        };
        let classes: Vec<_> = members.iter().enumerate().map(sample).collect();
        let axes = axes::choose(&classes, columns);
        let centres = classes.par_iter().map(|class| centres::find(class, &axes)).collect();
        Self::new(axes, centres)
    }

    pub(crate) fn new(axes: Vec<Axis>, classes: Vec<Vec<Vec<u8>>>) -> Result<Self> {
        let centres = || classes.iter().flatten();
        let is_sound = axes.is_sorted_by(|left, right| left.column < right.column)
            && axes.iter().all(Axis::is_sound)
            && !classes.is_empty()
            && classes.iter().all(|class| !class.is_empty())
            && centres().all(|centre| centre.len() == axes.len());
        ensure::well_formed("prototypes", is_sound, "their axes and centres do not fit together")?;
        let weighted = |level: u8, axis: &Axis| f32::from(level) / LEVELS * axis.weight;
        let on_axis =
            |(at, axis)| centres().map(move |centre: &Vec<u8>| weighted(centre[at], axis));
        let squared_length = |centre: &Vec<u8>| {
            centre.iter().zip(&axes).map(|(&level, axis)| weighted(level, axis).powi(2)).sum()
        };
        Ok(Self {
            by_axis: axes.iter().enumerate().flat_map(on_axis).collect(),
            squared_lengths: centres().map(squared_length).collect(),
            axes,
            classes,
        })
    }

    /// The novelty of each row, given what a model `said` of them.
    pub fn novelty(&self, features: &Features, said: &Predictions) -> Result<Vec<f64>> {
        ensure::length("predictions, one for each row", features.nrows(), said.labels().len())?;
        let of_row = |row| self.novelty_of(features.row(row), said.scores().row(row));
        Ok((0..features.nrows()).into_par_iter().with_min_len(64).map(of_row).collect())
    }

    /// The novelty of a row to which a model gives these scores. A missing cell counts as typical.
    pub fn novelty_of(&self, row: Row<'_>, scores: ArrayView1<'_, f64>) -> f64 {
        let mut point = Vec::new();
        axes::place(row, &self.axes, &mut point);
        f64::from(self.remoteness(&point))
            / scores.fold(f64::EPSILON, |best, &score| best.max(score))
    }

    /// `d1 (d1 / d2)`, or `d1` if there is only one class.
    fn remoteness(&self, point: &[f32]) -> f32 {
        let mut products = Vec::new();
        let length =
            centres::products(point, &self.by_axis, self.squared_lengths.len(), &mut products);
        let mut distances = (products.iter().zip(&self.squared_lengths))
            .map(|(&product, &other)| centres::distance(product, length, other));
        let (mut first, mut second) = (1.0_f32, 1.0_f32);
        for class in &self.classes {
            let nearest = distances.by_ref().take(class.len()).fold(1.0, f32::min);
            (first, second) = (first.min(nearest), second.min(first.max(nearest)));
        }
        if first > 0.0 { first * first / second } else { 0.0 }
    }
}

/// A sample of one class's rows.
struct Class<'a> {
    rows: Vec<Row<'a>>,
    /// How much it counts among the classes.
    share: f64,
    centres: usize,
    seed: Seed,
}
