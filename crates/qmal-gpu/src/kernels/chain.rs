//! The chain contraction, with one pair of states in each unit.
//!
//! It takes the steps of `qmal_sim::chain`, whose contraction explains the carried vector. The loops
//! over that vector are unrolled, so that it stays in registers.

use cubecl::prelude::*;
use cubecl::server::Handle;
use qmal_sim::chain::{Chain, Links};

use super::product::clamped;
use super::{array, cube_dim};
use crate::client::{Client, on_either};

/// The bras, and the kets, of a cube.
const SIDE: usize = 16;
/// The qubits whose sites are in shared memory at once. A site is three vectors.
const RUN: usize = 16;
/// The vectors of a state in shared memory. An odd number spreads the states over the banks.
const STRIDE: usize = 3 * RUN + 1;
/// With more, the carried vector would not fit the registers.
const MOST_REPETITIONS: usize = 3;
/// Mesa 22 silently ends the loops of a thread after 65,535 rounds in all.
const MOST_SITES: usize = 50_000;

/// The repetitions for which the kernel is compiled, which are 0 without links, and its passes.
fn variant(chain: Chain) -> (usize, usize) {
    match (chain.links(), chain.repetitions()) {
        (Links::None, _) => (0, 1),
        (Links::Line, repetitions) => (repetitions, 1),
        (Links::Ring, repetitions) => (repetitions, carried(repetitions)),
    }
}

pub(crate) fn takes(chain: Chain) -> bool {
    let (repetitions, passes) = variant(chain);
    repetitions <= MOST_REPETITIONS && passes * chain.qubit_count() <= MOST_SITES
}

/// Sets `values` to the fidelities of the states whose sites are in `bras` and `kets`.
pub(crate) fn contract(
    client: &Client,
    chain: Chain,
    size: super::Size,
    [bras, kets]: [&Handle; 2],
    values: &Handle,
) {
    let (qubits, (repetitions, passes)) = (chain.qubit_count(), variant(chain));
    // SAFETY: The kernel reads `qubits` sites of `height` bras and of `width` kets, and writes
    // `height` x `width` values.
    on_either!(client, |client| unsafe {
        contraction::launch_unchecked(
            client,
            size.cubes(SIDE, 1),
            cube_dim(),
            2,
            array::<_, f64>(bras, 6 * qubits * size.height),
            array::<_, f64>(kets, 6 * qubits * size.width),
            array::<_, f64>(values, size.height * size.width),
            size.height,
            size.width,
            u32::from(size.is_triangle),
            qubits,
            repetitions,
            passes,
        );
    });
}

/// The length of the carried vector.
fn carried(repetitions: usize) -> usize {
    1 << (2 * repetitions).saturating_sub(1)
}

/// Whether an entry of the carried vector is 1 at the start of a line: it has any spins and no bonds.
fn starts_line(repetitions: usize, index: usize) -> bool {
    index & (usize::MAX / 3) << (repetitions % 2) == 0
}

/// The index that lacks the bit `layer` and has `pair` as its other bits.
fn low_of(layer: usize, pair: usize) -> usize {
    pair + (pair >> layer << layer)
}

#[cube(launch_unchecked)]
pub(super) fn contraction<N: Size>(
    bras: &Array<Vector<f64, N>>,
    kets: &Array<Vector<f64, N>>,
    values: &mut Array<f64>,
    height: usize,
    width: usize,
    is_triangle: u32,
    qubits: usize,
    #[comptime] repetitions: usize,
    #[comptime] passes: usize,
) {
    if is_triangle == 0 || CUBE_POS_X <= CUBE_POS_Y {
        let length = comptime![carried(repetitions)];
        let down = UNIT_POS as usize / SIDE;
        let across = UNIT_POS as usize % SIDE;
        let row = CUBE_POS_Y as usize * SIDE + down;
        let column = CUBE_POS_X as usize * SIDE + across;
        // A unit helps to fetch the bra and the ket that are `down` in its cube.
        let fetched_bra = min(row, height - 1) * 3 * qubits;
        let fetched_ket = min(CUBE_POS_X as usize * SIDE + down, width - 1) * 3 * qubits;
        let mut bra_sites = SharedMemory::<Vector<f64, N>>::new(comptime![SIDE * STRIDE]);
        let mut ket_sites = SharedMemory::<Vector<f64, N>>::new(comptime![SIDE * STRIDE]);
        let mut re = Array::<f64>::new(length);
        let mut im = Array::<f64>::new(length);
        let mut overlap_re = 0.0f64;
        let mut overlap_im = 0.0f64;
        // A ring sums the diagonal of the whole transfer, with a pass for each entry.
        for pass in 0..passes {
            #[unroll]
            for index in 0..length {
                if comptime![passes > 1] {
                    re[index] = select(pass == index, 1.0f64, 0.0f64);
                } else if comptime![starts_line(repetitions, index)] {
                    re[index] = 1.0f64;
                } else {
                    re[index] = 0.0f64;
                }
                im[index] = 0.0f64;
            }
            for run in 0..qubits.div_ceil(RUN) {
                #[unroll]
                for third in 0..3usize {
                    let within = across + third * SIDE;
                    let vector = min(run * 3 * RUN + within, 3 * qubits - 1);
                    bra_sites[down * STRIDE + within] = bras[fetched_bra + vector];
                    ket_sites[down * STRIDE + within] = kets[fetched_ket + vector];
                }
                sync_cube();
                for site in 0..min(qubits - run * RUN, RUN) {
                    let bra = down * STRIDE + 3 * site;
                    let ket = across * STRIDE + 3 * site;
                    cross_qubit(&mut re, &mut im, &bra_sites, bra, &ket_sites, ket, repetitions);
                }
                sync_cube();
            }
            #[unroll]
            for index in 0..passes {
                overlap_re += select(pass == index, re[index], 0.0f64);
                overlap_im += select(pass == index, im[index], 0.0f64);
            }
        }
        // Without links, it is the fidelity itself that was carried.
        if comptime![repetitions > 0] {
            overlap_re = overlap_re * overlap_re + overlap_im * overlap_im;
        }
        if row < height && column < width {
            values[row * width + column] = clamped(overlap_re);
        }
    }
}

