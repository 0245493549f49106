//! The parsed file, seen by column.

use std::borrow::Cow;
use std::ops::Index;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::categories::Categories;
use crate::read::{Chunk, Header, Reader};
use crate::text::Notation;
use crate::{Cell, Error, Result};

/// What a column holds apart from words and zeros.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Counts {
    pub missing: usize,
    /// Whole numbers other than 0 and 1.
    pub integers: usize,
}

pub(super) struct Cells<'a> {
    pub header: &'a Header,
    pub notation: Notation,
    pub chunks: &'a [Chunk],
    /// By column.
    pub counts: Vec<Counts>,
    pub words: Words<'a>,
    lines: Vec<usize>,
}

/// By column, the `(row, text)` of each cell that was kept as a word.
pub(super) struct Words<'a> {
    /// By column, its place in `lists`. Those without words share the first, which is empty.
    places: Vec<u32>,
    lists: Vec<Vec<(usize, &'a str)>>,
}

impl<'a> Words<'a> {
    fn push(&mut self, column: usize, word: (usize, &'a str)) {
        if self.places[column] == 0 {
            self.places[column] = self.lists.len() as u32;
            self.lists.push(Vec::new());
        }
        self.lists[self.places[column] as usize].push(word);
    }
}

impl<'a> Index<usize> for Words<'a> {
    type Output = [(usize, &'a str)];

    fn index(&self, column: usize) -> &Self::Output {
        &self.lists[self.places[column] as usize]
    }
}

impl<'a> Cells<'a> {
    pub(super) fn new(reader: &'a Reader, chunks: &'a [Chunk]) -> Result<Self> {
        let header = &reader.header;
        let width = header.names.len();
        let by_column = || {
            let mut words = Words { places: vec![0; width], lists: vec![Vec::new()] };
            let mut lines = Vec::new();
            for chunk in chunks {
                chunk
                    .words()
                    .for_each(|(row, column, text)| words.push(column, (lines.len() + row, text)));
                lines.extend_from_slice(&chunk.lines);
            }
            (words, lines)
        };
        let ((words, lines), counts) = rayon::join(by_column, || count_in_parallel(chunks, width));
        if lines.is_empty() {
            return Err(Error::NoRows { path: header.path.clone() });
        }
        Ok(Self { header, notation: reader.notation, chunks, counts, words, lines })
    }

    pub(super) fn rows(&self) -> usize {
        self.lines.len()
    }

    /// Every cell of a column that was read as words.
    pub(super) fn words(&self, column: usize) -> impl ExactSizeIterator<Item = &'a str> + Clone {
        self.words[column].iter().map(|&(_, text)| text)
    }

    pub(super) fn categories(&self, column: usize) -> Categories {
        let texts = self.texts(column);
        Categories::of(&texts.iter().map(AsRef::as_ref).collect::<Vec<_>>(), self.notation)
    }

    pub(super) fn categories_of(&self, columns: &[usize]) -> Vec<(usize, Categories)> {
        columns.iter().map(|&column| (column, self.categories(column))).collect()
    }

    /// Every cell of a column as text, however it was read.
    pub(super) fn texts(&self, column: usize) -> Vec<Cow<'a, str>> {
        if self.words[column].len() == self.rows() {
            return self.words(column).map(Cow::from).collect();
        }
        let spell = |value: f64| if value.is_nan() { "".into() } else { value.to_string().into() };
        let mut texts: Vec<_> = self.numbers(column).into_iter().map(spell).collect();
        self.words[column].iter().for_each(|&(row, text)| texts[row] = text.into());
        texts
    }

    /// Every cell of a column that was read as numbers, with NaN for a word.
    pub(super) fn numbers(&self, column: usize) -> Vec<f64> {
        let of_chunk =
            |chunk: &'a Chunk| (0..chunk.lines.len()).map(move |row| chunk.number(row, column));
        let mut numbers: Vec<_> = self.chunks.par_iter().flat_map_iter(of_chunk).collect();
        self.words[column].iter().for_each(|&(row, _)| numbers[row] = f64::NAN);
        numbers
    }

    /// The cells of a numeric feature that are missing, or that were words and are read as missing.
    pub(super) fn missing_numbers(&self, column: usize) -> usize {
        self.counts[column].missing + self.words[column].len()
    }

    pub(super) fn cell(&self, row: usize, column: usize, text: &str) -> Cell {
        self.header.cell(self.lines[row], column, text)
    }
}

fn count_in_parallel(chunks: &[Chunk], width: usize) -> Vec<Counts> {
    // Each part has counts of its own, which must not outweigh its cells.
    let cells: usize = chunks.iter().map(Chunk::non_zeros).sum();
    let parts = (cells / (16 * width + 1)).clamp(1, rayon::current_num_threads());
    let share = chunks.len().div_ceil(parts).max(1);
    let add = |mut totals: Vec<Counts>, more: Vec<Counts>| {
        for (total, more) in totals.iter_mut().zip(more) {
            total.missing += more.missing;
            total.integers += more.integers;
        }
        totals
    };
    chunks.par_chunks(share).map(|chunks| count(chunks, width)).reduce_with(add).unwrap_or_default()
}

fn count(chunks: &[Chunk], width: usize) -> Vec<Counts> {
    let mut counts: Vec<Counts> = qmal_runtime::zeros_to_fill(width);
    for singles in chunks.iter().filter_map(|chunk| chunk.singles.as_ref()) {
        let [missing, integers] = singles.missing_and_integers();
        for ((counts, missing), integers) in counts.iter_mut().zip(missing).zip(integers) {
            counts.missing += missing as usize;
            counts.integers += integers as usize;
        }
    }
    for chunk in chunks {
        for (&column, &value) in chunk.columns.iter().zip(&chunk.values) {
            if value != 1.0 && !is_fraction(value) {
                let counts = &mut counts[column as usize];
                counts.missing += usize::from(value.is_nan());
                counts.integers += usize::from(!value.is_nan());
            }
        }
    }
    counts
}

/// Whether a number lies between two whole ones. `fract` would be a call into the C library.
fn is_fraction(value: f64) -> bool {
    // From 2^52 on every number is whole, so adding that rounds a smaller one.
    let (size, least_whole) = (value.abs(), f64::EPSILON.recip());
    size < least_whole && size + least_whole - least_whole != size
}
