//! Why a row got its votes.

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
    /// The strongest single votes, for any class.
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
    /// Of the feature's bins in the tensors that voted, the one that adds most.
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
    /// Explains each row by at most `limit` features and `limit` votes.
    ///
    /// A vote's weight is shared among its tensor's features, by how much more its component
    /// favours the row's bin than the tensor's components do on average.
    pub fn explain(
        &self,
        features: &Features,
        limit: usize,
        context: &Context,
    ) -> Result<Vec<Explanation>> {
        self.read_blocks(features, context, |placed| {
            let rows = (0..placed.features.nrows()).into_par_iter();
            rows.map(|row| explain_row(placed, row, limit)).collect()
        })
    }
}

fn explain_row(placed: &RowBlock<'_>, row: usize, limit: usize) -> Explanation {
    let values = placed.features.row(row);
    let mut voters: Vec<_> = placed.voters(row).collect();
    let mut totals = vec![0.0; placed.model.class_count()];
    voters.iter().for_each(|(.., cluster)| totals[cluster.class] += f64::from(cluster.weight));
    let leader = sole_leader(&totals).0;

    let mut parts = Vec::new();
    for (_, member, cluster) in &voters {
        let sign = if Some(cluster.class) == leader { 1.0 } else { -1.0 };
        let signed = |part: Evidence| Evidence { weight: sign * part.weight, ..part };
        parts.extend(share_out(member, cluster, values).into_iter().map(signed));
    }
    parts.sort_by(|a, b| {
        a.condition.column.cmp(&b.condition.column).then(b.weight.total_cmp(&a.weight))
    });
    let mut evidence: Vec<_> = parts
        .chunk_by(|a, b| a.condition.column == b.condition.column)
        .map(|parts| Evidence { weight: parts.iter().map(|part| part.weight).sum(), ..parts[0] })
        .collect();
    evidence.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let lead = evidence.iter().map(|sum| sum.weight).sum();
    let against =
        evidence.iter().rev().filter(|sum| sum.weight < 0.0).take(limit).copied().collect();
    evidence.retain(|sum| sum.weight > 0.0);
    evidence.truncate(limit);
    evidence.shrink_to_fit();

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
        lead,
        base: 0.0,
        evidence,
        against,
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