/// The bra's sites are conjugated here.
#[cube]
fn cross_qubit<N: Size>(
    re: &mut Array<f64>,
    im: &mut Array<f64>,
    bra_sites: &SharedMemory<Vector<f64, N>>,
    bra_at: usize,
    ket_sites: &SharedMemory<Vector<f64, N>>,
    ket_at: usize,
    #[comptime] repetitions: usize,
) {
    let bra_tangents = bra_sites[bra_at];
    let bra_field = bra_sites[bra_at + 1];
    let ket_tangents = ket_sites[ket_at];
    let ket_field = ket_sites[ket_at + 1];
    if comptime![repetitions == 0] {
        // The first three numbers of each are a Bloch vector.
        let equator = fma(bra_tangents[0], ket_tangents[0], bra_tangents[1] * ket_tangents[1]);
        re[0] *= fma(bra_field[0], ket_field[0], equator + 0.5f64);
    } else {
        let bra_link = bra_sites[bra_at + 2];
        let ket_link = ket_sites[ket_at + 2];
        let middle = comptime![repetitions - 1];
        let pairs = comptime![carried(repetitions) / 2];
        if comptime![repetitions > 1] {
            step_bonds(re, im, ket_tangents[0], comptime![middle - 1], pairs);
            step_bonds(re, im, -bra_tangents[0], comptime![middle + 1], pairs);
        }
        if comptime![repetitions > 2] {
            #[unroll]
            for pair in 0..pairs {
                mix(re, im, ket_field[0], ket_field[1], ket_link[0], ket_link[1], 0usize, pair);
            }
            #[unroll]
            for pair in 0..pairs {
                mix(re, im, bra_field[0], -bra_field[1], bra_link[0], -bra_link[1], 4usize, pair);
            }
        }
        let field_re = fma(ket_field[1], bra_field[1], ket_field[0] * bra_field[0]);
        let field_im = fma(-ket_field[0], bra_field[1], ket_field[1] * bra_field[0]);
        let link_re = fma(ket_link[1], bra_link[1], ket_link[0] * bra_link[0]);
        let link_im = fma(-ket_link[0], bra_link[1], ket_link[1] * bra_link[0]);
        #[unroll]
        for pair in 0..pairs {
            // The bonds' weights go into two coefficients here, not into all the entries.
            let mut weighted_re = link_re;
            let mut weighted_im = link_im;
            if comptime![middle > 0 && low_of(middle, pair) >> (middle - 1) & 1 == 1] {
                weighted_re *= ket_tangents[1];
                weighted_im *= ket_tangents[1];
            }
            if comptime![middle > 0 && low_of(middle, pair) >> (middle + 1) & 1 == 1] {
                weighted_re *= -bra_tangents[1];
                weighted_im *= -bra_tangents[1];
            }
            mix(re, im, field_re, field_im, weighted_re, weighted_im, middle, pair);
        }
    }
}

/// `diag(1, i) X^s (1 + i tan h X)`, where `s` is the parity of the neighbouring spins.
#[cube]
fn step_bonds(
    re: &mut Array<f64>,
    im: &mut Array<f64>,
    tangent: f64,
    #[comptime] layer: usize,
    #[comptime] pairs: usize,
) {
    #[unroll]
    for pair in 0..pairs {
        let low = comptime![low_of(layer, pair)];
        let high = comptime![low | 1 << layer];
        let is_odd = comptime![(low & (0b101 << layer >> 1)).count_ones() == 1];
        let a = comptime![if is_odd { high } else { low }];
        let b = comptime![if is_odd { low } else { high }];
        let a_re = re[a];
        let a_im = im[a];
        let b_re = re[b];
        let b_im = im[b];
        re[low] = fma(-tangent, b_im, a_re);
        im[low] = fma(tangent, b_re, a_im);
        re[high] = fma(-tangent, a_re, -b_im);
        im[high] = fma(-tangent, a_im, b_re);
    }
}

/// The field's phase on the spin that is down, then `exp(i J z z')` summed over this spin `z`.
#[cube]
fn mix(
    re: &mut Array<f64>,
    im: &mut Array<f64>,
    field_re: f64,
    field_im: f64,
    link_re: f64,
    link_im: f64,
    #[comptime] layer: usize,
    #[comptime] pair: usize,
) {
    let up = comptime![low_of(layer, pair)];
    let down = comptime![up | 1 << layer];
    let down_re = fma(-im[down], field_im, re[down] * field_re);
    let down_im = fma(im[down], field_re, re[down] * field_im);
    let even_re = (re[up] + down_re) * link_re;
    let even_im = (im[up] + down_im) * link_re;
    let odd_re = re[up] - down_re;
    let odd_im = im[up] - down_im;
    re[up] = fma(-link_im, odd_im, even_re);
    im[up] = fma(link_im, odd_re, even_im);
    re[down] = fma(link_im, odd_im, even_re);
    im[down] = fma(-link_im, odd_re, even_im);
}
