//! Usual names of columns, and comparing names whatever their letter case, punctuation and Unicode form.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_128;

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
        "isgoodware",
    ],
    FAMILY_NAMES,
];

/// Usual names of a column of malware families, as [`letters`].
pub(crate) const FAMILY_NAMES: &[&str] = &["family", "malwarefamily", "malfamily"];

/// The columns of a file of an evaluation's predictions.
pub(crate) mod prediction_columns {
    pub(crate) const MODEL: &str = "model";
    pub(crate) const RUN: &str = "run";
    pub(crate) const ROW: &str = "row";
    pub(crate) const TIME: &str = "time";
    pub(crate) const TRUTH: &str = "truth";
    pub(crate) const LABEL: &str = "label";
    pub(crate) const SCORE: &str = "score";
    pub(crate) const LABELLED: &str = "labelled";
    pub(crate) const REJECTED: &str = "rejected";
    pub(crate) const SAMPLE: &str = "sample_id";
    pub(crate) const SEEN: &str = "seen_in_training";
    pub(crate) const NEW_CLASS: &str = "new_class";
    pub(crate) const TRAINING_ROWS: &str = "training_rows";
    pub(crate) const TRAINED_UNTIL: &str = "trained_until";
    pub(crate) const DEPENDS_ON_SEED: &str = "depends_on_seed";
    /// Those that are always written, in their order.
    pub(crate) const ALWAYS: [&str; 15] = [
        MODEL,
        RUN,
        ROW,
        TIME,
        TRUTH,
        LABEL,
        SCORE,
        LABELLED,
        REJECTED,
        SAMPLE,
        SEEN,
        NEW_CLASS,
        TRAINING_ROWS,
        TRAINED_UNTIL,
        DEPENDS_ON_SEED,
    ];
    /// The name of a class follows it.
    pub(crate) const CLASS_SCORE: &str = "score_";
    pub(crate) const SLOT_LENGTH: &str = "slot_length";
    /// The length of a slot where the protocol was no timeline.
    pub(crate) const NO_SLOTS: &str = "none";
    pub(crate) const FIRST_SLOT: &str = "first_slot";
    pub(crate) const NOVELTY: &str = "novelty";
    pub(crate) const NEW_FAMILY: &str = "new_family";
}

pub(crate) fn is_label_name(name: &str) -> bool {
    let name = letters(name);
    LABEL_NAMES.iter().any(|names| names.contains(&&*name))
}

/// Whether a row calls itself a total in any cell, or a sum or an average in its first word.
pub(crate) fn names_a_total(cells: &[Cow<'_, str>]) -> bool {
    let mut words =
        cells.iter().filter(|cell| cell.starts_with(char::is_alphabetic)).map(|cell| letters(cell));
    words.clone().take(1).any(|word| matches!(&*word, "sum" | "average" | "mean"))
        || words.any(|word| matches!(&*word, "total" | "totals" | "grandtotal" | "subtotal"))
}

/// The hash in a cell, which may be part of a file's name. MD5, the shortest usual one, has 32 digits.
pub(crate) fn digest(cell: &str) -> Option<&str> {
    cell.split(|letter: char| !letter.is_ascii_hexdigit()).find(|run| run.len() >= 32)
}

/// A name's 128-bit hash. A map of a million of these holds no text, so a lookup misses the cache once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct NameKey([u32; 4]);

impl NameKey {
    pub(crate) fn of(name: &str) -> Self {
        Self(bytemuck::cast(xxh3_128(name.as_bytes())))
    }
}

/// Text in Unicode's composed form (NFC).
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

/// A name in lower case and in Unicode's compatibility form (NFKC), for comparing.
#[inline]
pub(crate) fn folded(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii() & !byte.is_ascii_uppercase()) {
        name.into()
    } else if name.is_ascii() {
        name.to_ascii_lowercase().into()
    } else {
        name.nfkc().collect::<String>().to_lowercase().into()
    }
}

/// A name in lower case, without spaces and punctuation.
pub(crate) fn letters(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
        return name.into();
    }
    let mut letters = String::with_capacity(name.len());
    for letter in name.chars().filter(|letter| letter.is_alphanumeric()) {
        match letter.is_ascii() {
            true => letters.push(letter.to_ascii_lowercase()),
            false => letters.extend(letter.to_lowercase()),
        }
    }
    letters.into()
}
