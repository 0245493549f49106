//! A JSON list with a row for each sample, as Drebin's features are kept, or JSON Lines.
//!
//! A row is a list of the names of its features, or an object from names to values. An object may
//! hold such a list or object under `features`.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::vocabulary::{Collector, Grammar};
use super::{Content, Need};
use crate::text::{Block, as_text, end_of_lines, numbered_lines};
use crate::{Error, Place, Result, limits};

pub(super) struct Json {
    /// In a file of labels or metadata, the column for a row that is a bare value or starts with one.
    bare_column: Option<&'static str>,
    rows: usize,
}

impl Json {
    pub(super) fn new(need: Need<'_>) -> Self {
        Self {
            bare_column: if let Need::Metadata(name) = need { Some(name) } else { None },
            rows: 0,
        }
    }
}

/// A block starts with the file's bracket or with a comma, and ends before a comma.
impl Grammar for Json {
    const PLACE: fn(usize) -> Place = Place::Row;

    fn end_of_rows(text: &[u8]) -> Option<usize> {
        let (mut depth, mut position, mut end) = (0_isize, 1, None);
        while let Some(byte) = text.get(position) {
            match byte {
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                b',' if depth == 0 => end = Some(position),
                b'"' => position = closing_quote(text, position).unwrap_or(text.len()),
                _ => {}
            }
            position += 1;
        }
        end
    }

    fn parse(
        &mut self,
        Block { mut bytes, is_last, .. }: Block,
        rows: &mut Collector,
    ) -> Result<()> {
        bytes[0] = b'[';
        bytes.extend((!is_last).then_some(b']'));
        let mut parser = serde_json::Deserializer::from_slice(&bytes);
        let parsed = Visit { at: At::File, json: self, rows }.deserialize(&mut parser);
        parsed.and_then(|()| parser.end()).map_err(|fault| {
            Error::in_json(&rows.path, Place::Row(self.rows + 1), "a row of a JSON list", &fault)
        })
    }
}

/// The same rows, one on each line.
pub(super) struct JsonLines(pub Json);

impl Grammar for JsonLines {
    const PLACE: fn(usize) -> Place = Place::Line;

    fn end_of_rows(text: &[u8]) -> Option<usize> {
        end_of_lines(text)
    }

    fn parse(&mut self, block: Block, rows: &mut Collector) -> Result<()> {
        let text = as_text(&block.bytes, &rows.path, block.first_line)?;
        for (line, text) in
            numbered_lines(text, block.first_line).filter(|(_, text)| !text.trim().is_empty())
        {
            let mut parser = serde_json::Deserializer::from_str(text);
            let parsed = Visit { at: At::Row, json: &mut self.0, rows }.deserialize(&mut parser);
            parsed.and_then(|()| parser.end()).map_err(|fault| {
                Error::in_json(&rows.path, Place::Line(line), "a row of JSON Lines", &fault)
            })?;
            rows.end_row(line);
        }
        Ok(())
    }
}

fn closing_quote(text: &[u8], mut position: usize) -> Option<usize> {
    loop {
        position += 1 + memchr::memchr2(b'"', b'\\', text.get(position + 1..)?)?;
        if text[position] == b'"' {
            return Some(position);
        }
        position += 1;
    }
}

/// What the next value is.
#[derive(Clone, Copy, PartialEq)]
enum At<'a> {
    File,
    Row,
    /// A row's `features`.
    Features,
    Name,
    /// The cell of this column.
    Cell(&'a str),
}

struct Visit<'a> {
    at: At<'a>,
    json: &'a mut Json,
    rows: &'a mut Collector,
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl Visit<'_> {
    fn inner<'a>(&'a mut self, at: At<'a>) -> Visit<'a> {
        Visit { at, json: self.json, rows: self.rows }
    }

    fn value<E: de::Error>(self, content: Content<'_>) -> Result<(), E> {
        match (self.at, self.json.bare_column, &content) {
            (At::Cell(name), ..) | (At::Row, Some(name), _) => self.rows.cell(name, &content),
            (At::Name, _, Content::Word(name)) => self.rows.cell(name, &1.0.into()),
            _ => return Err(E::invalid_type(de::Unexpected::Other("a bare value"), &self)),
        }
        Ok(())
    }

    fn too_deep<E: de::Error>() -> E {
        let most = limits::NESTING;
        E::custom(format_args!(
            "nesting is limited to {most} levels: the file, a row, and its `features`"
        ))
    }
}

impl<'de> DeserializeSeed<'de> for Visit<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Visit<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self.at {
            At::Name => "the name of a feature",
            _ => "a list of names or an object",
        })
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.value(Content::MISSING)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.value(f64::from(value).into())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.value(Content::integer(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.value(Content::integer(value.into()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.value(value.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.value(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        match (self.at, self.json.bare_column) {
            (At::File, _) => {
                while items.next_element_seed(self.inner(At::Row))?.is_some() {
                    self.json.rows += 1;
                    self.rows.end_row(self.json.rows);
                }
            }
            (At::Row | At::Features, None) => {
                while items.next_element_seed(self.inner(At::Name))?.is_some() {}
            }
            (_, None) => return Err(Self::too_deep()),
            (at, Some(name)) => {
                if at == At::Row {
                    items.next_element_seed(self.inner(At::Cell(name)))?;
                }
                IgnoredAny.visit_seq(items)?;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        match (self.at, self.json.bare_column) {
            (At::Row | At::Features, bare_column) => {
                while let Some(Key(name)) = entries.next_key()? {
                    let nests = self.at == At::Row && bare_column.is_none() && name == "features";
                    let at = if nests { At::Features } else { At::Cell(&name) };
                    entries.next_value_seed(self.inner(at))?;
                }
                Ok(())
            }
            (_, None) => Err(Self::too_deep()),
            (_, Some(_)) => IgnoredAny.visit_map(entries).map(drop),
        }
    }
}
