//! LIBSVM and SVMlight text: a label, then `index:value` for each cell that is not zero.

use super::Content;
use super::vocabulary::{Collector, Grammar};
use crate::error::shown;
use crate::text::{Block, as_text, end_of_lines, numbered_lines};
use crate::{Error, Place, Result};

/// The columns are `label`, `qid` if there is one, and `f7` for the index 7. So it does not matter
/// whether indices start at 0 or 1.
pub(super) struct Libsvm;

/// Whether the first row that has more than a label has a pair. A label is a number here.
pub(super) fn starts(text: &[u8]) -> bool {
    let text = text.utf8_chunks().next().map_or("", |start| start.valid());
    let is_number = |field: &&str| field.parse::<f64>().is_ok();
    let telling = text.split(['\n', '\r']).find_map(|line| {
        let mut fields = fields(line).peekable();
        fields.next_if(is_number);
        fields.next()
    });
    let pair = telling.and_then(|field| field.split_once(':'));
    pair.is_some_and(|(key, value)| {
        (key == "qid" || key.parse::<u64>().is_ok()) && is_number(&value)
    })
}

/// A row's fields, without a comment or the index -1 with which some programs end each row.
fn fields(line: &str) -> impl Iterator<Item = &str> {
    let row = line.split_once('#').map_or(line, |parts| parts.0).trim_ascii();
    let unterminated = match row.rsplit_once([' ', '\t']) {
        Some((start, last)) if last == "-1" || last.starts_with("-1:") => start,
        _ => row,
    };
    unterminated.split_ascii_whitespace()
}

impl Grammar for Libsvm {
    const PLACE: fn(usize) -> Place = Place::Line;
    const ABSENT_IS_ZERO: bool = true;

    fn end_of_rows(text: &[u8]) -> Option<usize> {
        end_of_lines(text)
    }

    fn parse(&mut self, block: Block, rows: &mut Collector) -> Result<()> {
        let text = as_text(&block.bytes, &rows.path, block.first_line)?;
        for (line, text) in numbered_lines(text, block.first_line) {
            let mut fields = fields(text).peekable();
            if fields.peek().is_none() {
                continue;
            }
            rows.cell("label", &fields.next_if(|field| !field.contains(':')).unwrap_or("").into());
            for field in fields {
                pair(field, rows).ok_or_else(|| {
                    let reason = format_args!(
                        "`{}` is not an index and a number, such as 7:0.5",
                        shown(field)
                    );
                    Error::in_row(&rows.path, Place::Line(line), reason)
                })?;
            }
            rows.end_row(line);
        }
        Ok(())
    }

    fn rank(name: &str) -> u64 {
        name.strip_prefix('f').and_then(|index| index.parse().ok()).unwrap_or(u64::MAX)
    }
}

fn pair(field: &str, rows: &mut Collector) -> Option<()> {
    let (index, value) = field.split_once(':')?;
    if index == "qid" {
        rows.cell(index, &value.into());
        return Some(());
    }
    let index: u32 = index.parse().ok().filter(|_| !index.starts_with('+'))?;
    rows.cell_at(index as usize, &Content::Number(fast_float2::parse(value).ok()?));
    Some(())
}
