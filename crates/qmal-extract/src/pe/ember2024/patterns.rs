//! What EMBER2024 looks for in a file's strings. Its slips are kept, since its records have them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};

/// These are found in any letter case, and each is its own key and name.
const WORDS: &str = "base64 cache certificate clipboard command connect cookie create debug decode \
    delete desktop directory disk download encode enum environment exit file hidden hostname html \
    install internet javascript keyboard memory module mutex password powershell privilege process \
    remote resource security service shell snapshot system thread token wallet window";

const MAC_ADDRESS: &str = r"\b([[:xdigit:]]{2}[:-]){5}[[:xdigit:]]{2}\b";
const WALLET: &str = "btc_wallet";

/// The key in a record, the end of the column's name, and the regular expression.
const OTHERS: [(&str, &str, &str); 32] = [
    (".click(", "click", "(?i).click"),
    ("/EmbeddedFile", "pdf_embedded_file", "/EmbeddedFile"),
    ("/FlateDecode", "pdf_flate_decode", "/FlateDecode"),
    ("/URI", "pdf_uri", "/URI"),
    ("/bin/", "bin_folder", "/bin/"),
    ("/dev/", "dev_folder", "/dev/"),
    ("/proc/", "proc_folder", "/proc/"),
    ("/tmp/", "tmp_folder", "/tmp/"),
    ("/usr/", "usr_folder", "/usr/"),
    ("<script", "script_tag", "(?i)<script"),
    ("Invoke-Command", "invoke_command", "Invoke-Command"),
    ("Invoke-Expression", "invoke_expression", "Invoke-Expression"),
    ("Start-process", "start_process", "Start-process"),
    (
        "base64string",
        "base64_alphabet",
        r"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    ),
    // It matches nothing here; see `has_wallet`.
    (WALLET, WALLET, r"\x00"),
    ("crypt", "crypt", "crypt"),
    ("dos_msg", "dos_message", "!This program "),
    ("email_addr", "email_address", MAC_ADDRESS),
    ("file_path", "file_path", r"\bC:/"),
    ("ftp", "ftp", "(?i)ftp:"),
    ("get", "http_get", "(?i)get /"),
    ("http", "http_version", "(?i)http/"),
    ("http://", "http_url", "(?i)http://"),
    ("https://", "https_url", "(?i)https://"),
    (
        "ipv4_addr",
        "ipv4_address",
        r"\b(([01]?\d\d?|2[0-4]\d|25[0-5])\.){3}([01]?\d\d?|2[0-4]\d|25[0-5])\b",
    ),
    // This finds the same strings as thrember's three longer forms.
    ("ipv6_addr", "ipv6_address", r"\b([[:xdigit:]]{1,4}::|(:[[:xdigit:]]{1,4}){2})\b"),
    ("mac_addr", "mac_address", MAC_ADDRESS),
    ("onlick", "onclick", "(?i)onclick"),
    ("post", "http_post", "(?i)post /"),
    ("registry_key", "registry_key", r"\b(HKCU|KHEY_|KHLM)"),
    ("url", "url", r"\b(ftp|https?)://[\w!#$&-.:;=?@\[\]~]"),
    ("useragent", "user_agent", "(?i)user-agent"),
];

pub(super) struct Pattern {
    pub key: &'static str,
    pub name: &'static str,
    expression: String,
}

/// By key, which is the order of the columns.
pub(super) static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let words = WORDS.split(' ').map(|word| (word, word, format!("(?i){word}")));
    let others = OTHERS.map(|(key, name, expression)| (key, name, expression.to_owned()));
    let mut all = Vec::from_iter(words.chain(others).map(|(key, name, expression)| Pattern {
        key,
        name,
        expression,
    }));
    all.sort_by_key(|pattern| pattern.key);
    all
});

static EXPRESSIONS: LazyLock<RegexSet> = LazyLock::new(|| {
    let mut builder = RegexSetBuilder::new(PATTERNS.iter().map(|pattern| &pattern.expression));
    builder.unicode(false).build().expect("the expressions are constants")
});

thread_local! {
    /// Threads that shared one set would take a lock for every string.
    static OWN_EXPRESSIONS: RegexSet = EXPRESSIONS.clone();
}

/// How many strings match each pattern.
pub(super) struct Matches {
    counts: Vec<f64>,
    wallets: f64,
}

impl Matches {
    pub(super) fn new() -> Self {
        Self { counts: vec![0.0; PATTERNS.len()], wallets: 0.0 }
    }

    pub(super) fn add(&mut self, string: &[u8]) {
        // Most strings match nothing, which is quicker to find out than what they match.
        let found = OWN_EXPRESSIONS.with(|all| all.is_match(string).then(|| all.matches(string)));
        found.into_iter().flatten().for_each(|pattern| self.counts[pattern] += 1.0);
        self.wallets += f64::from(has_wallet(string));
    }

    pub(super) fn by_key(self) -> BTreeMap<String, f64> {
        let counts = PATTERNS.iter().map(|pattern| pattern.key).zip(self.counts);
        counts.chain([(WALLET, self.wallets)]).map(|(key, count)| (key.into(), count)).collect()
    }
}

/// A Bitcoin address is 1 or 3, and then 25 or more digits in base 58. As a regular expression it
/// would need a state for each pattern of ones and threes.
fn has_wallet(string: &[u8]) -> bool {
    const DIGITS: usize = 25;
    let is_other =
        |byte: &u8| !byte.is_ascii_alphanumeric() || matches!(byte, b'0' | b'I' | b'O' | b'l');
    let starts = |run: &[u8]| run.iter().rev().skip(DIGITS).any(|byte| matches!(byte, b'1' | b'3'));
    string.len() > DIGITS && string.split(is_other).any(starts)
}
