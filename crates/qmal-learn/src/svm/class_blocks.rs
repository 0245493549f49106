//! The Gram matrix of many classes, in blocks that the pairs of classes share.
//!
//! Left to itself, each pair would compute the values within its two classes again, and would ask the
//! kernel for a few rows at a time. So a class's own block is computed once, and small classes meet a
//! larger one together, in one block that is dropped when their pairs are solved.

use ndarray::{Array2, ArrayView2, s};
use qmal_core::{Context, Error, MemoryBudget, Result};

use super::training::{at_most, gram_bytes};
use super::{GramParts, block_of};

/// About the rows of a class whose values one pair asks for. A class that is no larger is computed
/// whole against the others, and one's own block is if all its pairs together would ask for as much.
const ROWS_PER_PAIR: usize = 200;
/// The values of a block between classes, unless one pair has more.
const BLOCK_VALUES: usize = 1 << 21;
/// The rows of a class's own block that are computed at a time, up to the diagonal.
const BAND: usize = 256;

/// Some classes that are each to be solved against a `host`, which is at least as large. Classes are
/// positions among those that have rows.
pub(super) struct Meeting {
    pub(super) host: usize,
    pub(super) guests: Vec<usize>,
    /// Whether the values between the host and the guests are computed at once.
    is_whole: bool,
}

pub(super) struct ClassBlocks<'a> {
    source: &'a dyn GramParts,
    rows_of: Vec<&'a [usize]>,
    /// For each row, its class and its position there.
    places: Vec<(usize, usize)>,
    own: Vec<Option<Array2<f64>>>,
    /// The classes, from the smallest.
    by_size: Vec<usize>,
    /// Whether blocks save anything: there are several pairs, and their values are not in memory.
    pays: bool,
}

impl<'a> ClassBlocks<'a> {
    /// Computes the own blocks that pay and fit half of the budget, and returns what is left of it.
    pub(super) fn new(
        source: &'a dyn GramParts,
        rows_of: Vec<&'a [usize]>,
        context: &Context,
    ) -> Result<(Self, MemoryBudget)> {
        let count = rows_of.len();
        let mut places = vec![(0, 0); rows_of.iter().map(|rows| rows.len()).sum()];
        for (class, rows) in rows_of.iter().enumerate() {
            rows.iter().enumerate().for_each(|(at, &row)| places[row] = (class, at));
        }
        let mut by_size = Vec::from_iter(0..count);
        by_size.sort_by_key(|&class| rows_of[class].len());
        let pays = count > 2 && source.stored_row(0).is_none();

        let (budget, mut held) = (context.budget().as_bytes(), Vec::new());
        let mut bytes = 0;
        for &class in by_size.iter().filter(|_| pays) {
            let size = rows_of[class].len();
            if size <= ROWS_PER_PAIR * (count - 1) / 2 && gram_bytes(size) <= budget / 2 - bytes {
                bytes += gram_bytes(size);
                held.push(class);
            }
        }
        let (rest, threads) = (MemoryBudget::bytes(budget - bytes), rayon::current_num_threads());
        let each = context.clone().with_budget(rest.split(threads));
        let block = |&class: &usize| own_block(source, rows_of[class], &each);
        let mut own = vec![None; count];
        held.reverse();
        for (&class, block) in held.iter().zip(at_most(threads, &held, block)?) {
            own[class] = Some(block);
        }
        Ok((Self { source, rows_of, places, own, by_size, pays }, rest))
    }

    /// Every pair of classes once, the largest first, in blocks that fit `budget`.
    pub(super) fn meetings(&self, budget: MemoryBudget) -> Vec<Meeting> {
        let (size, most) = (|class: usize| self.rows_of[class].len(), budget.as_bytes() / 8);
        let mut meetings: Vec<Meeting> = Vec::new();
        for (rank, &host) in self.by_size.iter().enumerate().rev() {
            let mut values = 0;
            for &guest in self.by_size[..rank].iter().rev() {
                let more = size(guest) * size(host);
                let is_whole = self.pays && size(guest) <= ROWS_PER_PAIR && more <= most;
                let has_room = values > 0 && values + more <= BLOCK_VALUES.min(most);
                match meetings.last_mut().filter(|_| is_whole && has_room) {
                    Some(meeting) => meeting.guests.push(guest),
                    None => {
                        meetings.push(Meeting { host, guests: vec![guest], is_whole });
                        values = 0;
                    }
                }
                values += usize::from(is_whole) * more;
            }
        }
        meetings
    }

