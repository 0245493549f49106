//! Running the library without the GIL, where Ctrl-C can stop it, and raising its errors.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use bytesize::ByteSize;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use qmal::Backend;
use qmal::core::{Context, Error, MemoryBudget, Result, SettingError};
use qmal::quantum::Usage;
use qmal::runtime::{Checkpoint, Observer, Outlook, Progress};

use crate::settings::spell;

/// The longest that a signal waits.
const POLL: Duration = Duration::from_millis(50);

/// Work that needs the interpreter.
type PythonWork = Box<dyn FnOnce(Python<'_>) + Send>;

/// A call's seed; any number of threads, memory budget and checkpoint file; and where it runs.
#[derive(Clone, FromPyObject)]
pub(crate) struct Run(u64, Option<usize>, Option<String>, Option<PathBuf>, Hardware);

/// The back end, and any adapter.
#[derive(Clone, FromPyObject)]
struct Hardware(String, Option<String>);

/// The way back to the thread that called from Python.
#[derive(Clone)]
pub(crate) struct Caller(Sender<Option<PythonWork>>);

struct Interrupt(Arc<AtomicBool>);

impl Observer for Interrupt {
    fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Caller {
    /// Runs Python code on the caller's thread, where Ctrl-C reaches it. Its exception stays whole.
    pub(crate) fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = channel();
        _ = self.0.send(Some(Box::new(move |py| _ = reply.send(work(py)))));
        answer.recv().map_err(Error::other)?.map_err(Error::other)
    }
}

impl Run {
    fn context(&self, py: Python<'_>) -> PyResult<Context> {
        let (Hardware(backend, adapter), context) = (&self.4, Context::default().with_seed(self.0));
        let attach = || backend.parse::<Backend>()?.attach(adapter.as_deref(), context);
        let mut context = py.detach(attach).map_err(raise)?;
        if let Some(size) = &self.2 {
            let ByteSize(bytes) = size.parse().map_err(|_| {
                invalid(format_args!(
                    "memory='{size}' is not valid: expected a size such as '4GiB'"
                ))
            })?;
            context = context.with_budget(MemoryBudget::bytes(bytes.try_into()?));
        }
        if let Some(path) = &self.3 {
            context = context.with_checkpoint(Checkpoint::open(path).map_err(invalid)?);
        }
        Ok(context)
    }

    /// Does `work` on a pool of its own, which unlike a shared one survives a `fork`, while this
    /// thread watches for signals and logs the progress.
    pub(crate) fn call<T: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(&Context, Caller) -> Result<T> + Send,
    ) -> PyResult<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.1.unwrap_or(0)).build();
        let (pool, stop) = (pool.map_err(invalid)?, Arc::new(AtomicBool::new(false)));
        let progress = Progress::default();
        let context =
            self.context(py)?.with_observer(Interrupt(stop.clone())).with_progress(&progress);
        let mut line = progress.occasional();
        let (mut outcome, mut signal) = (None, None);
        py.detach(|| {
            let (sender, requests) = channel();
            pool.in_place_scope(|scope| {
                scope.spawn(|_| {
                    let caller = Caller(sender.clone());
                    outcome = Some(catch_unwind(AssertUnwindSafe(|| work(&context, caller))));
                    _ = sender.send(None);
                });
                loop {
                    match requests.recv_timeout(POLL) {
                        Ok(Some(work)) => Python::attach(work),
                        Err(RecvTimeoutError::Timeout) if signal.is_none() => {
                            signal = Python::attach(|py| {
                                py.check_signals().and_then(|()| log(py, line())).err()
                            });
                            stop.store(signal.is_some(), Ordering::Relaxed);
                        }
                        Err(RecvTimeoutError::Timeout) => {}
                        Ok(None) | Err(RecvTimeoutError::Disconnected) => break,
                    }
                }
            });
        });
        let result = outcome
            .expect("the scope waits for its task")
            .unwrap_or_else(|panic| resume_unwind(panic));
        signal.map_or_else(|| result.map_err(raise), Err)
    }
}

/// What the context's adapter has computed, as JSON; `null` on the CPU.
pub(crate) fn usage(context: &Context) -> String {
    serde_json::json!(Usage::of(context)).to_string()
}

/// Writes to the logger `qmal`, which is silent until the user sets its level to `INFO`.
fn log(py: Python<'_>, outlook: Option<Outlook>) -> PyResult<()> {
    let Some(outlook) = outlook else { return Ok(()) };
    let logger = py.import("logging")?.call_method1("getLogger", ("qmal",))?;
    logger.call_method1("info", ("%s", outlook.to_string())).map(drop)
}

/// The library's error as an exception.
pub(crate) fn raise(error: Error) -> PyErr {
    match error {
        Error::Other(inner) => inner.downcast::<PyErr>().map_or_else(invalid, |own| *own),
        Error::OverBudget(_) => PyMemoryError::new_err(format!("{error}; memory= sets the budget")),
        Error::TooFewClasses { found: Some(_) } => {
            invalid(format_args!("there is only one class: {error}"))
        }
        _ => invalid(error.spelled(&spell)),
    }
}

pub(crate) fn invalid(message: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(message.to_string())
}
