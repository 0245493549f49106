//! One estimate for a whole job, from the tasks that it is running.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

/// Follows the work of a [`Context`](crate::Context), and says from any thread how much is left.
///
/// A task whose steps are done in [parts](crate::Task::part) asks those parts for their time, and
/// prices its other steps at the pace so far. With `d` of `n` steps done after `t` seconds, and `r`
/// more in parts that need `p` seconds yet, the time left is `p + (n - d - r) (t + p) / (d + r)`.
/// So a job has an estimate as soon as its innermost loop has taken a step. It is rough at first,
/// because unlike stages, such as tuning and the final fit, are weighed by a rule of thumb.
///
/// A step costs one atomic addition, and a look at the outlook visits each running task once.
///
/// ```
/// use qmal_runtime::{Context, Progress};
///
/// let progress = Progress::default();
/// let context = Context::default().with_progress(&progress);
/// let folds = context.task("folds", 5);
/// let fold = folds.part(1)?;
/// let rounds = fold.task("rounds", 100);
/// rounds.advance(50)?;
///
/// let outlook = progress.outlook().expect("work is running");
/// assert_eq!((&*outlook.job, outlook.step.as_deref()), ("folds", Some("rounds")));
/// assert!(outlook.time_left.is_some());
/// # Ok::<(), qmal_runtime::Cancelled>(())
/// ```
#[derive(Clone)]
pub struct Progress(pub(crate) Arc<Node>);

/// Where a job stands. It prints as one line.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outlook {
    /// The name of the outermost task.
    pub job: String,
    /// The name of the innermost task, if that is another.
    pub step: Option<String>,
    /// How long the job has run.
    pub elapsed: Duration,
    /// The estimate, once any step has been done.
    pub time_left: Option<Duration>,
}

impl Progress {
    /// The state of the oldest job that is running, if any is.
    pub fn outlook(&self) -> Option<Outlook> {
        self.outlook_at(Instant::now())
    }

    /// For a log: a function to poll, which gives the outlook after five seconds, and then after
    /// waits that are each half as long again as the last.
    pub fn occasional(&self) -> impl FnMut() -> Option<Outlook> + Send + use<> {
        let (progress, mut last, mut wait) = (self.clone(), Instant::now(), Duration::from_secs(5));
        move || {
            let outlook = (last.elapsed() >= wait).then(|| progress.outlook())??;
            (last, wait) = (Instant::now(), wait + wait / 2);
            Some(outlook)
        }
    }

    fn outlook_at(&self, now: Instant) -> Option<Outlook> {
        let job = self.0.oldest()?;
        let chain = std::iter::successors(Some(job.clone()), |node| node.oldest());
        let step = chain.skip(1).filter(|node| !node.name.is_empty()).last();
        Some(Outlook {
            job: job.name.clone(),
            step: step.map(|step| step.name.clone()),
            elapsed: now.saturating_duration_since(job.since),
            time_left: job.task_left(now).and_then(|left| Duration::try_from_secs_f64(left).ok()),
        })
    }
}

impl Default for Progress {
    fn default() -> Self {
        Self(Arc::new(Node::new("", 0, Instant::now())))
    }
}

impl Outlook {
    /// The estimated share of the job's time that has passed, from 0 to 1.
    pub fn share_done(&self) -> f64 {
        let whole = self.time_left.map(|left| left.saturating_add(self.elapsed));
        whole
            .filter(|whole| !whole.is_zero())
            .map_or(0.0, |whole| self.elapsed.div_duration_f64(whole))
    }
}

impl fmt::Display for Outlook {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.job)?;
        if let Some(left) = self.time_left {
            let (count, unit) = match left.as_secs_f64() {
                seconds @ ..100.0 => (seconds.max(1.0), "s"),
                seconds @ ..6000.0 => (seconds / 60.0, "min"),
                seconds => (seconds / 3600.0, "h"),
            };
            let percent = (100.0 * self.share_done()).floor().min(99.0);
            write!(out, " {percent}%, about {count:.0} {unit} left")?;
        }
        self.step.iter().try_for_each(|step| write!(out, " ({step})"))
    }
}

/// A task, whose children are its parts; or a part, which has no name, and whose children are tasks.
pub(crate) struct Node {
    name: String,
    steps: u64,
    /// The steps that count instead once the flag is set.
    pub(crate) steps_if: OnceLock<(Arc<AtomicBool>, u64)>,
    pub(crate) done: AtomicU64,
    since: Instant,
    /// A context may outlive its part, so the part says when it has ended.
    pub(crate) has_ended: AtomicBool,
    children: Mutex<Vec<Weak<Node>>>,
}

