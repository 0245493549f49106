//! What a column may give away, and from which figure it counts as doing so.

use std::cmp::Reverse;
use std::sync::OnceLock;

use foldhash::HashSet;
use qmal_runtime::Seed;
use rand::seq::{IndexedRandom, SliceRandom};

use super::column::{FOLDS, SortedColumn};
use crate::Dataset;
use crate::labels::says_goodware;
use crate::split::Together;

const SUSPECT_FROM: f64 = 0.9;
const LEAK_FROM: f64 = 0.99;
/// A strong measurement gains a little from any further test, though it is no copy of the label.
/// So those tests refuse it only if it is all but exact.
const EXACT_FROM: f64 = 0.9995;

/// In a smaller table or class, honest columns separate the classes by chance.
const LEAST_ROWS: usize = 200;
const LEAST_CLASS_ROWS: usize = 5;
const MOST_CLASSES: usize = 32;

/// The sample has at least this many rows of the two largest classes, which puts `SCREEN_FROM` five
/// standard errors below a suspect. It has fewer of the classes that count less.
const SCREEN_ROWS: usize = 200;
const LEAST_SCREEN_ROWS: usize = 16;
const SCREEN_FROM: f64 = 0.8;
/// How often neighbouring cells of the sample may differ in class, as a share of what chance gives,
/// for a column that may be a leak (those have about 0.15) or a suspect in some order.
const LEAK_CHANGES: f64 = 0.35;
const SUSPECT_CHANGES: f64 = 0.6;

/// An audit is a fact about the data, so it does not follow the user's seed.
const SEED: u64 = 0;

/// Classes that a column may tell apart: those of the label, or goodware and all the others.
pub(super) struct Target<'a> {
    data: &'a Dataset,
    /// The name of the goodware class, if the other classes are merged.
    pub goodware: Option<String>,
    /// The rows of each class, the largest class first.
    classes: Vec<Vec<usize>>,
    /// The `(row, class)` pairs on which columns are screened, in random order.
    sample: Vec<(usize, usize)>,
    /// A number for each of those, which copies share.
    sample_copies: Vec<usize>,
    /// By row. Few columns pass the screen, so most audits never need it.
    folds: OnceLock<Vec<usize>>,
}

impl<'a> Target<'a> {
    /// The label, and then goodware against the families if there are any. None, if rows are few.
    pub(super) fn all_of(data: &'a Dataset) -> Vec<Self> {
        let (labelled, names) = (data.labelled_rows(), data.classes().names());
        let mut classes = vec![Vec::new(); names.len()];
        for &row in &labelled {
            data.labels()[row].inspect(|&class| classes[class].push(row));
        }
        let goodware = goodware_classes(names, &classes);
        let Some(label) = Self::new(data, classes, None).filter(|_| labelled.len() >= LEAST_ROWS)
        else {
            return Vec::new();
        };
        let merged = goodware.first().and_then(|&first| {
            let is_goodware =
                |&row: &usize| goodware.iter().any(|&class| data.labels()[row] == Some(class));
            let sides: [Vec<_>; 2] = labelled.into_iter().partition(is_goodware).into();
            Self::new(data, sides.into(), Some(names[first].clone()))
        });
        [label].into_iter().chain(merged).collect()
    }

    fn new(
        data: &'a Dataset,
        mut classes: Vec<Vec<usize>>,
        goodware: Option<String>,
    ) -> Option<Self> {
        classes.retain(|rows| rows.len() >= LEAST_CLASS_ROWS);
        classes.sort_by_key(|rows| Reverse(rows.len()));
        classes.truncate(MOST_CLASSES);
        let (second_size, mut rng) = (classes.get(1)?.len(), Seed::new(SEED).rng());
        let mut sample = Vec::new();
        for (class, rows) in classes.iter().enumerate() {
            // Of n rows whose codes each occur twice, 4 sqrt(n) hold about eight pairs.
            let most = SCREEN_ROWS.max(4 * rows.len().isqrt());
            let wanted = (most * rows.len() / second_size).clamp(LEAST_SCREEN_ROWS, most);
            sample.extend(rows.sample(&mut rng, wanted).map(|&row| (row, class)));
        }
        sample.shuffle(&mut rng);
        let rows: Vec<_> = sample.iter().map(|&(row, _)| row).collect();
        let sample_copies = Together::Copies.of(&data.select_rows(&rows)).unwrap_or(rows);
        Some(Self { data, goodware, classes, sample, sample_copies, folds: OnceLock::new() })
    }

    /// Marks the features that are not 0 in a third of some class. In any other the classes mostly
    /// tie, which rules out nearly all of a sparse table.
    pub(super) fn mark_common_features(&self, is_common: &mut [bool]) {
        let mut counts: Vec<u32> = qmal_runtime::zeros_to_fill(is_common.len());
        for class in 0..self.classes.len() {
            let rows = self.sample.iter().filter(|pair| pair.1 == class).map(|pair| pair.0);
            let size = rows.clone().count();
            counts.fill(0);
            for (feature, _) in rows.flat_map(|row| self.data.features().row(row).non_zeros()) {
                counts[feature] += 1;
                is_common[feature] |= 3 * counts[feature] as usize > size;
            }
        }
    }

