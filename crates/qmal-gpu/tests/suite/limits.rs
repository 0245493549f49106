//! The boundaries of blocks, launches and memory.

use qmal_core::{Context, Features};
use qmal_gpu::{Gpu, Limits};
use qmal_quantum::{FidelityKernel, Kernel, Method};
use rayon::prelude::*;

use crate::common::*;
use crate::{gpu, on};

#[track_caller]
fn assert_agrees(gpu: Gpu, kernel: &FidelityKernel, rows: &Features, columns: Option<&Features>) {
    let matrix = |context: &Context| match columns {
        Some(columns) => kernel.block(rows, columns, context).unwrap(),
        None => kernel.gram(rows, context).unwrap(),
    };
    let expected = matrix(&Context::default());
    assert!((0.001..0.999).contains(&expected[[0, 1]]), "{expected}");
    assert_close(&on(gpu, &Context::default(), matrix), &expected);
}

#[test]
fn a_tile_may_have_several_blocks_parts_and_launches() {
    let gpu = gpu().within(Limits { slice: 32, ..gpu().limits() });
    let (rows, columns) = (uniform(70, 6, 1).into(), uniform(35, 6, 2).into());
    for method in [Method::States, Method::Chain] {
        let kernel = kernel_of(map("zz", "linear", 2), 0.1, method);
        assert_agrees(gpu.clone(), &kernel, &rows, None);
        assert_agrees(gpu.clone(), &kernel, &columns, Some(&rows));
    }
    // 2,048 slices take two launches.
    let kernel = kernel_of(map("zz", "full", 2), 0.01, Method::States);
    assert_agrees(gpu, &kernel, &uniform(2, 16, 3).into(), None);
}

#[test]
fn the_longest_chain_and_a_deep_circuit_stay_within_the_drivers_loops() {
    let ring = kernel_of(map("zz", "circular", 2), 0.003, Method::Chain);
    assert_agrees(gpu(), &ring, &uniform(2, 6250, 1).into(), None);
    let deep = kernel_of(map("Z,YY", "linear", 64), 0.002, Method::States);
    assert_agrees(gpu(), &deep, &uniform(2, 4, 2).into(), None);
}

#[test]
fn states_that_do_not_all_fit_are_made_again_and_never_mixed_up() {
    let rows = uniform(9, 9, 4).into();
    // A state has 8 KiB. Matrices of other scales compete for the same buffers.
    [20, 40, 60, 200].into_par_iter().for_each(|kibibytes: usize| {
        let gpu = gpu().within(Limits { memory: kibibytes << 10, side: 2, ..gpu().limits() });
        let kernel = kernel_of(map("zz", "full", 2), 2.0 / kibibytes as f64, Method::States);
        assert_agrees(gpu, &kernel, &rows, None);
    });
}
