//! The simulation: one launch runs one stage of a [`Program`] on the states of many rows.
//!
//! The kernel interprets the steps, so it is compiled once for all maps and widths. All units of a
//! cube take the same branches, which their barriers need.

use cubecl::prelude::*;
use cubecl::server::Handle;

use super::{UNITS, array, cube_dim};
use crate::client::{Client, on_either};
use crate::program::{CUBE_QUBITS, GATE, HADAMARDS, MANY_PHASES, Program, STEP_WORDS};

/// The amplitudes of a cube. Shared memory has their real parts, and then their imaginary parts.
const PLANE: usize = 1 << CUBE_QUBITS;
/// The bits of a position that are its unit's number. The next three tell a unit's own eight apart.
const UNIT_BITS: usize = UNITS.ilog2() as usize;
/// Vulkan may allow only 65,535 cubes along an axis.
const MOST_CUBES_ACROSS: usize = 1 << 15;

/// Sets `states` to those of `count` rows, which have these `turns`.
pub(crate) fn simulate(
    client: &Client,
    program: &Program,
    count: usize,
    turns: Vec<f64>,
    states: &Handle,
) {
    let Program { length, bits, superposed, .. } = *program;
    let (angle_count, cubes) = (program.angle_count(), 1 << (bits - CUBE_QUBITS));
    let across = MOST_CUBES_ACROSS.min(cubes);
    let words = client.upload(program.words.clone());
    let (constants, turns) = (client.upload(program.constants.clone()), client.upload(turns));
    for (number, it) in program.stages.iter().enumerate() {
        // SAFETY: A program points only into its own words, constants and angles. The kernel
        // touches `length` amplitudes of each of `count` states.
        on_either!(client, |client| unsafe {
            stage::launch_unchecked(
                client,
                CubeCount::Static(across as u32, count as u32, (cubes / across) as u32),
                cube_dim(),
                2,
                array::<_, u32>(&words, program.words.len()),
                array::<_, f64>(&constants, program.constants.len()),
                array::<_, f64>(&turns, count * angle_count),
                array::<_, f64>(states, 2 * count * length),
                angle_count,
                length,
                bits,
                !superposed as usize,
                u32::from(number == 0),
                it.start,
                it.steps,
                it.scale,
            );
        });
    }
}

#[cube(launch_unchecked)]
pub(super) fn stage<N: Size>(
    words: &Array<u32>,
    constants: &Array<f64>,
    turns: &Array<f64>,
    states: &mut Array<Vector<f64, N>>,
    angle_count: usize,
    length: usize,
    bits: usize,
    start_in_zero: usize,
    is_first: u32,
    start: usize,
    steps: usize,
    scale: f64,
) {
    let unit = UNIT_POS as usize;
    let row = CUBE_POS_Y as usize;
    // The position of the cube's first amplitude.
    let base = (CUBE_POS_Z * CUBE_COUNT_X + CUBE_POS_X) as usize * PLANE;
    let mut first_index = 0usize;
    for bit in 0..bits {
        first_index |= (((base | unit) >> bit) & 1) << words[start + bit] as usize;
    }

    let mut shared = SharedMemory::<f64>::new(comptime![2 * PLANE]);
    #[unroll]
    for own in 0..8usize {
        let index = first_index | index_of(words, start, own);
        let mut re = select(index & start_in_zero == 0 && is_first == 1, 1.0f64, 0.0f64);
        let mut im = 0.0f64;
        if is_first == 0 && index < length {
            let amplitude = states[row * length + index];
            re = amplitude[0];
            im = amplitude[1];
        }
        shared[slot(unit + own * UNITS)] = re * scale;
        shared[slot(unit + own * UNITS) + PLANE] = im * scale;
    }
    sync_cube();

    for step in 0..steps {
        let at = start + bits + step * STEP_WORDS;
        let kind = words[at];
        if kind == HADAMARDS {
            hadamards(&mut shared, words[at + 1] as usize, 2usize);
        } else if kind == GATE {
            gate(&mut shared, words, at, constants, turns, row * angle_count, base);
        } else {
            phases(&mut shared, words, at, turns, row * angle_count, base);
        }
        sync_cube();
    }

    #[unroll]
    for own in 0..8usize {
        let index = first_index | index_of(words, start, own);
        if index < length {
            let mut amplitude = Vector::<f64, N>::empty();
            amplitude[0] = shared[slot(unit + own * UNITS)];
            amplitude[1] = shared[slot(unit + own * UNITS) + PLANE];
            states[row * length + index] = amplitude;
        }
    }
}

