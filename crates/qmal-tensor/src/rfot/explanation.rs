//! Why a row got its votes.

use std::collections::BTreeMap;

use ndarray::ArrayView2;
use qmal_core::{Context, Features, Result, Row};
use rayon::prelude::*;
use serde::Serialize;

use super::abstention::sole_leader;
use super::clusters::Cluster;
use super::layout::Entry;
use super::member::Member;
use super::model::RowBlock;
use super::{RfotModel, Span};

/// The parts of this many rows' votes are held at once.
const ROWS_AT_ONCE: usize = 256;

/// The features and bins behind one row's votes, from [`RfotModel::explain`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The class with most votes unless two tie, even if it scores too little to be answered.
    pub leader: Option<usize>,
    /// Its votes less those for all others: `base` plus the weights of all the features.
    pub lead: f64,
    /// The part of that lead which every row has.
    pub base: f64,
    /// The features that speak for that class, the strongest first.
    pub evidence: Vec<Evidence>,
    /// The features that speak against it, the strongest first.
    pub against: Vec<Evidence>,
    /// The strongest votes of single clusters, for any class. Wide tensors have no clusters.
    pub votes: Vec<Vote>,
}

/// A bin of one feature that a row is in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Condition {
    /// The feature's position.
    pub column: usize,
    /// The bin, in the feature's units.
    pub bin: Span,
}

/// What one feature adds to the leading class's lead.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// Of the feature's bins in the tensors that voted, the one that weighs most. It has no
    /// bounds if only trees use the feature.
    pub condition: Condition,
    /// Its part of the votes for that class, less its part of the votes for others.
    pub weight: f64,
}

/// The vote of one cluster.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Vote {
    /// The tensor's position in the model.
    pub tensor: usize,
    /// The component whose loadings were clustered.
    pub component: usize,
    /// The class voted for.
    pub class: usize,
    /// How much the vote counts.
    pub weight: f64,
    /// The number of labelled rows in the cluster.
    pub labelled_rows: usize,
    /// The weighted share of them that are of the class.
    pub purity: f64,
    /// The row's bin in each feature of the tensor, the most important first.
    pub conditions: Vec<Condition>,
}

impl RfotModel {
    /// Explains each row by at most `limit` features for its leading class, as many against, and as
    /// many votes.
    ///
    /// A wide tensor's votes are compared with those on a mean row, and the difference is shared among
    /// its cuts by how each moves the loadings. The trees give their exact Shapley values. A cluster's
    /// vote is shared among its tensor's features, by how much more its component favours the row's
    /// bin than the tensor's components do on average.
    pub fn explain(
        &self,
        features: &Features,
        limit: usize,
        context: &Context,
    ) -> Result<Vec<Explanation>> {
        self.read_blocks(features, context, |placed| {
            let votes = placed.votes(context)?;
            let leaders = votes.chunks(self.class_count()).map(|votes| sole_leader(votes).0);
            let mut rows: Vec<_> = leaders.zip(0..).collect();
            rows.sort_unstable();
            let mut all = Vec::new();
            let by_leader = rows.chunk_by(|left, right| left.0 == right.0);
            for chunk in by_leader.flat_map(|rows| rows.chunks(ROWS_AT_ONCE)) {
                let (leader, rows) = (chunk[0].0, Vec::from_iter(chunk.iter().map(|pair| pair.1)));
                let features = placed.features.select_rows(&rows);
                let mut parts = vec![Parts::default(); rows.len()];
                for grove in self.groves() {
                    grove.take_apart(&features, leader, &mut parts, context)?;
                }
                let explain = |(row, parts)| (row, explain_row(placed, row, leader, parts, limit));
                all.par_extend(rows.into_par_iter().zip(parts).map(explain));
            }
            all.sort_unstable_by_key(|&(row, _)| row);
            Ok(all.into_iter().map(|(_, explanation)| explanation).collect())
        })
    }
}

/// The parts of one row's lead, summed by feature.
#[derive(Clone, Default)]
pub(super) struct Parts {
    pub(super) base: f64,
    /// Each feature's sum, and the size of the part whose bin it shows.
    by_column: BTreeMap<usize, (Evidence, f64)>,
}

