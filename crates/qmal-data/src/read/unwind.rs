//! Catching a library's panic without printing it.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });

/// The result of `work`, or the message of its panic. The program's hook gets all other panics.
pub(super) fn quietly<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    // A thread that is unwinding may not change the hook.
    if !std::thread::panicking() {
        HOOK.call_once(wrap_hook);
    }
    IS_QUIET.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_QUIET.set(false);
    outcome.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().copied().unwrap_or_default().into(),
    })
}

fn wrap_hook() {
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if cfg!(panic = "abort") || !IS_QUIET.get() {
            earlier(info);
        }
    }));
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_gives_its_message() {
        let count = std::hint::black_box(3);
        assert_eq!(super::quietly(|| count), Ok(3));
        assert_eq!(super::quietly(|| assert!(count < 3, "too many")), Err("too many".into()));
        assert_eq!(super::quietly(|| assert!(count < 3, "{count}")), Err("3".into()));
    }
}
