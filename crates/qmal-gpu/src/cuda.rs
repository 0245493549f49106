//! NVIDIA's cards through CUDA, and the product of states by cuBLAS.
#![allow(unsafe_code, reason = "cuBLAS is a C library")]

use std::sync::{Arc, OnceLock};

use cubecl::cuda::{CudaDevice, CudaRuntime, install};
use cubecl::future::block_on;
use cubecl::prelude::{ComputeClient, Runtime};
use cudarc::cublas::CudaBlas;
use cudarc::cublas::result::CublasError;
use cudarc::cublas::sys::cublasFillMode_t::CUBLAS_FILL_MODE_UPPER;
use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_C, CUBLAS_OP_N};
use cudarc::cublas::sys::{cuDoubleComplex, cublasZgemm_v2, cublasZherk_v2};
use cudarc::driver::{CudaContext, result};

use crate::adapter::{Adapter, Api, Kind};
use crate::client::{Client, on_one_stream};
use crate::error::Fault;
use crate::kernels::{Operands, Size};

pub(crate) struct Cuda {
    pub(crate) client: ComputeClient<CudaRuntime>,
    /// The device's primary context, which is CubeCL's too.
    context: Arc<CudaContext>,
    blas: OnceLock<Result<CudaBlas, CublasError>>,
}

/// cudarc and CubeCL panic where a library is missing, so each is looked for first.
pub(crate) fn adapters() -> Vec<Adapter> {
    // SAFETY: This loads NVIDIA's driver, as any use of it would.
    let has_driver = unsafe { cudarc::driver::sys::is_culib_present() };
    let count = if has_driver { CudaContext::device_count().unwrap_or(0) } else { 0 };
    let obstacle = if count > 0 { missing_tool() } else { None };
    let adapter = |number: i32| {
        let name = result::device::get(number).and_then(result::device::get_name).ok()?;
        Some(Adapter { name, api: Api::Cuda, number: number as usize, kind: Kind::Card, obstacle })
    };
    (0..count).filter_map(adapter).collect()
}

fn missing_tool() -> Option<&'static str> {
    if !install::cuda_path().is_some_and(|path| path.join("include/cuda_runtime.h").exists()) {
        return Some("which needs the CUDA toolkit's `include/cuda_runtime.h` under CUDA_PATH");
    }
    // SAFETY: As for the driver.
    unsafe {
        if !cudarc::nvrtc::sys::is_culib_present() {
            return Some("which needs the CUDA toolkit's NVRTC on the library path");
        }
        let has_blas = cudarc::cublas::sys::is_culib_present();
        (!has_blas).then_some("which needs the CUDA toolkit's cuBLAS on the library path")
    }
}

/// The client of a device, and the bytes that it may take.
pub(crate) fn open(number: usize) -> Result<(Client, usize), Fault> {
    let context = CudaContext::new(number)?;
    let (free, _) = context.mem_get_info()?;
    let client = on_one_stream(CudaRuntime::client(&CudaDevice { index: number }));
    // The rest is for CubeCL's pool of small buffers, for cuBLAS and for other programs.
    Ok((Client::Cuda(Cuda { client, context, blas: OnceLock::new() }), free / 4 * 3))
}

impl Cuda {
    /// CubeCL panics if an allocation fails.
    pub(crate) fn require(&self, bytes: usize) -> Result<(), Fault> {
        match self.context.mem_get_info()? {
            (free, _) if free > bytes => Ok(()),
            _ => Err(Fault("another program has taken the memory that was free".into())),
        }
    }

    /// Sets `overlaps[i][j]` to `<column j|row i>`, and waits for it. ZHERK, which is for a triangle
    /// alone, leaves the entries above the diagonal as they are.
    ///
    /// cuBLAS reads by columns. To it, each state is a column, and `overlaps` is transposed.
    pub(crate) fn multiply(&self, operands: &Operands, by_zherk: bool) -> Result<(), Fault> {
        let Size { height, width, is_triangle } = operands.size;
        let (length, bytes) = (operands.length, size_of::<cuDoubleComplex>());
        let [rows, columns, overlaps] = [
            (&operands.rows, height * length),
            (&operands.columns, width * length),
            (&operands.overlaps, height * width),
        ]
        .map(|(buffer, count)| {
            assert!((count * bytes) as u64 <= buffer.size() && (is_triangle || !by_zherk));
            self.client.get_resource(buffer.clone())
        });
        let resources = [rows?, columns?, overlaps?];
        let [rows, columns, overlaps] =
            resources.each_ref().map(|it| it.resource().ptr as *mut cuDoubleComplex);
        let [height, width, length] = [height, width, length].map(|count| count as i32);
        let (one, zero) = (cuDoubleComplex { x: 1.0, y: 0.0 }, cuDoubleComplex { x: 0.0, y: 0.0 });

        // cuBLAS is not on CubeCL's stream, so each waits for the other.
        self.context.bind_to_thread()?;
        let blas = *self.blas().map_err(|&error| error)?.handle();
        block_on(self.client.sync())?;
        // SAFETY: The three buffers are in this context and large enough, as was asserted, and they live
        // until the wait below. The device's lock keeps all other work from them and from the handle.
        let status = unsafe {
            if by_zherk {
                let (part, adjoint) = (CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_C);
                cublasZherk_v2(
                    blas, part, adjoint, height, length, &1.0, rows, length, &0.0, overlaps, width,
                )
            } else {
                let (adjoint, plain) = (CUBLAS_OP_C, CUBLAS_OP_N);
                cublasZgemm_v2(
                    blas, adjoint, plain, width, height, length, &one, columns, length, rows,
                    length, &zero, overlaps, width,
                )
            }
        };
        self.context.synchronize()?;
        Ok(status.result()?)
    }

    fn blas(&self) -> Result<&CudaBlas, &CublasError> {
        self.blas.get_or_init(|| CudaBlas::new(self.context.default_stream())).as_ref()
    }
}
