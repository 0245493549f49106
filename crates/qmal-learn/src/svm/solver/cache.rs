//! The rows of a Gram matrix that were used last, within a memory budget.

use qmal_core::{Context, Result};
use qmal_runtime::Buffer;
use rayon::prelude::*;

use super::steps::padded;
use crate::svm::GramParts;
use crate::svm::combine::{add_rows, vectorised};

/// The residuals that one thread updates at a time; they stay in the first-level cache.
const RESIDUALS_PER_JOB: usize = 1024;

/// The least values that one thread gathers.
const VALUES_PER_JOB: usize = 1 << 14;
/// Below this many bytes the allocator reuses an earlier cache, which is cheaper than any new page.
const HUGE_PAGES_FROM: usize = 16 << 20;

/// The Gram matrix of some `members` of a larger one, renumbered from 0.
pub(super) struct RowCache<'a> {
    source: &'a dyn GramParts,
    members: &'a [usize],
    /// The source has these very rows in memory, so nothing is copied.
    borrowed: bool,
    capacity: usize,
    values: Buffer<f64>,
    slots: Vec<Slot>,
    slot_of: Vec<Option<usize>>,
    clock: u64,
}

struct Slot {
    row: usize,
    last_use: u64,
}

impl<'a> RowCache<'a> {
    /// A cache of at most `bytes`, but of at least one row. Pages are touched as rows arrive.
    pub(super) fn new(source: &'a dyn GramParts, members: &'a [usize], bytes: usize) -> Self {
        let rows = members.len();
        let is_stored = |row| source.stored_row(row).is_some_and(|values| values.len() == rows);
        let borrowed = members.iter().copied().eq(0..rows) && (0..rows).all(is_stored);
        let capacity = (bytes / size_of::<f64>() / rows).clamp(1, rows);
        Self {
            source,
            members,
            borrowed,
            capacity,
            values: Buffer::zeroed(0),
            slots: Vec::new(),
            slot_of: vec![None; rows],
            clock: 0,
        }
    }

    /// Adds `weight * K[row]` to `sums` for each `(row, weight)`, in order.
    pub(super) fn add_to(
        &mut self,
        sums: &mut [f64],
        terms: &[(usize, f64)],
        context: &Context,
    ) -> Result<()> {
        self.touch(terms);
        // A quarter, because a kernel may hold a batch twice while it computes it.
        for batch in terms.chunks(self.capacity.div_ceil(4).min(512)) {
            context.check_cancelled()?;
            self.load(batch, context)?;
            let stored = |&(row, weight): &(usize, f64)| Some((weight, self.stored_row(row)?));
            let rows: Vec<_> = batch.iter().filter_map(stored).collect();
            sums.par_chunks_mut(RESIDUALS_PER_JOB).enumerate().for_each(|(job, sums)| {
                let start = job * RESIDUALS_PER_JOB;
                vectorised(
                    #[inline(always)]
                    || add_rows(sums, rows.len(), |at| (rows[at].0, &rows[at].1[start..])),
                );
            });
        }
        Ok(())
    }

    /// Writes the Gram matrix of `set` to `gram`, in [`padded`] rows.
    ///
    /// Only the values between two rows that are both missing are computed.
    pub(super) fn square(
        &self,
        set: &[usize],
        gram: &mut Vec<f64>,
        context: &Context,
    ) -> Result<()> {
        let width = padded(set.len());
        gram.resize(set.len() * width, 0.0);
        let (stored, missing): (Vec<_>, Vec<_>) =
            (0..set.len()).partition(|&at| self.stored_row(set[at]).is_some());
        let members: Vec<_> = missing.iter().map(|&at| self.members[set[at]]).collect();
        let mut corners = Vec::new();
        let mut gathers = Vec::new();
        for (out, &row) in gram.chunks_mut(width).zip(set) {
            out[set.len()..].fill(0.0);
            match self.stored_row(row) {
                Some(values) => gathers.push((values, out)),
                None => corners.push(&mut out[..missing.len()]),
            }
        }
        if !missing.is_empty() {
            self.source.fill(&members, &members, &mut corners, context)?;
        }
        gather(gathers, set);
        for &row in &missing {
            // Each value moves to the right, so the last moves first.
            for (from, &to) in missing.iter().enumerate().rev() {
                gram[row * width + to] = gram[row * width + from];
            }
        }
        for columns in stored.chunks(8) {
            for &row in &missing {
                columns.iter().for_each(|&at| gram[row * width + at] = gram[at * width + row]);
            }
        }
        Ok(())
    }

