//! EMBER's raw features: a JSON object on each line.

use memchr::memmem;
use qmal_extract::pe::{Layout, Record};

use super::blocks::{Blocks, Syntax};
use super::singles::{Cells, chunk_of_singles};
use super::{Chunk, ChunkBuilder, Content, Header, Opened, Request};
use crate::text::{Block, Source, as_text, end_of_lines};
use crate::{Error, Place, Result};

const UNLABELLED: f64 = -1.0;
/// The position of the time among the [`metadata`].
const TIME: usize = 1;

pub(super) fn open(source: Source, layout: Layout) -> Opened {
    let features = layout.names();
    let metadata = metadata(layout, Record::default()).into_iter().map(|(name, _)| name.into());
    let names = Vec::from_iter(features.iter().cloned().chain(metadata));
    let mut header = Header::new(&source.path, names, Place::Line);
    header.first_metadata = features.len();
    // Records that users make of their own files have no time.
    let time = features.len() + TIME;
    let key = format!("\"{}\"", &header.names[time]);
    header.time = memmem::find(source.peek(), key.as_bytes()).map(|_| time);
    Opened::new(header, Blocks { source, syntax: Ember(layout) })
}

/// The columns that follow the features, under the names that they have in the records.
fn metadata(layout: Layout, record: Record) -> Vec<(&'static str, Content<'static>)> {
    let word = |text: Option<String>| text.map_or(Content::MISSING, Content::from);
    let number = |value: Option<f64>| value.map_or(Content::MISSING, Content::from);
    let sha256 = ("sha256", word(record.sha256));
    let label = ("label", number(record.label.filter(|&label| label != UNLABELLED)));
    if layout == Layout::Summary {
        let (time, family) = (word(record.appeared), word(record.family));
        return vec![sha256, ("appeared", time), label, ("avclass", family)];
    }
    let time = ("first_submission_date", number(record.first_submission_date));
    vec![
        sha256,
        time,
        label,
        ("family", word(record.family)),
        ("file_type", word(record.file_type)),
    ]
}

struct Ember(Layout);

impl Syntax for Ember {
    fn end_of_rows(&self, text: &[u8]) -> Option<usize> {
        end_of_lines(text)
    }

    fn parser<'a>(&'a self, request: &'a Request<'a>) -> impl Fn(&Block) -> Result<Chunk> + Sync {
        |block| parse(self.0, block, request)
    }
}

fn parse(layout: Layout, block: &Block, request: &Request<'_>) -> Result<Chunk> {
    let (path, mut builder) = (&request.header.path, ChunkBuilder::new(request, ""));
    let expected = match layout {
        Layout::Summary => "a record of EMBER 2017 or 2018",
        _ => "a record of EMBER2024",
    };
    let lines = (block.first_line..).zip(as_text(&block.bytes, path, block.first_line)?.lines());
    let (mut singles, mut other_cells) = (Vec::new(), Vec::new());
    for (line, text) in lines.filter(|(_, text)| !text.trim_start().is_empty()) {
        let mut record = (layout.read_record(text))
            .map_err(|fault| Error::in_json(path, Place::Line(line), expected, &fault))?;
        let features = std::mem::take(&mut record.values);
        let facts = metadata(layout, record).into_iter().map(|(_, content)| content);
        if layout == Layout::Ember2024 {
            // These values have been rounded to `f32` already.
            singles.extend(features.iter().map(|&value| value as f32));
            other_cells.push((line, Vec::from_iter((features.len()..).zip(facts))));
        } else {
            builder
                .row(line, features.into_iter().map(Content::Number).chain(facts).enumerate())?;
        }
    }
    let Some(width) = singles.len().checked_div(other_cells.len()) else {
        return Ok(builder.take());
    };
    singles.shrink_to_fit();
    let mut rows = other_cells.into_iter();
    chunk_of_singles(singles, width, request, &mut |cells: &mut Cells| {
        let (line, facts) = rows.next().unwrap_or_default();
        cells.extend(facts);
        Ok(line)
    })
}
