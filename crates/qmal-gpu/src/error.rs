//! Why a GPU cannot be used.

use qmal_core::{Setting, SettingError, printable};

const ADAPTER: Setting = Setting::named("adapter");

fn on_cpu() -> Setting {
    Setting::named("backend").set_to("cpu")
}

/// A failure of the GPU back end. [`qmal_core::Error::inner`] finds it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum GpuError {
    /// No adapter can be used, or none of those that have the name.
    #[error("{}; {}", match wanted {
        Some(name) => format!("no adapter that can be used is called `{}`", printable(name)),
        None => "there is no GPU that can be used".to_owned(),
    }, match &found[..] {
        [] => "no driver for CUDA or Vulkan offers one".to_owned(),
        found => format!("found: {}", found.join("; ")),
    })]
    NoAdapter {
        /// The name that was asked for.
        wanted: Option<String>,
        /// The adapters that there are, each with what speaks against it.
        found: Vec<String>,
    },
    /// A kernel's values are not the CPU's.
    #[error(
        "{adapter} computes {kernel} wrongly, by {gap:.1e}; update its driver, or use {}",
        on_cpu()
    )]
    Disagrees {
        /// The adapter's name.
        adapter: String,
        /// What was computed.
        kernel: &'static str,
        /// The largest difference from the right value.
        gap: f64,
    },
    /// The driver or the compiler reported an error.
    #[error("{adapter} failed: {reason}")]
    Driver {
        /// The adapter's name.
        adapter: String,
        /// The start of their message.
        reason: String,
    },
    /// The threads that serve a driver do not survive `fork`.
    #[error("a GPU was opened before this process was forked; start it with `spawn` instead")]
    Forked,
}

/// What speaks against a software adapter that was not asked for.
pub(crate) fn only_by_name(name: &str) -> String {
    let first_word = name.split(' ').next().unwrap_or(name);
    format!("which is used only if {ADAPTER} says `{first_word}`")
}

impl SettingError for GpuError {
    fn settings(&self) -> Vec<Setting> {
        vec![ADAPTER, on_cpu()]
    }
}

impl From<GpuError> for qmal_core::Error {
    fn from(error: GpuError) -> Self {
        Self::of_settings(error)
    }
}

/// The message of a driver, before it is known whose it is.
#[derive(Debug)]
pub(crate) struct Fault(pub(crate) String);

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl Fault {
    /// A compiler's message goes on with the whole source.
    const LONGEST: usize = 600;

    pub(crate) fn of(self, adapter: &impl ToString) -> GpuError {
        let words = Vec::from_iter(self.0.split_whitespace()).join(" ");
        let reason = words.chars().take(Self::LONGEST).collect();
        GpuError::Driver { adapter: adapter.to_string(), reason }
    }
}
