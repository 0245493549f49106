//! From parameters to a model: tensors are fitted in independent groups, called groves, which are
//! then merged.

use std::ops::Range;

use ndarray::Array2;
use qmal_core::{Classifier, Context, Dataset, Error, Result, ensure};
use qmal_runtime::Task;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::columns::Columns;
use super::held_out::HeldOutRows;
use super::labelled::LabelledRows;
use super::member::Member;
use super::model::Voters;
use super::wide::WideGrove;
use super::{Abstention, Method, Part, Rfot, RfotModel, abstention, layout};

/// The tensors of a grove, which are decomposed in parallel. Wide ones are then weighed together.
const GROVE_SIZE: usize = 25;
/// The working memory of one tensor for each row: its key and its cell.
const BYTES_PER_ROW: usize = 2 * size_of::<usize>();

/// Some of a forest's tensors, ready to vote, from [`Rfot::fit_groves`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grove {
    number: usize,
    seed: u64,
    voters: Voters,
    /// Its votes on the rows that set the thresholds of a target coverage or precision.
    trial_votes: Array2<f64>,
}

impl Classifier for Rfot {
    type Model = RfotModel;

    fn name(&self) -> String {
        "rfot".into()
    }

    fn fit(&self, data: &Dataset, context: &Context) -> Result<RfotModel> {
        self.merge(data, self.fit_groves(data, 0..self.grove_count(), context)?, context)
    }

    fn needs_scaling(&self) -> bool {
        false
    }

    fn check(&self, data: &Dataset, context: &Context) -> Result<()> {
        self.check_parameters()?;
        if self.method == Method::Wide {
            return WideGrove::check_budget(self, GROVE_SIZE.min(self.tensors), data, context);
        }
        if data.ncols() < *self.order.start() {
            let expected = format!("at most the number of features, which is {}", data.ncols());
            return Err(Error::parameter("the least order", self.order.start(), expected));
        }
        let bytes = data.nrows() as u128 * (BYTES_PER_ROW * rayon::current_num_threads()) as u128;
        Ok(context.budget().require("the cells of the tensors", bytes)?)
    }
}

/// [`fit`](Classifier::fit) as tasks for a scheduler of your own. Given the same data and seed, the
/// merged groves are the same model, bit for bit.
///
/// ```
/// use qmal_core::{Classifier, Context, Dataset};
/// use qmal_tensor::rfot::Rfot;
///
/// let values = ndarray::Array2::from_shape_fn((40, 2), |(row, column)| (row << column) as f64);
/// let data = Dataset::labelled(values, (0..40).map(|row| row / 20))?;
/// let (rfot, context) = (Rfot { tensors: 30, ..Rfot::default() }, Context::default());
/// let mut groves = Vec::new();
/// for number in 0..rfot.grove_count() {
///     groves.extend(rfot.fit_groves(&data, number..number + 1, &context)?);
/// }
/// assert_eq!(rfot.merge(&data, groves, &context)?, rfot.fit(&data, &context)?);
/// # Ok::<(), qmal_core::Error>(())
/// ```
impl Rfot {
    /// The number of groves: one for every 25 tensors.
    pub fn grove_count(&self) -> usize {
        self.tensors.div_ceil(GROVE_SIZE)
    }

