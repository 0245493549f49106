//! Running a program for many shots, each distinct history of outcomes once.
//!
//! A draw's seed follows from the outcomes before it. So the counts do not depend on which thread
//! takes a branch, nor on whether its state was kept or rebuilt.

use qmal_runtime::Task;

use super::Truncated;
use super::engine::State;
use super::program::{Program, Step};
use crate::measure::binomial;
use crate::{Bits, Context, Counts, Error, Result, Seed};

/// The memory for states that wait at a branch. Those that do not fit are rebuilt from the start.
const WAITING_BYTES: u128 = 48 << 20;
/// How many levels of branches may be handed to other threads.
const MOST_FORKS: u32 = 6;

/// `state` is `|0...0>`.
pub(super) fn sample<S: State>(
    program: &Program<S::Gates>,
    state: S,
    values: &[f64],
    shots: u64,
    context: &Context,
) -> Result<Truncated<Counts>> {
    if shots == 0 {
        return Err(Error::NoShots);
    }
    let spare = (context.budget().as_bytes() as u128).saturating_sub(state.memory());
    let task = context.task("shots", usize::try_from(shots).unwrap_or(usize::MAX));
    let (run, start) =
        (Run { program, values, context, task }, Branch::start(shots, Vec::new(), context.seed()));
    let mut parts = run.explore(start, state, WAITING_BYTES.min(spare), MOST_FORKS)?;
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }
    let value = Counts::new(program.bit_count, parts.iter().flat_map(|part| part.value.iter()));
    Ok(Truncated { value, error: parts.iter().map(|part| part.error).fold(0.0, f64::max) })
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

struct Run<'a, S: State> {
    program: &'a Program<S::Gates>,
    values: &'a [f64],
    context: &'a Context,
    task: Task<'a>,
}

impl<S: State> Run<'_, S> {
    /// The counts of each history that `branch` leads to. States that wait have `room` bytes.
    fn explore(
        &self,
        mut branch: Branch,
        mut state: S,
        room: u128,
        forks: u32,
    ) -> Result<Vec<Truncated<Counts>>> {
        let mut waiting: Vec<(Branch, Option<S>)> = Vec::new();
        let mut parts = Vec::new();
        loop {
            if let Some([smaller, larger]) = self.advance(&mut branch, &mut state)? {
                // The smaller side of a split goes first, so fewer than this many branches wait at once.
                let most_waiting = u128::from(branch.shots.ilog2()) + 1;
                let is_first = waiting.is_empty() && parts.is_empty();
                if forks > 0 && is_first && most_waiting * state.memory() <= room / 2 {
                    let copy = state.clone();
                    let (first, second) = rayon::join(
                        || self.explore(smaller, copy, room / 2, forks - 1),
                        || self.explore(larger, state, room / 2, forks - 1),
                    );
                    return Ok(first?.into_iter().chain(second?).collect());
                }
                let held: u128 = waiting.iter().flat_map(|(_, copy)| copy).map(S::memory).sum();
                waiting.push((larger, (held + state.memory() <= room).then(|| state.clone())));
                branch = smaller;
                continue;
            }
            parts.push(self.read_out(&branch, &mut state)?);
            match waiting.pop() {
                None => return Ok(parts),
                Some((next, Some(copy))) => (branch, state) = (next, copy),
                Some((next, None)) => {
                    branch = Branch::start(next.shots, next.outcomes, self.context.seed());
                    state.restart();
                }
            }
        }
    }

    /// Runs to the end, or to a step where the shots split; then returns the smaller side first.
    fn advance(&self, branch: &mut Branch, state: &mut S) -> Result<Option<[Branch; 2]>> {
        while let Some(step) = self.program.steps.get(branch.step) {
            match step {
                Step::Skip { unless: Some(condition), .. } if condition.holds(&branch.memory) => {}
                Step::Skip { count, .. } => branch.step += count,
                Step::Gates(gates) => {
                    state.apply(gates, self.values, (self.context, branch.taken == 0))?;
                }
                &Step::Measure { qubit, .. } | &Step::Reset { qubit, .. } => {
                    self.context.check_cancelled()?;
                    let chances = state.chances(qubit)?;
                    if branch.taken == branch.outcomes.len() {
                        let ones = binomial(branch.shots, chances, &mut branch.seed.rng());
                        let mut sides = [(branch.shots - ones, false), (ones, true)];
                        sides.sort_unstable();
                        if sides[0].0 > 0 {
                            return Ok(Some(
                                sides.map(|(shots, outcome)| branch.clone().settle(outcome, shots)),
                            ));
                        }
                        branch.outcomes.push(sides[1].1);
                    }
                    let outcome = branch.outcomes[branch.taken];
                    state.collapse(qubit, outcome, chances[usize::from(outcome)])?;
                    match step {
                        Step::Measure { bit, .. } => branch.memory.set(*bit, outcome),
                        Step::Reset { flip, .. } if outcome => {
                            state.apply(flip, self.values, (self.context, false))?
                        }
                        _ => {}
                    }
                    branch.seed = branch.seed.nth(outcome.into());
                    branch.taken += 1;
                }
            }
            branch.step += 1;
        }
        Ok(None)
    }

    fn read_out(&self, branch: &Branch, state: &mut S) -> Result<Truncated<Counts>> {
        let mut is_read = vec![false; self.program.qubit_count];
        self.program.readout.iter().flat_map(|pair| pair.0).for_each(|qubit| is_read[qubit] = true);
        let counts = state.counts(&is_read, branch.shots, branch.seed, self.context)?;
        self.task.advance(branch.shots as usize)?;
        let value = counts.map(self.program.bit_count, |index| {
            let (mut memory, readout) = (branch.memory.clone(), self.program.readout.iter());
            readout
                .for_each(|&(qubit, bit)| memory.set(bit, qubit.is_some_and(|at| index.get(at))));
            memory
        });
        Ok(Truncated { value, error: state.error() })
    }
}