impl Node {
    fn new(name: &str, steps: u64, since: Instant) -> Self {
        Self {
            name: name.to_owned(),
            steps,
            since,
            steps_if: OnceLock::new(),
            done: AtomicU64::new(0),
            has_ended: AtomicBool::new(false),
            children: Mutex::default(),
        }
    }

    pub(crate) fn add(&self, name: &str, steps: u64, since: Instant) -> Arc<Self> {
        let child = Arc::new(Self::new(name, steps, since));
        let mut children = self.children();
        children.retain(|child| child.strong_count() > 0);
        children.push(Arc::downgrade(&child));
        child
    }

    fn children(&self) -> MutexGuard<'_, Vec<Weak<Self>>> {
        self.children.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Oldest first.
    fn running(&self) -> Vec<Arc<Self>> {
        let children = self.children();
        children
            .iter()
            .filter_map(Weak::upgrade)
            .filter(|child| !child.has_ended.load(Relaxed))
            .collect()
    }

    fn oldest(&self) -> Option<Arc<Self>> {
        self.running().into_iter().next()
    }

    /// The seconds that a task needs yet.
    fn task_left(&self, now: Instant) -> Option<f64> {
        let age = |node: &Self| now.saturating_duration_since(node.since).as_secs_f64();
        let other_steps = self.steps_if.get().filter(|(flag, _)| flag.load(Relaxed));
        let steps = other_steps.map_or(self.steps, |&(_, steps)| steps) as f64;
        let (done, parts) = (self.done.load(Relaxed) as f64, self.running());
        let of_part = |part: &Arc<Self>| {
            let of_tasks =
                part.running().iter().filter_map(|task| task.task_left(now)).reduce(f64::max);
            // A part that reports nothing takes as long as the steps before it did.
            let pace = (done > 0.0).then(|| (age(self) - age(part)) / done);
            of_tasks.or(pace.map(|pace| (pace * part.steps as f64 - age(part)).max(0.0)))
        };
        let (mut begun, mut for_parts) = (done, 0.0_f64);
        for part in &parts {
            if let Some(left) = of_part(part) {
                (begun, for_parts) = (begun + part.steps as f64, for_parts.max(left));
            }
        }
        (begun > 0.0)
            .then(|| for_parts + (steps - begun).max(0.0) * (age(self) + for_parts) / begun)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A job on a made-up clock.
    struct Clock(Progress, Instant);

    impl Clock {
        fn at(&self, second: u64) -> Instant {
            self.1 + Duration::from_secs(second)
        }

        fn line(&self, second: u64) -> String {
            self.0.outlook_at(self.at(second)).map_or("idle".into(), |outlook| outlook.to_string())
        }
    }

    #[test]
    fn the_innermost_loop_gives_the_whole_job_its_first_estimate() {
        let clock = Clock(Progress::default(), Instant::now());
        let splits = clock.0.0.add("splits", 10, clock.at(0));
        let split = splits.add("", 1, clock.at(0));
        let rounds = split.add("rounds", 100, clock.at(0));
        assert_eq!(clock.line(1), "splits (rounds)");
        rounds.done.store(10, Relaxed);
        assert_eq!(clock.line(6), "splits 1%, about 10 min left (rounds)");

        // The second split reports nothing, and is priced like the first.
        drop((rounds, split));
        splits.done.store(1, Relaxed);
        let _split = splits.add("", 1, clock.at(10));
        assert_eq!(clock.line(14), "splits 14%, about 86 s left");
        splits.has_ended.store(true, Relaxed);
        assert_eq!(clock.line(15), "idle");
    }

    #[test]
    fn the_last_stage_is_timed_by_its_own_pace_whatever_its_weight() {
        let clock = Clock(Progress::default(), Instant::now());
        let fit = clock.0.0.add("fit", 100, clock.at(0));
        fit.done.store(99, Relaxed);
        let last = fit.add("", 1, clock.at(10));
        let rows = last.add("rows", 4, clock.at(10));
        rows.done.store(1, Relaxed);
        assert_eq!(clock.line(30), "fit 33%, about 60 s left (rows)");
    }

    #[test]
    fn parts_that_run_together_share_their_time() {
        let clock = Clock(Progress::default(), Instant::now());
        let cells = clock.0.0.add("cells", 2, clock.at(0));
        let parts = [0, 0].map(|_| cells.add("", 1, clock.at(0)));
        let tasks = parts.each_ref().map(|part| part.add("slots", 2, clock.at(0)));
        tasks.iter().for_each(|task| task.done.store(1, Relaxed));
        assert_eq!(clock.line(10), "cells 50%, about 10 s left (slots)");

        let is_random = Arc::new(AtomicBool::new(true));
        cells.steps_if.set((is_random, 4)).unwrap();
        assert_eq!(clock.line(10), "cells 25%, about 30 s left (slots)");
    }
}
