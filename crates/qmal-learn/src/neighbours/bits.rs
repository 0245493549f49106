//! Search among rows whose cells are nearly all 0 or 1, at 64 cells a word.
//!
//! The count of cells that are 0 in one row and 1 in the other is the squared distance of two 0/1
//! rows, and a lower bound for any two. So rows that SMOTE or k-means made still go fast.

use qmal_core::{Features, Row};

use super::{Aligned, Best, LANES};
use crate::svm::vectorised;

#[derive(Clone, Debug)]
pub(super) struct BitRows {
    /// The words of a row.
    width: usize,
    /// The cells that are 1.
    ones: Vec<u64>,
    /// The cells that are 0.
    zeros: Vec<u64>,
    /// Each row's other cells.
    others: Vec<Vec<(usize, f64)>>,
}

impl BitRows {
    pub(super) fn new(rows: &Features) -> Self {
        Self::pack(rows.ncols().div_ceil(64), rows.rows())
    }

    fn pack<'a>(width: usize, rows: impl ExactSizeIterator<Item = Row<'a>>) -> Self {
        let (mut ones, mut zeros) = (vec![0; rows.len() * width], vec![!0; rows.len() * width]);
        let words = ones.chunks_mut(width).zip(zeros.chunks_mut(width));
        let pack_row = |(row, (ones, zeros)): (Row<'_>, (&mut [u64], &mut [u64]))| {
            let mut others = Vec::new();
            for (column, value) in row.non_zeros() {
                zeros[column / 64] &= !(1 << (column % 64));
                if value == 1.0 {
                    ones[column / 64] |= 1 << (column % 64);
                } else {
                    others.push((column, value));
                }
            }
            others
        };
        let others = rows.zip(words).map(pack_row).collect();
        Self { width, ones, zeros, others }
    }

    pub(super) fn search(&self, queries: &Features, block: &mut [(usize, Best<'_>)]) {
        let asked = Self::pack(self.width, block.iter().map(|&(query, _)| queries.row(query)));
        let mut panel = vec![Aligned([[0; LANES]; 2]); self.width];
        for (at, (&ones, &zeros)) in asked.ones.iter().zip(&asked.zeros).enumerate() {
            let (lane, words) = (at / self.width, &mut panel[at % self.width].0);
            (words[0][lane], words[1][lane]) = (ones, zeros);
        }
        // Rows come in order, so a later one must be strictly nearer. An idle lane admits none.
        let mut limits: [u64; LANES] =
            std::array::from_fn(|lane| if lane < block.len() { u64::MAX } else { 0 });
        let rows = self.ones.chunks(self.width).zip(self.zeros.chunks(self.width));
        vectorised(
            #[inline(always)]
            || {
                for (row, (ones, zeros)) in rows.enumerate() {
                    let counts = differing(ones, zeros, &panel);
                    let mut entering = 0u32;
                    for lane in 0..LANES {
                        entering |= u32::from(counts[lane] < limits[lane]) << lane;
                    }
                    while entering != 0 {
                        let lane = entering.trailing_zeros() as usize;
                        entering &= entering - 1;
                        let best = &mut block[lane].1;
                        best.offer(row, counts[lane] as f64 + self.remainder(row, &asked, lane));
                        limits[lane] = best.reach().ceil() as u64;
                    }
                }
            },
        );
    }

    fn bit(&self, row: usize, column: usize) -> f64 {
        (self.ones[row * self.width + column / 64] >> (column % 64) & 1) as f64
    }

    /// The squared distance over the cells that are neither 0 nor 1 in one of two rows.
    fn remainder(&self, row: usize, asked: &Self, query: usize) -> f64 {
        let mut theirs = asked.others[query].iter().peekable();
        let mut sum = 0.0;
        for &(column, value) in &self.others[row] {
            while let Some(&(earlier, other)) = theirs.next_if(|cell| cell.0 < column) {
                sum += (other - self.bit(row, earlier)).powi(2);
            }
            let same = theirs.next_if(|cell| cell.0 == column);
            sum += (value - same.map_or_else(|| asked.bit(query, column), |cell| cell.1)).powi(2);
        }
        theirs.fold(sum, |sum, &(later, other)| sum + (other - self.bit(row, later)).powi(2))
    }
}

#[inline(always)]
fn differing(ones: &[u64], zeros: &[u64], panel: &[Aligned<[[u64; LANES]; 2]>]) -> [u64; LANES] {
    let mut counts = [0; LANES];
    for ((&ones, &zeros), Aligned([their_ones, their_zeros])) in ones.iter().zip(zeros).zip(panel) {
        for lane in 0..LANES {
            let opposite = ones & their_zeros[lane] | zeros & their_ones[lane];
            counts[lane] += u64::from(opposite.count_ones());
        }
        // Keeps the compiler from vectorising across words, which would need gathers.
        std::hint::black_box(());
    }
    counts
}