impl Parts {
    pub(super) fn add(&mut self, part: Evidence) {
        let new = (Evidence { weight: 0.0, ..part }, 0.0);
        let (sum, size) = self.by_column.entry(part.condition.column).or_insert(new);
        sum.weight += part.weight;
        if part.condition.bin != Span::default() && part.weight.abs() > *size {
            (sum.condition, *size) = (part.condition, part.weight.abs());
        }
    }

    /// At most `limit` of the sums that have this sign, the largest first.
    fn strongest(&self, sign: f64, limit: usize) -> Vec<Evidence> {
        let sums = self.by_column.values().map(|&(sum, _)| sum);
        let mut sums: Vec<_> = sums.filter(|sum| sign * sum.weight > 0.0).collect();
        sums.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
        sums.truncate(limit);
        sums.shrink_to_fit();
        sums
    }
}

/// How a vote for `class` counts in the lead.
pub(super) fn sign(class: usize, leader: Option<usize>) -> f64 {
    if Some(class) == leader { 1.0 } else { -1.0 }
}

/// Adds the votes of a row's clusters to the `parts` that the wide tensors gave.
fn explain_row(
    placed: &RowBlock<'_>,
    row: usize,
    leader: Option<usize>,
    mut parts: Parts,
    limit: usize,
) -> Explanation {
    let values = placed.features.row(row);
    let mut voters: Vec<_> = placed.voters(row).collect();
    for (_, member, cluster) in &voters {
        for part in share_out(member, cluster, values) {
            parts.add(Evidence { weight: sign(cluster.class, leader) * part.weight, ..part });
        }
    }

    voters.sort_by(|(.., a), (.., b)| b.weight.total_cmp(&a.weight));
    let vote = |&(tensor, member, cluster): &(usize, &Member, &Cluster)| {
        let mut parts = share_out(member, cluster, values);
        parts.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        Vote {
            tensor,
            component: cluster.component,
            class: cluster.class,
            weight: cluster.weight.into(),
            labelled_rows: cluster.labelled_rows,
            purity: cluster.purity.into(),
            conditions: parts.iter().map(|part| part.condition).collect(),
        }
    };
    Explanation {
        leader,
        lead: parts.by_column.values().fold(parts.base, |lead, (sum, _)| lead + sum.weight),
        base: parts.base,
        evidence: parts.strongest(1.0, limit),
        against: parts.strongest(-1.0, limit),
        votes: voters.iter().take(limit).map(vote).collect(),
    }
}

/// A vote's weight, shared among the modes and the entry. The entry gets the mean of the modes'
/// shares.
fn share_out(member: &Member, cluster: &Cluster, row: Row<'_>) -> Vec<Evidence> {
    let mut parts = Vec::with_capacity(member.factors.len() + 1);
    for (bins, factor) in member.layout.modes.iter().zip(&member.factors) {
        let bin = bins.of_row(row);
        let condition = Condition { column: bins.column, bin: bins.span(bin) };
        parts.push(Evidence {
            condition,
            weight: preference(factor.view(), bin, cluster.component),
        });
    }
    let mean = parts.iter().map(|part| part.weight).sum::<f64>() / parts.len() as f64;
    let bin = match &member.layout.entry {
        Entry::Bin(bins) => bins.span(bins.of_row(row)),
        Entry::Value { .. } => Span::default(),
    };
    parts.push(Evidence {
        condition: Condition { column: member.layout.entry.column(), bin },
        weight: mean,
    });
    let scale = f64::from(cluster.weight) / (mean * parts.len() as f64);
    parts.iter_mut().for_each(|part| part.weight *= scale);
    parts
}

/// By how much a component's entry for a bin exceeds the mean of all components', and at least a
/// tiny positive number, so that a component with no preference shares its vote evenly.
fn preference(factor: ArrayView2<'_, f32>, bin: usize, component: usize) -> f64 {
    let entries = factor.row(bin);
    let mean = entries.fold(0.0, |sum, entry| sum + entry.abs()) / entries.len() as f32;
    f64::from(entries[component].abs() - mean).max(1e-6)
}
