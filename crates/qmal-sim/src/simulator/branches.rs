//! Running a program for many shots, each distinct history of outcomes once.
//!
//! A draw's seed follows from the outcomes before it. So the counts do not depend on which thread
//! takes a branch, nor on whether its state was kept or rebuilt.

use qmal_runtime::Task;

use super::program::{Program, Step};
use crate::measure::binomial;
use crate::{Bits, Context, Counts, Error, Plan, Real, Result, Seed, Statevector};

/// The memory for states that wait at a branch. Those that do not fit are rebuilt from the start.
const WAITING_BYTES: u128 = 48 << 20;
/// How many levels of branches may be handed to other threads.
const MOST_FORKS: u32 = 6;

pub(super) fn sample<T: Real>(
    program: &Program<Plan<T>>,
    values: &[f64],
    shots: u64,
    context: &Context,
) -> Result<Counts> {
    if shots == 0 {
        return Err(Error::NoShots);
    }
    let state = Statevector::zero(program.qubit_count, context.budget())?;
    let bytes = Statevector::<T>::bytes(program.qubit_count);
    let copies = (WAITING_BYTES.min(context.budget().as_bytes() as u128 - bytes) / bytes) as usize;
    // The smaller side of a split goes first, so fewer than this many branches wait at once.
    let most_waiting = shots.ilog2() as usize + 1;
    let forks = (copies / most_waiting).checked_ilog2().unwrap_or(0).min(MOST_FORKS);
    let task = context.task("shots", usize::try_from(shots).unwrap_or(usize::MAX));
    let run = Run { program, values, context, task, copies: copies >> forks };
    run.explore(Branch::start(shots, Vec::new(), context.seed()), state, forks)
}

/// The shots that share a history.
#[derive(Clone)]
struct Branch {
    shots: u64,
    /// The outcomes that have been drawn, of which the first `taken` have been applied.
    outcomes: Vec<bool>,
    taken: usize,
    step: usize,
    memory: Bits,
    seed: Seed,
}

impl Branch {
    fn start(shots: u64, outcomes: Vec<bool>, seed: Seed) -> Self {
        Self { shots, outcomes, taken: 0, step: 0, memory: Bits::default(), seed }
    }

    fn settle(mut self, outcome: bool, shots: u64) -> Self {
        self.outcomes.push(outcome);
        Self { shots, ..self }
    }
}

struct Run<'a, T: Real> {
    program: &'a Program<Plan<T>>,
    values: &'a [f64],
    context: &'a Context,
    task: Task<'a>,
    /// How many states may wait on one thread.
    copies: usize,
}

impl<T: Real> Run<'_, T> {
    /// The counts of `branch`, whose state is `state`.
    fn explore(&self, mut branch: Branch, mut state: Statevector<T>, forks: u32) -> Result<Counts> {
        let mut waiting: Vec<(Branch, Option<Statevector<T>>)> = Vec::new();
        let mut pairs = Vec::new();
        loop {
            if let Some([smaller, larger]) = self.advance(&mut branch, &mut state)? {
                let copy = (waiting.len() < self.copies).then(|| state.clone());
                match copy {
                    Some(copy) if forks > 0 => {
                        let (first, second) = rayon::join(
                            || self.explore(smaller, copy, forks - 1),
                            || self.explore(larger, state, forks - 1),
                        );
                        return Ok(Counts::new(
                            self.program.bit_count,
                            first?.iter().chain(second?.iter()),
                        ));
                    }
                    copy => waiting.push((larger, copy)),
                }
                branch = smaller;
                continue;
            }
            let counts = self.read_out(&branch, &state)?;
            match waiting.pop() {
                None if pairs.is_empty() => return Ok(counts),
                None => {
                    return Ok(Counts::new(
                        counts.bit_count(),
                        pairs.iter().flat_map(Counts::iter).chain(counts.iter()),
                    ));
                }
                Some((next, Some(copy))) => (branch, state) = (next, copy),
                Some((next, None)) => {
                    branch = Branch::start(next.shots, next.outcomes, self.context.seed());
                    state.reset();
                }
            }
            pairs.push(counts);
        }
    }

    /// Runs to the end, or to a step where the shots split; then returns the smaller side first.
    fn advance(
        &self,
        branch: &mut Branch,
        state: &mut Statevector<T>,
    ) -> Result<Option<[Branch; 2]>> {
        while let Some(step) = self.program.steps.get(branch.step) {
            match step {
                Step::Skip { unless: Some(condition), .. } if condition.holds(&branch.memory) => {}
                Step::Skip { count, .. } => branch.step += count,
                Step::Gates(plan) if branch.taken == 0 => {
                    plan.run_with(state, self.values, self.context)?
                }
                Step::Gates(plan) => plan.run(state, self.values)?,
                &Step::Measure { qubit, .. } | &Step::Reset { qubit, .. } => {
                    self.context.check_cancelled()?;
                    let marginal = state.marginal(&[qubit])?;
                    if branch.taken == branch.outcomes.len() {
                        let ones = binomial(
                            branch.shots,
                            [marginal[0], marginal[1]],
                            &mut branch.seed.rng(),
                        );
                        let mut sides = [(branch.shots - ones, false), (ones, true)];
                        sides.sort_unstable();
                        if sides[0].0 > 0 {
                            return Ok(Some(
                                sides.map(|(shots, outcome)| branch.clone().settle(outcome, shots)),
                            ));
                        }
                        branch.outcomes.push(sides[1].1);
                    }
                    let outcome = u64::from(branch.outcomes[branch.taken]);
                    state.project(1 << qubit, outcome << qubit, marginal[outcome as usize]);
                    match step {
                        Step::Measure { bit, .. } => branch.memory.set(*bit, outcome == 1),
                        Step::Reset { flip, .. } if outcome == 1 => flip.run(state, self.values)?,
                        _ => {}
                    }
                    branch.seed = branch.seed.nth(outcome as usize);
                    branch.taken += 1;
                }
            }
            branch.step += 1;
        }
        Ok(None)
    }

    fn read_out(&self, branch: &Branch, state: &Statevector<T>) -> Result<Counts> {
        let counts = state.sample(branch.shots, branch.seed)?;
        self.task.advance(branch.shots as usize)?;
        Ok(counts.map(self.program.bit_count, |index| {
            let (mut memory, readout) = (branch.memory.clone(), self.program.readout.iter());
            readout
                .for_each(|&(qubit, bit)| memory.set(bit, qubit.is_some_and(|at| index.get(at))));
            memory
        }))
    }
}
