//! The fitted forest.

use ndarray::{Array2, ArrayViewMut1};
use qmal_core::{Context, Diagnostics, Error, Features, Model, Predictions, Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::abstention::{answer, lead};
use super::clusters::Cluster;
use super::columns::Columns;
use super::member::{Member, Membership};
use super::wide::{WideGrove, wants_columns};

/// The most pairs of a row and a tensor whose cells are held at a time, at four bytes each.
const PLACED_AT_ONCE: usize = 1 << 25;
/// The rows of a block of wide tensors, whose columns stay in the cache while the tensors take turns.
const BLOCK_ROWS: usize = 2048;
/// So many such blocks for each thread are started together, so that few threads wait for the last.
const BLOCKS_PER_THREAD: usize = 16;
/// The rows whose votes one thread counts at a time.
const COUNTED_AT_ONCE: usize = 256;
/// The odds that [`Voting::Weighted`] gives a class that leads all the others by 1.
const ODDS_OF_A_FULL_LEAD: f64 = 9.0;

/// A fitted [`Rfot`](super::Rfot): the bins, factors and votes of each tensor.
///
/// It holds no training row. A new row gets its loadings from the kept factors, so its answer does
/// not depend on the rows beside it. Prediction costs O(rows x tensors x order x rank).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Forest")]
pub struct RfotModel(Forest);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Forest {
    pub(crate) columns: usize,
    pub(crate) voting: Voting,
    /// For each class, the least score with which it is answered, if it ever is.
    pub(crate) thresholds: Vec<Option<f64>>,
    /// The votes by which an answered class must lead the next, if there is such a limit.
    pub(crate) least_lead: Option<f64>,
    /// The tensors whose loadings are clustered.
    pub(crate) tensors: Vec<Member>,
    pub(crate) groves: Vec<WideGrove>,
}

/// What one grove adds to a forest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Voters {
    pub(super) tensors: Vec<Member>,
    pub(super) groves: Vec<WideGrove>,
}

/// How votes become scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Voting {
    /// The softmax of the votes, scaled so that a class that leads all others by 1 scores 0.9.
    Weighted,
    /// A class scores `(its votes + 1) / (all votes + classes)`.
    Equal,
}

impl TryFrom<Forest> for RfotModel {
    type Error = Error;

    fn try_from(forest: Forest) -> Result<Self> {
        let classes = forest.thresholds.len();
        ensure::at_least("the number of classes", classes, 2)?;
        forest.tensors.iter().try_for_each(|member| member.check(forest.columns, classes))?;
        forest.groves.iter().try_for_each(|grove| grove.check(forest.columns, classes))?;
        ensure::non_negative("the least lead", forest.least_lead.unwrap_or_default())?;
        Ok(Self(forest))
    }
}

/// Some consecutive rows, with their clusters in every tensor.
pub(super) struct RowBlock<'a> {
    pub(super) model: &'a RfotModel,
    pub(super) features: &'a Features,
    /// The same by columns, if that serves any tensor.
    table: Option<&'a Columns>,
    memberships: Vec<Membership>,
}

impl<'a> RowBlock<'a> {
    /// The clusters that a row is in, each with the number of its tensor and the tensor.
    pub(super) fn voters(
        &self,
        row: usize,
    ) -> impl Iterator<Item = (usize, &'a Member, &'a Cluster)> {
        let tensors = self.model.0.tensors.iter().zip(&self.memberships).enumerate();
        tensors.flat_map(move |(number, (member, membership))| {
            membership.of_row(row).iter().map(move |&at| (number, member, &member.clusters[at]))
        })
    }

    /// The votes of all the rows, one after another.
    pub(super) fn votes(&self, context: &Context) -> Result<Vec<f64>> {
        let classes = self.model.class_count();
        let mut all = vec![0.0; self.features.nrows() * classes];
        all.par_chunks_mut(COUNTED_AT_ONCE * classes).enumerate().for_each(|(chunk, part)| {
            // A tensor at a time, so that its clusters stay in the cache.
            for (member, membership) in self.model.0.tensors.iter().zip(&self.memberships) {
                for (row, votes) in (chunk * COUNTED_AT_ONCE..).zip(part.chunks_mut(classes)) {
                    for cluster in membership.of_row(row).iter().map(|&at| &member.clusters[at]) {
                        votes[cluster.class] += f64::from(cluster.weight);
                    }
                }
            }
        });
        for grove in self.model.groves() {
            grove.add_votes(self.features, self.table, &mut all, context)?;
        }
        Ok(all)
    }
}

impl RfotModel {
    /// A forest with no voter and no threshold.
    pub(super) fn empty(voting: Voting, columns: usize, classes: usize) -> Self {
        let (thresholds, tensors, groves) = (vec![Some(0.0); classes], Vec::new(), Vec::new());
        Self(Forest { columns, voting, thresholds, least_lead: None, tensors, groves })
    }

    /// Adds voters, which must suit this forest's table.
    pub(super) fn with_voters(mut self, Voters { tensors, groves }: Voters) -> Result<Self> {
        let (columns, classes) = (self.0.columns, self.class_count());
        tensors.iter().try_for_each(|member| member.check(columns, classes))?;
        groves.iter().try_for_each(|grove| grove.check(columns, classes))?;
        self.0.tensors.extend(tensors);
        self.0.groves.extend(groves);
        Ok(self)
    }

