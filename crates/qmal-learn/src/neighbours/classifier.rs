//! The k-nearest-neighbour classifier.

use ndarray::Array2;
use qmal_core::{
    Classifier, Context, Dataset, Diagnostics, DistinctRows, Error, Features, Model, Predictions,
    Result, Supervised, ensure,
};
use serde::{Deserialize, Serialize};

use super::{Neighbour, Points};
use crate::scores::{MAX_CLASSES, tabulate};

/// The values of k among which tuning chooses, the smoothest first.
const K_CANDIDATES: [usize; 6] = [25, 15, 9, 5, 3, 1];
const LARGEST_WEIGHT: f64 = 1e100;

/// A vote among the k nearest training rows, by Euclidean distance.
///
/// A row of weight 2 counts as two rows. Equal rows vote together, in proportion to their classes'
/// weights, and at most k distinct rows vote. A class scores its share of the vote. A fit only merges
/// equal rows; a prediction costs one [search](super::Neighbours).
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Classifier, Context, Dataset, Model};
/// use qmal_learn::neighbours::Knn;
///
/// let data = Dataset::labelled(array![[0.0], [1.0], [2.0], [9.0]], [0, 1, 1, 0])?;
/// let context = Context::default();
/// let model = Knn { k: Some(3) }.fit(&data, &context)?;
/// assert_eq!(model.predict(&array![[0.0]].into(), &context)?.labels(), [Some(1)]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Knn {
    /// The number of rows that vote. `None` is 5, and open to tuning from 25 down to 1.
    pub k: Option<usize>,
}

impl Knn {
    fn k_or_usual(self) -> usize {
        self.k.unwrap_or(5)
    }
}

impl Classifier for Knn {
    type Model = KnnModel;

    fn name(&self) -> String {
        "knn".into()
    }

    fn check(&self, _: &Dataset, _: &Context) -> Result<()> {
        ensure::at_least("k", self.k_or_usual(), 1)
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<KnnModel> {
        self.check(data, context)?;
        let (data, context) = Supervised::merged(data, context)?;
        let DistinctRows { first, group_of } = data.features.distinct_rows();
        let mut votes = vec![Vec::new(); first.len()];
        for (row, point) in group_of.into_iter().enumerate() {
            votes[point].push((data.labels[row], data.weights[row]));
        }
        let (rows, context) = data.features.select_rows_within(&first, &context)?;
        let (k, class_count) = (self.k_or_usual(), data.class_count);
        KnnModel::new(Voters { k, class_count, rows, votes }, &context)
    }

    fn candidates(&self, _data: &Dataset) -> Vec<Self> {
        let values = self.k.map_or(K_CANDIDATES.to_vec(), |k| vec![k]);
        values.into_iter().map(|k| Self { k: Some(k) }).collect()
    }

    /// All candidates share the search for the largest k.
    fn predict_grid(
        candidates: &[Self],
        training: &Dataset,
        validation: &Features,
        context: &Context,
    ) -> Result<Vec<Predictions>> {
        candidates.iter().try_for_each(|candidate| candidate.check(training, context))?;
        let values = candidates.iter().map(|candidate| candidate.k_or_usual());
        let model = Self { k: values.clone().max() }.fit(training, context)?;
        let found = model.points.nearest(validation, model.voters.k, context)?;
        values.map(|k| model.vote(&found, k, context)).collect()
    }
}

/// A fitted [`Knn`]: the distinct training rows, with the weight of each class at each.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Voters", into = "Voters")]
pub struct KnnModel {
    voters: Voters,
    points: Points,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Voters {
    pub(crate) k: usize,
    pub(crate) class_count: usize,
    pub(crate) rows: Features,
    pub(crate) votes: Vec<Vec<(usize, f64)>>,
}

impl KnnModel {
    fn new(voters: Voters, context: &Context) -> Result<Self> {
        let holds = |invariant, reason| ensure::well_formed("neighbour model", invariant, reason);
        let Voters { k, class_count, rows, votes } = &voters;
        ensure::at_least("k", *k, 1)?;
        ensure::length("lists of votes", rows.nrows(), votes.len())?;
        rows.check_complete(rows.ncols())?;
        holds(!votes.is_empty() && *class_count <= MAX_CLASSES, "no rows, or too many classes")?;
        let counts = |&(class, weight): &(usize, f64)| {
            class < *class_count && (LARGEST_WEIGHT.recip()..=LARGEST_WEIGHT).contains(&weight)
        };
        let all_count = votes.iter().all(|votes| !votes.is_empty() && votes.iter().all(counts));
        holds(all_count, "a row needs a known class, and a weight from 1e-100 to 1e100")?;
        Ok(Self { points: Points::new(rows.clone(), context)?, voters })
    }

    fn vote(&self, found: &Array2<Neighbour>, k: usize, context: &Context) -> Result<Predictions> {
        tabulate(found.nrows(), self.voters.class_count, context, |query, scores| {
            let mut wanted = k as f64;
            for neighbour in found.row(query).iter().take(k) {
                let votes = &self.voters.votes[neighbour.row];
                let total: f64 = votes.iter().map(|vote| vote.1).sum();
                let taken = total.min(wanted);
                votes.iter().for_each(|&(class, weight)| scores[class] += weight / total * taken);
                wanted -= taken;
            }
        })
    }
}

impl Model for KnnModel {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        let k = self.voters.k;
        self.vote(&self.points.nearest(features, k, context)?, k, context)
    }

    fn bytes(&self) -> usize {
        self.points.bytes()
    }

    fn diagnostics(&self) -> Diagnostics {
        let Voters { k, rows, .. } = &self.voters;
        Diagnostics::default().with("k", *k).with("distinct_rows", rows.nrows())
    }
}

impl PartialEq for KnnModel {
    fn eq(&self, other: &Self) -> bool {
        self.voters == other.voters
    }
}

impl From<KnnModel> for Voters {
    fn from(model: KnnModel) -> Self {
        model.voters
    }
}

impl TryFrom<Voters> for KnnModel {
    type Error = Error;

    fn try_from(voters: Voters) -> Result<Self> {
        Self::new(voters, &Context::default())
    }
}
