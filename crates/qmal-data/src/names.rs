//! Names as people vary them.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// Usual names of a label column, as [`letters`]. A later list counts only if no earlier name occurs.
pub(crate) const LABEL_NAMES: [&[&str]; 3] = [
    &[
        "label",
        "labels",
        "class",
        "classlabel",
        "target",
        "malware",
        "ismalware",
        "malicious",
        "ismalicious",
    ],
    &[
        "y",
        "ytrain",
        "ytest",
        "verdict",
        "classification",
        "groundtruth",
        "legitimate",
        "benign",
        "isbenign",
        "goodware",
    ],
    &["family", "malwarefamily", "malfamily"],
];

/// Text in Unicode's composed form (NFC).
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

/// What names have in common that differ only in letter case and Unicode form.
pub(crate) fn folded(name: &str) -> String {
    composed(name).to_lowercase()
}

/// A name in lower case, without spaces and punctuation.
pub(crate) fn letters(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
