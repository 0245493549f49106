//! Progress bars on a terminal, and an occasional line in a log.

use std::collections::BTreeMap;
use std::io::{IsTerminal, stderr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};
use qmal::runtime::{Observer, TaskId};

use crate::output::note;

/// Work shorter than this gets no bar.
const PATIENCE: Duration = Duration::from_millis(300);
/// The first line in a log comes after this long, and each wait is then half as long again.
const FIRST_LOG_LINE: Duration = Duration::from_secs(5);

/// The running tasks, oldest first. A thread of its own draws them, so workers only count.
#[derive(Clone, Default)]
pub(crate) struct Progress(Arc<Mutex<BTreeMap<TaskId, Running>>>);

struct Running {
    name: String,
    steps: u64,
    done: u64,
    since: Instant,
    bar: Option<ProgressBar>,
}

impl Running {
    fn time_left(&self) -> String {
        let per_step = self.since.elapsed().as_secs_f64() / self.done as f64;
        match Duration::try_from_secs_f64(per_step * self.steps.saturating_sub(self.done) as f64) {
            Ok(left) => format!("about {} left", HumanDuration(left)),
            Err(_) => String::new(),
        }
    }
}

impl Progress {
    pub(crate) fn start() -> Self {
        let progress = Self::default();
        let watched = progress.clone();
        std::thread::spawn(move || {
            if stderr().is_terminal() { watched.draw_bars() } else { watched.write_lines() }
        });
        progress
    }

    fn tasks(&self) -> MutexGuard<'_, BTreeMap<TaskId, Running>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn draw_bars(&self) {
        let bars = MultiProgress::new();
        let style = ProgressStyle::with_template("{prefix:24} {bar:30} {percent:>3}% {msg}")
            .expect("the template is valid");
        loop {
            std::thread::sleep(Duration::from_millis(100));
            for task in self.tasks().values_mut().filter(|task| task.since.elapsed() > PATIENCE) {
                let time_left = task.time_left();
                let bar = task.bar.get_or_insert_with(|| {
                    bars.add(ProgressBar::new(task.steps))
                        .with_style(style.clone())
                        .with_prefix(task.name.clone())
                });
                bar.set_position(task.done);
                bar.set_message(time_left);
            }
        }
    }

    fn write_lines(&self) {
        let mut wait = FIRST_LOG_LINE;
        loop {
            std::thread::sleep(wait);
            wait += wait / 2;
            let describe = |task: &Running| {
                format!(
                    "{} {}% {}",
                    task.name,
                    100 * u128::from(task.done) / u128::from(task.steps.max(1)),
                    task.time_left()
                )
                .trim_end()
                .to_owned()
            };
            let running: Vec<_> = self.tasks().values().take(3).map(describe).collect();
            if !running.is_empty() {
                note(running.join("; "));
            }
        }
    }
}

impl Observer for Progress {
    fn started(&self, task: TaskId, name: &str, steps: u64) {
        let running =
            Running { name: name.to_owned(), steps, done: 0, since: Instant::now(), bar: None };
        self.tasks().insert(task, running);
    }

    fn advanced(&self, task: TaskId, steps: u64) {
        self.tasks().entry(task).and_modify(|running| running.done += steps);
    }

    fn is_cancelled(&self) -> bool {
        crate::interrupt::has_come()
    }

    fn finished(&self, task: TaskId) {
        if let Some(bar) = self.tasks().remove(&task).and_then(|running| running.bar) {
            bar.finish_and_clear();
        }
    }
}
