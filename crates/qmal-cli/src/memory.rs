//! Keeps the whole process within 1.1 times a given memory budget plus 64 MiB, on Linux.
//!
//! The libraries tile or refuse their large allocations by counting sizes. A thread measures the
//! process as well, to have freed memory returned, and as a last resort to end a job that has passed
//! its allowance. The measurement never reaches a computation, and so changes no result.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use bytesize::ByteSize;
use qmal::core::MemoryBudget;

use crate::allocator;
use crate::output::note;

const MIB: u64 = 1 << 20;
/// About the most new memory that one thread can fill in a millisecond.
const BYTES_PER_MILLISECOND: u64 = 4 * MIB;
/// Free memory is returned again each time that the process has grown by this much.
const GROWTH: u64 = 16 * MIB;

pub(crate) fn watch(budget: MemoryBudget) {
    // The job does not need this thread, so it goes on if none can be had.
    _ = thread::Builder::new().spawn(move || keep_within(budget));
}

fn keep_within(budget: MemoryBudget) {
    let bytes = budget.as_bytes() as u64;
    let allowance = bytes.saturating_add(bytes / 10 + 64 * MIB);
    let cores = thread::available_parallelism().map_or(1, usize::from) as u64;
    let mut returning = None::<JoinHandle<()>>;
    let mut lowest_since_return = 0;
    while let Some(resident) = resident_bytes() {
        if resident > allowance {
            stop(resident, budget);
        }
        lowest_since_return = resident.min(lowest_since_return);
        if resident > (bytes / 2).max(lowest_since_return + GROWTH)
            && returning.as_ref().is_none_or(JoinHandle::is_finished)
        {
            // It takes a while, in which this thread must go on measuring.
            returning = thread::Builder::new().spawn(allocator::return_free_memory).ok();
            lowest_since_return = resident;
        }
        let safe_milliseconds = (allowance - resident) / (cores * BYTES_PER_MILLISECOND);
        thread::sleep(Duration::from_millis(safe_milliseconds.clamp(2, 100)));
    }
}

/// Mapped files, such as the program and a GPU's driver, are left out: the system can drop their pages.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    let field = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(1024 * field.trim().strip_suffix(" kB")?.parse::<u64>().ok()?)
}

/// Ends the process at once, since cancelled work would go on allocating for a while.
fn stop(resident: u64, budget: MemoryBudget) -> ! {
    // Linux lists the open files, among which is any output that is half written.
    let open_files = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let paths = open_files.filter_map(|file| std::fs::read_link(file.path()).ok());
    paths.filter(|path| qmal::data::is_draft(path)).for_each(|path| _ = std::fs::remove_file(path));
    note(format_args!(
        "error: the whole job needs more than {}, but the memory budget is {budget}\n\
         --memory sets the budget.",
        ByteSize(resident)
    ));
    std::process::exit(1)
}
