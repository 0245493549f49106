//! The Parquet library panics on some damaged files. Those panics become errors.

use std::cell::Cell;

thread_local!(static IS_CATCHING: Cell<bool> = const { Cell::new(false) });

/// Whether a panic on this thread would be caught, and returned as an [`Error`](crate::Error).
///
/// The Parquet library panics on some damaged files. qmal's libraries leave the panic hook alone, so
/// such a panic is printed as well, unless the program's own hook asks here.
///
/// ```
/// let usual = std::panic::take_hook();
/// std::panic::set_hook(Box::new(move |panic| {
///     if !qmal_data::is_catching_panics() {
///         usual(panic);
///     }
/// }));
/// ```
pub fn is_catching_panics() -> bool {
    cfg!(panic = "unwind") && IS_CATCHING.get()
}

/// The result of `work`, or the message of its panic.
#[cfg(feature = "parquet")]
pub(super) fn catching<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    IS_CATCHING.set(true);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    IS_CATCHING.set(false);
    outcome.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().copied().unwrap_or_default().into(),
    })
}

#[cfg(all(test, feature = "parquet"))]
mod tests {
    use super::{catching, is_catching_panics};

    #[test]
    fn a_panic_gives_its_message() {
        let count = std::hint::black_box(3);
        assert_eq!(catching(is_catching_panics), Ok(true));
        assert_eq!(catching(|| assert!(count < 3, "too many")), Err("too many".into()));
        assert_eq!(catching(|| assert!(count < 3, "{count}")), Err("3".into()));
        assert!(!is_catching_panics());
    }
}
