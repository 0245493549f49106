//! What a context records of who did the work.

use std::sync::Arc;

use ndarray::Array2;
use qmal_core::{Context, Features};
use qmal_gpu::{Gpu, GpuError, Limits};
use qmal_quantum::{Accelerator, FidelityKernel, Kernel, Measurement, Method, Usage, accelerate};
use qmal_runtime::Checkpoint;
use qmal_sim::device::Device;

use crate::common::*;
use crate::gpu;

fn usage_of(gpu: Gpu, kernel: &FidelityKernel, rows: &Features, context: Context) -> Usage {
    let context = accelerate(context, Arc::new(gpu));
    let found = kernel.gram(rows, &context).unwrap();
    assert_close(&found, &kernel.gram(rows, &Context::default()).unwrap());
    Usage::of(&context).unwrap()
}

#[test]
fn the_cpu_says_why_it_kept_a_matrix() {
    let automatic = |map| kernel_of(map, 0.1, Method::Automatic);
    let measurement = Measurement { device: Some(Device::manila()), ..Measurement::default() };
    let noisy = FidelityKernel { measurement, ..automatic(map("zz", "linear", 1)) };
    let tiny = gpu().within(Limits { memory: 4 << 10, ..gpu().limits() });
    let flags = |width| Array2::from_shape_fn((3, width), |(row, column)| f64::from(row == column));
    for (gpu, kernel, rows, reason) in [
        (gpu(), automatic(map("zz", "full", 2)), flags(9), "counts"),
        (gpu(), automatic(map("zz", "linear", 2)), flags(200_000), "skips"),
        (gpu(), automatic(map("zz", "linear", 4)), uniform(3, 40, 1), "this deep"),
        (gpu(), automatic("iqp".parse().unwrap()), uniform(3, 40, 2), "quicker"),
        (gpu(), noisy, uniform(3, 2, 3), "noise"),
        (tiny, automatic(map("zz", "full", 2)), uniform(3, 9, 4), "memory"),
    ] {
        let usage = usage_of(gpu, &kernel, &rows.into(), Context::default());
        let text = usage.to_string();
        assert!(text.starts_with("Nothing ran on") && text.contains(reason), "{reason}: {text}");
        assert_eq!((usage.adapter_values, usage.cpu_values.into_values().sum()), (0, 6_u64));
    }
}

#[test]
fn values_from_a_checkpoint_or_of_equal_rows_are_not_counted() {
    let folder = tempfile::tempdir().unwrap();
    let rows = Features::from(uniform(5, 4, 1)).select_rows(&[0, 1, 2, 3, 4, 0]);
    let kernel = kernel_of(map("zz", "full", 2), 0.1, Method::Automatic);
    let gpu = gpu().within(Limits { side: 2, ..gpu().limits() });
    for computed in [15, 0] {
        let checkpoint = Checkpoint::open(folder.path().join("kept")).unwrap();
        let context = Context::default().with_checkpoint(checkpoint);
        let usage = usage_of(gpu.clone(), &kernel, &rows, context);
        assert_eq!((usage.adapter, usage.adapter_values), (gpu.name(), computed));
    }
}

#[test]
fn an_unknown_name_gets_the_list_of_adapters() {
    let refusal = Gpu::open(Some("abacus")).unwrap_err();
    assert!(matches!(refusal.inner(), Some(GpuError::NoAdapter { .. })));
    assert!(refusal.to_string().contains(&gpu().name()), "{refusal}");
}
