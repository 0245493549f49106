//! The source of every kernel that CUDA runs, compiled by NVRTC. No card is needed for that.

use cubecl::cuda::{CudaCompiler, install};
use cubecl::prelude::*;
use cubecl::wgpu::WgpuRuntime;
use cubecl::{Compiler, ExecutionMode};
use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};

use super::chain::contraction::Contraction;
use super::cube_dim;
use super::product::fidelities::Fidelities;
use super::stage::stage::Stage;
use crate::Gpu;
use crate::client::Client;

/// Mesa's software driver.
pub(crate) fn software() -> Gpu {
    Gpu::open(Some("llvmpipe")).unwrap()
}

/// With the options that CubeCL takes for an H100.
fn compile(kernel: impl CubeKernel) {
    let mut options = <CudaCompiler as Compiler>::CompilationOptions::default();
    options.supports_features.grid_constants = true;
    let (definition, mode) = (kernel.define(), ExecutionMode::Unchecked);
    let compiled =
        CudaCompiler::default().compile(definition, &options, mode, kernel.address_type());
    let source = compiled.unwrap().to_string();
    let folders = [install::include_path(), install::cccl_include_path()];
    let include_paths = folders.map(|folder| folder.display().to_string()).into();
    let options = CompileOptions { arch: Some("sm_90a"), include_paths, ..Default::default() };
    let assembly = compile_ptx_with_opts(&source, options).unwrap().to_src();
    // An array that is indexed by a variable would go to local memory, which is slow.
    assert!(
        assembly.contains(".f64") && !assembly.contains(".f32") && !assembly.contains(".local")
    );
}

#[test]
#[ignore = "needs NVRTC on the library path, and CUDA's headers under CUDA_PATH"]
fn nvrtc_compiles_every_kernel_in_double_precision() {
    // A kernel needs some client to be defined, but does not depend on which.
    let gpu = software();
    let Client::Vulkan(vulkan) = &gpu.device.client else { unreachable!("Mesa has no CUDA") };
    // The arguments are `a()` for each array, `()` for each scalar, a vector's length, and the constants.
    let a = || ArrayCompilationArg { inplace: None };
    macro_rules! check {
        ($kernel:ident($($argument:expr),*)) => {{
            let settings = KernelSettings::default().cube_dim(cube_dim());
            compile($kernel::<WgpuRuntime>::new(settings, vulkan.client.clone(), $($argument),*))
        }};
    }
    check!(Stage(a(), a(), a(), a(), (), (), (), (), (), (), (), (), 2));
    check!(Fidelities(a(), a(), (), (), (), (), 2));
    for (repetitions, passes) in [(0, 1), (1, 1), (1, 2), (2, 1), (2, 8), (3, 1), (3, 32)] {
        check!(Contraction(a(), a(), a(), (), (), (), (), 2, repetitions, passes));
    }
}
