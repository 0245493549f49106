//! The tokens of a program, with one of lookahead.

/// What is wrong, at a byte of the text.
pub(super) struct Fault {
    pub(super) offset: usize,
    pub(super) message: String,
}

pub(super) type Parsed<T> = Result<T, Box<Fault>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    Number,
    String,
    /// Punctuation, or a character that the language does not use.
    Symbol,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    pub(super) offset: usize,
}

impl Token<'_> {
    #[cold]
    pub(super) fn fault<T>(self, message: impl ToString) -> Parsed<T> {
        Err(Box::new(Fault { offset: self.offset, message: message.to_string() }))
    }

    #[cold]
    pub(super) fn unexpected<T>(self, expected: &str) -> Parsed<T> {
        self.fault(format!("expected {expected}, found {self}"))
    }
}

impl std::fmt::Display for Token<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shown = &self.text[..self.text.floor_char_boundary(60)];
        let shown = shown.replace(char::is_control, "\u{fffd}");
        match self.kind {
            Kind::End => formatter.write_str("the end of the text"),
            _ => write!(formatter, "'{shown}'"),
        }
    }
}

pub(super) struct Lexer<'a> {
    text: &'a str,
    next: Token<'a>,
    /// Where the last token that was taken ends.
    taken: usize,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, next: scan(text, 0), taken: 0 }
    }

    pub(super) fn peek(&self) -> Token<'a> {
        self.next
    }

    pub(super) fn take(&mut self) -> Token<'a> {
        self.taken = self.next.offset + self.next.text.len();
        std::mem::replace(&mut self.next, scan(self.text, self.taken))
    }

    /// Takes the next token if it reads `text`.
    #[inline]
    pub(super) fn accept(&mut self, text: &str) -> bool {
        let matches = self.next.text == text;
        if matches {
            self.take();
        }
        matches
    }

    #[inline]
    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.accept(text) {
            return Ok(());
        }
        // A missing semicolon belongs to its own statement, not to the next line.
        let offset = if text == ";" { self.taken } else { self.next.offset };
        Token { offset, ..self.next }.unexpected(&format!("'{text}'"))
    }

    pub(super) fn name(&mut self, what: &str) -> Parsed<Token<'a>> {
        if self.next.kind == Kind::Name { Ok(self.take()) } else { self.next.unexpected(what) }
    }

    pub(super) fn integer(&mut self) -> Parsed<(u64, Token<'a>)> {
        let token = self.take();
        let value =
            token.text.parse().or_else(|_| token.unexpected("a whole number below 2^64"))?;
        Ok((value, token))
    }

    /// Reads items that commas separate, up to and including `end`.
    pub(super) fn list(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        while !self.accept(end) {
            item(self)?;
            if !self.accept(",") {
                return self.expect(end);
            }
        }
        Ok(())
    }
}

/// The first token at or after `offset`.
fn scan(text: &str, mut offset: usize) -> Token<'_> {
    let bytes = text.as_bytes();
    let (kind, end) = loop {
        match &bytes[offset..] {
            [] => break (Kind::End, offset),
            [b' ' | b'\t' | b'\r' | b'\n', ..] => offset += 1,
            [b'/', b'/', ..] => offset = skip(bytes, offset, |byte| !matches!(byte, b'\n' | b'\r')),
            // The last two start the Greek letters, which Qiskit names weights by.
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0xce | 0xcf, ..] => {
                let is_word = |byte: u8| {
                    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | 0xce | 0xcf | 0x80..=0xbf)
                };
                break (Kind::Name, skip(bytes, offset, is_word));
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                break (Kind::Number, number_end(bytes, offset));
            }
            [b'"', ..] => {
                let close = skip(bytes, offset + 1, |byte| !matches!(byte, b'"' | b'\n'));
                break (Kind::String, close + usize::from(bytes.get(close) == Some(&b'"')));
            }
            [b'-', b'>', ..] | [b'=', b'=', ..] | [b'*', b'*', ..] => {
                break (Kind::Symbol, offset + 2);
            }
            _ => break (Kind::Symbol, text.ceil_char_boundary(offset + 1)),
        }
    };
    Token { kind, text: &text[offset..end], offset }
}

fn number_end(bytes: &[u8], start: usize) -> usize {
    let end = skip(bytes, start, |byte| byte.is_ascii_digit() || byte == b'.');
    match &bytes[end..] {
        [b'e' | b'E', b'+' | b'-' | b'0'..=b'9', ..] => {
            skip(bytes, end + 2, |b| b.is_ascii_digit())
        }
        _ => end,
    }
}

fn skip(bytes: &[u8], start: usize, wanted: impl Fn(u8) -> bool) -> usize {
    start + bytes[start..].iter().take_while(|&&byte| wanted(byte)).count()
}
