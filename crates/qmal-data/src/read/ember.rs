//! EMBER's raw features of 2017 and 2018: a JSON object on each line.

use super::blocks::{Blocks, Syntax};
use super::{Chunk, ChunkBuilder, Content, Header, Opened, Request};
use crate::executable::{Executable, Record};
use crate::text::{Block, Source, as_text, end_of_lines};
use crate::{Error, Place, Result};

/// The columns that follow the features.
const METADATA: [&str; 4] = ["sha256", "appeared", "label", "avclass"];
const UNLABELLED: f64 = -1.0;

pub(super) fn open(source: Source) -> Opened {
    let features = Executable::feature_names();
    let names = features.iter().chain(&METADATA).map(ToString::to_string).collect();
    let mut header = Header::new(&source.path, names, Place::Line);
    (header.first_metadata, header.time) = (features.len(), header.find("appeared"));
    Opened::new(header, Blocks { source, syntax: Ember })
}

struct Ember;

impl Syntax for Ember {
    fn end_of_rows(&self, text: &[u8]) -> Option<usize> {
        end_of_lines(text)
    }

    fn parser<'a>(&'a self, request: &'a Request<'a>) -> impl Fn(&Block) -> Result<Chunk> + Sync {
        |block| parse(block, request)
    }
}

fn parse(block: &Block, request: &Request<'_>) -> Result<Chunk> {
    let (path, mut builder) = (&request.header.path, ChunkBuilder::new(request, ""));
    let lines = (block.first_line..).zip(as_text(&block.bytes, path, block.first_line)?.lines());
    for (line, text) in lines.filter(|(_, text)| !text.trim_start().is_empty()) {
        let record: Record = serde_json::from_str(text).map_err(|fault| {
            Error::in_json(path, Place::Line(line), "a record of EMBER 2017 or 2018", &fault)
        })?;
        let features = record.features().into_iter().map(|(_, value)| Content::Number(value));
        let label = record.label.filter(|&label| label != UNLABELLED);
        let word = |text: Option<String>| text.map_or(Content::MISSING, Content::from);
        let label = label.map_or(Content::MISSING, Content::from);
        let facts = [word(record.sha256), word(record.appeared), label, word(record.avclass)];
        builder.row(line, features.chain(facts).enumerate())?;
    }
    Ok(builder.take())
}
