//! The times of rows that are read a batch at a time.

use qmal_core::Period;

use crate::read::{Chunk, Header};
use crate::setting::TIME;
use crate::table::may_name_times;
use crate::text::{Notation, TimeFault, read_times};
use crate::{DateOrder, Error, Result, TableOptions, TimeColumn};

pub(crate) struct BatchTimes {
    /// The file's columns that may hold them. The first batch leaves one at most.
    pub columns: Vec<usize>,
    is_chosen: bool,
    order: Option<DateOrder>,
    /// The first batch's cells, which show the order of day and month if a later batch's do not.
    first_cells: Vec<String>,
}

impl BatchTimes {
    /// The named column, or else the format's own, or else those with a date's name that are `free`.
    pub(crate) fn new(
        header: &Header,
        options: &TableOptions,
        is_free: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let is_likely = |&column: &usize| is_free(column) && may_name_times(&header.names[column]);
        let (columns, is_chosen) = match (&options.time, header.time) {
            (TimeColumn::None, _) => (Vec::new(), true),
            (TimeColumn::Named(name), _) => (vec![header.require(TIME, name)?], true),
            (TimeColumn::Automatic, Some(column)) => (vec![column], true),
            _ => ((0..header.names.len()).filter(is_likely).collect(), false),
        };
        Ok(Self { columns, is_chosen, order: options.date_order, first_cells: Vec::new() })
    }

    /// The times of the next rows, if the file has any.
    pub(crate) fn read(
        &mut self,
        chunks: &[Chunk],
        header: &Header,
        notation: Notation,
    ) -> Result<Option<Vec<Period>>> {
        let cells = |wanted: usize| {
            chunks.iter().flat_map(move |chunk| {
                let own = chunk.words().filter(move |&(_, column, _)| column == wanted);
                own.map(|(row, _, text)| (chunk.lines[row], text))
            })
        };
        if !std::mem::replace(&mut self.is_chosen, true) {
            let is_time = |(_, text): (usize, &str)| {
                !matches!(read_times(&[text], None, notation), Err(TimeFault::Unreadable(_)))
            };
            self.columns.retain(|&column| {
                2 * cells(column).filter(|&cell| is_time(cell)).count() > cells(column).count()
            });
            if self.columns.len() > 1 {
                let columns = header.names_of(self.columns.iter().copied());
                return Err(Error::SeveralTimes { path: header.path.clone(), columns });
            }
        }
        let Some(&column) = self.columns.first() else { return Ok(None) };
        let (lines, texts): (Vec<_>, Vec<_>) = cells(column).unzip();
        let all =
            Vec::from_iter(texts.iter().copied().chain(self.first_cells.iter().map(|it| &**it)));
        let mut times = read_times(&all, self.order, notation).map_err(|fault| {
            let cell = |row: usize| {
                let row = if row < texts.len() { row } else { 0 };
                header.cell(lines[row], column, texts[row])
            };
            match fault {
                TimeFault::Unreadable(row) => Error::NotATime(cell(row)),
                TimeFault::Ambiguous(row) => Error::AmbiguousDate(cell(row)),
            }
        })?;
        times.truncate(texts.len());
        if self.first_cells.is_empty() {
            self.first_cells = texts.iter().map(|&text| text.into()).collect();
            self.first_cells.dedup();
        }
        Ok(Some(times))
    }
}
