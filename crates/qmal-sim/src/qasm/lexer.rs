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
    /// A qubit of a machine, such as `$3`.
    Physical,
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

/// A clone reads the same tokens again, as each round of a loop does.
#[derive(Clone)]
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

    #[inline]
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

    /// Takes a number that `]`, `)` or `,` follows at once. Nearly every index and angle is one,
    /// and needs no search for operators.
    #[inline]
    pub(super) fn lone_number<T: std::str::FromStr>(&mut self) -> Option<T> {
        let after = self.text.as_bytes().get(self.next.offset + self.next.text.len());
        if self.next.kind != Kind::Number || !matches!(after, Some(b']' | b')' | b',')) {
            return None;
        }
        self.next.text.parse().ok().inspect(|_| _ = self.take())
    }

    /// Whether the next token is on the line of the last one.
    pub(super) fn is_on_same_line(&self) -> bool {
        self.next.kind != Kind::End && !self.text[self.taken..self.next.offset].contains('\n')
    }

    /// Passes over tokens, up to and including the first `end` that is outside all brackets.
    pub(super) fn skip_past(&mut self, end: &str) -> Parsed<()> {
        let mut depth = 0_usize;
        loop {
            let token = self.take();
            match token.text {
                text if text == end && depth == 0 => return Ok(()),
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" if depth > 0 => depth -= 1,
                ")" | "]" | "}" | "" => return token.unexpected(&format!("'{end}'")),
                _ => {}
            }
        }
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
            [b'/', b'*', ..] => match text[offset + 2..].find("*/") {
                Some(length) => offset += length + 4,
                None => break (Kind::Symbol, text.len()),
            },
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => break (Kind::Name, name_end(text, offset)),
            [0x80..=0xff, ..] if text[offset..].starts_with(char::is_alphabetic) => {
                break (Kind::Name, name_end(text, offset));
            }
            [b'$', b'0'..=b'9', ..] => break (Kind::Physical, name_end(text, offset + 1)),
            [b'0', b'x' | b'X' | b'o' | b'b' | b'B', ..] => {
                break (Kind::Number, name_end(text, offset));
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                break (Kind::Number, number_end(bytes, offset));
            }
            &[quote @ (b'"' | b'\''), ..] => {
                let close = skip(bytes, offset + 1, |byte| byte != quote && byte != b'\n');
                break (Kind::String, close + usize::from(bytes.get(close) == Some(&quote)));
            }
            [b'-', b'>', ..]
            | [b'=' | b'!' | b'<' | b'>', b'=', ..]
            | [b'*', b'*', ..]
            | [b'&', b'&', ..]
            | [b'|', b'|', ..]
            | [b'<', b'<', ..]
            | [b'>', b'>', ..] => break (Kind::Symbol, offset + 2),
            _ => break (Kind::Symbol, text.ceil_char_boundary(offset + 1)),
        }
    };
    Token { kind, text: &text[offset..end], offset }
}

fn name_end(text: &str, start: usize) -> usize {
    let end = skip(text.as_bytes(), start, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if text.as_bytes().get(end).is_none_or(u8::is_ascii) {
        return end;
    }
    let length = text[end..].find(|letter: char| !(letter.is_alphanumeric() || letter == '_'));
    length.map_or(text.len(), |length| end + length)
}

fn number_end(bytes: &[u8], start: usize) -> usize {
    let end = skip(bytes, start, |byte| matches!(byte, b'0'..=b'9' | b'.' | b'_'));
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
