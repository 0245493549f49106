//! The overlaps of two sets of states without cuBLAS, and their squared moduli.

use cubecl::prelude::*;
use cubecl::server::Handle;

use super::{array, cube_dim};
use crate::client::{Client, on_either};
use crate::program::LEAST_LENGTH;

/// The units along each side of a cube.
const SIDE: usize = 16;
/// The rows, and the columns, of a unit in a large block.
const LARGE_SPAN: usize = 4;
/// With about this many cubes, a large card is busy.
const ENOUGH_CUBES: usize = 1024;

/// The states of a tile's rows and columns, and the buffer for their overlaps.
pub(crate) struct Operands {
    pub(crate) size: super::Size,
    /// The amplitudes of a state.
    pub(crate) length: usize,
    pub(crate) rows: Handle,
    pub(crate) columns: Handle,
    pub(crate) overlaps: Handle,
}

/// How a product is divided. Each cube sums a *slice* of the amplitudes for a block of the tile. A
/// small tile would leave most of a card idle, so it has several *parts* that sum a slice each.
#[derive(Clone, Copy)]
pub(crate) struct Product {
    /// The rows, and the columns, of a unit.
    span: usize,
    slice: usize,
    parts: usize,
}

impl Product {
    /// Whether large blocks would be mostly empty.
    pub(crate) fn small_blocks_suit(size: super::Size) -> bool {
        size.height.min(size.width) <= 2 * SIDE
    }

    /// `length` is a power of two.
    pub(crate) fn new(size: super::Size, is_large: bool, length: usize, slice: usize) -> Self {
        let span = if is_large { LARGE_SPAN } else { 1 };
        let slice = 1 << slice.clamp(LEAST_LENGTH, length).ilog2();
        let blocks = size.height.div_ceil(span * SIDE) * size.width.div_ceil(span * SIDE);
        let parts = 1 << (ENOUGH_CUBES / blocks).clamp(1, length / slice).ilog2();
        Self { span, slice, parts }
    }

    /// The number of matrices in `overlaps`, whose sum is the product.
    pub(crate) fn parts(self) -> usize {
        self.parts
    }

    pub(crate) fn launch(self, client: &Client, operands: &Operands) {
        let &Operands { size, length, ref rows, ref columns, ref overlaps } = operands;
        assert!(length.is_multiple_of(self.parts * self.slice));
        for first in (0..length).step_by(self.parts * self.slice) {
            // SAFETY: The kernel reads `parts` slices from `first` of `height` rows and of `width`
            // columns, and writes `parts` matrices of `height` x `width` overlaps.
            on_either!(client, |client| unsafe {
                product::launch_unchecked(
                    client,
                    size.cubes(self.span * SIDE, self.parts),
                    cube_dim(),
                    2,
                    array::<_, f64>(rows, 2 * size.height * length),
                    array::<_, f64>(columns, 2 * size.width * length),
                    array::<_, f64>(overlaps, 2 * self.parts * size.height * size.width),
                    size.height,
                    size.width,
                    u32::from(size.is_triangle),
                    length,
                    first,
                    self.slice,
                    self.span,
                );
            });
        }
    }
}

/// Sets `values` to the squared moduli of the sums of the overlaps' `parts`.
pub(crate) fn square(client: &Client, operands: &Operands, parts: usize, values: &Handle) {
    let size = operands.size;
    // SAFETY: The kernel reads `parts` matrices of `height` x `width` overlaps, and writes one of values.
    on_either!(client, |client| unsafe {
        fidelities::launch_unchecked(
            client,
            size.cubes(SIDE, 1),
            cube_dim(),
            2,
            array::<_, f64>(&operands.overlaps, 2 * parts * size.height * size.width),
            array::<_, f64>(values, size.height * size.width),
            size.height,
            size.width,
            u32::from(size.is_triangle),
            parts,
        );
    });
}

