//! The seed, budget and observer as one argument.

use std::fmt;
use std::sync::Arc;

use crate::{Cancelled, Checkpoint, MemoryBudget, Observer, Seed, Task};

/// The circumstances of a computation. Threads are those of the caller's rayon pool.
///
/// The default has seed 0, the default [`MemoryBudget`] and no observer. Cloning is cheap.
///
/// ```
/// use qmal_runtime::Context;
///
/// let context = Context::default().with_seed(7);
/// assert_eq!(context.child("folds").nth(2).seed(), context.seed().child("folds").nth(2));
/// ```
#[derive(Clone)]
pub struct Context {
    seed: Seed,
    budget: MemoryBudget,
    observer: Arc<dyn Observer>,
    checkpoint: Option<Arc<Checkpoint>>,
}

impl Context {
    /// Sets the seed, which fixes every random choice.
    #[must_use]
    pub fn with_seed(self, seed: impl Into<Seed>) -> Self {
        Self { seed: seed.into(), ..self }
    }

    /// Sets the memory budget.
    #[must_use]
    pub fn with_budget(self, budget: MemoryBudget) -> Self {
        Self { budget, ..self }
    }

    /// Sets who hears of progress and may cancel.
    #[must_use]
    pub fn with_observer(self, observer: impl Observer + 'static) -> Self {
        Self { observer: Arc::new(observer), ..self }
    }

    /// Sets where long work keeps its finished pieces, and looks for those of an earlier run.
    #[must_use]
    pub fn with_checkpoint(self, checkpoint: Checkpoint) -> Self {
        Self { checkpoint: Some(Arc::new(checkpoint)), ..self }
    }

    /// The checkpoint, if there is one.
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        self.checkpoint.as_deref()
    }

    /// The seed.
    pub fn seed(&self) -> Seed {
        self.seed
    }

    /// The memory budget.
    pub fn budget(&self) -> MemoryBudget {
        self.budget
    }

    /// This context with the seed's [child](Seed::child) for one purpose.
    pub fn child(&self, purpose: &str) -> Self {
        self.clone().with_seed(self.seed.child(purpose))
    }

    /// This context with the seed's [child](Seed::nth) for one item of a sequence.
    pub fn nth(&self, index: usize) -> Self {
        self.clone().with_seed(self.seed.nth(index))
    }

    /// Announces work of `steps` steps, of about equal cost.
    pub fn task(&self, name: &str, steps: usize) -> Task<'_> {
        Task::start(&*self.observer, name, steps as u64)
    }

    /// Fails if the work should stop; for loops whose length is not known.
    pub fn check_cancelled(&self) -> Result<(), Cancelled> {
        if self.observer.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }
}

impl Default for Context {
    fn default() -> Self {
        Self {
            seed: Seed::default(),
            budget: MemoryBudget::default(),
            observer: Arc::new(()),
            checkpoint: None,
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Context")
            .field("seed", &self.seed)
            .field("budget", &self.budget)
            .finish_non_exhaustive()
    }
}
