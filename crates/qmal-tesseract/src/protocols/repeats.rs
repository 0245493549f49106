//! Repeating an evaluation over seeds, if its result depends on them.

use qmal_core::{Classifier, Context, Result, ensure};

use crate::Run;

/// How often a random fit runs on a timeline or a given split, unless the protocol says.
pub const DEFAULT_REPEATS: usize = 5;

/// Why a pass over the test rows is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    /// The first, whose model describes itself in the report.
    First,
    /// A later one.
    Repeat,
    /// To see whether the first's predictions come again. It may stop after some of its rows.
    Probe,
}

/// The results of `repeats` passes, each under its own seed, and whether they depend on luck.
///
/// By default there is one pass if they do not, and otherwise [`DEFAULT_REPEATS`]. A pass that reads
/// its seed is random, even if two happen to agree, as tunings that pick one candidate do. A pass
/// that does not is probed for other randomness, unless the classifier rules that out.
pub(crate) fn over_seeds<T: Clone>(
    classifier: &impl Classifier,
    repeats: Option<usize>,
    context: &Context,
    mut pass: impl FnMut(Pass, &Context) -> Result<T>,
    run_of: impl Fn(&T) -> &Run,
) -> Result<(Vec<T>, bool)> {
    ensure::at_least("the number of repeats", repeats.unwrap_or(1), 1)?;
    let name = format!("{}: repeats", classifier.name());
    let (first, mut is_random) = context.watch_seed(|context| {
        let least = repeats.filter(|_| !classifier.is_fixed_by_seed()).unwrap_or(1);
        let task = context.task(&name, least).or_if_random(repeats.unwrap_or(DEFAULT_REPEATS));
        pass(Pass::First, &*task.part(1)?)
    });
    let mut results = vec![first?];
    let each = run_of(&results[0]).bytes();
    let seeded =
        |context: &Context, number| context.child("repeats").nth(number).holding(number * each);
    let differs = |first: &T, later: &T| !run_of(later).repeats(run_of(first));

    if !is_random && !classifier.is_fixed_by_seed() && repeats <= Some(1) {
        let probe = pass(Pass::Probe, &seeded(context, 1))?;
        is_random = differs(&results[0], &probe);
        let is_whole = run_of(&probe).truth.len() == run_of(&results[0]).truth.len();
        if is_random && is_whole && repeats.is_none() {
            results.push(probe);
        }
    }
    let count = repeats.unwrap_or(if is_random { DEFAULT_REPEATS } else { 1 });
    if !is_random && classifier.is_fixed_by_seed() {
        // Another seed would give the same run.
        results.resize(count, results[0].clone());
    }
    if results.len() < count {
        let task = context.task(&name, count - results.len());
        for number in results.len()..count {
            results.push(pass(Pass::Repeat, &seeded(&*task.part(1)?, number))?);
            is_random |= differs(&results[0], &results[number]);
        }
    }
    Ok((results, is_random))
}