/// The launch whose `first` is 0 sets the overlaps, and later ones add to them.
#[cube(launch_unchecked)]
pub(super) fn product<N: Size>(
    rows: &Array<Vector<f64, N>>,
    columns: &Array<Vector<f64, N>>,
    overlaps: &mut Array<Vector<f64, N>>,
    height: usize,
    width: usize,
    is_triangle: u32,
    length: usize,
    first: usize,
    slice: usize,
    #[comptime] span: usize,
) {
    if is_triangle == 0 || CUBE_POS_X <= CUBE_POS_Y {
        let side = comptime![span * SIDE];
        // In a round, each unit fetches two amplitudes for each side, half a block apart.
        let depth = comptime![LEAST_LENGTH / span];
        let half = comptime![side / 2];
        // An odd stride spreads the amplitudes of a state over the banks.
        let stride = comptime![side + 1];
        let unit = UNIT_POS as usize;
        let part = CUBE_POS_Z as usize;
        let top = CUBE_POS_Y as usize * side;
        let left = CUBE_POS_X as usize * side;
        let mut of_rows = SharedMemory::<Vector<f64, N>>::new(comptime![depth * stride]);
        let mut of_columns = SharedMemory::<Vector<f64, N>>::new(comptime![depth * stride]);
        let mut re = Array::<f64>::new(comptime![span * span]);
        let mut im = Array::<f64>::new(comptime![span * span]);
        #[unroll]
        for at in 0..comptime![span * span] {
            re[at] = 0.0f64;
            im[at] = 0.0f64;
        }
        let line = unit / depth;
        let stored = unit % depth * stride + line;
        let start = first + part * slice + unit % depth;
        let upper_row = min(top + line, height - 1) * length + start;
        let lower_row = min(top + line + half, height - 1) * length + start;
        let upper_column = min(left + line, width - 1) * length + start;
        let lower_column = min(left + line + half, width - 1) * length + start;
        let mut next_upper_row = rows[upper_row];
        let mut next_lower_row = rows[lower_row];
        let mut next_upper_column = columns[upper_column];
        let mut next_lower_column = columns[lower_column];
        for round in 0..slice / depth {
            of_rows[stored] = next_upper_row;
            of_rows[stored + half] = next_lower_row;
            of_columns[stored] = next_upper_column;
            of_columns[stored + half] = next_lower_column;
            sync_cube();
            // The next round's amplitudes arrive while this one's are multiplied.
            let ahead = min((round + 1) * depth, slice - depth);
            next_upper_row = rows[upper_row + ahead];
            next_lower_row = rows[lower_row + ahead];
            next_upper_column = columns[upper_column + ahead];
            next_lower_column = columns[lower_column + ahead];
            for amplitude in 0..depth {
                #[unroll]
                for i in 0..span {
                    let x = of_rows[amplitude * stride + unit / SIDE + i * SIDE];
                    #[unroll]
                    for j in 0..span {
                        let y = of_columns[amplitude * stride + unit % SIDE + j * SIDE];
                        let at = comptime![i * span + j];
                        re[at] = fma(x[1], y[1], fma(x[0], y[0], re[at]));
                        im[at] = fma(-x[0], y[1], fma(x[1], y[0], im[at]));
                    }
                }
            }
            sync_cube();
        }
        #[unroll]
        for i in 0..span {
            #[unroll]
            for j in 0..span {
                let row = top + unit / SIDE + i * SIDE;
                let column = left + unit % SIDE + j * SIDE;
                if row < height && column < width {
                    let at = (part * height + row) * width + column;
                    let mut sum = Vector::<f64, N>::empty();
                    sum[0] = re[comptime![i * span + j]];
                    sum[1] = im[comptime![i * span + j]];
                    if first > 0 {
                        sum += overlaps[at];
                    }
                    overlaps[at] = sum;
                }
            }
        }
    }
}

#[cube(launch_unchecked)]
pub(super) fn fidelities<N: Size>(
    overlaps: &Array<Vector<f64, N>>,
    values: &mut Array<f64>,
    height: usize,
    width: usize,
    is_triangle: u32,
    parts: usize,
) {
    let row = CUBE_POS_Y as usize * SIDE + UNIT_POS as usize / SIDE;
    let column = CUBE_POS_X as usize * SIDE + UNIT_POS as usize % SIDE;
    if row < height && column < width && (is_triangle == 0 || column <= row) {
        let mut re = 0.0f64;
        let mut im = 0.0f64;
        for part in 0..parts {
            let overlap = overlaps[(part * height + row) * width + column];
            re += overlap[0];
            im += overlap[1];
        }
        values[row * width + column] = clamped(re * re + im * im);
    }
}

/// A fidelity without the rounding that took it out of range. What is further out stays, to be noticed.
#[cube]
pub(super) fn clamped(fidelity: f64) -> f64 {
    let at_most_one = select(fidelity > 1.0f64 && fidelity < 1.0000000001f64, 1.0f64, fidelity);
    select(fidelity < 0.0f64, 0.0f64, at_most_one)
}
