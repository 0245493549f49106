//! The memory that one computation may use.

use std::fmt;
use std::sync::LazyLock;

use bytesize::ByteSize;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Context;

/// The most memory that one computation may hold. Work that needs more is tiled or refused.
///
/// Whoever keeps something large passes on [what is left](Self::less). That is counted from sizes
/// and never measured, so the same job is always tiled in the same way.
///
/// The default is half of what was available when it was first asked for, within the tightest limit
/// of the process's control group and of those above it. What is kept, such as the table, then
/// counts against the other half first.
///
/// ```
/// use qmal_runtime::MemoryBudget;
///
/// let refusal = MemoryBudget::bytes(1 << 30).require("a state of 30 qubits", 16 << 30);
/// assert_eq!(
///     refusal.unwrap_err().to_string(),
///     "a state of 30 qubits needs 16.0 GiB, but the memory budget is 1.0 GiB"
/// );
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MemoryBudget {
    left: usize,
    whole: usize,
    held: usize,
    /// How much more may be held before anything is taken from `left`.
    spare: usize,
}

impl MemoryBudget {
    /// A budget of this many bytes.
    pub const fn bytes(bytes: usize) -> Self {
        Self { left: bytes, whole: bytes, held: 0, spare: 0 }
    }

    /// The bytes that are left.
    pub const fn as_bytes(self) -> usize {
        self.left
    }

    /// What is left while `bytes` more are held.
    #[must_use]
    pub const fn less(self, bytes: usize) -> Self {
        Self {
            left: self.left.saturating_sub(bytes.saturating_sub(self.spare)),
            held: self.held.saturating_add(bytes),
            spare: self.spare.saturating_sub(bytes),
            ..self
        }
    }

    /// The budget of each of `parts` computations that run at the same time.
    pub fn split(self, parts: usize) -> Self {
        Self { left: self.left / parts.max(1), spare: self.spare / parts.max(1), ..self }
    }

    /// Refuses `what` if its `needed` bytes do not fit. Saturate sizes that overflow.
    pub fn require(self, what: impl fmt::Display, needed: u128) -> Result<(), OverBudget> {
        if needed <= self.left as u128 {
            return Ok(());
        }
        Err(OverBudget { what: what.to_string(), needed, budget: self })
    }
}

impl Context {
    /// The context for work that runs while the caller keeps `bytes` that it has allocated.
    #[must_use]
    pub fn holding(&self, bytes: usize) -> Self {
        self.clone().with_budget(self.budget().less(bytes))
    }

    /// Refuses `what` unless its `bytes` fit, and returns the context for work while they are kept.
    ///
    /// ```
    /// use qmal_runtime::{Context, MemoryBudget};
    ///
    /// let context = Context::default().with_budget(MemoryBudget::bytes(100));
    /// assert!(context.reserve("a copy", 60)?.reserve("another", 60).is_err());
    /// # Ok::<(), qmal_runtime::OverBudget>(())
    /// ```
    pub fn reserve(&self, what: impl fmt::Display, bytes: usize) -> Result<Self, OverBudget> {
        self.budget().require(what, bytes as u128).map(|()| self.holding(bytes))
    }

    /// The context for work on an input of `bytes`, which an outer call may have counted already.
    ///
    /// ```
    /// use qmal_runtime::{Context, MemoryBudget};
    ///
    /// let outer = Context::default().with_budget(MemoryBudget::bytes(100)).given(30);
    /// assert_eq!(outer.holding(20).given(20).budget().as_bytes(), 50);
    /// ```
    #[must_use]
    pub fn given(&self, bytes: usize) -> Self {
        self.holding(bytes.saturating_sub(self.budget().held))
    }
}

impl Default for MemoryBudget {
    fn default() -> Self {
        static AVAILABLE: LazyLock<u64> = LazyLock::new(|| {
            // A system that does not tell its memory sets no limit.
            let Ok(mut system) = System::new() else { return u64::MAX };
            system.refresh_memory();
            system.available_memory().min(left_in_control_group(&mut system).unwrap_or(u64::MAX))
        });
        let half = usize::try_from(*AVAILABLE / 2).unwrap_or(usize::MAX);
        // The rest is for what nobody counts.
        Self { spare: half - half / 5, ..Self::bytes(half) }
    }
}

/// What the limits of a container, a Slurm job or a systemd unit leave to this process.
fn left_in_control_group(system: &mut System) -> Option<u64> {
    let own = sysinfo::get_current_pid().ok()?;
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);
    let limits = system.process(own)?.cgroup_limits()?;
    // The group's free figure counts the page cache as used; its resident set does not.
    Some(limits.total_memory.saturating_sub(limits.rss))
}

/// Its size, and how much is left if that is less.
impl fmt::Display for MemoryBudget {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [left, whole] = [self.left, self.whole].map(|bytes| readable(bytes as u128));
        match left == whole {
            true => formatter.write_str(&whole),
            false => write!(formatter, "{whole}, of which {left} is left for it"),
        }
    }
}

/// Work that was refused before it started, because it cannot fit the [`MemoryBudget`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} needs {}, but the memory budget is {budget}", readable(*.needed))]
pub struct OverBudget {
    /// What was to be held in memory.
    pub what: String,
    /// Its size in bytes.
    pub needed: u128,
    /// The budget that it exceeds.
    pub budget: MemoryBudget,
}

fn readable(bytes: u128) -> String {
    match u64::try_from(bytes) {
        Ok(bytes) => ByteSize(bytes).to_string(),
        Err(_) => "more than 16 EiB".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_budget_may_be_used_and_no_more() {
        let budget = MemoryBudget::bytes(100);
        assert!(budget.require("work", 100).is_ok());
        assert_eq!(budget.require("work", 101).unwrap_err().needed, 101);
    }

    #[test]
    fn a_refusal_says_what_is_left() {
        let budget = MemoryBudget::bytes(100).less(40).split(2);
        assert_eq!(
            budget.require("work", 31).unwrap_err().to_string(),
            "work needs 31 B, but the memory budget is 100 B, of which 30 B is left for it"
        );
    }

    #[test]
    fn the_default_keeps_things_in_the_other_half_first() {
        let budget = MemoryBudget::default();
        let half = budget.as_bytes();
        assert_eq!(budget.less(half / 2).as_bytes(), half);
        assert!(budget.less(half / 2).less(half / 2).as_bytes() < half);
        assert_eq!(budget.less(half).less(half).as_bytes(), 0);
    }

    #[test]
    fn a_size_past_64_bits_is_still_named() {
        let refusal = MemoryBudget::default().require("work", u128::MAX).unwrap_err();
        assert!(refusal.to_string().contains("more than 16 EiB"));
    }
}