    /// Fits the groves of these numbers, from 0. Each depends on no other.
    pub fn fit_groves(
        &self,
        data: &Dataset,
        numbers: Range<usize>,
        context: &Context,
    ) -> Result<Vec<Grove>> {
        let data = self.present_rows(data, context)?;
        if numbers.end > self.grove_count() {
            let expected = format!("below {}", self.grove_count());
            return Err(Error::parameter("a grove's number", numbers.end - 1, expected));
        }
        data.features().check_complete(data.ncols())?;
        let first = data.features().row(0);
        if data.features().rows().all(|row| row.non_zeros().eq(first.non_zeros())) {
            return Err(Error::NoFeatures);
        }
        // Wide tensors read samples of the rows, and need no copy of them all.
        let table = (self.method != Method::Wide).then(|| data.features().clone());
        let table = table.map(|features| Columns::new(features, context)).transpose()?;
        let (trials, known) =
            (HeldOutRows::new(self, &data), LabelledRows::new(&data, self.voting()));
        let folds = trials.folds(self, &data, context)?;
        let tensors: usize = numbers.clone().map(|number| self.places(number).len()).sum();
        let task = context.task("rfot: tensors", tensors * (1 + folds.len()));
        let grove = |number| {
            let grow = |known: &LabelledRows, context: &Context| {
                let places = self.places(number);
                if let Some(table) = &table {
                    return self.cluster(places, known, table, &task, context);
                }
                let context = context.child("groves").nth(number);
                let grove = WideGrove::fit(self, places.len(), known, &data, &context)?;
                task.advance(places.len())?;
                Ok(Voters { groves: vec![grove], ..Voters::default() })
            };
            let voters = grow(&known, context)?;
            let trial_votes = trials.votes(self, &data, &voters, &folds, grow, context)?;
            Ok(Grove { number, seed: context.seed().value(), voters, trial_votes })
        };
        numbers.into_par_iter().map(grove).collect()
    }

    /// Makes the model from every grove, in any order. It reads no features.
    pub fn merge(
        &self,
        data: &Dataset,
        mut groves: Vec<Grove>,
        context: &Context,
    ) -> Result<RfotModel> {
        let data = self.present_rows(data, context)?;
        let (trials, classes) = (HeldOutRows::new(self, &data), data.classes().count());
        let mut votes = Array2::zeros((trials.rows.len(), classes));
        let require = |holds, reason| ensure::well_formed("list of groves", holds, reason);
        groves.sort_by_key(|grove| grove.number);
        require(
            groves.iter().map(|grove| grove.number).eq(0..self.grove_count()),
            "each grove must be there once",
        )?;

        let mut model = RfotModel::empty(self.voting(), data.ncols(), classes);
        for Grove { seed, voters, trial_votes, .. } in groves {
            let belongs = seed == context.seed().value() && trial_votes.dim() == votes.dim();
            require(belongs, "one comes from another seed, table or target")?;
            model = model.with_voters(voters)?;
            votes += &trial_votes;
        }
        let truth = trials.rows.iter().map(|&row| data.labels()[row]);
        let thresholds = abstention::thresholds(self.abstention, &model.verdicts(votes)?, truth);
        let least_lead = match self.abstention {
            Abstention::Lead(even_shares) => Some(even_shares / classes as f64),
            _ => None,
        };
        Ok(model.with_limits(thresholds, least_lead))
    }

    fn present_rows(&self, data: &Dataset, context: &Context) -> Result<Dataset> {
        self.check(data, context)?;
        data.check_two_classes()?;
        let takes_unlabelled = self.without != Some(Part::UnlabelledRows);
        let is_present = |&row: &usize| {
            data.weight(row) > 0.0 && (takes_unlabelled || data.labels()[row].is_some())
        };
        let present: Vec<_> = (0..data.nrows()).filter(is_present).collect();
        Ok(if present.len() == data.nrows() { data.clone() } else { data.select_rows(&present) })
    }

    /// The positions in the forest of a grove's tensors. Groves differ in size by one at most.
    fn places(&self, grove: usize) -> Range<usize> {
        let start_of = |grove: usize| grove * self.tensors / self.grove_count();
        start_of(grove)..start_of(grove + 1)
    }

    /// Those of a published method's tensors at `places` that have a vote.
    fn cluster(
        &self,
        places: Range<usize>,
        known: &LabelledRows,
        table: &Columns,
        task: &Task<'_>,
        context: &Context,
    ) -> Result<Voters> {
        let plans = layout::random(self, table, places.clone(), context.child("modes").seed());
        let decompose = |(plan, place)| {
            let member =
                Member::fit(self, plan, table, known, &context.child("factors").nth(place))?;
            task.advance(1)?;
            Ok(member)
        };
        let mut tensors =
            plans.into_par_iter().zip(places).map(decompose).collect::<Result<Vec<_>>>()?;
        tensors.retain(|member| !member.clusters.is_empty());
        Ok(Voters { tensors, ..Voters::default() })
    }
}
