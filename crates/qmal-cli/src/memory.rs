//! Keeps the whole process within 1.1 times the memory budget plus 64 MiB.
//!
//! The libraries tile or refuse their large allocations by counting sizes. Many small ones can still
//! add up, so a thread measures the process, and ends it before it passes that limit. The measurement
//! never reaches a computation, and so changes no result.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use bytesize::ByteSize;
use qmal::core::MemoryBudget;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::allocator;
use crate::output::note;

const MIB: u64 = 1 << 20;
/// About the most new memory that one thread can fill in a millisecond.
const BYTES_PER_MILLISECOND: u64 = 4 * MIB;
/// Free memory is returned again each time that the process has grown by this much.
const GROWTH: u64 = 16 * MIB;

pub(crate) fn watch(budget: MemoryBudget) {
    if let (Ok(system), Ok(own)) = (System::new(), sysinfo::get_current_pid()) {
        thread::spawn(move || keep_within(budget, system, own));
    }
}

fn keep_within(budget: MemoryBudget, mut system: System, own: Pid) {
    let bytes = budget.as_bytes() as u64;
    // The rest of the allowance is for what the work adds between a measurement and the end.
    let limit = bytes.saturating_add(bytes / 20 + 48 * MIB);
    let cores = thread::available_parallelism().map_or(1, usize::from) as u64;
    let mut returning = None::<JoinHandle<()>>;
    let mut lowest_since_return = 0;
    while let Some(resident) = resident_bytes(&mut system, own) {
        if resident > limit {
            stop(resident, budget);
        }
        lowest_since_return = resident.min(lowest_since_return);
        if resident > (bytes / 2).max(lowest_since_return + GROWTH)
            && returning.as_ref().is_none_or(JoinHandle::is_finished)
        {
            // It takes a while, in which this thread must go on measuring.
            returning = Some(thread::spawn(allocator::return_free_memory));
            lowest_since_return = resident;
        }
        let safe_milliseconds = (limit - resident) / (cores * BYTES_PER_MILLISECOND);
        thread::sleep(Duration::from_millis(safe_milliseconds.clamp(1, 100)));
    }
}

fn resident_bytes(system: &mut System, own: Pid) -> Option<u64> {
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, memory);
    Some(system.process(own)?.memory())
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
