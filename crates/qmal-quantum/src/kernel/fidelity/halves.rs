//! Tiles from the states of a circuit's two [`Halves`], where few gates join those.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use qmal_core::{Error, MemoryBudget, Result};
use qmal_linalg::{Update, multiply};
use qmal_runtime::Task;
use qmal_sim::circuit::Halves;
use qmal_sim::{Plan, Statevector};
use rayon::prelude::*;

use super::tiles::{Backend, Rows, Shape};
use crate::Method;
use crate::map::{Encoding, Simulator};

/// The refusal where no cut serves.
pub(super) const CONDITION: &str =
    "the halves need a map that is a circuit with few gates between its low and its high qubits";

/// The paths of rows, and of columns, in one product. Its result stays in the cache.
const BLOCK: (usize, usize) = (48, 240);
/// What joining the halves costs for each two paths, in the operations of a matrix product.
const JOIN_OPERATIONS: f64 = 100.0;

pub(super) struct HalvesBackend<'a> {
    encoding: &'a Encoding<'a>,
    plans: [Plan; 2],
    paths: usize,
    /// The amplitudes of one path in each half.
    lengths: [usize; 2],
    /// The operations that simulate both halves of a row.
    simulation: f64,
    memory: MemoryBudget,
}

impl<'a> HalvesBackend<'a> {
    /// `None` unless the map is a circuit that can be cut into halves that fit `memory`.
    pub(super) fn new(encoding: &'a Encoding<'a>, memory: MemoryBudget) -> Option<Self> {
        let Encoding::Circuit(map) = encoding else { return None };
        let circuit = encoding.for_fidelities().ok()?;
        let Halves { circuits: [low, high], path_qubits, .. } = Halves::cheapest(&circuit)?;
        let qubits = [low.qubit_count(), high.qubit_count()];
        let bytes = qubits.map(Statevector::<f64>::bytes);
        (bytes[0] + bytes[1] <= memory.as_bytes() as u128).then_some(())?;
        Some(Self {
            encoding,
            plans: [Plan::new(&low).ok()?, Plan::new(&high).ok()?],
            paths: 1 << path_qubits,
            lengths: qubits.map(|count| 1 << (count - path_qubits)),
            simulation: Simulator::of_plan(map.gate_count(), qubits[0].max(qubits[1])),
            memory,
        })
    }

    /// A line for each row and path, with the real and then the imaginary parts of one half.
    fn simulate(&self, half: usize, rows: Rows<'_>, task: &Task<'_>) -> Result<Array2<f64>> {
        let (plan, length) = (&self.plans[half], self.lengths[half]);
        let mut lines = Array2::zeros((rows.len() * self.paths, 2 * length));
        let share = rows.len().div_ceil(rayon::current_num_threads());
        let shares = lines.axis_chunks_iter_mut(Axis(0), share * self.paths).into_par_iter();
        shares.enumerate().try_for_each(|(number, lines)| {
            let mut state = Statevector::zero(plan.qubit_count(), self.memory)?;
            let numbers = lines.into_slice().expect("a new matrix is row-major");
            for (row, of_row) in (number * share..).zip(numbers.chunks_mut(2 * state.dimension())) {
                state.reset();
                plan.run(&mut state, &self.encoding.angles(rows.get(row))?)?;
                let (re, im) = state.planes();
                let parts = re.chunks(length).zip(im.chunks(length)).flat_map(<[_; 2]>::from);
                of_row
                    .chunks_mut(length)
                    .zip(parts)
                    .for_each(|(to, from)| to.copy_from_slice(from));
                task.advance(0)?;
            }
            Ok::<_, Error>(())
        })?;
        Ok(lines)
    }

