//! The fidelity of two rows of bits on a line of two repetitions, from tables.
//!
//! A short cluster of differences is one look-up. A long one is a vector for its head, a matrix for
//! every few qubits after that, and a vector for its tail. Tables are indexed by the bits of the
//! first row, and above those by the bits that differ.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use num_complex::Complex64;
use pulp::{Arch, Simd, WithSimd};

use super::Entry;
use super::clusters::Clusters;
use super::segments::Lists;
use crate::chain::{Chain, Links, contraction};

/// The qubits on either side of a cluster that it depends on.
const MARGIN: usize = 2;
/// The qubits of a cluster that its head, or its tail, depends on.
const END: usize = 4;
/// The shortest cluster that has a head and a tail. They share a qubit.
const LONG: usize = 2 * END - 1;
/// The most qubits that one matrix crosses.
const STEP: usize = 4;
/// The bits of the first row in an index to the short clusters.
const SHORT_BITS: usize = LONG - 1 + 2 * MARGIN;
/// The length of the carried vector.
const CARRIED: usize = 8;

/// The real parts of a carried vector, and then its imaginary parts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Vector([f64; 2 * CARRIED]);

/// Its columns.
type Matrix = [Vector; CARRIED];

pub(super) struct Patterns {
    width: usize,
    arch: Arch,
    tables: Box<Tables>,
}

struct Tables {
    short: Vec<f64>,
    /// Within the line, and at its first qubit.
    heads: [Vec<Vector>; 2],
    /// Within the line, and at its last qubit.
    tails: [Vec<Vector>; 2],
    /// For one qubit, for two, and so on.
    steps: Vec<Vec<Matrix>>,
}

/// The words that either row has, with an empty one for each gap and two at each end.
#[derive(Default)]
pub(super) struct Scratch {
    words: Vec<Word>,
    /// The first and last bits of the long clusters.
    long: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Default)]
struct Word {
    first: u64,
    differing: u64,
    /// The differing bits, and those that make a cluster at an end of the line a long one.
    clustered: u64,
}

/// Each list of qubits as the words that are not empty.
pub(super) fn words(lists: &Lists<Entry>) -> Lists<Entry> {
    let mut words = Lists::default();
    let word =
        |run: &[Entry]| (run[0].0 / 64, run.iter().fold(0, |bits, e| bits | 1 << (e.0 % 64)));
    for list in lists.iter() {
        words.push(list.chunk_by(|left, right| left.0 / 64 == right.0 / 64).map(word));
    }
    words
}

impl Patterns {
    pub(super) fn suit(chain: Chain) -> bool {
        chain.links == Links::Line && chain.repetitions == 2 && chain.qubit_count >= 2 * LONG
    }

    /// The tables for rows whose entries all have this value.
    pub(super) fn new(clusters: &Clusters<'_>, value: f64) -> Self {
        let arch = Arch::new();
        let tables = Box::new(arch.dispatch(Tabulation { clusters, value }));
        Self { width: clusters.chain.qubit_count, arch, tables }
    }

    pub(super) fn fidelity(&self, first: &[Entry], second: &[Entry], scratch: &mut Scratch) -> f64 {
        self.arch.dispatch(Pair { patterns: self, first, second, scratch })
    }
}

struct Pair<'a> {
    patterns: &'a Patterns,
    first: &'a [Entry],
    second: &'a [Entry],
    scratch: &'a mut Scratch,
}

impl WithSimd for Pair<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> f64 {
        let (first_qubit, last_qubit) = self.merge();
        let (tables, Scratch { words, long }) = (&*self.patterns.tables, self.scratch);
        if let Some(first) = first_qubit {
            lengthen(words, first, first);
        }
        if let Some(last) = last_qubit {
            lengthen(words, last + 1 - MARGIN, last + 1 - LONG);
        }

        let (mut product, mut open) = (1.0, None);
        long.clear();
        for (at, around) in words.windows(3).enumerate() {
            let (before, here, after) =
                (around[0].clustered, around[1].clustered, around[2].clustered);
            let (mut starts, mut ends) = (here, here);
            for gap in 1..2 * MARGIN + 1 {
                starts &= !(here << gap | before >> (64 - gap));
                ends &= !(here >> gap | after << (64 - gap));
            }
            let take = |bits: &mut u64| {
                let lowest = bits.trailing_zeros() as usize;
                *bits &= *bits - 1;
                64 * (at + 1) + lowest
            };
            while ends != 0 {
                let (start, end) =
                    (open.take().unwrap_or_else(|| take(&mut starts)), take(&mut ends));
                let length = end - start + 1;
                if length < LONG {
                    let (first, differing) = window(words, start - MARGIN);
                    let differing = differing >> (MARGIN + 1) & ones(length - 1);
                    product *=
                        tables.short[first & ones(length + 2 * MARGIN) | differing << SHORT_BITS];
                } else {
                    long.push((start, end));
                }
            }
            if starts != 0 {
                open = Some(take(&mut starts));
            }
        }