    /// Has `solve` work on each guest of a meeting, with the Gram matrix for its rows and the host's.
    pub(super) fn hold(
        &self,
        &Meeting { host, ref guests, is_whole }: &Meeting,
        context: &Context,
        solve: &mut dyn FnMut(usize, &dyn GramParts) -> Result<()>,
    ) -> Result<()> {
        let between = || {
            let rows =
                Vec::from_iter(guests.iter().flat_map(|&guest| self.rows_of[guest]).copied());
            block_of(self.source, &rows, self.rows_of[host], &silent(context)?)
        };
        let (between, mut end) = (is_whole.then(between).transpose()?, 0);
        for &guest in guests {
            let start = end;
            end += self.rows_of[guest].len();
            let between = between.as_ref().map(|block| block.slice(s![start..end, ..]));
            match between.is_some() || self.own[guest].is_some() {
                true => solve(guest, &Pair { blocks: self, classes: [guest, host], between })?,
                false => solve(guest, self.source)?,
            }
        }
        Ok(())
    }
}

/// The context for one short piece of work, whose own progress bar would only flicker.
fn silent(context: &Context) -> Result<Context> {
    context.check_cancelled()?;
    Ok(context.clone().with_observer(()))
}

fn own_block(source: &dyn GramParts, rows: &[usize], context: &Context) -> Result<Array2<f64>> {
    let mut block = Array2::zeros((rows.len(), rows.len()));
    let mut all = block.outer_iter_mut().filter_map(|row| row.into_slice());
    for (band, own) in rows.chunks(BAND).enumerate() {
        let end = band * BAND + own.len();
        let mut out = Vec::from_iter(all.by_ref().take(own.len()).map(|row| &mut row[..end]));
        source.fill(own, &rows[..end], &mut out, &silent(context)?)?;
    }
    qmal_linalg::mirror_lower(block.view_mut()).map_err(Error::other)?;
    Ok(block)
}

/// The Gram matrix for the rows of a guest and its host.
struct Pair<'a> {
    blocks: &'a ClassBlocks<'a>,
    classes: [usize; 2],
    /// The guest's rows against the host's.
    between: Option<ArrayView2<'a, f64>>,
}

/// Those of some rows that are in one class.
#[derive(Default)]
struct Side {
    rows: Vec<usize>,
    /// Where each is in the call, and in its class.
    places: Vec<(usize, usize)>,
}

impl Pair<'_> {
    fn sides(&self, rows: &[usize]) -> [Side; 2] {
        let mut sides = <[Side; 2]>::default();
        for (at, &row) in rows.iter().enumerate() {
            let (class, position) = self.blocks.places[row];
            let side = &mut sides[usize::from(class == self.classes[1])];
            side.rows.push(row);
            side.places.push((at, position));
        }
        sides
    }

    fn known(&self, down: usize, across: usize) -> Option<ArrayView2<'_, f64>> {
        match (down, across) {
            (0, 1) => self.between.as_ref().map(|block| block.view()),
            (1, 0) => self.between.as_ref().map(|block| block.t()),
            _ => self.blocks.own[self.classes[down]].as_ref().map(|block| block.view()),
        }
    }
}

impl GramParts for Pair<'_> {
    fn fill(
        &self,
        rows: &[usize],
        columns: &[usize],
        out: &mut [&mut [f64]],
        context: &Context,
    ) -> Result<()> {
        let (rows, columns) = (self.sides(rows), self.sides(columns));
        for (down, across) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let (rows, columns) = (&rows[down], &columns[across]);
            if let Some(block) = self.known(down, across) {
                for &(row, position) in &rows.places {
                    let (out, values) = (&mut *out[row], block.row(position));
                    columns.places.iter().for_each(|&(at, position)| out[at] = values[position]);
                }
            } else {
                let block = block_of(self.blocks.source, &rows.rows, &columns.rows, context)?;
                for (&(row, _), values) in rows.places.iter().zip(block.rows()) {
                    let out = &mut *out[row];
                    columns
                        .places
                        .iter()
                        .zip(values)
                        .for_each(|(&(at, _), &value)| out[at] = value);
                }
            }
        }
        Ok(())
    }
}