/// What tells the index in the state of a unit's `own` amplitude from that of its first.
#[cube]
fn index_of(words: &Array<u32>, start: usize, #[comptime] own: usize) -> usize {
    let mut index = 0usize;
    #[unroll]
    for bit in 0..3usize {
        if comptime![own >> bit & 1 == 1] {
            index |= 1usize << words[start + UNIT_BITS + bit] as usize;
        }
    }
    index
}

/// Where a position is kept in a plane. Units that stride by a power of two then meet different banks.
#[cube]
fn slot(position: usize) -> usize {
    position ^ ((position >> 3) & 15)
}

/// `value`, negated if an odd number of `bits` are set.
#[cube]
fn signed(value: f64, bits: usize) -> f64 {
    select(u32::count_ones(bits as u32) & 1 == 1, -value, value)
}

/// Unscaled Hadamard gates on the bits of `mask`, three at a time in registers.
#[cube]
fn hadamards(shared: &mut SharedMemory<f64>, mask: usize, #[comptime] planes: usize) {
    let unit = UNIT_POS as usize;
    for round in 0..4usize {
        // The last round has only two bits left, and shares its lowest with the round before.
        let lowest = min(3 * round, UNIT_BITS);
        let wanted = (mask & (7usize << (3 * round))) >> lowest;
        if wanted != 0 {
            let first = ((unit >> lowest) << (lowest + 3)) | (unit & ((1usize << lowest) - 1));
            #[unroll]
            for plane in 0..planes {
                let mut values = Array::<f64>::new(8usize);
                #[unroll]
                for at in 0..8usize {
                    values[at] = shared[slot(first | (at << lowest)) + plane * PLANE];
                }
                #[unroll]
                for bit in 0..3usize {
                    if wanted & comptime![1usize << bit] != 0 {
                        butterflies(&mut values, bit);
                    }
                }
                #[unroll]
                for at in 0..8usize {
                    shared[slot(first | (at << lowest)) + plane * PLANE] = values[at];
                }
            }
            sync_cube();
        }
    }
}

#[cube]
fn butterflies(values: &mut Array<f64>, #[comptime] bit: usize) {
    #[unroll]
    for pair in 0..4usize {
        let low = comptime![pair + (pair >> bit << bit)];
        let high = comptime![low | 1 << bit];
        let x = values[low];
        let y = values[high];
        values[low] = x + y;
        values[high] = x - y;
    }
}

/// Multiplies each amplitude by the phase of the terms' angles, each with the sign of its parity.
///
/// Those sums are the Walsh transform of the angles, which is taken in the plane of the real parts.
#[cube]
fn phases(
    shared: &mut SharedMemory<f64>,
    words: &Array<u32>,
    at: usize,
    turns: &Array<f64>,
    first_turn: usize,
    base: usize,
) {
    let unit = UNIT_POS as usize;
    let start = words[at + 1] as usize;
    let end = words[at + 2] as usize;
    let mut re = Array::<f64>::new(8usize);
    let mut sums = Array::<f64>::new(8usize);
    #[unroll]
    for own in 0..8usize {
        re[own] = shared[slot(unit + own * UNITS)];
        sums[own] = 0.0f64;
    }
    if words[at] == MANY_PHASES {
        #[unroll]
        for own in 0..8usize {
            shared[slot(unit + own * UNITS)] = 0.0f64;
        }
        sync_cube();
        for group in range_stepped(start + unit, end, UNITS) {
            let first = words[group] as usize;
            let mut sum = 0.0f64;
            for term in range_stepped(first, words[group + 1] as usize, 2usize) {
                let turn = turns[first_turn + words[term + 1] as usize];
                sum += signed(turn, words[term] as usize & base);
            }
            let within_cube = words[first] as usize % PLANE;
            shared[slot(within_cube)] = sum;
        }
        sync_cube();
        hadamards(shared, comptime![PLANE - 1].runtime(), 1usize);
        #[unroll]
        for own in 0..8usize {
            sums[own] = shared[slot(unit + own * UNITS)];
        }
    } else {
        for term in range_stepped(start, end, 2usize) {
            let turn = turns[first_turn + words[term + 1] as usize];
            #[unroll]
            for own in 0..8usize {
                sums[own] += signed(turn, words[term] as usize & (base + unit + own * UNITS));
            }
        }
    }
    #[unroll]
    for own in 0..8usize {
        let (cos, sin) = cis(sums[own]);
        let place = slot(unit + own * UNITS);
        let im = shared[place + PLANE];
        shared[place] = re[own] * cos - im * sin;
        shared[place + PLANE] = re[own] * sin + im * cos;
    }
}