        for &(start, end) in long.iter() {
            let (first, differing) = window(words, start - MARGIN);
            let head = index(first, MARGIN + END, differing >> MARGIN & ones(END));
            let mut carried = tables.heads[usize::from(Some(start) == first_qubit)][head];
            let (mut qubit, stop) = (start + END - 1, end + 1 - END);
            while qubit < stop {
                let (length, (first, differing)) = (STEP.min(stop - qubit), window(words, qubit));
                let step = index(first, length + 1, differing & ones(length + 1));
                carried = apply(simd, &tables.steps[length - 1][step], &carried);
                qubit += length;
            }
            let (first, differing) = window(words, stop);
            let tail = index(first, END + MARGIN, differing & ones(END));
            let tail = &tables.tails[usize::from(Some(end) == last_qubit)][tail];
            product *= dot(tail, &carried).norm_sqr();
        }
        product
    }
}

impl Pair<'_> {
    /// Lays out the words, and says at which bits the line starts and ends, if those are among them.
    #[inline(always)]
    fn merge(&mut self) -> (Option<usize>, Option<usize>) {
        let (mut first, mut second, words) = (self.first, self.second, &mut self.scratch.words);
        let number = |list: &[Entry]| list.first().map_or(u32::MAX, |entry| entry.0);
        let first_qubit = (number(first).min(number(second)) == 0).then_some(2 * 64);
        let mut next = u32::MAX;
        words.clear();
        words.push(Word::default());
        while !(first.is_empty() && second.is_empty()) {
            let here = number(first).min(number(second));
            let take = |list: &mut &[Entry]| match **list {
                [(word, bits), ..] if word == here => {
                    *list = &list[1..];
                    bits
                }
                _ => 0,
            };
            let (first, second) = (take(&mut first), take(&mut second));
            if here != next {
                words.push(Word::default());
            }
            words.push(Word { first, differing: first ^ second, clustered: first ^ second });
            next = here + 1;
        }
        let last = self.patterns.width - 1;
        let last_qubit = (words.len() > 1 && last / 64 <= next as usize)
            .then(|| 64 * words.len() + last - 64 * next as usize);
        words.push(Word::default());
        words.push(Word::default());
        (first_qubit, last_qubit)
    }
}

/// A difference in the margin at `edge` of the line lacks a margin of its own, which only heads and
/// tails allow for. So the bits `from` there are made one long cluster.
#[inline(always)]
fn lengthen(words: &mut [Word], edge: usize, from: usize) {
    let differs = window(words, edge).1 & ones(MARGIN) != 0;
    let marks = (ones(LONG) as u128 * u128::from(differs)) << (from % 64);
    words[from / 64].clustered |= marks as u64;
    words[from / 64 + 1].clustered |= (marks >> 64) as u64;
}

/// The first row's bits and the differing bits, from one position on.
#[inline(always)]
fn window(words: &[Word], from: usize) -> (usize, usize) {
    let (low, high) = (&words[from / 64], &words[from / 64 + 1]);
    let join =
        |low: u64, high: u64| ((u128::from(high) << 64 | u128::from(low)) >> (from % 64)) as usize;
    (join(low.first, high.first), join(low.differing, high.differing))
}

#[inline(always)]
fn ones(count: usize) -> usize {
    (1 << count) - 1
}

#[inline(always)]
fn index(first: usize, bits: usize, differing: usize) -> usize {
    first & ones(bits) | differing << bits
}

/// The loops count, because with constant indices the sums stay in registers.
#[inline(always)]
fn apply<S: Simd>(simd: S, matrix: &Matrix, vector: &Vector) -> Vector {
    // The columns are summed with the vector's real parts, and apart from that with its imaginary.
    let (length, zeros) = (2 * CARRIED / S::F64_LANES, [simd.splat_f64s(0.0); 2 * CARRIED]);
    let (mut by_re, mut by_im) = (zeros, zeros);
    for (at, column) in matrix.iter().enumerate() {
        let column: &[S::f64s] = cast_slice(&column.0);
        let (re, im) = (simd.splat_f64s(vector.0[at]), simd.splat_f64s(vector.0[CARRIED + at]));
        for part in 0..length {
            by_re[part] = simd.mul_add_e_f64s(column[part], re, by_re[part]);
            by_im[part] = simd.mul_add_e_f64s(column[part], im, by_im[part]);
        }
    }
    let (mut result, half) = (Vector::zeroed(), length / 2);
    let parts: &mut [S::f64s] = cast_slice_mut(&mut result.0);
    for part in 0..half {
        parts[part] = simd.sub_f64s(by_re[part], by_im[half + part]);
        parts[half + part] = simd.add_f64s(by_re[half + part], by_im[part]);
    }
    result
}

/// The sum of the products, with no conjugate.
#[inline(always)]
fn dot(Vector(left): &Vector, Vector(right): &Vector) -> Complex64 {
    let (mut re, mut im) = ([0.0; CARRIED], [0.0; CARRIED]);
    for at in 0..CARRIED {
        re[at] = left[at] * right[at] - left[CARRIED + at] * right[CARRIED + at];
        im[at] = left[at] * right[CARRIED + at] + left[CARRIED + at] * right[at];
    }
    let sum = |x: [f64; CARRIED]| ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
    Complex64::new(sum(re), sum(im))
}

