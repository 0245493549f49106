//! Weka's ARFF: `@attribute` lines, then after `@data` a dense or a sparse row on each line.

use std::borrow::Cow;

use super::blocks::{Blocks, Syntax};
use super::{Chunk, ChunkBuilder, Content, Header, Opened, Reading, Request};
use crate::error::shown;
use crate::text::{Block, Source, Value, as_text, end_of_lines, numbered_lines};
use crate::{Error, Place, Result, limits};

/// Whether the first line that is no comment is `@relation`.
pub(super) fn starts(text: &[u8]) -> bool {
    let mut lines = text.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"%"));
    first.and_then(|line| line.get(..9)).is_some_and(|word| word.eq_ignore_ascii_case(b"@relation"))
}

pub(super) fn open(mut source: Source) -> Result<Opened> {
    let (path, mut attributes) = (source.path.clone(), Vec::new());
    let (mut bytes, mut at_data) = (0, false);
    while !at_data {
        let (first_line, mut read) = (source.line(), 0);
        for (line, text) in numbered_lines(source.head()?, first_line) {
            read += text.len();
            at_data = declare(text, &mut attributes)
                .map_err(|reason| Error::in_row(&path, Place::Line(line), reason))?;
            if at_data {
                break;
            }
        }
        bytes += read;
        if read == 0 {
            return Err(Error::malformed(&path, "this ARFF file has no `@data` line"));
        } else if attributes.len() > limits::COLUMNS {
            return Err(limits::too_many_columns(&path));
        } else if bytes > limits::LINE_BYTES {
            return Err(limits::past(&path, limits::LINE_BYTES, "bytes in a header"));
        }
        source.skip(read);
    }
    let (names, defaults): (Vec<_>, _) = attributes.into_iter().unzip();
    Ok(Opened::new(
        Header::new(&path, names, Place::Line),
        Blocks { source, syntax: Arff { defaults } },
    ))
}