#[cube]
fn gate(
    shared: &mut SharedMemory<f64>,
    words: &Array<u32>,
    at: usize,
    constants: &Array<f64>,
    turns: &Array<f64>,
    first_turn: usize,
    base: usize,
) {
    let flips = words[at + 1] as usize;
    let pivot = words[at + 2] as usize;
    let signs = words[at + 3] as usize;
    let controls = words[at + 4] as usize;
    let values = words[at + 5] as usize;
    let angle = words[at + 6] as usize;
    let mut on_diagonal = 1.0f64;
    let mut off_diagonal = 1.0f64;
    if angle > 0 {
        let (cos, sin) = cis(turns[first_turn + angle - 1]);
        on_diagonal = cos;
        off_diagonal = sin;
    }
    // By rows, each real part before its imaginary part.
    let mut matrix = Array::<f64>::new(8usize);
    #[unroll]
    for entry in 0..8usize {
        matrix[entry] = constants[words[at + 7] as usize + entry];
        if comptime![(2..6).contains(&entry)] {
            matrix[entry] *= off_diagonal;
        } else {
            matrix[entry] *= on_diagonal;
        }
    }
    #[unroll]
    for own in 0..4usize {
        let pair = UNIT_POS as usize + own * UNITS;
        let position = pair + ((pair >> pivot) << pivot);
        if (base | position) & controls == values {
            let low = slot(position);
            let high = slot(position ^ flips);
            // The sign of the entries off the diagonal is put on one amplitude, before and after.
            let sign = signed(1.0f64, (base | position) & signs);
            let a_re = shared[low];
            let a_im = shared[low + PLANE];
            let b_re = shared[high] * sign;
            let b_im = shared[high + PLANE] * sign;
            shared[low] = matrix[0] * a_re - matrix[1] * a_im + matrix[2] * b_re - matrix[3] * b_im;
            shared[low + PLANE] =
                matrix[0] * a_im + matrix[1] * a_re + matrix[2] * b_im + matrix[3] * b_re;
            shared[high] =
                (matrix[4] * a_re - matrix[5] * a_im + matrix[6] * b_re - matrix[7] * b_im) * sign;
            shared[high + PLANE] =
                (matrix[4] * a_im + matrix[5] * a_re + matrix[6] * b_im + matrix[7] * b_re) * sign;
        }
    }
}

/// The cosine and sine of whole `turns`: their Taylor series at a quarter of the angle, doubled twice.
#[cube]
fn cis(turns: f64) -> (f64, f64) {
    let x = (turns - f64::floor(turns + 0.5f64)) * comptime![std::f64::consts::FRAC_PI_2];
    let square = x * x;
    let mut cos = 0.0f64;
    let mut sin = 0.0f64;
    #[unroll]
    for step in 0..9usize {
        cos = fma(cos, square, comptime![taylor(2 * (8 - step))].runtime());
        sin = fma(sin, square, comptime![taylor(2 * (8 - step) + 1)].runtime());
    }
    sin *= x;
    let half_cos = (cos - sin) * (cos + sin);
    let half_sin = (sin + sin) * cos;
    ((half_cos - half_sin) * (half_cos + half_sin), (half_sin + half_sin) * half_cos)
}

/// The coefficient of `x^power` in the series of the cosine or of the sine.
fn taylor(power: usize) -> f64 {
    let sign = if power % 4 < 2 { 1.0 } else { -1.0 };
    sign / (1..=power).map(|factor| factor as f64).product::<f64>()
}
