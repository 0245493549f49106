//! Any vendor's adapters through Vulkan.
#![allow(unsafe_code, reason = "only Vulkan's own interface tells the size of the memory")]

use std::sync::{Arc, OnceLock};

use cubecl::future::block_on;
use cubecl::prelude::{ComputeClient, Runtime};
use cubecl::wgpu::vulkan::request_vulkan_device;
use cubecl::wgpu::{RuntimeOptions, WgpuRuntime, WgpuSetup, init_device};
use wgpu::{Backend, Backends, DeviceType, Features, Instance, InstanceDescriptor};

use crate::adapter::{Adapter, Api, Kind};
use crate::client::{Client, on_one_stream};
use crate::error::Fault;
use crate::kernels::{SHARED_BYTES, UNITS};

/// `VK_MEMORY_HEAP_DEVICE_LOCAL_BIT`.
const DEVICE_LOCAL: u32 = 1;

pub(crate) struct Vulkan {
    pub(crate) client: ComputeClient<WgpuRuntime>,
    pub(crate) largest_buffer: u64,
    /// The first error that wgpu reported, at which it would otherwise have panicked.
    fault: Arc<OnceLock<String>>,
}

/// The instance and its adapters, of which there are none without a driver.
fn instance() -> &'static (Instance, Vec<wgpu::Adapter>) {
    static INSTANCE: OnceLock<(Instance, Vec<wgpu::Adapter>)> = OnceLock::new();
    INSTANCE.get_or_init(|| {
        let usual = InstanceDescriptor::new_without_display_handle();
        let instance = Instance::new(InstanceDescriptor { backends: Backends::VULKAN, ..usual });
        let adapters = block_on(instance.enumerate_adapters(Backends::VULKAN));
        (instance, adapters)
    })
}

pub(crate) fn adapters() -> Vec<Adapter> {
    let describe = |(number, adapter): (usize, &wgpu::Adapter)| {
        let (info, limits) = (adapter.get_info(), adapter.limits());
        let kind = match info.device_type {
            DeviceType::DiscreteGpu | DeviceType::VirtualGpu => Kind::Card,
            DeviceType::IntegratedGpu | DeviceType::Other => Kind::Integrated,
            DeviceType::Cpu => Kind::Software,
        };
        let is_small = (limits.max_compute_workgroup_storage_size as usize) < SHARED_BYTES
            || (limits.max_compute_workgroup_size_x as usize) < UNITS;
        let obstacle = match adapter.features().contains(Features::SHADER_F64) {
            true => is_small.then_some("whose workgroups are too small"),
            false => Some("which has no double precision"),
        };
        Adapter { name: info.name, api: Api::Vulkan, number, kind, obstacle }
    };
    instance().1.iter().enumerate().map(describe).collect()
}

/// The client of an adapter, and the bytes that it may take.
pub(crate) fn open(number: usize) -> Result<(Client, usize), Fault> {
    let (instance, adapter) = (instance().0.clone(), instance().1[number].clone());
    let too_old = || Fault("its driver lacks features of Vulkan 1.2".into());
    // Vulkan does not tell how much of it is free.
    let memory = memory_of(&adapter).ok_or_else(too_old)? / 2;
    let (device, queue) = block_on(request_vulkan_device(&adapter)).ok_or_else(too_old)?;

    let fault = Arc::new(OnceLock::new());
    let (of_errors, of_loss) = (fault.clone(), fault.clone());
    device.on_uncaptured_error(Arc::new(move |error| _ = of_errors.set(error.to_string())));
    device.set_device_lost_callback(move |_, message| _ = of_loss.set(message));

    let largest_buffer = device.limits().max_buffer_size;
    let setup = WgpuSetup { instance, adapter, device, queue, backend: Backend::Vulkan };
    let client = on_one_stream(WgpuRuntime::client(&init_device(setup, RuntimeOptions::default())));
    Ok((Client::Vulkan(Vulkan { client, largest_buffer, fault }), memory as usize))
}

/// The bytes of the largest heap that is the adapter's own.
fn memory_of(adapter: &wgpu::Adapter) -> Option<u64> {
    // SAFETY: The device belongs to the instance, and both outlive this query, which changes nothing.
    let memory = unsafe {
        let adapter = adapter.as_hal::<wgpu::hal::api::Vulkan>()?;
        let instance = adapter.shared_instance().raw_instance();
        instance.get_physical_device_memory_properties(adapter.raw_physical_device())
    };
    let heaps = memory.memory_heaps_as_slice().iter();
    heaps.filter(|heap| heap.flags.as_raw() & DEVICE_LOCAL != 0).map(|heap| heap.size).max()
}

impl Vulkan {
    pub(crate) fn check(&self) -> Result<(), Fault> {
        self.fault.get().map_or(Ok(()), |message| Err(Fault(message.clone())))
    }
}