/// Adds an attribute's name, and what a sparse row means by leaving it out. Says if the data follow.
fn declare(line: &str, attributes: &mut Vec<(String, Cow<'static, str>)>) -> Result<bool, String> {
    let tokens = tokens(line)?;
    let keyword = |at: usize| match tokens.get(at) {
        Some(Token::Text(word)) => word.to_ascii_lowercase(),
        _ => String::new(),
    };
    let (name, default) = match (&*keyword(0), &tokens[..], &*keyword(2)) {
        ("@relation", ..) | (_, [], _) => return Ok(false),
        ("@data", [_], _) => return Ok(true),
        ("@attribute", [_, Token::Text(name), Token::Open, Token::Text(first), ..], _) => {
            (name, first.to_string().into())
        }
        ("@attribute", [_, Token::Text(name), ..], "numeric" | "real" | "integer") => {
            (name, "0".into())
        }
        ("@attribute", [_, Token::Text(name), ..], "string" | "date") => (name, "".into()),
        _ => {
            return Err(format!(
                "`{}` is no ARFF attribute that is numeric, nominal, a string or a date",
                shown(line.trim())
            ));
        }
    };
    attributes.push((name.trim().into(), default));
    Ok(false)
}

enum Token<'a> {
    Open,
    Close,
    Text(Cow<'a, str>),
}

/// A line's words and braces, up to any comment. Commas and white space both separate them.
fn tokens(mut line: &str) -> Result<Vec<Token<'_>>, &'static str> {
    let separates = |letter: char| letter == ',' || letter.is_ascii_whitespace();
    let mut tokens = Vec::new();
    loop {
        line = line.trim_start_matches(separates);
        let (token, length) = match line.chars().next() {
            None | Some('%') => return Ok(tokens),
            Some('{') => (Token::Open, 1),
            Some('}') => (Token::Close, 1),
            Some(quote @ ('\'' | '"')) => unquote(line, quote).ok_or("a quote is not closed")?,
            Some(_) => {
                let end = line.find(|letter| separates(letter) || letter == '{' || letter == '}');
                let end = end.unwrap_or(line.len());
                (Token::Text(line[..end].into()), end)
            }
        };
        tokens.push(token);
        line = &line[length..];
    }
}

/// The text between a `quote` and the next one without a backslash, and its length with the quotes.
fn unquote(line: &str, quote: char) -> Option<(Token<'_>, usize)> {
    let (mut text, mut letters) = (String::new(), line.char_indices().skip(1));
    loop {
        text.push(match letters.next()? {
            (end, letter) if letter == quote => return Some((Token::Text(text.into()), end + 1)),
            (_, '\\') => match letters.next()?.1 {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            },
            (_, letter) => letter,
        });
    }
}

struct Arff {
    /// By column, the value of a cell that a sparse row leaves out. For a nominal one it is the first.
    defaults: Vec<Cow<'static, str>>,
}

impl Syntax for Arff {
    fn end_of_rows(&self, text: &[u8]) -> Option<usize> {
        end_of_lines(text)
    }

    fn parser<'a>(&'a self, request: &'a Request<'a>) -> impl Fn(&Block) -> Result<Chunk> + Sync {
        // Zeros are never stored, so a wide sparse row costs no more than the cells that it has.
        let needs_a_cell = |&(column, default): &(usize, &str)| match request.readings[column] {
            Reading::Numbers => request.notation.read(default) != Value::Number(0.0),
            reading => reading == Reading::Words,
        };
        let defaults: Vec<_> = self
            .defaults
            .iter()
            .map(|default| &**default)
            .enumerate()
            .filter(needs_a_cell)
            .collect();
        let builder = ChunkBuilder::new(request, "");
        move |block| {
            let (path, mut builder) = (&request.header.path, builder.fresh());
            for (line, text) in
                numbered_lines(as_text(&block.bytes, path, block.first_line)?, block.first_line)
            {
                let cells = row(text, self.defaults.len(), &defaults)
                    .map_err(|reason| Error::in_row(path, Place::Line(line), reason))?;
                if let Some(cells) = cells {
                    builder.row(line, cells)?;
                }
            }
            Ok(builder.take())
        }
    }
}

/// A line's cells by ascending column, unless it is blank or a comment.
fn row<'a>(
    line: &'a str,
    width: usize,
    defaults: &[(usize, &'a str)],
) -> Result<Option<Vec<(usize, Content<'a>)>>, String> {
    let tokens = tokens(line)?;
    let is_sparse = match tokens[..] {
        [] => return Ok(None),
        [_, .., Token::Open, Token::Text(_), Token::Close] => {
            return Err("the row has a weight, and weights are not read".into());
        }
        [Token::Open, .., Token::Close] => true,
        _ => false,
    };
    let (count, mut texts) = (tokens.len() - 2 * usize::from(is_sparse), Vec::new());
    texts.extend(tokens.into_iter().filter_map(|token| match token {
        Token::Text(text) => Some(text),
        _ => None,
    }));
    if texts.len() != count {
        return Err("a brace is out of place".into());
    } else if !is_sparse && count != width {
        return Err(format!("the row has {count} cells, but there are {width} attributes"));
    } else if !is_sparse {
        return Ok(Some(texts.into_iter().map(Content::Word).enumerate().collect()));
    }
    let (mut texts, mut cells) = (texts.into_iter(), Vec::<(usize, Content<'_>)>::new());
    while let Some(index) = texts.next() {
        let first = cells.last().map_or(0, |last| last.0 + 1);
        let column = index.parse().ok().filter(|column| (first..width).contains(column));
        cells.push(column.zip(texts.next().map(Content::Word)).ok_or_else(|| {
            format!("`{}` is not a rising index below {width} with a value", shown(&index))
        })?);
    }
    // The sort is stable, so a cell that the row has stands before its default.
    cells.extend(defaults.iter().map(|&(column, default)| (column, default.into())));
    cells.sort_by_key(|cell| cell.0);
    cells.dedup_by_key(|cell| cell.0);
    Ok(Some(cells))
}
