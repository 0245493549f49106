//! An open adapter, of which a process has one copy.

use std::panic::catch_unwind;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::adapter::{Adapter, Api};
use crate::buffers::Buffers;
use crate::check::Check;
use crate::client::Client;
use crate::error::{Fault, GpuError};
use crate::{cuda, vulkan};

/// The kernels index with 32 bits, so no buffer may have more than 2^31 numbers.
const LARGEST_BUFFER: u64 = 16 << 30;

static OPEN: Mutex<Vec<Opened>> = Mutex::new(Vec::new());

/// A device, with the name that was asked for and the process that asked.
struct Opened {
    wanted: Option<String>,
    device: Arc<Device>,
    process: u32,
}

pub(crate) struct Device {
    pub(crate) adapter: Adapter,
    pub(crate) client: Client,
    /// The bytes that all buffers together may take.
    pub(crate) memory: usize,
    /// The bytes of the largest buffer, a power of two.
    pub(crate) largest_buffer: usize,
    /// Whoever holds this lock has the adapter to themselves. They must not call rayon, which
    /// could meanwhile give their thread another job that waits for the lock.
    buffers: Mutex<Buffers>,
    /// The self-checks that it has passed.
    pub(crate) passed: Mutex<Vec<Check>>,
}

impl Device {
    pub(crate) fn open(wanted: Option<&str>) -> Result<Arc<Self>, GpuError> {
        let (mut open, process) = (lock(&OPEN), std::process::id());
        if open.iter().any(|entry| entry.process != process) {
            return Err(GpuError::Forked);
        }
        if let Some(entry) = open.iter().find(|entry| entry.wanted.as_deref() == wanted) {
            return Ok(entry.device.clone());
        }
        // Vulkan takes a while to start, so it is asked only if CUDA has no answer.
        let mut adapters = cuda::adapters();
        let adapter = Adapter::choose(&adapters, wanted).or_else(|_| {
            adapters.extend(vulkan::adapters());
            Adapter::choose(&adapters, wanted)
        })?;
        let device = match open.iter().find(|entry| entry.device.adapter == adapter) {
            Some(entry) => entry.device.clone(),
            None => Arc::new(Self::start(&adapter).map_err(|fault| fault.of(&adapter))?),
        };
        open.push(Opened { wanted: wanted.map(str::to_owned), device: device.clone(), process });
        Ok(device)
    }

    fn start(adapter: &Adapter) -> Result<Self, Fault> {
        let open = if adapter.api == Api::Cuda { cuda::open } else { vulkan::open };
        let opened = catch_unwind(|| open(adapter.number));
        let (client, memory) = opened.map_err(|_| Fault("its driver did not start".into()))??;
        let largest_buffer = 1 << client.largest_buffer().min(LARGEST_BUFFER).ilog2();
        let (adapter, buffers, passed) = (adapter.clone(), Mutex::default(), Mutex::default());
        Ok(Self { adapter, client, memory, largest_buffer, buffers, passed })
    }

    pub(crate) fn buffers(&self) -> MutexGuard<'_, Buffers> {
        lock(&self.buffers)
    }
}

/// What these locks guard stays valid if a holder panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
