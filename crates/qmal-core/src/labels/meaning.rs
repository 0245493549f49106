//! What the usual names of classes, and of label columns, say about malware.

const YES: &[&str] = &["1", "1.0", "+1", "true", "yes", "y"];
const NO: &[&str] = &["0", "0.0", "-1", "-1.0", "false", "no", "n"];
const MALWARE: &[&str] = &["malware", "malicious", "suspicious", "infected", "virus", "attack"];
const GOODWARE: &[&str] = &["benign", "goodware", "legitimate", "legit", "clean", "safe", "normal"];
/// Names of classes that mean malware, or goodware, only in a column that is known to be the label.
const VAGUE_MALWARE: &[&str] = &["s", "m", "mw", "mal", "bad", "positive"];
const VAGUE_GOODWARE: &[&str] = &["b", "gw", "good", "negative"];
/// Parts of a column's name that cast doubt on whether 1 is malware.
const DOUBTS: &[&str] = &[
    "good",
    "trust",
    "white",
    "allow",
    "harmless",
    "genuine",
    "free",
    "undetected",
    "valid",
    "passed",
];
/// What stands for no label beside two usual classes.
const NO_LABEL: &[&str] = &["-1", "-1.0", "unknown", "unlabelled", "unlabeled"];

fn is_among(name: &str, lists: &[&[&str]]) -> bool {
    lists.iter().copied().flatten().any(|usual| usual.eq_ignore_ascii_case(name))
}

/// Whether a word means malware (`true`) or goodware (`false`) wherever it stands.
///
/// ```
/// use qmal_core::names_malware;
///
/// assert_eq!(["Malicious", "benign", "1"].map(names_malware), [Some(true), Some(false), None]);
/// ```
pub fn names_malware(word: &str) -> Option<bool> {
    is_among(word, &[MALWARE, GOODWARE]).then(|| is_among(word, &[MALWARE]))
}

/// Whether one of many classes is goodware by its first word. Numbers and initials do not say so.
pub(crate) fn says_goodware(name: &str) -> bool {
    let word = name.split(|letter: char| !letter.is_alphabetic()).find(|word| !word.is_empty());
    word.is_some_and(|word| {
        word.len() > 2 && is_among(word, &[GOODWARE, VAGUE_GOODWARE, NO, &["none"]])
    })
}

/// The place of the malware class among the two of a `column`, if their names settle it.
pub(super) fn usual_positive(column: &str, first: &str, second: &str) -> Option<usize> {
    let answer = |name| is_among(name, &[YES, NO]).then(|| is_among(name, &[YES]));
    if let (Some(first), Some(second)) = (answer(first), answer(second)) {
        return Some(usize::from(second == yes_is_malware(column)?)).filter(|_| first != second);
    }
    let leaning = |name| {
        i8::from(is_among(name, &[YES, MALWARE, VAGUE_MALWARE]))
            - i8::from(is_among(name, &[NO, GOODWARE, VAGUE_GOODWARE]))
    };
    // In classes numbered 1 and 2, the 1 says nothing of which is malware.
    let both_numbers = first.parse::<f64>().is_ok() && second.parse::<f64>().is_ok();
    let margin = leaning(second) - leaning(first);
    (margin != 0 && !both_numbers).then_some(usize::from(margin > 0))
}

/// What 1 or `true` means under a name. `not_malware`, `clean_label` and `is_ok` leave it open.
fn yes_is_malware(column: &str) -> Option<bool> {
    let name = column.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let subject = name.strip_prefix("is").unwrap_or(&name);
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let is_about_malware = has(MALWARE) || has(&["mal", "ware", "bad"]);
    let is_negated = is_about_malware
        && (has(&["not", "non"]) || subject.starts_with("no") || subject.starts_with("un"));
    let is_question = subject.len() < name.len()
        && column.chars().nth(2).is_some_and(|letter| !letter.is_lowercase());
    let is_open = subject == "ok"
        || has(GOODWARE)
        || has(DOUBTS)
        || is_negated
        || (is_question && !is_about_malware);
    names_malware(subject).or((!is_open).then_some(true))
}

/// The one of three names that stands for no label, if the other two are a usual pair.
pub(super) fn usual_no_label(names: &[String]) -> Option<usize> {
    let none = names.iter().position(|name| is_among(name, &[NO_LABEL]))?;
    let others = (names.len() == 3).then(|| [1, 2].map(|step| &*names[(none + step) % 3]))?;
    usual_positive("", others[0], others[1]).map(|_| none)
}
