//! Each kernel's first use is a small tile that the CPU computes too.
//!
//! Drivers do get double precision wrong without a word. No kernel is compiled for a width or for a
//! circuit, so the code that is checked is the code that then runs.

use ndarray::{Array2, s};
use qmal_core::{Context, Features, Result};
use qmal_quantum::{Backend, Entanglement, FeatureMap, FidelityKernel, Kernel, Method, Paulis};
use qmal_sim::chain::{Chain, Links};
use qmal_sim::{Expression, Template};

use crate::adapter::Adapter;
use crate::chain::ChainTiles;
use crate::device::lock;
use crate::states::StateTiles;
use crate::tiles::Queue;
use crate::{Gpu, GpuError, Limits};

/// The largest difference from the CPU's value that is taken for rounding.
const TOLERANCE: f64 = 1e-10;
const ROWS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Check {
    /// The kernel for these repetitions and links.
    Chain(usize, Links),
    /// The simulation, and the product of small tiles.
    States,
    LargeProduct,
}

impl Check {
    pub(crate) fn of_chain(chain: Chain) -> Self {
        let repetitions = if chain.links() == Links::None { 1 } else { chain.repetitions() };
        Self::Chain(repetitions, chain.links())
    }

    /// Runs it, unless the device has passed it. Two threads may both run it: a lock that is held
    /// while rayon works could block its own holder.
    pub(crate) fn once(self, gpu: &Gpu) -> Result<()> {
        if !lock(&gpu.device.passed).contains(&self) {
            // A caller's limits may leave no room for it.
            let limits = Limits { memory: gpu.device.memory, side: ROWS, ..gpu.limits };
            self.run(&Gpu { device: gpu.device.clone(), limits })?;
            lock(&gpu.device.passed).push(self);
        }
        Ok(())
    }

    fn run(self, gpu: &Gpu) -> Result<()> {
        let (name, map, width, method) = match self {
            Self::Chain(repetitions, links) => {
                ("the chain", chain_map(repetitions, links), 19, Method::Chain)
            }
            Self::States => ("states", every_step(12)?, 12, Method::States),
            Self::LargeProduct => ("the product of states", every_step(6)?, 6, Method::States),
        };
        let kernel = FidelityKernel { map, scale: Some(0.1), method, ..FidelityKernel::default() };
        let (encoding, context) = (kernel.encoding(width)?, Context::default());
        let budget = context.budget();
        let compare = |backend: &dyn Backend, rows: &Features, columns: Option<&Features>| {
            let found = kernel.matrix_on(backend, rows, columns, &context)?;
            let expected = kernel.block(rows, columns.unwrap_or(rows), &context)?;
            require_close(&gpu.device.adapter, name, found - expected)
        };
        // Rows are kept under keys that hold for one matrix, so each gets a back end of its own.
        let (rows, columns) = sample(width);
        [None, Some(&columns)].into_iter().try_for_each(|columns| {
            if method == Method::Chain {
                let tiles = ChainTiles::new(gpu, &encoding, budget).expect("the map is a chain");
                return compare(&Queue::unchecked(tiles), &rows, columns);
            }
            let mut tiles = StateTiles::new(gpu, &encoding, budget)?.expect("the circuit is small");
            tiles.is_always_large = self == Self::LargeProduct;
            compare(&Queue::unchecked(tiles), &rows, columns)
        })
    }
}

/// Refuses an adapter unless all `gaps` from the right values are rounding.
pub(crate) fn require_close(
    adapter: &Adapter,
    kernel: &'static str,
    gaps: impl IntoIterator<Item = f64>,
) -> Result<()> {
    // In this order, NaN is the largest.
    match gaps.into_iter().map(f64::abs).max_by(f64::total_cmp) {
        Some(gap) if gap.is_nan() || gap > TOLERANCE => {
            Err(GpuError::Disagrees { adapter: adapter.to_string(), kernel, gap }.into())
        }
        _ => Ok(()),
    }
}

/// Rows, and fewer other rows. They are near enough to each other for no value to vanish.
fn sample(width: usize) -> (Features, Features) {
    let cell =
        |(row, column): (usize, usize)| 1.0 + 0.5 * ((row * width + column) as f64).powi(2).sin();
    let all = Array2::from_shape_fn((2 * ROWS - 1, width), cell);
    (all.slice(s![..ROWS, ..]).to_owned().into(), all.slice(s![ROWS.., ..]).to_owned().into())
}

fn chain_map(repetitions: usize, links: Links) -> FeatureMap {
    let paulis = if links == Links::None { Paulis::z() } else { Paulis::zz() };
    let entanglement =
        if links == Links::Ring { Entanglement::Circular } else { Entanglement::Linear };
    FeatureMap { paulis, entanglement, repetitions, ..FeatureMap::default() }
}

/// A circuit with each kind of step. On 12 qubits it takes more than one stage.
fn every_step(qubits: usize) -> Result<FeatureMap> {
    let x = Expression::feature;
    let template = Template::build(qubits, |circuit, angle| {
        for _ in 0..2 {
            (0..qubits).for_each(|at| _ = circuit.h(at));
            for (at, next) in (0..qubits).zip((1..qubits).chain([0])) {
                circuit.rz(angle(x(at) + 1.0), at).rzz(angle(3.0 * x(next) + at as f64), at, next);
            }
        }
        let last = qubits - 1;
        circuit.sx(1).cx(1, last).cry(angle(5.0 * x(0)), 0, last).p(angle(x(last)), last);
    });
    Ok(template?.into())
}

#[cfg(test)]
pub(crate) mod tests {
    use std::cell::Cell;
    use std::sync::Arc;

    use ndarray::ArrayViewMut2;

    use super::*;

    thread_local!(static IS_FAULTY: Cell<bool> = const { Cell::new(false) });

    /// Plays a driver that silently works in single precision.
    pub(crate) fn spoil(mut values: ArrayViewMut2<'_, f64>) {
        if IS_FAULTY.get() {
            values.mapv_inplace(|value| (value as f32).into());
        }
    }

    #[test]
    fn each_kernels_first_use_refuses_a_driver_that_is_slightly_wrong() {
        let gpu = crate::kernels::tests::software();
        let context = qmal_quantum::accelerate(Context::default(), Arc::new(gpu.clone()));
        for (method, rows, name) in [
            (Method::Chain, 2, "the chain"),
            (Method::States, 2, "states"),
            (Method::States, 40, "the product of states"),
        ] {
            let kernel = FidelityKernel { scale: Some(0.1), method, ..FidelityKernel::default() };
            let rows = Array2::from_shape_fn((rows, 3), |(row, _)| row as f64).into();
            IS_FAULTY.set(true);
            // A refusal is not forgotten at the second try.
            for _ in 0..2 {
                let refusal = kernel.gram(&rows, &context).unwrap_err();
                assert!(matches!(refusal.inner(), Some(GpuError::Disagrees { .. })));
                assert!(refusal.to_string().contains(&format!("computes {name} wrongly")));
            }
            IS_FAULTY.set(false);
            kernel.gram(&rows, &context).unwrap();
        }
        assert!(require_close(&gpu.device.adapter, "states", [0.0, f64::NAN, 0.0]).is_err());
    }
}
