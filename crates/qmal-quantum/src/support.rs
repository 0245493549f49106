//! Small pieces that several of this crate's parts need.

use qmal_core::{Context, Error, MemoryBudget, Result, Seed};
use rayon::prelude::*;

/// `work` on each number below `count`, in order, with as many workspaces of `bytes` as there are
/// threads and as fit `budget`.
pub(crate) fn share_out<W, T: Send>(
    count: usize,
    bytes: u128,
    budget: MemoryBudget,
    start: impl Fn() -> Result<W> + Sync,
    work: impl Fn(&mut W, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let fitting = (budget.as_bytes() as u128 / bytes.max(1)) as usize;
    let length = count.div_ceil(fitting.clamp(1, rayon::current_num_threads())).max(1);
    let run = |first: usize| {
        let mut space = start()?;
        (first..count.min(first + length)).map(|number| work(&mut space, number)).collect()
    };
    let runs: Vec<Vec<T>> =
        (0..count).into_par_iter().step_by(length).map(run).collect::<Result<_>>()?;
    Ok(runs.into_iter().flatten().collect())
}

/// The result of `compute`, or what the context's checkpoint has under `key`.
pub(crate) fn checkpointed(
    key: Option<Seed>,
    context: &Context,
    compute: impl FnOnce() -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    match context.checkpoint().zip(key) {
        Some((checkpoint, key)) => checkpoint.recall_or(key, compute).map_err(Error::other)?,
        None => compute(),
    }
}

/// Runs an `#[inline(always)]` closure with the widest instructions that the processor has.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}
