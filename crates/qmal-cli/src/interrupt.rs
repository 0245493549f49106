//! Ctrl-C: work is cancelled, so that its temporary files are removed on the way out.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use qmal::runtime::Observer;

/// What shells give a process that SIGINT ended.
pub(crate) const STATUS: u8 = 130;
/// How long work that does not look for the signal may go on.
const GRACE: Duration = Duration::from_secs(1);

static HAS_COME: AtomicBool = AtomicBool::new(false);

/// Cancels the work once the signal has come.
pub(crate) struct Interrupt;

impl Observer for Interrupt {
    fn is_cancelled(&self) -> bool {
        has_come()
    }
}

pub(crate) fn listen() -> Result<Interrupt, ctrlc::Error> {
    ctrlc::set_handler(|| {
        HAS_COME.store(true, Ordering::Relaxed);
        std::thread::sleep(GRACE);
        std::process::exit(STATUS.into());
    })?;
    Ok(Interrupt)
}

pub(crate) fn has_come() -> bool {
    HAS_COME.load(Ordering::Relaxed)
}
