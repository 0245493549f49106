//! The SIMD loop over the cells of a sparse tensor. Vectors run along the rank.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

/// The words at the start of a cell's record that hold its value.
pub(super) const VALUE_WORDS: usize = 2;

/// The smallest divisor. It only keeps quotients finite: a model of a large sparse tensor rightly
/// has tiny values.
const LEAST_MODEL_VALUE: f64 = 1e-150;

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
        let (mut sum, mut product) = (zeros.clone(), zeros);
        let (sum, product) = (sum.as_mut(), product.as_mut());
        let vectors = sum.len();
        let stack = S::as_simd_f64s(self.stack).0;
        let outputs = S::as_mut_simd_f64s(self.output).0.chunks_exact_mut(vectors);
        for (slice, (output, bounds)) in outputs.zip(self.starts.windows(2)).enumerate() {
            let own = self.own.map(|own| &S::as_simd_f64s(own).0[slice * vectors..][..vectors]);
            sum.fill(simd.splat_f64s(0.0));
            for cell in bounds[0].max(self.cells.start)..bounds[1].min(self.cells.end) {
                let record = &self.records[cell * self.record_length..][..self.record_length];
                product.fill(simd.splat_f64s(1.0));
                for &row in &record[VALUE_WORDS..] {
                    let row = &stack[row as usize * vectors..][..vectors];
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

#[inline(always)]
fn dot<S: Simd>(simd: S, left: &[S::f64s], right: &[S::f64s]) -> f64 {
    let mut sum = simd.splat_f64s(0.0);
    for (&left, &right) in left.iter().zip(right) {
        sum = simd.mul_add_e_f64s(left, right, sum);
    }
    simd.reduce_sum_f64s(sum)
}
