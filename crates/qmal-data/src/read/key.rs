//! Which column of a file of labels, and which of a table, name the same samples.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{Chunk, Content, Header};
use crate::names::{digest, folded};
use crate::text::{Notation, Value, is_date};

/// Evenly spread rows of the table are compared, up to this many cells.
const SAMPLE_CELLS: usize = 1 << 20;

/// A key in the form in which it is compared. Unless `is_exact`, one side was read as numbers.
pub(super) fn plain(key: &str, notation: Notation, is_exact: bool) -> Option<String> {
    match notation.read(key) {
        Value::Number(value) if !is_exact => Some(value.to_string()),
        _ => notation.category(key).map(|key| folded(&key).into()),
    }
}

/// A column whose values could name samples: text or whole numbers, and mostly distinct.
pub(super) struct Keys {
    /// Ascending, each with its row.
    by_row: Vec<(usize, String)>,
    is_text: bool,
}

/// How well two columns agree, the weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Agreement {
    /// Both look like keys, but neither a match by them nor one by order would be sure.
    Doubtful,
    SameNumbers,
    SameName,
    /// This many values of text are in both.
    SameText(usize),
}

impl Keys {
    pub(super) fn of(by_row: Vec<(usize, String)>) -> Option<Self> {
        let first = &by_row.first()?.1;
        let numbers = || by_row.iter().map(|cell| cell.1.parse::<f64>());
        let is_text = numbers().any(|number| number.is_err());
        let is_measure =
            if is_text { is_date(first) } else { numbers().flatten().any(|it| it.fract() != 0.0) };
        let distinct = || by_row.iter().map(|cell| &cell.1).collect::<HashSet<_>>().len();
        let is_key = !is_measure && (digest(first).is_some() || 2 * distinct() >= by_row.len());
        is_key.then_some(Self { by_row, is_text })
    }

    /// The columns of the table's `chunks` that could be keys.
    pub(super) fn of_table(chunks: &[Chunk], notation: Notation) -> Vec<(usize, Self)> {
        let step = 1 + chunks.iter().map(Chunk::cells).sum::<usize>() / SAMPLE_CELLS;
        let (mut columns, mut row) = (BTreeMap::<_, Vec<_>>::new(), 0_usize);
        for chunk in chunks {
            _ = chunk.replay(|_, cells| {
                // Most cells of a wide table are flags, and a key is 1 only once.
                let is_sampled = |cell: &&(_, _)| row % step == 0 && cell.1 != Content::Number(1.0);
                for (column, content) in cells.iter().filter(is_sampled) {
                    let key = match content {
                        Content::Number(value) => (!value.is_nan()).then(|| value.to_string()),
                        Content::Word(text) => plain(text, notation, false),
                    };
                    columns.entry(*column).or_default().extend(key.map(|key| (row, key)));
                }
                row += 1;
                Ok(())
            });
        }
        let is_filled = |cells: &Vec<_>| 2 * cells.len() >= row.div_ceil(step);
        columns.retain(|_, cells| is_filled(cells));
        columns.into_iter().filter_map(|(at, cells)| Some((at, Self::of(cells)?))).collect()
    }

    /// Compares a file's keys with those of each column of the `table`. Numbers under another name
    /// count only if the file has all the table's, or the table's column is the `id`.
    pub(super) fn agreements<'a>(
        &'a self,
        (file, column): (&'a Header, usize),
        (table, candidates): (&'a Header, &'a [(usize, Self)]),
        id: Option<usize>,
    ) -> impl Iterator<Item = (Agreement, usize)> {
        let own: HashSet<_> = self.by_row.iter().map(|cell| &cell.1).collect();
        let agreement = move |(other, keys): &(usize, Self)| {
            let shared = keys.by_row.iter().filter(|cell| own.contains(&cell.1)).count();
            let is_named = !file.is_unnamed(column) && !table.is_unnamed(*other);
            let is_aligned =
                || keys.by_row.iter().all(|cell| self.by_row.get(cell.0) == Some(cell));
            let agreement = match (self.is_text, keys.is_text) {
                (true, _) | (_, true) if shared > 0 => Agreement::SameText(shared),
                (true, true) => Agreement::Doubtful,
                _ if id == Some(*other) && shared > 0 => Agreement::SameNumbers,
                _ if is_aligned() || (self.counts_rows() && keys.counts_rows()) => return None,
                _ if is_named && shared == keys.by_row.len() => Agreement::SameNumbers,
                _ if 2 * shared > keys.by_row.len().min(own.len()) => Agreement::Doubtful,
                _ => return None,
            };
            Some((agreement, *other))
        };
        candidates.iter().filter_map(agreement)
    }

    fn counts_rows(&self) -> bool {
        let offset = |(row, key): &(usize, String)| key.parse::<usize>().ok()?.checked_sub(*row);
        let first = offset(&self.by_row[0]);
        matches!(first, Some(0 | 1)) && self.by_row.iter().all(|cell| offset(cell) == first)
    }
}
