//! The seed, budget and observer as one argument.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::progress::Node;
use crate::{Cancelled, Checkpoint, MemoryBudget, Observer, Progress, Seed, Task};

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
    accelerator: Option<Arc<dyn Any + Send + Sync>>,
    seed: Seed,
    /// Set when the seed is read, inside [`Context::watch_seed`].
    pub(crate) seed_read: Option<Arc<AtomicBool>>,
    budget: MemoryBudget,
    pub(crate) observer: Arc<dyn Observer>,
    /// The part of a job that new tasks belong to, if a [`Progress`] follows it.
    pub(crate) within: Option<Arc<Node>>,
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

    /// Sets where the time left of the whole job is estimated.
    #[must_use]
    pub fn with_progress(self, progress: &Progress) -> Self {
        Self { within: Some(progress.0.clone()), ..self }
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

    /// Sets the hardware that may take over work. Its type is the business of the crate that uses it,
    /// so call that crate's function, such as `qmal_quantum::accelerate`.
    #[must_use]
    pub fn with_accelerator(self, accelerator: Option<Arc<dyn Any + Send + Sync>>) -> Self {
        Self { accelerator, ..self }
    }

    /// That hardware, if there is any.
    pub fn accelerator(&self) -> Option<&Arc<dyn Any + Send + Sync>> {
        self.accelerator.as_ref()
    }

    /// The seed.
    pub fn seed(&self) -> Seed {
        self.seed_if(true)
    }

    /// The seed, for code that passes it on but draws from it only if `used`. Otherwise
    /// [`watch_seed`](Self::watch_seed) does not count it as read.
    pub fn seed_if(&self, used: bool) -> Seed {
        // Loading first keeps threads from writing to one cache line for every row.
        if let Some(read) =
            self.seed_read.as_ref().filter(|read| used && !read.load(Ordering::Relaxed))
        {
            read.store(true, Ordering::Relaxed);
        }
        self.seed
    }

    /// Does `work`, and says whether it read the seed of its context or of one derived from it.
    ///
    /// ```
    /// let context = qmal_runtime::Context::default();
    /// assert!(context.watch_seed(|context| context.child("trees").seed()).1);
    /// assert!(!context.watch_seed(|context| context.child("trees").budget()).1);
    /// ```
    pub fn watch_seed<T>(&self, work: impl FnOnce(&Self) -> T) -> (T, bool) {
        let read = Arc::new(AtomicBool::new(false));
        let result = work(&Self { seed_read: Some(read.clone()), ..self.clone() });
        let read = read.load(Ordering::Relaxed);
        // An enclosing watch hears of it too.
        self.seed_if(read);
        (result, read)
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
        Task::start(self, name, steps as u64)
    }

    /// Fails if the work should stop; for loops whose length is not known.
    pub fn check_cancelled(&self) -> Result<(), Cancelled> {
        if self.observer.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }
}

impl Default for Context {
    fn default() -> Self {
        Self {
            accelerator: None,
            seed: Seed::default(),
            seed_read: None,
            budget: MemoryBudget::default(),
            observer: Arc::new(()),
            within: None,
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
