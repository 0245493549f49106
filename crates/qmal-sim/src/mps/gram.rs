//! The fidelities of many states with many others, vectorised across pairs.

use ndarray::{ArrayViewMut2, Axis};
use num_complex::Complex;
use pulp::{Arch, Simd, WithSimd};
use qmal_runtime::Task;
use rayon::prelude::*;

use super::Mps;
use super::matrix::Matrix;
use crate::{Error, Result};

/// The states that one row is held against at a time.
const LANES: usize = 8;

type Lanes = Complex<[f64; LANES]>;
const ZEROS: Lanes = Complex { re: [0.0; LANES], im: [0.0; LANES] };

/// A state, up to its global phase, with its qubits in their natural order, for [`fidelities`].
#[derive(Clone, Debug)]
pub struct Ordered(Vec<Matrix>);

impl Mps {
    /// The state in the natural order of its qubits. Fails if a bond then outgrows its limit.
    pub fn into_ordered(mut self) -> Result<Ordered> {
        self.take_in_order(&Vec::from_iter(0..self.qubit_count())).map(Ordered)
    }
}

impl Ordered {
    /// The bonds on the left and the right of each qubit.
    pub fn bonds(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().map(|tensor| (tensor.rows, tensor.columns() / 2))
    }
}

/// Writes `|<row|column>|^2` for each pair, or without `columns` the lower triangle of the rows' Gram
/// matrix and perhaps more. It advances `task` by each pair, which costs O(qubits x bond^3).
///
/// ```
/// use qmal_sim::{Circuit, Context, Simulator, mps};
///
/// let state = |angle: f64| Simulator::default().mps(Circuit::new(2).ry(angle, 0).cx(0, 1), &[])?.into_ordered();
/// let (mut gram, context) = (ndarray::Array2::zeros((2, 2)), Context::default());
/// mps::fidelities(&[state(0.0)?, state(2.0)?], None, gram.view_mut(), &context.task("pairs", 3))?;
/// assert!((gram[[1, 0]] - 1f64.cos().powi(2)).abs() < 1e-12);
/// # Ok::<(), qmal_sim::Error>(())
/// ```
pub fn fidelities(
    rows: &[Ordered],
    columns: Option<&[Ordered]>,
    mut output: ArrayViewMut2<'_, f64>,
    task: &Task<'_>,
) -> Result<()> {
    let (is_gram, columns) = (columns.is_none(), columns.unwrap_or(rows));
    let (expected, found) = ((rows.len(), columns.len()), output.dim());
    let width = rows.first().map(|row| row.0.len());
    if expected != found
        || rows.iter().chain(columns).any(|it| width.is_some_and(|width| it.0.len() != width))
    {
        return Err(Error::ChainMismatch { expected, found });
    }
    let bands = output.axis_chunks_iter_mut(Axis(1), LANES).into_par_iter();
    bands.zip(columns.par_chunks(LANES)).enumerate().try_for_each(
        |(band, (mut output, columns))| {
            let (sites, first) = (pack(columns), if is_gram { band * LANES } else { 0 });
            let mut scratch = Default::default();
            for (at, (row, mut output)) in
                rows.iter().zip(output.outer_iter_mut()).skip(first).enumerate()
            {
                let Complex { re, im } = Arch::new().dispatch(Overlaps(row, &sites, &mut scratch));
                for (lane, value) in output.iter_mut().enumerate() {
                    *value = (re[lane] * re[lane] + im[lane] * im[lane]).min(1.0);
                }
                task.advance(if is_gram { columns.len().min(at + 1) } else { columns.len() })?;
            }
            Ok(())
        },
    )
}

/// One site of several states, padded with zeros to the largest bonds among them.
struct Packed {
    left: usize,
    right: usize,
    /// Indexed by the qubit's value, the right bond and the left bond.
    entries: Vec<Lanes>,
}

fn pack(states: &[Ordered]) -> Vec<Packed> {
    let site = |at: usize| {
        let tensors = states.iter().map(|state| &state.0[at]);
        let bonds = tensors.clone().map(|tensor| (tensor.rows, tensor.columns() / 2));
        let (left, right) = bonds.fold((0, 0), |most, own| (most.0.max(own.0), most.1.max(own.1)));
        let mut entries = vec![ZEROS; 2 * left * right];
        for (lane, tensor) in tensors.enumerate() {
            for (line, values) in tensor.entries.chunks(tensor.columns() / 2).enumerate() {
                for (column, value) in values.iter().enumerate() {
                    let entry = &mut entries[(line % 2 * right + column) * left + line / 2];
                    (entry.re[lane], entry.im[lane]) = (value.re, value.im);
                }
            }
        }
        Packed { left, right, entries }
    };
    (0..states[0].0.len()).map(site).collect()
}

struct Overlaps<'a>(&'a Ordered, &'a [Packed], &'a mut [Vec<Lanes>; 2]);

impl WithSimd for Overlaps<'_> {
    type Output = Lanes;

    /// This is [`transfer`](super::read::transfer), with a ket in each lane.
    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Lanes {
        let Self(bra, kets, [overlaps, halfway]) = self;
        overlaps.clear();
        overlaps.push(Complex { re: [1.0; LANES], ..ZEROS });
        for (bra, ket) in bra.0.iter().zip(kets) {
            halfway.clear();
            for before in overlaps.chunks_exact(ket.left) {
                for column in ket.entries.chunks_exact(ket.left) {
                    let mut sum = ZEROS;
                    for (a, b) in before.iter().zip(column) {
                        add_product(&mut sum, a, b);
                    }
                    halfway.push(sum);
                }
            }
            overlaps.clear();
            let (lines, right) = (2 * bra.rows, bra.columns() / 2);
            for row in 0..right {
                for column in 0..ket.right {
                    let mut sum = ZEROS;
                    for line in 0..lines {
                        let Complex { re, im } = bra.entries[line * right + row];
                        let factor = Complex { re: [re; LANES], im: [-im; LANES] };
                        add_product(&mut sum, &factor, &halfway[line * ket.right + column]);
                    }
                    overlaps.push(sum);
                }
            }
        }
        overlaps[0]
    }
}

#[inline(always)]
fn add_product(sum: &mut Lanes, a: &Lanes, b: &Lanes) {
    for lane in 0..LANES {
        sum.re[lane] += a.re[lane] * b.re[lane] - a.im[lane] * b.im[lane];
        sum.im[lane] += a.re[lane] * b.im[lane] + a.im[lane] * b.re[lane];
    }
}