impl Vector {
    fn new(entries: [Complex64; CARRIED]) -> Self {
        let part = |at: usize| if at < CARRIED { entries[at].re } else { entries[at - CARRIED].im };
        Self(std::array::from_fn(part))
    }
}

struct Tabulation<'a> {
    clusters: &'a Clusters<'a>,
    value: f64,
}

impl Tabulation<'_> {
    /// The matrix of one qubit. Bit 0 is its own, and bit 1 that of the next if they are linked.
    fn crossing(&self, first: usize, differing: usize, is_linked: bool) -> Matrix {
        let value = |bits: usize| if bits & 1 == 1 { self.value } else { 0.0 };
        let site = |bits| self.clusters.site(value(bits), is_linked.then(|| value(bits >> 1)));
        contraction::transfer(site(first), site(first ^ differing)).map(Vector::new)
    }
}

impl WithSimd for Tabulation<'_> {
    type Output = Tables;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Tables {
        let mut steps =
            vec![Vec::from_iter((0..16).map(|at| self.crossing(at & 3, at >> 2, true)))];
        for bits in 3..=STEP + 1 {
            let mut longer = vec![Matrix::zeroed(); 1 << (2 * bits)];
            for (at, matrix) in longer.iter_mut().enumerate() {
                let (first, differing) = (at & ones(bits), at >> bits);
                let last = &steps[0][index(first >> (bits - 2), 2, differing >> (bits - 2))];
                let before = &steps[bits - 3][index(first, bits - 1, differing & ones(bits - 1))];
                for (column, before) in matrix.iter_mut().zip(before) {
                    *column = apply(simd, last, before);
                }
            }
            steps.push(longer);
        }
        let ends: [_; 4] = std::array::from_fn(|at| self.crossing(at & 1, at >> 1, false));
        let walk = Walk { simd, steps: &steps, ends: &ends };

        let size = 1 << (MARGIN + 2 * END);
        let mut heads = [vec![Vector::zeroed(); size], vec![Vector::zeroed(); size]];
        let mut tails = heads.clone();
        let start = Vector::new(contraction::start_of_line());
        for at in 0..size {
            let (first, differing) = (at & ones(MARGIN + END), at >> (MARGIN + END));
            heads[0][at] = walk.cross(start, first, differing << MARGIN, MARGIN + END - 1);
            heads[1][at] = walk.cross(start, first >> MARGIN, differing, END - 1);
            tails[0][at] = walk.to_the_end(first, differing, END + MARGIN);
            tails[1][at] = walk.to_the_end(first, differing, END);
        }

        // A short cluster is a long one whose last qubits agree. Its first qubit always differs.
        let mut short = vec![0.0; 1 << (SHORT_BITS + LONG - 2)];
        for (at, factor) in short.iter_mut().enumerate() {
            let (first, differing) = (at & ones(SHORT_BITS), at >> SHORT_BITS << 1 | 1);
            let head = &heads[0][index(first, MARGIN + END, differing & ones(END))];
            let tail = index(first >> (MARGIN + END - 1), END + MARGIN, differing >> (END - 1));
            *factor = dot(&tails[0][tail], head).norm_sqr();
        }
        Tables { short, heads, tails, steps }
    }
}

/// Crosses a few qubits by the matrices of [`Tables::steps`].
struct Walk<'a, S> {
    simd: S,
    steps: &'a [Vec<Matrix>],
    /// The matrices of a line's last qubit.
    ends: &'a [Matrix; 4],
}

impl<S: Simd> Walk<'_, S> {
    #[inline(always)]
    fn cross(&self, mut carried: Vector, first: usize, differing: usize, qubits: usize) -> Vector {
        for qubit in (0..qubits).step_by(STEP) {
            let length = STEP.min(qubits - qubit);
            let at = index(first >> qubit, length + 1, differing >> qubit & ones(length + 1));
            carried = apply(self.simd, &self.steps[length - 1][at], &carried);
        }
        carried
    }

    /// The vector whose [`dot`] with a carried one is the overlap, if the line ends after `qubits`.
    #[inline(always)]
    fn to_the_end(&self, first: usize, differing: usize, qubits: usize) -> Vector {
        let last = &self.ends[index(first >> (qubits - 1), 1, differing >> (qubits - 1) & 1)];
        let mut tail =
            Vector::new(last.map(|column| Complex64::new(column.0[0], column.0[CARRIED])));
        for qubit in (0..qubits - 1).step_by(STEP).rev() {
            let length = STEP.min(qubits - 1 - qubit);
            let at = index(first >> qubit, length + 1, differing >> qubit & ones(length + 1));
            let matrix = &self.steps[length - 1][at];
            tail = Vector::new(std::array::from_fn(|column| dot(&tail, &matrix[column])));
        }
        tail
    }
}
