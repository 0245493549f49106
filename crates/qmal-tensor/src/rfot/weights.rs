//! How much each cluster's vote counts.
//!
//! The weights `w >= 0` minimise `|w|^2 + sum of cost x max(0, 1 - lead)^2`, over each labelled row
//! and each class that is not its own, where `lead` is the row's votes for its own class less those
//! for the other. So clusters that repeat one another share one vote, and a cluster that corrects
//! the others gains. The dual has a multiplier for each such pair, and is solved one at a time.

use qmal_core::{Context, Result};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::columns::Columns;
use super::labelled::{LabelledRow, LabelledRows};
use super::member::Member;

/// The labelled rows that the weights are fitted to.
const SAMPLE: usize = 20_000;
/// The inverse of a row's cost, as a share of the mean number of votes on a row.
const REGULARISATION: f64 = 0.1;
/// The passes over the rows.
const PASSES: usize = 20;

/// Sets the weight of every cluster of a grove that has this `share` of the forest's tensors.
pub(super) fn fit_weights(
    members: &mut [Member],
    share: f64,
    known: &LabelledRows,
    table: &Columns,
    context: &Context,
) -> Result<()> {
    let (known, sample) = known.sample(SAMPLE, table, &context.child("sample"))?;
    let mut rows = voters_of_rows(members, &known, &sample, context)?;
    let mean_votes =
        rows.iter().map(|row| row.voters.len()).sum::<usize>() as f64 / rows.len() as f64;
    let clusters = members.iter().flat_map(|member| &member.clusters);
    let mut dual = Dual {
        voters: clusters.map(|cluster| (cluster.class, 0.0)).collect(),
        softness: REGULARISATION * mean_votes.max(1.0),
        classes: vec![ClassVotes::default(); known.classes],
    };

    let mut rng = context.seed().rng();
    for _ in 0..PASSES {
        context.check_cancelled()?;
        rows.shuffle(&mut rng);
        rows.iter_mut().for_each(|row| dual.improve(row));
    }
    let clusters = members.iter_mut().flat_map(|member| &mut member.clusters);
    clusters
        .zip(dual.voters)
        .for_each(|(cluster, (_, sum))| cluster.weight = (share * sum.max(0.0)) as f32);
    Ok(())
}

/// A labelled row, the forest's clusters that it is in, and its multiplier for each class.
struct VotedRow {
    known: LabelledRow,
    voters: Vec<u32>,
    multipliers: Vec<f64>,
}

fn voters_of_rows(
    members: &[Member],
    known: &LabelledRows,
    sample: &Columns,
    context: &Context,
) -> Result<Vec<VotedRow>> {
    let bytes = (known.rows.len() * (members.len() + known.classes) * 2 * size_of::<f64>()) as u128;
    context.budget().require("weighing the votes", bytes)?;
    let memberships = members.par_iter().map(|member| member.membership(sample, context));
    let memberships = memberships.collect::<Result<Vec<_>>>()?;
    let voted = |(row, &known_row): (usize, &LabelledRow)| {
        let (mut voters, mut first) = (Vec::new(), 0);
        for (member, membership) in members.iter().zip(&memberships) {
            voters.extend(membership.of_row(row).iter().map(|at| (first + at) as u32));
            first += member.clusters.len();
        }
        VotedRow { known: known_row, voters, multipliers: vec![0.0; known.classes] }
    };
    Ok(known.rows.par_iter().enumerate().map(voted).collect())
}

struct Dual {
    /// Each cluster's class, and the signed sum of its rows' multipliers: if positive, its weight.
    voters: Vec<(usize, f64)>,
    softness: f64,
    /// Scratch space for the current row.
    classes: Vec<ClassVotes>,
}

#[derive(Clone, Copy, Default)]
struct ClassVotes {
    count: f64,
    total: f64,
    /// The amount to add to each of these clusters' sums.
    change: f64,
}

impl Dual {
    fn improve(&mut self, row: &mut VotedRow) {
        self.classes.fill(ClassVotes::default());
        for &voter in &row.voters {
            let (class, sum) = self.voters[voter as usize];
            self.classes[class].count += 1.0;
            self.classes[class].total += sum.max(0.0);
        }
        let (softness, mut own) = (self.softness / row.known.weight, self.classes[row.known.class]);
        let rivals = self.classes.iter_mut().zip(&mut row.multipliers).enumerate();
        for (_, (rival, multiplier)) in rivals.filter(|&(class, _)| class != row.known.class) {
            let shortfall = 1.0 - (own.total - rival.total) - softness * *multiplier;
            let step = (shortfall / (own.count + rival.count + softness)).max(-*multiplier);
            *multiplier += step;
            rival.change = -step;
            own.change += step;
            own.total += step * own.count;
        }
        self.classes[row.known.class] = own;
        for &voter in &row.voters {
            let (class, sum) = &mut self.voters[voter as usize];
            *sum += self.classes[*class].change;
        }
    }
}
