//! The GPU back end's tests. They run on Mesa's software driver, or on the adapter that
//! `QMAL_ADAPTER` names.
#![cfg(feature = "cubecl")]

#[path = "../../../qmal-quantum/tests/suite/common.rs"]
mod common;
#[path = "../../../qmal-quantum/tests/suite/every_backend.rs"]
mod every_backend;
mod limits;
mod usage;

use std::sync::Arc;

use qmal_core::{Context, MemoryBudget};
use qmal_gpu::{Gpu, Limits};
use qmal_quantum::{Usage, accelerate};

fn gpu() -> Gpu {
    Gpu::open(Some(&std::env::var("QMAL_ADAPTER").unwrap_or("llvmpipe".into()))).unwrap()
}

/// Does `work` on `gpu`, and fails if the CPU did any of it.
fn on<T>(gpu: Gpu, context: &Context, work: impl FnOnce(&Context) -> T) -> T {
    let context = accelerate(context.clone(), Arc::new(gpu));
    let result = work(&context);
    assert_eq!(Usage::of(&context).unwrap().cpu_values, [].into());
    result
}

/// Runs a part of `every_backend` in several uneven tiles, launches and transfers.
///
/// Its small budgets would leave a software adapter tiles of one row, and take minutes. `limits` has
/// the tests of memory.
fn on_backend<T>(context: &Context, work: impl FnOnce(&Context) -> T) -> T {
    let gpu = gpu();
    let limits = Limits { side: 16, slice: 512, transfer: 500, ..gpu.limits() };
    on(gpu.within(limits), &context.clone().with_budget(MemoryBudget::default()), work)
}
