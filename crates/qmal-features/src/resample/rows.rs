//! What all resamplers do with the rows of a data set.

use ndarray::{Array2, ArrayView1};
use qmal_core::{Context, Dataset, Features, Result, ensure};
use qmal_learn::neighbours::{Neighbour, Neighbours};

/// The labelled rows with a weight above 0, by class.
pub(super) struct ClassRows<'a> {
    pub(super) data: &'a Dataset,
    pub(super) labelled: Vec<usize>,
    /// The classes that have rows, of which there are at least two.
    pub(super) classes: Vec<Class<'a>>,
}

pub(super) struct Class<'a> {
    pub(super) number: usize,
    pub(super) name: &'a str,
    pub(super) rows: Vec<usize>,
}

impl<'a> ClassRows<'a> {
    pub(super) fn new(data: &'a Dataset) -> Result<Self> {
        let names = data.classes().names().iter().enumerate();
        let mut classes: Vec<_> =
            names.map(|(number, name)| Class { number, name, rows: Vec::new() }).collect();
        let labelled = data.labelled_rows();
        for &row in &labelled {
            data.labels()[row].iter().for_each(|&class| classes[class].rows.push(row));
        }
        classes.retain(|class| !class.rows.is_empty());
        if classes.len() < 2 {
            data.check_two_classes()?;
        }
        Ok(Self { data, labelled, classes })
    }

    /// For methods that measure distances.
    pub(super) fn of_complete(data: &'a Dataset) -> Result<Self> {
        data.features().check_complete(data.ncols())?;
        Self::new(data)
    }

    /// The first of the classes with the fewest rows.
    pub(super) fn smallest(&self) -> &Class<'a> {
        let fewer = |least: &'_ Class<'_>, next: &'_ Class<'_>| next.rows.len() < least.rows.len();
        self.classes
            .iter()
            .fold(&self.classes[0], |least, next| if fewer(least, next) { next } else { least })
    }

    /// The classes below `ratio` times the largest, each with the rows that it lacks.
    pub(super) fn lacking(
        &self,
        ratio: f64,
        context: &Context,
    ) -> Result<Vec<(&Class<'a>, usize)>> {
        ensure::share("the ratio of the classes", ratio)?;
        let largest = self.classes.iter().map(|class| class.rows.len()).max().unwrap_or(0);
        let target = whole(ratio * largest as f64);
        let lacks =
            self.classes.iter().map(|class| (class, target.saturating_sub(class.rows.len())));
        let lacking: Vec<_> = lacks.filter(|&(_, rows)| rows > 0).collect();

        let rows = self.data.nrows() + lacking.iter().map(|&(_, rows)| rows).sum::<usize>();
        let per_row =
            size_of::<f64>() * self.data.features().stored_count() / self.data.nrows() + 64;
        let what = format_args!("an oversampled table of {rows} rows");
        context.budget().require(what, 2 * rows as u128 * per_row as u128)?;
        Ok(lacking)
    }

    /// The classes above the smallest divided by `ratio`, and that size.
    pub(super) fn exceeding(&self, ratio: f64) -> Result<(Vec<&Class<'a>>, usize)> {
        ensure::share("the ratio of the classes", ratio)?;
        let target = whole(self.smallest().rows.len() as f64 / ratio);
        Ok((self.classes.iter().filter(|class| class.rows.len() > target).collect(), target))
    }

    /// The `k` nearest labelled rows of each of the labelled `rows`.
    pub(super) fn neighbourhoods(
        &self,
        rows: &[usize],
        k: usize,
        notes: &mut Vec<String>,
        context: &Context,
    ) -> Result<Neighbourhoods> {
        let k = lowered(k, self.labelled.len(), "the table", notes)?;
        let mut position_of = vec![0; self.data.nrows()];
        self.labelled.iter().enumerate().for_each(|(position, &row)| position_of[row] = position);
        let asked: Vec<_> = rows.iter().map(|&row| position_of[row]).collect();
        let (labelled, context) =
            &self.data.features().select_rows_within(&self.labelled, context)?;
        let index = Neighbours::new(labelled, context)?;
        let found = index.nearest_others(&asked, k, context)?;
        let mut place_of = vec![usize::MAX; self.data.nrows()];
        rows.iter().enumerate().for_each(|(place, &row)| place_of[row] = place);
        Ok(Neighbourhoods {
            rows: found.map(|&Neighbour { row, .. }| self.labelled[row]),
            place_of,
        })
    }

    /// All rows, in their order, but for the `dropped` ones.
    pub(super) fn others(&self, dropped: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut stays = vec![true; self.data.nrows()];
        dropped.into_iter().for_each(|row| stays[row] = false);
        (0..stays.len()).filter(|&row| stays[row]).collect()
    }

    /// A data set of `features`, whose rows are otherwise those that `sources` names.
    pub(super) fn derived(&self, sources: &[usize], features: Features) -> Result<Dataset> {
        let nothing = Array2::<f64>::zeros((self.data.nrows(), 0)).into();
        let bare = self.data.clone().with_features(nothing, [])?;
        bare.select_rows(sources).with_features(features, self.data.columns())
    }
}

/// The nearest rows of some rows, all numbered as in the data set.
pub(super) struct Neighbourhoods {
    rows: Array2<usize>,
    place_of: Vec<usize>,
}

impl Neighbourhoods {
    /// The neighbours of a row that was asked for, the nearest first.
    pub(super) fn of(&self, row: usize) -> ArrayView1<'_, usize> {
        self.rows.row(self.place_of[row])
    }
}

/// `k`, lowered to `rows - 1` if there are too few rows for that many neighbours.
pub(super) fn lowered(k: usize, rows: usize, what: &str, notes: &mut Vec<String>) -> Result<usize> {
    ensure::at_least("the number of neighbours", k, 1)?;
    if k >= rows {
        notes.push(format!("k lowered from {k} to {}, as {what} has {rows} rows", rows - 1));
    }
    Ok(k.min(rows - 1))
}

/// Rounds down, but not a product such as 0.57 x 100 that is whole but for rounding.
fn whole(rows: f64) -> usize {
    (rows + 1e-9) as usize
}
