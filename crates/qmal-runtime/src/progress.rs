//! Progress reports and cancellation.

use std::sync::atomic::{AtomicU64, Ordering};

/// Tells apart the tasks that an [`Observer`] hears of. Tasks may nest and overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TaskId(u64);

/// Hears of the progress of long work, from any thread, and can stop it.
///
/// ```
/// use qmal_runtime::{Cancelled, Context, Observer};
///
/// struct Impatient;
/// impl Observer for Impatient {
///     fn is_cancelled(&self) -> bool {
///         true
///     }
/// }
///
/// let context = Context::default().with_observer(Impatient);
/// assert_eq!(context.task("rows", 10).advance(1), Err(Cancelled));
/// ```
pub trait Observer: Send + Sync {
    /// A task of `steps` steps, of about equal cost, has started.
    fn started(&self, _task: TaskId, _name: &str, _steps: u64) {}

    /// A task has done `steps` more steps.
    fn advanced(&self, _task: TaskId, _steps: u64) {}

    /// A task has ended, perhaps early.
    fn finished(&self, _task: TaskId) {}

    /// Whether the work should stop at its next step.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// The observer that ignores everything.
impl Observer for () {}

/// The [`Observer`] stopped the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the work was cancelled")]
pub struct Cancelled;

/// A running piece of work, from [`Context::task`](crate::Context::task). It ends when dropped.
pub struct Task<'a> {
    observer: &'a dyn Observer,
    id: TaskId,
}

impl<'a> Task<'a> {
    pub(crate) fn start(observer: &'a dyn Observer, name: &str, steps: u64) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = TaskId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        observer.started(id, name, steps);
        Self { observer, id }
    }

    /// Reports `steps` more steps, and fails if the work should stop.
    ///
    /// An observer may take a lock here, so call it at most every few microseconds.
    pub fn advance(&self, steps: usize) -> Result<(), Cancelled> {
        self.observer.advanced(self.id, steps as u64);
        if self.observer.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        self.observer.finished(self.id);
    }
}
