//! Has the allocator return freed memory to the system.
//!
//! glibc's keeps freed blocks of up to 32 MiB, in a heap for each thread. That is quicker, so it is
//! changed only for a job that comes near its budget. Other allocators are left alone.

#![allow(unsafe_code, reason = "the C library is the only way to the allocator's settings")]

/// Returns what is free now, and from now on each large block as it is freed.
pub(crate) fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: The calls take no pointers, and lock the heaps that they change. glibc itself moves
    // these two thresholds while other threads allocate.
    unsafe {
        const LARGE_BLOCK: libc::c_int = 1 << 20;
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BLOCK);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * LARGE_BLOCK);
        libc::malloc_trim(0);
    }
}
