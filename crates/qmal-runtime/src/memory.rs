//! The memory that one computation may use.

use std::fmt;
use std::sync::LazyLock;

use bytesize::ByteSize;

/// The most memory that one computation may hold. Work that needs more is tiled or refused.
///
/// The default is half of what was available, within the container's limit, when it was first
/// asked for.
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
pub struct MemoryBudget(usize);

impl MemoryBudget {
    /// A budget of this many bytes.
    pub const fn bytes(bytes: usize) -> Self {
        Self(bytes)
    }

    /// The size of the budget.
    pub const fn as_bytes(self) -> usize {
        self.0
    }

    /// The budget of each of `parts` computations that run at the same time.
    pub fn split(self, parts: usize) -> Self {
        Self(self.0 / parts.max(1))
    }

    /// Refuses `what` if its `needed` bytes do not fit. Saturate sizes that overflow.
    pub fn require(self, what: impl fmt::Display, needed: u128) -> Result<(), OverBudget> {
        if needed <= self.0 as u128 {
            return Ok(());
        }
        Err(OverBudget { what: what.to_string(), needed, budget: self })
    }
}

impl Default for MemoryBudget {
    fn default() -> Self {
        static AVAILABLE: LazyLock<u64> = LazyLock::new(|| {
            let mut system = sysinfo::System::new();
            system.refresh_memory();
            // A container's free figure counts the page cache as used; its resident set does not.
            let container = system
                .cgroup_limits()
                .map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
            system.available_memory().min(container)
        });
        Self(usize::try_from(*AVAILABLE / 2).unwrap_or(usize::MAX))
    }
}

impl fmt::Display for MemoryBudget {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&readable(self.0 as u128))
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
    fn a_size_past_64_bits_is_still_named() {
        let refusal = MemoryBudget::default().require("work", u128::MAX).unwrap_err();
        assert!(refusal.to_string().contains("more than 16 EiB"));
    }
}