    fn touch(&mut self, terms: &[(usize, f64)]) {
        self.clock += 1;
        for slot in terms.iter().filter_map(|&(row, _)| self.slot_of[row]) {
            self.slots[slot].last_use = self.clock;
        }
    }

    /// Brings in the rows of `terms`, which are distinct and no more than the capacity.
    fn load(&mut self, terms: &[(usize, f64)], context: &Context) -> Result<()> {
        self.touch(terms);
        let rows = terms.iter().map(|&(row, _)| row);
        let missing: Vec<_> = rows.filter(|&row| self.stored_row(row).is_none()).collect();
        if missing.is_empty() {
            return Ok(());
        }
        if self.values.is_empty() {
            let length = self.capacity * self.members.len();
            self.values = Buffer::zeroed_with_huge_pages_from(HUGE_PAGES_FROM, length);
        }
        self.assign_slots(&missing);
        let is_new = |slot: &Slot| slot.last_use == self.clock;
        let (rows, mut out): (Vec<_>, Vec<_>) = (self.slots.iter())
            .zip(self.values.chunks_mut(self.members.len()))
            .filter(|(slot, _)| is_new(slot))
            .map(|(slot, out)| (self.members[slot.row], out))
            .unzip();
        self.source.fill(&rows, self.members, &mut out, context)
    }

    /// Gives each of `rows` an empty slot or the one unused for longest, stamped with a new time.
    fn assign_slots(&mut self, rows: &[usize]) {
        self.clock += 1;
        let (fitting, evicting) = rows.split_at(rows.len().min(self.capacity - self.slots.len()));
        if !evicting.is_empty() {
            let mut oldest: Vec<_> = (0..self.slots.len()).collect();
            oldest.select_nth_unstable_by_key(evicting.len() - 1, |&at| self.slots[at].last_use);
            for (&row, slot) in evicting.iter().zip(oldest) {
                self.slot_of[self.slots[slot].row] = None;
                self.slot_of[row] = Some(slot);
                self.slots[slot] = Slot { row, last_use: self.clock };
            }
        }
        for &row in fitting {
            self.slot_of[row] = Some(self.slots.len());
            self.slots.push(Slot { row, last_use: self.clock });
        }
    }
}

impl GramParts for RowCache<'_> {
    fn fill(
        &self,
        rows: &[usize],
        columns: &[usize],
        out: &mut [&mut [f64]],
        context: &Context,
    ) -> Result<()> {
        let (mut gathers, mut missing, mut missing_out) = (Vec::new(), Vec::new(), Vec::new());
        for (&row, out) in rows.iter().zip(out) {
            match self.stored_row(row) {
                Some(values) => gathers.push((values, &mut **out)),
                None => {
                    missing.push(self.members[row]);
                    missing_out.push(&mut **out);
                }
            }
        }
        gather(gathers, columns);
        if missing.is_empty() {
            return Ok(());
        }
        let columns: Vec<_> = columns.iter().map(|&column| self.members[column]).collect();
        self.source.fill(&missing, &columns, &mut missing_out, context)
    }

    fn stored_row(&self, row: usize) -> Option<&[f64]> {
        if self.borrowed {
            return self.source.stored_row(row);
        }
        let length = self.members.len();
        Some(&self.values[self.slot_of[row]? * length..][..length])
    }
}

/// Copies `columns` of each `(row, out)`.
pub(super) fn gather(rows: Vec<(&[f64], &mut [f64])>, columns: &[usize]) {
    let rows_per_job = VALUES_PER_JOB.div_ceil(columns.len().max(1));
    rows.into_par_iter().with_min_len(rows_per_job).for_each(|(values, out)| {
        out.iter_mut().zip(columns).for_each(|(out, &column)| *out = values[column]);
    });
}
