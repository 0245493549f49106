//! From a data set to one machine for each pair of classes.

use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::Array2;
use qmal_core::{Context, Dataset, Features, MemoryBudget, Predictions, Result, Supervised};
use rayon::prelude::*;

use super::class_blocks::{ClassBlocks, Meeting};
use super::decision::{Expansion, Machine, pairs};
use super::kernel::row_major;
use super::landmarks::Embedding;
use super::solver::{PROGRESS_STEPS, Problem, WholeGram};
use super::{GramParts, Kernel, Smo, Solution, Svm, SvmModel, TrainingGram};

/// Up to this many rows a Gram matrix is computed whole, even if the kernel is cheap by row.
pub(super) const WHOLE_GRAM_ROWS: usize = 1024;

/// The same, where several values of C or several pairs of classes will read most of it.
const SHARED_GRAM_ROWS: usize = 4096;

/// The merged training rows.
pub(super) struct Training {
    data: Supervised,
    /// The rows of each class that has any.
    classes: Vec<(usize, Vec<usize>)>,
    /// The features before merging, which set a kernel's width.
    features: Features,
}

/// The machines for several values of C, one value after another.
struct Path<K> {
    expansion: Expansion<K>,
    /// The merged row of each support vector.
    support: Vec<usize>,
    gram: Option<Array2<f64>>,
}

impl Training {
    pub(super) fn new(data: &Dataset) -> Result<Self> {
        let all = Supervised::new(data)?;
        let data = all.merge_duplicates();
        let mut rows_of = vec![Vec::new(); data.class_count];
        data.labels.iter().enumerate().for_each(|(row, &class)| rows_of[class].push(row));
        let classes = rows_of.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty());
        Ok(Self { data, classes: classes.collect(), features: all.features })
    }

    pub(super) fn fit<K: Kernel>(&self, svm: &Svm<K>, context: &Context) -> Result<SvmModel<K>> {
        let Path { expansion, support, gram } = self.path(std::slice::from_ref(svm), context)?;
        let support_rows = support.iter().map(|&row| self.data.rows[row]).collect();
        let gram = gram.map(|matrix| TrainingGram { rows: self.data.rows.clone(), matrix });
        Ok(SvmModel::new(expansion, svm.c_or_usual(), svm.landmarks.is_some(), support_rows, gram))
    }

    /// The predictions of `settings`, which differ only in C.
    pub(super) fn predict_path<K: Kernel>(
        &self,
        settings: &[Svm<K>],
        queries: &Features,
        context: &Context,
    ) -> Result<Vec<Predictions>> {
        let expansion = self.path(settings, context)?.expansion;
        expansion.predict(settings.len(), queries, context)
    }

    /// How many of `kernels` to work on at once. One that needs whole blocks gets all the memory.
    pub(super) fn paths_at_once<'a, K: Kernel + 'a>(
        &self,
        mut kernels: impl ExactSizeIterator<Item = &'a K>,
        context: &Context,
    ) -> usize {
        let count = kernels.len();
        if !kernels.all(|kernel| kernel.is_cheap_by_row(&self.data.features)) {
            return 1;
        }
        at_once(count, self.data.labels.len(), context.budget())
    }

    fn path<K: Kernel>(&self, settings: &[Svm<K>], context: &Context) -> Result<Path<K>> {
        let kernel = settings[0].kernel.resolve(&self.features);
        let features = &self.data.features;
        let (rows, budget) = (features.nrows(), context.budget().as_bytes());
        let is_shared = settings.len() > 1 || self.classes.len() > 2;
        let wants_whole = rows <= if is_shared { SHARED_GRAM_ROWS } else { WHOLE_GRAM_ROWS }
            || kernel.needs_whole_gram(features, context);

        let (mut machines, gram) = if let Some(count) = settings[0].landmarks {
            let embedding = Embedding::new(&kernel, &self.data, count, context)?;
            (self.machines_on_landmarks(settings, &embedding, context)?, None)
        } else if wants_whole && gram_bytes(rows) <= budget / 2 {
            let gram = row_major(kernel.gram(features, context)?, rows, rows)?;
            let rest = context.clone().with_budget(MemoryBudget::bytes(budget - gram_bytes(rows)));
            (self.machines(settings, &WholeGram(gram.view()), &rest)?, Some(gram))
        } else {
            (self.machines(settings, &*kernel.on_demand(features), context)?, None)
        };
        let support = renumber_support(&mut machines, rows);
        let expansion = Expansion {
            kernel,
            class_count: self.data.class_count,
            support_vectors: features.select_rows(&support),
            machines,
        };
        Ok(Path { expansion, support, gram })
    }

    /// A machine for each of `settings` and each pair of classes, over the merged rows.
    fn machines<K: Kernel>(
        &self,
        settings: &[Svm<K>],
        gram: &dyn GramParts,
        context: &Context,
    ) -> Result<Vec<Machine>> {
        let c_values: Vec<_> = settings.iter().map(Svm::c_or_usual).collect();
        let weights = settings[0].class_weights.apply(&self.data)?;
        let rows_of = Vec::from_iter(self.classes.iter().map(|(_, rows)| rows.as_slice()));
        let mut sizes = Vec::from_iter(rows_of.iter().map(|rows| rows.len()));
        sizes.sort_unstable();
        let (count, largest) = (pairs(&sizes).count(), sizes.iter().rev().take(2).sum());
        let task = context.task("support vectors", count * c_values.len() * PROGRESS_STEPS);

        let (blocks, rest) = ClassBlocks::new(gram, rows_of, context)?;
        let together = at_once(count, largest, rest);
        let each = context.clone().with_budget(rest.split(together));
        let solve = |classes: [usize; 2], gram: &dyn GramParts| {
            let [(first, negative), (second, positive)] = classes.map(|at| &self.classes[at]);
            let mut members = [negative.as_slice(), positive].concat();
            members.sort();
            let sign = |&row: &usize| if self.data.labels[row] == *second { 1.0 } else { -1.0 };
            let problem = Problem {
                gram,
                signs: members.iter().map(sign).collect(),
                weights: members.iter().map(|&row| weights[row]).collect(),
                members,
            };
            let solutions = settings[0].solver.run(&problem, &c_values, &task, &each)?;
            let machine = |solution| machine([*first, *second], &problem.members, solution);
            Result::<Vec<_>>::Ok(solutions.iter().map(machine).collect())
        };
        let meet = |meeting: &Meeting| {
            let (host, mut by_pair) = (meeting.host, Vec::new());
            blocks.hold(meeting, &each, &mut |guest, gram| {
                by_pair.push(solve([guest.min(host), guest.max(host)], gram)?);
                Ok(())
            })?;
            Ok(by_pair)
        };
        let by_meeting = at_most(together, &blocks.meetings(rest.split(4 * together)), meet)?;
        let mut by_pair = Vec::from_iter(by_meeting.into_iter().flatten());
        by_pair.sort_unstable_by_key(|machines| machines[0].classes);
        Ok(by_setting(by_pair))
    }

    /// [`Self::machines`] for an approximated kernel.
    fn machines_on_landmarks<K: Kernel>(
        &self,
        settings: &[Svm<K>],
        embedding: &Embedding,
        context: &Context,
    ) -> Result<Vec<Machine>> {
        let c_values: Vec<_> = settings.iter().map(Svm::c_or_usual).collect();
        let weights = &settings[0].class_weights.apply(&self.data)?;
        let solve = |[(first, negative), (second, positive)]: [&(usize, Vec<usize>); 2]| {
            let sides = [(negative, -1.0), (positive, 1.0)].into_iter();
            let members = sides
                .flat_map(|(rows, sign)| rows.iter().map(move |&row| (row, sign, weights[row])));
            embedding.machines([*first, *second], &members.collect::<Vec<_>>(), &c_values, context)
        };
        let pairs: Vec<_> = pairs(&self.classes).collect();
        Ok(by_setting(pairs.into_par_iter().map(solve).collect::<Result<Vec<_>>>()?))
    }
}

