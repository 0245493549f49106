//! Lines of text to cells.

use qmal_io::{leading_digits, leading_number};
use qmal_runtime::MemoryBudget;
use rayon::prelude::*;

use super::{Error, Fault};
use crate::tensor::largest_index;
use crate::{MAX_MODE_SIZE, MAX_ORDER, SparseTensor};

/// Growing lists and then sorting them takes up to this many times the cells' own memory.
const PEAK_COPIES: u128 = 4;

/// The cells of some lines, up to the first fault.
#[derive(Default)]
pub(super) struct Cells {
    indices: Vec<Vec<u32>>,
    values: Vec<f64>,
    /// The lines that were read, a faulty one included.
    lines: usize,
    /// The line and number of fields of the first cell.
    first: Option<(usize, usize)>,
    fault: Option<Fault>,
}

impl Cells {
    pub(super) fn failed(fault: Fault) -> Self {
        Self { lines: 1, fault: Some(fault), ..Self::default() }
    }

    pub(super) fn parse(block: &[u8], budget: MemoryBudget) -> Self {
        let (mut cells, mut fields, mut rest) = (Self::default(), Vec::new(), block);
        while !rest.is_empty() && cells.fault.is_none() {
            cells.lines += 1;
            if let Some(later) = cells.push_plain(rest, budget) {
                rest = later;
                continue;
            }
            rest = split_line(rest, &mut fields);
            cells.fault = cells.push(&fields, budget).err();
        }
        cells
    }

    /// Adds the blocks of lines that follow these.
    pub(super) fn append(&mut self, blocks: Vec<Self>, budget: MemoryBudget) -> Result<(), Error> {
        let mut count = self.values.len();
        for block in &blocks {
            count += block.values.len();
            self.check_next(block, count, budget)?;
            self.lines += block.lines;
        }
        let blocks = || blocks.iter().filter(|block| !block.values.is_empty());
        let extend = |(mode, all): (usize, &mut Vec<u32>)| {
            blocks().for_each(|block| all.extend_from_slice(&block.indices[mode]));
        };
        rayon::join(
            || blocks().for_each(|block| self.values.extend_from_slice(&block.values)),
            || self.indices.par_iter_mut().enumerate().for_each(extend),
        );
        Ok(())
    }

    /// Fails unless the `next` block, which brings the cells to `count`, may follow these lines.
    fn check_next(&mut self, next: &Self, count: usize, budget: MemoryBudget) -> Result<(), Error> {
        let earlier = self.lines;
        let at = |line, fault| Error::Line { line: earlier + line, fault };
        if let Some((line, found)) = next.first {
            let (_, expected) = *self.first.get_or_insert((line, found));
            ensure_fields(expected, found).map_err(|fault| at(line, fault))?;
            self.indices.resize(next.indices.len(), Vec::new());
        }
        if let Some(fault) = &next.fault {
            return Err(at(next.lines, fault.clone()));
        }
        let bytes = PEAK_COPIES * SparseTensor::bytes(self.indices.len(), count);
        let fits = budget.require(format_args!("reading the first {count} cells"), bytes);
        fits.map_err(|refusal| at(next.lines, refusal.into()))
    }

    pub(super) fn into_tensor(self) -> Result<SparseTensor, Error> {
        if self.values.is_empty() {
            return Err(Error::Empty);
        }
        let size = |mode: &Vec<u32>| largest_index(mode).unwrap_or(0) as usize + 1;
        Ok(SparseTensor::new(self.indices.iter().map(size).collect(), self.indices, self.values)?)
    }

    /// The fast path, for a cell after the first that has no fault, comment or padding. It returns
    /// the text after that line, and otherwise changes nothing.
    #[inline]
    fn push_plain<'a>(&mut self, mut text: &'a [u8], budget: MemoryBudget) -> Option<&'a [u8]> {
        self.first?;
        let (mut cell, most) = ([0; MAX_ORDER], (budget.as_bytes() / size_of::<f64>()) as u64);
        for place in &mut cell[..self.indices.len()] {
            let (index, length) = leading_digits(text)?;
            let [b' ' | b'\t', rest @ ..] = &text[length..] else { return None };
            (*place, text) = ((1..=most).contains(&index).then(|| index as u32 - 1)?, rest);
        }
        let (value, length) = leading_number(text)?;
        let ([b'\r', b'\n', rest @ ..] | [b'\r' | b'\n', rest @ ..]) = &text[length..] else {
            return None;
        };
        self.indices.iter_mut().zip(&cell).for_each(|(mode, &index)| mode.push(index));
        self.values.push(value);
        Some(rest)
    }

    fn push(&mut self, fields: &[&[u8]], budget: MemoryBudget) -> Result<(), Fault> {
        let Some((value, indices)) = fields.split_last() else { return Ok(()) };
        let (_, expected) = *self.first.get_or_insert((self.lines, fields.len()));
        ensure_fields(expected, fields.len())?;
        if self.values.is_empty() {
            if !(1..=MAX_ORDER).contains(&indices.len()) || number(fields[0]).is_none() {
                return Err(Fault::NotACell(excerpt(&fields.join(&b' '))));
            }
            self.indices.resize(indices.len(), Vec::new());
        }
        for (mode, field) in self.indices.iter_mut().zip(indices) {
            let index = index(field).ok_or_else(|| Fault::Index(excerpt(field)))?;
            let column_bytes = u128::from(index) * size_of::<f64>() as u128;
            budget.require(format_args!("a factor for the index {index}"), column_bytes)?;
            mode.push(index - 1);
        }
        self.values.push(number(value).ok_or_else(|| Fault::Value(excerpt(value)))?);
        Ok(())
    }
}

fn ensure_fields(expected: usize, found: usize) -> Result<(), Fault> {
    if expected == found { Ok(()) } else { Err(Fault::FieldCount { expected, found }) }
}

/// Puts the fields of the first line in `fields`, and returns the text after that line.
fn split_line<'a>(mut text: &'a [u8], fields: &mut Vec<&'a [u8]>) -> &'a [u8] {
    let cut = |text: &'a [u8], ends: fn(&u8) -> bool| {
        text.split_at(text.iter().position(ends).unwrap_or(text.len()))
    };
    fields.clear();
    loop {
        text = match text {
            [] => return text,
            [b'\r', b'\n', rest @ ..] | [b'\r' | b'\n', rest @ ..] => return rest,
            [b' ' | b'\t', rest @ ..] => rest,
            [b'#', ..] => cut(text, |byte| matches!(byte, b'\r' | b'\n')).1,
            _ => {
                let (field, rest) =
                    cut(text, |byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b'#'));
                fields.push(field);
                rest
            }
        };
    }
}

/// Digits, or a whole number in the form of a float, as NumPy's `savetxt` writes one.
fn index(field: &[u8]) -> Option<u32> {
    let digits = field.iter().try_fold(0_u32, |index, byte| {
        index.checked_mul(10)?.checked_add(byte.is_ascii_digit().then(|| (byte - b'0').into())?)
    });
    let whole = |index: &f64| index.fract() == 0.0 && *index <= MAX_MODE_SIZE as f64;
    let index = digits.or_else(|| number(field).filter(whole).map(|index| index as u32));
    index.filter(|&index| index > 0)
}

fn number(field: &[u8]) -> Option<f64> {
    str::from_utf8(field).ok()?.parse().ok().filter(|number: &f64| number.is_finite())
}

/// The start of some text, safe to show on a terminal.
fn excerpt(text: &[u8]) -> String {
    const SHOWN: usize = 40;
    let start = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]);
    format!("{}{}", start.escape_debug(), if text.len() > SHOWN { "..." } else { "" })
}
