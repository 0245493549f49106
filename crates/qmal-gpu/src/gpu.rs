//! The accelerator that users hold.

use std::fmt;
use std::sync::Arc;

use qmal_core::{MemoryBudget, Result};
use qmal_quantum::{Accelerator, Backend, Encoding, Method};

use crate::adapter::{Api, Kind};
use crate::chain::ChainTiles;
use crate::device::Device;
use crate::states::StateTiles;
use crate::tiles::Queue;

/// An open adapter. Clones are cheap, and all threads may use it at once.
///
/// An adapter stays open until the process ends, with its compiled kernels and its buffers.
///
/// ```no_run
/// use std::sync::Arc;
///
/// use qmal_core::{Context, Features};
/// use qmal_quantum::{FidelityKernel, Kernel, Usage, accelerate};
///
/// let context = accelerate(Context::default(), Arc::new(qmal_gpu::Gpu::open(None)?));
/// let rows = Features::from(ndarray::array![[0.0, 1.0], [0.5, 0.2]]);
/// let kernel = FidelityKernel { scale: Some(0.1), ..FidelityKernel::default() };
/// assert_eq!(kernel.gram(&rows, &context)?.dim(), (2, 2));
/// assert_eq!(Usage::of(&context).unwrap().adapter_values, 3);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Gpu {
    pub(crate) device: Arc<Device>,
    pub(crate) limits: Limits,
}

/// The sizes into which a [`Gpu`] divides its work. They change only a result's last digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The bytes of the adapter's memory for states and results.
    pub memory: usize,
    /// The rows or columns of a tile.
    pub side: usize,
    /// The amplitudes that one thread sums in one launch of the product, without cuBLAS. It is
    /// rounded down to a power of two.
    pub slice: usize,
    /// The bytes of a result that are read back in one piece.
    pub transfer: usize,
}

impl Gpu {
    /// Opens the best adapter whose name has `name` in it, in any case, or else the best of all.
    ///
    /// CUDA goes before Vulkan, and a card before an integrated GPU. A software adapter is opened only
    /// if its name starts with `name`. The error lists the adapters that there are.
    pub fn open(name: Option<&str>) -> Result<Self> {
        let device = Device::open(name)?;
        // A launch must end before a display's watchdog does, and a tile before the user's patience.
        let side = match (device.adapter.api, device.adapter.kind) {
            (Api::Cuda, _) => 8192,
            (_, Kind::Software) => 128,
            _ => 2048,
        };
        // Mesa 22 silently ends the loops of a thread after 65,535 rounds in all, which limits the
        // slice. CubeCL pins a far larger page of the host's memory for a larger transfer.
        let limits = Limits { memory: device.memory, side, slice: 4096, transfer: 4 << 20 };
        Ok(Self { device, limits })
    }

    /// The limits in use.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Lowers the limits. None is ever raised.
    #[must_use]
    pub fn within(self, limits: Limits) -> Self {
        let Limits { memory, side, slice, transfer } = self.limits;
        let limits = Limits {
            memory: limits.memory.min(memory),
            side: limits.side.clamp(1, side),
            slice: limits.slice.min(slice),
            transfer: limits.transfer.min(transfer),
        };
        Self { limits, ..self }
    }
}

impl Accelerator for Gpu {
    fn name(&self) -> String {
        self.device.adapter.to_string()
    }

    fn backend<'a>(
        &self,
        method: Method,
        encoding: &'a Encoding<'a>,
        budget: MemoryBudget,
    ) -> Result<Option<Box<dyn Backend + 'a>>> {
        let gpu = match self.device.adapter.kind {
            Kind::Card => self.clone(),
            _ => self.clone().within(Limits { memory: budget.as_bytes(), ..self.limits }),
        };
        Ok(match method {
            Method::Chain => ChainTiles::new(&gpu, encoding, budget).map(Queue::checked),
            Method::States => StateTiles::new(&gpu, encoding, budget)?.map(Queue::checked),
            _ => None,
        })
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Gpu").field(&self.name()).field(&self.limits).finish()
    }
}
