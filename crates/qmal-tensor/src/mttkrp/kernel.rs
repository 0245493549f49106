//! The SIMD loop over the cells of a sparse tensor. Vectors run along the rank.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

/// The words at the start of a cell's record that hold its value.
pub(super) const VALUE_WORDS: usize = 2;

/// The smallest divisor. It only keeps quotients finite: a model of a large sparse tensor rightly
/// has tiny values.
const LEAST_MODEL_VALUE: f64 = 1e-150;

/// Rows are fetched this many cache lines before their turn, which hides the latency of memory.
const LINES_AHEAD: usize = 128;
const MOST_CELLS_AHEAD: usize = 32;
/// Factors of fewer bytes than this stay in the core's own cache.
const CACHED_BYTES: usize = 256 << 10;
const CACHE_LINE: usize = 64;

pub(super) fn value_words(value: f64) -> [u32; VALUE_WORDS] {
    pulp::cast(value)
}

#[inline(always)]
pub(super) fn value(record: &[u32]) -> f64 {
    pulp::cast([record[0], record[1]])
}

/// The widest instruction set, unless half of its vector would be padding.
pub(super) fn instruction_set(rank: usize) -> Arch {
    match rank {
        #[cfg(target_arch = "x86_64")]
        ..=4 => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    }
}

/// The rank, rounded up to whole vectors.
pub(super) fn padded_width(rank: usize) -> usize {
    struct Lanes;
    impl WithSimd for Lanes {
        type Output = usize;

        fn with_simd<S: Simd>(self, _: S) -> usize {
            S::F64_LANES
        }
    }
    rank.next_multiple_of(instruction_set(rank).dispatch(Lanes))
}

/// Sums, for each row of `output`, the part of one slice that lies within `cells`.
pub(super) struct Piece<'a> {
    pub records: &'a [u32],
    pub record_length: usize,
    pub cells: Range<usize>,
    /// The slices' first cells, from the slice of the first row of `output` on.
    pub starts: &'a [usize],
    pub stack: &'a [f64],
    /// The rows of the mode's own factor from that slice on, if values are divided by the model's.
    pub own: Option<&'a [f64]>,
    pub output: &'a mut [f64],
    pub width: usize,
}

impl WithSimd for Piece<'_> {
    type Output = ();

    /// Rows of a length that is known when compiling stay in registers.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let zero = simd.splat_f64s(0.0);
        match self.width / S::F64_LANES {
            1 => self.sum(simd, [zero; 1]),
            2 => self.sum(simd, [zero; 2]),
            3 => self.sum(simd, [zero; 3]),
            4 => self.sum(simd, [zero; 4]),
            5 => self.sum(simd, [zero; 5]),
            6 => self.sum(simd, [zero; 6]),
            8 => self.sum(simd, [zero; 8]),
            vectors => self.sum(simd, vec![zero; vectors]),
        }
    }
}

impl Piece<'_> {
    #[inline(always)]
    fn sum<S: Simd>(self, simd: S, zeros: impl AsMut<[S::f64s]> + Clone) {
        if self.record_length == VALUE_WORDS + 2 && self.own.is_none() {
            self.sum_of_order::<S, true>(simd, zeros);
        } else {
            self.sum_of_order::<S, false>(simd, zeros);
        }
    }

    /// Least squares on three modes is `PLAIN`: it needs no registers for a running product.
    #[inline(always)]
    fn sum_of_order<S: Simd, const PLAIN: bool>(
        self,
        simd: S,
        zeros: impl AsMut<[S::f64s]> + Clone,
    ) {
        let (mut sum, mut product) = (zeros.clone(), zeros);
        let (sum, product) = (sum.as_mut(), product.as_mut());
        let vectors = sum.len();
        let length = if PLAIN { VALUE_WORDS + 2 } else { self.record_length };
        let stack = S::as_simd_f64s(self.stack).0;
        let row = |row: u32| &stack[row as usize * vectors..][..vectors];
        let lines = size_of_val(sum).div_ceil(CACHE_LINE) * (length - VALUE_WORDS).max(1);
        let ahead = LINES_AHEAD.div_ceil(lines).min(MOST_CELLS_AHEAD) * length;
        let is_cached = size_of_val(stack) < CACHED_BYTES;
        let later = self.records.get(ahead..).filter(|_| !is_cached).unwrap_or_default();
        let prefetcher = Prefetcher::new();
        let outputs = S::as_mut_simd_f64s(self.output).0.chunks_exact_mut(vectors);
        for (slice, (output, bounds)) in outputs.zip(self.starts.windows(2)).enumerate() {
            let own = self.own.map(|own| &S::as_simd_f64s(own).0[slice * vectors..][..vectors]);
            sum.fill(simd.splat_f64s(0.0));
            for cell in bounds[0].max(self.cells.start)..bounds[1].min(self.cells.end) {
                if let Some(record) = later.get(cell * length..(cell + 1) * length) {
                    for &row in &record[VALUE_WORDS..] {
                        prefetcher.fetch(stack, row as usize * vectors, vectors);
                    }
                }
                let record = &self.records[cell * length..][..length];
                if PLAIN {
                    let weight = simd.splat_f64s(value(record));
                    let (first, second) = (row(record[VALUE_WORDS]), row(record[VALUE_WORDS + 1]));
                    for vector in 0..vectors {
                        let product = simd.mul_f64s(first[vector], second[vector]);
                        sum[vector] = simd.mul_add_e_f64s(weight, product, sum[vector]);
                    }
                    continue;
                }
                product.fill(simd.splat_f64s(1.0));
                for &number in &record[VALUE_WORDS..] {
                    let row = row(number);
                    for vector in 0..vectors {
                        product[vector] = simd.mul_f64s(product[vector], row[vector]);
                    }
                }
                let weight = simd.splat_f64s(match own {
                    Some(own) => value(record) / dot(simd, own, product).max(LEAST_MODEL_VALUE),
                    None => value(record),
                });
                for vector in 0..vectors {
                    sum[vector] = simd.mul_add_e_f64s(weight, product[vector], sum[vector]);
                }
            }
            output.copy_from_slice(sum);
        }
    }
}

/// Asks the processor to bring memory into its cache. Only x86 has a stable instruction for it.
#[derive(Clone, Copy)]
struct Prefetcher(#[cfg(target_arch = "x86_64")] pulp::core_arch::x86::Sse);

impl Prefetcher {
    #[inline(always)]
    fn new() -> Self {
        Self(
            #[cfg(target_arch = "x86_64")]
            pulp::core_arch::x86::Sse::try_new().expect("SSE is part of x86-64"),
        )
    }

    /// Fetches `count` items from `first` on. It is only a hint, so they are not checked to exist.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    fn fetch<T>(self, items: &[T], first: usize, count: usize) {
        #[cfg(target_arch = "x86_64")]
        {
            let (start, bytes) = (items.as_ptr().wrapping_add(first), count * size_of::<T>());
            let fetch = |offset| {
                let address = start.cast::<i8>().wrapping_add(offset);
                self.0._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
            };
            (0..bytes.div_ceil(CACHE_LINE)).for_each(|line| fetch(line * CACHE_LINE));
        }
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, left: &[S::f64s], right: &[S::f64s]) -> f64 {
    let mut sum = simd.splat_f64s(0.0);
    for (&left, &right) in left.iter().zip(right) {
        sum = simd.mul_add_e_f64s(left, right, sum);
    }
    simd.reduce_sum_f64s(sum)
}
