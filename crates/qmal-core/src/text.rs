//! Text from files, made safe to print.

use std::borrow::Cow;

/// `text` with U+FFFD for each character that could steer a terminal: control characters, line
/// breaks among them, and the marks that reverse the direction of writing. It takes one pass, and
/// copies only text that changes.
///
/// ```
/// assert_eq!(qmal_core::printable("a\u{1b}[2J"), "a\u{fffd}[2J");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |letter: char| {
        letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.contains(steers) { text.replace(steers, "\u{fffd}").into() } else { text.into() }
}
