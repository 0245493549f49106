//! The pieces of long work, and who hears of them and may cancel.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use crate::Context;
use crate::progress::Node;

/// Tells apart the tasks that an [`Observer`] hears of. Tasks may nest and overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TaskId(u64);

/// Hears of the progress of long work, from any thread, and can stop it. For one estimate of a
/// whole job, see [`Progress`](crate::Progress).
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
    context: &'a Context,
    id: TaskId,
    node: Option<Arc<Node>>,
}

/// The context for some of a task's steps, from [`Task::part`]. They are done when it is dropped.
pub struct Part<'a> {
    task: &'a Task<'a>,
    steps: usize,
    context: Context,
}

impl<'a> Task<'a> {
    pub(crate) fn start(context: &'a Context, name: &str, steps: u64) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = TaskId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        context.observer.started(id, name, steps);
        let node = context.within.as_ref().map(|outer| outer.add(name, steps, Instant::now()));
        Self { context, id, node }
    }

    /// Reports `steps` more steps, and fails if the work should stop.
    ///
    /// An observer may take a lock here, so call it at most every few microseconds.
    pub fn advance(&self, steps: usize) -> Result<(), Cancelled> {
        self.count(steps);
        self.context.check_cancelled()
    }

    /// The task's context for the next `steps` steps, if they are long work with tasks of its own.
    /// Those then count towards this task's [estimate](crate::Progress). It fails if the work should stop.
    pub fn part(&self, steps: usize) -> Result<Part<'_>, Cancelled> {
        self.context.check_cancelled()?;
        let mut context = self.context.clone();
        context.within = self.node.as_ref().map(|node| node.add("", steps as u64, Instant::now()));
        Ok(Part { task: self, steps, context })
    }

    /// Makes the estimate expect `steps` steps once the work has [read its seed](Context::watch_seed),
    /// for work that is repeated only if it is random.
    #[must_use]
    pub fn or_if_random(self, steps: usize) -> Self {
        if let Some((node, seed_read)) = self.node.as_ref().zip(self.context.seed_read.clone()) {
            _ = node.steps_if.set((seed_read, steps as u64));
        }
        self
    }

    fn count(&self, steps: usize) {
        self.context.observer.advanced(self.id, steps as u64);
        self.node.as_ref().inspect(|node| _ = node.done.fetch_add(steps as u64, Ordering::Relaxed));
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        self.context.observer.finished(self.id);
    }
}

impl Deref for Part<'_> {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Drop for Part<'_> {
    fn drop(&mut self) {
        self.context.within.as_ref().inspect(|node| node.has_ended.store(true, Ordering::Relaxed));
        self.task.count(self.steps);
    }
}
