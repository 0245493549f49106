//! One progress bar on a terminal, or an occasional line in a log.

use std::io::{IsTerminal, stderr};
use std::sync::{Mutex, PoisonError};
use std::thread::{sleep, spawn};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use qmal::core::printable;
use qmal::runtime::Progress;

use crate::output::note;

/// Work shorter than this gets no bar.
const PATIENCE: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(100);
const BAR_STEPS: u64 = 1000;

/// The bar that is on the screen.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Shows the progress from a thread of its own, so that workers only count.
pub(crate) fn show() -> Progress {
    let progress = Progress::default();
    let watched = progress.clone();
    spawn(move || if stderr().is_terminal() { draw_bar(&watched) } else { write_lines(&watched) });
    progress
}

/// Does `write` with the bar off the screen. It comes back if work is still running.
pub(crate) fn without_bar<T>(write: impl FnOnce() -> T) -> T {
    let mut bar = BAR.lock().unwrap_or_else(PoisonError::into_inner);
    bar.take().inspect(ProgressBar::finish_and_clear);
    write()
}

fn draw_bar(progress: &Progress) {
    let style = ProgressStyle::with_template("{bar:24} {wide_msg}").expect("the template is valid");
    loop {
        sleep(POLL);
        let mut bar = BAR.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(outlook) = progress.outlook().filter(|outlook| outlook.elapsed > PATIENCE) {
            let new = || ProgressBar::new(BAR_STEPS).with_style(style.clone());
            let bar = bar.get_or_insert_with(new);
            bar.set_position((outlook.share_done() * BAR_STEPS as f64) as u64);
            bar.set_message(printable(&outlook.to_string()).to_string());
        } else {
            bar.take().inspect(ProgressBar::finish_and_clear);
        }
    }
}

fn write_lines(progress: &Progress) {
    let mut line = progress.occasional();
    loop {
        sleep(POLL);
        line().inspect(|outlook| note(outlook));
    }
}
