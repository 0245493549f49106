//! The choice between the CPU and a GPU.

use qmal_core::{Context, Result, Setting, choices};
use strum::{Display, VariantArray};

use crate::SettingsError;

/// Where fidelity kernels are computed. It parses from, and prints as, its name in lower case.
///
/// It belongs to the [`Context`], as the memory budget does, so no model stores it.
/// [`Usage::of`](crate::quantum::Usage::of) names the adapter, and tells what it computed.
///
/// ```no_run
/// use qmal::core::{Context, Features};
/// use qmal::quantum::{FidelityKernel, Kernel, Usage};
///
/// let context = qmal::Backend::Gpu.attach(None, Context::default())?;
/// let rows = Features::from(qmal::ndarray::array![[0.0, 1.0], [0.5, 0.2]]);
/// FidelityKernel { scale: Some(0.1), ..FidelityKernel::default() }.gram(&rows, &context)?;
/// assert_eq!(Usage::of(&context).unwrap().adapter_values, 3);
/// # Ok::<(), qmal::core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// The processor alone.
    #[default]
    Cpu,
    /// An adapter for CUDA or Vulkan. It needs the Cargo feature `gpu`.
    Gpu,
}

choices!(Backend, "the back end");

impl Backend {
    /// `context`, with this back end for its kernels.
    ///
    /// `adapter` is a part of a GPU's name; without it the best one is opened. A software adapter is
    /// opened only by the start of its own name. The error lists the adapters that there are.
    pub fn attach(self, adapter: Option<&str>, context: Context) -> Result<Context> {
        let gpu = Setting::named("backend").set_to(Self::Gpu);
        match (self, adapter) {
            (Self::Cpu, None) => Ok(context.with_accelerator(None)),
            (Self::Cpu, Some(_)) => {
                Err(SettingsError::Needs { setting: Setting::named("adapter"), needed: gpu }.into())
            }
            #[cfg(feature = "gpu")]
            (Self::Gpu, _) => {
                let gpu = std::sync::Arc::new(qmal_gpu::Gpu::open(adapter)?);
                Ok(qmal_quantum::accelerate(context, gpu))
            }
            #[cfg(not(feature = "gpu"))]
            (Self::Gpu, _) => {
                let reason = "this qmal was built without the Cargo feature `gpu`".into();
                Err(SettingsError::Invalid { setting: gpu, reason }.into())
            }
        }
    }
}
