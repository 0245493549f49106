//! Shares the tiles or panels of one stage of a plan between threads.
#![allow(unsafe_code)]

use std::cell::RefCell;

use bytemuck::cast_slice_mut;
use num_complex::{Complex, Complex64};
use rayon::prelude::*;

use super::{Buffer, Statevector};
use crate::Real;
use crate::bits::{deposit, lowest, scatter};
use crate::kernels::{Kernels, OuterJob, PanelJob, Program, SharedPlanes, TileJob, WideMatrix};

/// The size of a panel of a wide matrix's columns, which should stay in cache.
const PANEL_BYTES: usize = 256 << 10;
/// The rows of a panel of two halves' product are `2^PANEL_ROW_BITS`, or all that there are.
const PANEL_ROW_BITS: usize = 7;

impl<T: Real> Statevector<T> {
    /// Runs `program` on each tile that is not known to be zero, and multiplies by `phase`.
    pub(crate) fn run_tiles(
        &mut self,
        kernels: &dyn Kernels<T>,
        program: &Program,
        turns: &[Complex64],
        phase: Complex64,
    ) {
        let support = self.support;
        let outside = support & !program.tile;
        let state = &SharedPlanes::new(self.complex_planes_mut());
        for_each_subset(outside, program.scratch_length(), &|base, scratch| {
            let job = TileJob { state, program, turns, phase, support, base };
            // SAFETY: each job has other values for the qubits outside the tile.
            unsafe { kernels.run_tile(&job, scratch) };
        });
        self.support = support | program.flipped;
    }

    pub(crate) fn multiply_wide(&mut self, kernels: &dyn Kernels<T>, matrix: &WideMatrix) {
        let rows: Vec<_> = (0..1 << matrix.targets.len())
            .map(|row| scatter(row, &matrix.targets) as usize)
            .collect();
        let targets = rows[rows.len() - 1] as u64;
        let support = self.support;
        let free = support & !targets & !matrix.controls.mask();
        let width = (PANEL_BYTES / (2 * size_of::<T>() * rows.len())).max(4 * kernels.lanes());
        let within = deposit(lowest(width.ilog2() as usize), free);
        let width = 1_usize << within.count_ones();
        let state = &SharedPlanes::new(self.complex_planes_mut());
        let scratch_length = 2 * rows.len() * width.max(kernels.lanes());
        for_each_subset(free ^ within, scratch_length, &|base, scratch| {
            let first = base | matrix.controls.values();
            let columns: Vec<_> =
                crate::bits::subsets(within).map(|bits| (first | bits) as usize).collect();
            let job = PanelJob { state, matrix, rows: &rows, columns: &columns };
            // SAFETY: each job has other values for some qubits that are not targets.
            unsafe { kernels.multiply_panel(&job, scratch) };
        });
        self.support = support | targets;
    }

    /// Turns a multiple of `|0...0>` into that multiple of the state whose [`Halves`](crate::circuit::Halves)
    /// these are. The low one has `cut` qubits of its own, and each has at least four.
    pub(crate) fn multiply_out(
        &mut self,
        kernels: &dyn Kernels<T>,
        [low, high]: [Self; 2],
        cut: usize,
    ) {
        let (paths, rows) = (low.dimension() >> cut, self.dimension() >> cut);
        let support = low.support & lowest(cut) | (high.support & (rows as u64 - 1)) << cut;
        let (re, im) = self.planes();
        let scale = Complex::new(re[0], im[0]) * T::from_f64((paths as f64).sqrt());
        let (re, im) = high.planes();
        let at = (0..rows).flat_map(|row| (0..paths).map(move |path| path * rows + row));
        let high = &Vec::from_iter(at.map(|at| scale * Complex::new(re[at], im[at])));
        let width = (PANEL_BYTES / (2 * size_of::<T>() * paths)).min(1 << cut);
        let size = (rows.min(1 << PANEL_ROW_BITS), width);
        let within = ((size.0 - 1) << cut | (width - 1)) as u64;
        let (state, low) = (&SharedPlanes::new(self.complex_planes_mut()), low.complex_planes());
        for_each_subset(support & !within, 2 * paths * width, &|base, scratch| {
            let job = OuterJob { state, low, high, cut, base: base as usize, size };
            // SAFETY: each job has other values for the qubits outside the panel.
            unsafe { kernels.multiply_out(&job, scratch) };
        });
        self.support = support;
    }
}

/// Calls `work` with each subset of `qubits` and some scratch memory, in parallel if there are several.
fn for_each_subset<T: Real>(
    qubits: u64,
    scratch_length: usize,
    work: &(dyn Fn(u64, &mut [T]) + Sync),
) {
    thread_local! {
        static SCRATCH: RefCell<Buffer<f32>> = RefCell::new(Buffer::zeroed(0));
    }
    let words = scratch_length * size_of::<T>() / size_of::<f32>();
    let run = |number: usize| {
        SCRATCH.with_borrow_mut(|scratch| {
            if scratch.len() < words {
                *scratch = Buffer::zeroed(words);
            }
            work(deposit(number as u64, qubits), cast_slice_mut(&mut scratch[..words]));
        });
    };
    match qubits.count_ones() {
        0 => run(0),
        count => (0..1_usize << count).into_par_iter().for_each(run),
    }
}