    /// A suspect's ROC-AUC, and whether it is a leak.
    pub(super) fn judge(
        &self,
        value_of: &dyn Fn(usize) -> f64,
        is_categorical: bool,
    ) -> Option<(f64, bool)> {
        let sizes: Vec<_> = self.classes.iter().map(Vec::len).collect();
        let in_order = |column: &SortedColumn| match is_categorical {
            true => 0.5,
            false => column.roc_auc_in_order(&sizes),
        };
        let cells = self.sample.iter().enumerate();
        let sample = SortedColumn::new(cells.map(|(at, &(row, class))| (value_of(row), class, at)));
        let most = if is_categorical { SUSPECT_CHANGES } else { LEAK_CHANGES };
        let may_be_codes = sample.has_like_neighbours(&self.sample_copies, sizes.len(), most);
        if !may_be_codes && in_order(&sample) < SCREEN_FROM {
            return None;
        }

        let cells = self.classes.iter().enumerate();
        let column =
            SortedColumn::new(cells.flat_map(|(class, rows)| {
                rows.iter().map(move |&row| (value_of(row), class, row))
            }));
        let (ordered, is_label) = (in_order(&column), self.goodware.is_none());
        if is_label && ordered >= LEAK_FROM {
            return Some((ordered, true));
        }
        // Two values have no other order.
        let is_flag = !is_categorical && column.distinct_values() <= 2;
        let mut best = ordered;
        if may_be_codes && !is_flag {
            let folds = self.folds();
            best = best.max(column.roc_auc_in_any_order(1, folds, sizes.len()));
            if !is_categorical {
                let range_rows = sizes.iter().sum::<usize>().min(4 * sizes[1]).isqrt() / 2;
                best = best.max(column.roc_auc_in_any_order(range_rows, folds, sizes.len()));
            }
        }
        let is_strong_measurement = !is_flag && ordered >= SUSPECT_FROM;
        if best >= if is_strong_measurement { EXACT_FROM } else { LEAK_FROM } {
            return Some((best, true));
        }
        // Many honest counts reach 0.9 in some order, where samples have near copies.
        let figure = if is_categorical { best } else { ordered };
        (figure >= if is_label { SUSPECT_FROM } else { LEAK_FROM }).then_some((figure, false))
    }

    /// Each row's fold. Rows that a model could recognise from each other share one.
    fn folds(&self) -> &[usize] {
        // Dealt outside `get_or_init`, which could deadlock if rayon judged another column meanwhile.
        self.folds.get().unwrap_or_else(|| {
            let folds = self.deal_folds();
            self.folds.get_or_init(|| folds)
        })
    }

    fn deal_folds(&self) -> Vec<usize> {
        // A class that is one group, as goodware is among families, could never be predicted.
        let has_enough = |sets: &Vec<usize>| {
            let count =
                |rows: &[usize]| HashSet::from_iter(rows.iter().map(|&row| sets[row])).len();
            self.classes.iter().all(|rows| count(rows) >= LEAST_CLASS_ROWS)
        };
        let grouped = self.data.groups().and_then(|_| Together::GroupsAndCopies.of(self.data));
        let sets = (grouped.filter(has_enough).or_else(|| Together::Copies.of(self.data)))
            .unwrap_or_else(|| (0..self.data.nrows()).collect());

        let (mut fold_of_set, mut rng) = (vec![None; sets.len()], Seed::new(SEED).rng());
        for mut rows in self.classes.iter().cloned() {
            rows.shuffle(&mut rng);
            let mut turns = (0..FOLDS).cycle();
            for row in rows {
                fold_of_set[sets[row]] = fold_of_set[sets[row]].or_else(|| turns.next());
            }
        }
        sets.iter().map(|&set| fold_of_set[set].unwrap_or(0)).collect()
    }
}

/// Among three classes or more, those whose names say that they are goodware. Without such a name it
/// is the largest class, if that has a third of the rows and half as many again as the next.
fn goodware_classes(names: &[String], classes: &[Vec<usize>]) -> Vec<usize> {
    let mut present: Vec<_> =
        (0..names.len()).filter(|&class| !classes[class].is_empty()).collect();
    present.sort_by_key(|&class| Reverse(classes[class].len()));
    let [largest, next, _, ..] = present[..] else { return Vec::new() };
    present.retain(|&class| says_goodware(&names[class]));
    let (size, rows) = (classes[largest].len(), classes.iter().map(Vec::len).sum::<usize>());
    if present.is_empty() && 3 * size >= rows && 2 * size >= 3 * classes[next].len() {
        present.push(largest);
    }
    present
}