    pub(super) fn with_limits(self, thresholds: Vec<Option<f64>>, least_lead: Option<f64>) -> Self {
        Self(Forest { thresholds, least_lead, ..self.0 })
    }

    /// For each class, the least score with which it is answered, or `None` if no score was enough
    /// for the target precision.
    pub fn thresholds(&self) -> &[Option<f64>] {
        &self.0.thresholds
    }

    pub(super) fn groves(&self) -> &[WideGrove] {
        &self.0.groves
    }

    pub(super) fn class_count(&self) -> usize {
        self.0.thresholds.len()
    }

    /// The summed weight of each row's votes for each class.
    pub(super) fn votes(&self, features: &Features, context: &Context) -> Result<Array2<f64>> {
        let shape = (features.nrows(), self.class_count());
        let bytes = shape.0 as u128 * (shape.1 * size_of::<f64>()) as u128;
        context.budget().require("the scores", bytes)?;
        let votes = self.read_blocks(features, context, |placed| placed.votes(context))?;
        Array2::from_shape_vec(shape, votes).map_err(Error::other)
    }

    pub(super) fn verdicts(&self, mut votes: Array2<f64>) -> Result<Predictions> {
        let labels =
            votes.outer_iter_mut().into_par_iter().with_min_len(BLOCK_ROWS).map(|mut row| {
                let is_clear = self.0.least_lead.is_none_or(|least| lead(row.view()) >= least);
                self.score(row.view_mut());
                answer(row.view(), self.thresholds()).filter(|_| is_clear)
            });
        Predictions::new(labels.collect(), votes)
    }

    /// Turns a row's votes into its scores.
    fn score(&self, mut votes: ArrayViewMut1<'_, f64>) {
        match self.0.voting {
            Voting::Equal => votes += 1.0,
            Voting::Weighted => {
                let odds = ODDS_OF_A_FULL_LEAD * (votes.len() - 1) as f64;
                let most = votes.fold(0.0, |most, vote| vote.max(most));
                votes.mapv_inplace(|vote| odds.powf(vote - most));
            }
        }
        votes /= votes.sum();
    }

    /// Finds the rows' clusters block by block, in bounded memory, and joins what `read` makes of
    /// each block.
    pub(super) fn read_blocks<T: Send>(
        &self,
        features: &Features,
        context: &Context,
        read: impl Fn(&RowBlock<'_>) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        features.check_complete(self.0.columns)?;
        let (rows, tensors) = (features.nrows(), self.0.tensors.len());
        let pairs = PLACED_AT_ONCE.min(context.budget().as_bytes() / 16);
        // Clustered tensors work on distinct cells, and so gain from large blocks.
        let block = pairs.checked_div(tensors).unwrap_or(BLOCK_ROWS).max(1);
        let task = context.task("rfot: votes", rows.div_ceil(block) * (tensors + 1));
        let read_block = |first: usize| {
            let numbers: Vec<_> = (first..rows.min(first + block)).collect();
            let features = &features.select_rows(&numbers);
            let table = (tensors > 0 || wants_columns(features))
                .then(|| Columns::new(features.clone(), context))
                .transpose()?;
            let place = |table| {
                let place = |member: &Member| {
                    task.advance(1)?;
                    member.membership(table, context)
                };
                self.0.tensors.par_iter().map(place).collect::<Result<Vec<_>>>()
            };
            let memberships = table.as_ref().map(place).transpose()?.unwrap_or_default();
            task.advance(1)?;
            read(&RowBlock { model: self, features, table: table.as_ref(), memberships })
        };
        let firsts: Vec<_> = (0..rows).step_by(block).collect();
        let at_once =
            if tensors == 0 { BLOCKS_PER_THREAD * rayon::current_num_threads() } else { 1 };
        let mut all = Vec::new();
        for firsts in firsts.chunks(at_once) {
            let blocks: Result<Vec<_>> = firsts.par_iter().copied().map(read_block).collect();
            all.extend(blocks?.into_iter().flatten());
        }
        Ok(all)
    }
}

impl Model for RfotModel {
    fn predict(&self, features: &Features, context: &Context) -> Result<Predictions> {
        self.verdicts(self.votes(features, context)?)
    }

    fn diagnostics(&self) -> Diagnostics {
        let Forest { tensors, groves, thresholds, least_lead, .. } = &self.0;
        let clusters: usize = tensors.iter().map(|member| member.clusters.len()).sum();
        let wide = groves.iter().flat_map(|grove| &grove.tensors);
        let least_scores: Vec<_> = thresholds.iter().map(|least| least.unwrap_or(1.0)).collect();
        Diagnostics::default()
            .with("voting_tensors", tensors.len() + wide.clone().count())
            .with("voting_clusters", clusters)
            .with("voting_components", wide.map(|tensor| tensor.base.len()).sum::<usize>())
            .with("least_lead", least_lead.unwrap_or_default())
            .with("least_scores", least_scores)
            .with(
                "classes_never_answered",
                thresholds.iter().filter(|least| least.is_none()).count(),
            )
    }
}
