//! Huge pages for an ordinary `Vec`.

#![allow(unsafe_code, reason = "advice on the allocator's memory is a system call")]

use bytemuck::Zeroable;

pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// `length` zeros, most of which the caller will touch. A large list asks for huge pages, because
/// faults on small ones take longer than filling it does.
///
/// ```
/// assert_eq!(qmal_runtime::zeros_to_fill::<u32>(3), [0, 0, 0]);
/// ```
pub fn zeros_to_fill<T: Zeroable>(length: usize) -> Vec<T> {
    let zeros = bytemuck::zeroed_vec(length);
    #[cfg(target_os = "linux")]
    advise(&zeros);
    zeros
}

#[cfg(target_os = "linux")]
fn advise<T>(values: &[T]) {
    let first = values.as_ptr().cast::<u8>();
    let skipped = first.addr().next_multiple_of(HUGE_PAGE) - first.addr();
    let bytes = size_of_val(values).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        // SAFETY: These pages lie within `values`, and the advice changes none of their bytes.
        unsafe { libc::madvise(first.add(skipped).cast_mut().cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}