    /// The fidelities of a few rows with all the `columns`, from the lines of both.
    fn fill_band(
        &self,
        rows: [ArrayView2<'_, f64>; 2],
        columns: [ArrayView2<'_, f64>; 2],
        mut output: ArrayViewMut2<'_, f64>,
    ) -> Result<()> {
        let (paths, height) = (self.paths, rows[0].nrows());
        let rows = rows.map(with_imaginary_lines);
        let step = (BLOCK.1 / paths).max(1);
        let mut products = [(); 2].map(|()| vec![0.0; 2 * height * step * paths]);
        let (mut sums_re, mut sums_im) = (vec![0.0; step * paths], vec![0.0; step * paths]);
        for (number, mut output) in output.axis_chunks_iter_mut(Axis(1), step).enumerate() {
            let (first, width) = (number * step * paths, output.ncols() * paths);
            for (half, product) in products.iter_mut().enumerate() {
                let product = ArrayViewMut2::from_shape((2 * height, width), product)
                    .map_err(Error::other)?;
                let columns = columns[half].slice(s![first..first + width, ..]);
                multiply(product, Update::Overwrite, rows[half].view(), columns.t())
                    .map_err(Error::other)?;
            }
            let (re, im) = (&mut sums_re[..width], &mut sums_im[..width]);
            for (row, mut values) in output.outer_iter_mut().enumerate() {
                re.fill(0.0);
                im.fill(0.0);
                for line in row * paths..(row + 1) * paths {
                    let part = |half: usize, line: usize| &products[half][line * width..][..width];
                    let (a, b) = (part(0, line), part(0, height + line));
                    let (c, d) = (part(1, line), part(1, height + line));
                    for at in 0..width {
                        re[at] += a[at] * c[at] - b[at] * d[at];
                        im[at] += a[at] * d[at] + b[at] * c[at];
                    }
                }
                for (value, (re, im)) in
                    values.iter_mut().zip(re.chunks(paths).zip(im.chunks(paths)))
                {
                    let [re, im] = [re, im].map(|parts| paths as f64 * parts.iter().sum::<f64>());
                    *value = (re * re + im * im).min(1.0);
                }
            }
        }
        Ok(())
    }
}

/// Below the lines `[a, b]`, whose products with others are the real parts of overlaps, the lines
/// `[-b, a]` that give the imaginary parts.
fn with_imaginary_lines(lines: ArrayView2<'_, f64>) -> Array2<f64> {
    let (height, length) = (lines.nrows(), lines.ncols() / 2);
    let mut both = Array2::zeros((2 * height, 2 * length));
    both.slice_mut(s![..height, ..]).assign(&lines);
    both.slice_mut(s![height.., ..length]).scaled_add(-1.0, &lines.slice(s![.., length..]));
    both.slice_mut(s![height.., length..]).assign(&lines.slice(s![.., ..length]));
    both
}

impl Backend for HalvesBackend<'_> {
    fn method(&self) -> Method {
        Method::Halves
    }

    fn operations(&self, tile: Shape) -> Option<f64> {
        let (paths, length) = (self.paths as f64, (self.lengths[0] + self.lengths[1]) as f64);
        // Each row is held three times while its band is worked on, and a column once.
        let bytes = 16.0 * paths * length * (tile.states() + 2 * tile.rows) as f64;
        let per_pair = paths * paths * (8.0 * length + JOIN_OPERATIONS);
        (bytes <= self.memory.as_bytes() as f64)
            .then(|| tile.pairs() as f64 * per_pair + tile.states() as f64 * self.simulation)
    }

    fn fill(
        &self,
        rows: Rows<'_>,
        columns: Option<Rows<'_>>,
        mut output: ArrayViewMut2<'_, f64>,
        task: &Task<'_>,
    ) -> Result<()> {
        let both =
            |rows| Ok::<_, Error>([self.simulate(0, rows, task)?, self.simulate(1, rows, task)?]);
        let (of_rows, of_columns) = (both(rows)?, columns.map(both).transpose()?);
        let height = (BLOCK.0 / self.paths).max(1);
        let bands = output.axis_chunks_iter_mut(Axis(0), height).into_par_iter().enumerate();
        bands.try_for_each(|(number, band)| {
            let (top, bottom) = (number * height, number * height + band.nrows());
            let lines = s![top * self.paths..bottom * self.paths, ..];
            let left = of_rows.each_ref().map(|half| half.slice(lines));
            let right = of_columns.as_ref().unwrap_or(&of_rows).each_ref().map(|half| half.view());
            let width = columns.map_or(bottom, Rows::len);
            self.fill_band(left, right, band.slice_move(s![.., ..width]))?;
            let pairs_above = |rows| Shape { rows, columns: columns.map(Rows::len) }.pairs();
            Ok(task.advance(pairs_above(bottom) - pairs_above(top))?)
        })
    }
}
