//! What both methods do with a tile: queue it, read it back and store it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::thread::{self, JoinHandle};

use cubecl::bytes::Bytes;
use cubecl::server::Handle;
use ndarray::{ArrayView1, ArrayViewMut2, s};
use qmal_core::{Error, Result};
use qmal_quantum::{Backend, Method, Rows, Shape};
use qmal_runtime::Task;
use rayon::prelude::*;

use crate::Gpu;
use crate::buffers::{Loan, rounded};
use crate::check::{self, Check};
use crate::client::Client;
use crate::error::Fault;
use crate::kernels::Size;

/// How many times quicker than the CPU an adapter is taken to be, in the choice of a method.
const SPEED: f64 = 100.0;

/// Gives the adapter the commands for a tile, and returns the buffer that will have its values.
pub(crate) type Commands = Box<dyn FnOnce(&Client, &mut Loan<'_>) -> Result<Handle, Fault> + Send>;

/// One method of computing the tiles of one matrix.
pub(crate) trait Tiles {
    const METHOD: Method;
    /// Larger tiles would gain nothing.
    const LARGEST_SIDE: usize;

    fn gpu(&self) -> &Gpu;

    /// The floating-point operations of a tile, if the host has the memory to prepare it.
    fn operations(&self, tile: Shape) -> Option<f64>;

    /// The bytes of each buffer that a tile needs beside that of its values.
    fn buffers(&self, size: Size) -> Vec<usize>;

    /// The self-checks of the kernels that a tile needs.
    fn checks(&self, size: Size) -> Vec<Check>;

    /// Does the host's part of a tile.
    fn prepare(&self, rows: Rows<'_>, columns: Option<Rows<'_>>) -> Result<Commands>;
}

/// The thread that waits for a tile's values.
type StartedTile = JoinHandle<Result<Vec<Bytes>, Fault>>;

/// A method as a [`Backend`]. Each tile has a thread that waits for the adapter, so that the host
/// can meanwhile store the tile before and prepare the next.
pub(crate) struct Queue<T> {
    tiles: T,
    is_checked: bool,
    started: RefCell<VecDeque<StartedTile>>,
}

impl<T: Tiles> Queue<T> {
    pub(crate) fn checked<'a>(tiles: T) -> Box<dyn Backend + 'a>
    where
        T: 'a,
    {
        Box::new(Self { tiles, is_checked: true, started: RefCell::default() })
    }

    /// For a self-check itself.
    pub(crate) fn unchecked(tiles: T) -> Self {
        Self { tiles, is_checked: false, started: RefCell::default() }
    }

    /// The rows of a tile's values that are read in one piece.
    fn rows_per_piece(&self, size: Size) -> usize {
        (self.tiles.gpu().limits.transfer / size_of::<f64>() / size.width).max(1)
    }
}

impl<T: Tiles> Backend for Queue<T> {
    fn method(&self) -> Method {
        T::METHOD
    }

    fn largest_side(&self) -> usize {
        self.tiles.gpu().limits.side.min(T::LARGEST_SIDE)
    }

    fn operations(&self, tile: Shape) -> Option<f64> {
        let (Gpu { device, limits }, size) = (self.tiles.gpu(), Size::of(tile));
        let buffers = self.tiles.buffers(size).into_iter().chain([size.value_bytes()]).map(rounded);
        let fits = buffers.clone().all(|bytes| bytes <= device.largest_buffer)
            && buffers.sum::<usize>() <= limits.memory;
        Some(self.tiles.operations(tile).filter(|_| fits)? / SPEED)
    }

    fn start(&self, rows: Rows<'_>, columns: Option<Rows<'_>>) -> Result<()> {
        let (gpu, size) = (self.tiles.gpu().clone(), Size::of(Shape::of(rows, columns)));
        if self.is_checked {
            self.tiles.checks(size).into_iter().try_for_each(|check| check.once(&gpu))?;
        }
        let commands = self.tiles.prepare(rows, columns)?;
        let piece = self.rows_per_piece(size) * size.width * size_of::<f64>();
        let work = move || {
            let (client, mut buffers) = (&gpu.device.client, gpu.device.buffers());
            let values = commands(client, &mut buffers.lend(client, gpu.limits.memory))?;
            let reading = client.read(&values, size.value_bytes(), piece)?;
            drop((values, buffers));
            client.finish(reading)
        };
        let thread = thread::Builder::new().spawn(work).map_err(Error::other)?;
        self.started.borrow_mut().push_back(thread);
        Ok(())
    }

    fn fill(
        &self,
        rows: Rows<'_>,
        columns: Option<Rows<'_>>,
        mut output: ArrayViewMut2<'_, f64>,
        task: &Task<'_>,
    ) -> Result<()> {
        if self.started.borrow().is_empty() {
            self.start(rows, columns)?;
        }
        let thread = self.started.borrow_mut().pop_front().expect("the tile has been started");
        let (adapter, tile) = (&self.tiles.gpu().device.adapter, Shape::of(rows, columns));
        let pieces = thread.join().unwrap_or_else(|_| Err(Fault("its driver has stopped".into())));
        let pieces = pieces.map_err(|fault| fault.of(adapter))?;
        let pieces = Vec::from_iter(pieces.iter().map(|piece| bytemuck::cast_slice(piece)));

        let size = Size::of(tile);
        let per_piece = self.rows_per_piece(size);
        output.outer_iter_mut().into_par_iter().enumerate().for_each(|(at, mut row)| {
            let length = if size.is_triangle { at + 1 } else { size.width };
            let values: &[f64] = &pieces[at / per_piece][at % per_piece * size.width..][..length];
            row.slice_mut(s![..length]).assign(&ArrayView1::from(values));
        });
        #[cfg(test)]
        check::tests::spoil(output.view_mut());
        // This costs nothing, and catches a driver that fails only on large work.
        if size.is_triangle {
            check::require_close(
                adapter,
                "the length of a state",
                output.diag().map(|it| it - 1.0),
            )?;
        }
        Ok(task.advance(tile.pairs())?)
    }
}

impl<T> Drop for Queue<T> {
    fn drop(&mut self) {
        self.started.take().into_iter().for_each(|thread| _ = thread.join());
    }
}