/// From each pair's machines to all pairs of the first setting, then all of the next.
fn by_setting(by_pair: Vec<Vec<Machine>>) -> Vec<Machine> {
    let mut by_pair = Vec::from_iter(by_pair.into_iter().map(Vec::into_iter));
    let mut machines = Vec::with_capacity(by_pair.len() * by_pair[0].len());
    for _ in 0..by_pair[0].len() {
        machines.extend(by_pair.iter_mut().filter_map(Iterator::next));
    }
    machines
}

fn machine(classes: [usize; 2], members: &[usize], solution: &Solution) -> Machine {
    let support = Vec::from_iter((0..members.len()).filter(|&at| solution.coefficients[at] != 0.0));
    let coefficients = support.iter().map(|&at| solution.coefficients[at]).collect();
    let support = support.into_iter().map(|at| members[at]).collect();
    Machine {
        classes,
        support,
        coefficients,
        intercept: solution.intercept,
        steps: solution.steps,
        stop: solution.stop,
    }
}

/// Lists the rows that support any machine, and makes the machines count within that list.
fn renumber_support(machines: &mut [Machine], rows: usize) -> Vec<usize> {
    let mut is_used = vec![false; rows];
    machines.iter().flat_map(|machine| &machine.support).for_each(|&row| is_used[row] = true);
    let support: Vec<_> = (0..rows).filter(|&row| is_used[row]).collect();
    let mut position_of = vec![0; rows];
    support.iter().enumerate().for_each(|(position, &row)| position_of[row] = position);
    let uses = machines.iter_mut().flat_map(|machine| &mut machine.support);
    uses.for_each(|row| *row = position_of[*row]);
    support
}

pub(super) fn gram_bytes(rows: usize) -> usize {
    rows.saturating_pow(2).saturating_mul(size_of::<f64>())
}

/// How many of `jobs` on `rows` rows to run at once, so that each can still keep all its values.
pub(super) fn at_once(jobs: usize, rows: usize, budget: MemoryBudget) -> usize {
    let each = gram_bytes(rows).saturating_mul(2).saturating_add(Smo::working_bytes(rows));
    (budget.as_bytes() / each.max(1)).min(jobs).min(rayon::current_num_threads()).max(1)
}

/// Maps `jobs` in order, with no more than `limit` running, and so holding memory, at a time.
pub(super) fn at_most<J: Sync, T: Send>(
    limit: usize,
    jobs: &[J],
    run: impl Fn(&J) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let worker = |_| {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        taken.map_while(|at| Some(run(jobs.get(at)?).map(|result| (at, result)))).collect()
    };
    let by_worker: Vec<Vec<_>> = (0..limit).into_par_iter().map(worker).collect::<Result<_>>()?;
    let mut results: Vec<_> = by_worker.into_iter().flatten().collect();
    results.sort_by_key(|&(at, _)| at);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
