//! CubeCL's client for either API.
#![allow(unsafe_code, reason = "CubeCL marks the choice of a stream and of a pool as unsafe")]

use std::pin::Pin;

use cubecl::MemoryAllocationMode;
use cubecl::bytes::Bytes;
use cubecl::future::block_on;
use cubecl::prelude::{ComputeClient, Runtime};
use cubecl::server::{Handle, ServerError};
use cubecl::stream_id::StreamId;

use crate::cuda::Cuda;
use crate::error::Fault;
use crate::vulkan::Vulkan;

/// All its commands run in the order in which they were given, from whichever thread.
pub(crate) enum Client {
    Cuda(Cuda),
    Vulkan(Vulkan),
}

/// Evaluates `$body` with `$client` as the [`ComputeClient`] of whichever runtime it is.
macro_rules! on_either {
    ($either:expr, |$client:ident| $body:expr) => {
        match $either {
            $crate::client::Client::Cuda($crate::cuda::Cuda { client: $client, .. }) => $body,
            $crate::client::Client::Vulkan($crate::vulkan::Vulkan { client: $client, .. }) => $body,
        }
    };
}
pub(crate) use on_either;

/// By itself, CubeCL gives each thread a stream with a pool of memory of its own.
pub(crate) fn on_one_stream<R: Runtime>(mut client: ComputeClient<R>) -> ComputeClient<R> {
    // SAFETY: No other client of this device uses a buffer of this one's.
    unsafe { client.set_stream(StreamId::current()) };
    client
}

/// Pieces of a buffer on their way to the host. It must be [finished](Client::finish), even if it is
/// no longer wanted, because wgpu cannot reuse the host's side before that.
pub(crate) type Reading<'a> = Pin<Box<dyn Future<Output = Result<Vec<Bytes>, ServerError>> + 'a>>;

impl Client {
    pub(crate) fn largest_buffer(&self) -> u64 {
        let page = on_either!(self, |client| client.properties().memory.max_page_size);
        if let Self::Vulkan(vulkan) = self { page.min(vulkan.largest_buffer) } else { page }
    }

    /// A buffer with `values`. No driver binds an empty one, so it then has a zero.
    pub(crate) fn upload<T: bytemuck::Pod + Send + Sync>(&self, mut values: Vec<T>) -> Handle {
        values.resize(values.len().max(1), T::zeroed());
        on_either!(self, |client| client.create(Bytes::from_elems(values)))
    }

    /// A buffer of its own. One from CubeCL's usual pool could take a quarter of the card with it.
    pub(crate) fn allocate(&self, bytes: usize) -> Result<Handle, Fault> {
        if let Self::Cuda(cuda) = self {
            cuda.require(bytes)?;
        }
        // SAFETY: The mode decides only when memory is given back, which `release` sees to.
        Ok(on_either!(self, |client| unsafe {
            client.allocation_mode(MemoryAllocationMode::Persistent);
            let handle = client.empty(bytes);
            client.allocation_mode(MemoryAllocationMode::Auto);
            handle
        }))
    }

    /// Gives back to the driver the buffers whose handles are gone.
    pub(crate) fn release(&self) -> Result<(), Fault> {
        on_either!(self, |client| {
            // A command that is still waiting holds its buffers.
            block_on(client.sync())?;
            client.memory_cleanup();
            // On CUDA, only this frees them.
            client.flush()?;
            Ok(block_on(client.sync())?)
        })
    }

    /// Starts to read the first `bytes` of `buffer`, in pieces of `piece`. Commands that are given
    /// later may overwrite it.
    pub(crate) fn read(
        &self,
        buffer: &Handle,
        bytes: usize,
        piece: usize,
    ) -> Result<Reading<'_>, Fault> {
        // CUDA's read reports the errors of earlier commands, but wgpu's does not.
        if let Self::Vulkan(vulkan) = self {
            vulkan.client.flush()?;
        }
        let pieces = Vec::from_iter((0..bytes).step_by(piece).map(|start| {
            let rest = buffer.size() - bytes.min(start + piece) as u64;
            buffer.clone().offset_start(start as u64).offset_end(rest)
        }));
        on_either!(self, |client| Ok(Box::pin(client.read_async(pieces))))
    }

    pub(crate) fn finish(&self, reading: Reading<'_>) -> Result<Vec<Bytes>, Fault> {
        let pieces = block_on(reading)?;
        if let Self::Vulkan(vulkan) = self {
            vulkan.check()?;
        }
        Ok(pieces)
    }
}
